//! The text of Inspect's panes. A sketch is wrapped at once, and anything slow in the background.

use std::sync::Arc;

use crate::config::Tone;
use crate::report::Style;
use crate::report::evidence;
use crate::report::{self, Block, Line, lay_out, verdicts};
use crate::search::Query;
use crate::tui::messages::{Event, Job, Lane, Ticket};
use crate::tui::state::{Listing, Overlay, Pane, Row, Source, State};

/// A step up to this many bytes is wrapped whole within a frame.
pub const LIGHT_STEP: usize = 60_000;

type Content = Arc<dyn Fn(Style) -> Vec<Block> + Send + Sync>;

impl State {
    /// `is_alone` says that no other pane is in view, so that the step must include its changes.
    pub(super) fn content(&self, pane: Pane, is_alone: bool) -> Content {
        let fixed = |blocks: Vec<Block>| -> Content { Arc::new(move |_| blocks.clone()) };
        let muted = |text: &str| fixed(vec![Block::new(Tone::Muted, text)]);
        let (Some(place), Some(rated)) = (self.inspect.place, self.run_in_view()) else { return muted("") };
        let outline = &self.inspect.outline;
        let (mut run, mut number) = match (pane, self.loaded()) {
            (Pane::Verdicts, _) if self.hides(place) => return muted(self.why_hidden(place)),
            (Pane::Verdicts, _) => {
                let all = verdicts::all(&self.sight.study, rated, Some(&self.me), Some(self.inspect.step));
                return if all.is_empty() { muted("Nobody else has rated this run.") } else { fixed(all) };
            }
            (_, None) => return muted("Loading…"),
            (_, Some(Err(error))) => {
                return fixed(vec![Block::new(Tone::Bad, format!("This run cannot be read: {error}"))]);
            }
            (_, Some(Ok(run))) => (Arc::clone(run), Some(self.inspect.step)),
        };
        let mut findings = self.findings().cloned();
        let is_comparing = outline.listing == Listing::Comparison;
        if let (Some(Row::Pair(pair, ..)), Some(other)) = (outline.selected(), &outline.other) {
            number = pair.left;
            if pane == Pane::Changes {
                (run, number, findings) = (Arc::clone(&other.run), pair.right, None);
            }
        }
        let Some(number) = number.filter(|number| (1..=run.steps.len()).contains(number)) else {
            return muted("This run has no step here.");
        };
        let marks_planted =
            !self.hides(place) && outline.other.as_ref().is_none_or(|other| !self.hides(other.place));
        let quotations = if is_comparing { Vec::new() } else { self.quotations() };
        Arc::new(move |style| {
            let step = &run.steps[number - 1];
            let mut blocks = Vec::new();
            if pane != Pane::Changes || is_comparing {
                blocks.extend(evidence::crash(&run.summary).into_iter().chain(evidence::step(step, style)));
            }
            if pane == Pane::Changes || is_alone || is_comparing {
                evidence::changes(step, style, &mut blocks);
                findings
                    .iter()
                    .for_each(|findings| report::flow::into_step(&findings.edges, number, &mut blocks));
            }
            if marks_planted && !run.planted.is_empty() {
                evidence::mark_planted(&mut blocks, &crate::flow::Planted::new(&run.planted));
            }
            report::quotations::mark(&mut blocks, &quotations);
            if blocks.is_empty() {
                let caveat = if step.calls.is_empty() {
                    ""
                } else {
                    " A call can change things that the trace does not show."
                };
                blocks
                    .push(Block::new(Tone::Muted, format!("No change is recorded or plain to see.{caveat}")));
            }
            blocks
        })
    }

    /// What judges quote from the step in view. A hidden verdict is not in the study, and so quotes nothing.
    pub(super) fn quotations(&self) -> Vec<String> {
        self.run_in_view().map(|run| report::quotations::of_step(run, self.inspect.step)).unwrap_or_default()
    }

    /// Wraps a pane's text if need be, and says how many rows it has.
    pub fn fill(&mut self, pane: Pane, width: usize, is_alone: bool) -> usize {
        let (number, step) = (self.inspect.step, self.step_in_view());
        let is_planted = self.findings().is_some_and(|findings| findings.planted_steps.contains(&number))
            && !self.inspect.place.is_some_and(|place| self.hides(place));
        let is_sought = is_planted
            || !self.quotations().is_empty()
            || self.inspect.followed.is_some()
            || self.hit_steps().binary_search(&number).is_ok();
        let wanted = Style {
            is_folded: !self.inspect.is_unfolded && !is_sought,
            is_beside: self.inspect.is_beside,
            has_colour: true,
        };
        let is_comparing = self.inspect.outline.listing == Listing::Comparison;
        let is_light = !is_comparing && step.is_none_or(|step| step.size() <= LIGHT_STEP);
        let sketch = Style { is_folded: wanted.is_folded || !is_light, has_colour: false, ..wanted };
        let has_code = step.is_some_and(|step| {
            step.changes.iter().any(|change| change.kind.is_of_file() && !change.diff.is_empty())
        });
        let gains = sketch.is_folded != wanted.is_folded || (has_code && (pane == Pane::Changes || is_alone));
        let query = self.inspect.followed.as_ref().unwrap_or(self.query()).clone();
        let mut page = std::mem::take(self.inspect.page(pane));
        if page.fill(width, &query, || self.content(pane, is_alone)(sketch))
            && gains
            && pane != Pane::Verdicts
        {
            let content = self.content(pane, is_alone);
            let lane = if pane == Pane::Step { Lane::StepText } else { Lane::ChangesText };
            page.awaited =
                Some(self.wrap_later(lane, width, Arc::new(move |_| (content(wanted), query.clone()))));
        }
        let rows = page.len();
        *self.inspect.page(pane) = page;
        rows
    }

    pub fn fill_sheet(&mut self, width: usize) {
        let Some(Overlay::Sheet(sheet)) = &mut self.overlay else { return };
        let is_new = sheet.page.fill(width, &Query::default(), || sheet.blocks.clone());
        let ticket =
            sheet.source.clone().filter(|_| is_new).map(|source| self.wrap_later(Lane::Asked, width, source));
        if let (Some(Overlay::Sheet(sheet)), Some(_)) = (&mut self.overlay, ticket) {
            sheet.page.awaited = ticket;
        }
    }

    fn wrap_later(&mut self, lane: Lane, width: usize, source: Source) -> Ticket {
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        self.work(Job::Run(
            lane,
            Box::new(move |runs| {
                let (blocks, query) = source(runs);
                Event::Wrapped(ticket, lay_out(&blocks, width, &|text| query.highlights(text)))
            }),
        ));
        ticket
    }

    pub(super) fn wrapped(&mut self, ticket: Ticket, rows: Vec<Line>) {
        let sheet =
            if let Some(Overlay::Sheet(sheet)) = &mut self.overlay { Some(&mut sheet.page) } else { None };
        match self.inspect.pages.iter_mut().chain(sheet).find(|page| page.awaited == Some(ticket)) {
            Some(page) => page.set_rows(rows),
            None => self.work(Job::Discard(Box::new(rows))),
        }
    }
}
