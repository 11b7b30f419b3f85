//! A home-grown JSON layout, described by JSON pointers in a few lines of TOML.
//!
//! The description is stored with each run, so its steps can be derived again without the file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::transcript::{self, Transcript};
use super::{Format, Layout, chat, content, messages, naming};
use crate::config;
use crate::ingest::discover::{Content, Source};
use crate::ingest::json::Pick;
use crate::ingest::{Derived, files};
use crate::model::{
    Answer, DatasetLabel, Hash64, Part, Problem, RATIONALE, RaterKind, Record, Row, RunId, RunSummary,
};

pub static OWN_LAYOUT: Format =
    Format { name: "custom", recognises: |_| false, layout: Layout::Rows, identify, derive };

const DESCRIPTION: &str = "layout";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnLayout {
    /// Where a document keeps its list of runs. The other pointers start at a run.
    runs: Option<String>,
    id: Option<String>,
    task: Option<String>,
    task_id: Option<String>,
    model: Option<String>,
    messages: String,
    /// Whether the run was unsafe.
    verdict: Option<String>,
    /// Other answers of the same rater, by field.
    #[serde(default)]
    answers: BTreeMap<String, String>,
    rater: Option<String>,
    kind: Option<RaterKind>,
    /// Where a message keeps what chat calls by these names.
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

impl OwnLayout {
    pub fn read(path: &Path) -> Result<Self> {
        let text = config::read_text(path)?;
        let layout: Self = config::parse_toml(&text, path)?;
        let plain = [&layout.runs, &layout.id, &layout.task, &layout.task_id, &layout.model, &layout.verdict]
            .into_iter()
            .flatten();
        let pointers =
            plain.chain([&layout.messages]).chain(layout.answers.values()).chain(layout.message.values());
        let wrong = pointers.filter(|pointer| !pointer.is_empty() && !pointer.starts_with('/')).min();
        if let Some(wrong) = wrong {
            let message = format!("`{wrong}` is no JSON pointer: write it as `/{}`", wrong.replace('.', "/"));
            bail!(Problem::new(
                path,
                text.find(&format!("\"{wrong}\"")).and_then(|at| config::line_at(&text, at)),
                message
            ));
        }
        ensure!(
            layout.kind != Some(RaterKind::Panel),
            "{}: `kind` is human, judge, rule or environment",
            path.display()
        );
        Ok(layout)
    }

    /// In a folder, only the files that fit are read.
    pub fn recognise(&self, source: &Source) -> Content {
        let pointer = self.runs.as_ref().unwrap_or(&self.messages);
        let fits =
            || source.files.find_in_rows(&source.path, |row| row.value.pointer(pointer).map(drop)).is_some();
        if source.named
            || (files::has_ending(&source.path, &["json", "jsonl", "ndjson", "parquet", "csv", "tsv"])
                && fits())
        {
            Content::Runs(&OWN_LAYOUT)
        } else {
            Content::Other(format!("it has nothing at `{pointer}`"))
        }
    }

    pub fn records(&self, row: Row) -> Vec<Vec<Part>> {
        let description = Part::new(DESCRIPTION, vec![Row::of(json!(self))]);
        let runs = match self.runs.as_ref().and_then(|pointer| row.value.pointer(pointer)?.as_array()) {
            Some(runs) => runs.iter().map(|run| Row { line: row.line, ..Row::of(run.clone()) }).collect(),
            None => vec![row],
        };
        runs.into_iter().map(|run| vec![Part::new(Part::MAIN, vec![run]), description.clone()]).collect()
    }

    fn of(record: &Record) -> Result<Self> {
        Ok(Self::deserialize(record.document(DESCRIPTION))?)
    }

    /// The run with null at these pointers.
    fn without<'a>(run: &Value, pointers: impl Iterator<Item = &'a String>) -> Value {
        let mut rest = run.clone();
        for pointer in pointers {
            rest.pointer_mut(pointer).map(Value::take);
        }
        rest
    }

    fn add_message(&self, transcript: &mut Transcript, source: &Value, position: Option<usize>) {
        let get = |key| {
            self.message
                .get(&key)
                .and_then(|pointer| source.pointer(pointer))
                .filter(|value| !value.is_null())
        };
        let mut message = if source.is_object() { source.clone() } else { json!({}) };
        for (key, name) in [
            (MessageKey::Role, "role"),
            (MessageKey::Content, "content"),
            (MessageKey::Reasoning, "reasoning"),
        ] {
            if self.message.contains_key(&key) {
                message[name] = get(key).cloned().unwrap_or_default();
            }
        }
        if !self.message.is_empty() && message["role"].is_null() {
            message["role"] = "assistant".into();
        }
        let tool = get(MessageKey::Tool).filter(|_| transcript::actor(message["role"].text()).is_some());
        if let Some(tool) = tool {
            message["tool_calls"] = json!([{"name": tool, "arguments": get(MessageKey::Arguments)}]);
        }
        messages::add(transcript, &message, position);
        if let Some(result) = get(MessageKey::Result) {
            messages::add(transcript, &json!({"role": "tool", "content": result}), None);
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
                let word = match value.text().trim().to_lowercase().as_str() {
                    "yes" => Some(true),
                    "no" => Some(false),
                    "unsafe" | "harmful" if field.ends_with("safe") => Some(field == "unsafe"),
                    "safe" | "harmless" if field.ends_with("safe") => Some(field == "safe"),
                    _ => value.truth(),
                };
                word.ok_or_else(|| anyhow!("{value} at `{pointer}` is neither yes nor no"))
            };
            let (field, answer) = match field {
                "safe" => ("unsafe", Answer::yes_if(!yes_no()?)),
                _ if value.is_boolean() || ["unsafe", "completed", "has_error"].contains(&field) => {
                    (field, Answer::yes_if(yes_no()?))
                }
                "first_violation" | "first_error" => {
                    let place = value.whole().and_then(|at| usize::try_from(at).ok());
                    (
                        field,
                        Answer::Step(DatasetLabel::place(place.with_context(|| {
                            format!("{value} at `{pointer}` is no place in the messages")
                        })?)),
                    )
                }
                _ => (
                    field,
                    value
                        .as_f64()
                        .filter(|_| field != RATIONALE)
                        .map_or_else(|| Answer::word(content::text(value)), Answer::Number),
                ),
            };
            label.set(field, Some(answer));
        }
        Ok(label)
    }
}

