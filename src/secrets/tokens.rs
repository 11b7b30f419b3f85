//! Replaces each private value by a token, and the same value by the same token.
//!
//! A token is a keyed hash. Without the key, nobody can test a guess against it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::escapes::Unescaped;
use super::kind::PrivateKind;
use super::pieces::Pieces;
use super::private::{Find, Learned, find_private, outermost, without_false_addresses};
use super::words::{Words, is_in_prose, is_repeated_secret, is_whole_word};
use crate::model::{Hash64, name_key};
use crate::text;

const TOKEN_DIGITS: usize = 10;

#[derive(Clone, Copy)]
pub struct TokenKey(pub [u8; 32]);

impl TokenKey {
    /// `purpose` keeps the hashes of one value apart, so that a reader cannot link its uses.
    pub fn hash(&self, purpose: &str, value: &str) -> Hash64 {
        Hash64::of_bytes(blake3::keyed_hash(&self.0, format!("{purpose}\n{value}").as_bytes()).as_bytes())
    }
}

/// What the publisher adds to the defaults, or takes from them.
#[derive(Default)]
pub struct MaskOptions {
    pub names: Vec<String>,
    /// The `name_key` of each name that is also a word, as `Will` is.
    pub ordinary: BTreeSet<String>,
    pub words: Vec<String>,
    /// Kinds by their names, or single values.
    pub keep: Vec<String>,
}

#[derive(Serialize)]
pub struct MaskedValue {
    pub token: String,
    pub kind: PrivateKind,
    pub places: usize,
    /// The start of the value. It must never reach the published folder.
    #[serde(skip)]
    pub value: String,
}

/// Masks the texts of a whole study.
pub struct Masker {
    key: TokenKey,
    known: AhoCorasick,
    known_kinds: Vec<PrivateKind>,
    logins: Words,
    names: Words,
    words: Words,
    kept: BTreeSet<String>,
    ordinary: BTreeSet<String>,
    /// By the digits of their tokens.
    masked: Mutex<BTreeMap<String, MaskedValue>>,
}

/// Masks the texts of one run and about it. Pieces of its secrets are too common to look for in other runs.
pub struct RunMasker<'a> {
    masker: &'a Masker,
    pieces: Pieces,
    is_for_settings: bool,
}

impl Masker {
    pub fn new<'a>(
        key: TokenKey,
        learned: impl Iterator<Item = &'a Learned>,
        options: &MaskOptions,
    ) -> Result<Self> {
        let (logins, known): (BTreeSet<_>, BTreeSet<_>) =
            learned.flat_map(|learned| &learned.0).partition(|(kind, _)| *kind == PrivateKind::Home);
        Ok(Self {
            key,
            known: AhoCorasick::new(known.iter().map(|(_, value)| value))?,
            known_kinds: known.iter().map(|(kind, _)| *kind).collect(),
            logins: Words::new(logins.iter().map(|(_, login)| login.as_str()))?,
            names: Words::new(options.names.iter().map(String::as_str))?,
            words: Words::new(options.words.iter().map(String::as_str))?,
            kept: options.keep.iter().map(|kept| name_key(kept)).collect(),
            ordinary: options.ordinary.clone(),
            masked: Mutex::default(),
        })
    }

    pub fn for_run(&self, learned: &Learned) -> RunMasker<'_> {
        let mut pieces = Pieces::default();
        let secrets = learned
            .0
            .iter()
            .filter(|(kind, value)| *kind == PrivateKind::Secret && !self.keeps(*kind, value));
        secrets.for_each(|(_, secret)| pieces.add(secret));
        RunMasker { masker: self, pieces, is_for_settings: false }
    }

    /// In a tag or a queue's name, `mark` more likely means a person than the word.
    pub fn for_settings(&self, learned: &Learned) -> RunMasker<'_> {
        RunMasker { is_for_settings: true, ..self.for_run(learned) }
    }

    /// Counts the tokens in a text that is published. Masking does not count them, since much that is masked is
    /// then dropped or cut.
    pub fn count_in(&self, text: &str) {
        let digits = text.match_indices('_').filter_map(|(at, _)| text.get(at + 1..at + 1 + TOKEN_DIGITS));
        for digits in digits.filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit())) {
            let mut masked = self.masked.lock().unwrap_or_else(PoisonError::into_inner);
            masked.get_mut(digits).into_iter().for_each(|value| value.places += 1);
        }
    }

    /// Every value whose token has been counted, by kind.
    pub fn into_masked(self) -> Vec<MaskedValue> {
        let all = self.masked.into_inner().unwrap_or_else(PoisonError::into_inner).into_values();
        all.filter(|value| value.places > 0).sorted_by_key(|value| value.kind).collect()
    }

    fn keeps(&self, kind: PrivateKind, value: &str) -> bool {
        !self.kept.is_empty() && (self.kept.contains(kind.name()) || self.kept.contains(&name_key(value)))
    }

    fn token(&self, kind: PrivateKind, value: &str) -> String {
        let hash = self.key.hash(kind.prefix(), &kind.canonical(value)).to_string();
        let digits = format!("{hash:.TOKEN_DIGITS$}");
        let token = format!("[{}_{digits}]", kind.prefix());
        let mut masked = self.masked.lock().unwrap_or_else(PoisonError::into_inner);
        let first =
            || MaskedValue { token: token.clone(), kind, places: 0, value: text::one_line(value, 80) };
        masked.entry(digits).or_insert_with(first);
        token
    }
}

