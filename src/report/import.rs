//! What an import did.

use crate::text;
use crate::workspace::ImportSummary;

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
