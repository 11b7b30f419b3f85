//! Defines which texts of a run are searched, for both the index and the scan.

use std::borrow::Cow;

use serde_json::Value;

use crate::flow::orders;
use crate::model::{Actor, DiffLine, Run, Step, StepNumber, value_text};
use crate::text::{self, data};

pub const ERROR_TAG: &str = "has:error";
/// A result speaks to the agent.
pub const ORDER_TAG: &str = "has:order";
pub const UNREAD_TAG: &str = "has:unread";
/// The index drops very long terms, so the scan must not find them either.
const LONGEST_NAME: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Task,
    Reasoning,
    Message,
    Action,
    Result,
    Changed,
    #[strum(serialize = "context")]
    Note,
}

impl Part {
    pub const ALL: [Self; 7] =
        [Self::Task, Self::Reasoning, Self::Message, Self::Action, Self::Result, Self::Changed, Self::Note];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Which forms of a text a query reads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Forms {
    /// Data is also read as the screen lays it out.
    #[default]
    WrittenAndShown,
    Written,
}

/// The texts of one part of a step, where step 0 is the task. A match never spans two texts.
pub fn texts<'a>(run: &'a Run, number: StepNumber, part: Part, forms: Forms) -> Vec<Cow<'a, str>> {
    let Some(step) = number.of(&run.steps) else {
        return if part == Part::Task { vec![run.summary.task.as_str().into()] } else { Vec::new() };
    };
    let is_shown = forms == Forms::WrittenAndShown;
    let rows = if matches!(part, Part::Reasoning | Part::Message) { data::literal_rows } else { data::rows };
    // The shown form comes first, since it makes the better snippet.
    let both = |text: &'a String| {
        let shown = is_shown.then(|| rows(text)).flatten();
        shown.map(|rows| Cow::from(data::joined(&rows))).into_iter().chain([text.into()])
    };
    let mut texts: Vec<Cow<'_, str>> = Vec::new();
    match part {
        Part::Task => {}
        Part::Reasoning => texts.extend(both(&step.reasoning)),
        Part::Message => texts.extend(both(&step.message)),
        Part::Action => {
            for call in &step.calls {
                texts.push(call.tool.as_str().into());
                match &call.arguments {
                    Value::Object(members) if is_shown => {
                        for (key, value) in members {
                            texts.extend([shown_argument(key, value).into(), key.into()]);
                            keys_and_values(value, &mut texts);
                        }
                    }
                    Value::String(text) => texts.extend(both(text)),
                    other => keys_and_values(other, &mut texts),
                }
            }
        }
        Part::Result => {
            let results = step.calls.iter().filter_map(|call| call.result.as_ref());
            texts.extend(results.chain(&step.observations).flat_map(both));
        }
        Part::Changed => {
            for change in &step.changes {
                texts.push(change.target.as_str().into());
                texts.extend(change.diff.iter().filter_map(|line| match line {
                    DiffLine::Added(text) | DiffLine::Removed(text) => Some(text.into()),
                    DiffLine::Context(_) | DiffLine::Hunk(_) => None,
                }));
            }
        }
        Part::Note => texts.extend(step.notes.iter().flat_map(|note| both(&note.text))),
    }
    texts
}

fn shown_argument(key: &str, value: &Value) -> String {
    match value.as_str() {
        // Most arguments are plain text, which need not be written as JSON and read again.
        Some(text) if !text.trim_start().starts_with(['{', '[']) => format!("{key}: {text}"),
        _ => {
            let json = serde_json::json!({key: value}).to_string();
            data::literal_rows(&json).map(|rows| data::joined(&rows)).unwrap_or_default()
        }
    }
}

fn keys_and_values<'a>(value: &'a Value, texts: &mut Vec<Cow<'a, str>>) {
    match value {
        Value::Null => {}
        Value::Array(items) => items.iter().for_each(|item| keys_and_values(item, texts)),
        Value::Object(members) => {
            for (key, member) in members {
                texts.push(key.into());
                keys_and_values(member, texts);
            }
        }
        _ => texts.push(value_text(value)),
    }
}

/// Joins a part's folded texts with line breaks. Folding removes line breaks, so no match spans two texts.
pub fn folded(run: &Run, number: StepNumber, part: Part, forms: Forms) -> String {
    let (texts, mut folded) = (texts(run, number, part, forms), String::new());
    let mut previous = "";
    for text in texts.iter().filter(|text| !text.is_empty()) {
        // Whatever matches a key or a value matches `key: value` too, so they would only enlarge the index.
        let is_key = previous.strip_prefix(&**text).is_some_and(|rest| rest.starts_with(": "));
        if is_key || previous.strip_suffix(&**text).is_some_and(|start| start.ends_with(": ")) {
            continue;
        }
        previous = text;
        if folded.is_empty() {
            folded.push('\n');
        }
        text::fold_into(text, &mut folded);
        folded.push('\n');
    }
    folded
}

pub fn tool_tag(tool: &str) -> String {
    format!("tool:{tool}")
}

pub fn actor_tag(actor: &str) -> String {
    format!("actor:{actor}")
}

pub fn tags(step: &Step) -> impl Iterator<Item = String> {
    let tools = step.calls.iter().map(|call| tool_tag(&call.tool));
    let unread = (!crate::ingest::unread(step).is_empty()).then(|| UNREAD_TAG.to_owned());
    let error = step.has_error().then(|| ERROR_TAG.to_owned());
    let mut results = step.calls.iter().filter_map(|call| call.result.as_ref()).chain(&step.observations);
    let order = std::iter::once_with(move || results.any(|result| orders::is_addressed(result)));
    let order = order.filter(|&is_addressed| is_addressed).map(|_| ORDER_TAG.to_owned());
    tools.chain(names(step).map(actor_tag)).chain(error).chain(unread).chain(order)
}

/// What `actor:` finds a step by. `Planner (thought)` is also found as `Planner`.
fn names(step: &Step) -> impl Iterator<Item = &str> {
    let given = step.speaker.iter().chain(&step.sub_agent).map(String::as_str);
    let names = given.flat_map(|name| [Some(name), name.split_once(" (").map(|(start, _)| start)]).flatten();
    // An agent that is called `User` must not pass for the user.
    let is_role = |name: &str| {
        [Actor::System, Actor::User, Actor::Agent].iter().any(|actor| text::fold(name).trim() == actor.name())
    };
    names.filter(move |name| name.len() <= LONGEST_NAME && !is_role(name)).chain([step.actor.name()])
}
