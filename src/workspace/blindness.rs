//! Decides which runs and known answers are hidden from a person, and records which they have seen. No other code does.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail};

use super::author::now;
use super::{Author, Origin, Workspace};
use crate::error::Error;
use crate::labels::Entry;
use crate::model::{ADJUDICATION, Queue, RatedRun, RunId, RunIndex, Teaching, name_key, same_name};
use crate::store::seen_key;

/// Why someone is looking at runs, which decides the blind queues that apply to them.
#[derive(Clone, Copy, PartialEq)]
pub enum Viewer<'a> {
    /// Someone who only reads. A queue for everyone applies once they have made a label in it.
    Reader,
    /// Someone who can label, with the name of the queue that they have open.
    Labeller(Option<&'a str>),
    /// Someone who has not said who they are, so that any queue may be theirs.
    Unnamed,
}

impl Workspace {
    /// The runs whose verdicts, names and meta a person does not see unless they ask.
    pub fn pending(&mut self, person: &str, viewer: Viewer<'_>) -> HashSet<RunIndex> {
        let mut pending = HashSet::new();
        for queue in self.study.queues.iter().filter(|queue| queue.blind) {
            let share: Vec<RunId> = match viewer {
                Viewer::Unnamed => queue.runs.iter().map(|drawn| drawn.run).collect(),
                _ => queue.drawn_for(person).map(|drawn| drawn.run).collect(),
            };
            let label = |run: &RunId| self.label(*run, person).filter(|own| own.round >= queue.round);
            let has_begun = share.iter().filter_map(label).any(|own| own.queue.as_ref() == Some(&queue.name));
            if viewer == Viewer::Reader && queue.people.is_empty() && !has_begun {
                continue;
            }
            let is_complete = |run: &RunId| self.study.scheme.is_complete(label(run));
            // A label that went stale or into conflict must not hide a finished share again.
            let is_done = |run: &RunId| {
                label(run).is_some_and(|own| self.study.scheme.was_complete(own))
                    || (self.is_read() && self.index_of(*run).is_none())
            };
            let hides_all = !queue.reveals
                && (viewer == Viewer::Labeller(Some(&queue.name)) || !share.iter().all(is_done));
            pending.extend(share.iter().filter(|run| hides_all || !is_complete(run)).copied());
        }
        // Practice answers each label at once, even if another queue has the run too.
        if let Viewer::Labeller(Some(name)) = viewer
            && let Some(queue) = self.study.find_queue(name).ok().filter(|queue| queue.is_practice())
        {
            let answered = queue.drawn_for(person).filter(|drawn| self.has_answered(drawn.run, person));
            answered.for_each(|drawn| _ = pending.remove(&drawn.run));
        }
        self.not_asked_for(pending, person)
    }

    /// The gold and practice runs whose known answer a person does not see unless they ask. A queue that is
    /// yet to be drawn may test them with any that they have neither chosen nor labelled.
    pub fn withheld_answers(&mut self, person: &str, viewer: Viewer<'_>) -> HashSet<RunIndex> {
        let is_test =
            |run: &RatedRun| run.teaching().is_some_and(|(teaching, _)| teaching != Teaching::Example);
        let is_own = |entry: &&Entry| {
            entry.rater == ADJUDICATION && entry.by.as_ref().is_some_and(|by| same_name(by, person))
        };
        let knows = |run: &RatedRun| {
            viewer != Viewer::Unnamed && self.book.entries_of(&run.summary).iter().any(is_own)
                || self.has_answered(run.summary.id, person)
        };
        let withheld = self.study.runs.iter().filter(|run| is_test(run) && !knows(run));
        self.not_asked_for(withheld.map(|run| run.summary.id).collect(), person)
    }

    /// Nobody may replace a known answer that they cannot see.
    pub fn check_sees_answers(&mut self, runs: &[RunIndex], person: &str) -> Result<()> {
        let withheld = self.withheld_answers(person, Viewer::Reader);
        let Some(run) = runs.iter().find(|run| withheld.contains(run)) else { return Ok(()) };
        let message =
            format!("{} has a known answer that {person} has not seen", self.study.runs[*run].summary.id);
        bail!(Error::refused(message, "`stepsight gold list --reveal` shows it, and you can then change it"))
    }

