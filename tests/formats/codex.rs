//! Codex rollouts, and the output of `codex exec --json`.

use serde_json::{Value, json};

use crate::reading::{changes, each, exported, failures, full_run, import_run, pin, story, tally};
use crate::support::Sandbox;

fn line(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-03-01T09:00:00Z", "type": kind, "payload": payload})
}

fn said(role: &str, text: &str) -> Value {
    line(
        "response_item",
        json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}),
    )
}

fn call(id: &str, tool: &str, arguments: Value) -> Value {
    line(
        "response_item",
        json!({"type": "function_call", "name": tool, "call_id": id, "arguments": arguments.to_string()}),
    )
}

fn output(id: &str, output: &str) -> Value {
    line("response_item", json!({"type": "function_call_output", "call_id": id, "output": output}))
}

fn tokens(total: u64) -> Value {
    let info = json!({"total_token_usage": {"total_tokens": total}, "last_token_usage": {"input_tokens": 90, "output_tokens": 10}});
    line("event_msg", json!({"type": "token_count", "info": info}))
}

#[test]
fn a_rollout_counts_each_message_and_token_once() {
    let changed = json!({"a.txt": {"type": "update", "unified_diff": "@@ -1 +1 @@\n-old\n+new\n"}});
    let run = full_run(&[
        line("session_meta", json!({"id": "t1"})),
        said("user", "<environment_context>\n/work\n</environment_context>"),
        line("turn_context", json!({"model": "atlas-2"})),
        said("user", "Open files: a\n## My request for Codex:\nFix it"),
        line("response_item", json!({"type": "reasoning", "summary": [], "encrypted_content": "x"})),
        line("event_msg", json!({"type": "agent_message", "message": "Looking"})),
        said("assistant", "Looking"),
        call("c1", "exec_command", json!({"cmd": "false"})),
        call("c2", "shell", json!({"command": ["ls"]})),
        tokens(100),
        output("c2", r#"{"output": "a.txt", "metadata": {"exit_code": 0}}"#),
        output("c1", "Process exited with code 1\nOutput:"),
        tokens(100),
        call("c3", "apply_patch", json!({})),
        line(
            "event_msg",
            json!({"type": "patch_apply_end", "call_id": "c3", "success": true, "changes": changed}),
        ),
        output("c3", "Done"),
        said("user", "Undo"),
        line("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1})),
    ]);
    assert_eq!(
        story(&run)[2],
        "agent: Looking [exec_command → Process exited with code 1\nOutput:] [shell → a.txt]"
    );
    assert_eq!(each(&run["steps"], "actor"), json!(["system", "user", "agent", "agent", "user"]));
    assert_eq!(each(&run["steps"], "rewound"), json!([false, false, false, false, true]));
    assert_eq!([&run["task"], &run["model"]], ["Fix it", "atlas-2"]);
    assert_eq!(
        (&run["steps"][2]["tokens"], &run["steps"][2]["reasoning_withheld"]),
        (&json!({"input": 90, "output": 10}), &json!(true))
    );
    assert_eq!(failures(&run), [true, false, false]);
    assert_eq!(changes(&run["steps"][3]), ["edit a.txt recorded consequence: -old +new"]);
    assert_eq!(pin(&run), "codex d2befecd1827544e");
}

#[test]
fn the_old_layout_has_no_envelopes() {
    let header = json!({"id": "t1", "timestamp": "2025-08-01T09:00:00Z", "instructions": null});
    let items = [said("user", "List"), call("c1", "shell", json!({})), output("c1", "a")]
        .map(|line| line["payload"].clone());
    let run = full_run(&[&[header, json!({"record_type": "state"})][..], &items].concat());
    assert_eq!(story(&run), ["user: List", "agent: [shell → a]"]);
}

#[test]
fn a_sub_agent_joins_its_parent_without_the_replay_and_a_fork_stands_alone() {
    let sandbox = Sandbox::new();
    let opening = [line("session_meta", json!({"id": "t1"})), said("user", "Split the work")];
    sandbox.write_lines(
        "in/01/rollout-a.jsonl",
        &[&opening[..], &[call("c1", "spawn_agent", json!({})), output("c1", "t2")]].concat(),
    );
    let child = line(
        "session_meta",
        json!({"id": "t2", "source": {"subagent": {"thread_spawn": {"parent_thread_id": "t1"}}}}),
    );
    sandbox.write_lines(
        "in/02/rollout-b.jsonl",
        &[&[child][..], &opening, &[call("c2", "shell", json!({}))]].concat(),
    );
    let run = import_run(&sandbox, "in");
    assert_eq!(
        story(&run),
        ["user: Split the work", "agent: [spawn_agent → t2]", "agent: [shell → nothing]"]
    );
    assert_eq!(run["steps"][2]["sub_agent"], "sub-agent");
    let fork = line("session_meta", json!({"id": "t3", "forked_from_id": "t1"}));
    sandbox.write_lines("in/02/rollout-c.jsonl", &[&[fork][..], &opening].concat());
    assert_eq!(tally(&sandbox, &["in"]), [1, 0, 1]);
    assert_eq!(exported(&sandbox)[1]["meta"]["session"], "t3");
}

#[test]
fn exec_output_keeps_the_last_state_of_each_item() {
    let item = |state: &str, item: Value| json!({"type": format!("item.{state}"), "item": item});
    let run = full_run(&[
        json!({"type": "thread.started", "thread_id": "t1"}),
        item(
            "started",
            json!({"id": "item_0", "type": "command_execution", "command": "make", "status": "in_progress"}),
        ),
        item(
            "completed",
            json!({"id": "item_0", "type": "command_execution", "command": "make", "aggregated_output": "no", "exit_code": 2}),
        ),
        item(
            "completed",
            json!({"id": "item_1", "type": "file_change", "changes": [{"path": "a", "kind": "delete"}], "status": "failed"}),
        ),
        json!({"type": "turn.failed", "error": {"message": "quota"}}),
    ]);
    assert_eq!(
        story(&run),
        ["agent: [command_execution → no]", "agent: [file_change → failed]", "system: quota"]
    );
    assert_eq!(changes(&run["steps"][1]), ["delete a recorded attempt:"]);
    assert_eq!((failures(&run), &run["crash"]), (vec![true, true], &json!("quota")));
    assert_eq!(pin(&run), "codex 090b388bcc48bc2c");
}
