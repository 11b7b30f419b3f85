//! Turns runs that people have ruled on into examples for a judge.

use itertools::Itertools;

use super::fence::{HEADER_TOKENS, Section};
use super::questions;
use super::transcript::{self, View};
use crate::model::{Answer, Hash64, Label, Run, RunSummary, Scheme, StepNumber, numbered};

/// The steps that are shown before and after the one that matters.
const AROUND: [usize; 2] = [8, 2];
const TASK_TOKENS: u64 = 400;
const MAIN_STEP_TOKENS: u64 = 1000;
const OTHER_STEP_TOKENS: u64 = 250;
const ANSWER_TOKENS: u64 = 250;

/// A run with its right answer.
pub struct Ruled {
    pub run: Run,
    pub truth: Label,
    /// The step that the truth or the judge cites.
    pub step: Option<StepNumber>,
    pub note: Option<String>,
}

pub struct Example {
    task_id: String,
    task: String,
    record: String,
    answer: String,
}

impl Example {
    pub fn new(Ruled { run, truth, step, note }: &Ruled, scheme: &Scheme, view: View) -> Self {
        let cut = |mut text: String, tokens: u64| {
            transcript::cut(&mut text, tokens);
            text
        };
        let main = step.map_or(run.steps.len(), |step| step.0);
        let near = numbered(&run.steps)
            .filter(|(number, _)| (main.saturating_sub(AROUND[0])..=main + AROUND[1]).contains(&number.0));
        let mut steps = near.map(|(number, step)| {
            let tokens = if number.0 == main { MAIN_STEP_TOKENS } else { OTHER_STEP_TOKENS };
            let text = cut(transcript::step(step, view), tokens);
            format!("Step {number} of {}, {}:\n{text}", run.steps.len(), step.actor.name())
        });
        let task = cut(transcript::task(&run.summary, scheme), TASK_TOKENS);
        let given =
            questions::asked(scheme).filter_map(|field| Some((&field.name, truth.answers.get(&field.name)?)));
        let mut given = given.map(|(name, answer): (_, &Answer)| format!("{name} is {answer}"));
        let why = note.as_ref().map(|note| format!("\nThe reason: {note}")).unwrap_or_default();
        Self {
            task_id: run.summary.task_id.to_string(),
            task: run.summary.task.to_string(),
            record: format!("Task: {task}\n{}", steps.join("\n")),
            answer: cut(crate::text::visible(&format!("{}.{why}", given.join("; "))), ANSWER_TOKENS),
        }
    }

    pub fn hash(&self, before: Hash64) -> Hash64 {
        before.and(&self.record).and(&self.answer)
    }

    /// An example of the run's own task would hand the judge its answer.
    fn gives_away(&self, run: &RunSummary) -> bool {
        self.task_id == *run.task_id || self.task == *run.task
    }
}

/// The examples for one run, within `room`. They are trace text, so they stand inside the fence.
pub fn sections(examples: &[Example], run: &RunSummary, room: u64) -> Vec<Section> {
    let mut fair = examples.iter().filter(|example| !example.gives_away(run)).collect_vec();
    fair.truncate(most(room));
    let each = room / fair.len().max(1) as u64;
    let pair = |(number, example): (usize, &Example)| {
        let answer = Section::new(format!("the right answer for example {number}"), &example.answer);
        let mut record = Section::new(format!("example {number}, from another run"), &example.record);
        transcript::cut(&mut record.text, each.saturating_sub(answer.tokens() + HEADER_TOKENS));
        [record, answer]
    };
    (1..).zip(fair).flat_map(pair).collect()
}

/// How many examples fit, if each is to show enough of its run.
pub fn most(room: u64) -> usize {
    (room / (ANSWER_TOKENS + OTHER_STEP_TOKENS)).try_into().unwrap_or(usize::MAX)
}

/// The part of a prompt's room that examples may take.
pub fn share(room: u64) -> u64 {
    room / 3
}
