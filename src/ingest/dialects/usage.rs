//! Reads token counts and times as the providers write them.

use jiff::Timestamp;
use serde_json::Value;

use crate::ingest::io::json::Pick;
use crate::model::Tokens;

/// Where these stand beside `input_tokens` or `input`, that count leaves them out.
const CACHED: [&str; 6] = [
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "input_tokens_cache_read",
    "input_tokens_cache_write",
    "cacheRead",
    "cacheWrite",
];

/// Zeros give `None`, since some tools write them where nothing was counted.
pub fn tokens(usage: &Value) -> Option<Tokens> {
    let count = |keys: &[&str]| usage.first_of(keys).whole().and_then(|count| u64::try_from(count).ok());
    let sum = |own: &[&str], apart: &[&str]| {
        apart.iter().filter_map(|key| count(&[key])).fold(count(own).unwrap_or(0), u64::saturating_add)
    };
    let input = count(&["prompt_tokens", "promptTokenCount", "prompt_token_count", "inputTokens"])
        .unwrap_or_else(|| sum(&["input_tokens", "input"], &CACHED));
    let output = sum(
        &[
            "completion_tokens",
            "output_tokens",
            "output",
            "candidatesTokenCount",
            "candidates_token_count",
            "outputTokens",
        ],
        &["thoughts", "thoughtsTokenCount", "thoughts_token_count"],
    );
    (input > 0 || output > 0).then_some(Tokens { input, output })
}

/// Text stays as it is. A number counts from 1970, in the unit that gives a likely date.
pub fn time(value: &Value) -> Option<String> {
    let Some(number) = value.as_f64() else { return value.name() };
    let per_second = [1.0, 1e3, 1e6].into_iter().find(|unit| number / unit < 1e11).unwrap_or(1e9);
    Some(Timestamp::from_millisecond((number / per_second * 1e3).round() as i64).ok()?.to_string())
}

/// A time with no zone is taken as UTC.
pub fn instant(text: &str) -> Option<Timestamp> {
    text.parse().or_else(|_| format!("{text}Z").parse()).ok()
}

/// Gives 0 for a time that is unknown or out of range, so that a verdict with it counts as the oldest.
pub fn nanoseconds(time: Option<Timestamp>) -> i64 {
    time.and_then(|time| time.as_nanosecond().try_into().ok()).unwrap_or(0)
}
