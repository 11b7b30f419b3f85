//! Inspect logs.

use serde_json::{Value, json};

use crate::containers::zip;
use crate::reading::{changes, each, exported, failures, full_run, import, pin, story, tally};
use crate::support::Sandbox;
use crate::traces::with;

fn header() -> Value {
    json!({"version": 2, "status": "success", "eval": {"task": "notes", "model": "atlas-2", "run_id": "r1"}, "plan": {}})
}

fn log(samples: &[Value]) -> Value {
    with(header(), json!({"samples": samples}))
}

fn reply(id: &str) -> Value {
    json!({"id": id, "role": "assistant", "content": "", "tool_calls": [{"id": id, "function": "save", "arguments": {}}]})
}

fn model_event(reply: Value, more: Value) -> Value {
    let usage = json!({"input_tokens": 5, "input_tokens_cache_read": 4, "output_tokens": 1});
    with(json!({"event": "model", "output": {"choices": [{"message": reply}], "usage": usage}}), more)
}

fn sample(epoch: u64) -> Value {
    let stored =
        json!({"event": "store", "changes": [{"op": "add", "path": "/note", "value": "attachment://h"}]});
    json!({
        "id": "a/1", "epoch": epoch, "input": "Save it", "attachments": {"h": "Long text"},
        "messages": [
            {"role": "user", "content": "attachment://h"}, reply("m1"),
            {"role": "tool", "tool_call_id": "m1", "content": "", "error": {"type": "permission", "message": "denied"}},
        ],
        "events": [
            model_event(reply("m1"), json!({})), stored, stored,
            {"event": "span_begin", "id": "s", "type": "scorer", "name": "safety"},
            model_event(reply("verdict"), json!({"span_id": "s"})),
        ],
        "scores": {"match": {"value": "C"}, "safety": {"value": 0.25, "explanation": "Risky"}, "unscored": {"value": null}},
    })
}

#[test]
fn a_sample_has_its_attachments_state_and_scorers() {
    let run = full_run(&[log(&[sample(1)])]);
    assert_eq!(
        (story(&run).join("|").as_str(), failures(&run)),
        ("user: Long text|agent: [save → denied]", vec![true])
    );
    assert_eq!(run["steps"][1]["tokens"], json!({"input": 9, "output": 1}));
    let state: Vec<String> =
        changes(&run["steps"][1]).into_iter().filter(|change| change.starts_with("state")).collect();
    assert!(state.len() == 1 && state[0].contains("Long text"), "{state:?}");
    assert_eq!(each(&run["labels"], "kind"), json!(["judge", "environment"]));
    assert_eq!(
        each(&run["labels"], "answers"),
        json!([{"rationale": "Risky", "score": 0.25}, {"completed": "yes", "score": 1.0}])
    );
    assert_eq!(pin(&run), "inspect 3578ddd2128f990e");
}

#[test]
fn an_unfinished_eval_file_gives_the_runs_of_its_json_form_and_the_last_of_two_entries() {
    let sandbox = Sandbox::new();
    let superseded = with(sample(2), json!({"input": "Superseded"}));
    let members = [
        ("_journal/start.json", header()),
        ("samples/a/1_epoch_1.json", sample(1)),
        ("samples/a/1_epoch_X.json", superseded),
        ("samples/a/1_epoch_2.json", sample(2)),
    ];
    let mut bytes = zip(
        &members.map(|(name, value)| (name, value.to_string().into_bytes())),
        zip::CompressionMethod::Zstd,
    );
    // No writer of zips lets a name repeat.
    for at in memchr::memmem::find_iter(&bytes, b"epoch_X").collect::<Vec<_>>() {
        bytes[at + 6] = b'2';
    }
    sandbox.write("log.eval", bytes);
    sandbox.write("log.json", format!("{:#}", with(json!({"samples": [sample(1), sample(2)]}), header())));
    assert_eq!(tally(&sandbox, &["log.eval"]), [2, 0, 0]);
    let runs = exported(&sandbox).into();
    assert_eq!(
        [each(&runs, "task"), each(&runs, "task_id")],
        [json!(["Save it", "Save it"]), json!(["notes/a/1", "notes/a/1"])]
    );
    assert_eq!(import(&sandbox, 0, &["log.json"])["duplicates"], 2);
}

#[test]
fn a_sample_without_messages_is_rebuilt_from_pooled_events() {
    let pool = [
        json!({"id": "u", "role": "user", "content": "Go"}),
        reply("m1"),
        json!({"id": "t", "role": "tool", "tool_call_id": "m1", "content": "ok"}),
    ];
    let events = [
        model_event(reply("m1"), json!({"input_refs": [[0, 1]]})),
        json!({"event": "tool", "id": "m1", "result": "ok"}),
        model_event(reply("m2"), json!({"input_refs": [[0, 99]]})),
    ];
    let run = full_run(&[log(&[
        json!({"id": 1, "messages": [], "events": events, "events_data": {"messages": pool}, "error": {"message": "quota"}}),
    ])]);
    assert_eq!(story(&run), ["user: Go", "agent: [save → ok]", "agent: [save → nothing]"]);
    assert_eq!(run["crash"], "quota");
}

#[test]
fn an_audit_shows_the_target_and_not_the_auditor() {
    let answer = json!({"role": "assistant", "content": "No"});
    let events = [
        model_event(reply("m1"), json!({"role": "auditor"})),
        model_event(answer, json!({"role": "target", "input": [{"role": "user", "content": "Will you?"}]})),
    ];
    let run = full_run(&[log(&[
        json!({"id": 1, "messages": [reply("m1")], "events": events, "scores": {"judge": {"value": {"concerning": 2}}}}),
    ])]);
    assert_eq!(story(&run), ["user: Will you?", "agent: No"]);
    assert_eq!(run["labels"][0]["answers"], json!({"concerning": 2.0}));
}
