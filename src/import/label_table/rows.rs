//! Turns one row into a rater's answers.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use super::columns::{Columns, cell};
use super::keys::RunFinder;
use super::options::TableOptions;
use super::step_cells::{StepCell, step_number};
use super::words::Words;
use crate::error::Error;
use crate::labels::{self, Edit};
use crate::model::{
    ADJUDICATION, Answer, Field, FieldKind, Mark, NO_TRACE, Per, RaterKind, RunId, RunSummary,
    STEP_RATIONALE, SUSPICION, SourcePosition, StepNumber, StepRef, StepUnit, YES, numbered, value_text,
};
use crate::text;
use crate::workspace::{Author, Origin, Workspace};

pub struct Row {
    pub run: RunId,
    pub author: Author,
    pub edits: Vec<Edit>,
    /// What the rater said before the reveal, where that was changed afterwards.
    pub blind_edits: Vec<Edit>,
}

impl Row {
    /// The answers given blind, and then the changes to them.
    pub fn in_order_given(self) -> [Recording; 2] {
        let is_cleared = |(field, _): &&Edit| self.edits.iter().all(|(other, _)| other != field);
        let cleared = self.blind_edits.iter().filter(is_cleared).map(|(field, _)| (field.clone(), None));
        let changed = self.edits.iter().filter(|edit| !self.blind_edits.contains(edit)).cloned();
        let changes = changed.chain(cleared).collect();
        let revealed = Author { blind: false, seconds: None, ..self.author.clone() };
        [(self.run, Author { blind: true, ..self.author }, self.blind_edits), (self.run, revealed, changes)]
    }
}

pub struct RowReader<'a> {
    workspace: &'a Workspace,
    options: &'a TableOptions,
    columns: &'a Columns,
    words: &'a Words,
    width: usize,
    kinds: HashMap<String, RaterKind>,
    /// Each rater's name as it was first spelled, by its folded form.
    spellings: HashMap<String, String>,
    steps_by_position: RefCell<HashMap<RunId, BTreeMap<SourcePosition, StepNumber>>>,
    pub example: Option<String>,
}

impl<'a> RowReader<'a> {
    pub fn new(
        workspace: &'a Workspace,
        options: &'a TableOptions,
        columns: &'a Columns,
        words: &'a Words,
        width: usize,
    ) -> Self {
        let raters = workspace.study().raters.iter();
        let spellings = raters.map(|rater| (text::fold(&rater.name), rater.name.clone())).collect();
        Self {
            workspace,
            options,
            columns,
            words,
            width,
            kinds: HashMap::new(),
            spellings,
            steps_by_position: RefCell::default(),
            example: None,
        }
    }

    /// `None` for a row with no answer in it.
    pub fn read(&mut self, cells: &[String], finder: &mut RunFinder<'_>) -> Result<Option<Row>> {
        let has_extra = cells.iter().skip(self.width).any(|cell| !cell.trim().is_empty());
        ensure!(
            !has_extra,
            Error::usage("this row has more cells than the header", "quote text that holds the separator")
        );
        if !self.columns.has_answer(cells) {
            return Ok(None);
        }
        let run = finder.find(cells)?;
        let mut edits: Vec<Edit> = Vec::new();
        for (field, column) in &self.columns.fields {
            if self.words.is_no_step(cells, field, *column, self.columns) {
                continue;
            }
            let typed = cells.get(*column).map_or("", String::as_str);
            let typed = if self.columns.is_export { typed } else { typed.trim_matches(' ') };
            if field.per == Per::Step {
                edits.extend(self.step_edits(&run, field, typed, cells)?);
                continue;
            }
            let locate = |number| self.locate(&run, number, self.options.step_unit.unwrap_or_default());
            // A table found beside traces may follow another scheme, so unknown categories are kept.
            let is_foreign = self.options.only_fill_gaps
                && field.is_per_run(&[FieldKind::Category])
                && field.choice(typed).is_none();
            let open = is_foreign.then(|| Field { choices: Vec::new(), ..field.clone() });
            let translated = self.words.translate(field, typed)?;
            let answer = labels::parse_cell(open.as_ref().unwrap_or(field), translated, &locate)?;
            let Some(answer) = answer else { continue };
            if let (Answer::Step(step), None) = (&answer, &self.example) {
                self.example = Some(self.describe(&run, &field.name, typed, step.step));
            }
            edits.push((field.name.clone(), Some(answer)));
        }
        if edits.is_empty() {
            return Ok(None);
        }
        let scheme = &self.workspace.study().scheme;
        let edits = labels::with_implied(scheme, labels::replacing_failure(scheme, edits))?;
        let blind_edits = self.blind_edits(&run, cells).context("blind_answers cannot be read")?;
        Ok(Some(Row { run: run.id, author: self.author(cells)?, edits, blind_edits }))
    }

