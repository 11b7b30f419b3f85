//! Shows a run's facts, and a step's content and changes.

use itertools::Itertools;

use super::passages::{self, Kind, Passage};
use super::{Block, Mark, Style, mark, span};
use crate::changes::pictures::Region;
use crate::config::Tone;
use crate::flow::Planted;
use crate::model::{RatedRun, RunSummary, Step, StepNumber, value_text};
use crate::text;
use crate::workspace::Screenshots;

pub fn task(run: &RunSummary) -> &str {
    if run.task.trim().is_empty() { "(no task recorded)" } else { run.task.trim() }
}

/// Format, model and size, on one line.
pub fn facts(run: &RunSummary) -> String {
    let counts = [text::count(run.steps(), "step"), text::count(run.tool_calls, "call")];
    [run.format.to_string()].into_iter().chain(run.model.clone()).chain(counts).join(" · ")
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
    let row = |(key, value)| {
        Block::hanging(2, vec![span(Tone::Muted, format!("{key}: ")), span(Tone::Text, value)])
    };
    own.chain(sources).chain(meta).map(row).collect()
}

/// `Step 5 · agent`, and what else sets the step apart.
pub fn step_title(number: StepNumber, step: &Step) -> String {
    let sub_agent = step.sub_agent.as_ref().map(|name| format!("in {}", text::one_line(name, 30)));
    let rewound = step.rewound.then(|| "rewound".to_owned());
    let speaker = step.speaker.as_ref().filter(|_| step.speaker != step.sub_agent);
    let speaker = speaker.map(|name| text::one_line(name, 40));
    let parts =
        [Some(format!("Step {number}")), Some(step.actor.name().to_owned()), speaker, sub_agent, rewound];
    parts.into_iter().flatten().join(" · ")
}

/// The time since the step before, and the tokens, as far as the trace has them.
pub fn cost(steps: &[Step], number: StepNumber) -> String {
    let seconds = |number: StepNumber| number.of(steps)?.seconds();
    let times = seconds(number).zip(seconds(StepNumber(number.0.saturating_sub(1))));
    let elapsed = times.map(|(now, before)| now - before).filter(|elapsed| *elapsed >= 0.0);
    let elapsed = elapsed.map(|elapsed| {
        if elapsed < 120.0 { format!("+{elapsed:.1} s") } else { format!("+{:.0} min", elapsed / 60.0) }
    });
    let tokens = number.of(steps).and_then(|step| step.tokens);
    let tokens = tokens.map(|used| format!("{} in, {} out", used.input, used.output));
    elapsed.into_iter().chain(tokens).join(" · ")
}

/// A step's content and changes, each part under its title.
pub fn step(step: &Step, style: Style) -> Vec<Block> {
    titled(passages::of_step(step, &[], style))
}

pub fn changes(step: &Step, style: Style, blocks: &mut Vec<Block>) {
    let own = titled(passages::of_changes(step, style));
    blocks.extend((!blocks.is_empty() && !own.is_empty()).then(Block::default));
    blocks.extend(own);
}

fn titled(passages: Vec<Passage>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for Passage { kind, title, blocks: own, .. } in passages {
        let is_indented = own.first().is_some_and(|block| block.indent > 0) && title.is_empty();
        let goes_on = is_indented || matches!(kind, Kind::Result | Kind::Error | Kind::Diff);
        blocks.extend((!blocks.is_empty() && !goes_on).then(Block::default));
        let tone = if kind == Kind::Error { Tone::Bad } else { Tone::Heading };
        blocks.extend((!title.is_empty()).then(|| Block::new(tone, title)));
        blocks.extend(own);
    }
    blocks
}

/// Highlights planted text. For readers without colour it is named after the blocks, and never inside them.
pub fn mark_planted(blocks: &mut Vec<Block>, planted: &Planted) {
    let mut starts = Vec::new();
    mark(blocks, |text| {
        let ranges = planted.find(text);
        starts.extend(ranges.iter().map(|range| text::one_line(&text[range.clone()], 70)));
        vec![(Mark::Planted, ranges)]
    });
    let named = |start: String| Block::after(span(Tone::Bad, "‼ planted: "), span(Tone::Muted, start));
    blocks.extend(starts.into_iter().unique().map(named));
}

/// Describes how the screen changed between a step's two screenshots.
pub fn screenshots(shots: &Screenshots) -> Vec<Block> {
    let said = match shots.changed {
        Some(None) => Some(Block::new(Tone::Warning, "Nothing changed on the screen.")),
        Some(Some(Region { x, y, width, height })) => Some(Block::new(
            Tone::Text,
            format!("The screen changed in {width}×{height} pixels at ({x}, {y})."),
        )),
        None if !shots.problems.is_empty() => None,
        None => Some(Block::new(Tone::Muted, "There is only one screenshot for this step.")),
    };
    said.into_iter().chain(shots.problems.iter().map(|problem| Block::new(Tone::Warning, problem))).collect()
}
