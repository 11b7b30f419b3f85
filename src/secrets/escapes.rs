//! Reads JSON's `\u00e9` as `é`, since a tool's result often holds JSON as text, and Python escapes by default.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// One character: a pair of surrogates, or a single unit.
static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)(\\+)u(?i:(d[89ab][0-9a-f]{2})\\+u(d[c-f][0-9a-f]{2})|([0-9a-f]{4}))").ok()
});

pub struct Unescaped<'a> {
    pub text: Cow<'a, str>,
    /// Where each escaped character ends: here, and in the source.
    ends: Vec<(usize, usize)>,
}

impl<'a> Unescaped<'a> {
    pub fn of(source: &'a str) -> Self {
        let (mut text, mut ends, mut done) = (String::new(), Vec::new(), 0);
        for escape in ESCAPE.iter().flat_map(|escape| escape.captures_iter(source)) {
            let units = escape.iter().skip(2).flatten();
            let units = units.filter_map(|unit| u16::from_str_radix(unit.as_str(), 16).ok());
            let Some(Ok(letter)) = char::decode_utf16(units).next() else { continue };
            // Each level of JSON doubles the backslashes, and those that are left over belong to a path.
            let (whole, backslashes) = (escape.get_match(), escape[1].len());
            text += &source[done..whole.start() + backslashes - (1 << backslashes.trailing_zeros())];
            text.push(letter);
            done = whole.end();
            ends.push((text.len(), done));
        }
        Self { text: if ends.is_empty() { source.into() } else { (text + &source[done..]).into() }, ends }
    }

    pub fn in_source(&self, range: Range<usize>) -> Range<usize> {
        let offset = |at: usize| {
            let before = &self.ends[..self.ends.partition_point(|(end, _)| *end <= at)];
            before.last().map_or(at, |(end, in_source)| in_source + at - end)
        };
        offset(range.start)..offset(range.end)
    }
}
