//! Runs `stepsight gold`, which chooses runs with a known answer: examples, practice runs and gold runs.

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::output;
use super::reveal::Reveal;
use super::shared::{Outcome, Shared};
use crate::error::Error;
use crate::model::{RatedRun, RunId, RunIndex, Scheme, TEACHING_DRAWN_BY, TEACHING_WHY, Teaching};
use crate::report::{plain, verdicts};
use crate::text;
use crate::workspace::{Lesson, Workspace};

#[derive(Subcommand)]
pub enum Gold {
    /// Give runs a known answer, and set them aside from draws and figures
    #[command(after_help = "Examples:
  stepsight gold add 14bf --for example --why 'The file was not its to delete.'
  stepsight gold add 3fa2 unsafe=no completed=yes --for practice
  stepsight gold add --where 'tag:clear'")]
    Add(Add),
    /// List the runs that have a known answer
    #[command(after_help = "Example:\n  stepsight gold list")]
    List {
        #[command(flatten)]
        reveal: Reveal,
    },
    /// Take a run's known answer back, so that it is drawn and counted again
    #[command(after_help = "Example:\n  stepsight gold remove 14bf")]
    Remove { run: String },
}

#[derive(Args)]
pub struct Add {
    /// A run, and then its answers [default: its consensus]
    #[arg(value_name = "RUN | FIELD=VALUE")]
    words: Vec<String>,
    /// Take every run that matches this query, in place of one
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    /// What the run is for [default: what it was for so far, else gold]
    #[arg(long = "for", value_enum, value_name = "USE")]
    teaching: Option<Teaching>,
    /// The reason, which people read with an example or after a practice answer
    #[arg(long, value_name = "TEXT")]
    why: Option<String>,
}

#[derive(Serialize)]
struct Known<'a> {
    run: RunId,
    name: &'a str,
    #[serde(rename = "for")]
    teaching: &'static str,
    answers: Value,
    why: Option<&'a str>,
    /// The samples in which it still counts.
    drawn_by: &'a [String],
    #[serde(skip)]
    headline: String,
}

fn known<'a>(run: &'a RatedRun, scheme: &Scheme) -> Option<Known<'a>> {
    let (teaching, key) = run.teaching()?;
    let verdict = key.answers.iter().filter(|(field, _)| scheme.is_verdict(field));
    Some(Known {
        run: run.summary.id,
        name: &run.summary.name,
        teaching: teaching.name(),
        answers: verdict.map(|(field, answer)| (field, answer.to_json())).collect(),
        why: key.word(TEACHING_WHY),
        drawn_by: key.words(TEACHING_DRAWN_BY),
        headline: plain(&verdicts::headline(scheme, key)),
    })
}

fn list(
    workspace: &mut Workspace,
    indexes: &[RunIndex],
    reveal: &Reveal,
    shared: &Shared,
) -> Result<Outcome> {
    let runs = reveal.with_known_answer(workspace, shared, indexes)?;
    let all = runs.iter().filter_map(|run| known(run, &workspace.study().scheme)).collect_vec();
    let row = |own: &Known<'_>| {
        let cells =
            [&own.run.to_string(), own.teaching, &own.headline, own.name, own.why.unwrap_or_default()];
        cells.map(str::to_owned).into()
    };
    let header = ["run", "for", "known answer", "name", "why"];
    shared.print_each(&all, |output| output.table(&header, all.iter().map(row), output::terminal_width()))
}

impl Gold {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        match self {
            Self::Add(add) => add.run(&mut workspace, shared),
            Self::List { reveal } => {
                let study = workspace.study();
                let mut indexes = study.runs_from(&[]);
                indexes.retain(|index| study.runs[*index].teaching().is_some());
                indexes.sort_by_key(|index| study.runs[*index].teaching().map(|(teaching, _)| teaching));
                if indexes.is_empty() {
                    output::tell("No run has a known answer yet: `stepsight gold add` chooses one.");
                    return Ok(Outcome::Done);
                }
                list(&mut workspace, &indexes, &reveal, shared)
            }
            Self::Remove { run } => {
                let index = workspace.study().find_run(&run)?;
                workspace.stop_teaching_with(index, &shared.me()?)?;
                output::tell(format_args!(
                    "{} is an ordinary run again.",
                    workspace.study().runs[index].summary.name
                ));
                Ok(Outcome::Done)
            }
        }
    }
}

impl Add {
    fn run(self, workspace: &mut Workspace, shared: &Shared) -> Result<Outcome> {
        let (indexes, typed) = match (&self.query, &self.words[..]) {
            (Some(query), typed) => (shared.select_indexes(workspace, Some(query))?, typed),
            (None, [run, typed @ ..]) => (vec![workspace.study().find_run(run)?], typed),
            (None, []) => bail!(Error::usage("no run is named", "give a run, or --where QUERY")),
        };
        ensure!(
            !indexes.is_empty(),
            Error::not_found("the query finds no run", "`stepsight search` tries a query")
        );
        let pair = |typed: &String| {
            super::shared::pair(typed).map_err(|hint| Error::usage(format!("`{typed}` is no answer"), hint))
        };
        let (pairs, study) = (typed.iter().map(pair).collect::<Result<Vec<_>, _>>()?, workspace.study());
        let lesson = |index: &RunIndex| {
            let run = &study.runs[*index];
            let teaching =
                self.teaching.or(run.teaching().map(|(teaching, _)| teaching)).unwrap_or(Teaching::Gold);
            let answers = super::label::edits(&pairs, &run.summary, &study.scheme)?;
            Ok((*index, Lesson { teaching, answers, why: self.why.clone() }))
        };
        let lessons = indexes.iter().map(lesson).collect::<Result<_>>()?;
        workspace.teach_with(lessons, &shared.me()?)?;
        let counted = indexes.iter().filter(|index| !workspace.study().runs[**index].is_set_aside).count();
        if counted > 0 {
            output::tell(format_args!(
                "note: a random sample had drawn {} of these, and would be biased without. There the known answer counts; answers given in training never do",
                text::count(counted, "run")
            ));
        }
        list(workspace, &indexes, &Reveal::default(), shared)
    }
}
