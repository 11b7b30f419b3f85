//! A transcript holds the steps of a run while they are built, and the calls that still wait for their results.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;

use super::{content, unknown_blocks};
use crate::ingest::io::json::{Pick, decoded};
use crate::ingest::unread;
use crate::model::{Actor, Call, Hash64, Note, SourcePosition, Step, value_text};

/// A call is found by the index of its step, and its index within that step.
pub type CallIndex = (usize, usize);

/// Tells what a message became.
pub enum Added {
    Step(usize),
    /// The message was a result. Its call is given if one was found.
    Result(Option<CallIndex>),
}

#[derive(Default)]
pub struct Transcript {
    pub steps: Vec<Step>,
    /// Calls wait here under their ids, which are reused and can be empty.
    waiting: HashMap<String, Vec<CallIndex>>,
    latest_caller: Option<usize>,
    /// The last step is a reply that no result has followed yet, so more of it may come.
    is_reply_open: bool,
    /// The last step is being put together from Responses items.
    pub is_reply_of_items: bool,
    /// The log records every call as such, so a call that a reply only spells out never ran.
    pub has_structured_calls: bool,
    /// These notes came before the first step, and go onto it.
    early_notes: Vec<Note>,
    instructions: String,
}

impl Transcript {
    pub fn of_structured_calls() -> Self {
        Self { has_structured_calls: true, ..Self::default() }
    }

    /// Starts a step from the source's `original` value, and returns its index.
    pub fn begin(&mut self, actor: Actor, original: &Value, position: Option<SourcePosition>) -> usize {
        let notes = std::mem::take(&mut self.early_notes);
        self.steps.push(Step { actor, notes, fingerprint: Hash64::of_values([original]), ..Step::default() });
        (self.is_reply_open, self.is_reply_of_items) = (actor == Actor::Agent, false);
        self.continue_at(self.steps.len() - 1, position)
    }

    /// Starts a step that is only this message.
    pub fn say(
        &mut self,
        actor: Actor,
        original: &Value,
        position: Option<SourcePosition>,
        message: String,
    ) -> &mut Step {
        let at = self.begin(actor, original, position);
        self.steps[at].message = message;
        &mut self.steps[at]
    }

    /// Adds a system prompt that each request repeats, unless it is the one before.
    pub fn instruct(&mut self, instructions: &str) {
        if self.instructions != instructions {
            instructions.clone_into(&mut self.instructions);
            self.say(Actor::System, &instructions.into(), None, instructions.to_owned());
        }
    }

    pub fn continue_at(&mut self, step: usize, position: Option<SourcePosition>) -> usize {
        self.add_position(step, position);
        step
    }

    pub fn open_reply(&self) -> Option<usize> {
        if self.is_reply_open { self.steps.len().checked_sub(1) } else { None }
    }

    /// Goes on with the open reply, or starts one.
    pub fn join_reply(&mut self, original: &Value, position: Option<SourcePosition>) -> usize {
        match self.open_reply() {
            Some(step) => self.continue_at(step, position),
            None => self.begin(Actor::Agent, original, position),
        }
    }

    pub fn close_reply(&mut self) {
        self.is_reply_open = false;
    }

    pub fn awaits_result(&self) -> bool {
        self.steps.last().is_some_and(|step| step.calls.iter().any(|call| call.result.is_none()))
    }

    pub fn call(&mut self, (step, call): CallIndex) -> &mut Call {
        &mut self.steps[step].calls[call]
    }

    /// Keeps a record that is no step, on the latest step.
    pub fn note(&mut self, title: String, value: &Value) {
        let notes = self.steps.last_mut().map_or(&mut self.early_notes, |step| &mut step.notes);
        notes.push(Note { title, text: value_text(value).into_owned() });
    }

    pub fn note_unknown(&mut self, record: &Value) {
        self.note(unread::UNKNOWN_RECORD.into(), record);
    }

    pub fn add_position(&mut self, step: usize, position: Option<SourcePosition>) {
        self.steps[step].positions.extend(position);
    }

    pub fn add_call(&mut self, step: usize, id: &Value, tool: &str, arguments: Value) {
        let calls = &mut self.steps[step].calls;
        self.waiting.entry(id.name().unwrap_or_default()).or_default().push((step, calls.len()));
        calls.push(Call { tool: tool.into(), arguments, ..Call::default() });
        self.latest_caller = self.latest_caller.max(Some(step));
    }

    /// Gives a result to the latest unanswered call of its id, else by order. A result with no
    /// call stays on the latest step.
    pub fn add_result(&mut self, id: &Value, tool: &str, result: String, error: bool) -> Option<CallIndex> {
        self.close_reply();
        let id = id.name();
        let by_id = id.as_ref().and_then(|id| self.take_waiting(id));
        let answered =
            by_id.or_else(|| if id.is_some() { self.take_waiting("") } else { self.next_in_order(tool) });
        if let Some(answered) = answered {
            let call = self.call(answered);
            (call.result, call.error) = (Some(result), error);
        } else {
            let latest = self.steps.len().checked_sub(1);
            let step = latest.unwrap_or_else(|| self.begin(Actor::System, &Value::Null, None));
            self.steps[step].observations.push(result);
        }
        answered
    }

