//! Splits text into lossless tokens, so that a phrase of tokens matches exactly where the text does.
//!
//! A token is a word or a mark: any other one character, be it punctuation, CJK or the line break around a
//! text. A mark keeps the space on either side of it. A space between two words is implied.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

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

#[derive(Clone, Default)]
pub struct ExactTokenizer(Token);

pub struct ExactStream<'a> {
    tokens: Tokens<'a>,
    token: &'a mut Token,
}

impl Tokenizer for ExactTokenizer {
    type TokenStream<'a> = ExactStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> ExactStream<'a> {
        self.0.reset();
        ExactStream { tokens: tokens(text), token: &mut self.0 }
    }
}

impl TokenStream for ExactStream<'_> {
    fn advance(&mut self) -> bool {
        let Some(text) = self.tokens.next() else { return false };
        // `reset` sets the position to `usize::MAX`, so the first token wraps to 0.
        self.token.position = self.token.position.wrapping_add(1);
        text.clone_into(&mut self.token.text);
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
