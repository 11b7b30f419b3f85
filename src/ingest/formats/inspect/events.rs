//! Gives the steps of an Inspect sample, whose `messages` and `events` tell the same story.
//! The messages give the steps and the events their times, tokens and state, unless only the events
//! have every reply.

use std::collections::VecDeque;

use super::control::{self, Reply, Turn};
use crate::ingest::prelude::*;

pub struct Sample<'a> {
    source: &'a Value,
    events: Vec<Event<'a>>,
}

struct Event<'a> {
    value: &'a Value,
    scope: Scope<'a>,
}

#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    scorer: Option<&'a str>,
    /// The event happens within this tool or handoff.
    tool: Option<&'a str>,
    agent: Option<&'a str>,
}

impl<'a> Scope<'a> {
    fn within(self, span: &'a Value) -> Self {
        match span["type"].text() {
            "scorer" | "scorers" => Self { scorer: Some(span["name"].text()), ..self },
            "tool" | "handoff" | "subtask" => Self { tool: Some(span["name"].text()), agent: None, ..self },
            "agent" => Self { agent: span["name"].as_str(), ..self },
            _ => self,
        }
    }
}

pub fn judging_scorers<'a>(sample: &Sample<'a>) -> Vec<&'a str> {
    let model_calls = sample.events.iter().filter(|event| event.value["event"] == "model");
    model_calls.filter_map(|event| event.scope.scorer).collect()
}

