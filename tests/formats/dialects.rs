//! Responses items, ShareGPT, and the shapes that datasets give a list of messages.

use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::writer::SerializedFileWriter;
use serde_json::{Value, json};

use crate::reading::{each, full_run, import_run, pin, story};
use crate::support::Sandbox;

#[test]
fn responses_items_make_one_step_for_each_reply_and_pair_on_call_id() {
    let output = json!([
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Why"}]},
        {"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "rain"}},
        {"type": "function_call", "id": "b", "call_id": "a", "name": "look", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "output": "wet"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "It rains"}]},
    ]);
    let run = full_run(&[
        json!({"input": "Weather?", "instructions": "Be brief", "system": "metric", "response": {"output": output, "usage": {"input_tokens": 7, "output_tokens": 2}}}),
    ]);
    assert_eq!(
        story(&run),
        [
            "system: Be brief",
            "user: Weather?",
            "agent: [web_search → completed] [look → wet]",
            "agent: It rains"
        ]
    );
    assert_eq!(
        (&run["meta"], &run["steps"][3]["tokens"]["input"]),
        (&json!({"system": "metric"}), &json!(7))
    );
    assert_eq!(pin(&run), "responses 7ef434f0ebead08a");
}

#[test]
fn share_gpt_has_calls_in_turns_of_their_own_or_in_its_text() {
    let run = |from: &str, call: &str, answerer: &str| {
        full_run(&[
            json!({"conversations": {"from": ["human", from, answerer], "value": ["Go", call, "OBSERVATION: wet"]}}),
        ])
    };
    for (from, call, answerer) in [
        ("function_call", r#"{"name": "look", "arguments": {"at": "sky"}}"#, "observation"),
        ("gpt", "<function=look>\n<parameter=at>sky</parameter>\n</function>", "human"),
        ("gpt", "Action: look\nAction Input: {\"at\": \"sky\"}", "function"),
    ] {
        let run = run(from, call, answerer);
        assert_eq!(story(&run), ["user: Go", "agent: [look → OBSERVATION: wet]"], "{call}");
        assert_eq!(run["steps"][1]["calls"][0]["arguments"], r#"{"at":"sky"}"#);
    }
    assert_eq!(pin(&run("gpt", "No", "human")), "sharegpt 79f5ae81cd6f4e04");
}

#[test]
fn a_call_that_is_only_spelt_out_beside_real_ones_never_ran() {
    let run = full_run(&[
        json!({"messages": [{"role": "assistant", "content": "<function=look>{}</function>", "tool_calls": null}]}),
    ]);
    assert_eq!(run["tool_calls"], 0);
}

#[test]
fn a_parquet_row_may_hold_its_messages_as_texts_and_its_other_columns_become_meta() {
    let sandbox = Sandbox::new();
    let schema = "message row { required binary split (UTF8); required group messages (LIST) { repeated group list { required binary element (UTF8); } } }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut bytes = Vec::new();
    let mut writer = SerializedFileWriter::new(&mut bytes, schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let messages = [r#"{"role": "user", "content": "Go"}"#, r#"{"role": "assistant", "content": "Done"}"#];
    for (texts, levels) in [(&["train"][..], None), (&messages, Some((&[1, 1][..], &[0, 1][..])))] {
        let mut column = group.next_column().unwrap().unwrap();
        let values: Vec<ByteArray> = texts.iter().map(|text| (*text).into()).collect();
        column
            .typed::<ByteArrayType>()
            .write_batch(&values, levels.map(|levels| levels.0), levels.map(|levels| levels.1))
            .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.close().unwrap();
    sandbox.write("train-00000-of-00001.parquet", &bytes);
    let run = import_run(&sandbox, "train-00000-of-00001.parquet");
    assert_eq!(
        (story(&run).join("|").as_str(), &run["meta"]),
        ("user: Go|agent: Done", &json!({"split": "train"}))
    );

    // Damage anywhere is at worst a problem.
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x7f;
        sandbox.write(&format!("damaged/{at}.parquet"), damaged);
    }
    assert!(!sandbox.exits(1, &["import", "damaged"]).stderr.contains("panicked"));
}

#[test]
fn usage_is_counted_with_what_was_cached_and_once_for_a_reply() {
    let fragment = |uuid: &str, output: u64| {
        let usage = json!({"input_tokens": 2, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 8, "output_tokens": output});
        json!({"type": "assistant", "uuid": uuid, "sessionId": "s", "message": {"id": "m", "content": uuid, "usage": usage}})
    };
    let run = full_run(&[fragment("a", 1), fragment("b", 6)]);
    assert_eq!(each(&run["steps"], "tokens"), Value::from([json!({"input": 40, "output": 6})]));
}
