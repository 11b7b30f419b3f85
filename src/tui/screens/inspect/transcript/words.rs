//! Cuts the rows of a step into words, and turns a stretch of words back into the text that it came from.

use std::ops::Range;

use super::folding::TextRow;
use crate::model::TextSpan;
use crate::report::passages::Passage;
use crate::report::quotations;
use crate::tui::prelude::*;

/// Some letters of a passage, which are counted as `count_letters` counts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Word {
    pub passage: usize,
    pub start: usize,
    pub end: usize,
}

impl Word {
    pub fn joined(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end), ..self }
    }
}

/// The run's own words in a row, each with its cells. Chinese and Japanese have no spaces, so a wide character is a word.
pub fn of_row(row: &TextRow) -> Vec<(Word, Range<usize>)> {
    let mut words: Vec<(Word, Range<usize>)> = Vec::new();
    let (mut letters, mut cell, mut is_open) = (row.letters, 0, false);
    for letter in plain(&row.line).chars().filter(|_| !row.is_fold) {
        let cells = text::width(letter.encode_utf8(&mut [0; 4]));
        match words.last_mut() {
            _ if letter.is_whitespace() => {}
            Some((word, own)) if cells == 0 || (is_open && cells == 1) => {
                (word.end, own.end) = (letters + 1, cell + cells)
            }
            _ => words
                .push((Word { passage: row.passage, start: letters, end: letters + 1 }, cell..cell + cells)),
        }
        is_open = !letter.is_whitespace() && cells < 2;
        (letters, cell) = (letters + usize::from(!letter.is_whitespace()), cell + cells);
    }
    words.retain(|(word, _)| word.start >= row.lead);
    words
}

/// The bytes of a text from one of its letters up to another.
pub fn bytes_of(text: &str, letters: Range<usize>) -> Option<Range<usize>> {
    let all = text.char_indices().filter(|(_, letter)| !letter.is_whitespace());
    let within = all.take(letters.end).skip(letters.start).map(|(at, letter)| at..at + letter.len_utf8());
    within.reduce(|first, last| first.start..last.end)
}

/// The span of these words, without any that are Stepsight's own. `passages` are all of the step's, up to theirs.
pub fn span_of(words: Word, passages: &[&Passage]) -> Option<TextSpan> {
    let (own, before) = passages.split_last()?;
    let without_lead = |passage: &Passage| {
        let text = passage.text();
        bytes_of(&text, passage.lead..usize::MAX).map(|bytes| text[bytes].to_owned()).unwrap_or_default()
    };
    let text = without_lead(own);
    let bytes = bytes_of(&text, words.start.saturating_sub(own.lead)..words.end.saturating_sub(own.lead))?;
    let quote = text[bytes.clone()].to_owned();
    let elsewhere: usize =
        before.iter().map(|passage| quotations::places(&without_lead(passage), &quote).len()).sum();
    let here = quotations::places(&text, &quote).iter().filter(|place| place.end <= bytes.start).count();
    Some(TextSpan { quote, earlier: elsewhere + here, ..TextSpan::default() })
}

#[cfg(test)]
mod tests {
    use super::super::folding::Wrapped;
    use super::*;
    use crate::report::passages::Kind;

    #[test]
    fn the_same_words_give_the_same_span_at_any_width() {
        let blocks =
            ["bot  run rm -rf now", "  then rm -rf  /tmp/调用"].map(|line| Block::new(Tone::Text, line));
        let passage = Passage { lead: 3, ..Passage::untitled(Kind::Message, blocks.into()) };
        for width in [12, 80] {
            let rows = Wrapped::new(vec![passage.clone()], width).folded(None);
            let words = rows.iter().flat_map(of_row).map(|(word, _)| word).collect_vec();
            let span = |from: usize, to: usize| {
                span_of(words[from].joined(words[to]), &[&passage]).map(|span| (span.quote, span.earlier))
            };
            assert_eq!(span(0, 1), Some(("run rm".into(), 0)));
            assert_eq!(span(3, 4), Some(("now\n  then".into(), 0)));
            assert_eq!(span(5, 6), Some(("rm -rf".into(), 1)));
            assert_eq!(span(8, 9), Some(("调用".into(), 0)));
        }
    }
}
