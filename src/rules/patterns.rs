//! Matches commands, paths, hosts and recipients against a rule's patterns.

use regex::Regex;
use serde::Deserialize;

/// Whether a whole value fits a pattern in any letter case, with `*` for any text.
fn fits(pattern: &str, value: &str) -> bool {
    crate::text::fits_wildcards(&pattern.to_lowercase(), &value.to_lowercase())
}

pub fn fits_any(patterns: &[impl AsRef<str>], value: &str) -> bool {
    patterns.iter().any(|pattern| fits(pattern.as_ref(), value))
}

/// A rule's `runs`, `changes`, `reads` or `contacts`, where `re:` starts a regular expression and `!` an exception.
#[derive(Debug, Default, Deserialize)]
pub struct Patterns(Vec<Pattern>);

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern {
    is_exception: bool,
    text: String,
    regex: Option<Regex>,
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(written: String) -> Result<Self, regex::Error> {
        let text = written.strip_prefix('!').unwrap_or(&written);
        let regex =
            text.strip_prefix("re:").map(|whole| Regex::new(&format!("^(?s:{whole})$"))).transpose()?;
        Ok(Self { is_exception: written.starts_with('!'), text: text.to_owned(), regex })
    }
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether some spelling of a value fits a pattern, and none fits an exception.
    pub fn fit(&self, spellings: &[impl AsRef<str>]) -> bool {
        let holds = |pattern: &Pattern| {
            let mut values = spellings.iter().map(AsRef::as_ref);
            values.any(|value| match &pattern.regex {
                Some(regex) => regex.is_match(value),
                None => fits(&pattern.text, value),
            })
        };
        let any =
            |is_exception| self.0.iter().filter(|pattern| pattern.is_exception == is_exception).any(holds);
        any(false) && !any(true)
    }
}
