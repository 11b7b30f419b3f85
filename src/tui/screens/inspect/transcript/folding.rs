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
    /// Its passage's index in the column, and how many letters of that passage come before it.
    pub passage: usize,
    pub letters: usize,
    /// So many letters at the passage's start are Stepsight's own.
    pub lead: usize,
}

impl TextRow {
    pub fn is_blank(&self) -> bool {
        self.line.iter().all(|span| span.text().trim().is_empty())
    }
}

/// Wrapping adds and drops only white space, so the other characters tell a place in a text at any width.
pub fn count_letters(line: &[Span]) -> usize {
    line.iter().flat_map(|span| span.text().chars()).filter(|letter| !letter.is_whitespace()).count()
}

#[derive(Default)]
pub struct Wrapped(Vec<(Kind, Vec<TextRow>)>);

impl Wrapped {
    pub fn new(passages: Vec<Passage>, width: usize) -> Self {
        let mut offset = 0;
        let wrapped =
            passages.into_iter().enumerate().map(|(passage, Passage { kind, blocks, lead, .. })| {
                let mut letters_so_far = 0;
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
                    let letters = letters_so_far;
                    letters_so_far += count_letters(&line);
                    TextRow {
                        line,
                        bar,
                        mark,
                        is_fold: false,
                        starts_passage: index == 0,
                        offset: start,
                        passage,
                        letters,
                        lead,
                    }
                });
                (kind, rows.collect())
            });
        Self(wrapped.collect())
    }

    /// Without an allowance, nothing is folded.
    pub fn folded(&self, allowance: Option<Allowance>) -> Vec<TextRow> {
        let mut shown = Vec::new();
        for (kind, rows) in &self.0 {
            let is_prose = matches!(kind, Kind::Turn | Kind::Message);
            let keeps_blanks = *kind == Kind::Diff || allowance.is_none_or(|own| own.has_gaps && is_prose);
            let rows = rows.iter().filter(|row| keeps_blanks || !row.is_blank()).collect_vec();
            let mut next = 0;
            for fold in
                allowance.map(|own| folds(&rows, usual_rows(*kind, &rows, own.rows))).unwrap_or_default()
            {
                shown.extend(rows[next..fold.start].iter().copied().cloned());
                let line = vec![span(Tone::Muted, format!("⋯ {} rows", fold.len()))];
                shown.push(TextRow { line, mark: None, is_fold: true, ..*rows[fold.start] });
                next = fold.end;
            }
            shown.extend(rows[next..].iter().copied().cloned());
        }
        shown
    }
}

/// Which rows stay open with no mark. What people and agents say and do is not routine, and folds only if it is huge.
fn usual_rows(kind: Kind, rows: &[&TextRow], allowance: usize) -> Vec<bool> {
    let [head, tail] = match kind {
        Kind::Turn | Kind::Call | Kind::Change => [100 * allowance, allowance],
        Kind::Message | Kind::Reasoning => [10 * allowance, allowance],
        Kind::Error => [2 * allowance, allowance],
        Kind::Diff if rows.len() >= 3 * allowance + SMALLEST_FOLD => return changed_rows(rows, allowance),
        Kind::Diff => [rows.len(), 0],
        Kind::Result | Kind::Records | Kind::Remark => [allowance, 0],
        Kind::Prompt => [allowance.div_ceil(2), 0],
        Kind::Note => [allowance.div_ceil(3), 0],
        Kind::Payload => [allowance / 8, 0],
    };
    // Tags such as `<output>` frame a result, and do not use up its rows.
    let is_tag = |text: &String| text.len() < 40 && text.starts_with('<') && text.ends_with('>');
    let head = head + rows.iter().take(head).map(|row| plain(&row.line)).take_while(is_tag).count();
    (0..rows.len()).map(|at| at < head || at + tail >= rows.len()).collect()
}

/// A long diff gives its few rows to what changed, and most of them to what is new.
fn changed_rows(rows: &[&TextRow], allowance: usize) -> Vec<bool> {
    let mut left = [(Tone::Removed, allowance.div_ceil(2)), (Tone::Added, 2 * allowance)];
    let is_kept = |row: &&TextRow| {
        let is_of = |tone: Tone| row.line.iter().any(|span| span.tone == tone || span.ground == Some(tone));
        left.iter_mut().find(|(tone, left)| *left > 0 && is_of(*tone)).map(|(_, left)| *left -= 1).is_some()
    };
    rows.iter().map(is_kept).collect()
}

fn folds(rows: &[&TextRow], mut is_kept: Vec<bool>) -> Vec<Range<usize>> {
    for (at, row) in rows.iter().enumerate() {
        let [before, after] = match row.mark {
            None => continue,
            Some(Mark::Match | Mark::Selected | Mark::Quotation) => [1, 1],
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
    fn a_long_diff_shows_what_changed_and_above_all_what_is_new() {
        let tone =
            |sign| [('+', Tone::Added), ('-', Tone::Removed)].into_iter().find(|(own, _)| *own == sign);
        let line = |sign: char| Block::new(tone(sign).map_or(Tone::Text, |(_, tone)| tone), sign.to_string());
        for (lines, expected) in
            [("..-+.", ". . - + ."), ("....-----++++..", "⋯ 4 rows - ⋯ 4 rows + + ⋯ 4 rows")]
        {
            let wrapped =
                Wrapped::new(vec![Passage::untitled(Kind::Diff, lines.chars().map(line).collect())], 20);
            let rows = wrapped.folded(Some(Allowance { rows: 1, has_gaps: false }));
            assert_eq!(rows.iter().map(|row| plain(&row.line)).join(" "), expected);
        }
    }
}
