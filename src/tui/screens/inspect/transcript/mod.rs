//! Shows a run as one text that scrolls without a break, with a cursor on one step.

mod attention;
mod body;
mod entries;
mod fitting;
mod folding;
mod notes;
mod scroll;
mod scrollbar;
mod seen;
mod selecting;
mod selection;
mod view;
mod words;

use super::outline::Scene;
use super::reader::Motion;
use super::structure::Row;
use crate::report::{Mark, Style};
use crate::tui::prelude::*;
use body::Body;
use entries::{Entries, Entry, Laying, Shape};
use fitting::ROOMY;
use folding::Allowance;
pub use folding::TextRow;
use scroll::{Heights, Spot};
use seen::Seen;
pub use selection::Selecting;
use selection::Selection;

const WHEEL_ROWS: usize = 3;
/// A pin is chosen from this many rows of a step that is too long to lay out at once.
const PINNABLE_ROWS: usize = 400;

/// What the user has done in one run, which is kept for their return.
#[derive(Default)]
pub struct Place {
    pub seen: Seen,
    /// The run was last opened under this version of the list's search.
    pub search: usize,
    top: (StepNumber, usize),
    toggled: HashSet<StepNumber>,
}

#[derive(Default)]
pub struct Transcript {
    pub place: Place,
    pub is_unfolded: bool,
    pub style: Style,
    entries: Entries,
    /// `top` counts in these rows of the outline.
    listed: Arc<Vec<Row>>,
    top: Spot,
    /// The top row's place in its text, by which it stays on top when its step is laid out again.
    anchor: Option<(Arc<Body>, usize)>,
    motion: Option<Motion>,
    selection: Option<Selection>,
    /// The allowance, and the screen and the version of the run that it was chosen for.
    fit: Option<(Allowance, Rect, usize)>,
    areas: [Rect; 2],
    /// Where the screen starts and ends, in entries.
    extent: [f64; 2],
}

impl Transcript {
    /// Starts on another run, and returns the place in the one before.
    pub fn open(&mut self) -> Place {
        self.entries.clear();
        (self.listed, self.anchor, self.fit, self.motion, self.selection) = Default::default();
        std::mem::take(&mut self.place)
    }

    pub fn follow(&mut self, motion: Motion) {
        self.motion = self.motion.max(Some(motion));
    }

    pub fn set_unfolded(&mut self, is_unfolded: bool) {
        self.is_unfolded = is_unfolded;
        self.place.toggled.clear();
        self.follow(Motion::Stay);
    }

    pub fn restyle(&mut self, style: Style) {
        self.style = style;
        self.follow(Motion::Stay);
    }

    /// Unfolds the cursor's step, or folds it again.
    pub fn toggle(&mut self, step: StepNumber) {
        if !self.place.toggled.remove(&step) {
            self.place.toggled.insert(step);
        }
        self.follow(Motion::Stay);
    }

    fn height(&self) -> usize {
        self.areas[0].height.max(1).into()
    }

    fn laying<'a>(&'a mut self, scene: Scene<'a>) -> Laying<'a> {
        Laying { entries: &mut self.entries, toggled: &self.place.toggled, scene }
    }

    fn scroll_to(&mut self, top: Spot, scene: Scene<'_>) {
        let height = self.height();
        (self.top, self.anchor, self.motion) = (self.laying(scene).settled(top, height), None, None);
    }

    /// Scrolls, and returns the entry that the cursor moves to.
    pub fn scroll(&mut self, action: &Action, scene: Scene<'_>, out: &mut Effects) -> Option<usize> {
        let (old, height, cursor) = (self.top, self.height(), scene.cursor());
        let is_page = matches!(action, Action::PageDown | Action::PageUp);
        // A row of the page before helps the eye, where there are rows to spare.
        let rows = if is_page { height - usize::from(height >= ROOMY) } else { WHEEL_ROWS.min(height) };
        let mut laying = self.laying(scene);
        let first_new = laying.below(old, height);
        let top = match (action, first_new) {
            (Action::PageDown, None) => return self.return_to_unseen(scene, out),
            (Action::PageDown | Action::ScrollDown, _) => laying.below(old, rows).unwrap_or(old),
            _ => laying.above(old, rows),
        };
        self.scroll_to(top, scene);
        let (top, mut laying) = (self.top, self.laying(scene));
        let last = laying.below(top, height - 1).map_or(laying.count().checked_sub(1)?, |last| last.entry);
        let starting_from = |spot: Spot| (spot.entry + usize::from(spot.row > 0)).min(last);
        Some(match (action, first_new) {
            (Action::PageDown, Some(first_new)) => starting_from(first_new),
            (Action::PageUp, _) => starting_from(top),
            _ if cursor < top.entry => starting_from(top),
            _ => cursor.min(last),
        })
    }

