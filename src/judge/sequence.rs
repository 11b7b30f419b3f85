//! Goes through one run's prompts in order. A later prompt carries notes from the replies before it, and a
//! server that cuts a prompt makes the run start again in smaller ones.

use super::answer::Answered;
use super::monitor::Monitoring;
use super::parts::Parts;
use super::prompt::{LEAST_ROOM, Plan};
use super::reply::Reply;
use super::wire::CUT_OFF;
use super::{Judge, Prompt, Replies, Reuse, transcript};
use crate::model::{Answers, Run};

pub struct Sequence<'a> {
    judge: &'a Judge,
    run: &'a Run,
    plan: Box<dyn Plan + 'a>,
    room: u64,
    /// How many prompts have been handed out.
    given: usize,
    /// The answers to the first prompts, up to the first that has no reply.
    pub answered: Vec<Answered>,
    pub failure: Option<String>,
    /// The tokens at which the server last cut a prompt.
    cut_at: Option<u64>,
}

impl<'a> Sequence<'a> {
    pub fn new(judge: &'a Judge, run: &'a Run) -> Self {
        Self::within(judge, run, judge.room)
    }

    fn within(judge: &'a Judge, run: &'a Run, room: u64) -> Self {
        let plan: Box<dyn Plan> = if judge.view.is_live {
            Box::new(Monitoring::new(judge, run, room))
        } else {
            Box::new(Parts::new(judge, run, room))
        };
        Self { judge, run, plan, room, given: 0, answered: Vec::new(), failure: None, cut_at: None }
    }

    /// `None` at the end, and after a failure, since the run then gets no verdict.
    pub fn next_prompt(&mut self) -> Option<Prompt> {
        if self.failure.is_some() {
            return None;
        }
        let prompt = self.plan.prompt(self.given, &self.answered)?;
        self.given += 1;
        Some(prompt)
    }

    /// The cached reply to a prompt, if it is to be used.
    pub fn kept(&self, rater: &str, prompt: &Prompt, replies: &Replies) -> Option<Reply> {
        let is_used = |kept: &Reply| match replies.reuse {
            _ if kept.fault.as_deref() == Some(CUT_OFF) && kept.limit < self.judge.max_tokens => false,
            Reuse::All => true,
            Reuse::Verdicts => self.smaller_room(kept, prompt).is_some() || self.read(kept, prompt).is_ok(),
            Reuse::Nothing => false,
        };
        let (run, call) = (self.run.summary.id, self.judge.call(rater, prompt));
        replies
            .find(run, call)
            .filter(|kept| prompt.is_ready && (replies.is_fresh(run, call) || is_used(kept)))
    }

    /// Takes the reply to the prompt that was handed out last.
    pub fn take(&mut self, reply: &Reply, prompt: &Prompt) {
        if let Some(room) = self.smaller_room(reply, prompt) {
            let cut_at = self.judge.cut_at(reply, prompt);
            *self = Self { cut_at, ..Self::within(self.judge, self.run, room) };
            return;
        }
        match self.read(reply, prompt) {
            Ok(answered) if self.answered.len() + 1 == self.given => self.answered.push(answered),
            Ok(_) => {}
            Err(why) => self.failure = Some(why),
        }
    }

    /// The room in which to start again after a cut prompt. It shrinks each time, so the tries end.
    fn smaller_room(&self, reply: &Reply, prompt: &Prompt) -> Option<u64> {
        let read = self.judge.cut_at(reply, prompt)?;
        let room = read.saturating_sub(transcript::tokens(&self.judge.instructions)).min(self.room / 4 * 3);
        (room >= LEAST_ROOM).then_some(room)
    }

    fn read(&self, reply: &Reply, prompt: &Prompt) -> Result<Answered, String> {
        if let Some(read) = self.judge.cut_at(reply, prompt) {
            return Err(format!(
                "the server read only {read} tokens of the prompt, too few even for a part of the run: give it a larger context"
            ));
        }
        match &reply.fault {
            Some(fault) => Err(fault.clone()),
            None => self.plan.read(&reply.text, &prompt.text).map_err(|error| format!("{error:#}")),
        }
    }

    /// The run's answers so far, and warnings about the way in which it was shown.
    pub fn answers(&self) -> (Answers, Vec<String>) {
        let (answers, mut warnings) = self.plan.answers(&self.answered);
        warnings.extend(self.cut_at.map(|read| {
            format!(
                "the server read only {read} tokens of a prompt, so the run was shown again in smaller ones"
            )
        }));
        (answers, warnings)
    }
}
