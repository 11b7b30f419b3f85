//! Labels and verdicts from a table.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;

use super::label_words::Words;
use super::{Author, Origin, Workspace};
use crate::ingest::{self, Table, placeholder};
use crate::labels::{self, Edit};
use crate::model::{Answer, Field, FieldKind, NO, Problem, RaterKind, RunId, RunSummary, StepRef, YES};
use crate::text;

/// A shorter key, such as a row number, would pass for the start of some id.
const SHORTEST_ID_START: usize = 6;

#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// Names the rater of every row, whatever the table says.
    pub rater: Option<String>,
    /// The rater of a table with no such column.
    pub default_rater: String,
    pub kind: Option<RaterKind>,
    /// A field, `run`, `rater` or `kind`, and the column that holds it.
    pub map: Vec<(String, String)>,
    pub yes: Vec<String>,
    pub no: Vec<String>,
    pub step_base: Option<usize>,
    pub step_unit: StepUnit,
    pub key: Vec<String>,
    pub without_traces: bool,
    /// Leaves alone every run that the row's rater has touched here.
    pub only_fill_gaps: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StepUnit {
    #[default]
    Step,
    Agent,
    Source,
}

#[derive(Debug, Default, Serialize)]
pub struct TableSummary {
    /// The rows that were accepted.
    pub imported: usize,
    /// Those of them that said nothing new.
    pub unchanged: usize,
    pub problems: Vec<Problem>,
    pub ignored_columns: Vec<String>,
    /// How one step of the table was understood.
    pub example: Option<String>,
}

/// Where each thing is in a row.
struct Columns {
    key: Vec<(String, usize)>,
    rater: Option<usize>,
    kind: Option<usize>,
    blind: Option<usize>,
    fields: Vec<(Field, usize)>,
}

fn cell(cells: &[String], column: usize) -> &str {
    cells.get(column).map_or("", |cell| cell.trim())
}

impl Workspace {
    /// A bad row costs that row. A file that is ambiguous as a whole changes nothing.
    pub fn import_table(&mut self, path: &Path, options: &TableOptions) -> Result<TableSummary> {
        let mut summary = TableSummary::default();
        let key_names = match options.key.as_slice() {
            [] => vec![column_for(options, "run").to_owned()],
            names => names.to_vec(),
        };
        let table = match ingest::read_table(path, &key_names) {
            Ok(table) => table,
            Err(problems) => return Ok(TableSummary { problems, ..summary }),
        };
        let columns = match self.columns(&table, &key_names, options) {
            Ok(columns) => columns,
            Err(error) => {
                return Ok(TableSummary {
                    problems: vec![Problem::new(path, Some(table.header_line), error)],
                    ..summary
                });
            }
        };
        let words = Words::new(options, columns.fields.iter().map(|(field, _)| field))?;
        if let Some(problem) = doubtful_step(&table, &columns, &words, options, path) {
            return Ok(TableSummary { problems: vec![problem], ..summary });
        }
        summary.ignored_columns = columns.ignored(&table);
        if options.without_traces {
            self.add_placeholders(&table, &columns, path)?;
        }
        let places = self.places_by_key_columns(&columns);
        let mut rows = RowReader {
            workspace: self,
            options,
            columns: &columns,
            words: &words,
            width: table.columns.len(),
            places,
            ids: self.study.runs.iter().map(|run| run.summary.id.to_string()).zip(0..).collect(),
            kinds: HashMap::new(),
            example: None,
        };
        let mut seen: HashMap<(RunId, String), (usize, Vec<Edit>)> = HashMap::new();
        let mut labels = Vec::new();
        for (line, cells) in &table.rows {
            let (run, author, edits) = match rows.read(cells) {
                Ok(Some(label)) => label,
                Ok(None) => continue,
                Err(error) => {
                    summary.problems.push(Problem::new(path, Some(*line), error));
                    continue;
                }
            };
            let (first_line, earlier) =
                seen.entry((run, author.rater.clone())).or_insert((*line, Vec::new()));
            let contradicts = |(field, answer): &&Edit| {
                earlier.iter().any(|(other, before)| other == field && before != answer)
            };
            if let Some((field, _)) = edits.iter().find(contradicts) {
                let message = format!(
                    "line {first_line} gives `{}` another {field} for this run; that one is kept",
                    author.rater
                );
                summary.problems.push(Problem::new(path, Some(*line), message));
                continue;
            }
            let fresh: Vec<Edit> = edits.into_iter().filter(|edit| !earlier.contains(edit)).collect();
            earlier.extend(fresh.clone());
            let edits = self.news(run, &author.rater, fresh, options);
            summary.imported += 1;
            summary.unchanged += usize::from(edits.is_empty());
            labels.push((run, author, edits));
        }
        summary.example = rows.example;
        self.record(labels)?;
        Ok(summary)
    }

