//! Gives the weight of each label, so that a table in another tool leads to the same rates.

use std::collections::HashMap;

use super::{Analysis, Question};
use crate::model::{CONSENSUS, Field, RunId};

impl Analysis<'_> {
    /// The weights of each field that depends on no other, with the study's main field first.
    pub fn consensus_weights(&self) -> Vec<(String, HashMap<RunId, f64>)> {
        let fields = self.study.shared_fields(&[CONSENSUS]).into_iter();
        let fields = fields.filter(|field| field.parent.is_none() && field.is_verdict());
        fields.map(|field| (field.name.clone(), self.label_weights(field))).collect()
    }

    /// How many runs each consensus label stands for in the rate of this field. One that does not count has no entry.
    fn label_weights(&self, field: &Field) -> HashMap<RunId, f64> {
        self.counting(self.study, &Question::new(CONSENSUS, field), |counters| {
            let weights = counters.own.estimator.basis(&self.everyone()).weights;
            // The estimator sets equal weights to 1, since a rate does not depend on their size.
            let covered = weights.population - weights.gaps.len() as f64;
            let scale = if weights.is_weighted { 1.0 } else { covered / weights.counted.len() as f64 };
            let id = |member| self.run(self.study, member).summary.id;
            weights.counted.iter().map(|counted| (id(counted.member), counted.weight * scale)).collect()
        })
    }
}
