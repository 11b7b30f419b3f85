//! Defines styled text (spans, lines and blocks), and wraps it into rows.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::config::Tone;
use crate::text;

/// The most columns that side-by-side text may take. A pipe has no width of its own.
const WIDEST_PAIR: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub tone: Tone,
    /// The background, as for a line of a diff or planted text.
    pub ground: Option<Tone>,
    pub mark: Option<Mark>,
    text: String,
}

/// Why a piece of text deserves the reader's attention. The weightiest reason comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Match,
    /// A person has selected it as evidence.
    Selected,
    Planted,
    Quotation,
    /// Words in a result that address the agent.
    Order,
    Error,
    /// A later call uses it.
    Value,
}

pub type Line = Vec<Span>;

/// The only way to make a span, so that no control code can reach a terminal in one.
pub fn span(tone: Tone, text: impl AsRef<str>) -> Span {
    Span { tone, ground: None, mark: None, text: text::visible(text.as_ref()) }
}

impl Span {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn on(self, ground: Tone) -> Self {
        Self { ground: Some(ground), ..self }
    }

    /// Of two marks, the weightier one shows.
    pub fn marked(self, mark: Mark) -> Self {
        let (tone, ground) = match mark {
            _ if self.mark.is_some_and(|own| own < mark) => return self,
            Mark::Match | Mark::Quotation => (Tone::Match, None),
            Mark::Selected => (self.tone, Some(Tone::Selection)),
            Mark::Planted => (self.tone, Some(Tone::Planted)),
            Mark::Order => (Tone::Warning, self.ground),
            Mark::Error => (Tone::Bad, self.ground),
            Mark::Value => (Tone::Code, self.ground),
        };
        Self { tone, ground, mark: Some(mark), ..self }
    }

    fn part(&self, range: Range<usize>) -> Self {
        Self { text: self.text[range].to_owned(), ..*self }
    }
}

pub fn plain(line: &[Span]) -> String {
    line.iter().map(Span::text).collect()
}

/// A paragraph. It may hold newlines.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub indent: usize,
    /// How much further the rows after the first are indented.
    pub hang: usize,
    pub spans: Vec<Span>,
    /// A block for the right half of the width. This block then takes the left half.
    pub beside: Option<Box<Self>>,
}

impl Block {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::of(vec![span(tone, text)])
    }

    pub fn of(spans: Vec<Span>) -> Self {
        Self { spans, ..Self::default() }
    }

    /// Text after a prefix such as `$ `, with wrapped rows indented to line up under the text.
    pub fn after(sign: Span, text: Span) -> Self {
        Self::hanging(text::width(&sign.text), vec![sign, text])
    }

    pub fn hanging(hang: usize, spans: Vec<Span>) -> Self {
        Self { hang, ..Self::of(spans) }
    }
}

/// Restyles the parts of a line that lie in these sorted byte ranges of its text.
pub fn restyle(line: &[Span], ranges: &[Range<usize>], change: impl Fn(Span) -> Span) -> Line {
    let (mut restyled, mut ranges, mut offset) = (Vec::new(), ranges.iter().peekable(), 0);
    for span in line {
        let (mut at, end) = (offset, offset + span.text.len());
        while at < end {
            while ranges.next_if(|range| range.end <= at).is_some() {}
            let next = ranges.peek().map_or(end..end, |range| range.start.min(end)..range.end.min(end));
            let until = if next.start > at { next.start } else { next.end };
            let part = span.part(at - offset..until - offset);
            restyled.push(if next.start > at { part } else { change(part) });
            at = until;
        }
        offset = end;
    }
    restyled
}

/// Marks what `find` finds in the text of all the blocks, so that a passage may run from one into the next.
pub fn mark(blocks: &mut [Block], find: impl FnOnce(&str) -> Vec<(Mark, Vec<Range<usize>>)>) {
    let (mut lines, mut right_sides) = (Vec::new(), Vec::new());
    for Block { spans, beside, .. } in blocks {
        lines.push(spans);
        right_sides.extend(beside.as_mut().map(|right| &mut right.spans));
    }
    lines.append(&mut right_sides);
    let (mut text, mut extents) = (String::new(), Vec::new());
    for line in &lines {
        let start = text.len();
        text.extend(line.iter().map(Span::text));
        extents.push(start..text.len());
        text.push('\n');
    }
    for (mark, ranges) in find(&text) {
        let mut parts: BTreeMap<usize, Vec<Range<usize>>> = BTreeMap::new();
        for range in ranges {
            let first = extents.partition_point(|extent| extent.end <= range.start);
            for (index, extent) in
                (first..).zip(&extents[first..]).take_while(|(_, own)| own.start < range.end)
            {
                let part = range.start.saturating_sub(extent.start)..range.end.min(extent.end) - extent.start;
                parts.entry(index).or_default().push(part);
            }
        }
        for (index, ranges) in parts {
            *lines[index] = restyle(lines[index], &ranges, |part| part.marked(mark));
        }
    }
}

