//! Merges label entries. The result is the same in whatever order they arrive.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::model::{Answer, DatasetLabel, Label, Outline, RaterKind, RunId, Scheme};

/// One line of a label file: it sets or clears one field.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub run: RunId,
    pub rater: String,
    pub kind: RaterKind,
    pub field: String,
    pub value: Option<Answer>,
    /// One above the highest that the writer had seen for this run, rater and field.
    pub counter: u64,
    #[serde(default)]
    pub time: String,
    #[serde(default)]
    pub blind: bool,
    #[serde(default)]
    pub origin: String,
}

/// The winning entry for each run, rater and field.
#[derive(Default)]
pub struct LabelBook {
    runs: HashMap<RunId, BTreeMap<(String, String), Entry>>,
}

impl LabelBook {
    pub fn add(&mut self, entry: Entry) {
        let winners = self.runs.entry(entry.run).or_default();
        let key = (entry.rater.clone(), entry.field.clone());
        if winners.get(&key).is_none_or(|old| (old.counter, &old.id) < (entry.counter, &entry.id)) {
            winners.insert(key, entry);
        }
    }

    pub fn entry(&self, run: RunId, rater: &str, field: &str) -> Option<&Entry> {
        self.runs.get(&run)?.get(&(rater.to_owned(), field.to_owned()))
    }

    /// A run's labels: those of its dataset, overlaid field by field with the entries.
    pub fn labels<'a>(
        &self,
        run: RunId,
        outline: &Outline,
        from_dataset: impl Iterator<Item = &'a DatasetLabel>,
        scheme: &Scheme,
    ) -> Vec<Label> {
        let mut labels: BTreeMap<&str, Label> = BTreeMap::new();
        for label in from_dataset {
            labels.insert(&label.rater, placed(label, outline));
        }
        for entry in self.runs.get(&run).into_iter().flat_map(BTreeMap::values) {
            let label = labels.entry(&entry.rater).or_insert_with(|| Label {
                rater: entry.rater.clone(),
                kind: entry.kind,
                blind: true,
                ..Label::default()
            });
            let Some(mut answer) = entry.value.clone() else {
                label.answers.remove(&entry.field);
                continue;
            };
            answer.steps_mut().into_iter().for_each(|step| *step = outline.follow(step));
            label.answers.insert(entry.field.clone(), answer);
            // A note added after the reveal does not spoil a blind label.
            label.blind &= entry.blind || !is_measured(scheme, &entry.field);
        }
        let mut labels: Vec<Label> = labels.into_values().filter(|label| !label.answers.is_empty()).collect();
        for label in &mut labels {
            label.blind &= label.answers.keys().any(|field| is_measured(scheme, field));
        }
        labels.sort_by_cached_key(|label| (label.kind, label.rater.to_lowercase()));
        labels
    }
}

fn is_measured(scheme: &Scheme, field: &str) -> bool {
    scheme.field(field).is_none_or(|field| field.is_measurable())
}

/// Turns places in the source into steps. A place that is no step is dropped, never rounded.
fn placed(label: &DatasetLabel, outline: &Outline) -> Label {
    let mut answers = label.answers.clone();
    answers.retain(|_, answer| match answer {
        Answer::Step(place) => outline.source_step(place.step).map(|step| *place = step).is_some(),
        Answer::Marks(marks) => {
            marks.retain_mut(|mark| outline.source_step(mark.at.step).map(|step| mark.at = step).is_some());
            !marks.is_empty()
        }
        _ => true,
    });
    Label { rater: label.rater.clone(), kind: label.kind, answers, ..Label::default() }
}
