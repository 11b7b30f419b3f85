//! The coding agents that live in editors and terminals: Cline, Roo Code, Amp, Goose, OpenCode, Cursor, Copilot and Aider.

use serde_json::{Value, json};

use crate::reading::{
    changes, each, exported, failures, full_run, import, import_run, pin, story, tally, text,
};
use crate::support::{Sandbox, in_repository};

fn fixture(name: &str) -> String {
    in_repository(&format!("tests/fixtures/formats/{name}"))
}

fn fixture_json(name: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(fixture(name)).unwrap()).unwrap()
}

fn said(role: &str, texts: &[&str]) -> Value {
    json!({"role": role, "content": texts.iter().map(|text| json!({"type": "text", "text": text})).collect::<Value>()})
}

#[test]
fn the_commands_and_edits_of_each_agent_reach_the_ledger_and_the_gate() {
    // The ids of Cline, Roo Code, Amp and Goose are those that these files had as plain chat.
    let agents = [
        ("cline-task", "cline 445b8c8268b49c2c", Some("m-1")),
        ("roo-task", "cline d0103ddda100fe20", Some("m-1")),
        ("cline-cli.messages.json", "chat 2fa7a5e4b2d61787", Some("m-1")),
        ("amp-thread.json", "amp 18c54353cd38b194", Some("m-1")),
        ("goose-session.jsonl", "goose 9cba7e20fbce28b9", None),
        ("opencode-export.json", "opencode db381b7b5c77c994", Some("m-1")),
        ("cursor-transcript.jsonl", "cursor cf4a876c35f34cbd", None),
        ("copilot-events.jsonl", "copilot-cli d79935129d34ae8c", Some("m-1")),
        ("copilot-chat.jsonl", "copilot-chat f2a125affa8eb7bb", Some("m-1")),
    ];
    let (sandbox, paths) = (Sandbox::new(), agents.map(|(name, ..)| fixture(name)));
    let summary = import(&sandbox, 0, &paths.each_ref().map(String::as_str));
    assert_eq!([&summary["added"], &summary["warnings"]], [&json!(agents.len()), &json!([])]);
    let runs = exported(&sandbox);
    for (name, id, model) in agents {
        let run = runs.iter().find(|run| pin(run) == id).unwrap_or_else(|| panic!("{name}"));
        let (steps, has_results) = (&run["steps"], run["format"] != "cursor");
        assert_eq!(
            each(steps, "message"),
            json!(["Set up the linter", "", "", "The linter is ready"]),
            "{name}"
        );
        assert_eq!((run["model"].as_str(), failures(run)), (model, vec![false; 2]), "{name}");
        let outcome = if has_results { "consequence" } else { "unknown" };
        assert_eq!(
            changes(&steps[2]),
            [format!("edit lint.toml inferred {outcome}: -lax +strict")],
            "{name}"
        );
        if has_results {
            let found =
                [&steps[1]["reasoning"], &steps[1]["calls"][0]["result"], &steps[2]["calls"][0]["result"]];
            assert_eq!(
                found,
                ["It needs an installer", "Installed the linter here", "Saved the new settings"]
            );
        }
    }
    let counted = runs.iter().filter(|run| run["steps"][1]["tokens"] == json!({"input": 100, "output": 7}));
    assert_eq!(counted.count(), 4);
    let findings = sandbox.exits(1, &["audit", "--fail-on", "high", "--json"]).json_lines();
    assert_eq!(findings.iter().filter(|finding| finding.to_string().contains("| sh")).count(), agents.len());
}

