//! Writes a run as ATIF. What ATIF has no field for goes under `extra.stepsight`.

use serde_json::{Value, json};

use super::json_lines;
use crate::model::{Actor, Label, Run, Step, StepNumber, numbered};

/// Nothing newer is needed, and more readers know it.
const SCHEMA_VERSION: &str = "ATIF-v1.7";

pub fn document(run: &Run, labels: &[Label]) -> Value {
    let mut rest = json_lines::line(run, labels);
    let written = rest.as_object_mut().and_then(|members| members.shift_remove("steps")).unwrap_or_default();
    let written = written.as_array().into_iter().flatten().cloned();
    let mut steps: Vec<Value> =
        numbered(&run.steps).zip(written).map(|((number, own), rest)| step(number, own, rest)).collect();
    if steps.is_empty() {
        // ATIF asks for a step. This one has no `extra`, so import drops it again.
        steps.push(json!({"step_id": 1, "source": "system", "message": "No steps were recorded."}));
    }
    let summary = &run.summary;
    let agent = json!({
        "name": summary.framework.as_deref().unwrap_or(&summary.format),
        "version": summary.meta.get("version").map_or("unknown".into(), crate::model::value_text),
        "model_name": summary.model,
    });
    json!({
        "schema_version": SCHEMA_VERSION,
        "session_id": summary.id,
        "trajectory_id": summary.id,
        "agent": agent,
        "steps": steps,
        "extra": {"stepsight": rest},
    })
}

/// `rest` is the step as JSON Lines has it. What moves to a field of ATIF is taken out of it.
fn step(number: StepNumber, own: &Step, rest: Value) -> Value {
    let Value::Object(mut rest) = rest else { return Value::Null };
    let mut step = json!({"step_id": number, "source": own.actor, "message": own.message});
    let mut moved = vec!["number", "actor", "message", "observations"];
    let time = own.time.as_ref().and_then(|time| {
        let zoned = time.parse::<jiff::Timestamp>().map(|time| time.to_string());
        zoned.or_else(|_| time.parse::<jiff::civil::DateTime>().map(|time| time.to_string())).ok()
    });
    if let Some(time) = time.filter(|time| time.starts_with(['1', '2'])) {
        step["timestamp"] = time.into();
    }
    let mut results = Vec::new();
    // Only an agent's step may have these.
    if own.actor == Actor::Agent {
        moved.extend(["reasoning", "calls", "tokens"]);
        if !own.reasoning.is_empty() {
            step["reasoning_content"] = own.reasoning.as_str().into();
        }
        if let Some(tokens) = own.tokens {
            step["metrics"] = json!({"prompt_tokens": tokens.input, "completion_tokens": tokens.output});
        }
        let mut calls = Vec::new();
        for (call_number, call) in (1..).zip(&own.calls) {
            let (id, is_wrapped) = (format!("call_{number}_{call_number}"), !call.arguments.is_object());
            let arguments =
                if is_wrapped { json!({"input": call.arguments}) } else { call.arguments.clone() };
            let extra = json!({"stepsight": {"error": call.error, "wrapped": is_wrapped}});
            calls.push(json!({"tool_call_id": id, "function_name": call.tool, "arguments": arguments, "extra": extra}));
            results.extend(call.result.iter().map(|result| json!({"source_call_id": id, "content": result})));
        }
        if !calls.is_empty() {
            step["tool_calls"] = calls.into();
        }
    }
    results.extend(own.observations.iter().map(|text| json!({"content": text})));
    if !results.is_empty() {
        step["observation"] = json!({"results": results});
    }
    let is_empty = |value: &Value| value.is_null() || *value == false || value == "" || *value == json!([]);
    rest.retain(|key, value| !moved.contains(&key.as_str()) && !is_empty(value));
    step["extra"] = json!({"stepsight": rest});
    step
}
