//! Defines the span that every producer's records are mapped to, and reads OpenTelemetry's shapes of it.

use serde_json::Map;

use crate::ingest::prelude::*;
use crate::model::Tokens;

pub const MODEL_KEYS: [&str; 6] = [
    "gen_ai.response.model",
    "llm.model_name",
    "gen_ai.request.model",
    "langfuse.observation.model.name",
    "mlflow.llm.model",
    "ai.model.id",
];
const INPUT_KEYS: [&str; 6] = [
    "mlflow.spanInputs",
    "langfuse.observation.input",
    "input.value",
    "traceloop.entity.input",
    "gen_ai.prompt",
    "ai.prompt",
];
const OUTPUT_KEYS: [&str; 5] = [
    "mlflow.spanOutputs",
    "langfuse.observation.output",
    "output.value",
    "traceloop.entity.output",
    "gen_ai.completion",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Model,
    Tool,
    Agent,
    /// It grades the run, so neither it nor any span within it is part of the run.
    Evaluator,
    Plumbing,
}

pub struct Span<'a> {
    pub source: &'a Value,
    pub id: String,
    pub parent: Option<String>,
    pub name: &'a str,
    pub kind: Kind,
    /// The start and the end count nanoseconds since 1970, and are 0 if they are unknown.
    pub start: i128,
    pub end: i128,
    pub failure: Option<String>,
    /// What the span was given and what it returned, if its producer keeps them apart from the attributes.
    pub input: &'a Value,
    pub output: &'a Value,
    pub tokens: Option<Tokens>,
    /// The attributes are one flat object, with the dotted keys of OpenTelemetry's conventions.
    pub attributes: Value,
    /// Each event has a name and attributes.
    pub events: Vec<(&'a str, Value)>,
}

impl<'a> Span<'a> {
    /// Reads what producers name alike. Each then fills in the rest.
    pub fn new(source: &'a Value, attributes: Value) -> Self {
        let parent_keys = [
            "parentSpanId",
            "parent_span_id",
            "parent_id",
            "parent_run_id",
            "parentObservationId",
            "parent_observation_id",
            "parentobservationid",
        ];
        let parents =
            [source.first_of(&parent_keys), &source["parent"]["span_id"], &source["references"][0]["spanID"]];
        let time = |keys: &[&str]| nanoseconds(source.first_of(keys)).unwrap_or(0);
        let event = |event: &'a Value| {
            (event.first_of(&["name", "event_name"]).text(), self::attributes(&event["attributes"]))
        };
        let start = time(&[
            "startTimeUnixNano",
            "start_time_unix_nano",
            "start_time",
            "startTime",
            "starttime",
            "started_at",
        ]);
        let end =
            time(&["endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime", "endtime", "ended_at"]);
        let mut span = Self {
            source,
            id: span_id(source).or_else(|| source.first_of(&["id", "run_id"]).name()).unwrap_or_default(),
            parent: parents.into_iter().find_map(Pick::name),
            name: source.first_of(&["name", "operationName"]).text(),
            kind: Kind::Plumbing,
            start,
            // Jaeger gives a duration in microseconds.
            end: source["duration"]
                .as_i64()
                .filter(|_| end == 0)
                .map_or(end, |it| start + i128::from(it) * 1000),
            failure: None,
            input: &Value::Null,
            output: &Value::Null,
            tokens: None,
            attributes,
            events: source.first_of(&["events", "span_events"]).items().iter().map(event).collect(),
        };
        (span.kind, span.failure, span.tokens) =
            (span.stated_kind(), span.stated_failure(), span.stated_tokens());
        span
    }

    pub fn get(&self, keys: &[&str]) -> &Value {
        let details = self.events_named("gen_ai.client.inference.operation.details");
        first_present([&self.attributes].into_iter().chain(details).map(|holder| holder.first_of(keys)))
    }

    /// Gives an attribute a value, unless it has one.
    pub fn fill(&mut self, key: &str, value: &Value) {
        if !value.is_null() && self.attributes[key].is_null() {
            self.attributes[key] = value.clone();
        }
    }

    pub fn events_named(&self, name: &str) -> impl Iterator<Item = &Value> {
        self.events.iter().filter(move |(own, _)| *own == name).map(|(_, attributes)| attributes)
    }

    pub fn given(&self) -> &Value {
        first_present([self.input, self.get(&INPUT_KEYS)])
    }

    pub fn returned(&self) -> &Value {
        first_present([self.output, self.get(&OUTPUT_KEYS)])
    }

    pub fn tool(&self) -> &str {
        let stated = self.get(&["gen_ai.tool.name", "tool.name", "ai.toolCall.name"]).as_str();
        stated.unwrap_or(self.name.trim_start_matches("execute_tool ").trim_start_matches("ai.toolCall "))
    }

    pub fn time(&self) -> Option<String> {
        let time = jiff::Timestamp::from_nanosecond(self.start).ok()?;
        (self.start > 0).then(|| time.to_string())
    }

    fn stated_kind(&self) -> Kind {
        let has = |keys: &[&str]| !self.get(keys).is_null();
        let keys = [
            "openinference.span.kind",
            "gen_ai.operation.name",
            "mlflow.spanType",
            "langfuse.observation.type",
            "ai.operationId",
        ];
        // MLflow's attributes are JSON text.
        let stated = keys.map(|key| self.get(&[key]).text().trim_matches('"'));
        match stated.map(kind_named).into_iter().find(|kind| *kind != Kind::Plumbing) {
            Some(Kind::Tool) if self.name.ends_with("(merged)") => Kind::Plumbing,
            Some(kind) => kind,
            None if stated[..2] != [""; 2] => Kind::Plumbing,
            None if has(&["gen_ai.tool.name"]) || self.attributes["traceloop.span.kind"] == "tool" => {
                Kind::Tool
            }
            None if has(&MODEL_KEYS[..3]) && self.attributes["llm.request.type"] != "embedding" => {
                Kind::Model
            }
            None if has(&["gen_ai.output.messages", "gen_ai.completion.0.role"]) => Kind::Model,
            None => Kind::Plumbing,
        }
    }

    fn stated_failure(&self) -> Option<String> {
        let status = &self.source["status"];
        let codes = [
            status.first_of(&["code", "status_code"]),
            &self.source["status_code"],
            &self.attributes["otel.status_code"],
        ];
        let failed = codes.iter().any(|code| **code == 2 || code.text().ends_with("ERROR"))
            || self.attributes["error"] == true;
        let thrown = self.events_named("exception").map(|event| &event["exception.message"]);
        let stated = [status.first_of(&["message", "description"]), &self.source["status_message"]];
        let mut causes = stated.into_iter().chain(thrown).chain([&self.attributes["error.type"]]);
        failed.then(|| causes.find_map(Pick::name).unwrap_or("error".into()))
    }

    fn stated_tokens(&self) -> Option<Tokens> {
        let listed = self.get(&["mlflow.chat.tokenUsage", "langfuse.observation.usage_details"]);
        let counts = json!({
            "prompt_tokens": self.get(&["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"]),
            "completion_tokens": self.get(&["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"]),
        });
        let own = ["input_tokens", "output_tokens", "input", "output", "prompt_tokens", "completion_tokens"];
        usage::tokens(&counts).or_else(|| usage::tokens(&decoded(listed).only(&own)))
    }
}

