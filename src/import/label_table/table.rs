//! Records the rows of a table as labels. The whole table is read before anything is written.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::columns::{self, Columns};
use super::keys::RunFinder;
use super::options::TableOptions;
use super::rows::{Row, RowReader};
use super::step_cells::STEP_NAMES;
use super::step_rows::{self, ambiguous_numbers};
use super::words::Words;
use crate::error::Error;
use crate::import::admit::admit;
use crate::ingest::{self, Table};
use crate::labels::Edit;
use crate::model::{Label, Problem, Round, RunId, SCORE, SUSPICION};
use crate::workspace::{Author, Workspace};

#[derive(Debug, Default, Serialize)]
pub struct TableSummary {
    /// The rows that were accepted.
    pub imported: usize,
    /// The accepted rows that said nothing new.
    pub unchanged: usize,
    /// The accepted rows that changed an answer which their rater had given before.
    pub replaced: usize,
    /// The runs without traces that were made for accepted rows.
    pub new_runs: usize,
    pub raters: BTreeSet<String>,
    /// The table is unclear as a whole, so none of it was taken.
    pub refused: bool,
    pub dry_run: bool,
    /// How often each field got each answer, to show a column that was read the wrong way round.
    pub answers: BTreeMap<String, BTreeMap<String, usize>>,
    /// The columns that were read as the opposite of their field.
    pub inverted_columns: Vec<String>,
    pub problems: Vec<Problem>,
    pub ignored_columns: Vec<String>,
    /// How one step of the table was understood.
    pub example: Option<String>,
}

impl TableSummary {
    fn refusing(problems: Vec<Problem>, options: &TableOptions) -> Self {
        Self { problems, refused: true, dry_run: options.dry_run, ..Self::default() }
    }
}

/// Imports a table. A bad row is skipped, while a table that is ambiguous as a whole changes nothing.
pub fn import_table(workspace: &mut Workspace, path: &Path, options: &TableOptions) -> Result<TableSummary> {
    let refuse = |problems| Ok(TableSummary::refusing(problems, options));
    let keys = columns::key_names(options);
    let mut table = match ingest::read_table(path, &keys, options.sheet.as_deref(), options.encoding) {
        Ok(table) => table,
        Err(problems) => return refuse(problems),
    };
    let columns = match Columns::find(&table, &workspace.study().scheme, options) {
        Ok(columns) => columns,
        Err(error) => return refuse(vec![Problem::new(path, Some(table.header_line), error)]),
    };
    let uncalculated = drop_uncalculated_rows(&mut table, &columns, path);
    let words = Words::new(options, &table, &columns)?;
    let mut finder = RunFinder::new(workspace, &columns, options, path)?;
    let ambiguity = (words.ambiguity(&table, &columns))
        .or_else(|| words.ambiguous_step(&table, &columns, options))
        .or_else(|| finder.ambiguous_key(&table))
        .or_else(|| ambiguous_numbers(&table, &columns, options, |cells| finder.find(cells).ok()));
    if let Some((line, message)) = ambiguity {
        return refuse(vec![Problem::new(path, Some(line), message)]);
    }
    let mut summary = TableSummary {
        dry_run: options.dry_run,
        problems: uncalculated,
        ignored_columns: columns.ignored(&table),
        inverted_columns: words.inverted_columns(&table, &columns),
        ..TableSummary::default()
    };
    let mut reader = RowReader::new(workspace, options, &columns, &words, table.columns.len());
    let mut rows =
        distinct_rows(&table, &columns, path, &mut summary, |cells| reader.read(cells, &mut finder));
    if summary.refused {
        return refuse(summary.problems);
    }
    summary.example = reader.example;
    let new_runs = finder.new_runs(rows.iter().map(|row| row.run).collect());
    summary.new_runs = new_runs.len();
    workspace.mask_edits(rows.iter_mut().flat_map(|Row { run, author, edits, blind_edits }| {
        [(*run, &*author, edits), (*run, &*author, blind_edits)]
    }))?;

    let mut recordings = Vec::new();
    for row in rows {
        count_row(workspace, &row, &mut summary);
        let whole = workspace.label(row.run, &row.author.rater);
        let current =
            whole.and_then(|label| row.author.round.map_or(Some(label), |round| label.in_round(round)));
        let has_entry =
            |(field, _): &Edit| workspace.book().entry(row.run, &row.author.rater, field).is_some();
        let is_kept = options.only_fill_gaps && (whole.is_some() || row.edits.iter().any(has_entry));
        let changes = new_edits(current, &row.edits);
        if is_kept || changes.is_empty() {
            summary.unchanged += 1;
            continue;
        }
        let had_answer = |(field, _): &Edit| current.is_some_and(|label| label.answers.contains_key(field));
        summary.replaced += usize::from(changes.iter().any(had_answer));
        // The times of a label's entries add up, and the table has the total.
        let spent = current.map_or(0.0, |label| label.seconds);
        let seconds = row.author.seconds.map(|total| total - spent).filter(|more| *more > 0.0);
        let author = Author { seconds, ..row.author.clone() };
        if row.blind_edits.is_empty() {
            recordings.push((row.run, author, changes));
        } else {
            recordings.extend(Row { author, ..row }.in_order_given());
        }
    }
    if !options.dry_run {
        if !new_runs.is_empty() {
            admit(workspace, &new_runs, false)?;
            workspace.refresh()?;
        }
        workspace.record(recordings)?;
    }
    Ok(summary)
}

