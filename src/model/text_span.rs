//! Defines a span: some words that a person points to, with a code or a comment.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The field of spans in a run's steps.
pub const SPANS: &str = "spans";
/// The field of replies. A reply is a span whose words come from somebody's comment.
pub const REPLIES: &str = "replies";
pub const FLAG_REASON: &str = "flag_reason";
/// A span may have this many characters.
pub const LONGEST_SPAN: usize = 5_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TextSpan {
    pub quote: String,
    /// How often the same words stand earlier in the step.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub earlier: usize,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub code: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub comment: String,
    /// A reply has a time, which orders a conversation.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub time: String,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl fmt::Display for TextSpan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "“{}”", crate::text::one_line(&self.quote, 60))?;
        let said = [(" ", &self.code), (": ", &self.comment)];
        said.iter()
            .filter(|(_, words)| !words.is_empty())
            .try_for_each(|(gap, words)| write!(formatter, "{gap}{words}"))
    }
}
