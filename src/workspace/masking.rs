//! Masks the secrets that judges quote, on the way into label files and out to tables of labels.

use std::collections::HashMap;

use anyhow::Result;
use rayon::prelude::*;

use super::runs::load_each;
use super::{Author, Workspace};
use crate::labels::Edit;
use crate::model::{Answer, RaterKind, RunId, Study};
use crate::secrets::{self, Secrets};

/// Whether this kind of rater's text is masked. What people write is never changed.
pub fn is_masked(kind: RaterKind) -> bool {
    !matches!(kind, RaterKind::Human | RaterKind::Panel)
}

impl Workspace {
    /// Masks answers that were made elsewhere, before they are recorded here.
    pub fn mask_edits<'a>(
        &self,
        labels: impl Iterator<Item = (RunId, &'a Author, &'a mut Vec<Edit>)>,
    ) -> Result<()> {
        let of_machines = labels.filter(|(_, author, _)| is_masked(author.kind));
        self.mask_answers(of_machines.flat_map(|(run, _, edits)| {
            edits.iter_mut().filter_map(move |(field, answer)| Some((run, &*field, answer.as_mut()?)))
        }))
    }

    /// The study with its judges' text masked. Datasets and older label files hold that text unmasked.
    pub fn into_masked_study(mut self) -> Result<Study> {
        let mut runs = std::mem::take(&mut self.study.runs);
        self.mask_answers(runs.iter_mut().flat_map(|run| {
            let run = std::sync::Arc::make_mut(run);
            let id = run.summary.id;
            let of_machines = run.labels.iter_mut().filter(|label| is_masked(label.kind));
            let answers = of_machines.flat_map(|label| label.answers.iter_mut());
            answers.map(move |(field, answer)| (id, field, answer))
        }))?;
        self.study.runs = runs;
        Ok(self.study)
    }

    /// Only the runs that have free text are read.
    fn mask_answers<'a>(
        &self,
        answers: impl Iterator<Item = (RunId, &'a String, &'a mut Answer)>,
    ) -> Result<()> {
        let mut by_run: HashMap<RunId, Vec<&mut String>> = HashMap::new();
        for (run, field, answer) in answers {
            for text in secrets::free_texts(field, answer, &self.study.scheme) {
                by_run.entry(run).or_default().push(text);
            }
        }
        let (ids, mut texts): (Vec<RunId>, Vec<_>) = by_run.into_iter().unzip();
        let mut done = 0;
        while done < ids.len() {
            let runs = load_each(&self.runs.store, &ids[done..])?;
            let batch = &mut texts[done..];
            done += runs.len();
            runs.into_par_iter().zip(batch).try_for_each(|(run, texts)| {
                // A damaged run must not block its labels. Without it, patterns still find most secrets.
                let secrets = Secrets::of(&run.unwrap_or_default())?;
                texts.iter_mut().for_each(|text| **text = secrets.mask(text));
                anyhow::Ok(())
            })?;
        }
        Ok(())
    }
}