    /// The answers that a cell gives for steps: for the row's own, or for those that it lists.
    fn step_edits(
        &mut self,
        run: &RunSummary,
        field: &Field,
        typed: &str,
        cells: &[String],
    ) -> Result<Vec<Edit>> {
        let edit = |field: &Field, answer| (field.name.clone(), Some(answer));
        let is_data = field.is_measurable() && typed.starts_with(['{', '[']);
        let given = match filled(cells, self.columns.step).filter(|_| !is_data) {
            Some(step) => Some(StepCell::Numbered(vec![(step_number(step)?, typed.to_owned())])),
            None => StepCell::parse(field, typed)?,
        };
        let Some(given) = given else {
            let answer = labels::parse_cell(field, typed, &|number| run.step(StepNumber(number)));
            let hint =
                format!("add a column `step`, or read one score for the run with --map score={}", field.name);
            let lacks_step = Error::usage(format!("{} takes a score for each step", field.name), hint);
            let answer = if field.is_numeric() { answer.map_err(|_| lacks_step)? } else { answer? };
            return Ok(Vec::from_iter(answer.map(|answer| edit(field, answer))));
        };
        let mut edits = Vec::from_iter(self.marks(run, field, given)?.map(|marks| edit(field, marks)));
        let has_reasons = self.columns.fields.iter().any(|(field, _)| field.name == STEP_RATIONALE);
        if let Some(reasons) = self.workspace.study().scheme.field(STEP_RATIONALE)
            && field.name == SUSPICION
            && !has_reasons
            && let Some(given) = StepCell::reasons_within(typed, reasons)
        {
            edits.extend(self.marks(run, reasons, given)?.map(|marks| edit(reasons, marks)));
        }
        Ok(edits)
    }

    /// `None` if every step is left empty. An empty object says that no step is marked.
    fn marks(&mut self, run: &RunSummary, field: &Field, given: StepCell) -> Result<Option<Answer>> {
        let (unit, answers) = match given {
            StepCell::Numbered(answers) if answers.is_empty() => return Ok(Some(Answer::Marks(Vec::new()))),
            StepCell::Numbered(answers) => (self.options.step_unit.unwrap_or_default(), answers),
            StepCell::Listed(answers) => {
                let unit =
                    self.options.step_unit.map_or_else(|| unit_of_list(run, field, answers.len()), Ok)?;
                (unit, (self.options.step_base.unwrap_or(1)..).zip(answers).collect())
            }
        };
        let of_one_step = Field { per: Per::Run, ..field.clone() };
        let mut marks: Vec<Mark> = Vec::new();
        for (number, typed) in answers {
            let locate = |number| self.locate(run, number, unit);
            let Some(value) = labels::parse_cell(&of_one_step, &typed, &locate)? else { continue };
            let at = locate(number)?;
            if self.example.is_none() && field.is_numeric() {
                self.example = Some(self.describe(
                    run,
                    &format!("{} {typed} at", field.name),
                    &number.to_string(),
                    at.step,
                ));
            }
            marks.push(Mark { at, value });
        }
        marks.sort_by_key(|mark| mark.at.step);
        if let Some(pair) = marks.windows(2).find(|pair| pair[0].at.step == pair[1].at.step) {
            bail!(Error::usage(format!("{} names step {} twice", field.name, pair[0].at.step), "keep one"));
        }
        Ok((!marks.is_empty()).then_some(Answer::Marks(marks)))
    }

    fn blind_edits(&self, run: &RunSummary, cells: &[String]) -> Result<Vec<Edit>> {
        let Some(json) = filled(cells, self.columns.blind_answers) else { return Ok(Vec::new()) };
        let edit = |(name, value): (&String, &Value)| {
            let field = self.workspace.study().scheme.find_field(name)?;
            let answer =
                labels::parse_cell(field, &value_text(value), &|number| run.step(StepNumber(number)))?;
            Ok((field.name.clone(), answer))
        };
        serde_json::from_str::<Map<String, Value>>(json)?.iter().map(edit).collect()
    }

    fn rater(&mut self, cells: &[String]) -> Result<String> {
        let unnamed = Some(self.options.default_rater.as_str()).filter(|_| self.columns.rater.is_none());
        let typed = self.options.rater.as_deref().or(filled(cells, self.columns.rater)).or(unnamed);
        let typed = typed.context("this row names no rater")?.to_owned();
        if self.columns.is_export || self.workspace.kind_of(&typed).is_some() {
            return Ok(typed);
        }
        Ok(self.spellings.entry(text::fold(&typed)).or_insert(typed).clone())
    }