    fn has_answered(&self, run: RunId, person: &str) -> bool {
        let own = self.label(run, person).filter(|own| own.round >= self.due_round(run, person));
        self.study.scheme.is_complete(own)
    }

    fn not_asked_for(&mut self, mut runs: HashSet<RunId>, person: &str) -> HashSet<RunIndex> {
        let key = self.seen_keys(person);
        if !runs.is_empty()
            && let Some(seen) = self.seen.all().get(&name_key(person))
        {
            runs.retain(|run| !seen.get(&key(*run)).is_some_and(|shown| shown.was_asked));
        }
        runs.into_iter().filter_map(|run| self.index_of(run)).collect()
    }

    /// Gives the key under which `seen/` has a run for this person, in the round that they are asked for.
    fn seen_keys(&self, person: &str) -> impl Fn(RunId) -> RunId + use<> {
        let rounds = self.later_rounds(person);
        move |run| seen_key(run, rounds.get(&run).copied().unwrap_or_default())
    }

    /// The runs that a blind queue gives this person, or would if they started on it.
    pub fn blind_share(&self, person: &str) -> HashSet<RunIndex> {
        let queues = self.study.queues.iter().filter(|queue| queue.blind);
        let drawn = queues.flat_map(|queue| queue.drawn_for(person));
        drawn.filter_map(|drawn| self.index_of(drawn.run)).collect()
    }

    /// For each person, the runs whose verdicts they have been shown, and since when.
    pub fn shown_since(&mut self) -> impl Iterator<Item = (&String, impl Fn(RunId) -> Option<String>)> {
        self.seen.all().iter().map(|(person, runs)| (person, |run| Some(runs.get(&run)?.time.to_string())))
    }

    /// Must be called before these runs' verdicts are shown. With `is_asked`, the runs stop being hidden.
    pub fn note_seen(&mut self, person: &str, runs: Vec<RunId>, is_asked: bool) -> Result<()> {
        let mut runs: Vec<RunId> = runs.into_iter().map(self.seen_keys(person)).collect();
        if !runs.is_empty()
            && let Some(seen) = self.seen.all().get(&name_key(person))
        {
            runs.retain(|run| seen.get(run).is_none_or(|shown| is_asked && !shown.was_asked));
        }
        if runs.is_empty() {
            return Ok(());
        }
        runs.sort_unstable();
        self.seen.append(self.folder.writer()?, person, is_asked, runs, &now())
    }

    /// Records when a person saw these runs' verdicts in another workspace, if that was earlier than here.
    pub fn note_seen_elsewhere<'a>(
        &mut self,
        person: &str,
        runs: impl Iterator<Item = (RunId, &'a str)>,
    ) -> Result<()> {
        let seen = self.seen.all().get(&name_key(person));
        let mut by_time: BTreeMap<&str, Vec<RunId>> = BTreeMap::new();
        for (run, time) in runs {
            if seen.and_then(|seen| seen.get(&run)).is_none_or(|shown| time < shown.time.as_str()) {
                by_time.entry(time).or_default().push(run);
            }
        }
        by_time
            .into_iter()
            .try_for_each(|(time, runs)| self.seen.append(self.folder.writer()?, person, false, runs, time))
    }

    /// Whether a rater may have seen the others' answers for a run. If so, their later answers are not blind.
    pub fn has_seen_others(&mut self, run: RunId, rater: &str) -> bool {
        let shows =
            |entry: &Entry| entry.reveals || (!entry.blind && self.study.scheme.is_verdict(&entry.field));
        let (round, entries) =
            (self.due_round(run, rater), self.run(run).map(|run| self.book.entries_of(&run.summary)));
        entries
            .iter()
            .flatten()
            .filter(|entry| entry.rater == rater && entry.round == round)
            .any(|entry| shows(entry))
            || self
                .seen
                .all()
                .get(&name_key(rater))
                .is_some_and(|seen| seen.contains_key(&seen_key(run, round)))
    }

    /// Whether the run's verdicts stay hidden once this author has completed its label.
    pub(super) fn stays_hidden(&self, run: RunId, author: &Author) -> bool {
        let keeps = |queue: &Queue| {
            queue.blind && !queue.reveals && queue.drawn_for(&author.rater).any(|drawn| drawn.run == run)
        };
        matches!(author.origin, Origin::Interface | Origin::Undo)
            && self.study.queues.iter().any(|queue| keeps(queue))
    }
}
