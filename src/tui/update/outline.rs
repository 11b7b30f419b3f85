//! Keeps the list at the left of Inspect, and its cursor, in step with the step in view.

use std::sync::Arc;

use crate::changes;
use crate::config::Tone;
use crate::report::verdicts;
use crate::text;
use crate::tui::actions::Action;
use crate::tui::messages::{Event, Job, Lane};
use crate::tui::state::{Item, Listing, Only, Other, Overlay, Pane, Row, State};

impl State {
    /// Shows a step, and puts the list's cursor on it.
    pub fn move_to(&mut self, step: usize) {
        self.inspect.show(step);
        if !self.follow_step() && self.inspect.outline.listing == Listing::Steps {
            let group = self.findings().and_then(|findings| findings.group_of(step));
            self.inspect.outline.folded.retain(|folded| Some(*folded) != group);
            self.list_again();
        }
    }

    fn follow_step(&mut self) -> bool {
        let (step, outline) = (Some(self.inspect.step), &mut self.inspect.outline);
        let is_here =
            |row: &Row| row.step() == step && !matches!(row, Row::Pair(pair, ..) if pair.left.is_none());
        let found = Some(outline.cursor)
            .filter(|_| outline.selected().is_some_and(|row| row.step() == step))
            .or_else(|| outline.rows.iter().position(is_here));
        outline.cursor = found.unwrap_or(outline.cursor).min(outline.rows.len().saturating_sub(1));
        found.is_some()
    }

    /// Headings are passed over.
    pub(super) fn move_in_outline(&mut self, action: &Action) {
        let outline = &mut self.inspect.outline;
        let Some(wanted) = super::moved(action, outline.cursor, outline.rows.len(), outline.window.height)
        else {
            return;
        };
        let leads = |row: &usize| outline.rows[*row].step().is_some();
        let (above, below) =
            ((0..outline.rows.len().min(wanted + 1)).rfind(leads), (wanted..outline.rows.len()).find(leads));
        let Some(row) = (if wanted < outline.cursor { above.or(below) } else { below.or(above) }) else {
            return;
        };
        let is_pair = matches!(outline.rows[row], Row::Pair(..));
        outline.cursor = row;
        if let Some(step) = outline.rows[row].step().filter(|step| *step != self.inspect.step || is_pair) {
            self.inspect.show(step);
        }
    }

    pub(super) fn list_again(&mut self) {
        let (outline, findings) = (&self.inspect.outline, self.findings());
        self.inspect.outline.rows = match (outline.listing, findings, &outline.other) {
            (Listing::Ledger, Some(findings), _) => Arc::clone(&findings.ledger),
            (Listing::Flow, Some(findings), _) => Arc::clone(&findings.flow),
            (Listing::Comparison, _, Some(other)) => Arc::clone(&other.rows),
            _ => Arc::new(self.step_rows()),
        };
        if !self.follow_step() {
            self.move_in_outline(&Action::First);
        }
    }

    /// The step in view is always among them.
    fn step_rows(&self) -> Vec<Row> {
        let (outline, findings, hits) = (&self.inspect.outline, self.findings(), self.hit_steps());
        let marked = if outline.only == Only::Marked { self.marked_steps() } else { Vec::new() };
        let mut rows = Vec::new();
        for (number, step) in (1..).zip(self.steps()) {
            let is_wanted = match outline.only {
                Only::All => true,
                Only::Changes => !step.changes.is_empty(),
                Only::Errors => step.has_error(),
                Only::Marked => marked.binary_search(&number).is_ok(),
                Only::Matches => hits.binary_search(&number).is_ok(),
                Only::Flows => findings.is_some_and(|findings| findings.edges_into(number).next().is_some()),
            };
            let group = findings.and_then(|findings| findings.group_of(number));
            match group.filter(|group| outline.only == Only::All && outline.folded.contains(group)) {
                Some(group) if matches!(rows.last(), Some(Row::Group(_, last)) if *last == group) => {}
                Some(group) => rows.push(Row::Group(number, group)),
                None => rows.extend((is_wanted || number == self.inspect.step).then_some(Row::Step(number))),
            }
        }
        rows
    }

    /// The steps that anyone cites, marks or comments on.
    fn marked_steps(&self) -> Vec<usize> {
        let mut steps = Vec::new();
        for label in self.run_in_view().iter().flat_map(|run| &run.labels) {
            let marks = self.sight.study.scheme.fields.iter().flat_map(|field| label.marks(&field.name));
            steps.extend(verdicts::cited_steps(label).chain(marks.map(|mark| mark.at.step)));
        }
        steps.sort_unstable();
        steps
    }

