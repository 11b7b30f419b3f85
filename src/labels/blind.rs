//! What a person may see of a study before their own label is complete, and what they said then.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::consensus;
use crate::model::{RatedRun, RaterKind, RunSummary, Scheme, Study};

/// Hides runs from one rater. It remembers its work, since most runs are the same at the next call.
#[derive(Default)]
pub struct Blinder {
    /// By place: a run, and its hidden form.
    hidden: BTreeMap<usize, (Arc<RatedRun>, Arc<RatedRun>)>,
    hides_names: bool,
}

impl Blinder {
    /// Names often spell out the attack or the outcome, so a queue hides them too.
    pub fn hide(&mut self, study: &Study, rater: &str, hides_names: bool) -> Study {
        if std::mem::replace(&mut self.hides_names, hides_names) != hides_names {
            self.hidden.clear();
        }
        let mut study = study.clone();
        for (place, run) in study.runs.iter_mut().enumerate() {
            if study.scheme.is_complete(run.label(rater)) {
                continue;
            }
            let kept = self.hidden.get(&place).filter(|(plain, _)| Arc::ptr_eq(plain, run));
            let hidden = kept.map(|(_, hidden)| Arc::clone(hidden));
            *run = hidden.unwrap_or_else(|| {
                let hidden = Arc::new(hidden_run(run, &study.scheme, rater, hides_names));
                self.hidden.insert(place, (Arc::clone(run), Arc::clone(&hidden)));
                hidden
            });
        }
        // That a rater has named a step at all would say that some run is unsafe.
        let asked = study.scheme.fields.iter().filter(|field| field.parent.is_some());
        let dependents: Vec<String> = asked.map(|field| field.name.clone()).collect();
        study.raters.iter_mut().for_each(|rater| rater.fields.extend(dependents.iter().cloned()));
        study
    }
}

fn hidden_run(run: &RatedRun, scheme: &Scheme, rater: &str, hides_names: bool) -> RatedRun {
    let mut summary = RunSummary::clone(&run.summary);
    summary.meta.retain(|key, _| scheme.shown_meta.contains(key));
    if hides_names {
        summary.name = summary.id.to_string();
        summary.task_id = crate::model::Hash64::of_bytes(summary.task_id.as_bytes()).to_string();
    }
    RatedRun {
        summary: Arc::new(summary),
        sources: if hides_names { Arc::default() } else { Arc::clone(&run.sources) },
        revision: run.revision,
        labels: run.label(rater).cloned().into_iter().collect(),
        ..RatedRun::default()
    }
}

impl Study {
    /// The study with only what people said blind: no assisted label, later change or adjudication.
    pub fn as_labelled_blind(&self) -> Self {
        let blind = |run: &Arc<RatedRun>| {
            let labels = run.labels.iter().filter_map(|label| match label.kind {
                RaterKind::Human => label.as_given_blind(),
                RaterKind::Panel => None,
                _ => Some(label.clone()),
            });
            let labels: Vec<_> = labels.collect();
            Arc::new(RatedRun { consensus: consensus(&labels, &self.scheme), labels, ..RatedRun::clone(run) })
        };
        let mut study = Self { runs: self.runs.iter().map(blind).collect(), ..self.clone() };
        study.update_panels(&self.runs_from(&[]));
        study
    }
}
