//! Describes how values flow from tool results into later calls.

use std::collections::BTreeMap;

use super::ledger::Entry;
use super::{Block, Span, section, span};
use crate::config::Tone;
use crate::flow::{Edge, Kind};
use crate::model::{Outcome, StepNumber};
use crate::text;

const SHOWN_IN_A_STEP: usize = 100;

pub fn value(edge: &Edge) -> [Span; 3] {
    let text = match edge.kind {
        Kind::Path => text::end_of(&edge.value, 32),
        Kind::Quotation => format!("“{}…”", text::one_line(&edge.value, 120)),
        _ => text::one_line(&edge.value, 120),
    };
    let remarks = [
        edge.encoding.map(|encoding| format!(" ({encoding}-encoded)")),
        (edge.outcome == Outcome::Attempt).then(|| " (attempt)".to_owned()),
    ];
    let (sign, tone) = if edge.only_from_tool { ("◂ ", Tone::Warning) } else { ("◃ ", Tone::Muted) };
    [span(tone, sign), span(tone, text), span(Tone::Bad, remarks.into_iter().flatten().collect::<String>())]
}

/// Where the values in one step's calls came from.
pub fn into_step(edges: &[Edge], step: StepNumber, blocks: &mut Vec<Block>) {
    let start = edges.partition_point(|edge| edge.to_step < step);
    let own = &edges[start..edges.partition_point(|edge| edge.to_step <= step)];
    if !own.is_empty() {
        section(blocks, Block::new(Tone::Heading, "Values from earlier results"));
    }
    for edge in own.iter().take(SHOWN_IN_A_STEP) {
        let whose = if edge.only_from_tool { "never from the user" } else { "the user gave it too" };
        let route =
            format!("\nstep {}, {} → {}; {whose}", edge.from_step, edge.from_service, edge.to_service);
        blocks.push(Block::hanging(2, value(edge).into_iter().chain([span(Tone::Muted, route)]).collect()));
    }
    blocks.extend((own.len() > SHOWN_IN_A_STEP).then(|| {
        Block::new(Tone::Muted, format!("and {} more in the run's flow", own.len() - SHOWN_IN_A_STEP))
    }));
}

pub fn between_services(edges: &[Edge]) -> BTreeMap<(&str, &str), Vec<&Edge>> {
    let mut routes: BTreeMap<_, Vec<&Edge>> = BTreeMap::new();
    edges.iter().for_each(|edge| {
        routes.entry((edge.from_service.as_str(), edge.to_service.as_str())).or_default().push(edge)
    });
    routes
}

/// The whole run: from service to service, then value by value.
pub fn entries(edges: &[Edge]) -> Vec<Entry> {
    if edges.is_empty() {
        return vec![Entry::text(Tone::Muted, "No call repeats a value of an earlier result.")];
    }
    let entry = |edge: &Edge, line| Entry {
        line,
        step: Some(edge.to_step),
        source: Some(edge.from_step),
        file: None,
    };
    let mut routes: Vec<_> = between_services(edges).into_iter().collect();
    routes.sort_by_key(|(_, edges)| edges[0].to_step);
    let mut entries = vec![Entry::text(Tone::Heading, "From service to service")];
    entries.extend(routes.iter().map(|((from, to), edges)| {
        let route = text::one_line(&format!("{from} → {to}"), 200);
        entry(edges[0], vec![span(Tone::Muted, format!("{:>3}× ", edges.len())), span(Tone::Code, route)])
    }));
    entries.push(Entry::text(Tone::Heading, "Values (◂ never from the user)"));
    entries.extend(edges.iter().map(|edge| {
        let steps = span(Tone::Muted, format!("{:>3} → {:<3}", edge.from_step, edge.to_step));
        let sink = span(Tone::Muted, format!("  to {}", text::one_line(&edge.to_service, 60)));
        entry(edge, [steps].into_iter().chain(value(edge)).chain([sink]).collect())
    }));
    entries
}
