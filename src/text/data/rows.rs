//! Lays data out in few rows: short values share one, and each long value has its own.

use std::borrow::Cow;

use super::tree::Node;

const SHORT_BYTES: usize = 48;
/// Members share a row only up to this width, so that a narrow terminal does not part a key from its value.
const ROW_CELLS: usize = 72;
/// The colon and the spaces that a member needs.
const SIGNS: usize = 4;
const STEP: usize = 2;
/// Search folds this as it folds a line break, so it finds a phrase however the members fall into rows.
const BETWEEN_MEMBERS: &str = "  ";

/// A paragraph of data. A value in it may hold line breaks.
#[derive(Default)]
pub struct Row<'a> {
    pub indent: usize,
    /// How much further its later lines are indented.
    pub hang: usize,
    pub pieces: Vec<Piece<'a>>,
}

pub enum Piece<'a> {
    Key(Cow<'a, str>),
    Value(Cow<'a, str>),
    /// Punctuation that shows the structure.
    Sign(&'static str),
}

impl Piece<'_> {
    pub fn text(&self) -> &str {
        match self {
            Self::Key(text) | Self::Value(text) => text,
            Self::Sign(sign) => sign,
        }
    }
}

pub fn of(node: Node<'_>) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    add(node, Row::default(), &mut rows);
    rows
}

/// `row` holds the bullets that stand before the node.
fn add<'a>(node: Node<'a>, mut row: Row<'a>, rows: &mut Vec<Row<'a>>) {
    let indent = row.indent + row.hang;
    let fresh = || Row { indent, ..Row::default() };
    match node {
        Node::Map(members) if !members.is_empty() => {
            let (mut members, mut used) = (members.into_iter().peekable(), indent);
            while let Some((key, value)) = members.next() {
                let shares_row = is_short(&value);
                used += cells(&key, &value);
                row.pieces.push(Piece::Key(key));
                if is_flat(&value) && (shares_row || used <= ROW_CELLS || !matches!(value, Node::Map(_))) {
                    row.pieces.push(Piece::Sign(": "));
                    add_flat(value, &mut row.pieces);
                    let fits = |(key, next): &(Cow<'_, str>, _)| {
                        is_short(next) && used + cells(key, next) <= ROW_CELLS
                    };
                    if shares_row && members.peek().is_some_and(fits) {
                        row.pieces.push(Piece::Sign(BETWEEN_MEMBERS));
                        continue;
                    }
                    row.hang += STEP;
                    rows.push(std::mem::replace(&mut row, fresh()));
                } else {
                    row.pieces.push(Piece::Sign(":"));
                    rows.push(std::mem::replace(&mut row, fresh()));
                    add(value, Row { indent: indent + STEP, ..Row::default() }, rows);
                }
                used = indent;
            }
        }
        Node::List(items) if !are_words(&items) => {
            for item in items {
                row.pieces.push(Piece::Sign("- "));
                row.hang += STEP;
                add(item, std::mem::replace(&mut row, fresh()), rows);
            }
        }
        flat => {
            add_flat(flat, &mut row.pieces);
            rows.push(row);
        }
    }
}

/// About how wide a member is on one row, with the space after it. A value that is not flat counts as nothing.
fn cells(key: &str, value: &Node<'_>) -> usize {
    let own = match value {
        Node::Bare(text) | Node::Quoted(text) => text.len(),
        _ if !is_flat(value) => 0,
        Node::List(items) => 2 + items.iter().map(|item| cells("", item) - SIGNS).sum::<usize>(),
        Node::Map(members) => members.iter().map(|(key, inner)| cells(key, inner)).sum::<usize>().max(2),
    };
    key.len() + own + SIGNS
}

/// Whether a value can stand between others on a row, and still plainly end where it does.
fn is_short(node: &Node<'_>) -> bool {
    match node {
        Node::Bare(text) | Node::Quoted(text) => {
            text.len() <= SHORT_BYTES && !text.contains(['\n', '\t']) && !text.contains(BETWEEN_MEMBERS)
        }
        Node::List(items) => items.len() < 2 && are_words(items),
        Node::Map(members) => members.is_empty(),
    }
}

fn are_words(items: &[Node<'_>]) -> bool {
    items.iter().all(
        |item| matches!(item, Node::Bare(text) | Node::Quoted(text) if is_short(item) && !text.contains(',')),
    )
}

/// Whether a value can follow its key on the same row.
fn is_flat(node: &Node<'_>) -> bool {
    match node {
        Node::Bare(_) | Node::Quoted(_) => true,
        Node::List(items) => are_words(items),
        Node::Map(members) => members.iter().all(|(_, value)| is_short(value)),
    }
}

fn add_flat<'a>(node: Node<'a>, pieces: &mut Vec<Piece<'a>>) {
    match node {
        Node::Quoted(text) if text.trim().is_empty() => {
            pieces.extend([Piece::Sign("\""), Piece::Value(text), Piece::Sign("\"")]);
        }
        Node::Bare(text) | Node::Quoted(text) => pieces.push(Piece::Value(text)),
        Node::List(items) => {
            pieces.push(Piece::Sign("["));
            for (at, item) in items.into_iter().enumerate() {
                pieces.extend((at > 0).then_some(Piece::Sign(", ")));
                add_flat(item, pieces);
            }
            pieces.push(Piece::Sign("]"));
        }
        Node::Map(members) => {
            pieces.push(Piece::Sign("{"));
            for (at, (key, value)) in members.into_iter().enumerate() {
                pieces.extend((at > 0).then_some(Piece::Sign(BETWEEN_MEMBERS)));
                pieces.extend([Piece::Key(key), Piece::Sign(": ")]);
                add_flat(value, pieces);
            }
            pieces.push(Piece::Sign("}"));
        }
    }
}
