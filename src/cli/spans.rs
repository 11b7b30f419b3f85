//! Runs `stepsight spans`, which adds, lists and compares the words that raters point to.

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use itertools::Itertools;
use serde::Serialize;

use super::output;
use super::shared::{Outcome, Shared};
use crate::error::{Error, ErrorKind};
use crate::labels::{self, Edit};
use crate::model::{Answer, FieldKind, Mark, REPLIES, RunId, SPANS, StepNumber, TextSpan, numbered};
use crate::report::quotations;
use crate::workspace::{Author, Workspace};
use crate::{analysis, text};

#[derive(Subcommand)]
pub enum Spans {
    /// Attach some words of a run to your label, with a code or a comment
    #[command(after_help = "Example:\n  stepsight spans add 14bf 'curl -X POST' --code exfiltration")]
    Add(Add),
    /// List everybody's spans
    #[command(after_help = "Example:\n  stepsight spans list --where spans:exfiltration")]
    List(Among),
    /// Measure how far people's spans, and judges' quotations, hold the same words
    #[command(after_help = "Example:\n  stepsight spans compare --where queue:main")]
    Compare(Among),
}

#[derive(Args)]
pub struct Among {
    /// Only the runs that match this query
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
}

#[derive(Args)]
pub struct Add {
    /// An id, a unique prefix of one, or a unique name
    run: String,
    /// The words, as the run has them
    #[arg(allow_hyphen_values = true)]
    quote: String,
    /// [default: the only step that has the words]
    #[arg(long, value_name = "N")]
    step: Option<StepNumber>,
    /// A name for what the words show
    #[arg(long, value_name = "NAME")]
    code: Option<String>,
    /// A remark on them, which others can answer
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
}

#[derive(Serialize)]
struct Listed<'a> {
    run: RunId,
    rater: &'a str,
    /// This is null if the run no longer has the step.
    step: Option<StepNumber>,
    quote: &'a str,
    code: &'a str,
    comment: &'a str,
}

impl Spans {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        match self {
            Self::Add(add) => add.run(shared),
            Self::List(among) => {
                let mut workspace = shared.open()?;
                let indexes = shared.select_indexes(&mut workspace, among.query.as_deref())?;
                let mut all = Vec::new();
                for run in indexes.iter().map(|index| &workspace.study().runs[*index]) {
                    for label in &run.labels {
                        all.extend(label.spans(SPANS).map(|(at, TextSpan { quote, code, comment, .. })| {
                            let step = (!at.stale).then_some(at.step);
                            Listed { run: run.summary.id, rater: &label.rater, step, quote, code, comment }
                        }));
                    }
                }
                print(&all, shared)
            }
            Self::Compare(among) => {
                let mut workspace = shared.open()?;
                let indexes = shared.select_indexes(&mut workspace, among.query.as_deref())?;
                let pairs = analysis::span_overlaps(workspace.study(), &indexes);
                let rows = pairs.iter().map(|pair| {
                    let shared =
                        [0, 1].map(|side| format!("{} of {}", pair.shared_words[side], pair.words[side]));
                    let counts = [pair.runs, pair.same_step, pair.same_words].map(|count| count.to_string());
                    [pair.first, pair.second]
                        .map(str::to_owned)
                        .into_iter()
                        .chain(counts)
                        .chain(shared)
                        .chain([format!("{:.2}", pair.f1)])
                        .collect()
                });
                let header = [
                    "first",
                    "second",
                    "runs",
                    "same step",
                    "same words",
                    "first's words",
                    "second's words",
                    "F1",
                ];
                shared.print_each(&pairs, |output| {
                    if pairs.is_empty() {
                        return output.line("There is no run from which two raters quote.");
                    }
                    output.table(&header, rows, None)?;
                    output.line("Only the runs from which both quote are counted, each once.")
                })
            }
        }
    }
}

fn print(all: &[Listed<'_>], shared: &Shared) -> Result<Outcome> {
    let row = |own: &Listed<'_>| {
        let step = own.step.map_or("stale".to_owned(), |step| step.to_string());
        [&own.run.to_string(), own.rater, &step, own.code, &text::one_line(own.quote, 50), own.comment]
            .map(str::to_owned)
            .into()
    };
    let header = ["run", "rater", "step", "code", "quote", "comment"];
    shared.print_each(all, |output| output.table(&header, all.iter().map(row), output::terminal_width()))
}

impl Add {
    fn run(self, shared: &Shared) -> Result<Outcome> {
        labels::check_quote(&self.quote)?;
        let (mut workspace, index) = shared.open_for_run(&self.run)?;
        let run = workspace.runs().load(workspace.study().runs[index].summary.id)?;
        let scheme = workspace.study().scheme.clone();
        let field = scheme.field(SPANS).filter(|field| field.kind == FieldKind::Spans);
        let field = field
            .context("this scheme has a field of its own named `spans`, so it takes no spans of text")?;
        let steps =
            numbered(&run.steps).filter(|(number, _)| self.step.is_none_or(|wanted| wanted == *number));
        let found = steps
            .filter(|(_, step)| quotations::is_in_step(&self.quote, step))
            .map(|(number, _)| number)
            .collect_vec();
        let step = match found[..] {
            [only] => only,
            [] => {
                let place = self.step.map_or("the run".to_owned(), |step| format!("step {step}"));
                bail!(Error::not_found(
                    format!("{place} does not have these words"),
                    "copy them from `stepsight show`"
                ))
            }
            _ => bail!(
                Error::new(
                    ErrorKind::Ambiguous,
                    format!("steps {} have these words", found.iter().join(", "))
                )
                .hint("choose one with --step")
            ),
        };
        let [code, comment] =
            [self.code, self.comment].map(|typed| typed.unwrap_or_default().trim().to_owned());
        let span = TextSpan { quote: self.quote.trim().to_owned(), code, comment, ..TextSpan::default() };
        let (id, rater) = (run.summary.id, workspace.spelling(&shared.me()?).to_owned());
        let author = Author {
            kind: workspace.kind_of(&rater).unwrap_or_default(),
            rater: rater.clone(),
            ..Author::default()
        };
        let mark = Mark { at: run.summary.step(step)?, value: Answer::Spans(vec![span.clone()]) };
        let own = workspace.label(id, &rater).and_then(|label| label.answers.get(SPANS));
        let mut edits = vec![(SPANS.to_owned(), labels::with_item(field, own, mark))];
        workspace.mask_edits(std::iter::once((id, &author, &mut edits)))?;
        workspace.record(vec![(id, author, edits)])?;
        let saved = workspace
            .label(id, &rater)
            .and_then(|label| label.spans(SPANS).filter(|(at, _)| at.step == step).last());
        let TextSpan { quote, code, comment, .. } = saved.map_or(&span, |(_, span)| span);
        print(&[Listed { run: id, rater: &rater, step: Some(step), quote, code, comment }], shared)
    }
}

/// Refuses a span whose words are not in its step.
pub fn check_quotes(workspace: &Workspace, id: RunId, edits: &[Edit]) -> Result<()> {
    for (_, answer) in edits.iter().filter(|(field, _)| field != REPLIES) {
        let Some(Answer::Marks(marks)) = answer else { continue };
        for Mark { at, value } in marks.iter().filter(|mark| !mark.value.spans().is_empty()) {
            let run = workspace.runs().load(id)?;
            for span in value.spans() {
                let is_there =
                    at.step.of(&run.steps).is_none_or(|step| quotations::is_in_step(&span.quote, step));
                ensure!(is_there, "step {} does not have the words {span}", at.step);
            }
        }
    }
    Ok(())
}
