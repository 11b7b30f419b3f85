//! Counts a set of runs by model, tool, meta and label.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::model::{Answer, CONSENSUS, Field, FieldKind, RatedRun, RunIndex, Study, TAGS, name_key};
use crate::search::{self, IsWanted};

/// A key with more values names runs rather than grouping them.
const MOST_VALUES: usize = 500;
const RUNS_BETWEEN_CHECKS: usize = 1024;
const LONGEST_VALUE: usize = 80;

#[derive(Clone, Debug, Serialize)]
pub struct Facet {
    /// The key as a query writes it.
    pub key: String,
    /// Each value with its number of runs, the commonest first.
    pub values: Vec<(String, usize)>,
}

impl Facet {
    pub fn term(&self, value: &str) -> String {
        search::exact_term(&self.key, value)
    }
}

/// A facet's sort group, its prefix (a rater or `meta`), and its name.
type Key<'a> = (u8, &'a str, &'a str);

/// A key's values, by the form in which filters compare them.
type Values<'a> = FxHashMap<Cow<'a, str>, Count<'a>>;

struct Count<'a> {
    /// The spelling in the first run that has the value.
    shown: Cow<'a, str>,
    runs: usize,
    /// A run counts once, however often it has the value.
    last_run: usize,
}

#[derive(Default)]
struct Counts<'a> {
    /// `None` stands for a key with too many values.
    keys: FxHashMap<Key<'a>, Option<Values<'a>>>,
    /// The number of the run that is being counted, from 1.
    run: usize,
}

/// Counts the runs by every key. Returns `None` if `is_wanted` cancels the work.
pub fn facets(study: &Study, indexes: &[RunIndex], is_wanted: IsWanted<'_>) -> Option<Vec<Facet>> {
    let is_class =
        |field: &&Field| field.is_per_run(&[FieldKind::YesNo, FieldKind::Category, FieldKind::Categories]);
    let classes: Vec<&str> = study.scheme.all_fields().filter(is_class).map(|field| &*field.name).collect();
    let mut counts = Counts::default();
    for some in indexes.chunks(RUNS_BETWEEN_CHECKS) {
        is_wanted().then(|| some.iter().for_each(|index| counts.add_run(&study.runs[*index], &classes)))?;
    }
    let by_key: BTreeMap<_, _> =
        counts.keys.into_iter().filter_map(|(key, values)| Some((key, values?))).collect();
    let facet = |((_, owner, name), values): (Key<'_>, Values<'_>)| {
        let mut values: Vec<(String, usize)> =
            values.into_values().map(|count| (count.shown.into_owned(), count.runs)).collect();
        values.sort_by(|one, other| other.1.cmp(&one.1).then(one.0.cmp(&other.0)));
        let owner = if owner.contains([' ', ':']) { format!("\"{owner}\"") } else { owner.to_owned() };
        Facet { key: if owner.is_empty() { name.to_owned() } else { format!("{owner}.{name}") }, values }
    };
    let groups_runs = |facet: &Facet| {
        facet.values.first().is_some_and(|(_, most)| *most > 1 || !facet.key.starts_with("meta."))
    };
    Some(by_key.into_iter().map(facet).filter(groups_runs).collect())
}

impl<'a> Counts<'a> {
    fn add(&mut self, key: Key<'a>, value: impl FnOnce() -> Cow<'a, str>) {
        let entry = self.keys.entry(key).or_insert_with(|| Some(FxHashMap::default()));
        let Some(values) = entry else { return };
        let value = value();
        if (1..=LONGEST_VALUE).contains(&value.len()) {
            let is_folded = value.bytes().all(|byte| byte.is_ascii_graphic() && !byte.is_ascii_uppercase());
            let folded = if is_folded { value.clone() } else { name_key(&value).into() };
            let count = values.entry(folded).or_insert(Count { shown: value, runs: 0, last_run: 0 });
            count.runs += usize::from(count.last_run != self.run);
            count.last_run = self.run;
        }
        entry.take_if(|values| values.len() > MOST_VALUES);
    }

    fn add_run(&mut self, run: &'a RatedRun, classes: &[&str]) {
        self.run += 1;
        let summary = &run.summary;
        for (group, key) in (0..).zip(["model", "framework", "format"]) {
            summary.value(key).into_iter().for_each(|value| self.add((group, "", key), || value));
        }
        for tool in summary.tools() {
            // Frameworks spell one tool as `Bash` and `bash`, so neither spelling is preferred.
            let has_capitals = tool.chars().any(char::is_uppercase);
            self.add((3, "", "tool"), || if has_capitals { tool.to_lowercase().into() } else { tool.into() });
        }
        for label in run.consensus.as_deref().into_iter().chain(&run.labels) {
            let (group, rater) = if label.rater == CONSENSUS { (4, "") } else { (7, label.rater.as_str()) };
            for (name, answer) in label.answers.iter().filter(|(name, _)| classes.contains(&name.as_str())) {
                let word = if let Answer::Word(word) = answer { Some(word) } else { None };
                let words = word.into_iter().chain(label.words(name));
                words.for_each(|word| self.add((group, rater, name), || word.into()));
            }
        }
        let tags = run.labels.iter().flat_map(|label| label.words(TAGS));
        tags.for_each(|tag| self.add((5, "", "tag"), || tag.into()));
        for value in summary.meta().filter(|value| !value.key.contains([' ', ':', '"'])) {
            value.items().for_each(|item| self.add((6, "meta", value.key), || item));
        }
    }
}
