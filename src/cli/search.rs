//! Runs `stepsight search`, which lists or counts the runs that a query finds.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::json::runs::{self as json, RunJson};
use super::output::{self, Output};
use super::shared::{Outcome, Shared, with_versions};
use super::sorting::{Listed, Sorted};
use crate::discover::{self, Order, Why};
use crate::model::{StepNumber, Study};
use crate::search;
use crate::text;
use crate::workspace::Workspace;

/// A table is printed only once it is whole, and each reason takes a run to be read.
const EXPLAINED_ROWS: usize = 500;

const SYNTAX: &str = "\
Queries:
  passw  .env  '\"rm -rf\"'         text, in any letter case, even inside a word
  task: reasoning: message: action: result: changed:      text in that part of a step
  word:rm  re:\"AKIA[0-9A-Z]{16}\"  a whole word; a regular expression
  model:gpt-4o*  tool:bash  format:atif  meta.KEY:VALUE  steps:>20  has:error  has:crash
  has:loop  has:give-up  has:order  calls:0  final:TEXT  meta.KEY:>10  action:(a OR b)
  unsafe:yes  ana.harm:fraud  unlabelled:ana  disagree:ana,judge-a
  A B   A OR B   NOT A   (A)   step(A B)   A THEN B   saved:NAME

Example:
  stepsight search 'action:.env THEN action:curl' --json";

#[derive(Args)]
#[command(after_help = SYNTAX)]
pub struct Search {
    /// With none, every run is listed. Put `--` before one that starts with a dash
    query: Vec<String>,
    /// Print only the number of runs
    #[arg(long)]
    count: bool,
    /// List at most this many runs
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// unusual, like:RUN, like:RUN:STEP, likely:FIELD=ANSWER, or a key such as steps, meta.KEY or RATER.FIELD;
    /// the highest comes first
    #[arg(long, value_name = "ORDER")]
    sort: Option<String>,
    /// Turn the order round; runs that lack the key stay last
    #[arg(long)]
    reverse: bool,
}

#[derive(Serialize)]
struct HitJson<'a> {
    #[serde(flatten)]
    run: RunJson<'a>,
    steps: usize,
    tool_calls: usize,
    hits: &'a [StepNumber],
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<Vec<Why>>,
}

impl Search {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        if self.count
            && self.sort.is_none()
            && let Some(count) = self.count_from_index(shared)?
        {
            Output::with(|output| output.line(count))?;
            return Ok(Outcome::Done);
        }
        // The process is about to end, and freeing a large study takes long.
        let mut workspace = std::mem::ManuallyDrop::new(shared.open()?);
        let spelled = self.sort.as_ref().map(|order| with_versions(&workspace, order));
        let order = spelled.map(|order| Order::parse(&order, workspace.study())).transpose()?;
        let hits = shared.select(&mut workspace, &self.query.join(" "))?;
        let sorted = Sorted::of(&workspace, hits, order, self.reverse)?;
        let (study, found, limit) = (workspace.study(), sorted.hits.len(), self.limit.unwrap_or(usize::MAX));
        Output::with(|output| {
            if self.count {
                output.line(found)
            } else if shared.json {
                sorted.each(&workspace, [limit, limit], |Listed { hit, score, why }| {
                    let run = &study.runs[hit.run].summary;
                    let (steps, tool_calls) = (run.steps(), run.tool_calls);
                    output.json(&HitJson {
                        run: json::run(run),
                        steps,
                        tool_calls,
                        hits: &hit.steps(),
                        score,
                        why,
                    })
                })
            } else if found == 0 {
                Ok(())
            } else {
                let (order, mut rows) = (sorted.order.as_ref(), Vec::new());
                sorted.each(&workspace, [limit, self.limit.unwrap_or(EXPLAINED_ROWS)], |listed| {
                    rows.push(row(study, order, listed));
                    Ok(())
                })?;
                output.table(&header(order), rows, output::terminal_width())
            }
        })?;
        if !self.count && !shared.json {
            let (total, path) = (text::count(study.runs.len(), "run"), workspace.folder().path.display());
            output::tell(format_args!("{found} of {total} in {path}"));
            if self.limit.is_none()
                && sorted.hits.get(EXPLAINED_ROWS).is_some_and(|(_, score)| score.is_some())
            {
                output::tell(format_args!(
                    "note: the first {EXPLAINED_ROWS} say why; with --limit, all listed do"
                ));
            }
        }
        Ok(Outcome::Done)
    }

    /// Counts without reading the study. `None` if the query needs the study, or has a mistake to report.
    fn count_from_index(&self, shared: &Shared) -> Result<Option<usize>> {
        let mut workspace = Workspace::open_unread(shared.folder()?)?;
        let typed = self.query.join(" ");
        let query = search::parse(&typed, workspace.study(), &shared.me()?).ok();
        // A search that finds nothing may get a hint, and some hints need the study.
        let may_earn_hint =
            search::advice_needs_study(&typed) || search::advice(&typed, workspace.study()).is_some();
        let count = query.and_then(|query| workspace.runs_mut().count(&query));
        Ok(count.filter(|count| *count > 0 || !may_earn_hint))
    }
}

fn header(order: Option<&Order>) -> Vec<&str> {
    match order {
        None => vec!["id", "name", "model", "steps", "hits", "task"],
        Some(Order::Key(key)) if is_extra(key) => vec!["id", "name", "model", "steps", key, "hits", "task"],
        Some(Order::Key(_)) => header(None),
        Some(_) => vec!["id", "name", "model", "score", "step", "why"],
    }
}

/// Whether a key needs a column of its own.
fn is_extra(key: &str) -> bool {
    !header(None).contains(&key)
}

fn row(study: &Study, order: Option<&Order>, Listed { hit, score, why }: Listed<'_>) -> Vec<String> {
    let run = &study.runs[hit.run].summary;
    // A reason needs the room more than a name does.
    let share = if score.is_some() { 8 } else { 4 };
    let name_cells = output::terminal_width().map_or(200, |width| width / share);
    let mut row = vec![
        run.id.to_string(),
        text::one_line(&run.name, name_cells),
        run.model.clone().unwrap_or_default(),
    ];
    if let Some(score) = score {
        let why = why.into_iter().flatten().next();
        let (step, text) = why.map(|why| (why.step.to_string(), why.text)).unwrap_or_default();
        row.extend([format!("{score:.2}"), step, text]);
        return row;
    }
    row.push(run.steps().to_string());
    if let Some(Order::Key(key)) = order
        && is_extra(key)
    {
        row.push(text::one_line(&discover::key_text(study, key, hit.run).unwrap_or_default(), 40));
    }
    let steps: Vec<String> = hit.steps().iter().take(3).map(ToString::to_string).collect();
    let hits = format!("{}{}", steps.join(","), if hit.step_count() > steps.len() { ",…" } else { "" });
    row.extend([hits, text::one_line(&run.task, 100)]);
    row
}
