//! Splits text into lossless tokens, so that a phrase of tokens matches exactly where the text does.
//!
//! A token is a word or a mark: any other one character, be it punctuation, CJK or the line break around a
//! text. A mark keeps the space on either side of it. A space between two words is implied.

const IS_ASCII_IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric();
        byte += 1;
    }
    table
};

pub struct Tokens<'a> {
    text: &'a str,
    at: usize,
}

/// The tokens of folded text.
pub fn tokens(text: &str) -> Tokens<'_> {
    Tokens { text, at: 0 }
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(is_in_word)
}

fn is_in_word(character: char) -> bool {
    // Scripts that are written without spaces would make whole sentences one term.
    let is_unspaced = || matches!(character, '\u{E00}'..='\u{EFF}' | '\u{2E80}'..='\u{D7FF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..);
    character.is_ascii_alphanumeric()
        || (!character.is_ascii() && !is_unspaced() && regex_syntax::is_word_character(character))
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<Self::Item> {
        let bytes = self.text.as_bytes();
        let space_before = usize::from(bytes.get(self.at) == Some(&b' '));
        let start = self.at + space_before;
        let rest = &self.text[start..];
        let first = rest.chars().next()?;
        if is_in_word(first) {
            // Most words are ASCII, and need no decoding.
            let ascii = rest.bytes().take_while(|byte| IS_ASCII_IN_WORD[usize::from(*byte)]).count();
            let rest = &rest[ascii..];
            self.at = start + ascii + rest.find(|character| !is_in_word(character)).unwrap_or(rest.len());
            return Some(&self.text[start..self.at]);
        }
        self.at = start + first.len_utf8();
        let space_after = usize::from(bytes.get(self.at) == Some(&b' '));
        Some(&self.text[start - space_before..self.at + space_after])
    }
}
