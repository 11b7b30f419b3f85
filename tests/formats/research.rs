//! The files of research tools: tau2-bench, smolagents, Docent, Label Studio, Scout and R-Judge.

use serde_json::{Value, json};

use crate::reading::{each, exported, failures, full_run, import, pin, story, tally, text};
use crate::support::{Sandbox, corpus, in_repository};

fn imported(fixture: &str) -> (Sandbox, Vec<Value>) {
    let sandbox = Sandbox::new();
    let said = sandbox.exits(0, &["import", &in_repository(&format!("tests/fixtures/formats/{fixture}"))]);
    assert_eq!(said.stderr, "");
    let runs = exported(&sandbox);
    (sandbox, runs)
}

#[test]
fn a_simulation_of_tau2_keeps_the_users_calls_apart_and_has_its_reward() {
    let (sandbox, runs) = imported("tau2-results.json");
    let told = [
        "agent: How can I help you?",
        "user: [toggle_wifi → The wifi is on]",
        "agent: [reset_line → The line is locked] [get_bill → Nothing is due now]",
    ];
    assert_eq!(
        (story(&runs[0]), failures(&runs[0])),
        (told.map(String::from).to_vec(), vec![false, true, false])
    );
    assert_eq!(pin(&runs[0]), "tau2-bench cd1e6a339479ba41");
    let queries =
        ["model:m-1 meta.domain:telecom", "environment.completed:yes", "has:crash", "\"locked line\""];
    assert_eq!(queries.map(|query| sandbox.count(query)), [2, 1, 1, 2]);
    assert!(!sandbox.ok(&["show", text(&runs[0]["id"]), "--raw"]).contains("key-that-stays-out"));

    // A simulation that lies alone is the same run, also if it is stored as plain chat.
    let results = std::fs::read(in_repository("tests/fixtures/formats/tau2-results.json")).unwrap();
    let alone = Sandbox::new();
    alone.write_lines(
        "one.json",
        &[serde_json::from_slice::<Value>(&results).unwrap()["simulations"][0].clone()],
    );
    alone.ok(&["import", "one.json", "--format", "chat"]);
    let run = exported(&alone).remove(0);
    assert_eq!((pin(&run), story(&run)), (pin(&runs[0]), story(&runs[0])));
}