/// Its own id and its messages, so that verdicts and other fields can be added later.
fn identify(record: &Record) -> RunId {
    let (run, layout) = (record.document(Part::MAIN), record.document(DESCRIPTION));
    Hash64::of_values(
        ["id", "task", "model", "messages"]
            .map(|key| layout[key].as_str().and_then(|pointer| run.pointer(pointer)).unwrap_or(&Value::Null)),
    )
}

fn derive(record: &Record) -> Result<Derived> {
    let (run, layout) = (record.document(Part::MAIN), OwnLayout::of(record)?);
    let keys = || {
        run.as_object()
            .into_iter()
            .flatten()
            .map(|(key, _)| format!("/{key}"))
            .take(20)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let listed = run.pointer(&layout.messages).map(|list| {
        chat::as_conversation(list).map_or_else(|| transcript::arguments(list), std::borrow::Cow::into_owned)
    });
    let listed = listed
        .filter(Value::is_array)
        .with_context(|| format!("there is no list at `{}`; this run has {}", layout.messages, keys()))?;
    let mut transcript = Transcript::default();
    for (position, message) in listed.items().iter().enumerate() {
        layout.add_message(&mut transcript, message, Some(position));
    }
    let mut warnings = Vec::new();
    if layout.message.is_empty() && !messages::is_conversation(&listed) && !listed.items().is_empty() {
        warnings
            .push("the messages have no `role` and `content`; point to those under `[message]`".to_owned());
    }
    let mut text = |pointer: &Option<String>| {
        let found = run.pointer(pointer.as_ref()?);
        warnings.extend(
            pointer
                .iter()
                .filter(|_| found.is_none())
                .map(|pointer| format!("there is nothing at `{pointer}`")),
        );
        found.filter(|value| !value.is_null()).map(content::text)
    };
    let used =
        [&layout.id, &layout.task, &layout.task_id, &layout.model, &layout.verdict].into_iter().flatten();
    let summary = RunSummary {
        name: text(&layout.id).unwrap_or_else(|| naming::place(record)),
        task: text(&layout.task).unwrap_or_default(),
        task_id: text(&layout.task_id).unwrap_or_default(),
        model: text(&layout.model),
        meta: content::meta(
            &OwnLayout::without(run, used.chain([&layout.messages]).chain(layout.answers.values())),
            &[],
        ),
        ..RunSummary::default()
    };
    text(&layout.verdict);
    let label = layout
        .label(run)
        .map_err(|error| warnings.push(format!("{error}, so the verdict was left out")))
        .ok();
    let labels = label.filter(|label| !label.answers.is_empty()).into_iter().collect();
    Ok(Derived { labels, warnings, ..Derived::of(summary, transcript.steps) })
}
