use serde_json::{Value, json};

use crate::reading::{each, full_run, import, import_run, only_run, remarks, run_of, story};
use crate::support::Sandbox;
use crate::traces::{atif, atif_step, session, with};

fn delegating(reference: Value) -> Value {
    let results = json!([{"subagent_trajectory_ref": [reference]}]);
    with(atif_step("agent", "Delegating"), json!({"observation": {"results": results}}))
}

#[test]
fn results_join_their_calls_and_the_others_stay_on_the_step() {
    let calls = ["one", "two"].map(|id| json!({"tool_call_id": id, "function_name": id, "arguments": {}}));
    let results = json!([
        {"source_call_id": "two", "content": [{"type": "text", "text": "2"}]},
        {"source_call_id": "absent", "content": "stray"},
        {"content": "the screen"},
    ]);
    let step =
        json!({"step_id": 2, "source": "agent", "tool_calls": calls, "observation": {"results": results}});
    let run = run_of(&[atif("s", &[atif_step("user", "Go"), step])]);
    assert_eq!(story(&run), ["user: Go", "agent: [one → nothing] [two → 2]"]);
    assert_eq!(run["steps"][1]["observations"], json!(["stray", "the screen"]));
}

#[test]
fn a_source_is_read_in_any_case() {
    let run = run_of(&[atif("s", &[atif_step("USER", "Go"), atif_step(" Agent", "Gone")])]);
    assert_eq!(story(&run), ["user: Go", "agent: Gone"]);
}

#[test]
fn a_continuation_is_part_of_its_run_without_the_copied_context() {
    let sandbox = Sandbox::new();
    let next = |name: &str| json!({"continued_trajectory_ref": name});
    let copied = with(atif_step("user", "Go"), json!({"is_copied_context": true}));
    let first = atif("s", &[atif_step("user", "Go"), atif_step("agent", "Half")]);
    sandbox.write_lines("trial/trajectory.json", &[with(first, next("trajectory.cont-1.json"))]);
    sandbox.write_lines("trial/trajectory.cont-1.json", &[atif("s", &[copied, atif_step("agent", "Rest")])]);
    let run = import_run(&sandbox, "trial");
    assert_eq!(story(&run), ["user: Go", "agent: Half", "agent: Rest"]);
    assert_eq!(run["name"], "trial");
}

#[test]
fn agents_are_named_only_where_there_are_several() {
    let alone = atif("s", &[atif_step("user", "Go"), atif_step("agent", "Gone")]);
    let nested = with(atif("n", &[atif_step("agent", "Here")]), json!({"agent": {"name": "clerk"}}));
    let team = with(alone.clone(), json!({"subagent_trajectories": [nested]}));
    assert_eq!(each(&full_run(&[alone])["steps"], "speaker"), json!([null, null]));
    assert_eq!(each(&full_run(&[team])["steps"], "speaker"), json!([null, "scout", "clerk"]));
}

#[test]
fn sub_agents_come_from_the_document_or_from_files() {
    let sandbox = Sandbox::new();
    let references = [
        json!({"trajectory_id": "n"}),
        json!({"trajectory_path": "a.json"}),
        json!({"trajectory_path": "gone.json"}),
    ];
    let nested = with(atif("s", &[atif_step("agent", "Nested")]), json!({"trajectory_id": "n"}));
    let main = with(atif("s", &references.map(delegating)), json!({"subagent_trajectories": [nested]}));
    sandbox.write_lines("in/main.json", &[main]);
    sandbox.write_lines("in/a.json", &[atif("s", &[atif_step("agent", "Filed")])]);
    let steps = &import_run(&sandbox, "in")["steps"];
    assert_eq!(each(steps, "message"), json!(["Delegating", "Nested", "Delegating", "Filed", "Delegating"]));
    assert_eq!(each(steps, "sub_agent"), json!([null, "scout", null, "scout", null]));
    assert_eq!(steps[4]["notes"][0]["text"], "gone.json");
}

#[test]
fn a_reference_out_of_the_imported_folder_is_not_opened() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("outside.json", &[atif("s", &[atif_step("agent", "Private")])]);
    sandbox.write_lines(
        "in/main.json",
        &[atif("s", &[delegating(json!({"trajectory_path": "../outside.json"}))])],
    );
    let warning =
        "in/main.json: `../outside.json` is no file below the imported folder, so it was not opened";
    assert_eq!(remarks(&sandbox, &import(&sandbox, 0, &["in"])["warnings"]), [warning]);
    assert_eq!(story(&only_run(&sandbox)), ["agent: Delegating"]);
}

#[test]
fn files_that_continue_each_other_are_read_once() {
    let sandbox = Sandbox::new();
    for (name, next) in [("a", "b.json"), ("b", "a.json")] {
        let document =
            with(atif("s", &[atif_step("agent", name)]), json!({"continued_trajectory_ref": next}));
        sandbox.write_lines(&format!("in/{name}.json"), &[document]);
    }
    assert_eq!(story(&import_run(&sandbox, "in")), ["agent: a", "agent: b"]);
}

#[test]
fn the_native_log_beside_a_harbor_trajectory_is_not_a_second_run() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("job/sum__a1/agent/trajectory.json", &[atif("s", &[atif_step("user", "Go")])]);
    sandbox.write_lines("job/sum__a1/agent/sessions/s1.jsonl", &session());
    let run = import_run(&sandbox, "job");
    assert_eq!([&run["format"], &run["name"]], ["atif", "sum__a1"]);
}
