//! Imports, and reads back what went in.

use serde_json::Value;

use crate::support::Sandbox;

/// The summary of an import that must end with this status.
#[track_caller]
pub fn import(sandbox: &Sandbox, code: i32, arguments: &[&str]) -> Value {
    sandbox.exits(code, &[&["import", "--json"], arguments].concat()).json_lines().remove(0)
}

/// The runs added, updated and unchanged by an import that must succeed.
#[track_caller]
pub fn tally(sandbox: &Sandbox, arguments: &[&str]) -> [u64; 3] {
    counts(&import(sandbox, 0, arguments))
}

pub fn counts(summary: &Value) -> [u64; 3] {
    ["added", "updated", "unchanged"].map(|key| summary[key].as_u64().unwrap())
}

/// Problems or warnings as `file:line: message`, with paths relative to the sandbox.
pub fn remarks(sandbox: &Sandbox, list: &Value) -> Vec<String> {
    let root = sandbox.path("").display().to_string();
    let remark = |remark: &Value| {
        let line = remark["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
        format!("{}{line}: {}", text(&remark["path"]), text(&remark["message"])).replace(&root, "")
    };
    list.as_array().unwrap().iter().map(remark).collect()
}

/// The one run of a workspace, in full.
#[track_caller]
pub fn only_run(sandbox: &Sandbox) -> Value {
    sandbox.json(&["show", text(&sandbox.json(&["search"])["id"])])
}

/// Imports a path that holds one run, with nothing to warn of.
#[track_caller]
pub fn import_run(sandbox: &Sandbox, path: &str) -> Value {
    assert_eq!(remarks(sandbox, &import(sandbox, 0, &[path])["warnings"]), [""; 0]);
    only_run(sandbox)
}

/// The same for a file of these lines, in a workspace of its own.
#[track_caller]
pub fn run_of(lines: &[Value]) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write_lines("trace.jsonl", lines);
    import_run(&sandbox, "trace.jsonl")
}

/// One member of each item, as a list.
pub fn each(items: &Value, key: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// Each step as `actor: message [tool → result]`.
pub fn story(run: &Value) -> Vec<String> {
    let step = |step: &Value| {
        let mut words = vec![format!("{}:", text(&step["actor"])), text(&step["message"]).to_owned()];
        words.extend(step["calls"].as_array().unwrap().iter().map(|call| {
            format!("[{} → {}]", text(&call["tool"]), call["result"].as_str().unwrap_or("nothing"))
        }));
        words.retain(|word| !word.is_empty());
        words.join(" ")
    };
    run["steps"].as_array().unwrap().iter().map(step).collect()
}

/// A step's changes as `kind target known outcome: -old +new`.
pub fn changes(step: &Value) -> Vec<String> {
    let line = |line: &Value| match text(&line["line"]) {
        "added" => Some(format!(" +{}", text(&line["text"]))),
        "removed" => Some(format!(" -{}", text(&line["text"]))),
        _ => None,
    };
    let change = |change: &Value| {
        let head = ["kind", "target", "known", "outcome"].map(|key| text(&change[key])).join(" ");
        format!("{head}:{}", change["diff"].as_array().unwrap().iter().filter_map(line).collect::<String>())
    };
    step["changes"].as_array().unwrap().iter().map(change).collect()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("no text: {value}"))
}

/// Every run in full, as `export` writes it.
#[track_caller]
pub fn exported(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.exits(0, &["export", "--output", "jsonl", "--to", "-"]).json_lines()
}

/// The run in a file of these lines, with all that `export` tells of it.
#[track_caller]
pub fn full_run(lines: &[Value]) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write_lines("trace.jsonl", lines);
    import_run(&sandbox, "trace.jsonl");
    exported(&sandbox).remove(0)
}

/// Whether each call of a run failed.
pub fn failures(run: &Value) -> Vec<bool> {
    let calls = run["steps"].as_array().unwrap().iter().flat_map(|step| step["calls"].as_array().unwrap());
    calls.map(|call| call["error"] == true).collect()
}

/// The format and the id, which must never change.
pub fn pin(run: &Value) -> String {
    format!("{} {}", text(&run["format"]), text(&run["id"]))
}
