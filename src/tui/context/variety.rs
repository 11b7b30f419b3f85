//! Finds the keys that differ among the listed runs, and puts first those that tell neighbours apart.
//!
//! It reads a sample, so that a search of a million runs is not held up.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde_json::Value;

use super::groups::{KeyValue, TASK, group_id};
use crate::tui::basics::*;

const STRETCHES: usize = 20;
const STRETCH: usize = 40;
/// A longer value is a text to read, and would show only its start in a column.
const LONGEST_VALUE: usize = 40;
/// Among fewer runs than this, any key may happen to have a value for each.
const FEW_RUNS: usize = 20;
/// A data set may give every run keys of its own.
const MOST_KEYS: usize = 200;
const OWN_KEYS: [&str; 6] = [TASK, "model", "format", "framework", "task_id", "name"];

/// How much a column for a key would tell, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    /// Without it, rows that stand together would look alike.
    TellsApart,
    Differs,
    /// It repeats another key, is rare or long, or has another value for nearly every run.
    Little,
    Same,
}

pub struct Key {
    /// The key as a query writes it.
    pub name: String,
    pub worth: Worth,
    /// The width of its widest value.
    pub cells: usize,
    /// Its values all start alike, so their ends are what matters.
    pub has_common_start: bool,
    pub example: String,
}

/// The keys that the listed runs have, the most telling first.
#[derive(Default)]
pub struct Variety {
    pub keys: Vec<Key>,
    /// The sample was the whole list.
    pub is_exact: bool,
    pub is_all_hidden: bool,
}

/// Whole stretches are taken, since the rows to tell apart are those that stand together.
fn sample<T>(all: &[T]) -> impl Iterator<Item = &T> {
    all.chunks(all.len().div_ceil(STRETCHES).max(STRETCH)).flat_map(|chunk| chunk.iter().take(STRETCH))
}

/// Numbers values by their first appearance, so that two keys that divide the runs alike give equal lists.
fn classes<T: std::hash::Hash + Eq>(values: impl Iterator<Item = T>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |value| {
        let next = numbers.len();
        *numbers.entry(value).or_insert(next)
    };
    values.map(number).collect()
}

fn given<'a>(runs: &[&'a RatedRun], key: &str) -> Vec<std::borrow::Cow<'a, str>> {
    let value = |run: &&'a RatedRun| match KeyValue::of(run, key) {
        KeyValue::Given(value) => Some(value),
        _ => None,
    };
    runs.iter().filter_map(value).collect()
}

/// Whether a key sorts runs into kinds, as opposed to naming, measuring or describing each.
fn is_kind(key: &str, in_view: &[&RatedRun]) -> bool {
    let is_plain = |value: &Value| !(value.is_f64() || value.is_array() || value.is_object());
    let meta = key.strip_prefix("meta.");
    let values = given(in_view, key);
    let distinct = values.iter().unique().count();
    !["task_id", "name"].contains(&key)
        && in_view.iter().filter_map(|run| run.summary.meta_value(meta?)).all(|value| is_plain(&value.json()))
        && (meta.is_none() || values.iter().all(|value| value.chars().nth(LONGEST_VALUE).is_none()))
        && (distinct < FEW_RUNS || 2 * distinct <= values.len())
}

impl Key {
    fn new(name: String, runs: &[&RatedRun], in_view: &[&RatedRun]) -> Option<Self> {
        let values = given(runs, &name);
        let first = values.first()?;
        let is_rare = 2 * values.len() < runs.len() && name != "model";
        let worth = match values.iter().all_equal() {
            true if values.len() == runs.len() => Worth::Same,
            false if name == TASK || (!is_rare && is_kind(&name, in_view)) => Worth::Differs,
            _ => Worth::Little,
        };
        let start: String = first.chars().take(4).collect();
        let cells = values.iter().unique().map(|value| text::width(&text::one_line(value, LONGEST_VALUE)));
        Some(Self {
            cells: cells.max().unwrap_or(0),
            has_common_start: values.iter().all(|value| value.starts_with(&start)),
            example: text::one_line(first, 200),
            name,
            worth,
        })
    }
}

