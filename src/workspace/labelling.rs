//! Records answers.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::Workspace;
use crate::labels::{self, Edit, Entry};
use crate::model::{ADJUDICATION, Answer, CONSENSUS, Label, RaterKind, RunId, TAGS};

#[derive(Clone, Debug, Default)]
pub struct Author {
    pub rater: String,
    pub kind: RaterKind,
    pub blind: bool,
    pub origin: Origin,
    pub queue: Option<String>,
    /// The active time that went into these edits.
    pub seconds: Option<f64>,
    /// The person behind an adjudication.
    pub by: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Origin {
    Interface,
    Undo,
    #[default]
    Command,
    Import,
}

impl Origin {
    fn name(self) -> &'static str {
        match self {
            Self::Interface => "interface",
            Self::Undo => "undo",
            Self::Command => "command",
            Self::Import => "import",
        }
    }
}

impl Workspace {
    pub fn kind_of(&self, rater: &str) -> Option<RaterKind> {
        let known = self.study.raters.iter().find(|known| known.name == rater).map(|known| known.kind);
        known.or((rater == ADJUDICATION).then_some(RaterKind::Panel))
    }

    pub fn check_author(&self, rater: &str, kind: RaterKind) -> Result<()> {
        ensure!(!rater.trim().is_empty(), "a rater needs a name: give one with --as");
        ensure!(
            !rater.eq_ignore_ascii_case(CONSENSUS),
            "`{CONSENSUS}` is computed from people's labels: choose another name with --as"
        );
        ensure!(
            self.study.panel(rater).is_none(),
            "`{rater}` is a panel, whose answers are computed: choose another name"
        );
        let twin = self.study.raters.iter().find(|known| known.name.to_lowercase() == rater.to_lowercase());
        if let Some(twin) = twin.filter(|_| self.kind_of(rater).is_none()) {
            anyhow::bail!(
                "`{rater}` differs from the rater `{0}` only in letter case: use `{0}`, or another name",
                twin.name
            );
        }
        let known = self.kind_of(rater).unwrap_or(kind);
        ensure!(
            known == kind,
            "`{rater}` is of the kind {}, not {}, and a name has one kind; if that was a slip, `stepsight labels withdraw` takes its labels back",
            known.name(),
            kind.name()
        );
        Ok(())
    }

    /// Gives runs a person's tag, or takes it away. Says how many changed.
    pub fn tag(&mut self, places: &[usize], rater: &str, tag: &str, is_added: bool) -> Result<usize> {
        let tag = tag.trim();
        ensure!(
            !tag.is_empty() && !tag.contains([',', ';', '|']),
            "give one tag, without commas, semicolons or bars"
        );
        self.refresh_labels()?;
        let edit = |place: &usize| {
            let run = &self.study.runs[*place];
            let tags = run.label(rater).map_or(&[][..], |label| label.words(TAGS));
            let others = tags.iter().filter(|own| *own != tag).cloned();
            let edit = (TAGS.to_owned(), Answer::words(others.chain(is_added.then(|| tag.to_owned()))));
            (tags.iter().any(|own| own == tag) != is_added).then(|| {
                (run.summary.id, Author { rater: rater.to_owned(), ..Author::default() }, vec![edit])
            })
        };
        let labels: Vec<_> = places.iter().filter_map(edit).collect();
        let changed = labels.len();
        self.record(labels).map(|()| changed)
    }

    /// Clears every answer that was recorded here for a rater. The history keeps them. Says in how many runs.
    pub fn withdraw(&mut self, rater: &str) -> Result<usize> {
        let clearing = |run: &std::sync::Arc<crate::model::RatedRun>| {
            let (label, id) = (run.label(rater)?, run.summary.id);
            let recorded = label.answers.keys().filter(|field| self.book.entry(id, rater, field).is_some());
            let edits: Vec<Edit> = recorded.map(|field| (field.clone(), None)).collect();
            (!edits.is_empty()).then(|| {
                (id, Author { rater: rater.to_owned(), kind: label.kind, ..Author::default() }, edits)
            })
        };
        let labels: Vec<_> = self.study.runs.iter().filter_map(clearing).collect();
        let runs = labels.len();
        self.record(labels).map(|()| runs)
    }

