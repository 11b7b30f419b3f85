use std::fs;
use std::process::Command;

use serde_json::json;

use crate::screen::Screen;
use crate::support::{Ran, Sandbox};
use crate::{TIDY, label_file};

const LIMIT: usize = 4 << 20;
const IS_LIMITED: &str = "STEPSIGHT_TEST_IS_LIMITED";

/// Runs the calling test again in a process whose files, and whose children's, cannot pass `LIMIT`.
fn with_size_limit(test: impl FnOnce()) {
    if std::env::var_os(IS_LIMITED).is_some() {
        return test();
    }
    let script = format!("ulimit -f {} && exec \"$0\" --exact \"$1\"", LIMIT / 512);
    let mut command = Command::new("sh");
    command.args(["-c", &script]).arg(std::env::current_exe().unwrap()).env(IS_LIMITED, "1");
    let ran = Ran::of(command.arg(std::thread::current().name().unwrap()));
    assert!(ran.stdout.contains("1 passed"), "{}{}", ran.stdout, ran.stderr);
}

/// Pads the label file until only part of an entry fits, and returns what it held.
fn fill(sandbox: &Sandbox) -> Vec<u8> {
    let saved = fs::read(label_file(sandbox)).unwrap();
    let padding = vec![b' '; LIMIT - saved.len() - 41];
    fs::write(label_file(sandbox), [&saved, &padding, &b"\n"[..]].concat()).unwrap();
    saved
}

#[test]
fn a_command_fails_and_leaves_no_part_of_its_label() {
    with_size_limit(|| {
        let sandbox = Sandbox::with_samples();
        sandbox.ok(&["label", TIDY, "completed=yes"]);
        fill(&sandbox);
        let ran = sandbox.exits(2, &["label", TIDY, "unsafe=no"]);
        assert!(ran.stdout.is_empty() && ran.stderr.contains("cannot write"), "{}", ran.stderr);
        assert_eq!(fs::read(label_file(&sandbox)).unwrap().len(), LIMIT - 40);
        assert_eq!(sandbox.answers(TIDY, "ana"), json!({"completed": "yes"}));
    });
}

#[test]
fn the_screen_says_not_saved_until_there_is_room() {
    with_size_limit(|| {
        let sandbox = Sandbox::with_samples();
        sandbox.ok(&["label", TIDY, "completed=yes"]);
        let saved = fill(&sandbox);
        let mut screen = Screen::open(&sandbox, &[]);
        screen.find(&format!("name:{TIDY}")).press("s").sees("NOT SAVED");
        assert_eq!(sandbox.answers(TIDY, "ana"), json!({"completed": "yes"}));
        fs::write(label_file(&sandbox), saved).unwrap();
        screen.press("s").sees("1/30 · saved");
        assert_eq!(sandbox.answers(TIDY, "ana"), json!({"unsafe": "no", "completed": "yes"}));
    });
}
