use std::fs;
use std::process::Command;

use serde_json::json;

use crate::support::{Ran, Sandbox, copy_folder, in_repository};
use crate::{TIDY, label_file};

const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

fn git(sandbox: &Sandbox, arguments: &[&str]) {
    let mut command = Command::new("git");
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).envs(sandbox.environment());
    command.current_dir(sandbox.path("study")).args([
        "-c",
        "user.name=ana",
        "-c",
        "user.email=ana@example.org",
    ]);
    let ran = Ran::of(command.args(arguments));
    assert_eq!(ran.code, 0, "git {arguments:?}\n{}{}", ran.stdout, ran.stderr);
}

fn commit(sandbox: &Sandbox) {
    git(sandbox, &["add", "."]);
    git(sandbox, &["commit", "-m", "Label"]);
}

fn import(sandbox: &Sandbox) {
    sandbox.ok(&["import", &in_repository("sample-traces/claude-code")]);
}

fn origin() -> Sandbox {
    let origin = Sandbox::new();
    import(&origin);
    origin.ok(&["label", TIDY, "completed=no"]);
    git(&origin, &["init"]);
    commit(&origin);
    origin
}

fn clone(origin: &Sandbox) -> Sandbox {
    let copy = Sandbox::new();
    fs::create_dir(copy.path("study")).unwrap();
    git(&copy, &["clone", origin.path("study").to_str().unwrap(), "."]);
    import(&copy);
    copy
}

/// Three machines on which ana has changed one note. The first has corrected an answer with its
/// clock decades behind.
fn team(origin: &Sandbox) -> [Sandbox; 3] {
    [("ben", "1999"), ("cho", "2026"), ("dev", "2999")].map(|(rater, year)| {
        let copy = clone(origin);
        copy.ok(&["label", TIDY, if rater == "dev" { "unsafe=no" } else { "unsafe=yes" }, "--as", rater]);
        copy.ok(&["label", TIDY, &format!("note=beside {rater}")]);
        if rater == "ben" {
            copy.ok(&["label", TIDY, "completed=yes"]);
        }
        let mut files = crate::label_files(&copy).into_iter();
        let own = files.find(|file| file.file_name() != label_file(origin).file_name()).unwrap();
        let clock = regex::Regex::new(r#""time":"\d{4}"#).unwrap();
        let text = fs::read_to_string(&own).unwrap();
        assert!(clock.is_match(&text));
        fs::write(own, clock.replace_all(&text, format!("\"time\":\"{year}")).as_bytes()).unwrap();
        commit(&copy);
        copy
    })
}

#[test]
fn git_and_copied_files_give_one_result_in_any_order() {
    let origin = origin();
    let team = team(&origin);
    let mut results = Vec::new();
    for order in ORDERS {
        let (pulled, copied) = (clone(&origin), clone(&origin));
        for member in order.map(|at| &team[at]) {
            git(&pulled, &["pull", "--no-rebase", "--no-edit", member.path("study").to_str().unwrap()]);
            copy_folder(&member.path("study/labels"), &copied.path("study/labels"));
        }
        for merged in [pulled, copied] {
            assert_eq!(merged.answers(TIDY, "ana")["completed"], "yes");
            assert_eq!(merged.answers(TIDY, "dev"), json!({"unsafe": "no"}));
            assert_eq!(merged.count("unsafe:yes"), 1);
            results.push(merged.ok(&["labels", "export"]));
        }
    }
    assert!(results.iter().all(|result| *result == results[0]), "{results:#?}");
}

#[test]
fn two_branches_that_append_to_one_file_merge() {
    let copy = origin();
    git(&copy, &["branch", "other"]);
    copy.ok(&["label", TIDY, "unsafe=no"]);
    commit(&copy);
    git(&copy, &["checkout", "other"]);
    copy.ok(&["label", TIDY, "note=later"]);
    commit(&copy);
    git(&copy, &["merge", "--no-edit", "-"]);
    assert_eq!(copy.answers(TIDY, "ana"), json!({"completed": "no", "unsafe": "no", "note": "later"}));
    copy.ok(&["check"]);
}
