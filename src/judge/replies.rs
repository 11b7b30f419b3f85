//! Caches raw replies, a file each. A reply is saved before it is parsed, so that none is paid for twice.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::reply::Reply;
use crate::config::layout;
use crate::model::{Hash64, RunId};
use crate::store::write_whole;

pub struct Replies {
    pub folder: PathBuf,
    pub reuse: Reuse,
}

/// Which cached replies are used instead of a new call.
#[derive(Clone, Copy, PartialEq)]
pub enum Reuse {
    All,
    Verdicts,
    Nothing,
}

impl Replies {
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

    pub(super) fn keep(&self, run: RunId, call: Hash64, reply: &Reply) -> Result<()> {
        let write = || {
            let ignore = self.folder.join(layout::GIT_IGNORE_FILE);
            if !ignore.exists() {
                write_whole(&ignore, b"# Replies quote the traces.\n*\n")?;
            }
            write_whole(&self.file(run, call), &serde_json::to_vec(reply)?)
        };
        write().with_context(|| format!("cannot keep a reply in {}", self.folder.display()))
    }
}
