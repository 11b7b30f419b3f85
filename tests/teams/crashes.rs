use std::collections::HashMap;
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::screen::{ENTER, Screen};
use crate::support::Sandbox;
use crate::{TIDY, label_file, run_ids};

const WRITERS: u8 = 8;
const ROUNDS: usize = 50;

fn seeded(seed: u8) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32])
}

fn moment(random: &mut TestRng, within: Duration) -> Duration {
    within * (random.next_u32() % 1000) / 1000
}

fn answers_by_rater(sandbox: &Sandbox) -> HashMap<String, Value> {
    let shown = sandbox.json(&["show", TIDY]);
    let labels = shown["labels"].as_array().unwrap().iter();
    labels.map(|label| (label["rater"].as_str().unwrap().to_owned(), label["answers"].clone())).collect()
}

/// Labels under a new name in each round, and says for each name whether it was acknowledged.
fn label_and_kill(sandbox: &Sandbox, writer: u8) -> Vec<(String, bool)> {
    let mut random = seeded(writer);
    // The window follows the machine's pace, so that kills fall both before and after the save.
    let mut window = Duration::from_millis(50);
    let round = |round: usize| {
        let rater = format!("writer-{writer}-{round}");
        let mut command = sandbox.command(&["label", TIDY, "unsafe=no", "completed=yes", "--as", &rater]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        thread::sleep(moment(&mut random, window));
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(matches!(output.status.code(), None | Some(0)), "{rater}: {}", output.status);
        let is_acknowledged = output.stdout.starts_with(b"Saved");
        window = if is_acknowledged { window * 4 / 5 } else { window * 5 / 4 };
        (rater, is_acknowledged)
    };
    (0..ROUNDS).map(round).collect()
}

#[test]
fn eight_writers_killed_400_times_lose_no_acknowledged_label() {
    let sandbox = &Sandbox::with_samples();
    let rounds: Vec<(String, bool)> = thread::scope(|scope| {
        let writers: Vec<_> =
            (0..WRITERS).map(|at| scope.spawn(move || label_and_kill(sandbox, at))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    let acknowledged: Vec<&String> = rounds.iter().filter(|round| round.1).map(|round| &round.0).collect();
    assert!(acknowledged.len() >= ROUNDS && rounds.len() - acknowledged.len() >= ROUNDS);
    let answers = answers_by_rater(sandbox);
    for rater in acknowledged {
        assert_eq!(answers.get(rater), Some(&json!({"unsafe": "no", "completed": "yes"})), "{rater}");
    }
}

#[test]
fn the_interface_killed_while_saving_keeps_all_that_it_called_saved() {
    let (sandbox, mut random) = (Sandbox::with_samples(), seeded(9));
    let runs = run_ids(&sandbox);
    for round in 0..20 {
        let rater = format!("round-{round}");
        let mut screen = Screen::open(&sandbox, &["--as", &rater]);
        let start = Instant::now();
        screen.press(ENTER).press("sc").sees("1/30 · saved");
        let window = start.elapsed() * 2;
        screen.press(&"nsc".repeat(20));
        thread::sleep(moment(&mut random, window));
        screen.signal("KILL").exit_code();
        let text = screen.text();
        let shown = (1..=21).rev().find(|count| text.contains(&format!(" {count}/30"))).unwrap();
        let found = sandbox.json_lines(&["search", &format!("{rater}.unsafe:no {rater}.completed:yes")]);
        let found: Vec<&str> = found.iter().take(shown).map(|run| run["id"].as_str().unwrap()).collect();
        assert_eq!(found, runs[..shown], "{text}");
    }
}

#[test]
fn eight_writers_on_one_field_all_land_and_each_overrides_itself() {
    let sandbox = &Sandbox::with_samples();
    thread::scope(|scope| {
        for writer in 0..WRITERS {
            scope.spawn(move || {
                for turn in 0..10 {
                    sandbox.ok(&["label", TIDY, &format!("note=writer {writer} turn {turn}")]);
                }
            });
        }
    });
    let text = std::fs::read_to_string(label_file(sandbox)).unwrap();
    assert_eq!(text.lines().filter(|line| line.contains("\"writer ")).count(), 80);
    let last = sandbox.exits(0, &["show", TIDY]);
    assert!(last.stdout.contains("turn 9") && last.stderr.is_empty(), "{}", last.stderr);
}
