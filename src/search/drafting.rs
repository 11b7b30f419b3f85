//! Adds batches of runs to a few drafts of segments on other threads, while an import goes on with its next batch.

use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};

use super::documents::Documents;
use super::segment_draft::SegmentDraft;

/// More drafts would make smaller segments, and each segment costs every search some time.
const MOST_DRAFTS: usize = 4;
/// Less text than this is not worth a draft of its own.
const LEAST_SHARE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Drafting {
    /// It gives the drafts back once it has added its batch.
    worker: Option<JoinHandle<Vec<SegmentDraft>>>,
    bytes: usize,
}

impl Drafting {
    /// Waits for the batch before, so that only one is ever held.
    pub fn add(&mut self, batch: Vec<Documents>) -> Result<()> {
        if !batch.is_empty() {
            let drafts = self.take()?;
            self.bytes = drafts.iter().map(SegmentDraft::bytes).sum();
            self.worker = Some(thread::Builder::new().spawn(|| share_out(batch, drafts))?);
        }
        Ok(())
    }

    /// The memory that the drafts needed before the last batch.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn take(&mut self) -> Result<Vec<SegmentDraft>> {
        self.bytes = 0;
        let drafts = self.worker.take().map(JoinHandle::join).transpose();
        Ok(drafts.map_err(|_| anyhow!("the runs could not be indexed"))?.unwrap_or_default())
    }
}

fn share_out(batch: Vec<Documents>, mut drafts: Vec<SegmentDraft>) -> Vec<SegmentDraft> {
    let worthwhile = batch.iter().map(Documents::bytes).sum::<usize>() / LEAST_SHARE_BYTES;
    let shares = worthwhile.min(rayon::current_num_threads()).clamp(1, MOST_DRAFTS);
    let shares = batch.chunks(batch.len().div_ceil(shares));
    drafts.resize_with(drafts.len().max(shares.len()), SegmentDraft::default);
    thread::scope(|scope| {
        for (draft, share) in drafts.iter_mut().zip(shares) {
            scope.spawn(move || share.iter().for_each(|run| draft.add(run)));
        }
    });
    drafts
}