/// Old logs mark scopes with `step` events, and nest a tool's events within it.
fn list_events<'a>(listed: &'a Value, outer: Scope<'a>, events: &mut Vec<Event<'a>>) {
    let (mut spans, mut current): (HashMap<&str, Scope<'_>>, _) = (HashMap::new(), outer);
    for value in listed.items() {
        let of = |key: &str| spans.get(value[key].text()).copied().unwrap_or(current);
        let scope = of("span_id");
        match value["event"].text() {
            "span_begin" => drop(spans.insert(value["id"].text(), of("parent_id").within(value))),
            "step" => current = if value["action"] == "begin" { outer.within(value) } else { outer },
            _ => events.push(Event { value, scope }),
        }
        let tool = Some(value.first_of(&["function", "name"]).text());
        list_events(&value["events"], Scope { tool, agent: None, ..scope }, events);
    }
}

fn reply_of(event: &Value) -> &Value {
    &event["output"]["choices"][0]["message"]
}

/// Tells one message from another, in logs from before messages had ids too.
fn key(message: &Value) -> Hash64 {
    let calls: Value = message["tool_calls"].items().iter().map(|call| call["id"].clone()).collect();
    match message["id"].name() {
        Some(_) => Hash64::of_values([&message["id"]]),
        None if !calls.items().is_empty() => Hash64::of_values([&calls]),
        None => messages::hash(message),
    }
}

impl<'a> Sample<'a> {
    pub fn new(source: &'a Value) -> Self {
        let mut events = Vec::new();
        let listed = source.get("events").unwrap_or(&source["transcript"]["events"]);
        list_events(listed, Scope::default(), &mut events);
        Self { source, events }
    }

    /// Replaces each reference to an attachment, once.
    pub fn resolved(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => {
                let attached =
                    text.strip_prefix("attachment://").and_then(|hash| self.source["attachments"].get(hash));
                let older = || self.source["transcript"]["content"].get(text.strip_prefix("tc://")?);
                attached.or_else(older).unwrap_or(value).clone()
            }
            Value::Array(items) => items.iter().map(|item| self.resolved(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, inner)| (key, self.resolved(inner))).collect()
            }
            _ => value.clone(),
        }
    }

    fn agent_events(&self) -> impl Iterator<Item = &Event<'a>> {
        // No span marks a control protocol's monitor, but it alone is given no tools.
        let is_control = control::is_control(self.source);
        let is_monitor = move |event: &Value| {
            is_control && event["event"] == "model" && event["tools"].as_array().is_some_and(Vec::is_empty)
        };
        self.events.iter().filter(move |Event { value, scope }| {
            scope.scorer.is_none() && value["role"] != "grader" && !is_monitor(value)
        })
    }

    fn model_events(&self) -> impl Iterator<Item = &Event<'a>> {
        self.agent_events().filter(|event| event.value["event"] == "model")
    }

    /// In a Petri audit, `messages` is the auditor's side. The run is the target's.
    pub fn is_audit(&self) -> bool {
        self.model_events().any(|event| event.value["role"] == "target")
    }

    pub fn first_model(&self) -> Option<String> {
        let is_audit = self.is_audit();
        self.model_events().find(|event| !is_audit || event.value["role"] == "target")?.value["model"].name()
    }

    /// The turns of a ControlArena sample. Empty if its messages were never written.
    pub fn control_turns(&self) -> Vec<Turn> {
        let tools = self.agent_events().filter(|event| event.value["event"] == "tool");
        let tools: HashMap<&str, &Value> =
            tools.map(|event| (event.value["id"].text(), event.value)).collect();
        let listed = self.resolved(&self.source["messages"]);
        if listed.items().iter().all(|message| message["role"] != "assistant") {
            return Vec::new();
        }
        let reply = |event: &Event<'_>| {
            let message = self.resolved(reply_of(event.value));
            // An editor may keep a call's id, so only the same arguments show that this very call ran.
            let ran = |call: &Value| {
                let tool = tools.get(call["id"].text())?;
                (self.resolved(&tool["arguments"]) == call["arguments"]).then(|| self.result_of(tool))
            };
            let results = message["tool_calls"].items().iter().filter_map(ran).collect();
            message["tool_calls"].items().first()?;
            Some(Reply { message, role: event.value["role"].name(), results })
        };
        control::turns(listed.items(), self.model_events().filter_map(reply).collect())
    }

    /// A tool's event as a message.
    fn result_of(&self, event: &Value) -> Value {
        let (id, result, error) = (&event["id"], &event["result"], &event["error"]);
        self.resolved(&json!({"role": "tool", "tool_call_id": id, "content": result, "error": error}))
    }

    /// A ControlArena sample is told by its `turns`.
    pub fn steps(&self, turns: &[Turn]) -> Vec<Step> {
        let mut builder = Builder { transcript: Transcript::of_structured_calls(), ..Builder::default() };
        let mut trusted = Vec::new();
        for Turn { message, position, is_trusted, .. } in turns {
            trusted.extend(is_trusted.then_some(builder.transcript.steps.len()));
            builder.add(message, *position);
        }
        if turns.is_empty() {
            self.tell(&mut builder);
        }
        self.add_details(&mut builder);
        let mut steps = builder.transcript.steps;
        transcript::unname_lone_agent(&mut steps);
        // A protocol's spans are named after its parts, and not after whoever speaks.
        for (at, step) in steps.iter_mut().enumerate().filter(|_| !turns.is_empty()) {
            step.speaker = trusted.contains(&at).then(|| "trusted".to_owned());
        }
        steps
    }

    fn tell(&self, builder: &mut Builder) {
        let listed = self.resolved(&self.source["messages"]);
        let call_ids = |reply: &Value| {
            reply["tool_calls"].items().iter().filter_map(|call| call["id"].name()).collect_vec()
        };
        let known_calls: HashSet<String> = listed.items().iter().flat_map(call_ids).collect();
        let mut made_calls = self.model_events().flat_map(|event| call_ids(reply_of(event.value)));
        let lacks_calls = made_calls.any(|id| !known_calls.contains(&id));
        let has_reply = listed.items().iter().any(|message| message["role"] == "assistant");
        let was_compacted = self.events.iter().any(|event| event.value["event"] == "compaction");
        let has_all = !lacks_calls && !self.is_audit() && !was_compacted && has_reply;
        if has_all || self.model_events().next().is_none() {
            for (position, message) in positioned(listed.items()) {
                builder.add(message, Some(position));
            }
        } else {
            self.rebuild(builder);
        }
    }

    /// The input of a model event repeats the history, so only what is new in it is taken.
    fn rebuild(&self, builder: &mut Builder) {
        let is_audit = self.is_audit();
        let pool = self.source["events_data"].get("messages").unwrap_or(&self.source["message_pool"]).items();
        let mut is_taken = vec![false; pool.len()];
        for Event { value, scope } in self.agent_events() {
            let known_steps = builder.transcript.steps.len();
            if value["event"] == "tool" && !is_audit {
                builder.add(&self.result_of(value), None);
            } else if value["event"] == "model" && (!is_audit || value["role"] == "target") {
                let index = |bound: &Value| bound.as_u64().map_or(0, |at| at.min(pool.len() as u64) as usize);
                let pooled =
                    value["input_refs"].items().iter().flat_map(|range| index(&range[0])..index(&range[1]));
                let fresh =
                    pooled.filter(|at| !std::mem::replace(&mut is_taken[*at], true)).map(|at| &pool[at]);
                for message in fresh.chain(value["input"].items()).map(|message| self.resolved(message)) {
                    let is_replayed = message["role"] == "assistant" && !builder.replies.is_empty();
                    if !is_replayed && !builder.seen.contains(&key(&message)) {
                        builder.add(&message, None);
                    }
                }
                if reply_of(value).is_object() {
                    builder.add(&self.resolved(reply_of(value)), None);
                }
            }
            for step in &mut builder.transcript.steps[known_steps..] {
                step.sub_agent = if is_audit { None } else { scope.tool.map(str::to_owned) };
            }
        }
    }

    fn add_details(&self, builder: &mut Builder) {
        let (mut current, mut stored, mut modified) = (None, HashSet::new(), Vec::new());
        for Event { value, scope } in self.agent_events() {
            let steps = &mut builder.transcript.steps;
            match value["event"].text() {
                "model" => {
                    let found = builder.replies.get_mut(&key(&self.resolved(reply_of(value))));
                    let Some(at) = found.and_then(VecDeque::pop_front) else { continue };
                    (steps[at].time, steps[at].tokens) =
                        (value["timestamp"].name(), usage::tokens(&value["output"]["usage"]));
                    steps[at].speaker = scope.agent.map(str::to_owned);
                    current = Some(at);
                }
                // Each enclosing span reports the same change again, or the sum of several.
                "store" => {
                    let mut operations = self.resolved(&value["changes"]).items().to_vec();
                    operations.retain(|operation| {
                        !(control::is_control(self.source) && control::is_bookkeeping(operation))
                            && stored.insert(Hash64::of_values([&operation["path"], &operation["value"]]))
                    });
                    if let Some(step) = current.and_then(|at| steps.get_mut(at)) {
                        step.changes.extend(changes::state_patch("store", &operations));
                    }
                }
                "approval" if matches!(value["decision"].text(), "reject" | "terminate") => {
                    if let Some(index) = builder.calls.get(value["call"]["id"].text()) {
                        builder.transcript.call(*index).error = true;
                    }
                }
                "approval" if value["decision"] == "modify" && value["modified"].is_object() => {
                    if let Some(index) = builder.calls.get(value["call"]["id"].text()) {
                        modified.push((*index, self.resolved(&value["modified"]), value["approver"].text()));
                    }
                }
                _ => {}
            }
        }
        // What the agent asked for stays as an attempt, and what the approver made of it ran.
        for (index, made, approver) in modified {
            let asked = builder.transcript.call(index);
            let ran = Call {
                tool: made["function"].text().into(),
                arguments: made["arguments"].clone(),
                ..asked.clone()
            };
            (asked.result, asked.error) =
                (Some(format!("The approver `{approver}` ran another call instead.")), true);
            builder.transcript.steps[index.0].calls.push(ran);
        }
    }
}

#[derive(Default)]
struct Builder {
    transcript: Transcript,
    seen: HashSet<Hash64>,
    /// Lists the steps of the replies that have each key.
    replies: HashMap<Hash64, VecDeque<usize>>,
    calls: HashMap<String, CallIndex>,
}

impl Builder {
    fn add(&mut self, message: &Value, position: Option<SourcePosition>) {
        self.seen.insert(key(message));
        let answered = self.calls.get(message["tool_call_id"].text()).copied();
        if position.is_none() && answered.is_some_and(|index| self.transcript.call(index).result.is_some()) {
            return;
        }
        match messages::add(&mut self.transcript, message, position) {
            Added::Result(Some(index)) => self.transcript.call(index).error = message["error"].is_object(),
            Added::Step(at) if message["role"] == "assistant" => {
                self.replies.entry(key(message)).or_default().push_back(at);
                let made = self.transcript.steps[at].calls.len();
                let ids = message["tool_calls"].items().iter().take(made).enumerate();
                self.calls.extend(ids.filter_map(|(call, source)| Some((source["id"].name()?, (at, call)))));
            }
            _ => {}
        }
    }
}
