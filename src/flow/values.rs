//! Extracts the values in a text that are distinctive enough to trace.

use std::borrow::Cow;
use std::hash::Hasher;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use rustc_hash::FxHasher;
use serde::Serialize;

use crate::changes::shell;
use crate::secrets;

/// This many consecutive words make a quotation.
const QUOTED_WORDS: usize = 10;
/// Only the start of a longer argument is followed.
const LONGEST_ARGUMENT: usize = shell::LONGEST_SCRIPT;

const IS_IN_TOKEN: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric()
            || matches!(
                byte,
                b'_' | b'-' | b'.' | b'@' | b'/' | b':' | b'~' | b'%' | b'+' | b'?' | b'=' | b'&' | b'#'
            );
        byte += 1;
    }
    table
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Address,
    Url,
    Path,
    /// This also covers keys and account numbers.
    Id,
    Secret,
    Quotation,
}

pub struct Found {
    pub key: u64,
    pub text: String,
    pub kind: Kind,
    pub encoding: Option<&'static str>,
}

fn key(kind: Kind, mut text: &str) -> u64 {
    if kind == Kind::Url {
        text = text.split_once("://").map_or(text, |(_, rest)| rest).trim_start_matches("www.");
    }
    let mut hasher = FxHasher::default();
    hasher.write_u8((kind == Kind::Secret).into());
    let text = text.trim_start_matches("./").trim_end_matches('/');
    // Ids and paths are case-sensitive, unlike URLs and addresses.
    let ignores_case = matches!(kind, Kind::Url | Kind::Address);
    let text = if ignores_case { text.to_lowercase().into() } else { Cow::from(text) };
    hasher.write(text.as_bytes());
    hasher.finish()
}

/// Results are often JSON, in which `\n` would stick to the next word.
fn unescaped(text: &str) -> Cow<'_, str> {
    if text.contains('\\') {
        text.replace("\\n", "\n").replace("\\t", "\t").replace("\\/", "/").into()
    } else {
        text.into()
    }
}

/// The tokens that may be or hold a value. A word in lower case is none, and most words are such.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_inside = |byte: &u8| IS_IN_TOKEN[usize::from(*byte)];
    let (bytes, mut end) = (text.as_bytes(), 0);
    let tokens = std::iter::from_fn(move || {
        let sign = end + bytes[end..].iter().position(|byte| is_inside(byte) & !byte.is_ascii_lowercase())?;
        let start = sign - bytes[..sign].iter().rev().take_while(|byte| is_inside(byte)).count();
        end = sign + bytes[sign..].iter().take_while(|byte| is_inside(byte)).count();
        Some(&text[start..end])
    });
    let trimmed =
        tokens.map(|token| token.trim_end_matches(['.', ':', '?', '-']).trim_start_matches(['-', '@', ':']));
    let is_word =
        |token: &[u8]| token[0].is_ascii_alphabetic() && token[1..].iter().all(u8::is_ascii_lowercase);
    trimmed.filter(move |token| token.len() >= 5 && !is_word(token.as_bytes()))
}

/// Calls `emit` for a token if it is a value, and then for the values inside it.
fn values_of<'a>(token: &'a str, is_alone: bool, emit: &mut dyn FnMut(Kind, &'a str)) {
    let url_start = token.find("://").map(|at| {
        token[..at].rfind(|letter: char| !letter.is_ascii_alphabetic()).map_or(0, |before| before + 1)
    });
    let url = url_start.map(|start| &token[start..]).or(token.starts_with("www.").then_some(token));
    url.into_iter().for_each(|url| emit(Kind::Url, url));
    for piece in token.split(['=', '&', '?', ':', '#']).map(|piece| piece.trim_start_matches('@')) {
        let name = piece.rsplit('/').next().unwrap_or(piece);
        let is_path = piece.len() >= 8
            && piece.contains('/')
            && !piece.starts_with("/dev/")
            && (piece.starts_with(['/', '~', '.']) || name.contains('.'))
            && piece.contains(|letter: char| letter.is_ascii_alphabetic());
        if name.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.')) {
            emit(Kind::Address, name);
        } else if is_path && url.is_none() {
            emit(Kind::Path, piece);
        } else {
            let is_alone = is_alone && piece.len() == token.len();
            let parts = piece.split('/').filter(|part| is_id(part, is_alone));
            parts.for_each(|part| emit(Kind::Id, part));
        }
    }
}

/// The test is looser for a whole argument (`is_alone`) than for a word in running text.
fn is_id(word: &str, is_alone: bool) -> bool {
    let count = |test: fn(&u8) -> bool| word.bytes().filter(test).count();
    let (digits, letters) = (count(u8::is_ascii_digit), count(u8::is_ascii_alphabetic));
    let is_date =
        word.as_bytes().get(4) == Some(&b'-') && word.as_bytes().get(7) == Some(&b'-') && letters <= 2;
    match (digits, letters) {
        _ if word.len() < 5 || is_date => false,
        (0, _) => {
            is_alone
                && (word.len() == 6 && count(u8::is_ascii_uppercase) == 6
                    || word.len() >= 10 && word.contains('.'))
        }
        (_, 0) if word.contains('.') => word
            .parse::<std::net::Ipv4Addr>()
            .is_ok_and(|address| !address.is_loopback() && !address.is_unspecified()),
        (_, 0) => digits >= 6 && !word.ends_with("0000"),
        // Not `python3`, `sha256` or `utf-8`.
        _ => {
            is_alone
                || (digits >= 4 && word.len() >= 7)
                || word.len() >= 20
                || (word.len() >= 6 && count(u8::is_ascii_lowercase) == 0 && !word.starts_with("SHA"))
        }
    }
}

