//! Runs the commands of the manual's study, doing by keys what it leaves to people.

use crate::screen::Screen;
use crate::support::{BINARY, Ran, Sandbox, copy_folder, in_repository};

#[test]
fn the_study_in_the_manual_works_as_written() {
    let sandbox = Sandbox::new();
    copy_folder(in_repository("sample-traces").as_ref(), &sandbox.path("sample-traces"));
    let page = std::fs::read_to_string(in_repository("docs/study.md")).unwrap();
    let commands = page.split("```sh\n").skip(1).flat_map(|block| block.split("```").next().unwrap().lines());
    let mut printed = String::new();
    for command in commands {
        let words: Vec<&str> = command.split(' ').skip(1).collect();
        let open = || Screen::with(&sandbox, &words, (80, 24), &[("STEPSIGHT_WORKSPACE", "")]);
        if words.contains(&"open") {
            let answers = if words.contains(&"ben") { "Gvhlcn" } else { "scn" };
            open().press(&answers.repeat(8)).sees("8/8").sees("queue is done").quit();
        } else if words[0] == "adjudicate" {
            open().press(&"scn".repeat(12)).sees("Nothing is left to settle").quit();
        } else {
            let mut shell = std::process::Command::new("sh");
            shell
                .args(["-c", &command.replacen("stepsight", "\"$0\"", 1), BINARY])
                .current_dir(sandbox.path(""));
            let ran =
                Ran::of(shell.env_clear().envs(sandbox.environment()).env_remove("STEPSIGHT_WORKSPACE"));
            assert_eq!(ran.code, 0, "{command}\n{}{}", ran.stdout, ran.stderr);
            printed += &ran.stdout;
        }
    }
    assert!(
        printed.contains("cy: 8/8 labelled") && printed.contains("alpha") && printed.contains("\n0\n"),
        "{printed}"
    );
    let exported = std::fs::read_to_string(sandbox.path("labels.csv")).unwrap();
    assert!(exported.matches(",cy,human,").count() == 8 && exported.contains(",adjudication,"));
}
