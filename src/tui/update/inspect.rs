//! The Inspect screen: moving through a run.

use anyhow::Result;

use super::{moved, scroll};
use crate::config::Tone;
use crate::model::{Actor, Run, RunId};
use crate::report::verdicts;
use crate::tui::actions::Action;
use crate::tui::state::{Page, Pane, Screen, State};

impl State {
    /// With no step given, opens at the search's hit, or else at the start of the exchange.
    pub fn open_run(&mut self, place: usize, step: Option<usize>) {
        if self.screen != Screen::Inspect {
            self.inspect.came_from = self.screen;
        }
        self.screen = Screen::Inspect;
        self.list.is_typing = false;
        self.list.cursor = self.list.row_of(place).unwrap_or(self.list.cursor);
        self.list.follow = self.list.follow.and(Some(place));
        self.labelling.trail.extend(self.inspect.place.replace(place).filter(|before| *before != place));
        self.inspect.focus = Pane::Step;
        self.inspect.move_to(step.unwrap_or(0));
        *self.inspect.page(Pane::Verdicts) = Page::default();
        self.settle_step();
    }

    pub(super) fn take_run(&mut self, id: RunId, run: Result<Box<Run>>) {
        if self.loading.asked.is_some_and(|(asked, _)| asked == id) {
            self.loading.loaded = Some((id, run.map_err(|error| format!("{error:#}"))));
            self.inspect.outdate();
            self.list.preview.outdate();
            self.settle_step();
        }
    }

    fn settle_step(&mut self) {
        let Some(Ok(run)) = self.loaded().filter(|_| self.screen == Screen::Inspect) else { return };
        self.inspect.step = match self.inspect.step {
            0 => self.opening_step(run),
            step => step,
        }
        .min(run.steps.len());
    }

    /// The steps of the run in view that match the search.
    pub fn hit_steps(&self) -> &[usize] {
        let row = self.place_in_view().and_then(|place| self.list.row_of(place));
        row.map_or(&[], |row| &self.list.hits[row].steps)
    }

    pub fn opening_step(&self, run: &Run) -> usize {
        let hits = self.hit_steps();
        let is_exchange =
            |number: &usize| run.steps.get(number - 1).is_some_and(|step| step.actor != Actor::System);
        let hit = hits.iter().copied().find(is_exchange).or(hits.first().copied());
        let disputed = self.disputants().into_iter().flat_map(verdicts::cited_steps).min();
        hit.or(disputed).or((1..=run.steps.len()).find(is_exchange)).unwrap_or(1)
    }

    pub(super) fn act_on_inspect(&mut self, action: &Action) {
        let length = self.loaded().and_then(Result::ok).map_or(0, |run| run.steps.len());
        let inspect = &mut self.inspect;
        let pane_after = |count: usize| Pane::ALL[(inspect.focus as usize + count) % Pane::ALL.len()];
        match action {
            Action::Back if inspect.is_zoomed => inspect.is_zoomed = false,
            Action::Back => self.go(self.inspect.came_from),
            Action::Zoom => inspect.is_zoomed ^= true,
            Action::Focus(pane) => inspect.focus = *pane,
            Action::NextPane => inspect.focus = pane_after(1),
            Action::PreviousPane => inspect.focus = pane_after(Pane::ALL.len() - 1),
            Action::ScrollDown | Action::ScrollUp | Action::PageDown | Action::PageUp => {
                scroll(inspect.page(inspect.focus), action);
            }
            Action::NextRun => self.open_neighbour(1),
            Action::PreviousRun => self.open_neighbour(-1),
            Action::NextHit | Action::PreviousHit => self.go_to_hit(*action == Action::NextHit),
            Action::CitedStep => self.go_to_cited_step(),
            other => {
                let row = moved(other, inspect.step.saturating_sub(1), length, 0).filter(|_| length > 0);
                if let Some(step) = row.map(|row| row + 1).filter(|step| *step != inspect.step) {
                    inspect.move_to(step);
                }
            }
        }
    }

    fn open_neighbour(&mut self, offset: isize) {
        match self.list.cursor.checked_add_signed(offset).and_then(|row| self.list.hits.get(row)) {
            Some(hit) => self.open_run(hit.run, None),
            None => self.say(Tone::Muted, "The list ends here."),
        }
    }

    fn go_to_hit(&mut self, forwards: bool) {
        let (hits, here) = (self.hit_steps(), self.inspect.step);
        let next = if forwards {
            hits.iter().find(|step| **step > here).or(hits.first())
        } else {
            hits.iter().rfind(|step| **step < here).or(hits.last())
        };
        match next.copied() {
            Some(step) => self.inspect.move_to(step),
            None => self.say(Tone::Muted, "No step of this run matches a search. Press / to search."),
        }
    }

    fn go_to_cited_step(&mut self) {
        let (Some(place), Some(run)) = (self.inspect.place, self.run_in_view()) else { return };
        let by_step =
            run.labels.iter().flat_map(|label| verdicts::cited_steps(label).map(|step| (step, &label.rater)));
        let cited: Vec<(usize, &String)> = by_step.collect();
        let steps = || cited.iter().map(|(step, _)| *step);
        let Some(step) = steps().filter(|step| *step > self.inspect.step).min().or(steps().min()) else {
            let why =
                if self.hides(place) { "Verdicts are hidden." } else { "No rater cites a step of this run." };
            return self.say(Tone::Muted, why);
        };
        let names = cited
            .iter()
            .filter(|(other, _)| *other == step)
            .map(|(_, rater)| self.sight.study.short_name(rater));
        let notice = format!("Step {step} is cited by {}.", names.collect::<Vec<_>>().join(", "));
        self.inspect.move_to(step);
        self.say(Tone::Text, notice);
    }
}
