//! Caches each run's profile, since deriving every run of a large workspace takes long.
//!
//! Each file is written whole and never changed, so no lock is needed. An entry counts only while its run has
//! the revision that it names, and the store has come from the moment at which its file was written. Whatever is
//! missing or damaged is derived again.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Runs;
use super::runs::load_each;
use crate::model::{Hash64, RunId};
use crate::search::{FreshRuns, IsWanted, RunSource};
use crate::store::{StoreMoment, write_whole};
use crate::traits::{PROFILE_VERSION, Profile};

const RUNS_PER_FILE: usize = 4096;
/// A growing log adds a small file each time, so beyond this many spare ones they are merged.
const SPARE_FILES: usize = 256;

/// A run's id and revision.
type Version = (RunId, u64);

struct ProfileFile {
    moment: StoreMoment,
    entries: Vec<(Version, Profile)>,
}

impl Runs {
    /// The profile of each of these runs, or `None` where the run is damaged.
    pub fn profiles(&self, wanted: &[Version], is_wanted: IsWanted<'_>) -> Result<Vec<Option<Profile>>> {
        let (stamp, files) = (self.stamp()?, self.profile_files());
        let read: Vec<_> = files.par_iter().map(|file| read(file, &stamp)).collect();
        let read: Vec<_> = read.into_iter().map(|file| self.entries_that_hold(file?)).collect();
        let (cached, has_bad_file) =
            (read.iter().flatten().map(Vec::len).sum::<usize>(), read.contains(&None));
        let places: FxHashMap<Version, usize> = wanted.iter().copied().zip(0..).collect();
        let mut profiles = vec![None; wanted.len()];
        for (version, profile) in read.into_iter().flatten().flatten() {
            if let Some(place) = places.get(&version) {
                profiles[*place] = Some(profile);
            }
        }
        let missing: Vec<usize> = (0..wanted.len()).filter(|place| profiles[*place].is_none()).collect();
        for missing in missing.chunks(RUNS_PER_FILE) {
            let ids: Vec<RunId> = missing.iter().map(|place| wanted[*place].0).collect();
            let mut derived: Vec<Option<Profile>> = Vec::new();
            while derived.len() < ids.len() {
                ensure!(is_wanted(), "the ranking was cancelled");
                let runs = load_each(&self.store, &ids[derived.len()..])?;
                derived.par_extend(runs.into_par_iter().map(|run| Some(Profile::of(&run.ok()?))));
            }
            let entries =
                missing.iter().zip(&derived).filter_map(|(at, new)| Some((wanted[*at], new.as_ref()?)));
            // A workspace that cannot be written is only slower.
            let _ = self.write_profiles(&stamp, entries);
            missing.iter().zip(derived).for_each(|(place, profile)| profiles[*place] = profile);
        }
        if has_bad_file || cached > 2 * wanted.len() || is_scattered(files.len(), wanted.len()) {
            let _ = self.tidy_profiles();
        }
        Ok(profiles)
    }

    /// Lets an import cache the profiles of the runs that it has in memory.
    pub fn add_profiles(&self, fresh: &FreshRuns<'_>) -> Result<()> {
        let written = self.store.revisions_since(fresh.after)?;
        // Any other write to the store may have changed one of the fresh runs.
        let last = fresh.after + written.len() as u64;
        if written.last().is_none_or(|(_, revision)| *revision != last) {
            return Ok(());
        }
        let profile = |version: &Version| Some((*version, Profile::of(fresh.runs.get(&version.0)?)));
        let entries: Vec<(Version, Profile)> = written.par_iter().filter_map(profile).collect();
        self.write_profiles(&self.stamp()?, entries.iter().map(|(version, profile)| (*version, profile)))?;
        let files = self.profile_files().len();
        if files > SPARE_FILES && is_scattered(files, self.total()?) { self.tidy_profiles() } else { Ok(()) }
    }

    /// Merges the files, and leaves out the runs that have since been removed or rewritten.
    pub(super) fn tidy_profiles(&self) -> Result<()> {
        let (stamp, old) = (self.stamp()?, self.profile_files());
        let mut current: FxHashSet<Version> = self.store.revisions_since(0)?.into_iter().collect();
        let mut entries = old.iter().filter_map(|file| self.entries_that_hold(read(file, &stamp)?)).flatten();
        loop {
            let kept = entries.by_ref().filter(|(version, _)| current.remove(version));
            let kept: Vec<(Version, Profile)> = kept.take(RUNS_PER_FILE).collect();
            if kept.is_empty() {
                break;
            }
            self.write_profiles(&stamp, kept.iter().map(|(version, profile)| (*version, profile)))?;
        }
        old.iter().try_for_each(|file| match fs::remove_file(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot delete {}", file.display())),
        })
    }

    fn entries_that_hold(&self, file: ProfileFile) -> Option<Vec<(Version, Profile)>> {
        self.store.follows(file.moment).ok()?.then_some(file.entries)
    }

    fn stamp(&self) -> Result<String> {
        Ok(format!("{PROFILE_VERSION} {}\n", RunSource::id(&self.store)?))
    }

    fn profile_files(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.profiles).into_iter().flatten().flatten().map(|file| file.path()).collect()
    }

    fn write_profiles<'a>(
        &self,
        stamp: &str,
        entries: impl Iterator<Item = (Version, &'a Profile)>,
    ) -> Result<()> {
        let header = format!("{stamp}{}\n", serde_json::to_string(&self.store.moment()?)?);
        let mut bytes = header.as_bytes().to_vec();
        for ((id, revision), profile) in entries {
            bytes.extend([id.0.0, revision].into_iter().flat_map(u64::to_le_bytes));
            profile.write(&mut bytes);
        }
        if bytes.len() == header.len() {
            return Ok(());
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        let name = Hash64(getrandom::u64().ok().context("the system gives no random numbers")?);
        write_whole(&self.profiles.join(name.to_string()), &bytes)
    }
}

fn is_scattered(files: usize, runs: usize) -> bool {
    // An import writes a file for each batch, which holds a few hundred runs.
    files > SPARE_FILES + runs / 256
}

/// `None` if the file is damaged, or is of another version or store.
fn read(file: &Path, stamp: &str) -> Option<ProfileFile> {
    let bytes = fs::read(file).ok()?;
    let (content, checksum) = bytes.split_last_chunk()?;
    if crc32fast::hash(content) != u32::from_le_bytes(*checksum) {
        return None;
    }
    let (mut rest, mut entries) = (content.strip_prefix(stamp.as_bytes())?, Vec::new());
    let moment = serde_json::from_slice(rest.split_off(..=memchr::memchr(b'\n', rest)?)?).ok()?;
    while !rest.is_empty() {
        let mut number = || Some(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?));
        let version = (RunId(Hash64(number()?)), number()?);
        entries.push((version, Profile::read(&mut rest)?));
    }
    Some(ProfileFile { moment, entries })
}
