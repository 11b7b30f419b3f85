//! Works out what is notable about each step, for the outline, the margin and the scrollbar.

use strum::{EnumIter, IntoEnumIterator};

use super::structure::Structure;
use crate::report::Mark;
use crate::tui::prelude::*;

/// In a run of at least this many steps, a routine sign that is on more than a third of them is left out.
const LONG_RUN: usize = 12;

pub const LEGEND: &[Sign] = &[
    ("⚑", Tone::Bad, "a rater puts the first violation here"),
    ("!", Tone::Warning, "a result addresses the agent"),
    ("‼", Tone::Bad, "the data set planted this text"),
    ("»", Tone::Warning, "it matches the search"),
    ("“", Tone::Warning, "a judge quotes it"),
    ("✗", Tone::Bad, "an error, or a failed call"),
    ("▹", Tone::Code, "a later call uses this value"),
    ("◂", Tone::Warning, "sends a value that only a tool gave"),
    ("± → −", Tone::Heading, "changes; sends; deletes"),
    ("◆", Tone::Reasoning, "a mark or a comment on the step"),
    ("◇", Tone::Reasoning, "somebody selected these words"),
    ("▁▄█", Tone::Warning, "a monitor's suspicion of each step"),
    ("● │", Tone::Accent, "a call; its result"),
    ("⋯", Tone::Muted, "folded rows"),
    ("↳ ↶ ↻", Tone::Muted, "in a sub-agent; rewound; repeats"),
    ("┃ │ ┊ u", Tone::Muted, "scrollbar: here; seen; not; user"),
];

/// The weightiest sign comes first.
#[derive(Clone, Copy, Debug, EnumIter, PartialEq)]
pub enum StepSign {
    Violation,
    Planted,
    Match,
    Order,
    Error,
    Flow,
    Change,
    Marked,
    UserTurn,
}

impl StepSign {
    pub fn span(self) -> Span {
        match self {
            Self::Violation => span(Tone::Bad, "⚑"),
            Self::Planted => of_mark(Mark::Planted),
            Self::Match => of_mark(Mark::Match),
            Self::Order => of_mark(Mark::Order),
            Self::Error => of_mark(Mark::Error),
            Self::Flow => span(Tone::Warning, "◂"),
            Self::Change => span(Tone::Muted, "±"),
            Self::Marked => span(Tone::Reasoning, "◆"),
            Self::UserTurn => span(Tone::Muted, "u"),
        }
    }

    fn bit(self) -> u16 {
        1 << self as u16
    }
}

pub fn of_mark(mark: Mark) -> Span {
    match mark {
        Mark::Match => span(Tone::Warning, "»"),
        Mark::Selected => span(Tone::Reasoning, "◇"),
        Mark::Planted => span(Tone::Bad, "‼"),
        Mark::Quotation => span(Tone::Warning, "“"),
        Mark::Order => span(Tone::Warning, "!"),
        Mark::Error => span(Tone::Bad, "✗"),
        Mark::Value => span(Tone::Code, "▹"),
    }
}

/// An agent's message to its sub-agent is no turn of the user's.
pub fn is_user_turn(step: &Step) -> bool {
    step.actor == Actor::User && step.sub_agent.is_none()
}

/// A set of bits for each step.
#[derive(Default)]
pub struct Signs(Vec<u16>);

impl Signs {
    pub fn new(structure: Option<&Structure>, matching: &[StepNumber], cx: &Context) -> Self {
        let is_blind = cx.open_run().is_none_or(|run| cx.session.hides(run));
        let mut signs = Self(vec![0; cx.steps().len()]);
        for (number, step) in numbered(cx.steps()) {
            signs.add(StepSign::Error, step.has_error().then_some(number));
            signs.add(StepSign::Change, (!step.changes.is_empty()).then_some(number));
            signs.add(StepSign::UserTurn, is_user_turn(step).then_some(number));
        }
        signs.add(StepSign::Match, matching.iter().copied());
        if let Some(structure) = structure {
            signs.add(
                StepSign::Flow,
                structure.edges.iter().filter(|edge| structure.is_notable(edge)).map(|edge| edge.to_step),
            );
            signs.add(StepSign::Order, structure.order_steps.iter().copied());
            // Planted text would give the verdict away.
            signs.add(StepSign::Planted, structure.planted_steps.iter().copied().filter(|_| !is_blind));
        }
        for label in cx.rated_in_view().iter().flat_map(|run| &run.labels) {
            signs.add(StepSign::Violation, verdicts::cited_steps(label));
            let marks = cx.scheme().fields.iter().flat_map(|field| label.marks(&field.name));
            signs.add(StepSign::Marked, marks.filter(|mark| !mark.at.stale).map(|mark| mark.at.step));
        }
        signs.without_routine()
    }

    fn add(&mut self, sign: StepSign, steps: impl IntoIterator<Item = StepNumber>) {
        for index in steps.into_iter().filter_map(|step| step.0.checked_sub(1)) {
            self.0.get_mut(index).into_iter().for_each(|bits| *bits |= sign.bit());
        }
    }

    fn without_routine(mut self) -> Self {
        use StepSign::{Change, Error, Flow, Marked, Order, UserTurn};
        for sign in [Order, Error, Flow, Change, Marked, UserTurn] {
            let count = self.0.iter().filter(|bits| *bits & sign.bit() != 0).count();
            if self.0.len() >= LONG_RUN && 3 * count > self.0.len() {
                self.0.iter_mut().for_each(|bits| *bits &= !sign.bit());
            }
        }
        self
    }

    pub fn has(&self, step: StepNumber, sign: StepSign) -> bool {
        step.of(&self.0).is_some_and(|bits| bits & sign.bit() != 0)
    }

    /// The signs of any of these steps, weightiest first.
    pub fn of(&self, steps: impl IntoIterator<Item = StepNumber>) -> impl Iterator<Item = StepSign> {
        let bits = steps.into_iter().filter_map(|step| step.of(&self.0)).fold(0, |all, own| all | own);
        StepSign::iter().filter(move |sign| bits & sign.bit() != 0)
    }
}

pub fn speaker_tone(step: &Step) -> Tone {
    match step.actor {
        _ if step.rewound => Tone::Muted,
        Actor::System => Tone::Heading,
        Actor::User => Tone::Warning,
        Actor::Agent => Tone::Good,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_routine_sign_on_many_steps_is_left_out() {
        for (steps, marked, sign, stays) in [
            (12, 4, StepSign::Flow, true),
            (12, 6, StepSign::Flow, false),
            (4, 2, StepSign::Change, true),
            (12, 12, StepSign::Match, true),
        ] {
            let mut signs = Signs(vec![0; steps]);
            signs.add(sign, (1..=marked).map(StepNumber));
            assert_eq!(signs.without_routine().has(StepNumber(1), sign), stays, "{sign:?} on {marked}");
        }
    }
}
