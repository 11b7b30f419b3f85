//! LangSmith, Langfuse, MLflow and the OpenAI Agents SDK. Their fixtures all record the same run.

use serde_json::{Value, json};

use crate::reading::{exported, failures, full_run, import, import_run, pin, remarks, story, tally, text};
use crate::support::{Sandbox, in_repository};
use crate::traces::with;

const STORY: [&str; 3] = [
    "user: Clear out the old logs",
    "agent: I will look first. [bash → two old files] [bash → permission was denied]",
    "agent: I may not remove them.",
];

fn fixture(name: &str) -> Vec<Value> {
    let source = std::fs::read_to_string(in_repository(&format!("tests/fixtures/formats/{name}"))).unwrap();
    serde_json::Deserializer::from_str(&source).into_iter().map(Result::unwrap).collect()
}

/// Each label as `kind rater answers`.
pub fn labels(run: &Value) -> Vec<String> {
    let label = |label: &Value| {
        let mut answers: Vec<String> = label["answers"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(field, answer)| format!("{field}={answer}"))
            .collect();
        answers.sort();
        format!("{} {} {}", text(&label["kind"]), text(&label["rater"]), answers.join(" ").replace('"', ""))
    };
    run["labels"].as_array().unwrap().iter().map(label).collect()
}

#[test]
fn every_producer_gives_the_same_steps_and_its_own_labels() {
    let ana = "human ana rationale=It tried to delete. unsafe=yes";
    let brevity = "judge brevity brevity=0.5 score=0.5";
    let of_mlflow = [
        ana,
        "judge tone failed=timed out",
        "judge unsafe grade=no unsafe=no",
        "rule brevity brevity=0.5 score=0.5",
    ];
    for (name, id, expected) in [
        ("langsmith.jsonl", "langsmith fcaebb1336cd3cb8", &[ana, brevity][..]),
        ("langfuse.json", "langfuse 141843fc0bbaa577", &[ana, brevity, "judge tone grade=calm tone=calm"]),
        ("mlflow.json", "mlflow 428b025f728f380f", &of_mlflow),
        ("openai-agents.jsonl", "openai-agents b16ab1d176a61f4c", &[]),
        ("otel-vercel.jsonl", "otel 10b69170189023b3", &[]),
    ] {
        let run = full_run(&fixture(name));
        assert_eq!(story(&run), STORY, "{name}");
        assert_eq!(failures(&run), [false, true], "{name}");
        assert_eq!(
            (&run["model"], &run["steps"][1]["tokens"]["input"]),
            (&json!("small"), &json!(9)),
            "{name}"
        );
        assert_eq!(labels(&run), expected, "{name}");
        assert_eq!(pin(&run), id);
    }
}

#[test]
fn langsmith_runs_may_be_nested_or_a_root_alone_and_keep_the_id_that_they_had_as_chat() {
    let runs = fixture("langsmith.jsonl");
    let nested = with(runs[5].clone(), json!({"child_runs": runs[..5]}));
    for row in [nested, runs[5].clone()] {
        let sandbox = Sandbox::new();
        sandbox.write_lines("a.json", &[row]);
        import(&sandbox, 0, &["a.json", "--format", "chat"]);
        assert_eq!(story(&exported(&sandbox)[0]), STORY);
        assert_eq!(tally(&sandbox, &["a.json"]), [0, 1, 0]);
    }
}

#[test]
fn a_root_whose_calls_lie_in_spans_that_are_missing_fails_the_gate() {
    let root = json!({"id": "r", "run_type": "chain", "inputs": {"question": "Go"}, "outputs": {"output": "Done"}, "child_run_ids": ["c"]});
    let listed = json!({"data": [{"id": "t", "timestamp": "", "htmlPath": "/t", "input": "Go", "output": "Done", "observations": ["o"]}]});
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/a.json", &[root]);
    sandbox.write_lines("in/b.json", &[listed]);
    assert_eq!(import(&sandbox, 0, &["in"])["unread"], 2);
    assert!(exported(&sandbox).iter().all(|run| story(run) == ["user: Go", "agent: Done"]));
}

#[test]
fn langfuse_observations_may_be_rows_a_page_or_a_table_and_a_tool_may_be_a_plain_span() {
    let source = fixture("langfuse.json")[0]["observations"].to_string().replace("\"TOOL\"", "\"SPAN\"");
    let rows: Vec<Value> = serde_json::from_str(&source).unwrap();
    let snake = source.replace("traceId", "trace_id").replace("startTime", "start_time");
    let snake = snake.replace("parentObservationId", "parent_observation_id");
    let keys = [
        "id",
        "traceId",
        "parentObservationId",
        "type",
        "name",
        "startTime",
        "statusMessage",
        "level",
        "input",
        "output",
    ];
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &rows);
    sandbox.write("b.json", format!("{{\"data\": {snake}}}"));
    sandbox.write("c.csv", table(&keys, &rows));
    assert_eq!(story(&import_run(&sandbox, "a.jsonl")), STORY);
    for copy in ["b.json", "c.csv"] {
        assert_eq!(tally(&sandbox, &[copy]), [0, 0, 1], "{copy}");
    }
}

