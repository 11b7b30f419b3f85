//! This module asks each kind of field, and turns a key or a typed text into an answer to save.

use std::collections::HashMap;

use super::label;
use crate::config::Tone;
use crate::labels;
use crate::model::{
    Answer, FLAGGED, Field, FieldKind, Mark, NO, Per, RunIndex, SKIPPED, StepNumber, TAGS, UNSURE, YES,
};
use crate::tui::actions::Action;
use crate::tui::context::Context;
use crate::tui::effects::{Effect, Effects};
use crate::tui::keys::{self, Shortcut};
use crate::tui::widgets::{Editor, Item, Menu};

/// From this width on, the footer names every labelling key.
const WIDE: u16 = 150;

#[derive(Default)]
pub struct Answers {
    /// Text that was typed and not saved is kept by its run and the editor's title.
    drafts: HashMap<(RunIndex, String), String>,
}

/// A question is one field of one run, asked while a step is in view.
struct Question<'a> {
    field: &'a Field,
    run: RunIndex,
    step: StepNumber,
    cx: &'a Context,
}

impl Answers {
    /// Says whether the action was one that answers.
    pub fn update(
        &mut self,
        action: &Action,
        run: RunIndex,
        step: StepNumber,
        cx: &Context,
        out: &mut Effects,
    ) -> bool {
        let name = match action {
            Action::Ask(name) | Action::Give(name, _) | Action::GiveAll(name, _) | Action::Clear(name) => {
                name
            }
            Action::Write { field, .. } => field,
            Action::Flag => TAGS,
            Action::Take(rater) => {
                let Some(label) = cx.disputants().into_iter().find(|label| label.rater == *rater) else {
                    return true;
                };
                let fields = cx.study().scheme.all_fields().filter(|field| field.is_verdict());
                let edits = fields.map(|field| (field.name.clone(), label.answers.get(&field.name).cloned()));
                out.push(Effect::Save { run, step, edits: edits.collect() });
                return true;
            }
            _ => return false,
        };
        let Some(field) = cx.study().scheme.field(name) else { return true };
        let question = Question { field, run, step, cx };
        let draft = (run, question.title());
        match action {
            Action::Ask(_) => question.ask(self.drafts.get(&draft), out),
            Action::Give(_, word) => question.give(word, out),
            Action::Flag => question.give(FLAGGED, out),
            Action::GiveAll(_, words) => question.save(Answer::words(words.clone()), out),
            Action::Write { text: None, .. } => _ = self.drafts.remove(&draft),
            Action::Write { text: Some(text), is_confirmed, .. } => {
                // The draft goes only once the text is on disk.
                self.drafts.insert(draft, text.clone());
                if *is_confirmed {
                    question.write(text, out);
                } else {
                    let key = cx.keys().key(&Action::Ask(name.to_owned())).unwrap_or_default().to_owned();
                    out.say(Tone::Warning, format!("Nothing was saved; {key} brings your draft back."));
                }
            }
            _ => question.write("", out),
        }
        true
    }

    pub fn drop_drafts(&mut self, run: RunIndex, saved_fields: &[String]) {
        let is_saved =
            |title: &str| saved_fields.iter().any(|field| title.starts_with(&field.replace('_', " ")));
        self.drafts.retain(|(own, title), _| *own != run || !is_saved(title));
    }
}

