//! Reads a text as it shows: without a terminal's colour codes, and with JSON's `\u00e9` as `é`. A tool's result often
//! holds JSON as text, and Python escapes by default.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// A code for the terminal, raw or as JSON and source code write it.
const CODE: &str = r"(?:\x1b|\\+(?:u001[bB]|x1[bB]|033|e))(?:\[[0-9;:?]*[A-Za-z]|\(B)";

/// A row of codes, or one character: a pair of surrogates, or a single unit.
static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let letter = r"(\\+)u(?i:(d[89ab][0-9a-f]{2})\\+u(d[c-f][0-9a-f]{2})|([0-9a-f]{4}))";
    Regex::new(&format!("(?-u)(?:{CODE})+|{letter}")).ok()
});
static ANY_CODE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(CODE).ok());

pub fn has_colours(text: &str) -> bool {
    ANY_CODE.as_ref().is_some_and(|code| code.is_match(text))
}

pub struct Unescaped<'a> {
    pub text: Cow<'a, str>,
    /// What stands here for each escape, and where that escape ends in the source.
    escapes: Vec<(Range<usize>, usize)>,
    /// Whether a code stood between two letters or digits.
    has_seam: bool,
}

impl<'a> Unescaped<'a> {
    pub fn of(source: &'a str) -> Self {
        Self::with_seams_as("", source)
    }

    /// A colour may start inside a value, as `grep`'s does, or be all that parts it from a word. A text with a code
    /// between two letters is therefore read in both ways.
    pub fn readings(source: &'a str) -> impl Iterator<Item = Self> {
        let joined = Self::of(source);
        let parted = joined.has_seam.then(|| Self::with_seams_as(" ", source));
        [joined].into_iter().chain(parted)
    }

    fn with_seams_as(seam: &str, source: &'a str) -> Self {
        let (mut text, mut escapes, mut done, mut has_seam) = (String::new(), Vec::new(), 0, false);
        for escape in ESCAPE.iter().flat_map(|escape| escape.captures_iter(source)) {
            let (whole, mut bytes) = (escape.get_match(), [0; 4]);
            let shown: &str = if let Some(backslashes) = escape.get(1).map(|row| row.len()) {
                let units = escape.iter().skip(2).flatten();
                let units = units.filter_map(|unit| u16::from_str_radix(unit.as_str(), 16).ok());
                let Some(Ok(letter)) = char::decode_utf16(units).next() else { continue };
                // Each level of JSON doubles the backslashes, and those that are left over belong to a path.
                text += &source[done..whole.start() + backslashes - (1 << backslashes.trailing_zeros())];
                letter.encode_utf8(&mut bytes)
            } else {
                text += &source[done..whole.start()];
                let is_seam = text.ends_with(char::is_alphanumeric)
                    && source[whole.end()..].starts_with(char::is_alphanumeric);
                has_seam |= is_seam;
                if is_seam { seam } else { "" }
            };
            done = whole.end();
            escapes.push((text.len()..text.len() + shown.len(), done));
            text += shown;
        }
        let text = if escapes.is_empty() { source.into() } else { (text + &source[done..]).into() };
        Self { text, escapes, has_seam }
    }

    /// The codes at both ends of the range stay outside it.
    pub fn in_source(&self, range: Range<usize>) -> Range<usize> {
        let offset = |at: usize, passed: usize| {
            self.escapes[..passed].last().map_or(at, |(here, end)| end + at.saturating_sub(here.end))
        };
        let start = offset(range.start, self.escapes.partition_point(|(here, _)| here.end <= range.start));
        let end = offset(range.end, self.escapes.partition_point(|(here, _)| here.start < range.end));
        start..end.max(start)
    }
}
