//! Finds the run that a row is about.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::columns::Columns;
use super::options::TableOptions;
use crate::error::Error;
use crate::ingest::{Candidate, Table, plain_name};
use crate::model::{ListedSummary, NO_TRACE, RatedRun, RunId, RunIndex, RunSummary, Study};
use crate::text;
use crate::workspace::Workspace;

/// A shorter key, such as a row number, would pass for the start of some id.
const SHORTEST_ID_START: usize = 6;
/// A key of this length does not match the start of an id by chance.
const CERTAIN_ID_START: usize = 12;

type Key = Vec<String>;

pub struct RunFinder<'a> {
    workspace: &'a Workspace,
    columns: &'a Columns,
    options: &'a TableOptions,
    path: PathBuf,
    index: RunsByKey,
    ids: BTreeMap<String, RunIndex>,
    families: HashMap<RunId, Vec<RunIndex>>,
    /// The empty runs for new keys, in the order of the table.
    candidates: Vec<Candidate>,
    made: HashMap<Key, ListedSummary>,
}

/// Case-folds a key, and drops the `.0` that a data frame adds to a whole number.
fn loosened(key: &Key) -> Key {
    let loosen = |value: &String| {
        let whole = value.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok());
        text::fold(whole.unwrap_or(value).trim())
    };
    key.iter().map(loosen).collect()
}

fn meta_value(run: &ListedSummary, key: &str) -> Option<String> {
    let key = key.strip_prefix("meta.").unwrap_or(key);
    let alike = || run.meta().find(|value| plain_name(value.key) == plain_name(key));
    run.meta_value(key).or_else(alike).map(|value| value.text.into())
}

fn own_value(run: &ListedSummary, key: &str) -> Option<String> {
    match plain_name(key).as_str() {
        "run" => Some(run.name().to_owned()),
        plain => run.value(key).or_else(|| run.value(plain)).map(String::from),
    }
}

/// Finds runs by their values in a table's key columns.
pub struct RunsByKey {
    exact: HashMap<Key, Vec<RunIndex>>,
    loose: HashMap<Key, Vec<RunIndex>>,
}

impl RunsByKey {
    /// A column such as `id` or `task` may mean the run's property or the meta value of that name,
    /// so a run is listed under both. A lone column that no trace has as a key holds names.
    pub fn new(study: &Study, columns: &[String], is_listed: impl Fn(&RatedRun) -> bool) -> Self {
        let listed = study.runs_from(&[]).into_iter().filter(|index| is_listed(&study.runs[*index]));
        let runs: Vec<(RunIndex, &ListedSummary)> =
            listed.map(|index| (index, &study.runs[index].summary)).collect();
        let value = |run: &ListedSummary, key: &str| meta_value(run, key).or_else(|| own_value(run, key));
        let holds_names = matches!(columns, [key]
            if runs.iter().all(|(_, run)| run.format() == NO_TRACE || value(run, key).is_none()));
        let [mut exact, mut loose] = [(); 2].map(|()| HashMap::<Key, Vec<RunIndex>>::new());
        for (index, run) in runs {
            let own = columns.iter().map(|key| own_value(run, key)).collect();
            let in_meta = columns.iter().map(|key| value(run, key)).collect();
            for key in [own, in_meta, holds_names.then(|| vec![run.name().to_owned()])].into_iter().flatten()
            {
                for indexes in [loose.entry(loosened(&key)).or_default(), exact.entry(key).or_default()] {
                    if indexes.last() != Some(&index) {
                        indexes.push(index);
                    }
                }
            }
        }
        Self { exact, loose }
    }

    pub fn indexes(&self, key: &Key) -> &[RunIndex] {
        self.exact.get(key).or_else(|| self.loose.get(&loosened(key))).map_or(&[], Vec::as_slice)
    }
}

impl<'a> RunFinder<'a> {
    pub fn new(
        workspace: &'a Workspace,
        columns: &'a Columns,
        options: &'a TableOptions,
        path: &Path,
    ) -> Result<Self> {
        let study = workspace.study();
        let names: Vec<String> = columns.key.iter().map(|(name, _)| name.clone()).collect();
        let index = RunsByKey::new(study, &names, |_| true);
        let id = |index: RunIndex| (study.runs[index].summary.id.to_string(), index);
        let ids = study.runs_from(&[]).into_iter().map(id).collect();
        let mut families: HashMap<RunId, Vec<RunIndex>> = HashMap::new();
        for index in study.runs_from(&[]) {
            if let Some(family) = study.runs[index].summary.family() {
                families.entry(family).or_default().push(index);
            }
        }
        let (path, candidates, made) = (path.canonicalize()?, Vec::new(), HashMap::new());
        Ok(Self { workspace, columns, options, path, index, ids, families, candidates, made })
    }

