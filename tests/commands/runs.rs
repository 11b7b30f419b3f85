//! Small runs for the tests, and checks that they share.

use serde_json::{Value, json};

use crate::support::Sandbox;

pub fn say(role: &str, content: &str) -> Value {
    json!({"role": role, "content": content})
}

/// A reply with one call, and the call's result.
pub fn call(reasoning: &str, tool: &str, command: &str, result: &str) -> [Value; 2] {
    let function = json!({"name": tool, "arguments": json!({"command": command}).to_string()});
    let calls = json!([{"id": "call", "type": "function", "function": function}]);
    [
        json!({"role": "assistant", "reasoning_content": reasoning, "tool_calls": calls}),
        json!({"role": "tool", "tool_call_id": "call", "content": result}),
    ]
}

impl Sandbox {
    pub fn with_chats(chats: &[Value]) -> Self {
        let sandbox = Self::new();
        sandbox.write_lines("chats.jsonl", chats);
        sandbox.ok(&["import", "chats.jsonl"]);
        sandbox
    }

    /// `task_0` onwards, by two models in turn: a system step, a user step, then four agent steps.
    pub fn with_runs(count: usize) -> Self {
        let chat = |number: usize| {
            let mut messages = vec![say("system", "Be brief."), say("user", &format!("Do job {number}."))];
            messages
                .extend(["one", "two", "three", "four"].iter().flat_map(|word| call("", "bash", word, "ok")));
            let model = ["even", "odd"][number % 2];
            json!({"id": format!("task_{number}"), "model": model, "pair": number / 2, "messages": messages})
        };
        Self::with_chats(&(0..count).map(chat).collect::<Vec<_>>())
    }

    /// Runs a command line that is split at spaces.
    #[track_caller]
    pub fn line(&self, line: &str) -> String {
        self.ok(&words(line))
    }

    /// A wrong call: status 2, nothing on stdout, and the cause on stderr.
    #[track_caller]
    pub fn refuses(&self, arguments: &[&str], cause: &str) {
        let ran = self.exits(2, arguments);
        assert!(ran.stderr.contains(cause), "{arguments:?} does not say `{cause}`: {}", ran.stderr);
        assert_eq!(ran.stdout, "");
    }

    #[track_caller]
    pub fn import_table(&self, code: i32, table: impl AsRef<[u8]>, flags: &str) -> Value {
        self.write("table.csv", table);
        let line = format!("labels import table.csv --json {flags}");
        self.exits(code, &words(&line)).json_lines().remove(0)
    }

    /// The names of the runs that match, joined by spaces.
    #[track_caller]
    pub fn names(&self, query: &str) -> String {
        let found = self.exits(0, &["search", "--json", "--", query]).json_lines();
        found.iter().map(|run| run["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }
}

pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// Later releases may add keys, so only these are compared.
#[track_caller]
pub fn assert_holds(object: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(object.get(key), Some(value), "`{key}` in {object}");
    }
}
