//! Cuts a step into the passages that a reader tells apart, such as its words, a call and its result.

use serde_json::Value;

use super::{Block, Style, diffs, fold_mark, plain, readable, span};
use crate::config::Tone;
use crate::model::{Actor, Call, Step, value_text};
use crate::text;

/// A folded style keeps this much of each text, and this many calls, results, notes and changes.
const FOLDED_BYTES: usize = 4_000;
const FOLDED_ITEMS: usize = 12;
const SETTINGS: [&str; 6] = ["timeout", "workdir", "cwd", "yield_time", "max_output", "duration"];
/// A longer argument gets rows of its own.
const INLINE_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A system message.
    Prompt,
    /// What the user says, or what the agent says back with no call.
    Turn,
    Message,
    Reasoning,
    Call,
    /// The lists and records given to a call that changes nothing, such as a plan.
    Records,
    /// Arguments that the step's diff or reasoning shows too.
    Payload,
    Result,
    Error,
    Note,
    Change,
    Diff,
    /// Stepsight's own words, or a rater's.
    Remark,
}

#[derive(Clone)]
pub struct Passage {
    pub kind: Kind,
    /// This is empty if the blocks say what they are.
    pub title: String,
    pub blocks: Vec<Block>,
    /// So many letters at its start are Stepsight's own, such as the speaker's name.
    pub lead: usize,
}

impl Passage {
    pub fn untitled(kind: Kind, blocks: Vec<Block>) -> Self {
        Self { kind, title: String::new(), blocks, lead: 0 }
    }

    /// Its text as it is shown, before it is wrapped.
    pub fn text(&self) -> String {
        itertools::join(self.blocks.iter().map(|block| plain(&block.spans)), "\n")
    }

    pub fn remark(tone: Tone, text: &str) -> Self {
        Self::untitled(Kind::Remark, vec![Block::new(tone, text)])
    }
}

/// A step's content, without its changes. Details that the steps `before` had too are left out.
pub fn of_step(step: &Step, before: &[Step], style: Style) -> Vec<Passage> {
    let titled = |kind, title: &str, text: &str| {
        (!text.trim().is_empty()).then(|| Passage {
            kind,
            title: title.to_owned(),
            blocks: body(kind, text, style),
            lead: 0,
        })
    };
    let is_turn = step.calls.is_empty()
        && step.sub_agent.is_none()
        && (step.actor == Actor::User || step.speaker.is_none());
    let message = match step.actor {
        Actor::System => Kind::Prompt,
        _ if is_turn => Kind::Turn,
        _ => Kind::Message,
    };
    let mut passages = Vec::from_iter(titled(Kind::Reasoning, "Reasoning", &step.reasoning));
    if step.reasoning_withheld && (!before.iter().any(|own| own.reasoning_withheld) || step.size() == 0) {
        passages.push(Passage::remark(Tone::Muted, "The provider withheld the reasoning."));
    }
    passages.extend(titled(message, "Message", &step.message));
    for call in first(&step.calls, style) {
        let earlier = before.iter().flat_map(|own| &own.calls).rfind(|own| own.tool == call.tool);
        passages.extend(of_call(call, earlier, step, style));
        let (kind, title) = if call.error { (Kind::Error, "✗ Error") } else { (Kind::Result, "Result") };
        let empty = || Passage {
            kind,
            title: title.to_owned(),
            blocks: vec![Block::new(Tone::Muted, "(empty)")],
            lead: 0,
        };
        passages.extend(call.result.as_ref().map(|result| titled(kind, title, result).unwrap_or_else(empty)));
    }
    passages.extend(first(&step.observations, style).filter_map(|text| titled(Kind::Result, "Result", text)));
    passages.extend(first(&step.notes, style).filter_map(|note| titled(Kind::Note, &note.title, &note.text)));
    if passages.is_empty() {
        passages.push(Passage::remark(Tone::Muted, "This step is empty in the trace."));
    }
    passages
}

pub fn of_changes(step: &Step, style: Style) -> Vec<Passage> {
    let parts = |change| {
        [(Kind::Change, vec![diffs::heading(change)]), (Kind::Diff, diffs::of_change(change, style))]
    };
    let parts = first(&step.changes, style).flat_map(parts).filter(|(_, blocks)| !blocks.is_empty());
    parts.map(|(kind, blocks)| Passage::untitled(kind, blocks)).collect()
}

fn first<T>(items: &[T], style: Style) -> impl Iterator<Item = &T> {
    items.iter().take(if style.is_folded { FOLDED_ITEMS } else { usize::MAX })
}

