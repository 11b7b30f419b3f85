//! Selects words of a step, with keys or by dragging the mouse.

use anyhow::{Context as _, ensure};
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};

use super::super::outline::Scene;
use super::entries::{self, Entry};
use super::scroll::{Heights, Spot};
use super::words::{self, Word};
use super::{TextRow, Transcript};
use crate::model::TextSpan;
use crate::report::{Mark, restyle};
use crate::tui::prelude::*;

/// A click that slips by a cell is still a click.
const SHORTEST_DRAG: u16 = 2;

#[derive(Clone, Copy)]
pub struct Selection {
    entry: usize,
    column: usize,
    cursor: Word,
    /// The selection runs from here to the cursor, within one passage.
    anchor: Option<Word>,
    /// The mouse went down in this cell, and has not been dragged yet.
    pressed: Option<(u16, u16)>,
}

pub enum Selecting {
    /// The input has nothing to do with selecting.
    Idle,
    Moved,
    Remove,
    Done(Result<(StepNumber, TextSpan)>),
}

impl Selection {
    fn words(&self) -> Word {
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

impl Transcript {
    pub fn selection_hints(&self) -> Option<&'static [(&'static str, &'static str)]> {
        Some(match self.selection.filter(|own| own.pressed.is_none())?.anchor {
            None => &[
                ("h/j/k/l", "move"),
                ("Space", "start here"),
                ("Enter", "this word"),
                ("x", "remove"),
                ("Esc", "cancel"),
                ("H/L", "by letter"),
                ("Tab", "other side"),
            ],
            Some(_) => &[
                ("h/j/k/l", "extend"),
                ("$", "to the row's end"),
                ("H/L", "by letter"),
                ("Enter", "attach"),
                ("Esc", "cancel"),
            ],
        })
    }

    /// Puts the cursor on the step's first word in sight, and says whether there is one.
    pub fn start_selecting(&mut self, scene: Scene<'_>) -> bool {
        self.selection = self.first_in_sight(scene.cursor(), 0, scene);
        self.selection.is_some()
    }

    fn first_in_sight(&mut self, entry: usize, column: usize, scene: Scene<'_>) -> Option<Selection> {
        let skipped = if self.top.entry == entry { self.top.row } else { 0 };
        let is_shown = !self.areas[column].is_empty() && scene.outline.other().is_none();
        let mut laying = self.laying(scene);
        let (rows, first) = laying.entry(entry).filter(|_| is_shown)?.column(column);
        let (cursor, _) = rows.iter().skip(skipped.saturating_sub(first)).flat_map(words::of_row).next()?;
        Some(Selection { entry, column, cursor, anchor: None, pressed: None })
    }

    pub fn select(&mut self, input: &Input, scene: Scene<'_>) -> Selecting {
        if let Input::Mouse(mouse) = input {
            return self.drag(*mouse, scene);
        }
        let Some(mut selection) = self.selection.take().filter(|own| own.pressed.is_none()) else {
            return Selecting::Idle;
        };
        match input.key_name().as_str() {
            "Esc" | "q" | "\"" => return Selecting::Moved,
            "Enter" => return Selecting::Done(self.span(selection, scene)),
            "x" | "Delete" => return Selecting::Remove,
            "Space" | "v" => selection.anchor = selection.anchor.xor(Some(selection.cursor)),
            "Tab" => {
                selection =
                    self.first_in_sight(selection.entry, 1 - selection.column, scene).unwrap_or(selection)
            }
            key => {
                let moved = self.moved_cursor(selection, key, scene);
                let stays_within =
                    |word: &Word| selection.anchor.is_none_or(|anchor| anchor.passage == word.passage);
                selection.cursor = moved.filter(stays_within).unwrap_or(selection.cursor);
            }
        }
        self.selection = Some(selection);
        self.show_cursor(selection, scene);
        Selecting::Moved
    }

    /// A step is unfolded when the cursor comes to one of its folds.
    fn moved_cursor(&mut self, selection: Selection, key: &str, scene: Scene<'_>) -> Option<Word> {
        let mut laying = self.laying(scene);
        let (rows, _) = laying.entry(selection.entry)?.column(selection.column);
        match moved(rows, selection.cursor, key) {
            Ok(word) => word,
            Err(Fold) => {
                self.toggle(scene.outline.entries.get(selection.entry)?.step()?);
                self.entries.begin_frame();
                moved(
                    self.laying(scene).entry(selection.entry)?.column(selection.column).0,
                    selection.cursor,
                    key,
                )
                .ok()?
            }
        }
    }

    fn show_cursor(&mut self, Selection { entry, column, cursor, .. }: Selection, scene: Scene<'_>) {
        let (top, height) = (self.top, self.height());
        let mut laying = self.laying(scene);
        let Some((rows, first)) = laying.entry(entry).map(|own| own.column(column)) else { return };
        let spot = Spot { entry, row: first + row_of(rows, cursor) };
        let top = if laying.is_in_sight(spot, top, height) { top } else { laying.above(spot, height / 2) };
        self.scroll_to(top, scene);
    }

    fn drag(&mut self, mouse: MouseEvent, scene: Scene<'_>) -> Selecting {
        let under = self.word_at(mouse.column, mouse.row, scene);
        match (mouse.kind, &mut self.selection) {
            (MouseEventKind::Down(MouseButton::Left), _) => {
                self.selection = under.map(|own| Selection {
                    anchor: Some(own.cursor),
                    pressed: Some((mouse.column, mouse.row)),
                    ..own
                });
                Selecting::Idle
            }
            (MouseEventKind::Drag(_), Some(own)) => {
                own.pressed.take_if(|(column, row)| {
                    *row != mouse.row || column.abs_diff(mouse.column) >= SHORTEST_DRAG
                });
                let place =
                    |selection: &Selection| (selection.entry, selection.column, selection.cursor.passage);
                own.cursor =
                    under.filter(|under| place(under) == place(own)).map_or(own.cursor, |under| under.cursor);
                Selecting::Moved
            }
            (MouseEventKind::Up(_), _) => match self.selection.take().filter(|own| own.pressed.is_none()) {
                Some(selection) => Selecting::Done(self.span(selection, scene)),
                None => Selecting::Moved,
            },
            _ => Selecting::Idle,
        }
    }

    /// The word in a cell of the screen, or the nearest one in its row.
    fn word_at(&mut self, x: u16, y: u16, scene: Scene<'_>) -> Option<Selection> {
        let column = self
            .areas
            .iter()
            .position(|area| area.contains((x, y).into()))
            .filter(|_| scene.outline.other().is_none())?;
        let (area, top) = (self.areas[column], self.top);
        let mut laying = self.laying(scene);
        let Spot { entry, row } = laying.below(top, (y - area.y).into())?;
        let (rows, first) = laying.entry(entry)?.column(column);
        let row = rows.get(row.checked_sub(first)?)?;
        let margin =
            [entries::gutter(scene.cx), entries::SIDE_GUTTER][column] + 2 * usize::from(row.bar.is_some());
        let cursor = nearest(row, usize::from(x - area.x).saturating_sub(margin))?;
        Some(Selection { entry, column, cursor, anchor: None, pressed: None })
    }

    fn span(&mut self, selection: Selection, scene: Scene<'_>) -> Result<(StepNumber, TextSpan)> {
        ensure!(!self.style.is_beside, "Words cannot be selected while diffs stand side by side.");
        let step = scene.outline.entries.get(selection.entry).and_then(|row| row.step());
        let recipe = self.laying(scene).recipe([step, None]);
        let (step, recipe) = step.zip(recipe).context("This is no step.")?;
        let [text, side] = recipe.columns(recipe.look.style);
        let count = selection.column * text.len() + selection.cursor.passage + 1;
        let span = words::span_of(selection.words(), &chain(&text, &side).take(count).collect_vec());
        let span = span.context("These words are not the run's own.")?;
        labels::check_quote(&span.quote).map(|()| (step, span))
    }
}

/// The cursor has come to rows that are folded away.
struct Fold;

fn row_of(rows: &[TextRow], word: Word) -> usize {
    let after = rows.partition_point(|row| (row.passage, row.letters) <= (word.passage, word.start));
    after.saturating_sub(1)
}

fn nearest(row: &TextRow, cell: usize) -> Option<Word> {
    let words = words::of_row(row);
    words.iter().rfind(|(_, cells)| cells.start <= cell).or(words.first()).map(|(word, _)| *word)
}

/// Where a key takes the cursor, if anywhere.
fn moved(rows: &[TextRow], cursor: Word, key: &str) -> Result<Option<Word>, Fold> {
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
