//! OpenClaw and Pi: files, and the SQLite store.

use serde_json::{Value, json};

use crate::reading::{changes, each, failures, full_run, import, pin, story, tally};
use crate::support::Sandbox;

fn entry(id: &str, parent: Option<&str>, message: Value) -> Value {
    json!({"type": "message", "id": id, "parentId": parent, "message": message})
}

fn session() -> Vec<Value> {
    let call = |id: &str, tool: &str| json!({"type": "toolCall", "id": id, "name": tool, "arguments": {"path": "a.txt"}});
    let result = |id: &str, text: &str, details: Value| json!({"role": "toolResult", "toolCallId": id, "content": [{"type": "text", "text": text}], "isError": false, "details": details});
    let usage = json!({"input": 5, "output": 2, "cacheRead": 10});
    vec![
        json!({"type": "session", "version": 3, "id": "s1", "timestamp": "2026-03-01T09:00:00Z", "cwd": "/home/a/.openclaw"}),
        entry("1", None, json!({"role": "assistant", "model": "delivery-mirror", "content": "Hello"})),
        entry("2", Some("1"), json!({"role": "user", "content": "[Sun 2026-03-01 09:00 UTC] Fix it"})),
        entry(
            "3",
            Some("2"),
            json!({"role": "assistant", "model": "atlas-2", "usage": usage, "content": [call("a", "edit"), call("b", "exec"), call("c", "read")]}),
        ),
        entry("4", Some("3"), result("a", "ok", json!({"diff": "  1 same\n- 2 old\n+ 2 new"}))),
        entry("5", Some("4"), result("b", "no", json!({"status": "completed", "exitCode": 2}))),
        entry("6", Some("5"), result("c", "[openclaw] missing tool result in session history", Value::Null)),
        entry("7", Some("6"), json!({"role": "user", "content": "Wrong turn"})),
        entry(
            "8",
            Some("6"),
            json!({"role": "assistant", "content": [], "stopReason": "error", "errorMessage": "quota"}),
        ),
    ]
}

#[test]
fn a_session_keeps_its_failures_edits_and_branches() {
    let run = full_run(&session());
    assert_eq!(story(&run)[2], "agent: [edit → ok] [exec → no] [read → nothing]");
    assert_eq!(each(&run["steps"], "actor"), json!(["system", "user", "agent", "user", "system"]));
    assert_eq!(each(&run["steps"], "rewound"), json!([false, false, false, true, false]));
    assert_eq!(
        ["task", "model", "framework", "crash"].map(|key| &run[key]),
        ["Fix it", "atlas-2", "openclaw", "quota"]
    );
    assert_eq!(failures(&run), [false, true, false]);
    assert_eq!(changes(&run["steps"][2]), ["edit a.txt recorded consequence: -old +new"]);
    assert_eq!(run["steps"][2]["tokens"], json!({"input": 15, "output": 2}));
    assert_eq!(pin(&run), "openclaw fa22df89a4ea3cf1");
}

#[test]
fn archives_are_read_and_copies_are_not() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/s1.jsonl", &session());
    sandbox.write_lines("in/s1.checkpoint.77.jsonl", &session()[..3]);
    sandbox.write_lines(
        "in/s1.trajectory.jsonl",
        &[json!({"traceSchema": "openclaw-trajectory", "type": "tool.call"})],
    );
    sandbox.write_lines("in/s2.jsonl.reset.2026-03-01", &session()[1..]);
    let summary = import(&sandbox, 0, &["in"]);
    assert_eq!((&summary["added"], summary["skipped"].as_array().unwrap().len()), (&json!(2), 2));
}

#[test]
fn the_database_gives_the_runs_that_the_files_give() {
    let sandbox = Sandbox::new();
    let database = rusqlite::Connection::open(sandbox.path("openclaw-agent.sqlite")).unwrap();
    let tables = "CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd);
                  CREATE TABLE session_transcript_archives (session_id, reason, encoding, archive_blob)";
    database.execute_batch(tables).unwrap();
    let packed = |text: &str| zstd::encode_all(text.as_bytes(), 1).unwrap();
    for (seq, entry) in (0..9).zip(session()).rev() {
        let plain = (seq % 2 == 0).then(|| entry.to_string());
        let values = (seq, &plain, plain.is_none().then(|| packed(&entry.to_string())));
        database.execute("INSERT INTO transcript_events VALUES ('s1', ?, ?, ?)", values).unwrap();
    }
    let archived: String = session().iter().map(|entry| format!("{entry}\n").replace("s1", "s0")).collect();
    database
        .execute(
            "INSERT INTO session_transcript_archives VALUES ('s0', 'reset', 'zstd', ?)",
            [packed(&archived)],
        )
        .unwrap();
    assert_eq!(tally(&sandbox, &["openclaw-agent.sqlite"]), [2, 0, 0]);
    let (stored, from_file) = (sandbox.json(&["show", "s1"]), full_run(&session()));
    assert_eq!((&stored["id"], story(&stored)), (&from_file["id"], story(&from_file)));
}
