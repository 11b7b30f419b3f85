//! Keeps a packed copy of a large store's listing in a file, which a study maps in place of parsing every summary.
//!
//! The file describes the store at one moment, and is never updated. It is a row of sections, each with its
//! length and its checksum: a header, two for each page of runs, and an empty one at the end.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tantivy::Directory;
use tantivy::directory::{MmapDirectory, OwnedBytes};

use super::checksum::checksum;
use super::drafts::empty_draft;
use super::listing::{Page, StoredRun};
use super::moment::{FEW_RUNS, StoreMoment};
use super::runs::RunStore;

/// Raise this when the packing of a page or a summary changes.
const LISTING_VERSION: u32 = 2;
/// A smaller file is copied into memory, so that a colleague on a shared drive can replace it without harm.
const MAPPED_FROM_BYTES: usize = 64 << 20;
const FILE: &str = "runs";
const DAMAGED: &str = "the listing is damaged";

impl RunStore {
    /// Hands over every run, in order of their first import. The file is kept in `folder`.
    pub fn all_runs(&self, folder: &Path, take: &mut dyn FnMut(StoredRun)) -> Result<()> {
        // The file is a cache. Whatever is wrong with it, it is written again or done without.
        let listed = self.has_runs(FEW_RUNS)?.then(|| {
            self.open_listing(folder)
                .or_else(|_| self.write_listing(folder).and_then(|()| self.open_listing(folder)))
        });
        let Some(Ok((revision, pages))) = listed else { return self.runs_since(0, take) };
        let mut later = Vec::new();
        self.runs_since(revision, &mut |run| later.push(Some(run)))?;
        let places: FxHashMap<_, _> =
            later.iter().flatten().map(|run| run.summary.id).zip(0_usize..).collect();
        for [rows, summaries] in pages {
            for run in (Page { rows: postcard::from_bytes(&rows)?, summaries }).runs()? {
                take(places.get(&run.summary.id).and_then(|at| later[*at].take()).unwrap_or(run));
            }
        }
        later.into_iter().flatten().for_each(take);
        Ok(())
    }

    fn listing_stamp(&self) -> Result<String> {
        Ok(format!("{LISTING_VERSION} {} {}", env!("CARGO_PKG_VERSION"), self.id()?))
    }

    /// Gives the revision at which the file was written, and its pages.
    fn open_listing(&self, folder: &Path) -> Result<(u64, Vec<[OwnedBytes; 2]>)> {
        let mut rest = MmapDirectory::open(folder)?.open_read(Path::new(FILE))?.read_bytes()?;
        if rest.len() < MAPPED_FROM_BYTES {
            rest = OwnedBytes::new(rest.to_vec());
        }
        let mut sections = Vec::new();
        loop {
            let (length, after) = rest.split_first_chunk().context(DAMAGED)?;
            let (sum, after) = after.split_first_chunk().context(DAMAGED)?;
            let length = usize::try_from(u64::from_le_bytes(*length))?;
            ensure!(length <= after.len() && (length > 0 || after.is_empty()), DAMAGED);
            if length == 0 {
                break;
            }
            let start = rest.len() - after.len();
            sections.push((rest.slice(start..start + length), *sum));
            rest.advance(start + length);
        }
        ensure!(sections.par_iter().all(|(bytes, sum)| checksum(bytes) == *sum), DAMAGED);
        let ((header, _), pages) = sections.split_first().context(DAMAGED)?;
        let (stamp, moment): (String, StoreMoment) = serde_json::from_slice(header)?;
        ensure!(stamp == self.listing_stamp()?, "the listing is of another store");
        self.check_is_close_to(moment)?;
        // A run that was removed and imported again has another place in the order.
        ensure!(!self.has_removed_since(moment.revision)?, "the listing holds a removed run");
        let pages = pages.as_chunks().0.iter().map(|[rows, summaries]| [rows.0.clone(), summaries.0.clone()]);
        Ok((moment.revision, pages.collect()))
    }

    fn write_listing(&self, folder: &Path) -> Result<()> {
        let path = folder.join(FILE);
        let draft = empty_draft(&path)?;
        let mut file = BufWriter::new(draft.as_file());
        let mut write = |bytes: &[u8]| {
            file.write_all(&(bytes.len() as u64).to_le_bytes())?;
            file.write_all(&checksum(bytes))?;
            anyhow::Ok(file.write_all(bytes)?)
        };
        write(&serde_json::to_vec(&(self.listing_stamp()?, self.moment()?))?)?;
        self.pages_since(0, &mut |page| {
            write(&postcard::to_extend(&page.rows, Vec::new())?)?;
            write(&page.summaries)
        })?;
        write(&[])?;
        file.flush()?;
        drop(file);
        Ok(draft.persist(path).map(drop)?)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{PackedRun, PackedSummary};
    use super::*;
    use crate::model::{Hash64, Record, RunId, RunSummary};

    fn put(store: &RunStore, numbers: impl Iterator<Item = usize>, task: &str) {
        let put = |number: usize| {
            let (id, name) = (RunId(Hash64(number as u64)), number.to_string());
            let summary = RunSummary { name, task: task.into(), ..RunSummary::default() };
            store.put(
                id,
                id,
                &PackedRun::new(&Record::default(), None, PackedSummary::new(&summary, &[], 0)?)?,
            )?;
            store.set_source(id, Path::new(&format!("{}.jsonl", number % 3)), Hash64(0))
        };
        store.write(|| numbers.into_iter().try_for_each(put)).unwrap();
    }

    #[test]
    fn the_file_never_changes_what_is_listed() {
        let home = tempfile::tempdir().unwrap();
        let [database, backup, folder] = ["runs.db", "backup", "listing"].map(|name| home.path().join(name));
        let compare = |store: &RunStore| {
            let text = |run: StoredRun| format!("{:?}", (run.summary, run.sources, run.revision));
            let (mut mapped, mut read) = (Vec::new(), Vec::new());
            store.all_runs(&folder, &mut |run| mapped.push(text(run))).unwrap();
            store.runs_since(0, &mut |run| read.push(text(run))).unwrap();
            assert!(mapped == read && read.len() >= FEW_RUNS);
            std::fs::read(folder.join(FILE)).unwrap()
        };
        let store = RunStore::open(&database).unwrap();
        put(&store, 0..FEW_RUNS + 5, "first");
        let first = compare(&store);
        put(&store, [9000, 7, 8000].into_iter(), "changed");
        assert!(compare(&store) == first, "a few changes need no new file");
        std::fs::copy(&database, &backup).unwrap();
        store.remove(&[RunId(Hash64(3)), RunId(Hash64(4))]).unwrap();
        put(&store, 3..4, "again");
        let whole = compare(&store);
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 1;
        for damaged in [&flipped, &whole[..whole.len() - 12], &[0; 64]] {
            std::fs::write(folder.join(FILE), damaged).unwrap();
            assert!(compare(&store) == whole);
        }
        let restored = RunStore::open(&backup).unwrap();
        put(&restored, (20..30).chain(3..4), "after the backup");
        compare(&restored);
    }
}
