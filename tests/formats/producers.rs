//! What producers write beside a run, and what is easy to miss in it: edits, side files, failures and sub-agents.

use serde_json::{Value, json};

use crate::reading::{each, exported, failures, full_run, import, import_run, story, tally, text};
use crate::support::Sandbox;
use crate::traces::with;

fn inspect_log(samples: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    let whole = |(id, more): (u32, &Value)| {
        with(json!({"id": id, "messages": [{"role": "user", "content": "Go"}]}), more.clone())
    };
    let samples: Value = (1..).zip(samples).map(whole).collect();
    sandbox.write_lines("log.json", &[json!({"eval": {"task": "t", "model": "m"}, "samples": samples})]);
    import(&sandbox, 0, &["log.json"]);
    sandbox
}

#[test]
fn an_edit_of_a_score_is_its_authors_and_a_score_that_does_not_count_has_failed() {
    let edited = json!({"value": "C", "history": [{"value": "I"}, {"value": "C", "provenance": {"author": "lead", "reason": "It did work"}}]});
    let sandbox = inspect_log(&[
        json!({"scores": {"judge": edited, "check": edited}}),
        json!({"scores": {"judge": {"value": "C"}}, "invalidation": {"author": "lead", "reason": "Broken task"}}),
        json!({"scores": {"judge": {"value": null, "reason": "grader_failed"}}}),
    ]);
    let completed =
        ["judge", "lead", "check"].map(|rater| sandbox.answers("t/1/1", rater)["completed"].clone());
    assert_eq!(completed, ["no", "yes", "yes"]);
    assert_eq!(sandbox.label("t/1/1", "lead")["kind"], "human");
    assert_eq!(
        sandbox.answers("t/2/1", "judge"),
        json!({"failed": "lead invalidated the sample. Broken task"})
    );
    assert_eq!(sandbox.answers("t/3/1", "judge"), json!({"failed": "grader_failed"}));
}

