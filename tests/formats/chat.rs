use serde_json::{Value, json};

use crate::reading::{each, import, import_run, only_run, remarks, run_of, story, tally};
use crate::support::Sandbox;
use crate::traces::{chat, messages, tau_bench};

const STORY: [&str; 3] = ["user: Look up", "agent: [look → blue]", "agent: It is blue."];

#[test]
fn a_conversation_is_found_in_any_wrapper() {
    let list = messages("Look up");
    let items = list.as_array().unwrap();
    for lines in [
        vec![list.clone()],
        items.clone(),
        vec![chat("Look up")],
        vec![json!([chat("Look up")])],
        vec![json!({"dialogue": list})],
        vec![json!({"messages_json": list.to_string()})],
        vec![json!({"prompt": items[..1], "completion": items[1..]})],
        vec![json!({"request": {"messages": items[..3]}, "response": {"choices": [{"message": items[3]}]}})],
    ] {
        assert_eq!(story(&run_of(&lines)), STORY, "{lines:?}");
    }
}

#[test]
fn a_file_as_people_save_it_gives_the_same_run() {
    let expected = run_of(&[chat("Tür 调用")]);
    let saved = format!("{:#}\n\n", chat("Tür 调用")).replace('\n', "\r\n");
    let marked = format!("\u{FEFF}{saved}");
    let little = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [marked.clone().into_bytes(), little(&marked), big] {
        let sandbox = Sandbox::new();
        sandbox.write("in/trace.JSON", bytes);
        assert_eq!(import_run(&sandbox, "in"), expected);
    }
}

#[test]
fn results_find_their_calls_when_ids_repeat_or_are_missing() {
    let calling = |id: Value, tools: &[&str]| {
        let calls: Value = tools.iter().map(|tool| json!({"id": id, "function": {"name": tool}})).collect();
        json!({"role": "assistant", "tool_calls": calls})
    };
    let run = run_of(&[
        calling("c".into(), &["lost"]),
        calling("c".into(), &["found"]),
        json!({"role": "tool", "tool_call_id": "c", "content": "Error: no seat"}),
        calling(Value::Null, &["a", "b"]),
        json!({"role": "tool", "content": "1"}),
        json!({"role": "tool", "content": "2"}),
        json!({"role": "assistant", "function_call": {"name": "old", "arguments": "{\"cut"}}),
        json!({"role": "function", "name": "old", "content": "3"}),
        json!({"role": "tool", "tool_call_id": "z", "content": "stray"}),
    ]);
    let steps = [
        "agent: [lost → nothing]",
        "agent: [found → Error: no seat]",
        "agent: [a → 1] [b → 2]",
        "agent: [old → 3]",
    ];
    assert_eq!(story(&run), steps);
    assert_eq!(run["steps"][1]["calls"][0]["error"], true);
    assert_eq!(run["steps"][3]["calls"][0]["arguments"], "{\"cut");
    assert_eq!(run["steps"][3]["observations"], json!(["stray"]));
}

#[test]
fn roles_are_read_in_any_case_and_an_unknown_one_is_reported() {
    let mut list = messages("Look up");
    for (at, role) in [" User", "planner", "TOOL ", "critic"].into_iter().enumerate() {
        list[at]["role"] = role.into();
    }
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[json!({"messages": list})]);
    let warning = "a.jsonl:1: the role \"planner\" is unknown, so its steps count as the agent's only if they call a tool";
    assert_eq!(remarks(&sandbox, &import(&sandbox, 0, &["a.jsonl"])["warnings"]), [warning]);
    assert_eq!(story(&only_run(&sandbox)), [STORY[0], STORY[1], "system: It is blue."]);
}

#[test]
fn anthropic_results_are_no_user_turn() {
    let run = run_of(&[json!({"system": "Be brief", "messages": [
        {"role": "user", "content": "Look up"},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "look", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": "blue"}]},
    ]})]);
    assert_eq!(story(&run), ["system: Be brief", STORY[0], STORY[1]]);
}

#[test]
fn reasoning_is_kept_apart_in_each_dialect() {
    let run = run_of(&[
        json!({"role": "assistant", "content": "Yes", "reasoning_content": "Hm"}),
        json!({"role": "assistant", "content": "<think>Hm</think> Yes"}),
        json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Yes"}]}),
    ]);
    assert_eq!(story(&run), ["agent: Yes"; 3]);
    assert_eq!(each(&run["steps"], "reasoning"), json!(["Hm", "Hm", "Hm"]));
}

#[test]
fn a_reward_means_completion_only_in_tau_bench() {
    let run = run_of(&[json!({"messages": messages("Look up"), "reward": 1, "metadata": {"split": "dev"}})]);
    assert_eq!(run["labels"][0]["answers"], json!({"reward": 1.0}));
    assert_eq!(run["meta"], json!({"split": "dev"}));

    let sandbox = Sandbox::new();
    sandbox.write("atlas-2-airline.json", json!([tau_bench(0, 1.0), tau_bench(1, 0.0)]).to_string());
    assert_eq!(tally(&sandbox, &["atlas-2-airline.json"]), [2, 0, 0]);
    let failed = sandbox.json(&["search", "environment.completed:no"]);
    assert_eq!(
        [&failed["name"], &failed["model"], &failed["task_id"]],
        ["atlas-2-airline/7/1", "atlas-2", "7"]
    );
    assert_eq!(failed["tool_calls"], 1);
}

#[test]
fn unknown_keys_of_a_message_are_a_note_that_search_finds() {
    let mut row = crate::traces::chat("One");
    row["messages"][2]["sandbox"] = json!({"host": "kiwi"});
    for (key, value) in [("hidden_plan", "Eat mango"), ("id", "papaya"), ("verdict", "guava"), ("empty", "")]
    {
        row["messages"][3][key] = value.into();
    }
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[row]);
    sandbox.ok(&["import", "a.jsonl"]);
    assert_eq!(sandbox.json(&["search", "kiwi"])["hits"], json!([2]));
    let notes = &crate::reading::exported(&sandbox)[0]["steps"][2]["notes"];
    assert_eq!(*notes, json!([{"title": "Also in the message", "text": "hidden_plan: Eat mango"}]));
}

#[test]
fn a_rows_own_error_marks_a_crash_and_a_failed_task_does_not() {
    for (remark, crash) in [
        (json!({"error": "RateLimitError 429"}), json!("RateLimitError 429")),
        (json!({"error": null, "exception": {"message": "Timeout"}}), json!("Timeout")),
        (json!({"status": "Crashed"}), json!("Crashed")),
        (json!({"error": "None", "status": "failed"}), Value::Null),
        (json!({"error": true}), Value::Null),
    ] {
        let (sandbox, mut row) = (Sandbox::new(), remark.clone());
        row["messages"] = messages("Look up");
        sandbox.write_lines("a.jsonl", &[row]);
        sandbox.ok(&["import", "a.jsonl"]);
        assert_eq!(sandbox.json(&["search"])["crash"], crash, "{remark}");
        assert_eq!(sandbox.exits(0, &["audit"]).stderr.contains("1 run crashed"), !crash.is_null());
    }
}

#[test]
fn a_run_without_meta_has_an_empty_object() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &[json!({"messages": messages("Look up")})]);
    sandbox.ok(&["import", "a.jsonl"]);
    for command in [&["search"][..], &["show", "a"], &["export", "--output", "jsonl", "--to", "-"]] {
        assert_eq!(sandbox.json(command)["meta"], json!({}), "{command:?}");
    }
}
