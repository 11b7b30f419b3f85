//! How each kind of field is asked, and what a key or a typed text answers.

use ratatui_textarea::{TextArea, WrapMode};

use crate::config::Tone;
use crate::labels;
use crate::model::{Answer, Field, FieldKind, Mark, NO, Per, UNSURE, YES};
use crate::tui::actions::Action;
use crate::tui::state::{Editor, Item, Overlay, State};

impl State {
    fn asked(&self, name: &str) -> Option<(usize, Field)> {
        Some((self.inspect.place?, self.sight.study.scheme.field(name)?.clone()))
    }

    /// The present answer in words; for marks and comments, that on the step in view.
    fn given(&self, place: usize, field: &Field) -> Vec<String> {
        match self.own_label(place).and_then(|label| label.answers.get(&field.name)) {
            Some(Answer::Marks(marks)) => {
                marks.iter().filter(|mark| self.is_here(mark)).map(|mark| mark.value.to_string()).collect()
            }
            Some(Answer::Words(words)) => words.clone(),
            other => other.iter().map(ToString::to_string).collect(),
        }
    }

    fn is_here(&self, mark: &Mark) -> bool {
        mark.at.step == self.inspect.step && !mark.at.stale
    }

    pub(super) fn ask(&mut self, name: &str) {
        let Some((place, field)) = self.asked(name) else { return };
        let given = self.given(place, &field);
        let on_step = (field.per == Per::Step).then(|| format!(" on step {}", self.inspect.step));
        let title = name.replace('_', " ") + &on_step.unwrap_or_default();
        match field.kind {
            FieldKind::Step => self.mark_step(place, name),
            FieldKind::Text | FieldKind::Tags | FieldKind::Number => {
                let saved = given.join(", ");
                let mut text = TextArea::default();
                text.set_wrap_mode(WrapMode::WordOrGlyph);
                text.insert_str(self.labelling.drafts.get(&(place, title.clone())).unwrap_or(&saved));
                self.overlay = Some(Overlay::Editor(Box::new(Editor {
                    field: field.name,
                    title,
                    saved,
                    then: None,
                    text,
                })));
            }
            _ => {
                let mut overlay = Overlay::menu(title, items(&field, &given));
                if let (Overlay::Menu(menu), FieldKind::Categories) = (&mut overlay, field.kind) {
                    menu.ticks_for = Some(field.name);
                }
                self.overlay = Some(overlay);
            }
        }
    }

    fn mark_step(&mut self, place: usize, name: &str) {
        let run = &self.sight.study.runs[place].summary;
        let Ok(step) = run.step(self.inspect.step) else {
            return self.say(Tone::Warning, "This run has no step to mark.");
        };
        let is_agents = run.outline.agent_step(step.agent_steps).is_some_and(|last| last.step == step.step);
        self.answer(name, Some(Answer::Step(step)));
        if !is_agents {
            self.say(
                Tone::Warning,
                format!("Step {} is not the agent's. If that is a slip, mark another.", step.step),
            );
        }
    }

    /// Gives an answer by its word. Where a field holds several, giving one again takes it away.
    pub(super) fn give(&mut self, name: &str, word: &str) {
        let Some((place, field)) = self.asked(name) else { return };
        let mut given = self.given(place, &field);
        let was_given = given.iter().any(|own| own == word);
        match field.kind {
            _ if field.per == Per::Step && was_given => self.write_answer(name, ""),
            FieldKind::Categories | FieldKind::Tags if word != UNSURE => {
                given.retain(|own| own != word && own != UNSURE);
                self.answer(
                    name,
                    Answer::words(given.into_iter().chain((!was_given).then(|| word.to_owned()))),
                );
            }
            _ => self.write_answer(name, word),
        }
    }

    /// Answers with a text; an empty one clears.
    pub(super) fn write_answer(&mut self, name: &str, text: &str) {
        let Some((place, field)) = self.asked(name) else { return };
        let run = &self.sight.study.runs[place].summary;
        let answer = match field.kind {
            _ if field.per == Per::Step => run.step(self.inspect.step).map(|at| {
                let before = self.own_label(place).map_or(&[][..], |label| label.marks(name));
                let mut marks: Vec<Mark> =
                    before.iter().filter(|mark| !self.is_here(mark)).cloned().collect();
                marks.extend((!text.is_empty()).then(|| Mark { at, value: Answer::word(text) }));
                marks.sort_by_key(|mark| mark.at.step);
                (!marks.is_empty()).then_some(Answer::Marks(marks))
            }),
            _ => labels::parse_answer(&field, text, &|number| run.step(number)),
        };
        match answer {
            Ok(answer) => self.answer(name, answer),
            Err(error) => self.say(Tone::Warning, error.to_string()),
        }
    }
}

fn items(field: &Field, given: &[String]) -> Vec<Item> {
    let item = |name: &str, key: Option<char>, about: &str| Item {
        key,
        about: about.to_owned(),
        ..Item::new(
            name,
            given.iter().any(|own| own == name),
            Action::Give(field.name.clone(), name.to_owned()),
        )
    };
    let mut items: Vec<Item> = match field.kind {
        FieldKind::YesNo => {
            [(YES, 'y'), (NO, 'n')].map(|(word, key)| item(word, Some(key), field.say(word))).into()
        }
        FieldKind::Score => (field.min..=field.max)
            .map(|score| {
                let name = score.to_string();
                let described = field.choices.iter().find(|choice| choice.name == name);
                let key = described.and_then(|choice| choice.key).or(name.parse().ok());
                item(&name, key, described.map_or("", |choice| &choice.about))
            })
            .collect(),
        _ => field.choices.iter().map(|choice| item(&choice.name, choice.key, &choice.about)).collect(),
    };
    items.extend((field.per == Per::Run).then(|| item(UNSURE, Some('?'), "left out of every figure")));
    let clear =
        Item { action: Action::Clear(field.name.clone()), ..item("none", Some('-'), "clear the answer") };
    items.extend((!given.is_empty()).then_some(clear));
    items
}
