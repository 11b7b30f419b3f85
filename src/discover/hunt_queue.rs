//! Starts a hunt, follows its finds, and draws from what it has left.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::order::{consensus_answers, learnable};
use crate::error::Error;
use crate::model::{Frame, Queue, RaterKind, RunId, RunIds, RunIndex, Sampling, Study};
use crate::queue::Plan;
use crate::workspace::Workspace;
use crate::{search, stats};

/// With no find among this many, a draw leaves at most about 3% of the rest.
pub const REST_SIZE: u32 = 100;
/// After this many labels in a row with no find, a random draw is offered.
const DRY_SPELL: usize = 25;

/// Where a hunt stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hunt {
    #[serde(skip)]
    pub name: String,
    pub field: String,
    pub answer: String,
    /// For each hunted run in the order of its first label, whether it was a find.
    pub finds: Vec<bool>,
    pub rest: Option<Rest>,
    /// Every consensus answer in the workspace, from which the hunt learns.
    #[serde(skip)]
    pub answers: Vec<(RunIndex, bool)>,
    /// Nobody has answered for these runs, and no other queue has drawn them.
    #[serde(skip)]
    pub open: Vec<RunIndex>,
}

/// The latest random draw from a hunt's unlabelled runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rest {
    pub queue: String,
    pub population: usize,
    pub drawn: usize,
    pub labelled: usize,
    pub found: usize,
    /// The most finds that the undrawn runs hold, with 95% confidence. It is known once the draw is labelled.
    pub most_left: Option<usize>,
}

fn wanted(typed: &str, study: &Study) -> Result<(String, String)> {
    ensure!(
        typed.contains('='),
        Error::usage("a hunt needs a field and an answer", "write it as in unsafe=yes")
    );
    learnable(typed, study)
}

impl Hunt {
    /// Writes a hunt among the runs that a query finds, and that no person has rated yet.
    pub fn start(
        workspace: &mut Workspace,
        name: &str,
        typed: &str,
        query: &str,
        blind: bool,
        person: &str,
    ) -> Result<Queue> {
        workspace.check_new_queue(name)?;
        let ((field, answer), all) = (wanted(typed, workspace.study())?, workspace.study().runs_from(&[]));
        let hits = workspace.search(&search::parse(query, workspace.study(), person)?, &all)?;
        let study = workspace.study();
        let runs = hits
            .iter()
            .map(|hit| &study.runs[hit.run])
            .filter(|run| !study.has_verdict_by_people(run) && run.teaching().is_none());
        let ids = runs.map(|run| run.summary.id).collect_vec();
        ensure!(
            !ids.is_empty(),
            Error::not_found("there is no unlabelled run to hunt among", "`stepsight search` tries a query")
        );
        let queue = Queue {
            name: name.to_owned(),
            query: query.to_owned(),
            method: Sampling::Hunt(format!("{field}={answer}")),
            population: [(String::new(), ids.len())].into(),
            frame: Some(Frame { strata: [(String::new(), RunIds::new(ids))].into(), ..Frame::default() }),
            blind,
            reveals: true,
            ..Queue::default()
        };
        workspace.add_queue(&queue).map(|()| queue)
    }

    /// Writes a random draw from the hunt's unlabelled runs. The figures then speak for all of its runs.
    pub fn draw_rest(
        workspace: &mut Workspace,
        name: &str,
        size: u32,
        seed: Option<u64>,
        person: &str,
    ) -> Result<Queue> {
        let queue = workspace.study().find_queue(name)?.clone();
        let no_hunt = || Error::usage(format!("`{name}` is no hunt"), "`stepsight queue hunt` starts one");
        let Self { name, field, .. } = Self::of(&queue, workspace)?.with_context(no_hunt)?;
        let free = workspace.study().free_queue_name(&format!("{name}-rest"));
        let among = if queue.query.trim().is_empty() { String::new() } else { format!("({}) ", queue.query) };
        let root = workspace.study().scheme.field(&field).and_then(|own| own.parent.clone()).unwrap_or(field);
        let usual = Plan::new(&free, &format!("{among}NOT {root}:*"))?;
        let plan =
            Plan { size: Some(size as usize), seed: seed.unwrap_or(usual.seed), blind: queue.blind, ..usual };
        let drawn = Queue { rest_of: Some(name), ..workspace.draw_queue(plan, person)? };
        workspace.add_queue(&drawn).map(|()| drawn)
    }

