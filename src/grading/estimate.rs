//! Counts the calls and tokens that judging would take.

use anyhow::Result;

use super::judge::Case;
use crate::judge::{BatchNotes, Judge, Replies};
use crate::workspace::Workspace;

#[derive(Default)]
pub struct Estimate {
    pub calls: usize,
    pub tokens: u64,
    /// The tokens that repeat the start of the call before.
    pub repeated: u64,
    /// The tokens of the longest replies.
    pub most_out: u64,
    /// The cases that stored replies answer.
    pub paid: usize,
}

impl Estimate {
    pub fn of(workspace: &Workspace, judge: &Judge, cases: &[Case], replies: &Replies) -> Result<Self> {
        let (mut estimate, is_in_batch) = (Self::default(), BatchNotes::of(judge, replies).holder(judge)?);
        for repeats in cases.chunk_by(|one, next| one.run == next.run) {
            let run = workspace.runs().load(repeats[0].run)?;
            for case in repeats {
                let (before, mut is_paid) = (estimate.calls, true);
                for prompt in judge.unpaid(&run, &case.rater, replies) {
                    is_paid = false;
                    if is_in_batch(case.run, &case.rater, &prompt) {
                        continue;
                    }
                    // A provider's cache will have forgotten the calls of an earlier day.
                    estimate.repeated += if estimate.calls > before { prompt.repeated } else { 0 };
                    estimate.calls += 1;
                    estimate.tokens += prompt.tokens;
                    estimate.most_out = estimate.most_out.saturating_add(judge.longest_reply(prompt.tokens));
                }
                estimate.paid += usize::from(is_paid);
            }
        }
        Ok(estimate)
    }
}
