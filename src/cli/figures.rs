//! Holds what `agree`, `rates` and `report` share: choosing runs and labels, printing tables, and gates.

use std::mem::ManuallyDrop;

use anyhow::Result;
use clap::{Args, ValueEnum};
use itertools::Itertools;
use serde::Serialize;

use super::gates::{Checked, Gate};
use super::output::{self, Output};
use super::shared::{Outcome, Shared};
use crate::analysis::{self, Analysis, Method, Request};
use crate::model::{Round, Study, YES};
use crate::report::sheet::Sheet;
use crate::report::{Block, plain};
use crate::search::{self, Query};
use crate::workspace::{Runs, Workspace};
use serde_json::Value;

#[derive(Args)]
#[command(next_help_heading = "Which labels count")]
pub struct Selection {
    /// Only the runs that match this query
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    pub query: Option<String>,
    /// Of people's answers, only those given blind, as they were before any reveal or adjudication
    #[arg(long)]
    pub blind: bool,
    /// Of people's answers, only those of this round of labelling, without adjudication [default: each one's latest]
    #[arg(long, value_name = "N")]
    round: Option<Round>,
    /// Only the labels on this queue's runs, speaking for the runs that it was drawn from
    #[arg(long, value_name = "NAME")]
    queue: Option<String>,
    /// Count every label once, however it was gathered
    #[arg(long)]
    unweighted: bool,
    /// Count a failed judge call as finding nothing, an unmarked step as wrong, and a crashed run by its answer
    #[arg(long)]
    count_failed: bool,
    /// Leave out the runs on which votes tie, in place of counting them in part for each answer
    #[arg(long)]
    drop_ties: bool,
    /// The seed of the resampled intervals
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

#[derive(Args)]
#[command(next_help_heading = "Which labels count")]
pub struct Comparing {
    /// Take people's answers as they are now, also those that they changed after seeing the verdicts
    #[arg(long, conflicts_with = "blind")]
    latest: bool,
    /// Measure a tuned judge on the dev half too
    #[arg(long)]
    both_halves: bool,
}

impl Comparing {
    pub fn apply(&self, method: &mut Method) {
        (method.latest, method.both_halves) = (self.latest, self.both_halves);
    }
}

pub struct Selected {
    /// The process ends with the command, and freeing a large study would take longer than measuring it.
    pub workspace: ManuallyDrop<Workspace>,
    query: Query,
    words: String,
    pub method: Method,
    /// The workspace and the selection, in words.
    pub scope: String,
}

impl Selected {
    /// The rater that the user means, be it a judge's version or a panel's formula.
    pub fn rater(&mut self, typed: &str) -> Result<String> {
        let spelled = super::shared::with_versions(&self.workspace, typed);
        self.workspace.admit_rater(&spelled)
    }

    /// The rater taken as the truth: the one that was typed, or else the usual one.
    pub fn reference(&mut self, typed: Option<&str>) -> Result<String> {
        if let Some(typed) = typed {
            return self.rater(typed);
        }
        Ok(analysis::usual_reference(self.workspace.study()).to_owned())
    }

    pub fn analysis(&self, by: &[String]) -> Result<Analysis<'_>> {
        let Self { query, words, .. } = self;
        let study = self.workspace.study();
        by.iter().try_for_each(|key| analysis::check_key(study, key))?;
        let (indexes, method) = (&study.runs_from(&[]), self.method.clone());
        let request = Request { study, indexes, query, words, by, share: None, method };
        let analysis = Analysis::new(request, &mut Runs::open(self.workspace.folder())?)?;
        if let Some(advice) = analysis.indexes.is_empty().then(|| search::advice(words, study)).flatten() {
            output::tell(format_args!("hint: {advice}"));
        }
        Ok(analysis)
    }
}

impl Selection {
    pub fn open(&self, shared: &Shared) -> Result<Selected> {
        let mut workspace = shared.open()?;
        if let Some(round) = self.round {
            workspace = workspace.reverted(|study| study.as_in_round(round));
        }
        if self.blind {
            workspace = workspace.reverted(Study::as_labelled_blind);
        }
        let queue = self.queue.as_ref().map(|name| workspace.study().find_queue(name)).transpose()?;
        let queue = queue.map(|queue| queue.name.clone());
        let words = super::shared::with_versions(&workspace, self.query.as_deref().unwrap_or_default());
        let query = search::parse(&words, workspace.study(), &shared.me()?)?;
        let Self { seed, unweighted, count_failed, drop_ties, .. } = *self;
        let scope = format!(
            "Workspace {}{}{}{}",
            workspace.folder().path.display(),
            self.query.as_ref().map(|query| format!(", where {query}")).unwrap_or_default(),
            self.round.map(|round| format!(", round {round} only")).unwrap_or_default(),
            if self.blind { ", people's blind answers only" } else { "" }
        );
        let method = Method { seed, queue, unweighted, count_failed, drop_ties, ..Method::default() };
        Ok(Selected { workspace: ManuallyDrop::new(workspace), query, words, method, scope })
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Form {
    Table,
    Json,
    Csv,
    Markdown,
    Latex,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Printing {
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "table")]
    output: Form,
    /// Exit with 1 unless this holds for every result, as in 'f1.low>=0.7' or 'rate.high<5%'
    #[arg(long = "gate", value_name = "CONDITION")]
    gates: Vec<Gate>,
}

/// What a command found, in each form.
#[derive(Default)]
pub struct Results {
    /// The structs of `json/`, as trees in which gates look figures up by their keys.
    pub objects: Vec<Value>,
    /// The same results if every run that has no answer went one way. A gate must hold for these too.
    pub worst_cases: Vec<(&'static str, Value)>,
    pub sheets: Vec<Sheet>,
    /// Text that a terminal shows before the sheets.
    pub blocks: Vec<Block>,
    /// Curves, which a terminal shows after the sheets.
    pub drawings: Vec<Block>,
}

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    result: &'a Value,
    workspace: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    gates: &'a [Checked],
}

impl Printing {
    pub fn form(&self, shared: &Shared) -> Form {
        if shared.json { Form::Json } else { self.output }
    }

