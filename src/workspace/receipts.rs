//! Decides which files an import can pass over, and which earn that for the next one.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{ImportOptions, ImportSummary};
use crate::ingest::IMPORTER_VERSION;
use crate::model::{Hash64, Problem};
use crate::store::{Receipt, RunStore};

/// File times can be this coarse, so a newer file could change again unnoticed.
const SETTLING_TIME: Duration = Duration::from_secs(2);

pub struct Receipts {
    stored: HashMap<PathBuf, Receipt>,
    /// How files are being imported. With a format given, which may be a file too, all are read.
    manner: Option<String>,
    outdated: Vec<PathBuf>,
    passed_over: Vec<Receipt>,
    drafts: HashMap<PathBuf, Receipt>,
    /// Files whose remarks the next import must make again.
    remarked: HashSet<String>,
}

impl Receipts {
    pub fn read(store: &RunStore, options: &ImportOptions) -> Result<Self> {
        let ImportOptions { read, keep_duplicates } = options;
        let manner =
            format!("{} {IMPORTER_VERSION} {:?} {keep_duplicates}", env!("CARGO_PKG_VERSION"), read.set);
        Ok(Self {
            stored: store.receipts()?,
            manner: read.format.is_none().then_some(manner),
            outdated: Vec::new(),
            passed_over: Vec::new(),
            drafts: HashMap::new(),
            remarked: HashSet::new(),
        })
    }

    /// The stamp is taken before reading, so what is written meanwhile shows as a change next time.
    pub fn must_read(&mut self, path: &Path) -> bool {
        let stamp = self.manner.as_ref().and_then(|manner| stamp(path, manner));
        match self.stored.remove(path) {
            Some(receipt) if Some(receipt.stamp) == stamp => {
                self.passed_over.push(receipt);
                return false;
            }
            Some(_) => self.outdated.push(path.into()),
            None => {}
        }
        self.drafts.extend(stamp.map(|stamp| (path.into(), Receipt { stamp, ..Receipt::default() })));
        true
    }

    /// Comes before any run is written.
    pub fn settle(&mut self, store: &RunStore, summary: &mut ImportSummary) -> Result<()> {
        for Receipt { format, runs, crashed, .. } in self.passed_over.drain(..) {
            summary.unchanged += runs;
            summary.crashed += crashed;
            *summary.formats.entry(format).or_default() += runs;
        }
        if self.outdated.is_empty() {
            return Ok(());
        }
        store.write(|| self.outdated.drain(..).try_for_each(|path| store.drop_receipt(&path)))
    }

    pub fn count(&mut self, path: &Path, format: &str, has_crashed: bool) {
        if let Some(draft) = self.drafts.get_mut(path) {
            format.clone_into(&mut draft.format);
            draft.runs += 1;
            draft.crashed += usize::from(has_crashed);
        }
    }

    pub fn withhold(&mut self, path: &Path) {
        self.drafts.remove(path);
    }

    pub fn note<'a>(&mut self, remarks: impl Iterator<Item = &'a Problem>) {
        self.remarked.extend(remarks.map(|remark| remark.path.clone()));
    }

    /// For files whose last run has been stored.
    pub fn issue(&mut self, store: &RunStore, files: &[PathBuf]) -> Result<()> {
        let clean = files.iter().filter(|path| !self.remarked.contains(&path.display().to_string()));
        let mut earned: Vec<_> = clean.filter_map(|path| self.drafts.remove_entry(path)).collect();
        earned.retain(|(path, receipt)| receipt.runs > 0 && path.to_str().is_some());
        if earned.is_empty() {
            return Ok(());
        }
        store.write(|| earned.iter().try_for_each(|(path, receipt)| store.put_receipt(path, receipt)))
    }
}

fn stamp(path: &Path, manner: &str) -> Option<Hash64> {
    // Only a pipe has a relative name.
    let file = path.metadata().ok().filter(|file| file.is_file() && path.is_absolute())?;
    let modified = file.modified().ok().filter(|time| time.elapsed().is_ok_and(|age| age > SETTLING_TIME))?;
    Some(Hash64::of_bytes(
        format!("{manner} {} {modified:?} {:?}", file.len(), last_change(&file)).as_bytes(),
    ))
}

/// Unlike the time of modification, no program can set this back.
#[cfg(unix)]
fn last_change(file: &Metadata) -> (i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (file.ctime(), file.ctime_nsec())
}

#[cfg(not(unix))]
fn last_change(file: &Metadata) -> Option<std::time::SystemTime> {
    file.created().ok()
}
