//! Comparing two raters, and walking their disagreements.

use crate::config::Tone;
use crate::report::verdicts;
use crate::tui::actions::Action;
use crate::tui::messages::{Input, Purpose};
use crate::tui::state::{Screen, State};

impl State {
    pub(super) fn compare(&mut self) {
        self.agreement.board.is_current = true;
        let Some((reference, candidate, field)) = self.agreement.chosen.resolve(&self.sight.study) else {
            return self.agreement.result = None;
        };
        let purpose = Purpose::Compare {
            reference: reference.to_owned(),
            candidate: candidate.to_owned(),
            field: Box::new(field.clone()),
            scope: self.scope(),
        };
        self.agreement.board.pending = Some(self.count(purpose));
    }

    pub(super) fn open_next_disagreement(&mut self) {
        if !self.agreement.board.is_current || self.agreement.board.pending.is_some() {
            self.compare();
            return self.waiting.push_front(Input::Act(Action::NextDisagreement));
        }
        let Some(agreement) = self.agreement.result.as_ref().map(|result| &result.main) else {
            return self.say(Tone::Muted, "It takes two raters to disagree.");
        };
        let study = &self.sight.study;
        let raters = [&agreement.reference, &agreement.candidate];
        let pair = format!(
            "{} and {} on {}",
            study.short_name(raters[0]),
            study.short_name(raters[1]),
            agreement.field.name
        );
        let open = self.inspect.place.filter(|_| self.screen == Screen::Inspect);
        let next = agreement
            .disagreements
            .iter()
            .position(|place| Some(*place) == open)
            .map_or(0, |at| (at + 1) % agreement.disagreements.len());
        let is_on_one = open.is_some_and(|open| agreement.disagreements.contains(&open));
        // The open run may have just been settled.
        let next = if is_on_one {
            next
        } else {
            agreement.disagreements.iter().position(|place| Some(*place) > open).unwrap_or(0)
        };
        let Some(place) = agreement.disagreements.get(next).copied() else {
            return self.say(
                Tone::Muted,
                if self.is_blind() {
                    "Verdicts are hidden, and the other runs show no disagreement.".to_owned()
                } else {
                    format!("There is no disagreement between {pair}.")
                },
            );
        };
        let labels = raters.into_iter().filter_map(|rater| study.runs[place].label(rater));
        let step = labels.flat_map(verdicts::cited_steps).min();
        let notice = format!(
            "Disagreement {} of {}: {pair}. d for the next.",
            next + 1,
            agreement.disagreements.len()
        );
        self.open_run(place, step);
        self.say(Tone::Text, notice);
    }
}
