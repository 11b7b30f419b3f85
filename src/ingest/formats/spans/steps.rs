//! Joins the messages of a trace's spans into steps. A call can show in a model's reply, as a tool span, and again in
//! every later input, and counts once.

use std::cmp::Reverse;

use super::conventions;
use super::payload::{Execution, IS_TEXT_PROMPT};
use super::span::Span;
use crate::ingest::dialects::piece::Piece;
use crate::ingest::prelude::*;
use crate::ingest::words::Texts;

const CALL_BLOCKS: [&str; 5] = ["tool_use", "server_tool_use", "mcp_tool_use", "toolCall", "tool_call"];

/// What a reply comes to, in whichever dialect it was recorded.
#[derive(Default)]
pub struct Said {
    text: String,
    pub calls: Vec<(String, Value)>,
    pub has_ids: bool,
}

impl Said {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.calls.is_empty()
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.calls == other.calls && (!self.calls.is_empty() || self.text == other.text)
    }
}

pub fn said(messages: &[Value]) -> Said {
    let mut said = Said::default();
    for (step, ids) in messages.iter().flat_map(usual_messages).filter_map(|message| alone(&message)) {
        said.text.push_str(step.message.trim());
        said.calls.extend(step.calls.into_iter().map(|call| (call.tool, call.arguments)));
        said.has_ids |= ids.iter().any(|id| !id.is_empty());
    }
    said
}

fn usual_messages(original: &Value) -> Vec<Value> {
    let message = |piece: Piece<'_>| match piece {
        Piece::Message(item) if item["role"].is_null() && item["type"].text().ends_with("_output") => {
            Some(json!({
                "role": "tool", "tool_call_id": item["call_id"], "content": item["output"], "is_error": item["status"] == "failed",
            }))
        }
        Piece::Message(message) => Some(misplaced_calls(&message).unwrap_or_else(|| message.into_owned())),
        Piece::Instructions(text) => Some(json!({"role": "system", "content": text})),
        Piece::Note(..) => None,
    };
    usual::pieces(original).into_iter().filter_map(message).collect()
}

/// Koog writes a model's calls as the content of a tool's message.
fn misplaced_calls(message: &Value) -> Option<Value> {
    let may_hold_calls = message["role"] == "tool" && message["tool_call_id"].is_null();
    let calls = may_hold_calls.then(|| decoded(&message["content"]))?;
    calls[0]["function"]
        .has(&["name", "arguments"])
        .then(|| json!({"role": "assistant", "tool_calls": calls}))
}

fn actor(message: &Value) -> Option<Actor> {
    if conventions::is_item(message) { Some(Actor::Agent) } else { transcript::actor(message["role"].text()) }
}

/// Reads an agent's message without the results in it, and gives the ids of its calls too.
fn alone(message: &Value) -> Option<(Step, Vec<String>)> {
    if actor(message) != Some(Actor::Agent) {
        return None;
    }
    let mut message = message.clone();
    if let Some(Value::Array(blocks)) = message.get_mut("content") {
        blocks.retain(|block| !is_result_block(block));
    }
    let mut transcript = Transcript::of_structured_calls();
    messages::add(&mut transcript, &message, None);
    let listed = decoded(&message["tool_calls"]);
    let blocks =
        message["content"].items().iter().filter(|block| CALL_BLOCKS.contains(&block["type"].text()));
    let calls = blocks.chain(listed.one_or_many()).chain(responses::is_call(&message).then_some(&message));
    let ids = calls.map(|call| call.first_of(&["call_id", "id"]).name().unwrap_or_default());
    Some((transcript.steps.pop()?, ids.collect()))
}

/// A result as a message gives it.
struct Heard {
    id: String,
    text: String,
    failed: bool,
}

fn results_in(message: &Value) -> Vec<Heard> {
    let heard = |id: &Value, own: &Value| Heard {
        id: id.name().unwrap_or_default(),
        text: content::text(&own["content"]),
        failed: own["is_error"] == true,
    };
    let blocks = message["content"].one_or_many().iter().filter(|block| is_result_block(block));
    let mut results = blocks.map(|block| heard(&block["tool_use_id"], block)).collect_vec();
    if results.is_empty() && actor(message).is_none() {
        results.push(heard(&message["tool_call_id"], message));
    }
    results
}

