//! Defines a published label, and makes the entries that give the same label again.
//!
//! A label's history is not published, since it holds what its writer has taken back.

use serde::{Deserialize, Serialize};

use crate::labels::Entry;
use crate::model::{Answer, Answers, GuidelineVersion, Hash64, RaterKind, Round, RunId, RunSummary};

/// What one rater said of one run in one round. Steps are named by their numbers, and one that is gone by 0.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LabelRow {
    pub run: RunId,
    pub rater: String,
    pub kind: RaterKind,
    pub round: Round,
    /// Counts from 1, if two writers changed the label without seeing each other.
    pub conflict: Option<usize>,
    pub blind: bool,
    pub queue: Option<String>,
    pub guidelines: Option<GuidelineVersion>,
    pub seconds: Option<f64>,
    pub steps_seen: Option<u32>,
    /// How many steps the run had then.
    pub steps_rated: usize,
    /// Only a judge's time is published, which orders its versions.
    pub time: Option<String>,
    #[serde(with = "as_text")]
    pub answers: Answers,
    #[serde(with = "as_text")]
    pub blind_answers: Answers,
    #[serde(with = "as_text")]
    pub stale_answers: Answers,
}

/// Answers are JSON inside a text, since a table needs one type for each column.
mod as_text {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    use crate::model::Answers;

    pub fn serialize<S: Serializer>(answers: &Answers, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(answers).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Answers, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// `rows` are those of one rater for this run, in the order of their rounds. Equal rows give equal entries.
pub fn entries_of(rows: &[LabelRow], run: &RunSummary) -> Vec<Entry> {
    let hash = Hash64::of_bytes(&serde_json::to_vec(rows).unwrap_or_default()).to_string();
    let mut entries: Vec<Entry> = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        let first = entries.len();
        let earlier_round = rows[..at].iter().rfind(|other| other.round < row.round);
        for Edit { field, value, blind, steps } in edits(row, earlier_round, run.steps()) {
            let (counter, is_first) = (entries.len() as u64 + 1, entries.len() == first);
            // Each side of a conflict starts a line of its own.
            let after = row
                .conflict
                .map(|_| entries[first..].last().map(|last| last.id.clone()).into_iter().collect());
            entries.push(Entry {
                id: compact_str::format_compact!("{hash:.12}{counter:04x}"),
                run: run.id,
                rater: row.rater.as_str().into(),
                kind: row.kind,
                field: field.into(),
                value: value.cloned(),
                counter,
                after,
                saw: steps.checked_sub(1).and_then(|last| run.outline.starts().nth(last)),
                time: row.time.as_deref().unwrap_or_default().into(),
                blind,
                origin: "import".into(),
                queue: row.queue.clone(),
                seconds: row.seconds.filter(|_| is_first),
                round: row.round,
                guidelines: row.guidelines,
                steps_seen: row.steps_seen.filter(|_| is_first),
                ..Entry::default()
            });
        }
    }
    entries
}

struct Edit<'a> {
    field: &'a str,
    value: Option<&'a Answer>,
    blind: bool,
    /// How many steps the rater saw.
    steps: usize,
}

fn edits<'a>(row: &'a LabelRow, earlier_round: Option<&'a LabelRow>, run_steps: usize) -> Vec<Edit<'a>> {
    let steps = row.steps_rated.min(run_steps);
    let set = |blind, steps| {
        move |(field, answer): (&'a String, &'a Answer)| Edit { field, value: Some(answer), blind, steps }
    };
    let changed = row.answers.iter().filter(|(field, answer)| row.blind_answers.get(*field) != Some(answer));
    let earlier = earlier_round.into_iter().flat_map(|earlier| earlier.answers.keys());
    let cleared = row.blind_answers.keys().chain(earlier).filter(|field| !row.answers.contains_key(*field));
    let cleared = cleared.map(|field| Edit { field, value: None, blind: false, steps });
    // An answer is stale because it was given on fewer steps than the run has.
    let fewer = steps.min(run_steps.saturating_sub(1));
    let stale = row.stale_answers.iter().filter(|_| fewer > 0).map(set(row.blind, fewer));
    let blind = row.blind_answers.iter().map(set(true, steps));
    blind.chain(changed.map(set(row.blind, steps))).chain(cleared).chain(stale).collect()
}
