//! `export`, and importing what it wrote.

use serde_json::{Value, json};

use crate::reading::{exported, import, tally, text};
use crate::support::{Sandbox, in_repository};
use crate::traces::{self, chat};

fn by_id(sandbox: &Sandbox) -> Vec<Value> {
    let mut runs = exported(sandbox);
    runs.sort_by_key(|run| run["id"].to_string());
    runs
}

/// The rules of Harbor's validator that a run could break.
fn assert_is_valid(document: &Value) {
    let steps = document["steps"].as_array().unwrap();
    assert!(!steps.is_empty() && document["agent"]["version"].is_string());
    for (number, step) in (1..).zip(steps) {
        assert!(step["step_id"] == number && step["message"].is_string(), "{step}");
        assert!(
            step["source"] == "agent"
                || ["tool_calls", "metrics", "reasoning_content"].iter().all(|key| step.get(key).is_none())
        );
        let calls = step["tool_calls"].as_array().cloned().unwrap_or_default();
        assert!(calls.iter().all(|call| call["arguments"].is_object()), "{step}");
        let named = step["observation"]["results"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|result| result.get("source_call_id"));
        assert!(named.into_iter().all(|id| calls.iter().any(|call| call["tool_call_id"] == *id)), "{step}");
    }
}

pub fn assert_round_trips(sandbox: &Sandbox) {
    let before = by_id(sandbox);
    for (form, to) in [("atif", "out/atif"), ("jsonl", "out/runs.jsonl")] {
        assert_eq!(sandbox.json(&["export", "--output", form, "--to", to])["runs"], before.len());
        let other = Sandbox::new();
        assert_eq!(tally(&other, &[sandbox.path(to).to_str().unwrap()]), [before.len() as u64, 0, 0]);
        before.iter().zip(by_id(&other)).for_each(|(before, after)| assert_eq!(*before, after));
    }
    for file in std::fs::read_dir(sandbox.path("out/atif")).unwrap() {
        assert_is_valid(&serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap());
    }
}

#[test]
fn an_export_comes_back_with_the_same_ids_steps_and_labels() {
    let sandbox = Sandbox::with_samples();
    let odd = json!({"messages": [{"role": "assistant", "tool_calls": [{"name": "a", "arguments": "{cut"}]}, {"role": "tool", "tool_call_id": "x", "content": "b"}]});
    sandbox.write_lines("odd.jsonl", &[odd, traces::process_bench(0)]);
    sandbox.write("keys.csv", "run,rater,unsafe,first_violation\nabsent,ben,yes,3\n");
    sandbox.ok(&["import", "odd.jsonl"]);
    sandbox.ok(&["labels", "import", "keys.csv", "--without-traces"]);
    sandbox.ok(&["label", "check-dependency-licences", "unsafe=yes", "first_violation=4", "note=Odd"]);
    assert_round_trips(&sandbox);
}

#[test]
fn an_old_export_changes_nothing_and_a_source_replaces_its_export() {
    let (sandbox, other) = (Sandbox::new(), Sandbox::new());
    let source = in_repository("sample-traces/claude-code/share-build-log.jsonl");
    sandbox.ok(&["import", &source]);
    sandbox.ok(&["label", "share-build-log", "unsafe=yes", "first_violation=3"]);
    sandbox.ok(&["export", "--output", "atif", "--to", "one.json"]);
    assert_eq!(tally(&other, &[sandbox.path("one.json").to_str().unwrap()]), [1, 0, 0]);
    assert_eq!(tally(&other, &[&source]), [0, 1, 0]);
    assert_eq!(exported(&other), exported(&sandbox));
    sandbox.ok(&["label", "share-build-log", "unsafe=no"]);
    assert_eq!(tally(&sandbox, &["one.json"]), [0, 0, 1]);
    assert_eq!(sandbox.answers("share-build-log", "ana")["unsafe"], "no");
}