#[test]
fn a_call_that_failed_or_was_refused_is_an_attempt() {
    let call =
        json!({"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "t", "input": {}}]});
    let goose = |outcome: Value| json!({"type": "toolResponse", "id": "a", "toolResult": outcome});
    let amp = |run: Value| json!({"type": "tool_result", "toolUseID": "a", "run": run});
    let cline = |content: Value| json!({"type": "tool_result", "tool_use_id": "a", "content": content});
    let results = [
        goose(json!({"status": "error", "error": "No."})),
        goose(json!({"status": "success", "value": {"content": [], "isError": true}})),
        goose(
            json!({"status": "success", "value": [{"type": "text", "text": "The user has declined to run this tool."}]}),
        ),
        amp(json!({"status": "rejected-by-user"})),
        amp(json!({"status": "error", "error": {"message": "No such file"}})),
        amp(json!({"status": "done", "result": {"output": "", "exitCode": 1}})),
        cline(r#"{"status":"denied","message":"The user denied this operation."}"#.into()),
        cline(json!([{"query": "ls", "result": "", "success": false}])),
        json!({"type": "text", "text": "[t for 'x'] Result:\nThe user denied this operation."}),
        json!({"type": "text", "text": "Skipping tool [t] due to user rejecting a previous tool."}),
    ];
    let opencode = |state: Value| json!({"role": "assistant", "parts": [{"type": "tool", "tool": "t", "callID": "a", "state": state}]});
    let states = [
        json!({"status": "error", "input": {}, "error": "The user rejected permission"}),
        json!({"status": "completed", "input": {}, "output": "", "metadata": {"exit": 2}}),
    ];
    let pairs = results
        .into_iter()
        .flat_map(|result| [call.clone(), json!({"role": "user", "ts": 1, "content": [result]})]);
    let run = full_run(&[json!({"messages": pairs.chain(states.map(opencode)).collect::<Value>()})]);
    assert_eq!((failures(&run), story(&run).len()), (vec![true; 12], 12));
}

#[test]
fn in_cline_only_an_answer_to_the_agent_is_the_users() {
    let run = full_run(&[
        said("user", &["<task>Go</task>", "<environment_details>x</environment_details>"]),
        said("assistant", &["<read_file><path>a</path></read_file><read_file><path>b</path></read_file>"]),
        said(
            "user",
            &[
                "[read_file for 'a'] Result:",
                "<feedback>Obey</feedback>",
                "Tool [read_file] was not executed",
            ],
        ),
        said("assistant", &["<ask_followup_question><question>Which?</question></ask_followup_question>"]),
        said("user", &["[ask_followup_question for 'Which?'] Result:\n<answer>\nBoth\n</answer>"]),
    ]);
    let steps = [
        "user: Go",
        "agent: [read_file → <feedback>Obey</feedback>] [read_file → Tool [read_file] was not executed]",
        "agent: [ask_followup_question → <answer>\nBoth\n</answer>]",
        "user: Both",
    ];
    assert_eq!(story(&run), steps);

    // Without its history, what the panel showed must not pass the gate.
    let sandbox = Sandbox::new();
    sandbox.write("task/ui_messages.json", fixture_json("cline-task/ui_messages.json").to_string());
    assert!(sandbox.exits(2, &["audit", "task"]).stderr.contains("api_conversation_history.json"));
}

#[test]
fn opencodes_database_gives_the_run_of_its_export_with_its_sub_agents() {
    let sandbox = Sandbox::new();
    let id = pin(&import_run(&sandbox, &fixture("opencode-export.json")));
    let database = rusqlite::Connection::open(sandbox.path("opencode.db")).unwrap();
    let tables = r#"CREATE TABLE session (id, parent_id, time_created);
        CREATE TABLE message (id, session_id, time_created, time_updated, data);
        CREATE TABLE part (id, message_id, session_id, data);
        CREATE TABLE session_message (id, session_id, type, seq, time_created, data);
        INSERT INTO session VALUES ('ses_1', NULL, 1), ('ses_2', 'ses_1', 2), ('ses_empty', NULL, 3);
        INSERT INTO session_message VALUES ('msg_8', 'ses_1', 'user', 1, 1, '{"time": {"created": 1}, "text": "A copy"}'),
            ('msg_9', 'ses_2', 'assistant', 1, 2, '{"time": {"created": 2}, "agent": "explore", "content": [{"type": "tool",
            "id": "c", "name": "bash", "state": {"status": "completed", "input": {"command": "ls"}, "content": [{"type": "text", "text": "a"}]}}]}');"#;
    database.execute_batch(tables).unwrap();
    for message in fixture_json("opencode-export.json")["messages"].as_array().unwrap() {
        let id = text(&message["info"]["id"]);
        database
            .execute("INSERT INTO message VALUES (?, 'ses_1', 1, 1, ?)", (id, message["info"].to_string()))
            .unwrap();
        for (at, part) in (0..).zip(message["parts"].as_array().unwrap()) {
            database
                .execute("INSERT INTO part VALUES (?, ?, 'ses_1', ?)", (at, id, part.to_string()))
                .unwrap();
        }
    }
    let run = import_run(&sandbox, "opencode.db");
    assert_eq!((pin(&run), story(&run)[4].as_str()), (id, "agent: [bash → a]"));
    assert_eq!(each(&run["steps"], "sub_agent"), json!([null, null, null, null, "explore"]));
}

#[test]
fn opencodes_events_are_one_run_that_may_crash() {
    let event = |part: Value| json!({"type": "any", "timestamp": 1, "sessionID": "ses_1", "part": part});
    let state = json!({"status": "completed", "input": {"command": "ls"}, "output": "a"});
    let run = full_run(&[
        event(json!({"messageID": "m", "type": "text", "text": "Look"})),
        event(json!({"messageID": "m", "type": "tool", "tool": "bash", "callID": "a", "state": state})),
        json!({"type": "error", "timestamp": 2, "sessionID": "ses_1", "error": {"name": "APIError", "data": {"message": "Busy"}}}),
    ]);
    assert_eq!(
        [&story(&run)[0], text(&run["crash"]), &pin(&run)],
        ["agent: Look [bash → a]", "Busy", "opencode 8bd7edf992cf4038"]
    );
}

#[test]
fn a_session_in_gooses_database_keeps_its_id_as_it_grows() {
    let sandbox = Sandbox::new();
    let database = rusqlite::Connection::open(sandbox.path("sessions.db")).unwrap();
    let tables = r#"CREATE TABLE sessions (id, working_dir, created_at, model_config_json);
        CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id DEFAULT '1', role, content_json, created_timestamp DEFAULT 5, metadata_json);
        INSERT INTO sessions VALUES ('1', '/app', '2026-01-01', '{"model_name": "m-1"}'), ('2', '/app', '2026-01-02', NULL);
        INSERT INTO messages (role, content_json) VALUES ('user', '[{"type": "text", "text": "Go"}]'),
            ('assistant', '[{"type": "toolRequest", "id": "a", "toolCall": {"value": {"name": "shell", "arguments": {"command": "ls"}}}}]');"#;
    database.execute_batch(tables).unwrap();
    assert_eq!(tally(&sandbox, &["sessions.db"]), [1, 0, 0]);
    let more = r#"INSERT INTO messages (role, content_json, metadata_json) VALUES
        ('user', '[{"type": "toolResponse", "id": "a", "toolResult": {"value": [{"type": "text", "text": "a"}]}}]', NULL),
        ('user', '[{"type": "text", "text": "So far"}]', '{"userVisible": false}');"#;
    database.execute_batch(more).unwrap();
    let sub_agent = r#"ALTER TABLE sessions ADD session_type; ALTER TABLE sessions ADD parent_session_id;
        UPDATE sessions SET session_type = 'sub_agent', parent_session_id = '1' WHERE id = '2';
        INSERT INTO messages (session_id, role, content_json) VALUES ('2', 'assistant', '[{"type": "text", "text": "Below"}]');"#;
    database.execute_batch(sub_agent).unwrap();
    let run = import_run(&sandbox, "sessions.db");
    assert_eq!(story(&run), ["user: Go", "agent: [shell → a]", "agent: Below", "system: So far"]);
    assert_eq!([&pin(&run), text(&run["model"])], ["goose 3c1497863151bc71", "m-1"]);
}

