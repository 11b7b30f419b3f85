//! Lays the current labels out as a table, in the columns that `labels import` reads.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Hunted, how_reached};
use crate::labels::{self, Missing};
use crate::model::{Answer, Answers, CONSENSUS, Field, Label, Per, RatedRun, Study};

const ROUND_COLUMNS: [&str; 2] = ["round", "guidelines"];

pub struct LabelTable {
    pub columns: Vec<String>,
    /// There is a row for each run, rater and round. A field with no answer is null.
    pub rows: Vec<Vec<Value>>,
}

impl LabelTable {
    pub fn of(study: &Study, runs: &[&RatedRun]) -> Self {
        let answered: BTreeSet<&String> = study.raters.iter().flat_map(|rater| &rater.fields).collect();
        let scheme = &study.scheme;
        let brought = scheme.other_fields.iter().filter(|field| answered.contains(&field.name));
        let known = scheme.fields.iter().chain(brought).map(|field| &field.name);
        let fields: Vec<&String> =
            known.chain(answered.iter().copied().filter(|name| scheme.field(name).is_none())).collect();
        // A study may have asked for a field of such a name before labels had rounds.
        let is_free = ROUND_COLUMNS.map(|name| fields.iter().all(|field| *field != name));
        let (mut rows, hunted) = (Vec::new(), Hunted::of(study));
        for run in runs {
            for label in run.labels.iter().flat_map(Label::each_round) {
                let id = run.summary.id.to_string();
                let mut row = vec![Value::from(id), label.rater.as_str().into(), label.kind.name().into()];
                // A row is tied to the run as it is now, for which scores of its earlier steps would pass.
                let is_stale = |field: &Field| {
                    field.is_numeric()
                        && field.per == Per::Step
                        && labels::score(Some(label), field, &run.summary) == Err(Missing::Stale)
                };
                let answer = |name: &&String| {
                    label.answers.get(*name).filter(|_| !scheme.field(name).is_some_and(is_stale))
                };
                let answers = fields.iter().map(answer);
                row.extend(answers.map(|answer| answer.map_or(Value::Null, Answer::to_json)));
                row.extend([Answer::yes_if(label.blind).to_json(), run.summary.name().into()]);
                let before = label.blind_answers.as_deref().map(Answers::to_json);
                row.extend([
                    hunted.queue(run, label).into(),
                    (label.seconds > 0.0).then_some(label.seconds).into(),
                    before.into(),
                    run.summary.outline().whole().or(label.saw).map(|saw| saw.to_string()).into(),
                ]);
                let of_round = [label.round.0.get().into(), label.guidelines.map(String::from).into()];
                row.extend(
                    of_round.into_iter().zip(is_free).filter_map(|(cell, is_free)| is_free.then_some(cell)),
                );
                rows.push(row);
            }
        }
        let names = ["run", "rater", "kind"].into_iter().chain(fields.iter().map(|field| field.as_str()));
        let details = ["blind", "run_name", "queue", "seconds", "blind_answers", "saw"];
        let of_round =
            ROUND_COLUMNS.into_iter().zip(is_free).filter_map(|(name, is_free)| is_free.then_some(name));
        Self { columns: names.chain(details).chain(of_round).map(str::to_owned).collect(), rows }
    }

    /// A row for each run that has a consensus. Each field is followed by how its answer was reached.
    pub fn of_consensus(study: &Study, runs: &[&RatedRun]) -> Self {
        let fields = study.shared_fields(&[CONSENSUS]);
        let row = |run: &&RatedRun| {
            let answers = &run.consensus.as_ref()?.answers;
            let cells = |field: &&Field| {
                [answers.get(&field.name).map(Answer::to_json).into(), how_reached(run, field).into()]
            };
            let cells: Vec<Value> = fields.iter().flat_map(cells).collect();
            // A run that people only tagged or commented on has nothing to settle.
            if cells.iter().all(Value::is_null) {
                return None;
            }
            let saw = run.summary.outline().whole().map(|saw| saw.to_string());
            let details = [run.summary.name().into(), saw.into()];
            Some([run.summary.id.to_string().into()].into_iter().chain(cells).chain(details).collect())
        };
        let names = fields.iter().flat_map(|field| [field.name.clone(), format!("{}.how", field.name)]);
        let columns = ["run".into()].into_iter().chain(names).chain(["run_name".into(), "saw".into()]);
        Self { columns: columns.collect(), rows: runs.iter().filter_map(row).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_leaves_the_summaries_packed() {
        let mut run = RatedRun::default();
        run.labels.push(Label::default());
        assert_eq!(LabelTable::of(&Study::default(), &[&run]).rows.len(), 1);
        assert!(run.summary.is_packed());
    }
}
