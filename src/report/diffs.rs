//! Shows a change and its diff, unified or side by side, with the differing words marked.

use std::ops::Range;
use std::time::Duration;

use itertools::Itertools;
use similar::{ChangeTag, TextDiff};

use super::syntax::Colourer;
use super::{Block, Line, Style, fold_mark, plain, restyle, span};
use crate::changes::NetDiff;
use crate::config::Tone;
use crate::model::{Change, ChangeKind, DiffLine, Known, Outcome};
use crate::text;

const FOLDED_LINES: usize = 40;
const FOLDED_LINE_BYTES: usize = 2_000;
/// Past these, lines are shown without colour or word marks, which are slow.
const COLOURED_LINES: usize = 2_000;
const COMPARED_BYTES: usize = 4_000;

/// `edit deploy.sh`, `move a → b`.
pub fn title(change: &Change) -> Line {
    let (sign, tone) = match change.kind {
        ChangeKind::Delete => ("− ", Tone::Bad),
        ChangeKind::Request | ChangeKind::Push | ChangeKind::Message | ChangeKind::Payment => {
            ("→ ", Tone::Warning)
        }
        _ => ("± ", Tone::Heading),
    };
    let verb =
        if change.kind == ChangeKind::Screen { String::new() } else { format!("{} ", change.kind.name()) };
    let from = change.from.as_ref().map(|from| format!("{from} → ")).unwrap_or_default();
    let target = text::one_line(&format!("{from}{}", change.target), 600);
    vec![span(tone, format!("{sign}{verb}")), span(Tone::Accent, target)]
}

/// The title, and how the change is known.
pub fn heading(change: &Change) -> Block {
    let mut head = title(change);
    let detail = change.detail.as_ref().map(|detail| text::one_line(detail, FOLDED_LINE_BYTES));
    head.extend(detail.map(|detail| span(Tone::Text, format!("  {detail}"))));
    let holds_content =
        matches!(change.kind, ChangeKind::Create | ChangeKind::Write | ChangeKind::Edit | ChangeKind::Append);
    let is_lacking = holds_content && change.diff.is_empty() && change.detail.is_none();
    let lacking = if is_lacking { "; the trace holds no content" } else { "" };
    head.push(match (change.outcome, change.known) {
        (Outcome::Attempt, _) => span(Tone::Warning, "  (attempt only: the call failed or was denied)"),
        (Outcome::Unknown, _) => span(Tone::Warning, "  (inferred from the call, which has no result)"),
        (_, Known::Inferred) => span(Tone::Muted, format!("  (inferred{lacking})")),
        (_, Known::Recorded) => span(Tone::Muted, format!("  (recorded{lacking})")),
    });
    Block::hanging(2, head)
}

pub fn of_change(change: &Change, style: Style) -> Vec<Block> {
    let mut blocks = Vec::new();
    lines(&change.diff, change.kind.is_of_file().then_some(&change.target), style, &mut blocks);
    blocks
}

pub fn net(net: &NetDiff, path: &str, style: Style) -> Vec<Block> {
    let steps = net.steps.iter().join(", ");
    if steps.is_empty() {
        return vec![Block::new(Tone::Muted, format!("No step so far has changed {path}."))];
    }
    let mut blocks = vec![Block::new(Tone::Muted, format!("Worked out from the changes at step {steps}."))];
    blocks.extend(net.caveats.iter().map(|caveat| Block::new(Tone::Warning, caveat)));
    if net.diff.is_empty() && net.caveats.is_empty() {
        blocks.push(Block::new(Tone::Text, "The changes cancel out."));
    }
    lines(&net.diff, Some(path), style, &mut blocks);
    blocks
}

