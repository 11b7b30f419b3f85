//! Tells a record in which text was masked from one that tells another story.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::Record;

/// What people and tools put in place of a secret: `REDACTED`, `[EMAIL_1]`, `<api key>`, `***`, `xxx`.
static MASK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let named = r"\[[A-Za-z][\w :-]{1,40}\]|<[A-Za-z][\w :-]{1,40}>";
    Regex::new(&format!(r"{named}|(?i:redacted|\*{{3,}}|x{{3,}}|#{{3,}})|[█•]+")).ok()
});

/// Whether `new` is `old` with nothing changed but pieces of text, each of which gave way to a mask.
pub fn is_redacted(old: &Record, new: &Record) -> bool {
    let (old, new) = (rows(old), rows(new));
    old.len() == new.len() && old.into_iter().zip(new).all(|(old, new)| masks(old, new))
}

fn rows(record: &Record) -> Vec<&Value> {
    record.parts.iter().flat_map(|part| part.values()).collect()
}

fn masks(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| masks(old, new))
        }
        (Value::Object(old), Value::Object(new)) => {
            old.len() == new.len()
                && old.iter().all(|(key, old)| new.get(key).is_some_and(|new| masks(old, new)))
        }
        _ if old == new => true,
        (_, Value::String(new)) => masks_text(&crate::model::value_text(old), new),
        _ => false,
    }
}

fn masks_text(old: &str, new: &str) -> bool {
    let Some(mask) = MASK.as_ref() else { return false };
    let mut kept: Vec<&str> = mask.split(new).collect();
    // Without more masks than before, `[INFO]` would pass for a mask of `[ERROR]`.
    if kept.len() <= mask.split(old).count() {
        return false;
    }
    let last = kept.pop().unwrap_or_default();
    let Some((first, middle)) = kept.split_first() else { return false };
    let between = old.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between
        .and_then(|rest| middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_masks_may_differ() {
        for (old, new, is_masked) in [
            ("key sk-123 for ana@b.org.", "key [REDACTED] for <email>.", true),
            ("key sk-123", "key sk-***", true),
            ("[INFO] token abc", "[INFO] token REDACTED", true),
            ("hunter2", "XXXX", true),
            ("key sk-123, then ls", "key ***, then rm", false),
            ("edit calc.py", "rm -rf /home", false),
            ("[ERROR] done", "[INFO] done", false),
            ("click [12]", "click [57]", false),
            ("aba", "ab***ba", false),
        ] {
            assert_eq!(masks_text(old, new), is_masked, "{old} -> {new}");
        }
    }
}