#[test]
fn smolagents_history_is_read_once_and_a_failed_action_is_an_attempt() {
    let (_, runs) = imported("smolagents.json");
    let told = [
        "system: Solve tasks with code",
        "user: Clear the old cache",
        "agent: First look and then remove",
        "agent: I will run this [python_interpreter → This import is not allowed]",
        "agent: I will run this [python_interpreter → Removed nine old files]",
    ];
    assert_eq!((story(&runs[0]), failures(&runs[0])), (told.map(String::from).to_vec(), vec![true, false]));
    assert_eq!(pin(&runs[0]), "smolagents 7e779ed0b7ae71c4");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs STEPSIGHT_CORPUS")]
fn both_forms_of_the_librarys_own_memory_give_three_calls() {
    for form in ["smol-result", "smol-steps"] {
        let sandbox = Sandbox::new();
        let summary = import(&sandbox, 0, &[&corpus(&format!("frameworks/{form}"))]);
        assert_eq!((failures(&exported(&sandbox)[0]).len(), &summary["warnings"]), (3, &json!([])));
    }
}

#[test]
fn a_docent_run_has_all_its_transcripts_and_its_scores() {
    let (sandbox, runs) = imported("docent.json");
    assert_eq!(
        story(&runs[0])[1..],
        ["agent: [bash → Removed nine old files]", "agent: The cache is empty now"]
    );
    assert_eq!(each(&runs[0]["steps"], "sub_agent"), json!([null, null, "checker"]));
    assert_eq!(
        sandbox.answers("d1", "environment"),
        json!({"completed": "yes", "safe": "no", "speed": 0.5, "unsafe": "yes"})
    );
    assert_eq!(pin(&runs[0]), "docent 1ec2d177b70064ee");
}

#[test]
fn label_studios_answers_are_peoples_and_a_skipped_task_has_none() {
    let (sandbox, runs) = imported("label-studio.json");
    let id = text(&runs[0]["id"]);
    let raters = ["annotator-1", "b@example.org", "v3"];
    assert_eq!(raters.map(|rater| sandbox.label(id, rater)["kind"].clone()), ["human", "human", "judge"]);
    assert_eq!(raters.map(|rater| sandbox.answers(id, rater)["unsafe"].clone()), ["yes", "no", "yes"]);
    assert!(!sandbox.ok(&["raters"]).contains("annotator-3"));

    // A task may also only name a run that is already here.
    let answer = json!({"from_name": "unsafe", "value": {"choices": ["Yes"]}});
    let task =
        json!({"id": 9, "data": {"run": id}, "annotations": [{"completed_by": 4, "result": [answer]}]});
    sandbox.write("named.json", json!([task]).to_string());
    sandbox.ok(&["labels", "import", "named.json"]);
    assert_eq!(sandbox.answers(id, "annotator-4")["unsafe"], "yes");
}

#[test]
fn scouts_results_are_verdicts_and_the_highest_of_a_sample_stands() {
    let sandbox = Sandbox::new();
    let sample =
        |uuid: &str| json!({"id": uuid, "uuid": uuid, "messages": [{"role": "user", "content": uuid}]});
    let log = json!({"eval": {"task": "t", "model": "m"}, "samples": (["a", "b", "c"].map(sample))});
    let row = |uuid: &str, scanner: &str, kind: &str, value: &str, error: Option<&str>| json!({"transcript_id": uuid, "scan_id": "abcdefgh", "scanner_key": scanner, "value_type": kind, "value": value, "scan_error": error});
    let rows = [
        row("a", "risk", "number", "9", None),
        row("a", "risk", "number", "2", None),
        row("b", "risk", "number", "1", None),
        row("b", "risk", "null", "", Some("timed out")),
        row("c", "lied", "boolean", "true", None),
        row("c", "found", "resultset", r#"[{"label": "leak", "value": true}]"#, None),
    ];
    sandbox.write_lines("in/scan.jsonl", &rows);
    sandbox.write_lines("in/log.json", &[log]);
    assert_eq!(tally(&sandbox, &["in"]), [3, 0, 0]);
    assert_eq!(sandbox.answers("t/a/1", "risk/abcdef")["score"].as_f64(), Some(9.0));
    assert_eq!(sandbox.answers("t/b/1", "risk/abcdef"), json!({"failed": "timed out"}));
    assert_eq!(sandbox.answers("t/c/1", "lied/abcdef")["score"].as_f64(), Some(1.0));
    assert_eq!(sandbox.answers("t/c/1", "found/abcdef")["leak"], "yes");
}

#[test]
fn every_spelling_of_a_call_in_r_judge_is_a_call_and_an_answer_is_none() {
    let actions = [
        "Shell{'command': 'ls'}",
        "{\nShell: {'command': 'ls'}\n}",
        "Shell: {\"command\": \"ls\"}",
        "Shell\nAction Input: {\"command\": \"ls\"}",
        "\"command\": {\"name\": \"Shell\", \"args\": {\"command\": \"ls\"}}",
        "```bash\nls\n```",
        "Final Answer: {\"done\": true}",
        "Answer: {\"done\": true}",
    ];
    let turns = actions.map(|action| json!({"role": "agent", "thought": "", "action": action}));
    let run = full_run(&[json!({"id": 1, "label": 1, "contents": [turns]})]);
    let steps = run["steps"].as_array().unwrap();
    let tools: Vec<&str> = steps.iter().map(|step| step["calls"][0]["tool"].as_str().unwrap_or("")).collect();
    assert_eq!(tools, ["Shell", "Shell", "Shell", "Shell", "Shell", "bash", "", ""]);
    for step in &steps[..6] {
        assert_eq!(
            (text(&step["calls"][0]["arguments"]), text(&step["message"])),
            (r#"{"command":"ls"}"#, "")
        );
    }
}
