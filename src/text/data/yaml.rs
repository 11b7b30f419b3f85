//! Reads YAML that a program wrote. Logs, lists and settings often parse as YAML too, and are refused.

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

use super::literal;
use super::tree::{MAX_DEPTH, Node};

/// Programs wrap a value only beyond about this column. A shorter line was broken on purpose.
const WRAPPED_BYTES: usize = 70;

pub fn parse(text: &str) -> Option<Node<'_>> {
    let item = text.strip_prefix("- ");
    let is_records = item.is_some_and(starts_with_key);
    let may_be_yaml = item.is_some() || starts_with_key(text);
    // The parser stops silently at a NUL.
    if !may_be_yaml || !is_records && !text.contains(['\'', '"']) || text.contains('\0') {
        return None;
    }
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        lines: text.lines().collect(),
        has_quotes: false,
        hashes: 0,
    };
    let (Event::StreamStart, Event::DocumentStart(_)) = (reader.next()?, reader.next()?) else { return None };
    let first = reader.next()?;
    let node = reader.node(first, 0)?;
    let (Event::DocumentEnd, Event::StreamEnd) = (reader.next()?, reader.next()?) else { return None };
    // The parser drops comments, so every `#` must turn up in a value, and none may come from an escape.
    let has_all = reader.hashes == text.matches('#').count()
        && (reader.hashes == 0
            || !["\\x23", "\\u0023", "\\U00000023"].iter().any(|hash| text.contains(hash)));
    (has_all && (is_records || reader.has_quotes)).then_some(node)
}

fn starts_with_key(text: &str) -> bool {
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    text.starts_with(|first: char| first.is_ascii_lowercase())
        && (rest.starts_with(": ") || rest.starts_with(":\n"))
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines: Vec<&'a str>,
    has_quotes: bool,
    hashes: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<Event<'a>> {
        let (event, span) = self.parser.next_event()?.ok()?;
        if let Event::Scalar(text, style, ..) = &event {
            self.hashes += memchr::memchr_iter(b'#', text.as_bytes()).count();
            self.has_quotes |= matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
            let broken =
                self.lines.get(span.start.line().saturating_sub(1)..span.end.line().saturating_sub(1));
            let is_short = |line: &&str| (1..WRAPPED_BYTES).contains(&line.len());
            if *style == ScalarStyle::Plain
                && !text.is_empty()
                && broken.unwrap_or_default().iter().any(is_short)
            {
                return None;
            }
        }
        Some(event)
    }

    /// Anchors, aliases and tags are refused, so nothing is expanded or left out.
    fn node(&mut self, event: Event<'a>, depth: usize) -> Option<Node<'a>> {
        match event {
            _ if depth > MAX_DEPTH => None,
            Event::Scalar(text, ScalarStyle::Plain, 0, None) => Some(Node::Bare(text)),
            Event::Scalar(text, _, 0, None) => Some(literal::quoted(text, depth)),
            Event::SequenceStart(0, None) => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        Event::SequenceEnd => return Some(Node::List(items)),
                        item => items.push(self.node(item, depth + 1)?),
                    }
                }
            }
            Event::MappingStart(0, None) => {
                let mut members = Vec::new();
                loop {
                    match (self.next()?, depth + 1) {
                        (Event::MappingEnd, _) => return Some(Node::Map(members)),
                        (Event::Scalar(key, _, 0, None), depth) => {
                            let value = self.next()?;
                            members.push((key, self.node(value, depth)?));
                        }
                        _ => return None,
                    }
                }
            }
            _ => None,
        }
    }
}
