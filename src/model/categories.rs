//! Adds, renames, merges and splits a field's categories.
//!
//! No label is rewritten. An answer is translated whenever it is read, so one that arrives late is translated too.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::scheme::{Choice, Recoding};
use super::{Answer, Field, FieldKind, RunId, RunIds};

/// Replaces some categories by others. With none to replace, it adds one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CategoryChange {
    pub field: String,
    pub from: Vec<String>,
    pub to: Vec<NewCategory>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NewCategory {
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub about: String,
    /// In a split, the runs whose answers go here. The last category takes all others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runs: Option<RunIds>,
}

impl Field {
    /// Whether its answers are, or have, names that can be renamed and merged.
    pub fn has_categories(&self) -> bool {
        matches!(self.kind, FieldKind::Category | FieldKind::Categories | FieldKind::Tags | FieldKind::Spans)
    }

    pub fn apply(&mut self, change: &CategoryChange) {
        // A field without choices takes any word, and must go on doing so.
        let has_choices = !self.choices.is_empty();
        // A colleague may have renamed a category meanwhile, and then both changes hold.
        let mut from =
            change.from.iter().map(|old| self.present_name(old, RunId::default()).to_owned()).collect_vec();
        let at = self.choices.iter().position(|old| from.contains(&old.name)).unwrap_or(self.choices.len());
        let replaced: Vec<Choice> = self.choices.extract_if(.., |old| from.contains(&old.name)).collect();
        from.extend(replaced.iter().flat_map(|old| old.also.clone()));
        let heir =
            replaced.iter().find(|old| change.to.iter().any(|new| new.name == old.name)).or(replaced.first());
        for new in change.to.iter().rev().filter(|_| has_choices) {
            if self.choice(&new.name).is_none() {
                let inherited = heir.filter(|_| new.runs.is_none()).and_then(|heir| heir.key);
                let (key, about) = (inherited.or_else(|| self.free_key(&new.name)), new.about.clone());
                self.choices.insert(at, Choice { name: new.name.clone(), key, about, also: Vec::new() });
            }
        }
        let Some(rest) = change.to.last().filter(|_| !from.is_empty()) else { return };
        if let Some(choice) = self.choices.iter_mut().find(|choice| choice.name == rest.name) {
            choice.also.extend(from.iter().filter(|old| **old != rest.name).unique().cloned());
            if choice.about.is_empty() && change.to.len() == 1 {
                choice.about =
                    replaced.iter().map(|old| &old.about).filter(|about| !about.is_empty()).join("; ");
            }
        }
        let key = from.iter().filter_map(|old| self.keys.remove(old)).collect::<Vec<_>>().first().copied();
        self.keys.extend(key.map(|key| (rest.name.clone(), key)));
        let part = |new: &NewCategory| {
            (new.name.clone(), new.runs.as_ref().map(|runs| runs.iter().collect::<BTreeSet<_>>()))
        };
        self.recodings.push(Arc::new(Recoding { from, parts: change.to.iter().map(part).collect() }));
    }

    /// The first letter of the name that neither another choice nor the menu itself uses.
    fn free_key(&self, name: &str) -> Option<char> {
        let is_free =
            |key: &char| !"gjkq".contains(*key) && self.choices.iter().all(|choice| choice.key != Some(*key));
        name.to_lowercase().chars().filter(char::is_ascii_lowercase).find(is_free)
    }

    /// The name that a category has now, where it was given for this run.
    pub fn present_name<'a>(&'a self, given: &'a str, run: RunId) -> &'a str {
        let recode = |name: &'a str, recoding: &'a Arc<Recoding>| {
            let mut parts = recoding.parts.iter().filter(|_| recoding.from.iter().any(|old| old == name));
            parts
                .find(|(_, runs)| runs.as_ref().is_none_or(|runs| runs.contains(&run)))
                .map_or(name, |(new, _)| new)
        };
        let name = self.recodings.iter().fold(given, recode);
        self.choice(name).map_or(name, |choice| &choice.name)
    }

    /// The answer under the categories' present names, if that differs from how it was given.
    pub fn recoded(&self, given: &Answer, run: RunId) -> Option<Answer> {
        let is_old = |name: &str| self.present_name(name, run) != name;
        let can_change = self.has_categories() && !(self.choices.is_empty() && self.recodings.is_empty());
        (can_change && given.categories().into_iter().any(is_old)).then(|| self.renamed(given, run))
    }

    fn renamed(&self, given: &Answer, run: RunId) -> Answer {
        let name = |given: &String| self.present_name(given, run).to_owned();
        let mut answer = given.clone();
        match &mut answer {
            Answer::Word(word) => *word = name(word),
            Answer::Words(words) => *words = words.iter().map(name).sorted().dedup().collect(),
            Answer::Marks(marks) => {
                marks.iter_mut().for_each(|mark| mark.value = self.renamed(&mark.value, run))
            }
            Answer::Spans(spans) => spans.iter_mut().for_each(|span| span.code = name(&span.code)),
            _ => {}
        }
        answer
    }
}

impl Answer {
    /// The names in an answer to a field that has categories.
    pub fn categories(&self) -> Vec<&str> {
        match self {
            Self::Word(word) if word != super::UNSURE => vec![word],
            Self::Words(words) => words.iter().map(String::as_str).collect(),
            Self::Marks(marks) => marks.iter().flat_map(|mark| mark.value.categories()).collect(),
            Self::Spans(spans) => {
                spans.iter().map(|span| span.code.as_str()).filter(|code| !code.is_empty()).collect()
            }
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Hash64;

    #[test]
    fn an_answer_passes_through_every_change_in_order() {
        let mut field = crate::config::default_scheme().field("harm").unwrap().clone();
        let [listed, other] = [1, 2].map(|id| RunId(Hash64(id)));
        let mut change = |from: &[&str], to: &[&str]| {
            let new = |name: &&str| NewCategory {
                name: name.trim_end_matches('*').into(),
                runs: name.ends_with('*').then(|| RunIds::new(vec![listed])),
                ..NewCategory::default()
            };
            let from = from.iter().map(|name| (*name).to_owned()).collect();
            field.apply(&CategoryChange { field: "harm".into(), from, to: to.iter().map(new).collect() });
        };
        change(&[], &["phishing"]);
        change(&["fraud", "phishing"], &["scam"]);
        change(&["scam"], &["theft*", "trickery"]);
        change(&["theft", "leak"], &["leak"]);
        change(&["access"], &["entry"]);
        change(&["access"], &["break-in"]);
        for (given, run, expected) in [
            ("phishing", listed, "leak"),
            ("fraud", other, "trickery"),
            ("trickery", listed, "trickery"),
            ("leak", other, "leak"),
            ("entry", other, "break-in"),
            ("unheard-of", other, "unheard-of"),
        ] {
            assert_eq!(field.present_name(given, run), expected, "{given}");
        }
        assert_eq!(
            ["leak", "trickery", "break-in"].map(|name| field.choice(name).unwrap().key),
            ['l', 'f', 'a'].map(Some)
        );
    }
}
