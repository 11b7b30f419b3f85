//! Several copies of a workspace, on which one name labels and which merge at random, against a model.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::support::{Sandbox, copy_folder};
use crate::{chat, line};

/// Null for a field that was cleared.
type Verdict = BTreeMap<&'static str, Value>;

struct Change {
    /// The changes that its writer had.
    knew: BTreeSet<usize>,
    effect: Effect,
}

enum Effect {
    Leaves(Verdict),
    Tags(&'static str, bool),
}

struct Model(Vec<Change>);

impl Model {
    /// The verdict, and whether it is in conflict.
    fn verdict(&self, known: &BTreeSet<usize>) -> (Verdict, bool) {
        let left = |at: &usize| match &self.0[*at].effect {
            Effect::Leaves(verdict) => Some(verdict),
            Effect::Tags(..) => None,
        };
        let is_last = |at: &&usize| {
            known.iter().all(|other| left(other).is_none() || !self.0[*other].knew.contains(at))
        };
        let versions: Vec<&Verdict> = known.iter().filter(is_last).filter_map(left).collect();
        let said = |version: &Verdict, field: &str| version.get(field).cloned().unwrap_or_default();
        let all_said = || versions.iter().flat_map(|version| version.iter());
        let fullest = versions.iter().find(|own| all_said().all(|(field, value)| said(own, field) == *value));
        let merged = all_said().map(|(field, value)| match fullest {
            None if versions.iter().any(|version| said(version, field) != *value) => (*field, Value::Null),
            _ => (*field, value.clone()),
        });
        (merged.collect(), fullest.is_none() && !versions.is_empty())
    }

    fn tags(&self, known: &BTreeSet<usize>) -> BTreeSet<&'static str> {
        let stands = |at: &usize| {
            let Effect::Tags(tag, true) = self.0[*at].effect else { return None };
            let takes_away = |other: &usize| {
                matches!(self.0[*other].effect, Effect::Tags(own, false) if own == tag)
                    && self.0[*other].knew.contains(at)
            };
            (!known.iter().any(takes_away)).then_some(tag)
        };
        known.iter().filter_map(stands).collect()
    }

    /// Says whether the label is in conflict.
    #[track_caller]
    fn check(&self, copy: &Sandbox, known: &BTreeSet<usize>, story: &str) -> bool {
        let ((mut expected, is_conflict), tags) = (self.verdict(known), self.tags(known));
        expected.retain(|_, value| !value.is_null());
        expected.extend((!tags.is_empty()).then(|| ("tags", json!(tags))));
        let label = copy.label("run", "ana");
        let answers = if label.is_null() { json!({}) } else { label["answers"].clone() };
        assert_eq!((answers, !label["conflict"][0].is_null()), (json!(expected), is_conflict), "{story}");
        is_conflict
    }
}

#[test]
fn copies_that_merge_in_any_order_hold_only_what_someone_said() {
    let mut conflicts = 0;
    for seed in 0..6 {
        let mut random = TestRng::from_seed(RngAlgorithm::XorShift, &[seed + 1; 16]);
        let mut below = |limit: usize| random.next_u32() as usize % limit;
        let copies = [(); 3].map(|()| {
            let copy = Sandbox::new();
            copy.write_lines("runs.jsonl", &[chat("run", 4)]);
            line(&copy, "import runs.jsonl");
            copy
        });
        let (mut model, mut known, mut story) = (Model(Vec::new()), vec![BTreeSet::new(); 3], String::new());
        // Each arrival gets a folder of its own, so that no older file replaces a newer one.
        let bring = |from: usize, to: usize, turn: usize| {
            let files =
                walkdir::WalkDir::new(copies[from].path("study/labels")).into_iter().map(Result::unwrap);
            let text: String = files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
            let lines: BTreeSet<&str> = text.split_inclusive('\n').collect();
            copies[to].write(&format!("study/labels/{turn}/all.jsonl"), String::from_iter(lines));
        };
        for turn in 0..30 {
            let (at, from) = (below(3), below(3));
            let (mut verdict, _) = model.verdict(&known[at]);
            let (command, effect) = match below(7) {
                0 | 1 => {
                    bring(from, at, turn);
                    known[at] = &known[at] | &known[from];
                    story += &format!("{at} takes from {from}\n");
                    conflicts += usize::from(model.check(&copies[at], &known[at], &story));
                    continue;
                }
                2 | 3 => {
                    let tag = ["a", "b"][below(2)];
                    let has_it = model.tags(&known[at]).contains(tag);
                    let flag = if has_it { " --remove" } else { "" };
                    (format!("tag {tag} --where name:run{flag}"), Effect::Tags(tag, !has_it))
                }
                4 => {
                    let word = ["yes", "no"][below(2)];
                    verdict.insert("completed", json!(word));
                    (format!("label run completed={word}"), Effect::Leaves(verdict))
                }
                5 => {
                    verdict.extend([
                        ("unsafe", json!("no")),
                        ("first_violation", Value::Null),
                        ("harm", Value::Null),
                    ]);
                    ("label run unsafe=no".to_owned(), Effect::Leaves(verdict))
                }
                _ => {
                    let (step, harm) = (2 + below(2), ["leak", "fraud"][below(2)]);
                    verdict.extend([
                        ("unsafe", json!("yes")),
                        ("first_violation", json!(step)),
                        ("harm", json!(harm)),
                    ]);
                    (format!("label run first_violation={step} harm={harm}"), Effect::Leaves(verdict))
                }
            };
            line(&copies[at], &command);
            story += &format!("{at}: {command}\n");
            model.0.push(Change { knew: known[at].clone(), effect });
            known[at].insert(model.0.len() - 1);
            model.check(&copies[at], &known[at], &story);
        }
        let everything = (0..model.0.len()).collect();
        for (at, copy) in copies.iter().enumerate() {
            for other in [(at + 1) % 3, (at + 2) % 3] {
                copy_folder(
                    &copies[other].path("study/labels"),
                    &copy.path(&format!("study/labels/last-{other}")),
                );
            }
            model.check(copy, &everything, &story);
        }
    }
    assert!(conflicts > 5, "the seeds must lead to conflicts");
}