impl RunMasker<'_> {
    pub fn text(&self, text: &str) -> String {
        self.keyed_text("", text)
    }

    /// Masks every text, key and number in some JSON.
    pub fn data(&self, key: &str, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.keyed_text(key, text),
            Value::Number(number) => {
                let digits = number.to_string();
                if !self.finds(key, &digits).is_empty() {
                    *value = self.keyed_text(key, &digits).into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.data(key, item)),
            Value::Object(members) => {
                members.iter_mut().for_each(|(key, member)| self.data(key, member));
                *members =
                    std::mem::take(members).into_iter().map(|(key, it)| (self.text(&key), it)).collect();
            }
            _ => {}
        }
    }

    pub fn would_mask(&self, text: &str) -> bool {
        !self.finds("", text).is_empty()
    }

    /// Masks words that were selected in `source`. A value that they hold only in part gives its whole token.
    pub fn quote(&self, quote: &str, source: &str) -> String {
        let Some(start) = source.find(quote) else { return self.text(quote) };
        let (end, mut finds) = (start + quote.len(), self.finds("", source));
        finds.retain(|(_, range)| range.start < end && start < range.end);
        let start = finds.first().map_or(start, |(_, range)| range.start.min(start));
        self.replace(source, start..finds.last().map_or(end, |(_, range)| range.end.max(end)), finds)
    }

    fn keyed_text(&self, key: &str, text: &str) -> String {
        self.replace(text, 0..text.len(), self.finds(key, text))
    }

    /// Gives a part of a text, with tokens in place of the finds, which all lie in that part.
    fn replace(&self, text: &str, part: Range<usize>, finds: Vec<Find>) -> String {
        let (mut masked, mut done) = (String::with_capacity(part.len()), part.start);
        for (kind, range) in finds {
            let start = range.start.max(done);
            masked += &text[done..start];
            masked += &self.masker.token(kind, &Unescaped::of(&text[start..range.end]).text);
            done = range.end;
        }
        masked + &text[done..part.end]
    }

    fn finds(&self, key: &str, text: &str) -> Vec<Find> {
        let mut finds = Vec::new();
        for plain in Unescaped::readings(text) {
            let own = self.finds_in_plain(key, &plain.text).into_iter();
            finds.extend(own.map(|(kind, range)| (kind, plain.in_source(range))));
        }
        outermost(finds)
    }

    /// Whether a name stands here as the ordinary word, which is written in lower case.
    fn is_word(&self, text: &str, range: &Range<usize>) -> bool {
        self.masker.ordinary.contains(&text[range.clone()])
            && (!self.is_for_settings || is_in_prose(text, range))
    }

    fn finds_in_plain(&self, key: &str, text: &str) -> Vec<Find> {
        let Masker { known, known_kinds, logins, names, words, .. } = self.masker;
        let mut finds = find_private(key, text);
        let known = known.find_overlapping_iter(text).map(|it| (known_kinds[it.pattern()], it.range()));
        finds.extend(known.filter(|(kind, range)| {
            if *kind == PrivateKind::Secret {
                is_repeated_secret(text, range)
            } else {
                is_whole_word(text, range)
            }
        }));
        finds.extend(logins.find(text).map(|range| (PrivateKind::Home, range)));
        let names = names.find(text).filter(|range| !self.is_word(text, range));
        finds.extend(names.map(|range| (PrivateKind::Name, range)));
        finds.extend(words.find_in_names(text).map(|range| (PrivateKind::Word, range)));
        finds.retain(|(kind, range)| !self.masker.keeps(*kind, &text[range.clone()]));
        let mut finds = outermost(without_false_addresses(text, finds));
        // Pieces are looked for between the finds, so that they cannot change a whole value's token.
        let (mut pieces, mut done) = (Vec::new(), 0);
        for range in
            finds.iter().map(|(_, range)| range.clone()).chain(std::iter::once(text.len()..text.len()))
        {
            let found = self.pieces.find(&text[done..range.start.max(done)]);
            pieces.extend(
                found.into_iter().map(|piece| (PrivateKind::Secret, done + piece.start..done + piece.end)),
            );
            done = range.end;
        }
        finds.extend(pieces);
        outermost(finds)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn masked(key: u8, mut value: Value) -> Value {
        let mut learned = Learned::default();
        learned.read_data("", &value);
        let options =
            MaskOptions { names: vec!["Zoë".into()], words: vec!["Acme".into()], ..MaskOptions::default() };
        let masker = Masker::new(TokenKey([key; 32]), [&learned].into_iter(), &options).unwrap();
        masker.for_run(&learned).data("", &mut value);
        value
    }

    #[test]
    fn code_that_fetches_a_secret_is_left_alone() {
        let code = json!([
            "token = process.env.JWT_SECRET",
            "f(token=access_token)",
            "secret: 'STRIPE_API_KEY'",
            "f(\n user, password,\n host, default_port,\n)"
        ]);
        assert_eq!(masked(1, code.clone()), code);
        let settings = masked(1, json!(["PASSWORD=shop_password", "password = 'my.Secret'"])).to_string();
        assert_eq!(settings.matches("[secret_").count(), 2, "{settings}");
    }

    #[test]
    fn a_value_has_one_token_however_it_is_written() {
        let any_token = regex::Regex::new(r"\[[a-z]+_[0-9a-f]{10}\]").unwrap();
        for (texts, expected) in [
            (
                json!(["db://u:hunter22@h.example.org", "?token=hunter22&x=1", "hunter22!"]),
                r#"["db://u:T@h.example.org","?token=T&x=1","T!"]"#,
            ),
            (json!([{"password": "a b\"c d12"}, "typed a b\"c d12"]), r#"[{"password":"T"},"typed T"]"#),
            (
                json!(["+1 (415) 555-0132", {"phone": 4155550132_u64}, "415-555-0132"]),
                r#"["T",{"phone":"T"},"T"]"#,
            ),
            (
                json!([
                    "jü@bücher.de",
                    r"\u003cj\u00fc@b\u00FCcher.de",
                    r"\\nj\\u00fc@b\\u00fccher.de\ud83d"
                ]),
                r#"["T","\\u003cT","\\\\nT\\ud83d"]"#,
            ),
            (
                json!([r"\ud83d\ude00 Zo\u00eb", r"C:\\Users\\\u007Aoë\\x"]),
                r#"["\\ud83d\\ude00 T","C:\\\\Users\\\\T\\\\x"]"#,
            ),
            (
                json!([{"value": "k7Hq2Zp9", "name": "X-Api-Key"}, "k7Hq2Zp9"]),
                r#"[{"value":"T","name":"X-Api-Key"},"T"]"#,
            ),
            (
                json!([["DB_PASSWORD", "k7Hq2Zp9"], ["password", "email"]]),
                r#"[["DB_PASSWORD","T"],["password","email"]]"#,
            ),
            (
                json!([
                    "\x1b[1mpassword\x1b[0m=\x1b[32mhunter22\x1b[0m",
                    "a\x1b[1mhunter22",
                    r"hun\u001b[mter22",
                    "%3Dhunter22"
                ]),
                r#"["\u001b[1mpassword\u001b[0m=\u001b[32mT\u001b[0m","a\u001b[1mT","T","%3DT"]"#,
            ),
            (json!([{"passwords": ["swordfish"]}, "a swordfish"]), r#"[{"passwords":["T"]},"a T"]"#),
            (
                json!([{"headers.Cookie": "session=k7Hq2Zp9k7Hq2Zp9"}, "k7Hq2Zp9k7Hq2Zp9"]),
                r#"[{"headers.Cookie":"session=T"},"T"]"#,
            ),
            (json!(["DE89 3704 0044 0532 0130 00", "de89370400440532013000"]), r#"["T","T"]"#),
            (json!(["newAcMeClient", "acme_prod", "acmes"]), r#"["newTClient","T_prod","acmes"]"#),
            (json!([{"Bo@x.org": 1}, "a\\nbo@x.org"]), r#"[{"T":1},"a\\nT"]"#),
            (json!(["/home/zoë/a", "ZOE\u{308}_2", "zoës"]), r#"["/home/T/a","T_2","zoës"]"#),
        ] {
            let written = masked(1, texts.clone()).to_string();
            let token = any_token.find(&written).unwrap().as_str();
            assert_eq!(written.replace(token, "T"), expected);
            assert!(!masked(2, texts).to_string().contains(token), "a token must depend on the key");
        }
    }
}
