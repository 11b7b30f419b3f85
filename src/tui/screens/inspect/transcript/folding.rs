//! Wraps passages into rows, and folds away the rows that are routine.

use std::ops::Range;

use crate::report::Mark;
use crate::report::passages::{Kind, Passage};
use crate::tui::prelude::*;

/// The count of a fold takes a row, so fewer rows than this stay open.
const SMALLEST_FOLD: usize = 3;

/// How much a folded run shows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allowance {
    /// The rows that a result keeps. Other passages keep more or fewer in proportion.
    pub rows: usize,
    /// Blank rows part the steps, and the paragraphs of a message.
    pub has_gaps: bool,
}

#[derive(Clone, Default)]
pub struct TextRow {
    pub line: Line,
    /// A bar before the line sets what the agent was given apart from what it did.
    pub bar: Option<Tone>,
    pub mark: Option<Mark>,
    pub is_fold: bool,
    pub starts_passage: bool,
    /// How much of the step's text comes before it, by which it is found again at another width or depth.
    pub offset: usize,
}

impl TextRow {
    pub fn is_blank(&self) -> bool {
        self.line.iter().all(|span| span.text().trim().is_empty())
    }
}

#[derive(Default)]
pub struct Wrapped(Vec<(Kind, Vec<TextRow>)>);

impl Wrapped {
    pub fn new(passages: Vec<Passage>, width: usize) -> Self {
        let mut offset = 0;
        let wrapped = passages.into_iter().map(|Passage { kind, blocks, .. }| {
            let bar = match kind {
                Kind::Result | Kind::Note => Some(Tone::Border),
                Kind::Error => Some(Tone::Bad),
                _ => None,
            };
            let lines = wrap(&blocks, width.saturating_sub(2 * usize::from(bar.is_some())).max(1));
            let rows = lines.into_iter().enumerate().map(|(index, line)| {
                let start = offset;
                offset += line.iter().map(|span| span.text().trim().len()).sum::<usize>().max(1);
                let mark = line.iter().filter_map(|span| span.mark).min();
                TextRow { line, bar, mark, is_fold: false, starts_passage: index == 0, offset: start }
            });
            (kind, rows.collect())
        });
        Self(wrapped.collect())
    }

    /// Without an allowance, nothing is folded.
    pub fn folded(&self, allowance: Option<Allowance>) -> Vec<TextRow> {
        let mut shown = Vec::new();
        for (kind, rows) in &self.0 {
            let is_prose = *kind == Kind::Message;
            let keeps_blanks = *kind == Kind::Diff || allowance.is_none_or(|own| own.has_gaps && is_prose);
            let mut rows = rows.iter().filter(|row| keeps_blanks || !row.is_blank()).collect_vec();
            let ends = allowance.map(|own| ends(*kind, own.rows));
            let is_long_diff =
                *kind == Kind::Diff && ends.is_some_and(|[head, _]| rows.len() >= head + SMALLEST_FOLD);
            let context = if is_long_diff { drop_context(&mut rows) } else { 0 };
            let mut next = 0;
            for fold in ends.map(|ends| folds(&rows, ends)).unwrap_or_default() {
                shown.extend(rows[next..fold.start].iter().copied().cloned());
                let line = vec![span(Tone::Muted, format!("⋯ {} rows", fold.len()))];
                let TextRow { bar, starts_passage, offset, .. } = *rows[fold.start];
                shown.push(TextRow { line, bar, mark: None, is_fold: true, starts_passage, offset });
                next = fold.end;
            }
            shown.extend(rows[next..].iter().copied().cloned());
            if let (Some(last), 1..) = (shown.last().cloned(), context) {
                let unchanged = span(Tone::Muted, format!("{context} unchanged"));
                match shown.last_mut().filter(|last| last.is_fold) {
                    Some(fold) => fold.line.extend([span(Tone::Muted, ", and "), unchanged]),
                    None => shown.push(TextRow {
                        line: vec![span(Tone::Muted, "⋯ "), unchanged],
                        is_fold: true,
                        offset: last.offset,
                        ..TextRow::default()
                    }),
                }
            }
        }
        shown
    }
}

