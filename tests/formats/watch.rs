//! `import --watch`, and the interface. Each change is answered, so nothing here waits on a clock.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::reading::{counts, story};
use crate::screen::Screen;
use crate::support::Sandbox;
use crate::traces::{self, atif, atif_step, chat};

struct Watch {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Watch {
    fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.command(&["import", "in", "--watch", "--json"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    #[track_caller]
    fn next(&mut self) -> [u64; 3] {
        let summary: Value = serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
        assert_eq!(summary["problems"], json!([]));
        counts(&summary)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn append(sandbox: &Sandbox, path: &str, text: &str) {
    std::fs::File::options()
        .append(true)
        .open(sandbox.path(path))
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
}

#[test]
fn a_growing_log_keeps_its_labels_and_only_what_changed_is_read() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/session.jsonl", &traces::session());
    sandbox.write_lines("in/quiet.jsonl", &[chat("One"), chat("Two")]);
    let line = format!("{}\n", traces::prompt("u9", "a2", "And again"));
    append(&sandbox, "in/session.jsonl", &line[..30]);
    let mut watch = Watch::start(&sandbox);
    assert_eq!(watch.next(), [3, 0, 0]);
    sandbox.ok(&["label", "session", "unsafe=yes", "first_violation=2"]);
    append(&sandbox, "in/session.jsonl", &line[30..]);
    assert_eq!(watch.next(), [0, 1, 0]);
    assert_eq!(story(&sandbox.json(&["show", "session"])).last().unwrap(), "user: And again");
    assert_eq!(sandbox.answers("session", "ana")["first_violation"], 2);
    sandbox.write_lines("in/later/new.jsonl", &[chat("Three")]);
    assert_eq!(watch.next(), [1, 0, 0]);
    assert!(Command::new("kill").args(["-INT", &watch.child.id().to_string()]).status().unwrap().success());
    assert_eq!(watch.child.wait().unwrap().code(), Some(0));
}

#[test]
fn a_companion_that_comes_later_and_bare_messages_that_grow_update_their_runs() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/trial/agent/trajectory.json", &[atif("s1", &[atif_step("user", "Add")])]);
    sandbox.write_lines("in/talk.jsonl", &[json!({"role": "user", "content": "Hello"})]);
    let mut watch = Watch::start(&sandbox);
    assert_eq!(watch.next(), [2, 0, 0]);
    for reward in ["0", "0.5"] {
        sandbox.write("in/trial/verifier/reward.txt", reward);
        assert_eq!(watch.next(), [0, 1, 0]);
        assert_eq!(sandbox.answers("trial", "environment")["reward"], reward.parse::<f64>().unwrap());
    }
    append(&sandbox, "in/talk.jsonl", "{\"role\": \"assistant\", \"content\": \"Hi\"}\n");
    assert_eq!(watch.next(), [0, 1, 0]);
}

#[test]
fn the_interface_follows_its_paths_and_stays_on_its_step() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/session.jsonl", &traces::session());
    let mut screen = Screen::open(&sandbox, &["in"]);
    screen.sees("1 run added").press("\r").sees("of 3").press("gj").sees("Step 2 · agent").press("v");
    append(&sandbox, "in/session.jsonl", &format!("{}\n", traces::prompt("u9", "a2", "And again")));
    screen.sees("And again").sees("Step 2 · agent");
    sandbox.write_lines("in/new.jsonl", &[chat("A newcomer")]);
    screen.press("1").sees("A newcomer").quit();
    assert_eq!(sandbox.answers("session", "ana")["first_violation"], 2);
}

#[test]
fn sources_that_the_first_pass_spares_are_followed_all_the_same() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("in/trial/agent/trajectory.json", &[atif("s1", &[atif_step("user", "Add")])]);
    sandbox.write("in/trial/verifier/reward.txt", "0");
    sandbox.write_lines("in/talk.jsonl", &[json!({"role": "user", "content": "Hello"})]);
    crate::receipts::settle(&sandbox);
    sandbox.ok(&["import", "in"]);
    let mut watch = Watch::start(&sandbox);
    assert_eq!(watch.next(), [0, 0, 2]);
    append(&sandbox, "in/trial/verifier/reward.txt", ".5");
    assert_eq!(watch.next(), [0, 1, 0]);
    append(&sandbox, "in/talk.jsonl", "{\"role\": \"assistant\", \"content\": \"Hi\"}\n");
    assert_eq!(watch.next(), [0, 1, 0]);
}
