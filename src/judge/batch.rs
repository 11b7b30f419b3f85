//! Sends a judge's prompts in batches, and puts their replies in the cache, where verdicts are made from them.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;

use super::batch_api::{BatchApi, Standing};
use super::batch_notes::{Batch, BatchNotes, Call};
use super::client::{Next, Setback};
use super::pace::Bill;
use super::replies::Unanswered;
use super::reply::{CallError, Reply};
use super::setup::Channel;
use super::wire::{CUT_OFF, Dialect};
use super::{Judge, Pace, Replies, calls};
use crate::error::Error;
use crate::model::{Hash64, Run, RunId};

/// OpenAI takes 50,000 calls or 200 MB in a batch, and Anthropic 100,000 or 256 MB. A smaller one is built in
/// little memory, and is sent before the timeout.
const MOST_CALLS: usize = 10_000;
const MOST_BYTES: usize = 50_000_000;

pub struct Batches<'a> {
    judge: &'a Judge,
    replies: &'a Replies,
    api: BatchApi<'a>,
    notes: BatchNotes,
    _lock: File,
    open: Vec<Batch>,
    draft: Draft,
    /// The calls in `open` and `draft`.
    under_way: HashSet<(RunId, Hash64)>,
    /// How often each call has come back without a reply.
    tries: HashMap<(RunId, Hash64), u8>,
    unanswered: Unanswered,
    /// The prompt tokens that the account may have waiting, once a batch was turned down for having more.
    queue_limit: u64,
    queued: u64,
    /// An error that every further call would meet too.
    fatal: Option<anyhow::Error>,
}

#[derive(Default)]
struct Draft {
    calls: Vec<Call>,
    lines: Vec<String>,
    bytes: usize,
    dialect: Dialect,
}

/// The calls in batches that have not ended.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Waiting {
    pub batches: usize,
    pub calls: usize,
    pub done: usize,
}

impl Judge {
    /// Fails for a judge that cannot be asked in batches.
    pub fn check_batches(&self) -> Result<()> {
        self.batch_api(&Pace::default()).map(drop)
    }

    fn batch_api<'a>(&'a self, pace: &'a Pace) -> Result<BatchApi<'a>> {
        match &self.channel {
            Channel::Http(client) => Ok(BatchApi { client, pace }),
            Channel::Program(_) => bail!(Error::usage("a command has no Batch API", "leave out --batch")),
        }
    }
}

impl<'a> Batches<'a> {
    /// Takes over the batches that an earlier command left under way.
    pub fn resume(judge: &'a Judge, replies: &'a Replies, pace: &'a Pace) -> Result<Self> {
        let (api, notes) = (judge.batch_api(pace)?, BatchNotes::of(judge, replies));
        replies.keep_out_of_git()?;
        let mut batches = Self {
            _lock: notes.lock()?,
            open: Vec::new(),
            draft: Draft::default(),
            under_way: HashSet::new(),
            tries: HashMap::new(),
            unanswered: Unanswered::new(),
            queue_limit: u64::MAX,
            queued: 0,
            fatal: None,
            judge,
            replies,
            api,
            notes,
        };
        let mut noted = batches.notes.read()?;
        noted.sort_by_key(|batch| batch.id.is_none());
        for mut batch in noted {
            if batch.id.is_none() {
                let Some(found) = unless_stopped(batches.api.retried(|| batches.find(&batch)))? else {
                    break;
                };
                batch.id = found;
            }
            if batch.id.is_none() {
                batches.forget(&batch)?;
                continue;
            }
            batches.notes.write(&batch)?;
            pace.take_over(batch.calls.iter().map(|call| call.reserved).fold(0, u64::saturating_add));
            batches.under_way.extend(batch.calls.iter().map(|call| (call.run, call.key)));
            batches.open.push(batch);
        }
        Ok(batches)
    }

    fn find(&self, batch: &Batch) -> Result<Option<String>, Box<Setback>> {
        let is_known = |id: &str| self.open.iter().any(|open| open.id.as_deref() == Some(id));
        let since = Timestamp::from_nanosecond(batch.started).unwrap_or_default();
        self.api.find(batch.file.as_deref(), batch.calls.len(), since, &is_known)
    }

