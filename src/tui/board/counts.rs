//! Holds figures as rows of text, in which the cursor can select the counts.

use crate::tui::prelude::*;

/// The row and the column of a count among `Counted::counts`.
pub type Cell = (usize, usize);
/// Some text on a line, with the cell of the count that it shows, if any.
pub type Piece = (Line, Option<Cell>);

pub struct Count<'a> {
    pub label: &'a str,
    pub title: String,
    pub runs: &'a [RunIndex],
}

pub trait Counted: Send + 'static {
    fn title(&self) -> String;

    fn counts(&self) -> Vec<Vec<Count<'_>>>;

    /// From this row of counts on, those of one row stand above each other and not side by side.
    fn first_stacked_row(&self) -> usize {
        usize::MAX
    }
}

#[derive(Default)]
pub struct Rows {
    pub lines: Vec<Vec<Piece>>,
    pub width: usize,
}

impl Rows {
    pub fn block(&mut self, block: Block) {
        self.lines.extend(wrap(&[block], self.width).into_iter().map(|line| vec![(line, None)]));
    }

    pub fn text(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.block(Block::new(tone, text));
    }

    pub fn texts(&mut self, tone: Tone, texts: impl IntoIterator<Item = String>) {
        texts.into_iter().for_each(|text| self.text(tone, text));
    }

    pub fn hanging(&mut self, indent: usize, lines: Vec<Line>) {
        lines.into_iter().for_each(|line| self.block(Block::hanging(indent, line)));
    }

    pub fn gap(&mut self) {
        self.block(Block::default());
    }

    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.gap();
        self.text(Tone::Heading, text);
    }

    /// Adds a row of counts, on as many lines as they take. A divider stands after so many of them.
    pub fn counts(&mut self, counts: &[Count<'_>], row: usize, divider: Option<(usize, &str)>) {
        let piece = |(column, count): (usize, &Count<'_>)| {
            let number = span(Tone::Heading, format!(" {}", count.runs.len()));
            (vec![number, span(Tone::Text, format!(" {} ", count.label))], Some((row, column)))
        };
        let mut pieces: Vec<Piece> = counts.iter().enumerate().map(piece).collect();
        if let Some((after, divider)) = divider {
            let none = if counts.len() == after { " none" } else { "" };
            pieces.insert(after, (vec![span(Tone::Muted, format!("  {divider}{none}"))], None));
        }
        let mut left = 0;
        for piece in pieces {
            let needed = usize::from(width(&piece.0));
            match self.lines.last_mut() {
                Some(last) if needed <= left => last.push(piece),
                _ => {
                    self.lines.push(vec![piece]);
                    left = self.width;
                }
            }
            left = left.saturating_sub(needed);
        }
    }

    pub fn line_of(&self, cell: Cell) -> Option<usize> {
        self.lines.iter().position(|pieces| pieces.iter().any(|(_, own)| *own == Some(cell)))
    }
}