/// Knows every producer's names for the kinds.
pub fn kind_named(name: &str) -> Kind {
    match name.to_lowercase().as_str() {
        "llm" | "chat" | "chat_model" | "generation" | "generate_content" | "text_completion"
        | "call_llm" => Kind::Model,
        name if name.ends_with(".dogenerate") || name.ends_with(".dostream") => Kind::Model,
        "tool" | "execute_tool" | "ai.toolcall" => Kind::Tool,
        "agent" | "invoke_agent" | "invoke_workflow" => Kind::Agent,
        "evaluator" => Kind::Evaluator,
        _ => Kind::Plumbing,
    }
}

pub fn span_id(span: &Value) -> Option<String> {
    id(span, &["spanId", "span_id", "spanID"])
}

fn id(span: &Value, keys: &[&str]) -> Option<String> {
    let own = [span, &span["context"]].into_iter().find_map(|holder| holder.first_of(keys).name());
    own.or_else(|| keys.iter().find_map(|key| span[format!("context.{key}")].name()))
}

/// Hexadecimal ids come in either case. Any other id is taken as it is.
pub fn trace_id(span: &Value) -> Option<String> {
    let id = id(span, &["traceId", "trace_id", "traceID"])?;
    Some(if id.bytes().all(|byte| byte.is_ascii_hexdigit()) { id.to_lowercase() } else { id })
}

pub fn nanoseconds(time: &Value) -> Option<i128> {
    let Some(number) = time.as_i64().or_else(|| time.as_str()?.parse().ok()) else {
        return Some(usage::instant(&usage::time(time)?)?.as_nanosecond());
    };
    // Jaeger counts microseconds.
    Some(i128::from(number) * if (10_i64.pow(14)..10_i64.pow(17)).contains(&number) { 1000 } else { 1 })
}

pub fn attributes(listed: &Value) -> Value {
    let mut flat = Map::new();
    flat.extend(listed.items().iter().map(|pair| (pair["key"].text().to_owned(), plain(&pair["value"]))));
    listed.members().for_each(|(key, value)| flatten(key.clone(), value, &mut flat));
    flat.into()
}

/// Some dumps nest what OTLP joins with dots. An object is kept under its own key as well.
fn flatten(key: String, value: &Value, flat: &mut Map<String, Value>) {
    const MAX_LEVELS: usize = 10;
    const NESTED: [&str; 7] = ["llm", "gen_ai", "openinference", "tool", "input", "output", "session"];
    if key.matches('.').count() < MAX_LEVELS && NESTED.iter().any(|start| key.starts_with(start)) {
        value.members().for_each(|(inner, member)| flatten(format!("{key}.{inner}"), member, flat));
        let items = if key.starts_with("llm.") { value.items() } else { &[] };
        items.iter().enumerate().for_each(|(at, item)| flatten(format!("{key}.{at}"), item, flat));
    }
    flat.insert(key, value.clone());
}

fn plain(value: &Value) -> Value {
    let Some(members) = value.as_object() else { return value.clone() };
    match members.iter().next().map(|(kind, inner)| (kind.as_str(), inner)) {
        Some(("arrayValue" | "array_value", inner)) => inner["values"].items().iter().map(plain).collect(),
        Some(("kvlistValue" | "kvlist_value", inner)) => {
            inner["values"].items().iter().map(|pair| (pair["key"].text(), plain(&pair["value"]))).collect()
        }
        Some(("intValue" | "int_value", inner)) => inner.whole().into(),
        Some((_, inner)) => inner.clone(),
        None => Value::Null,
    }
}
