//! Records what the user has allowed a workspace to do.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::model::Hash64;

/// Permission for one workspace to do one thing. It is stored outside, so a workspace cannot grant its own.
pub struct Consent {
    /// The permitted action, such as "run the command `x`".
    pub to: String,
    pub workspace: PathBuf,
}

impl Consent {
    fn file(&self) -> Result<PathBuf> {
        let name = Hash64::of_bytes(self.to.as_bytes()).and(self.workspace.display());
        Ok(super::data_folder()?.join("consent").join(name.to_string()))
    }

    fn wording(&self) -> String {
        format!("{} may {}\n", self.workspace.display(), self.to)
    }

    pub fn is_given(&self) -> bool {
        self.file().is_ok_and(|file| std::fs::read_to_string(file).is_ok_and(|kept| kept == self.wording()))
    }

    pub fn give(&self) -> Result<()> {
        let file = self.file()?;
        let created = file.parent().map_or(Ok(()), std::fs::create_dir_all);
        let written = created.and_then(|()| std::fs::write(&file, self.wording()));
        written.with_context(|| format!("cannot write {}", file.display()))
    }
}
