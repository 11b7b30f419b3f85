//! Toned text, and wrapping it into rows.

use std::ops::Range;

use crate::config::Tone;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub tone: Tone,
    text: String,
}

pub type Line = Vec<Span>;

/// The only way to make a span, so that no control code can reach a terminal in one.
pub fn span(tone: Tone, text: impl AsRef<str>) -> Span {
    Span { tone, text: text::visible(text.as_ref()) }
}

impl Span {
    pub fn text(&self) -> &str {
        &self.text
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
}

impl Block {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::of(vec![span(tone, text)])
    }

    pub fn of(spans: Vec<Span>) -> Self {
        Self { spans, ..Self::default() }
    }

    /// Text behind a sign, with its later rows lined up under its start.
    pub fn after(sign: Span, text: Span) -> Self {
        Self { indent: 0, hang: text::width(&sign.text), spans: vec![sign, text] }
    }
}

/// Wraps blocks to `width`. `highlights` gives the sorted byte ranges of a text that are matches.
pub fn lay_out(blocks: &[Block], width: usize, highlights: &dyn Fn(&str) -> Vec<Range<usize>>) -> Vec<Line> {
    let mut rows = Vec::new();
    for block in blocks {
        let text = plain(&block.spans);
        let is_own_words = block.spans.iter().all(|span| span.tone == Tone::Heading);
        let mut tones = tone_ends(block, if is_own_words { Vec::new() } else { highlights(&text) })
            .into_iter()
            .peekable();
        let [first_indent, later_indent] =
            [block.indent, block.indent + block.hang].map(|indent| indent.min(width / 2));
        let mut offset = 0;
        for line in text.split('\n') {
            let indent_at = |start: usize| if start == 0 { first_indent } else { later_indent };
            for range in text::wrap(line, width - indent_at(offset), width - later_indent) {
                let (mut start, end) = (offset + range.start, offset + range.end);
                let mut row = vec![Span { tone: Tone::Text, text: " ".repeat(indent_at(start)) }];
                while let Some((tone_end, tone)) = tones.peek().copied().filter(|_| start < end) {
                    if tone_end > start {
                        row.push(Span { tone, text: text[start..tone_end.min(end)].to_owned() });
                        start = tone_end.min(end);
                    } else {
                        tones.next();
                    }
                }
                rows.push(row);
            }
            offset += line.len() + 1;
        }
    }
    rows
}

/// Where each stretch of one tone ends, with the matches laid over the block's own tones.
fn tone_ends(block: &Block, matches: Vec<Range<usize>>) -> Vec<(usize, Tone)> {
    let mut ends = Vec::new();
    let mut matches = matches.into_iter().peekable();
    let mut span_end = 0;
    for span in &block.spans {
        span_end += span.text.len();
        while let Some(found) = matches.next_if(|found| found.start < span_end) {
            ends.extend([(found.start, span.tone), (found.end, Tone::Match)]);
        }
        ends.push((span_end, span.tone));
    }
    ends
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
}
