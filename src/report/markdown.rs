//! Styles Markdown lightly. Every character stays, so that quotations and searches match what is shown.

use super::{Block, Span, span};
use crate::config::Tone;

/// Lines share a block where they can, since a match is marked only within one.
pub fn blocks(text: &str, tone: Tone) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut fence: Option<&str> = None;
    for line in text.lines() {
        let bare = line.trim_start();
        let (mut spans, mut hang) = (Vec::new(), 0);
        if let Some(opening) = fence {
            fence = fence.filter(|_| {
                !fence_of(bare).is_some_and(|own| own.starts_with(opening) && own == bare.trim_end())
            });
            spans.push(span(if fence.is_some() { Tone::Code } else { Tone::Muted }, line));
        } else if let Some(opening) = fence_of(bare) {
            fence = Some(opening);
            spans.push(span(Tone::Muted, line));
        } else if bare.len() >= 3 && bare.bytes().all(|byte| b"-=*_|: ".contains(&byte)) {
            spans.push(span(Tone::Muted, line));
        } else {
            let marker = marker_of(bare);
            let (lead, rest) = line.split_at(line.len() - bare.len() + marker.len());
            let is_heading = marker.starts_with('#');
            spans.push(span(Tone::Muted, lead));
            if !is_heading && !marker.is_empty() {
                hang = crate::text::width(spans[0].text());
            }
            inline(rest, if is_heading { Tone::Heading } else { tone }, &mut spans);
        }
        spans.retain(|span| !span.text().is_empty());
        match blocks.last_mut() {
            Some(last) if last.hang == 0 && hang == 0 => {
                last.spans.push(span(tone, "\n"));
                last.spans.append(&mut spans);
            }
            _ => blocks.push(Block::hanging(hang, spans)),
        }
    }
    blocks
}

fn fence_of(line: &str) -> Option<&str> {
    let sign = line.chars().next().filter(|first| ['`', '~'].contains(first))?;
    let rest = line.trim_start_matches(sign);
    Some(&line[..line.len() - rest.len()]).filter(|fence| fence.len() >= 3 && !rest.contains('`'))
}

/// What starts a heading, a quotation or an item of a list, with its space.
fn marker_of(line: &str) -> &str {
    let Some(space) = line.bytes().take(8).position(|byte| byte == b' ') else { return "" };
    let is_marker = match &line.as_bytes()[..space] {
        [b'-' | b'*' | b'+' | b'>'] => true,
        [digits @ .., b'.' | b')'] => (1..4).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit),
        other => other.iter().all(|byte| *byte == b'#') || other == "•".as_bytes(),
    };
    if is_marker { &line[..=space] } else { "" }
}

/// Styles code and bold text. A marker that nothing closes is plain text.
fn inline(line: &str, tone: Tone, spans: &mut Vec<Span>) {
    let (mut done, mut at) = (0, 0);
    while let Some(found) = memchr::memchr2(b'`', b'*', &line.as_bytes()[at..]) {
        let start = at + found;
        let Some(marker) = ["``", "`", "**"].into_iter().find(|marker| line[start..].starts_with(marker))
        else {
            at = start + 1;
            continue;
        };
        at = start + marker.len();
        let is_bold = marker == "**";
        // A power in a formula is no emphasis.
        let is_power =
            line[at..].starts_with(' ') || line[..start].ends_with(|last: char| last.is_ascii_alphanumeric());
        let Some(length) = (!is_bold || !is_power).then(|| line[at..].find(marker)).flatten() else {
            continue;
        };
        spans.extend([span(tone, &line[done..start]), span(Tone::Muted, marker)]);
        if is_bold {
            inline(&line[at..at + length], Tone::Heading, spans);
        } else {
            spans.push(span(Tone::Code, &line[at..at + length]));
        }
        spans.push(span(Tone::Muted, marker));
        at += length + marker.len();
        done = at;
    }
    spans.push(span(tone, &line[done..]));
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::report::{lay_out, plain};

    #[test]
    fn each_kind_has_its_tone() {
        for (text, tone, expected) in [
            ("## Plan\nRead **all `of` it**", Tone::Heading, "Plan|all | it"),
            ("## Plan\n1. Run `ls`\n---", Tone::Muted, "## |1. |`|`|---"),
            ("````sh\n# a\n```\n````\nSee `b` and ``c`d``", Tone::Code, "# a|```|b|c`d"),
            ("2**3 + 4**5, a ` alone, #1 and **open", Tone::Muted, ""),
        ] {
            let spans = blocks(text, Tone::Text).into_iter().flat_map(|block| block.spans);
            assert_eq!(
                spans.filter(|span| span.tone == tone).map(|span| span.text().to_owned()).join("|"),
                expected
            );
        }
    }

    #[test]
    fn an_item_hangs_under_its_text() {
        let rows = lay_out(&blocks("10. one two three\nfour five six", Tone::Text), 12, &|_| Vec::new());
        assert_eq!(
            rows.iter().map(|row| plain(row)).collect_vec(),
            ["10. one two ", "    three", "four five ", "six"]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_character_stays(text in r"(\*\*|[`*#>é删 \t\n]|```|- |1\. |• |\r\n|\x1b|\u{A0}){0,30}a") {
            let shown = blocks(&text, Tone::Text).iter().map(|block| plain(&block.spans)).join("\n");
            prop_assert_eq!(shown, crate::text::visible(&text));
        }
    }
}