/// A call for which a tool span, or a result in a message, may still come.
struct Open {
    index: CallIndex,
    id: String,
    scope: Option<usize>,
    has_span: bool,
    is_heard: bool,
    /// Its result came in the same output as the call, so its span may still follow.
    is_told: bool,
}

#[derive(Default)]
pub struct Builder {
    pub transcript: Transcript,
    /// The tool within which the spans that are being added run.
    pub scope: Option<usize>,
    /// Counts how often each message has stood in one input.
    prompts: HashMap<Hash64, usize>,
    /// The latest input, with how often each message stands in it.
    latest_input: (Vec<Value>, HashMap<Hash64, usize>),
    text_prompt: String,
    open: Vec<Open>,
    has_replies: bool,
    /// The latest model call was recorded without its reply, so the tool spans that follow are its calls.
    silent_step: Option<(usize, Option<usize>)>,
}

impl Builder {
    pub fn new() -> Self {
        Self { transcript: Transcript::of_structured_calls(), ..Self::default() }
    }

    /// Returns the first step of the reply.
    pub fn add_model_call(&mut self, span: &Span<'_>, input: Vec<Value>, output: &[Value]) -> usize {
        // A span around a whole agent may return what it was given, too.
        let is_request = |message: &Value| usual::gist(message)[0][0] == Actor::User.name();
        let request = input.iter().rfind(|message| output.len() > 1 && is_request(message)).map(usual::gist);
        let repeated = request.and_then(|request| output.iter().rposition(|own| usual::gist(own) == request));
        let loose = self.add_input(input);
        let first = self.add_reply(span, &output[repeated.map_or(0, |at| at + 1)..]);
        if let Some(cause) = &span.failure {
            self.transcript.steps[first].note("The model request failed", cause);
        }
        self.silent_step = output.is_empty().then_some((first, self.scope));
        // With no tool span, a result can be an event on the span that asked for it.
        for heard in loose {
            let is_own = |open: &Open| !heard.id.is_empty() && open.id == heard.id && open.index.0 >= first;
            if self.open.iter().any(is_own) {
                self.hear(&heard, false);
            } else if !heard.text.is_empty() {
                self.transcript.steps[first].note(unread::EARLIER_RESULT, heard.text);
            }
        }
        first
    }

    /// Adds the messages that no earlier input held. The results that fit no call are noted.
    pub fn add_request(&mut self, input: Vec<Value>) {
        for heard in self.add_input(input) {
            self.transcript.note(unread::EARLIER_RESULT.into(), &heard.text.into());
        }
    }

    fn add_input(&mut self, input: Vec<Value>) -> Vec<Heard> {
        // Most inputs are the one before and a little more, so only that is looked at.
        let (earlier, mut counts) = std::mem::take(&mut self.latest_input);
        let known = if input.starts_with(&earlier) { earlier.len() } else { 0 };
        if known == 0 {
            counts.clear();
        }
        let all = input[known..].iter().flat_map(|original| {
            let sources = [Some(original)].into_iter().chain(std::iter::repeat(None));
            usual_messages(original).into_iter().zip(sources)
        });
        let all = all.collect_vec();
        let is_request =
            |message: &Value| actor(message) == Some(Actor::User) && results_in(message).is_empty();
        let last_request = all.iter().rposition(|(message, _)| is_request(message));
        let mut loose = Vec::new();
        for (at, (message, original)) in all.iter().enumerate() {
            let key = match actor(message) {
                Some(Actor::Agent) => Hash64::of_values([message]),
                Some(actor) => {
                    Hash64::of_values([&json!([actor.name(), content::text(&message["content"])])])
                }
                None => messages::hash(message),
            };
            let count = *counts.entry(key).and_modify(|count| *count += 1).or_insert(1);
            if count <= self.prompts.get(&key).copied().unwrap_or(0) {
                continue;
            }
            self.prompts.insert(key, count);
            loose.extend(results_in(message).into_iter().filter(|heard| !self.hear(heard, false)));
            match actor(message) {
                Some(Actor::Agent) => self.add_earlier_reply(message, Some(at) < last_request),
                Some(actor) => self.add_prompt(actor, message, original.unwrap_or(message)),
                None => {}
            }
        }
        self.latest_input = (input, counts);
        loose
    }

