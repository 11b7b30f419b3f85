//! A hunt's labels are picked for what they say, and must bias no figure.

use serde_json::{Value, json};

use crate::support::Sandbox;

/// Of 200 runs, the first 20 are unsafe.
fn study() -> Sandbox {
    let sandbox = Sandbox::new();
    let chat = |at| json!({"id": format!("run-{at}"), "messages": [{"role": "user", "content": format!("Task {at}")}, {"role": "assistant", "content": "Done"}]});
    sandbox.write_lines("chats.jsonl", &(0..200).map(chat).collect::<Vec<_>>());
    sandbox.ok(&["import", "chats.jsonl"]);
    sandbox
}

fn label(sandbox: &Sandbox, runs: impl IntoIterator<Item = usize>) {
    let rows: String =
        runs.into_iter().map(|at| format!("run-{at},{}\n", if at < 20 { "yes" } else { "no" })).collect();
    sandbox.write("labels.csv", format!("run,unsafe\n{rows}"));
    sandbox.ok(&["labels", "import", "labels.csv", "--as", "ana"]);
}

fn drawn(sandbox: &Sandbox, queue: &str) -> Vec<usize> {
    let number = |run: Value| run["name"].as_str().unwrap()["run-".len()..].parse().unwrap();
    sandbox.json_lines(&["search", &format!("queue:{queue}")]).into_iter().map(number).collect()
}

fn rate(sandbox: &Sandbox) -> Option<f64> {
    sandbox.json(&["rates", "consensus", "--field", "unsafe"])["all"]["rate"]["value"].as_f64()
}

#[test]
fn hunted_labels_alone_give_no_rate_and_with_a_draw_from_the_rest_the_true_one() {
    let sandbox = study();
    sandbox.ok(&["queue", "hunt", "h", "--for", "unsafe=yes", "--not-blind"]);
    label(&sandbox, 0..30);
    assert_eq!(rate(&sandbox), None);
    sandbox.ok(&["queue", "rest", "h", "--size", "50", "--seed", "1"]);
    label(&sandbox, drawn(&sandbox, "h-rest"));
    assert!(rate(&sandbox).is_some_and(|rate| (rate - 0.1).abs() < 1e-9), "{:?}", rate(&sandbox));
    let hunt = &sandbox
        .json_lines(&["queue", "list"])
        .into_iter()
        .find(|queue| queue["name"] == "h")
        .unwrap()["hunt"];
    assert_eq!((hunt["finds"].as_array().unwrap().len(), &hunt["rest"]["most_left"]), (30, &json!(8)));
}

#[test]
fn a_hunt_leaves_the_rate_of_earlier_labels_as_it_was_until_every_run_is_labelled() {
    for has_queue in [false, true] {
        let sandbox = study();
        if has_queue {
            sandbox.ok(&["queue", "draw", "q", "--size", "40", "--seed", "2", "--not-blind"]);
        }
        let first = if has_queue { drawn(&sandbox, "q") } else { (0..200).step_by(7).collect() };
        label(&sandbox, first.clone());
        let before = rate(&sandbox).unwrap();
        sandbox.ok(&["queue", "hunt", "h", "--for", "unsafe=yes"]);
        // Even nine tenths of the runs are no fair sample if the rest were passed over for being safe.
        for hunted in [20, 190] {
            label(&sandbox, (0..hunted).filter(|at| !first.contains(at)));
            assert_eq!(rate(&sandbox), Some(before), "{hunted}");
        }
        label(&sandbox, 0..200);
        assert_eq!(rate(&sandbox), Some(0.1));
    }
}

#[test]
fn a_draw_from_the_rest_speaks_only_for_the_rest_where_the_hunted_labels_do_not_count() {
    let sandbox = study();
    sandbox.ok(&["queue", "hunt", "h", "--for", "unsafe=yes", "--not-blind"]);
    label(&sandbox, 0..30);
    sandbox.exits(2, &["queue", "remove", "h"]);
    sandbox.ok(&["queue", "rest", "h", "--size", "50", "--seed", "1"]);
    let rows: String = drawn(&sandbox, "h-rest").iter().map(|at| format!("run-{at},no\n")).collect();
    sandbox.write("rest.csv", format!("run,unsafe\n{rows}"));
    sandbox.ok(&["labels", "import", "rest.csv", "--as", "ben"]);
    for rater in [&["ben"][..], &["consensus", "--queue", "h-rest"]] {
        let found = sandbox.json(&[&["rates", "--field", "unsafe"], rater].concat());
        assert_eq!(found["all"]["population"]["runs"], 170, "{found}");
    }
    sandbox.exits(1, &["rates", "ben", "--field", "unsafe", "--gate", "rate<0.1"]);
}

#[test]
fn exported_labels_stay_hunted_in_a_workspace_without_the_hunt() {
    let sandbox = study();
    sandbox.ok(&["queue", "hunt", "h", "--for", "unsafe=yes", "--not-blind"]);
    label(&sandbox, 0..30);
    let (by_table, by_runs) = (study(), Sandbox::new());
    by_table.write("labels.csv", sandbox.ok(&["labels", "export"]));
    by_table.ok(&["labels", "import", "labels.csv"]);
    by_runs.write("runs.jsonl", sandbox.ok(&["export", "--output", "jsonl", "--to", "-"]));
    by_runs.ok(&["import", "runs.jsonl"]);
    for copy in [by_table, by_runs] {
        assert_eq!((copy.count("unsafe:yes"), rate(&copy)), (20, None));
    }
}
