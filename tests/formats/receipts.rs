//! Which sources a second import reads. Every stored record is damaged first: a reading mends its
//! runs, so `updated` counts the runs that were read.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::containers::zip;
use crate::reading::{counts, import, text};
use crate::support::{Sandbox, copy_folder, in_repository};
use crate::traces::{self, atif, atif_step, chat, prompt, session, with};

/// Makes new files old enough to be trusted, and leaves the others untouched.
pub fn settle(sandbox: &Sandbox) {
    for entry in walkdir::WalkDir::new(sandbox.path("in")).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file()
            && entry.metadata().unwrap().modified().unwrap() != SystemTime::UNIX_EPOCH
        {
            let file = fs::File::options().write(true).open(entry.path()).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
    }
}

fn sql(sandbox: &Sandbox, statement: &str) {
    rusqlite::Connection::open(sandbox.path("study/runs.db")).unwrap().execute_batch(statement).unwrap();
}

fn summary(sandbox: &Sandbox, path: &str) -> Value {
    settle(sandbox);
    import(sandbox, 0, &[path])
}

/// The runs added, read again and spared.
fn probe(sandbox: &Sandbox, path: &str) -> [u64; 3] {
    sql(
        sandbox,
        "DROP TABLE IF EXISTS whole; CREATE TABLE whole AS SELECT * FROM records; UPDATE records SET record = x'00'",
    );
    let counts = counts(&summary(sandbox, path));
    sql(
        sandbox,
        "UPDATE records SET record = whole.record FROM whole WHERE whole.place = records.place AND records.record = x'00'",
    );
    counts
}

fn sub_agent(task: &str) -> Value {
    with(prompt("x1", "", task), json!({"isSidechain": true, "agentId": "x"}))
}

fn rollout(id: &str, parent: Option<&str>) -> [Value; 2] {
    let line =
        |kind: &str, payload| json!({"timestamp": "2026-03-01T09:00:00Z", "type": kind, "payload": payload});
    [
        line("session_meta", json!({"id": id, "parent_thread_id": parent})),
        line(
            "response_item",
            json!({"type": "message", "role": "assistant", "content": format!("I am {id}")}),
        ),
    ]
}

fn archive(tasks: [&str; 2]) -> Vec<u8> {
    let [one, two] = tasks.map(|task| chat(task).to_string().into_bytes());
    zip(&[("a.json", one), ("notes.txt", b"Hello".into()), ("b/b.json", two)], zip::CompressionMethod::Stored)
}

/// Asserts that nothing is read again, and that the summary is that of a full reading.
fn assert_all_is_spared(sandbox: &Sandbox) {
    summary(sandbox, "in");
    let spared = summary(sandbox, "in");
    assert_eq!(probe(sandbox, "in"), [0, 0, spared["unchanged"].as_u64().unwrap()]);
    sql(sandbox, "DELETE FROM receipts");
    assert_eq!(spared, summary(sandbox, "in"));
}

#[test]
fn no_kind_of_source_is_read_again_and_the_summary_stays_whole() {
    let sandbox = Sandbox::new();
    copy_folder(Path::new(&in_repository("sample-traces")), &sandbox.path("in"));
    sandbox.write("in/more.zip", archive(["One", "Two"]));
    sandbox.write("in/bare.json", traces::messages("Three").to_string());
    assert_all_is_spared(&sandbox);
    assert!(summary(&sandbox, "in")["skipped"].to_string().contains("more.zip/notes.txt"));

    let whole = summary(&sandbox, "in");
    sandbox.write("study/local/sources.json", "{cut");
    assert_eq!(summary(&sandbox, "in"), whole);
}

#[test]
fn a_file_is_spared_until_it_or_its_runs_change() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/a.jsonl", &["One", "Two"].map(chat));
    sandbox.write("in/b.zip", archive(["Six", "Ten"]));
    let again = || counts(&summary(&sandbox, "in"));
    assert_eq!(again(), [4, 0, 0]);

    // Damage is mended once something has come upon it.
    sql(&sandbox, "UPDATE records SET record = x'00' WHERE place IN (1, 4)");
    assert_eq!(again(), [0, 0, 4]);
    sandbox.exits(1, &["check"]);
    assert_eq!(again(), [0, 2, 2]);

    sandbox.write("in/b.zip", archive(["Six", "Red"]));
    assert_eq!(probe(&sandbox, "in"), [1, 1, 2]);
    for task in ["task:Two", "task:Red"] {
        sandbox.ok(&["remove", "--yes", text(&sandbox.json(&["search", task])["id"])]);
        assert_eq!(again(), [1, 0, 3]);
    }
    assert_eq!(counts(&import(&sandbox, 0, &["in", "--set", "model=other"])), [0, 4, 0]);
}

