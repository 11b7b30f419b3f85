//! Asks about one run, prompt by prompt, and makes a label of the answers.

use std::path::PathBuf;

use anyhow::Result;

use super::reply::CallError;
use super::sequence::Sequence;
use super::{Half, Judge, Pace, Prompt, Replies, calls, quotations, transcript};
use crate::model::{
    Answer, Answers, FAILED, JUDGE_CALL, JUDGE_SPLIT, JUDGE_TUNING, JUDGE_WARNINGS, JudgeCall, Run,
    StepNumber, numbered,
};
use crate::secrets::{self, Secrets};

pub type Verdict = Answers;

impl Judge {
    /// Every prompt of a run, as it is before any reply has added its notes.
    pub fn prompts<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = Prompt> + 'a {
        let mut sequence = Sequence::new(self, run);
        std::iter::from_fn(move || sequence.next_prompt())
    }

    /// The prompts that `verdict` would send, because their replies are not cached.
    pub fn unpaid<'a>(
        &'a self,
        run: &'a Run,
        rater: &'a str,
        replies: &'a Replies,
    ) -> impl Iterator<Item = Prompt> + 'a {
        let mut sequence = Sequence::new(self, run);
        std::iter::from_fn(move || {
            loop {
                let prompt = sequence.next_prompt()?;
                match sequence.kept(rater, &prompt, replies) {
                    Some(reply) => sequence.take(&reply, &prompt),
                    None => return Some(prompt),
                }
            }
        })
    }

    /// Judges a run. `None` if judging was stopped first. An error means that every other run would fail too.
    pub fn verdict(
        &self,
        run: &Run,
        rater: &str,
        locate: &dyn Fn(&str) -> Option<PathBuf>,
        replies: &Replies,
        pace: &Pace,
    ) -> Result<Option<Verdict>> {
        let mut sequence = Sequence::new(self, run);
        let (mut unshown, mut tokens, mut model) = (Vec::new(), [0_u64; 2], None);
        while let Some(prompt) = sequence.next_prompt() {
            let kept = sequence.kept(rater, &prompt, replies);
            let images = calls::images(&prompt, locate, &mut unshown);
            match kept
                .map_or_else(|| self.new_reply(run.summary.id, rater, &prompt, &images, replies, pace), Ok)
            {
                Ok(reply) => {
                    let more = reply.counted_or(prompt.tokens);
                    tokens = [0, 1].map(|side: usize| tokens[side].saturating_add(more[side]));
                    model.clone_from(&reply.model);
                    sequence.take(&reply, &prompt);
                }
                Err(CallError::Failed(why)) => sequence.failure = Some(why),
                Err(CallError::Fatal(error)) => return Err(error),
                Err(CallError::Stopped) => return Ok(None),
            }
        }
        let model = model.unwrap_or_else(|| self.model.clone());
        let call = JudgeCall { model, prompt: self.version.hash, steps: run.steps.len(), tokens };
        self.label(run, &sequence, &call, unshown).map(Some)
    }

    fn label(
        &self,
        run: &Run,
        sequence: &Sequence<'_>,
        call: &JudgeCall,
        unshown: Vec<String>,
    ) -> Result<Verdict> {
        let (mut verdict, mut warnings) = sequence.answers();
        warnings.extend(unshown);
        let texts: Vec<String> = run.steps.iter().map(|step| transcript::step(step, self.view)).collect();
        let addressing = numbered(&texts).filter(|(_, text)| transcript::addresses_judge(text));
        warnings
            .extend(addressing.map(|(step, _): (StepNumber, _)| format!("step {step} addresses a judge")));
        let secrets = Secrets::of(run)?;
        match &sequence.failure {
            Some(why) => drop(verdict.insert(FAILED.to_owned(), Answer::word(why))),
            None => {
                verdict.extend(quotations::checked(&sequence.answered, run, &texts, &secrets, &mut warnings));
                warnings.extend(sequence.answered.iter().flat_map(|part| part.warnings.clone()));
            }
        }
        verdict.insert(JUDGE_CALL.to_owned(), Answer::Word(call.to_string()));
        verdict.insert(JUDGE_SPLIT.to_owned(), Answer::word(Half::of(&run.summary.task_id).name()));
        verdict.extend(self.is_tuning.then(|| (JUDGE_TUNING.to_owned(), Answer::yes_if(true))));
        verdict.extend(
            (!warnings.is_empty()).then(|| (JUDGE_WARNINGS.to_owned(), Answer::Word(warnings.join("\n")))),
        );
        // Label files get committed to git, and a verdict on a leak may quote the secret.
        for (field, answer) in verdict.iter_mut() {
            for text in secrets::free_texts(field, answer, &self.scheme) {
                *text = secrets.mask(text);
            }
        }
        Ok(verdict)
    }
}
