//! Works out which terms of a segment can match each token of a literal.

use anyhow::Result;
use tantivy::InvertedIndexReader;
use tantivy::postings::TermInfo;

use super::parts::Part;
use super::postings::Slot;
use super::tokens::{is_word, tokens};
use super::vocabulary::Vocabulary;

/// The bytes that a mark can start with: all but ASCII digits and lower-case letters.
const MARK_STARTS: [(u8, u8); 3] = [(0, b'0'), (b':', b'a'), (b'{', u8::MAX)];

/// Folded text to look for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Literal {
    pub text: String,
    /// Whether no ASCII letter or digit may precede the text.
    pub starts_word: bool,
    /// Whether no ASCII letter or digit may follow the text.
    pub ends_word: bool,
    /// Whether nothing that a regex counts as part of a word may stand on either side of the text.
    pub is_whole_word: bool,
}

pub struct Terms<'a> {
    pub field: &'a InvertedIndexReader,
    pub vocabulary: &'a Vocabulary,
    pub part: Part,
}

impl Literal {
    pub fn anywhere(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The allowed terms for each token. Empty if the part cannot contain the literal.
    pub fn slots(&self, terms: &Terms<'_>) -> Result<Vec<Slot>> {
        let tokens: Vec<&str> = tokens(&self.text).collect();
        let (space_before, space_after) = (self.text.starts_with(' '), self.text.ends_with(' '));
        let mut slots = Vec::new();
        for (index, token) in (1..).zip(&tokens) {
            // The literal can start and end in the middle of a term.
            let is_open = [index == 1 && !space_before, index as usize == tokens.len() && !space_after];
            let is_open = is_open.map(|is_open| is_open && !self.is_whole_word);
            let terms = if is_word(token) {
                self.words(terms, token, is_open)?
            } else {
                terms.marks(token, is_open)?
            };
            if terms.is_empty() {
                return Ok(Vec::new());
            }
            slots.push(Slot { index, terms, is_forbidden: false });
        }
        // Spaces beside words are not indexed, so forbid a neighbouring mark that has no space.
        let spoils =
            |end: char| if self.is_whole_word { regex_syntax::is_word_character(end) } else { end != ' ' };
        if (space_before || self.is_whole_word) && tokens.first().is_some_and(|token| is_word(token)) {
            let terms = terms.marks_where(|mark| mark.ends_with(spoils))?;
            slots.push(Slot { index: 0, terms, is_forbidden: true });
        }
        if (space_after || self.is_whole_word) && tokens.last().is_some_and(|token| is_word(token)) {
            let terms = terms.marks_where(|mark| mark.starts_with(spoils))?;
            slots.push(Slot { index: u32::try_from(tokens.len() + 1)?, terms, is_forbidden: true });
        }
        Ok(slots)
    }

    fn words(&self, terms: &Terms<'_>, token: &str, is_open: [bool; 2]) -> Result<Vec<TermInfo>> {
        if is_open == [false; 2] {
            return terms.known([token]);
        }
        let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| !byte.is_ascii_alphanumeric());
        let (starts_word, ends_word) = (is_open[0] && self.starts_word, is_open[1] && self.ends_word);
        let has_edges = |term: &&[u8]| {
            let fits = |at: usize| {
                term[at..].starts_with(token.as_bytes())
                    && (!starts_word || is_edge(term[..at].last()))
                    && (!ends_word || is_edge(term.get(at + token.len())))
            };
            !(starts_word || ends_word) || (0..term.len()).any(fits)
        };
        if !is_open[0] && !ends_word {
            return terms.starting_with(token);
        }
        let [start, end] = is_open.map(|is_open| if is_open { "" } else { "\n" });
        let holding = terms.vocabulary.words_holding(terms.part, &format!("{start}{token}{end}"))?;
        terms.known(holding.into_iter().filter(has_edges))
    }
}

impl Terms<'_> {
    fn known(&self, spellings: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Vec<TermInfo>> {
        let found = spellings.into_iter().filter_map(|term| self.field.terms().get(term).transpose());
        Ok(found.collect::<Result<_, _>>()?)
    }

    /// The terms for a punctuation mark. On an open side, a term may have a space or none.
    fn marks(&self, token: &str, is_open: [bool; 2]) -> Result<Vec<TermInfo>> {
        let spaces = |side: usize| ["", " "].into_iter().take(1 + usize::from(is_open[side]));
        self.known(spaces(0).flat_map(|before| spaces(1).map(move |after| format!("{before}{token}{after}"))))
    }

    fn starting_with(&self, start: &str) -> Result<Vec<TermInfo>> {
        // The byte 0xFF never occurs in UTF-8, so it sorts after every term with this prefix.
        self.between(start.as_bytes(), &[start.as_bytes(), &[u8::MAX]].concat(), |_| true)
    }

    fn marks_where(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<TermInfo>> {
        let is_such = |term: &[u8]| str::from_utf8(term).is_ok_and(|term| !is_word(term) && is_wanted(term));
        let ranges = MARK_STARTS.iter().map(|(from, to)| self.between(&[*from], &[*to], is_such));
        Ok(ranges.collect::<Result<Vec<_>>>()?.concat())
    }

    fn between(&self, from: &[u8], to: &[u8], is_wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<TermInfo>> {
        let (mut terms, mut found) = (self.field.terms().range().ge(from).lt(to).into_stream()?, Vec::new());
        while terms.advance() {
            found.extend(is_wanted(terms.key()).then(|| terms.value().clone()));
        }
        Ok(found)
    }
}