    pub(super) fn toggle_listing(&mut self, listing: Listing) {
        let outline = &mut self.inspect.outline;
        outline.listing = if outline.listing == listing { Listing::Steps } else { listing };
        if self.inspect.is_zoomed {
            self.inspect.focus = Pane::List;
        }
        self.inspect.outdate();
        self.list_again();
    }

    pub(super) fn pick_only(&mut self) {
        let choices = [
            (Only::All, 'a', "all steps"),
            (Only::Changes, 'c', "steps that change something"),
            (Only::Errors, 'e', "steps with a failed call"),
            (Only::Marked, 'm', "steps that anyone marks or cites"),
            (Only::Matches, 's', "steps that match the search"),
            (Only::Flows, 'f', "steps that use an earlier result"),
        ];
        let item = |(only, key, name)| Item {
            key: Some(key),
            ..Item::new(name, only == self.inspect.outline.only, Action::SetOnly(only))
        };
        self.overlay = Some(Overlay::menu("List", choices.map(item).into()));
    }

    pub(super) fn set_only(&mut self, only: Only) {
        (self.inspect.outline.only, self.inspect.outline.listing) = (only, Listing::Steps);
        self.list_again();
    }

    pub(super) fn fold_group(&mut self) {
        let Some(findings) = self.findings().filter(|findings| !findings.groups.is_empty()).cloned() else {
            return self.say(Tone::Muted, "This run has no loop or sub-agent to fold.");
        };
        let folded = &mut self.inspect.outline.folded;
        match findings.group_of(self.inspect.step) {
            Some(group) if folded.remove(&group) => {}
            Some(group) => {
                folded.insert(group);
                self.inspect.show(findings.groups[group].0.start);
            }
            None if folded.is_empty() => folded.extend(0..findings.groups.len()),
            None => folded.clear(),
        }
        self.set_only(Only::All);
    }

    pub(super) fn pick_other(&mut self) {
        let (Some(place), study) = (self.inspect.place, &self.sight.study) else { return };
        if self.inspect.outline.listing == Listing::Comparison {
            return self.toggle_listing(Listing::Comparison);
        }
        let is_alike = |other: &&usize| {
            **other != place && study.runs[**other].summary.task_id == study.runs[place].summary.task_id
        };
        let item = |other: &usize| {
            let summary = &study.runs[*other].summary;
            let about = format!(
                "{} {}",
                summary.model.as_deref().unwrap_or_default(),
                text::count(summary.steps(), "step")
            );
            Item { about, ..Item::new(text::end_of(&summary.name, 40), false, Action::CompareWith(*other)) }
        };
        let items: Vec<Item> = self.sight.places.iter().filter(is_alike).map(item).collect();
        match items.as_slice() {
            [] => self
                .say(Tone::Muted, "No other run in view has this task. `stepsight compare` takes any two."),
            [only] => self.act(only.action.clone()),
            _ => self.overlay = Some(Overlay::menu("Compare with", items)),
        }
    }

    pub(super) fn compare_with(&mut self, other: usize) {
        let (Some(place), Some(Ok(own))) = (self.inspect.place, self.loaded()) else { return };
        let (own, id) = (Arc::clone(own), self.sight.study.runs[other].summary.id);
        let align = move |run: crate::model::Run| {
            let pairs = changes::align(&own.steps, &run.steps);
            let (divergence, mut nearest) = (changes::first_divergence(&pairs, &own.steps, &run.steps), 1);
            let rows = pairs.into_iter().enumerate().map(|(at, pair)| {
                nearest = pair.left.unwrap_or(nearest);
                Row::Pair(pair, nearest, Some(at) == divergence)
            });
            Other { place: other, rows: Arc::new(rows.collect()), run: Arc::new(run) }
        };
        self.work(Job::Run(
            Lane::Asked,
            Box::new(move |runs| Event::Aligned(place, runs.load(id).map(align))),
        ));
    }

    pub(super) fn aligned(&mut self, other: Other) {
        let divergence = other.rows.iter().position(|row| matches!(row, Row::Pair(.., true)));
        self.inspect.outline.other = Some(other);
        self.inspect.focus = Pane::Step;
        self.toggle_listing(Listing::Comparison);
        self.move_in_outline(&Action::Row(divergence.unwrap_or(0)));
        self.say(
            Tone::Muted,
            if divergence.is_some() {
                crate::report::comparison::LEGEND
            } else {
                "The two take the same actions."
            },
        );
    }
}
