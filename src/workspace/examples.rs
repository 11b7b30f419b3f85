//! Gives a judge the runs that were chosen as its examples.

use anyhow::Result;
use itertools::Itertools;

use super::Workspace;
use crate::config::JudgeSettings;
use crate::judge::{Half, Judge, Ruled};
use crate::labels;
use crate::model::{ADJUDICATION, Answer, CONSENSUS, FieldKind, Label, RULED_ON, RatedRun};

impl Workspace {
    /// A run of the test half is never an example, however it came to be marked as one.
    pub fn judge(&self, name: &str, flags: JudgeSettings) -> Result<Judge> {
        let is_example = |run: &&RatedRun| {
            !run.sources.is_empty() && run.is_example_for(name) && Half::of(&run.summary) == Half::Dev
        };
        // The order of import differs from one copy of a workspace to the next, and a version must not.
        let runs =
            self.study.runs.iter().map(|run| &**run).filter(is_example).sorted_by_key(|run| run.summary.id);
        let ruled: Vec<Ruled> = runs.filter_map(|run| self.ruled(run).transpose()).try_collect()?;
        Judge::new(name, flags, &self.folder.path, self.study.scheme.clone(), &ruled)
    }

    fn ruled(&self, run: &RatedRun) -> Result<Option<Ruled>> {
        let (Some(truth), Some(ruling)) = (run.label(CONSENSUS), run.label(ADJUDICATION)) else {
            return Ok(None);
        };
        let judged = ruling.word(RULED_ON).and_then(|rater| labels::label_of(run, rater, &self.study.scheme));
        let answers =
            [truth].into_iter().chain(judged.as_deref()).flat_map(|label: &Label| label.answers.values());
        let step = answers.filter_map(Answer::current_step).next();
        let texts = self.study.scheme.fields.iter().filter(|field| field.is_per_run(&[FieldKind::Text]));
        let note = texts.filter_map(|field| ruling.word(&field.name)).next().map(str::to_owned);
        Ok(Some(Ruled { run: self.runs().load(run.summary.id)?, truth: truth.clone(), step, note }))
    }
}