fn count_row(workspace: &Workspace, row: &Row, summary: &mut TableSummary) {
    summary.imported += 1;
    summary.raters.insert(row.author.rater.clone());
    for (name, answer) in &row.edits {
        let is_yes_no = workspace.study().scheme.field(name).is_some_and(|field| field.is_yes_no());
        if let Some(answer) = answer.as_ref().filter(|_| is_yes_no) {
            *summary.answers.entry(name.clone()).or_default().entry(answer.to_string()).or_default() += 1;
        }
    }
}

/// Drops each row that has a formula with no stored value in a column that is read.
fn drop_uncalculated_rows(table: &mut Table, columns: &Columns, path: &Path) -> Vec<Problem> {
    let used = columns.used();
    let cells =
        table.uncalculated.iter().filter(|cell| cell.line > table.header_line && used.contains(&cell.column));
    let lines: BTreeSet<usize> = cells.clone().map(|cell| cell.line).collect();
    let dropped = table.rows.iter().filter(|(line, _)| columns.step.is_some() && lines.contains(line));
    let owners: HashSet<_> = dropped.map(|(_, cells)| step_rows::owner(columns, cells)).collect();
    table
        .rows
        .retain(|(line, cells)| !lines.contains(line) && !owners.contains(&step_rows::owner(columns, cells)));
    cells.map(|cell| Problem::new(path, Some(cell.line), cell.message())).collect()
}

/// The edits that would change something.
fn new_edits(current: Option<&Label>, edits: &[Edit]) -> Vec<Edit> {
    let is_new =
        |(field, answer): &&Edit| current.and_then(|label| label.answers.get(field)) != answer.as_ref();
    edits.iter().filter(is_new).cloned().collect()
}

/// Reads the rows, without the answers that an earlier row gave. A contradiction refuses the table. Where each
/// step has a row, a rater's rows for a run become one, and a bad one costs them all: it may hold the highest score.
fn distinct_rows(
    table: &Table,
    columns: &Columns,
    path: &Path,
    summary: &mut TableSummary,
    mut read: impl FnMut(&[String]) -> Result<Option<Row>>,
) -> Vec<Row> {
    let has_steps = columns.step.is_some();
    let seems_to_have_steps = !has_steps && STEP_NAMES.iter().any(|name| table.column(name) != Ok(None));
    // For each run, rater and round: its first line, that row's index, and the answers so far.
    type Labeller = (RunId, String, Option<Round>);
    let mut seen: HashMap<Labeller, (usize, usize, Vec<Edit>)> = HashMap::new();
    let mut rows: Vec<(&[String], Row)> = Vec::new();
    let mut take = |line: usize, cells| {
        let Some(mut row) = read(cells)? else { return Ok(()) };
        let (first_line, first, earlier) = seen
            .entry((row.run, row.author.rater.clone(), row.author.round))
            .or_insert((line, rows.len(), Vec::new()));
        let mut first = rows.get_mut(*first).filter(|_| has_steps).map(|(_, first)| first);
        if let Some(first) = &mut first {
            step_rows::join_steps(first, &mut row).inspect_err(|_| summary.refused = true)?;
        }
        let contradicts = |(field, answer): &&Edit| {
            earlier.iter().any(|(other, before)| other == field && before != answer)
        };
        if let Some((field, _)) = row.edits.iter().find(contradicts) {
            summary.refused = true;
            let hint = if field == SCORE && seems_to_have_steps {
                format!("read a score for each step with --map {SUSPICION}={SCORE}")
            } else {
                "delete one, or name a column of raters with --map rater=COLUMN".to_owned()
            };
            let message =
                format!("line {first_line} gives `{}` another {field} for this run", row.author.rater);
            anyhow::bail!(Error::usage(message, hint));
        }
        row.edits.retain(|edit| !earlier.contains(edit));
        earlier.extend(row.edits.clone());
        match first {
            Some(first) => first.edits.append(&mut row.edits),
            None => rows.push((cells, row)),
        }
        Ok(())
    };
    let (mut problems, mut spoiled) = (Vec::new(), HashSet::new());
    for (line, cells) in &table.rows {
        match take(*line, cells) {
            Ok(()) => {}
            Err(error) if !has_steps => problems.push(Problem::new(path, Some(*line), error)),
            Err(error) if spoiled.insert(step_rows::owner(columns, cells)) => {
                problems.push(Problem::new(path, Some(*line), error.context("no step of this run is taken")))
            }
            Err(_) => {}
        }
    }
    summary.problems.extend(problems);
    rows.retain(|(cells, _)| spoiled.is_empty() || !spoiled.contains(&step_rows::owner(columns, cells)));
    rows.into_iter().map(|(_, row)| row).collect()
}