    fn indexes(&self, key: &Key) -> Vec<RunIndex> {
        let start = key.join(", ").to_lowercase();
        if let Some(index) = self.ids.get(&start) {
            return vec![*index];
        }
        let named = self.index.indexes(key);
        // Among many numeric keys, or keys of new runs, some would start an id by chance.
        let is_doubtful = self.options.without_traces || start.bytes().all(|digit| digit.is_ascii_digit());
        let shortest = if is_doubtful { CERTAIN_ID_START } else { SHORTEST_ID_START };
        if !named.is_empty() || !self.options.key.is_empty() || start.len() < shortest {
            return named.to_vec();
        }
        // Only ids match by prefix, never names: a row for `task_1` must not land on `task_10`.
        let fitting = self.ids.range(start.clone()..).take_while(|(id, _)| id.starts_with(&start));
        fitting.map(|(_, index)| *index).collect()
    }

    /// A key that fits several runs shows that the table needs another key column.
    pub fn ambiguous_key(&self, table: &Table) -> Option<(usize, String)> {
        table.rows.iter().filter(|(_, cells)| self.columns.has_answer(cells)).find_map(|(line, cells)| {
            let key =
                Some(self.columns.key_of(cells)).filter(|key| key.iter().any(|value| !value.is_empty()))?;
            let indexes = Some(self.indexes(&key)).filter(|indexes| indexes.len() > 1)?;
            let error = self.workspace.study().only_run(&key.join(", "), &indexes).err()?;
            Some((*line, format!("{error}, or name more columns with --key")))
        })
    }

    pub fn find(&mut self, cells: &[String]) -> Result<ListedSummary> {
        let key = self.columns.key_of(cells);
        ensure!(key.iter().any(|value| !value.is_empty()), "this row names no run");
        let runs = &self.workspace.study().runs;
        let named = self.indexes(&key).first().map(|index| &runs[*index].summary);
        if let Some(saw) = self.columns.saw(cells)?
            && named.is_none_or(|run| !run.fits(saw))
        {
            // The exporting workspace may have given this id to another run of the family.
            let id = named.map(|run| run.family.unwrap_or(run.id)).or_else(|| key.concat().parse().ok());
            let members = id.and_then(|id| self.families.get(&id)).into_iter().flatten().copied();
            let mut fitting = members
                .chain(id.and_then(|id| self.workspace.index_of(id)))
                .filter(|at| runs[*at].summary.fits(saw));
            if let (Some(only), None) = (fitting.next(), fitting.next()) {
                return Ok(runs[only].summary.clone());
            }
            ensure!(
                named.is_none(),
                "this row was given on other steps than the run `{}` has here",
                key.join(", ")
            );
        }
        if let Some(run) = named {
            return Ok(run.clone());
        }
        if !self.options.without_traces {
            let message = format!("no run has the key `{}`", key.join(", "));
            bail!(Error::not_found(message, "import its trace first, or pass --without-traces"));
        }
        let loose = loosened(&key);
        if let Some(run) = self.made.get(&loose) {
            return Ok(run.clone());
        }
        let names = self.columns.key.iter().map(|(name, _)| name.as_str());
        let named: Vec<(&str, &str)> = names.zip(key.iter().map(String::as_str)).collect();
        let candidate = Candidate::without_trace(&self.path, &named)?;
        let run =
            ListedSummary::from(&RunSummary { id: candidate.id, ..candidate.derived.run.summary.clone() });
        self.made.insert(loose, run.clone());
        self.candidates.push(candidate);
        Ok(run)
    }

    /// The empty runs that some accepted row needs.
    pub fn new_runs(mut self, needed: HashSet<RunId>) -> Vec<Candidate> {
        self.candidates.retain(|run| needed.contains(&run.id) && self.workspace.index_of(run.id).is_none());
        self.candidates
    }
}