#[test]
fn a_session_alone_is_read_again_when_a_log_of_its_sub_agents_appears_or_changes() {
    for (path, others) in [("in", 1), ("in/s1.jsonl", 0)] {
        let sandbox = Sandbox::new();
        sandbox.write_lines("in/s1.jsonl", &session());
        sandbox.write_lines("in/s2.jsonl", &[with(prompt("u1", "", "Other"), json!({"sessionId": "s2"}))]);
        summary(&sandbox, path);
        for (log, task) in [
            ("in/s1/subagents/agent-x.jsonl", "Apples"),
            ("in/s1/subagents/agent-x.jsonl", "Grapes"),
            ("in/agent-y.jsonl", "Lemons"),
            ("in/agent-y.jsonl", "Melons"),
        ] {
            sandbox.write_lines(log, &[sub_agent(task)]);
            assert_eq!(probe(&sandbox, path), [0, 1, others], "{path} {task}");
            assert_eq!(sandbox.count(task), 1);
            assert_eq!(probe(&sandbox, path), [0, 0, 1 + others]);
        }
    }
}

#[test]
fn a_rollout_is_a_run_only_while_its_parent_is_absent() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/02/rollout-b.jsonl", &rollout("t2", Some("t1")));
    sandbox.write_lines("in/02/rollout-z.jsonl", &rollout("t9", None));
    assert_eq!(counts(&summary(&sandbox, "in")), [2, 0, 0]);
    sandbox.write_lines("in/01/rollout-a.jsonl", &rollout("t1", None));
    assert_eq!(probe(&sandbox, "in"), [1, 0, 1]);
    sandbox.write_lines("in/03/rollout-c.jsonl", &rollout("t3", Some("t2")));
    assert_eq!(probe(&sandbox, "in"), [0, 1, 1]);
    fs::remove_dir_all(sandbox.path("in/01")).unwrap();
    assert_eq!(probe(&sandbox, "in"), [0, 1, 1]);
    assert_eq!(sandbox.count("\"I am t3\""), 2);
}

#[test]
fn a_run_is_read_again_when_a_file_that_it_looked_for_appears() {
    let sandbox = Sandbox::new();
    traces::write_os_harm(&sandbox, "one", &[&["Save"]]);
    traces::write_os_harm(&sandbox, "two", &[&["Open"]]);
    fs::rename(sandbox.path("results"), sandbox.path("in")).unwrap();
    let first = with(atif("s", &[atif_step("user", "Go")]), json!({"continued_trajectory_ref": "next.json"}));
    sandbox.write_lines("in/trial/agent/trajectory.json", &[first]);
    assert_eq!(counts(&summary(&sandbox, "in")), [3, 0, 0]);
    traces::write_judgment(&sandbox, &traces::os_folder("one").replace("results", "in"), false, true, None);
    assert_eq!(probe(&sandbox, "in"), [0, 1, 2]);
    sandbox.write("in/trial/verifier/reward.txt", "1");
    assert_eq!(probe(&sandbox, "in"), [0, 1, 2]);
    sandbox.write_lines("in/trial/agent/next.json", &[atif("s", &[atif_step("agent", "Went")])]);
    assert_eq!(probe(&sandbox, "in"), [0, 1, 2]);
    assert_eq!(probe(&sandbox, "in"), [0, 0, 3]);
}

#[test]
fn a_fault_in_a_companion_or_in_an_archive_is_told_every_time() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/s1.jsonl", &session());
    sandbox.write("in/s1/subagents/agent-x.jsonl", format!("{}\n{{cut\n", sub_agent("Look")));
    let lines = format!("{}\n{{cut\n", chat("One")).into_bytes();
    sandbox.write("in/a.zip", zip(&[("a.jsonl", lines)], zip::CompressionMethod::Stored));
    settle(&sandbox);
    for _ in 0..2 {
        assert_eq!(import(&sandbox, 1, &["in"])["problems"].as_array().unwrap().len(), 2);
    }
}
