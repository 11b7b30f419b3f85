//! Compares two raters, and walks through their disagreements.

mod comparison;
mod monitor;
mod rows;

use crate::analysis::{Analysis, USUAL_THRESHOLD};
use crate::tui::board::{self, Board};
use crate::tui::prelude::*;
use crate::workspace::Runs;
use comparison::{Choices, Comparison};

const ADVICE: &str = "Agreement takes two raters. Label some runs (press 1, then n), or import verdicts: those that lie with the traces come in unasked, and `stepsight labels import` reads a table.";

const LEGEND: [Sign; 7] = [
    ("TP TN", Tone::Good, "both say yes; both say no"),
    ("FN", Tone::Bad, "only the reference says yes"),
    ("FP", Tone::Bad, "only the candidate says yes"),
    ("[ , ]", Tone::Text, "a 95% interval"),
    ("plain", Tone::Muted, "the figure without weights"),
    ("8/11", Tone::Muted, "the raw counts behind it"),
    ("=1", Tone::Accent, "cannot be told from the best judge"),
];

#[derive(Default)]
pub struct AgreementScreen {
    chosen: Choices,
    board: Board<Comparison>,
}

impl AgreementScreen {
    fn roles(&self, cx: &Context) -> Vec<(Role, String)> {
        let Some(([reference, candidate], field)) = self.chosen.resolve(cx.study()) else { return vec![] };
        vec![(Role::Reference, reference), (Role::Candidate, candidate), (Role::Field, field.name)]
    }

    fn compare(&mut self, cx: &Context, out: &Effects) {
        let known = self.board.figures.as_ref().map(|earlier| earlier.changes.clone()).unwrap_or_default();
        let job = self.chosen.resolve(cx.study()).map(|([one, other], field)| {
            let compare = move |analysis: &Analysis<'_>, runs: &Runs| {
                Comparison::new(analysis, [&one, &other], &field, (runs, &known))
            };
            (Vec::new(), compare)
        });
        self.board.count_with_traces(job, cx, out);
    }

    fn pick(&self, role: Role, cx: &Context, out: &mut Effects) {
        let Some(([reference, candidate], _)) = self.chosen.resolve(cx.study()) else { return };
        let headline = |name: &str| {
            let measure = self.board.figures.as_ref()?.headline(name)?;
            let found = measure.estimate?;
            Some(format!(", {} {:.2$}", measure.name, found.value, numbers::decimals(found)))
        };
        let choices = match role {
            Role::Field => board::field_choices(cx.study(), &[&reference, &candidate], |_| true),
            Role::Candidate => board::rater_choices(cx.study(), headline),
            _ => board::rater_choices(cx.study(), |_| None),
        };
        board::pick(role, &self.roles(cx), choices, out);
    }

    fn open_next_disagreement(&mut self, cx: &Context, out: &mut Effects) {
        if !self.board.is_current || self.board.is_counting() {
            self.compare(cx, out);
            return out.push(Effect::Queue(Action::NextDisagreement));
        }
        let Some(comparison @ Comparison { main, .. }) = self.board.figures.as_ref() else {
            return out.hint("It takes two raters to disagree.");
        };
        let alarm = comparison
            .monitor()
            .and_then(|sweep| Some((&sweep.score, sweep.at_false_alarms.last()?.threshold)));
        let candidate = alarm.map_or(main.candidate.clone(), |(score, least)| {
            let field = if cx.study().scores_of(&main.candidate).len() > 1 {
                format!(".{}", score.name)
            } else {
                String::new()
            };
            format!("{}{field}>={}", main.candidate, least.unwrap_or(USUAL_THRESHOLD))
        });
        let (raters, runs) = ([&*main.reference, &candidate], [&main.disagreements[..], &cx.counted_runs()]);
        let may_rule = cx.session.settings.work == Work::Browse;
        out.push(Effect::Review(Review::new(cx.study(), raters, &main.field, runs, may_rule)));
    }
}

impl Screen for AgreementScreen {
    fn update(&mut self, action: Action, cx: &Context, out: &mut Effects) {
        match action {
            Action::NextDisagreement => self.open_next_disagreement(cx, out),
            Action::Pick(role) => self.pick(role, cx, out),
            Action::Choose(role, name) => {
                self.chosen.set(role, name);
                self.board.clear();
            }
            other => self.board.update(other, cx, out),
        }
    }

    fn layout(&mut self, area: Rect, cx: &Context, _: &mut Effects) {
        self.board.layout(area, cx, |rows, comparison, _| rows::write(rows, comparison, cx.study()));
    }

    fn view(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        self.board.view(canvas, cx, &self.roles(cx), ADVICE);
    }

    fn footer(&self, canvas: &mut Canvas<'_>, area: Rect, cx: &Context) {
        let hints = [
            (Action::Open, "list runs"),
            (Action::NextDisagreement, "walk disagreements"),
            (Action::Down, "move"),
            (Action::Pick(Role::Candidate), "all judges"),
            (Action::Pick(Role::Field), "field"),
            (Action::WithinSearch, "within search"),
            (Action::Quit, "quit"),
        ];
        action_hints(canvas, area, &cx.keys(), &hints);
    }

    fn legend(&self) -> &'static [Sign] {
        &LEGEND
    }

    fn on_change(&mut self, change: &Change, _: &Context, _: &mut Effects) {
        self.board.on_change(change);
    }

    fn refresh(&mut self, cx: &Context, out: &mut Effects) {
        if self.board.refresh(cx, out) && cx.screen == AGREEMENT {
            self.compare(cx, out);
        }
    }

    /// The comparison may be about to open another run, so labelling keys wait for it too.
    fn must_wait(&self, input: &Input, cx: &Context) -> bool {
        self.board.is_counting()
            && (self.board.figures.is_none() || matches!(input, Input::Queued(_)) || cx.screen == INSPECT)
    }

    fn remember(&self, _: &Context) -> Option<(&'static str, Value)> {
        Some(("pairing", serde_json::to_value(&self.chosen).ok()?))
    }

    fn restore(&mut self, remembered: &Map<String, Value>, _: &Context) {
        self.chosen = recall(remembered, "pairing");
    }
}