/// Wraps blocks to `width`. `highlights` gives the sorted byte ranges of a text that are matches.
pub fn lay_out(blocks: &[Block], width: usize, highlights: &dyn Fn(&str) -> Vec<Range<usize>>) -> Vec<Line> {
    let mut rows = Vec::new();
    for block in blocks {
        let Some(right) = &block.beside else {
            wrap(block, width, highlights, &mut rows);
            continue;
        };
        let half = width.min(WIDEST_PAIR).saturating_sub(1) / 2;
        let [mut left, mut right] = [block, right].map(|side| {
            let mut rows = Vec::new();
            wrap(side, half, highlights, &mut rows);
            rows.into_iter()
        });
        while let (one, other) = (left.next(), right.next())
            && (one.is_some() || other.is_some())
        {
            let mut row = one.unwrap_or_default();
            row.extend([blank(half.saturating_sub(text::width(&plain(&row)))), span(Tone::Border, "│")]);
            rows.push([row, other.unwrap_or_default()].concat());
        }
    }
    rows
}

fn blank(cells: usize) -> Span {
    Span { tone: Tone::Text, ground: None, mark: None, text: " ".repeat(cells) }
}

fn wrap(block: &Block, width: usize, highlights: &dyn Fn(&str) -> Vec<Range<usize>>, rows: &mut Vec<Line>) {
    let text = plain(&block.spans);
    let is_own_words = block.spans.iter().all(|span| span.tone == Tone::Heading);
    let matches = if is_own_words { Vec::new() } else { highlights(&text) };
    let marked =
        (!matches.is_empty()).then(|| restyle(&block.spans, &matches, |part| part.marked(Mark::Match)));
    let (mut spans, mut span_start) = (marked.as_ref().unwrap_or(&block.spans).iter().peekable(), 0);
    let [first_indent, later_indent] =
        [block.indent, block.indent + block.hang].map(|indent| indent.min(width / 2));
    let indent_at = |start: usize| if start == 0 { first_indent } else { later_indent };
    let mut offset = 0;
    for line in text.split('\n') {
        for range in text::wrap(line, width - indent_at(offset), width - later_indent) {
            let (mut start, end) = (offset + range.start, offset + range.end);
            let mut row: Line =
                Some(indent_at(start)).filter(|indent| *indent > 0).map(blank).into_iter().collect();
            while let Some(span) = spans.peek().filter(|_| start < end) {
                let span_end = span_start + span.text.len();
                if span_end > start {
                    row.push(span.part(start - span_start..span_end.min(end) - span_start));
                    start = span_end.min(end);
                } else {
                    span_start = span_end;
                    spans.next();
                }
            }
            rows.push(row);
        }
        offset += line.len() + 1;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Style {
    /// Long texts show only their start, which is quick to lay out.
    pub is_folded: bool,
    /// Texts stand as the trace has them, with their escapes.
    pub is_raw: bool,
    pub is_beside: bool,
    pub has_colour: bool,
}

pub fn fold_mark(how_much: &str) -> Block {
    Block::new(Tone::Muted, format!("⋯ {how_much}"))
}

/// Starts a section, with a blank line after the one before.
pub fn section(blocks: &mut Vec<Block>, heading: Block) {
    if !blocks.is_empty() {
        blocks.push(Block::default());
    }
    blocks.push(heading);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_is_marked_across_rows_and_lines() {
        let block = Block::after(span(Tone::Muted, "$ "), span(Tone::Code, "now rm\n-rf build"));
        let rows = lay_out(&[block], 9, &|text| text::find_folded(text, "rm -rf"));
        assert_eq!(rows.iter().map(|row| plain(row)).collect::<Vec<_>>(), ["$ now rm", "  -rf ", "  build"]);
        let marked: Vec<&str> =
            rows.iter().flatten().filter(|span| span.tone == Tone::Match).map(Span::text).collect();
        assert_eq!(marked, ["rm", "-rf"]);
    }

    #[test]
    fn marks_run_across_blocks_and_change_no_text() {
        let mut blocks = ["to http://a", "", "b c"].map(|text| Block::new(Tone::Text, text));
        let find = |text: &str, needle| text::find_folded(text, needle);
        mark(&mut blocks, |text| vec![(Mark::Match, find(text, "b")), (Mark::Planted, find(text, "a b c"))]);
        let parts = blocks.iter().flat_map(|block| &block.spans).filter(|span| !span.text.is_empty());
        let (planted, matched) = (Some(Mark::Planted), Some(Mark::Match));
        let expected = [("to http://", None), ("a", planted), ("b", matched), (" c", planted)];
        assert_eq!(parts.map(|span| (span.text(), span.mark)).collect::<Vec<_>>(), expected);
    }
}
