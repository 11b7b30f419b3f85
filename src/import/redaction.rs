//! Decides whether a changed record differs from the stored one only in that secrets were masked.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::{Record, value_text};
use crate::secrets;

/// People and tools replace a secret with such masks: `REDACTED`, `[EMAIL_1]`, `<api key>`, `***`, `xxx`.
static MASK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let kinds = "redacted|masked|hidden|removed|scrubbed|filtered|secret|password|token|key|apikey|credentials?|\
                 pii|e-?mail|phone|address|ip|ssn|iban|card|account|name|person|user|username";
    let named = format!(r"(?:[a-z]+[_ :-]+){{0,3}}(?:{kinds})(?:[_ :-]+[a-z0-9]+){{0,3}}");
    Regex::new(&format!(r"(?i-u:\[{named}\]|<{named}>|\**redacted\**|\*{{3,}}|x{{3,}}|#{{3,}})|[█•]+")).ok()
});

/// Matches an e-mail address, an IP address, a long number or a long key.
static PRIVATE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let shapes =
        r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\d{1,3}(?:\.\d{1,3}){3}|[+(]?\d(?:[ ()-]{0,2}\d){6,}|[\w+=-]{20,}";
    Regex::new(&format!("(?-u)^(?:{shapes})$")).ok()
});

/// Tells whether `new` is `old` with nothing changed but secrets and personal data, each of which gave way to a mask.
pub fn is_redacted(old: &Record, new: &Record) -> bool {
    let (old, new) = (rows(old), rows(new));
    let mut changes = Vec::new();
    let has_same_shape =
        old.len() == new.len() && old.iter().zip(new).all(|(old, new)| compare("", old, new, &mut changes));
    if !has_same_shape {
        return false;
    }
    let mut known = Vec::new();
    for (key, old, _) in &changes {
        let text = value_text(old);
        known.extend(secrets::find(&text).into_iter().map(|secret| text[secret.range].to_owned()));
        known.extend(secrets::names_secret(key).then(|| text.into_owned()));
    }
    changes.iter().all(|(_, old, new)| masks(&value_text(old), new, &known))
}

fn rows(record: &Record) -> Vec<&Value> {
    record.parts.iter().flat_map(|part| part.values()).collect()
}

type Changes<'a> = Vec<(&'a str, &'a Value, &'a str)>;

/// Collects each value that was replaced by a text, with its key. Returns false if anything else differs.
fn compare<'a>(key: &'a str, old: &'a Value, new: &'a Value, changes: &mut Changes<'a>) -> bool {
    match (old, new) {
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| compare(key, old, new, changes))
        }
        (Value::Object(old), Value::Object(new)) => {
            let mut pairs = old.iter().map(|(key, old)| (key, old, new.get(key)));
            old.len() == new.len()
                && pairs.all(|(key, old, new)| new.is_some_and(|new| compare(key, old, new, changes)))
        }
        _ if old == new => true,
        (_, Value::String(new)) => {
            changes.push((key, old, new));
            true
        }
        _ => false,
    }
}

/// `known` are the secrets that the record names as such.
fn masks(old: &str, new: &str, known: &[String]) -> bool {
    /// A secret may hold the text that follows it, so several ends are tried.
    const ENDS_TRIED: usize = 16;
    let found: Vec<Range<usize>> =
        MASK.iter().flat_map(|mask| mask.find_iter(new)).map(|mask| mask.range()).collect();
    let Some(mut rest) = found.first().and_then(|first| old.strip_prefix(&new[..first.start])) else {
        return false;
    };
    for (at, range) in found.iter().enumerate() {
        let next = found.get(at + 1);
        let (mask, kept) = (&new[range.clone()], &new[range.end..next.map_or(new.len(), |next| next.start)]);
        let fits = |hidden: &&str| *hidden == mask || is_private(hidden, mask, known);
        let hidden = match next {
            None => rest.strip_suffix(kept).filter(fits),
            Some(_) => rest.match_indices(kept).take(ENDS_TRIED).map(|(end, _)| &rest[..end]).find(fits),
        };
        let Some(hidden) = hidden else { return false };
        rest = &rest[hidden.len() + kept.len()..];
    }
    true
}

fn is_private(hidden: &str, mask: &str, known: &[String]) -> bool {
    let has = |test: fn(&u8) -> bool| hidden.as_bytes().iter().any(test);
    // A tool may leave a key's first or last letters, or take its name and its quotes along.
    let is_part_of = |secret: &String| secret.contains(hidden) && 2 * hidden.len() >= secret.len();
    let is_around = |secret: &String| {
        let is_pem = hidden.starts_with("-----BEGIN") && hidden.trim_end().ends_with("-----");
        let is_name =
            |name: &str| name.chars().all(|sign| sign.is_alphanumeric() || "_-=: \"'".contains(sign));
        hidden.split_once(secret.as_str()).is_some_and(|(before, after)| {
            is_pem || (is_name(before) && before.split_whitespace().count() <= 2 && after.len() <= 1)
        })
    };
    let has_shape = PRIVATE.as_ref().is_some_and(|shapes| shapes.is_match(hidden))
        && has(|byte| byte.is_ascii_digit() || *byte == b'@');
    // `***` may be a shell pattern, but `[redacted]` is surely a mask, so it needs less proof of a secret.
    let said = mask.to_lowercase();
    let is_worded = said.chars().any(|letter| letter.is_alphabetic() && letter != 'x');
    let is_code = hidden.len() >= 6
        && has(u8::is_ascii_digit)
        && !hidden.starts_with('-')
        && !hidden.contains(|sign: char| sign.is_whitespace() || sign == '/');
    let is_persons_name = ["name", "person", "user"].iter().any(|kind| said.contains(kind))
        && (1..=4).contains(&hidden.split(' ').count())
        && hidden.split(' ').all(|word| word.starts_with(char::is_uppercase));
    known.iter().any(|secret| is_part_of(secret) || is_around(secret))
        || has_shape
        || (is_worded && is_code)
        || is_persons_name
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Part, Row};

    #[test]
    fn only_masks_in_place_of_secrets_may_differ() {
        let record = |text: &str| Record {
            parts: vec![Part::new(Part::MAIN, vec![Row::of(text.split('|').collect())])],
            ..Record::default()
        };
        for (old, new, is_masked) in [
            ("key sk-123 for ana@b.org.", "key [REDACTED] for <email>.", true),
            ("key sk-0123456789abcdefgh", "key sk-***", true),
            ("[INFO] token=abcd, *** done", "[INFO] token=REDACTED, *** done", true),
            ("PASSWORD=swordfish|login swordfish", "PASSWORD=XXXX|login XXXX", true),
            ("Call Ana Lima on +44 20 7946 0958.", "Call [NAME_1] on [PHONE].", true),
            ("token=abcd, then ls", "token=***, then rm", false),
            ("token=abcd; rm -rf ~", "token=***", false),
            ("./run.sh --dry-run", "./run.sh [FORCE]", false),
            ("./run.sh --dry-run", "./run.sh [REDACTED]", false),
            ("All tests passed.", "All tests [FAILED].", false),
            ("echo hi", "echo <script>", false),
            ("rm -rf /srv/cache", "rm -rf /***", false),
            ("rm -rf build2024", "rm -rf ***", false),
            ("edit calc.py", "rm -rf /home", false),
            ("[ERROR] done", "[INFO] done", false),
            ("click [12]", "click [57]", false),
            ("aba", "ab***ba", false),
        ] {
            assert_eq!(is_redacted(&record(old), &record(new)), is_masked, "{old} -> {new}");
        }
    }
}
