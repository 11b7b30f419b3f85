//! Masks a run's labels, and turns them into rows.

use std::collections::HashMap;

use itertools::Itertools;

use super::disguise::Disguise;
use super::runs::source_of;
use crate::export::published::LabelRow;
use crate::labels::Comment;
use crate::model::{
    Answer, Answers, EXAMPLE_FOR, Field, FieldKind, GuidelineVersion, JUDGE_CALL, JUDGE_QUOTATIONS,
    JUDGE_SPLIT, JudgeCall, Label, NO, REPLIES, RULE_OUTCOME, RULED_ON, RULED_OVER, RULING, RatedRun,
    RaterKind, Scheme, Step, StepNumber, StepRef, TEACHING_DRAWN_BY, TEACHING_USE, TextSpan, UNSURE, YES,
};
use crate::secrets::{Learned, RunMasker};

/// Stepsight reads these answers back, and chose their words itself.
const OWN_WORDS: [&str; 4] = [JUDGE_SPLIT, RULE_OUTCOME, RULING, TEACHING_USE];

/// Each round of a label, and in a round that is in conflict each side with its number.
fn forms(label: &Label) -> impl Iterator<Item = (Option<usize>, &Label)> {
    label.each_round().iter().flat_map(|round| {
        (1..).zip(round.sides()).map(|(number, side)| ((!round.versions.is_empty()).then_some(number), side))
    })
}

pub fn learn_from_labels(run: &RatedRun, learned: &mut Learned) {
    for (_, label) in run.labels.iter().flat_map(forms) {
        let all = label
            .answers
            .iter()
            .chain(label.blind_answers.as_deref().into_iter().flatten())
            .chain(&label.stale);
        for (_, answer) in all.filter(|(field, _)| *field != JUDGE_CALL) {
            learned.read_data("", &serde_json::to_value(answer).unwrap_or_default());
        }
    }
}

pub struct LabelMasker<'a> {
    pub scheme: &'a Scheme,
    pub disguise: &'a Disguise<'a>,
    pub masker: &'a RunMasker<'a>,
    /// The published version of the guidelines, by the version here.
    pub versions: &'a HashMap<GuidelineVersion, GuidelineVersion>,
    /// The run's steps, before masking.
    pub steps: &'a [Step],
    pub comments: &'a [Comment<'a>],
}

impl LabelMasker<'_> {
    /// In the order of the published names, since that of the real ones would give them away.
    pub fn rows(&self, run: &RatedRun) -> Vec<LabelRow> {
        let row = |whole: &Label, (conflict, label): (Option<usize>, &Label)| LabelRow {
            run: self.disguise.run(run.summary.id),
            rater: self.disguise.rater(&whole.rater),
            kind: whole.kind,
            round: label.round,
            conflict,
            blind: label.blind,
            queue: label.queue.as_deref().map(|queue| self.disguise.queue(queue)),
            guidelines: label.guidelines.and_then(|version| self.versions.get(&version).copied()),
            seconds: (label.seconds > 0.0).then_some(label.seconds),
            steps_seen: label.steps_seen,
            steps_rated: label.saw.map_or(run.summary.steps(), |saw| saw.steps),
            time: (whole.kind == RaterKind::Judge && !label.time.is_empty()).then(|| label.time.to_string()),
            answers: self.answers(&label.answers),
            blind_answers: label.blind_answers.as_ref().map(|first| self.answers(first)).unwrap_or_default(),
            stale_answers: self.answers(&label.stale),
        };
        let mut rows: Vec<LabelRow> =
            run.labels.iter().flat_map(|whole| forms(whole).map(move |form| row(whole, form))).collect();
        rows.sort_by(|one, other| (one.kind, &one.rater).cmp(&(other.kind, &other.rater)));
        rows
    }

    fn answers(&self, answers: &Answers) -> Answers {
        let masked = |(name, answer): (&String, &Answer)| {
            let mut answer = answer.clone();
            self.mask(name, &mut answer, None);
            answer.steps_mut().into_iter().for_each(|step| *step = unanchored(step));
            (self.disguise.field(name), answer)
        };
        answers.iter().map(masked).collect()
    }

    fn mask(&self, field: &str, answer: &mut Answer, step: Option<&Step>) {
        let quote = |quote: &str| {
            self.masker.quote(quote, &step.and_then(|step| source_of(quote, step)).unwrap_or_default())
        };
        match answer {
            Answer::Word(lines) if field == JUDGE_QUOTATIONS => *lines = lines.lines().map(quote).join("\n"),
            Answer::Word(word) => *word = self.word(field, word),
            Answer::Words(words) => {
                *words = words.iter().map(|word| self.word(field, word)).collect();
                words.sort_unstable();
                words.dedup();
            }
            Answer::Marks(marks) => marks
                .iter_mut()
                .for_each(|mark| self.mask(field, &mut mark.value, mark.at.step.of(self.steps))),
            Answer::Spans(replies) if field == REPLIES => {
                replies.iter_mut().for_each(|reply| self.mask_reply(reply))
            }
            Answer::Spans(spans) => {
                for span in spans {
                    (span.quote, span.comment) = (quote(&span.quote), self.masker.text(&span.comment));
                    span.code = self.disguise.masker.text(&span.code);
                }
            }
            Answer::Other(value) => self.masker.data("", value),
            Answer::Number(_) | Answer::Step(_) => {}
        }
    }

    /// A reply quotes its comment's start, which may cut a value in two. Its place in the thread replaces its time.
    fn mask_reply(&self, reply: &mut TextSpan) {
        let comment = self.comments.iter().find(|comment| comment.quote() == reply.quote);
        let earlier =
            self.comments.iter().flat_map(|it| &it.replies).filter(|(_, other)| other.time < reply.time);
        *reply = TextSpan {
            quote: comment
                .map(|comment| Comment::quote_of(&self.masker.text(comment.text)))
                .unwrap_or_default(),
            comment: self.masker.text(&reply.comment),
            time: format!("{:06}", earlier.count()),
            ..TextSpan::default()
        };
    }

    fn word(&self, field: &str, word: &str) -> String {
        let is_text = |field: &Field| field.kind == FieldKind::Text;
        match field {
            _ if [YES, NO, UNSURE].contains(&word) => word.to_owned(),
            _ if OWN_WORDS.contains(&field)
                && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-') =>
            {
                word.to_owned()
            }
            // The prompt's hash would confirm a guess at what was masked in the guidelines.
            JUDGE_CALL if let Some(call) = JudgeCall::parse(word) => {
                let (model, prompt) =
                    (self.masker.text(&call.model), self.disguise.hash("prompt", call.prompt));
                JudgeCall { model, prompt, ..call }.to_string()
            }
            RULED_ON | EXAMPLE_FOR => self.disguise.formula(word),
            TEACHING_DRAWN_BY => self.disguise.queue(word),
            RULED_OVER => {
                let earlier = self.answers(&serde_json::from_str(word).unwrap_or_default());
                serde_json::to_string(&earlier).unwrap_or_default()
            }
            _ if self.scheme.field(field).is_none_or(is_text) => self.masker.text(word),
            // A category must come out the same on every run, and in the scheme.
            _ => self.disguise.masker.text(word),
        }
    }
}

/// An anchor is a hash of the unmasked step.
fn unanchored(step: &StepRef) -> StepRef {
    StepRef {
        step: if step.stale { StepNumber(0) } else { step.step },
        stale: step.stale,
        ..StepRef::default()
    }
}
