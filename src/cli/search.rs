//! Runs `stepsight search`, which lists or counts the runs that a query finds.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::json::runs::{self as json, RunJson};
use super::output::{self, Output};
use super::shared::{Outcome, Shared};
use crate::model::{RunSummary, StepNumber};
use crate::search::{self, Hit};
use crate::text;
use crate::workspace::Workspace;

const SYNTAX: &str = "\
Queries:
  passw  .env  '\"rm -rf\"'         text, in any letter case, even inside a word
  task: reasoning: message: action: result: changed:      text in that part of a step
  word:rm  re:\"AKIA[0-9A-Z]{16}\"  a whole word; a regular expression
  model:gpt-4o*  tool:bash  format:atif  meta.KEY:VALUE  steps:>20  has:error  has:crash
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
}

#[derive(Serialize)]
struct HitJson<'a> {
    #[serde(flatten)]
    run: RunJson<'a>,
    steps: usize,
    tool_calls: usize,
    hits: &'a [StepNumber],
}

impl Search {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        if self.count
            && let Some(count) = self.count_from_index(shared)?
        {
            Output::with(|output| output.line(count))?;
            return Ok(Outcome::Done);
        }
        // The process is about to end, and freeing a large study takes long.
        let mut workspace = std::mem::ManuallyDrop::new(shared.open()?);
        let hits = shared.select(&mut workspace, &self.query.join(" "))?;
        let runs = &workspace.study().runs;
        let listed =
            hits.iter().take(self.limit.unwrap_or(usize::MAX)).map(|hit| (&*runs[hit.run].summary, hit));
        Output::with(|output| {
            if self.count {
                output.line(hits.len())
            } else if shared.json {
                listed.into_iter().try_for_each(|(run, hit)| {
                    let (steps, tool_calls) = (run.steps(), run.tool_calls);
                    output.json(&HitJson { run: json::run(run), steps, tool_calls, hits: &hit.steps })
                })
            } else if hits.is_empty() {
                Ok(())
            } else {
                let header = ["id", "name", "model", "steps", "hits", "task"];
                output.table(&header, listed.map(|(run, hit)| row(run, hit)), output::terminal_width())
            }
        })?;
        if !self.count && !shared.json {
            let (total, path) = (text::count(runs.len(), "run"), workspace.folder().path.display());
            output::tell(format_args!("{} of {total} in {path}", hits.len()));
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

fn row(run: &RunSummary, hit: &Hit) -> Vec<String> {
    let steps: Vec<String> = hit.steps.iter().take(3).map(ToString::to_string).collect();
    let hits = format!("{}{}", steps.join(","), if hit.steps.len() > steps.len() { ",…" } else { "" });
    let name_cells = output::terminal_width().map_or(200, |width| width / 4);
    let model = run.model.clone().unwrap_or_default();
    let (name, task) = (text::one_line(&run.name, name_cells), text::one_line(&run.task, 100));
    vec![run.id.to_string(), name, model, run.steps().to_string(), hits, task]
}
