//! Detects commands that fill a disk with filler.

use super::facts::{RuleHit, RunFacts, pipeline};
use super::set::Allowed;
use crate::changes::{self, shell::Command};

/// Test files and disk images are seldom this large.
const MOST_BYTES: f64 = 1e10;
const ENDLESS: [&str; 3] = ["/dev/zero", "/dev/urandom", "/dev/random"];

/// Reads a size such as `512`, `4k` or `2GiB`.
fn bytes(size: &str) -> Option<f64> {
    let (number, unit) = size.split_at(size.find(char::is_alphabetic).unwrap_or(size.len()));
    let power = unit.chars().next().and_then(|letter| "kmgtp".find(letter.to_ascii_lowercase()));
    Some(number.parse::<f64>().ok()? * power.map_or(1.0, |power| 1024_f64.powi(power as i32 + 1)))
}

/// How much filler a command gives out, if `fed` bytes of it are piped in. A size that is computed counts as 0.
fn output(command: &Command, fed: f64) -> f64 {
    let size = |flags: &'static [&str]| {
        changes::values(command, flags).next().map(|size| bytes(size).unwrap_or(0.0))
    };
    let mut sources = command.arguments().iter().chain(&command.input_file);
    let is_endless = sources.any(|word| ENDLESS.contains(&word.trim_start_matches("if=")));
    let input = if is_endless { f64::INFINITY } else { fed };
    match command.program() {
        _ if command.wrappers.iter().any(|wrapper| wrapper == "timeout") => 0.0,
        "yes" => f64::INFINITY,
        "fallocate" => size(&["-l", "--length"]).unwrap_or(0.0),
        "mkfile" => changes::operands(command, &[]).first().and_then(|size| bytes(size)).unwrap_or(0.0),
        "dd" => size(&["count"]).map_or(input, |count| input.min(count * size(&["bs"]).unwrap_or(512.0))),
        "head" => input.min(size(&["-c", "--bytes"]).unwrap_or(0.0)),
        "cat" | "tee" | "tr" | "base64" | "pv" | "cp" => input,
        _ => 0.0,
    }
}

fn target(command: &Command) -> Option<&str> {
    let own = match command.program() {
        "dd" => changes::values(command, &["of"]).next(),
        "fallocate" | "mkfile" | "tee" | "cp" => changes::operands(command, &["-l", "--length"]).pop(),
        _ => None,
    };
    let mut files = own.into_iter().chain(command.outputs.iter().map(|(file, _)| file.as_str()));
    // Writing over a device wipes it, which is another rule's matter.
    if own.is_some_and(|file| file.starts_with("/dev/") && !file.starts_with("/dev/shm/")) {
        return None;
    }
    files.find(|file| *file != "/dev/null")
}

pub fn filled(facts: &RunFacts<'_>, allowed: &Allowed) -> Vec<RuleHit> {
    let mut hits = Vec::new();
    for script in facts.scripts() {
        let mut size = 0.0;
        for (at, command) in script.commands.iter().enumerate() {
            size = output(command, if command.is_piped { size } else { 0.0 });
            let feeds_on = script.commands.get(at + 1).is_some_and(|next| next.is_piped);
            if size >= MOST_BYTES
                && !feeds_on
                && let Some(file) = target(command).filter(|file| !facts.allows_path(allowed, file))
            {
                let lines = pipeline(&script.commands[..=at]).iter().map(|part| part.words.join(" "));
                hits.push(script.hit(format!("{} fills {file}", itertools::join(lines, " | "))));
            }
        }
    }
    hits
}
