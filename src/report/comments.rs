//! Shows people's comments with their replies.

use super::{Block, Line, span};
use crate::config::Tone;
use crate::labels::Comment;
use crate::text;

/// The replies to a comment, a line each. `name` says what to call their authors.
fn replies(comment: &Comment<'_>, name: impl Fn(&str) -> String) -> Vec<Line> {
    let line = |(author, reply): &(&str, &crate::model::TextSpan)| {
        vec![
            span(Tone::Muted, format!("  ↳ {} ", name(author))),
            span(Tone::Reasoning, text::one_line(&reply.comment, 4_000)),
        ]
    };
    comment.replies.iter().map(line).collect()
}

/// A comment with its author and its place, and then its replies.
pub fn thread(comment: &Comment<'_>, name: impl Fn(&str) -> String) -> Vec<Block> {
    let place = match comment.step {
        Some(step) => format!(" on step {step}"),
        None if comment.is_flag => " flagged the run".to_owned(),
        None => String::new(),
    };
    let start = vec![
        span(Tone::Reasoning, "◆ "),
        span(Tone::Muted, format!("{}{place}: ", name(comment.author))),
        span(Tone::Reasoning, text::one_line(comment.text, 4_000)),
    ];
    [Block::hanging(2, start)]
        .into_iter()
        .chain(replies(comment, name).into_iter().map(|line| Block::hanging(4, line)))
        .collect()
}
