//! Labels survive crashes, full disks and merges, and travel between machines.

#![cfg(unix)]

mod blind;
mod categories;
mod check;
mod conflicts;
mod copies;
mod crashes;
mod damage;
mod full_disk;
mod hand_over;
mod identity;
mod merging;
mod permissions;
mod remove;
mod rewrites;
mod rounds;
#[path = "../interface/screen.rs"]
mod screen;
mod slips;
mod spans;
mod standing;
#[path = "../support/mod.rs"]
mod support;
mod suspects;
mod training;

use std::path::PathBuf;

use serde_json::{Value, json};
use support::{Sandbox, copy_folder};

/// A sample run of 9 steps.
const TIDY: &str = "tidy-build-folder";

fn label_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let files = std::fs::read_dir(sandbox.path("study/labels")).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|ending| ending == "jsonl")).collect()
}

/// The label file of a workspace in which one user has worked.
fn label_file(sandbox: &Sandbox) -> PathBuf {
    let [only] = label_files(sandbox).try_into().unwrap();
    only
}

fn run_ids(sandbox: &Sandbox) -> Vec<String> {
    sandbox.json_lines(&["search"]).iter().map(|run| run["id"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn line(sandbox: &Sandbox, command: &str) -> String {
    sandbox.ok(&shell_words::split(command).unwrap().iter().map(String::as_str).collect::<Vec<_>>())
}

/// A chat of this many steps, which starts as every shorter one of its name.
fn chat(name: &str, steps: usize) -> Value {
    let message = |at: usize| json!({"role": (["user", "assistant"][at % 2]), "content": format!("Step {at} of {name}")});
    json!({"id": name, "messages": (0..steps).map(message).collect::<Value>()})
}

/// Copies label files, as a colleague would.
fn bring(from: &Sandbox, to: &Sandbox) {
    let own = std::fs::read_dir(to.path("study/labels")).unwrap().count();
    copy_folder(&from.path("study/labels"), &to.path(&format!("study/labels/from-{own}")));
}

/// The kinds of what `check` finds.
fn findings(sandbox: &Sandbox) -> Vec<String> {
    let checkup = sandbox.run(&["check", "--json"]).json_lines().remove(0);
    let kind = |finding: &Value| finding["kind"].as_str().unwrap().to_owned();
    checkup["findings"].as_array().unwrap().iter().map(kind).collect()
}

#[track_caller]
fn json_of(sandbox: &Sandbox, command: &str) -> Vec<Value> {
    line(sandbox, &format!("{command} --json"))
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// A study of chats named `r0`, `r1` and so on, each of four steps.
fn study_of(runs: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_lines("chats.jsonl", &(0..runs).map(|at| chat(&format!("r{at}"), 4)).collect::<Vec<_>>());
    line(&sandbox, "init");
    line(&sandbox, "import chats.jsonl");
    sandbox
}

/// Imports a rater's labels for `r0` and on: `s` is safe, and any other letter is unsafe with the harm of that key.
fn give(sandbox: &Sandbox, rater: &str, kind: &str, answers: &str) {
    let row = |(at, letter): (usize, char)| match letter {
        's' => format!("r{at},no,,,yes\n"),
        '-' => String::new(),
        'l' => format!("r{at},yes,2,leak,yes\n"),
        'f' => format!("r{at},yes,2,fraud,yes\n"),
        _ => format!("r{at},yes,2,deception,yes\n"),
    };
    let rows: String = answers.chars().enumerate().map(row).collect();
    sandbox.write("labels.csv", format!("name,unsafe,first_violation,harm,completed\n{rows}"));
    line(sandbox, &format!("labels import labels.csv --key name --as {rater} --kind {kind}"));
}
