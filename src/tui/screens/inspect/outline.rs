//! Lists a run's steps, its ledger, its flow, or its steps beside another run's.
//!
//! Its cursor and the transcript's follow each other.

use super::reader::{Motion, Reader};
use super::structure::Row;
use crate::report::gist::Gists;
use crate::report::{comparison, ledger};
use crate::tui::prelude::*;

const FILTERS: [(Only, char, &str); 6] = [
    (Only::All, 'a', "all steps"),
    (Only::Changes, 'c', "steps that change something"),
    (Only::Errors, 'e', "steps with a failed call"),
    (Only::Marked, 'm', "steps that anyone marks or cites"),
    (Only::Matches, 's', "steps that match the search"),
    (Only::Flows, 'f', "steps that use an earlier result"),
];

/// All that decides what the transcript, the outline and the panes show.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub outline: &'a Outline,
    pub reader: &'a Reader,
    pub cx: &'a Context,
}

impl Scene<'_> {
    /// The index of the transcript's entry that has the cursor.
    pub fn cursor(self) -> usize {
        let Outline { rows, entries, cursor, .. } = self.outline;
        if Arc::ptr_eq(rows, entries) { *cursor } else { self.reader.step().0.saturating_sub(1) }
    }

    pub fn is_on_group(self) -> bool {
        matches!(self.outline.selected(), Some(Row::Group(..)))
    }
}

#[derive(Default)]
pub struct Outline {
    /// The run is shown as its outline alone.
    pub is_alone: bool,
    /// What the transcript shows: the rows, or every step beside a ledger or a flow.
    pub entries: Arc<Vec<Row>>,
    pub listing: Listing,
    pub only: Only,
    folded_groups: HashSet<usize>,
    other: Option<OtherRun>,
    aligning: Request<Result<OtherRun>>,
    rows: Arc<Vec<Row>>,
    cursor: usize,
    window: Window,
}

pub struct OtherRun {
    pub index: RunIndex,
    pub run: Arc<Run>,
    /// For the open run, and for this one.
    pub gists: [Gists; 2],
    rows: Arc<Vec<Row>>,
}

