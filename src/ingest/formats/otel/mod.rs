//! In OpenTelemetry GenAI and OpenInference, a trace is a run and each model call's output is a step.
//!
//! One call can show as a model's output, as a tool span and in later inputs, and one model call as
//! several nested spans. Each counts once.

mod conventions;
mod spans;

use self::spans::{Span, spans_in, trace_id};
use crate::ingest::prelude::*;

/// Parent links can form a cycle.
const MAX_DEPTH: usize = 256;
const ARGUMENT_KEYS: [&str; 5] = [
    "gen_ai.tool.call.arguments",
    "gcp.vertex.agent.tool_call_args",
    "gen_ai.tool.args",
    "tool_arguments",
    "input.value",
];
const RESULT_KEYS: [&str; 5] = [
    "gen_ai.tool.call.result",
    "gcp.vertex.agent.tool_response",
    "gen_ai.output",
    "tool_response",
    "output.value",
];
const MODEL_KEYS: [&str; 3] = ["gen_ai.response.model", "llm.model_name", "gen_ai.request.model"];

pub struct Otel;

impl Format for Otel {
    fn name(&self) -> &'static str {
        "otel"
    }

    fn recognises(&self, row: &Value) -> bool {
        !spans_in(row).is_empty()
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Whole(gather)
    }

    fn identify(&self, record: &Record) -> RunId {
        RunId::of_values([&json!(["trace", trace_id(record.document(Part::MAIN))])])
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let trace = Trace::of(record);
        let model_calls = trace.model_calls();
        let mut builder = Builder { transcript: Transcript::of_structured_calls(), ..Builder::default() };
        let mut crash = None;
        for (at, span) in trace.spans.iter().enumerate() {
            let known_steps = builder.transcript.steps.len();
            let is_same_tool = |outer: usize| {
                trace.kinds[outer] == Kind::Tool && tool_name(&trace.spans[outer]) == tool_name(span)
            };
            if model_calls.contains(&at) {
                let counted =
                    [at].into_iter().chain(trace.wrappers(at)).find_map(|at| tokens(&trace.spans[at]));
                let step = builder.add_model_call(span);
                builder.transcript.steps[step].tokens = counted;
                crash = span.failure();
            } else if trace.kinds[at] == Kind::Tool && !trace.parents[at].is_some_and(is_same_tool) {
                builder.add_tool(span);
            }
            for step in &mut builder.transcript.steps[known_steps..] {
                (step.time, step.sub_agent) = (span.time(), trace.sub_agent(at));
                if step.actor == Actor::Agent && step.speaker.is_none() {
                    step.speaker = trace.speaker(at);
                }
            }
        }
        let mut steps = builder.transcript.steps;
        transcript::unname_lone_agent(&mut steps);
        let has_request = steps.iter().any(|step| step.actor == Actor::User && step.sub_agent.is_none());
        let mut outside_tools = trace.spans.iter().zip(&trace.kinds).filter(|(_, kind)| **kind != Kind::Tool);
        let root_input = outside_tools.find_map(|(span, _)| span.get(&["input.value"]).name());
        let has_content = steps.iter().any(|step| !step.message.is_empty() || !step.calls.is_empty());
        let id = json!(trace_id(record.document(Part::MAIN)));
        let summary = RunSummary {
            name: naming::default_name(record),
            task: if has_request { String::new() } else { root_input.unwrap_or_default() },
            model: MODEL_KEYS.iter().find_map(|key| trace.first(&[key]).name()),
            meta: meta::of([
                ("trace", &id),
                ("session", trace.first(&["gen_ai.conversation.id", "session.id"])),
                ("agent", trace.first(&["gen_ai.agent.name"])),
                ("provider", trace.first(&["gen_ai.provider.name", "llm.provider", "gen_ai.system"])),
            ]),
            crash: crash.map(Box::from),
            ..RunSummary::default()
        };
        let mut warnings = Vec::new();
        if !has_content {
            warnings.push("these spans hold no messages: content capture was off".to_owned());
        }
        let has_dropped = |at: &usize| trace.spans[*at].source["droppedAttributesCount"].whole() > Some(0);
        if model_calls.iter().any(has_dropped) {
            warnings.push("the SDK dropped attributes, so messages may be missing".to_owned());
        }
        if let Some(first) = steps.first_mut() {
            warnings.iter().for_each(|warning| first.note(unread::MISSING_MESSAGES, warning));
        }
        let labels = trace.spans.iter().flat_map(evaluations).collect();
        Ok(Derived { labels, warnings, ..Derived::of(summary, steps) })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Model,
    Tool,
    Agent,
    Plumbing,
}

