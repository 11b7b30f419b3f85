//! Shows a run's facts, and a step's content and changes.

use itertools::Itertools;

use super::{Block, Style, diffs, fold_mark, plain, readable, restyle, section, span};
use crate::changes::pictures::Region;
use crate::config::Tone;
use crate::flow::Planted;
use crate::model::{Actor, Call, RatedRun, RunSummary, Step, StepNumber, value_text};
use crate::text;
use crate::workspace::Screenshots;

const FOLDED_ROWS: usize = 120;
const FOLDED_PROMPT_ROWS: usize = 12;
/// How much of a folded text is laid out at all.
const FOLDED_BYTES: usize = 48_000;
/// About how much of a long line fills a row.
const ROW_BYTES: usize = 100;

/// Adds a text, laid out if it is JSON, up to a number of rows.
fn body(text: &str, tone: Tone, rows: Option<usize>, blocks: &mut Vec<Block>) {
    let Some(mut rows) = rows else { return blocks.extend(readable::data(text, tone)) };
    let start = &text[..text.floor_char_boundary(FOLDED_BYTES)];
    let mut hidden = text.len() - start.len();
    for mut block in readable::data(start, tone) {
        let whole = plain(&block.spans);
        let mut end = 0;
        for line in whole.split_inclusive('\n') {
            let kept = line.floor_char_boundary(rows * ROW_BYTES);
            (end, rows) = (end + kept, rows.saturating_sub(kept.div_ceil(ROW_BYTES)));
        }
        hidden += whole.len() - end;
        if end < whole.len() {
            block.spans = vec![span(tone, whole[..end].trim_end())];
        }
        blocks.extend((end > 0 || (whole.is_empty() && rows > 0)).then_some(block));
    }
    let size = if hidden < 1 << 20 {
        format!("{:.1} kB", hidden as f64 / 1e3)
    } else {
        format!("{:.1} MB", hidden as f64 / 1e6)
    };
    blocks.extend((hidden > 0).then(|| fold_mark(&size)));
}

fn text_section(blocks: &mut Vec<Block>, title: &str, text: &str, tone: Tone, rows: Option<usize>) {
    if !text.trim().is_empty() {
        section(blocks, Block::new(Tone::Heading, title));
        body(text, tone, rows, blocks);
    }
}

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

/// A step's content, without its changes.
pub fn step(step: &Step, style: Style) -> Vec<Block> {
    let mut blocks = Vec::new();
    let rows = style.is_folded.then_some(FOLDED_ROWS);
    text_section(&mut blocks, "Reasoning", &step.reasoning, Tone::Reasoning, rows);
    if step.reasoning_withheld {
        section(&mut blocks, Block::new(Tone::Muted, "The provider withheld the reasoning."));
    }
    let message_rows = if step.actor == Actor::System { rows.and(Some(FOLDED_PROMPT_ROWS)) } else { rows };
    text_section(&mut blocks, "Message", &step.message, Tone::Text, message_rows);
    for made in &step.calls {
        call(made, rows, &mut blocks);
    }
    for observation in &step.observations {
        text_section(&mut blocks, "Result", observation, Tone::Text, rows);
    }
    for note in &step.notes {
        text_section(&mut blocks, &note.title, &note.text, Tone::Muted, rows);
    }
    if blocks.is_empty() {
        blocks.push(Block::new(Tone::Muted, "This step is empty in the trace."));
    }
    blocks
}

fn call(call: &Call, rows: Option<usize>, blocks: &mut Vec<Block>) {
    section(blocks, Block::of(vec![span(Tone::Accent, "● "), span(Tone::Accent, &call.tool)]));
    let command = call.command();
    if let Some((key, code)) = command {
        let end = rows.map_or(code.len(), |rows| code.floor_char_boundary(rows * ROW_BYTES));
        let prompt = span(Tone::Muted, if key == "code" { "  " } else { "$ " });
        blocks.push(Block::after(prompt, span(Tone::Code, code[..end].trim_end())));
        blocks.extend((end < code.len()).then(|| fold_mark("the rest is")));
    }
    let (start, tone) = (blocks.len(), if command.is_some() { Tone::Muted } else { Tone::Code });
    match call.arguments.as_object() {
        Some(members) => {
            for (key, value) in members.iter().filter(|(key, _)| command.is_none_or(|(own, _)| own != *key)) {
                match value.as_str().filter(|text| text.len() > FOLDED_BYTES / 2) {
                    Some(long) => {
                        blocks.push(Block::new(Tone::Muted, format!("{key}:")));
                        body(long, tone, rows, blocks);
                    }
                    None => body(&serde_json::json!({key: value}).to_string(), tone, rows, blocks),
                }
            }
        }
        None if call.arguments.is_null() => {}
        None => body(&value_text(&call.arguments), tone, rows, blocks),
    }
    blocks[start..].iter_mut().for_each(|block| block.indent += 2);
    let Some(result) = &call.result else { return };
    let (tone, title) = if call.error { (Tone::Bad, "✗ Error") } else { (Tone::Heading, "Result") };
    blocks.push(Block::new(tone, title));
    if result.trim().is_empty() {
        blocks.push(Block::new(Tone::Muted, "(empty)"));
    } else {
        body(result, Tone::Text, rows, blocks);
    }
}

pub fn changes(step: &Step, style: Style, blocks: &mut Vec<Block>) {
    step.changes.iter().for_each(|change| diffs::change(change, style, blocks));
}

/// Highlights planted text, with a sign before it for terminals and readers without colour.
pub fn mark_planted(blocks: &mut [Block], planted: &Planted) {
    for block in blocks {
        let ranges = planted.find(&plain(&block.spans));
        if !ranges.is_empty() {
            block.spans = restyle(&block.spans, &ranges, |part| part.on(Tone::Planted));
            if let Some(first) = block.spans.iter().position(|part| part.ground == Some(Tone::Planted)) {
                block.spans.insert(first, span(Tone::Bad, "‼ planted: "));
            }
        }
        block.beside.iter_mut().for_each(|right| mark_planted(std::slice::from_mut(right), planted));
    }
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
