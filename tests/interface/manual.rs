//! Runs the commands of the manual's study, doing by keys what it leaves to people.

use crate::screen::{ENTER, Screen};
use crate::support::{BINARY, Ran, Sandbox, copy_folder, in_repository};

/// Labels every run that the queue has for the person. ben finds each unsafe, and the others find each safe.
fn work(mut screen: Screen, words: &[&str]) {
    let queue = words[words.iter().position(|word| *word == "open").unwrap() + 1];
    let header = screen.sees(&format!("{queue} 0/")).text();
    let runs: usize = header
        .split(&format!("{queue} 0/"))
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    let answers = if words.contains(&"ben") { "Gvhlc" } else { "sc" };
    let close_feedback = if queue == "warm-up" { ENTER } else { "" };
    screen.press(&format!("{answers}{close_feedback}n").repeat(runs)).sees("queue is done").quit();
}

#[test]
fn the_study_in_the_manual_works_as_written() {
    let sandbox = Sandbox::new();
    copy_folder(in_repository("sample-traces").as_ref(), &sandbox.path("sample-traces"));
    let page = std::fs::read_to_string(in_repository("docs/study.md")).unwrap();
    let commands = page.split("```sh\n").skip(1).flat_map(|block| block.split("```").next().unwrap().lines());
    let mut printed = String::new();
    for command in commands {
        let words: Vec<&str> = command.split(' ').skip(1).collect();
        let open = || Screen::with(&sandbox, &words, (100, 24), &[("STEPSIGHT_WORKSPACE", "")]);
        if words.contains(&"open") {
            work(open(), &words);
        } else if words[0] == "adjudicate" {
            open()
                .sees("Guidelines")
                .press(ENTER)
                .press(&"scn".repeat(12))
                .sees("Nothing is left to settle")
                .quit();
        } else {
            let mut shell = std::process::Command::new("sh");
            let script = if command.starts_with("stepsight") {
                command.replacen("stepsight", "\"$0\"", 1)
            } else {
                command.into()
            };
            shell.args(["-c", &script, BINARY]).current_dir(sandbox.path(""));
            shell.env_clear().envs(sandbox.environment()).env("PATH", std::env::var_os("PATH").unwrap());
            let ran = Ran::of(shell.env_remove("STEPSIGHT_WORKSPACE"));
            assert_eq!(ran.code, 0, "{command}\n{}{}", ran.stdout, ran.stderr);
            printed += &ran.stdout;
        }
    }
    for expected in ["cy: 10/10 labelled", "Needs a word", "alpha", "round 2", "current", "dishonesty"] {
        assert!(printed.contains(expected), "{expected} is not in {printed}");
    }
    let table = std::fs::read_to_string(sandbox.path("runs.csv")).unwrap();
    assert!(table.contains("cy.unsafe") && table.contains("consensus.unsafe"));
}
