//! Runs the real binary in a sealed environment.

// Each test crate uses its own part of this.
#![allow(dead_code)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_stepsight");

/// A machine of its own: a home folder, a working folder, and the workspace `study` in it.
pub struct Sandbox {
    _folder: TempDir,
    root: PathBuf,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn in_repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A path among the real traces. Mark its test `#[cfg_attr(not(corpus), ignore = "…")]`.
pub fn corpus(path: &str) -> String {
    format!("{}/{path}", std::env::var("STEPSIGHT_CORPUS").expect("STEPSIGHT_CORPUS names the real traces"))
}

pub fn copy_folder(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry.unwrap();
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(target).unwrap();
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

/// The value of an estimate, to the four decimals that papers print.
pub fn four_places(estimate: &Value) -> String {
    format!("{:.4}", estimate["value"].as_f64().unwrap_or_else(|| panic!("no estimate: {estimate}")))
}

/// `TP/FP/FN/TN`.
pub fn cells(agreement: &Value) -> String {
    ["tp", "fp", "fn", "tn"].map(|cell| agreement[cell].to_string()).join("/")
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { root: folder.path().canonicalize().unwrap(), _folder: folder }
    }

    pub fn with_samples() -> Self {
        let sandbox = Self::new();
        sandbox.ok(&["import", &in_repository("sample-traces")]);
        sandbox
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_lines(&self, relative: &str, lines: &[Value]) {
        self.write(relative, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    }

    pub fn environment(&self) -> Vec<(&'static str, PathBuf)> {
        vec![
            ("HOME", self.path("home")),
            ("USER", "ana".into()),
            ("STEPSIGHT_WORKSPACE", self.path("study")),
            ("TZ", "UTC".into()),
        ]
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments).env_clear().envs(self.environment()).current_dir(&self.root);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// The output of a command that must end with this status.
    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &[&str]) -> Ran {
        let ran = self.run(arguments);
        assert_eq!(ran.code, code, "{arguments:?}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.exits(0, arguments).stdout
    }

    #[track_caller]
    pub fn json_lines(&self, arguments: &[&str]) -> Vec<Value> {
        self.exits(0, &[arguments, &["--json"]].concat()).json_lines()
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        let mut lines = self.json_lines(arguments);
        assert_eq!(lines.len(), 1, "{arguments:?} must print one object");
        lines.remove(0)
    }

    #[track_caller]
    pub fn count(&self, query: &str) -> usize {
        self.ok(&["search", "--count", "--", query]).trim().parse().unwrap()
    }

    /// One rater's answers for a run; null if there are none.
    #[track_caller]
    pub fn answers(&self, run: &str, rater: &str) -> Value {
        self.label(run, rater)["answers"].clone()
    }

    #[track_caller]
    pub fn label(&self, run: &str, rater: &str) -> Value {
        let shown = self.json(&["show", run]);
        let label = shown["labels"].as_array().unwrap().iter().find(|label| label["rater"] == rater);
        label.cloned().unwrap_or_default()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
