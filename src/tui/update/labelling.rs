//! Giving answers, and taking them back.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use crate::config::Tone;
use crate::labels::{self, Edit};
use crate::model::{Answer, RaterKind, SKIPPED, TAGS};
use crate::report::{plain, verdicts};
use crate::text;
use crate::tui::messages::{Job, Keep, Sight, Tagging};
use crate::tui::state::{Change, Save, Screen, State};
use crate::workspace::{Author, Origin, Revision};

/// A longer pause between two keys counts as this long: the person has most likely left.
const LONGEST_PAUSE: f64 = 120.0;

impl State {
    pub(super) fn note_activity(&mut self, now: Instant) {
        let last = self.labelling.last_input.replace(now);
        if let (Some(last), Some(place), Screen::Inspect) = (last, self.inspect.place, self.screen) {
            *self.labelling.active.entry(place).or_default() += (now - last).as_secs_f64().min(LONGEST_PAUSE);
        }
    }

    pub(super) fn answer(&mut self, field: &str, answer: Option<Answer>) {
        let Some(place) = self.inspect.place else { return };
        let mut edits = vec![(field.to_owned(), answer)];
        if self.sight.study.scheme.is_verdict(field) && self.has_tag(place, SKIPPED) {
            let tags = self.own_label(place).map_or(&[][..], |label| label.words(TAGS));
            edits.push((TAGS.to_owned(), Answer::words(tags.iter().filter(|tag| *tag != SKIPPED).cloned())));
        }
        match labels::with_implied(&self.sight.study.scheme, edits) {
            Ok(edits) => self.save(place, edits),
            Err(error) => self.say(Tone::Warning, error.to_string()),
        }
    }

    /// Adopts a person's whole verdict as the adjudication.
    pub(super) fn take(&mut self, rater: &str) {
        let label = self.disputants().into_iter().find(|label| label.rater == rater);
        let (Some(place), Some(label)) = (self.inspect.place, label) else { return };
        let fields = self.sight.study.scheme.all_fields().filter(|field| field.is_verdict());
        let edits = fields.map(|field| (field.name.clone(), label.answers.get(&field.name).cloned()));
        self.save(place, edits.collect());
    }

    pub(super) fn undo(&mut self) {
        match self.labelling.undo.last().cloned() {
            None => self.say(Tone::Muted, "There is nothing to undo."),
            Some(Change::Tags(tagging)) => {
                self.save_tags(Tagging { is_added: !tagging.is_added, ..tagging }, true)
            }
            Some(Change::Answers { place, step, revisions }) => {
                if self.screen != Screen::Inspect || self.inspect.place != Some(place) {
                    self.open_run(place, Some(step));
                }
                self.revise(place, revisions.into_iter().map(Revision::reversed).collect(), Origin::Undo);
            }
        }
    }

    pub(super) fn save_tags(&mut self, tagging: Tagging, is_undo: bool) {
        self.labelling.saving = Some(Save { change: Change::Tags(tagging.clone()), is_undo });
        self.work(Job::Keep(Keep::Tag(tagging)));
    }

    pub(super) fn tagged(&mut self, changed: Result<Vec<usize>>) {
        let Some(Save { change: Change::Tags(tagging), is_undo }) = self.labelling.saving.take() else {
            return;
        };
        let Some(places) = self.unless_trouble(changed) else { return };
        let runs = text::count(places.len(), "run");
        if is_undo {
            self.labelling.undo.pop();
            return self.say(Tone::Text, format!("Undid the change of {} on {runs}.", tagging.tag));
        }
        self.say(Tone::Good, format!("Changed the tags of {runs}; u undoes it."));
        // Only the runs that changed, so that the others keep a tag that they had before.
        self.labelling.undo.push(Change::Tags(Tagging { places, ..tagging }));
    }

    fn save(&mut self, place: usize, edits: Vec<Edit>) {
        let revisions = edits.into_iter().map(|edit| Revision::of(self.own_label(place), edit));
        let revisions: Vec<Revision> =
            revisions.filter(|revision| revision.before != revision.after).collect();
        if !revisions.is_empty() {
            self.revise(place, revisions, Origin::Interface);
        }
    }

    fn revise(&mut self, place: usize, revisions: Vec<Revision>, origin: Origin) {
        let run = Arc::clone(&self.sight.study.runs[place].summary);
        let is_ruling = self.lens.work.is_adjudication();
        let author = Author {
            rater: self.me.clone(),
            kind: if is_ruling { RaterKind::Panel } else { RaterKind::Human },
            blind: self.hides(place) && !self.labelling.seen.contains(&place),
            origin,
            queue: self.lens.work.queue().map(str::to_owned),
            seconds: self.labelling.active.remove(&place).map(|seconds| (seconds * 1000.0).ceil() / 1000.0),
            by: is_ruling.then(|| self.user.clone()),
            saw: run.outline.whole(),
        };
        self.warn_of_other_scheme(place);
        let change = Change::Answers { place, step: self.inspect.step, revisions: revisions.clone() };
        self.labelling.saving = Some(Save { change, is_undo: matches!(origin, Origin::Undo) });
        self.work(Job::Keep(Keep::Save { run: run.id, revisions, author }));
    }

    /// At the first answer, says if it could not be compared with the judges'.
    fn warn_of_other_scheme(&mut self, place: usize) {
        let study = &self.sight.study;
        let judges = study.raters.iter().filter(|rater| rater.kind == RaterKind::Judge);
        let theirs: Vec<&str> = judges
            .filter_map(|judge| Some(verdicts::main_field(study, &judge.name)?.name.as_str()))
            .collect();
        let is_asked = |name: &&str| study.scheme.fields.iter().any(|field| field.name == *name);
        let is_first = self.labelling.last_save.is_none() && self.own_label(place).is_none();
        if let Some(field) = theirs.first().filter(|_| is_first && !theirs.iter().any(is_asked)) {
            self.say(
                Tone::Warning,
                format!("The judges answer {field}, which this scheme lacks: see `stepsight init -h`."),
            );
        }
    }

    pub(super) fn saved(&mut self, outcome: Result<Sight>) {
        let Some(Save { change, is_undo }) = self.labelling.saving.take() else { return };
        let Change::Answers { place, revisions, .. } = &change else { return };
        let sight = match outcome {
            Ok(sight) => sight,
            Err(error) if crate::error::Error::kind_of(&error) == Some(crate::error::ErrorKind::Conflict) => {
                self.waiting.clear();
                self.labelling.undo.pop();
                return self.say(Tone::Warning, format!("Not undone: {error}."));
            }
            Err(error) => {
                // What was typed ahead assumed this answer.
                self.waiting.clear();
                self.labelling.last_save = Some(Err(format!("{error:#}")));
                return self.say(Tone::Bad, format!("Not saved: {error:#}"));
            }
        };
        self.see(sight);
        self.labelling.last_save = Some(Ok(()));
        let fields: Vec<&str> = revisions.iter().map(|revision| revision.field.as_str()).collect();
        let is_saved = |title: &str| fields.iter().any(|field| title.starts_with(&field.replace('_', " ")));
        self.labelling.drafts.retain(|(own, title), _| own != place || !is_saved(title));
        if !is_undo {
            return self.labelling.undo.push(change);
        }
        self.labelling.undo.pop();
        let now =
            self.own_label(*place).map(|label| plain(&verdicts::headline(&self.sight.study.scheme, label)));
        let now = now.filter(|now| !now.is_empty()).unwrap_or_else(|| "unlabelled".to_owned());
        self.say(Tone::Text, format!("Undid {}. Now: {now}", fields.join(", ")));
    }
}