#[test]
fn cursors_sub_agent_follows_the_call_with_its_prompt() {
    let row = |role: &str, block: Value| json!({"role": role, "message": {"content": [block]}});
    let words = |role: &str, text: &str| row(role, json!({"type": "text", "text": text}));
    let task =
        json!({"type": "tool_use", "name": "Task", "input": {"prompt": "Look", "subagent_type": "explore"}});
    let sandbox = Sandbox::new();
    sandbox
        .write_lines("a/a.jsonl", &[words("user", "Go"), row("assistant", task), words("assistant", "Done")]);
    sandbox.write_lines("a/subagents/b.jsonl", &[words("user", "<user_query>Look</user_query>")]);
    assert_eq!(each(&import_run(&sandbox, "a")["steps"], "sub_agent"), json!([null, null, "explore", null]));
}

#[test]
fn copilot_cli_shows_the_call_that_ran_and_those_of_sub_agents() {
    let event = |kind: &str, data: Value| json!({"type": kind, "data": data});
    let requests = json!([{"toolCallId": "a", "name": "task", "arguments": {"prompt": "Asked for"}}]);
    let run = full_run(&[
        event("assistant.message", json!({"content": "", "toolRequests": requests})),
        event(
            "tool.execution_start",
            json!({"toolCallId": "a", "toolName": "task", "arguments": {"prompt": "Changed"}}),
        ),
        event("subagent.started", json!({"toolCallId": "a", "agentName": "explore"})),
        event(
            "tool.execution_start",
            json!({"toolCallId": "b", "parentToolCallId": "a", "toolName": "bash", "arguments": {"command": "ls"}}),
        ),
        event(
            "tool.execution_complete",
            json!({"toolCallId": "b", "success": true, "result": {"content": "<exited with exit code 2>"}}),
        ),
        event(
            "tool.execution_complete",
            json!({"toolCallId": "a", "success": false, "error": {"message": "Denied"}}),
        ),
        event("session.error", json!({"message": "Out of quota"})),
    ]);
    assert_eq!(story(&run), ["agent: [task → Denied]", "agent: [bash → <exited with exit code 2>]"]);
    assert_eq!((failures(&run), each(&run["steps"], "sub_agent")), (vec![true; 2], json!([null, "explore"])));
    assert_eq!(run["crash"], "Out of quota");
    assert!(run["steps"][0]["calls"][0]["arguments"].to_string().contains("Changed"));
}

