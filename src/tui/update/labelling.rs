//! Giving answers, and taking them back.

use std::time::Instant;

use anyhow::Result;

use crate::config::Tone;
use crate::labels::{self, Edit};
use crate::model::{Answer, RaterKind, SKIPPED, TAGS};
use crate::report::{plain, verdicts};
use crate::tui::messages::{Job, Keep, Sight};
use crate::tui::state::{Save, Screen, State};
use crate::workspace::{Author, Origin};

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
            Ok(edits) => self.save(place, edits, Origin::Interface),
            Err(error) => self.say(Tone::Warning, error.to_string()),
        }
    }

    /// Adopts a person's whole verdict as the adjudication.
    pub(super) fn take(&mut self, rater: &str) {
        let (Some(place), Some(label)) =
            (self.inspect.place, self.run_in_view().and_then(|run| run.label(rater)))
        else {
            return;
        };
        let fields = self.sight.study.scheme.all_fields().filter(|field| field.is_verdict());
        self.save(
            place,
            fields.map(|field| (field.name.clone(), label.answers.get(&field.name).cloned())).collect(),
            Origin::Interface,
        );
    }

    pub(super) fn undo(&mut self) {
        let Some(last) = self.labelling.undo.last() else {
            return self.say(Tone::Muted, "There is nothing to undo.");
        };
        let (place, step, edits) = (last.place, last.step, last.reverse.clone());
        if self.screen != Screen::Inspect || self.inspect.place != Some(place) {
            self.open_run(place, Some(step));
        }
        self.save(place, edits, Origin::Undo);
    }

    fn save(&mut self, place: usize, mut edits: Vec<Edit>, origin: Origin) {
        let is_undo = matches!(origin, Origin::Undo);
        let given =
            |field: &String| self.own_label(place).and_then(|label| label.answers.get(field)).cloned();
        edits.retain(|(field, answer)| given(field) != *answer);
        if edits.is_empty() && !is_undo {
            return;
        }
        let reverse = edits.iter().map(|(field, _)| (field.clone(), given(field))).collect();
        let is_ruling = self.lens.work.is_adjudication();
        let author = Author {
            rater: self.me.clone(),
            kind: if is_ruling { RaterKind::Panel } else { RaterKind::Human },
            blind: self.hides(place) && !self.labelling.seen.contains(&place),
            origin,
            queue: self.lens.work.queue().map(str::to_owned),
            seconds: self.labelling.active.remove(&place).map(|seconds| (seconds * 1000.0).ceil() / 1000.0),
            by: is_ruling.then(|| self.user.clone()),
        };
        self.warn_of_other_scheme(place);
        self.labelling.saving = Some(Save { place, step: self.inspect.step, reverse, is_undo });
        let run = self.sight.study.runs[place].summary.id;
        self.work(Job::Keep(Keep::Save { run, edits, author }));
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
        let Some(save) = self.labelling.saving.take() else { return };
        let sight = match outcome {
            Ok(sight) => sight,
            Err(error) => {
                // What was typed ahead assumed this answer.
                self.waiting.clear();
                self.labelling.last_save = Some(Err(format!("{error:#}")));
                return self.say(Tone::Bad, format!("Not saved: {error:#}"));
            }
        };
        self.see(sight);
        self.labelling.last_save = Some(Ok(()));
        let is_saved =
            |title: &str| save.reverse.iter().any(|(field, _)| title.starts_with(&field.replace('_', " ")));
        self.labelling.drafts.retain(|(place, title), _| *place != save.place || !is_saved(title));
        if !save.is_undo {
            return self.labelling.undo.push(save);
        }
        self.labelling.undo.pop();
        let now = self
            .own_label(save.place)
            .map(|label| plain(&verdicts::headline(&self.sight.study.scheme, label)));
        let fields: Vec<&str> = save.reverse.iter().map(|(field, _)| field.as_str()).collect();
        let now = now.filter(|now| !now.is_empty()).unwrap_or_else(|| "unlabelled".to_owned());
        self.say(Tone::Text, format!("Undid {}. Now: {now}", fields.join(", ")));
    }
}