impl Question<'_> {
    fn title(&self) -> String {
        let name = self.field.name.replace('_', " ");
        if self.field.per == Per::Step { format!("{name} on step {}", self.step) } else { name }
    }

    fn is_here(&self, mark: &Mark) -> bool {
        mark.at.step == self.step && !mark.at.stale
    }

    /// Returns the present answer in words. For a field of steps, that is the answer on the step in view.
    fn given(&self) -> Vec<String> {
        match self.cx.session.own_label(self.run).and_then(|label| label.answers.get(&self.field.name)) {
            Some(Answer::Marks(marks)) => {
                marks.iter().filter(|mark| self.is_here(mark)).map(|mark| mark.value.to_string()).collect()
            }
            Some(Answer::Words(words)) => words.clone(),
            other => other.iter().map(ToString::to_string).collect(),
        }
    }

    fn ask(&self, draft: Option<&String>, out: &mut Effects) {
        let (name, given) = (self.field.name.clone(), self.given());
        match self.field.kind {
            FieldKind::Step => self.mark_step(out),
            FieldKind::Text | FieldKind::Tags | FieldKind::Number => {
                let saved = given.join(", ");
                let editor =
                    Editor::new(self.title(), &draft.unwrap_or(&saved).clone(), move |text, is_confirmed| {
                        Action::Write {
                            field: name.clone(),
                            text: (text != saved).then_some(text),
                            is_confirmed,
                        }
                    });
                out.show(editor.wrapping());
            }
            FieldKind::Categories => {
                out.show(Menu::new(self.title(), items(self.field, &given)).ticking(&name))
            }
            _ => out.show(Menu::new(self.title(), items(self.field, &given))),
        }
    }

    fn mark_step(&self, out: &mut Effects) {
        let summary = &self.cx.study().runs[self.run].summary;
        let Ok(at) = summary.step(self.step) else {
            return out.say(Tone::Warning, "This run has no step to mark.");
        };
        self.save(Some(Answer::Step(at)), out);
        if summary.outline.agent_step(at.agent_steps).is_none_or(|last| last.step != at.step) {
            out.say(
                Tone::Warning,
                format!("Step {} is not the agent's. If that is a slip, mark another.", at.step),
            );
        }
    }

    /// Gives an answer by its word. Where a field holds several, giving one again takes it away.
    fn give(&self, word: &str, out: &mut Effects) {
        let mut given = self.given();
        let was_given = given.iter().any(|own| own == word);
        match self.field.kind {
            _ if self.field.per == Per::Step && was_given => self.write("", out),
            FieldKind::Categories | FieldKind::Tags if word != UNSURE => {
                given.retain(|own| own != word && own != UNSURE);
                given.extend((!was_given).then(|| word.to_owned()));
                self.save(Answer::words(given), out);
            }
            _ => self.write(word, out),
        }
    }

    /// An empty text clears the answer.
    fn write(&self, text: &str, out: &mut Effects) {
        let (summary, own) = (&self.cx.study().runs[self.run].summary, self.cx.session.own_label(self.run));
        let answer = match self.field.per {
            Per::Run => labels::parse_answer(self.field, text, &|number| summary.step(StepNumber(number))),
            Per::Step => summary.step(self.step).map(|at| {
                let before = own.iter().flat_map(|label| label.marks(&self.field.name));
                let mut marks: Vec<Mark> = before.filter(|mark| !self.is_here(mark)).cloned().collect();
                marks.extend((!text.is_empty()).then(|| Mark { at, value: Answer::word(text) }));
                marks.sort_by_key(|mark| mark.at.step);
                (!marks.is_empty()).then_some(Answer::Marks(marks))
            }),
        };
        match answer {
            Ok(answer) => self.save(answer, out),
            Err(error) => out.say(Tone::Warning, error.to_string()),
        }
    }

    fn save(&self, answer: Option<Answer>, out: &mut Effects) {
        let Self { field, run, step, cx } = *self;
        let mut edits = vec![(field.name.clone(), answer)];
        // A run that gets a verdict is no longer skipped.
        if cx.study().scheme.is_verdict(&field.name) && cx.session.has_tag(run, SKIPPED) {
            let tags = cx.session.own_label(run).into_iter().flat_map(|label| label.words(TAGS));
            edits.push((TAGS.to_owned(), Answer::words(tags.filter(|tag| *tag != SKIPPED).cloned())));
        }
        match labels::with_implied(&cx.study().scheme, edits) {
            Ok(edits) => out.push(Effect::Save { run, step, edits }),
            Err(error) => out.say(Tone::Warning, error.to_string()),
        }
    }
}

fn items(field: &Field, given: &[String]) -> Vec<Item> {
    let item = |name: &str, key: Option<char>, about: &str| {
        let item = Item::new(name, Action::Give(field.name.clone(), name.to_owned()));
        item.key(key).about(about).current(given.iter().any(|own| own == name))
    };
    let score = |name: String| {
        let described = field.choices.iter().find(|choice| choice.name == name);
        let key = described.and_then(|choice| choice.key).or(name.parse().ok());
        item(&name, key, described.map_or("", |choice| &choice.about))
    };
    let mut items: Vec<Item> = match field.kind {
        FieldKind::YesNo => {
            [(YES, 'y'), (NO, 'n')].map(|(word, key)| item(word, Some(key), field.say(word))).into()
        }
        FieldKind::Score => (field.min..=field.max).map(|number| score(number.to_string())).collect(),
        _ => field.choices.iter().map(|choice| item(&choice.name, choice.key, &choice.about)).collect(),
    };
    if field.per == Per::Run {
        items.push(item(UNSURE, Some('?'), "left out of every figure"));
    }
    if !given.is_empty() {
        let clear = Item::new("none", Action::Clear(field.name.clone())).key('-').about("clear the answer");
        items.push(clear.current(given.iter().any(|own| own == "none")));
    }
    items
}

/// Returns the labelling keys for the footer. A narrow one has room only for the field that is next.
pub fn worth_a_hint(cx: &Context, width: u16) -> Vec<Shortcut> {
    let scheme = &cx.study().scheme;
    let next = cx.open_run().and_then(|run| cx.session.open_fields(run).first().copied());
    let leads_to = next.and_then(|field| scheme.dependents(&field.name).next());
    let asked = scheme.fields.iter().filter(|field| !label::is_remark(field));
    let fields: Vec<_> =
        if width >= WIDE { asked.collect() } else { leads_to.into_iter().chain(next).collect() };
    let taking =
        cx.keys().labelling.into_iter().filter(|shortcut| matches!(shortcut.action, Action::Take(_)));
    let all = taking.chain(fields.into_iter().flat_map(keys::of_field));
    all.filter(|shortcut| !shortcut.about.ends_with(UNSURE)).collect()
}
