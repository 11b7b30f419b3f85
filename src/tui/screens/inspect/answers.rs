//! Asks each kind of field, and turns a key or a typed text into an answer to save.

use super::{label, ruling};
use crate::labels::Edit;
use crate::model::{Answer, FLAG_REASON, Mark};
use crate::tui::prelude::*;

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
    /// Returns whether the action was one that answers.
    pub fn update(&mut self, action: &Action, step: StepNumber, cx: &Context, out: &mut Effects) -> bool {
        let name = match action {
            Action::Ask(name) | Action::Clear(name) | Action::Write { field: name, .. } => name,
            Action::Give(name, _) | Action::GiveAll(name, _) => name,
            Action::Flag | Action::FlagFor(_) => TAGS,
            _ => return false,
        };
        let (Some(field), Some(run)) = (cx.scheme().field(name), cx.open_run()) else { return true };
        let question = Question { field, run, step, cx };
        let draft = (run, question.title());
        match action {
            Action::Ask(_) => question.ask(self.drafts.get(&draft), out),
            Action::Give(_, word) => question.give(word, out),
            Action::Flag if cx.session.has_tag(run, FLAGGED) => question.flag(None, out),
            Action::Flag => {
                out.show(Editor::question("Why do you flag this run?", "", Action::FlagFor).wrapping())
            }
            Action::FlagFor(reason) => question.flag(Some(reason), out),
            Action::GiveAll(_, words) => question.save(Answer::words(words.clone()), out),
            Action::Write { text: None, .. } => _ = self.drafts.remove(&draft),
            Action::Write { text: Some(text), is_confirmed, .. } => {
                // The draft goes only once the text is on disk.
                self.drafts.insert(draft, text.clone());
                if *is_confirmed {
                    question.write(text, out);
                } else {
                    let key = cx.keys().key(&Action::Ask(name.to_owned())).unwrap_or_default().to_owned();
                    out.warn(format!("Nothing was saved; {key} brings your draft back."));
                }
            }
            _ => question.save(None, out),
        }
        true
    }

    pub fn drop_drafts(&mut self, run: RunIndex, saved_fields: &[String]) {
        let is_saved = |title: &str| saved_fields.iter().any(|field| title.starts_with(&spoken(field)));
        self.drafts.retain(|(own, title), _| *own != run || !is_saved(title));
    }
}

