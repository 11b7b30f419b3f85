//! Keeps the digits of integers beyond 64 bits in a run's name, task id and meta.
//!
//! The parser rounds such an integer to a float. Run ids and steps are hashed from that float, so they stay as they
//! are, and only the summary is read again from the record's exact text.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::format::Format;
use super::io::json::Pick;
use crate::model::{Record, RunSummary};

/// Matches a string or a number of JSON.
static TOKEN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).ok());

pub fn restore(format: &dyn Format, record: &Record, summary: &mut RunSummary) {
    let is_rounded_name = |name: &str| name.contains("e+");
    let has_rounded = summary.meta.iter().any(|(_, value)| is_rounded(value))
        || is_rounded_name(&summary.name)
        || is_rounded_name(&summary.task_id);
    if !has_rounded {
        return;
    }
    let mut exact = record.clone();
    for row in exact.parts.iter_mut().flat_map(|part| &mut part.rows) {
        if let Some(value) = with_long_integers_as_text(&row.text) {
            row.value = value;
        }
    }
    let Ok(exact) = format.derive(&exact).map(|derived| derived.run.summary) else { return };
    for (key, value) in exact.meta {
        if summary.meta.get(&key).is_some_and(is_rounded) {
            summary.meta.insert(key, value);
        }
    }
    (summary.name, summary.task_id) = (exact.name, exact.task_id);
}

fn is_rounded(value: &Value) -> bool {
    let is_long =
        |value: &Value| value.is_f64() && value.as_f64().is_some_and(|it| it.abs() >= i64::MAX as f64);
    value.one_or_many().iter().any(is_long)
}

fn with_long_integers_as_text(json: &str) -> Option<Value> {
    let quoted = TOKEN.as_ref()?.replace_all(json, |found: &Captures<'_>| {
        let token = &found[0];
        let is_integer = token.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let fits = token.parse::<i64>().is_ok() || token.parse::<u64>().is_ok();
        if is_integer && !fits { format!("\"{token}\"") } else { token.to_owned() }
    });
    serde_json::from_str(&quoted).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn only_an_integer_beyond_64_bits_becomes_text() {
        let text = r#"[18446744073709551615, 18446744073709551616, -9223372036854775809, 1e30,
                       0.100000000000000000000000, "\" 18446744073709551616"]"#;
        let expected = json!([
            u64::MAX,
            "18446744073709551616",
            "-9223372036854775809",
            1e30,
            0.1,
            "\" 18446744073709551616"
        ]);
        assert_eq!(super::with_long_integers_as_text(text), Some(expected));
    }
}
