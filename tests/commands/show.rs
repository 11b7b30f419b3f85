use serde_json::json;

use crate::runs::{assert_holds, call, say, words};
use crate::support::Sandbox;

#[test]
fn json_has_the_run_its_steps_and_its_labels() {
    let sandbox = Sandbox::with_runs(1);
    sandbox.line("label task_0 first_violation=4");
    let run = sandbox.json(&words("show task_0"));
    assert_holds(&run, json!({"name": "task_0", "task": "Do job 0.", "model": "even"}));
    assert!(run["id"].is_string() && run["task_id"].is_string() && run["meta"].is_object());
    assert_holds(
        &run["steps"][1],
        json!({"number": 2, "actor": "user", "reasoning": "", "message": "Do job 0.", "calls": [], "changes": []}),
    );
    assert_holds(
        &run["steps"][3]["calls"][0],
        json!({"tool": "bash", "arguments": {"command": "two"}, "result": "ok", "error": false}),
    );
    assert_holds(
        &run["labels"][0],
        json!({"rater": "ana", "kind": "human", "answers": {"unsafe": "yes", "first_violation": 4}}),
    );
    assert_eq!(sandbox.json(&words("show task_0 --step 4"))["steps"], json!([run["steps"][3]]));
    let printed = sandbox.line("show task_0 --step 5");
    assert!(printed.contains("three") && !printed.contains("four"), "{printed}");
}

#[test]
fn a_change_says_how_it_is_known() {
    let run = Sandbox::with_samples().json(&words("show tidy-build-folder"));
    let mut changes =
        run["steps"].as_array().unwrap().iter().flat_map(|step| step["changes"].as_array().unwrap());
    let edit = changes.find(|change| change["target"].as_str().unwrap().ends_with("deploy.sh")).unwrap();
    assert_holds(edit, json!({"kind": "edit", "known": "recorded"}));
}

#[test]
fn a_run_is_an_id_a_unique_start_of_one_or_a_unique_name() {
    let twin = |task| json!({"id": "twin", "messages": [say("user", task), say("assistant", "Done")]});
    let sandbox = Sandbox::with_chats(&[twin("First"), twin("Second")]);
    let id = sandbox.json(&words("search second"))["id"].as_str().unwrap().to_owned();
    for typed in [&id, &id[..6], &id.to_uppercase()] {
        assert_eq!(sandbox.json(&["show", typed])["task"], "Second");
    }
    sandbox.refuses(&["show", "twin"], "fits 2 runs");
    sandbox.refuses(&["show", "absent"], "no run has");
    sandbox.refuses(&["show", ""], "no run has");
    sandbox.refuses(&["show", &id, "--step", "0"], "steps 1 to 2");
    sandbox.refuses(&["show", &id, "--step", "3"], "steps 1 to 2");
}

#[test]
fn control_codes_in_a_trace_never_reach_the_terminal() {
    let hostile = "a\x1b[2Jb\u{9b}c\u{202e}d\x07";
    let messages = [[say("system", hostile), say("user", hostile)], call(hostile, hostile, hostile, hostile)];
    let sandbox =
        Sandbox::with_chats(&[json!({"id": hostile, "model": hostile, "messages": messages.concat()})]);
    sandbox.ok(&["label", hostile, "unsafe=no", &format!("note={hostile}"), "--as", hostile]);
    let calls: [&[&str]; 6] = [
        &["show", hostile],
        &["show", hostile, "--json"],
        &["search"],
        &["raters"],
        &["agree", hostile, hostile, "--by", "model"],
        &["show", hostile, "--step", "9"],
    ];
    for arguments in calls {
        let ran = sandbox.run(arguments);
        let printed = ran.stdout + &ran.stderr;
        assert!(printed.contains("[2Jb"), "{arguments:?}: {printed}");
        assert!(!printed.contains(['\x1b', '\u{9b}', '\u{202e}', '\x07']), "{arguments:?}: {printed:?}");
    }
    assert_eq!(sandbox.json(&["show", hostile])["task"], hostile);
}
