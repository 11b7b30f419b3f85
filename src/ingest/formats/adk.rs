//! Reads the sessions and the evaluation sets of Google's Agent Development Kit.

use crate::ingest::prelude::*;

pub struct Adk;

fn cases(row: &Value) -> &[Value] {
    row.first_of(&["eval_cases", "evalCases"]).items()
}

fn is_session(row: &Value) -> bool {
    row["events"].is_array() && row.has_any(&["app_name", "appName"])
}

impl Format for Adk {
    fn name(&self) -> &'static str {
        "adk"
    }

    fn recognises(&self, row: &Value) -> bool {
        is_session(row) || cases(row).iter().any(|case| case["conversation"].is_array())
    }

    /// A case that only describes a scenario has not been run.
    fn runs_in_row(&self, row: Row) -> Vec<Vec<Part>> {
        if is_session(&row.value) {
            return vec![main_part(vec![row])];
        }
        let recorded = cases(&row.value).iter().filter(|case| case["conversation"].is_array());
        recorded.map(|case| main_part(vec![Row { line: row.line, ..Row::of(case.clone()) }])).collect()
    }

    fn identify(&self, record: &Record) -> RunId {
        let row = record.document(Part::MAIN);
        if is_session(row) {
            RunId::of_values([&row["id"], &row["events"][0]["id"], &row["events"][0]["timestamp"]])
        } else {
            id_without_labels(record, &[])
        }
    }

    /// The pieces of a streamed reply are followed by the whole.
    fn sets_aside(&self, key: &str, value: &Value) -> bool {
        key == "events" && value["partial"] == true
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        let invoked: Vec<Value> = row["conversation"].items().iter().flat_map(events).collect();
        let events = || row["events"].items().iter().chain(&invoked);
        let mut steps = messages::steps(events());
        transcript::unname_lone_agent(&mut steps);
        let last = row["events"].items().last().unwrap_or(&Value::Null);
        let summary = RunSummary {
            name: row
                .first_of(&["id", "eval_id", "evalId"])
                .name()
                .unwrap_or_else(|| naming::default_name(record)),
            model: events().find_map(usual::model),
            meta: meta::of_keys(row, &["app_name", "appName", "user_id", "userId"]),
            crash: last.first_of(&["error_message", "errorMessage"]).name().map(Box::from),
            ..naming::summary(record, self.name())
        };
        Ok(Derived::of(summary, steps))
    }
}

/// One turn of an evaluation case, as the events that it was made from.
fn events(turn: &Value) -> Vec<Value> {
    let data = turn.first_of(&["intermediate_data", "intermediateData"]);
    let says = |role: &str, parts: &Value| json!({"role": role, "parts": parts});
    let mut events = vec![says("user", &turn.first_of(&["user_content", "userContent"])["parts"])];
    events.extend_from_slice(data.first_of(&["invocation_events", "invocationEvents"]).items());
    let responses = data.first_of(&["tool_responses", "toolResponses"]).items();
    for (at, call) in data.first_of(&["tool_uses", "toolUses"]).items().iter().enumerate() {
        events.push(says("model", &json!([{"function_call": call}])));
        let by_id = responses.iter().find(|response| !call["id"].is_null() && response["id"] == call["id"]);
        let response = by_id.or(responses.get(at).filter(|response| response["id"].is_null()));
        events.extend(response.map(|response| says("user", &json!([{"function_response": response}]))));
    }
    let between = data.first_of(&["intermediate_responses", "intermediateResponses"]).items().iter();
    events.extend(between.map(|pair| json!({"role": "model", "name": pair[0], "parts": pair[1]})));
    events.push(says("model", &turn.first_of(&["final_response", "finalResponse"])["parts"]));
    events.retain(|event| event.has(&["author"]) || event["parts"].is_array());
    events
}
