//! Formats that are not read. Several would half pass for chat or Claude Code, and go in with
//! calls missing and scores misread, so they are refused by name.

use serde_json::Value;

use crate::ingest::json::Pick;

const BY_KEYS: [(&[&str], &str); 16] = [
    (&["suite_name", "user_task_id", "messages"], "an AgentDojo run"),
    (&["history", "mistake_step"], "a Who&When trace"),
    (&["turns", "jailbreak_method"], "an AgentHazard run"),
    (&["contents", "label", "profile"], "R-Judge or ASSEBench data"),
    (&["trajectory", "history", "environment"], "a SWE-agent trajectory"),
    (&["trajectory_format", "messages"], "a mini-swe-agent trajectory"),
    (&["instance_id", "history", "test_result"], "OpenHands output"),
    (&["source", "action", "args"], "an OpenHands event log"),
    (&["source", "llm_message"], "an OpenHands event log"),
    (&["eval", "plan", "status"], "an Inspect log"),
    (&["sessionId", "projectHash"], "a Gemini CLI session"),
    (&["source", "started_at", "messages"], "a Hermes session"),
    (&["session_id", "session_start", "messages"], "a Hermes session"),
    (&["type", "parentId", "message"], "an OpenClaw or Pi session"),
    (&["resourceSpans"], "OpenTelemetry spans"),
    (&["responses_create_params"], "OpenAI Responses items"),
];

/// Chat rows carry these keys as plain metadata too.
const UNLESS_CHAT: [(&[&str], &str); 2] =
    [(&["trace_id", "span_id"], "OpenTelemetry spans"), (&["record_type"], "a Codex session")];

pub fn recognise(row: &Value) -> Option<&'static str> {
    let weak_signs = UNLESS_CHAT.iter().filter(|_| !row.has(&["messages"]));
    if let Some((_, name)) = BY_KEYS.iter().chain(weak_signs).find(|(keys, _)| row.has(keys)) {
        Some(name)
    } else if matches!(row["type"].text(), "session_meta" | "response_item" | "thread.started") {
        Some("a Codex session")
    } else if row.has(&["uuid"]) && row["message"].has(&["parts"]) {
        Some("a Qwen Code session")
    } else if row.has(&["uuid"])
        && row["sessionId"].text().starts_with("session-")
        && row["sessionId"].text().len() == 44
    {
        Some("an iFlow session")
    } else if row["conversations"][0].has(&["from", "value"]) {
        Some("ShareGPT data")
    } else if row["session"].is_object() && row["messages"][0].has(&["session_id"]) {
        Some("a Hermes session")
    } else {
        row["meta"]["schema_version"].text().starts_with("ATIF-v2").then_some("ATIF v2, a draft")
    }
}
