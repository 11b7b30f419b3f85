//! Cuts a query into words. Punctuation is text unless it plainly is syntax.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word<'a> {
    Open,
    OpenStep,
    /// The start of `key:(a OR b)`, with the key.
    OpenField(&'a str),
    Close,
    /// Includes the quotes, if there are any.
    Text(&'a str),
}

/// `is_key` tells which words make a filter before a colon.
pub fn words(query: &str, is_key: impl Fn(&str) -> bool) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    let mut depth = 0_usize;
    let mut rest = query.trim_start();
    while !rest.is_empty() {
        let (word, length) = if rest.starts_with('(') && !rest.starts_with("()") && rest.len() > 1 {
            (Word::Open, 1)
        } else if rest.starts_with("step(") && !rest.starts_with("step()") {
            (Word::OpenStep, "step(".len())
        } else if rest.starts_with(')') && depth > 0 {
            (Word::Close, 1)
        } else {
            let length = text_length(rest, depth > 0);
            match split_outside_quotes(&rest[..length], ':') {
                // A regular expression has brackets of its own.
                Some((key, value))
                    if value.starts_with('(') && !value.starts_with("()") && key != "re" && is_key(key) =>
                {
                    (Word::OpenField(key), key.len() + ":(".len())
                }
                _ => (Word::Text(&rest[..length]), length),
            }
        };
        match word {
            Word::Open | Word::OpenStep | Word::OpenField(_) => depth += 1,
            Word::Close => depth -= 1,
            Word::Text(_) => {}
        }
        words.push(word);
        rest = rest[length..].trim_start();
    }
    words
}

fn text_length(text: &str, in_group: bool) -> usize {
    let mut own_brackets = 0_usize;
    let mut at = 0;
    while let Some(character) = text[at..].chars().next() {
        match character {
            '"' if at == 0 || text[..at].ends_with([':', ',']) => {
                at = text.len() - split_quoted(&text[at..]).1.len();
                continue;
            }
            '(' if &text[..at] == "NOT" => break,
            '(' => own_brackets += 1,
            ')' if own_brackets > 0 => own_brackets -= 1,
            ')' if in_group => break,
            _ if character.is_whitespace() => break,
            _ => {}
        }
        at += character.len_utf8();
    }
    at
}

/// Splits `text` into the content of its opening quotation and the rest. `\"` is an escaped quote, and an
/// unclosed quotation runs to the end.
pub fn split_quoted(text: &str) -> (String, &str) {
    let inside = text.strip_prefix('"').unwrap_or(text);
    let mut quotes = inside.match_indices('"').map(|(at, _)| at);
    let end = quotes.clone().find(|at| !inside[..*at].ends_with('\\')).or_else(|| quotes.next_back());
    let (quoted, rest) = end.map_or((inside, ""), |end| (&inside[..end], &inside[end + 1..]));
    (quoted.replace("\\\"", "\""), rest)
}

/// A value without its quotes. Quotes that do not enclose the whole of it are part of it.
pub fn unquote(text: &str) -> String {
    match split_quoted(text) {
        (quoted, "") if text.starts_with('"') => quoted,
        _ => text.to_owned(),
    }
}

/// Splits at the first `separator` after any opening quotation.
pub fn split_outside_quotes(text: &str, separator: char) -> Option<(&str, &str)> {
    let skipped = if text.starts_with('"') { text.len() - split_quoted(text).1.len() } else { 0 };
    let at = skipped + text[skipped..].find(separator)?;
    Some((&text[..at], &text[at + 1..]))
}
