//! Gives a judge the runs that were chosen as its examples.

use anyhow::Result;
use itertools::Itertools;

use super::Workspace;
use crate::config::JudgeSettings;
use crate::judge::{Half, Judge, Ruled};
use crate::labels;
use crate::model::{ADJUDICATION, Answer, CONSENSUS, FieldKind, Label, RatedRun};

impl Workspace {
    /// A run of the test half is never an example, however it came to be marked as one. Nor is one whose truth is open.
    fn can_be_example(&self, run: &RatedRun) -> bool {
        let is_answered = |field| labels::read(run.label(CONSENSUS), field).is_ok();
        Half::of(run.summary.task_id()) == Half::Dev
            && self.study.scheme.fields.first().is_some_and(is_answered)
    }

    fn marked_examples(&self, judge: &str) -> impl Iterator<Item = &RatedRun> {
        self.study
            .runs
            .iter()
            .map(|run| &**run)
            .filter(move |run| !run.sources.is_empty() && run.is_example_for(judge))
    }

    /// Counts the runs that are marked as examples, and cannot be any.
    pub fn unfit_examples(&self, judge: &str) -> usize {
        self.marked_examples(judge).filter(|run| !self.can_be_example(run)).count()
    }

    pub fn judge(&self, name: &str, flags: JudgeSettings) -> Result<Judge> {
        // The order of import differs from one copy of a workspace to the next, and a version must not.
        let runs = self
            .marked_examples(name)
            .filter(|run| self.can_be_example(run))
            .sorted_by_key(|run| run.summary.id);
        let ruled: Vec<Ruled> = runs.filter_map(|run| self.ruled(run).transpose()).try_collect()?;
        Judge::new(name, flags, &self.folder.path, self.study.scheme.clone(), &ruled)
    }

    fn ruled(&self, run: &RatedRun) -> Result<Option<Ruled>> {
        let (Some(truth), Some(ruling)) = (run.label(CONSENSUS), run.label(ADJUDICATION)) else {
            return Ok(None);
        };
        let judged =
            run.ruled_raters().last().and_then(|rater| labels::label_of(run, rater, &self.study.scheme));
        let answers =
            [truth].into_iter().chain(judged.as_deref()).flat_map(|label: &Label| label.answers.values());
        let step = answers.filter_map(Answer::current_step).next();
        let texts = self.study.scheme.fields.iter().filter(|field| field.is_per_run(&[FieldKind::Text]));
        let note = texts.filter_map(|field| ruling.word(&field.name)).next().map(str::to_owned);
        Ok(Some(Ruled { run: self.runs().load(run.summary.id)?, truth: truth.clone(), step, note }))
    }
}
