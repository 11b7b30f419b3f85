//! What figures are asked about: which runs, in which groups, and by what method.

use std::collections::HashSet;
use std::sync::OnceLock;

use anyhow::Result;
use rayon::prelude::*;

use super::draws::Draws;
use super::groups::{self, Group};
use super::leads::Lead;
use super::{Method, answers};
use crate::model::{RatedRun, Study};
use crate::search::Query;
use crate::workspace::Runs;

pub struct Request<'a, 'b> {
    pub study: &'a Study,
    /// The runs that the query is asked of.
    pub places: &'b [usize],
    pub query: &'b Query,
    /// The query as it was typed.
    pub words: &'b str,
    /// The keys of the groups.
    pub by: &'b [String],
    /// Where a screen shows one person's part of a queue: only these runs' labels count.
    pub share: Option<&'b [usize]>,
    pub method: Method,
}

/// A run that a figure may be about.
pub(super) struct Member {
    pub place: usize,
    pub task: u64,
    /// Its labels may be used.
    pub is_usable: bool,
    /// The query finds it. Others only help to work out the weights.
    pub is_found: bool,
    pub is_in_queue: bool,
}

pub struct Analysis<'a> {
    pub study: &'a Study,
    /// The runs that the query finds.
    pub places: Vec<usize>,
    pub by: Vec<String>,
    pub method: Method,
    pub(super) words: String,
    /// The query asks for a queue, or for people's answers, so it chooses among labels and not among runs.
    pub(super) names_queue: bool,
    pub(super) names_answers: bool,
    /// How many runs are left out because a screen hides their verdicts.
    pub(super) hidden: usize,
    pub(super) members: Vec<Member>,
    /// Each group's members. There is none without keys.
    pub(super) groups: Vec<(Group, Vec<usize>)>,
    pub(super) draws: Draws<'a>,
    pub(super) leads: OnceLock<Vec<Lead>>,
    first_answers: OnceLock<Option<Study>>,
}

impl<'a> Analysis<'a> {
    pub fn new(request: Request<'a, '_>, runs: &mut Runs) -> Result<Self> {
        let Request { study, query, by, method, .. } = request;
        let mut find_among = |query: &Query, places: &[usize]| -> Result<Vec<usize>> {
            let mut found: Vec<usize> =
                runs.search(query, study, places, &|| true)?.iter().map(|hit| hit.run).collect();
            found.sort_unstable();
            Ok(found)
        };
        // Hidden runs are no random part of the rest. In a queue they are the ones that are yet to be labelled.
        let is_shown = |place: &usize| request.share.is_some() || !study.runs[*place].hides_verdicts();
        let shown: Vec<usize> = request.places.iter().copied().filter(is_shown).collect();
        let mut find = |query: &Query| find_among(query, &shown);
        let mut found = find(query)?;
        let without_people = query.without_people(study);
        let mut usable = without_people.as_ref().map_or_else(|| Ok(found.clone()), &mut find)?;
        let without_queues = without_people.as_ref().unwrap_or(query).without_queues();
        let population = without_queues.as_ref().map_or_else(|| Ok(usable.clone()), &mut find)?;
        // What only a label can match is not known of the other runs, whichever rater is asked about.
        let is_labelled = |place: &usize| study.has_verdict_by_people(&study.runs[*place]);
        if without_people.is_some() && found.iter().all(is_labelled) {
            usable.retain(is_labelled);
        }
        if let Some(share) = request.share.map(HashSet::<&usize>::from_iter) {
            [&mut found, &mut usable]
                .into_iter()
                .for_each(|places| places.retain(|place| share.contains(place)));
        }
        let queue = method.queue.as_deref().map(|name| study.find_queue(name)).transpose()?;
        let in_queue: Option<HashSet<_>> =
            queue.map(|queue| queue.runs.iter().map(|drawn| drawn.run).collect());
        let member = |place: &usize| Member {
            place: *place,
            task: groups::task_of(&study.runs[*place].summary),
            is_usable: usable.binary_search(place).is_ok(),
            is_found: found.binary_search(place).is_ok(),
            is_in_queue: in_queue.as_ref().is_none_or(|runs| runs.contains(&study.runs[*place].summary.id)),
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
            hidden: request.places.len() - shown.len(),
            places: found,
            by: by.to_vec(),
            leads: OnceLock::new(),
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

    /// The study that agreement is measured on. A change made with the verdict in view would flatter the judge.
    pub fn compared_study(&self) -> &Study {
        if self.method.latest {
            return self.study;
        }
        self.first_answers.get_or_init(|| answers::first_answers(self.study)).as_ref().unwrap_or(self.study)
    }

    /// How many tasks the runs that the query finds belong to.
    pub fn tasks(&self) -> usize {
        self.members
            .iter()
            .filter(|member| member.is_found)
            .map(|member| member.task)
            .collect::<HashSet<_>>()
            .len()
    }

    pub(super) fn everyone(&self) -> Vec<usize> {
        (0..self.members.len()).collect()
    }

    pub(super) fn run<'b>(&self, study: &'b Study, member: usize) -> &'b RatedRun {
        &study.runs[self.members[member].place]
    }
}
