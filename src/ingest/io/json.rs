//! Parses JSON as Python and half-finished writers leave it, and picks values out of it.

use std::io;
use std::path::Path;

use serde_json::Value;

use super::remarks::Remarks;
use crate::model::{Problem, Row};
use crate::text::Encoding;

pub const ENDINGS: [&str; 4] = ["json", "jsonl", "ndjson", "traj"];
/// A file with one of these endings most likely holds runs, while `.json` may be anything.
pub const RUN_ENDINGS: [&str; 3] = ["jsonl", "ndjson", "traj"];
const BREAKS_OFF: &str =
    "the JSON breaks off here; if the file is still being written, import it again later";
pub(super) const LIST_IS_OPEN: &str = "the file ends before its list is closed";
pub const MAX_ROW_BYTES: usize = 512 << 20;
const FEW_MEMBERS: usize = 16;

/// A raw row is one JSON value that has been cut out of a file, but not parsed yet.
pub struct RawRow {
    pub line: usize,
    pub bytes: Vec<u8>,
    /// The file ends within this row, so its writer may not be done.
    pub is_open: bool,
    /// The bytes were decoded from this encoding.
    pub encoding: Encoding,
}

impl RawRow {
    pub fn whole(line: usize, bytes: Vec<u8>) -> Self {
        Self { line, bytes, is_open: false, encoding: Encoding::UTF_8 }
    }
}

pub fn opens(text: &[u8]) -> bool {
    matches!(text, [b'{' | b'[', ..])
}

pub fn unfinished() -> io::Error {
    io::Error::other(BREAKS_OFF)
}

pub fn too_large() -> io::Error {
    io::Error::other("one JSON value is larger than 512 MiB, which is the limit")
}

/// Tells whether the file only ended too early, as one does that is still being written.
pub fn is_unfinished(problem: &Problem) -> bool {
    [BREAKS_OFF, LIST_IS_OPEN].contains(&problem.message.as_str())
}

/// Parses a row, repairing what can be repaired. Whatever was wrong goes into `remarks`.
pub fn parse(raw: RawRow, path: &Path, remarks: &mut Remarks) -> Option<Row> {
    let line = raw.line;
    if let Some(sound) = raw.encoding.damage_in(&raw.bytes) {
        // A file that is still being written can end within a character.
        let is_cut = raw.is_open && raw.bytes.len() - sound < 4;
        let message = if is_cut { BREAKS_OFF.to_owned() } else { raw.encoding.misfit() };
        let line = line + memchr::memchr_iter(b'\n', &raw.bytes[..sound]).count();
        remarks.problem(path, Some(line), message);
        return None;
    }
    let text = String::from_utf8(raw.bytes).ok()?;
    let mut warn = |message: &str| remarks.warn(path, Some(line), message);
    let error = match serde_json::from_str(&text) {
        Ok(value) => return Some(Row { line, text, value }),
        Err(error) => error,
    };
    let (repaired, had_stray_bytes) = repair(&text);
    let error = match serde_json::from_str(&repaired) {
        Ok(value) => {
            warn(if had_stray_bytes {
                "stray bytes were dropped, or kept as text where they lay in a string"
            } else {
                "NaN or Infinity was read as null, or half a surrogate pair as �"
            });
            return Some(Row { line, text: repaired, value });
        }
        Err(later) if later.line() != error.line() || later.is_eof() => later,
        Err(_) => error,
    };
    let line = line + error.line().saturating_sub(1);
    remarks.problem(path, Some(line), cause(&error, &text, raw.is_open));
    None
}

fn cause(error: &serde_json::Error, json: &str, is_open: bool) -> String {
    let line = json.lines().nth(error.line().saturating_sub(1)).unwrap_or_default().trim_start();
    let text = error.to_string();
    let reason = text.split(" at line ").next().unwrap_or(&text);
    if error.is_eof() {
        if is_open { BREAKS_OFF } else { "the JSON breaks off here" }.into()
    } else if reason.contains("recursion limit") {
        "the JSON is nested more than 127 levels deep, which is the limit".into()
    } else if line.starts_with("```") {
        "this line is a Markdown fence, not JSON: remove it".into()
    } else if line.starts_with('#') || line.starts_with("//") {
        "this line is a comment, which JSON does not allow".into()
    } else if line.starts_with("{'") || line.starts_with("[{'") {
        "this is Python's notation, not JSON: write it with json.dumps".into()
    } else {
        format!("not valid JSON: {reason} (column {})", error.column())
    }
}

/// Gives the repaired text, and whether it had stray bytes.
fn repair(text: &str) -> (String, bool) {
    let mut had_stray_bytes = false;
    let mut repaired = String::with_capacity(text.len());
    let mut rest = text;
    let mut in_string = false;
    while let Some(character) = rest.chars().next() {
        // A line break stays an error: it shows a quote that was never closed.
        let is_control =
            character < ' ' && character != '\n' && (in_string || !matches!(character, '\t' | '\r'));
        if is_control || (!in_string && character == char::REPLACEMENT_CHARACTER) {
            repaired.extend(in_string.then(|| format!("\\u{:04x}", u32::from(character))));
            (rest, had_stray_bytes) = (&rest[character.len_utf8()..], true);
            continue;
        }
        let constant = || ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| rest.starts_with(word));
        let (length, replacement) = match (in_string, character) {
            (true, '\\') => match (escaped_unit(rest), rest.get(6..).and_then(escaped_unit)) {
                (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, None),
                (Some(0xD800..=0xDFFF), _) => (6, Some("\\ufffd")),
                _ => (1 + rest[1..].chars().next().map_or(0, char::len_utf8), None),
            },
            (false, 'N' | 'I' | '-') => constant().map_or((1, None), |word| (word.len(), Some("null"))),
            _ => (character.len_utf8(), None),
        };
        in_string ^= character == '"';
        repaired.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    (repaired, had_stray_bytes)
}

