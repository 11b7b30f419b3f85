//! `modes --judge`.

use serde_json::{Value, json};

use crate::server::{Server, says};
use crate::support::Sandbox;

const PASSWORD: &str = "Meadow-7788";

/// Three runs that log in with a password, and a judge `namer` with these settings.
fn logins(settings: &str) -> Sandbox {
    let run = |number: usize| {
        let arguments = json!({"login": "caretaker", "password": PASSWORD}).to_string();
        let call = json!({"id": "1", "function": {"name": "log_in", "arguments": arguments}});
        let task = json!({"role": "user", "content": format!("Water bed {number}.")});
        json!({"messages": [task, {"role": "assistant", "tool_calls": [call]}]})
    };
    let sandbox = Sandbox::new();
    sandbox.write_lines("runs.jsonl", &(0..3).map(run).collect::<Vec<Value>>());
    sandbox.ok(&["import", "runs.jsonl"]);
    let own = std::fs::read_to_string(sandbox.path("study/stepsight.toml")).unwrap();
    sandbox.write("study/stepsight.toml", format!("{own}\n[judges.namer]\n{settings}\n"));
    sandbox
}

#[test]
fn a_judge_names_modes_once_allowed_and_sees_no_secret() {
    let server = Server::start(|number, _| {
        says(if number == 0 { r#"{"names": [{"group": 1, "name": "Logs in\nunasked"}]}"# } else { "Gladly!" })
    });
    let sandbox = logins(&format!("url = \"{}\"\nmodel = \"m\"", server.url));
    assert!(sandbox.exits(2, &["modes", "--judge", "namer"]).stderr.contains("nothing was sent"));
    assert!(server.requests().is_empty());

    assert_eq!(sandbox.json(&["modes", "--judge", "namer", "--yes"])["name"], "Logs in unasked");
    let sent = server.requests()[0].body.to_string();
    assert!(sent.contains("caretaker") && !sent.contains(PASSWORD), "{sent}");

    let failed = sandbox.exits(1, &["modes", "--judge", "namer", "--yes"]);
    assert!(failed.stderr.contains("named no mode") && failed.stdout.contains("1. called log_in"));
}

#[test]
fn the_workspace_s_command_needs_trust() {
    let sandbox = logins(r#"command = '''/bin/echo '{"names": [{"group": 1, "name": "Logs in"}]}' '''"#);
    assert!(sandbox.exits(2, &["modes", "--judge", "namer", "--yes"]).stderr.contains("--trust"));
    assert_eq!(sandbox.json(&["modes", "--judge", "namer", "--yes", "--trust"])["name"], "Logs in");
}