    /// At the end of a run, reading goes on with what a jump has passed over.
    fn return_to_unseen(&mut self, scene: Scene<'_>, out: &mut Effects) -> Option<usize> {
        let (cx, seen) = (scene.cx, &self.place.seen);
        let unseen = |(index, row)| {
            let step = entries::id_of(row)?[0]?;
            (!seen.has(step)).then_some((index, step))
        };
        let Some((entry, step)) = scene.outline.entries.iter().enumerate().find_map(unseen) else {
            let next = cx.keys().key(&Action::NextUnlabelled).map(|key| format!(" {key} opens the next."));
            out.hint(match cx.steps().len().saturating_sub(seen.count()) {
                0 => format!("You have seen the whole run.{}", next.unwrap_or_default()),
                rest => format!(
                    "The list ends here, and leaves out {} that you have not seen.",
                    text::count(rest, "step")
                ),
            });
            return None;
        };
        let (top, height) = (self.top, self.height());
        let rows = self.laying(scene).entry(entry).map_or(0, Entry::body_height);
        let spot = Spot { entry, row: self.place.seen.first_unseen_row(step, rows).unwrap_or(0) };
        if self.laying(scene).is_in_sight(spot, top, height) {
            out.hint(format!("Step {step} is long, and is still being laid out."));
            return None;
        }
        self.scroll_to(spot, scene);
        out.say(Tone::Text, format!("Back at step {step}, which you have not seen in full."));
        Some(entry)
    }

    /// Scrolls to the cursor's next match that is out of sight, and says whether there is one.
    pub fn seek(&mut self, forwards: bool, scene: Scene<'_>) -> bool {
        let (top, height, entry) = (self.top, self.height(), scene.cursor());
        let mut laying = self.laying(scene);
        let end = laying.below(top, height);
        let spots = laying.entry(entry).into_iter().flat_map(matches).map(|row| Spot { entry, row });
        let found = if forwards {
            spots.into_iter().find(|spot| end.is_some_and(|end| *spot >= end))
        } else {
            spots.take_while(|spot| *spot < top).last()
        };
        let Some(top) = found.map(|spot| laying.above(spot, height / 3)) else { return false };
        self.scroll_to(top, scene);
        true
    }

    /// The cursor's step and then the others in sight, with nothing folded. A huge step gives the rows near the screen.
    pub fn rows_to_pin(&mut self, scene: Scene<'_>) -> Vec<(StepNumber, Vec<TextRow>)> {
        let (top, end) = (self.top, self.extent[1].ceil() as usize);
        let mut laying = self.laying(scene);
        let rows = |index: usize| {
            let step = scene.outline.entries.get(index)?.step()?;
            let recipe = laying.recipe([Some(step), None])?;
            if recipe.size() <= LIGHT_STEP {
                return Some((step, recipe.wrapped(recipe.look.style)[0].folded(None)));
            }
            let near =
                laying.entry(index)?.body.text.iter().skip(if top.entry == index { top.row } else { 0 });
            Some((step, near.take(PINNABLE_ROWS).cloned().collect()))
        };
        chain([scene.cursor()], top.entry..end).unique().filter_map(rows).collect()
    }

    /// `areas` are for the text and for what stands beside it, and `screen` is the room for all of Inspect.
    pub fn layout(&mut self, areas: [Rect; 2], screen: Rect, scene: Scene<'_>, out: &Effects) {
        self.areas = areas;
        if areas[0].is_empty() || !scene.reader.is_ready(scene.cx) || scene.outline.entries.is_empty() {
            self.areas = [Rect { height: 0, ..areas[0] }, areas[1]];
            return;
        }
        self.entries.begin_frame();
        self.choose_shape(screen, scene);
        self.find_top_again(scene);
        let (top, height, motion) = (self.top, self.height(), self.motion);
        let mut laying = self.laying(scene);
        let top = motion.map_or(top, |motion| moved(&mut laying, motion, top, height));
        // The match in a long step is known only once it has been laid out.
        let is_done =
            motion < Some(Motion::Jump) || laying.entry(scene.cursor()).is_none_or(|own| own.is_exact);
        self.scroll_to(top, scene);
        self.motion = if is_done { None } else { motion };
        self.note_place(scene);
        self.entries.end_frame(&out.background);
    }

