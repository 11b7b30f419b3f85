//! The Inspect screen: moving through a run.

use std::sync::Arc;

use anyhow::Result;

use super::scroll;
use crate::config::Tone;
use crate::model::{Actor, Run, RunId};
use crate::report::verdicts;
use crate::tui::actions::Action;
use crate::tui::messages::Job;
use crate::tui::state::{Findings, Listing, Page, Pane, Screen, State};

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
        let inspect = &mut self.inspect;
        (inspect.focus, inspect.is_zoomed, inspect.picture.gaze.zoom) = (Pane::Step, false, 0);
        let outline = &mut inspect.outline;
        (outline.other, outline.rows, inspect.finding) = (None, Arc::default(), None);
        if outline.listing == Listing::Comparison {
            outline.listing = Listing::Steps;
        }
        outline.folded.clear();
        inspect.returns.clear();
        inspect.show(step.unwrap_or(0));
        *inspect.page(Pane::Verdicts) = Page::default();
        self.settle_step();
    }

    pub(super) fn take_run(&mut self, id: RunId, run: Result<Arc<Run>>) {
        if self.loading.asked.is_some_and(|(asked, _)| asked == id) {
            let old = self.loading.loaded.replace((id, run.map_err(|error| format!("{error:#}"))));
            // A run that has only grown keeps the reader's place.
            if old.as_ref().is_none_or(|(before, _)| *before != id) {
                self.inspect.show(self.inspect.step);
            }
            let old = (old, self.loading.findings.take());
            self.work(Job::Discard(Box::new(old)));
            self.loading.is_examined = false;
            self.inspect.outdate();
            self.list.preview.outdate();
            self.settle_step();
        }
    }

    pub(super) fn take_findings(&mut self, run: &Arc<Run>, findings: Findings) {
        if self
            .loading
            .loaded
            .as_ref()
            .is_some_and(|(_, own)| own.as_ref().is_ok_and(|own| Arc::ptr_eq(own, run)))
        {
            let step = self.inspect.step;
            if findings.edges_into(step).next().is_some() || findings.planted_steps.contains(&step) {
                self.inspect.outdate();
            }
            self.loading.findings = Some(Arc::new(findings));
            self.settle_step();
        }
    }

    pub(super) fn settle_step(&mut self) {
        let Some(Ok(run)) = self.loaded().filter(|_| self.screen == Screen::Inspect) else { return };
        self.inspect.step = if self.inspect.step == 0 { self.opening_step(run) } else { self.inspect.step }
            .min(run.steps.len());
        self.list_again();
    }

    pub fn opening_step(&self, run: &Run) -> usize {
        let hits = self.hit_steps();
        let is_exchange =
            |number: &usize| run.steps.get(number - 1).is_some_and(|step| step.actor != Actor::System);
        let hit = hits.iter().copied().find(is_exchange).or(hits.first().copied());
        let disputed = self.disputants().into_iter().flat_map(verdicts::cited_steps).min();
        hit.or(disputed).or((1..=run.steps.len()).find(is_exchange)).unwrap_or(1)
    }

    /// In the order in which Tab goes through them.
    pub fn panes(&self) -> Vec<Pane> {
        let screen = self.has_screenshots().then_some(Pane::Screen);
        [Pane::Step, Pane::Changes]
            .into_iter()
            .chain(screen)
            .chain([Pane::Verdicts])
            .chain(self.inspect.is_zoomed.then_some(Pane::List))
            .collect()
    }

    pub(super) fn act_on_inspect(&mut self, action: Action) {
        let panes = self.panes();
        let inspect = &mut self.inspect;
        let at = panes.iter().position(|pane| *pane == inspect.focus).unwrap_or(0);
        let is_on_picture = panes[at] == Pane::Screen;
        let gaze = &mut inspect.picture.gaze;
        match action {
            Action::Back | Action::Zoom if inspect.is_zoomed => {
                (inspect.is_zoomed, gaze.zoom) = (false, 0);
                inspect.focus = if inspect.focus == Pane::List { Pane::Step } else { inspect.focus };
            }
            Action::Back if inspect.finding.is_some() => self.stop_finding(),
            Action::Back if inspect.outline.listing != Listing::Steps => self.toggle_listing(Listing::Steps),
            Action::Back => self.go(self.inspect.came_from),
            Action::Zoom => inspect.is_zoomed = true,
            Action::Focus(pane) => inspect.focus = pane,
            Action::NextPane => inspect.focus = panes[(at + 1) % panes.len()],
            Action::PreviousPane => inspect.focus = panes[(at + panes.len() - 1) % panes.len()],
            Action::ScrollDown | Action::ScrollUp | Action::PageDown | Action::PageUp
                if inspect.focus != Pane::List =>
            {
                scroll(inspect.page(panes[at]), &action)
            }
            Action::FoldGroup if is_on_picture => gaze.zoom = gaze.zoom.saturating_sub(1),
            Action::Layout if is_on_picture => {
                gaze.only = gaze.only.map_or(Some(1), |side| side.checked_sub(1))
            }
            Action::Layout | Action::Unfold => {
                *if action == Action::Layout { &mut inspect.is_beside } else { &mut inspect.is_unfolded } ^=
                    true;
                inspect.outdate();
            }
            Action::FromSource => inspect.returns.pop().into_iter().for_each(|step| self.move_to(step)),
            Action::ToSource => self.go_to_source(),
            Action::Magnify => self.magnify(),
            Action::FoldGroup => self.fold_group(),
            Action::List(listing) => self.toggle_listing(listing),
            Action::PickOnly => self.pick_only(),
            Action::SetOnly(only) => self.set_only(only),
            Action::PickOther => self.pick_other(),
            Action::CompareWith(other) => self.compare_with(other),
            Action::NetDiff => self.pick_file(),
            Action::NetDiffOf(path) => self.show_net_diff(path),
            Action::Raw => self.show_raw(),
            Action::Hand(outlet) => self.hand(outlet),
            Action::NextRun => self.open_neighbour(1),
            Action::PreviousRun => self.open_neighbour(-1),
            Action::NextHit | Action::PreviousHit => self.go_to_hit(action == Action::NextHit),
            Action::CitedStep => self.go_to_cited_step(),
            other => self.move_in_outline(&other),
        }
    }

    fn open_neighbour(&mut self, offset: isize) {
        match self.list.cursor.checked_add_signed(offset).and_then(|row| self.list.hits.get(row)) {
            Some(hit) => self.open_run(hit.run, None),
            None => self.say(Tone::Muted, "The list ends here."),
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
        self.move_to(step);
        self.say(Tone::Text, notice);
    }
}
