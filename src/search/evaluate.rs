//! Evaluates a query. Matching steps come from the index, or from a scan where the index cannot answer, and
//! are joined with filters and labels in memory.

use anyhow::{Result, ensure};
use itertools::Itertools;
use memchr::memmem;
use rayon::prelude::*;

use super::behaviour::Behaviour;
use super::documents::OVERSIZE_TAG;
use super::hit::{Hit, StepsByRun};
use super::literal::Literal;
use super::lookup::{IndexQuery, Lookup};
use super::parts::{self, Forms, Part};
use super::query::{Node, Pattern, Probe, Query};
use super::{IsWanted, RunSource, SearchIndex, required, routes};
use crate::model::{RatedRun, Run, RunId, RunIndex, Scheme, StepNumber, Study};

/// A search that the next key has made useless stops after this many runs.
const RUNS_AT_ONCE: usize = 1 << 15;

/// The runs among `run_indexes` that match. The search is cancelled once `is_wanted` returns false.
pub fn search(
    query: &Query,
    study: &Study,
    run_indexes: &[RunIndex],
    index: &mut SearchIndex,
    source: &dyn RunSource,
    is_wanted: IsWanted<'_>,
) -> Result<Vec<Hit>> {
    let runs: Vec<&RatedRun> = run_indexes.iter().map(|run_index| &*study.runs[*run_index]).collect();
    let mut found = if query.probes.is_empty() {
        Vec::new()
    } else {
        look_up(&query.probes, &runs, index, source, is_wanted)?
    };
    if query.forms == Forms::Written {
        keep_written(&query.probes, &mut found, &runs, source)?;
    }
    let hit = |(run_index, run): (&RunIndex, &&RatedRun)| {
        let context = Context { id: run.summary.id, run, scheme: &study.scheme, found: &found };
        let mut steps = query.root.as_ref().map_or(Some(Vec::new()), |root| context.in_run(root))?;
        steps.retain(|step| *step > StepNumber::TASK);
        steps.sort_unstable();
        steps.dedup();
        Some(Hit::new(*run_index, steps))
    };
    // Memory that is reserved but never written costs nothing, while a list that grows is copied.
    let mut hits = Vec::with_capacity(runs.len());
    for (run_indexes, runs) in run_indexes.chunks(RUNS_AT_ONCE).zip(runs.chunks(RUNS_AT_ONCE)) {
        ensure!(is_wanted(), "the search was cancelled");
        hits.par_extend(run_indexes.par_iter().zip(runs).filter_map(hit));
    }
    Ok(hits)
}

/// Counts the matching runs without reading the study. `None` if the query needs it, or the index is behind.
pub fn count(query: &Query, index: &mut SearchIndex, source: &dyn RunSource) -> Option<usize> {
    let root = query.root.as_ref().filter(|root| needs_only_probes(root) && query.forms != Forms::Written)?;
    index.sync(source, &mut |_| {}).ok()?;
    let lookup = index.lookup()?;
    if !source.revisions_since(index.revision()).ok()?.is_empty() {
        return None;
    }
    let Plan { sought, to_scan } = Plan::of(lookup, &query.probes, &|| true).ok()?;
    let to_scan = to_scan?;
    if let (Node::Probe(_), [Some(only)], []) = (root, &sought[..], &to_scan[..]) {
        return Some(lookup.runs(only, &|| true).ok()?.len());
    }
    let mut found = ask(lookup, &sought, &|| true).ok()?;
    scan_runs(&query.probes, &to_scan, source, &|| true, &mut found).ok()?;
    let ids: rustc_hash::FxHashSet<RunId> = found.iter().flat_map(StepsByRun::runs).collect();
    let (run, scheme) = (&RatedRun::default(), &Scheme::default());
    let is_hit = |id: &&RunId| Context { id: **id, run, scheme, found: &found }.in_run(root).is_some();
    Some(ids.par_iter().filter(is_hit).count())
}

/// Whether the node consists only of probes, with no filter or `NOT`.
fn needs_only_probes(node: &Node) -> bool {
    match node {
        Node::Probe(_) => true,
        Node::All(nodes) | Node::Any(nodes) | Node::Then(nodes) => nodes.iter().all(needs_only_probes),
        Node::InOneStep(node) => needs_only_probes(node),
        Node::Filter(_) | Node::Not(_) => false,
    }
}

/// Says how the index and a scan share a query's probes.
struct Plan {
    /// For each probe, the index query that answers it, if there is one.
    sought: Vec<Option<IndexQuery>>,
    /// The sorted ids of the runs that must be scanned all the same. `None` means every run.
    to_scan: Option<Vec<RunId>>,
}

