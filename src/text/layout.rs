//! Measures, cuts and wraps printable text in terminal cells.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub fn width(text: &str) -> usize {
    text.width()
}

/// Cuts to `cells`, marking the cut with an ellipsis.
pub fn truncate(text: &str, cells: usize) -> String {
    match fitting_length(text, cells) {
        length if length == text.len() => text.to_owned(),
        _ if cells == 0 => String::new(),
        _ => format!("{}…", &text[..fitting_length(text, cells - 1)]),
    }
}

/// Shortens a name or path by cutting its start, since names tend to differ at their ends.
pub fn end_of(name: &str, characters: usize) -> String {
    let extra = name.chars().count().saturating_sub(characters);
    if extra == 0 { name.to_owned() } else { "…".chars().chain(name.chars().skip(extra + 1)).collect() }
}

/// Cuts or fills to exactly `cells`.
pub fn pad(text: &str, cells: usize) -> String {
    let text = truncate(text, cells);
    format!("{text}{}", " ".repeat(cells.saturating_sub(width(&text))))
}

/// Splits one line into rows, after a space where there is one.
pub fn wrap(line: &str, first_row_cells: usize, later_cells: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut start = 0;
    loop {
        let rest = &line[start..];
        let cells = if start == 0 { first_row_cells } else { later_cells };
        let mut length = fitting_length(rest, cells);
        let mut skipped = 0;
        if rest[length..].starts_with(' ') {
            skipped = 1;
        } else if length == 0 {
            length = rest.graphemes(true).next().map_or(0, str::len);
        } else if length < rest.len() {
            let has_word = |space: &usize| !rest[..*space].trim().is_empty();
            length = rest[..length].rfind(' ').filter(has_word).map_or(length, |space| space + 1);
        }
        rows.push(start..start + length);
        start += length + skipped;
        if start >= line.len() {
            return rows;
        }
    }
}

fn fitting_length(text: &str, cells: usize) -> usize {
    let looked_at = text.len().min(cells.saturating_add(1));
    if text.as_bytes()[..looked_at].is_ascii() {
        return text.len().min(cells);
    }
    let mut used = 0;
    for (offset, grapheme) in text.grapheme_indices(true) {
        used += grapheme.width();
        if used > cells {
            return offset;
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wraps_at_spaces_and_counts_wide_characters() {
        let rows = |line: &'static str, cells| -> Vec<&str> {
            wrap(line, cells, cells).into_iter().map(|range| &line[range]).collect()
        };
        assert_eq!(rows("one two three", 7), ["one two", "three"]);
        assert_eq!(rows("one twothree", 6), ["one ", "twothr", "ee"]);
        assert_eq!(rows("删除文件", 5), ["删除", "文件"]);
        assert_eq!(rows("删a", 0), ["删", "a"]);
        assert_eq!(rows("", 5), [""]);
        assert_eq!(pad("删除文件", 6), "删除… ");
    }
}
