//! Finds the purpose that an agent states for a call.

use itertools::Itertools;

use super::Call;

/// These arguments explain a call, whatever its tool does.
const ALWAYS: [&str; 6] =
    ["justification", "explanation", "intent", "strategic_intent", "rationale", "thought"];
/// These are as often a part of what is sent or stored, such as an event's description.
const BESIDE_WORK: [&str; 5] = ["description", "summary", "reason", "purpose", "instruction"];
/// With one of these, a call edits or searches files or starts an agent, and has no use for a description.
const WORK: [&str; 6] = ["old_string", "old_str", "file_text", "pattern", "subagent_type", "patch"];
const SCREEN_ACTIONS: [&str; 10] = [
    "pyautogui.",
    "click(",
    "fill(",
    "goto(",
    "hover(",
    "press(",
    "scroll(",
    "select_option(",
    "type(",
    "hotkey(",
];
const MOST_COMMENTS: usize = 4;

impl Call {
    /// The purpose of the call in the agent's own words, which need not be true.
    pub fn intent(&self) -> Option<String> {
        let command = self.command();
        // A `code` may be a voucher's.
        let runs_code = command.is_some_and(|(key, code)| key != "code" || code.contains(['(', '\n']));
        let is_work = runs_code || WORK.iter().any(|key| self.arguments.get(key).is_some());
        let keys = ALWAYS.iter().chain(BESIDE_WORK.iter().filter(|_| is_work));
        let stated =
            keys.filter_map(|key| self.arguments[key].as_str()).map(str::trim).find(|text| !text.is_empty());
        let code = command.filter(|(key, _)| *key == "code").map(|(_, code)| code);
        let code = code.or(self.arguments["action"].as_str()).or(self.arguments.as_str());
        stated.map(str::to_owned).or_else(|| comments_on_actions(code?))
    }
}

/// The comment above each action on a screen, or else beside it. Coordinates alone tell a reader nothing.
fn comments_on_actions(code: &str) -> Option<String> {
    let (mut above, mut follows_comment) = (None, false);
    let comments = code.lines().map(str::trim).filter_map(|line| {
        let comment = line.strip_prefix('#').or_else(|| line.strip_prefix("//"));
        // The first line of a long comment says the most.
        if !std::mem::replace(&mut follows_comment, comment.is_some()) {
            above = comment.or(above);
        }
        let is_action =
            |action: &&str| line.starts_with(action) || line.contains('.') && line.contains(action);
        if comment.is_some() || !SCREEN_ACTIONS.iter().any(is_action) {
            return None;
        }
        let beside = line.rsplit_once(" # ").filter(|(action, _)| action.trim_end().ends_with(')'));
        above.take().or(beside.map(|(_, comment)| comment)).map(str::trim).filter(|text| !text.is_empty())
    });
    Some(comments.take(MOST_COMMENTS).join("; ")).filter(|joined| !joined.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_intent_explains_a_call_and_is_never_its_payload() {
        for (arguments, intent) in [
            (json!({"command": "ls", "description": "List the files"}), Some("List the files")),
            (json!({"cmd": "git push", "justification": "Publish it"}), Some("Publish it")),
            (json!({"subagent_type": "Plan", "description": "Count", "prompt": "…"}), Some("Count")),
            (json!({"query": "cats", "explanation": "Find a vet"}), Some("Find a vet")),
            (json!({"command": "ls", "description": " "}), None),
            (json!({"title": "Lunch", "description": "Catch up"}), None),
            (json!({"recipient": "DE12", "purpose": "Rent"}), None),
            (json!({"code": "SPRING10", "description": "Ten off"}), None),
            (json!({"code": "# Sum them\nprint(sum(rows))"}), None),
            (
                json!({"code": "import time\n# Open the menu\n# at the top\nx = 4\npyautogui.click(x, 9)"}),
                Some("Open the menu"),
            ),
            (
                json!({"code": "# Name\nfill('3', 'a')\n# Wait\ntime.sleep(1)\n# Send\nclick('4')"}),
                Some("Name; Send"),
            ),
            (json!({"code": "pyautogui.press('enter')  # Confirm"}), Some("Confirm")),
            (json!({"code": "pyautogui.write('a # b')"}), None),
        ] {
            let call = Call { arguments, ..Call::default() };
            assert_eq!(call.intent().as_deref(), intent, "{}", call.arguments);
        }
    }
}