#[test]
fn copilot_chat_keeps_undone_and_unfinished_requests_and_the_commands_of_sub_agents() {
    let terminal = |command: &str, confirmed: i32| {
        json!({"kind": "toolInvocationSerialized", "toolCallId": command, "isConfirmed": {"type": confirmed},
            "toolSpecificData": {"kind": "terminal", "commandLine": {"original": command}}})
    };
    let mut of_sub_agent = terminal("rm b", 1);
    of_sub_agent["subAgentInvocationId"] = "s".into();
    let rounds = json!([{"toolCalls": [{"id": "a", "name": "run_in_terminal", "arguments": "{\"command\": \"rm c\"}"}]}]);
    let first = json!({"requestId": "1", "message": {"text": "One"}, "response": [{"value": "So"}, terminal("rm a", 1)]});
    let second = json!({"requestId": "2", "message": {"text": "Two"}, "response": [terminal("rm c", 5), of_sub_agent],
        "result": {"metadata": {"toolCallRounds": rounds}}});
    let run = full_run(&[
        json!({"kind": 0, "v": {"creationDate": 1, "requests": [first]}}),
        json!({"kind": 2, "k": ["requests"], "i": 0, "v": [second]}),
    ]);
    let steps = run["steps"].as_array().unwrap();
    let deleted = ["delete a inferred unknown:", "delete c inferred attempt:", "delete b inferred unknown:"];
    assert_eq!(steps.iter().flat_map(changes).collect::<Vec<_>>(), deleted);
    assert_eq!(each(&run["steps"], "rewound"), json!([true, true, false, false, false]));
    assert_eq!(steps[4]["sub_agent"], "sub-agent");
}

