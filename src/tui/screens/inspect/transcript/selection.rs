//! Holds the words of a step that are being selected, and moves their cursor through its rows.

use super::entries::Entry;
use super::folding::TextRow;
use super::words::{self, Word};
use crate::model::TextSpan;
use crate::report::{Mark, restyle};
use crate::tui::prelude::*;

#[derive(Clone, Copy)]
pub struct Selection {
    pub entry: usize,
    pub column: usize,
    pub cursor: Word,
    /// The selection runs from here to the cursor, within one passage.
    pub anchor: Option<Word>,
    /// The mouse went down in this cell, and has not been dragged yet.
    pub pressed: Option<(u16, u16)>,
}

pub enum Selecting {
    /// The input has nothing to do with selecting.
    Idle,
    Moved,
    Remove,
    Done(Result<(StepNumber, TextSpan)>),
}

impl Selection {
    pub fn words(&self) -> Word {
        self.cursor.joined(self.anchor.unwrap_or(self.cursor))
    }

    /// The row with the selected words marked, if it has any. `at` counts the entry's rows.
    pub fn marked(&self, (index, entry): (usize, &Entry), column: usize, at: usize) -> Option<TextRow> {
        let (rows, first) = entry.column(column);
        let (row, words) = (rows.get(at.checked_sub(first)?)?, self.words());
        let is_here = (index, column, row.passage) == (self.entry, self.column, words.passage);
        let letters = words.start.saturating_sub(row.letters)..words.end.saturating_sub(row.letters);
        let bytes = words::bytes_of(&plain(&row.line), letters)
            .filter(|_| is_here && !row.is_fold && self.pressed.is_none())?;
        Some(TextRow { line: restyle(&row.line, &[bytes], |part| part.marked(Mark::Match)), ..*row })
    }
}

/// The cursor has come to rows that are folded away.
pub struct Fold;

pub fn row_of(rows: &[TextRow], word: Word) -> usize {
    let after = rows.partition_point(|row| (row.passage, row.letters) <= (word.passage, word.start));
    after.saturating_sub(1)
}

pub fn nearest(row: &TextRow, cell: usize) -> Option<Word> {
    let words = words::of_row(row);
    words.iter().rfind(|(_, cells)| cells.start <= cell).or(words.first()).map(|(word, _)| *word)
}

/// Where a key takes the cursor, if anywhere.
pub fn moved(rows: &[TextRow], cursor: Word, key: &str) -> Result<Option<Word>, Fold> {
    let at = row_of(rows, cursor);
    let own = rows.get(at).map(words::of_row).unwrap_or_default();
    let index = own.iter().rposition(|(word, _)| word.start <= cursor.start).unwrap_or(0);
    let in_row = |index: usize| own.get(index).map(|(word, _)| *word);
    let in_other_row = |is_below: bool, cell: usize| {
        let is_filled = |row: &&TextRow| !row.is_blank();
        let row = if is_below {
            rows.iter().skip(at + 1).find(is_filled)
        } else {
            rows[..at].iter().rfind(is_filled)
        };
        if row.is_some_and(|row| row.is_fold) {
            Err(Fold)
        } else {
            Ok(row.and_then(|row| nearest(row, cell)))
        }
    };
    let or_row = |word: Option<Word>, is_below, cell| {
        word.map_or_else(|| in_other_row(is_below, cell), |word| Ok(Some(word)))
    };
    let letter = |start: usize| {
        let is_in_row = own.iter().any(|(word, _)| (word.start..word.end).contains(&start));
        is_in_row.then_some(Word { start, end: start + 1, ..cursor })
    };
    let cell = own.get(index).map_or(0, |(_, cells)| cells.start);
    match key {
        "l" | "Right" | "w" | "e" => or_row(in_row(index + 1), true, 0),
        "h" | "Left" | "b" => or_row(index.checked_sub(1).and_then(in_row), false, usize::MAX),
        "j" | "Down" => in_other_row(true, cell),
        "k" | "Up" => in_other_row(false, cell),
        "0" | "Home" => Ok(in_row(0)),
        "$" | "End" => Ok(own.last().map(|(word, _)| *word)),
        // From a whole word, these go to its second letter and to its last but one, and so trim a selection.
        "L" => Ok(letter(cursor.start + 1)),
        "H" => Ok(cursor.end.checked_sub(2).and_then(letter)),
        _ => Ok(None),
    }
}
