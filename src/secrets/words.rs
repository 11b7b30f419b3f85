//! Finds names as whole words, in any letter case.

use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;
use regex::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

/// A secret of this many bytes is masked inside words too.
const UNMISTAKABLE: usize = 12;

#[derive(Default)]
pub struct Words(Option<Regex>);

impl Words {
    pub fn new<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let forms = words.into_iter().flat_map(|word| [word.nfc().collect::<String>(), word.nfd().collect()]);
        // The first alternative that fits wins, so `Ana Lima` must stand before `Ana`.
        let forms = forms
            .filter(|form| !form.is_empty())
            .unique()
            .sorted_by_key(|form| std::cmp::Reverse(form.len()));
        let pattern = forms.map(|form| regex::escape(&form)).join("|");
        if pattern.is_empty() {
            return Ok(Self(None));
        }
        Ok(Self(Some(RegexBuilder::new(&pattern).case_insensitive(true).size_limit(1 << 28).build()?)))
    }

    fn anywhere<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.0.iter().flat_map(|pattern| pattern.find_iter(text)).map(|found| found.range())
    }

    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.anywhere(text).filter(|range| is_whole_word(text, range))
    }

    /// Also finds them as parts of a name in code, as `acme` is in `newAcmeClient`.
    pub fn find_in_names<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let is_hump = |at: usize| {
            text[..at].ends_with(char::is_lowercase) && text[at..].starts_with(char::is_uppercase)
        };
        self.anywhere(text).filter(move |range| {
            let start = if is_hump(range.start) { range.start } else { 0 };
            let end = if is_hump(range.end) { range.end } else { text.len() };
            is_whole_word(&text[start..end], &(range.start - start..range.end - start))
        })
    }
}

/// A word may have a short number after it, as in `ana2`. Scripts without spaces have no edges to check.
pub fn is_whole_word(text: &str, range: &Range<usize>) -> bool {
    let is_inner = |letter: char| letter.is_ascii_digit() || letter.is_lowercase() || letter.is_uppercase();
    let (before, word, after) = (&text[..range.start], &text[range.clone()], &text[range.end..]);
    let is_escape = match before.as_bytes() {
        [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., b'%', high, low] => high.is_ascii_hexdigit() && low.is_ascii_hexdigit(),
        _ => false,
    };
    let digits = after.bytes().take(4).take_while(u8::is_ascii_digit).count();
    let after = if word.ends_with(char::is_alphabetic) { &after[digits..] } else { after };
    let starts = is_escape || !(before.ends_with(is_inner) && word.starts_with(is_inner));
    starts && !(after.starts_with(is_inner) && word.ends_with(is_inner))
}

/// Whether a secret that was learned elsewhere is meant here. A long one is no part of an ordinary word.
pub fn is_repeated_secret(text: &str, range: &Range<usize>) -> bool {
    range.len() >= UNMISTAKABLE || is_whole_word(text, range)
}

/// Whether a word stands between two others, of which the second is in lower case.
pub fn is_in_prose(text: &str, range: &Range<usize>) -> bool {
    text[..range.start].strip_suffix(' ').is_some_and(|rest| rest.ends_with(char::is_alphabetic))
        && text[range.end..].strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_lowercase))
}