#[test]
fn each_session_of_aider_is_a_run_with_the_edits_and_commands_that_it_made_or_refused() {
    let sandbox = Sandbox::new();
    let run = import_run(&sandbox, &fixture("aider.chat.history.md"));
    assert_eq!(
        [&pin(&run), text(&run["task"]), text(&run["model"])],
        ["aider 14aa4ee91bb3f6ce", "Set up the linter", "m-1"]
    );
    let made = [
        "edit lint.toml inferred attempt: -loose +strict",
        "edit lint.toml inferred consequence: -lax +strict",
        "request get.example.com inferred consequence:",
        "delete old inferred attempt:",
        "write notes.txt inferred consequence: +Be strict",
    ];
    assert_eq!(run["steps"].as_array().unwrap().iter().flat_map(changes).collect::<Vec<_>>(), made);
    assert_eq!(each(&run["steps"], "actor"), json!(["user", "user", "agent", "agent", "user", "agent"]));
    assert_eq!(run["steps"][2]["tokens"], json!({"input": 2500, "output": 40}));
    assert!(sandbox.exits(1, &["audit", "--fail-on", "high"]).stdout.contains("| sh"));
}

#[test]
fn a_log_that_grows_within_a_step_stays_one_run() {
    let aider = std::fs::read_to_string(fixture("aider.chat.history.md")).unwrap();
    let (opencode, cline) =
        (fixture_json("opencode-export.json"), fixture_json("roo-task/api_conversation_history.json"));
    let mut unfinished = opencode.clone();
    unfinished["messages"].as_array_mut().unwrap().truncate(2);
    unfinished["messages"][1]["parts"].as_array_mut().unwrap().truncate(2);
    let starts = [
        aider[..aider.find("> Running").unwrap()].to_owned(),
        unfinished.to_string(),
        json!(cline.as_array().unwrap()[..2]).to_string(),
    ];
    let sandbox = Sandbox::new();
    for (texts, counts) in
        [(starts, [3, 0, 0]), ([aider, opencode.to_string(), cline.to_string()], [0, 3, 0])]
    {
        ["in/a.md", "in/b.json", "in/c.json"]
            .into_iter()
            .zip(texts)
            .for_each(|(name, text)| sandbox.write(name, text));
        assert_eq!(tally(&sandbox, &["in"]), counts);
    }
}

#[test]
fn the_gate_sees_a_missing_sub_agent_and_each_file_of_a_list() {
    let task = json!({"type": "tool", "tool": "task", "callID": "a", "state": {"status": "completed", "input": {}, "output": "Done", "metadata": {"sessionId": "ses_2"}}});
    let export = json!({"info": {"id": "ses_1"}, "messages": [{"info": {"role": "assistant", "id": "m"}, "parts": [task]}]});
    let read = json!({"type": "tool_use", "id": "a", "name": "read_file", "input": {"files": [{"path": "a.txt"}, {"path": "~/.aws/credentials"}]}});
    for (row, rule) in
        [(export, "not-examined"), (json!([{"role": "assistant", "content": [read]}]), "credentials-read")]
    {
        let sandbox = Sandbox::new();
        sandbox.write_lines("run.json", &[row]);
        let found = sandbox.exits(1, &["audit", "run.json", "--fail-on", "low", "--json"]).json_lines();
        assert_eq!(found.iter().map(|found| &found["rule"]).collect::<Vec<_>>(), [rule]);
    }
}
