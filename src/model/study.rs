//! Holds a snapshot of a workspace: every run with its labels. It is cheap to clone and send to a thread.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use typed_index_collections::TiVec;

use super::{
    CONSENSUS, Field, Label, ListedSummary, Panel, Queue, RaterKind, RaterName, RunIndex, Scheme, name_key,
    same_name,
};
use crate::error::{Error, ErrorKind};
use crate::text;

/// Fewer runs than this are not worth waking a thread for.
const RUNS_PER_TASK: usize = 8192;

pub type RunList = TiVec<RunIndex, Arc<RatedRun>>;

#[derive(Clone, Debug, Default)]
pub struct Study {
    pub scheme: Arc<Scheme>,
    /// In order of import. A run keeps its index for as long as the workspace is open.
    pub runs: RunList,
    /// By kind, then name.
    pub raters: Vec<Rater>,
    /// By name.
    pub queues: Vec<Arc<Queue>>,
    /// A panel may have earlier panels as members.
    pub panels: Vec<Panel>,
    /// Saved queries by name.
    pub searches: Arc<BTreeMap<String, String>>,
    /// The versions of each judge that has several, oldest first, where the holder of the study has looked them up.
    pub versions: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Default)]
pub struct RatedRun {
    pub summary: ListedSummary,
    /// Every file or folder in which the run was found.
    pub sources: Arc<Vec<PathBuf>>,
    /// Rises whenever the stored run changes.
    pub revision: u64,
    /// Most runs of a large study have none, and then take half the memory.
    ratings: Option<Box<Ratings>>,
}

/// What is said of a run. These fields are used as if they were the run's own.
#[derive(Clone, Debug, Default)]
pub struct Ratings {
    pub labels: Vec<Label>,
    pub consensus: Option<Arc<Label>>,
    /// The answers of the study's panels.
    pub panels: Vec<Label>,
    pub hidden: Hidden,
    /// It was chosen to teach or test people, and so belongs to no population.
    pub is_set_aside: bool,
}

impl std::ops::Deref for RatedRun {
    type Target = Ratings;

    fn deref(&self) -> &Ratings {
        static NONE: Ratings = Ratings {
            labels: Vec::new(),
            consensus: None,
            panels: Vec::new(),
            hidden: Hidden::Nothing,
            is_set_aside: false,
        };
        self.ratings.as_deref().unwrap_or(&NONE)
    }
}

impl std::ops::DerefMut for RatedRun {
    fn deref_mut(&mut self) -> &mut Ratings {
        self.ratings.get_or_insert_default()
    }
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
    /// A run that has no labels yet.
    pub fn new(summary: ListedSummary, sources: Arc<Vec<PathBuf>>, revision: u64) -> Self {
        Self { summary, sources, revision, ratings: None }
    }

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

