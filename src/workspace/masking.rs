//! Masks the secrets that raters quote or summaries repeat, on the way into label files and out to tables.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use super::runs::load_each;
use super::{Author, Revision, Workspace};
use crate::labels::Edit;
use crate::model::{Answer, REPLIES, RaterKind, RunId, RunIndex, Study};
use crate::secrets::{self, MaskedTexts, Secrets, TableMasker};

/// Whether this kind of rater's text is masked in label files. What people write is stored as it is.
pub fn is_masked(kind: RaterKind) -> bool {
    !matches!(kind, RaterKind::Human | RaterKind::Panel)
}

impl Workspace {
    /// Masks answers that were made elsewhere, before they are recorded here.
    pub fn mask_edits<'a>(
        &self,
        labels: impl Iterator<Item = (RunId, &'a Author, &'a mut Vec<Edit>)>,
    ) -> Result<()> {
        let mut texts = Vec::new();
        for (run, author, edits) in labels {
            for (field, answer) in
                edits.iter_mut().filter_map(|(field, answer)| Some((&*field, answer.as_mut()?)))
            {
                let own = if is_masked(author.kind) {
                    secrets::free_texts(field, answer, &self.study.scheme)
                } else {
                    quotes(field, answer)
                };
                texts.extend(own.into_iter().map(|text| (run, text)));
            }
        }
        self.mask_texts(texts.into_iter())
    }

    /// Masks the words that a person has selected. They are the run's text, and label files are made to be shared.
    pub fn mask_quotes(&self, run: RunId, revisions: &mut [Revision]) -> Result<()> {
        let answers =
            revisions.iter_mut().filter_map(|revision| Some((&revision.field, revision.after.as_mut()?)));
        self.mask_texts(answers.flat_map(|(field, answer)| quotes(field, answer)).map(|text| (run, text)))
    }

    /// The study with the text of some kinds of rater masked. Datasets and older label files hold even a
    /// judge's text unmasked.
    pub fn into_masked_study(mut self, masks: impl Fn(RaterKind) -> bool) -> Result<Study> {
        let mut runs = std::mem::take(&mut self.study.runs);
        self.mask_answers(runs.iter_mut().filter(|run| !run.labels.is_empty()).flat_map(|run| {
            let run = std::sync::Arc::make_mut(run);
            let id = run.summary.id;
            let labels = run.labels.iter_mut().filter(|label| masks(label.kind));
            let answers = labels.flat_map(|label| label.answers.iter_mut());
            answers.map(move |(field, answer)| (id, field, answer))
        }))?;
        self.study.runs = runs;
        Ok(self.study)
    }

    fn mask_answers<'a>(
        &self,
        answers: impl Iterator<Item = (RunId, &'a String, &'a mut Answer)>,
    ) -> Result<()> {
        self.mask_texts(answers.flat_map(|(run, field, answer)| {
            secrets::free_texts(field, answer, &self.study.scheme).into_iter().map(move |text| (run, text))
        }))
    }

    /// Only the runs that have a text are read.
    fn mask_texts<'a>(&self, texts: impl Iterator<Item = (RunId, &'a mut String)>) -> Result<()> {
        let by_run = texts.into_group_map();
        let (ids, mut texts): (Vec<RunId>, Vec<_>) = by_run.into_iter().unzip();
        self.with_secrets(&ids, &mut texts, |secrets, texts| {
            texts.iter_mut().for_each(|text| **text = secrets.mask(text));
        })
    }

    /// Reads these runs for a table of them. A summary or an answer may repeat a secret that only a step names.
    pub fn table_masker(&self, runs: &[RunIndex]) -> Result<TableMasker> {
        let mut rated = runs.iter().map(|run| &self.study.runs[*run]).collect_vec();
        let (ids, all) =
            (rated.iter().map(|run| run.summary.id).collect_vec(), Mutex::new(MaskedTexts::default()));
        self.with_secrets(&ids, &mut rated, |secrets, run| {
            let summary = &run.summary;
            let texts = summary.meta().map(|value| value.text);
            let texts = texts.chain([summary.name(), summary.task(), summary.task_id()]);
            let texts =
                texts.chain([summary.model(), summary.framework(), summary.crash()].into_iter().flatten());
            let answers = run.labels.iter().flat_map(|label| label.answers.values()).map(Answer::to_json);
            let own = MaskedTexts::of(summary.id, secrets, texts.map(Value::from).chain(answers));
            all.lock().unwrap_or_else(PoisonError::into_inner).append(own);
        })?;
        all.into_inner().unwrap_or_else(PoisonError::into_inner).into_masker()
    }

    /// Hands each item to `take`, with the secrets of the run that has the same place in `ids`.
    fn with_secrets<T: Send>(
        &self,
        ids: &[RunId],
        items: &mut [T],
        take: impl Fn(&Secrets, &mut T) + Sync,
    ) -> Result<()> {
        let mut done = 0;
        while done < ids.len() {
            let runs = load_each(&self.runs.store, &ids[done..])?;
            let batch = &mut items[done..];
            done += runs.len();
            // A damaged run must not block its labels. Without it, patterns still find most secrets.
            runs.into_par_iter().zip(batch).try_for_each(|(run, item)| {
                Secrets::of(&run.unwrap_or_default()).map(|secrets| take(&secrets, item))
            })?;
        }
        Ok(())
    }
}

/// A reply quotes a person, and not the run.
fn quotes<'a>(field: &str, answer: &'a mut Answer) -> Vec<&'a mut String> {
    answer.spans_mut().into_iter().filter(|_| field != REPLIES).map(|span| &mut span.quote).collect()
}
