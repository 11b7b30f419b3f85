//! Rewrites the messages of Cline and of its forks, such as Roo Code. Their harness speaks as the user: one message
//! holds results, reminders, the state of the editor and what the user said.

use serde_json::{Value, json};

use super::content;
use super::piece::{self, Piece};
use crate::ingest::io::json::Pick;

pub const ENVIRONMENT: &str = "<environment_details>";
const REMINDERS: [&str; 5] =
    ["# task_progress", "# TODO LIST", "# Todo List", "[TASK RESUMPTION]", "[ERROR] You did not use a tool"];
/// These stand in for a result, with no heading.
const SKIPPED: [&str; 2] = ["Skipping tool [", "Tool ["];
/// A sentence on where the command ran may come before these.
const BAD_EXITS: [&str; 2] = ["Command execution was not successful", "Command failed with exit code"];
const FAILURES: [&str; 7] = [
    "The user denied this operation",
    "The tool execution failed",
    "Missing value for required parameter",
    "Unable to apply diff",
    "Error",
    r#"{"status":"denied""#,
    r#"{"status":"error""#,
];
/// The user answers these tools. In any other result, a tag for the user's words is only text.
const ASKING_TOOLS: [&str; 4] =
    ["attempt_completion", "ask_followup_question", "plan_mode_respond", "plan_mode_response"];
const USER_TAGS: [&str; 4] = ["task", "user_message", "feedback", "answer"];
const USER_OPENINGS: [&str; 3] = ["<user_message>", "New instructions for task", "New message to respond to"];

pub fn is_message(message: &Value) -> bool {
    is_from_harness(message) || (message["ts"].is_number() && message["content"].is_array())
}

pub fn is_from_harness(message: &Value) -> bool {
    let is_own = |text: &str| text.starts_with(ENVIRONMENT) || heading(text).is_some();
    message["role"] == "user" && message["content"].one_or_many().iter().map(text_of).any(is_own)
}

fn text_of(block: &Value) -> &str {
    block.as_str().unwrap_or_else(|| block["text"].text())
}

/// Splits `[tool for 'x'] Result: body` into the tool and the body.
fn heading(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('[')?;
    let (tool, rest) =
        inside.split_at(inside.find(|letter: char| !letter.is_alphanumeric() && letter != '_')?);
    let is_heading =
        !tool.is_empty() && content::starts_with_any(rest, &["] Result:", " for ", " to ", " in "]);
    let (_, body) = is_heading.then(|| rest.split_once("] Result:"))??;
    Some((tool, body.trim_start_matches(['\n', ' '])))
}

/// A text without the heading or the tag with a mode that the harness put on it.
pub fn bare(text: &str) -> &str {
    heading(text).map(|(_, body)| body).or_else(|| Some(with_mode(text)?.0)).unwrap_or(text)
}

fn with_mode(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix("<user_input ")?.split_once('>')?.1.rsplit_once("</user_input>")
}

pub fn pieces(message: &Value) -> Vec<Piece<'static>> {
    let mut own = message.clone();
    let Some(members) = own.as_object_mut() else { return Vec::new() };
    let [time, model, metrics] =
        ["ts", "modelInfo", "metrics"].map(|key| members.shift_remove(key).unwrap_or_default());
    let fields = [
        ("timestamp", time),
        ("model", model.first_of(&["modelId", "id"]).clone()),
        ("usage", usage(&metrics)),
    ];
    members.extend(
        fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.into(), value)),
    );
    if message["isSummary"] == true || message["isTruncationMarker"] == true {
        own["role"] = "system".into();
    }
    if own["role"] == "user" { user_pieces(own, is_from_harness(message)) } else { vec![Piece::of(own)] }
}

fn usage(metrics: &Value) -> Value {
    let tokens = &metrics["tokens"];
    if !tokens.is_object() {
        return metrics.clone();
    }
    json!({"input": tokens["prompt"], "cacheRead": tokens["cached"], "output": tokens["completion"]})
}

