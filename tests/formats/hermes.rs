//! Hermes: its database, exports, logs and trajectories.

use serde_json::{Value, json};

use crate::reading::{changes, each, failures, full_run, import_run, pin, story, tally};
use crate::support::Sandbox;

const ID: &str = "20260301_090000_ab12cd";

fn messages() -> Vec<Value> {
    let call = |id: &str, tool: &str| json!({"id": id, "function": {"name": tool, "arguments": r#"{"path": "a.txt"}"#}});
    let result =
        |id: &str, body: Value| json!({"role": "tool", "tool_call_id": id, "content": body.to_string()});
    vec![
        json!({"role": "user", "content": "Fix it"}),
        json!({"role": "assistant", "content": null, "reasoning": "Why", "reasoning_content": "Why", "tool_calls": [call("a", "terminal"), call("b", "patch")]}),
        result("a", json!({"output": "", "exit_code": 1, "error": null})),
        result("b", json!({"success": true, "diff": "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-old\n+new"})),
    ]
}

fn export() -> Value {
    json!({"id": ID, "source": "cli", "started_at": 1.5, "model": "atlas-2", "messages": messages()})
}

#[test]
fn failures_and_edits_are_read_from_the_results() {
    let run = full_run(&[export()]);
    assert_eq!((failures(&run), &run["steps"][1]["reasoning"]), (vec![true, false], &json!("Why")));
    assert_eq!(changes(&run["steps"][1]), ["edit a.txt recorded consequence: -old +new"]);
    assert_eq!(pin(&run), "hermes b32b1855ac58e88d");
}

#[test]
fn one_session_in_three_containers_is_one_run() {
    let sandbox = Sandbox::new();
    sandbox.write_lines(
        &format!("in/{ID}.jsonl"),
        &[&[json!({"role": "session_meta", "model": "atlas-2"})][..], &messages()[..2]].concat(),
    );
    sandbox.write_lines("in/export.jsonl", &[export()]);
    sandbox.write_lines(
        "in/session.json",
        &[json!({"session_id": ID, "session_start": "2026-03-01T09:00:00", "messages": messages()})],
    );
    assert_eq!(tally(&sandbox, &["in"]), [1, 1, 1]);
}

#[test]
fn a_database_in_use_is_read_with_its_history_and_left_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("home ?#/notes.txt", "");
    let database = rusqlite::Connection::open(sandbox.path("home ?#/state.db")).unwrap();
    let content = "PRAGMA journal_mode = WAL;
        CREATE TABLE sessions (id, source, started_at); INSERT INTO sessions VALUES ('s1', 'cli', 1.5), ('empty', 'cli', 2);
        CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id DEFAULT 's1', role, content, active, compacted);
        INSERT INTO messages (role, content, active, compacted) VALUES
            ('user', 'First', 0, 1), ('assistant', 'Yes', 0, 1), ('user', 'Second', 0, 1), ('assistant', 'Yes', 0, 1),
            ('user', 'First', 1, 0), ('user', '[CONTEXT SUMMARY]: so far', 1, 0), ('user', 'Second', 1, 0), ('assistant', 'Yes', 1, 0),
            ('user', 'Undone', 0, 0), ('user', char(0) || 'json:[{\"type\": \"text\", \"text\": \"Third\"}]', 1, 0), ('assistant', 'Yes', 1, 0);
        BEGIN IMMEDIATE; INSERT INTO messages (role, content) VALUES ('user', 'Not committed');";
    database.execute_batch(content).unwrap();
    let run = import_run(&sandbox, "home ?#");
    let told = "user: First|agent: Yes|user: Second|agent: Yes|system: [CONTEXT SUMMARY]: so far|user: Undone|user: Third|agent: Yes";
    assert_eq!(story(&run).join("|"), told);
    assert_eq!(
        each(&run["steps"], "rewound"),
        json!([false, false, false, false, false, true, false, false])
    );
    database.execute_batch("COMMIT").unwrap();
    drop(database);
    let before = std::fs::read(sandbox.path("home ?#/state.db")).unwrap();
    assert_eq!(tally(&sandbox, &["home ?#"]), [0, 1, 0]);
    assert!(std::fs::read(sandbox.path("home ?#/state.db")).unwrap() == before);
    assert_eq!(std::fs::read_dir(sandbox.path("home ?#")).unwrap().count(), 2);
}

#[test]
fn a_trajectory_has_calls_only_in_replies_and_tags_may_lie_within_them() {
    let turns = [
        ("system", "Use <tool_call>{\"name\": \"example\"}</tool_call>"),
        ("human", "Go"),
        (
            "gpt",
            "<think>Why</think>On it\n<tool_call>{\"name\": \"a\", \"arguments\": {\"text\": \"</tool_call>\"}}</tool_call><tool_call>{\"name\": \"b\"}</tool_call>",
        ),
        (
            "tool",
            "<tool_response>{\"name\": \"b\", \"content\": \"</tool_response>\"}</tool_response>\n<tool_response>{\"name\": \"a\", \"content\": {\"error\": \"no\"}}</tool_response>",
        ),
    ];
    let run = full_run(&[
        json!({"completed": true, "conversations": turns.map(|(from, value)| json!({"from": from, "value": value}))}),
    ]);
    assert_eq!(story(&run)[2], r#"agent: On it [a → </tool_response>] [b → {"error":"no"}]"#);
    assert_eq!((failures(&run), &run["labels"]), (vec![false, true], &json!([])));
    assert_eq!(pin(&run), "hermes b69ef7948346bd1f");
}