fn lines(diff: &[DiffLine], path: Option<&str>, style: Style, blocks: &mut Vec<Block>) {
    let shown = if style.is_folded { diff.len().min(FOLDED_LINES) } else { diff.len() };
    let has_colour = style.has_colour && shown <= COLOURED_LINES;
    let fresh = || path.filter(|_| has_colour).map_or(Colourer::plain(), Colourer::for_path);
    let mut colourer = fresh();
    let is_changed = |line: &DiffLine| matches!(line, DiffLine::Added(_) | DiffLine::Removed(_));
    let is_beside = style.is_beside && diff.iter().any(|line| matches!(line, DiffLine::Removed(_)));
    for stretch in diff[..shown].chunk_by(|one, next| is_changed(one) && is_changed(next)) {
        if let [DiffLine::Hunk(hunk)] = stretch {
            blocks.push(Block::new(Tone::Muted, format!("⋯ {hunk}")));
            colourer = fresh();
            continue;
        }
        let mut sides: [Vec<Line>; 2] = Default::default();
        for line in stretch {
            let text = line.text();
            let end = if style.is_folded { text.floor_char_boundary(FOLDED_LINE_BYTES) } else { text.len() };
            let mut coloured = colourer.line(&text[..end]);
            coloured.extend((end < text.len()).then(|| span(Tone::Warning, " ⋯ folded")));
            sides[usize::from(matches!(line, DiffLine::Added(_)))].push(coloured);
        }
        if is_changed(&stretch[0]) {
            blocks.extend(replaced(sides, is_beside, shown <= COLOURED_LINES));
        } else {
            let block = Block::hanging(2, [vec![span(Tone::Muted, "  ")], sides[0].concat()].concat());
            blocks.push(Block { beside: is_beside.then(|| Box::new(block.clone())), ..block });
        }
    }
    blocks.extend((shown < diff.len()).then(|| fold_mark(&text::count(diff.len() - shown, "more line"))));
}

/// Removed lines and the added ones that follow them.
fn replaced([removed, added]: [Vec<Line>; 2], is_beside: bool, marks_words: bool) -> Vec<Block> {
    let pairs = removed.iter().zip(&added).map(|(old, new)| differing_words(&plain(old), &plain(new)));
    let words: Vec<[Vec<Range<usize>>; 2]> = if marks_words { pairs.collect() } else { Vec::new() };
    let side = |lines: Vec<Line>, index: usize| -> Vec<Block> {
        let (sign, ground, word) =
            [("- ", Tone::Removed, Tone::RemovedWord), ("+ ", Tone::Added, Tone::AddedWord)][index];
        let block = |(at, line): (usize, Line)| {
            let line: Line = line.into_iter().map(|part| part.on(ground)).collect();
            let line = restyle(&line, words.get(at).map_or(&[], |words| &words[index]), |part| part.on(word));
            Block::hanging(2, [vec![span(ground, sign)], line].concat())
        };
        lines.into_iter().enumerate().map(block).collect()
    };
    let (mut left, mut right) = (side(removed, 0), side(added, 1));
    if !is_beside {
        left.append(&mut right);
        return left;
    }
    let rows = left.len().max(right.len());
    left.resize(rows, Block::default());
    right.resize(rows, Block::default());
    left.into_iter().zip(right).map(|(left, right)| Block { beside: Some(Box::new(right)), ..left }).collect()
}

/// The byte ranges that differ in each line. Empty if the lines have too little in common for marks to help.
fn differing_words(old: &str, new: &str) -> [Vec<Range<usize>>; 2] {
    let mut ranges: [Vec<Range<usize>>; 2] = Default::default();
    if old.len() + new.len() > COMPARED_BYTES {
        return ranges;
    }
    let (mut at, mut common) = ([0; 2], 0);
    for word in TextDiff::configure()
        .timeout(Duration::from_millis(50))
        .diff_unicode_words(old, new)
        .iter_all_changes()
    {
        let length = word.value().len();
        match word.tag() {
            ChangeTag::Equal => (at, common) = (at.map(|at| at + length), common + length),
            tag => {
                let side = usize::from(tag == ChangeTag::Insert);
                ranges[side].push(at[side]..at[side] + length);
                at[side] += length;
            }
        }
    }
    if 5 * common >= old.len() + new.len() { ranges } else { Default::default() }
}