impl Plan {
    fn of(lookup: &Lookup, probes: &[Probe], is_wanted: IsWanted<'_>) -> Result<Self> {
        let holding = |literals| lookup.runs(&IndexQuery::Text(None, literals), is_wanted);
        let mut to_scan = lookup.runs(&IndexQuery::Tag(Pattern::new(OVERSIZE_TAG)), is_wanted)?;
        let (mut sought, mut needs_every_run) = (Vec::new(), false);
        for probe in probes {
            sought.push(match probe {
                Probe::Text(part, text) => Some(IndexQuery::Text(*part, vec![Literal::anywhere(text)])),
                Probe::Tag(pattern) => Some(IndexQuery::Tag(pattern.clone())),
                Probe::Flow(ends) => Some(IndexQuery::Route(ends.clone())),
                Probe::Regex(_, Some(word)) => {
                    to_scan.extend(holding(vec![required::folded_otherwise()])?);
                    Some(IndexQuery::Text(
                        None,
                        vec![Literal { is_whole_word: true, ..Literal::anywhere(word) }],
                    ))
                }
                Probe::Regex(regex, None) => {
                    let candidates = required::literals(regex).map(holding).transpose()?;
                    needs_every_run |= candidates.is_none();
                    to_scan.extend(candidates.into_iter().flatten());
                    None
                }
            });
        }
        to_scan.sort_unstable();
        to_scan.dedup();
        Ok(Self { sought, to_scan: (!needs_every_run).then_some(to_scan) })
    }
}

/// The matching steps for each probe, as far as the index answers it.
fn ask(lookup: &Lookup, sought: &[Option<IndexQuery>], is_wanted: IsWanted<'_>) -> Result<Vec<StepsByRun>> {
    let steps = |sought: &IndexQuery| lookup.steps(sought, is_wanted);
    sought.iter().map(|sought| sought.as_ref().map_or_else(|| Ok(StepsByRun::default()), steps)).collect()
}

fn look_up(
    probes: &[Probe],
    runs: &[&RatedRun],
    index: &mut SearchIndex,
    source: &dyn RunSource,
    is_wanted: IsWanted<'_>,
) -> Result<Vec<StepsByRun>> {
    // The answer never depends on the index: a read-only or damaged one only makes it slower.
    let _ = index.sync(source, &mut |_| {});
    let asked = index.lookup().map(|lookup| {
        let Plan { sought, to_scan } = Plan::of(lookup, probes, is_wanted)?;
        anyhow::Ok((ask(lookup, &sought, is_wanted)?, to_scan))
    });
    let indexed = asked.transpose().inspect_err(|_| index.discard()).ok().flatten();
    let (mut found, to_scan) = indexed.unwrap_or_else(|| (vec![StepsByRun::default(); probes.len()], None));
    ensure!(is_wanted(), "the search was cancelled");
    let indexed_up_to = index.revision();
    let is_listed =
        |id: &RunId| to_scan.as_ref().is_none_or(|ids| !ids.is_empty() && ids.binary_search(id).is_ok());
    let needs_scan = |run: &&&RatedRun| run.revision > indexed_up_to || is_listed(&run.summary.id);
    let unanswered: Vec<RunId> = runs.par_iter().filter(needs_scan).map(|run| run.summary.id).collect();
    scan_runs(probes, &unanswered, source, is_wanted, &mut found)?;
    Ok(found)
}

/// Replaces what was found for these runs.
fn scan_runs(
    probes: &[Probe],
    ids: &[RunId],
    source: &dyn RunSource,
    is_wanted: IsWanted<'_>,
    found: &mut [StepsByRun],
) -> Result<()> {
    let mut done = 0;
    while done < ids.len() {
        ensure!(is_wanted(), "the search was cancelled");
        let loaded = source.load_some(&ids[done..])?;
        for (probe, found) in probes.iter().zip(&mut *found) {
            let scanned: Vec<Vec<StepNumber>> = loaded.par_iter().map(|run| scan(probe, run)).collect();
            loaded.iter().zip(scanned).for_each(|(run, steps)| found.set(run.summary.id, steps));
        }
        done += loaded.len();
    }
    Ok(())
}

/// Drops the steps in which a probe matches only the shown form of a text. The index holds both forms as one.
fn keep_written(
    probes: &[Probe],
    found: &mut [StepsByRun],
    runs: &[&RatedRun],
    source: &dyn RunSource,
) -> Result<()> {
    let reads_text = |probe: &Probe| matches!(probe, Probe::Text(..) | Probe::Regex(..));
    let mut of_text: Vec<_> = probes.iter().zip(found).filter(|(probe, _)| reads_text(probe)).collect();
    let ids = runs.iter().map(|run| run.summary.id);
    let ids: Vec<RunId> = ids.filter(|id| of_text.iter().any(|(_, found)| found.of(*id).len() > 0)).collect();
    let mut done = 0;
    while done < ids.len() {
        let loaded = source.load_some(&ids[done..])?;
        for (probe, found) in &mut of_text {
            let check = |run: &Run| {
                let steps = found.of(run.summary.id);
                steps.filter(|number| matches(probe, run, *number, Forms::Written)).collect()
            };
            let kept: Vec<Vec<StepNumber>> = loaded.par_iter().map(check).collect();
            loaded.iter().zip(kept).for_each(|(run, steps)| found.set(run.summary.id, steps));
        }
        done += loaded.len();
    }
    Ok(())
}

