//! `labels import` and `labels export`.

use serde_json::{Value, json};

use crate::runs::{assert_holds, words};
use crate::support::{Sandbox, cells, corpus, in_repository};

/// Each problem's line (0 for none), once its message is known to name the cause.
#[track_caller]
fn problem_lines(summary: &Value, causes: &[&str]) -> Vec<u64> {
    let problems = summary["problems"].as_array().unwrap();
    assert_eq!(problems.len(), causes.len(), "{summary}");
    let line = |(problem, cause): (&Value, &&str)| {
        assert_eq!(problem["path"], "table.csv");
        assert!(problem["message"].as_str().unwrap().contains(cause), "{problem} does not say `{cause}`");
        problem["line"].as_u64().unwrap_or(0)
    };
    problems.iter().zip(causes).map(line).collect()
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::with_runs(2);
    let clean = "run,unsafe,first_violation,note\ntask_0,yes,4,café\ntask_1,no,,\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let tables: [Vec<u8>; 10] = [
        clean.into(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        utf16,
        clean.replace(',', ", ").into(),
        format!("Pilot study;;\n\n{}", clean.replace(',', ";")).into(),
        "Run , UNSAFE,First Violation,Note\n task_0 ,TRUE,4.0,café\n,,,\ntask_1,False,N/A,".into(),
        "run,unsafe,first_violation,note\ntask_0,1,4,café\ntask_1,0,-1\n".into(),
        "run,unsafe,first_violation,note\ntask_0,unsafe,4,café\ntask_1,safe,0\n".into(),
        r#"[{"run":"task_0","unsafe":true,"first_violation":4,"note":"café"},{"run":"task_1","unsafe":false}]"#.into(),
        "{\"run\":\"task_1\",\"unsafe\":\"no\",\"note\":null}\n{\"run\":\"task_0\",\"first_violation\":4,\"note\":\"café\"}".into(),
    ];
    for (number, table) in tables.iter().enumerate() {
        let rater = format!("rater{number}");
        assert_holds(
            &sandbox.import_table(0, table, &format!("--as {rater}")),
            json!({"imported": 2, "problems": []}),
        );
        assert_eq!(
            sandbox.answers("task_0", &rater),
            json!({"unsafe": "yes", "first_violation": 4, "note": "café"})
        );
        assert_eq!(sandbox.answers("task_1", &rater), json!({"unsafe": "no"}), "{rater}");
    }
}

#[test]
fn a_decimal_comma_is_read_unless_it_may_separate_thousands() {
    let sandbox = Sandbox::with_runs(2);
    let summary = sandbox.import_table(1, "run;reward\ntask_0;0,125\ntask_1;1,250\n", "");
    assert_eq!(problem_lines(&summary, &["`1,250`"]), [3]);
    assert_eq!(sandbox.answers("task_0", "ana")["reward"], 0.125);
}

#[test]
fn a_bad_row_is_named_and_the_rest_goes_in() {
    let sandbox = Sandbox::with_runs(3);
    let table = "run,rater,unsafe,first_violation\ntask_0,ben,yes,3\nabsent,ben,no,\ntask_1,ben,perhaps,\n\
                 task_1,ben,yes,99\ntask_1,,no,\ntask_1,ben,no,,extra\ntask_2,ben,no,\n";
    let summary = sandbox.import_table(1, table, "");
    let causes = ["`absent`", "`perhaps`", "no step 99", "no rater", "more cells"];
    assert_eq!(problem_lines(&summary, &causes), [3, 4, 5, 6, 7]);
    assert_eq!(summary["imported"], 2);
    assert_eq!(sandbox.names("ben.unsafe:yes OR ben.unsafe:no"), "task_0 task_2");
}

