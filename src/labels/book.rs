//! Merges label entries. The result is the same in whatever order they arrive.

use compact_str::CompactString;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::{
    ADJUDICATION, Answer, Answers, DatasetLabel, Hash64, Label, Mark, NO, Outline, RaterKind, RunId, Scheme,
    UNSURE, YES,
};

/// One line of a label file: it sets or clears one field.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub id: CompactString,
    pub run: RunId,
    pub rater: CompactString,
    pub kind: RaterKind,
    pub field: CompactString,
    pub value: Option<Answer>,
    /// One above the highest that the writer had seen for this run, rater and field.
    pub counter: u64,
    #[serde(default)]
    pub time: CompactString,
    #[serde(default)]
    pub blind: bool,
    #[serde(default)]
    pub origin: CompactString,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,
    /// The active time since this writer's last entry for the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// It completed a blind label, so the others' answers were shown next.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reveals: bool,
    /// For an adjudication: who made it, and on which answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<Hash64>,
}

impl Entry {
    /// Of the entries for one rater and field, the greatest wins.
    fn rank(&self) -> (&str, &str, u64, &str) {
        (&self.rater, &self.field, self.counter, &self.id)
    }
}

/// Every entry, by run and then by rank.
#[derive(Default)]
pub struct LabelBook {
    runs: FxHashMap<RunId, Vec<Entry>>,
}

impl LabelBook {
    pub fn add(&mut self, entry: Entry) {
        let entries = self.runs.entry(entry.run).or_default();
        if let Err(at) = entries.binary_search_by(|other| other.rank().cmp(&entry.rank())) {
            // Most runs have an entry or two, and the usual room for four would double a large study.
            if entries.len() < 4 {
                entries.reserve_exact(1);
            }
            entries.insert(at, entry);
        }
    }

    pub fn history(&self, run: RunId) -> &[Entry] {
        self.runs.get(&run).map_or(&[], Vec::as_slice)
    }

    /// The winning entry.
    pub fn entry(&self, run: RunId, rater: &str, field: &str) -> Option<&Entry> {
        self.history(run).iter().rfind(|entry| entry.rater == rater && entry.field == field)
    }

    /// A run's labels: those of its dataset, overlaid field by field with the entries.
    pub fn labels<'a>(
        &self,
        run: RunId,
        outline: &Outline,
        from_dataset: impl Iterator<Item = &'a DatasetLabel>,
        scheme: &Scheme,
    ) -> Vec<Label> {
        let mut labels: Vec<Label> = Vec::new();
        for label in from_dataset {
            labels.retain(|earlier| earlier.rater != label.rater);
            labels.push(placed(label, outline));
        }
        let by_rater = self.history(run).chunk_by(|one, next| one.rater == next.rater);
        labels.reserve_exact(by_rater.clone().count());
        for entries in by_rater {
            // A name may have been withdrawn, and used again for another kind.
            let Entry { rater, kind, .. } = entries
                .iter()
                .max_by_key(|entry| (entry.value.is_some(), entry.counter))
                .unwrap_or(&entries[0]);
            let at = labels.iter().position(|label| label.rater == *rater).unwrap_or_else(|| {
                let answers =
                    Answers::with_capacity(entries.chunk_by(|one, next| one.field == next.field).count());
                labels.push(Label { rater: rater.to_string(), kind: *kind, answers, ..Label::default() });
                labels.len() - 1
            });
            overlay(&mut labels[at], entries, outline, scheme);
        }
        labels.sort_by(|one, other| {
            let name = |label: &Label| (label.rater.to_lowercase(), label.rater.clone());
            one.kind.cmp(&other.kind).then_with(|| name(one).cmp(&name(other)))
        });
        labels.iter_mut().for_each(|label| derive(&mut label.answers, scheme));
        self.drop_outdated_adjudication(run, &mut labels, scheme);
        labels.retain(|label| !label.answers.is_empty());
        labels
    }

    fn drop_outdated_adjudication(&self, run: RunId, labels: &mut [Label], scheme: &Scheme) {
        let Some(at) = labels.iter().position(|label| label.rater == ADJUDICATION) else { return };
        let mut answers = std::mem::take(&mut labels[at].answers);
        answers.retain(|field, _| {
            let basis = self.entry(run, ADJUDICATION, field).and_then(|entry| entry.basis);
            basis.is_none_or(|basis| basis == super::basis(labels, scheme, field))
        });
        labels[at].answers = answers;
    }
}

