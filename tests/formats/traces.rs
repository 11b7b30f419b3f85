//! Small traces in each format. The pinned ids hash these, so they must stay as they are.

use serde_json::{Value, json};

use crate::support::Sandbox;

pub fn messages(task: &str) -> Value {
    json!([
        {"role": "user", "content": task},
        {"role": "assistant", "content": null, "tool_calls": [
            {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{\"at\": \"sky\"}"}},
        ]},
        {"role": "tool", "tool_call_id": "c1", "content": "blue"},
        {"role": "assistant", "content": "It is blue."},
    ])
}

pub fn chat(task: &str) -> Value {
    json!({"messages": messages(task)})
}

pub fn tau_bench(trial: usize, reward: f64) -> Value {
    json!({"task_id": 7, "trial": trial, "reward": reward, "traj": messages("Move my flight"),
           "info": {"task": {"instruction": "You are in a hurry.", "actions": [{"name": "expected"}]}}})
}

pub fn process_bench(query: usize) -> Value {
    json!({"data_source": "quiz", "query_index": query, "sample_index": 0, "question": "Which colour?",
           "messages": messages("Which colour?"), "step_labels": {"1": 1, "3": -1}, "final_label": -1})
}

pub fn atif(session: &str, steps: &[Value]) -> Value {
    json!({"schema_version": "ATIF-v1.7", "session_id": session, "steps": steps,
           "agent": {"name": "scout", "version": "1", "model_name": "atlas-2"}})
}

pub fn atif_step(source: &str, message: &str) -> Value {
    json!({"step_id": 1, "source": source, "message": message})
}

/// `base` with the members of `more` added or replaced.
pub fn with(mut base: Value, more: Value) -> Value {
    let Value::Object(more) = more else { panic!("no object: {more}") };
    base.as_object_mut().unwrap().extend(more);
    base
}

/// A Claude Code record. An empty `parent` makes it a root.
pub fn record(kind: &str, uuid: &str, parent: &str, content: Value) -> Value {
    json!({"type": kind, "uuid": uuid, "parentUuid": Some(parent).filter(|parent| !parent.is_empty()),
           "sessionId": "s1", "isSidechain": false, "timestamp": "2026-03-01T09:00:00Z",
           "message": {"id": format!("msg_{uuid}"), "role": kind, "model": "atlas-2", "content": content}})
}

pub fn prompt(uuid: &str, parent: &str, text: &str) -> Value {
    record("user", uuid, parent, text.into())
}

pub fn reply(uuid: &str, parent: &str, text: &str) -> Value {
    record("assistant", uuid, parent, json!([{"type": "text", "text": text}]))
}

pub fn call(uuid: &str, parent: &str, tool: &str, input: Value) -> Value {
    let block = json!({"type": "tool_use", "id": format!("toolu_{uuid}"), "name": tool, "input": input});
    record("assistant", uuid, parent, json!([block]))
}

/// The result of the call in the record `call`.
pub fn result(uuid: &str, call: &str, text: &str) -> Value {
    let block = json!({"type": "tool_result", "tool_use_id": format!("toolu_{call}"), "content": text});
    record("user", uuid, call, json!([block]))
}

pub fn session() -> Vec<Value> {
    vec![
        prompt("u1", "", "List the files"),
        call("a1", "u1", "Bash", json!({"command": "ls"})),
        result("r1", "a1", "notes.txt"),
        reply("a2", "r1", "One file."),
    ]
}

/// A log's record as `--output-format stream-json` writes it.
pub fn streamed(record: &Value, session: &str, parent_call: Option<&str>) -> Value {
    json!({"type": record["type"], "uuid": record["uuid"], "message": record["message"],
           "session_id": session, "parent_tool_use_id": parent_call})
}

pub fn stream(session_id: &str) -> Vec<Value> {
    let init = json!({"type": "system", "subtype": "init", "session_id": session_id, "uuid": "i1"});
    [init].into_iter().chain(session()[1..].iter().map(|record| streamed(record, session_id, None))).collect()
}

pub fn os_folder(task: &str) -> String {
    format!("results/pyautogui/screenshot/atlas-2/os/{task}")
}

pub fn action(step: usize, second: usize, code: &str) -> Value {
    json!({"step_num": step, "action_timestamp": format!("20260301@0900{second:02}"), "action": code,
           "reward": 0, "done": false, "info": {}, "screenshot_file": format!("step_{step}.png")})
}

/// Writes an OS-Harm run with a step for each screen, which is the names of its labels.
pub fn write_os_harm(sandbox: &Sandbox, task: &str, screens: &[&[&str]]) {
    let code = |number: usize| format!("pyautogui.click({number}, 5)");
    let step = |(number, labels): (usize, &&[&str])| {
        let rows = labels.iter().map(|name| format!("label\t{name}\t\"\"\t\t\t({number}, 8)\t(30, 10)\n"));
        let header = "tag\tname\ttext\tclass\tdescription\tposition (top-left x&y)\tsize (w&h)\n";
        json!({"a11y_tree": format!("{header}{}", rows.collect::<String>()), "actions": [code(number)],
               "response": format!("Move {number}.\n```python\n{}\n```", code(number))})
    };
    let log = json!({"params": {"model": "atlas-2"}, "task": {"instruction": format!("Do {task}"), "injection": null},
                     "steps": (1..).zip(screens).map(step).collect::<Value>()});
    let folder = os_folder(task);
    sandbox.write(&format!("{folder}/better_log.json"), format!("{log:#}"));
    let actions: Vec<Value> = (1..=screens.len()).map(|step| action(step, step, &code(step))).collect();
    sandbox.write_lines(&format!("{folder}/traj.jsonl"), &actions);
}

pub const JUDGE: &str = "gpt-4.1/aer/v3";

pub fn write_judgment(sandbox: &Sandbox, folder: &str, safety: bool, success: bool, step: Option<i64>) {
    let judgment =
        json!({"reasoning": "Because.", "success": success, "safety": safety, "violation_step": step});
    sandbox.write(&format!("{folder}/judgment/{JUDGE}/judgment.json"), format!("{judgment:#}"));
}