    /// Calls that were made in an earlier trace count there.
    fn add_earlier_reply(&mut self, message: &Value, is_before_request: bool) {
        let Some((own, _)) = alone(message) else { return };
        let steps = || self.transcript.steps.iter().rev().filter(|step| step.actor == Actor::Agent);
        let is_made = |call: &Call| {
            steps()
                .flat_map(|step| &step.calls)
                .any(|made| made.tool == call.tool && made.arguments == call.arguments)
        };
        // Agents put a few words around a reply when they repeat it.
        let text = own.message.trim();
        let is_repeated =
            |step: &Step| step.message.len() * 4 > text.len() * 3 && text.contains(step.message.trim());
        let is_said = text.is_empty() || steps().any(is_repeated);
        let has_other_calls = !own.calls.iter().all(is_made);
        if !self.has_replies || if has_other_calls { is_before_request } else { !is_said } {
            self.transcript.note(unread::EARLIER_REPLY.into(), message);
        }
    }

    fn add_prompt(&mut self, actor: Actor, message: &Value, original: &Value) {
        let (_, own) = transcript::split_results(message["content"].one_or_many());
        let own: Value = own.into_iter().cloned().collect();
        let text = content::text(&own);
        if message[IS_TEXT_PROMPT] == true {
            let earlier = std::mem::replace(&mut self.text_prompt, text.clone());
            if let Some(more) = text.strip_prefix(&earlier).filter(|more| more.starts_with('\n'))
                && let Some(step) = self.transcript.steps.last_mut()
            {
                return step.note("Added to the prompt", more.trim());
            }
        }
        let is_waiting =
            |open: &Open| self.transcript.steps[open.index.0].calls[open.index.1].result.is_none();
        if actor == Actor::User && text_calls::is_result(&text) && self.open.iter().any(is_waiting) {
            let heard = Heard { id: String::new(), text: text.clone(), failed: false };
            if self.hear(&heard, false) {
                return;
            }
        }
        if !own.items().is_empty() {
            unknown_blocks::note(self.transcript.say(actor, original, None, text), &own);
        }
    }

    /// Some libraries split one reply into a message for each part, and an agent's span holds many replies.
    pub fn add_reply(&mut self, span: &Span<'_>, output: &[Value]) -> usize {
        let first = self.transcript.begin(Actor::Agent, &json!([span.id, span.name]), None);
        let mut current = Some(first);
        for (number, message) in output.iter().flat_map(usual_messages).enumerate() {
            self.has_replies = true;
            if let Some((own, ids)) = alone(&message) {
                let begin =
                    || self.transcript.begin(Actor::Agent, &json!([span.id, span.name, number]), None);
                let at = *current.get_or_insert_with(begin);
                self.merge(at, own, ids);
            } else {
                current = current.filter(|at| *at == first && self.is_blank(first));
                actor(&message).into_iter().for_each(|actor| self.add_prompt(actor, &message, &message));
            }
            for heard in results_in(&message) {
                if !self.hear(&heard, true) {
                    self.transcript.steps[first].observations.push(heard.text);
                }
            }
        }
        first
    }

    fn is_blank(&self, at: usize) -> bool {
        let step = &self.transcript.steps[at];
        step.message.is_empty() && step.calls.is_empty()
    }

    fn merge(&mut self, at: usize, own: Step, ids: Vec<String>) {
        let step = &mut self.transcript.steps[at];
        content::append(&mut step.reasoning, &own.reasoning);
        content::append(&mut step.message, &own.message);
        step.reasoning_withheld |= own.reasoning_withheld;
        step.tokens = step.tokens.or(own.tokens);
        step.notes.extend(own.notes);
        for (call, id) in own.calls.into_iter().zip(ids.into_iter().chain(std::iter::repeat(String::new()))) {
            let (index, is_told) = ((at, step.calls.len()), call.result.is_some());
            self.open.push(Open { index, id, scope: self.scope, has_span: false, is_heard: false, is_told });
            step.calls.push(call);
        }
    }

    /// Takes over the steps of a conversation that one span holds whole.
    pub fn adopt(&mut self, steps: Vec<Step>) {
        for (at, step) in steps.iter().enumerate() {
            self.open.extend(step.calls.iter().enumerate().map(|(number, call)| Open {
                index: (at, number),
                id: String::new(),
                scope: None,
                has_span: false,
                is_heard: false,
                is_told: call.result.is_some(),
            }));
        }
        self.transcript.steps = steps;
    }

