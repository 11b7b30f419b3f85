//! Gives a trace its run id.

use crate::ingest::prelude::*;

pub fn of_trace(trace: Option<String>) -> RunId {
    RunId::of_values([&json!(["trace", trace])])
}

/// A trace that is one row with messages near its top was once imported as plain chat, and keeps the id that it got.
pub fn of_record(record: &Record, trace: Option<String>) -> RunId {
    match sessions::main_values(record)[..] {
        [row] if trace.is_none() || passed_for_chat(row) => id_without_labels(record, &[]),
        _ => of_trace(trace),
    }
}

/// Ids depend on this, so it must not follow the chat reader as that learns more.
fn passed_for_chat(row: &Value) -> bool {
    let is_item = |item: &Value| {
        is_call(item)
            || item["type"] == "reasoning"
            || matches!(item["content"][0]["type"].text(), "input_text" | "output_text")
    };
    let has_list = |(key, value): (&String, &Value)| {
        (key != "output" && is_list(value)) || is_list(value.first_of(&["messages", "input"]))
    };
    row.members().any(has_list)
        || [&row["output"], &row["response"]["output"]].into_iter().flat_map(Pick::items).any(is_item)
}

fn is_list(value: &Value) -> bool {
    let is_message = |item: &Value| {
        (item["role"].is_string() && item.has_any(&["content", "tool_calls", "function_call", "parts"]))
            || (item["from"].is_string() && item.has(&["value"]))
            || is_call(item)
    };
    let holds_one = |list: &Value| list.items().iter().take(3).any(is_message);
    holds_one(value)
        || (value.text().starts_with('[')
            && serde_json::from_str(value.text()).is_ok_and(|list| holds_one(&list)))
}

fn is_call(item: &Value) -> bool {
    item["type"].text().ends_with("_call") && item["role"].is_null()
}
