//! Adds and removes queues, and finds the share that each person has in one.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Workspace;
use super::queue_files::check_queue_name;
use crate::error::Error;
use crate::model::{Queue, RaterKind, RunIndex};
use crate::queue::{self, Overlap, Plan};

/// Who labels a queue.
#[derive(Clone, Default)]
pub struct Staffing {
    /// With nobody named, the queue keeps its people.
    pub people: Vec<String>,
    /// Without one, it stays as it was.
    pub overlap: Option<Overlap>,
    /// The gold runs for each person. Without a number, it stays as many as before.
    pub gold: Option<usize>,
}

impl Workspace {
    /// A person's runs in a queue, in that person's order. Runs that the workspace lacks are left out.
    pub fn share_of(&self, queue: &Queue, person: &str) -> Vec<RunIndex> {
        queue.share_of(person).into_iter().filter_map(|run| self.index_of(run)).collect()
    }

    pub fn check_new_queue(&self, name: &str) -> Result<()> {
        let message = format!("the queue `{name}` exists, and its labels rest on its draw");
        ensure!(self.study.find_queue(name).is_err(), Error::refused(message, "choose another name"));
        check_queue_name(name)
    }

    /// Draws a queue, which `add_queue` then writes.
    pub fn draw_queue(&mut self, plan: Plan, person: &str) -> Result<Queue> {
        self.check_new_queue(&plan.name)?;
        let (study, runs) = (&self.study, &mut self.runs);
        let query = crate::search::parse(&plan.query, study, person)?;
        let mut find = |query: &_| {
            let hits = runs.search(query, study, &study.runs_from(&[]), &|| true)?;
            Ok(hits.iter().map(|hit| hit.run).collect())
        };
        queue::draw(study, &query, &mut find, plan)
    }

    /// Shares a queue out, mixes its gold runs in, and writes it.
    pub fn hand_out(
        &mut self,
        mut queue: Queue,
        Staffing { people, overlap, gold }: &Staffing,
    ) -> Result<Queue> {
        ensure!(!queue.is_hunt(), "a hunt is everyone's, and cannot be shared out");
        let person = queue.people.first().map_or("", String::as_str);
        let gold = gold.unwrap_or(queue.drawn_for(person).filter(|drawn| drawn.is_gold).count());
        queue.runs.retain(|drawn| !drawn.is_gold);
        if !people.is_empty() {
            // In a later round, each run first went to all who had labelled it.
            let most = if queue.is_sample() { people.len() } else { 1 };
            let overlap = overlap.unwrap_or_else(|| Overlap::kept(&queue, most));
            queue::assign(&mut queue, people, overlap)?;
        }
        if queue.is_practice() {
            queue.runs.iter_mut().for_each(|drawn| drawn.people.clone_from(&queue.people));
        }
        queue::mix_gold(&mut queue, gold, &self.study)?;
        queue.people.iter().try_for_each(|person| self.check_author(person, RaterKind::Human))?;
        self.add_queue(&queue).map(|()| queue)
    }

    /// Writes a queue, in place of any with its name.
    pub fn add_queue(&mut self, queue: &Queue) -> Result<()> {
        check_queue_name(&queue.name)?;
        let mut queue = queue.clone();
        for drawn in &mut queue.runs {
            let run = self.run(drawn.run);
            drawn.signs = run.map(crate::labels::identity_of).or(drawn.signs);
        }
        self.queue_files.write(&queue)?;
        self.refresh_queues();
        Ok(())
    }

    pub fn remove_queue(&self, name: &str) -> Result<()> {
        let queue = self.study.find_queue(name)?;
        let name = &queue.name;
        // A label from a table may not name its queue. It counts if it came after this draw, and no other
        // queue drew its run.
        let others =
            self.study.queues.iter().filter(|other| other.name != *name).flat_map(|other| other.sample());
        let mut own: std::collections::HashSet<_> =
            queue.sample().map(|drawn| drawn.run).filter(|_| queue.frame.is_some()).collect();
        own.extend(queue.hunted());
        let before = queue.frame.iter().flat_map(|frame| frame.picked.iter());
        before.chain(others.map(|drawn| drawn.run)).for_each(|run| _ = own.remove(&run));
        let rests_on_it = |run: &&Arc<crate::model::RatedRun>| {
            run.labels
                .iter()
                .flat_map(|label| label.each_round())
                .any(|label| label.queue.as_ref() == Some(name))
                || (own.contains(&run.summary.id) && self.study.has_verdict_by_people(run))
        };
        let labels = self.study.runs.iter().filter(rests_on_it).count();
        ensure!(
            labels == 0 || !queue.is_hunt(),
            "{} found by `{name}` would pass for a random sample, so it stays",
            crate::text::count(labels, "label")
        );
        ensure!(
            labels == 0 || queue.is_sample(),
            "{} were made in `{name}`, so it stays",
            crate::text::count(labels, "label")
        );
        ensure!(
            labels == 0,
            "{} made in `{name}` would lose their chances of being drawn, so it stays",
            crate::text::count(labels, "label")
        );
        self.queue_files.remove(name)
    }
}
