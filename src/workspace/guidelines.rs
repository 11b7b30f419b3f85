//! Knows the versions of the guidelines, and which of them each person has read.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::config::{self, layout};
use crate::error::Error;
use crate::model::{GuidelineVersion, Label, RatedRun, RaterKind, Run, RunIndex, Teaching, name_key};

/// What a person has yet to read.
#[derive(Clone, Debug, PartialEq)]
pub enum Unread {
    Everything,
    /// The guidelines as the person last read them, and as they are now.
    Changes([String; 2]),
}

#[derive(Serialize, Deserialize)]
struct Read {
    words: String,
}

/// A version of the guidelines, with the people's labels that were given under it.
#[derive(Default, Serialize)]
pub struct VersionInUse {
    pub version: Option<GuidelineVersion>,
    pub current: bool,
    pub labels: usize,
    pub first_label: Option<String>,
}

impl Workspace {
    fn people_labels(&self) -> impl Iterator<Item = &Label> {
        let labels = self.study.runs.iter().flat_map(|run| &run.labels);
        labels.filter(|label| label.kind == RaterKind::Human && self.study.scheme.is_complete(Some(label)))
    }

    /// The guidelines with their categories and the ids of their examples, as they stand now.
    fn guidelines_in_words(&self) -> String {
        let examples = self.study.runs.iter().filter(|run| run.teaches_as(Teaching::Example));
        self.study.scheme.wording.clone()
            + &examples.map(|run| format!("example: run {}\n", run.summary.id)).sorted().join("")
    }

    /// The examples with their known answers, but for any that this person has yet to label blind.
    pub fn examples_for(&self, person: &str) -> Vec<(Run, Label)> {
        let (owed, person) = (self.blind_share(person), self.spelling(person));
        let example = |(index, run): (RunIndex, &Arc<RatedRun>)| {
            let (_, key) = run.teaching().filter(|(teaching, _)| *teaching == Teaching::Example)?;
            let is_owed = owed.contains(&index)
                && !self.study.scheme.is_complete(self.as_due(run, person).label(person));
            Some((self.runs.load(run.summary.id).ok().filter(|_| !is_owed)?, key.clone()))
        };
        self.study.runs.iter_enumerated().filter_map(example).collect()
    }

    pub fn unread_guidelines(&self, person: &str) -> Option<Unread> {
        let now = self.guidelines_in_words();
        let read = self.folder.read_position::<Read>(&reader_key(person)).map(|read| read.words);
        // On another machine, the person's latest label says what they knew.
        let labelled_under = || {
            let own = self.people_labels().filter(|label| label.rater == self.spelling(person));
            let version = own.max_by_key(|label| &label.time)?.guidelines?;
            self.wording_of(version).ok().filter(|_| version != self.study.scheme.version)
        };
        match read.or_else(labelled_under) {
            Some(before) if before == now => None,
            Some(before) => Some(Unread::Changes([before, now])),
            None => Some(Unread::Everything),
        }
    }

    pub fn note_guidelines_read(&self, person: &str) -> Result<()> {
        self.folder.write_position(&reader_key(person), &Read { words: self.guidelines_in_words() })
    }

    pub fn wording_of(&self, version: GuidelineVersion) -> Result<String> {
        if version == self.study.scheme.version {
            return Ok(self.study.scheme.wording.clone());
        }
        let missing = || {
            Error::not_found(
                format!("the version {version} is not kept here"),
                "`stepsight guidelines --versions` lists them",
            )
        };
        let text = config::read_text(&self.folder.guidelines_file(version)).with_context(missing)?;
        // Git may have given the file other line ends.
        Ok(text.lines().join("\n") + "\n")
    }

    /// The versions whose wording is kept here.
    pub fn kept_guidelines(&self) -> Vec<GuidelineVersion> {
        let files = self.folder.path.join(layout::GUIDELINES).read_dir().into_iter().flatten().flatten();
        files.filter_map(|file| file.path().file_stem()?.to_str()?.parse().ok()).sorted().collect()
    }

    /// Oldest first. The labels that record no version come before them all.
    pub fn guideline_versions(&self) -> Vec<VersionInUse> {
        let current = Some(self.study.scheme.version);
        let mut versions = BTreeMap::from([(
            current,
            VersionInUse { version: current, current: true, ..VersionInUse::default() },
        )]);
        for label in self.people_labels().flat_map(Label::each_round) {
            let own = versions.entry(label.guidelines).or_default();
            (own.version, own.labels) = (label.guidelines, own.labels + 1);
            let time = Some(label.time.to_string()).filter(|time| !time.is_empty());
            own.first_label = own.first_label.take().into_iter().chain(time).min();
        }
        versions
            .into_values()
            .sorted_by_key(|own| (own.version.is_some(), own.current, own.first_label.clone()))
            .collect()
    }
}

fn reader_key(person: &str) -> String {
    format!("guidelines read by {}", name_key(person))
}
