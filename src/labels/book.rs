//! Files every label entry under the run that it belongs to.

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Entry, derive, rounds};
use crate::model::{
    ADJUDICATION, Answer, Answers, DatasetLabel, Label, Mark, Outline, RaterKind, RunId, RunSummary, Scheme,
    TEACHING_DRAWN_BY, Teaching, name_key, same_name,
};

/// Every entry, by run and then by rank.
#[derive(Default)]
pub struct LabelBook {
    runs: FxHashMap<RunId, Vec<Entry>>,
    /// The runs with entries that may belong under another id.
    uncertain: FxHashSet<RunId>,
    /// Each spelling of a rater's name, and the one that is used for it.
    spellings: FxHashMap<CompactString, CompactString>,
    /// The spelling in use for each `name_key`.
    names: FxHashMap<String, CompactString>,
    respelled: Vec<RunId>,
    /// The entries that were filed under another id than their own.
    moved: FxHashSet<(RunId, CompactString)>,
}

impl LabelBook {
    pub fn add(&mut self, mut entry: Entry) {
        match self.spellings.get(&entry.rater) {
            Some(used) if *used == entry.rater => {}
            Some(used) => entry.rater.clone_from(used),
            None => entry.rater = self.add_spelling(&entry.rater),
        }
        let was_moved = || !self.moved.is_empty() && self.moved.contains(&(entry.run, entry.id.clone()));
        if entry.saw.is_none() && was_moved() {
            return;
        }
        if entry.family.is_some() {
            self.uncertain.insert(entry.run);
        }
        self.file(entry.run, entry);
    }

    fn file(&mut self, run: RunId, entry: Entry) {
        let entries = self.runs.entry(run).or_default();
        let found = entries.binary_search_by(|other| other.form().cmp(&entry.form()));
        if let Err(at) = found {
            // A copy of an entry with `saw` replaces the copy without it, which sorts first.
            let is_twin = |other: &Entry| other.id == entry.id && other.rank() == entry.rank();
            if entry.saw.is_none() && entries.get(at).is_some_and(is_twin) {
                return;
            }
            let first = at - entries[..at].iter().rev().take_while(|other| is_twin(other)).count();
            if first < at && entries[first].saw.is_none() {
                entries[first..at].rotate_left(1);
                entries[at - 1] = entry;
                return;
            }
            // Most runs have one or two entries, and `Vec`'s minimum of four would double the memory.
            if entries.len() < 4 {
                entries.reserve_exact(1);
            }
            entries.insert(at, entry);
        }
    }

    /// Records a spelling. Of `Ana` and `ana` the greater is used, so the order of the files does not matter.
    pub fn add_spelling(&mut self, spelling: &str) -> CompactString {
        let spelling = &CompactString::from(spelling);
        let used = self.names.entry(name_key(spelling)).or_insert_with(|| spelling.clone());
        if *spelling > *used {
            let old = std::mem::replace(used, spelling.clone());
            for name in self.spellings.values_mut().filter(|name| **name == old) {
                name.clone_from(spelling);
            }
            let has_old = |entry: &Entry| entry.rater == old;
            for (run, entries) in self.runs.iter_mut().filter(|(_, all)| all.iter().any(has_old)) {
                for entry in entries.iter_mut().filter(|entry| entry.rater == old) {
                    entry.rater.clone_from(spelling);
                }
                entries.sort_by(|one, other| one.form().cmp(&other.form()));
                self.respelled.push(*run);
            }
        }
        self.spellings.insert(spelling.clone(), used.clone());
        used.clone()
    }

