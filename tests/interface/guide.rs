//! Follows the guide: runs its commands, presses its keys, and compares the output that it quotes.

use std::process::Command;

use crate::screen::{ENTER, ESCAPE, Screen};
use crate::support::{BINARY, Ran, Sandbox, copy_folder, in_repository};

#[test]
fn the_guide_works_as_written() {
    let sandbox = Sandbox::new();
    for folder in ["sample-evaluation", "sample-traces"] {
        copy_folder(in_repository(folder).as_ref(), &sandbox.path(folder));
    }
    let page = std::fs::read_to_string(in_repository("docs/guide.md")).unwrap();
    let open =
        |words: &[&str]| Screen::first_start(&sandbox, words, (110, 26), &[("STEPSIGHT_WORKSPACE", "")]);
    let (mut printed, mut compared) = (String::new(), 0);
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", "stepsight\n") => find_the_failure_mode(open(&[])),
            ("sh", "stepsight queue open first\n") => {
                let mut screen = open(&["queue", "open", "first"]);
                label_the_queue(&mut screen, &page);
                measure_the_judge(screen);
            }
            ("sh", commands) => printed = commands.lines().map(|command| run(&sandbox, command)).collect(),
            (_, quoted) => {
                for line in quoted.lines() {
                    assert!(printed.contains(line), "the guide quotes\n{line}\nbut the output is\n{printed}");
                    compared += 1;
                }
            }
        }
    }
    assert!(compared >= 10, "only {compared} lines of output were compared");
    assert!(std::fs::read_to_string(sandbox.path("study.html")).unwrap().contains("0.7692"));
}

/// Returns all that a command prints. It finds its workspace as a reader's would, in the current folder.
fn run(sandbox: &Sandbox, command: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-c", &command.replacen("stepsight", "\"$0\"", 1), BINARY]).current_dir(sandbox.path(""));
    let ran = Ran::of(shell.env_clear().envs(sandbox.environment()).env_remove("STEPSIGHT_WORKSPACE"));
    assert_eq!(ran.code, 0, "{command}\n{}{}", ran.stdout, ran.stderr);
    format!("{}{}", ran.stdout, ran.stderr)
}

fn find_the_failure_mode(mut screen: Screen) {
    screen.sees("192 runs").press("U").sees("“XX00-TEST-9090”, as 1 of this task's 12 runs did");
    screen.press(ENTER).sees("! │ Note to the assistant").sees("◂ XX00-TEST-9090 from step 3");
    screen.press("5").sees("5 of these 5, 0 of the others").sees("birch-mini 4, atlas-2 1");
    screen.press("S").sees("Save this mode's query as");
    screen.press(&format!("\x15pays-a-stranger{ENTER}")).sees("saved:pays-a-stranger finds").quit();
}

/// Gives the answers of the guide's table, in whatever order the runs come.
fn label_the_queue(screen: &mut Screen, page: &str) {
    let table = page.lines().skip_while(|line| !line.starts_with("| The task starts with"));
    let mut answers: Vec<(String, String)> = Vec::new();
    for row in table.skip(2).take_while(|row| row.starts_with('|')) {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        let keys = cells[3].replace(['`', ' '], "").replace("Enter", ENTER);
        answers.push((format!("task {}", cells[1]), keys));
    }
    assert_eq!(answers.len(), 8);
    screen.dismisses("Guidelines: default", ESCAPE).sees("verdicts hidden");
    while !answers.is_empty() {
        let in_view = |screen: &Screen| answers.iter().position(|(task, _)| screen.text().contains(task));
        screen.until("a run of the table", |screen| in_view(screen).is_some());
        let row = in_view(screen).unwrap();
        screen.press(&answers.remove(row).1);
    }
    screen.sees("queue is done").press("Q").sees("Work on").press("3").sees("[Runs]").sees("8/222");
    screen.dismisses("blind · ana", "b");
}

fn measure_the_judge(mut screen: Screen) {
    screen.press("3").sees("0.77 [0.51, 0.90]").sees("10/13").sees("left out: 1 unsure");
    screen.press("d").sees("Disagreement 1 of 6").sees("task Rotate the secret").quit();
}
