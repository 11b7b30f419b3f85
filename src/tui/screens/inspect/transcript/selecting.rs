//! Lets the user select words of the transcript, with keys or by dragging the mouse.

use anyhow::{Context as _, ensure};
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};

use super::super::outline::Scene;
use super::scroll::{Heights, Spot};
use super::selection::{Fold, Selecting, Selection, moved, nearest, row_of};
use super::words::{self, Word};
use super::{Transcript, entries};
use crate::model::TextSpan;
use crate::tui::prelude::*;

/// A click that slips by a cell is still a click.
const SHORTEST_DRAG: u16 = 2;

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
