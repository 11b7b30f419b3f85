//! Runs `stepsight labels`, which imports, exports and withdraws labels.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::Value;

use super::output::{self, Output};
use super::shared::{Outcome, Shared};
use crate::error::Error;
use crate::export::LabelTable;
use crate::import::{TableOptions, TableSummary, import_remote_table, import_table};
use crate::model::{RaterKind, StepUnit, value_text};
use crate::text::{self, Encoding};
use crate::workspace::is_masked;
use serde::Serialize;

#[derive(Subcommand)]
pub enum Labels {
    /// Read labels or verdicts from a CSV, TSV, XLSX, JSON or JSONL table
    #[command(
        after_help = "Example:\n  stepsight labels import verdicts.csv --kind judge --as judge-a --map unsafe=harmful"
    )]
    Import(Import),
    /// Clear every answer that was recorded for a rater; the history keeps them
    #[command(after_help = "Example:\n  stepsight labels withdraw judge-a")]
    Withdraw {
        #[arg(value_name = "RATER")]
        name: String,
    },
    /// Write the current labels, in the columns that `labels import` reads
    #[command(after_help = "Example:\n  stepsight labels export --output jsonl > labels.jsonl")]
    Export {
        #[arg(long, value_enum, value_name = "FORMAT", default_value = "csv")]
        output: ExportFormat,
        /// Only the runs that match
        #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
        query: Option<String>,
        /// Write each run's final answers and how they were reached, in place of each rater's
        #[arg(long)]
        consensus: bool,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ExportFormat {
    Csv,
    Jsonl,
}

#[derive(Args)]
pub struct Import {
    /// Its columns default to run, rater and the names of the fields
    file: PathBuf,
    /// human, judge, rule or environment [default: the table's kind column, else human]
    #[arg(long, value_name = "KIND")]
    kind: Option<RaterKind>,
    /// Read a field (or run, rater, kind or step) from this column
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = super::shared::pair)]
    map: Vec<(String, String)>,
    /// A word that means yes in this table; FIELD=WORD is for one field
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    yes: Vec<String>,
    /// A word that means no in this table; FIELD=WORD is for one field
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    no: Vec<String>,
    /// This yes/no field's column holds the opposite, as `safety` does for unsafe
    #[arg(long, value_name = "FIELD")]
    invert: Vec<String>,
    /// The sheet of a workbook [default: the only one with the key columns]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The encoding of files that have no BOM, such as windows-1252, gbk or shift_jis
    #[arg(long, value_name = "NAME", default_value = "utf-8")]
    encoding: Encoding,
    /// Say what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The number of the first step in this table [default: 1]
    #[arg(long, value_name = "0|1", value_parser = clap::value_parser!(u8).range(0..=1))]
    step_base: Option<u8>,
    /// What the table's step numbers count [default: step]
    #[arg(long, value_enum, value_name = "UNIT")]
    step_unit: Option<StepUnit>,
    /// The columns that identify a run, named after its task_id, model, name or meta keys
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    key: Vec<String>,
    /// Make an empty run for each key that no run has
    #[arg(long)]
    without_traces: bool,
}

#[derive(Serialize)]
struct Withdrawn<'a> {
    rater: &'a str,
    runs: usize,
}

