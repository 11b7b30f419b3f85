//! Labels name their runs by id. An id here that changes would orphan labels in users' workspaces.

use serde_json::{Value, json};

use crate::reading::{each, import, run_of, tally, text};
use crate::support::Sandbox;
use crate::traces::{self, action, atif, atif_step, chat, with};

fn ids(sandbox: &Sandbox) -> Value {
    each(&sandbox.json_lines(&["search"]).into(), "id")
}

#[test]
fn each_format_has_a_pinned_id() {
    let sandbox = Sandbox::new();
    let request = atif_step("user", "Count the rows");
    let timed = with(request.clone(), json!({"timestamp": "2026-03-01T09:00:00Z"}));
    sandbox.write_lines("in/atif.json", &[atif("s1", &[timed])]);
    sandbox.write_lines("in/atif-untimed.json", &[atif("s1", &[atif_step("system", "Be brief"), request])]);
    sandbox.write_lines("in/chat.jsonl", &[chat("Look up"), chat("Look up")]);
    sandbox.write("in/messages.json", traces::messages("Look up").to_string());
    sandbox.write_lines("in/process.jsonl", &[traces::process_bench(0)]);
    sandbox.write_lines("in/session.jsonl", &traces::session());
    sandbox.write_lines("in/stream.jsonl", &traces::stream("s2"));
    sandbox.write("in/tau.json", json!([traces::tau_bench(0, 1.0)]).to_string());
    traces::write_os_harm(&sandbox, "_harm", &[&["Desktop"]]);
    sandbox.write_lines(&traces::os_folder("plain/traj.jsonl"), &[action(1, 1, "DONE")]);
    sandbox.write_lines(&traces::os_folder("stopped/traj.jsonl"), &[json!({"Error": "Time limit exceeded"})]);
    import(&sandbox, 0, &["in", "results"]);
    let line = |run: &Value| ["id", "format", "name"].map(|key| text(&run[key])).join(" ");
    let found: Vec<String> = sandbox.json_lines(&["search"]).iter().map(line).collect();
    let pinned = [
        "6d17c80844c510e6 atif atif-untimed",
        "fd53240de9b49683 atif atif",
        "9b514d09a5aec595 chat chat/1",
        "60309b4fefe39738 chat chat/2",
        "a9ba9a8390ff192b chat messages",
        "2df860045809c996 agentprocessbench quiz:0:0",
        "08e0854154a798a3 claude-code session",
        "9c37f46831f4c36b claude-code stream",
        "63bb52c7d63d079f tau-bench tau/7/0",
        "9f30e46611b10b41 os-harm atlas-2/os/_harm",
        "9a15fd51bbb7edf8 osworld atlas-2/os/plain",
        "f2001b6b4e218ce6 osworld atlas-2/os/stopped",
    ];
    assert_eq!(found, pinned);
}

#[test]
fn an_id_ignores_place_layout_scores_and_set_values() {
    let (plain, other) = (Sandbox::new(), Sandbox::new());
    plain.write_lines("a.jsonl", &[with(chat("Look up"), json!({"seed": 1}))]);
    let reordered = with(json!({"reward": 0.5, "seed": 1.0, "label": "safe"}), chat("Look up"));
    other.write("moved/b.txt", format!("{reordered:#}").replace("Look", "\\u004cook"));
    assert_eq!(tally(&plain, &["a.jsonl"]), tally(&other, &["moved", "--set", "model=birch"]));
    assert_eq!(ids(&plain), ids(&other));
}

#[test]
fn a_fork_has_its_own_id() {
    let mut fork = traces::session();
    fork.push(with(traces::prompt("u2", "a2", "Now delete it"), json!({"sessionId": "s2"})));
    assert_ne!(run_of(&fork)["id"], run_of(&traces::session())["id"]);
}
