//! Shows the guidelines with their examples, what has changed in them, and how a practice answer went.

use similar::{ChangeTag, TextDiff};

use super::passages::{self, Kind};
use super::{Block, Line, Style, evidence, section, span, verdicts};
use crate::config::Tone;
use crate::labels::{self, Grade};
use crate::model::{Answer, Field, Label, Run, Scheme, TEACHING_WHY, numbered};
use crate::text;

/// An example shows this many steps, around the one that its answer names.
const EXAMPLE_STEPS: usize = 8;

/// `keys` spells the keys that answer a field, where there are any to press.
pub fn blocks(scheme: &Scheme, keys: impl Fn(&Field) -> String) -> Vec<Block> {
    let mut blocks = Vec::new();
    if !scheme.guidelines.trim().is_empty() {
        blocks.push(Block::new(Tone::Text, scheme.guidelines.trim()));
    }
    for field in scheme.fields.iter().filter(|field| field.is_verdict() || !keys(field).is_empty()) {
        let condition = field.parent.as_ref().map(|parent| format!(", where {parent} is yes"));
        let need = if field.required { "required" } else { "optional" };
        let terms = span(Tone::Muted, format!(" {need}{}  ", condition.unwrap_or_default()));
        section(
            &mut blocks,
            Block::of(vec![span(Tone::Heading, &field.name), terms, span(Tone::Accent, keys(field))]),
        );
        blocks.extend((!field.about.is_empty()).then(|| Block::new(Tone::Text, &field.about)));
        for choice in &field.choices {
            let name = span(Tone::Code, format!("  {:<16} ", choice.name));
            blocks.push(Block::after(name, span(Tone::Muted, &choice.about)));
        }
    }
    blocks
}

/// A run in a line for each step, with its known answer and the reason.
pub fn example(run: &Run, key: &Label, scheme: &Scheme, blocks: &mut Vec<Block>) {
    let id = span(Tone::Muted, format!("  run {}", run.summary.id));
    section(
        blocks,
        Block::of(
            [span(Tone::Heading, "Example: ")]
                .into_iter()
                .chain(verdicts::headline(scheme, key))
                .chain([id])
                .collect(),
        ),
    );
    blocks.extend(key.word(TEACHING_WHY).map(|why| Block::new(Tone::Text, why)));
    blocks.push(Block::after(
        span(Tone::Muted, "  task  "),
        span(Tone::Text, text::one_line(evidence::task(&run.summary), 300)),
    ));
    let cited = verdicts::cited_steps(key).next();
    let end = cited.map_or(run.steps.len(), |step| step.0 + 2).max(EXAMPLE_STEPS).min(run.steps.len());
    let start = end.saturating_sub(EXAMPLE_STEPS);
    let left_out = |steps: usize| {
        (steps > 0).then(|| Block::new(Tone::Muted, format!("     ⋯ {}", text::count(steps, "step"))))
    };
    blocks.extend(left_out(start));
    for (number, step) in numbered(&run.steps).take(end).skip(start) {
        let ((who, what), is_cited) = (step.gist(), Some(number) == cited);
        let start = span(
            if is_cited { Tone::Bad } else { Tone::Muted },
            format!("{}{number:>3}  ", if is_cited { " ⚑" } else { "  " }),
        );
        if is_cited {
            let passages = passages::of_step(step, &[], Style { is_folded: true, ..Style::default() });
            let acts =
                passages.iter().filter(|own| matches!(own.kind, Kind::Call | Kind::Message | Kind::Turn));
            blocks.push(Block::of(vec![start, span(Tone::Accent, text::one_line(step.who(), 30))]));
            blocks.extend(
                acts.map(|own| Block {
                    indent: 7,
                    ..Block::new(Tone::Code, text::one_line(&own.text(), 300))
                }),
            );
        } else {
            let what = span(Tone::Text, text::one_line(&what, 60));
            blocks.push(Block::hanging(
                7,
                vec![start, span(Tone::Accent, text::one_line(&who, 30) + " "), what],
            ));
        }
    }
    blocks.extend(left_out(run.steps.len() - end));
}

/// The lines that were taken out and put in.
pub fn changes(before: &str, now: &str) -> Vec<Block> {
    let diff = TextDiff::from_lines(before, now);
    let line = |change: similar::Change<&str>| {
        let (sign, tone) = match change.tag() {
            ChangeTag::Equal => return None,
            ChangeTag::Delete => ("- ", Tone::Removed),
            ChangeTag::Insert => ("+ ", Tone::Added),
        };
        Some(Block::after(span(tone, sign), span(tone, change.value().trim_end())))
    };
    diff.iter_all_changes().filter_map(line).collect()
}

/// A title that says how a practice answer went, and then each field and the reason.
pub fn feedback(label: &Label, key: &Label, scheme: &Scheme) -> (&'static str, Vec<Block>) {
    let fields = labels::graded(label, key, scheme);
    let said = |field: &Field, answer: &Answer| verdicts::answer(scheme, field, answer);
    let mut blocks = Vec::new();
    for own in &fields {
        let mut line: Line =
            vec![if own.is_right() { span(Tone::Good, "✓ ") } else { span(Tone::Bad, "✗ ") }];
        line.extend([
            span(Tone::Heading, format!("{}: ", own.field.name.replace('_', " "))),
            said(own.field, own.known),
        ]);
        if let Some(given) = own.given.filter(|_| !own.is_right()) {
            line.extend([span(Tone::Muted, "; you said "), said(own.field, given)]);
        }
        blocks.push(Block::hanging(2, line));
    }
    // With no reason of its own, the guideline of the first field that was missed says why.
    let missed = fields.iter().find(|own| !own.is_right()).or(fields.first());
    let why = key.word(TEACHING_WHY).or(missed.map(|own| own.field.about.as_str())).unwrap_or_default();
    if !why.is_empty() {
        section(&mut blocks, Block::new(Tone::Text, why));
    }
    let title = match Grade::of(&fields) {
        Grade::Right => "Right",
        Grade::Partly => "Partly right",
        Grade::Wrong => "Wrong",
    };
    (title, blocks)
}
