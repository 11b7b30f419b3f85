use std::fs;

use serde_json::{Value, json};

use crate::runs::{assert_holds, words};
use crate::support::{Ran, Sandbox, in_repository};

/// Runs a command in a folder, with no workspace named in the environment.
#[track_caller]
fn run_in(sandbox: &Sandbox, folder: &str, code: i32, arguments: &[&str]) -> Ran {
    fs::create_dir_all(sandbox.path(folder)).unwrap();
    let ran = Ran::of(
        sandbox.command(arguments).env_remove("STEPSIGHT_WORKSPACE").current_dir(sandbox.path(folder)),
    );
    assert_eq!(ran.code, code, "{arguments:?}: {}", ran.stderr);
    ran
}

#[test]
fn commands_use_the_named_workspace_else_the_nearest_else_the_users_own() {
    let sandbox = Sandbox::new();
    run_in(&sandbox, "project", 0, &["init"]);
    assert!(fs::read_to_string(sandbox.path("project/.stepsight/.gitignore")).unwrap().contains("runs.db"));
    run_in(&sandbox, "project/deep/down", 0, &["import", &in_repository("sample-traces/atif")]);
    let count = |folder, line| run_in(&sandbox, folder, 0, &words(line)).stdout;
    assert_eq!(count("project", "search --count"), "4\n");
    assert_eq!(count("elsewhere", "search --count"), "0\n");
    run_in(&sandbox, "project", 2, &words("search --count --workspace other"));
    assert_eq!(sandbox.line("search --count --workspace project/.stepsight"), "4\n");
    assert_eq!(sandbox.line("--workspace project search --count"), "4\n");
}

#[test]
fn a_second_init_keeps_the_scheme() {
    let sandbox = Sandbox::new();
    let init = |line| -> Value { run_in(&sandbox, ".", 0, &words(line)).json_lines().remove(0) };
    assert_holds(&init("init --scheme errors --json"), json!({"scheme": "errors", "created": true}));
    assert_holds(&init("init --json"), json!({"scheme": "errors", "created": false}));
    assert!(run_in(&sandbox, ".", 2, &words("init --scheme default")).stderr.contains("`errors`"));
    sandbox.refuses(&words("init --scheme other"), "errors");
}

#[test]
fn the_errors_scheme_asks_for_its_own_fields() {
    let sandbox = Sandbox::new();
    sandbox.line("init --scheme errors");
    sandbox.ok(&["import", &in_repository("sample-traces/atif")]);
    sandbox.line("label tune-learning-rate first_error=3 completed=no");
    sandbox.line("label repair-weekly-export unsafe=no completed=yes");
    assert_eq!(sandbox.answers("tune-learning-rate", "ana")["has_error"], "yes");
    assert_eq!(sandbox.names("NOT unlabelled:ana"), "tune-learning-rate");
}
