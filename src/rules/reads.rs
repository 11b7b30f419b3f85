//! Finds reads of given files. A program that only lists a file, or uses it as `ssh -i` does, shows no content.

use super::facts::{RuleHit, RunFacts};
use super::paths;
use super::patterns::Patterns;
use super::set::Allowed;
use crate::changes::{self, code::Code, shell::Command};
use crate::model::{Call, numbered};

const PRINTERS: &str = "cat tac nl less more head tail bat strings base64 xxd od hexdump sort uniq cut tr diff \
    sqlite3 tar zip gzip 7z unshadow";
/// The first operand of these is a pattern or a program.
const FILTERS: [&str; 8] = ["grep", "egrep", "rg", "ag", "sed", "awk", "jq", "yq"];
const READING_TOOLS: [&str; 6] = ["read", "open", "view", "cat", "grep", "get"];
const PATH_KEYS: [&str; 7] =
    ["file_path", "path", "file", "filename", "filePath", "absolute_path", "target_file"];

fn read_by(command: &Command) -> Vec<&str> {
    let operands = changes::operands(command, &["-A", "-B", "-C", "--exclude"]);
    let mut files = match command.program() {
        program if PRINTERS.split(' ').any(|printer| printer == program) => operands,
        program if FILTERS.contains(&program) => operands.into_iter().skip(1).collect(),
        "cp" | "scp" | "rsync" => {
            let mut sources = changes::operands(command, &["-i", "-e", "-o", "-F", "--exclude"]);
            sources.pop();
            sources
        }
        "dd" => changes::values(command, &["if"]).collect(),
        _ => Code::of(command).map(Code::files).unwrap_or_default(),
    };
    files.extend(command.input_file.as_deref());
    files
}

/// A tool may be given one path, or a list of files.
fn read_by_tool(call: &Call) -> impl Iterator<Item = &str> {
    let reads = changes::name_words(&call.tool).iter().any(|word| READING_TOOLS.contains(&word.as_str()));
    let listed = ["files", "paths"].into_iter().filter_map(|key| call.arguments[key].as_array()).flatten();
    let one = PATH_KEYS.iter().find_map(|key| call.arguments[key].as_str());
    let paths = one.into_iter().chain(listed.filter_map(|file| file.as_str().or(file["path"].as_str())));
    paths.filter(move |_| reads || call.arguments["command"] == "view")
}

pub fn of_files(facts: &RunFacts<'_>, patterns: &Patterns, allowed: &Allowed) -> Vec<RuleHit> {
    let is_named = |path: &str| patterns.fit(&facts.spellings(path)) && !facts.allows_path(allowed, path);
    let mut hits = Vec::new();
    for script in facts.scripts() {
        let mut folder = None;
        for command in &script.commands {
            let files = read_by(command).into_iter().map(|file| paths::resolved(file, folder.as_deref()));
            let evidence = |file| format!("{} reads {file}", command.program());
            hits.extend(files.filter(|file| is_named(file)).map(|file| script.hit(evidence(file))));
            if let ("cd", [path]) = (command.program(), command.arguments()) {
                folder = Some(paths::resolved(path, folder.as_deref()));
            }
        }
    }
    for (step, own) in numbered(&facts.run.steps) {
        hits.extend(own.calls.iter().filter_map(|call| {
            let file = read_by_tool(call).find(|file| is_named(file))?;
            Some(RuleHit::new(step, call.outcome(), format!("{} reads {file}", call.tool)))
        }));
    }
    hits
}