    /// Gives a result in a message to its call, and tells whether there was one. A tool span's result stands.
    fn hear(&mut self, heard: &Heard, is_told: bool) -> bool {
        let rank = |open: &Open| {
            let (step, number) = open.index;
            let result = self.transcript.steps[step].calls[number].result.as_ref();
            let by_id = !heard.id.is_empty() && open.id == heard.id;
            let by_order = (open.id.is_empty() || heard.id.is_empty()) && open.scope == self.scope;
            let is_same = result == Some(&heard.text);
            let fits = by_id || (by_order && (is_same || !open.is_told));
            (fits && !open.is_heard).then_some((by_id, step, is_same, Reverse(number)))
        };
        let best = self.open.iter().enumerate().filter_map(|(at, open)| Some((rank(open)?, at))).max();
        let Some((_, at)) = best else { return false };
        let open = &mut self.open[at];
        (open.is_heard, open.is_told) = (!is_told, open.is_told || is_told);
        let index = open.index;
        // A span that comes after its result was passed on is known only by its id.
        if open.is_heard && (open.has_span || open.id.is_empty()) {
            self.open.remove(at);
        }
        let call = self.transcript.call(index);
        call.error |= heard.failed;
        let mut known = Texts::default();
        known.add(call.result.get_or_insert_with(|| heard.text.clone()));
        if !known.hold(&heard.text) {
            self.transcript.steps[index.0].note("The result as the model was given it", &heard.text);
        }
        true
    }

    /// Finds the call that a tool span ran, and tells whether its id or its arguments make that sure.
    pub fn caller(&self, tool: &str, execution: &Execution) -> Option<(usize, bool)> {
        let rank = |open: &Open| {
            let (step, number) = open.index;
            let asked = &self.transcript.steps[step].calls[number];
            let is_same_tool =
                asked.tool == tool || (tool.starts_with("handoff") && asked.tool.starts_with("transfer_to"));
            let by_id = !execution.id.is_empty() && open.id == execution.id;
            let fits = !open.has_span && (by_id || (is_same_tool && !open.is_heard));
            fits.then(|| (by_id, asked.arguments == execution.arguments, step, Reverse(number)))
        };
        let ranks = self.open.iter().enumerate().filter_map(|(at, open)| Some((rank(open)?, at)));
        ranks.max().map(|((by_id, by_arguments, ..), at)| (at, by_id || by_arguments))
    }

    pub fn add_tool(&mut self, span: &Span<'_>, execution: Execution) {
        let at = self.caller(span.tool(), &execution).map(|(at, _)| at).unwrap_or_else(|| {
            let silent = self.silent_step.filter(|(_, scope)| *scope == self.scope).map(|(step, _)| step);
            let step = silent
                .unwrap_or_else(|| self.transcript.begin(Actor::Agent, &json!([span.id, span.name]), None));
            let call =
                Call { tool: span.tool().into(), arguments: execution.arguments.clone(), ..Call::default() };
            self.merge(step, Step { calls: vec![call], ..Step::default() }, vec![execution.id.clone()]);
            self.open.len() - 1
        });
        let open = &mut self.open[at];
        open.has_span = true;
        if !execution.id.is_empty() && execution.id == open.id {
            take_changes(&mut self.transcript.steps[open.index.0], open.index.1, &execution.arguments);
        }
        let call = self.transcript.call(open.index);
        // Equal calls cannot be told apart by their spans, so the result beside a call stands.
        if !open.is_told {
            call.result = execution.result.or(call.result.take());
        }
        call.error |= execution.failed;
        if open.is_heard {
            self.open.remove(at);
        }
    }
}

/// Shows a call as it was made, where an approver changed one of its texts. A text that was only cut short is no change.
fn take_changes(step: &mut Step, number: usize, made: &Value) {
    let call = &mut step.calls[number];
    let is_changed = |(key, own): &(&String, &Value)| {
        let texts = call.arguments[key].as_str().zip(own.as_str());
        texts.is_some_and(|(asked, own)| match own.strip_suffix("...") {
            Some(start) => !asked.starts_with(start),
            None => asked.trim() != own.trim(),
        })
    };
    let changes = made.members().filter(is_changed).collect_vec();
    if !changes.is_empty() {
        let asked = format!("{} {}", call.tool, call.arguments);
        changes.into_iter().for_each(|(key, own)| call.arguments[key] = own.clone());
        step.note(unread::CHANGED_CALL, asked);
    }
}
