//! Keeps a note of each batch that is under way, so that a later start collects it and does not pay again.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::wire::Dialect;
use super::{Judge, Prompt, Replies};
use crate::error::Error;
use crate::model::{Hash64, RunId};
use crate::store::write_whole;

#[derive(Serialize, Deserialize)]
pub struct Batch {
    /// The note is written before the batch is started, so this is `None` until the provider has answered.
    pub id: Option<String>,
    /// The file of requests, at OpenAI.
    pub file: Option<String>,
    /// In nanoseconds since 1970. It also names the note.
    pub started: i128,
    pub dialect: Dialect,
    pub calls: Vec<Call>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Call {
    pub run: RunId,
    /// The key of its reply in the cache.
    pub key: Hash64,
    /// An estimate of the prompt's tokens.
    pub sent: u64,
    pub reserved: u64,
    /// What would have been reserved without a budget.
    pub most: u64,
}

impl Call {
    pub fn id(&self) -> String {
        format!("{}-{}", self.run, self.key)
    }
}

/// The notes of one version of a judge at one host. They lie with the replies, which git ignores.
pub struct BatchNotes {
    folder: PathBuf,
}

impl BatchNotes {
    pub fn of(judge: &Judge, replies: &Replies) -> Self {
        let owner = judge.version.hash.and(&judge.name).and(judge.destination());
        Self { folder: replies.folder.join("batches").join(owner.to_string()) }
    }

    /// The runs that have a call in a batch which has not been collected.
    pub fn runs(&self) -> Result<HashSet<RunId>> {
        Ok(self.read()?.iter().flat_map(|batch| &batch.calls).map(|call| call.run).collect())
    }

    /// Tells whether a prompt of this run has been sent in such a batch.
    pub fn holder<'a>(&self, judge: &'a Judge) -> Result<impl Fn(RunId, &str, &Prompt) -> bool + use<'a>> {
        let calls: HashSet<_> =
            self.read()?.iter().flat_map(|batch| &batch.calls).map(|call| (call.run, call.key)).collect();
        Ok(move |run, rater: &str, prompt: &Prompt| calls.contains(&(run, judge.call(rater, prompt))))
    }

    pub(super) fn file(&self, batch: &Batch) -> PathBuf {
        self.folder.join(format!("{}.json", batch.started))
    }

    pub(super) fn read(&self) -> Result<Vec<Batch>> {
        if !self.folder.exists() {
            return Ok(Vec::new());
        }
        let mut batches = Vec::new();
        for file in fs::read_dir(&self.folder)? {
            let path = file?.path();
            if path.extension().is_some_and(|ending| ending == "json") {
                let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
                batches.push(
                    read().with_context(|| format!("cannot read the note of a batch, {}", path.display()))?,
                );
            }
        }
        Ok(batches)
    }

    pub(super) fn write(&self, batch: &Batch) -> Result<()> {
        write_whole(&self.file(batch), &serde_json::to_vec(batch)?)
    }

    pub(super) fn delete(&self, batch: &Batch) -> Result<()> {
        let path = self.file(batch);
        fs::remove_file(&path).with_context(|| format!("cannot delete {}", path.display()))
    }

    /// Two commands at once would each submit the same calls. The lock lasts as long as the file is open.
    pub(super) fn lock(&self) -> Result<File> {
        let path = self.folder.join("lock");
        if !path.exists() {
            write_whole(&path, b"")?;
        }
        let file = File::options().write(true).open(&path)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            bail!(Error::refused(
                "another command is waiting for this judge's batches",
                "let it end, or stop it"
            ));
        }
        Ok(file)
    }
}
