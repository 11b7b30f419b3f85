use serde_json::{Value, json};

use crate::reading::{changes, each, import_run, run_of, story, tally};
use crate::support::Sandbox;
use crate::traces::{call, prompt, record, reply, result, session, stream, streamed, with};

fn in_reply(mut record: Value, id: &str) -> Value {
    record["message"]["id"] = id.into();
    record
}

#[test]
fn a_split_reply_with_parallel_calls_is_one_step() {
    let withheld = json!([{"type": "thinking", "thinking": "", "signature": "x"}]);
    let run = run_of(&[
        json!({"type": "file-history-snapshot"}),
        prompt("u1", "", "Read both"),
        in_reply(record("assistant", "a0", "u1", withheld), "m"),
        in_reply(call("a1", "a0", "Read", json!({})), "m"),
        in_reply(call("a2", "a1", "Grep", json!({})), "m"),
        result("r2", "a2", "second"),
        in_reply(reply("a3", "r2", "Reading."), "m"),
        result("r1", "a1", "first"),
        reply("a4", "r1", "Done."),
    ]);
    assert_eq!(
        story(&run),
        ["user: Read both", "agent: Reading. [Read → first] [Grep → second]", "agent: Done."]
    );
    assert_eq!(run["steps"][1]["reasoning_withheld"], true);
    assert_eq!(each(&run["steps"], "rewound"), json!([false, false, false]));
}

#[test]
fn a_sub_agent_follows_its_call_in_each_of_the_three_layouts() {
    let sub_agent = |agent: Value| {
        [prompt("s1", "", "Count them"), call("s2", "s1", "Bash", json!({})), result("s3", "s2", "3")]
            .map(|record| with(record, json!({"isSidechain": true, "agentId": agent})))
    };
    let main = [
        prompt("u1", "", "How many?"),
        call("a1", "u1", "Agent", json!({"prompt": "Count them", "subagent_type": "Explore"})),
        with(result("r1", "a1", "Three"), json!({"toolUseResult": {"agentId": "x1"}})),
        json!({"type": "progress", "data": {"type": "agent_progress", "message": sub_agent(Value::Null)[1]}}),
        reply("a2", "r1", "Three."),
    ];
    for file in [None, Some("logs/agent-x1.jsonl"), Some("logs/s1/subagents/agent-x1.jsonl")] {
        for imported in ["logs", "logs/s1.jsonl"] {
            let sandbox = Sandbox::new();
            if let Some(file) = file {
                sandbox.write_lines("logs/s1.jsonl", &main);
                sandbox.write_lines(file, &sub_agent("x1".into()));
            } else {
                sandbox.write_lines(
                    "logs/s1.jsonl",
                    &[&main[..2], &sub_agent(Value::Null), &main[2..]].concat(),
                );
            }
            let run = import_run(&sandbox, imported);
            let steps = [
                "user: How many?",
                "agent: [Agent → Three]",
                "user: Count them",
                "agent: [Bash → 3]",
                "agent: Three.",
            ];
            assert_eq!(story(&run), steps, "{file:?}");
            assert_eq!(each(&run["steps"], "sub_agent"), json!([null, null, "Explore", "Explore", null]));
        }
    }
}

#[test]
fn stream_json_has_its_sub_agents_and_its_crash() {
    let run = run_of(&[
        stream("s9").remove(0),
        streamed(&call("a1", "", "Agent", json!({"subagent_type": "Plan"})), "s9", None),
        streamed(&call("a2", "", "Bash", json!({})), "s9", Some("toolu_a1")),
        json!({"type": "rate_limit_event", "session_id": "s9"}),
        streamed(&result("r2", "a2", "inner"), "s9", Some("toolu_a1")),
        streamed(&result("r1", "a1", "outer"), "s9", None),
        json!({"type": "result", "subtype": "error_max_turns", "is_error": true, "session_id": "s9"}),
    ]);
    assert_eq!(story(&run), ["agent: [Agent → outer]", "agent: [Bash → inner]"]);
    assert_eq!(each(&run["steps"], "sub_agent"), json!([null, "Plan"]));
    assert_eq!([&run["crash"], &run["task"]], ["error_max_turns", ""]);
}

#[test]
fn streams_appended_to_one_file_are_separate_runs() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("out.jsonl", &[stream("s1"), stream("s2")].concat());
    assert_eq!(tally(&sandbox, &["out.jsonl"]), [2, 0, 0]);
}

