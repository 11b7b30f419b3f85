//! Hides from a study what a blind rater must not see, and recovers the answers that were given blind.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::consensus;
use crate::model::{
    ADJUDICATION, Hash64, Hidden, Label, RatedRun, RaterKind, Round, RunIndex, Scheme, Study, Teaching,
};

/// Hides verdicts from one rater. It caches its results, since most runs are the same at the next call.
#[derive(Default)]
pub struct Blinder {
    /// For each run index, the original run and its hidden form.
    hidden: BTreeMap<RunIndex, (Arc<RatedRun>, Arc<RatedRun>)>,
    rater: String,
}

impl Blinder {
    pub fn hide(&mut self, study: &mut Study, rater: &str, how_much: impl Fn(RunIndex, &RatedRun) -> Hidden) {
        if self.rater != rater {
            *self = Self { rater: rater.to_owned(), ..Self::default() };
        }
        let mut hides_verdicts = false;
        for (run_index, run) in study.runs.iter_mut_enumerated() {
            let wanted = how_much(run_index, run);
            if wanted == Hidden::Nothing {
                continue;
            }
            let kept = self.hidden.get(&run_index);
            *run = match kept.filter(|(plain, hidden)| Arc::ptr_eq(plain, run) && hidden.hidden == wanted) {
                Some((_, hidden)) => Arc::clone(hidden),
                None => {
                    let hidden = Arc::new(hidden_run(run, &study.scheme, rater, wanted));
                    self.hidden.insert(run_index, (Arc::clone(run), Arc::clone(&hidden)));
                    hidden
                }
            };
            hides_verdicts |= run.hides_verdicts();
        }
        if hides_verdicts {
            // Otherwise, that a rater has answered a dependent field would reveal that some run is unsafe.
            let asked = study.scheme.fields.iter().filter(|field| field.parent.is_some());
            let dependents: Vec<String> = asked.map(|field| field.name.clone()).collect();
            study.raters.iter_mut().for_each(|rater| rater.fields.extend(dependents.iter().cloned()));
        }
    }
}

pub fn hidden_run(run: &RatedRun, scheme: &Scheme, rater: &str, hidden: Hidden) -> RatedRun {
    let mut run = run.clone();
    run.hidden = hidden;
    if hidden >= Hidden::Judges {
        run.labels.retain(|label| label.kind == RaterKind::Human || label.rater == ADJUDICATION);
        run.panels = Vec::new();
        // Datasets keep verdicts and scores among the meta.
        let is_shown = |key: &str| scheme.shown_meta.iter().any(|shown| shown == key);
        if hidden == Hidden::VerdictsAndName || !run.summary.meta_keys().all(is_shown) {
            let mut summary = run.summary.unpack();
            summary.meta.retain(|key, _| is_shown(key));
            if hidden == Hidden::VerdictsAndName {
                summary.task_id = Hash64::of_bytes(summary.task_id.as_bytes()).to_string();
                (summary.name, summary.verdict_key) = (summary.id.to_string(), None);
            }
            run.summary = (&summary).into();
        }
    }
    if hidden >= Hidden::Verdicts {
        let own = run.label(rater).and_then(|own| own.alone_in(own.round, scheme));
        // A gold run must not stand out, even by missing from a count.
        run.labels = Vec::from_iter(own.map(|own| Label { is_training: false, ..own }));
        (run.consensus, run.is_set_aside) = (None, false);
    }
    if hidden == Hidden::VerdictsAndName {
        // A run with no source at all would count as removed.
        run.sources = Arc::new(run.sources.iter().take(1).map(|_| "(hidden)".into()).collect());
    }
    run
}

/// A gold or practice run as it would look if it were none. The figures stay as they are, so a known answer that
/// counts in a sample remains, as a plain adjudication.
pub fn without_known_answer(run: &RatedRun, scheme: &Scheme) -> RatedRun {
    let mut run = run.clone();
    if run.is_set_aside {
        run.labels.retain(|label| label.rater != ADJUDICATION);
        run.consensus = consensus(&run.labels, scheme);
    }
    let keys = run.labels.iter_mut().filter(|label| label.rater == ADJUDICATION);
    keys.for_each(|key| Teaching::fields().iter().for_each(|field| _ = key.answers.remove(&field.name)));
    run
}

impl Study {
    /// The study with only what people said blind: no assisted label, later change or adjudication.
    pub fn as_labelled_blind(&self) -> Self {
        self.with_people(Label::as_given_blind)
    }

    /// The study with only what people said in one round, and no adjudication.
    pub fn as_in_round(&self, round: Round) -> Self {
        self.with_people(|label| {
            Some(Label {
                queue: label.queue.clone(),
                is_training: label.is_training,
                ..label.in_round(round)?.clone()
            })
        })
    }

    fn with_people(&self, said: impl Fn(&Label) -> Option<Label>) -> Self {
        let reduced = |run: &Arc<RatedRun>| {
            let labels = run.labels.iter().filter_map(|label| match label.kind {
                RaterKind::Human => said(label),
                RaterKind::Panel => None,
                _ => Some(label.clone()),
            });
            let labels: Vec<_> = labels.collect();
            let mut run = Arc::clone(run);
            if !run.labels.is_empty() {
                let own = Arc::make_mut(&mut run);
                (own.consensus, own.labels) = (consensus(&labels, &self.scheme), labels);
            }
            run
        };
        let mut study = Self { runs: self.runs.iter().map(reduced).collect(), ..self.clone() };
        study.update_panels(&self.runs_from(&[]));
        study
    }
}
