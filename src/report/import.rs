//! Summarises what an import did.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::import::ImportSummary;
use crate::text;

const LINE_CELLS: usize = 80;
const NAMED_FILES: usize = 3;

pub fn headline(summary: &ImportSummary) -> String {
    let mut parts = vec![format!("{} added", text::count(summary.added, "run"))];
    let counts = [
        (summary.updated, "updated"),
        (summary.unchanged.saturating_sub(summary.duplicates), "unchanged"),
        (summary.crashed, "crashed"),
        (summary.unread, "read only in part"),
    ];
    parts
        .extend(counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")));
    let counts = [
        (summary.duplicates, "duplicate", ""),
        (summary.verdicts, "label", " read from separate files"),
        (summary.unmatched_verdicts, "verdict", " with no run"),
        (summary.problems.len(), "problem", ""),
    ];
    let counts = counts.iter().filter(|(count, ..)| *count > 0);
    parts.extend(counts.map(|(count, noun, rest)| format!("{}{rest}", text::count(*count, noun))));
    parts.join(", ")
}

pub fn formats(summary: &ImportSummary) -> String {
    summary.formats.iter().map(|(format, runs)| format!("{format} {runs}")).join(", ")
}

pub fn advice(summary: &ImportSummary) -> Option<&'static str> {
    summary.wants_errors_scheme.then_some(
        "These runs' labels are of task errors, but this workspace asks about harm.\n\
         To label errors, start a workspace with `stepsight init --scheme errors`,\n\
         or set `scheme = \"errors\"` in this one's stepsight.toml.",
    )
}

/// A line for each reason, the commonest first, with as many names as fit a narrow terminal.
pub fn skipped(summary: &ImportSummary) -> Vec<String> {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for skipped in &summary.skipped {
        let reason = skipped.message.split(';').next().unwrap_or_default();
        by_reason.entry(reason).or_default().extend(skipped.path.rsplit(['/', '\\']).next());
    }
    let mut reasons: Vec<_> = by_reason.into_iter().collect();
    reasons.sort_by_key(|(_, names)| std::cmp::Reverse(names.len()));
    let describe = |(reason, names): &(&str, Vec<&str>)| {
        let line = |shown: usize| {
            let more = if shown < names.len() { ", …" } else { "" };
            format!("  {} × {reason} ({}{more})", names.len(), names[..shown].join(", "))
        };
        let mut lines = (1..=names.len().min(NAMED_FILES)).rev().map(line);
        lines
            .find(|line| text::width(line) <= LINE_CELLS)
            .unwrap_or_else(|| format!("  {} × {reason}", names.len()))
    };
    let count = text::count(summary.skipped.len(), "file");
    let heading = (!reasons.is_empty()).then(|| format!("Skipped {count} with no runs (--json lists all):"));
    heading.into_iter().chain(reasons.iter().map(describe)).collect()
}
