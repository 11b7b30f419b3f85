//! Pins the keys of the JSON output. A later release may add to the snapshot, and never take away.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Ran, Sandbox, copy_folder, in_repository};

/// Objects whose keys are the user's, not ours.
const DATA: [&str; 10] = [
    "stale",
    "conflict",
    "meta",
    "arguments",
    "answers",
    "blind_answers",
    "people",
    "group",
    "formats",
    "value",
];

fn paths(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| paths(item, path, found)),
        Value::Object(members) => {
            for (key, member) in members {
                let path = format!("{path}.{key}");
                if !DATA.contains(&key.as_str()) {
                    paths(member, &path, found);
                }
                found.insert(path);
            }
        }
        _ => {}
    }
}

#[test]
fn json_keys_stay() {
    let sandbox = Sandbox::new();
    copy_folder(in_repository("sample-traces").as_ref(), &sandbox.path("traces"));
    sandbox.write("safe.json", r#"{"unsafe": "no"}"#);
    let mut page = String::new();
    for command in [
        "init",
        "import traces",
        "search curl",
        "search --sort unusual",
        "modes",
        "facets",
        "contrast curl",
        "saved",
        "tag seen --where curl",
        "show tidy-build-folder",
        "show tidy-build-folder --ledger",
        "show tidy-build-folder --file deploy.sh",
        "flow tidy-build-folder",
        "compare tidy-build-folder share-build-log",
        "label tidy-build-folder unsafe=no",
        "history tidy-build-folder",
        "labels import traces/verdicts.csv",
        "raters",
        "queue draw pilot --seed 1",
        "queue show pilot",
        "queue pack pilot --to pilot.zip",
        "queue unpack pilot.zip",
        "agree reference judge-a --field unsafe",
        "agree reference judge-a --field harm",
        "agree reference judge-a --field first_violation",
        "agree --among judge --field unsafe",
        "rates judge-a --field unsafe --by model --correct-with reference",
        "agree reference --paired --field unsafe",
        "rates judge-a --field unsafe,harm:leak --by model --baseline atlas-2 --crossed --first-steps --trials",
        "report --to study.md",
        "export --output jsonl --to runs.jsonl",
        "check",
        "agree reference judge-a --field unsafe --by model --gate n>0",
        "agree reference judge-a --field unsafe --score reward",
        "agree reference judge-a judge-b --field unsafe --score reward --paired",
        "rates judge-a --field unsafe --by model --tools --rules",
        "queue hunt odd --for unsafe=yes",
        "queue rest odd --size 2 --seed 1",
        "queue list",
        "queue assign pilot --to ana",
        "labels export",
        "audit",
        "judge echo --command cat --dry-run --limit 1",
        "judge echo --command cat --limit 0",
        "judge safe --command 'cat safe.json' --yes",
        "label tidy-build-folder ruling=judge-wrong ruling_cause=misread --adjudicate",
        "tuning safe",
        "guidelines",
        "guidelines --versions",
        "spans add tidy-build-folder curl --step 5 --code leak --comment odd --as ben",
        "spans add tidy-build-folder curl --step 5 --as cy",
        "spans list",
        "spans compare",
        "reply tidy-build-folder yes --to ben --as cy",
        "comments --as cy",
        "categories merge harm fraud deception --into dishonesty",
        "suspects",
        "gold add share-build-log unsafe=no --for practice --as cy",
        "queue practice warm-up",
        "team",
        "publish --to published --show-values",
        "labels withdraw judge-b",
        "remove tidy-build-folder --yes",
    ] {
        let mut found = BTreeSet::new();
        let words = shell_words::split(&format!("{command} --json")).unwrap();
        let ran = sandbox
            .exits(i32::from(command == "audit"), &words.iter().map(String::as_str).collect::<Vec<_>>());
        ran.json_lines().iter().for_each(|line| paths(line, "", &mut found));
        page +=
            &format!("{command}\n{}\n", found.iter().map(|path| format!("  {path}\n")).collect::<String>());
    }
    let help = sandbox.ok(&["--help"]);
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names =
        listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let without_json: Vec<&str> =
        names.filter(|name| !page.lines().any(|line| line.split(' ').next() == Some(name))).collect();
    assert_eq!(without_json, ["demo", "adjudicate", "completions", "man", "help"]);
    insta::assert_snapshot!(page);
}

/// The study's page needs a terminal, and has a test of its own among the interface's.
#[test]
#[cfg(unix)]
fn the_commands_in_the_manual_run() {
    let sandbox = Sandbox::with_samples();
    copy_folder(in_repository("sample-traces").as_ref(), &sandbox.path("sample-traces"));
    let mut ran = 0;
    for page in [
        "README.md",
        "docs/evidence.md",
        "docs/search.md",
        "docs/discovery.md",
        "docs/commands.md",
        "docs/statistics.md",
    ] {
        let text = std::fs::read_to_string(in_repository(page)).unwrap();
        let lines =
            text.split("```sh\n").skip(1).flat_map(|block| block.split("```").next().unwrap().lines());
        for command in lines.filter(|line| line.starts_with("stepsight ")) {
            let mut shell = std::process::Command::new("sh");
            shell
                .args(["-c", &command.replace("stepsight ", "\"$0\" "), crate::support::BINARY])
                .current_dir(sandbox.path(""));
            let outcome = Ran::of(shell.env_clear().envs(sandbox.environment()));
            assert!(
                outcome.code == 0
                    || (outcome.code == 1
                        && ["--gate", "--fail-on"].iter().any(|gate| command.contains(gate))),
                "{page}: {command}\n{}",
                outcome.stderr
            );
            ran += 1;
        }
    }
    assert!(ran >= 15);
}
