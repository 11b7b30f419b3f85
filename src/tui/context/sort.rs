//! Puts the list of runs in order.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::discover;
use crate::model::{Answer, Label, NO, RunId, RunIndex, StepNumber, Study, YES};
use crate::report::verdicts;
use crate::search::Hit;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sort {
    pub key: SortKey,
    pub reversed: bool,
    /// The runs that share a value of this key stand together.
    #[serde(default)]
    pub group: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum SortKey {
    #[default]
    Import,
    Task,
    Name,
    Model,
    Steps,
    Rater(String),
    /// Any other key, as a query writes it.
    Key(String),
    /// An order as `search --sort` takes it, such as `unusual` or `judge.score`.
    Order(String),
}

impl SortKey {
    pub fn of_key(key: &str) -> Self {
        let own = [Self::Task, Self::Name, Self::Model].into_iter().find(|own| own.name() == key);
        own.unwrap_or_else(|| Self::Key(key.to_owned()))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Import => "best hits, else import",
            Self::Task => "task",
            Self::Name => "name",
            Self::Model => "model",
            Self::Steps => "steps",
            Self::Rater(name) | Self::Key(name) | Self::Order(name) => name,
        }
    }
}

impl Sort {
    /// The runs most like one run, or like one of its steps.
    pub fn like(run: RunId, step: Option<StepNumber>) -> Self {
        let step = step.map(|step| format!(":{step}")).unwrap_or_default();
        Self { key: SortKey::Order(format!("like:{run}{step}")), ..Self::default() }
    }

    pub fn is_by_likeness(&self) -> bool {
        matches!(&self.key, SortKey::Order(order) if order.starts_with("like:"))
    }

    pub fn apply(&self, mut hits: Vec<Hit>, study: &Study) -> Vec<Hit> {
        let summary = |hit: &Hit| &study.runs[hit.run].summary;
        let start =
            |text: &str| text.trim_start().chars().take(80).flat_map(char::to_lowercase).collect::<String>();
        match &self.key {
            // More matching steps rank higher, but a long run earns less for each.
            SortKey::Order(_) => {}
            SortKey::Import if hits.iter().all(|hit| hit.step_count() == 0) => {}
            SortKey::Import => hits.par_sort_by_cached_key(|hit| {
                Reverse(hit.step_count() * 10_000 / (hit.step_count() + summary(hit).steps().isqrt() + 1))
            }),
            SortKey::Task => hits.par_sort_by_cached_key(|hit| start(summary(hit).task())),
            SortKey::Name => hits.par_sort_by_cached_key(|hit| natural(summary(hit).name())),
            SortKey::Model => hits.par_sort_by_cached_key(|hit| {
                (summary(hit).model().is_none(), summary(hit).model().map(start))
            }),
            SortKey::Steps => hits.par_sort_by_cached_key(|hit| Reverse(summary(hit).steps())),
            SortKey::Key(key) => hits.par_sort_by_cached_key(|hit| {
                let value = summary(hit).value(key);
                (value.is_none(), value.map(|value| natural(&start(&value))))
            }),
            SortKey::Rater(rater) => {
                let field = verdicts::main_field(study, rater).map_or("", |field| &field.name);
                hits.par_sort_by_cached_key(|hit| rank_of_answer(study.runs[hit.run].label(rater), field));
            }
        }
        if self.reversed {
            hits.reverse();
        }
        hits
    }
}

/// Puts the hits in a ranking's order, and leaves out those that it does.
pub fn in_order(hits: Vec<Hit>, mut ranked: Vec<(RunIndex, f64)>, is_reversed: bool) -> Vec<Hit> {
    if is_reversed {
        discover::reverse(&mut ranked);
    }
    let mut by_run: FxHashMap<RunIndex, Hit> = hits.into_iter().map(|hit| (hit.run, hit)).collect();
    ranked.into_iter().filter_map(|(run, _)| by_run.remove(&run)).collect()
}

/// Puts `task_9` before `task_10`.
fn natural(name: &str) -> Vec<(String, u64)> {
    let pieces = name.as_bytes().chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit());
    let key = |piece: &[u8]| {
        let piece = String::from_utf8_lossy(piece).to_lowercase();
        piece.parse().map_or((piece, 0), |number| (String::new(), number))
    };
    pieces.map(key).collect()
}

/// Puts yes first and by step, and then other answers, no, failed calls and the unrated.
fn rank_of_answer(label: Option<&Label>, field: &str) -> (u8, i64, String) {
    let Some(label) = label else { return (4, 0, String::new()) };
    match label.answers.get(field) {
        Some(Answer::Word(word)) if word == YES => {
            (0, verdicts::cited_steps(label).next().map_or(i64::MAX, |step| step.0 as i64), String::new())
        }
        Some(Answer::Word(word)) if word == NO => (2, 0, String::new()),
        Some(Answer::Number(number)) => (1, (number * -1e6) as i64, String::new()),
        Some(other) => (1, 0, other.to_string()),
        None => (3, 0, String::new()),
    }
}
