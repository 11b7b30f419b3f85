//! Keeps the rows of the entries near the screen. Light steps are laid out at once, and the rest in the background.

use super::super::outline::Scene;
use super::super::structure::Row;
use super::body::{Body, Look, Recipe, StepOf};
use super::folding::{Allowance, TextRow, Wrapped};
use super::notes;
use super::scroll::Heights;
use crate::report::Style;
use crate::tui::prelude::*;

/// This many bytes of steps can be laid out within a frame.
pub const FRAME_BUDGET: usize = 2 * LIGHT_STEP;
const KEPT_ENTRIES: usize = 400;

/// A step, and the other run's step that it is compared with.
pub type EntryId = [Option<StepNumber>; 2];

/// How the whole transcript is laid out.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Shape {
    pub widths: [usize; 2],
    pub allowance: Allowance,
    pub is_unfolded: bool,
    pub style: Style,
}

#[derive(Default)]
pub struct Entry {
    pub body: Arc<Body>,
    look: Look,
    /// The body holds only the start of a long step.
    is_rough: bool,
    lacks_colour: bool,
    /// The body has all the rows that the present look gives it.
    pub is_exact: bool,
    notes: Vec<TextRow>,
    are_notes_beside: bool,
    has_gap: bool,
    frame: usize,
}

impl Entry {
    pub fn body_height(&self) -> usize {
        self.body.text.len().max(self.body.side.len()).max(1)
    }

    /// The rows that hold anything.
    pub fn filled_height(&self) -> usize {
        let column = if self.are_notes_beside { &self.body.side } else { &self.body.text };
        self.body_height().max(column.len() + self.notes.len())
    }

    pub fn height(&self) -> usize {
        self.filled_height() + usize::from(self.has_gap)
    }

    /// The rows of the step itself in one of the two columns, and the row of the entry at which they start.
    pub fn column(&self, column: usize) -> (&[TextRow], usize) {
        match column {
            0 => (&self.body.text, 0),
            _ => (&self.body.side, if self.are_notes_beside { self.notes.len() } else { 0 }),
        }
    }

    /// A row of the text, and the row beside it.
    pub fn row(&self, index: usize) -> [Option<&TextRow>; 2] {
        let Self { body, notes, .. } = self;
        if self.are_notes_beside {
            [body.text.get(index), notes.get(index).or_else(|| body.side.get(index - notes.len()))]
        } else {
            [body.text.get(index).or_else(|| notes.get(index - body.text.len())), body.side.get(index)]
        }
    }
}

#[derive(Default)]
pub struct Entries {
    pub shape: Shape,
    kept: HashMap<EntryId, Entry>,
    frame: usize,
    spent: usize,
    due: Vec<(EntryId, Recipe)>,
    request: Request<Vec<(EntryId, Look, Body)>>,
}

impl Entries {
    pub fn clear(&mut self) {
        discard(std::mem::take(&mut self.kept));
        self.due.clear();
        self.request.cancel();
    }

    pub fn get(&self, id: EntryId) -> Option<&Entry> {
        self.kept.get(&id)
    }

    pub fn begin_frame(&mut self) {
        for (id, look, body) in self.request.take().into_iter().flatten() {
            let exact = Entry { body: Arc::new(body), look, ..Entry::default() };
            discard(self.kept.insert(id, exact));
        }
        if self.kept.len() > KEPT_ENTRIES {
            self.kept.retain(|_, entry| entry.frame == self.frame || entry.body_height() > KEPT_ENTRIES);
        }
        (self.frame, self.spent) = (self.frame + 1, 0);
        self.due.clear();
    }

    /// A job is never cancelled, so that a huge step gets done however the user moves meanwhile.
    pub fn end_frame(&mut self, background: &Background) {
        if !self.due.is_empty() && !self.request.is_pending() {
            let due = std::mem::take(&mut self.due);
            self.request.start(background, move |_, _| {
                let finish = |(id, recipe): (EntryId, Recipe)| {
                    let body = recipe.body(Style { has_colour: true, ..recipe.look.style });
                    (id, recipe.look, body)
                };
                due.into_iter().map(finish).collect()
            });
        }
    }
}

/// The entries of one frame, which are laid out when their height is first asked for.
pub struct Laying<'a> {
    pub entries: &'a mut Entries,
    /// The user has unfolded these steps, or folded them while everything else is open.
    pub toggled: &'a HashSet<StepNumber>,
    pub scene: Scene<'a>,
}

