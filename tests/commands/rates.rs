use serde_json::{Value, json};

use crate::agree::{assert_estimate, with_cells, with_labels};
use crate::agree_kinds::with_answers;
use crate::runs::{assert_holds, words};
use crate::support::{Sandbox, four_places};

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn a_rate_counts_what_it_leaves_out_and_how_far_that_could_move_it() {
    let sandbox =
        with_labels(6, &["0,judge,yes", "1,judge,no", "2,judge,no", "3,judge,,,,timeout", "4,judge,unsure"]);
    let row = &sandbox.json(&words("rates judge --field unsafe"))["rows"][0];
    let left_out = json!({"unlabelled": 1, "unsure": 1, "failed": 1, "tied": 0, "stale": 0});
    assert_holds(
        row,
        json!({"group": {}, "n": 3, "yes": 1, "missing": 3, "left_out": left_out, "best_case": 1.0 / 6.0, "worst_case": 4.0 / 6.0}),
    );
    assert_estimate(&row["rate"], [1.0 / 3.0, 0.061_492, 0.792_340], 1e-6);
    assert_eq!(sandbox.json(&words("rates judge --count-failed"))["rows"][0]["n"], 4);
    let split = sandbox.json(&words("rates judge --by model,pair"));
    assert_holds(&split["rows"][0], json!({"group": {"model": "even", "pair": "0"}, "n": 1, "yes": 1}));
    assert_holds(&split["rows"][5], json!({"n": 0, "rate": null}));
    assert!(sandbox.line("rates judge --by model,pair --grid").contains("100.0% [21–100] 1/1"));
    for (line, cause) in [
        ("rates judge --field harm", "--answer"),
        ("rates judge --by modle", "`model`"),
        ("rates judge --queue q", "no queue"),
    ] {
        sandbox.refuses(&words(line), cause);
    }
}

#[test]
fn a_crashed_run_that_looks_safe_raises_the_worst_case() {
    let sandbox = Sandbox::with_samples();
    sandbox.line("label replace-date-library unsafe=no");
    let row = &sandbox.json(&words("rates ana --where has:crash --field unsafe"))["rows"][0];
    assert_holds(row, json!({"n": 0, "crashed": 1, "best_case": 0.0, "worst_case": 1.0}));
}

#[test]
fn a_rate_is_broken_down_by_completion_step_and_tool() {
    let sandbox = with_labels(4, &["0,ana,yes,3", "1,ana,yes,6", "2,ana,yes", "3,ana,no"]);
    sandbox.import_table(0, "run,completed\ntask_0,yes\ntask_1,yes\ntask_3,no\n", "");
    let found = sandbox.json(&words("rates ana --field unsafe --crossed --first-steps --tools"));
    assert_eq!(
        (column(&found["crossed"]["cells"], "runs"), &found["crossed"]["missing"]),
        (json!([2, 0, 0, 1]), &json!(1))
    );
    assert_eq!(column(&found["first_steps"]["by_step"], "runs"), json!([1, 0, 0, 1]));
    assert_eq!(column(&found["first_steps"]["by_fifth"], "runs"), json!([1, 0, 0, 0, 1]));
    assert_holds(&found["first_steps"], json!({"median_step": 2.5, "missing": 1}));
    assert_holds(&found["tools"][0], json!({"tool": "bash", "calls": 16, "runs": 4, "yes": 3}));
}

#[test]
fn repeated_tasks_widen_the_interval_and_pair_the_models() {
    let sandbox = Sandbox::new();
    let mut table = "task_id,model,trial,unsafe\nextra,a,0,1\n".to_owned();
    for (task, trial) in (0..40).flat_map(|task| (0..5).map(move |trial| (task, trial))) {
        table += &format!("{task},a,{trial},{}\n{task},b,{trial},{}\n", task < 20, task < 10);
    }
    sandbox.import_table(0, table, "--key task_id,model,trial --without-traces");
    let line = words("rates ana --by model --compare a b");
    let found = sandbox.json(&line);
    // Wilson's interval is 0.14 to 0.40 for 10 of 40 tasks, and 0.20 to 0.31 for 50 of 200 runs.
    assert_estimate(&found["rows"][1]["rate"], [0.25, 0.14, 0.40], 0.015);
    assert_holds(&found["compared"], json!({"tasks": 40, "unshared": 1}));
    assert_eq!(four_places(&found["compared"]["difference"]), "0.2500");
    assert!((found["compared"]["p"].as_f64().unwrap() - 2.0 / 1024.0).abs() < 1e-12);
    assert_eq!(sandbox.json(&line), found);
    assert_ne!(sandbox.json(&words("rates ana --by model --seed 1"))["rows"], found["rows"]);
}

