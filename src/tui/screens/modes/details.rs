//! Describes one mode.

use crate::discover::Mode;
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

    let traits = mode.traits.iter().map(|own| {
        vec![
            span(Tone::Text, &own.text),
            span(Tone::Muted, format!("  {} of these, {} of the others", own.runs, own.others)),
        ]
    });
    add("traits", traits.collect());
    add("models", Vec::from_iter(report::modes::models(mode).map(|models| vec![span(Tone::Text, models)])));
    add("query", vec![vec![span(Tone::Code, &mode.query)]]);
    add("finds", vec![vec![span(Tone::Text, report::modes::fit(mode))]]);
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
