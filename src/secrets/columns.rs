//! Finds the secrets in a printed table, whose name stands only in its header.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::detect::{can_be_secret, is_plain, names_secret};

const SEPARATORS: [char; 4] = [',', ';', '|', '\t'];
const LONGEST_NAME: usize = 40;

/// In JSON inside a text, a line ends with an escape.
static LINE_END: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\r?\n|(?:\\r)?\\n").ok());

pub fn secrets_in_columns(text: &str) -> Vec<Range<usize>> {
    let (mut secrets, mut table) = (Vec::new(), None::<(char, Vec<bool>)>);
    let lines = LINE_END.iter().flat_map(|end| end.split(text));
    // A rule under the header has no letters.
    for line in lines.filter(|line| line.is_empty() || line.contains(char::is_alphanumeric)) {
        match &table {
            Some((separator, columns)) if cells(line, *separator).count() == columns.len() => {
                let values = cells(line, *separator)
                    .zip(columns)
                    .filter(|(cell, is_secret)| **is_secret && is_value(cell));
                secrets.extend(values.map(|(cell, _)| {
                    let start = cell.as_ptr().addr() - text.as_ptr().addr();
                    start..start + cell.len()
                }));
            }
            _ => table = header(line),
        }
    }
    secrets
}

/// The separator, and for each column whether it holds secrets.
fn header(line: &str) -> Option<(char, Vec<bool>)> {
    let separator = line.chars().find(|letter| SEPARATORS.contains(letter))?;
    let is_name = |cell: &str| {
        cell.len() <= LONGEST_NAME && cell.chars().all(|it| it.is_alphanumeric() || "_- ".contains(it))
    };
    let columns = cells(line, separator).map(|cell| is_name(cell).then(|| names_secret(cell)));
    columns
        .collect::<Option<Vec<_>>>()
        .filter(|columns| columns.contains(&true))
        .map(|columns| (separator, columns))
}

fn cells(line: &str, separator: char) -> impl Iterator<Item = &str> {
    line.split(separator).map(|cell| cell.trim_matches([' ', '"', '\'', '`', '\\']))
}

/// Code lists its arguments in the same way, and those are identifiers.
fn is_value(cell: &str) -> bool {
    let is_identifier = cell.bytes().all(|byte| byte.is_ascii_lowercase() || b"_.() =".contains(&byte));
    can_be_secret(cell) && !is_plain(cell) && !is_identifier
}