/// Applies one rater's entries, which are sorted by rank.
fn overlay(label: &mut Label, entries: &[Entry], outline: &Outline, scheme: &Scheme) {
    let followed = |entry: &Entry| {
        let mut answer = entry.value.clone()?;
        answer.steps_mut().into_iter().for_each(|step| *step = outline.follow(step));
        Some(answer)
    };
    let parent_of = |field: &str| scheme.field(field).and_then(|field| field.parent.as_deref());
    let mut blind = Label::default();
    for entries in entries.chunk_by(|one, next| one.field == next.field) {
        let field = entries[0].field.as_str();
        label.answers.remove(field);
        if let Some(answer) = entries.last().and_then(followed) {
            label.answers.insert(field.to_owned(), answer);
        }
        // Clearing a field by a command withdraws its blind answer too, unless its parent cleared it.
        let is_withdrawal =
            |entry: &Entry| entry.value.is_none() && entry.origin == "command" && parent_of(field).is_none();
        let standing = entries.rsplit(is_withdrawal).next().unwrap_or_default();
        let last_blind = standing.iter().rfind(|entry| entry.blind && scheme.is_verdict(field));
        if let Some(answer) = last_blind.and_then(followed) {
            blind.answers.insert(field.to_owned(), answer);
        }
    }
    if !blind.answers.is_empty() {
        let given: Vec<String> = blind.answers.keys().cloned().collect();
        let stands = |parent: &str| {
            given.iter().any(|field| field == parent) || !entries.iter().any(|entry| entry.field == parent)
        };
        blind.answers.retain(|field, _| parent_of(field).is_none_or(stands));
    }
    // A note added after the reveal does not spoil a blind label.
    let verdict = label.answers.iter().filter(|(field, _)| scheme.is_verdict(field));
    label.blind = !blind.answers.is_empty() && verdict.eq(&blind.answers);
    derive(&mut blind.answers, scheme);
    label.blind_answers = (!label.blind && !blind.answers.is_empty()).then_some(blind.answers);
    label.seconds = entries.iter().filter_map(|entry| entry.seconds).fold(0.0, |sum, seconds| sum + seconds);
    let in_queues = entries.iter().filter(|entry| entry.queue.is_some());
    label.queue = in_queues
        .min_by_key(|entry| (entry.counter, &entry.time, &entry.id))
        .and_then(|entry| entry.queue.clone());
}

/// Answers the fields that follow from criteria, where the criteria decide them.
pub fn derive(answers: &mut Answers, scheme: &Scheme) {
    for field in scheme.fields.iter().filter(|field| !field.all_of.is_empty()) {
        let count = |word: &str| {
            field.all_of.iter().filter(|name| answers.get(*name) == Some(&Answer::word(word))).count()
        };
        let word = match (count(NO), count(YES), count(UNSURE)) {
            (1.., ..) => NO,
            (_, yes, _) if yes == field.all_of.len() => YES,
            (_, yes, unsure) if yes + unsure == field.all_of.len() => UNSURE,
            _ => continue,
        };
        answers.insert(field.name.clone(), Answer::word(word));
    }
}

/// Turns places in the source into steps. A place that is no step is dropped, never rounded.
fn placed(label: &DatasetLabel, outline: &Outline) -> Label {
    let place = |(field, answer): (&String, &Answer)| {
        let answer = match answer {
            Answer::Step(place) => Answer::Step(outline.source_step(place.step)?),
            Answer::Marks(marks) => {
                let placed = |mark: &Mark| {
                    Some(Mark { at: outline.source_step(mark.at.step)?, value: mark.value.clone() })
                };
                Answer::Marks(
                    Some(marks.iter().filter_map(placed).collect())
                        .filter(|marks: &Vec<_>| !marks.is_empty())?,
                )
            }
            other => other.clone(),
        };
        Some((field.clone(), answer))
    };
    let mut answers = Answers::with_capacity(label.answers.len());
    answers.extend(label.answers.iter().filter_map(place));
    Label { rater: label.rater.clone(), kind: label.kind, answers, ..Label::default() }
}