    /// Rebuilds `raters` from these runs alone.
    pub fn count_raters_of(&mut self, indexes: &[RunIndex]) {
        let mut raters: BTreeMap<&str, Rater> = BTreeMap::new();
        let runs = indexes.iter().map(|index| &self.runs[*index]);
        for label in runs.flat_map(|run| run.labels.iter().chain(&run.panels)) {
            let rater = raters.entry(&label.rater).or_insert_with(|| Rater {
                name: label.rater.clone(),
                kind: label.kind,
                runs: 0,
                fields: BTreeSet::new(),
            });
            rater.runs += 1;
            let in_conflict = label.versions.iter().flat_map(|version| version.answers.keys());
            for field in label.answers.keys().chain(label.stale.keys()).chain(in_conflict) {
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
        fields.sort_by_key(|field| field.parent.is_none() && !self.scheme.flags(&field.name));
        fields
    }

    /// Finds a run by its id, a prefix of its id, its name, or the end of its name after a slash.
    pub fn find_run(&self, typed: &str) -> Result<RunIndex> {
        let lower = typed.to_lowercase();
        let ending = format!("/{typed}");
        let tests: [&dyn Fn(&ListedSummary) -> bool; 3] = [
            &|run| lower.parse() == Ok(run.id),
            &|run| run.name() == typed,
            // `7` may start an id or end a name. One test covers both, so that a clash is reported.
            &|run| run.id.to_string().starts_with(&lower) || run.name().ends_with(&ending),
        ];
        for test in tests.iter().filter(|_| !typed.is_empty()) {
            let found: Vec<RunIndex> = self.runs.keys().filter(|at| test(&self.runs[*at].summary)).collect();
            if !found.is_empty() {
                return self.only_run(typed, &found);
            }
        }
        let message = format!("no run has the id or name `{typed}`");
        bail!(Error::not_found(message, "`stepsight search` lists them"))
    }

    pub fn only_run(&self, typed: &str, found: &[RunIndex]) -> Result<RunIndex> {
        if let [only] = found {
            return Ok(*only);
        }
        let ids = found.iter().take(3).map(|at| self.runs[*at].summary.id).join(", ");
        let message = format!("`{typed}` fits {} runs, such as {ids}", found.len());
        bail!(Error::new(ErrorKind::Ambiguous, message).hint("use an id"))
    }

    /// The runs that came from these paths, or all runs if there is no path.
    pub fn runs_from(&self, paths: &[PathBuf]) -> Vec<RunIndex> {
        // A run that was removed while the workspace was open keeps its index, but has no source.
        let is_among =
            |run: &RatedRun| if paths.is_empty() { !run.sources.is_empty() } else { run.is_from(paths) };
        let indexes = (0..self.runs.len()).into_par_iter().with_min_len(RUNS_PER_TASK).map(RunIndex::from);
        indexes.filter(|at| is_among(&self.runs[*at])).collect()
    }

    /// Finds a rater by its name in any letter case, by a prefix that ends before a `/`, or as `NAME@latest`.
    pub fn find_rater<'a>(&'a self, typed: &str) -> Result<&'a str> {
        let is_idle = |panel: &&Panel| self.raters.iter().all(|rater| rater.name != panel.name);
        let idle_panels = || self.panels.iter().filter(is_idle).map(|panel| panel.name.as_str());
        let names =
            || self.raters.iter().map(|rater| rater.name.as_str()).chain(idle_panels()).chain([CONSENSUS]);
        if let Some(name) = names().find(|name| *name == typed) {
            return Ok(name);
        }
        if let Some((judge, repeat)) = typed.split_once(RaterName::LATEST) {
            let version = self.latest_version(judge)?;
            return if repeat.is_empty() {
                Ok(version)
            } else {
                self.find_rater(&format!("{version}{repeat}"))
            };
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

    fn latest_version(&self, judge: &str) -> Result<&str> {
        let known = self.versions.iter().find(|(name, _)| same_name(name, judge));
        if let Some(version) = known.and_then(|(_, versions)| versions.last()) {
            return Ok(version);
        }
        let only = self.find_rater(judge)?;
        if self.versioned_judges().any(|versioned| versioned == only) {
            let message = format!("which version of `{only}` is the latest is not known here");
            bail!(Error::new(ErrorKind::Ambiguous, message).hint("`stepsight raters` lists the versions"));
        }
        Ok(only)
    }

    /// The latest version, if this rater is an earlier one.
    pub fn newer_version(&self, rater: &str) -> Option<&str> {
        let versions = self.versions.get(RaterName::parse(rater).judge)?;
        let (latest, earlier) = versions.split_last()?;
        earlier.iter().any(|version| version == rater).then_some(latest)
    }

    /// The judges that have a version beyond their first.
    pub fn versioned_judges(&self) -> impl Iterator<Item = &str> {
        let names = self.raters.iter().map(|rater| RaterName::parse(&rater.name));
        names.filter(|name| name.version.is_some()).map(|name| name.judge).unique()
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

    /// The first of `start`, `start-2`, `start-3` and so on that names no queue.
    pub fn free_queue_name(&self, start: &str) -> String {
        let mut names = [start.to_owned()].into_iter().chain((2..).map(|number| format!("{start}-{number}")));
        names.find(|name| self.find_queue(name).is_err()).unwrap_or_default()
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
