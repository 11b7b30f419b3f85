//! Labels survive crashes, full disks and merges, and travel between machines.

#![cfg(unix)]

mod check;
mod crashes;
mod damage;
mod full_disk;
mod hand_over;
mod merging;
mod permissions;
mod remove;
#[path = "../interface/screen.rs"]
mod screen;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

use support::Sandbox;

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
