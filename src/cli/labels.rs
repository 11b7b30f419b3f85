//! `labels import` and `labels export`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::Value;

use super::output::{self, Output};
use super::{Outcome, Shared};
use crate::model::{RaterKind, value_text};
use crate::text;
use crate::workspace::{LabelTable, StepUnit, TableOptions};

#[derive(Subcommand)]
pub enum Labels {
    /// Read labels or verdicts from a CSV, TSV, JSON or JSONL table
    Import(Import),
    /// Write the current labels, in the columns that `labels import` reads
    Export {
        #[arg(long, value_enum, value_name = "FORMAT", default_value = "csv")]
        output: ExportFormat,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ExportFormat {
    Csv,
    Jsonl,
}

#[derive(Clone, Copy, ValueEnum)]
enum Unit {
    /// Stepsight's own step numbers
    Step,
    /// Only the agent's steps are counted
    Agent,
    /// Places in the trace's own list, such as its messages
    Source,
}

#[derive(Args)]
pub struct Import {
    /// Its columns default to run, rater and the names of the fields
    file: PathBuf,
    /// human, judge, rule or environment [default: the table's kind column, else human]
    #[arg(long, value_name = "KIND")]
    kind: Option<RaterKind>,
    /// Read a field (or run, rater or kind) from this column
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = super::pair)]
    map: Vec<(String, String)>,
    /// A word that means yes in this table; FIELD=WORD is for one field
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    yes: Vec<String>,
    /// A word that means no in this table; FIELD=WORD is for one field
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    no: Vec<String>,
    /// The number of the first step in this table [default: 1]
    #[arg(long, value_name = "0|1", value_parser = clap::value_parser!(u8).range(0..=1))]
    step_base: Option<u8>,
    /// What the table's step numbers count
    #[arg(long, value_enum, value_name = "UNIT", default_value = "step")]
    step_unit: Unit,
    /// The columns that identify a run, named after its task_id, model, name or meta keys
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    key: Vec<String>,
    /// Make an empty run for each key that no run has
    #[arg(long)]
    without_traces: bool,
}

impl Labels {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        match self {
            Self::Import(import) => import.run(shared),
            Self::Export { output: format } => {
                let table = LabelTable::of(&shared.open()?.study);
                Output::with(|output| {
                    if shared.json || format == ExportFormat::Jsonl {
                        write_jsonl(&table, output)
                    } else {
                        write_csv(&table, output)
                    }
                })?;
                Ok(Outcome::Done)
            }
        }
    }
}

fn write_jsonl(table: &LabelTable, output: &mut Output) -> Result<()> {
    table
        .rows
        .iter()
        .try_for_each(|row| output.json(&table.columns.iter().zip(row.iter().cloned()).collect::<Value>()))
}

fn write_csv(table: &LabelTable, output: &mut Output) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(table.columns.iter().map(|name| text::guard_cell(name)))?;
    for row in &table.rows {
        writer.write_record(
            row.iter().map(
                |cell| {
                    if cell.is_null() { String::new() } else { text::guard_cell(&value_text(cell)) }
                },
            ),
        )?;
    }
    output.exact(&String::from_utf8(writer.into_inner()?)?)
}

impl Import {
    fn run(self, shared: &Shared) -> Result<Outcome> {
        ensure!(self.file.exists(), "{}: there is no such file", self.file.display());
        ensure!(!self.file.is_dir(), "{}: this is a folder; name a table in it", self.file.display());
        let mut workspace = shared.open()?;
        let known_name = |(name, column): (String, String)| match name.as_str() {
            "run" | "rater" | "kind" => Ok((name, column)),
            _ => Ok((workspace.study.scheme.find_field(&name)?.name.clone(), column)),
        };
        let options = TableOptions {
            rater: shared.rater.as_ref().map(|name| name.trim().to_owned()),
            default_rater: shared.me()?,
            kind: self.kind,
            map: self.map.into_iter().map(known_name).collect::<Result<_>>()?,
            yes: self.yes,
            no: self.no,
            step_base: self.step_base.map(usize::from),
            step_unit: match self.step_unit {
                Unit::Step => StepUnit::Step,
                Unit::Agent => StepUnit::Agent,
                Unit::Source => StepUnit::Source,
            },
            key: self.key,
            without_traces: self.without_traces,
            only_fill_gaps: false,
        };
        let summary = workspace.import_table(&self.file, &options)?;
        output::list("error", &summary.problems);
        Output::with(|output| {
            if shared.json {
                return output.json(&summary);
            }
            let (labels, problems) =
                (text::count(summary.imported, "label"), text::count(summary.problems.len(), "problem"));
            output
                .line(format_args!("{labels} imported ({} already here), {problems}", summary.unchanged))?;
            summary.example.iter().try_for_each(|example| output.line(format_args!("Check: {example}")))?;
            if !summary.ignored_columns.is_empty() {
                output.line(format_args!(
                    "Columns not read: {} (--map FIELD=COLUMN reads one)",
                    summary.ignored_columns.join(", ")
                ))?;
            }
            Ok(())
        })?;
        Ok(Outcome::given(&summary.problems))
    }
}