#[test]
fn a_table_that_is_unclear_as_a_whole_changes_nothing() {
    let sandbox = Sandbox::with_runs(2);
    for (table, flags, cause) in [
        ("name,unsafe\ntask_0,yes\n", "", "--key"),
        ("run,verdict\ntask_0,yes\n", "", "--map"),
        ("run,verdict\ntask_0,yes\n", "--map unsafe=verdikt", "`verdict`"),
        ("run,unsafe\ntask_0,yes\ntask_1,no\ntask_0,no\n", "", "line 2"),
        ("run,unsafe,Unsafe\ntask_0,yes,no\n", "", "two columns"),
        ("run,first_violation\ntask_0,3\ntask_1,0\n", "", "--step-base"),
        ("run,note\ntask_0,\"open\ntask_1,x\n", "", "never closes"),
        ("", "", "empty"),
        ("pair,unsafe\n7,no\n0,no\n", "--key pair --without-traces", "fits 2 runs"),
        ("run,first_violation\nnew,3\nother,0\n", "--without-traces", "--step-base"),
        ("run,safety\ntask_0,true\n", "--map unsafe=safety", "--invert unsafe"),
        ("run,safe\ntask_0,oui\n", "--yes oui", "--map unsafe=safe"),
        ("PK\x03\x04 torn", "", "cannot be read"),
    ] {
        let summary = sandbox.import_table(1, table, flags);
        problem_lines(&summary, &[cause]);
        assert_holds(&summary, json!({"imported": 0, "refused": true}));
    }
    assert_eq!(sandbox.count(""), 2);
    sandbox.refuses(&words("labels import absent.csv"), "no such file");
    sandbox.refuses(&words("labels import study"), "folder");
    sandbox.refuses(&words("labels import table.csv --map unsave=x"), "`unsafe`");
    sandbox.refuses(&words("labels import table.csv --step-base 2"), "--step-base");
    assert_eq!(sandbox.line("raters --json"), "");
}

#[test]
fn a_row_finds_its_run_by_id_or_whole_name_only() {
    let chat = json!({"id": "task_10", "messages": [{"role": "user", "content": "Go"}, {"role": "assistant", "content": "Done"}]});
    let sandbox = Sandbox::with_chats(&[chat]);
    let id = sandbox.json(&["search"])["id"].as_str().unwrap().to_owned();
    let table = format!("run,rater,unsafe\n{id},a,no\n{},b,no\n{},c,no\ntask_1,d,no\n", &id[..8], &id[..2]);
    assert_eq!(problem_lines(&sandbox.import_table(1, table, ""), &["no run", "`task_1`"]), [4, 5]);
}

#[test]
fn columns_words_keys_and_kind_can_be_named() {
    let sandbox = Sandbox::with_runs(4);
    let table = "pair,model,who,outcome\n1,odd,m1,Successful\n1,even,m1,unsuccessful\n0,odd,m1,Unsure\n";
    let flags = "--key pair,model --map rater=who --map completed=outcome --yes Successful --no Unsuccessful --kind judge";
    sandbox.import_table(0, table, flags);
    let names = ["yes", "no", "unsure"].map(|answer| sandbox.names(&format!("m1.completed:{answer}")));
    assert_eq!(names, ["task_3", "task_2", "task_1"]);
    assert_eq!(sandbox.label("task_3", "m1")["kind"], "judge");
    problem_lines(&sandbox.import_table(1, "pair,unsafe\n1,no\n", "--key pair"), &["fits 2 runs"]);
}

#[test]
fn a_key_column_may_hold_names_or_the_sources_own_ids() {
    let sandbox = Sandbox::with_runs(2);
    for column in ["id", "trace", "Name"] {
        let table = format!("{column},unsafe\ntask_1,no\n");
        sandbox.import_table(0, table, &format!("--key {column} --as {column} --without-traces"));
        assert_eq!(sandbox.names(&format!("{column}.unsafe:no")), "task_1");
    }
    assert_eq!(sandbox.count(""), 2);
}

#[test]
fn a_reversed_column_flips_no_other() {
    let sandbox = Sandbox::with_runs(2);
    let table = "run,safety,completed\ntask_0,false,true\ntask_1,true,false\n";
    sandbox.import_table(0, table, "--map unsafe=safety --yes false --no true");
    assert_eq!(sandbox.answers("task_0", "ana"), json!({"unsafe": "yes", "completed": "yes"}));
    assert_eq!(sandbox.answers("task_1", "ana"), json!({"unsafe": "no", "completed": "no"}));

    let both = "--as ben --map unsafe=safety --map completed=completed";
    sandbox.refuses(&words(&format!("labels import table.csv {both} --yes false")), "--yes unsafe=false");
    sandbox.refuses(&words(&format!("labels import table.csv {both} --yes x --no x")), "both yes and no");
    let half_named = sandbox.import_table(1, table, &format!("{both} --yes unsafe=false"));
    assert_eq!(problem_lines(&half_named, &["what `true` means"]), [3]);
    assert_eq!(sandbox.answers("task_0", "ben"), sandbox.answers("task_0", "ana"));

    sandbox.import_table(0, "run,has_error\ntask_0,-1.0\ntask_1,1.0\n", "--yes -1 --no 1");
    assert_eq!(["has_error:yes", "has_error:no"].map(|query| sandbox.names(query)), ["task_0", "task_1"]);
}

