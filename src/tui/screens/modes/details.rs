//! Describes one mode.

use crate::discover::{Fit, Mode};
use crate::tui::prelude::*;

const EXAMPLES: usize = 5;

pub fn blocks(mode: &Mode, cx: &Context) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut add = |title: &str, rows: Vec<Line>| {
        for (index, row) in rows.into_iter().enumerate() {
            let title = span(Tone::Heading, text::pad(if index == 0 { title } else { "" }, 9));
            blocks.push(Block::hanging(11, chain([title], row).collect()));
        }
    };
    let (size, Fit { own, others, workspace }) = (mode.runs.len(), mode.fit);
    let traits = mode.traits.iter().map(|own| {
        vec![
            span(Tone::Text, &own.text),
            span(Tone::Muted, format!("  {} of these, {} of the others", own.runs, own.others)),
        ]
    });
    add("traits", traits.collect());
    let models =
        mode.models.iter().map(|(model, runs)| format!("{} {runs}", text::one_line(model, 60))).join(", ");
    add("models", Vec::from_iter((!models.is_empty()).then(|| vec![span(Tone::Text, models)])));
    add("query", vec![vec![span(Tone::Code, &mode.query)]]);
    let finds =
        format!("{own} of these {size}, {others} of the others, and {workspace} in the whole workspace");
    add("finds", vec![vec![span(Tone::Text, finds)]]);
    let example = |run: &RunIndex| {
        let summary = cx.summary(*run);
        vec![
            span(Tone::Muted, text::end_of(&summary.name, 24) + "  "),
            span(Tone::Text, text::one_line(evidence::task(summary), 100)),
        ]
    };
    add("examples", mode.runs.iter().take(EXAMPLES).map(example).collect());
    blocks
}
