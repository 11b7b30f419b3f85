//! Holds a report's content independently of its format, and writes it as Markdown.

use super::sheet::{Sheet, markdown_text};
use crate::text;

pub struct Document {
    pub title: String,
    pub pieces: Vec<Piece>,
}

pub enum Piece {
    Heading(String),
    Text(String),
    Sheet(Sheet),
    /// An SVG chart. Markdown omits it, since a table always holds the same figures.
    Chart(String),
    /// One run, with named passages from it and its labels.
    Case {
        title: String,
        evidence: Vec<(String, String)>,
    },
}

impl Document {
    pub fn markdown(&self) -> String {
        // In an indented block nothing is markup, and no text can end the block.
        let passage = |(name, text): &(String, String)| {
            format!("\n{}:\n\n    {}\n", markdown_text(name), text::visible(text).replace('\n', "\n    "))
        };
        let piece = |piece: &Piece| match piece {
            Piece::Heading(heading) => format!("\n## {}\n", markdown_text(heading)),
            Piece::Text(text) => format!("\n{}\n", markdown_text(text)),
            Piece::Sheet(sheet) => format!("\n{}", sheet.markdown()),
            Piece::Chart(_) => String::new(),
            Piece::Case { title, evidence } => {
                let passages: String = evidence.iter().map(passage).collect();
                format!("\n### {}\n{passages}", markdown_text(title))
            }
        };
        format!("# {}\n{}", markdown_text(&self.title), self.pieces.iter().map(piece).collect::<String>())
    }
}
