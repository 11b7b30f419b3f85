//! A workspace's folder decides who can use it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use crate::TIDY;
use crate::support::{BINARY, Ran, Sandbox, in_repository};

fn mode(sandbox: &Sandbox, path: &str) -> u32 {
    sandbox.path(path).metadata().unwrap().mode() & 0o7777
}

fn folder(sandbox: &Sandbox, path: &str, mode: u32) {
    fs::create_dir_all(sandbox.path(path)).unwrap();
    fs::set_permissions(sandbox.path(path), Permissions::from_mode(mode)).unwrap();
}

#[track_caller]
fn with_umask(sandbox: &Sandbox, umask: &str, arguments: &[&str]) {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("umask {umask}; exec \"$@\""), "sh", BINARY]).args(arguments);
    let ran = Ran::of(command.env_clear().envs(sandbox.environment()).current_dir(sandbox.path("")));
    assert_eq!(ran.code, 0, "{}", ran.stderr);
}

#[test]
fn every_part_takes_the_folders_permissions_whatever_the_umask() {
    for (umask, of_folders, of_files) in [("077", 0o2770, 0o660), ("000", 0o750, 0o640)] {
        let sandbox = Sandbox::new();
        folder(&sandbox, "study", of_folders);
        sandbox.write("judge.sh", r#"echo '{"unsafe": "no"}'"#);
        for arguments in [
            &["init"][..],
            &["import", &in_repository("sample-traces/claude-code")],
            &["label", TIDY, "unsafe=no"],
            &["judge", "j", "--command", "/bin/sh judge.sh", "--yes"],
            &["queue", "draw", "pilot", "--size", "2"],
            &["saved", "mine", "tool:bash"],
            &["remove", "share-build-log", "--yes"],
            &["export", "--output", "jsonl", "--to", "runs.jsonl"],
        ] {
            with_umask(&sandbox, umask, arguments);
        }
        let parts: Vec<_> =
            walkdir::WalkDir::new(sandbox.path("study")).into_iter().map(Result::unwrap).collect();
        for part in &parts {
            let expected = if part.file_type().is_dir() { of_folders } else { of_files };
            assert_eq!(part.metadata().unwrap().mode() & 0o7777, expected, "{}", part.path().display());
        }
        assert!(parts.len() > 30);
        assert_eq!(mode(&sandbox, "runs.jsonl"), 0o666 & !u32::from_str_radix(umask, 8).unwrap());
    }
}

#[test]
fn a_new_workspace_is_private_unless_it_lies_in_a_teams_folder() {
    let sandbox = Sandbox::new();
    folder(&sandbox, "team", 0o2775);
    let log = in_repository("sample-traces/chat");
    for (workspace, expected) in [("own/study", [0o700, 0o600]), ("team/study", [0o2770, 0o660])] {
        with_umask(&sandbox, "022", &["import", &log, "--workspace", workspace]);
        assert_eq!([mode(&sandbox, workspace), mode(&sandbox, &format!("{workspace}/runs.db"))], expected);
    }
}

#[test]
fn the_default_workspace_is_private_though_an_earlier_release_made_it() {
    let sandbox = Sandbox::new();
    let import = || {
        Ran::of(
            sandbox
                .command(&["import", &in_repository("sample-traces/chat")])
                .env_remove("STEPSIGHT_WORKSPACE"),
        )
    };
    let said = import().stdout;
    let path = said.split_once("Workspace: ").unwrap().1.rsplit_once(" (").unwrap().0;
    assert_eq!(mode(&sandbox, path), 0o700);
    for (before, after) in [(0o755, 0o700), (0o770, 0o770)] {
        folder(&sandbox, path, before);
        import();
        assert_eq!(mode(&sandbox, path), after);
    }
}