fn kind(span: &Span<'_>) -> Kind {
    match span.get(&["openinference.span.kind", "gen_ai.operation.name"]).text() {
        "LLM" | "chat" | "generate_content" | "text_completion" | "call_llm" => Kind::Model,
        "TOOL" | "execute_tool" if !span.name.ends_with("(merged)") => Kind::Tool,
        "AGENT" | "invoke_agent" | "invoke_workflow" => Kind::Agent,
        "" if !span.get(&["gen_ai.tool.name"]).is_null() => Kind::Tool,
        "" if !span.get(&MODEL_KEYS).is_null() && span.attributes["llm.request.type"] != "embedding" => {
            Kind::Model
        }
        "" if !span.get(&["gen_ai.output.messages", "gen_ai.completion.0.role"]).is_null() => Kind::Model,
        _ => Kind::Plumbing,
    }
}

fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let mut spans = Vec::new();
    for row in source.rows(remarks) {
        let own_row = |span: &Value| Row { line: row.line, ..Row::of(span.clone()) };
        spans.extend(spans_in(&row.value).into_iter().map(own_row));
    }
    let mut traces = sessions::split(spans, trace_id);
    traces.retain(|parts| parts[0].values().any(|span| kind(&Span::of(span)) != Kind::Plumbing));
    traces
}

struct Trace<'a> {
    /// The spans are in the order in which they began.
    spans: Vec<Span<'a>>,
    kinds: Vec<Kind>,
    parents: Vec<Option<usize>>,
}

impl<'a> Trace<'a> {
    fn of(record: &'a Record) -> Self {
        let spans = sessions::main_values(record).into_iter().map(Span::of);
        // An exporter that retries sends a span twice.
        let mut spans = spans.unique_by(|span| (span.id.clone(), span.start, span.name)).collect_vec();
        spans.sort_by_key(|span| span.start);
        let indexes: HashMap<&String, usize> = spans.iter().map(|span| &span.id).zip(0..).collect();
        let parents = spans.iter().map(|span| indexes.get(span.parent.as_ref()?).copied()).collect();
        Self { kinds: spans.iter().map(kind).collect(), parents, spans }
    }

    fn above(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[at], |at| self.parents[*at]).take(MAX_DEPTH)
    }

    /// Gives the model spans around a span, up to the nearest tool or agent.
    fn wrappers(&self, at: usize) -> impl Iterator<Item = usize> {
        let within =
            self.above(at).take_while(|above| !matches!(self.kinds[*above], Kind::Tool | Kind::Agent));
        within.filter(|above| self.kinds[*above] == Kind::Model)
    }

    /// Of nested spans for one model call, the innermost that has the reply counts, or else the outermost.
    fn model_calls(&self) -> HashSet<usize> {
        let of_kind = |kind| (0..self.spans.len()).filter(move |at| self.kinds[*at] == kind);
        let models: Vec<usize> = of_kind(Kind::Model).collect();
        let has_reply = |at: &usize| !conventions::output(&self.spans[*at]).is_empty();
        if models.is_empty() {
            return of_kind(Kind::Agent).filter(has_reply).collect();
        }
        let replies: HashSet<usize> = models.iter().copied().filter(has_reply).collect();
        let wrapping: HashSet<usize> = replies.iter().flat_map(|at| self.wrappers(*at)).collect();
        let stands = |at: &usize| {
            !wrapping.contains(at) && (replies.contains(at) || self.wrappers(*at).next().is_none())
        };
        models.into_iter().filter(stands).collect()
    }

    /// Names the nearest agent around a span. One beyond a tool only called that tool.
    fn speaker(&self, at: usize) -> Option<String> {
        let around = self.above(at).take_while(|above| self.kinds[*above] != Kind::Tool);
        [at].into_iter().chain(around).find_map(|at| {
            let (span, is_agent) = (&self.spans[at], self.kinds[at] == Kind::Agent);
            let node = || span.get(&["graph.node.id"]).name().filter(|_| is_agent);
            span.get(&["gen_ai.agent.name", "agent.name"]).name().or_else(node)
        })
    }

    /// Names the agent that a span runs in, if a tool started that agent.
    fn sub_agent(&self, at: usize) -> Option<String> {
        let tool = self.above(at).find(|above| self.kinds[*above] == Kind::Tool)?;
        let agent =
            self.above(at).take_while(|above| *above != tool).find(|above| self.kinds[*above] == Kind::Agent);
        let span = &self.spans[agent.unwrap_or(tool)];
        Some(span.get(&["gen_ai.agent.name"]).name().unwrap_or_else(|| span.name.into()))
    }

    fn first(&self, keys: &[&str]) -> &Value {
        first_present(self.spans.iter().map(|span| span.get(keys)))
    }
}

