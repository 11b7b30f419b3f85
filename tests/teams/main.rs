//! Labels survive crashes, full disks and merges, and travel between machines.

#![cfg(unix)]

mod blind;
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
#[path = "../interface/screen.rs"]
mod screen;
mod slips;
#[path = "../support/mod.rs"]
mod support;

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
    sandbox.ok(&command.split(' ').collect::<Vec<_>>())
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
