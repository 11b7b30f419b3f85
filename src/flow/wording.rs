//! Spells a text as bare words, so that a value is found in it however it was quoted, escaped or wrapped.

use super::orders;

/// Lower-case words, each with a space before and after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Wording(String);

impl Default for Wording {
    fn default() -> Self {
        Self(" ".to_owned())
    }
}

impl Wording {
    pub fn of(text: &str) -> Self {
        let mut wording = Self::default();
        wording.add(text);
        wording
    }

    pub fn add(&mut self, text: &str) {
        orders::each_sentence(text, |_, sentence| {
            let words = sentence.split(|letter: char| !letter.is_alphanumeric());
            // An address is the same with or without these.
            for word in words.filter(|word| !["", "http", "https", "www"].contains(word)) {
                for letter in word.chars().flat_map(char::to_lowercase) {
                    // Chinese has no spaces, so each character is a word.
                    let stands_alone = letter >= '\u{2E80}';
                    self.end_word(stands_alone);
                    self.0.push(letter);
                    self.end_word(stands_alone);
                }
                self.end_word(true);
            }
        });
    }

    fn end_word(&mut self, is_due: bool) {
        if is_due && !self.0.ends_with(' ') {
            self.0.push(' ');
        }
    }

    pub fn as_str(&self) -> &str {
        self.0.trim()
    }

    pub fn holds(&self, part: &Self) -> bool {
        !part.as_str().is_empty() && self.0.contains(&part.0)
    }

    /// Whether a word is here, perhaps with an ending: `reserve` is in `reservation`, but `add` is not in `address`.
    pub fn has_form_of(&self, word: &str) -> bool {
        const ENDINGS: [&str; 11] = ["", "e", "s", "es", "ed", "ing", "ion", "ation", "ations", "ment", "al"];
        let stem = word.trim_end_matches(['e', 's']);
        let mut starts = self.0.match_indices(stem).filter(|(at, _)| self.0[..*at].ends_with(' '));
        stem.len() > 1
            && starts.any(|(at, _)| {
                let found = self.0[at..].split(' ').next().unwrap_or_default();
                found == word || found.strip_prefix(stem).is_some_and(|ending| ENDINGS.contains(&ending))
            })
    }

    /// Whether this many words in a row stand in both.
    pub fn shares(&self, other: &Self, length: usize) -> bool {
        let spaces: Vec<usize> = other.0.match_indices(' ').map(|(at, _)| at).collect();
        spaces.windows(length + 1).any(|row| self.0.contains(&other.0[row[0]..=row[length]]))
    }
}