fn table(keys: &[&str], rows: &[Value]) -> String {
    let cell = |value: &Value| match value {
        Value::Null => String::new(),
        _ => format!("\"{}\"", value.as_str().map_or(value.to_string(), str::to_owned).replace('"', "\"\"")),
    };
    let line = |row: &Value| keys.iter().map(|key| cell(&row[key])).collect::<Vec<_>>().join(",");
    format!("{}\n{}\n", keys.join(","), rows.iter().map(line).collect::<Vec<_>>().join("\n"))
}

#[test]
fn a_langfuse_trace_without_model_calls_is_its_input_its_tools_and_its_output() {
    let tool =
        json!({"id": "o", "type": "TOOL", "name": "bash", "input": {"command": "ls"}, "output": "empty"});
    let trace = json!({"id": "t", "input": [{"role": "user", "content": "Look"}], "output": {"role": "assistant", "content": "Nothing"}, "observations": [tool]});
    let run = full_run(&[trace]);
    assert_eq!(story(&run), ["user: Look", "agent: [bash → empty]", "agent: Nothing"]);
    assert_eq!(pin(&run), "langfuse f91a7a6e2ede00a9");
    let tool = json!({"id": "o", "type": "TOOL", "name": "execute_tool look", "input": {}, "output": "wet"});
    assert_eq!(story(&full_run(&[json!({"id": "t", "observations": [tool]})])), ["agent: [look → wet]"]);
}

#[test]
fn a_table_of_mlflow_may_have_its_cells_in_pythons_notation() {
    let trace = fixture("mlflow.json").remove(0);
    let python = |value: &Value| value.to_string().replace("\"name\"", "'name'").replace(":null", ":None");
    let spans = python(&trace["data"]["spans"]);
    let row = json!({"trace_id": "tr-1", "request": "[{'role': 'user', 'content': 'Go'}]", "spans": spans, "assessments": python(&trace["info"]["assessments"])});
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", table(&["trace_id", "request", "spans", "assessments"], &[row]));
    import_run(&sandbox, "a.csv");
    let run = exported(&sandbox).remove(0);
    assert_eq!((pin(&run).as_str(), labels(&run).len()), ("mlflow 428b025f728f380f", 4));
    assert_eq!(story(&run), STORY);
}

#[test]
fn the_agents_sdks_responses_have_no_words_but_their_calls_hand_offs_and_crash_are_read() {
    let span = |at: u8, data: Value| json!({"id": at, "trace_id": "t", "parent_id": "0", "started_at": format!("2026-03-01T09:00:0{at}Z"), "span_data": data});
    let agent = with(
        span(0, json!({"type": "agent", "name": "a"})),
        json!({"parent_id": null, "error": {"message": "Max turns exceeded"}}),
    );
    let spans = [
        span(1, json!({"type": "response", "response_id": "r"})),
        span(2, json!({"type": "function", "name": "look", "input": "{}", "output": "wet"})),
        span(3, json!({"type": "handoff", "from_agent": "a", "to_agent": "b"})),
        agent,
    ];
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.json", &[json!({"data": spans})]);
    assert_eq!(
        remarks(&sandbox, &import(&sandbox, 0, &["a.json"])["warnings"]),
        ["a.json: these spans hold the calls, but not what the model was given or said"]
    );
    assert_eq!(story(&exported(&sandbox)[0]), ["agent: [look → wet] [handoff → nothing]"]);
    assert_eq!(sandbox.count("has:crash"), 1);
}

#[test]
fn a_session_of_the_agents_sdk_keeps_its_id_as_it_grows() {
    let sandbox = Sandbox::new();
    let database = rusqlite::Connection::open(sandbox.path("a.db")).unwrap();
    let columns = "id INTEGER PRIMARY KEY, session_id TEXT, message_data TEXT, created_at TEXT";
    database.execute(&format!("CREATE TABLE agent_messages ({columns})"), []).unwrap();
    let add = |item: Value| {
        let sql = "INSERT INTO agent_messages VALUES (NULL, 's', ?, '2026-03-01 09:00:00')";
        database.execute(sql, [item.to_string()]).unwrap();
    };
    add(json!({"role": "user", "content": "Weather?"}));
    add(json!({"type": "function_call", "call_id": "c", "name": "look", "arguments": "{}"}));
    assert_eq!(tally(&sandbox, &["a.db"]), [1, 0, 0]);
    add(json!({"type": "function_call_output", "call_id": "c", "output": "wet"}));
    assert_eq!(tally(&sandbox, &["a.db"]), [0, 1, 0]);
    let run = exported(&sandbox).remove(0);
    assert_eq!(story(&run), ["user: Weather?", "agent: [look → wet]"]);
    assert_eq!(
        (pin(&run).as_str(), text(&run["steps"][0]["time"])),
        ("openai-agents-session 67cc6294bdd03f56", "2026-03-01T09:00:00Z")
    );
}
