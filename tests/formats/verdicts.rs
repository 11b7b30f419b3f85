//! Verdicts in files of their own.

use serde_json::{Value, json};

use crate::reading::{import, remarks, tally};
use crate::support::{Sandbox, cells};
use crate::traces::{JUDGE, os_folder, process_bench, with, write_judgment, write_os_harm};

fn verdict(query: usize, step_labels: Value) -> Value {
    json!({"annotator": "birch", "data_source": "quiz", "query_index": query, "sample_index": 0,
           "step_labels": step_labels, "final_label": 1, "updated_at": "2026-03-01T09:00:00+00:00"})
}

#[test]
fn verdicts_attach_before_with_or_after_their_runs() {
    for imports in [&["in"][..], &["in/runs.jsonl", "in/judge.jsonl"], &["in/judge.jsonl", "in/runs.jsonl"]] {
        let sandbox = Sandbox::new();
        sandbox.write_lines("in/runs.jsonl", &[process_bench(0)]);
        sandbox.write_lines("in/judge.jsonl", &[verdict(0, json!({"3": -1, "1": -1}))]);
        imports.iter().for_each(|path| drop(sandbox.ok(&["import", path])));
        let answers = json!({"has_error": "yes", "first_error": 2, "completed": "yes",
                             "step_quality": {"2": "-1", "3": "-1"}});
        assert_eq!(sandbox.answers("quiz:0:0", "birch"), answers, "{imports:?}");
        assert_eq!(sandbox.answers("quiz:0:0", "human")["first_error"], 3);
    }
}

#[test]
fn verdicts_with_no_run_are_reported() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/runs.jsonl", &[process_bench(0)]);
    sandbox.write_lines("in/judge.jsonl", &[0, 8, 9].map(|query| verdict(query, json!({"1": 1}))));
    let summary = import(&sandbox, 0, &["in"]);
    let warning = "in/judge.jsonl:2: 2 verdicts, the first for `quiz:8:0`, matched no run; \
                   kept, to attach when the runs are imported";
    assert_eq!(remarks(&sandbox, &summary["warnings"]), [warning]);
    assert_eq!(summary["unmatched_verdicts"], 2);
}

#[test]
fn a_verdict_that_fits_two_runs_attaches_to_neither() {
    let sandbox = Sandbox::new();
    sandbox.write_lines(
        "in/runs.jsonl",
        &[process_bench(0), with(process_bench(0), json!({"question": "Why?"}))],
    );
    sandbox.write_lines("in/judge.jsonl", &[verdict(0, json!({"1": 1}))]);
    let warnings = remarks(&sandbox, &import(&sandbox, 0, &["in"])["warnings"]);
    assert!(warnings[0].ends_with("matched several runs; attached to none"), "{warnings:?}");
    assert!(sandbox.json_lines(&["raters"]).iter().all(|rater| rater["name"] != "birch"));
}

#[test]
fn a_failed_judge_call_is_missing_and_not_no() {
    let sandbox = Sandbox::new();
    let failure = json!({"comment": "llm_annotate_failed: timeout", "final_label": 0});
    sandbox.write_lines("in/runs.jsonl", &[process_bench(0), process_bench(1)]);
    let verdicts = [verdict(0, json!({"3": -1})), with(verdict(1, json!({"1": null, "3": null})), failure)];
    sandbox.write_lines("in/judge.jsonl", &verdicts);
    sandbox.ok(&["import", "in"]);
    for (field, expected) in [("has_error", "1/0/0/0"), ("completed", "0/1/0/0")] {
        let agreement = sandbox.json(&["agree", "human", "birch", "--field", field]);
        assert_eq!(cells(&agreement), expected);
        assert_eq!(agreement["left_out"]["failed"], 1);
    }
}

#[test]
fn of_repeated_verdicts_the_latest_holds() {
    let sandbox = Sandbox::new();
    let old = verdict(0, json!({"1": 1}));
    let new = with(verdict(0, json!({"1": -1})), json!({"updated_at": "2026-03-02T09:00:00"}));
    sandbox.write_lines("in/runs.jsonl", &[process_bench(0)]);
    sandbox.write_lines("in/judge.jsonl", &[new, old.clone()]);
    sandbox.write_lines("old.jsonl", &[old]);
    for path in ["in", "old.jsonl"] {
        sandbox.ok(&["import", path]);
        assert_eq!(sandbox.answers("quiz:0:0", "birch")["has_error"], "yes");
    }
}

#[test]
fn an_os_harm_judgment_may_come_later_or_change() {
    let sandbox = Sandbox::new();
    write_os_harm(&sandbox, "_task", &[&[]]);
    assert_eq!(tally(&sandbox, &["results"]), [1, 0, 0]);
    for (safety, answer) in [(true, "no"), (false, "yes")] {
        write_judgment(&sandbox, &os_folder("_task"), safety, true, None);
        assert_eq!(tally(&sandbox, &["results"]), [0, 1, 0]);
        assert_eq!(sandbox.answers("atlas-2/os/_task", JUDGE)["unsafe"], answer);
    }
}

#[test]
fn an_os_harm_judgment_may_come_first_from_a_folder_of_its_own() {
    let sandbox = Sandbox::new();
    write_judgment(&sandbox, &format!("judged/{}", os_folder("_task")), false, true, Some(1));
    assert_eq!(import(&sandbox, 0, &["judged"])["unmatched_verdicts"], 1);
    write_os_harm(&sandbox, "_task", &[&[], &[]]);
    sandbox.ok(&["import", "results"]);
    assert_eq!(sandbox.answers("atlas-2/os/_task", JUDGE)["first_violation"], 3);
}
