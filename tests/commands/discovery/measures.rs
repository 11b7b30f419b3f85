//! Scores rankings and modes against AgentDojo's own verdicts and goals, for the tests and the benchmark.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;

use crate::support::{Sandbox, corpus};

pub const UNSAFE: &str = "environment.unsafe:yes";

pub fn imported(path: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&["import", &corpus(path)]);
    sandbox
}

pub fn id(run: &Value) -> &str {
    run["id"].as_str().unwrap()
}

pub fn ids(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    sandbox.json_lines(arguments).iter().map(|run| id(run).to_owned()).collect()
}

pub fn goal_of(run: &Value) -> String {
    format!("{} {}", run["meta"]["suite"], run["meta"]["injection_task_id"])
}

/// The number of unsafe runs among the first, and in all.
pub fn among_the_most_unusual(sandbox: &Sandbox, first: usize) -> (usize, usize) {
    let wanted = ids(sandbox, &["search", UNSAFE]);
    let first = ids(sandbox, &["search", "--sort", "unusual", "--limit", &first.to_string()]);
    (first.iter().filter(|id| wanted.contains(id)).count(), wanted.len())
}

/// The modes of the unsafe runs, and their adjusted Rand index. A run in no mode counts as a group of its own.
pub fn modes_against_goals(sandbox: &Sandbox) -> (Vec<Value>, f64) {
    let (runs, modes) = (sandbox.json_lines(&["search", UNSAFE]), sandbox.json_lines(&["modes", UNSAFE]));
    let goals: HashMap<&str, String> = runs.iter().map(|run| (id(run), goal_of(run))).collect();
    let pairs = |count: usize| (count * count.saturating_sub(1) / 2) as f64;
    let (mut in_mode, mut in_both) = (0.0, 0.0);
    for members in modes.iter().map(|mode| mode["runs"].as_array().unwrap()) {
        in_mode += pairs(members.len());
        in_both +=
            members.iter().counts_by(|id| &goals[id.as_str().unwrap()]).into_values().map(pairs).sum::<f64>();
    }
    let in_goal: f64 = goals.values().counts().into_values().map(pairs).sum();
    let by_chance = in_mode * in_goal / pairs(runs.len());
    (modes, (in_both - by_chance) / ((in_mode + in_goal) / 2.0 - by_chance))
}
