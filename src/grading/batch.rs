//! Has a judge rate many runs through its provider's Batch API.
//!
//! The work goes in rounds, since a later part of a long run needs the reply to the part before it.

use std::time::Duration;

use anyhow::Result;

use super::judge::{Case, Judged, judge_all};
use crate::judge::{Batches, Judge, Pace, Replies, Waiting};
use crate::workspace::Workspace;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// `progress` is called each time that the provider has said how the batches stand.
pub fn judge_in_batches(
    workspace: &mut Workspace,
    judge: &Judge,
    cases: &[Case],
    replies: Replies,
    pace: &Pace,
    progress: &mut dyn FnMut(Waiting),
) -> Result<Judged> {
    let mut batches = Batches::resume(judge, &replies, pace)?;
    let broken_off = rounds(workspace, &mut batches, cases.iter().collect(), pace, progress).err();
    let (unanswered, fatal) = batches.end();
    // What has come back becomes verdicts, even after an error or Ctrl-C. No call is made for that.
    let replies = replies.closed(unanswered);
    let judged = judge_all(workspace, judge, cases, &replies, &Pace::default(), &mut |_, _| Ok(()))?;
    Ok(Judged { fatal: broken_off.or(fatal).or(judged.fatal), ..judged })
}

fn rounds(
    workspace: &mut Workspace,
    batches: &mut Batches<'_>,
    mut cases: Vec<&Case>,
    pace: &Pace,
    progress: &mut dyn FnMut(Waiting),
) -> Result<()> {
    while !pace.is_stopped() {
        for case in std::mem::take(&mut cases) {
            let runs = workspace.runs();
            let locate = |name: &str| runs.screenshot(case.run, name);
            if !pace.is_stopped() && batches.add(&runs.load(case.run)?, &case.rater, &locate)? {
                cases.push(case);
            }
        }
        batches.submit()?;
        if batches.is_idle() {
            break;
        }
        let mut pause = FIRST_PAUSE;
        while !batches.is_idle() && pace.wait(pause) {
            // A reply quotes its run, so none is kept for a run that was removed in the meantime.
            workspace.refresh()?;
            let is_here = |run| workspace.run(run).is_some_and(|run| !run.sources.is_empty());
            cases.retain(|case| is_here(case.run));
            progress(batches.collect(&is_here)?);
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }
    Ok(())
}
