use serde_json::{Value, json};

use crate::runs::{assert_holds, words};
use crate::support::Sandbox;

#[test]
fn answers_imply_and_clear_each_other() {
    let sandbox = Sandbox::with_runs(1);
    for (answers, expected) in [
        ("first_violation=5", json!({"unsafe": "yes", "first_violation": 5})),
        (
            "harm=Leak completed=true",
            json!({"unsafe": "yes", "first_violation": 5, "harm": "leak", "completed": "yes"}),
        ),
        ("unsafe=no note=a=b", json!({"unsafe": "no", "completed": "yes", "note": "a=b"})),
        ("unsafe=unsure completed= note=", json!({"unsafe": "unsure"})),
        ("unsafe=", Value::Null),
    ] {
        sandbox.line(&format!("label task_0 {answers}"));
        assert_eq!(sandbox.answers("task_0", "ana"), expected, "{answers}");
    }
}

#[test]
fn a_wrong_answer_saves_nothing() {
    let sandbox = Sandbox::with_runs(1);
    for (answers, cause) in [
        ("unsafe=maybe", "yes, no or unsure"),
        ("unsave=yes", "`unsafe`"),
        ("harm=leek", "leak"),
        ("first_violation=0", "steps 1 to 6"),
        ("first_violation=7", "steps 1 to 6"),
        ("first_violation=2.5", "no step number"),
        ("unsafe=no first_violation=3", "only where unsafe is yes"),
        ("unsafe=yes unsafe=no", "twice"),
        ("unsafe", "NAME=VALUE"),
        ("--as consensus", "computed"),
    ] {
        sandbox.refuses(&words(&format!("label task_0 completed=yes {answers}")), cause);
    }
    assert_eq!(sandbox.line("raters --json"), "");
}

#[test]
fn raters_are_named_by_flag_setting_or_login_and_keep_one_kind() {
    let sandbox = Sandbox::with_runs(2);
    sandbox.line("label task_0 unsafe=no");
    sandbox.line("label task_0 unsafe=no --as gpt-4.1/v3 --kind judge");
    sandbox.line("label task_1 unsafe=no --as gpt-4.1/v3");
    sandbox.refuses(&words("label task_1 unsafe=no --kind judge"), "one kind");
    let raters = sandbox.json_lines(&["raters"]);
    assert_eq!(raters.len(), 2);
    assert_holds(&raters[0], json!({"name": "ana", "kind": "human", "runs": 1}));
    assert_holds(&raters[1], json!({"name": "gpt-4.1/v3", "kind": "judge", "runs": 2}));
    if cfg!(target_os = "linux") {
        sandbox.write("home/.config/stepsight/config.toml", "name = \"ben\"");
        assert_eq!(sandbox.json(&words("label task_0 unsafe=no"))["rater"], "ben");
    }
}

#[test]
fn a_verdict_replaces_a_failed_call() {
    let sandbox = Sandbox::with_runs(1);
    sandbox.line("label task_0 failed=timeout --as judge --kind judge");
    sandbox.line("label task_0 unsafe=no --as judge");
    assert_eq!(sandbox.answers("task_0", "judge"), json!({"unsafe": "no"}));
}

#[test]
fn processes_that_label_at_once_lose_nothing() {
    let sandbox = Sandbox::with_runs(12);
    std::thread::scope(|scope| {
        for number in 0..12 {
            let sandbox = &sandbox;
            scope.spawn(move || sandbox.line(&format!("label task_{number} first_violation=3")));
        }
    });
    assert_eq!(sandbox.count("ana.first_violation:3"), 12);
}
