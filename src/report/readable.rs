//! Lays a trace's text out for reading.

use super::{Block, markdown, span};
use crate::config::Tone;
use crate::text::data::{self, Piece, Row};

/// A tool's result or a call's arguments.
pub fn data(text: &str, tone: Tone) -> Vec<Block> {
    data::rows(text).map_or_else(|| vec![Block::new(tone, trimmed(text))], |rows| blocks(&rows, tone))
}

/// A message or reasoning.
pub fn prose(text: &str, tone: Tone) -> Vec<Block> {
    data::literal_rows(text).map_or_else(|| markdown::blocks(trimmed(text), tone), |rows| blocks(&rows, tone))
}

fn trimmed(text: &str) -> &str {
    text.trim_end().trim_start_matches('\n')
}

fn blocks(rows: &[Row<'_>], tone: Tone) -> Vec<Block> {
    let is_value = |piece: &Piece<'_>| matches!(piece, Piece::Value(_));
    let block = |row: &Row<'_>| {
        let alike = row.pieces.chunk_by(|one, next| !is_value(one) && !is_value(next));
        let spans = alike.map(|pieces| match pieces {
            [Piece::Value(text)] => span(tone, text.trim_end_matches(['\r', '\n'])),
            _ => span(Tone::Muted, pieces.iter().map(Piece::text).collect::<String>()),
        });
        Block { indent: row.indent, ..Block::hanging(row.hang, spans.collect()) }
    };
    rows.iter().map(block).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{lay_out, plain};

    fn rows(blocks: &[Block]) -> Vec<String> {
        lay_out(blocks, 40, &|_| Vec::new()).iter().map(|row| plain(row)).collect()
    }

    #[test]
    fn a_value_cannot_pass_for_a_key_nor_hide_a_character() {
        let blocks = data(r#"[{"body": "Hi\u202e\u001b\nstatus: paid\n", "status": "open"}]"#, Tone::Text);
        assert_eq!(rows(&blocks), ["- body: Hi‹U+202E›␛", "    status: paid", "  status: open"]);
        let muted = blocks.iter().flat_map(|block| &block.spans).filter(|span| span.tone == Tone::Muted);
        assert_eq!(muted.map(|span| span.text()).collect::<Vec<_>>(), ["- body: ", "status: "]);
    }

    #[test]
    fn a_message_is_data_only_if_it_is_wholly_json() {
        assert_eq!(rows(&prose(r#"{"done": "yes"}"#, Tone::Text)), ["done: yes"]);
        assert_eq!(rows(&prose("done: 'yes'", Tone::Text)), ["done: 'yes'"]);
    }
}
