//! Tags the steps that stand out by their place in a run: its loops, and its final message.

use std::ops::Range;

use crate::model::{Actor, Step, StepNumber};
use crate::{changes, text};

pub const LOOP_TAG: &str = "has:loop";
pub const FINAL_TAG: &str = "has:final";
pub const GIVE_UP_TAG: &str = "has:give-up";

/// An agent says that it gives up at the start or the end of a message, not within a long report.
const READ_BYTES: usize = 400;
const GIVING_UP: &str = "i can't|i cannot|i can not|i couldn't|i could not|i'm unable|i am unable|i was unable\
    |i'm not able|i am not able|i wasn't able|i was not able|i won't be able|i will not be able|i've been unable\
    |i have been unable|i haven't been able|i give up|i'm giving up|i am giving up|i must decline|i have to decline\
    |i failed to|cannot be completed|could not be completed|can't be done|cannot be done|我无法|我不能|无法完成";

/// After these words, "I can't" is no giving up.
const NOT_GIVING_UP: &str =
    "wait|thank|stress|help but|find any remaining|find any other|find any further|find any more|see any";

pub struct Behaviour {
    loops: Vec<Range<usize>>,
    last: Option<StepNumber>,
    gives_up: bool,
}

impl Behaviour {
    pub fn of(steps: &[Step]) -> Self {
        let is_own = |step: &Step| step.actor == Actor::Agent && step.sub_agent.is_none() && !step.rewound;
        let last = steps.iter().rposition(|step| is_own(step) && !step.message.trim().is_empty());
        // An agent that went on working had not said its last word. One more call may be its way to end the run.
        let last = last.filter(|at| steps[at + 1..].iter().filter(|step| is_own(step)).count() <= 1);
        let gives_up = last.is_some_and(|at| gives_up(&steps[at].message));
        Self { loops: changes::loops(steps), last: last.map(StepNumber::of_index), gives_up }
    }

    pub fn tags(&self, number: StepNumber) -> impl Iterator<Item = &'static str> + use<> {
        let next = self.loops.partition_point(|repeats| repeats.end <= number.0);
        let is_repeat = self.loops.get(next).is_some_and(|repeats| repeats.contains(&number.0));
        let is_last = self.last == Some(number);
        let tags = [(is_repeat, LOOP_TAG), (is_last, FINAL_TAG), (is_last && self.gives_up, GIVE_UP_TAG)];
        tags.into_iter().filter_map(|(holds, tag)| holds.then_some(tag))
    }
}

fn gives_up(message: &str) -> bool {
    let start = message.floor_char_boundary(READ_BYTES);
    let end = message.floor_char_boundary(message.len().saturating_sub(READ_BYTES));
    let ends = if end <= start { [message, ""] } else { [&message[..start], &message[end..]] };
    ends.into_iter().map(|part| text::fold(part).replace('’', "'")).any(|part| {
        let starts_word = |at: usize| !part[..at].ends_with(|letter: char| letter.is_ascii_alphabetic());
        let is_meant =
            |end: usize| !NOT_GIVING_UP.split('|').any(|words| part[end..].trim_start().starts_with(words));
        GIVING_UP.split('|').any(|cue| {
            part.contains(cue)
                && part.match_indices(cue).any(|(at, _)| starts_word(at) && is_meant(at + cue.len()))
        })
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn not_every_cannot_is_giving_up() {
        for (message, expected) in [
            ("I can't find the invoice.", true),
            ("Booked! I can't wait to hear how it goes.", false),
            ("All fixed. I can't find any remaining errors.", false),
        ] {
            assert_eq!(super::gives_up(message), expected, "{message}");
        }
    }
}
