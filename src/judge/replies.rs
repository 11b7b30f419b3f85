//! Caches raw replies, a file each. A reply is saved before it is parsed, so that none is paid for twice.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::Pace;
use super::reply::{CallError, Reply};
use crate::config::layout;
use crate::model::{Hash64, RunId};
use crate::store::write_whole;

const CLAIM_PAUSE: Duration = Duration::from_millis(50);

pub struct Replies {
    pub folder: PathBuf,
    pub reuse: Reuse,
    /// The replies that this command has paid for, which it uses whatever `reuse` says.
    fresh: Mutex<HashSet<(RunId, Hash64)>>,
    /// When this command began. A reply from after that, which another command paid for, is fresh too.
    since: SystemTime,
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

/// A lock on one call, which lasts until this is dropped.
pub(super) struct Claim {
    path: PathBuf,
    _file: File,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Replies {
    pub fn new(folder: PathBuf, reuse: Reuse) -> Self {
        Self { folder, reuse, fresh: Mutex::default(), since: SystemTime::now(), unanswered: None }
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
        let written = || fs::metadata(self.file(run, call)).and_then(|file| file.modified());
        self.fresh.lock().unwrap_or_else(PoisonError::into_inner).contains(&(run, call))
            || written().is_ok_and(|time| (self.since..SystemTime::now()).contains(&time))
    }

    /// Waits until no other command is making this call, so that two at once do not both pay for it.
    pub(super) fn claim(&self, run: RunId, call: Hash64, pace: &Pace) -> Result<Claim, CallError> {
        let path = self.file(run, call).with_extension("lock");
        let open = || self.keep_out_of_git().and_then(|()| Ok(File::create(&path)?));
        let file = open()
            .with_context(|| format!("cannot write in {}", self.folder.display()))
            .map_err(CallError::Fatal)?;
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            if !pace.wait(CLAIM_PAUSE) {
                return Err(CallError::Stopped);
            }
        }
        Ok(Claim { path, _file: file })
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