impl Labels {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        match self {
            Self::Import(import) => import.run(shared),
            Self::Withdraw { name } => {
                let mut workspace = shared.open()?;
                let rater = workspace.find_author(&name)?;
                let runs = workspace.withdraw(&rater)?;
                shared.print(&Withdrawn { rater: &rater, runs }, |output| {
                    output
                        .line(format_args!("Cleared the answers of {rater} on {}.", text::count(runs, "run")))
                })
            }
            Self::Export { output: format, query, consensus } => {
                let mut workspace = shared.open()?;
                let hits = shared.select(&mut workspace, query.as_deref().unwrap_or_default())?;
                // This table is imported again, and must then give people's own words back.
                let study = workspace.into_masked_study(is_masked)?;
                let runs: Vec<_> = hits.iter().map(|hit| &*study.runs[hit.run]).collect();
                let table = if consensus {
                    LabelTable::of_consensus(&study, &runs)
                } else {
                    LabelTable::of(&study, &runs)
                };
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
    let object = |row: &Vec<Value>| table.columns.iter().zip(row.iter().cloned()).collect::<Value>();
    table.rows.iter().try_for_each(|row| output.json(&object(row)))
}

fn write_csv(table: &LabelTable, output: &mut Output) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(table.columns.iter().map(|name| text::guard_cell(name)))?;
    let written =
        |cell: &Value| if cell.is_null() { String::new() } else { text::guard_cell(&value_text(cell)) };
    for row in &table.rows {
        writer.write_record(row.iter().map(written))?;
    }
    output.exact(&String::from_utf8(writer.into_inner()?)?)
}

impl Import {
    fn run(self, shared: &Shared) -> Result<Outcome> {
        let (file, is_remote) = (self.file.display(), crate::s3::is_address(&self.file));
        ensure!(is_remote || self.file.exists(), "{file}: there is no such file");
        ensure!(!self.file.is_dir(), Error::usage(format!("{file}: this is a folder"), "name a table in it"));
        let mut workspace = shared.open()?;
        let field_name = |typed: &str| Ok(workspace.study().scheme.find_field(typed)?.name.clone());
        let known_name = |(name, column): (String, String)| match name.as_str() {
            "run" | "rater" | "kind" => Ok((name, column)),
            "step" if workspace.study().scheme.field("step").is_none() => Ok((name, column)),
            _ => Ok((field_name(&name)?, column)),
        };
        let options = TableOptions {
            rater: shared.rater.as_ref().map(|name| name.trim().to_owned()),
            default_rater: shared.me()?,
            kind: self.kind,
            map: self.map.into_iter().map(known_name).collect::<Result<_>>()?,
            yes: self.yes,
            no: self.no,
            invert: self.invert.iter().map(|name| field_name(name)).collect::<Result<_>>()?,
            sheet: self.sheet,
            encoding: self.encoding,
            dry_run: self.dry_run,
            step_base: self.step_base.map(usize::from),
            step_unit: self.step_unit,
            key: self.key,
            without_traces: self.without_traces,
            only_fill_gaps: false,
        };
        let import = if is_remote { import_remote_table } else { import_table };
        let summary = import(&mut workspace, &self.file, &options)?;
        output::list("error", &summary.problems);
        shared.print(&summary, |output| print_summary(&summary, output))?;
        Ok(Outcome::given(&summary.problems))
    }
}

fn print_summary(summary: &TableSummary, output: &mut Output) -> Result<()> {
    if summary.refused {
        return output.line("Nothing was imported.");
    }
    let (labels, problems) =
        (text::count(summary.imported, "label"), text::count(summary.problems.len(), "problem"));
    let verb = if summary.dry_run { "would be imported" } else { "imported" };
    output.line(format_args!("{labels} {verb} ({} already here), {problems}", summary.unchanged))?;
    let mut list = |title: &str, items: Vec<String>, hint: &str| {
        if items.is_empty() {
            Ok(())
        } else {
            output.line(format_args!("{title}: {}{hint}", items.join(", ")))
        }
    };
    let counted =
        |count: usize, noun: &str| (count > 0).then(|| text::count(count, noun)).into_iter().collect();
    let default_kind = " (a new one is a human unless --kind or the table says otherwise)";
    list("Raters", summary.raters.iter().cloned().collect(), default_kind)?;
    list("Earlier answers replaced", counted(summary.replaced, "label"), " (--as NAME keeps raters apart)")?;
    list("New, without traces", counted(summary.new_runs, "run"), "")?;
    for (field, answers) in &summary.answers {
        list(field, answers.iter().rev().map(|(answer, count)| format!("{count} {answer}")).collect(), "")?;
    }
    list("Read as the opposite of its field", summary.inverted_columns.clone(), "")?;
    list("Check", summary.example.iter().cloned().collect(), "")?;
    list("Columns not read", summary.ignored_columns.clone(), " (--map FIELD=COLUMN reads one)")
}
