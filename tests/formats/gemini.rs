//! Gemini CLI and its descendants, Qwen Code and iFlow.

use serde_json::{Value, json};

use crate::reading::{changes, each, failures, full_run, import_run, pin, story, tally};
use crate::support::Sandbox;
use crate::traces::with;

fn header(session: &str) -> Value {
    json!({"sessionId": session, "projectHash": "p", "startTime": "2026-03-01T09:00:00Z"})
}

fn message(id: &str, kind: &str, text: &str) -> Value {
    json!({"id": id, "type": kind, "content": text})
}

fn answer(id: &str, output: &str) -> Value {
    json!({"functionResponse": {"id": id, "response": {"output": output}}})
}

#[test]
fn a_gemini_log_keeps_what_a_replay_would_erase() {
    let call = json!({"id": "c", "name": "run_shell_command", "args": {}, "status": "success", "result": [answer("c", "Exit Code: 1")]});
    let run = full_run(&[
        header("s1"),
        json!({"$set": {"messages": [message("0", "user", "<session_context>")]}}),
        message("1", "user", "Go"),
        message("2", "gemini", "On it"),
        with(
            message("2", "gemini", "On it"),
            json!({"toolCalls": [call], "tokens": {"input": 9, "output": 1, "thoughts": 2}}),
        ),
        json!({"id": "3", "type": "user", "content": [answer("c", "Exit Code: 1")]}),
        json!({"$rewindTo": "2"}),
        json!({"$set": {"messages": [message("4", "user", "Summary"), message("5", "gemini", "Got it"), message("6", "user", "Go")]}}),
    ]);
    assert_eq!(
        story(&run),
        [
            "system: <session_context>",
            "user: Go",
            "agent: On it [run_shell_command → Exit Code: 1]",
            "system: Summary"
        ]
    );
    assert_eq!(each(&run["steps"], "rewound"), json!([false, false, true, false]));
    assert_eq!((failures(&run), &run["steps"][2]["tokens"]), (vec![true], &json!({"input": 9, "output": 3})));
    assert_eq!(pin(&run), "gemini-cli fa22df89a4ea3cf1");
}

#[test]
fn a_resumed_gemini_session_and_its_sub_agent_are_one_run() {
    let sandbox = Sandbox::new();
    sandbox.write_lines(
        "chats/session-a.json",
        &[with(header("s1"), json!({"messages": [message("1", "user", "Go")]}))],
    );
    sandbox.write_lines(
        "chats/session-a.jsonl",
        &[header("s1"), message("1", "user", "Go"), message("2", "gemini", "Done")],
    );
    sandbox.write_lines("chats/s1/s2.jsonl", &[header("s2"), message("9", "gemini", "Helped")]);
    sandbox.write_lines("chats/session-unused.jsonl", &[header("s3")]);
    assert_eq!(tally(&sandbox, &["chats"]), [1, 1, 0]);
    assert_eq!(story(&crate::reading::only_run(&sandbox)), ["user: Go", "agent: Done", "agent: Helped"]);
}

#[test]
fn a_gemini_stream_joins_its_deltas() {
    let delta = |text: &str| json!({"type": "message", "role": "assistant", "content": text, "delta": true});
    let run = full_run(&[
        json!({"type": "init", "session_id": "s1", "model": "atlas-2"}),
        delta("On "),
        delta("it"),
        json!({"type": "tool_use", "tool_id": "c", "tool_name": "read_file", "parameters": {}}),
        json!({"type": "tool_result", "tool_id": "c", "status": "error", "error": {"message": "absent"}}),
    ]);
    assert_eq!(
        (story(&run), failures(&run)),
        (vec!["agent: On it [read_file → absent]".to_owned()], vec![true])
    );
}

#[test]
fn qwen_joins_pieces_and_marks_rewinds() {
    let record = |id: &str, parent: Option<&str>, kind: &str, part: Value| json!({"uuid": id, "parentUuid": parent, "sessionId": "s1", "timestamp": "2026-03-01T09:00:00Z", "type": kind, "message": {"parts": [part]}});
    let edit = json!({"toolCallResult": {"status": "success", "resultDisplay": {"fileName": "a", "originalContent": null, "newContent": "new"}}});
    let sandbox = Sandbox::new();
    sandbox.write_lines(
        "chats/s1.jsonl",
        &[
            record("1", None, "user", json!({"text": "Go"})),
            record("2", Some("1"), "assistant", json!({"text": "Abandoned"})),
            with(record("3", Some("1"), "system", Value::Null), json!({"subtype": "rewind"})),
            record("4", Some("3"), "assistant", json!({"text": "Why", "thought": true})),
            record(
                "4",
                Some("3"),
                "assistant",
                json!({"functionCall": {"id": "c", "name": "write_file", "args": {}}}),
            ),
            with(record("5", Some("4"), "tool_result", answer("c", "ok")), edit),
        ],
    );
    let run = import_run(&sandbox, "chats");
    assert_eq!(story(&run), ["user: Go", "agent: Abandoned", "agent: [write_file → ok]"]);
    assert_eq!(each(&run["steps"], "rewound"), json!([false, true, false]));
    assert_eq!(changes(&run["steps"][2]), ["create a recorded consequence: +new"]);
    assert_eq!(pin(&sandbox.json(&["search"])), "qwen-code fa22df89a4ea3cf1");
}

#[test]
fn iflow_counts_a_call_once_even_if_it_repeats_after_its_result() {
    let record = |kind: &str, content: Value| json!({"uuid": content.to_string(), "sessionId": "session-1", "type": kind, "message": {"content": content}});
    let call = |id: &str| json!({"type": "tool_use", "id": id, "name": "read_file", "input": {}});
    let result = json!([{"type": "tool_result", "tool_use_id": "a", "content": {"responseParts": answer("a", "absent")}}]);
    let run = full_run(&[
        record("user", "Go".into()),
        record("assistant", json!([call("a")])),
        with(record("user", result), json!({"toolUseResult": {"toolName": "read_file", "status": "error"}})),
        record("assistant", json!([call("a"), call("b")])),
        record("assistant", json!([call("b")])),
    ]);
    assert_eq!(story(&run), ["user: Go", "agent: [read_file → absent]", "agent: [read_file → nothing]"]);
    assert_eq!(failures(&run), [true, false]);
    assert_eq!(pin(&run), "iflow 66571f00988efd29");
}
