//! Says what a file in no known format looks like, and the nearest way to read it.

use itertools::Itertools;
use serde_json::Value;

use super::io::json::Pick;
use crate::text;

const NAMED_KEYS: usize = 4;
const DEEPEST: usize = 3;
const NO_KNOWN_FORMAT: &str = "its JSON is in no known format";

/// Tools that are not read, by keys that their rows have, with the way to a file that is.
const OTHER_TOOLS: [(&[&str], &str); 5] = [
    (&["key", "feedback_source"], "LangSmith feedback: put these rows in the file of its runs"),
    (&["resourceLogs"], "OpenTelemetry log records: export the spans, with content capture on"),
    (&["resourceMetrics"], "OpenTelemetry metrics: export the spans"),
    (&["op_name", "trace_id"], "Weave calls: export the calls of the model, with their inputs and output"),
    (
        &["n_steps", "cum_reward"],
        "a BrowserGym summary, whose steps are pickled: write them as chat messages",
    ),
];

/// `row` is the first of the file.
pub fn describe(row: &Value) -> String {
    if let Some((_, advice)) = OTHER_TOOLS.iter().find(|(keys, _)| row.has(keys)) {
        return format!("{NO_KNOWN_FORMAT}; it looks like {advice}");
    }
    let advice = match longest_list(row, String::new(), DEEPEST) {
        Some((_, pointer, item)) => format!(
            "`{pointer}` is a list with {}. If those are messages, write `messages = \"{pointer}\"` in a file, and give `--format FILE.toml`",
            keys(item)
        ),
        None if row.is_object() => {
            format!("it has {}, and no list of messages. Write each run as a row with one", keys(row))
        }
        None => "it holds no objects. Write each run as a row with a list of messages".to_owned(),
    };
    format!("{NO_KNOWN_FORMAT}; {advice} (see docs/formats.md)")
}

fn keys(object: &Value) -> String {
    let more = if object.members().count() > NAMED_KEYS { ", …" } else { "" };
    format!(
        "the keys {}{more}",
        object.members().take(NAMED_KEYS).map(|(key, _)| text::one_line(key, 24)).join(", ")
    )
}

/// The length, the JSON pointer and the first item of the longest list of objects.
fn longest_list(value: &Value, pointer: String, levels: usize) -> Option<(usize, String, &Value)> {
    if value[0].is_object() {
        return Some((value.items().len(), pointer, &value[0]));
    }
    let levels = levels.checked_sub(1)?;
    let below = |(key, member): (&String, _)| {
        let key = text::one_line(key, 40).replace('~', "~0").replace('/', "~1");
        longest_list(member, format!("{pointer}/{key}"), levels)
    };
    value.members().filter_map(below).max_by_key(|(length, ..)| *length)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_advice_points_at_the_likeliest_list() {
        let row = json!({"tags": [{"a": 1}], "episode": {"log": [{"who": "me", "said": "Hi"}, {}]}});
        assert!(describe(&row).contains("`/episode/log` is a list with the keys who, said. If those"));
        assert!(describe(&json!({"loss": 0.1})).contains("it has the keys loss, and no list"));
        assert!(describe(&json!({"resourceLogs": []})).contains("export the spans"));
    }
}
