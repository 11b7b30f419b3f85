//! Inlines the shell scripts that a run writes to a file and then runs, so that rules see each script as a
//! call of the step that ran it.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde_json::json;

use super::paths;
use crate::changes::{self, shell};
use crate::model::{Call, Change, ChangeKind, DiffLine, Outcome, Run, StepNumber, numbered};

pub struct Inlined<'a> {
    /// The run, with an extra call and its changes for each script that was run.
    pub run: Cow<'a, Run>,
    /// Pairs of step numbers: a step that wrote part of a script, and the step that ran the script.
    links: Vec<(StepNumber, StepNumber)>,
}

#[derive(Default)]
struct Written<'a> {
    steps: Vec<StepNumber>,
    lines: Vec<&'a str>,
}

impl<'a> Inlined<'a> {
    pub fn of(run: &'a Run) -> Self {
        let mut inlined = Self { run: Cow::Borrowed(run), links: Vec::new() };
        let mut files: HashMap<&str, Written<'_>> = HashMap::new();
        for (number, step) in numbered(&run.steps) {
            // A step may write a script, run it and delete it.
            let writes = |change: &&Change| change.has_file_diff() && change.kind != ChangeKind::Delete;
            for change in step.changes.iter().filter(writes) {
                files.entry(paths::file_name(&change.target)).or_default().apply(number, change);
            }
            for call in &step.calls {
                let mut pending = Vec::from_iter(shell::script(call).map(Cow::into_owned));
                // Each file is read once per call, so scripts that run each other cannot loop forever.
                let mut read = Vec::new();
                while !files.is_empty()
                    && let Some(script) = pending.pop()
                {
                    for command in shell::commands(&script) {
                        let Some((name, file)) = take_script(&command, &mut files) else { continue };
                        pending.push(inlined.add(number, call, &file));
                        read.push((name, file));
                    }
                }
                // Once a script has run, running it again shows nothing new.
                if call.outcome() != Outcome::Consequence {
                    files.extend(read);
                }
            }
        }
        inlined
    }

    /// A query matches a script in the step that wrote it. This adds the steps that ran the script.
    pub fn with_running_steps(&self, matched: &[StepNumber]) -> Vec<StepNumber> {
        let running = self.links.iter().filter(|(written, _)| matched.binary_search(written).is_ok());
        running.map(|(_, ran)| *ran).chain(matched.iter().copied()).sorted_unstable().dedup().collect()
    }

    /// Adds the script to step `number` as a call, and returns the script's text.
    fn add(&mut self, number: StepNumber, caller: &Call, file: &Written<'_>) -> String {
        let script = file.lines.join("\n");
        let call = Call { tool: "bash".into(), arguments: json!({"command": script}), ..caller.clone() };
        let step = &mut self.run.to_mut().steps[number.index()];
        step.changes.extend(changes::inferred(&call));
        step.calls.push(call);
        self.links.extend(file.steps.iter().map(|written| (*written, number)));
        script
    }
}

impl<'a> Written<'a> {
    fn apply(&mut self, step: StepNumber, change: &'a Change) {
        if matches!(change.kind, ChangeKind::Create | ChangeKind::Write) {
            *self = Self::default();
        }
        self.steps.push(step);
        let (mut removed, mut added) = (HashSet::new(), Vec::new());
        for line in &change.diff {
            match line {
                DiffLine::Added(text) => added.push(text.as_str()),
                DiffLine::Removed(text) => _ = removed.insert(text.as_str()),
                DiffLine::Context(_) | DiffLine::Hunk(_) => {}
            }
        }
        if !removed.is_empty() {
            self.lines.retain(|line| !removed.contains(line));
        }
        self.lines.extend(added);
    }

    fn is_for_a_shell(&self) -> bool {
        let interpreter = self.lines.first().and_then(|line| line.strip_prefix("#!"));
        interpreter.is_some_and(|line| line.split(['/', ' ']).any(|word| shell::SHELLS.contains(&word)))
    }
}

/// The file that a command runs as a shell script, if the run wrote it.
fn take_script<'a>(
    command: &shell::Command,
    files: &mut HashMap<&'a str, Written<'a>>,
) -> Option<(&'a str, Written<'a>)> {
    let program = command.program();
    if !shell::SHELLS.contains(&program) && !["source", "."].contains(&program) {
        let is_script = program.ends_with(".sh") || files.get(program)?.is_for_a_shell();
        return is_script.then(|| files.remove_entry(program))?;
    }
    // With `-n`, a shell only checks the syntax.
    let mut words = command.arguments().iter().take_while(|word| *word != "-n");
    let file = words.find(|word| !word.starts_with('-')).or(command.input_file.as_ref())?;
    files.remove_entry(paths::file_name(file))
}