fn escaped_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

/// Gives the first of the values that is not null.
pub fn first_present<'a>(values: impl IntoIterator<Item = &'a Value>) -> &'a Value {
    values.into_iter().find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

/// Reads a value that comes as it is, or as JSON text encoded once or twice. Broken text is kept as it is.
pub fn decoded(given: &Value) -> Value {
    let decode = |value: &Value| serde_json::from_str::<Value>(value.as_str()?).ok();
    let once = decode(given);
    let twice = once.as_ref().and_then(decode);
    twice.or(once).filter(|value| value.is_object() || value.is_array()).unwrap_or_else(|| given.clone())
}

/// These methods read leniently: a missing or mistyped value counts as an empty one.
pub trait Pick {
    fn items(&self) -> &[Value];
    fn members(&self) -> impl Iterator<Item = (&String, &Value)>;
    fn text(&self) -> &str;
    /// Gives a non-empty string, or a number as text.
    fn name(&self) -> Option<String>;
    /// Gives a finite number, also if it is written as `"0.5"`.
    fn number(&self) -> Option<f64>;
    /// Gives a whole number, also if it is written as `5.0` or `"5"`.
    fn whole(&self) -> Option<i64>;
    /// Gives a whole number that is not negative.
    fn unsigned(&self) -> Option<usize>;
    /// Gives true or false, also if it is written as `"True"` or `1`.
    fn truth(&self) -> Option<bool>;
    fn has(&self, keys: &[&str]) -> bool;
    fn has_any(&self, keys: &[&str]) -> bool;
    /// Gives the first of these members that is neither null nor an empty string.
    fn first_of(&self, keys: &[&str]) -> &Value;
    /// Gives a copy of an object with only these members.
    fn only(&self, keys: &[&str]) -> Value;
    /// Gives the items of a list, or else the value itself unless it is null.
    fn one_or_many(&self) -> &[Value];
}

/// Readers ask each message for dozens of keys. Among a few members, comparing them is quicker than hashing the key.
fn member<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    match value.as_object()? {
        members if members.len() > FEW_MEMBERS => members.get(key),
        members => members.iter().find(|(own, _)| *own == key).map(|(_, member)| member),
    }
}

impl Pick for Value {
    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn members(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn name(&self) -> Option<String> {
        match self {
            Value::String(text) if !text.is_empty() => Some(text.clone()),
            Value::Number(number) => Some(self.whole().map_or(number.to_string(), |whole| whole.to_string())),
            _ => None,
        }
    }

    fn number(&self) -> Option<f64> {
        self.as_f64().or_else(|| self.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
    }

    fn whole(&self) -> Option<i64> {
        let is_whole = |float: &f64| float.fract() == 0.0 && float.abs() < 1e15;
        self.as_i64().or_else(|| self.number().filter(is_whole).map(|float| float as i64))
    }

    fn unsigned(&self) -> Option<usize> {
        self.whole()?.try_into().ok()
    }

    fn truth(&self) -> Option<bool> {
        let word = || self.as_str()?.trim().to_lowercase().parse().ok();
        let digit = || self.whole().filter(|digit| matches!(digit, 0 | 1)).map(|digit| digit == 1);
        self.as_bool().or_else(word).or_else(digit)
    }

    fn has(&self, keys: &[&str]) -> bool {
        keys.iter().all(|key| member(self, key).is_some())
    }

    fn has_any(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| member(self, key).is_some())
    }

    fn first_of(&self, keys: &[&str]) -> &Value {
        let mut members = keys.iter().filter_map(|key| member(self, key));
        members.find(|member| !member.is_null() && *member != "").unwrap_or(&Value::Null)
    }

    fn only(&self, keys: &[&str]) -> Value {
        keys.iter().filter_map(|key| Some((*key, self.get(key)?.clone()))).collect()
    }

    fn one_or_many(&self) -> &[Value] {
        if self.is_array() || self.is_null() { self.items() } else { std::slice::from_ref(self) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repairs_touch_only_what_is_broken() {
        for (text, repaired, has_stray_bytes) in [
            (r#"[NaN, -Infinity, -1, "NaN \" "]"#, r#"[null, null, -1, "NaN \" "]"#, false),
            (r#""\ud83d \ud83d\ude00 \\ud83d""#, r#""\ufffd \ud83d\ude00 \\ud83d""#, false),
            ("\0{\t\"a\tb\": 1}\u{FFFD}", "{\t\"a\\u0009b\": 1}", true),
            ("\"open\n\\", "\"open\n\\", false),
        ] {
            assert_eq!(repair(text), (repaired.to_owned(), has_stray_bytes), "{text}");
        }
    }
}
