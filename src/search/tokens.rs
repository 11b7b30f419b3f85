//! Tokens that lose nothing: every word, punctuation mark and CJK character is one, and keeps the
//! space on either side of it. So a row of tokens matches exactly where the text does.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

pub struct Tokens<'a> {
    text: &'a str,
    at: usize,
    position: usize,
}

/// The tokens of folded text, each with its position.
pub fn tokens(text: &str) -> Tokens<'_> {
    Tokens { text, at: 0, position: 0 }
}

pub fn is_in_word(character: char) -> bool {
    // Scripts that are written without spaces would make whole sentences one term.
    let is_unspaced = matches!(character, '\u{E00}'..='\u{EFF}' | '\u{2E80}'..='\u{D7FF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..);
    character.is_ascii_alphanumeric()
        || (!character.is_ascii() && !is_unspaced && character.is_alphanumeric())
}

impl<'a> Iterator for Tokens<'a> {
    type Item = (usize, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let bytes = self.text.as_bytes();
        while let Some(gap @ (b' ' | b'\n')) = bytes.get(self.at) {
            // The skipped position keeps a match from running on into the next text.
            self.position += usize::from(*gap == b'\n');
            self.at += 1;
        }
        let start = self.at;
        let rest = &self.text[start..];
        let first = rest.chars().next()?;
        let word_length = || rest.find(|character| !is_in_word(character)).unwrap_or(rest.len());
        self.at += if is_in_word(first) { word_length() } else { first.len_utf8() };
        self.position += 1;
        let space_before = usize::from(start > 0 && bytes[start - 1] == b' ');
        let space_after = usize::from(bytes.get(self.at) == Some(&b' '));
        Some((self.position - 1, &self.text[start - space_before..self.at + space_after]))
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
        let Some((position, text)) = self.tokens.next() else { return false };
        self.token.position = position;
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
