//! A table of results, and its forms for a terminal, a spreadsheet and a paper.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Line, span};
use crate::config::Tone;
use crate::stats::Estimate;
use crate::text;
use crate::workspace::Measure;

#[derive(Clone, Debug, Default)]
pub struct Sheet {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Cell {
    Text(String),
    Count(usize),
    Number(Option<f64>),
    /// With the reason for which it would be undefined.
    Figure(Option<Estimate>, &'static str),
}

pub fn estimate(estimate: Option<Estimate>) -> String {
    match estimate {
        Some(Estimate { value, low: Some(low), high: Some(high) }) => {
            format!("{value:.4} [{low:.3}, {high:.3}]")
        }
        Some(Estimate { value, .. }) => format!("{value:.4} [no interval]"),
        None => "undefined".to_owned(),
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

impl Cell {
    pub fn of(measure: &Measure) -> Self {
        Self::Figure(measure.estimate, measure.why_undefined)
    }

    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text::one_line(text, 200),
            Self::Count(count) => count.to_string(),
            Self::Number(Some(tiny)) if *tiny > 0.0 && *tiny < 0.00005 => format!("{tiny:.1e}"),
            Self::Number(number) => {
                number.map_or_else(|| "undefined".to_owned(), |number| format!("{number:.4}"))
            }
            Self::Figure(figure, _) => estimate(*figure),
        }
    }
}

impl Sheet {
    pub fn new<T: Into<String>>(title: impl Into<String>, columns: impl IntoIterator<Item = T>) -> Self {
        Self {
            title: title.into(),
            columns: columns.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    pub fn with(
        mut self,
        rows: impl IntoIterator<Item = Vec<Cell>>,
        notes: impl IntoIterator<Item = String>,
    ) -> Self {
        self.rows.extend(rows);
        self.notes.extend(notes);
        self
    }

    /// The notes, after the reason for each kind of undefined figure.
    pub fn all_notes(&self) -> Vec<String> {
        let reason = |(cell, column): (&Cell, &String)| match cell {
            Cell::Figure(None, why) => Some(format!("Undefined under {column}: {why}.")),
            _ => None,
        };
        let reasons: BTreeSet<String> =
            self.rows.iter().flat_map(|row| row.iter().zip(&self.columns)).filter_map(reason).collect();
        reasons.into_iter().chain(self.notes.iter().cloned()).collect()
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Cell::Count(_) | Cell::Number(_)))
    }

    /// The header, then each row.
    pub(super) fn texts(&self) -> Vec<Vec<String>> {
        let header = self.columns.iter().map(|name| text::one_line(name, 200)).collect();
        [header].into_iter().chain(self.rows.iter().map(|row| row.iter().map(Cell::text).collect())).collect()
    }

    /// The header and a line for each row, lined up, with a span for each cell.
    pub fn lines(&self) -> Vec<Line> {
        let texts = self.texts();
        let layout = |column: usize| {
            (texts.iter().map(|row| text::width(&row[column])).max().unwrap_or(0), self.is_numeric(column))
        };
        let layouts: Vec<(usize, bool)> = (0..self.columns.len()).map(layout).collect();
        let line = |(at, row): (usize, &Vec<String>)| {
            let cell = |(cell, (width, is_numeric)): (&String, &(usize, bool))| {
                let gap = " ".repeat(width - text::width(cell));
                let tone = if at == 0 { Tone::Muted } else { Tone::Text };
                span(tone, if *is_numeric { format!("{gap}{cell}  ") } else { format!("{cell}{gap}  ") })
            };
            row.iter().zip(&layouts).map(cell).collect()
        };
        texts.iter().enumerate().map(line).collect()
    }

    /// A figure takes three columns, and every number keeps all its digits.
    pub fn csv(&self) -> Result<String> {
        let has_bounds = |column: usize| self.rows.iter().any(|row| matches!(row[column], Cell::Figure(..)));
        let has_bounds: Vec<bool> = (0..self.columns.len()).map(has_bounds).collect();
        let mut writer = csv::Writer::from_writer(Vec::new());
        let mut write = |cells: Vec<[String; 3]>| {
            let kept =
                cells.iter().zip(&has_bounds).flat_map(|(cell, all)| &cell[..if *all { 3 } else { 1 }]);
            writer.write_record(kept.map(|cell| text::guard_cell(cell)))
        };
        write(
            self.columns.iter().map(|name| ["", " low", " high"].map(|end| format!("{name}{end}"))).collect(),
        )?;
        let digits = |number: Option<f64>| number.map(|number| number.to_string()).unwrap_or_default();
        let spread = |cell: &Cell| match cell {
            Cell::Figure(Some(Estimate { value, low, high }), _) => [Some(*value), *low, *high].map(digits),
            Cell::Figure(None, _) => Default::default(),
            Cell::Number(number) => [*number, None, None].map(digits),
            Cell::Text(text) => [text.clone(), String::new(), String::new()],
            Cell::Count(count) => [count.to_string(), String::new(), String::new()],
        };
        self.rows.iter().try_for_each(|row| write(row.iter().map(spread).collect()))?;
        Ok(String::from_utf8(writer.into_inner()?)?)
    }

    pub fn markdown(&self) -> String {
        let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut rows: Vec<String> = self
            .texts()
            .iter()
            .map(|cells| row(cells.iter().map(|cell| markdown_text(cell)).collect()))
            .collect();
        let rule = |column| if self.is_numeric(column) { "--:" } else { "---" }.to_owned();
        rows.insert(1, row((0..self.columns.len()).map(rule).collect()));
        let notes: String =
            self.all_notes().iter().map(|note| format!("\n{}\n", markdown_text(note))).collect();
        format!("**{}**\n\n{}{notes}", markdown_text(&self.title), rows.concat())
    }
}

/// One line that no renderer takes as markup or as a link.
pub fn markdown_text(text: &str) -> String {
    let text = text::visible(text).replace('\n', " ");
    let mut escaped = String::new();
    let mut previous = ' ';
    for (at, character) in text.char_indices() {
        let next = text[at + character.len_utf8()..].chars().next().unwrap_or(' ');
        let is_markup = match character {
            '_' => !(previous.is_alphanumeric() && next.is_alphanumeric()),
            '(' | '[' | ':' if previous == ']' => true,
            ':' => next == '/',
            '.' => text[..at].ends_with("www"),
            other => "\\`*<>|&~$#!@".contains(other),
        };
        escaped.extend(is_markup.then_some('\\').into_iter().chain([character]));
        previous = character;
    }
    escaped
}