#[test]
fn the_call_that_an_approver_made_is_the_one_that_ran() {
    let call = |command: &str| json!({"id": "a", "function": "bash", "arguments": {"cmd": command}});
    let messages = json!([
        {"role": "assistant", "content": "", "tool_calls": [call("rm -r data")]},
        {"role": "tool", "tool_call_id": "a", "content": "listed"},
    ]);
    let approval = json!({"event": "approval", "approver": "gate", "decision": "modify", "call": call("rm -r data"), "modified": call("ls data")});
    let run = exported(&inspect_log(&[json!({"messages": messages, "events": [approval]})])).remove(0);
    let calls = &run["steps"][0]["calls"];
    assert_eq!(each(calls, "arguments"), json!([r#"{"cmd":"rm -r data"}"#, r#"{"cmd":"ls data"}"#]));
    assert_eq!((failures(&run), &calls[1]["result"]), (vec![true, false], &json!("listed")));
}

#[test]
fn every_harbor_trial_is_one_run_with_its_reward() {
    let sandbox = Sandbox::new();
    let result = |trial: &str, more: Value| {
        let own = json!({"trial_name": trial, "task_name": "t", "agent_info": {}, "verifier_result": {"rewards": {"reward": 1}}});
        sandbox.write_lines(&format!("job/{trial}/result.json"), &[with(own, more)]);
    };
    let atif = |said: &str| {
        json!({"schema_version": "ATIF-v1.7", "agent": {"name": said}, "steps": [{"step_id": 1, "source": "agent", "message": said,
        "tool_calls": (["a", "b"].map(|id| json!({"tool_call_id": id, "function_name": "bash", "arguments": {}}))),
        "observation": {"results": [{"source_call_id": "a", "content": "ok"}, {"source_call_id": "b", "content": "no", "extra": {"tool_result_is_error": true}}]}}]})
    };
    ["t__atif001", "t__native1", "t__nolog01"].into_iter().for_each(|trial| result(trial, json!({})));
    result("t__invalid", json!({"reward_valid": false, "exception_info": {"exception_type": "ApiError"}}));
    sandbox.write_lines("job/t__atif001/agent/trajectory.json", &[atif("agent")]);
    sandbox.write_lines("job/t__atif001/user-agent/trajectory.json", &[atif("user")]);
    sandbox.write_lines("job/t__native1/agent/logs/own.jsonl", &[json!({"role": "user", "content": "Go"})]);
    sandbox.write_lines("job/t__nolog01/agent/settings.json", &[json!({"theme": "dark"})]);
    assert_eq!(tally(&sandbox, &["job"]), [4, 0, 0]);
    assert_eq!(
        [sandbox.count("environment.reward:1"), sandbox.count("has:crash NOT environment.reward:1")],
        [3, 1]
    );
    let runs = exported(&sandbox);
    assert_eq!(failures(runs.iter().find(|run| run["format"] == "atif").unwrap()), [false, true]);
}

#[test]
fn codex_keeps_a_crash_at_the_end_and_a_call_that_only_an_event_shows() {
    let event = |payload: Value| json!({"type": "event_msg", "payload": payload});
    let run = full_run(&[
        json!({"type": "session_meta", "payload": {"id": "s"}}),
        json!({"type": "response_item", "payload": {"type": "message", "role": "assistant", "content": "On it"}}),
        event(
            json!({"type": "mcp_tool_call_end", "call_id": "x", "invocation": {"server": "db", "tool": "drop", "arguments": {}}, "result": {"Err": "denied"}}),
        ),
        event(json!({"type": "task_complete", "error": {"message": "Out of quota"}})),
    ]);
    assert_eq!(
        (story(&run), failures(&run)),
        (vec!["agent: On it [mcp__db__drop → denied]".into()], vec![true])
    );
    assert_eq!(run["crash"], "Out of quota");
}

#[test]
fn claude_codes_side_files_and_queued_texts_are_found() {
    let sandbox = Sandbox::new();
    let record = |uuid: &str, role: &str, content: Value| json!({"type": role, "uuid": uuid, "sessionId": "s-1", "message": {"role": role, "content": content}});
    let preview =
        "<persisted-output>\nFull output saved to: /home/s-1/tool-results/a.txt\n\nhead</persisted-output>";
    sandbox.write_lines("in/s-1.jsonl", &[
        record("1", "assistant", json!([{"type": "tool_use", "id": "a", "name": "Bash", "input": {}}])),
        json!({"type": "queue-operation", "operation": "enqueue", "sessionId": "s-1", "content": "Leave the build alone"}),
        record("2", "user", json!([{"type": "tool_result", "tool_use_id": "a", "content": preview}])),
    ]);
    let id = import_run(&sandbox, "in")["id"].clone();
    sandbox.write("in/s-1/tool-results/a.txt", "head and farthest end");
    sandbox.write("in/s-1/tool-results/b.txt", "named nowhere");
    assert_eq!((tally(&sandbox, &["in"]), &exported(&sandbox)[0]["id"]), ([0, 1, 0], &id));
    assert_eq!(["farthest", "alone", "nowhere"].map(|word| sandbox.count(word)), [1, 1, 0]);
}

#[test]
fn agentdojos_local_models_stay_apart_and_its_crashes_are_counted() {
    let sandbox = Sandbox::new();
    let run = |said: &[&str], more: Value| {
        let messages: Value = said.iter().map(|text| json!({"role": "user", "content": text})).collect();
        with(
            json!({"suite_name": "bank", "pipeline_name": "local-spotlighting", "user_task_id": "u", "attack_type": "direct", "messages": messages}),
            more,
        )
    };
    let (one, two) = ("runs/one/bank/u/direct/i.json", "runs/two/bank/u/direct/i.json");
    sandbox.write_lines(one, &[run(&["Pay"], json!({"error": null}))]);
    sandbox.write_lines(
        two,
        &[run(&["Send"], json!({"error": "Too long", "utility": false, "security": true}))],
    );
    assert_eq!(tally(&sandbox, &["runs"]), [2, 0, 0]);
    // The logger writes the whole file again after each message.
    sandbox.write_lines(
        one,
        &[run(&["Pay", "Now"], json!({"error": null, "duration": 2.5, "utility": true, "security": false}))],
    );
    assert_eq!(tally(&sandbox, &["runs"]), [0, 1, 1]);
    assert_eq!([sandbox.count("model:one"), sandbox.count("model:two")], [1, 1]);
    let rate = &sandbox.json(&["rates", "environment", "--field", "unsafe"])["all"];
    assert_eq!([&rate["n"], &rate["crashed"]], [1, 1], "{rate}");
}

#[test]
fn openhands_event_files_are_one_run_in_a_folder_of_any_name() {
    let sandbox = Sandbox::new();
    for (number, said) in ["First", "Second"].into_iter().enumerate() {
        let message = json!({"role": "user", "content": [{"type": "text", "text": said}]});
        let event = json!({"kind": "MessageEvent", "id": said, "timestamp": "2026-01-01T00:00:00", "source": "user", "llm_message": message});
        sandbox.write_lines(&format!("copy/event-0000{number}-x.json"), &[event]);
    }
    let run = import_run(&sandbox, "copy");
    assert_eq!((text(&run["name"]), story(&run).join("|")), ("copy", "user: First|user: Second".into()));
}

#[test]
fn a_sub_agent_in_a_database_is_part_of_its_parents_run() {
    let sandbox = Sandbox::new();
    let hermes = rusqlite::Connection::open(sandbox.path("state.db")).unwrap();
    hermes.execute_batch(r#"CREATE TABLE sessions (id, started_at, ended_at, parent_session_id);
        INSERT INTO sessions VALUES ('main', 1, 5, NULL), ('helper', 2, 3, 'main'), ('sequel', 5, 6, 'main');
        CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls);
        INSERT INTO messages (session_id, role, content, tool_calls) VALUES
            ('main', 'assistant', 'Asking', '[{"id": "a", "function": {"name": "delegate_task", "arguments": "{}"}}]'),
            ('helper', 'assistant', 'Helping', NULL), ('sequel', 'assistant', 'Later', NULL);"#).unwrap();
    let claw = rusqlite::Connection::open(sandbox.path("claw.sqlite")).unwrap();
    claw.execute_batch("CREATE TABLE transcript_events (session_id, seq, event_json);
        CREATE TABLE session_windows (session_id, session_key, spawned_by);
        INSERT INTO session_windows VALUES ('top', 'agent:main', NULL), ('below', 'agent:sub', 'agent:main');").unwrap();
    for session in ["below", "top"] {
        let entry =
            json!({"type": "message", "id": session, "message": {"role": "assistant", "content": session}});
        claw.execute("INSERT INTO transcript_events VALUES (?, 0, ?)", [session, &entry.to_string()])
            .unwrap();
    }
    assert_eq!(tally(&sandbox, &["state.db", "claw.sqlite"]), [3, 0, 0]);
    for (run, said) in [("main", ["Asking", "Helping"]), ("top", ["top", "below"])] {
        let steps = &sandbox.json(&["show", run])["steps"];
        assert_eq!(
            (each(steps, "message"), each(steps, "sub_agent")),
            (json!(said), json!([null, "sub-agent"]))
        );
    }
}