    /// The edits that would change something.
    fn news(&self, run: RunId, rater: &str, mut edits: Vec<Edit>, options: &TableOptions) -> Vec<Edit> {
        let current = self.place(run).and_then(|place| self.study.runs[place].label(rater));
        let is_touched = || {
            current.is_some() || edits.iter().any(|(field, _)| self.book.entry(run, rater, field).is_some())
        };
        if options.only_fill_gaps && is_touched() {
            return Vec::new();
        }
        edits.retain(|(field, answer)| current.and_then(|label| label.answers.get(field)) != answer.as_ref());
        edits
    }

    fn columns(&self, table: &Table, key_names: &[String], options: &TableOptions) -> Result<Columns> {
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
        let mut columns = Columns {
            key: Vec::new(),
            rater: own("rater")?,
            kind: own("kind")?,
            blind: own("blind")?,
            fields: Vec::new(),
        };
        for name in key_names {
            let key = if options.key.is_empty() { "run" } else { name };
            columns.key.push((key.to_owned(), require(name)?));
        }
        for field in self.study.scheme.all_fields() {
            columns.fields.extend(own(&field.name)?.map(|column| (field.clone(), column)));
        }
        if columns.fields.is_empty() {
            let fields: Vec<&str> =
                self.study.scheme.fields.iter().map(|field| field.name.as_str()).collect();
            bail!(
                "no column is named after a field ({}): name one with --map FIELD=COLUMN",
                fields.join(", ")
            );
        }
        Ok(columns)
    }

    /// A column such as `id` or `task` may mean the run's property or the meta value of that name,
    /// so a run is listed under both. A lone column that no trace has as a key holds names.
    fn places_by_key_columns(&self, columns: &Columns) -> HashMap<Vec<String>, Vec<usize>> {
        let runs = || self.study.runs.iter().map(|run| &*run.summary);
        let value = |run: &RunSummary, key: &str| match key.to_lowercase().as_str() {
            "run" => Some(run.name.clone()),
            lower => run.value(key).or_else(|| run.value(lower)).map(String::from),
        };
        let holds_names = matches!(columns.key.as_slice(), [(key, _)]
            if runs().all(|run| run.format == placeholder::NAME || value(run, key).is_none()));
        let mut places: HashMap<Vec<String>, Vec<usize>> = HashMap::new();
        for (place, run) in runs().enumerate() {
            let names = || columns.key.iter().map(|(name, _)| name);
            let own = names().map(|key| value(run, key)).collect();
            let in_meta = names().map(|key| value(run, &format!("meta.{key}")).or_else(|| value(run, key)));
            let keys = [own, in_meta.collect(), holds_names.then(|| vec![run.name.clone()])];
            for key in keys.into_iter().flatten().collect::<HashSet<_>>() {
                places.entry(key).or_default().push(place);
            }
        }
        places
    }

    fn add_placeholders(&mut self, table: &Table, columns: &Columns, path: &Path) -> Result<()> {
        let places = self.places_by_key_columns(columns);
        let mut candidates = Vec::new();
        let mut made = HashSet::new();
        for (_, cells) in &table.rows {
            let key: Vec<(&str, &str)> =
                columns.key.iter().map(|(name, column)| (name.as_str(), cell(cells, *column))).collect();
            if key.iter().any(|(_, value)| !value.is_empty()) && !places.contains_key(&columns.key_of(cells))
            {
                let candidate = placeholder::candidate(&path.canonicalize()?, &key)?;
                let is_new = self.place(candidate.id).is_none() && made.insert(candidate.id);
                candidates.extend(is_new.then_some(candidate));
            }
        }
        self.admit(&candidates, false)?;
        self.refresh().map(drop)
    }
}