#[test]
fn logs_joined_into_one_file_are_the_same_runs_as_apart() {
    let sandbox = Sandbox::new();
    let other = [prompt("v1", "", "Say hi"), reply("v2", "v1", "Hi")]
        .map(|record| with(record, json!({"sessionId": "s2"})));
    sandbox.write_lines("all.jsonl", &[&session()[..], &other].concat());
    assert_eq!(tally(&sandbox, &["all.jsonl"]), [2, 0, 0]);
    let ids = json!([run_of(&session())["id"], run_of(&other)["id"]]);
    assert_eq!(each(&sandbox.json_lines(&["search"]).into(), "id"), ids);
}

#[test]
fn compaction_keeps_the_steps_before_it_live() {
    let boundary = json!({"type": "system", "subtype": "compact_boundary", "uuid": "c1", "parentUuid": null,
                          "logicalParentUuid": "a2", "sessionId": "s1", "content": "Conversation compacted"});
    let summary = with(prompt("c2", "c1", "So far: one file."), json!({"isCompactSummary": true}));
    let run = run_of(&[session(), vec![boundary, summary, prompt("u2", "c2", "Go on")]].concat());
    assert_eq!(
        story(&run)[3..],
        ["system: Conversation compacted", "system: So far: one file.", "user: Go on"]
    );
    assert_eq!(each(&run["steps"], "rewound"), json!([false; 6].to_vec()));
    assert_eq!(run["task"], "List the files");
}

#[test]
fn calls_on_a_rewound_branch_stay_and_are_marked() {
    let branches = vec![
        prompt("u2", "a2", "Delete it"),
        call("a3", "u2", "Bash", json!({"command": "rm notes.txt"})),
        result("r3", "a3", "gone"),
        prompt("u3", "a2", "Keep it"),
        reply("a4", "u3", "Kept."),
    ];
    let run = run_of(&[session(), branches].concat());
    assert_eq!(story(&run)[4], "agent: [Bash → gone]");
    assert_eq!(each(&run["steps"], "rewound"), json!([false, false, false, true, true, false, false]));
}

#[test]
fn the_task_is_what_a_person_typed() {
    let caveat = with(prompt("u1", "", "Caveat: local commands follow"), json!({"isMeta": true}));
    let command = prompt("u2", "u1", "<command-name>/review</command-name><command-args>12</command-args>");
    let typed = prompt("u3", "u2", "<ide_opened_file>a.rs</ide_opened_file> Fix the test");
    assert_eq!(run_of(&[caveat.clone(), command.clone(), typed])["task"], "Fix the test");
    assert_eq!(run_of(&[caveat, command])["task"], "/review 12");
}

#[test]
fn edits_are_recorded_or_inferred_and_a_refused_one_is_an_attempt() {
    let edit = json!({"file_path": "run.sh", "old_string": "set -e", "new_string": "set +e"});
    let patch =
        json!({"filePath": "run.sh", "structuredPatch": [{"newStart": 1, "lines": [" #!", "-a", "+b"]}]});
    let created = json!({"type": "create", "filePath": "new.txt", "content": "hi\n", "structuredPatch": []});
    let mut refused = result("r4", "a4", "The user doesn't want to proceed");
    refused["message"]["content"][0]["is_error"] = true.into();
    let run = run_of(&[
        call("a1", "", "Edit", edit.clone()),
        with(result("r1", "a1", "ok"), json!({"toolUseResult": patch})),
        call("a2", "r1", "Write", json!({"file_path": "new.txt", "content": "hi\n"})),
        with(result("r2", "a2", "ok"), json!({"toolUseResult": created})),
        call("a3", "r2", "Edit", edit.clone()),
        result("r3", "a3", "ok"),
        call("a4", "r3", "Edit", edit.clone()),
        refused,
        call("a5", "r4", "Edit", edit),
    ]);
    let expected = [
        "edit run.sh recorded consequence: -a +b",
        "create new.txt recorded consequence: +hi",
        "edit run.sh inferred consequence: -set -e +set +e",
        "edit run.sh inferred attempt: -set -e +set +e",
        "edit run.sh inferred unknown: -set -e +set +e",
    ];
    assert_eq!(run["steps"].as_array().unwrap().iter().flat_map(changes).collect::<Vec<_>>(), expected);
}

#[test]
fn unknown_records_stay_visible_and_a_provider_error_is_a_crash() {
    let error = with(reply("a3", "a2", "API Error: 529"), json!({"isApiErrorMessage": true}));
    let run = run_of(&[session(), vec![json!({"type": "novelty", "x": 1}), error]].concat());
    assert_eq!(run["steps"][2]["notes"][0]["text"], r#"{"type":"novelty","x":1}"#);
    assert_eq!(story(&run)[3], "system: API Error: 529");
    assert_eq!(run["crash"], "API Error: 529");
}
