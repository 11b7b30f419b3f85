//! Joins the rows of a table that has one for each step, and checks how a table counts its scored steps.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};

use super::columns::{Columns, cell};
use super::options::TableOptions;
use super::rows::Row;
use super::step_cells::{StepCell, step_number};
use crate::error::Error;
use crate::ingest::Table;
use crate::model::{Answer, ListedSummary, Mark, SUSPICION, StepNumber};

/// Adds a later row's steps to what the same rater has said of the run. Its other answers stay in the row.
pub fn join_steps(first: &mut Row, later: &mut Row) -> Result<()> {
    for (field, answer) in std::mem::take(&mut later.edits) {
        let known = first.edits.iter_mut().find(|(own, _)| *own == field).and_then(|(_, own)| own.as_mut());
        match (known, answer) {
            (Some(Answer::Marks(known)), Some(Answer::Marks(marks))) => {
                marks.into_iter().try_for_each(|mark| add_mark(known, mark, &field))?
            }
            (None, marks @ Some(Answer::Marks(_))) => first.edits.push((field, marks)),
            (_, answer) => later.edits.push((field, answer)),
        }
    }
    Ok(())
}

fn add_mark(marks: &mut Vec<Mark>, mark: Mark, field: &str) -> Result<()> {
    match marks.binary_search_by_key(&mark.at.step, |known| known.at.step) {
        Err(at) => marks.insert(at, mark),
        Ok(at) if marks[at].value == mark.value => {}
        Ok(_) => bail!(Error::usage(
            format!("an earlier row gives step {} of this run another {field}", mark.at.step),
            "delete one, or name a column of raters with --map rater=COLUMN"
        )),
    }
    Ok(())
}

/// What tells the rows of one rater and run from the others, even if they cannot be read.
pub fn owner(columns: &Columns, cells: &[String]) -> Vec<String> {
    let rater = columns.rater.map(|column| cell(cells, column).to_owned());
    columns.key_of(cells).into_iter().chain(rater).map(|part| crate::text::fold(&part)).collect()
}

/// Finds a sign that the table's steps are not counted as the options say, which would shift every answer: a step
/// 0, or scores on exactly the numbers that count a run's agent steps.
pub fn ambiguous_numbers(
    table: &Table,
    columns: &Columns,
    options: &TableOptions,
    mut find_run: impl FnMut(&[String]) -> Option<ListedSummary>,
) -> Option<(usize, String)> {
    let scores = columns.fields.iter().find(|(field, _)| field.name == SUSPICION);
    let mut by_owner: HashMap<Vec<String>, (usize, BTreeSet<usize>)> = HashMap::new();
    for (at, (line, cells)) in table.rows.iter().enumerate().filter(|_| !columns.is_export) {
        let in_cell = scores.and_then(|(field, column)| StepCell::parse(field, cell(cells, *column)).ok()?);
        let numbers: Vec<usize> = match in_cell {
            Some(StepCell::Numbered(answers)) => answers.into_iter().map(|(step, _)| step).collect(),
            _ => Vec::from_iter(columns.step.and_then(|column| step_number(cell(cells, column)).ok())),
        };
        if numbers.contains(&0) && options.step_base.is_none() {
            let advice = "say how this table counts with --step-base 0 or 1, and what with --step-unit";
            return Some((*line, format!("there is a step 0, but steps count from 1: {advice}")));
        }
        match by_owner.entry(owner(columns, cells)) {
            Entry::Occupied(known) => known.into_mut().1.extend(numbers),
            Entry::Vacant(new) => drop(new.insert((at, numbers.into_iter().collect()))),
        }
    }
    let base = options.step_base.unwrap_or(1);
    let mut owners: Vec<_> =
        by_owner.into_values().filter(|_| scores.is_some() && options.step_unit.is_none()).collect();
    owners.sort_unstable();
    owners.into_iter().find_map(|(at, numbers)| {
        let (line, cells) = &table.rows[at];
        let run = find_run(cells)?;
        let agents = run.outline.step(StepNumber(run.steps()))?.agent_steps;
        let is_shifted = run.outline.agent_step(agents)?.step.0 > agents;
        (is_shifted && numbers.into_iter().eq(base..base + agents)).then(|| {
            let advice = "pass --step-unit agent if it does, and else --step-unit step";
            (*line, format!("this table seems to count only the agent's steps of {}: {advice}", run.name))
        })
    })
}
