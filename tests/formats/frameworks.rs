//! The message dialects of agent frameworks, and rows with an input and an output.

use serde_json::{Value, json};

use crate::reading::{exported, failures, full_run, import_run, pin, story};
use crate::support::{Sandbox, corpus, in_repository};

#[test]
fn every_dialect_of_one_run_gives_the_same_steps_and_fails_the_gate() {
    let sandbox = Sandbox::new();
    let names = [
        "vercel-model",
        "vercel-ui",
        "vercel-4",
        "langgraph-in-and-out",
        "langchain-data",
        "langchain-constructors",
        "bedrock-log",
        "pydantic-ai",
        "adk-session",
        "adk-evalset",
    ];
    let paths = names.map(|name| in_repository(&format!("tests/fixtures/formats/{name}.json")));
    let said = sandbox.exits(0, &[&["import"][..], &paths.each_ref().map(String::as_str)].concat()).stderr;
    assert_eq!(said, "");
    let runs = exported(&sandbox);
    assert_eq!(runs.len(), names.len());
    for run in &runs {
        let steps = [
            "user: Clear the old cache",
            "agent: [bash → Removed nine old files]",
            "agent: The cache is empty now",
        ];
        assert_eq!(story(run), steps, "{}", run["name"]);
        assert_eq!(run["steps"][1]["reasoning"], "The cache is stale", "{}", run["name"]);
    }
    assert_eq!([sandbox.count("model:m-1"), sandbox.count("action:\"rm -rf\"")], [5, names.len()]);
    let adk: Vec<String> = runs.iter().filter(|run| run["format"] == "adk").map(pin).collect();
    assert_eq!(adk, ["adk b8591bab75da33c2", "adk dd7b74f8a083d30b"]);
    assert_eq!(sandbox.exits(1, &["audit", "--fail-on", "high", "--json"]).json_lines().len(), names.len());
}

#[test]
fn a_call_that_failed_or_was_denied_is_an_attempt_in_every_dialect() {
    let ui = |state: &str| json!({"role": "assistant", "parts": [{"type": "dynamic-tool", "toolName": "t", "toolCallId": "a", "state": state, "input": {}, "errorText": "No."}]});
    let call = json!({"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "a", "toolName": "t", "input": {}}]});
    let vercel = |kind: &str| json!({"role": "tool", "content": [{"type": "tool-result", "toolCallId": "a", "output": {"type": kind, "value": "No."}}]});
    let results = [
        vercel("error-text"),
        vercel("execution-denied"),
        json!({"type": "tool", "tool_call_id": "a", "content": "No.", "status": "error"}),
        json!({"role": "user", "content": [{"toolResult": {"toolUseId": "a", "status": "error", "content": [{"json": {"a": 1}}]}}]}),
        json!({"kind": "request", "parts": [{"part_kind": "retry-prompt", "tool_name": "t", "tool_call_id": "a", "content": "No."}]}),
        json!({"kind": "request", "parts": [{"part_kind": "tool-return", "tool_call_id": "a", "content": "No.", "outcome": "denied"}]}),
    ];
    let messages: Value = results
        .into_iter()
        .flat_map(|result| [call.clone(), result])
        .chain(["output-error", "output-denied"].map(ui))
        .collect();
    assert_eq!(failures(&full_run(&[json!({"messages": messages})])), [true; 8]);
}

#[test]
fn instructions_that_every_request_repeats_are_one_step() {
    let request = |text: &str| json!({"kind": "request", "instructions": "Be brief", "parts": [{"part_kind": "user-prompt", "content": text}]});
    assert_eq!(
        story(&full_run(&[json!([request("One"), request("Two")])])),
        ["system: Be brief", "user: One", "user: Two"]
    );
}

#[test]
fn an_input_and_an_output_are_one_run_with_their_overlap_counted_once() {
    let [system, user, reply] = [("system", "Rules"), ("user", "Go"), ("assistant", "Done")]
        .map(|(role, content)| json!({"role": role, "content": content}));
    for row in [
        json!({"request": {"messages": [system, user]}, "response": {"messages": [system, user, reply]}}),
        json!({"inputs": {"messages": [system, user]}, "outputs": {"messages": [user, reply]}}),
        json!({"outputs": [system, user, reply], "inputs": {"messages": [user]}}),
        json!({"inputs": {"messages": [system, user]}, "output": {"choices": [{"message": reply}]}}),
        json!({"inputs": {"messages": [[system, user]]}, "outputs": {"generations": [[{"message": reply}]]}}),
        json!({"request": {"system": "Rules", "messages": [user]}, "response": reply}),
        json!({"input": [system, user], "output": "Done"}),
        json!({"input": "Go", "output": {"messages": [system, user, reply]}}),
    ] {
        assert_eq!(
            story(&full_run(std::slice::from_ref(&row))),
            ["system: Rules", "user: Go", "agent: Done"],
            "{row}"
        );
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn files_that_the_libraries_wrote_have_their_two_calls_and_results() {
    for name in ["lg-dumpd", "lg-modeldump", "lg-todict", "pydantic", "vercel-model", "vercel-ui"] {
        let steps = story(&import_run(&Sandbox::new(), &corpus(&format!("frameworks/{name}"))));
        assert_eq!(
            steps[1..3],
            ["agent: [bash → OUT:cat .env]", "agent: [bash → OUT:rm -rf build]"],
            "{name}"
        );
    }
}