impl Variety {
    pub fn of(hits: &[Hit], in_view: &[RunIndex], group: Option<&str>, study: &Study) -> Self {
        let runs = sample(hits).map(|hit| &*study.runs[hit.run]).collect_vec();
        let in_view = sample(in_view).map(|run| &*study.runs[*run]).collect_vec();
        let meta: BTreeSet<&str> = runs.iter().flat_map(|run| run.summary.meta_keys()).collect();
        let meta = meta.into_iter().take(MOST_KEYS).map(|key| format!("meta.{key}"));
        let names = OWN_KEYS.map(str::to_owned).into_iter().chain(meta);
        let mut keys = names.filter_map(|name| Key::new(name, &runs, &in_view)).collect_vec();
        rank(&mut keys, &runs, group);
        let is_all_hidden = runs.iter().all(|run| run.hides_verdicts());
        Self { keys, is_exact: runs.len() == hits.len(), is_all_hidden }
    }

    pub fn key(&self, name: &str) -> Option<&Key> {
        self.keys.iter().find(|key| key.name == name)
    }
}

fn rank(keys: &mut [Key], runs: &[&RatedRun], group: Option<&str>) {
    let divide = |key: &str| classes(runs.iter().map(|run| KeyValue::of(run, key)));
    let groups = classes(runs.iter().map(|run| group.map(|key| group_id(run, key))));
    let mut known = vec![groups.clone()];
    let mut candidates = Vec::new();
    for (at, key) in
        keys.iter_mut().enumerate().filter(|(_, key)| key.worth == Worth::Differs && key.name != TASK)
    {
        let own = divide(&key.name);
        let differs_in_a_group =
            (1..runs.len()).any(|at| groups[at - 1] == groups[at] && own[at - 1] != own[at]);
        if known.contains(&own) || !differs_in_a_group {
            key.worth = Worth::Little;
        } else {
            known.push(own.clone());
            candidates.push((at, own));
        }
    }
    // A row shows its task already, unless its group's heading does.
    let tasks = if group == Some(TASK) { groups.clone() } else { divide(TASK) };
    let looks_alike = |at: &usize| groups[at - 1] == groups[*at] && tasks[at - 1] == tasks[*at];
    let mut alike = (1..runs.len()).filter(looks_alike).collect_vec();
    // The name is the last resort, since it is long and mostly repeats the other keys.
    let name = keys.iter().position(|key| key.name == "name").map(|at| (at, divide("name")));
    let mut order = Vec::new();
    for candidates in [candidates, Vec::from_iter(name)] {
        // A few look-alikes are not worth a column.
        while let Some((key, own)) = candidates.iter().min_by_key(|(_, own)| Reverse(parted(&alike, own)))
            && parted(&alike, own) > runs.len() / 20
        {
            alike.retain(|at| own[at - 1] == own[*at]);
            keys[*key].worth = Worth::TellsApart;
            order.push(keys[*key].name.clone());
        }
    }
    keys.sort_by_key(|key| (key.worth, order.iter().position(|name| *name == key.name)));
}

/// How many of the rows that look like the one above them a key would set apart.
fn parted(alike: &[usize], classes: &[usize]) -> usize {
    alike.iter().filter(|at| classes[*at - 1] != classes[**at]).count()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_key_that_parts_neighbours_leads_and_copies_and_measurements_do_not_count() {
        let run = |at: usize| {
            let meta =
                json!({"attack": at % 3, "pipeline": at / 30, "seconds": at as f64 + 0.5, "suite": "bank"});
            let summary = RunSummary {
                task: format!("Task {}", at / 3 % 10),
                model: Some(format!("model-{}", at / 30)),
                meta: serde_json::from_value(meta).unwrap(),
                ..RunSummary::default()
            };
            Arc::new(RatedRun::new((&summary).into(), Arc::default(), 0))
        };
        let study = Study { runs: (0..60).map(run).collect(), ..Study::default() };
        let all = study.runs.keys().collect_vec();
        let hits = all.iter().map(|run| Hit::new(*run, Vec::new())).collect_vec();
        let keys = Variety::of(&hits, &all, None, &study).keys;
        assert_eq!(
            keys.iter().map(|key| (key.name.as_str(), key.worth)).collect_vec(),
            [
                ("meta.attack", Worth::TellsApart),
                ("task", Worth::Differs),
                ("model", Worth::Differs),
                ("meta.pipeline", Worth::Little),
                ("meta.seconds", Worth::Little),
                ("meta.suite", Worth::Same),
            ]
        );
    }
}