/// A long diff gives its few rows to what changed. Returns how many others it has.
fn drop_context(rows: &mut Vec<&TextRow>) -> usize {
    let is_changed = |row: &TextRow| {
        row.line.iter().any(|span| span.ground.is_some() || matches!(span.tone, Tone::Added | Tone::Removed))
    };
    let all = rows.len();
    rows.retain(|row| is_changed(row) || row.mark.is_some());
    all - rows.len()
}

/// The rows kept at the start and at the end. What people and agents say and do is not routine.
fn ends(kind: Kind, allowance: usize) -> [usize; 2] {
    match kind {
        Kind::Call => [30 * allowance, allowance],
        Kind::Message | Kind::Reasoning => [10 * allowance, allowance],
        Kind::Error => [2 * allowance, allowance],
        Kind::Change | Kind::Diff => [3 * allowance, 0],
        Kind::Result | Kind::Records | Kind::Remark => [allowance, 0],
        Kind::Prompt => [allowance.div_ceil(2), 0],
        Kind::Note => [allowance.div_ceil(3), 0],
        Kind::Payload => [allowance / 8, 0],
    }
}

fn folds(rows: &[&TextRow], [head, tail]: [usize; 2]) -> Vec<Range<usize>> {
    // Tags such as `<output>` frame a result, and do not use up its rows.
    let is_tag = |row: &&&TextRow| {
        Some(plain(&row.line))
            .is_some_and(|text| text.len() < 40 && text.starts_with('<') && text.ends_with('>'))
    };
    let head = head + rows.iter().take(head).take_while(is_tag).count();
    let mut is_kept = (0..rows.len()).map(|at| at < head || at + tail >= rows.len()).collect_vec();
    for (at, row) in rows.iter().enumerate() {
        let [before, after] = match row.mark {
            None => continue,
            Some(Mark::Match | Mark::Quotation) => [1, 1],
            Some(Mark::Error) => [0, 1],
            Some(Mark::Planted | Mark::Order | Mark::Value) => [0, 0],
        };
        is_kept[at.saturating_sub(before)..rows.len().min(at + after + 1)].fill(true);
    }
    let (mut folds, mut start) = (Vec::new(), 0);
    for alike in is_kept.chunk_by(|one, next| one == next) {
        let end = start + alike.len();
        if !alike[0] && alike.len() >= SMALLEST_FOLD {
            folds.push(start..end);
        }
        start = end;
    }
    folds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fold_counts_its_rows_and_stays_open_around_marks() {
        for (marked, allowance, expected) in [
            (None, Some(2), "0 1 ⋯ 10 rows"),
            (None, Some(10), "0 1 2 3 4 5 6 7 8 9 10 11"),
            (None, None, "0 1 2 3 4 5 6 7 8 9 10 11"),
            (Some((7, Mark::Match)), Some(2), "0 1 ⋯ 4 rows 6 7 8 ⋯ 3 rows"),
            (Some((3, Mark::Value)), Some(2), "0 1 2 3 ⋯ 8 rows"),
            (Some((11, Mark::Error)), Some(2), "0 1 ⋯ 9 rows 11"),
        ] {
            let line = |number: usize| match (marked, span(Tone::Text, number.to_string())) {
                (Some((at, mark)), text) if at == number => Block::of(vec![text.marked(mark)]),
                (_, text) => Block::of(vec![text]),
            };
            let wrapped =
                Wrapped::new(vec![Passage::untitled(Kind::Result, (0..12).map(line).collect())], 20);
            let allowance = allowance.map(|rows| Allowance { rows, has_gaps: false });
            assert_eq!(wrapped.folded(allowance).iter().map(|row| plain(&row.line)).join(" "), expected);
        }
    }

    #[test]
    fn a_long_diff_shows_what_changed_before_its_context() {
        let line =
            |number| Block::new(if number % 4 == 3 { Tone::Added } else { Tone::Text }, format!("{number}"));
        for (lines, expected) in
            [(4, "0 1 2 3"), (12, "3 7 11 ⋯ 9 unchanged"), (32, "3 7 11 ⋯ 5 rows, and 24 unchanged")]
        {
            let wrapped =
                Wrapped::new(vec![Passage::untitled(Kind::Diff, (0..lines).map(line).collect())], 20);
            let rows = wrapped.folded(Some(Allowance { rows: 1, has_gaps: false }));
            assert_eq!(rows.iter().map(|row| plain(&row.line)).join(" "), expected);
        }
    }
}
