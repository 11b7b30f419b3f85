//! Tells whether a text of the source is among the texts of a run, however a reader has cut, joined or unescaped it.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

const LONGEST_TAG: usize = 40;

/// Most texts are taken over whole, so the words are gathered only if one is not.
#[derive(Default)]
pub struct Texts<'a> {
    whole: FxHashSet<&'a str>,
    words: OnceCell<FxHashSet<&'a str>>,
}

impl<'a> Texts<'a> {
    pub fn add(&mut self, text: &'a str) {
        self.whole.insert(text);
    }

    pub fn has_whole(&self, text: &str) -> bool {
        self.whole.contains(text)
    }

    /// A reader may drop tags, keys and headings, so a quarter of the words may be missing.
    pub fn hold(&self, text: &str) -> bool {
        if self.has_whole(text) {
            return true;
        }
        let known =
            self.words.get_or_init(|| self.whole.iter().flat_map(|text| words(text)).flatten().collect());
        let (mut all, mut missing) = (0, 0);
        for spellings in words(text).filter(|[word, _]| !is_tag(text, word) && !is_key(text, word)) {
            all += 1;
            missing += usize::from(!spellings.iter().any(|word| known.contains(word)));
        }
        missing * 4 <= all
    }
}

/// Each word, and the word without its first letter if that may be part of an escape such as `\n`.
fn words(text: &str) -> impl Iterator<Item = [&str; 2]> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).map(move |word| {
        let is_escaped = before(text, word).ends_with('\\');
        [word, word.get(1..).filter(|_| is_escaped).unwrap_or(word)]
    })
}

/// `word` is a slice of `text`.
fn before<'a>(text: &'a str, word: &str) -> &'a str {
    &text[..word.as_ptr().addr() - text.as_ptr().addr()]
}

fn is_key(text: &str, word: &str) -> bool {
    text[before(text, word).len() + word.len()..].starts_with("\":")
}

fn is_tag(text: &str, word: &str) -> bool {
    let before = before(text, word);
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_TAG))..];
    let name = near.trim_end_matches(|letter: char| letter.is_ascii_alphabetic() || "_-".contains(letter));
    name.ends_with('<') || name.ends_with("</")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_held_whole_joined_escaped_or_without_its_tags() {
        let mut texts = Texts::default();
        ["one two\nthree", r#"{"said": "four\nfive"}"#, "C:\\new"]
            .into_iter()
            .for_each(|text| texts.add(text));
        for (text, is_held) in [
            ("three", true),
            ("four\nfive", true),
            ("<user_query>one two</user_query>", true),
            (r"C:\\new", true),
            (r#"<call>{"name": "one"}</call>"#, true),
            ("", true),
            ("six", false),
            ("one two six", false),
        ] {
            assert_eq!(texts.hold(text), is_held, "{text}");
        }
    }
}