    /// Adds the run's prompts that are ready and have no reply. Returns whether any is left for a later round.
    pub fn add(&mut self, run: &Run, rater: &str, locate: &dyn Fn(&str) -> Option<PathBuf>) -> Result<bool> {
        let (judge, client, pace) = (self.judge, self.api.client, self.api.pace);
        let mut is_open = false;
        for prompt in judge.unpaid(run, rater, self.replies) {
            let (run, key) = (run.summary.id, judge.call(rater, &prompt));
            if self.unanswered.contains_key(&(run, key)) {
                break;
            }
            is_open = true;
            let is_full = self.queued > 0 && self.queued + prompt.tokens > self.queue_limit;
            if !prompt.is_ready || is_full || pace.is_stopped() || self.fatal.is_some() {
                break;
            }
            if self.under_way.contains(&(run, key)) {
                continue;
            }
            // The verdict will warn of an image that cannot be shown.
            let images = calls::images(&prompt, locate, &mut Vec::new());
            let (request, dialect) = (judge.request(&prompt, &images), *client.dialect());
            let (sent, most) = (prompt.tokens, prompt.tokens + request.longest_reply(dialect));
            let Some(reserved) = pace.reserve_now(sent + request.max_tokens..=most) else { break };
            let call = Call { run, key, sent, reserved, most };
            let line =
                self.api.line(&call.id(), &request.body(client.endpoint.api, dialect, reserved - sent));
            if self.draft.calls.len() >= MOST_CALLS || self.draft.bytes + line.len() > MOST_BYTES {
                self.submit()?;
            }
            (self.draft.bytes, self.draft.dialect) = (self.draft.bytes + line.len(), dialect);
            self.draft.calls.push(call);
            self.draft.lines.push(line);
            self.under_way.insert((run, key));
            self.queued += sent;
        }
        Ok(is_open)
    }

    /// Starts a batch of the calls that were added.
    pub fn submit(&mut self) -> Result<()> {
        let Draft { calls, lines, dialect, .. } = std::mem::take(&mut self.draft);
        if calls.is_empty() {
            return Ok(());
        }
        let context = || {
            format!("cannot start a batch at {} (not every server has a Batch API)", self.judge.destination())
        };
        let Some(file) = unless_stopped(self.api.upload(&lines)).with_context(context)? else {
            return Ok(());
        };
        let mut batch = Batch { id: None, file, started: Timestamp::now().as_nanosecond(), dialect, calls };
        self.notes.write(&batch)?;
        // A try whose answer was lost may have started the batch, and a second would pay for it again.
        let mut may_exist = false;
        let started = self.api.retried(|| {
            if may_exist && let Some(id) = self.find(&batch)? {
                return Ok(id);
            }
            self.api.start(&lines, batch.file.as_deref()).inspect_err(|setback| {
                may_exist |= setback.may_be_billed
                    || setback.complaint.as_ref().is_some_and(|said| said.status >= 500);
            })
        });
        if started.is_err() && !may_exist {
            self.forget(&batch)?;
        }
        batch.id = unless_stopped(started).with_context(context)?;
        if batch.id.is_some() {
            self.notes.write(&batch)?;
            self.open.push(batch);
        }
        Ok(())
    }

