//! Records answers.

use anyhow::{Result, ensure};

use super::Workspace;
use crate::labels::{Edit, Entry};
use crate::model::{CONSENSUS, RaterKind, RunId};

#[derive(Clone, Debug)]
pub struct Author {
    pub rater: String,
    pub kind: RaterKind,
    pub blind: bool,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub enum Origin {
    Interface,
    Undo,
    Command,
    Import,
}

impl Origin {
    fn name(self) -> &'static str {
        match self {
            Self::Interface => "interface",
            Self::Undo => "undo",
            Self::Command => "command",
            Self::Import => "import",
        }
    }
}

impl Workspace {
    pub fn kind_of(&self, rater: &str) -> Option<RaterKind> {
        self.study.raters.iter().find(|known| known.name == rater).map(|known| known.kind)
    }

    pub fn check_author(&self, rater: &str, kind: RaterKind) -> Result<()> {
        ensure!(!rater.trim().is_empty(), "a rater needs a name: give one with --as");
        ensure!(
            !rater.eq_ignore_ascii_case(CONSENSUS),
            "`{CONSENSUS}` is computed from people's labels: choose another name with --as"
        );
        let known = self.kind_of(rater).unwrap_or(kind);
        ensure!(
            known == kind,
            "`{rater}` is of the kind {}, not {}, and a name has one kind",
            known.name(),
            kind.name()
        );
        Ok(())
    }

    /// Writes all the edits or none, and returns once they are on disk.
    pub fn record(&mut self, labels: Vec<(RunId, Author, Vec<Edit>)>) -> Result<()> {
        // Counters must rise above whatever other processes have written meanwhile.
        self.refresh_labels()?;
        let time = format!("{:.3}", jiff::Timestamp::now());
        let mut entries = Vec::new();
        for (run, author, edits) in labels {
            self.check_author(&author.rater, author.kind)?;
            for (field, value) in edits {
                let seen = self.book.entry(run, &author.rater, &field).map_or(0, |entry| entry.counter);
                entries.push(Entry {
                    id: format!("{:016x}", getrandom::u64().map_err(anyhow::Error::msg)?),
                    run,
                    rater: author.rater.clone(),
                    kind: author.kind,
                    field,
                    value,
                    counter: seen.saturating_add(1),
                    time: time.clone(),
                    blind: author.blind,
                    origin: author.origin.name().to_owned(),
                });
            }
        }
        if !entries.is_empty() {
            self.files.append(self.folder.writer()?, &entries)?;
            self.refresh_labels()?;
        }
        Ok(())
    }
}