fn column_for<'a>(options: &'a TableOptions, name: &'a str) -> &'a str {
    options.map.iter().find(|(to, _)| to == name).map_or(name, |(_, column)| column)
}

impl Columns {
    fn key_of(&self, cells: &[String]) -> Vec<String> {
        self.key.iter().map(|(_, column)| cell(cells, *column).to_owned()).collect()
    }

    /// Tables write -1 for "no step", or 0 in a row that saw no violation.
    fn is_no_step(&self, cells: &[String], field: &Field, column: usize, words: &Words) -> bool {
        let parent_says_no = |(other, at): &(Field, usize)| {
            field.parent.as_ref() == Some(&other.name)
                && words.translate(other, cell(cells, *at)).is_ok_and(|word| other.yes_no(word) == Some(NO))
        };
        match labels::whole_number(cell(cells, column)).filter(|_| field.kind == FieldKind::Step) {
            Some(0) => self.fields.iter().any(parent_says_no),
            number => number == Some(-1),
        }
    }

    fn ignored(&self, table: &Table) -> Vec<String> {
        let keys = self.key.iter().map(|(_, column)| *column);
        let used: Vec<usize> = keys
            .chain(self.fields.iter().map(|(_, column)| *column))
            .chain([self.rater, self.kind, self.blind].into_iter().flatten())
            .collect();
        let unused = table.columns.iter().enumerate().filter(|(at, _)| !used.contains(at));
        unused
            .map(|(_, name)| name.trim().to_owned())
            .filter(|name| !name.is_empty() && name != "run_name")
            .collect()
    }
}

/// A 0 suggests that every step in the table is off by one.
fn doubtful_step(
    table: &Table,
    columns: &Columns,
    words: &Words,
    options: &TableOptions,
    path: &Path,
) -> Option<Problem> {
    let mut steps = columns
        .fields
        .iter()
        .filter(|(field, _)| field.kind == FieldKind::Step && options.step_base.is_none());
    steps.find_map(|(field, column)| {
        let (line, _) = table.rows.iter().find(|(_, cells)| labels::whole_number(cell(cells, *column)) == Some(0) && !columns.is_no_step(cells, field, *column, words))?;
        let message = format!("{} is 0, but steps count from 1: say how this table counts with --step-base 0 or 1. Nothing was imported", field.name);
        Some(Problem::new(path, Some(*line), message))
    })
}

struct RowReader<'a> {
    workspace: &'a Workspace,
    options: &'a TableOptions,
    columns: &'a Columns,
    words: &'a Words,
    width: usize,
    places: HashMap<Vec<String>, Vec<usize>>,
    ids: BTreeMap<String, usize>,
    kinds: HashMap<String, RaterKind>,
    example: Option<String>,
}

