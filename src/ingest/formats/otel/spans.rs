//! Brings spans into one shape, whether OTLP, Tempo, Jaeger or a flat dump wrote them.

use serde_json::Map;

use crate::ingest::prelude::*;

pub struct Span<'a> {
    pub source: &'a Value,
    pub id: String,
    pub parent: Option<String>,
    pub name: &'a str,
    /// The start counts nanoseconds since 1970.
    pub start: i128,
    /// The attributes are one flat object with dotted keys.
    pub attributes: Value,
    /// Each event has a name and attributes.
    pub events: Vec<(&'a str, Value)>,
}

/// Finds the spans in one row of a file.
pub fn spans_in(row: &Value) -> Vec<&Value> {
    let resources = row.first_of(&["resourceSpans", "resource_spans", "batches"]).items().iter();
    let scopes = resources.flat_map(|resource| {
        resource.first_of(&["scopeSpans", "scope_spans", "instrumentationLibrarySpans"]).items()
    });
    let holders = scopes.chain(row["data"].items()).chain([row]);
    holders.flat_map(|holder| holder["spans"].items()).chain([row]).filter(|span| is_span(span)).collect()
}

fn is_span(value: &Value) -> bool {
    value.has_any(&["attributes", "tags", "startTimeUnixNano", "start_time"])
        && !value.has(&["messages"])
        && trace_id(value).is_some()
        && id(value, &["spanId", "span_id", "spanID"]).is_some()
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

impl<'a> Span<'a> {
    pub fn of(source: &'a Value) -> Self {
        let parents = [
            source.first_of(&["parentSpanId", "parent_span_id", "parent_id"]),
            &source["parent"]["span_id"],
            &source["references"][0]["spanID"],
        ];
        let start =
            source.first_of(&["startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime"]);
        let event = |event: &'a Value| {
            (event.first_of(&["name", "event_name"]).text(), attributes(&event["attributes"]))
        };
        Self {
            source,
            id: id(source, &["spanId", "span_id", "spanID"]).unwrap_or_default(),
            parent: parents.into_iter().find_map(Pick::name),
            name: source.first_of(&["name", "operationName"]).text(),
            start: nanoseconds(start).unwrap_or(0),
            attributes: attributes(source.first_of(&["attributes", "tags"])),
            events: source.first_of(&["events", "span_events"]).items().iter().map(event).collect(),
        }
    }

    pub fn get(&self, keys: &[&str]) -> &Value {
        let details = self.events_named("gen_ai.client.inference.operation.details");
        first_present([&self.attributes].into_iter().chain(details).map(|holder| holder.first_of(keys)))
    }

    pub fn events_named(&self, name: &str) -> impl Iterator<Item = &Value> {
        self.events.iter().filter(move |(own, _)| *own == name).map(|(_, attributes)| attributes)
    }

    pub fn time(&self) -> Option<String> {
        let time = jiff::Timestamp::from_nanosecond(self.start).ok()?;
        (self.start > 0).then(|| time.to_string())
    }

    /// Says why the span failed, if it did.
    pub fn failure(&self) -> Option<String> {
        let status = &self.source["status"];
        let codes = [
            status.first_of(&["code", "status_code"]),
            &self.source["status_code"],
            &self.attributes["otel.status_code"],
        ];
        let failed = codes.iter().any(|code| **code == 2 || code.text().ends_with("ERROR"))
            || self.attributes["error"] == true;
        let thrown = self.events_named("exception").map(|event| &event["exception.message"]);
        let stated = [status.first_of(&["message", "description"])];
        let mut causes = stated.into_iter().chain(thrown).chain([&self.attributes["error.type"]]);
        failed.then(|| causes.find_map(Pick::name).unwrap_or("error".into()))
    }
}

fn nanoseconds(time: &Value) -> Option<i128> {
    let Some(number) = time.as_i64().or_else(|| time.as_str()?.parse().ok()) else {
        return Some(usage::instant(&usage::time(time)?)?.as_nanosecond());
    };
    // Jaeger counts microseconds.
    Some(i128::from(number) * if (10_i64.pow(14)..10_i64.pow(17)).contains(&number) { 1000 } else { 1 })
}

fn attributes(listed: &Value) -> Value {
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
