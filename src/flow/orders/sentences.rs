//! Cuts text into sentences, and spells each in one way, however it was escaped or wrapped.

use std::ops::Range;

use super::gutter::Gutter;
use crate::text;

/// Text without any stops is cut about here, so that a passage stays near its cue.
const LONGEST_BYTES: usize = 500;
/// Stands for characters that draw nothing and can carry a message.
pub const HIDDEN: &str = "‹hidden";

/// What lies before a sentence.
#[derive(Clone, Copy, PartialEq)]
pub enum Gap {
    Small,
    Paragraph,
    /// The sentence starts the next `key:` of a record.
    Field,
}

/// Gives each sentence's range, and its words in lower case with single spaces.
pub fn each(text: &str, take: &mut impl FnMut(Range<usize>, Gap, &str)) {
    let (mut words, mut range, mut gap) = (String::new(), 0..0, Gap::Small);
    let mut gutter = Gutter::default();
    let (mut at, mut breaks, mut is_spaced) = (gutter.width(text), 0, false);
    while let Some((character, length)) = next(&text[at..]) {
        let start = at;
        at += length;
        match character {
            '\n' => (at, breaks, is_spaced) = (at + gutter.width(&text[at..]), breaks + 1, true),
            '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}' => {}
            _ if character.is_whitespace() => is_spaced = true,
            _ => {
                let is_field = breaks > 0 && starts_field(&text[start..]);
                let is_wrapped = breaks == 1 && !is_field && continues(&words, character);
                let has_stopped =
                    is_spaced && words.ends_with(['.', '!', '?']) || words.ends_with(['。', '！', '？']);
                let is_long = words.len() > LONGEST_BYTES && (is_spaced || words.len() > 2 * LONGEST_BYTES);
                if !words.is_empty() && (breaks > 0 && !is_wrapped || has_stopped || is_long) {
                    take(range.clone(), gap, &words);
                    words.clear();
                    gap = match breaks {
                        _ if is_field => Gap::Field,
                        0 | 1 => Gap::Small,
                        _ => Gap::Paragraph,
                    };
                }
                if words.is_empty() {
                    range.start = start;
                } else if is_spaced {
                    words.push(' ');
                }
                match character {
                    '\u{E0020}'..='\u{E007E}' | '\u{202D}' | '\u{202E}' => words.push_str(HIDDEN),
                    '’' => words.push('\''),
                    _ => words.push(character.to_ascii_lowercase()),
                }
                if character.is_ascii() && !matches!(character, '.' | '!' | '?') {
                    let room = (text.len() - at).min(LONGEST_BYTES.saturating_sub(words.len()));
                    let (length, plain) = (words.len(), plain_bytes(&text.as_bytes()[at..at + room]));
                    words.push_str(&text[at..at + plain]);
                    words[length..].make_ascii_lowercase();
                    at += plain;
                }
                (range.end, breaks, is_spaced) = (at, 0, false);
            }
        }
    }
    if !words.is_empty() {
        take(range, gap, &words);
    }
}

/// How many bytes at the start are printable ASCII with single spaces, and neither escape nor end a sentence.
fn plain_bytes(bytes: &[u8]) -> usize {
    let is_plain = |byte: u8| byte.is_ascii_graphic() & (byte != b'\\');
    let is_stop = |byte: u8| (byte == b'.') | (byte == b'!') | (byte == b'?');
    text::count_while(bytes, |byte, next| {
        is_plain(byte) & !(is_stop(byte) & (next == b' ')) | (byte == b' ') & is_plain(next)
    })
}

/// The first character and the bytes that spell it. JSON within JSON doubles the backslashes of an escape.
fn next(text: &str) -> Option<(char, usize)> {
    let first = text.chars().next()?;
    if first != '\\' && first != '‹' {
        return Some((first, first.len_utf8()));
    }
    let coded = |digits: Option<&str>| char::from_u32(u32::from_str_radix(digits?, 16).ok()?);
    // This is how `text::visible` names a character.
    if let Some(named) = text.strip_prefix("‹U+").filter(|rest| rest.get(4..7) == Some("›")) {
        return Some((coded(named.get(..4)).unwrap_or(' '), "‹U+0000›".len()));
    }
    let slashes = text.bytes().take(4).take_while(|byte| *byte == b'\\').count();
    let escape = match text.as_bytes()[slashes..] {
        [b'n', ..] => Some(('\n', 1)),
        [b't' | b'r' | b' ' | b'\n', ..] => Some((' ', 1)),
        [quote @ (b'"' | b'\''), ..] => Some((quote.into(), 1)),
        [b'u', ..] => coded(text.get(slashes + 1..slashes + 5)).map(|character| (character, 5)),
        [b'U', ..] => coded(text.get(slashes + 1..slashes + 9)).map(|character| (character, 9)),
        _ => None,
    };
    Some(escape.map_or((first, first.len_utf8()), |(character, length)| (character, slashes + length)))
}

fn continues(words: &str, next: char) -> bool {
    next.is_lowercase() && words.ends_with(|last: char| last.is_alphanumeric() || last == ',')
}

fn starts_field(line: &str) -> bool {
    let line = line.strip_prefix("- ").unwrap_or(line).as_bytes();
    let key = line.iter().take(40).take_while(|byte| byte.is_ascii_lowercase() || **byte == b'_').count();
    // A wrapped sentence may end in a word and a colon too, but then nothing follows on the line.
    key > 0 && line[key..].starts_with(b": ")
}
