//! Reads Gemini's message parts and tool results, which other tools have copied.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{content, piece};
use crate::changes;
use crate::ingest::io::json::Pick;
use crate::model::Call;

const ANSWER_KEYS: [&str; 2] = ["functionResponse", "function_response"];

/// Turns a part into the content block that means the same.
pub fn as_block(part: &Value) -> Value {
    let call = part.first_of(&["functionCall", "function_call"]);
    let answer = part.first_of(&ANSWER_KEYS);
    if call.is_object() {
        json!({"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]})
    } else if answer.is_object() {
        let is_error = !answer["response"].first_of(&["error"]).is_null();
        json!({"type": "tool_result", "tool_use_id": answer["id"], "content": text(part), "is_error": is_error})
    } else if let code @ Value::Object(_) = part.first_of(&["executableCode", "executable_code"]) {
        piece::call(&Value::Null, &"code_execution".into(), code)
    } else if let ran @ Value::Object(_) = part.first_of(&["codeExecutionResult", "code_execution_result"]) {
        piece::result(
            &Value::Null,
            ran["output"].clone(),
            ran["outcome"].as_str().is_some_and(|it| it != "OUTCOME_OK"),
        )
    } else if part["thought"] == true {
        json!({"type": "thinking", "thinking": part["text"]})
    } else if part.first_of(&["inlineData", "inline_data"]).is_object() {
        json!({"type": "image"})
    } else if part["text"].is_string() && !part.has(&["type"]) {
        piece::text(&part["text"])
    } else {
        part.clone()
    }
}

/// Reads a string, a part or a list of parts.
pub fn text(parts: &Value) -> String {
    let of_part = |part: &Value| match &part.first_of(&ANSWER_KEYS)["response"] {
        Value::Null if part["inlineData"].is_object() => "[image: embedded]".into(),
        Value::Null => content::part_text(part),
        response => content::text(response.get("output").or(response.get("error")).unwrap_or(response)),
    };
    parts.one_or_many().iter().map(of_part).join("\n")
}

/// Adds what the tool's own record of a finished call tells: whether it failed, and its edit.
pub fn add_outcome(call: &mut Call, status: &Value, display: &Value) {
    let mut lines = call.result.iter().flat_map(|result| result.lines().rev());
    let exit_code = lines.find_map(|line| line.strip_prefix("Exit Code: ")?.trim().parse::<i64>().ok());
    call.error |= matches!(status.text(), "error" | "cancelled") || exit_code.is_some_and(|code| code != 0);
    let named = call.arguments.first_of(&["file_path", "absolute_path"]).as_str();
    let Some(path) = named.or(display.first_of(&["filePath", "fileName"]).as_str()) else { return };
    let is_new = display["originalContent"].is_null() || display["isNewFile"] == true;
    let edit = match (display["fileDiff"].as_str(), display["newContent"].as_str()) {
        (_, Some(new)) if is_new && display.has(&["originalContent"]) => changes::whole_edit(path, None, new),
        (Some(diff), _) => changes::unified_edit(path, diff),
        (None, Some(new)) => changes::whole_edit(path, display["originalContent"].as_str(), new),
        (None, None) => return,
    };
    call.recorded = vec![edit];
}
