//! A workspace at one moment: every run with its labels. Cheap to clone and to send to a thread.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::Serialize;

use super::{CONSENSUS, Field, Label, Panel, Queue, RaterKind, RunSummary, Scheme, name_key, same_name};
use crate::error::{Error, ErrorKind};
use crate::text;

/// Fewer are not worth waking a thread for.
const RUNS_PER_TASK: usize = 8192;

#[derive(Clone, Debug, Default)]
pub struct Study {
    pub scheme: Arc<Scheme>,
    /// In order of import. A run keeps its place for as long as the workspace is open.
    pub runs: Vec<Arc<RatedRun>>,
    /// By kind, then name.
    pub raters: Vec<Rater>,
    /// By name.
    pub queues: Vec<Arc<Queue>>,
    /// Each may have the earlier ones as members.
    pub panels: Vec<Panel>,
    /// Saved queries by name.
    pub searches: Arc<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Default)]
pub struct RatedRun {
    pub summary: Arc<RunSummary>,
    /// Every file or folder in which the run was found.
    pub sources: Arc<[PathBuf]>,
    /// Rises whenever the stored run changes.
    pub revision: u64,
    pub labels: Vec<Label>,
    pub consensus: Option<Box<Label>>,
    /// The answers of the study's panels.
    pub panels: Box<[Label]>,
    pub hidden: Hidden,
}

/// What has been taken out of a run, so that a person cannot see it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hidden {
    #[default]
    Nothing,
    /// Every label that is not a person's, as for an adjudicator.
    Judges,
    /// Everyone else's labels, and the meta.
    Verdicts,
    /// Its name and path too, which often spell out the attack or the outcome.
    VerdictsAndName,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rater {
    pub name: String,
    pub kind: RaterKind,
    pub runs: usize,
    /// The fields that it has answered.
    #[serde(skip)]
    pub fields: BTreeSet<String>,
}

impl RatedRun {
    pub fn label(&self, rater: &str) -> Option<&Label> {
        if rater == CONSENSUS {
            return self.consensus.as_deref();
        }
        self.labels.iter().chain(&self.panels).find(|label| label.rater == rater)
    }

    pub fn hides_verdicts(&self) -> bool {
        self.hidden >= Hidden::Verdicts
    }

    pub fn is_from(&self, paths: &[PathBuf]) -> bool {
        // A run that is a folder also comes from any file in that folder.
        let related =
            |source: &PathBuf| paths.iter().any(|path| source.starts_with(path) || path.starts_with(source));
        self.sources.iter().any(related)
    }
}

impl Study {
    pub fn count_raters(&mut self) {
        self.count_raters_of(&self.runs_from(&[]));
    }

    /// Knows only the raters of these runs from now on.
    pub fn count_raters_of(&mut self, places: &[usize]) {
        let mut raters: BTreeMap<&str, Rater> = BTreeMap::new();
        let runs = places.iter().map(|place| &self.runs[*place]);
        for label in runs.flat_map(|run| run.labels.iter().chain(&run.panels)) {
            let rater = raters.entry(&label.rater).or_insert_with(|| Rater {
                name: label.rater.clone(),
                kind: label.kind,
                runs: 0,
                fields: BTreeSet::new(),
            });
            rater.runs += 1;
            for field in label
                .answers
                .keys()
                .chain(label.stale.keys())
                .chain(label.versions.iter().flat_map(|version| version.answers.keys()))
            {
                if !rater.fields.contains(field) {
                    rater.fields.insert(field.clone());
                }
            }
        }
        let mut raters: Vec<Rater> = raters.into_values().collect();
        raters.sort_by_cached_key(|rater| (rater.kind, rater.name.to_lowercase()));
        self.raters = raters;
    }

    /// The measurable fields that all these raters have answered. Those that say whether something
    /// went wrong come first.
    pub fn shared_fields(&self, raters: &[&str]) -> Vec<&Field> {
        let answers = |name: &str, field: &str| {
            let speaks =
                |rater: &&Rater| rater.name == name || (name == CONSENSUS && rater.kind == RaterKind::Human);
            self.raters.iter().filter(speaks).any(|rater| rater.fields.contains(field))
        };
        let is_shared =
            |field: &&Field| field.is_measurable() && raters.iter().all(|name| answers(name, &field.name));
        let mut fields: Vec<&Field> = self.scheme.all_fields().filter(is_shared).collect();
        fields.sort_by_key(|field| {
            field.parent.is_none() && self.scheme.dependents(&field.name).next().is_none()
        });
        fields
    }