impl Question<'_> {
    fn title(&self) -> String {
        let name = spoken(&self.field.name);
        if self.field.per == Per::Step { format!("{name} on step {}", self.step) } else { name }
    }

    fn is_here(&self, mark: &Mark) -> bool {
        mark.at.step == self.step && !mark.at.stale
    }

    /// The present answer in words. For a field per step, that is the answer on the step in view.
    fn given(&self) -> Vec<String> {
        let words = |answer: &Answer| match answer {
            Answer::Words(words) => words.clone(),
            other => vec![other.to_string()],
        };
        match self.cx.session.own_label(self.run).and_then(|label| label.answers.get(&self.field.name)) {
            Some(Answer::Marks(marks)) => {
                marks.iter().filter(|mark| self.is_here(mark)).flat_map(|mark| words(&mark.value)).collect()
            }
            other => other.map(words).unwrap_or_default(),
        }
    }

    fn ask(&self, draft: Option<&String>, out: &mut Effects) {
        let (name, given) = (self.field.name.clone(), self.given());
        let menu = || Menu::new(self.title(), items(self.field, &given));
        match self.field.kind {
            FieldKind::Step => self.mark_step(out),
            FieldKind::Text | FieldKind::Tags | FieldKind::Number => {
                let saved = given.join(", ");
                let start = draft.unwrap_or(&saved).clone();
                let then = move |text: String, is_confirmed| Action::Write {
                    field: name.clone(),
                    text: (text != saved).then_some(text),
                    is_confirmed,
                };
                out.show(Editor::new(self.title(), &start, then).wrapping());
            }
            FieldKind::Categories => out.show(menu().ticking(&name)),
            FieldKind::Spans => out.hint(format!("{name} is given with `stepsight label`.")),
            FieldKind::YesNo | FieldKind::Category | FieldKind::Score => out.show(menu()),
        }
    }

    /// Without a reason, the flag is taken away.
    fn flag(&self, reason: Option<&String>, out: &mut Effects) {
        let tags =
            self.given().into_iter().filter(|tag| tag != FLAGGED).chain(reason.map(|_| FLAGGED.to_owned()));
        let reason = reason.filter(|reason| !reason.is_empty()).map(Answer::word);
        let edits = vec![(TAGS.to_owned(), Answer::words(tags)), (FLAG_REASON.to_owned(), reason)];
        out.push(Effect::Save(self.run, self.step, edits));
    }

    fn mark_step(&self, out: &mut Effects) {
        let summary = self.cx.summary(self.run);
        let Ok(at) = summary.step(self.step) else {
            return out.warn("This run has no step to mark.");
        };
        self.save(Some(Answer::Step(at)), out);
        if summary.outline.agent_step(at.agent_steps).is_none_or(|last| last.step != at.step) {
            out.warn(format!("Step {} is not the agent's. If that is a slip, mark another.", at.step));
        }
    }

    /// Gives an answer by its word. Giving a step's answer again, or one of several, takes it away.
    fn give(&self, word: &str, out: &mut Effects) {
        let mut given = self.given();
        let was_given = given.iter().any(|own| own == word);
        match self.field.kind {
            FieldKind::Categories | FieldKind::Tags if word != UNSURE => {
                given.retain(|own| own != word && own != UNSURE);
                given.extend((!was_given).then(|| word.to_owned()));
                self.save(Answer::words(given), out);
            }
            _ if self.field.per == Per::Step && was_given => self.save(None, out),
            _ => self.write(word, out),
        }
    }

    /// An empty text clears the answer.
    fn write(&self, text: &str, out: &mut Effects) {
        // One step's answer is written as a whole run's is.
        let (field, summary) = (Field { per: Per::Run, ..self.field.clone() }, self.cx.summary(self.run));
        match labels::parse_answer(&field, text, &|number| summary.step(StepNumber(number))) {
            Ok(answer) => self.save(answer, out),
            Err(error) => out.warn(error.to_string()),
        }
    }

    fn save(&self, answer: Option<Answer>, out: &mut Effects) {
        match self.edits(answer) {
            Ok(edits) => out.push(Effect::Save(self.run, self.step, edits)),
            Err(error) => out.warn(error.to_string()),
        }
    }

    fn edits(&self, mut answer: Option<Answer>) -> Result<Vec<Edit>> {
        let Self { field, run, step, cx } = *self;
        let own = cx.session.own_label(run);
        if field.per == Per::Step {
            let (at, before) =
                (cx.summary(run).step(step)?, own.iter().flat_map(|own| own.marks(&field.name)));
            let mut marks = before.filter(|mark| !self.is_here(mark)).cloned().collect_vec();
            marks.extend(answer.map(|value| Mark { at, value }));
            marks.sort_by_key(|mark| mark.at.step);
            answer = (!marks.is_empty()).then_some(Answer::Marks(marks));
        }
        let mut edits = vec![(field.name.clone(), answer)];
        // A run that gets a verdict is no longer skipped.
        if cx.scheme().is_verdict(&field.name) && cx.session.has_tag(run, SKIPPED) {
            let tags = own.into_iter().flat_map(|label| label.words(TAGS));
            edits.push((TAGS.to_owned(), Answer::words(tags.filter(|tag| *tag != SKIPPED).cloned())));
        }
        let mut edits = labels::with_implied(cx.scheme(), edits)?;
        edits.extend(ruling::implied(&edits, run, cx));
        Ok(edits)
    }
}

/// Settles the run with one person's answers.
pub fn take(rater: &str, run: RunIndex, step: StepNumber, cx: &Context, out: &mut Effects) {
    let Some(label) = cx.disputants().into_iter().find(|label| label.rater == rater) else { return };
    let fields = cx.scheme().all_fields().filter(|field| field.is_verdict());
    let edits = fields.map(|field| (field.name.clone(), label.answers.get(&field.name).cloned()));
    out.push(Effect::Save(run, step, edits.collect()));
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
    if field.has_categories() && !field.closed {
        items.push(
            Item::new("another…", Action::AskCategory(field.name.clone()))
                .key('+')
                .about("name a new category"),
        );
    }
    if field.per == Per::Run {
        items.push(item(UNSURE, Some('?'), "left out of every figure"));
    }
    if !given.is_empty() {
        let clear = Item::new("none", Action::Clear(field.name.clone())).key('-').about("clear the answer");
        items.push(clear.current(given.iter().any(|own| own == "none")));
    }
    items
}

/// The labelling keys for the footer. A narrow one has room only for the field that is next.
pub fn worth_a_hint(cx: &Context, width: u16) -> Vec<Shortcut> {
    let scheme = cx.scheme();
    let next = cx.open_run().and_then(|run| cx.session.open_fields(run).first().copied());
    let leads_to = next.and_then(|field| scheme.dependents(&field.name).next());
    let asked = scheme.fields.iter().filter(|field| !label::is_remark(field));
    let fields = if width >= WIDE { asked.collect_vec() } else { leads_to.into_iter().chain(next).collect() };
    let taking = cx.keys().labelling.into_iter().filter(|key| matches!(key.action, Action::Take(_)));
    let all = taking.chain(fields.into_iter().flat_map(keys::of_field));
    all.filter(|shortcut| !shortcut.about.ends_with(UNSURE)).collect()
}
