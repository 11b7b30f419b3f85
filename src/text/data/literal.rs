//! Reads JSON, JSON Lines, and Python's way of printing lists and dictionaries.

use std::borrow::Cow;

use super::tree::{MAX_DEPTH, Node};

const WORDS: [&str; 6] = ["true", "false", "null", "True", "False", "None"];

pub fn parse(text: &str) -> Option<Node<'_>> {
    let mut reader = Reader(text.trim());
    // Quotes around a text without escapes are its own.
    let is_encoded = reader.0.starts_with('"') && reader.0.contains('\\');
    if !is_encoded && !reader.0.starts_with(['{', '[']) {
        return None;
    }
    let mut lines = vec![reader.value(0)?];
    while reader.0.starts_with(['\r', '\n']) && reader.0.trim_start().starts_with('{') {
        lines.push(reader.value(0)?);
    }
    let whole = if lines.len() == 1 { lines.pop() } else { Some(Node::List(lines)) };
    whole.filter(|_| reader.0.is_empty())
}

/// A string's text, or the data that it holds in turn.
pub fn quoted(text: Cow<'_, str>, depth: usize) -> Node<'_> {
    let mut reader = Reader(text.trim());
    let inner = reader.0.starts_with(['{', '[']).then(|| reader.value(depth + 1)).flatten();
    match inner.filter(|_| reader.0.is_empty()).map(Node::into_owned) {
        Some(inner) => inner,
        None => Node::Quoted(text),
    }
}

/// Holds what is still to be read.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn takes(&mut self, sign: char) -> bool {
        self.0 = self.0.trim_ascii_start();
        self.0.strip_prefix(sign).map(|rest| self.0 = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Node<'a>> {
        if depth > MAX_DEPTH {
            None
        } else if self.takes('[') {
            self.until(']', |reader| reader.value(depth + 1)).map(Node::List)
        } else if self.takes('{') {
            let member = |reader: &mut Self| {
                let key = reader.string().or_else(|| reader.bare())?;
                Some((key, reader.takes(':').then(|| reader.value(depth + 1))??))
            };
            self.until('}', member).map(Node::Map)
        } else {
            self.string().map(|text| quoted(text, depth)).or_else(|| self.bare().map(Node::Bare))
        }
    }

    fn until<T>(&mut self, end: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.takes(end) {
            if !items.is_empty() && !self.takes(',') {
                return None;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn bare(&mut self) -> Option<Cow<'a, str>> {
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let (word, rest) = self.0.split_at(self.0.bytes().take_while(is_part).count());
        self.0 = rest;
        (WORDS.contains(&word) || word.parse::<f64>().is_ok()).then_some(word.into())
    }

    /// Reads nothing unless it reads a whole string.
    fn string(&mut self) -> Option<Cow<'a, str>> {
        self.0 = self.0.trim_ascii_start();
        let quote = self.0.bytes().next().filter(|first| b"\"'".contains(first))?;
        let (mut rest, mut decoded) = (&self.0[1..], String::new());
        loop {
            let (plain, after) = rest.split_at(memchr::memchr2(quote, b'\\', rest.as_bytes())?);
            if !after.starts_with('\\') {
                self.0 = &after[1..];
                return Some(if decoded.is_empty() { plain.into() } else { (decoded + plain).into() });
            }
            decoded.push_str(plain);
            let (character, length) = escape(after)?;
            decoded.push(character);
            rest = &after[length..];
        }
    }
}

/// The character for the escape that starts a text, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let number = |start: usize, digits: usize| {
        text.get(start..start + digits)?
            .chars()
            .try_fold(0, |number, digit| Some(number << 4 | digit.to_digit(16)?))
    };
    let coded = |digits: usize| Some((char::from_u32(number(2, digits)?)?, 2 + digits));
    let character = match *text.as_bytes().get(1)? {
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\x08',
        b'f' => '\x0c',
        same @ (b'"' | b'\'' | b'\\' | b'/') => same.into(),
        b'x' => return coded(2),
        b'U' => return coded(8),
        b'u' => {
            let high = number(2, 4)? as u16;
            let pair = || {
                let low = number(8, 4).filter(|_| text[6..].starts_with("\\u"))? as u16;
                Some((char::decode_utf16([high, low]).next()?.ok()?, 12))
            };
            // Half a pair is no character, so it stays as it is written.
            return coded(4).or_else(pair).or(Some(('\\', 1)));
        }
        _ => return None,
    };
    Some((character, 2))
}