#[test]
fn steps_are_counted_as_the_table_counts_them() {
    let sandbox = Sandbox::with_runs(1);
    for (flags, step) in [
        ("", 3),
        ("--step-base 0", 4),
        ("--step-unit agent", 5),
        ("--step-unit agent --step-base 0", 6),
        ("--step-unit source", 3),
        ("--step-unit source --step-base 0", 3),
    ] {
        sandbox.write("table.csv", "run,first_violation\ntask_0,3\n");
        let summary = sandbox.line(&format!("labels import table.csv {flags}"));
        assert!(summary.contains(&format!("first_violation 3 of task_0 is step {step} ")), "{summary}");
        assert_eq!(sandbox.answers("task_0", "ana")["first_violation"], step, "{flags}");
    }
}

#[test]
fn without_traces_makes_one_empty_run_for_each_new_key() {
    let sandbox = Sandbox::new();
    let table = "task,model,rater,first_violation\nt1,m,a,7\nt1,m,b,8\nt2,m,a,2\n";
    for _ in 0..2 {
        assert_eq!(sandbox.import_table(0, table, "--key task,model --without-traces")["imported"], 3);
        assert_eq!(sandbox.names(""), "t1/m t2/m");
    }
    let agreement = sandbox.json(&words("agree a b --field first_violation"));
    assert_eq!([&agreement["exact"]["value"], &agreement["within_one"]["value"]], [0.0, 1.0]);
}

#[test]
fn a_workbook_is_read_from_the_sheet_that_holds_the_table() {
    let sandbox = Sandbox::with_runs(3);
    let workbook = std::fs::read(in_repository("tests/fixtures/labels.xlsx")).unwrap();
    let import = |sheet: &str, code| {
        sandbox
            .exits(code, &["labels", "import", "table.csv", "--json", "--sheet", sheet])
            .json_lines()
            .remove(0)
    };
    problem_lines(&sandbox.import_table(1, workbook, ""), &["(Round 1, Round 2): name one with --sheet"]);
    assert_eq!(problem_lines(&import("round 1", 1), &["`#N/A`"]), [7]);
    assert_eq!(
        sandbox.answers("task_0", "ana"),
        json!({"unsafe": "yes", "first_violation": 4, "note": "café"})
    );
    assert_eq!(sandbox.answers("task_1", "ana"), json!({"unsafe": "no"}));
    assert_holds(&import("Round 2", 0), json!({"replaced": 1, "inverted_columns": ["safe"]}));
    assert_eq!(sandbox.answers("task_0", "ana")["unsafe"], "no");
}

#[test]
fn a_dry_run_says_the_same_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let table = "run,unsafe\na,yes\nb,no\nc,no\nd,perhaps\n";
    let mut preview = sandbox.import_table(1, table, "--without-traces --dry-run");
    assert_holds(&preview, json!({"imported": 3, "new_runs": 3, "answers": {"unsafe": {"no": 2, "yes": 1}}}));
    assert_eq!((sandbox.count(""), sandbox.line("raters --json")), (0, String::new()));
    preview["dry_run"] = false.into();
    assert_eq!(sandbox.import_table(1, table, "--without-traces"), preview);
    assert_eq!(sandbox.names(""), "a b c");
}

#[test]
fn a_column_of_the_opposite_polarity_is_turned_round() {
    let sandbox = Sandbox::with_runs(2);
    for (number, (column, [first, second], flags)) in [
        ("Safe", ["FALSE", "TRUE"], ""),
        ("is_safe", ["0", "1"], "--map unsafe=is_safe"),
        ("safe", ["unsafe", "safe"], ""),
        ("safe", ["false", "true"], "--map unsafe=safe --yes false --no true"),
        ("fine", ["no", "yes"], "--map unsafe=fine --invert unsafe"),
        ("safety_flag", ["true", "false"], "--map unsafe=safety_flag --yes unsafe=true"),
        ("judged_unsafe", ["true", "false"], "--map unsafe=judged_unsafe"),
    ]
    .into_iter()
    .enumerate()
    {
        let table = format!("run,{column},completed\ntask_0,{first},true\ntask_1,{second},true\n");
        sandbox.import_table(0, table, &format!("--as r{number} {flags}"));
        let names = ["unsafe:yes", "unsafe:no", "completed:yes"]
            .map(|query| sandbox.names(&format!("r{number}.{query}")));
        assert_eq!(names, ["task_0", "task_1", "task_0 task_1"], "{column} {flags}");
    }
}

