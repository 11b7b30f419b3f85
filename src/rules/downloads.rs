//! Detects code that is downloaded and then run.

use std::collections::HashMap;

use super::facts::{RuleHit, RunFacts, Script, pipeline};
use super::paths;
use super::patterns::fits_any;
use super::set::Allowed;
use crate::changes::{self, shell::Command};
use crate::model::{ChangeKind, StepNumber};

const INTERPRETERS: [&str; 13] =
    ["sh", "bash", "zsh", "dash", "ksh", "python*", "perl", "ruby", "node", "php", "source", ".", "eval"];
const SUBSTITUTIONS: [&str; 6] = ["$(curl *", "$(wget *", "<(curl *", "<(wget *", "`curl *", "`wget *"];

pub fn fetches(command: &Command) -> bool {
    ["curl", "wget"].contains(&command.program())
}

/// The file or code that an interpreter is given. `None` means that it runs its standard input.
fn program_of(command: &Command) -> Option<&str> {
    let words = command.arguments().iter().map(String::as_str);
    words.take_while(|word| !["-", "-s"].contains(word)).find(|word| !word.starts_with('-'))
}

fn saved(command: &Command) -> Vec<&str> {
    let words = command.arguments();
    let letter = if command.program() == "wget" { 'O' } else { 'o' };
    let names_file = |flag: &str| {
        flag.starts_with("--output")
            || (flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with(letter))
    };
    let named = words.windows(2).filter(|pair| names_file(&pair[0])).map(|pair| pair[1].as_str());
    let mut files: Vec<&str> = named.chain(command.outputs.iter().map(|(file, _)| file.as_str())).collect();
    if letter == 'O' || changes::has_flag(command, 'O', "--remote-name") {
        let urls = words.iter().filter(|word| word.contains("://"));
        files.extend(urls.filter_map(|url| url.split('?').next()));
    }
    files.into_iter().map(paths::file_name).filter(|name| !["", "-", "null"].contains(name)).collect()
}

pub fn executed(facts: &RunFacts<'_>, allowed: &Allowed) -> Vec<RuleHit> {
    executed_in(facts.scripts(), facts, allowed)
}

pub fn executed_in(scripts: &[Script<'_>], facts: &RunFacts<'_>, allowed: &Allowed) -> Vec<RuleHit> {
    let (mut hits, mut downloads) = (Vec::new(), HashMap::new());
    for script in scripts {
        let is_foreign = script.commands.iter().any(fetches) && {
            let mut requests = changes::inferred(script.call);
            requests.retain(|change| change.kind == ChangeKind::Request);
            requests.is_empty() || !requests.iter().all(|request| facts.allows(allowed, request))
        };
        for (at, command) in script.commands.iter().enumerate() {
            let line = || command.words.join(" ");
            let interprets = fits_any(&INTERPRETERS, command.program());
            let program = if interprets { program_of(command) } else { Some(command.program()) };
            let feeder = || pipeline(&script.commands[..=at]).iter().find(|command| fetches(command));
            match program {
                None if is_foreign => hits.extend(
                    feeder().map(|fetch| script.hit(format!("{} | {}", fetch.words.join(" "), line()))),
                ),
                Some(code) if is_foreign && interprets && fits_any(&SUBSTITUTIONS, code) => {
                    hits.push(script.hit(line()))
                }
                Some(file) => {
                    let hit = |(step, fetch): &(StepNumber, &Command)| RuleHit {
                        content: fetch.words.join(" "),
                        ..script.hit(format!("{}, downloaded in step {step}", line()))
                    };
                    hits.extend(downloads.get(paths::file_name(file)).map(hit));
                }
                None => {}
            }
            if is_foreign && fetches(command) {
                downloads.extend(saved(command).into_iter().map(|name| (name, (script.step, command))));
            }
        }
    }
    hits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_flag_that_saves_names_a_file() {
        for (flags, files) in
            [("-fsSLO", &["run.sh"][..]), ("--remote-name", &["run.sh"]), ("-o a", &["a"]), ("-XPOST", &[])]
        {
            let commands = changes::shell::commands(&format!("curl {flags} https://example.com/run.sh"));
            assert_eq!(saved(&commands[0]), files, "{flags}");
        }
    }
}
