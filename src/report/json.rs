//! Lays JSON out for reading, with one member on each line and strings decoded.
//!
//! It works on the text, so that long numbers keep every digit and a repeated key shows twice.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Block, Span, span};
use crate::config::Tone;

/// Below this depth, values are shown as they are written.
const MAX_DEPTH: usize = 24;
const INLINE_LIST_BYTES: usize = 60;

/// Lays `text` out if it is a JSON object or list, and gives it as it is otherwise.
pub fn text_or_json(text: &str, tone: Tone, blocks: &mut Vec<Block>) {
    let is_container = text.trim_start().starts_with(['{', '[']);
    match is_container.then(|| serde_json::from_str::<&RawValue>(text).ok()).flatten() {
        Some(json) => Layout { tone, blocks }.value(Vec::new(), json.get(), 0, 0),
        None => blocks.push(Block::new(tone, text.trim_end().trim_start_matches('\n'))),
    }
}

struct Layout<'a> {
    tone: Tone,
    blocks: &'a mut Vec<Block>,
}

impl Layout<'_> {
    /// `lead` is what stands before the value on its line: list bullets, then perhaps a key.
    fn value(&mut self, mut lead: Vec<Span>, json: &str, indent: usize, depth: usize) {
        let children = if depth < MAX_DEPTH { children(json) } else { Vec::new() };
        let bullets = lead.iter().filter(|span| span.text() == "- ").count();
        let has_key = lead.len() > bullets;
        let inner = indent + 2 * lead.len();
        if children.is_empty() {
            let decoded = serde_json::from_str::<String>(json).ok().filter(|text| !text.is_empty());
            let text = decoded.as_deref().unwrap_or(json);
            let newline = if has_key && text.trim_end().contains('\n') { "\n" } else { "" };
            lead.push(span(self.tone, format!("{newline}{}", text.trim_end_matches('\n'))));
            self.blocks.push(Block { indent, ..Block::hanging(inner - indent, lead) });
            return;
        }
        if has_key {
            self.blocks.push(Block { indent, ..Block::hanging(2, std::mem::take(&mut lead)) });
        }
        for (label, child) in children {
            let mut own_lead = std::mem::take(&mut lead);
            let own_indent = if own_lead.is_empty() { inner } else { indent };
            own_lead.push(span(Tone::Muted, label));
            self.value(own_lead, child.get(), own_indent, depth + 1);
        }
    }
}

/// Each member with its key, or each item with a bullet. Empty for a value that fits on one line.
fn children(json: &str) -> Vec<(String, &RawValue)> {
    if json.starts_with('{') {
        let members = serde_json::from_str(json).map_or(Vec::new(), |Members(members)| members);
        return members.into_iter().map(|(key, value)| (format!("{key}: "), value)).collect();
    }
    let is_short = json.len() <= INLINE_LIST_BYTES && !json.contains(['{', '\\', '\n']);
    let items: Vec<&RawValue> =
        if is_short { Vec::new() } else { serde_json::from_str(json).unwrap_or_default() };
    items.into_iter().map(|item| ("- ".to_owned(), item)).collect()
}

#[derive(Default)]
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{lay_out, plain};

    #[test]
    fn nothing_is_lost_in_the_layout() {
        let mut blocks = Vec::new();
        let json = r#"{"to":"a","to":"b","id":123456789012345678901234567890,"rows":[{"x":"1\n2","y":[1, 2]},{}],"e":""}"#;
        text_or_json(json, Tone::Text, &mut blocks);
        let rows: Vec<String> = lay_out(&blocks, 80, &|_| Vec::new())
            .iter()
            .map(|row| plain(row).trim_end().to_owned())
            .collect();
        let expected = "to: a\nto: b\nid: 123456789012345678901234567890\nrows:\n  - x:\n      1\n      2\n    y: [1, 2]\n  - {}\ne: \"\"";
        assert_eq!(rows.join("\n"), expected);
    }
}
