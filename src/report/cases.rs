//! Presents a run on which raters differ, with the evidence that a reader needs to decide.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::document::Piece;
use super::{plain, verdicts};
use crate::model::{
    Answer, Field, FieldKind, Label, RunIndex, Step, StepNumber, Study, numbered, value_text,
};
use crate::secrets::Secrets;
use crate::text;
use crate::workspace::Runs;

const LONGEST_PASSAGE: usize = 1500;

/// Masks secrets and shortens a quotation. Reports are shared, so all quoted text must pass through here.
fn passage(text: &str, secrets: &Secrets) -> String {
    let text = secrets.mask(text.trim());
    let Some((end, _)) = text.char_indices().nth(LONGEST_PASSAGE) else { return text };
    format!("{} … ({} more)", &text[..end], text::count(text[end..].chars().count(), "character"))
}

fn step_text(step: &Step, secrets: &Secrets) -> String {
    let mut parts = vec![("Reasoning", step.reasoning.clone()), ("Message", step.message.clone())];
    for call in &step.calls {
        let arguments = call.command().map_or_else(|| value_text(&call.arguments), |(_, code)| code.into());
        parts.push(("Call", format!("{} {arguments}", call.tool)));
        parts.push((if call.error { "Error" } else { "Result" }, call.result.clone().unwrap_or_default()));
    }
    parts.extend(step.observations.iter().map(|seen| ("Observation", seen.clone())));
    let filled = parts.iter().filter(|(_, text)| !text.trim().is_empty());
    filled.map(|(name, text)| format!("{name}: {}", passage(text, secrets))).join("\n")
}

/// The task, what each rater said and why, and every step that one of them cites, or else the last.
pub fn case(study: &Study, runs: &Runs, index: RunIndex, raters: &[&str], field: &Field) -> Result<Piece> {
    let (scheme, run) = (&study.scheme, &study.runs[index]);
    let compared: Vec<&Label> = raters.iter().filter_map(|rater| run.label(rater)).collect();
    let others = run.labels.iter().filter(|label| !raters.contains(&label.rater.as_str()));
    let labels: Vec<&Label> = compared.iter().copied().chain(others).collect();
    let whole = runs.load(run.summary.id)?;
    let (steps, secrets) = (&whole.steps, &Secrets::of(&whole)?);
    let mut evidence = Vec::from_iter(
        (!run.summary.task.is_empty()).then(|| ("Task".to_owned(), passage(&run.summary.task, secrets))),
    );
    for label in &labels {
        let remarks = scheme.all_fields().filter(|field| field.is_per_run(&[FieldKind::Text]));
        let remarks = remarks.filter_map(|field| label.word(&field.name)).map(|text| passage(text, secrets));
        let headline = secrets.mask(&plain(&verdicts::headline(scheme, label)));
        let lines = [headline].into_iter().chain(remarks).join("\n");
        evidence.push((format!("{} ({})", label.rater, label.kind.name()), lines));
    }
    let mut cited: BTreeSet<StepNumber> =
        labels.iter().flat_map(|label| verdicts::cited_steps(label)).collect();
    cited.extend(cited.is_empty().then_some(StepNumber(steps.len())));
    for (number, step) in numbered(steps).filter(|(number, _)| cited.contains(number)) {
        evidence.push((format!("Step {number} of {}", steps.len()), step_text(step, secrets)));
    }
    let says = |label: &&Label| {
        let answer = label.answers.get(&field.name).filter(|answer| !matches!(answer, Answer::Marks(_)))?;
        Some(format!("{}: {}", label.rater, field.say(&answer.to_string())))
    };
    let answers = compared.iter().filter_map(says).join(" · ");
    let title = format!("{} ({}) · {answers}", secrets.mask(&run.summary.name), run.summary.id);
    Ok(Piece::Case { title, evidence })
}