    /// Keeps the replies of the batches that have ended, for the runs that are still `wanted`.
    pub fn collect(&mut self, wanted: &dyn Fn(RunId) -> bool) -> Result<Waiting> {
        let mut waiting = Waiting::default();
        for batch in std::mem::take(&mut self.open) {
            let (id, note) = (batch.id.as_deref().unwrap_or_default(), self.notes.file(&batch));
            let context =
                || format!("cannot collect the batch {id} (to give it up, delete {})", note.display());
            let done = match unless_stopped(self.api.standing(id)).with_context(context)? {
                None => Some(0),
                Some(Standing::Running { done }) => Some(done),
                Some(Standing::Ended(paths)) => unless_stopped(self.take_results(&batch, &paths, wanted))
                    .with_context(context)?
                    .is_none()
                    .then_some(0),
                Some(Standing::Rejected { why, is_too_large }) => {
                    batch.calls.iter().for_each(|call| self.api.pace.settle(call.reserved, Bill::Nothing));
                    if is_too_large && batch.calls.len() > 1 {
                        self.queue_limit = self.queue_limit.min(self.queued.max(sent_in(&batch)) / 2);
                    } else {
                        self.fatal = Some(anyhow!("the batch {id} was turned down: {why}"));
                    }
                    None
                }
            };
            if let Some(done) = done {
                waiting.batches += 1;
                waiting.calls += batch.calls.len();
                waiting.done += done.min(batch.calls.len());
                self.open.push(batch);
            } else {
                batch.calls.iter().for_each(|call| _ = self.under_way.remove(&(call.run, call.key)));
                self.forget(&batch)?;
            }
        }
        if self.open.is_empty() {
            self.queued = 0;
        }
        Ok(waiting)
    }

    fn take_results(
        &mut self,
        batch: &Batch,
        paths: &[String],
        wanted: &dyn Fn(RunId) -> bool,
    ) -> Result<(), CallError> {
        let api = BatchApi { ..self.api };
        let mut missing: HashMap<String, Call> = batch.calls.iter().map(|call| (call.id(), *call)).collect();
        for path in paths {
            api.results(path, &mut |id, outcome| {
                let Some(call) = missing.remove(id) else { return Ok(()) };
                let next =
                    outcome.map_or_else(|setback| api.client.after(setback, batch.dialect), Next::Keep);
                self.take(call, next, wanted(call.run))
            })?;
        }
        for call in missing.into_values() {
            let setback =
                Setback::of(CallError::Failed("the batch ended with no result for this call".into()), true);
            self.take(call, Next::Retry(Box::new(setback)), false).map_err(CallError::Fatal)?;
        }
        Ok(())
    }

    /// A call that gets neither a reply nor a failure here is sent again in the next round.
    fn take(&mut self, call: Call, next: Next, is_wanted: bool) -> Result<()> {
        self.api.pace.settle(call.reserved, next.bill(call.sent));
        match next {
            // It is the budget that cut this reply off, so a later start may still get a whole one.
            Next::Keep(reply) if call.reserved < call.most && reply.fault.as_deref() == Some(CUT_OFF) => {}
            Next::Keep(reply) if is_wanted => {
                self.replies.keep(call.run, call.key, &Reply { limit: self.judge.max_tokens, ..reply })?
            }
            Next::Keep(_) | Next::Reword => {}
            Next::Retry(setback) => {
                let tries = self.tries.entry((call.run, call.key)).or_default();
                match setback.error {
                    CallError::Fatal(error) => self.fatal = Some(error),
                    _ if setback.may_pass && *tries < self.api.client.retries => *tries += 1,
                    CallError::Failed(why) => drop(self.unanswered.insert((call.run, call.key), why)),
                    CallError::Stopped => {}
                }
            }
        }
        Ok(())
    }

    fn forget(&self, batch: &Batch) -> Result<()> {
        self.notes.delete(batch)?;
        batch.file.iter().for_each(|file| self.api.delete(file));
        Ok(())
    }

    pub fn is_idle(&self) -> bool {
        self.open.is_empty()
    }

    /// The calls that failed for good, and the error that ended the work early.
    pub fn end(self) -> (Unanswered, Option<anyhow::Error>) {
        (self.unanswered, self.fatal)
    }
}

fn sent_in(batch: &Batch) -> u64 {
    batch.calls.iter().map(|call| call.sent).fold(0, u64::saturating_add)
}

fn unless_stopped<T>(result: Result<T, CallError>) -> Result<Option<T>> {
    match result {
        Ok(done) => Ok(Some(done)),
        Err(CallError::Stopped) => Ok(None),
        Err(CallError::Failed(why)) => Err(anyhow!(why)),
        Err(CallError::Fatal(error)) => Err(error),
    }
}