fn body(kind: Kind, whole: &str, style: Style) -> Vec<Block> {
    let text = if style.is_folded { &whole[..whole.floor_char_boundary(FOLDED_BYTES)] } else { whole };
    let tone = match kind {
        Kind::Reasoning => Tone::Reasoning,
        Kind::Call | Kind::Records | Kind::Payload => Tone::Code,
        Kind::Prompt | Kind::Note => Tone::Muted,
        _ => Tone::Text,
    };
    let mut blocks = match kind {
        _ if style.is_raw => vec![Block::new(tone, text)],
        Kind::Prompt | Kind::Turn | Kind::Message | Kind::Reasoning => readable::prose(text, tone),
        _ => readable::data(text, tone),
    };
    blocks.extend(match whole.len() - text.len() {
        0 => None,
        rest @ ..1_000_000 => Some(fold_mark(&format!("{:.1} kB more", rest as f64 / 1e3))),
        rest => Some(fold_mark(&format!("{:.1} MB more", rest as f64 / 1e6))),
    });
    blocks
}

/// The tool and its short arguments share a paragraph, and long arguments follow it.
fn of_call(call: &Call, earlier: Option<&Call>, step: &Step, style: Style) -> Vec<Passage> {
    let has_diff = !style.is_raw && step.changes.iter().any(|change| change.has_file_diff());
    let values = || call.arguments.as_object().into_iter().flat_map(|members| members.values());
    let is_reasoning =
        !step.reasoning.is_empty() && values().all(|value| value.as_str() == Some(&step.reasoning));
    let command = call.command().filter(|_| !style.is_raw);
    let (mut head, mut script, mut long) =
        (vec![span(Tone::Accent, format!("● {}", call.tool))], None, Vec::new());
    let (kind, tone) = (
        if (has_diff && command.is_none()) || is_reasoning { Kind::Payload } else { Kind::Call },
        Tone::Code,
    );
    let (mut short, intent) = (Vec::new(), command.and_then(|_| call.intent()));
    match &call.arguments {
        Value::Null => {}
        Value::Object(members) if !style.is_raw => {
            for (key, value) in members.iter().filter(|(key, _)| command.is_none_or(|(own, _)| own != *key)) {
                // A command's time limit and folder seldom change.
                let is_setting =
                    (command.is_some() || has_diff) && SETTINGS.iter().any(|name| key.contains(name));
                match (inline(value), value.as_str()) {
                    _ if is_setting && earlier.is_some_and(|earlier| earlier.arguments[key] == *value) => {}
                    (Some(text), _) if intent.as_ref() == Some(&text) => {
                        head.push(span(Tone::Text, format!("  {text}")))
                    }
                    (Some(text), _) => short.extend([
                        span(Tone::Muted, format!("  {key}: ")),
                        span(if command.is_some() { Tone::Muted } else { tone }, text),
                    ]),
                    (None, Some(text)) => long.extend(keyed(key, body(kind, text, style))),
                    (None, None) => {
                        long.extend(body(kind, &serde_json::json!({key: value}).to_string(), style))
                    }
                }
            }
        }
        other => match inline(other) {
            Some(text) => short.push(span(tone, format!("  {text}"))),
            None => long.extend(body(kind, &value_text(other), style)),
        },
    }
    if let Some((key, code)) = command {
        let mut lines = body(Kind::Call, code.trim_end(), Style { is_raw: true, ..style });
        lines[0].spans.insert(0, span(Tone::Muted, if key == "code" { "" } else { "$ " }));
        if head.len() == 1 && lines.len() == 1 && (key != "code" || !code.trim_end().contains('\n')) {
            head.push(span(Tone::Text, " "));
            head.append(&mut lines[0].spans);
        } else {
            lines[0].hang = text::width(lines[0].spans[0].text());
            script = Some(lines);
        }
    }
    head.append(&mut short);
    let mut blocks = vec![Block::hanging(2, head)];
    blocks.extend(script.into_iter().flatten().map(indented));
    let long = long.into_iter().map(indented).collect::<Vec<_>>();
    let is_records =
        step.changes.is_empty() && values().all(|value| !value.is_string() || inline(value).is_some());
    let kind = if is_records && call.arguments.is_object() { Kind::Records } else { kind };
    let long = (!long.is_empty()).then(|| Passage::untitled(kind, long));
    [Passage { lead: 1, ..Passage::untitled(Kind::Call, blocks) }].into_iter().chain(long).collect()
}

fn indented(block: Block) -> Block {
    Block { indent: block.indent + 2, ..block }
}

fn inline(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) if text.len() > INLINE_BYTES => return None,
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::Array(items) if items.len() > INLINE_BYTES => return None,
        other => Some(other.to_string()).filter(|json| !json.contains('\\'))?,
    };
    (text::width(&text) <= INLINE_BYTES && !text.contains('\n')).then_some(text)
}

/// One line follows its key, and several stand under it.
fn keyed(key: &str, mut blocks: Vec<Block>) -> Vec<Block> {
    let key = span(Tone::Muted, format!("{key}: "));
    match &mut blocks[..] {
        [only] if only.spans.iter().all(|span| !span.text().contains('\n')) => {
            only.spans.insert(0, key);
            only.hang = 2;
            blocks
        }
        _ => [Block::of(vec![key])].into_iter().chain(blocks.into_iter().map(indented)).collect(),
    }
}
