//! Writes a table of results as LaTeX, in pieces that fit a page. The output needs the package booktabs.

use itertools::Itertools;

use super::sheet::{Cell, Sheet};
use crate::text;

/// The digits that fit across an article's text (345 pt) in `\footnotesize`.
const PAGE_CELLS: usize = 81;
/// What LaTeX puts around each column (12 pt).
const GAP_CELLS: usize = 3;
/// A longer heading, or a longer cell, is broken into lines between its words.
const HEADING_CELLS: usize = 12;
const WIDEST_CELLS: usize = 28;
/// The total width of the columns that name the rows.
const NAME_CELLS: usize = 46;

impl Sheet {
    /// Columns that do not fit go on in a further table, which repeats those that name the rows.
    pub fn latex(&self) -> String {
        let texts = self.texts();
        let is_text = |column: &usize| self.rows.iter().all(|row| matches!(row[*column], Cell::Text(_)));
        let named = (0..self.columns.len()).find(|column| !is_text(column)).unwrap_or(self.columns.len());
        let names: Vec<usize> = (0..named).collect();
        // A column is as wide as its longest word, so that no name is broken.
        let width = |column: usize| {
            let name_cells = || (NAME_CELLS / named).clamp(HEADING_CELLS, WIDEST_CELLS);
            let most = if column < named { name_cells() } else { WIDEST_CELLS };
            let cells = texts[1..].iter().map(|row| text::width(&row[column]).min(most));
            let words = texts.iter().flat_map(|row| row[column].split(' ')).map(text::width);
            cells.chain(words).chain([text::width(&texts[0][column]).min(HEADING_CELLS)]).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..self.columns.len()).map(width).collect();
        let room =
            |columns: &[usize]| columns.iter().map(|column| widths[*column] + GAP_CELLS).sum::<usize>();
        let (mut pieces, mut piece) = (Vec::new(), names.clone());
        for column in names.len()..widths.len() {
            if piece.len() > names.len() && room(&piece) + room(&[column]) > PAGE_CELLS {
                pieces.push(std::mem::replace(&mut piece, names.clone()));
            }
            piece.push(column);
        }
        pieces.push(piece);
        let table = |(at, columns): (usize, &Vec<usize>)| {
            let caption = match at {
                0 => [vec![format!("{}.", self.title)], self.all_notes()].concat().join(" "),
                _ => format!("{}, continued.", self.title),
            };
            let sides: String =
                columns.iter().map(|column| if self.is_numeric(*column) { 'r' } else { 'l' }).collect();
            let rows: Vec<String> = texts
                .iter()
                .map(|cells| row(columns.iter().map(|at| (cells[*at].as_str(), widths[*at]))))
                .collect();
            format!(
                "\\begin{{table}}\n\\centering\n\\caption{{{}}}\n\\footnotesize\n\\begin{{tabular}}{{{sides}}}\n\\toprule\n{}\\midrule\n{}\
                 \\bottomrule\n\\end{{tabular}}\n\\end{{table}}\n",
                escaped(&caption),
                rows[0],
                rows[1..].concat()
            )
        };
        pieces.iter().enumerate().map(table).join("\n")
    }
}

/// Each cell comes with its column's width.
fn row<'a>(cells: impl Iterator<Item = (&'a str, usize)>) -> String {
    let cell = |(cell, width): (&str, usize)| {
        if text::width(cell) <= width {
            return escaped(cell);
        }
        let mut lines: Vec<String> = Vec::new();
        for word in cell.split(' ') {
            match lines.last_mut().filter(|line| text::width(line) + 1 + text::width(word) <= width) {
                Some(line) => *line += &format!(" {word}"),
                None => lines.push(word.to_owned()),
            }
        }
        format!("\\shortstack[l]{{{}}}", lines.iter().map(|line| guarded(escaped(line))).join("\\\\"))
    };
    guarded(cells.map(cell).join(" & ")) + " \\\\\n"
}

/// Braces keep a line's first bracket or star from being read as part of the line break before it.
fn guarded(line: String) -> String {
    if line.starts_with(['[', '*', '(']) { format!("{{}}{line}") } else { line }
}

fn escaped(text: &str) -> String {
    let escape = |character: char| match character {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{character}"),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        '±' => "$\\pm$".into(),
        '\n' => " ".into(),
        other => other.into(),
    };
    text::visible(text).chars().map(escape).collect()
}
