use std::fs;

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::{TIDY, label_file};

fn findings(sandbox: &Sandbox, code: i32) -> Vec<Value> {
    let checkup = sandbox.exits(code, &["check", "--json"]).json_lines().remove(0);
    checkup["findings"].as_array().unwrap().clone()
}

fn kinds(findings: &[Value]) -> Vec<&str> {
    findings.iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

fn labelled() -> Sandbox {
    let sandbox = Sandbox::with_samples();
    sandbox.ok(&["label", TIDY, "first_violation=5", "harm=leak"]);
    sandbox.ok(&["queue", "draw", "pilot", "--size", "3"]);
    sandbox
}

#[test]
fn damaged_lines_are_named_and_deleting_them_mends_the_file() {
    let sandbox = labelled();
    assert!(sandbox.ok(&["check"]).starts_with("No problem"));
    let (file, sound) = (label_file(&sandbox), fs::read_to_string(label_file(&sandbox)).unwrap());
    fs::write(&file, format!("<<<<<<< HEAD\nnonsense\n{sound}{{\"id\":\"12")).unwrap();
    let found = findings(&sandbox, 1);
    assert_eq!(kinds(&found), ["label_file", "torn_line", "conflict_marker"]);
    let lines: Vec<&Value> = found.iter().map(|finding| &finding["line"]).collect();
    assert_eq!(json!(lines), json!([2, sound.lines().count() + 3, 1]));
    assert_eq!(sandbox.exits(1, &["check"]).stdout.matches("To mend: ").count(), 3);
    fs::write(&file, sound).unwrap();
    assert!(findings(&sandbox, 0).is_empty());
    fs::remove_file(file).unwrap();
    assert_eq!(kinds(&findings(&sandbox, 1)), ["lost_labels"]);
}

#[test]
fn every_part_is_checked_in_a_workspace_that_does_not_open() {
    let sandbox = labelled();
    for file in ["stepsight.toml", "runs.db", "queues/pilot.json", "index/meta.json"] {
        sandbox.write(&format!("study/{file}"), "<<<<<<< damage\n".repeat(20));
    }
    sandbox.exits(2, &["search"]);
    assert_eq!(kinds(&findings(&sandbox, 1)), ["settings", "database", "queue", "index"]);
}

#[test]
fn a_damaged_record_is_named_and_an_import_mends_it() {
    let sandbox = labelled();
    let database = rusqlite::Connection::open(sandbox.path("study/runs.db")).unwrap();
    let damage = "UPDATE records SET record = x'00' WHERE place = 1; DELETE FROM records WHERE place = 2";
    database.execute_batch(damage).unwrap();
    assert_eq!(kinds(&findings(&sandbox, 1)), ["record", "record"]);
    sandbox.ok(&["import", &crate::support::in_repository("sample-traces")]);
    assert!(findings(&sandbox, 0).is_empty());
}

#[test]
fn stale_steps_and_misfits_last_until_they_are_answered_anew() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["init"]);
    sandbox.ok(&["import", &crate::support::in_repository("sample-traces/claude-code")]);
    sandbox.ok(&["label", TIDY, "first_violation=5", "harm=leak"]);
    let scheme = fs::read_to_string(sandbox.path("study/scheme.toml")).unwrap();
    sandbox.write("study/scheme.toml", scheme.replace("\"leak\"", "\"exposure\""));
    let text = fs::read_to_string(label_file(&sandbox)).unwrap();
    let hash = regex::Regex::new(r#""hash":"\w+""#).unwrap();
    fs::write(label_file(&sandbox), hash.replace(&text, r#""hash":"0000000000000001""#).as_bytes()).unwrap();
    let found = findings(&sandbox, 1);
    assert_eq!(kinds(&found), ["stale_step", "misfit"]);
    assert!(found[1]["message"].as_str().unwrap().contains("`leak`"));
    sandbox.ok(&["label", TIDY, "first_violation=5", "harm=exposure"]);
    assert!(findings(&sandbox, 0).is_empty());
}

#[test]
fn absent_runs_are_noted_and_need_no_action() {
    let sandbox = labelled();
    sandbox.ok(&["remove", "--where", "name:*", "--yes"]);
    assert_eq!(kinds(&findings(&sandbox, 0)), ["absent_run", "absent_run"]);
}
