//! Computes the lines of a diff from two texts, or reads them from a unified diff.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::model::DiffLine;

/// After this time, the diff is still correct but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);
const CONTEXT_LINES: usize = 3;

pub fn all_added(content: &str) -> Vec<DiffLine> {
    content.lines().map(|line| DiffLine::Added(line.into())).collect()
}

/// A diff that keeps every unchanged line as context.
pub fn between(old: &str, new: &str) -> Vec<DiffLine> {
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new);
    let lines = diff.iter_all_changes().map(|line| match line.tag() {
        ChangeTag::Equal => DiffLine::Context(line.value().into()),
        ChangeTag::Delete => DiffLine::Removed(line.value().into()),
        ChangeTag::Insert => DiffLine::Added(line.value().into()),
    });
    lines.collect()
}

/// The changed lines with some context. Hunks get line numbers if `is_whole` says the texts are whole files.
pub fn hunks(old: &str, new: &str, is_whole: bool) -> Vec<DiffLine> {
    let lines = between(old, new);
    let is_changed = |line: &DiffLine| !matches!(line, DiffLine::Context(_));
    let (mut kept, mut number, mut is_in_hunk) = (Vec::new(), 1, false);
    for (at, line) in lines.iter().enumerate() {
        let around = at.saturating_sub(CONTEXT_LINES)..lines.len().min(at + CONTEXT_LINES + 1);
        let is_near = lines[around].iter().any(is_changed);
        if is_near && !is_in_hunk {
            kept.push(DiffLine::Hunk(if is_whole { format!("line {number}") } else { String::new() }));
        }
        kept.extend(is_near.then(|| line.clone()));
        is_in_hunk = is_near;
        number += usize::from(!matches!(line, DiffLine::Removed(_)));
    }
    kept
}

/// Parses a diff line by its first character.
pub fn signed(line: &str) -> DiffLine {
    match line.split_at_checked(1) {
        Some(("+", text)) => DiffLine::Added(text.into()),
        Some(("-", text)) => DiffLine::Removed(text.into()),
        Some((" ", text)) => DiffLine::Context(text.into()),
        _ if let Some(header) = line.strip_prefix("@@") => {
            let number = |word: &str| word.strip_prefix('+')?.split(',').next()?.parse::<u64>().ok();
            let start = header.split(' ').find_map(number);
            DiffLine::Hunk(start.map_or_else(|| header.trim().to_owned(), |start| format!("line {start}")))
        }
        _ => DiffLine::Context(line.into()),
    }
}

/// Parses one file's unified diff, skipping its headers.
pub fn unified(diff: &str) -> Vec<DiffLine> {
    let headers = diff.lines().position(|line| line.starts_with("@@")).unwrap_or(0);
    diff.lines().skip(headers).filter(|line| !line.starts_with("\\ No newline")).map(signed).collect()
}
