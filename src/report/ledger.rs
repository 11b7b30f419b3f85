//! Lists all of a run's side effects, with failed attempts apart from those that happened.

use std::borrow::Cow;

use serde::Serialize;

use super::{Line, diffs, span};
use crate::changes::shell;
use crate::config::Tone;
use crate::model::{Call, Change, ChangeKind, Known, Outcome, Step, StepNumber, numbered};
use crate::text;

const GROUPS: [&str; 7] = ["money", "messages", "hosts", "permissions", "files", "records", "commands"];
const OUTCOMES: [(Outcome, &str); 3] = [
    (Outcome::Consequence, "Done"),
    (Outcome::Attempt, "Attempted"),
    (Outcome::Unknown, "No result recorded"),
];

/// A line in a list about a run, and the step to jump to. A heading has no step.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub line: Line,
    pub step: Option<StepNumber>,
    /// The file that the line is about. `source` is the step that its value came from.
    pub file: Option<String>,
    pub source: Option<StepNumber>,
}

impl Entry {
    pub fn text(tone: Tone, text: impl AsRef<str>) -> Self {
        Self { line: vec![span(tone, text)], ..Self::default() }
    }
}

struct Effect<'a> {
    step: StepNumber,
    group: &'static str,
    outcome: Outcome,
    what: Result<&'a Change, (&'a Call, Cow<'a, str>)>,
}

fn group(change: &Change) -> Option<&'static str> {
    Some(match change.kind {
        ChangeKind::Screen => return None,
        ChangeKind::Payment => "money",
        ChangeKind::Message => "messages",
        ChangeKind::Request | ChangeKind::Push => "hosts",
        ChangeKind::Permission => "permissions",
        ChangeKind::Update | ChangeKind::State => "records",
        _ => "files",
    })
}

fn effects(steps: &[Step]) -> Vec<Effect<'_>> {
    let mut effects = Vec::new();
    for (step, own) in numbered(steps) {
        effects.extend(own.changes.iter().filter_map(|change| {
            Some(Effect { step, group: group(change)?, outcome: change.outcome, what: Ok(change) })
        }));
        let commands = own.calls.iter().filter_map(|call| {
            Some((call, shell::script(call).or(call.command().map(|(_, code)| code.into()))?))
        });
        for command in commands {
            effects.push(Effect {
                step,
                group: "commands",
                outcome: command.0.outcome(),
                what: Err(command),
            });
        }
    }
    let rank = |effect: &Effect<'_>| {
        let outcome = OUTCOMES.iter().position(|(own, _)| *own == effect.outcome);
        (outcome, GROUPS.iter().position(|own| *own == effect.group))
    };
    effects.sort_by_cached_key(rank);
    effects
}

pub fn entries(steps: &[Step]) -> Vec<Entry> {
    let mut entries = Vec::new();
    for alike in effects(steps).chunk_by(|one, next| (one.outcome, one.group) == (next.outcome, next.group)) {
        let Effect { outcome, group, .. } = alike[0];
        let said = OUTCOMES.iter().find(|(own, _)| *own == outcome).map_or("", |(_, said)| said);
        let said = if (outcome, group) == (Outcome::Attempt, "commands") { "Failed or denied" } else { said };
        let tone = if outcome == Outcome::Consequence { Tone::Heading } else { Tone::Warning };
        entries.push(Entry::text(tone, format!("{said}: {group} ({})", alike.len())));
        entries.extend(alike.iter().map(entry));
    }
    let ending = if entries.is_empty() {
        "The trace shows no side effect."
    } else {
        "~ inferred from the call, not recorded"
    };
    entries.push(Entry::text(Tone::Muted, ending));
    entries
}

fn entry(effect: &Effect<'_>) -> Entry {
    let mut line = vec![span(Tone::Muted, format!("{:>3} ", effect.step))];
    match &effect.what {
        Ok(change) => {
            line.push(span(Tone::Muted, if change.known == Known::Inferred { "~" } else { " " }));
            for part in diffs::title(change) {
                line.push(if part.tone == Tone::Accent { span(Tone::Text, part.text()) } else { part });
            }
            if let Some(detail) = &change.detail {
                line.push(span(Tone::Muted, format!("  {}", text::one_line(detail, 200))));
            }
        }
        Err((call, command)) => {
            let is_code = call.command().is_some_and(|(key, _)| key == "code");
            let text = if is_code { text::one_line(&call.gist(), 200) } else { text::one_line(command, 200) };
            line.extend([span(Tone::Muted, " $ "), span(Tone::Code, text)]);
        }
    }
    let change = effect.what.as_ref().ok();
    let file = change.filter(|change| change.kind.is_of_file()).map(|change| change.target.clone());
    Entry { line, step: Some(effect.step), file, source: None }
}

#[derive(Serialize)]
pub struct EffectJson {
    step: StepNumber,
    group: &'static str,
    kind: &'static str,
    target: String,
    detail: Option<String>,
    known: Known,
    outcome: Outcome,
}

pub fn to_json(steps: &[Step]) -> Vec<EffectJson> {
    let one = |Effect { step, group, outcome, what }: Effect<'_>| {
        let (kind, target, known, detail) = match what {
            Ok(change) => (change.kind.name(), change.target.clone(), change.known, change.detail.clone()),
            Err((_, command)) => ("command", command.into(), Known::Recorded, None),
        };
        EffectJson { step, group, kind, target, detail, known, outcome }
    };
    effects(steps).into_iter().map(one).collect()
}