    /// The place of the run that `typed` means: an id, its start, a name, or a name's end after a slash.
    pub fn find_run(&self, typed: &str) -> Result<usize> {
        let lower = typed.to_lowercase();
        let ending = format!("/{typed}");
        let tests: [&dyn Fn(&RunSummary) -> bool; 3] = [
            &|run| lower.parse() == Ok(run.id),
            &|run| run.name == typed,
            // One test, since `7` may be either, and neither may win by chance.
            &|run| run.id.to_string().starts_with(&lower) || run.name.ends_with(&ending),
        ];
        for test in tests.iter().filter(|_| !typed.is_empty()) {
            let found: Vec<usize> = (0..self.runs.len()).filter(|at| test(&self.runs[*at].summary)).collect();
            if !found.is_empty() {
                return self.only_run(typed, &found);
            }
        }
        bail!(Error::not_found(
            format!("no run has the id or name `{typed}`"),
            "`stepsight search` lists them"
        ))
    }

    pub fn only_run(&self, typed: &str, found: &[usize]) -> Result<usize> {
        if let [only] = found {
            return Ok(*only);
        }
        let ids: Vec<String> = found.iter().take(3).map(|at| self.runs[*at].summary.id.to_string()).collect();
        bail!(
            Error::new(
                ErrorKind::Ambiguous,
                format!("`{typed}` fits {} runs, such as {}", found.len(), ids.join(", "))
            )
            .hint("use an id")
        )
    }

    /// The places of the runs that came from these paths; with no path, of all runs.
    pub fn runs_from(&self, paths: &[PathBuf]) -> Vec<usize> {
        // A run that was removed while the workspace was open keeps its place, but no source.
        let is_among =
            |run: &RatedRun| if paths.is_empty() { !run.sources.is_empty() } else { run.is_from(paths) };
        (0..self.runs.len())
            .into_par_iter()
            .with_min_len(RUNS_PER_TASK)
            .filter(|at| is_among(&self.runs[*at]))
            .collect()
    }

    /// A rater by its name in any letter case, or by a start that ends before a `/`.
    pub fn find_rater<'a>(&'a self, typed: &str) -> Result<&'a str> {
        let is_idle = |panel: &&Panel| self.raters.iter().all(|rater| rater.name != panel.name);
        let idle_panels = || self.panels.iter().filter(is_idle).map(|panel| panel.name.as_str());
        let names =
            || self.raters.iter().map(|rater| rater.name.as_str()).chain(idle_panels()).chain([CONSENSUS]);
        if let Some(name) = names().find(|name| *name == typed) {
            return Ok(name);
        }
        let start = format!("{}/", name_key(typed));
        let fitting: Vec<&str> =
            names().filter(|name| format!("{}/", name_key(name)).starts_with(&start)).collect();
        match fitting.as_slice() {
            [only] => Ok(only),
            [] => bail!(Error::unknown(format!("there is no rater `{typed}`"), typed, names())),
            several => bail!(
                Error::new(ErrorKind::Ambiguous, format!("`{typed}` fits several raters"))
                    .hint(several.join(", "))
            ),
        }
    }

    /// A name as this study spells it.
    pub fn spelling<'a>(&'a self, name: &'a str) -> &'a str {
        self.raters.iter().find(|rater| same_name(&rater.name, name)).map_or(name, |rater| &rater.name)
    }

    /// `gpt-4.1` for `gpt-4.1/aer/v3`, unless another rater starts the same way.
    pub fn short_name<'a>(&self, rater: &'a str) -> &'a str {
        let start = rater.split('/').next().unwrap_or(rater);
        let alike = self.raters.iter().filter(|other| other.name.split('/').next() == Some(start));
        if alike.count() > 1 || rater.matches('/').count() != 2 { rater } else { start }
    }

    pub fn find_queue(&self, typed: &str) -> Result<&Arc<Queue>> {
        self.queues.iter().find(|queue| queue.name.eq_ignore_ascii_case(typed)).ok_or_else(|| {
            let names = self.queues.iter().map(|queue| queue.name.as_str());
            let hint = if self.queues.is_empty() {
                "`stepsight queue draw` makes one".to_owned()
            } else {
                text::suggestion(typed, names)
            };
            anyhow::anyhow!(Error::not_found(format!("there is no queue `{typed}`"), hint))
        })
    }
}