fn tokens(span: &Span<'_>) -> Option<crate::model::Tokens> {
    usage::tokens(&json!({
        "prompt_tokens": span.get(&["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"]),
        "completion_tokens": span.get(&["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"]),
    }))
}

fn evaluations(span: &Span<'_>) -> Vec<DatasetLabel> {
    let in_events = span.events.iter().map(|(_, event)| {
        ["name", "score.value", "score.label", "explanation"]
            .map(|key| &event[format!("gen_ai.evaluation.{key}")])
    });
    let holders = [span.source, &span.attributes].into_iter();
    let listed = holders.flat_map(|holder| holder.first_of(&["evaluations", "annotations"]).items());
    let label = |[name, score, grade, explanation]: [&Value; 4]| {
        let mut label = DatasetLabel::new(name.name()?, RaterKind::Judge);
        label.set("score", score.number().map(Answer::Number));
        label.set("grade", grade.name().map(Answer::Word));
        label.set(RATIONALE, explanation.name().map(Answer::Word));
        Some(label)
    };
    let listed = listed.map(|item| ["name", "score", "label", "explanation"].map(|key| &item[key]));
    in_events.chain(listed).filter_map(label).collect()
}

fn tool_name<'a>(span: &'a Span<'_>) -> &'a str {
    let stated = span.get(&["gen_ai.tool.name", "tool.name"]).as_str();
    stated.unwrap_or(span.name.trim_start_matches("execute_tool "))
}

#[derive(Default)]
struct Builder {
    transcript: Transcript,
    /// Counts how often each prompt has stood in one input.
    prompts: HashMap<Hash64, usize>,
    /// A model asked for these calls under these ids, and no tool span has answered them yet.
    requested: Vec<(CallIndex, String)>,
    has_replies: bool,
}

impl Builder {
    /// Returns the step of the reply.
    fn add_model_call(&mut self, span: &Span<'_>) -> usize {
        let input = conventions::input(span);
        let mut counts: HashMap<Hash64, usize> = HashMap::new();
        for message in &input {
            let key = messages::hash(message);
            let count = *counts.entry(key).and_modify(|count| *count += 1).or_insert(1);
            if count > self.prompts.get(&key).copied().unwrap_or(0) {
                self.prompts.insert(key, count);
                self.add_input(message);
            }
        }
        let at = self.transcript.begin(Actor::Agent, &json!([span.id, span.name]), None);
        for message in conventions::output(span) {
            self.add_output(at, &message);
            self.has_replies = true;
        }
        if let Some(cause) = span.failure() {
            self.transcript.steps[at].note("The model request failed", cause);
        }
        // With no tool span, a result can be an event on the span that asked for it.
        for message in input.iter().filter(|message| message["tool_call_id"].name().is_some()) {
            self.answer(&message["tool_call_id"], &message["content"], false);
        }
        at
    }

