//! Raw replies, a file each. They are written before they are read, so that none is paid for twice.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Reply;
use crate::model::{Hash64, RunId};
use crate::store::draft_of;

pub struct Replies {
    pub folder: PathBuf,
    pub reuse: Reuse,
}

/// Which kept replies stand in for a call.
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

    pub(super) fn keep(&self, run: RunId, call: Hash64, reply: &Reply) -> Result<()> {
        let write = || {
            let ignore = self.folder.join(".gitignore");
            if !ignore.exists() {
                fs::create_dir_all(&self.folder)?;
                fs::write(ignore, "# Replies quote the traces.\n*\n")?;
            }
            let path = self.file(run, call);
            draft_of(&path, &serde_json::to_vec(reply)?)?.persist(path)?;
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot keep a reply in {}", self.folder.display()))
    }
}
