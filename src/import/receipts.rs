//! Receipts keep what each source gave when it was last read, so that an import can skip an unchanged
//! source and still give the whole summary.
//!
//! The counts lie in the run store, which drops them with a run that is removed or damaged. What
//! else there is to know lies in a file of notes, whose loss costs only a reading.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::summary::{ImportOptions, ImportSummary};
use crate::config::layout;
use crate::ingest::{Batch, IMPORTER_VERSION, KnownSources, SourceState};
use crate::model::{Hash64, Problem, Record};
use crate::store::{Receipt, RunStore, write_whole};
use crate::workspace::Folder;

const NOTES_FILE: &str = "sources.json";

#[derive(Default)]
pub struct Receipts {
    /// Without this, no new receipts are issued.
    is_issuing: bool,
    stored: HashMap<PathBuf, Receipt>,
    notes: BTreeMap<PathBuf, Note>,
    have_notes_changed: bool,
    /// The receipts of the files that are being read.
    drafts: BTreeMap<PathBuf, Receipt>,
    skipped: BTreeMap<PathBuf, String>,
    /// The next import must read these files again, for their remarks or their labels.
    withheld: BTreeSet<PathBuf>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Note {
    state: SourceState,
    /// These files of an archive hold runs, and each has a receipt of its own.
    members: Vec<PathBuf>,
    skipped: Vec<(PathBuf, String)>,
}

impl Receipts {
    pub fn read(
        store: &RunStore,
        folder: &Folder,
        paths: &[PathBuf],
        options: &ImportOptions,
    ) -> Result<(Self, KnownSources)> {
        let mut stored = store.receipts(paths)?;
        // The file may lie in an archive or a run's folder, which then has the receipt.
        store
            .unsettled_files()?
            .iter()
            .flat_map(|file| file.ancestors())
            .for_each(|path| _ = stored.remove(path));
        let notes = std::fs::read(folder.path.join(layout::LOCAL).join(NOTES_FILE)).unwrap_or_default();
        let notes: BTreeMap<PathBuf, Note> = serde_json::from_slice(&notes).unwrap_or_default();
        let state = |(path, Receipt { stamp, .. }): (&PathBuf, &Receipt)| {
            let has_stamp = |member| stored.get(member).is_some_and(|receipt| receipt.stamp == *stamp);
            let note = notes.get(path).filter(|note| note.state.stamp.hash == *stamp);
            let note = note.filter(|note| note.members.iter().all(has_stamp));
            // A source that needs its note never has the stamp of a plain one.
            (path.clone(), note.map_or_else(|| SourceState::plain(*stamp), |note| note.state.clone()))
        };
        let ImportOptions { read, keep_duplicates } = options;
        let release = (env!("CARGO_PKG_VERSION"), IMPORTER_VERSION);
        let settings = (release, &read.format, &read.set, read.encoding.to_string(), keep_duplicates);
        let settings = Hash64::of_bytes(&serde_json::to_vec(&settings)?);
        let known = KnownSources { settings, states: stored.iter().map(state).collect(), publisher: None };
        // A format may be a file, which could have changed by the next import.
        Ok((Self { is_issuing: read.format.is_none(), stored, notes, ..Self::default() }, known))
    }

