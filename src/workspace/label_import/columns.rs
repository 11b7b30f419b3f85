//! Where each thing is in a row.

use anyhow::{Result, anyhow, bail};

use super::words::{self, Words};
use super::{TableOptions, cell};
use crate::ingest::Table;
use crate::labels;
use crate::model::{Field, FieldKind, NO, Scheme};
use crate::text;

pub struct Columns {
    pub key: Vec<(String, usize)>,
    pub rater: Option<usize>,
    pub kind: Option<usize>,
    pub blind: Option<usize>,
    pub queue: Option<usize>,
    pub seconds: Option<usize>,
    pub blind_answers: Option<usize>,
    pub saw: Option<usize>,
    pub fields: Vec<(Field, usize)>,
    /// `labels export` wrote the table, so its spaces and letter case are meant.
    pub is_export: bool,
}

pub fn key_names(options: &TableOptions) -> Vec<String> {
    match options.key.as_slice() {
        [] => vec![column_for(options, "run").to_owned()],
        names => names.to_vec(),
    }
}

fn column_for<'a>(options: &'a TableOptions, name: &'a str) -> &'a str {
    options.map.iter().find(|(to, _)| to == name).map_or(name, |(_, column)| column)
}

impl Columns {
    pub fn find(table: &Table, scheme: &Scheme, options: &TableOptions) -> Result<Self> {
        let find = |name: &str| table.column(name).map_err(anyhow::Error::msg);
        let require = |name: &str| {
            let hint = || text::suggestion(name, table.columns.iter().map(|column| column.trim()));
            find(name)?.ok_or_else(|| anyhow!("there is no column `{name}`: {}", hint()))
        };
        for (_, column) in &options.map {
            require(column)?;
        }
        // A column that is mapped to one thing does not also mean what its name says.
        let own = |name: &str| {
            let column = column_for(options, name);
            let is_taken = column == name
                && options.map.iter().any(|(to, from)| to != name && from.eq_ignore_ascii_case(name));
            if is_taken { Ok(None) } else { find(column) }
        };
        let is_export = find("run_name")?.is_some() && find("blind")?.is_some();
        // In anyone else's table, `seconds` is more likely the length of the run.
        let exported = |name: &str| if is_export { own(name) } else { Ok(None) };
        let mut columns = Self {
            key: Vec::new(),
            rater: own("rater")?.or(own("annotator")?),
            kind: own("kind")?,
            blind: own("blind")?,
            queue: own("queue")?,
            seconds: exported("seconds")?,
            blind_answers: exported("blind_answers")?,
            saw: exported("saw")?,
            fields: Vec::new(),
            is_export,
        };
        for name in key_names(options) {
            let key = if options.key.is_empty() { "run" } else { &name };
            columns.key.push((key.to_owned(), require(&name)?));
        }
        for field in scheme.all_fields() {
            let mut column = own(&field.name)?;
            for name in words::opposite_names(field).iter().filter(|name| scheme.field(name).is_none()) {
                column = if column.is_some() { column } else { own(name)? };
            }
            columns.fields.extend(column.map(|column| (field.clone(), column)));
        }
        if columns.fields.is_empty() {
            let fields: Vec<&str> = scheme.fields.iter().map(|field| field.name.as_str()).collect();
            bail!(
                "no column is named after a field ({}): name one with --map FIELD=COLUMN",
                fields.join(", ")
            );
        }
        Ok(columns)
    }

    pub fn has_answer(&self, cells: &[String]) -> bool {
        self.fields.iter().any(|(_, column)| !cell(cells, *column).is_empty())
    }

    /// The steps on which an exported row was given.
    pub fn saw(&self, cells: &[String]) -> Result<Option<crate::model::Saw>> {
        self.saw.map(|column| cell(cells, column)).filter(|text| !text.is_empty()).map(str::parse).transpose()
    }

    pub fn key_of(&self, cells: &[String]) -> Vec<String> {
        self.key.iter().map(|(_, column)| cell(cells, *column).to_owned()).collect()
    }

    /// Tables write -1 for "no step", or 0 in a row that saw no violation.
    pub fn is_no_step(&self, cells: &[String], field: &Field, column: usize, words: &Words) -> bool {
        let parent_says_no = |(other, at): &(Field, usize)| {
            field.parent.as_ref() == Some(&other.name)
                && words.translate(other, cell(cells, *at)).is_ok_and(|word| other.yes_no(word) == Some(NO))
        };
        match labels::whole_number(cell(cells, column)).filter(|_| field.kind == FieldKind::Step) {
            Some(0) => self.fields.iter().any(parent_says_no),
            number => number == Some(-1),
        }
    }

    pub fn used(&self) -> Vec<usize> {
        let keys = self.key.iter().map(|(_, column)| *column);
        keys.chain(self.fields.iter().map(|(_, column)| *column))
            .chain(
                [self.rater, self.kind, self.blind, self.queue, self.seconds, self.blind_answers, self.saw]
                    .into_iter()
                    .flatten(),
            )
            .collect()
    }

    pub fn ignored(&self, table: &Table) -> Vec<String> {
        let used = self.used();
        let unused = table.columns.iter().enumerate().filter(|(at, _)| !used.contains(at));
        unused
            .map(|(_, name)| name.trim().to_owned())
            .filter(|name| !name.is_empty() && name != "run_name")
            .collect()
    }

    /// A 0 suggests that every step in the table is off by one.
    pub fn doubtful_step(
        &self,
        table: &Table,
        words: &Words,
        options: &TableOptions,
    ) -> Option<(usize, String)> {
        let mut steps = self
            .fields
            .iter()
            .filter(|(field, _)| field.kind == FieldKind::Step && options.step_base.is_none());
        steps.find_map(|(field, column)| {
            let is_zero = |cells: &[String]| {
                labels::whole_number(cell(cells, *column)) == Some(0)
                    && !self.is_no_step(cells, field, *column, words)
            };
            let (line, _) = table.rows.iter().find(|(_, cells)| is_zero(cells))?;
            let advice = "say how this table counts with --step-base 0 or 1";
            Some((*line, format!("{} is 0, but steps count from 1: {advice}", field.name)))
        })
    }
}