pub fn id_of(row: &Row) -> Option<EntryId> {
    match row {
        Row::Step(step) => Some([Some(*step), None]),
        Row::Pair { pair, .. } => Some([pair.left, Some(pair.right.unwrap_or_default())]),
        Row::Group(..) | Row::Entry(_) => None,
    }
}

impl Laying<'_> {
    pub fn recipe(&self, [own, other]: EntryId) -> Option<Recipe> {
        let (Scene { outline, reader, cx }, shape) = (self.scene, self.entries.shape);
        let mut shown = chain(cx.open_run(), outline.other().map(|other| other.index));
        let query = own.and_then(|step| reader.query_for(step, cx));
        let quotations =
            own.zip(cx.rated_in_view()).map(|(step, run)| report::quotations::of_step(run, step));
        let spans =
            own.zip(cx.rated_in_view()).map(|(step, run)| report::quotations::spans_of_step(run, step));
        let is_toggled = own.is_some_and(|step| self.toggled.contains(&step));
        let look = Look {
            widths: shape.widths,
            allowance: (shape.is_unfolded == is_toggled).then_some(shape.allowance),
            style: shape.style,
            marks_planted: !shown.any(|run| cx.session.hides(run)),
            quotations: quotations.unwrap_or_default(),
            spans: spans.unwrap_or_default(),
            query: query.map(|_| reader.query_version()),
            run: reader.run_version,
        };
        Some(Recipe {
            look,
            query: query.cloned().unwrap_or_default(),
            structure: reader.structure(cx).cloned(),
            own: StepOf(Arc::clone(cx.loaded_run()?), own),
            other: outline.other().map(|compared| StepOf(Arc::clone(&compared.run), other)),
        })
    }

    /// The verdicts on a step, and whether they stand beside it.
    pub fn notes(&self, [own, other]: EntryId) -> (Wrapped, bool) {
        let widths = self.entries.shape.widths;
        let is_beside = widths[1] > 0 && other.is_none();
        let passages = own.map(|step| notes::of_step(step, is_beside, self.scene)).unwrap_or_default();
        (Wrapped::new(passages, widths[usize::from(is_beside)]), is_beside)
    }

    pub fn entry(&mut self, index: usize) -> Option<&Entry> {
        let id = id_of(self.scene.outline.entries.get(index)?)?;
        if self.entries.get(id).is_none_or(|entry| entry.frame != self.entries.frame) {
            let (recipe, (notes, are_notes_beside)) = (self.recipe(id)?, self.notes(id));
            let notes = notes.folded(recipe.look.allowance);
            let has_gap = self.entries.shape.allowance.has_gaps && index + 1 < self.count();
            let entry = Entry {
                notes,
                are_notes_beside,
                has_gap,
                frame: self.entries.frame,
                ..self.refreshed(id, recipe)
            };
            self.entries.kept.insert(id, entry);
        }
        self.entries.get(id)
    }

    fn refreshed(&mut self, id: EntryId, recipe: Recipe) -> Entry {
        let (entries, look) = (&mut *self.entries, &recipe.look);
        // A long step keeps its old rows meanwhile, unless they give away what is now hidden.
        let may_stay = |old: &Entry| {
            (old.look.marks_planted, &old.look.quotations, &old.look.spans)
                == (look.marks_planted, &look.quotations, &look.spans)
        };
        let laid = |is_rough| {
            let body = Arc::new(recipe.body(Style { is_folded: is_rough, ..look.style }));
            Entry { body, look: look.clone(), is_rough, lacks_colour: recipe.has_code(), ..Entry::default() }
        };
        let mut entry = match entries.kept.remove(&id) {
            Some(old) if old.look == *look => old,
            _ if recipe.size() <= LIGHT_STEP && entries.spent < FRAME_BUDGET => {
                entries.spent += recipe.size();
                laid(false)
            }
            Some(old) if may_stay(&old) => old,
            _ => laid(true),
        };
        entry.is_exact = entry.look == *look && !entry.is_rough;
        if !entry.is_exact || entry.lacks_colour {
            entries.due.push((id, recipe));
        }
        entry
    }
}

impl Heights for Laying<'_> {
    fn count(&self) -> usize {
        self.scene.outline.entries.len()
    }

    /// A folded group takes one row.
    fn height(&mut self, index: usize) -> usize {
        self.entry(index).map_or(1, Entry::height)
    }
}

/// A mark and a space stand before each row at the side.
pub const SIDE_GUTTER: usize = 3;

pub fn digits(cx: &Context) -> usize {
    cx.steps().len().to_string().len()
}

/// The cursor, the step's number, a mark and a space stand before each row of the text.
pub fn gutter(cx: &Context) -> usize {
    digits(cx) + 3
}
