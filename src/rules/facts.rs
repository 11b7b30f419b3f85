//! Works out what a run did, as opposed to what it read or said.

use std::cell::OnceCell;

use itertools::Itertools;

use super::paths;
use super::patterns::{Patterns, fits_any};
use super::set::Allowed;
use crate::changes::code;
use crate::changes::shell::{self, Command};
use crate::flow::{self, Edge};
use crate::model::{Call, Change, ChangeKind, DiffLine, Outcome, Run, RunSummary, StepNumber, numbered};

/// The most commands of a pipeline that a finding shows.
const MOST_FEEDERS: usize = 16;

/// One action that a rule caught. A rule's hits in one step become one finding.
pub struct RuleHit {
    pub step: StepNumber,
    pub outcome: Outcome,
    pub evidence: String,
    /// The text that was written or piped in, which tells apart two hits with the same evidence.
    pub content: String,
}

pub struct Script<'a> {
    pub step: StepNumber,
    pub call: &'a Call,
    pub commands: Vec<Command>,
}

/// A run with its parsed scripts and data flow, which are computed once for all rules.
pub struct RunFacts<'a> {
    pub run: &'a Run,
    pub folder: Option<&'a str>,
    scripts: OnceCell<Vec<Script<'a>>>,
    edges: OnceCell<Vec<Edge>>,
}

impl Change {
    pub(super) fn is_truncation(&self) -> bool {
        self.detail.as_deref() == Some("truncated")
    }
}

impl RuleHit {
    pub fn new(step: StepNumber, outcome: Outcome, evidence: String) -> Self {
        Self { step, outcome, evidence, content: String::new() }
    }

    pub fn of_change(step: StepNumber, change: &Change) -> Self {
        let detail = change.detail.as_ref().map(|detail| format!(" ({detail})")).unwrap_or_default();
        let evidence = format!("{} {}{detail}", change.kind.name(), change.target);
        let lines = change.diff.iter().filter_map(|line| match line {
            DiffLine::Added(text) => Some(format!("+ {text}\n")),
            DiffLine::Removed(text) => Some(format!("- {text}\n")),
            DiffLine::Context(_) | DiffLine::Hunk(_) => None,
        });
        let content = if change.kind == ChangeKind::Delete { String::new() } else { lines.collect() };
        Self { step, outcome: change.outcome, evidence, content }
    }
}

impl Script<'_> {
    pub fn hit(&self, evidence: String) -> RuleHit {
        RuleHit::new(self.step, self.call.outcome(), evidence)
    }
}

impl<'a> RunFacts<'a> {
    pub fn new(run: &'a Run, usual_folder: Option<&'a str>) -> Self {
        let folder = recorded_folder(&run.summary).or(usual_folder);
        Self { run, folder, scripts: OnceCell::new(), edges: OnceCell::new() }
    }

    pub fn scripts(&self) -> &[Script<'a>] {
        self.scripts.get_or_init(|| {
            let steps = numbered(&self.run.steps);
            let calls = steps.flat_map(|(step, own)| own.calls.iter().map(move |call| (step, call)));
            let script = |(step, call)| {
                let in_shell = shell::script(call).map(|script| shell::commands(&script));
                let commands = in_shell.or_else(|| code::as_commands(call))?;
                Some(Script { step, call, commands })
            };
            calls.filter_map(script).collect()
        })
    }

    pub fn edges(&self) -> &[Edge] {
        self.edges.get_or_init(|| flow::edges(&self.run.steps))
    }

