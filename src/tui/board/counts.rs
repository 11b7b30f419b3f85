//! Holds figures as rows of text, in which the cursor can select the counts.

use crate::tui::prelude::*;

const NAMED_IN_A_LINE: usize = 3;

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

    /// Parts two blocks by one empty line, however many blocks between them were left out.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|last| last.iter().any(|(line, _)| width(line) > 0)) {
            self.block(Block::default());
        }
    }

    /// Names the things whose figure is undefined, in one line for each of their reasons.
    pub fn undefined(&mut self, reasons: impl Iterator<Item = (String, String)>) {
        let by_reason = reasons.map(|(name, reason)| (reason, name)).into_group_map();
        for (reason, names) in by_reason.into_iter().sorted() {
            let more = names.len().saturating_sub(NAMED_IN_A_LINE);
            let more = (more > 0).then(|| format!("and {more} more"));
            let names = names.iter().take(NAMED_IN_A_LINE).map(|name| text::one_line(name, 40));
            self.text(Tone::Muted, format!("Undefined ({reason}): {}.", names.chain(more).join("; ")));
        }
    }

    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.gap();
        self.text(Tone::Heading, text);
    }

    /// Adds a row of counts, on as many lines as they take. A divider stands after so many, if more follow.
    pub fn counts(&mut self, counts: &[Count<'_>], row: usize, divider: Option<(usize, &str)>) {
        let piece = |(column, count): (usize, &Count<'_>)| {
            let number = span(Tone::Heading, format!(" {}", count.runs.len()));
            (vec![number, span(Tone::Text, format!(" {} ", count.label))], Some((row, column)))
        };
        let mut pieces: Vec<Piece> = counts.iter().enumerate().map(piece).collect();
        if let Some((after, divider)) = divider.filter(|(after, _)| *after < counts.len()) {
            let space = if after > 0 { "  " } else { "" };
            pieces.insert(after, (vec![span(Tone::Muted, format!("{space}{divider}"))], None));
        }
        // Counts that follow some leading words go on below them.
        let hang = divider
            .filter(|(after, _)| *after == 0)
            .map_or(0, |(_, words)| text::width(words).min(self.width / 4));
        let (mut left, mut indent) = (0, 0);
        for piece in pieces {
            let needed = usize::from(width(&piece.0));
            match self.lines.last_mut() {
                Some(last) if needed <= left => last.push(piece),
                _ => {
                    let blank = (vec![span(Tone::Text, " ".repeat(indent))], None);
                    self.lines.push(if indent > 0 { vec![blank, piece] } else { vec![piece] });
                    (left, indent) = (self.width.saturating_sub(indent), hang);
                }
            }
            left = left.saturating_sub(needed);
        }
    }

    pub fn line_of(&self, cell: Cell) -> Option<usize> {
        self.lines.iter().position(|pieces| pieces.iter().any(|(_, own)| *own == Some(cell)))
    }
}
