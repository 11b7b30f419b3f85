//! Caches raw replies, a file each. A reply is saved before it is parsed, so that none is paid for twice.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use super::reply::{CallError, Reply};
use crate::config::layout;
use crate::model::{Hash64, RunId};
use crate::store::write_whole;

pub struct Replies {
    pub folder: PathBuf,
    pub reuse: Reuse,
    /// The replies that this command has paid for, which it uses whatever `reuse` says.
    fresh: Mutex<HashSet<(RunId, Hash64)>>,
    /// This is set once no more calls are to be made.
    unanswered: Option<Unanswered>,
}

/// Why each of these calls got no reply.
pub type Unanswered = HashMap<(RunId, Hash64), String>;

/// Which cached replies are used instead of a new call.
#[derive(Clone, Copy, PartialEq)]
pub enum Reuse {
    All,
    Verdicts,
    Nothing,
}

impl Replies {
    pub fn new(folder: PathBuf, reuse: Reuse) -> Self {
        Self { folder, reuse, fresh: Mutex::default(), unanswered: None }
    }

    /// After a batch, a missing reply must not be asked for at the full price.
    pub fn closed(self, unanswered: Unanswered) -> Self {
        Self { unanswered: Some(unanswered), ..self }
    }

    pub fn is_closed(&self) -> bool {
        self.unanswered.is_some()
    }

    /// Fails if this call may not be made.
    pub(super) fn check_open(&self, run: RunId, call: Hash64) -> Result<(), CallError> {
        let Some(unanswered) = &self.unanswered else { return Ok(()) };
        Err(unanswered.get(&(run, call)).cloned().map_or(CallError::Stopped, CallError::Failed))
    }

    pub(super) fn is_fresh(&self, run: RunId, call: Hash64) -> bool {
        self.fresh.lock().unwrap_or_else(PoisonError::into_inner).contains(&(run, call))
    }

    fn file(&self, run: RunId, call: Hash64) -> PathBuf {
        self.folder.join(format!("{run}-{call}.json"))
    }

    pub(super) fn find(&self, run: RunId, call: Hash64) -> Option<Reply> {
        serde_json::from_slice(&fs::read(self.file(run, call)).ok()?).ok()
    }

    pub fn delete(&self, runs: &HashSet<RunId>) -> Result<()> {
        if !self.folder.exists() {
            return Ok(());
        }
        for file in fs::read_dir(&self.folder)? {
            let path = file?.path();
            let run = path.file_name().and_then(|name| name.to_str()?.split_once('-')?.0.parse().ok());
            if run.is_some_and(|run| runs.contains(&run)) {
                fs::remove_file(&path).with_context(|| format!("cannot delete {}", path.display()))?;
            }
        }
        Ok(())
    }

    pub(super) fn keep_out_of_git(&self) -> Result<()> {
        let ignore = self.folder.join(layout::GIT_IGNORE_FILE);
        if ignore.exists() { Ok(()) } else { write_whole(&ignore, b"# Replies quote the traces.\n*\n") }
    }

    pub(super) fn keep(&self, run: RunId, call: Hash64, reply: &Reply) -> Result<()> {
        let write = || {
            self.keep_out_of_git()?;
            write_whole(&self.file(run, call), &serde_json::to_vec(reply)?)
        };
        write().with_context(|| format!("cannot keep a reply in {}", self.folder.display()))?;
        self.fresh.lock().unwrap_or_else(PoisonError::into_inner).insert((run, call));
        Ok(())
    }
}
