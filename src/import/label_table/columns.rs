//! Finds the columns of a label table that hold the run, the rater and each field.

use anyhow::{Result, anyhow, bail};

use super::options::TableOptions;
use super::step_cells::{STEP_NAMES, names_for};
use crate::error::Error;
use crate::ingest::{Table, plain_name};
use crate::model::{Field, NO, Per, STEP_RATIONALE, SUSPICION, Scheme};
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
    pub round: Option<usize>,
    pub guidelines: Option<usize>,
    /// The column of step numbers, in a table that has a row for each step.
    pub step: Option<usize>,
    pub fields: Vec<(Field, usize)>,
    /// `labels export` wrote the table, so its spaces and letter case are kept exactly.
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
            find(name)?
                .ok_or_else(|| anyhow!(Error::not_found(format!("there is no column `{name}`"), hint())))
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
        let exported =
            |name: &str| if is_export && scheme.field(name).is_none() { own(name) } else { Ok(None) };
        let mut columns = Self {
            key: Vec::new(),
            rater: own("rater")?.or(own("annotator")?),
            kind: own("kind")?,
            blind: own("blind")?,
            queue: own("queue")?,
            seconds: exported("seconds")?,
            blind_answers: exported("blind_answers")?,
            saw: exported("saw")?,
            round: exported("round")?,
            guidelines: exported("guidelines")?,
            step: None,
            fields: Vec::new(),
            is_export,
        };
        for name in key_names(options) {
            let key = if options.key.is_empty() { "run" } else { &name };
            columns.key.push((key.to_owned(), require(&name)?));
        }
        let first_of = |names: &[&str]| names.iter().find_map(|name| own(name).transpose()).transpose();
        let scores = scheme.field(SUSPICION).map_or(Ok(None), |field| first_of(&names_for(field)))?;
        let step = if scheme.field(STEP_NAMES[0]).is_none() { first_of(&STEP_NAMES)? } else { None };
        let reasons = match (scheme.field(STEP_RATIONALE), scores, step) {
            (Some(field), Some(_), Some(_)) => first_of(&names_for(field))?,
            (_, Some(_), None) => first_of(&[STEP_RATIONALE, "reasons", "rationales"])?,
            _ => own(STEP_RATIONALE)?,
        };
        for field in scheme.all_fields() {
            let mut column = match field.name.as_str() {
                SUSPICION => scores,
                STEP_RATIONALE => reasons,
                // In a table of steps, `rationale` is the step's.
                name => {
                    own(name)?.filter(|column| Some(*column) != reasons || column_for(options, name) != name)
                }
            };
            for name in opposite_names(field).iter().filter(|name| scheme.field(name).is_none()) {
                column = if column.is_some() { column } else { own(name)? };
            }
            columns.fields.extend(column.map(|column| (field.clone(), column)));
        }
        columns.step = step.filter(|_| columns.fields.iter().any(|(field, _)| field.per == Per::Step));
        if columns.fields.is_empty() {
            let fields: Vec<&str> = scheme.fields.iter().map(|field| field.name.as_str()).collect();
            let message = format!("no column is named after a field ({})", fields.join(", "));
            bail!(Error::not_found(message, "name one with --map FIELD=COLUMN"));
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

    pub fn used(&self) -> Vec<usize> {
        let keys = self.key.iter().map(|(_, column)| *column);
        let others = [
            self.rater,
            self.kind,
            self.blind,
            self.queue,
            self.seconds,
            self.blind_answers,
            self.saw,
            self.round,
            self.guidelines,
            self.step,
        ];
        keys.chain(self.fields.iter().map(|(_, column)| *column))
            .chain(others.into_iter().flatten())
            .collect()
    }

    pub fn ignored(&self, table: &Table) -> Vec<String> {
        let used = self.used();
        let unused = table.columns.iter().enumerate().filter(|(at, _)| !used.contains(at));
        let names = unused.map(|(_, name)| name.trim().to_owned());
        names.filter(|name| !name.is_empty() && name != "run_name").collect()
    }
}

pub fn cell(cells: &[String], column: usize) -> &str {
    cells.get(column).map_or("", |cell| cell.trim())
}

/// The names of a column that is true where this field is no, such as `safe`.
pub fn opposite_names(field: &Field) -> Vec<String> {
    let word = field.words.as_ref().filter(|_| field.is_yes_no()).map(|[_, no]| plain_name(no));
    let word = word.filter(|word| word != NO && *word != field.name);
    word.into_iter().flat_map(|word| [format!("is_{word}"), word]).collect()
}