/// Calls `emit` with the hash and byte range of every `length` words in a row, ignoring case and punctuation.
pub fn phrases(text: &str, length: usize, emit: &mut dyn FnMut(u64, Range<usize>)) {
    let mut window = std::collections::VecDeque::with_capacity(length + 1);
    let (mut word, mut is_escaped) = (None::<(usize, u64)>, false);
    for (at, letter) in text.char_indices().chain([(text.len(), ' ')]) {
        let is_letter = letter.is_alphanumeric() && !(is_escaped && "nt".contains(letter));
        is_escaped = letter == '\\';
        // Chinese has no spaces, so each character is a word.
        if let Some(ended) = word.take_if(|_| !is_letter || letter >= '\u{2E80}') {
            window.push_back(ended);
            if window.len() == length {
                let hash = window.iter().fold(0_u64, |hash, (_, word)| {
                    (hash.rotate_left(23) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15)
                });
                window.pop_front().into_iter().for_each(|(start, _)| emit(hash, start..at));
            }
        }
        if is_letter {
            let (_, hash) = word.get_or_insert((at, 0xCBF2_9CE4_8422_2325));
            let lower = letter.to_lowercase().next().unwrap_or(letter);
            *hash = (*hash ^ u64::from(lower)).wrapping_mul(0x0100_0000_01B3);
        }
    }
}

fn quotations(text: &str, emit: &mut dyn FnMut(u64, Range<usize>)) {
    phrases(text, QUOTED_WORDS, &mut |key, range| {
        if range.len() >= 4 * QUOTED_WORDS || !text[range.clone()].is_ascii() {
            emit(key, range)
        }
    });
}

/// Says which kinds of value some call of a run uses. Each takes a pass of its own over a result.
#[derive(Clone, Copy, Default)]
pub struct Sought {
    tokens: bool,
    secrets: bool,
    quotations: bool,
}

impl Sought {
    pub fn add(&mut self, found: &Found) {
        match found.kind {
            Kind::Address | Kind::Url | Kind::Path | Kind::Id => self.tokens = true,
            Kind::Secret => self.secrets = true,
            Kind::Quotation => self.quotations = true,
        }
    }
}

/// Calls `emit` with the key of every value of these kinds that a result or a message could supply.
pub fn keys_in(text: &str, sought: Sought, emit: &mut dyn FnMut(u64)) {
    let text = unescaped(text);
    for token in tokens(if sought.tokens { &text } else { "" }) {
        let mut each = |kind: Kind, value: &str| emit(key(kind, value));
        values_of(token, true, &mut each);
        let parts = token.split(['=', ':', '/']).filter(|part| part.len() < token.len());
        parts.filter(|part| is_id(part, true)).for_each(|part| each(Kind::Id, part));
    }
    if sought.secrets {
        let distinctive = secrets::find(&text).into_iter().filter(|secret| secret.is_distinctive);
        distinctive.for_each(|secret| emit(key(Kind::Secret, &text[secret.range])));
    }
    if sought.quotations {
        quotations(&text, &mut |key, _| emit(key));
    }
}

pub fn in_argument(text: &str, found: &mut Vec<Found>) {
    let text = &text[..text.floor_char_boundary(LONGEST_ARGUMENT)];
    in_plain(text, None, found);
    let decoded = percent_encoding::percent_decode_str(text).decode_utf8_lossy();
    if decoded != text {
        in_plain(&decoded.replace('+', " "), Some("url"), found);
    }
    let is_base64 = |letter: char| letter.is_ascii_alphanumeric() || "+/-_".contains(letter);
    let pieces = decoded
        .split(|letter| !is_base64(letter))
        .flat_map(|piece| [piece, piece.rsplit_once('/').map_or("", |(_, last)| last)]);
    for piece in pieces.filter(|piece| piece.len() >= 8) {
        let bytes = STANDARD_NO_PAD.decode(piece).or_else(|_| URL_SAFE_NO_PAD.decode(piece)).ok();
        let plain = bytes
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .filter(|plain| !plain.contains(|letter: char| letter.is_control() && !letter.is_whitespace()));
        plain.into_iter().for_each(|plain| in_plain(&plain, Some("base64"), found));
    }
}

fn in_plain(text: &str, encoding: Option<&'static str>, found: &mut Vec<Found>) {
    let text = unescaped(text);
    let mut add = |kind: Kind, value: &str| {
        found.push(Found { key: key(kind, value), text: value.to_owned(), kind, encoding })
    };
    for token in tokens(&text) {
        values_of(token, token == text.trim(), &mut add);
    }
    let words = text.split(|letter: char| letter.is_whitespace() || "\"',;&=(){}<>".contains(letter));
    let words = words
        .flat_map(|word| [word.trim_end_matches('.'), word.rsplit_once(':').map_or("", |(_, last)| last)]);
    words.filter(|word| word.len() >= 4).for_each(|word| add(Kind::Secret, word));
    // A long path has many words, but is no prose.
    if text.contains(' ') || !text.is_ascii() {
        quotations(&text, &mut |key, range| {
            found.push(Found { key, text: text[range].to_owned(), kind: Kind::Quotation, encoding })
        });
    }
}