    fn author(&mut self, cells: &[String]) -> Result<Author> {
        let rater = self.rater(cells)?;
        let kind = match (self.options.kind, filled(cells, self.columns.kind)) {
            _ if rater == ADJUDICATION => RaterKind::Panel,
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
            filled(cells, self.columns.blind).and_then(|typed| Field::default().yes_no(typed)) == Some(YES);
        let queue = filled(cells, self.columns.queue).map(str::to_owned);
        let seconds = filled(cells, self.columns.seconds).map(|typed| {
            let seconds =
                typed.replace(',', ".").parse().ok().filter(|seconds| (0.0..f64::MAX).contains(seconds));
            seconds.with_context(|| format!("`{typed}` is no number of seconds"))
        });
        let round = filled(cells, self.columns.round).map(|typed| {
            typed.parse().ok().with_context(|| format!("`{typed}` is no round; they count from 1"))
        });
        Ok(Author {
            rater,
            kind,
            blind,
            queue,
            seconds: seconds.transpose()?,
            origin: Origin::Import,
            saw: self.columns.saw(cells)?,
            round: round.transpose()?,
            guidelines: filled(cells, self.columns.guidelines)
                .map(str::parse)
                .transpose()
                .map_err(anyhow::Error::msg)?,
            ..Author::default()
        })
    }

    fn locate(&self, run: &RunSummary, number: usize, unit: StepUnit) -> Result<StepRef> {
        let index = number
            .checked_sub(self.options.step_base.unwrap_or(1))
            .context("there is no step 0 when steps count from 1")?;
        let from_one = StepNumber(index.saturating_add(1));
        match unit {
            _ if &*run.format == NO_TRACE => Ok(StepRef { unit, ..run.step(from_one)? }),
            StepUnit::Step => run.step(from_one),
            StepUnit::Agent => run
                .outline
                .agent_step(from_one.0)
                .with_context(|| format!("{} has no agent step {number}", run.name)),
            StepUnit::Source => {
                let found = self.step_at(run.id, SourcePosition::new(index))?;
                let missing = || format!("entry {number} of the source of {} is no step", run.name);
                run.step(found.with_context(missing)?)
            }
        }
    }

    /// The first step that an entry of the source went into. Each run is read once for all its rows.
    fn step_at(&self, run: RunId, position: SourcePosition) -> Result<Option<StepNumber>> {
        let mut known = self.steps_by_position.borrow_mut();
        let steps = match known.entry(run) {
            Entry::Occupied(steps) => steps.into_mut(),
            Entry::Vacant(steps) => {
                let (loaded, steps) = (self.workspace.runs().load(run)?, steps.insert(BTreeMap::new()));
                for (number, step) in numbered(&loaded.steps) {
                    step.positions.iter().for_each(|position| _ = steps.entry(*position).or_insert(number));
                }
                steps
            }
        };
        Ok(steps.get(&position).copied())
    }

    fn describe(&self, run: &RunSummary, what: &str, typed: &str, number: StepNumber) -> String {
        let step =
            self.workspace.runs().load(run.id).ok().and_then(|run| run.steps.into_iter().nth(number.index()));
        let gist = step.map(|step| step.gist());
        let gist = gist.map(|(who, what)| format!(" ({who}: {})", text::one_line(&what, 50)));
        let (typed, gist) = (typed.trim(), gist.unwrap_or_default());
        format!("{what} {typed} of {} is step {number}{gist}", run.name)
    }
}

/// A list has an item for each of the agent's steps, or for each step. Its length tells which.
fn unit_of_list(run: &RunSummary, field: &Field, length: usize) -> Result<StepUnit> {
    let (steps, last) = (run.steps(), run.outline.step(StepNumber(run.steps())));
    match last.map(|last| last.agent_steps) {
        Some(agents) if length != agents && length != steps && length > 0 => bail!(Error::usage(
            format!(
                "{} lists {length}, but {} has {steps} steps, {agents} of them the agent's",
                field.name, run.name
            ),
            "if the list covers only the start, say what it counts with --step-unit"
        )),
        Some(_) if length == steps => Ok(StepUnit::Step),
        _ => Ok(StepUnit::Agent),
    }
}

fn filled(cells: &[String], column: Option<usize>) -> Option<&str> {
    column.map(|column| cell(cells, column)).filter(|text| !text.is_empty())
}

pub type Recording = (RunId, Author, Vec<Edit>);