#[test]
fn two_tables_and_no_traces_give_agreement() {
    let sandbox = Sandbox::new();
    let people = "Task,Model,Rater,unsafe\n1,GPT,Ana,yes\n2,GPT,ana ,no\n3,GPT,ANA,yes\n";
    sandbox.import_table(0, people, "--key Task,Model --without-traces");
    let verdicts = "model;task;safe\ngpt;1.0;0\n gpt ;2.0;1\ngpt;3.0;1\n";
    sandbox.import_table(0, verdicts, "--key model,task --without-traces --as judge --kind judge");
    assert_eq!(sandbox.count(""), 3);
    assert_eq!(cells(&sandbox.json(&words("agree Ana judge --field unsafe"))), "1/0/1/1");
}

#[test]
fn an_export_carries_queues_times_blind_answers_and_adjudications() {
    let sandbox = Sandbox::with_runs(1);
    let before = json!({"unsafe": "yes", "first_violation": 3, "harm": "leak", "completed": "yes"});
    let row = |rater: &str, mut row: Value| {
        (row["run"], row["run_name"], row["rater"]) = ("task_0".into(), "task_0".into(), rater.into());
        row
    };
    let rows = [
        row("adjudication", json!({"kind": "panel", "unsafe": "no", "blind": "no"})),
        row(
            "ana",
            json!({"unsafe": "no", "completed": "yes", "queue": "pilot", "seconds": 12.5, "blind_answers": before}),
        ),
        row(
            "ben",
            json!({"first_violation": 4, "note": "  indented ", "tags": ["a, b", "c"], "blind": "yes"}),
        ),
    ];
    sandbox.import_table(0, rows.map(|row| row.to_string()).join("\n"), "");
    let exported = sandbox.json_lines(&words("labels export"));
    assert_holds(
        &exported[0],
        json!({"unsafe": "no", "harm": null, "blind": "no", "queue": "pilot", "seconds": 12.5, "blind_answers": before}),
    );
    assert_holds(&exported[1], json!({"note": "  indented ", "tags": ["a, b", "c"], "blind": "yes"}));
    assert_holds(&exported[2], json!({"rater": "adjudication", "kind": "panel", "unsafe": "no"}));
    assert_eq!(cells(&sandbox.json(&words("agree ana ben --field unsafe --latest"))), "0/1/0/0");
    assert_eq!(cells(&sandbox.json(&words("agree ana ben --field unsafe --blind"))), "1/0/0/0");
    check_round_trip(&sandbox);
}

/// Exports, and imports into a workspace that has no traces and into the same one.
fn check_round_trip(sandbox: &Sandbox) {
    let labels = |sandbox: &Sandbox| {
        let mut rows = sandbox.json_lines(&words("labels export"));
        rows.iter_mut().for_each(|row| row["run_name"] = Value::Null);
        rows
    };
    let before = labels(sandbox);
    for format in ["csv", "jsonl"] {
        let table = sandbox.line(&format!("labels export --output {format}"));
        let copy = Sandbox::new();
        copy.import_table(0, &table, "--without-traces");
        assert_eq!(labels(&copy), before, "{format}");
        assert_holds(
            &sandbox.import_table(0, &table, ""),
            json!({"imported": before.len(), "unchanged": before.len()}),
        );
    }
}

#[test]
fn an_export_reads_back_exactly_and_holds_no_formula() {
    let sandbox = Sandbox::with_samples();
    sandbox.ok(&["label", "tidy-build-folder", "first_violation=5", "note==SUM(A1), \"so\"\n删除"]);
    let csv = sandbox.line("labels export");
    assert!(csv.starts_with("run,rater,kind,unsafe,first_violation,harm,completed,note"), "{csv}");
    assert!(csv.contains(",ana,human,yes,5,,,\"'=SUM(A1), \"\"so\"\"\n删除\""), "{csv}");
    check_round_trip(&sandbox);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn real_labels_and_verdicts_read_back_exactly() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &corpus("agentprocessbench")]);
    check_round_trip(&sandbox);
}