    /// The spelling in use for each name.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        self.names.values().map(CompactString::as_str)
    }

    /// A rater's name as the entries spell it, including entries for runs that are not in the workspace.
    pub fn spelling(&self, name: &str) -> Option<&str> {
        self.spellings.get(name).or_else(|| self.names.get(&name_key(name))).map(CompactString::as_str)
    }

    /// Moves each entry with an ambiguous run id, including the ids in `shared`, to the run that `owner`
    /// names. Returns the runs whose entries have changed other than by `add`.
    pub fn refile(
        &mut self,
        shared: impl Iterator<Item = RunId>,
        owner: impl Fn(&Entry) -> RunId,
    ) -> Vec<RunId> {
        self.uncertain.extend(shared);
        let (mut moving, mut changed) = (Vec::new(), std::mem::take(&mut self.respelled));
        for run in &self.uncertain {
            let Some(all) = self.runs.get_mut(run) else { continue };
            let strays = all.extract_if(.., |entry| owner(entry) != *run);
            moving.extend(strays.map(|entry| (*run, entry)));
        }
        for (from, entry) in moving {
            let to = owner(&entry);
            changed.extend([from, to]);
            self.uncertain.insert(to);
            self.moved.insert((entry.run, entry.id.clone()));
            self.file(to, entry);
        }
        changed
    }

    /// Clears `blind` on the run's entries whose raters had already been shown its verdicts.
    pub fn unblind(&mut self, run: RunId, had_seen: impl Fn(&Entry) -> bool) {
        for entry in self.runs.get_mut(&run).into_iter().flatten().filter(|entry| entry.blind) {
            entry.blind = !had_seen(entry);
        }
    }

    /// Every id with entries, in no order.
    pub fn runs(&self) -> impl Iterator<Item = RunId> {
        self.runs.keys().copied()
    }

    /// All entries under this id, including those for a different, absent run with the same id.
    pub fn history(&self, run: RunId) -> &[Entry] {
        self.runs.get(&run).map_or(&[], Vec::as_slice)
    }

    /// The entries that were given for this very run.
    pub fn entries_of<'a>(&'a self, run: &RunSummary) -> Vec<&'a Entry> {
        let whole = std::cell::LazyCell::new(|| run.outline.whole());
        let is_exact = |entry: &Entry| entry.saw == *whole && entry.results == run.results;
        let fitting = self.history(run.id).iter().filter(|entry| is_exact(entry) || entry.fits(run));
        let mut entries: Vec<&Entry> = fitting.collect();
        // Copies of one entry that were made for later forms of its run count once.
        entries.dedup_by(|one, other| one.id == other.id && one.rank() == other.rank());
        entries
    }

    /// The entry that decides a rater's answer to a field.
    pub fn entry(&self, run: RunId, rater: &str, field: &str) -> Option<&Entry> {
        self.history(run).iter().rfind(|entry| entry.rater == rater && entry.field == field)
    }

    /// A run's labels: those of its dataset, overlaid field by field with the entries.
    pub fn labels<'a>(
        &self,
        run: &RunSummary,
        from_dataset: impl Iterator<Item = &'a DatasetLabel>,
        scheme: &Scheme,
    ) -> Vec<Label> {
        let mut labels: Vec<Label> = Vec::new();
        for label in from_dataset {
            labels.retain(|earlier| !same_name(&earlier.rater, &label.rater));
            labels.push(with_steps(label, &run.outline));
        }
        let entries = self.entries_of(run);
        let by_rater = entries.chunk_by(|one, next| one.rater == next.rater);
        labels.reserve_exact(by_rater.clone().count());
        for entries in by_rater {
            // A name may have been withdrawn, and used again for another kind.
            let latest = entries.iter().max_by_key(|entry| (entry.value.is_some(), entry.counter));
            let Entry { rater, kind, .. } = latest.unwrap_or(&entries[0]);
            let at = labels.iter().position(|label| same_name(&label.rater, rater)).unwrap_or_else(|| {
                let answers =
                    Answers::with_capacity(entries.chunk_by(|one, next| one.field == next.field).count());
                labels.push(Label { rater: rater.to_string(), kind: *kind, answers, ..Label::default() });
                labels.len() - 1
            });
            rounds::apply(&mut labels[at], entries, run, scheme);
        }
        labels.sort_by(|one, other| {
            let name = |label: &Label| (label.rater.to_lowercase(), label.rater.clone());
            one.kind.cmp(&other.kind).then_with(|| name(one).cmp(&name(other)))
        });
        labels.iter_mut().for_each(|label| derive(&mut label.answers, scheme));
        labels.iter_mut().for_each(|label| recode(label, run.id, scheme));
        match Teaching::among(&labels).map(|(_, key)| key.words(TEACHING_DRAWN_BY).to_vec()) {
            // A known answer stands whatever people say later.
            Some(samples) => mark_training(&mut labels, &samples),
            None => drop_outdated_adjudication(&entries, &mut labels, scheme),
        }
        labels.retain(|label| !label.is_empty());
        labels
    }
}

/// Gives a label's categories their present names.
fn recode(label: &mut Label, run: RunId, scheme: &Scheme) {
    let rename = |answers: &mut Answers| {
        let replace = |(name, answer): (&String, &mut Answer)| {
            let recoded = scheme.field(name)?.recoded(answer, run)?;
            Some((name.clone(), std::mem::replace(answer, recoded)))
        };
        answers.iter_mut().filter_map(replace).collect::<Vec<_>>()
    };
    let as_given = rename(&mut label.answers);
    label.as_given = (!as_given.is_empty()).then(|| Box::new(as_given.into_iter().collect()));
    label
        .blind_answers
        .as_deref_mut()
        .into_iter()
        .chain([&mut label.stale])
        .for_each(|answers| drop(rename(answers)));
    label.versions.iter_mut().chain(&mut label.rounds).for_each(|other| recode(other, run, scheme));
}

/// On a run that teaches, only the labels count that were made for the samples which had drawn it.
fn mark_training(labels: &mut [Label], samples: &[String]) {
    for label in labels.iter_mut().filter(|label| label.kind == RaterKind::Human) {
        label.is_training =
            samples.is_empty() || label.queue.as_ref().is_some_and(|queue| !samples.contains(queue));
    }
}

fn drop_outdated_adjudication(entries: &[&Entry], labels: &mut [Label], scheme: &Scheme) {
    let Some(at) = labels.iter().position(|label| label.rater == ADJUDICATION) else { return };
    let mut answers = std::mem::take(&mut labels[at].answers);
    answers.retain(|field, _| {
        let winner = entries.iter().rfind(|entry| entry.rater == ADJUDICATION && entry.field == field);
        let basis = winner.and_then(|entry| entry.basis);
        basis.is_none_or(|basis| basis == super::basis(labels, scheme, field))
    });
    labels[at].answers = answers;
}

/// Maps a dataset's source positions to steps. A position that is not a step is dropped, never rounded.
fn with_steps(label: &DatasetLabel, outline: &Outline) -> Label {
    let convert = |(field, answer): (&String, &Answer)| {
        let answer = match answer {
            Answer::Step(position) => Answer::Step(outline.source_step(position.as_source())?),
            Answer::Marks(marks) => {
                let at_step = |mark: &Mark| {
                    Some(Mark { at: outline.source_step(mark.at.as_source())?, value: mark.value.clone() })
                };
                let marks: Vec<Mark> = marks.iter().filter_map(at_step).collect();
                (!marks.is_empty()).then_some(Answer::Marks(marks))?
            }
            other => other.clone(),
        };
        Some((field.clone(), answer))
    };
    let mut answers = Answers::with_capacity(label.answers.len());
    answers.extend(label.answers.iter().filter_map(convert));
    Label { rater: label.rater.clone(), kind: label.kind, answers, ..Label::default() }
}