    pub fn has_gates(&self) -> bool {
        !self.gates.is_empty()
    }

    pub fn finish(&self, shared: &Shared, selected: &Selected, results: Results) -> Result<Outcome> {
        let named: Vec<(String, &Value)> = results.objects.iter().flat_map(results_in).collect();
        let mut worst_cases = Vec::new();
        for (case, object) in &results.worst_cases {
            worst_cases.extend(results_in(object).into_iter().map(|(on, result)| (on, *case, result)));
        }
        let checked: Vec<Vec<Checked>> =
            self.gates.iter().map(|gate| gate.check(&named, &worst_cases)).collect::<Result<_>>()?;
        let checked: Vec<Checked> = checked.into_iter().flatten().collect();
        let workspace = &selected.workspace.folder().path.to_string_lossy();
        let printed = Output::with(|output| match self.form(shared) {
            Form::Json => results
                .objects
                .iter()
                .try_for_each(|result| output.json(&Printed { result, workspace, gates: &checked })),
            form => print(form, &results, &selected.scope, output),
        });
        for Checked { gate, on, value, passed, reason } in &checked {
            let found = match value {
                None => "it cannot be computed".to_owned(),
                Some(value) if value.fract() == 0.0 => format!("it is {value}"),
                Some(value) => format!("it is {value:.4}"),
            };
            let reason = reason.as_ref().map(|reason| format!(", {reason}")).unwrap_or_default();
            let status = if *passed { "passed" } else { "FAILED" };
            output::tell(format_args!("gate {status}: {gate} on {on}: {found}{reason}"));
        }
        // A closed pipe must not turn a failed gate into success.
        if checked.iter().any(|gate| !gate.passed) {
            Ok(Outcome::GateFailed)
        } else {
            printed.map(|()| Outcome::Done)
        }
    }
}

/// An object and its rows, each with a name for messages.
fn results_in(object: &Value) -> Vec<(String, &Value)> {
    let names = ["candidate", "first", "second", "rater", "kind", "field"].map(|key| object[key].as_str());
    let answer = object["answer"].as_str().filter(|answer| *answer != YES);
    let name = names.into_iter().chain([answer]).flatten().join(", ");
    let rows = object["rows"].as_array().into_iter().flatten().map(|row| {
        let values = row["group"].as_object().into_iter().flatten();
        (values.fold(name.clone(), |name, (key, value)| format!("{name}, {key} = {value}")), row)
    });
    // Rates of no run have no row, and nothing else to gate.
    let is_empty = object.get("all").is_some() && object["rows"].as_array().is_some_and(Vec::is_empty);
    [(name.clone(), object)].into_iter().chain(rows).filter(|_| !is_empty).collect()
}

fn print(form: Form, results: &Results, scope: &str, output: &mut Output) -> Result<()> {
    let scope = format!("{scope}. Brackets hold 95% intervals.");
    match form {
        Form::Table => output.line(&scope).and_then(|()| output.blocks(&results.blocks))?,
        _ => output::tell(&scope),
    }
    for (at, sheet) in results.sheets.iter().enumerate() {
        let gap = if at > 0 { "\n" } else { "" };
        match form {
            Form::Markdown => output.exact(&format!("{gap}{}", sheet.markdown()))?,
            Form::Latex => output.exact(&format!("{gap}{}", sheet.latex()))?,
            Form::Csv => {
                output.exact(&format!("{gap}{}", sheet.csv()?))?;
                output::tell(format_args!("table {}: {}", at + 1, sheet.title));
                sheet.all_notes().iter().for_each(|note| output::tell(format_args!("note: {note}")));
            }
            Form::Table | Form::Json => {
                output.line(format_args!("\n{}", sheet.title))?;
                sheet.lines().iter().try_for_each(|line| output.line(plain(line)))?;
                sheet.all_notes().iter().try_for_each(|note| output.line(format_args!("Note: {note}")))?;
            }
        }
    }
    if form == Form::Table { output.blocks(&results.drawings) } else { Ok(()) }
}

/// Reads `0.05` or `5%`.
pub fn share(typed: &str) -> Result<f64, &'static str> {
    // Dividing 0.7 by 100 would not give the number that 0.007 does.
    let number =
        typed.trim().strip_suffix('%').map_or(typed.to_owned(), |digits| format!("{}e-2", digits.trim()));
    let share = number.trim().parse().ok().filter(|share| (0.0..1.0).contains(share));
    share.ok_or("give a share below 1, as in 0.05, or a percentage, as in 5%")
}

/// Warns that a rater does not answer a field, and lists the fields that it does answer.
pub fn warn_if_unanswered(study: &Study, rater: &str, field: &str) {
    let answered: Vec<&str> =
        study.shared_fields(&[rater]).into_iter().map(|own| own.name.as_str()).collect();
    if !answered.is_empty() && !answered.iter().any(|own| own.eq_ignore_ascii_case(field)) {
        output::tell(format_args!("note: {rater} does not answer {field}, but {}", answered.join(", ")));
    }
}