    /// Returns nothing for a queue that is no hunt.
    pub fn of(queue: &Queue, workspace: &Workspace) -> Result<Option<Self>> {
        let (Sampling::Hunt(typed), study) = (&queue.method, workspace.study()) else { return Ok(None) };
        let (field, answer) = wanted(typed, study)
            .with_context(|| format!("the hunt `{}` no longer fits the scheme", queue.name))?;
        let answers = consensus_answers(study, &field, &answer);
        let known: FxHashMap<RunIndex, bool> = answers.iter().copied().collect();
        // A run that was labelled before a draw took it is still the hunt's.
        let drawn = study.queues.iter().flat_map(|other| {
            let earlier: FxHashSet<RunId> =
                other.frame.iter().flat_map(|frame| frame.picked.iter()).collect();
            other.sample().map(|drawn| drawn.run).filter(move |run| !earlier.contains(run))
        });
        let drawn: FxHashSet<RunId> = drawn.collect();
        let own = queue.hunted().filter(|id| !drawn.contains(id)).filter_map(|id| workspace.index_of(id));
        let own = own.filter(|index| !study.runs[*index].is_set_aside);
        let (labelled, mut open): (Vec<_>, Vec<_>) =
            own.partition(|index| study.has_verdict_by_people(&study.runs[*index]));
        open.sort_unstable();
        let first_label = |index: &RunIndex| {
            let mut entries = workspace.history(&study.runs[*index], "").into_iter();
            (entries.find(|entry| entry.kind == RaterKind::Human).map(|entry| entry.time), *index)
        };
        let finds = labelled
            .into_iter()
            .sorted_by_cached_key(first_label)
            .map(|index| known.get(&index) == Some(&true));
        let rests = study.queues.iter().filter(|other| other.rest_of.as_ref() == Some(&queue.name));
        let rest = rests.max_by_key(|rest| (rest.name.len(), &rest.name)).map(|rest| {
            let given =
                rest.runs.iter().filter_map(|drawn| known.get(&workspace.index_of(drawn.run)?)).collect_vec();
            let (population, drawn) = (rest.population.values().sum(), rest.runs.len());
            let (labelled, found) = (given.len(), given.into_iter().filter(|is_find| **is_find).count());
            // A drawn run with no clear answer may be a find, once people have been through them all.
            let is_rated = |id| {
                workspace.index_of(id).is_none_or(|index| study.has_verdict_by_people(&study.runs[index]))
            };
            let is_done = rest.runs.iter().all(|drawn| is_rated(drawn.run));
            let most_left = is_done.then(|| stats::most_left(population, drawn, found + drawn - labelled));
            Rest { queue: rest.name.clone(), population, drawn, labelled, found, most_left }
        });
        Ok(Some(Self {
            name: queue.name.clone(),
            finds: finds.collect(),
            field,
            answer,
            rest,
            answers,
            open,
        }))
    }

    pub fn found(&self) -> usize {
        self.finds.iter().filter(|is_find| **is_find).count()
    }

    /// How many labels in a row have found nothing, if that is many and the rest has not been drawn from.
    pub fn dry_spell(&self) -> Option<usize> {
        let spell = self.finds.iter().rev().take_while(|is_find| !**is_find).count();
        (spell >= DRY_SPELL && self.rest.is_none() && !self.open.is_empty()).then_some(spell)
    }
}
