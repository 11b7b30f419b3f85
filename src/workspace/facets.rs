//! How a set of runs divides by model, tool, meta and label.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::model::{Answer, CONSENSUS, FieldKind, Study, TAGS, value_text};
use crate::search;

/// A key with more values names runs rather than grouping them.
const MOST_VALUES: usize = 500;
const LONGEST_VALUE: usize = 80;

#[derive(Clone, Debug, Serialize)]
pub struct Facet {
    /// As a query writes it.
    pub key: String,
    /// With their runs, the commonest first.
    pub values: Vec<(String, usize)>,
}

impl Facet {
    pub fn term(&self, value: &str) -> String {
        search::term(&self.key, value)
    }
}

pub fn facets(study: &Study, places: &[usize]) -> Vec<Facet> {
    // By group, rater or `meta`, and name.
    let mut counts: BTreeMap<(u8, &str, &str), HashMap<Cow<'_, str>, usize>> = BTreeMap::new();
    let mut add = |key, value: Cow<'_, str>| {
        let values: &mut HashMap<Cow<'_, str>, usize> = counts.entry(key).or_default();
        if let Some(count) = values.get_mut(value.as_ref()) {
            *count += 1;
        } else if values.len() <= MOST_VALUES && (1..=LONGEST_VALUE).contains(&value.len()) {
            values.insert(value.into_owned().into(), 1);
        }
    };
    let is_class = |name: &str| {
        study.scheme.field(name).is_some_and(|field| {
            matches!(field.kind, FieldKind::YesNo | FieldKind::Category | FieldKind::Categories)
        })
    };
    for run in places.iter().map(|place| &study.runs[*place]) {
        let summary = &run.summary;
        for (group, key) in (0..).zip(["model", "framework", "format"]) {
            summary.value(key).into_iter().for_each(|value| add((group, "", key), value));
        }
        // Filters take no notice of letter case, so `Bash` and `bash` are one tool.
        summary.tools.lines().for_each(|tool| add((3, "", "tool"), tool.to_lowercase().into()));
        for label in run.consensus.iter().chain(&run.labels) {
            let (group, rater) = if label.rater == CONSENSUS { (4, "") } else { (7, label.rater.as_str()) };
            for (name, answer) in label.answers.iter().filter(|(name, _)| is_class(name)) {
                let word = if let Answer::Word(word) = answer { Some(word) } else { None };
                word.into_iter()
                    .chain(label.words(name))
                    .for_each(|word| add((group, rater, name), word.into()));
            }
        }
        let tags: std::collections::BTreeSet<&String> =
            run.labels.iter().flat_map(|label| label.words(TAGS)).collect();
        tags.into_iter().for_each(|tag| add((5, "", "tag"), tag.into()));
        for (key, value) in summary.meta.iter().filter(|(key, _)| !key.contains([' ', ':', '"'])) {
            value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
                .iter()
                .for_each(|item| add((6, "meta", key), value_text(item)));
        }
    }
    let facet = |((_, owner, name), values): ((u8, &str, &str), HashMap<Cow<'_, str>, usize>)| {
        let mut values: Vec<(String, usize)> =
            values.into_iter().map(|(value, count)| (value.into_owned(), count)).collect();
        values.sort_by(|one, other| other.1.cmp(&one.1).then(one.0.cmp(&other.0)));
        let owner = if owner.contains([' ', ':']) { format!("\"{owner}\"") } else { owner.to_owned() };
        Facet { key: if owner.is_empty() { name.to_owned() } else { format!("{owner}.{name}") }, values }
    };
    let groups_runs = |facet: &Facet| {
        facet.values.len() <= MOST_VALUES
            && facet.values.first().is_some_and(|(_, most)| *most > 1 || !facet.key.starts_with("meta."))
    };
    counts.into_iter().map(facet).filter(groups_runs).collect()
}