    /// Every entry for a run, oldest first.
    pub fn history(&self, run: RunId) -> Vec<Entry> {
        let mut entries = self.book.history(run).to_vec();
        entries.sort_by(|one, other| (&one.time, one.counter).cmp(&(&other.time, other.counter)));
        entries
    }

    /// Whether a rater may have seen the others' answers for a run, so that no more of theirs is blind.
    pub fn has_seen_others(&self, run: RunId, rater: &str) -> bool {
        let shows =
            |entry: &Entry| entry.reveals || (!entry.blind && self.study.scheme.is_verdict(&entry.field));
        self.study.scheme.is_complete(self.label(run, rater))
            || self.book.history(run).iter().any(|entry| entry.rater == rater && shows(entry))
    }

    fn label(&self, run: RunId, rater: &str) -> Option<&Label> {
        self.study.runs[self.place(run)?].label(rater)
    }

    /// Returns once the edits are on disk. It writes all or none, except that adjudications go last,
    /// since they rest on the other answers.
    pub fn record(&mut self, labels: Vec<(RunId, Author, Vec<Edit>)>) -> Result<()> {
        // Counters must rise above whatever other processes have written meanwhile.
        self.refresh_labels()?;
        labels.iter().try_for_each(|(_, author, _)| self.check_author(&author.rater, author.kind))?;
        let (adjudications, others): (Vec<_>, Vec<_>) =
            labels.into_iter().partition(|(_, author, _)| author.rater == ADJUDICATION);
        let time = format!("{:.3}", jiff::Timestamp::now());
        for labels in [others, adjudications] {
            let mut entries = Vec::new();
            let mut counters = HashMap::new();
            for (run, author, edits) in &labels {
                for mut entry in self.entries(*run, author, edits, &time)? {
                    // One call may set a field twice: blind, and as changed afterwards.
                    let last = counters
                        .entry((entry.run, &author.rater, entry.field.clone()))
                        .or_insert(entry.counter);
                    *last = last.saturating_add(1);
                    entry.counter = *last;
                    entries.push(entry);
                }
            }
            if !entries.is_empty() {
                self.files.append(self.folder.writer()?, &entries)?;
                self.refresh_labels()?;
            }
        }
        Ok(())
    }

    /// With the highest counter seen so far.
    fn entries(&self, run: RunId, author: &Author, edits: &[Edit], time: &str) -> Result<Vec<Entry>> {
        let scheme = &self.study.scheme;
        let others = self.place(run).map_or(&[][..], |place| &self.study.runs[place].labels);
        let reveals = author.blind && {
            let mut label = self.label(run, &author.rater).cloned().unwrap_or_default();
            for (field, answer) in edits {
                label.answers.remove(field);
                label.answers.extend(answer.clone().map(|answer| (field.clone(), answer)));
            }
            labels::derive(&mut label.answers, scheme);
            scheme.is_complete(Some(&label))
        };
        let entry = |(index, (field, value)): (usize, &Edit)| {
            let is_ruling = author.rater == ADJUDICATION && scheme.is_verdict(field);
            Ok(Entry {
                id: compact_str::format_compact!("{:016x}", getrandom::u64().map_err(anyhow::Error::msg)?),
                run,
                rater: author.rater.as_str().into(),
                kind: author.kind,
                field: field.into(),
                value: value.clone(),
                counter: self.book.entry(run, &author.rater, field).map_or(0, |entry| entry.counter),
                time: time.into(),
                blind: author.blind,
                origin: author.origin.name().into(),
                queue: author.queue.clone(),
                seconds: author.seconds.filter(|_| index == 0),
                reveals: reveals && index == 0,
                by: author.by.clone(),
                basis: is_ruling.then(|| labels::basis(others, scheme, field)),
            })
        };
        edits.iter().enumerate().map(entry).collect()
    }
}