fn scan(probe: &Probe, run: &Run) -> Vec<StepNumber> {
    if let Probe::Flow(ends) = probe {
        let fitting = routes::of(&run.steps).into_iter().filter(|(_, route)| routes::fits(ends, route));
        return fitting.map(|(step, _)| step).dedup().collect();
    }
    let tagged =
        if let Probe::Tag(pattern) = probe { Some((pattern, Behaviour::of(&run.steps))) } else { None };
    let is_hit = |number: &StepNumber| {
        tagged.as_ref().is_some_and(|(pattern, own)| own.tags(*number).any(|tag| pattern.matches(tag)))
            || matches(probe, run, *number, Forms::WrittenAndShown)
    };
    (0..=run.steps.len()).map(StepNumber).filter(is_hit).collect()
}

/// Whether a step matches by itself, which a flow never does.
fn matches(probe: &Probe, run: &Run, number: StepNumber, forms: Forms) -> bool {
    match probe {
        Probe::Flow(_) => false,
        Probe::Text(only, text) => {
            Part::ALL.into_iter().filter(|part| only.is_none_or(|only| only == *part)).any(|part| {
                memmem::find(parts::folded(run, number, part, forms).as_bytes(), text.as_bytes()).is_some()
            })
        }
        Probe::Regex(regex, _) => {
            let mut texts = Part::ALL.into_iter().flat_map(|part| parts::texts(run, number, part, forms));
            texts.any(|text| !text.is_empty() && regex.is_match(&text))
        }
        Probe::Tag(pattern) => {
            number.of(&run.steps).is_some_and(|step| parts::tags(step).any(|tag| pattern.matches(&tag)))
        }
    }
}

struct Context<'a> {
    id: RunId,
    run: &'a RatedRun,
    scheme: &'a Scheme,
    found: &'a [StepsByRun],
}

impl Context<'_> {
    fn steps_of(&self, probe: usize) -> impl Iterator<Item = StepNumber> {
        self.found[probe].of(self.id)
    }

    /// The steps that make the run match, or `None` if it does not match.
    fn in_run(&self, node: &Node) -> Option<Vec<StepNumber>> {
        let non_empty = |steps: Vec<StepNumber>| Some(steps).filter(|steps| !steps.is_empty());
        match node {
            Node::Probe(probe) => non_empty(self.steps_of(*probe).collect()),
            Node::Filter(filter) => filter.holds(self.run, self.scheme).then(Vec::new),
            Node::All(nodes) => {
                Some(nodes.iter().map(|node| self.in_run(node)).collect::<Option<Vec<_>>>()?.concat())
            }
            Node::Any(nodes) => {
                nodes.iter().filter_map(|node| self.in_run(node)).reduce(|a, b| [a, b].concat())
            }
            Node::Not(node) => self.in_run(node).is_none().then(Vec::new),
            Node::InOneStep(node) => non_empty(self.steps_where(node)),
            Node::Then(nodes) => self.chain(nodes),
        }
    }

    /// The earliest steps at which the nodes hold one after the other.
    fn chain(&self, nodes: &[Node]) -> Option<Vec<StepNumber>> {
        let mut chain: Vec<StepNumber> = Vec::new();
        for node in nodes {
            let after = chain.last().copied().unwrap_or(StepNumber::TASK);
            chain.push(self.steps_where(node).into_iter().find(|step| *step > after)?);
        }
        Some(chain)
    }

    /// The steps, in order, that each satisfy the node by themselves.
    fn steps_where(&self, node: &Node) -> Vec<StepNumber> {
        let every_step = (1..=self.run.summary.steps()).map(StepNumber);
        let each = |nodes: &[Node]| -> Vec<Vec<StepNumber>> {
            nodes.iter().map(|node| self.steps_where(node)).collect()
        };
        let has = |steps: &Vec<StepNumber>, step: &StepNumber| steps.binary_search(step).is_ok();
        match node {
            Node::Probe(probe) => self.steps_of(*probe).filter(|step| *step > StepNumber::TASK).collect(),
            Node::Filter(filter) if filter.holds(self.run, self.scheme) => every_step.collect(),
            Node::Filter(_) => Vec::new(),
            Node::All(nodes) => {
                let mut sets = each(nodes);
                let mut steps = sets.pop().unwrap_or_default();
                steps.retain(|step| sets.iter().all(|others| has(others, step)));
                steps
            }
            Node::Any(nodes) => {
                let mut steps = each(nodes).concat();
                steps.sort_unstable();
                steps.dedup();
                steps
            }
            Node::Not(node) => {
                let steps = self.steps_where(node);
                every_step.filter(|step| !has(&steps, step)).collect()
            }
            Node::InOneStep(node) => self.steps_where(node),
            // A nested `THEN` chain matches at the steps that complete it.
            Node::Then(nodes) => {
                let end = self.chain(nodes).and_then(|chain| chain.last().copied());
                let Some((end, last)) = end.zip(nodes.last()) else { return Vec::new() };
                self.steps_where(last).into_iter().filter(|step| *step >= end).collect()
            }
        }
    }
}