    fn take_waiting(&mut self, id: &str) -> Option<CallIndex> {
        let waiting = self.waiting.get_mut(id)?;
        loop {
            let (latest, _) = *waiting.last()?;
            let (step, call) =
                waiting.remove(waiting.partition_point(|(step, _)| *step < latest).min(waiting.len() - 1));
            if self.steps[step].calls[call].result.is_none() {
                return Some((step, call));
            }
        }
    }

    pub fn next_in_order(&self, tool: &str) -> Option<CallIndex> {
        let step = self.latest_caller?;
        let mut open = self.steps[step].calls.iter().enumerate().filter(|(_, call)| call.result.is_none());
        let (call, _) = open.clone().find(|(_, call)| call.tool == tool).or_else(|| open.next())?;
        Some((step, call))
    }

    /// Adds one content block, in OpenAI's or Anthropic's dialect, to a step.
    pub fn add_block(&mut self, step: usize, block: &Value) {
        match block["type"].text() {
            "thinking" | "reasoning" | "redacted_thinking" => {
                let keys = ["thinking", "text", "value", "reasoning", "content", "summary"];
                let keys = if block["redacted"] == true { &["summary"][..] } else { &keys[..] };
                let thought = block.first_of(keys).text();
                self.steps[step].reasoning_withheld |= thought.is_empty();
                content::append(&mut self.steps[step].reasoning, thought);
            }
            "tool_use" | "server_tool_use" | "mcp_tool_use" | "toolCall" => {
                let arguments = decoded(block.first_of(&["input", "arguments"]));
                self.add_call(step, &block["id"], block["name"].text(), arguments);
                // Inspect keeps the result of a call that the provider ran in the same block.
                if block.has(&["result"])
                    && let Some(call) = self.steps[step].calls.last_mut()
                {
                    call.result = Some(content::text(block.first_of(&["error", "result"])));
                    call.error = !block.first_of(&["error"]).is_null();
                }
            }
            "tool_call" => {
                let call = if block["value"].is_string() { decoded(&block["value"]) } else { block.clone() };
                self.add_chat_call(step, &call);
            }
            _ if is_result_block(block) => _ = self.add_result_block(block),
            _ => {
                content::append(&mut self.steps[step].message, &content::part_text(block));
                unknown_blocks::note(&mut self.steps[step], block);
            }
        }
    }

    pub fn add_chat_call(&mut self, step: usize, call: &Value) {
        let function = if call["function"].is_object() { &call["function"] } else { call };
        let function = if call["custom"].is_object() { &call["custom"] } else { function };
        let tool = function.first_of(&["name", "function"]).text();
        let arguments = decoded(function.first_of(&["arguments", "args", "input", "parameters"]));
        self.add_call(step, call.first_of(&["id", "call_id"]), tool, arguments);
    }

    pub fn add_result_block(&mut self, block: &Value) -> Option<CallIndex> {
        let text = content::text(&block["content"]);
        self.add_result(&block["tool_use_id"], "", text, block["is_error"] == true)
    }
}

pub fn actor(role: &str) -> Option<Actor> {
    match role.trim().to_lowercase().as_str() {
        "assistant" | "model" | "agent" | "ai" | "gpt" | "chatgpt" | "bot" => Some(Actor::Agent),
        "user" | "human" => Some(Actor::User),
        "system" | "developer" => Some(Actor::System),
        _ => None,
    }
}

/// Only an agent calls tools. Of any other step, nobody can say who spoke.
pub fn mark_unknown_role(step: &mut Step, role: &Value) {
    step.actor = if step.calls.is_empty() { Actor::System } else { Actor::Agent };
    step.speaker = step.speaker.take().or_else(|| role.name());
    step.note(unread::UNKNOWN_ROLE, role.to_string());
}

/// Some formats name the agent in every run. That tells steps apart only if another agent speaks too.
pub fn unname_lone_agent(steps: &mut [Step]) {
    if steps.iter().filter(|step| step.actor == Actor::Agent).map(Step::who).all_equal() {
        steps.iter_mut().filter(|step| step.actor == Actor::Agent).for_each(|step| step.speaker = None);
    }
}

/// Gives the blocks that are results, and then the others.
pub fn split_results(blocks: &[Value]) -> (Vec<&Value>, Vec<&Value>) {
    blocks.iter().partition(|block| is_result_block(block))
}

pub fn is_result_block(block: &Value) -> bool {
    block["type"].text().ends_with("tool_result")
}
