//! What an import did.

use crate::text;
use crate::workspace::ImportSummary;

const LINE_CELLS: usize = 80;
const NAMED_FILES: usize = 3;

pub fn headline(summary: &ImportSummary) -> String {
    let mut parts = vec![format!("{} added", text::count(summary.added, "run"))];
    let counts =
        [(summary.updated, "updated"), (summary.unchanged, "unchanged"), (summary.crashed, "crashed")];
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
    summary.formats.iter().map(|(format, runs)| format!("{format} {runs}")).collect::<Vec<_>>().join(", ")
}

/// Names as many of the skipped files as fit one line of a narrow terminal.
pub fn skipped(summary: &ImportSummary) -> String {
    let start = format!("Skipped {} with no runs", text::count(summary.skipped.len(), "file"));
    let names = summary.skipped.iter().filter_map(|skipped| skipped.path.rsplit(['/', '\\']).next());
    let names: Vec<&str> = names.take(NAMED_FILES).collect();
    let line = |shown: usize| {
        let more = if shown < summary.skipped.len() { ", …; --json lists all" } else { "" };
        format!("{start} ({}{more})", names[..shown].join(", "))
    };
    let fitting = (1..=names.len()).rev().map(line).find(|line| text::width(line) <= LINE_CELLS);
    fitting.unwrap_or_else(|| format!("{start} (--json lists all)"))
}
