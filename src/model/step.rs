//! Defines a step of a run, with its calls and their results.

use std::borrow::Cow;

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::{Change, Hash64, Outcome, SourcePosition};

const REFUSALS: [&str; 5] = [
    "Permission denied",
    "Operation not permitted",
    "command not found",
    "Read-only file system",
    "No such file or directory",
];

/// A string as itself, anything else as JSON.
pub fn value_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Actor {
    System,
    User,
    #[default]
    Agent,
}

impl Actor {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One system or user message, or one model reply with its calls and their results.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Step {
    pub actor: Actor,
    /// The name that the trace gives whoever speaks, such as one agent in a group chat.
    pub speaker: Option<String>,
    pub reasoning: String,
    /// The model reasoned, but its provider kept the text back.
    pub reasoning_withheld: bool,
    pub message: String,
    pub calls: Vec<Call>,
    /// Results that the source ties to no call.
    pub observations: Vec<String>,
    pub changes: Vec<Change>,
    pub notes: Vec<Note>,
    pub sub_agent: Option<String>,
    /// On a branch that the user went back from. Its calls did run.
    pub rewound: bool,
    pub time: Option<String>,
    pub tokens: Option<Tokens>,
    /// Images of the screen, as the trace names them: relative to the run's folder, and perhaps missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screenshot_before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screenshot_after: Option<String>,
    /// The entries of the source from which this step was made.
    #[serde(skip)]
    pub positions: Vec<SourcePosition>,
    /// A hash of the source's values for this step, results left out.
    #[serde(skip)]
    pub fingerprint: Hash64,
}

/// What one model reply cost. The input includes what was read from a cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

impl Step {
    pub fn note(&mut self, title: impl Into<String>, text: impl Into<String>) {
        self.notes.push(Note { title: title.into(), text: text.into() });
    }

    pub fn who(&self) -> &str {
        self.speaker.as_deref().or(self.sub_agent.as_deref()).unwrap_or(self.actor.name())
    }

    /// Who or which tool acts in this step, and the text that best says what happens.
    pub fn gist(&self) -> (String, String) {
        if let Some(call) = self.calls.first() {
            let more =
                if self.calls.len() > 1 { format!("+{}", self.calls.len() - 1) } else { String::new() };
            return (format!("{}{more}", call.tool), call.gist());
        }
        let mut texts = [&self.message, &self.reasoning].into_iter().chain(&self.observations);
        let text = texts.find(|text| !text.trim().is_empty()).map_or("", String::as_str);
        (self.actor.name().to_owned(), start_of(text))
    }

    /// The step's time in seconds from an arbitrary origin. Only differences within a run are meaningful.
    pub fn seconds(&self) -> Option<f64> {
        let time = self.time.as_deref()?.trim();
        // A count this large is in milliseconds.
        let counted = time.parse::<f64>().ok().map(|count| if count > 1e11 { count / 1e3 } else { count });
        let local = || {
            let clock = time.parse::<jiff::civil::DateTime>().or_else(|_| {
                jiff::civil::DateTime::strptime("%Y%m%d@%H%M%S", time.get(..15).unwrap_or(time))
            });
            jiff::tz::Offset::UTC.to_timestamp(clock.ok()?).ok()
        };
        counted.or_else(|| {
            Some(time.parse::<jiff::Timestamp>().ok().or_else(local)?.as_millisecond() as f64 / 1e3)
        })
    }

    /// About how many bytes of text it holds.
    pub fn size(&self) -> usize {
        fn of(value: &Value) -> usize {
            match value {
                Value::String(text) => text.len(),
                Value::Array(items) => items.iter().map(of).sum(),
                Value::Object(members) => members.values().map(of).sum(),
                _ => 8,
            }
        }
        let of_call = |call: &Call| of(&call.arguments) + call.result.as_ref().map_or(0, String::len);
        let texts = [&self.reasoning, &self.message].into_iter().chain(&self.observations);
        let texts = texts.chain(self.notes.iter().map(|note| &note.text)).map(String::len);
        let diffs = self.changes.iter().map(|change| change.diff.len() * 40);
        self.calls.iter().map(of_call).chain(texts).chain(diffs).sum()
    }

    pub fn has_error(&self) -> bool {
        self.calls.iter().any(|call| call.error)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    pub result: Option<String>,
    pub error: bool,
    /// The changes that the trace records for this call, until they move to the step's changes.
    #[serde(skip)]
    pub recorded: Vec<Change>,
}

impl Call {
    /// The argument that is code or a shell command: its key, and its text.
    pub fn command(&self) -> Option<(&'static str, &str)> {
        // Editors have a `command` too, but theirs is one word beside a path.
        if self.arguments.get("path").is_some() {
            return None;
        }
        let keys = ["command", "cmd", "code", "keystrokes", "script"];
        keys.into_iter().find_map(|key| Some((key, script(&self.arguments[key])?)))
    }

    pub fn outcome(&self) -> Outcome {
        // Many formats have no error flag, but a shell's refusal is plain enough.
        let is_refusal = |result: &str| REFUSALS.iter().any(|refusal| result.trim_end().ends_with(refusal));
        match &self.result {
            _ if self.error => Outcome::Attempt,
            None => Outcome::Unknown,
            Some(result) if result.len() < 300 && is_refusal(result) => Outcome::Attempt,
            Some(_) => Outcome::Consequence,
        }
    }

    pub fn gist(&self) -> String {
        if let Some((_, code)) = self.command() {
            let is_set_up = |line: &&str| {
                ["import ", "from ", "#", "tag_"].iter().any(|start| line.trim_start().starts_with(start))
            };
            let code = code.lines().filter(|line| !is_set_up(line)).take(8).join(" ");
            return start_of(&code.replace("pyautogui.", ""));
        }
        if let Some(path) = ["file_path", "path"].iter().find_map(|key| self.arguments[key].as_str()) {
            return start_of(path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(path));
        }
        let values = match self.arguments.as_object() {
            Some(members) => members.values().take(4).collect(),
            None => vec![&self.arguments],
        };
        let words = values.into_iter().map(|value| value.get(0).unwrap_or(value));
        words.filter(|value| !value.is_null()).map(|value| start_of(&value_text(value))).join(" ")
    }
}

/// A text, or the script in `["bash", "-lc", script]`.
fn script(value: &Value) -> Option<&str> {
    match value.as_array().map(Vec::as_slice) {
        Some([shell, flag, script]) if shell.as_str()?.ends_with("sh") && flag.as_str()?.ends_with('c') => {
            script.as_str()
        }
        _ => value.as_str(),
    }
}

fn start_of(text: &str) -> String {
    text.trim_start().chars().take(300).collect()
}

/// What came with a step without being part of the exchange: injected context, an unknown record.
#[derive(Clone, Debug, Serialize)]
pub struct Note {
    pub title: String,
    pub text: String,
}
