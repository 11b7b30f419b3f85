//! Writes a queue as one file, with all that another machine needs to label it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Workspace;
use super::screenshots::unpacked_name;
use crate::config::SCHEME_FILE;
use crate::model::{DatasetLabel, Queue, RaterKind, Run, RunId};
use crate::store::{ArchiveWriter, record_to_text};
use crate::{ingest, text};

pub(super) const PACK_VERSION: u64 = 1;
pub(super) const CONTENTS: &str = "pack.json";
pub(super) const LABELS: &str = "labels.jsonl";

#[derive(Serialize, Deserialize)]
pub(super) struct Contents {
    pub pack_version: u64,
    pub queue: Queue,
    /// Each run's id, and the id that its source's values give.
    pub runs: Vec<(RunId, RunId)>,
    /// Verdicts from files of their own: key, time and label.
    pub verdicts: Vec<(String, i64, DatasetLabel)>,
}

#[derive(Default, Serialize)]
pub struct Packed {
    pub queue: String,
    pub runs: usize,
    pub entries: usize,
    pub screenshots: usize,
    pub absent_runs: usize,
    pub missing_screenshots: usize,
}

pub(super) fn record_member(run: RunId) -> String {
    format!("runs/{run}")
}

pub(super) fn screenshot_member(unpacked_name: &str) -> String {
    format!("screenshots/{unpacked_name}")
}

pub(super) fn screenshot_names(run: &Run) -> BTreeSet<&str> {
    run.steps
        .iter()
        .flat_map(|step| [&step.screenshot_before, &step.screenshot_after])
        .flatten()
        .map(String::as_str)
        .collect()
}

impl Workspace {
    /// For a `person`, other people's labels and all adjudications stay out.
    pub fn pack(&self, queue: &Queue, person: Option<&str>, to: &Path) -> Result<Packed> {
        self.check_target(to, super::Product::Pack)?;
        if let Some(person) = person {
            ensure!(
                queue.people.is_empty() || queue.people.iter().any(|name| name == person),
                "`{person}` has no share in the queue: {}",
                text::suggestion(person, queue.people.iter().map(String::as_str))
            );
        }
        let may_see = |rater: &str, kind: RaterKind| {
            person.is_none_or(|person| person == rater)
                || !matches!(kind, RaterKind::Human | RaterKind::Panel)
        };
        self.write_pack(queue, &may_see, to).with_context(|| format!("cannot write {}", to.display()))
    }

    fn write_pack(
        &self,
        queue: &Queue,
        may_see: &dyn Fn(&str, RaterKind) -> bool,
        to: &Path,
    ) -> Result<Packed> {
        let mut archive = ArchiveWriter::create(to)?;
        let mut packed = Packed { queue: queue.name.clone(), ..Packed::default() };
        let (mut runs, mut keys, mut drawn) = (Vec::new(), HashSet::new(), HashSet::new());
        for id in queue.runs.iter().map(|drawn| drawn.run).filter(|id| drawn.insert(*id)) {
            let Some(family) = self.runs.store.family_of(id)? else {
                packed.absent_runs += 1;
                continue;
            };
            let record = self.runs.record(id)?;
            archive.add_text(&record_member(id), record_to_text(&record)?.as_bytes())?;
            let run = ingest::derive(&record)?.run;
            for name in screenshot_names(&run) {
                let Some((path, name)) = self.runs.screenshot(id, name).zip(unpacked_name(id, name)) else {
                    packed.missing_screenshots += 1;
                    continue;
                };
                let image =
                    std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
                archive.add_image(&screenshot_member(&name), &image)?;
                packed.screenshots += 1;
            }
            // A key that fits several runs here must not come to fit one there.
            keys.extend(run.summary.verdict_key.filter(|key| self.runs_with_key(key) == 1));
            runs.push((id, family));
        }
        let mut lines = BTreeMap::new();
        self.files.examine(&mut |entry, line| {
            if drawn.contains(&entry.run) && may_see(&entry.rater, entry.kind) {
                lines.insert(
                    (entry.run, entry.rater, entry.field, entry.counter, entry.id),
                    [line, b"\n"].concat(),
                );
            }
        })?;
        (packed.runs, packed.entries) = (runs.len(), lines.len());
        let verdicts = self.runs.store.verdicts_since(0)?.into_iter();
        let verdicts = verdicts
            .filter(|verdict| {
                keys.contains(&*verdict.key) && may_see(&verdict.label.rater, verdict.label.kind)
            })
            .map(|verdict| (verdict.key, verdict.time, verdict.label));
        let contents =
            Contents { pack_version: PACK_VERSION, queue: queue.clone(), runs, verdicts: verdicts.collect() };
        archive.add_text(LABELS, &lines.into_values().collect::<Vec<_>>().concat())?;
        archive.add_text(SCHEME_FILE, self.folder.scheme_source.as_bytes())?;
        archive.add_text(CONTENTS, &serde_json::to_vec_pretty(&contents)?)?;
        archive.finish()?;
        Ok(packed)
    }
}