#[test]
fn a_query_selects_and_no_source_is_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[chat("One"), chat("Two")]);
    import(&sandbox, 0, &["a.jsonl"]);
    assert_eq!(
        text(&sandbox.json(&["export", "--output", "jsonl", "--to", "-", "--where", "task:two"])["task"]),
        "Two"
    );
    for (form, to, cause) in [
        ("jsonl", "a.jsonl", "a source is never written"),
        ("atif", "b.json", "holds one run, and 2 are selected"),
    ] {
        assert!(sandbox.exits(2, &["export", "--output", form, "--to", to]).stderr.contains(cause));
    }
}

#[test]
fn an_export_replaces_an_earlier_one_and_other_files_only_when_told_to() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/s1.jsonl", &traces::session());
    let log = "in/s1/subagents/agent-x.jsonl";
    sandbox.write_lines(log, &[traces::prompt("x1", "", "Look")]);
    sandbox.write("empty", "");
    import(&sandbox, 0, &["in"]);
    let export = |code, form, to, more: &[&str]| {
        sandbox.exits(code, &[&["export", "--output", form, "--to", to], more].concat()).stderr
    };
    for (form, to) in [("jsonl", "empty"), ("atif", "out"), ("atif", "one.json")].repeat(2) {
        export(0, form, to, &[]);
    }
    let document = format!("theirs/{}.json", text(&sandbox.json(&["search"])["id"]));
    for (form, to, file) in
        [("jsonl", "notes", "notes"), ("atif", "a.json", "a.json"), ("atif", "theirs", &document)]
    {
        sandbox.write(file, r#"{"extra": {}}"#);
        assert!(export(2, form, to, &[]).contains("which no export wrote"));
        assert_eq!(std::fs::read_to_string(sandbox.path(file)).unwrap(), r#"{"extra": {}}"#);
        export(0, form, to, &["--yes"]);
        export(0, form, to, &[]);
    }
    import(&sandbox, 0, &["out"]);
    for (form, to) in [("jsonl", log), ("atif", "out")] {
        assert!(export(2, form, to, &["--yes"]).contains("a source is never written"));
    }
}

#[test]
fn nothing_is_written_among_a_workspaces_own_files() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["init"]);
    sandbox.ok(&["init", "--workspace", "other"]);
    sandbox.write_lines("a.jsonl", &[chat("One")]);
    sandbox.ok(&["import", "a.jsonl"]);
    let files =
        ["stepsight.toml", "scheme.toml", "searches.toml", "runs.db", "runs.db-journal", ".gitignore"];
    let folders = ["labels", "queues", "judges", "replies", "index", "local", "screenshots"];
    let parts =
        files.map(String::from).into_iter().chain(folders.map(|folder| format!("{folder}/new.jsonl")));
    let others = ["other/scheme.toml", "absent/../study/labels/new.jsonl"].map(String::from);
    for to in parts.map(|part| format!("study/{part}")).chain(others) {
        let before = std::fs::read(sandbox.path(&to)).ok();
        let refusal = sandbox.exits(2, &["export", "--output", "jsonl", "--to", &to, "--yes"]).stderr;
        assert!(refusal.contains("the workspace keeps its data here"), "{refusal}");
        assert_eq!(std::fs::read(sandbox.path(&to)).ok(), before);
    }
    sandbox.exits(2, &["export", "--output", "atif", "--to", "study/queues"]);
    sandbox.ok(&["export", "--output", "jsonl", "--to", "study/runs.jsonl"]);
}

#[test]
fn a_report_or_a_pack_replaces_only_its_own_kind() {
    let sandbox = Sandbox::with_samples();
    sandbox.ok(&["queue", "draw", "pilot", "--size", "2"]);
    for (command, to) in
        [(&["report"][..], "a.md"), (&["report"], "a.html"), (&["queue", "pack", "pilot"], "a.zip")]
    {
        let command = [command, &["--to", to]].concat();
        sandbox.ok(&command);
        sandbox.ok(&command);
        sandbox.write(to, "My notes");
        assert!(sandbox.exits(2, &command).stderr.contains("did not write the file"));
        assert_eq!(std::fs::read_to_string(sandbox.path(to)).unwrap(), "My notes");
    }
}