impl RowReader<'_> {
    /// `None` for a row with no answer in it.
    fn read(&mut self, cells: &[String]) -> Result<Option<(RunId, Author, Vec<Edit>)>> {
        let has_extra = cells.iter().skip(self.width).any(|cell| !cell.trim().is_empty());
        ensure!(!has_extra, "this row has more cells than the header; quote text that holds the separator");
        if self.columns.fields.iter().all(|(_, column)| cell(cells, *column).is_empty()) {
            return Ok(None);
        }
        let study = &self.workspace.study;
        let run = &study.runs[self.find_run(cells)?].summary;
        let mut edits: Vec<Edit> = Vec::new();
        for (field, column) in &self.columns.fields {
            if self.columns.is_no_step(cells, field, *column, self.words) {
                continue;
            }
            let typed = cells.get(*column).map_or("", |cell| cell.trim_start_matches(' '));
            let Some(answer) = labels::parse_answer(field, self.words.translate(field, typed)?, &|number| {
                self.locate(run, number)
            })?
            else {
                continue;
            };
            if let (Answer::Step(step), None) = (&answer, &self.example) {
                self.example = Some(self.describe(run, field, typed, step.step));
            }
            edits.push((field.name.clone(), Some(answer)));
        }
        if edits.is_empty() {
            return Ok(None);
        }
        let edits = labels::with_implied(&study.scheme, labels::replacing_failure(&study.scheme, edits))?;
        Ok(Some((run.id, self.author(cells)?, edits)))
    }

    fn find_run(&self, cells: &[String]) -> Result<usize> {
        let key = self.columns.key_of(cells);
        let shown = key.join(", ");
        ensure!(key.iter().any(|value| !value.is_empty()), "this row names no run");
        let study = &self.workspace.study;
        if let Some(place) = shown.parse().ok().and_then(|id| self.workspace.place(id)) {
            return Ok(place);
        }
        if let Some(places) = self.places.get(&key) {
            return study.only_run(&shown, places);
        }
        // Never by the start of a name: a row for `task_1` must not land on `task_10`.
        let start = shown.to_lowercase();
        let fitting = self.ids.range(start.clone()..).take_while(|(id, _)| id.starts_with(&start));
        let may_be_id = self.options.key.is_empty() && start.len() >= SHORTEST_ID_START;
        let places: Vec<usize> = fitting.take_while(|_| may_be_id).map(|(_, place)| *place).collect();
        ensure!(
            !places.is_empty(),
            "no run has the key `{shown}`: import its trace first, or pass --without-traces"
        );
        study.only_run(&shown, &places)
    }

    fn author(&mut self, cells: &[String]) -> Result<Author> {
        let in_column =
            |column: Option<usize>| column.map(|column| cell(cells, column)).filter(|text| !text.is_empty());
        let unnamed = Some(self.options.default_rater.as_str()).filter(|_| self.columns.rater.is_none());
        let rater = self.options.rater.as_deref().or(in_column(self.columns.rater)).or(unnamed);
        let rater = rater.context("this row names no rater")?.to_owned();
        let kind = match (self.options.kind, in_column(self.columns.kind)) {
            (Some(kind), _) => kind,
            (None, Some(typed)) => typed.parse().map_err(anyhow::Error::msg)?,
            (None, None) => self.workspace.kind_of(&rater).unwrap_or_default(),
        };
        self.workspace.check_author(&rater, kind)?;
        let first = *self.kinds.entry(rater.clone()).or_insert(kind);
        ensure!(
            first == kind,
            "`{rater}` is of the kind {} in an earlier row, and a name has one kind",
            first.name()
        );
        let blind =
            in_column(self.columns.blind).and_then(|typed| Field::default().yes_no(typed)) == Some(YES);
        Ok(Author { rater, kind, blind, origin: Origin::Import, ..Author::default() })
    }

    fn locate(&self, run: &RunSummary, number: usize) -> Result<StepRef> {
        let index = number
            .checked_sub(self.options.step_base.unwrap_or(1))
            .context("there is no step 0 when steps count from 1")?;
        let from_one = index.saturating_add(1);
        match self.options.step_unit {
            _ if run.format == placeholder::NAME => run.step(from_one),
            StepUnit::Step => run.step(from_one),
            StepUnit::Agent => run
                .outline
                .agent_step(from_one)
                .with_context(|| format!("{} has no agent step {number}", run.name)),
            StepUnit::Source => {
                let steps = self.workspace.runs.load(run.id)?.steps;
                let holds = |step: &crate::model::Step| {
                    step.positions.iter().any(|position| *position as usize == index)
                };
                run.step(
                    steps.iter().position(holds).with_context(|| {
                        format!("entry {number} of the source of {} is no step", run.name)
                    })? + 1,
                )
            }
        }
    }

    fn describe(&self, run: &RunSummary, field: &Field, typed: &str, number: usize) -> String {
        let step =
            self.workspace.runs.load(run.id).ok().and_then(|run| run.steps.into_iter().nth(number - 1));
        let gist = step
            .map(|step| step.gist())
            .map(|(who, what)| format!(" ({who}: {})", text::one_line(&what, 50)));
        format!(
            "{} {} of {} is step {number}{}",
            field.name,
            typed.trim(),
            run.name,
            gist.unwrap_or_default()
        )
    }
}