impl Outline {
    pub fn other(&self) -> Option<&OtherRun> {
        if self.listing == Listing::Comparison { self.other.as_ref() } else { None }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_aligning(&self) -> bool {
        self.aligning.is_pending()
    }

    fn selected(&self) -> Option<&Row> {
        self.rows.get(self.cursor)
    }

    pub fn entry(&self) -> Option<&ledger::Entry> {
        if let Row::Entry(entry) = self.selected()? { Some(entry) } else { None }
    }

    /// Returns each row in sight with its index, and whether the cursor is on it.
    pub fn rows_in_sight(&self) -> impl Iterator<Item = (usize, &Row, bool)> {
        self.window.rows().filter_map(|index| Some((index, self.rows.get(index)?, index == self.cursor)))
    }

    pub fn out_of_sight(&self) -> [usize; 2] {
        self.window.out_of_sight()
    }

    /// The steps need no frame, unlike a list that the user has opened.
    pub fn inside(&self, area: Rect) -> Rect {
        if self.listing == Listing::Steps {
            within(area, area.width.saturating_sub(1))
        } else {
            bordered(area)
        }
    }

    pub fn layout(&mut self, area: Rect) {
        if !area.is_empty() {
            self.window.fit(self.cursor, self.rows.len(), self.inside(area).height.into());
        }
    }

    /// Forgets all that belongs to one run.
    pub fn clear(&mut self) {
        if self.listing == Listing::Comparison {
            self.listing = Listing::Steps;
        }
        (self.other, self.rows, self.entries, self.folded_groups) = Default::default();
        self.aligning.cancel();
    }

    pub fn update(&mut self, action: Action, reader: &mut Reader, cx: &Context, out: &mut Effects) {
        match action {
            Action::PickOnly => {
                let item = |(only, key, name)| {
                    Item::new(name, Action::SetOnly(only)).key(key).current(only == self.only)
                };
                out.show(Menu::new("List", FILTERS.map(item)));
            }
            Action::SetOnly(only) => {
                (self.only, self.listing) = (only, Listing::Steps);
                let (wanted, here) = (self.step_rows(None, reader, cx), Some(reader.step()));
                match wanted.iter().find(|row| row.step() >= here).or(wanted.last()).and_then(Row::step) {
                    _ if only == Only::All => {}
                    Some(nearest) => reader.show(nearest, Motion::Jump),
                    None => {
                        out.hint("This run has no such step, so all are shown.");
                        self.only = Only::All;
                    }
                }
                self.list_again(reader, cx);
            }
            Action::FoldGroup => self.fold(reader, cx, out),
            Action::PickOther => pick_other(cx, out),
            Action::CompareWith(index) => {
                let (Some(own), id) = (cx.loaded_run().cloned(), cx.summary(index).id) else { return };
                self.aligning.start(&out.background, move |runs, _| Ok(align(&own, runs.load(id)?, index)));
            }
            other => self.move_cursor(&other, reader),
        }
    }

    pub fn toggle(&mut self, listing: Listing, reader: &mut Reader, cx: &Context) {
        self.listing = if self.listing == listing { Listing::Steps } else { listing };
        self.is_alone = false;
        self.list_again(reader, cx);
        if !self.follow(reader.step()) {
            self.move_cursor(&Action::First, reader);
        }
    }

    /// Shows a step and puts the cursor on it, unfolding its group if need be.
    pub fn move_to(&mut self, step: StepNumber, motion: Motion, reader: &mut Reader, cx: &Context) {
        reader.show(step.min(StepNumber(cx.steps().len())), motion);
        if !self.follow(step) && self.listing == Listing::Steps {
            let group = reader.structure(cx).and_then(|structure| structure.group_of(step));
            self.folded_groups.retain(|folded| Some(*folded) != group);
            self.list_again(reader, cx);
        }
    }

    /// Follows the transcript, which has scrolled or been clicked.
    pub fn move_to_entry(&mut self, entry: usize, reader: &mut Reader) {
        let Some(step) = self.entries.get(entry).and_then(Row::step) else { return };
        reader.show(step, Motion::Stay);
        if Arc::ptr_eq(&self.rows, &self.entries) { self.cursor = entry } else { _ = self.follow(step) }
    }

    /// Puts the cursor on a row of the step, and says whether there is one.
    fn follow(&mut self, step: StepNumber) -> bool {
        let has_step = |row: &Row| row.step() == Some(step);
        let is_theirs = |row: &Row| matches!(row, Row::Pair { pair, .. } if pair.left.is_none());
        let stays = self.selected().is_some_and(has_step).then_some(self.cursor);
        let found = stays.or_else(|| self.rows.iter().position(|row| has_step(row) && !is_theirs(row)));
        self.cursor = found.unwrap_or(self.cursor).min(self.rows.len().saturating_sub(1));
        found.is_some()
    }

    /// The cursor passes over headings.
    fn move_cursor(&mut self, action: &Action, reader: &mut Reader) {
        let length = self.rows.len();
        let Some(wanted) = self.window.moved(action, self.cursor, length) else { return };
        let has_step = |row: &usize| self.rows[*row].step().is_some();
        let (above, below) = ((0..length.min(wanted + 1)).rfind(has_step), (wanted..length).find(has_step));
        let nearest = if wanted < self.cursor { above.or(below) } else { below.or(above) };
        let Some(row) = nearest else { return };
        let is_next = Arc::ptr_eq(&self.rows, &self.entries) && row.abs_diff(self.cursor) <= 1;
        // A key that cannot move the cursor must not scroll back within a long step.
        if std::mem::replace(&mut self.cursor, row) != row || !matches!(action, Action::Down) {
            reader.show(
                self.rows[row].step().unwrap_or_default(),
                if is_next { Motion::Step } else { Motion::Jump },
            );
        }
    }

    pub fn list_again(&mut self, reader: &mut Reader, cx: &Context) {
        self.rows = match (self.listing, reader.structure(cx), self.other()) {
            (Listing::Ledger, Some(structure), _) => Arc::clone(&structure.ledger),
            (Listing::Flow, Some(structure), _) => Arc::clone(&structure.flow),
            (_, _, Some(other)) => Arc::clone(&other.rows),
            _ => Arc::new(self.step_rows(Some(reader.step()), reader, cx)),
        };
        self.entries = match self.listing {
            Listing::Ledger | Listing::Flow => {
                Arc::new(numbered(cx.steps()).map(|(step, _)| Row::Step(step)).collect())
            }
            Listing::Steps | Listing::Comparison => Arc::clone(&self.rows),
        };
        self.follow(reader.step());
    }

    /// The cursor's step is among the rows even if the filter leaves it out, since a jump may lead there.
    fn step_rows(&self, cursor: Option<StepNumber>, reader: &Reader, cx: &Context) -> Vec<Row> {
        let (structure, matching) = (reader.structure(cx), reader.matching_steps(cx));
        let marked = if self.only == Only::Marked { marked_steps(cx) } else { HashSet::new() };
        let mut rows = Vec::new();
        for (number, step) in numbered(cx.steps()) {
            let is_wanted = match self.only {
                Only::All => true,
                Only::Changes => !step.changes.is_empty(),
                Only::Errors => step.has_error(),
                Only::Marked => marked.contains(&number),
                Only::Matches => matching.binary_search(&number).is_ok(),
                Only::Flows => structure.is_some_and(|structure| structure.has_flow(number)),
            };
            let group = structure.and_then(|structure| structure.group_of(number));
            match group.filter(|group| self.only == Only::All && self.folded_groups.contains(group)) {
                Some(group) if matches!(rows.last(), Some(Row::Group(_, last)) if *last == group) => {}
                Some(group) => rows.push(Row::Group(number, group)),
                None => rows.extend((is_wanted || Some(number) == cursor).then_some(Row::Step(number))),
            }
        }
        rows
    }

    fn fold(&mut self, reader: &mut Reader, cx: &Context, out: &mut Effects) {
        let Some(structure) = reader.structure(cx).filter(|structure| !structure.groups.is_empty()) else {
            return out.hint("This run has no loop or sub-agent to fold.");
        };
        match structure.group_of(reader.step()) {
            Some(group) if self.folded_groups.insert(group) => {
                reader.show(structure.groups[group].steps[0], Motion::Stay)
            }
            Some(group) => _ = self.folded_groups.remove(&group),
            None if self.folded_groups.is_empty() => self.folded_groups.extend(0..structure.groups.len()),
            None => self.folded_groups.clear(),
        }
        self.update(Action::SetOnly(Only::All), reader, cx, out);
    }

    /// Lists a comparison if one has arrived, and says whether it did.
    pub fn receive_comparison(&mut self, reader: &mut Reader, cx: &Context, out: &mut Effects) -> bool {
        let Some(other) = out.reply(&mut self.aligning) else { return false };
        let divergence = other.rows.iter().position(|row| matches!(row, Row::Pair { diverges: true, .. }));
        (self.other, self.listing) = (Some(other), Listing::Comparison);
        self.list_again(reader, cx);
        self.move_cursor(&Action::Row(divergence.unwrap_or(0)), reader);
        reader.show(reader.step(), Motion::Jump);
        out.hint(if divergence.is_some() { comparison::LEGEND } else { "The two take the same actions." });
        true
    }
}

fn marked_steps(cx: &Context) -> HashSet<StepNumber> {
    let mut steps = HashSet::new();
    for label in cx.rated_in_view().iter().flat_map(|run| &run.labels) {
        let marks = cx.scheme().fields.iter().flat_map(|field| label.marks(&field.name));
        steps.extend(verdicts::cited_steps(label).chain(marks.map(|mark| mark.at.step)));
    }
    steps
}

fn pick_other(cx: &Context, out: &mut Effects) {
    let Some(own) = cx.open_run() else { return };
    let is_alike =
        |other: &RunIndex| *other != own && cx.summary(*other).task_id() == cx.summary(own).task_id();
    let item = |other: &RunIndex| {
        let (run, action) = (cx.summary(*other), Action::CompareWith(*other));
        let (model, steps) = (run.model.as_deref().unwrap_or_default(), text::count(run.steps(), "step"));
        Item::new(text::end_of(&run.name, 40), action).about(format!("{model} {steps}"))
    };
    match &cx.session.snapshot.runs.iter().copied().filter(is_alike).collect_vec()[..] {
        [] => out.hint("No other run in view has this task. `stepsight compare` takes any two."),
        [only] => out.act(Action::CompareWith(*only)),
        others => out.show(Menu::new("Compare with", others.iter().map(item))),
    }
}

fn align(own: &Run, other: Run, index: RunIndex) -> OtherRun {
    let pairs = changes::align(&own.steps, &other.steps);
    let (divergence, mut step) = (changes::first_divergence(&pairs, &own.steps, &other.steps), StepNumber(1));
    let rows = pairs.into_iter().enumerate().map(|(at, pair)| {
        step = pair.left.unwrap_or(step);
        Row::Pair { pair, step, diverges: Some(at) == divergence }
    });
    OtherRun {
        index,
        rows: Arc::new(rows.collect()),
        gists: [own, &other].map(|run| Gists::of(&run.steps)),
        run: Arc::new(other),
    }
}