    /// Counts the unchanged sources and drops outdated receipts. Call it before any run of the batch is written.
    pub fn settle(&mut self, store: &RunStore, batch: &mut Batch, summary: &mut ImportSummary) -> Result<()> {
        for (path, state) in batch.unchanged.drain(..) {
            let note = self.notes.get_mut(&path).filter(|note| note.state.stamp == state.stamp);
            let members = note.iter().flat_map(|note| &note.members);
            let receipts = [&path].into_iter().chain(members).filter_map(|path| self.stored.get(path));
            for Receipt { format, runs, crashed, .. } in receipts.filter(|receipt| receipt.runs > 0) {
                summary.unchanged += runs;
                summary.crashed += crashed;
                *summary.formats.entry(format.clone()).or_default() += runs;
            }
            if let Some(note) = note {
                summary.skipped.extend(note.skipped.iter().map(|(path, why)| Problem::new(path, None, why)));
                self.have_notes_changed |= note.state != state;
                note.state = state;
            }
        }
        let remarks = &batch.remarks;
        let remarked =
            remarks.problems.iter().chain(&remarks.warnings).map(|remark| PathBuf::from(&remark.path));
        let of_labels = batch.verdicts.iter().map(|(_, path, _)| path).chain(&batch.label_tables);
        self.withheld.extend(remarked.chain(of_labels.cloned()));
        self.skipped
            .extend(remarks.skipped.iter().map(|file| (PathBuf::from(&file.path), file.message.clone())));
        if batch.outdated.is_empty() {
            return Ok(());
        }
        for path in &batch.outdated {
            self.have_notes_changed |= self.notes.remove(path).is_some();
        }
        store.write(|| batch.outdated.iter().try_for_each(|path| store.drop_receipt(path)))
    }

    pub fn count(&mut self, record: &Record, has_crashed: bool) {
        let new = || Receipt { format: record.format.clone(), ..Receipt::default() };
        let draft = self.drafts.entry(record.path.clone()).or_insert_with(new);
        draft.runs += 1;
        draft.crashed += usize::from(has_crashed);
        if draft.format != record.format {
            self.withhold(&record.path);
        }
    }

    pub fn withhold(&mut self, path: &Path) {
        self.withheld.insert(path.into());
    }

    /// Issues receipts for sources whose last run has been stored.
    pub fn issue(&mut self, store: &RunStore, finished: Vec<(PathBuf, SourceState)>) -> Result<()> {
        if !self.is_issuing {
            return Ok(());
        }
        let mut earned = Vec::new();
        for (path, state) in finished {
            let mut members = take_within(&mut self.drafts, &path);
            let skipped = Vec::from_iter(take_within(&mut self.skipped, &path));
            // A file that was written just now could change again without changing its stamp.
            let is_withheld = state.stamp.is_recent
                || self.withheld.range(path.clone()..).next().is_some_and(|file| file.starts_with(&path))
                || state.files().any(|file| self.withheld.contains(Path::new(&*file.to_string_lossy())));
            let (stamp, own) = (state.stamp.hash, members.remove(&path).unwrap_or_default());
            let note = Note { state, members: members.keys().cloned().collect(), skipped };
            // A name that is not Unicode cannot be stored.
            if is_withheld || serde_json::to_writer(std::io::sink(), &(&path, &note)).is_err() {
                continue;
            }
            if note != (Note { state: SourceState::plain(stamp), ..Note::default() }) {
                self.notes.insert(path.clone(), note);
                self.have_notes_changed = true;
            }
            let receipts = members.into_iter().chain([(path, own)]);
            earned.extend(receipts.map(|(path, receipt)| (path, Receipt { stamp, ..receipt })));
        }
        if earned.is_empty() {
            return Ok(());
        }
        store.write(|| earned.iter().try_for_each(|(path, receipt)| store.put_receipt(path, receipt)))
    }

    pub fn save_notes(mut self, folder: &Folder) -> Result<()> {
        if !self.have_notes_changed {
            return Ok(());
        }
        self.notes.retain(|path, _| path.exists());
        write_whole(&folder.path.join(layout::LOCAL).join(NOTES_FILE), &serde_json::to_vec(&self.notes)?)
    }
}

/// Takes out what is filed under a source, or under the files within it.
fn take_within<T>(by_path: &mut BTreeMap<PathBuf, T>, source: &Path) -> BTreeMap<PathBuf, T> {
    let later = by_path.range(source.to_path_buf()..).map(|(path, _)| path);
    let within: Vec<PathBuf> = later.take_while(|path| path.starts_with(source)).cloned().collect();
    within.iter().filter_map(|path| by_path.remove_entry(path)).collect()
}
