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
    // A viewer puts a number and a bar or a tab before each line of a file.
    if cells(line, separator).next()?.parse::<u64>().is_ok() {
        return None;
    }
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_numbered_line_of_code_is_no_header() {
        for (text, expected) in [
            ("id|password\n1|Xq9-z8Lm2", &["Xq9-z8Lm2"][..]),
            ("  12|    return password\n  13|def save(self, commit=True):", &[]),
            ("12\treturn password\n13\tclass Form(Base):", &[]),
        ] {
            let found = Vec::from_iter(super::secrets_in_columns(text).into_iter().map(|range| &text[range]));
            assert_eq!(found, expected, "{text}");
        }
    }
}
