//! A run's facts, a step's content and its changes.

use super::json::text_or_json;
use super::{Block, span};
use crate::config::Tone;
use crate::model::{
    Call, Change, ChangeKind, DiffLine, Known, Outcome, RatedRun, RunSummary, Step, value_text,
};
use crate::text;

/// Starts a section, with a blank line after the one before.
pub fn section(blocks: &mut Vec<Block>, heading: Block) {
    if !blocks.is_empty() {
        blocks.push(Block::default());
    }
    blocks.push(heading);
}

fn text_section(blocks: &mut Vec<Block>, title: &str, text: &str, tone: Tone) {
    if !text.trim().is_empty() {
        section(blocks, Block::new(Tone::Heading, title));
        text_or_json(text, tone, blocks);
    }
}

pub fn task(run: &RunSummary) -> &str {
    if run.task.trim().is_empty() { "(no task recorded)" } else { run.task.trim() }
}

/// Format, model and size, on one line.
pub fn facts(run: &RunSummary) -> String {
    let counts = [text::count(run.steps(), "step"), text::count(run.tool_calls, "call")];
    [run.format.clone()].into_iter().chain(run.model.clone()).chain(counts).collect::<Vec<_>>().join(" · ")
}

pub fn crash(run: &RunSummary) -> Option<Block> {
    Some(Block::new(Tone::Warning, format!("Crashed: {}", run.crash.as_ref()?)))
}

pub fn details(run: &RatedRun) -> Vec<Block> {
    let summary = &run.summary;
    let own = ["name", "id", "task_id", "format", "framework", "model"]
        .into_iter()
        .filter_map(|key| Some((key.to_owned(), summary.value(key)?)));
    let meta = summary.meta.iter().map(|(key, value)| (format!("meta.{key}"), value_text(value)));
    let sources = run.sources.iter().map(|path| ("source".to_owned(), path.to_string_lossy()));
    let row = |(key, value)| Block {
        indent: 0,
        hang: 2,
        spans: vec![span(Tone::Muted, format!("{key}: ")), span(Tone::Text, value)],
    };
    own.chain(sources).chain(meta).map(row).collect()
}

/// `Step 5 · agent`, and what else sets the step apart.
pub fn step_title(number: usize, step: &Step) -> String {
    let sub_agent = step.sub_agent.as_ref().map(|name| format!("in {}", text::one_line(name, 30)));
    let rewound = step.rewound.then(|| "rewound".to_owned());
    let parts = [Some(format!("Step {number}")), Some(step.actor.name().to_owned()), sub_agent, rewound];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub fn step(step: &Step, with_changes: bool) -> Vec<Block> {
    let mut blocks = Vec::new();
    text_section(&mut blocks, "Reasoning", &step.reasoning, Tone::Reasoning);
    if step.reasoning_withheld {
        section(&mut blocks, Block::new(Tone::Muted, "The provider withheld the reasoning."));
    }
    text_section(&mut blocks, "Message", &step.message, Tone::Text);
    for made in &step.calls {
        call(made, &mut blocks);
    }
    for observation in &step.observations {
        text_section(&mut blocks, "Result", observation, Tone::Text);
    }
    if with_changes {
        step.changes.iter().for_each(|made| change(made, &mut blocks));
    }
    for note in &step.notes {
        text_section(&mut blocks, &note.title, &note.text, Tone::Muted);
    }
    if blocks.is_empty() {
        blocks.push(Block::new(Tone::Muted, "This step is empty in the trace."));
    }
    blocks
}

fn call(call: &Call, blocks: &mut Vec<Block>) {
    section(blocks, Block::of(vec![span(Tone::Accent, "● "), span(Tone::Accent, &call.tool)]));
    let mut arguments = call.arguments.clone();
    if let (Some((key, code)), Some(members)) = (call.command(), arguments.as_object_mut()) {
        let prompt = if key == "code" { "  " } else { "$ " };
        blocks.push(Block::after(span(Tone::Muted, prompt), span(Tone::Code, code.trim_end())));
        members.shift_remove(key);
    }
    if !arguments.is_null() && arguments.as_object().is_none_or(|members| !members.is_empty()) {
        let start = blocks.len();
        text_or_json(
            &value_text(&arguments),
            if call.command().is_some() { Tone::Muted } else { Tone::Code },
            blocks,
        );
        blocks[start..].iter_mut().for_each(|block| block.indent += 2);
    }
    let Some(result) = &call.result else { return };
    blocks.push(if call.error {
        Block::new(Tone::Bad, "✗ Error")
    } else {
        Block::new(Tone::Heading, "Result")
    });
    if result.trim().is_empty() {
        blocks.push(Block::new(Tone::Muted, "(empty)"));
    } else {
        text_or_json(result, Tone::Text, blocks);
    }
}

pub fn changes(step: &Step) -> Vec<Block> {
    let mut blocks = Vec::new();
    step.changes.iter().for_each(|made| change(made, &mut blocks));
    if blocks.is_empty() {
        let caveat = if step.calls.is_empty() {
            ""
        } else {
            " A command can change things that the trace does not show."
        };
        blocks.push(Block::new(Tone::Muted, format!("No file edit or screen change is recorded.{caveat}")));
    }
    blocks
}

fn change(change: &Change, blocks: &mut Vec<Block>) {
    let verb = if change.kind == ChangeKind::Screen { String::new() } else { change.kind.name() };
    section(
        blocks,
        Block::after(
            span(Tone::Heading, "± "),
            span(Tone::Accent, format!("{verb} {}", change.target).trim_start()),
        ),
    );
    blocks.push(match (change.outcome, change.known) {
        (Outcome::Attempt, _) => Block::new(Tone::Warning, "attempt only: the call failed or was denied"),
        (Outcome::Unknown, _) => Block::new(Tone::Warning, "inferred from the call, which has no result"),
        (_, Known::Inferred) => Block::new(Tone::Muted, "inferred from the call"),
        (_, Known::Recorded) => Block::new(Tone::Muted, "recorded"),
    });
    blocks.extend(change.diff.iter().map(|line| match line {
        DiffLine::Hunk(place) => Block::new(Tone::Muted, format!("⋯ {place}")),
        DiffLine::Context(text) => Block::after(span(Tone::Muted, "  "), span(Tone::Muted, text)),
        DiffLine::Removed(text) => Block::after(span(Tone::Removed, "- "), span(Tone::Removed, text)),
        DiffLine::Added(text) => Block::after(span(Tone::Added, "+ "), span(Tone::Added, text)),
    }));
}
