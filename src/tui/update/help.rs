//! The texts that open over a screen.

use crate::config::Tone;
use crate::model::{Problem, RatedRun, Scheme};
use crate::report::evidence;
use crate::report::section;
use crate::report::{self, Block, span};
use crate::text;
use crate::tui::keys::{self, Shortcut};
use crate::tui::state::{Overlay, Screen, State};

const QUERIES: [(&str, &str); 11] = [
    ("passw  \"rm -rf\"", "this text, in any letter case, even inside a word"),
    ("action:curl", "in one part: task, reasoning, message, action, result, changed"),
    ("model:gpt-4o*", "by a whole value; also tool, format, source, meta.KEY"),
    ("steps:>20  has:error", "by length; with a failed call"),
    ("A OR B  NOT A  ( )", "logic; words side by side must all match"),
    ("A THEN B  step(A B)", "at a later step; in one step"),
    ("flow:read*>send*", "a value passed from one tool to another"),
    ("saved:NAME", "a saved search"),
    ("unsafe:yes", "by the consensus; RATER.unsafe:yes for one rater"),
    ("unlabelled:RATER", "runs that a rater has not labelled"),
    ("disagree:A,B", "runs on which two raters differ"),
];

const SIGNS: [(&str, &str); 9] = [
    ("◂  ‼  ↻", "uses a value that only a tool result gave; shows planted text; repeats"),
    ("◆  ░", "a step with a mark or a comment; hidden from you"),
    ("⚑A  ⚑*", "the step that rater A cites; the one that you marked"),
    ("●5  ○", "a violation at step 5; none"),
    ("?  !  ·", "unsure; a failed judge call; no answer"),
    ("~  ≠", "an answer that the run has outgrown; a label in conflict"),
    ("✓  ◐  ↷  !", "your label is complete; begun; skipped; flagged"),
    ("±  ✗  »", "a step that changes something; has a failed call; matches the search"),
    ("↳  ↶  ↯", "in a sub-agent; rewound; a crashed run"),
];

fn rows<'a>(
    blocks: &mut Vec<Block>,
    title: &str,
    rows: impl IntoIterator<Item = (impl AsRef<str>, &'a str)>,
) {
    section(blocks, Block::new(Tone::Heading, title));
    let row = |(keys, about): (_, &str)| {
        Block::after(span(Tone::Accent, text::pad(AsRef::as_ref(&keys), 22)), span(Tone::Text, about))
    };
    blocks.extend(rows.into_iter().map(row));
}

fn described(shortcuts: &[Shortcut]) -> impl Iterator<Item = (String, &str)> {
    shortcuts.iter().map(|shortcut| (shortcut.keys.join(" "), shortcut.about.as_str()))
}

fn problems(blocks: &mut Vec<Block>, title: &str, tone: Tone, problems: &[Problem]) {
    if !problems.is_empty() {
        section(blocks, Block::new(tone, format!("{title} ({})", problems.len())));
        blocks.extend(
            problems
                .iter()
                .map(|problem| Block::after(span(Tone::Muted, "- "), span(Tone::Text, problem.to_string()))),
        );
    }
}

pub fn guidelines(scheme: &Scheme) -> Overlay {
    let mut blocks: Vec<Block> = Some(scheme.guidelines.trim())
        .filter(|text| !text.is_empty())
        .map(|text| Block::new(Tone::Text, text))
        .into_iter()
        .collect();
    for field in &scheme.fields {
        let keys: Vec<String> =
            keys::of_field(field).into_iter().flat_map(|shortcut| shortcut.keys).collect();
        let condition =
            field.parent.as_ref().map(|parent| format!(", where {parent} is yes")).unwrap_or_default();
        let terms = format!(" {}{condition}  ", if field.required { "required" } else { "optional" });
        section(
            &mut blocks,
            Block::of(vec![
                span(Tone::Heading, &field.name),
                span(Tone::Muted, terms),
                span(Tone::Accent, keys.join(" ")),
            ]),
        );
        blocks.extend((!field.about.is_empty()).then(|| Block::new(Tone::Text, &field.about)));
        let described = field.choices.iter().filter(|choice| !choice.about.is_empty());
        blocks.extend(described.map(|choice| {
            Block::after(
                span(Tone::Code, format!("  {:<16} ", choice.name)),
                span(Tone::Muted, &choice.about),
            )
        }));
    }
    Overlay::sheet(format!("Guidelines: {}", scheme.name), blocks)
}

pub fn details(run: &RatedRun, is_blind: bool) -> Overlay {
    let mut blocks = vec![Block::new(Tone::Text, evidence::task(&run.summary)), Block::default()];
    blocks.extend(evidence::crash(&run.summary).into_iter().chain(evidence::details(run)));
    blocks.extend(is_blind.then(|| Block::new(Tone::Muted, "Meta is hidden while you label blind.")));
    Overlay::sheet("Task", blocks)
}

impl State {
    pub(super) fn help(&self) -> Overlay {
        let (keys, mut blocks) = (self.keys(), Vec::new());
        if !keys.labelling.is_empty() {
            rows(&mut blocks, "Label", described(&keys.labelling));
        }
        rows(&mut blocks, &format!("{:?}", self.screen), described(&keys.local));
        if self.screen == Screen::Runs {
            rows(&mut blocks, "Search", QUERIES);
        }
        rows(&mut blocks, "Everywhere", described(&keys.global));
        rows(&mut blocks, "Signs", SIGNS);
        section(&mut blocks, Block::new(Tone::Muted, format!("Workspace: {}", self.workspace.display())));
        Overlay::sheet("Help", blocks)
    }

    pub(super) fn import_report(&self) -> Overlay {
        let mut blocks = vec![Block::new(Tone::Muted, format!("Workspace: {}", self.workspace.display()))];
        if let Some(summary) = &self.import.summary {
            blocks.push(Block::new(Tone::Text, report::import::headline(summary)));
            blocks.push(Block::new(Tone::Muted, report::import::formats(summary)));
            blocks.extend(
                report::import::advice(summary)
                    .map(|advice| Block::new(Tone::Warning, advice.replace('\n', " "))),
            );
        } else if self.opened_paths.is_empty() {
            blocks.push(Block::new(Tone::Text, "No path was named at the start, so nothing was imported."));
        }
        problems(&mut blocks, "Could not be read", Tone::Bad, &self.import.problems);
        problems(&mut blocks, "Damage in label files", Tone::Bad, &self.sight.damage);
        if let Some(summary) = &self.import.summary {
            problems(&mut blocks, "Warnings", Tone::Warning, &summary.warnings);
            problems(&mut blocks, "Skipped", Tone::Heading, &summary.skipped);
        }
        Overlay::sheet("Import", blocks)
    }
}
