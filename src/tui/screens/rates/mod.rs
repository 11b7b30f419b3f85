//! Shows how often a rater says yes, broken down by one or two keys.

mod rows;
mod tally;

use crate::analysis::{self, Analysis};
use crate::tui::board::{self, Board, Count};
use crate::tui::prelude::*;
use tally::{Choices, Tally};

const ADVICE: &str = "A rate takes a rater. Label some runs (press 1, then n), or import verdicts.";

const LEGEND: [Sign; 5] = [
    ("━━╌╌", Tone::Accent, "the rate, or a mean against the highest"),
    ("29–40", Tone::Text, "a 95% interval"),
    ("7/20", Tone::Muted, "positive runs, of those rated"),
    ("·", Tone::Muted, "no run, or no defined rate"),
    ("← →", Tone::Warning, "more columns lie this way"),
];

#[derive(Default)]
pub struct RatesScreen {
    chosen: Choices,
    board: Board<Tally>,
}

impl RatesScreen {
    fn roles(&self, cx: &Context) -> Vec<(Role, String)> {
        let Some((question, [rows, columns])) = self.chosen.resolve(cx.study()) else { return Vec::new() };
        let (rater, field) = (question.rater, question.field.name);
        vec![(Role::Rater, rater), (Role::Field, field), (Role::Rows, rows), (Role::Columns, columns)]
    }

    fn pick(&self, role: Role, cx: &Context, out: &mut Effects) {
        let Some((question, _)) = self.chosen.resolve(cx.study()) else { return };
        let choices = match role {
            Role::Rater => board::rater_choices(cx.study(), |_| None),
            Role::Field => board::field_choices(cx.study(), &[&question.rater], |field| {
                field.is_per_run(&[FieldKind::YesNo, FieldKind::Score, FieldKind::Number])
            }),
            _ => chain([""], analysis::group_keys(cx.study())).map(|key| (key, String::new())).collect(),
        };
        board::pick(role, &self.roles(cx), choices, out);
    }
}

impl Screen for RatesScreen {
    fn update(&mut self, action: Action, cx: &Context, out: &mut Effects) {
        match action {
            Action::Pick(role) => self.pick(role, cx, out),
            Action::Choose(role, name) => {
                self.chosen.set(role, name);
                self.board.clear();
            }
            Action::Positives => {
                let Some(mut count) = self.board.selected() else { return };
                if let Some(rate) =
                    self.board.figures.as_ref().and_then(|tally| tally.rate(self.board.cursor))
                {
                    count = Count { title: format!("{}: yes", count.title), runs: &rate.yes, ..count };
                }
                board::list_runs(count, cx, out);
            }
            other => self.board.update(other, cx, out),
        }
    }

    fn layout(&mut self, area: Rect, cx: &Context, _: &mut Effects) {
        self.board.layout(area, cx, rows::write);
    }

    fn view(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        self.board.view(canvas, cx, &self.roles(cx), ADVICE);
    }

    fn footer(&self, canvas: &mut Canvas<'_>, area: Rect, cx: &Context) {
        let hints = [
            (Action::Open, "list runs"),
            (Action::Positives, "only the positive"),
            (Action::Down, "move"),
            (Action::Pick(Role::Columns), "columns"),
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
        if self.board.refresh(cx, out) && cx.screen == RATES {
            let job = self.chosen.resolve(cx.study()).map(|(question, keys)| {
                let keys = keys.into_iter().filter(|key| !key.is_empty()).collect();
                (keys, move |analysis: &Analysis<'_>| Tally::new(analysis, &question))
            });
            self.board.count(job, cx, out);
        }
    }

    fn must_wait(&self, _: &Input, cx: &Context) -> bool {
        cx.screen == RATES && self.board.is_counting() && self.board.figures.is_none()
    }

    fn remember(&self, _: &Context) -> Option<(&'static str, Value)> {
        Some(("cut", serde_json::to_value(&self.chosen).ok()?))
    }

    fn restore(&mut self, remembered: &Map<String, Value>, _: &Context) {
        self.chosen = recall(remembered, "cut");
    }
}