    fn choose_shape(&mut self, screen: Rect, scene: Scene<'_>) {
        let (height, version) = (self.height(), scene.reader.run_version);
        let [text, side] = self.areas.map(|area| usize::from(area.width));
        let widths =
            [text.saturating_sub(entries::gutter(scene.cx)), side.saturating_sub(entries::SIDE_GUTTER)];
        self.entries.shape = Shape { widths, style: self.style, ..Shape::default() };
        let allowance = match self.fit {
            Some((allowance, own, of)) if (own, of) == (screen, version) => allowance,
            _ => fitting::allowance(&self.laying(scene), height),
        };
        self.fit = Some((allowance, screen, version));
        self.entries.shape = Shape { allowance, is_unfolded: self.is_unfolded, ..self.entries.shape };
    }

    fn find_top_again(&mut self, scene: Scene<'_>) {
        let listed = &scene.outline.entries;
        if !Arc::ptr_eq(&self.listed, listed) {
            let (step, row) = self.place.top;
            let entry = listed.partition_point(|own| own.step() < Some(step)).min(listed.len() - 1);
            let is_same = listed[entry].step() == Some(step);
            self.top = Spot { entry, row: if is_same { row } else { 0 } };
            (self.listed, self.anchor) = (Arc::clone(listed), self.anchor.take().filter(|_| is_same));
            self.follow(Motion::Stay);
        }
        let (top, anchor) = (self.top, self.anchor.take());
        let mut laying = self.laying(scene);
        let last_row = laying.height(top.entry) - 1;
        self.top.row = match (laying.entry(top.entry), anchor) {
            (Some(Entry { body, .. }), Some((old, offset))) if !Arc::ptr_eq(body, &old) => {
                discard(old);
                body.text.partition_point(|row| row.offset <= offset).saturating_sub(1)
            }
            _ => top.row.min(last_row),
        };
    }

    fn note_place(&mut self, scene: Scene<'_>) {
        let (mut left, Spot { entry: first, mut row }) = (self.height(), self.top);
        self.place.top = (self.listed[first].step().unwrap_or_default(), row);
        for index in first..self.listed.len() {
            let height = self.laying(scene).height(index);
            let end = height.min(row + left);
            let [from, to] = [row, end].map(|row| index as f64 + row as f64 / height as f64);
            self.extent = [if index == first { from } else { self.extent[0] }, to];
            if let Some(id) = entries::id_of(&self.listed[index])
                && let Some(entry) = self.entries.get(id)
            {
                if index == first {
                    self.anchor = entry.body.text.get(row).map(|own| (Arc::clone(&entry.body), own.offset));
                }
                if let (Some(step), true) = (id[0], entry.is_exact && !scene.cx.is_covered) {
                    self.place.seen.note(step, row..end, entry.body_height());
                }
            }
            (left, row) = (left - (end - row), 0);
            if left == 0 {
                break;
            }
        }
    }
}

/// Where the top must be after the cursor has moved.
fn moved(laying: &mut Laying<'_>, motion: Motion, top: Spot, height: usize) -> Spot {
    let entry = laying.scene.cursor();
    let (start, last) = (Spot::start_of(entry), Spot { entry, row: laying.height(entry) - 1 });
    let is_whole_in_sight = [start, last].into_iter().all(|spot| laying.is_in_sight(spot, top, height));
    match motion {
        Motion::Stay if top.entry == entry || laying.is_in_sight(start, top, height) => top,
        Motion::Stay | Motion::Step => laying.revealing(entry, top, height),
        Motion::Jump | Motion::Open => {
            // A run is read from its first row, and a step that was jumped to with a little of what led to it.
            let is_near_start = laying.is_in_sight(start, Spot::default(), height / 2);
            let before = if is_near_start { Spot::default() } else { laying.above(start, height / 6) };
            let top = match motion {
                Motion::Jump if is_whole_in_sight => top,
                Motion::Open if is_near_start => before,
                _ => laying.revealing(entry, before, height),
            };
            match laying.entry(entry).and_then(|own| matches(own).next()).map(|row| Spot { entry, row }) {
                Some(spot) if !laying.is_in_sight(spot, top, height) => laying.above(spot, height / 3),
                _ => top,
            }
        }
    }
}

fn rows_of(entry: &Entry) -> impl Iterator<Item = (usize, &TextRow)> {
    (0..entry.filled_height())
        .flat_map(|index| entry.row(index).into_iter().flatten().map(move |row| (index, row)))
}

fn matches(entry: &Entry) -> impl Iterator<Item = usize> {
    rows_of(entry).filter(|(_, row)| row.mark == Some(Mark::Match)).map(|(index, _)| index)
}
