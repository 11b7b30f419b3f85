//! Writes the file of runs, with their screenshots if those were asked for.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::disguise::Disguise;
use super::folder::Draft;
use super::labels::LabelMasker;
use super::runs;
use crate::export::published::LabelRow;
use crate::ingest::exported::{DATA_FOLDER, RUNS_FILE};
use crate::model::{GuidelineVersion, ListedSummary, RatedRun, Run, RunId, RunIndex};
use crate::search::RunSource;
use crate::secrets::{Learned, Masker};
use crate::text;
use crate::workspace::Workspace;

pub struct RunWriter<'a> {
    pub workspace: &'a Workspace,
    pub draft: &'a Draft,
    pub masker: &'a Masker,
    pub disguise: &'a Disguise<'a>,
    pub learned: &'a HashMap<RunId, Learned>,
    pub task_ids: &'a HashMap<String, String>,
    pub versions: &'a HashMap<GuidelineVersion, GuidelineVersion>,
    pub with_screenshots: bool,
}

/// What stays in memory of a masked run.
pub struct WrittenRun {
    pub summary: ListedSummary,
    pub labels: Vec<LabelRow>,
    pub screenshots: usize,
    pub screenshots_left_out: usize,
}

impl RunWriter<'_> {
    pub fn write(&self, chosen: &[RunIndex]) -> Result<Vec<WrittenRun>> {
        let Self { masker: all, disguise, learned, task_ids, versions, .. } = *self;
        let (scheme, nothing) = (&*self.workspace.study().scheme, Learned::default());
        let (mut written, mut out) = (Vec::new(), self.draft.create(RUNS_FILE)?);
        in_batches(self.workspace, chosen, |mut batch| {
            let pictures: Vec<[usize; 2]> =
                batch.iter_mut().map(|(_, run)| self.take_screenshots(run)).collect::<Result<_>>()?;
            let mask =
                |((rated, mut run), [screenshots, screenshots_left_out]): ((&RatedRun, Run), [usize; 2])| {
                    let masker = &all.for_run(learned.get(&rated.summary.id).unwrap_or(&nothing));
                    let comments = &crate::labels::comments(rated, scheme);
                    let labels =
                        LabelMasker { scheme, disguise, masker, versions, steps: &run.steps, comments }
                            .rows(rated);
                    runs::mask_run(&mut run, masker, disguise, task_ids);
                    let line = runs::line(&run).to_string();
                    all.count_in(&line);
                    all.count_in(&serde_json::to_string(&labels).unwrap_or_default());
                    (
                        line,
                        WrittenRun {
                            summary: (&run.summary).into(),
                            labels,
                            screenshots,
                            screenshots_left_out,
                        },
                    )
                };
            for (line, run) in batch.into_par_iter().zip(pictures).map(mask).collect::<Vec<_>>() {
                writeln!(out, "{}", text::escape_json_controls(&line))?;
                written.push(run);
            }
            Ok(())
        })?;
        out.flush()?;
        Ok(written)
    }

    /// Gives the run's screenshots plain names, or takes them out. Returns how many were copied, and how many not.
    fn take_screenshots(&self, run: &mut Run) -> Result<[usize; 2]> {
        let (id, mut names) = (run.summary.id, HashMap::<String, Option<String>>::new());
        for slot in
            run.steps.iter_mut().flat_map(|step| [&mut step.screenshot_before, &mut step.screenshot_after])
        {
            let Some(name) = slot.take() else { continue };
            if !names.contains_key(&name) {
                let found =
                    self.with_screenshots.then(|| self.workspace.runs().screenshot(id, &name)).flatten();
                let copied = found.map(|path| self.copy(&path, id, names.len() + 1)).transpose()?;
                names.insert(name.clone(), copied);
            }
            slot.clone_from(&names[&name]);
        }
        let copied = names.values().flatten().count();
        Ok([copied, names.len() - copied])
    }

    fn copy(&self, image: &Path, run: RunId, number: usize) -> Result<String> {
        let ending = image.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let name = format!("screenshots/{}/{number}.{ending}", self.disguise.run(run));
        let mut file = File::open(image).with_context(|| format!("cannot read {}", image.display()))?;
        self.draft
            .write(&format!("{DATA_FOLDER}/{name}"), |out| Ok(std::io::copy(&mut file, out).map(drop)?))?;
        Ok(name)
    }
}

/// Calls `take` with batches of runs. A run that cannot be read ends the job, since the figures would differ without it.
pub fn in_batches(
    workspace: &Workspace,
    chosen: &[RunIndex],
    mut take: impl FnMut(Vec<(&RatedRun, Run)>) -> Result<()>,
) -> Result<()> {
    let rated: Vec<&RatedRun> = chosen.iter().map(|index| &*workspace.study().runs[*index]).collect();
    let ids: Vec<RunId> = rated.iter().map(|run| run.summary.id).collect();
    let mut done = 0;
    while done < ids.len() {
        let loaded = workspace
            .runs()
            .store()
            .load_some(&ids[done..])
            .context("a run cannot be read; `stepsight check` names it")?;
        let start = done;
        done += loaded.len();
        take(rated[start..].iter().copied().zip(loaded).collect())?;
    }
    Ok(())
}
