//! Giving answers, and taking them back.

use anyhow::Result;
use ratatui_textarea::{TextArea, WrapMode};

use crate::config::Tone;
use crate::labels::{self, Edit};
use crate::model::{Answer, Field, FieldKind, NO, UNSURE, YES};
use crate::report::{plain, verdicts};
use crate::tui::actions::Action;
use crate::tui::messages::{Job, Keep, Sight};
use crate::tui::state::{Editor, Item, Overlay, Save, Screen, State};
use crate::workspace::Origin;

impl State {
    pub(super) fn ask(&mut self, name: &str) {
        let scheme = std::sync::Arc::clone(&self.sight.study.scheme);
        let (Some(place), Some(field)) = (self.inspect.place, scheme.field(name)) else { return };
        let given = self.own_label(place).and_then(|label| label.word(name));
        match field.kind {
            FieldKind::Step => match self.sight.study.runs[place].summary.step(self.inspect.step) {
                Ok(step) => self.answer(name.to_owned(), Some(Answer::Step(step))),
                Err(_) => self.say(Tone::Warning, "This run has no step to mark."),
            },
            FieldKind::Text => {
                let draft = self.labelling.drafts.get(&(place, name.to_owned())).map(String::as_str);
                let mut text = TextArea::default();
                text.set_wrap_mode(WrapMode::WordOrGlyph);
                text.insert_str(draft.or(given).unwrap_or_default());
                self.overlay = Some(Overlay::Editor(Box::new(Editor { field: name.to_owned(), text })));
            }
            _ => self.overlay = Some(choices(field, given)),
        }
    }

    pub(super) fn answer(&mut self, field: String, answer: Option<Answer>) {
        let Some(place) = self.inspect.place else { return };
        match labels::with_implied(&self.sight.study.scheme, vec![(field, answer)]) {
            Ok(edits) => self.save(place, edits, Origin::Interface),
            Err(error) => self.say(Tone::Warning, error.to_string()),
        }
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
        let blind = self.hides(place) && !self.labelling.revealed.contains(&place);
        self.labelling.saving = Some(Save { place, step: self.inspect.step, reverse, is_undo });
        let run = self.sight.study.runs[place].summary.id;
        self.work(Job::Keep(Keep::Save { run, edits, blind, origin }));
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
        for (field, _) in &save.reverse {
            self.labelling.drafts.remove(&(save.place, field.clone()));
        }
        if self.is_labelled(save.place) {
            self.labelling.revealed.insert(save.place);
        }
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

fn choices(field: &Field, given: Option<&str>) -> Overlay {
    let item = |name: &str, key: char, about: &str, answer: Option<Answer>| Item {
        key: Some(key),
        about: about.to_owned(),
        ..Item::new(name, given == Some(name), Action::Answer(field.name.clone(), answer))
    };
    let yes_no = [(YES, 'y'), (NO, 'n')].into_iter().filter(|_| field.kind == FieldKind::YesNo);
    let yes_no = yes_no.map(|(word, key)| item(word, key, field.say(word), Some(Answer::word(word))));
    let own = field.choices.iter().map(|choice| {
        item(&choice.name, choice.key.unwrap_or(' '), &choice.about, Some(Answer::word(&choice.name)))
    });
    let unsure = item(UNSURE, '?', "left out of every figure", Some(Answer::word(UNSURE)));
    let none = given.map(|_| item("none", '-', "clear the answer", None));
    Overlay::menu(field.name.replace('_', " "), yes_no.chain(own).chain([unsure]).chain(none).collect())
}
