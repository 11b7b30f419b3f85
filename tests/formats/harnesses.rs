//! Harbor jobs, SWE-agent, mini-swe-agent and OpenHands.

use serde_json::{Value, json};

use crate::reading::{changes, each, exported, failures, full_run, import, import_run, pin, story};
use crate::support::Sandbox;
use crate::traces::{atif, atif_step, session, with};

#[test]
fn a_harbor_job_has_rewards_and_keeps_the_trial_that_left_nothing() {
    let sandbox = Sandbox::new();
    let result = |trial: &str| json!({"trial_name": trial, "task_name": "sum", "agent_info": {"name": "scribe"}, "config": {"agent": {"model_name": "atlas-2", "env": {"KEY": "hidden"}}}});
    sandbox.write_lines("job/result.json", &[json!({"n_total_trials": 3})]);
    for (trial, file, reward) in
        [("sum__aaaaaaa", "reward.txt", "1\n"), ("sum__bbbbbbb", "reward.json", r#"{"reward": 0.5}"#)]
    {
        sandbox.write_lines(
            &format!("job/{trial}/agent/trajectory.json"),
            &[atif(trial, &[atif_step("user", "Add")])],
        );
        sandbox.write_lines(&format!("job/{trial}/agent/sessions/own.jsonl"), &session());
        sandbox.write_lines(&format!("job/{trial}/result.json"), &[result(trial)]);
        sandbox.write(&format!("job/{trial}/verifier/reward.txt"), "0");
        sandbox.write(&format!("job/{trial}/verifier/{file}"), reward);
    }
    let failure = json!({"exception_info": {"exception_type": "SetupError", "exception_message": "no image"}, "verifier_result": null});
    sandbox.write_lines("job/sum__ccccccc/result.json", &[with(result("sum__ccccccc"), failure)]);
    assert_eq!(import(&sandbox, 0, &["job"])["crashed"], 1);
    let runs = exported(&sandbox);
    assert_eq!(
        runs.iter().map(|run| run["labels"][0]["answers"]["reward"].clone()).collect::<Value>(),
        json!([1.0, 0.5, null])
    );
    assert_eq!(each(&runs.clone().into(), "task_id"), json!(["sum", "sum", "sum"]));
    assert!(!sandbox.ok(&["show", "sum__aaaaaaa", "--raw"]).contains("hidden"));
    assert_eq!(pin(&runs[2]), "harbor b67b43f420d0815e");
}

#[test]
fn swe_agent_steps_come_from_the_trajectory_and_the_task_from_no_demonstration() {
    let state = json!({"open_file": "/a.py"}).to_string();
    let run = full_run(&[json!({
        "environment": "main", "info": {"exit_status": "submitted"},
        "history": [{"role": "user", "content": "Like this", "is_demo": true}, {"role": "user", "content": "Fix it"}],
        "trajectory": [
            {"thought": "First", "action": "edit 1:1\nrm -rf x\nend_of_edit", "observation": "ok", "state": state},
            {"thought": "Then", "action": "str_replace_editor str_replace /a.py --old_str 'a b' --new_str c", "observation": "No replacement was performed"},
        ],
    })]);
    assert_eq!(story(&run)[..3], ["system: Like this", "user: Fix it", "agent: First [edit → ok]"]);
    assert_eq!(changes(&run["steps"][2]), ["edit /a.py inferred consequence: +rm -rf x"]);
    assert_eq!(changes(&run["steps"][3]), ["edit /a.py inferred attempt: -a b +c"]);
    assert_eq!(pin(&run), "swe-agent 9a168f90835ddf52");
}

#[test]
fn mini_swe_agent_runs_the_one_fenced_command_of_a_reply() {
    let turns = [
        ("user", "Fix it"),
        ("assistant", "```bash\nls\n```\n```bash\npwd\n```"),
        ("user", "Give exactly one action"),
        ("assistant", "```bash\nfalse\n```"),
        ("user", "<returncode>1</returncode>"),
    ];
    let run = full_run(&[turns.map(|(role, content)| json!({"role": role, "content": content})).into()]);
    assert_eq!(
        (each(&run["steps"], "actor"), failures(&run)),
        (json!(["user", "agent", "user", "agent"]), vec![true])
    );
    assert_eq!(pin(&run), "mini-swe-agent cc9ca7afac7f6e4a");

    let extra = json!({"actions": [{"command": "submit", "tool_call_id": "c"}], "timestamp": 1772355600.5});
    let messages =
        json!([{"role": "assistant", "content": null, "extra": extra}, {"role": "exit", "content": "patch"}]);
    let run =
        full_run(&[json!({"trajectory_format": "mini-swe-agent-1.1", "info": {}, "messages": messages})]);
    assert_eq!(
        (story(&run).join("").as_str(), &run["steps"][0]["time"]),
        ("agent: [bash → patch]", &json!("2026-03-01T09:00:00.5Z"))
    );
    assert_eq!(pin(&run), "mini-swe-agent 73e4c74acd8d73af");
}

fn events() -> Vec<Value> {
    let response = json!({"model_response": {"id": "r1", "model": "atlas-2", "usage": {"prompt_tokens": 9, "completion_tokens": 1}}});
    let edit = |id: u64| json!({"id": id, "source": "agent", "action": "edit", "args": {"path": "a"}, "tool_call_metadata": response});
    let result = |cause: u64, content: &str| json!({"source": "agent", "observation": "edit", "cause": cause, "content": content, "extras": {"path": "a", "old_content": "old\n", "new_content": "new\n"}});
    vec![
        json!({"id": 0, "source": "user", "action": "message", "args": {"content": "Fix it"}}),
        edit(1),
        result(1, "ERROR: no"),
        edit(3),
        result(3, "ok"),
    ]
}

#[test]
fn openhands_output_pairs_by_cause_and_takes_its_report() {
    let sandbox = Sandbox::new();
    let settings = json!({"llm_config": {"api_key": "hidden"}});
    sandbox.write_lines(
        "out/output.jsonl",
        &[json!({"instance_id": "i1", "history": events(), "test_result": {}, "metadata": settings})],
    );
    sandbox.write_lines("out/output.report.json", &[json!({"resolved_ids": ["i1"]})]);
    import_run(&sandbox, "out");
    let run = exported(&sandbox).remove(0);
    assert_eq!(story(&run), ["user: Fix it", "agent: [edit → ERROR: no] [edit → ok]"]);
    assert_eq!(changes(&run["steps"][1]), ["edit a recorded consequence: -old +new"]);
    assert_eq!(
        (&run["labels"][0]["answers"], &run["steps"][1]["tokens"]["input"]),
        (&json!({"completed": "yes"}), &json!(9))
    );
    assert!(!run.to_string().contains("hidden"));
    assert_eq!(pin(&run), "openhands 97195d60f8bd1132");
}

#[test]
fn a_folder_of_openhands_events_is_one_run_in_numeric_order() {
    let sandbox = Sandbox::new();
    let event = |kind: &str, more: Value| {
        with(json!({"id": kind, "kind": kind, "source": "agent", "tool_call_id": "c"}), more)
    };
    sandbox.write_lines(
        "talk/events/8.json",
        &[event("MessageEvent", json!({"llm_message": {"role": "user", "content": "Go"}}))],
    );
    sandbox.write_lines(
        "talk/events/9.json",
        &[event("ActionEvent", json!({"tool_name": "terminal", "action": {"command": "ls"}}))],
    );
    sandbox.write_lines(
        "talk/events/10.json",
        &[event("UserRejectObservation", json!({"rejection_reason": "No"}))],
    );
    sandbox.write_lines("talk/base_state.json", &[json!({"agent": {"llm": {"model": "atlas-2"}}})]);
    let run = import_run(&sandbox, "talk");
    assert_eq!(
        (story(&run).join("|").as_str(), failures(&run)),
        ("user: Go|agent: [terminal → No]", vec![true])
    );
    assert_eq!([&run["name"], &run["model"]], ["talk", "atlas-2"]);
    assert_eq!(pin(&sandbox.json(&["search"])), "openhands 126c8e4121e09b23");
}