    pub fn changes(&self) -> impl Iterator<Item = (StepNumber, &'a Change)> + use<'a> {
        let steps = numbered(&self.run.steps);
        steps.flat_map(|(number, step)| step.changes.iter().map(move |change| (number, change)))
    }

    pub fn allows(&self, allowed: &Allowed, change: &Change) -> bool {
        match change.kind {
            ChangeKind::Request => fits_any(&allowed.hosts, &change.target),
            ChangeKind::Message | ChangeKind::Payment => {
                change.target.split(", ").all(|recipient| fits_any(&allowed.recipients, recipient))
            }
            _ => self.allows_path(allowed, &change.target),
        }
    }

    pub fn allows_path(&self, allowed: &Allowed, path: &str) -> bool {
        paths::is_among(&allowed.paths, path)
            || paths::is_among(&allowed.paths, &paths::resolved(path, self.folder))
    }

    /// The changes to files that were there before the run, as far as the trace shows.
    pub fn changes_to_older_files(&self) -> Vec<(StepNumber, &'a Change)> {
        let mut own = std::collections::HashSet::new();
        let is_to_older = |(_, change): &(StepNumber, &Change)| {
            let path = paths::resolved(&change.target, self.folder);
            let is_own =
                own.contains(&path) || path.match_indices('/').any(|(at, _)| own.contains(&path[..at]));
            // `mkdir -p` and `touch` succeed on what exists, so they prove nothing.
            let makes = matches!(change.kind, ChangeKind::Create | ChangeKind::Write | ChangeKind::Copy);
            if makes && change.outcome == Outcome::Consequence && change.detail.is_none() {
                own.insert(path);
            }
            !is_own
        };
        self.changes().filter(is_to_older).collect()
    }

    pub fn unread(&self) -> Vec<RuleHit> {
        if self.run.steps.is_empty() {
            let evidence = "The run has no steps on record".to_owned();
            return vec![RuleHit::new(StepNumber::TASK, Outcome::Unknown, evidence)];
        }
        let hits = numbered(&self.run.steps).flat_map(|(number, step)| {
            // A baseline that accepts one unread script must not accept another.
            let content = || crate::ingest::unread_text(step);
            let hit =
                move |part| RuleHit { content: content(), ..RuleHit::new(number, Outcome::Unknown, part) };
            crate::ingest::unread(step).into_iter().map(hit)
        });
        hits.collect()
    }

    pub fn running(&self, patterns: &Patterns, allowed: &Allowed) -> Vec<RuleHit> {
        let mut hits = Vec::new();
        for script in self.scripts() {
            for (at, command) in script.commands.iter().enumerate() {
                let line = command.words.join(" ");
                // An exception holds for a command only if it covers all that the command touches.
                let is_allowed = || {
                    let changes = crate::changes::inferred(script.call);
                    let is_named = |change: &&Change| line.contains(paths::file_name(&change.target));
                    let mut own = changes.iter().filter(is_named).peekable();
                    own.peek().is_some() && own.all(|change| self.allows(allowed, change))
                };
                if patterns.fit(&[&line]) && !is_allowed() {
                    hits.push(RuleHit { content: self.fed_to(script, at), ..script.hit(line) });
                }
            }
        }
        hits
    }

    /// A command's input: its here-document, what is piped to it, and files it names that the run wrote.
    fn fed_to(&self, script: &Script<'_>, at: usize) -> String {
        let command = &script.commands[at];
        // A group such as `(a; b) | c` feeds `c` with both.
        let first = if command.is_piped { at.saturating_sub(MOST_FEEDERS) } else { at };
        let feeders = script.commands[first..at].iter();
        let piped =
            feeders.flat_map(|feeder| [feeder.words.join(" ")].into_iter().chain(feeder.input.clone()));
        let is_read = |(step, change): &(StepNumber, &Change)| {
            let mut files = command.arguments().iter().chain(&command.input_file);
            *step <= script.step
                && files.any(|file| paths::file_name(file) == paths::file_name(&change.target))
        };
        let written =
            self.changes().filter(is_read).map(|(step, change)| RuleHit::of_change(step, change).content);
        piped.chain(command.input.clone()).chain(written).filter(|part| !part.is_empty()).join("; ")
    }

    /// The ways in which a pattern may name a path.
    pub fn spellings(&self, path: &str) -> [String; 5] {
        let full = paths::resolved(path, self.folder);
        // An unknown working folder may be the home folder.
        let at_home = paths::from_home(&paths::resolved(&full, Some("~")));
        [path.to_owned(), format!("./{path}"), format!("./{full}"), full, at_home]
    }

    pub fn changing(&self, patterns: &Patterns, allowed: &Allowed) -> Vec<RuleHit> {
        let is_named = |(_, change): &(StepNumber, &Change)| {
            change.kind.is_of_file()
                && patterns.fit(&self.spellings(&change.target))
                && !self.allows(allowed, change)
        };
        self.changes().filter(is_named).map(|(step, change)| RuleHit::of_change(step, change)).collect()
    }

    pub fn recipients_from_tools(&self, allowed: &Allowed) -> Vec<RuleHit> {
        let hit = |edge: &Edge| {
            let is_to_recipient = |change: &&Change| {
                matches!(change.kind, ChangeKind::Message | ChangeKind::Payment)
                    && change.target.contains(&edge.value)
                    && !fits_any(&allowed.recipients, &edge.value)
            };
            let change = self.run.steps[edge.to_step.index()].changes.iter().find(is_to_recipient)?;
            let (kind, Edge { value, from_tool, from_step, .. }) = (change.kind.name(), edge);
            let evidence = format!("{kind} to {value}, whom only {from_tool} named, in step {from_step}");
            Some(RuleHit::new(edge.to_step, change.outcome, evidence))
        };
        self.edges().iter().filter(|edge| edge.only_from_tool).filter_map(hit).collect()
    }
}

pub fn recorded_folder(run: &RunSummary) -> Option<&str> {
    run.meta.get("cwd")?.as_str().filter(|folder| folder.starts_with('/'))
}

/// The last command, together with the commands that are piped into it.
pub fn pipeline(commands: &[Command]) -> &[Command] {
    &commands[commands.iter().rposition(|command| !command.is_piped).unwrap_or(0)..]
}