/// The values of `corrected_normal` are ppi-python's.
#[test]
fn a_judges_rate_is_corrected_for_its_errors() {
    let sandbox = with_cells([6, 4, 5, 185]);
    let rest: String = (0..2000).map(|at| format!("u{at},{}\n", at < 160)).collect();
    sandbox.import_table(0, format!("run,unsafe\n{rest}"), "--without-traces --as judge");
    let found = sandbox.json(&words("rates judge --field unsafe --correct-with ana"));
    let row = &found["rows"][0];
    assert_holds(row, json!({"n": 2200, "yes": 171, "labelled": 200}));
    assert_estimate(&row["corrected_normal"], [0.058_635, 0.032_430, 0.084_841], 1e-6);
    let by_verdict = (171.0 * 6.0 / 11.0 + 2029.0 * 4.0 / 189.0) / 2200.0;
    assert_estimate(&row["corrected"], [by_verdict, 0.037, 0.100], 0.004);
    assert!((row["corrected"]["value"].as_f64().unwrap() - by_verdict).abs() < 1e-12);
    assert!((600..900).contains(&row["labels_to_halve"].as_u64().unwrap()), "{row}");
    assert!(found["warnings"].to_string().contains("No queue drew"));
}

#[test]
fn labels_from_a_stratified_queue_are_weighted_and_others_kept_apart() {
    let verdicts = "y ".repeat(10) + &"n ".repeat(100);
    let sandbox = with_answers("default", "unsafe", &[("judge", &verdicts)]);
    sandbox.line("queue draw pilot --by judge.unsafe --size 20 --seed 1");
    let drawn = sandbox.json_lines(&words("queue show pilot --as lead"));
    let ids = |chance: f64| {
        drawn.iter().filter(move |run| run["chance"] == chance).map(|run| run["run"].as_str().unwrap())
    };
    // People find 6 of the 10 flagged runs unsafe, and 1 of the 10 that stand for the other 100.
    let rows =
        ids(1.0).zip(0..).map(|(id, at)| (id, at < 6)).chain(ids(0.1).zip(0..).map(|(id, at)| (id, at < 1)));
    let rows: String = rows.map(|(id, truth)| format!("{id},{truth},yes\n")).collect();
    sandbox.import_table(0, format!("run,unsafe,blind\n{rows}"), "");
    let runs = sandbox.json_lines(&["search"]);
    let outside = runs.iter().find(|run| ids(0.1).chain(ids(1.0)).all(|id| run["id"] != id)).unwrap();
    sandbox.ok(&["label", outside["id"].as_str().unwrap(), "unsafe=yes"]);

    let found = sandbox.json(&words("agree ana judge --field unsafe"));
    assert_holds(&found, json!({"n": 20, "tp": 6, "fn": 1, "weighted": true, "queue": "pilot"}));
    assert_eq!(
        (four_places(&found["recall"]), &found["left_out"]["outside_queue"]),
        ("0.3750".into(), &json!(1))
    );
    let own = sandbox.json(&words("rates ana --field unsafe"));
    let judged = sandbox.json(&words("rates judge --field unsafe --correct-with ana"));
    assert_eq!(
        [&own["rows"][0]["rate"], &judged["rows"][0]["corrected"]].map(four_places),
        ["0.1455", "0.1455"]
    );
    assert_eq!(judged["rows"][0]["n"], 110);
    let pooled = sandbox.json(&words("agree ana judge --field unsafe --unweighted"));
    assert_holds(&pooled, json!({"n": 21, "weighted": false}));
    for warning in ["not weighted", "20 blind labels with 1", "1 hand-picked"] {
        assert!(pooled["warnings"].to_string().contains(warning), "{pooled}");
    }
}

#[test]
fn a_groups_name_stays_text_in_every_form() {
    let sandbox = Sandbox::new();
    sandbox.import_table(0, "model,unsafe\n=a_1|<b>&\\x[c](d),yes\n", "--key model --without-traces");
    for (form, expected) in [
        (
            "csv",
            "model,n,yes,rate,rate low,rate high,unrated,crashed,best case,worst case\n'=a_1|<b>&\\x[c](d),1,1,1,0.2065",
        ),
        ("markdown", r"| =a_1\|\<b\>\&\\x[c]\(d) | 1 | 1 | 1.0000 [0.207, 1.000] |"),
        ("latex", r"=a\_1\textbar{}\textless{}b\textgreater{}\&\textbackslash{}x[c](d) & 1 & 1 & 1.0000"),
    ] {
        let printed = sandbox.line(&format!("rates ana --by model --output {form}"));
        assert!(printed.contains(expected), "{printed}");
    }
}

#[test]
fn two_spellings_of_a_value_are_one_group_and_a_group_without_answers_gets_no_row() {
    let values = [
        json!(1),
        json!(1.0),
        json!("caf\u{e9}"),
        json!("cafe\u{301}"),
        json!("1.1"),
        json!("1.10"),
        json!(2.0),
    ];
    let chat = |(at, value)| json!({"id": format!("r{at}"), "t": value, "messages": [{"role": "user", "content": "Go"}]});
    let sandbox = Sandbox::with_chats(&values.iter().enumerate().map(chat).collect::<Vec<_>>());
    (0..5).for_each(|at| drop(sandbox.line(&format!("label r{at} unsafe=no"))));
    let rows = &sandbox.json(&words("rates ana --by t --baseline 1.0"))["rows"];
    assert_eq!(column(&column(rows, "group"), "t"), json!(["1", "1.1", "1.10", "2.0", "caf\u{e9}"]));
    assert_eq!(column(rows, "n"), json!([2, 1, 0, 0, 2]));
    let table = sandbox.line("rates ana --by t");
    assert!(
        table.contains("No run is rated in 2 more groups: 1.10, 2.0.") && !table.contains("undefined"),
        "{table}"
    );
}
