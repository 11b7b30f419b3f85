//! Selects the runs, groups and method that figures are computed for.

use std::collections::HashSet;
use std::sync::OnceLock;

use anyhow::Result;
use rayon::prelude::*;

use super::covariates::Covariate;
use super::draws::Draws;
use super::groups::{self, Group};
use super::{ChangeSteps, Method, answers};
use crate::model::{RatedRun, RunIndex, Study};
use crate::search::Query;
use crate::workspace::Runs;

pub struct Request<'a, 'b> {
    pub study: &'a Study,
    /// The runs that the query searches.
    pub indexes: &'b [RunIndex],
    pub query: &'b Query,
    /// The query as it was typed.
    pub words: &'b str,
    /// The keys of the groups.
    pub by: &'b [String],
    /// If set, only these runs' labels count. A screen sets it to show one person's share of a queue.
    pub share: Option<&'b [RunIndex]>,
    pub method: Method,
}

/// A run in the population. Elsewhere in this folder, a `member: usize` indexes `Analysis::members`.
pub(super) struct SelectedRun {
    pub index: RunIndex,
    pub task: u64,
    /// Whether the run's labels may be used.
    pub is_usable: bool,
    /// Whether the query matches the run. Other members only help to compute the weights.
    pub is_found: bool,
    pub is_in_queue: bool,
}

pub struct Analysis<'a> {
    pub study: &'a Study,
    /// The runs that the query finds.
    pub indexes: Vec<RunIndex>,
    pub by: Vec<String>,
    pub method: Method,
    pub(super) words: String,
    /// Whether the query names a queue, or people's answers. It then selects labels, and not a population.
    pub(super) names_queue: bool,
    pub(super) names_answers: bool,
    /// How many runs are left out because a screen hides their verdicts.
    pub(super) hidden: usize,
    /// How many runs are left out because they teach or test people.
    pub(super) set_aside: usize,
    pub(super) members: Vec<SelectedRun>,
    /// Each group's members. Empty if no key was given.
    pub(super) groups: Vec<(Group, Vec<usize>)>,
    pub(super) draws: Draws<'a>,
    pub(super) covariates: OnceLock<Vec<Covariate>>,
    /// Empty until `read_changes` is called.
    pub(super) changes: OnceLock<ChangeSteps>,
    first_answers: OnceLock<Option<Study>>,
}

impl<'a> Analysis<'a> {
    pub fn new(request: Request<'a, '_>, runs: &mut Runs) -> Result<Self> {
        let Request { study, query, by, method, .. } = request;
        let mut find_among = |query: &Query, indexes: &[RunIndex]| -> Result<Vec<RunIndex>> {
            let mut found: Vec<RunIndex> =
                runs.search(query, study, indexes, &|| true)?.iter().map(|hit| hit.run).collect();
            found.sort_unstable();
            Ok(found)
        };
        // Hidden runs are not a random subset, so they are left out. In a share they are merely unlabelled.
        let is_shown = |index: &RunIndex| request.share.is_some() || !study.runs[*index].hides_verdicts();
        let mut shown: Vec<RunIndex> = request.indexes.iter().copied().filter(is_shown).collect();
        let hidden = request.indexes.len() - shown.len();
        shown.retain(|index| !study.runs[*index].is_set_aside);
        let mut find = |query: &Query| find_among(query, &shown);
        let mut found = find(query)?;
        let without_people = query.without_people(study);
        let mut usable = without_people.as_ref().map_or_else(|| Ok(found.clone()), &mut find)?;
        let without_queues = without_people.as_ref().unwrap_or(query).without_queues();
        let population = without_queues.as_ref().map_or_else(|| Ok(usable.clone()), &mut find)?;
        // If only labelled runs can match the query, nothing is known of the others, for any rater.
        let is_labelled = |index: &RunIndex| study.has_verdict_by_people(&study.runs[*index]);
        if without_people.is_some() && found.iter().all(is_labelled) {
            usable.retain(is_labelled);
        }
        if let Some(share) = request.share.map(HashSet::<&RunIndex>::from_iter) {
            found.retain(|index| share.contains(index));
            usable.retain(|index| share.contains(index));
        }
        let queue = method.queue.as_deref().map(|name| study.find_queue(name)).transpose()?;
        let in_queue: Option<HashSet<_>> = queue
            .map(|queue| queue.runs.iter().filter(|drawn| !drawn.is_gold).map(|drawn| drawn.run).collect());
        let member = |index: &RunIndex| SelectedRun {
            index: *index,
            task: groups::task_of(&study.runs[*index].summary),
            is_usable: usable.binary_search(index).is_ok(),
            is_found: found.binary_search(index).is_ok(),
            is_in_queue: in_queue.as_ref().is_none_or(|runs| runs.contains(&study.runs[*index].summary.id)),
        };
        Ok(Self {
            members: population.par_iter().map(member).collect(),
            groups: if by.is_empty() { Vec::new() } else { groups::grouped(study, &population, by) },
            draws: Draws::new(study, &population, queue.map(|queue| &**queue), &mut |query| {
                find_among(query, &study.runs_from(&[]))
            }),
            names_queue: without_queues.is_some() || request.share.is_some(),
            names_answers: without_people.is_some(),
            words: request.words.trim().to_owned(),
            hidden,
            set_aside: request.indexes.len() - hidden - shown.len(),
            indexes: found,
            by: by.to_vec(),
            covariates: OnceLock::new(),
            changes: OnceLock::new(),
            first_answers: OnceLock::new(),
            study,
            method,
        }
        .without_empty_groups())
    }

    fn without_empty_groups(mut self) -> Self {
        self.groups.retain(|(_, members)| members.iter().any(|member| self.members[*member].is_found));
        self
    }

    /// The study with blind answers restored, since a change made after seeing a verdict flatters the judge.
    pub fn compared_study(&self) -> &Study {
        if self.method.latest {
            return self.study;
        }
        self.first_answers.get_or_init(|| answers::first_answers(self.study)).as_ref().unwrap_or(self.study)
    }

    /// How many tasks the runs that the query finds belong to.
    pub fn tasks(&self) -> usize {
        let found = self.members.iter().filter(|member| member.is_found);
        found.map(|member| member.task).collect::<HashSet<_>>().len()
    }

    pub(super) fn everyone(&self) -> Vec<usize> {
        (0..self.members.len()).collect()
    }

    pub(super) fn run<'b>(&self, study: &'b Study, member: usize) -> &'b RatedRun {
        &study.runs[self.members[member].index]
    }
}
