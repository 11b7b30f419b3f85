//! Turns OpenHands events into steps. V0 names an action or observation in a string, while V1 has a `kind`.

use crate::ingest::prelude::*;

const NOISE: [&str; 5] =
    ["null", "recall", "change_agent_state", "agent_state_changed", "ConversationStateUpdateEvent"];
const NOT_ARGUMENTS: [&str; 13] = [
    "thought",
    "kind",
    "action",
    "message",
    "id",
    "timestamp",
    "source",
    "tool_call_metadata",
    "impl_source",
    "confirmation_state",
    "hidden",
    "blocking",
    "security_risk",
];

pub fn is_event(row: &Value) -> bool {
    let kind = row["kind"].text();
    let is_v0 = (row["action"].is_string() && row.has(&["args"]))
        || (row["observation"].is_string() && row.has(&["extras"]));
    row.has(&["source"])
        && (is_v0 || (row.has(&["id"]) && (kind.ends_with("Event") || kind.ends_with("Observation"))))
}

pub fn steps(events: &[&Value]) -> Vec<Step> {
    let mut reader = Reader { transcript: Transcript::of_structured_calls(), ..Reader::default() };
    for (position, event) in positioned(events) {
        let known_steps = reader.transcript.steps.len();
        reader.position = Some(position);
        reader.add(event);
        if let Some(step) = reader.transcript.steps.get_mut(known_steps) {
            step.time = event["timestamp"].name();
        }
    }
    reader.transcript.steps
}

#[derive(Default)]
struct Reader<'a> {
    transcript: Transcript,
    position: Option<SourcePosition>,
    /// Parallel calls are separate events of one model response.
    replies: HashMap<&'a str, usize>,
}

impl<'a> Reader<'a> {
    fn add(&mut self, event: &'a Value) {
        // The issue resolver writes the arguments on the event itself.
        let arguments = event.get("args").unwrap_or(event);
        let kind =
            ["kind", "action", "observation"].iter().find_map(|key| event[key].as_str()).unwrap_or_default();
        match kind {
            _ if NOISE.contains(&kind) => {}
            "message" | "system" | "SystemPromptEvent" | "Condensation" => {
                let by_user = event["source"] == "user"
                    || (event["source"].is_null() && self.transcript.steps.is_empty());
                let actor = match kind {
                    "message" if by_user => Actor::User,
                    "message" => Actor::Agent,
                    _ => Actor::System,
                };
                let said = content::text(arguments.first_of(&["content", "system_prompt", "summary"]));
                self.transcript.say(actor, event, self.position, said);
            }
            "MessageEvent" => _ = messages::add(&mut self.transcript, &event["llm_message"], self.position),
            "ActionEvent" => {
                let given = Some(event["action"].clone()).filter(Value::is_object);
                let given = given.unwrap_or_else(|| decoded(&event["tool_call"]["arguments"]));
                self.add_action(event, event["tool_name"].text(), given, &event["thought"]);
            }
            "ObservationEvent" | "AgentErrorEvent" | "UserRejectObservation" => {
                let details = &event["observation"];
                let text = details.get("content").unwrap_or(event.first_of(&["error", "rejection_reason"]));
                let text = if text.is_null() { details.first_of(&["output", "message"]) } else { text };
                let failed = kind != "ObservationEvent";
                self.add_result(&event["tool_call_id"], content::text(text), failed, details);
            }
            _ if event["action"].is_string() && event["source"] != "user" => {
                self.add_action(event, kind, arguments.clone(), &arguments["thought"]);
            }
            _ if event["observation"].is_string() => {
                let text = content::text(&event["content"]);
                let failed = matches!(kind, "error" | "user_rejected") || text.starts_with("ERROR:");
                let details = event.get("extras").unwrap_or(event);
                self.add_result(&event["cause"], text, failed, details);
            }
            _ => self.transcript.note(format!("Event: {kind}"), event),
        }
    }

    fn add_action(&mut self, event: &'a Value, tool: &str, mut arguments: Value, thought: &Value) {
        let response = &event["tool_call_metadata"]["model_response"];
        let reply = event["llm_response_id"].as_str().or(response["id"].as_str());
        let at = match reply.and_then(|id| self.replies.get(id)) {
            Some(at) if at + 1 == self.transcript.steps.len() => {
                self.transcript.continue_at(*at, self.position)
            }
            _ => self.transcript.begin(Actor::Agent, event, self.position),
        };
        self.replies.extend(reply.map(|id| (id, at)));
        if let Some(members) = arguments.as_object_mut() {
            members.retain(|key, value| {
                !value.is_null() && !NOT_ARGUMENTS.contains(&key.as_str())
                    || (key == "thought" && tool == "think")
            });
        }
        let holders = [event, &response["choices"][0]["message"]];
        let reasoning = holders.iter().find_map(|holder| holder["reasoning_content"].name());
        if reasoning.is_none() {
            event["thinking_blocks"].items().iter().for_each(|block| self.transcript.add_block(at, block));
        }
        self.transcript.add_call(at, event.first_of(&["tool_call_id", "id"]), tool, arguments);
        let step = &mut self.transcript.steps[at];
        if step.calls.len() == 1 {
            content::append(&mut step.reasoning, &reasoning.unwrap_or_default());
            step.message = content::text(thought);
            text_calls::move_thinking_tags(step);
            // V0 calls the text of a reply its thought, and has no other reasoning.
            if event["kind"].is_null() {
                content::append(&mut step.reasoning, &std::mem::take(&mut step.message));
            }
            step.tokens = usage::tokens(&response["usage"]);
        }
    }

    fn add_result(&mut self, id: &Value, text: String, failed: bool, details: &Value) {
        let exit_code = details["exit_code"].whole().or_else(|| details["metadata"]["exit_code"].whole());
        // -1 stands for a command that is still running, or for no command at all.
        let failed = failed || details["is_error"] == true || exit_code.is_some_and(|code| code > 0);
        if let Some(answered) = self.transcript.add_result(id, "", text, failed) {
            self.transcript.add_position(answered.0, self.position);
            add_edit(self.transcript.call(answered), details);
        }
    }
}

/// A failed edit has only snippets as its contents, so it is left to its arguments.
fn add_edit(call: &mut Call, details: &Value) {
    let edit = details["path"].as_str().zip(details["new_content"].as_str());
    if let (Some((path, new)), false) = (edit, call.error) {
        let old = if details["prev_exist"] == false { None } else { details["old_content"].as_str() };
        call.recorded = vec![changes::whole_edit(path, old, new)];
    }
}
