//! Runs `stepsight label`, which records answers for one run.

use anyhow::{Result, ensure};
use clap::Args;

use super::json::runs as json;
use super::shared::{Outcome, Shared};
use crate::error::Error;
use crate::labels::{self, Edit};
use crate::model::{self, FAILED, RaterKind, StepNumber};
use crate::report::{plain, verdicts};
use crate::workspace::Author;

#[derive(Args)]
#[command(
    after_help = "Example:\n  stepsight label 3fa2 unsafe=yes first_violation=5 harm=leak completed=yes"
)]
pub struct Label {
    /// An id, a unique prefix of one, or a unique name
    run: String,
    /// Steps count from 1. An empty value clears the field
    #[arg(value_name = "FIELD=VALUE", required = true, value_parser = super::shared::pair)]
    answers: Vec<(String, String)>,
    /// human, judge, rule or environment [default: the rater's kind so far, else human]
    #[arg(long, value_name = "KIND")]
    kind: Option<RaterKind>,
    /// The queue for which the label is made
    #[arg(long, value_name = "NAME")]
    queue: Option<String>,
    /// Settle these fields for the consensus, leaving everyone's own answers as they are
    #[arg(long, conflicts_with = "kind")]
    adjudicate: bool,
}

impl Label {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let (mut workspace, index) = shared.open_for_run(&self.run)?;
        let name = super::reveal::name(&mut workspace, shared, index)?;
        let run = model::RunSummary { name, ..workspace.study().runs[index].summary.unpack() };
        let (scheme, me) = (workspace.study().scheme.clone(), workspace.spelling(&shared.me()?).to_owned());
        let mut edits = edits(&self.answers, &run, &scheme)?;
        super::spans::check_quotes(&workspace, run.id, &edits)?;
        let rater = if self.adjudicate { model::ADJUDICATION.to_owned() } else { me.clone() };
        if workspace.study().runs[index].label(&rater).is_some_and(|label| label.answers.contains_key(FAILED))
        {
            edits = labels::replacing_failure(&scheme, edits);
        }
        let kind = self.kind.or(workspace.kind_of(&rater)).unwrap_or_default();
        let queue = self.queue.map(|name| workspace.study().find_queue(&name)).transpose()?;
        let queue = queue.map(|queue| queue.name.clone());
        if rater == model::ADJUDICATION {
            workspace.check_sees_answers(&[index], &me)?;
        }
        let by = (rater == model::ADJUDICATION).then_some(me);
        let author = Author { rater: rater.clone(), kind, queue, by, ..Author::default() };
        workspace.mask_edits(std::iter::once((run.id, &author, &mut edits)))?;
        workspace.record(vec![(run.id, author, labels::with_implied(&scheme, edits)?)])?;

        let empty = model::Label { rater: rater.clone(), kind, ..model::Label::default() };
        let due = workspace.as_due(&workspace.study().runs[index], &rater);
        let label = due.label(&rater).and_then(|label| label.alone_in(label.round, &scheme)).unwrap_or(empty);
        let label = &label;
        let open: Vec<&str> = scheme.open_fields(Some(label)).map(|field| field.name.as_str()).collect();
        let mut saved = json::label(label);
        saved.run = Some(run.id);
        shared.print(&saved, |output| {
            let left = if open.is_empty() || kind != RaterKind::Human {
                String::new()
            } else {
                format!(" (still to answer: {})", open.join(", "))
            };
            let headline = plain(&verdicts::headline(&scheme, label));
            output.line(format_args!("Saved for {} as {rater}: {headline}{left}", run.name))
        })
    }
}

/// Reads `FIELD=VALUE` pairs as answers for this run.
pub fn edits(
    pairs: &[(String, String)],
    run: &model::RunSummary,
    scheme: &model::Scheme,
) -> Result<Vec<Edit>> {
    let mut edits: Vec<Edit> = Vec::new();
    for (name, typed) in pairs {
        let field = scheme.find_field(name)?;
        ensure!(
            edits.iter().all(|(other, _)| *other != field.name),
            Error::usage(format!("{name} is given twice"), "keep one")
        );
        let answer = labels::parse_answer(field, typed, &|number| run.step(StepNumber(number)))?;
        edits.push((field.name.clone(), answer));
    }
    Ok(edits)
}
