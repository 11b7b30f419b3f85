//! Plans how many labels a judge's F1 needs for a wanted margin, and the draw that gives them.

use super::Basis;
use super::answers::Reader;
use super::estimator::Estimator;
use super::next_labels::bracketed;
use crate::model::Sampling;
use crate::stats::{Estimate, Forecast, Goal, Verdict};

pub const USUAL_MARGIN: f64 = 0.05;

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct LabelPlan {
    /// Half the wanted width of the interval.
    pub margin: f64,
    /// The labels needed in all, and how many `more` that is. Neither exceeds the runs that there are.
    pub labels: usize,
    pub more: usize,
    /// The margin with every run labelled, where that is wider than the wanted one.
    pub least_margin: Option<f64>,
    /// `None` once the margin is reached.
    pub command: Option<String>,
    /// The judge has rated the drawn runs only, so it must rate the new ones too.
    pub needs_verdicts: bool,
}

impl Estimator<'_> {
    /// `None` unless the F1 is a judge's, and runs are left to label.
    pub(super) fn plan(
        &self,
        basis: &Basis,
        reference: &str,
        f1: Estimate,
        margin: f64,
    ) -> Option<LabelPlan> {
        let (analysis, weights) = (self.analysis, &basis.weights);
        if self.subject.judge.is_none() || analysis.names_answers {
            return None;
        }

        let (labelled, runs) = (weights.counted.len(), basis.population.runs);
        let left = runs.checked_sub(labelled + weights.picked.len()).filter(|left| *left > 0)?;
        let needs_verdicts = self.cells.is_two_phase;
        let mut plan = LabelPlan { margin, labels: labelled, needs_verdicts, ..LabelPlan::default() };
        if f1.margin()? <= margin {
            return Some(plan);
        }
        let (more, by, is_proportional) = if needs_verdicts {
            // With no verdicts to stratify by, the last draw is repeated. The margin falls with √n.
            let last = self.queues.last()?;
            let by =
                if let Sampling::Stratified { by, .. } = &last.method { Some(by.join(",")) } else { None };
            let more = labelled as f64 * ((f1.margin()? / margin).powi(2) - 1.0);
            if more > left as f64 {
                plan.least_margin = Some(f1.margin()? * (labelled as f64 / runs as f64).sqrt());
            }
            (more.ceil() as usize, by, false)
        } else {
            let forecast =
                Forecast::new(&self.cells, weights, |member| self.truth(reference, member), Goal::F1, f1)?;
            let draw = forecast.next_draw(margin, !self.queues.is_empty());
            plan.least_margin = draw.is_none().then(|| forecast.least_margin());
            let (more, is_proportional) = draw.unwrap_or((left, false));
            (more, self.verdict_key(), is_proportional)
        };
        plan.more = ((labelled + more.max(1)).next_multiple_of(10) - labelled).min(left);
        plan.labels = labelled + plan.more;
        let is_waiting = |at: &usize| {
            self.cells.is_drawn(*at)
                && !analysis.study.has_verdict_by_people(analysis.run(analysis.study, *at))
        };
        let waiting: Vec<usize> = analysis.everyone().into_iter().filter(is_waiting).collect();
        if waiting.len() >= plan.more {
            plan.command = Some(format!("stepsight queue open {}", self.waiting_queue(&waiting)?.name));
            return Some(plan);
        }
        // If a queue's query defines the population, the next draw uses that query again.
        let is_narrowed = !weights.outside.is_empty() || analysis.names_queue;
        let terms = match &self.queues[..] {
            _ if !is_narrowed => Vec::new(),
            [queue] => Vec::from_iter((!queue.query.is_empty()).then(|| bracketed(&queue.query))),
            _ => return None,
        };
        plan.command = Some(self.draw_command(terms, by, plan.more - waiting.len(), is_proportional));
        Some(plan)
    }

    /// The reference's share of yes, on a run that the judge gave a verdict on.
    fn truth(&self, reference: &str, member: usize) -> Option<f64> {
        let (study, field) = (self.subject.study, self.subject.field);
        if self.cells.members()[member].verdict == Verdict::Failed {
            return None;
        }
        let reader = Reader { study, field, method: &self.analysis.method };
        reader.share_of_yes(self.analysis.run(study, member), reference)
    }
}
