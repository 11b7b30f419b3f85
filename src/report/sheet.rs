//! Holds a table of results, and writes it for a terminal, as CSV and as Markdown.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::{Line, numbers, span};
use crate::analysis::Measure;
use crate::config::Tone;
use crate::stats::Estimate;
use crate::text;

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
    Figure(Box<Measure>),
    /// A text for readers, and its numbers for CSV. Each number gets a CSV column, named by the cell's column
    /// plus the given suffix. A suffix that starts with a capital is the whole name.
    Numbers(String, Vec<(&'static str, Option<f64>)>),
    Empty,
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

impl Cell {
    pub fn of(measure: &Measure) -> Self {
        Self::Figure(Box::new(measure.clone()))
    }

    pub fn figure(estimate: Option<Estimate>, why_undefined: &str) -> Self {
        Self::of(&Measure { estimate, why_undefined: why_undefined.to_owned(), ..Measure::default() })
    }

    /// Adds the unweighted value to a figure.
    pub fn beside(self, plain: Option<f64>) -> Self {
        match self {
            Self::Figure(measure) => Self::Figure(Box::new(Measure { plain, ..*measure })),
            other => other,
        }
    }

    pub fn counts<const N: usize>(names: [&'static str; N], counts: [usize; N], between: &str) -> Self {
        let text = counts.map(|count| count.to_string()).join(between);
        Self::Numbers(text, names.into_iter().zip(counts.map(|count| Some(count as f64))).collect())
    }

    /// The cell's CSV values, each with its column's suffix. Numbers keep all their digits.
    fn parts(&self) -> Vec<(&'static str, String)> {
        let numbers = match self {
            Self::Text(text) => return vec![("", text::guard_cell(text).to_string())],
            Self::Empty => Vec::new(),
            Self::Count(count) => vec![("", Some(*count as f64))],
            Self::Number(number) => vec![("", *number)],
            Self::Numbers(_, numbers) => numbers.clone(),
            Self::Figure(measure) => {
                let [value, low, high] =
                    measure.estimate.map_or([None; 3], |found| [Some(found.value), found.low, found.high]);
                let plain = measure.plain.map(|plain| (" plain", Some(plain)));
                [("", value), (" low", low), (" high", high)].into_iter().chain(plain).collect()
            }
        };
        let written = |number: Option<f64>| number.map(|number| number.to_string()).unwrap_or_default();
        numbers.into_iter().map(|(name, number)| (name, written(number))).collect()
    }

    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text::one_line(text, 200),
            Self::Count(count) => count.to_string(),
            Self::Number(Some(tiny)) if *tiny > 0.0 && *tiny < 0.00005 => format!("{tiny:.1e}"),
            Self::Number(number) => {
                number.map_or_else(|| "undefined".to_owned(), |number| format!("{number:.4}"))
            }
            Self::Figure(measure) => {
                let plain = measure.plain.map(|plain| format!(" (plain {plain:.4})"));
                numbers::estimate(measure.estimate) + &plain.unwrap_or_default()
            }
            Self::Numbers(text, _) => text.clone(),
            Self::Empty => String::new(),
        }
    }
}

impl Sheet {
    pub fn new<T: Into<String>>(title: impl Into<String>, columns: impl IntoIterator<Item = T>) -> Self {
        let columns = columns.into_iter().map(Into::into).collect();
        Self { title: title.into(), columns, ..Self::default() }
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
        // Reasons that differ in a count alone, as from group to group, are given once.
        let mut reasons: BTreeMap<String, (BTreeSet<usize>, BTreeSet<&str>)> = BTreeMap::new();
        for (column, cell) in self.rows.iter().flat_map(|row| row.iter().enumerate()) {
            if let Cell::Figure(measure) = cell
                && measure.estimate.is_none()
            {
                let why = &measure.why_undefined;
                let key = why.replace(|letter: char| letter.is_ascii_digit() || letter == 's', "");
                let (columns, wordings) = reasons.entry(key).or_default();
                columns.insert(column);
                wordings.insert(why);
            }
        }
        let note = |(columns, wordings): (BTreeSet<usize>, BTreeSet<&str>)| {
            let columns = columns.into_iter().map(|column| &self.columns[column]).join(", ");
            let more = if wordings.len() > 1 { ", and the like" } else { "" };
            format!("Undefined under {columns}: {}{more}.", wordings.first().unwrap_or(&""))
        };
        reasons.into_values().map(note).chain(self.notes.iter().cloned()).collect()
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

    /// Each number has a column of its own.
    pub fn csv(&self) -> Result<String> {
        let rows: Vec<Vec<_>> = self.rows.iter().map(|row| row.iter().map(Cell::parts).collect()).collect();
        let mut columns: Vec<(usize, &str)> = Vec::new();
        for column in 0..self.columns.len() {
            match rows.iter().map(|row| &row[column]).max_by_key(|parts| parts.len()) {
                Some(parts) if !parts.is_empty() => {
                    columns.extend(parts.iter().map(|(name, _)| (column, *name)))
                }
                _ => columns.push((column, "")),
            }
        }
        let mut writer = csv::Writer::from_writer(Vec::new());
        let heading = |(column, part): &(usize, &str)| {
            let name = if part.starts_with(char::is_uppercase) { "" } else { &self.columns[*column] };
            text::guard_cell(&format!("{name}{part}")).to_string()
        };
        writer.write_record(columns.iter().map(heading))?;
        for row in &rows {
            let cell = |(column, part): &(usize, &str)| {
                row[*column].iter().find(|(name, _)| name == part).map_or("", |(_, cell)| cell)
            };
            writer.write_record(columns.iter().map(cell))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }

    pub fn markdown(&self) -> String {
        let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let escaped = |cells: &Vec<String>| row(cells.iter().map(|cell| markdown_text(cell)).collect());
        let mut rows: Vec<String> = self.texts().iter().map(escaped).collect();
        let rule = |column| if self.is_numeric(column) { "--:" } else { "---" }.to_owned();
        rows.insert(1, row((0..self.columns.len()).map(rule).collect()));
        let notes: String =
            self.all_notes().iter().map(|note| format!("\n{}\n", markdown_text(note))).collect();
        format!("**{}**\n\n{}{notes}", markdown_text(&self.title), rows.concat())
    }
}

/// Escapes text into one line that no Markdown renderer takes as markup or as a link.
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
