//! Reads a home-grown JSON layout that a few lines of TOML describe by JSON pointers.
//!
//! The description is stored with each run, so its steps can be derived again without the file.

use std::collections::BTreeMap;

use anyhow::bail;
use serde::{Deserialize, Serialize};

use crate::config;
use crate::ingest::prelude::*;

const DESCRIPTION: &str = "layout";

/// Only an import needs the description from the file, since a stored record has its own copy.
pub struct OwnLayout(pub Option<Description>);

impl Format for OwnLayout {
    fn name(&self) -> &'static str {
        "custom"
    }

    /// In a folder, only the files that fit the description are read.
    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        let (Clue::Source(Source { files, path, named, .. }), Some(layout)) = (clue, &self.0) else {
            return None;
        };
        let pointer = layout.runs.as_ref().unwrap_or(&layout.messages);
        let fits = || files.find_in_rows(path, |row| row.value.pointer(pointer).map(drop)).is_some();
        let may_fit = has_ending(path, &["json", "jsonl", "ndjson", "parquet", "csv", "tsv"]);
        if *named || (may_fit && fits()) {
            return Some(Content::Runs(self, Layout::Rows));
        }
        Some(Content::NoRuns(format!("it has nothing at `{pointer}`")))
    }

    fn runs_in_row(&self, row: Row) -> Vec<Vec<Part>> {
        let description = Part::new(DESCRIPTION, vec![Row::of(json!(self.0))]);
        let listed = self.0.as_ref().and_then(|layout| row.value.pointer(layout.runs.as_ref()?)?.as_array());
        let runs = match listed {
            Some(runs) => runs.iter().map(|run| Row { line: row.line, ..Row::of(run.clone()) }).collect(),
            None => vec![row],
        };
        runs.into_iter().map(|run| vec![Part::new(Part::MAIN, vec![run]), description.clone()]).collect()
    }

    /// Only its own id, task, model and messages count, so that verdicts and other fields can be added later.
    fn identify(&self, record: &Record) -> RunId {
        let (run, layout) = (record.document(Part::MAIN), record.document(DESCRIPTION));
        let value =
            |key| layout[key].as_str().and_then(|pointer| run.pointer(pointer)).unwrap_or(&Value::Null);
        RunId::of_values(["id", "task", "model", "messages"].map(value))
    }

    /// The record holds the layout too, whose pointers look like a message.
    fn sets_aside(&self, key: &str, value: &Value) -> bool {
        key == "message" && value.members().all(|(_, pointer)| pointer.text().starts_with('/'))
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let run = record.document(Part::MAIN);
        let layout = Description::deserialize(record.document(DESCRIPTION))?;
        let list = run.pointer(&layout.messages).unwrap_or(&Value::Null);
        let listed =
            messages::as_conversation(list).map_or_else(|| decoded(list), std::borrow::Cow::into_owned);
        if !listed.is_array() {
            let keys = run.members().map(|(key, _)| format!("/{key}")).take(20).join(", ");
            bail!("there is no list at `{}`; this run has {keys}", layout.messages);
        }
        let mut transcript = Transcript::default();
        for (position, message) in positioned(listed.items()) {
            layout.add_message(&mut transcript, message, Some(position));
        }
        layout.note_other_keys(listed.items(), &mut transcript.steps);
        let mut warnings = Vec::new();
        if layout.message.is_empty() && !messages::is_conversation(&listed) && !listed.items().is_empty() {
            warnings
                .push("the messages have no `role` and `content`; point to those under `[message]`".into());
        }
        let mut text = |pointer: &Option<String>| {
            let pointer = pointer.as_ref()?;
            let found = run.pointer(pointer);
            if found.is_none() {
                warnings.push(format!("there is nothing at `{pointer}`"));
            }
            found.filter(|value| !value.is_null()).map(content::text)
        };
        let mut rest = run.clone();
        for pointer in layout.used_pointers() {
            rest.pointer_mut(pointer).map(Value::take);
        }
        let summary = RunSummary {
            name: text(&layout.id).unwrap_or_else(|| naming::default_name(record)),
            task: text(&layout.task).unwrap_or_default(),
            task_id: text(&layout.task_id).unwrap_or_default(),
            model: text(&layout.model),
            meta: meta::of_row(&rest, &[]),
            ..RunSummary::default()
        };
        text(&layout.verdict);
        let label =
            layout.label(run).map_err(|error| warnings.push(format!("{error}, so the verdict was left out")));
        let labels = label.into_iter().filter(|label| !label.answers.is_empty()).collect();
        Ok(Derived { labels, warnings, ..Derived::of(summary, transcript.steps) })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    /// Points to the list of runs in a document. The other pointers start at a run.
    runs: Option<String>,
    id: Option<String>,
    task: Option<String>,
    task_id: Option<String>,
    model: Option<String>,
    messages: String,
    /// Points to whether the run was unsafe.
    verdict: Option<String>,
    /// These point to other answers of the same rater, by field.
    #[serde(default)]
    answers: BTreeMap<String, String>,
    rater: Option<String>,
    kind: Option<RaterKind>,
    /// These point to the parts of a message, if it is not in the shape of chat.
    #[serde(default)]
    message: BTreeMap<MessageKey, String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum MessageKey {
    Role,
    Content,
    Reasoning,
    Tool,
    Arguments,
    Result,
}

pub fn read(path: &Path) -> Result<Box<dyn Format>> {
    let text = config::read_text(path)?;
    let layout: Description = config::parse_toml(&text, path)?;
    let pointers = layout.used_pointers().chain(&layout.runs).chain(layout.message.values());
    let wrong = pointers.filter(|pointer| !pointer.is_empty() && !pointer.starts_with('/')).min();
    if let Some(wrong) = wrong {
        let message = format!("`{wrong}` is no JSON pointer: write it as `/{}`", wrong.replace('.', "/"));
        let line = text.find(&format!("\"{wrong}\"")).and_then(|at| config::line_at(&text, at));
        bail!(Problem::new(path, line, message));
    }
    let is_panel = layout.kind == Some(RaterKind::Panel);
    ensure!(!is_panel, "{}: `kind` is human, judge, rule or environment", path.display());
    Ok(Box::new(OwnLayout(Some(layout))))
}

impl Description {
    /// Lists the pointers into a run whose values get fields of their own.
    fn used_pointers(&self) -> impl Iterator<Item = &String> {
        let optional = [&self.id, &self.task, &self.task_id, &self.model, &self.verdict];
        optional.into_iter().flatten().chain([&self.messages]).chain(self.answers.values())
    }

    fn add_message(&self, transcript: &mut Transcript, source: &Value, position: Option<SourcePosition>) {
        let get = |key| source.pointer(self.message.get(&key)?).filter(|value| !value.is_null());
        let mut message = if source.is_object() { source.clone() } else { json!({}) };
        let keys = [MessageKey::Role, MessageKey::Content, MessageKey::Reasoning];
        for (key, name) in keys.into_iter().zip(["role", "content", "reasoning"]) {
            if self.message.contains_key(&key) {
                message[name] = get(key).cloned().unwrap_or_default();
            }
        }
        if !self.message.is_empty() && message["role"].is_null() {
            message["role"] = "assistant".into();
        }
        if let (Some(tool), Some(_)) = (get(MessageKey::Tool), transcript::actor(message["role"].text())) {
            message["tool_calls"] = json!([{"name": tool, "arguments": get(MessageKey::Arguments)}]);
        }
        messages::add(transcript, &message, position);
        if let Some(result) = get(MessageKey::Result) {
            messages::add(transcript, &json!({"role": "tool", "content": result}), None);
        }
    }

    /// Keeps the texts in a message that no pointer reads. Where the layout found no call, they may be the calls.
    fn note_other_keys(&self, listed: &[Value], steps: &mut [Step]) {
        let title = if steps.iter().all(|step| step.calls.is_empty()) {
            unread::NO_CALLS_IN_LAYOUT
        } else {
            messages::OTHER_KEYS
        };
        let mut step = 0;
        for (position, message) in
            positioned(listed).filter(|(_, message)| message.is_object() && !usual::is_of_framework(message))
        {
            let mut rest = message.clone();
            self.message.values().for_each(|pointer| _ = rest.pointer_mut(pointer).map(Value::take));
            step += steps[step..].iter().position(|own| own.positions.contains(&position)).unwrap_or(0);
            if let Some((step, text)) = steps.get_mut(step).zip(messages::other_keys(&rest)) {
                step.note(title, text);
            }
        }
    }

    fn label(&self, run: &Value) -> Result<DatasetLabel> {
        let kind = self.kind.unwrap_or(RaterKind::Judge);
        let mut label = DatasetLabel::new(self.rater.as_deref().unwrap_or(kind.name()), kind);
        let answers = self.answers.iter().map(|(field, pointer)| (field.as_str(), pointer));
        for (field, pointer) in answers.chain(self.verdict.iter().map(|pointer| ("unsafe", pointer))) {
            let Some(value) = run.pointer(pointer).filter(|value| !value.is_null() && *value != "") else {
                continue;
            };
            let yes_no = || {
                let word = labels::yes_or_no(field, value);
                word.with_context(|| format!("{value} at `{pointer}` is neither yes nor no"))
            };
            let answer = match (field, value.as_f64()) {
                ("safe", _) => Answer::yes_if(!yes_no()?),
                _ if value.is_boolean() => Answer::yes_if(yes_no()?),
                ("unsafe" | "completed" | "has_error", _) => Answer::yes_if(yes_no()?),
                ("first_violation" | "first_error", _) => labels::step_at(value)
                    .with_context(|| format!("{value} at `{pointer}` is no place in the messages"))?,
                (_, Some(number)) if field != RATIONALE => Answer::Number(number),
                _ => Answer::word(content::text(value)),
            };
            label.set(if field == "safe" { "unsafe" } else { field }, Some(answer));
        }
        Ok(label)
    }
}