fn user_pieces(mut message: Value, is_from_harness: bool) -> Vec<Piece<'static>> {
    let (mut results, mut said, mut notes) = (Vec::<Outcome>::new(), Vec::new(), Vec::new());
    for block in message["content"].take().one_or_many() {
        let text = text_of(block).trim_start();
        if text.starts_with(ENVIRONMENT) {
            notes.push(Piece::Note("State of the editor", text.into()));
        } else if content::starts_with_any(text, &REMINDERS) && !text.contains("<user_message>") {
            notes.push(Piece::Note("Reminder", text.into()));
        } else if let Some(result) = Outcome::of(block) {
            results.push(result);
        } else if let Some(open) = results.last_mut().filter(|open| open.goes_on_with(text)) {
            content::append(&mut open.text, &content::part_text(block));
        } else {
            let words =
                (is_from_harness || text.starts_with("<user_input ")).then(|| unwrapped(text)).flatten();
            if let Some(rest) = text.strip_prefix("<user_input mode=\"") {
                message["mode"] = rest.split('"').next().into();
            }
            said.push(words.map_or_else(|| block.clone(), |words| piece::text(&words.into())));
        }
    }
    said.splice(..0, results.iter().filter_map(Outcome::answer).map(|words| piece::text(&words.into())));
    let mut pieces: Vec<Piece<'_>> = results.into_iter().map(Outcome::into_piece).collect();
    if !said.is_empty() || (pieces.is_empty() && notes.is_empty()) {
        message["content"] = said.into();
        pieces.push(Piece::of(message));
    }
    pieces.extend(notes);
    pieces
}

/// The user's words without the tag that they start with.
fn unwrapped(text: &str) -> Option<String> {
    let (words, rest) =
        USER_TAGS.iter().find_map(|tag| content::leading_element(text, tag)).or_else(|| with_mode(text))?;
    Some(format!("{}{}", words.trim(), rest.trim_end()))
}

/// The result of one call. Without an id, results come in the order of their calls.
struct Outcome {
    id: Value,
    tool: String,
    text: String,
    is_error: bool,
}

impl Outcome {
    fn of(block: &Value) -> Option<Self> {
        let has_id = block["type"] == "tool_result" && block.has(&["tool_use_id"]);
        let whole = if has_id { content::text(&block["content"]) } else { text_of(block).to_owned() };
        let is_skipped = content::starts_with_any(&whole, &SKIPPED);
        let (tool, text) = heading(&whole).or((has_id || is_skipped).then_some(("", &whole)))?;
        // A call of several commands or files has a result for each.
        let each = block["content"].items();
        let have_all_failed = !each.is_empty() && each.iter().all(|one| one["success"] == false);
        let is_error = is_skipped || have_all_failed || block["is_error"] == true;
        Some(Self { id: block["tool_use_id"].clone(), tool: tool.into(), text: text.into(), is_error })
    }

    fn goes_on_with(&self, text: &str) -> bool {
        self.id.is_null() && (self.text.is_empty() || !content::starts_with_any(text, &USER_OPENINGS))
    }

    fn answer(&self) -> Option<&str> {
        let inside =
            |tag: &&str| self.text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"));
        let (words, _) =
            ASKING_TOOLS.contains(&self.tool.as_str()).then(|| USER_TAGS.iter().find_map(inside))??;
        Some(words.trim())
    }

    fn into_piece(self) -> Piece<'static> {
        let is_blocked = self.text.starts_with("Access to ") && self.text.contains("ignore file settings");
        let has_bad_status =
            self.text.lines().take(2).any(|line| BAD_EXITS.iter().any(|sign| line.contains(sign)));
        let is_error =
            self.is_error || is_blocked || has_bad_status || content::starts_with_any(&self.text, &FAILURES);
        Piece::of(
            json!({"role": "tool", "tool_call_id": self.id, "name": self.tool, "content": self.text, "is_error": is_error}),
        )
    }
}