    /// Some libraries split one reply into a message for each part.
    fn add_output(&mut self, at: usize, message: &Value) {
        let mut alone = Transcript::of_structured_calls();
        let Added::Step(own) = messages::add(&mut alone, message, None) else { return };
        let (own, step) = (alone.steps.swap_remove(own), &mut self.transcript.steps[at]);
        content::append(&mut step.reasoning, &own.reasoning);
        content::append(&mut step.message, &own.message);
        step.reasoning_withheld |= own.reasoning_withheld;
        let listed = decoded(&message["tool_calls"]);
        let blocks = message["content"].items().iter().filter(|block| block["type"] == "tool_use");
        let mut ids = blocks.chain(listed.items()).map(|call| call["id"].name().unwrap_or_default());
        for call in own.calls {
            self.requested.push(((at, step.calls.len()), ids.next().unwrap_or_default()));
            step.calls.push(call);
        }
    }

    fn add_input(&mut self, message: &Value) {
        let (results, own) = transcript::split_results(message["content"].one_or_many());
        results.iter().for_each(|block| {
            self.answer(&block["tool_use_id"], &block["content"], block["is_error"] == true)
        });
        match transcript::actor(message["role"].text()) {
            Some(Actor::Agent) if self.has_replies => {}
            // Its calls were made in an earlier trace, and count there.
            Some(Actor::Agent) => self.transcript.note("Earlier reply".into(), message),
            Some(Actor::User)
                if !self.requested.is_empty()
                    && text_calls::is_result(&content::text(&message["content"])) =>
            {
                self.answer(&Value::Null, &message["content"], false);
            }
            Some(actor) if !own.is_empty() => {
                let own = own.into_iter().cloned().collect();
                unknown_blocks::note(self.transcript.say(actor, message, None, content::text(&own)), &own);
            }
            None if results.is_empty() => self.answer(&message["tool_call_id"], &message["content"], false),
            _ => {}
        }
    }

    /// Gives a result in a model's input to a call that has none from a tool span.
    fn answer(&mut self, id: &Value, result: &Value, is_error: bool) {
        let id = id.name().unwrap_or_default();
        let found = self.requested.iter().position(|(_, own)| *own == id || own.is_empty() || id.is_empty());
        if let Some(at) = found {
            let call = self.transcript.call(self.requested.remove(at).0);
            (call.result, call.error) = (Some(content::text(result)), is_error);
        }
    }

    fn add_tool(&mut self, span: &Span<'_>) {
        let in_event =
            |name| span.events_named(name).next().map(|event| event.first_of(&["content", "message"]));
        let given = |keys: &[&str], event| {
            Some(span.get(keys)).filter(|value| !value.is_null()).or_else(|| in_event(event))
        };
        let arguments = given(&ARGUMENT_KEYS, "gen_ai.tool.message").map(decoded).unwrap_or_default();
        let result = given(&RESULT_KEYS, "gen_ai.choice");
        let (tool, id) = (tool_name(span), span.get(&["gen_ai.tool.call.id", "tool.id"]).text());
        let fit = |((step, call), own_id): &(CallIndex, String)| {
            let asked = &self.transcript.steps[*step].calls[*call];
            let is_same_tool =
                asked.tool == tool || (tool.starts_with("handoff") && asked.tool.starts_with("transfer_to"));
            let by_id = !id.is_empty() && own_id == id;
            let rank = (by_id, *step, asked.arguments == arguments, std::cmp::Reverse(*call));
            (by_id || is_same_tool).then_some(rank)
        };
        let best = self.requested.iter().enumerate().filter_map(|(at, asked)| Some((fit(asked)?, at))).max();
        let index = match best {
            Some((_, at)) => self.requested.remove(at).0,
            None => {
                let step = self.transcript.begin(Actor::Agent, &json!([span.id, span.name]), None);
                self.transcript.add_call(step, &Value::Null, tool, arguments);
                (step, 0)
            }
        };
        let (call, failure) = (self.transcript.call(index), span.failure());
        call.error = failure.is_some();
        call.result = result.map(content::text).or(failure);
        if call.result.is_none() && !id.is_empty() {
            // The next input may still hold it.
            self.requested.push((index, id.to_owned()));
        }
    }
}
