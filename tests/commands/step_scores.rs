//! Monitors' step scores in long and wide tables.

use serde_json::{Value, json};

use crate::monitors::write_run;
use crate::runs::assert_holds;
use crate::support::Sandbox;

/// Two runs, whose agent's steps are 2 to 4.
fn two_runs() -> Sandbox {
    let sandbox = Sandbox::new();
    ["one", "two"].into_iter().for_each(|name| write_run(&sandbox, name, 3));
    sandbox.ok(&["import", "traces"]);
    sandbox
}

fn expected() -> Value {
    json!({"suspicion": {"2": 10.0, "4": 0.5}, "step_rationale": {"2": "Plain", "4": "It's odd"}})
}

#[test]
fn long_and_wide_tables_give_the_same_label_and_it_survives_an_export() {
    let sandbox = two_runs();
    let tables = [
        (
            "run,step,suspicion,reason\none,4,0.5,It's odd\ntwo,2,1,\none,2,10,Plain\none,3,NaN,\none,2,10,Plain",
            "",
        ),
        (
            "Run;Step Index;p;Rationale\none;0;10;Plain\none;2,0;0,5;It's odd",
            "--step-base 0 --step-unit agent --map suspicion=p",
        ),
        (
            "run,turn,suspicion_score,why\none,2,10,Plain\none,4,.5,It's odd",
            "--map step=turn --map step_rationale=why",
        ),
        ("run,suspicion,reasons\none,\"[10, None, 0.5]\",\"['Plain', None, \"\"It's odd\"\"]\"", ""),
        ("run,suspicion,reasons\none,;10;;0.5,\"{2: 'Plain', 4: \"\"It's odd\"\"}\"", ""),
        (
            r#"{"run": "one", "suspicion": [{"step": 2, "score": 10, "reason": "Plain"}, {"step": 4, "score": 0.5, "reason": "It's odd"}]}"#,
            "",
        ),
    ];
    for (number, (table, flags)) in tables.iter().enumerate() {
        sandbox.import_table(0, table, format!("--kind judge --as m{number} {flags}").trim());
        assert_eq!(sandbox.answers("one", &format!("m{number}")), expected(), "{table}");
    }
    for form in ["csv", "jsonl"] {
        let copy = two_runs();
        copy.import_table(0, sandbox.ok(&["labels", "export", "--output", form]), "");
        assert_eq!(copy.answers("one", "m0"), expected());
    }
    write_run(&sandbox, "two", 4);
    sandbox.ok(&["import", "traces"]);
    let exported = sandbox.json_lines(&["labels", "export"]);
    assert_eq!(exported.iter().find(|row| row["run_name"] == "two").unwrap()["suspicion"], Value::Null);
}

#[test]
fn a_table_that_could_put_scores_on_the_wrong_steps_is_refused() {
    let sandbox = two_runs();
    for (table, is_refused, advice) in [
        ("run,step,suspicion\none,0,5\ntwo,2,5", true, "--step-base"),
        ("run,suspicion\none,{0: 5}\ntwo,{2: 5}", true, "--step-base"),
        ("run,step,suspicion\none,1,5\none,2,5\none,3,5", true, "--step-unit agent"),
        ("run,step,suspicion\none,2,5\none,2,6", true, "another suspicion"),
        ("run,step,score\none,2,5\none,3,6", true, "--map suspicion=score"),
        ("run,suspicion\none,[1 2]", false, "3 of them the agent's"),
        ("run,suspicion\none,7", false, "--map score=suspicion"),
        ("run,step,suspicion\none,2,5\none,3,error", false, "no step of this run"),
    ] {
        let summary = sandbox.import_table(1, table, "--kind judge --as watch");
        assert_holds(&summary, json!({"refused": is_refused, "imported": 0}));
        assert!(summary["problems"].to_string().contains(advice), "{table}: {summary}");
    }
}
