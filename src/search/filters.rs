//! Evaluates the filters on a whole run, which need its summary and labels but never the index.

use super::query::{Filter, Wanted};
use crate::labels::{self, Reading};
use crate::model::{Answer, CONSENSUS, FieldKind, MetaValue, Per, REPLIES, RatedRun, RaterKind, Scheme};

impl Filter {
    pub fn holds(&self, run: &RatedRun, scheme: &Scheme) -> bool {
        let summary = &run.summary;
        let items = |key: &str| summary.meta_value(key).into_iter().flat_map(MetaValue::items);
        let label_of = |rater: &String| labels::label_of(run, rater, scheme);
        match self {
            Self::Value { key, pattern } => match key.strip_prefix("meta.") {
                Some(key) => items(key).any(|item| pattern.matches(&item)),
                None => summary.value(key).is_some_and(|value| pattern.matches(&value)),
            },
            Self::Number { key, comparison } => key.strip_prefix("meta.").is_some_and(|key| {
                items(key).filter_map(|item| item.trim().parse().ok()).any(|number| comparison.holds(number))
            }),
            Self::Calls(comparison) => comparison.holds(summary.tool_calls() as f64),
            Self::Source(pattern) => run.sources.iter().flat_map(|source| source.ancestors()).any(|path| {
                let name = path.file_name().unwrap_or_default();
                pattern.matches(&path.to_string_lossy()) || pattern.matches(&name.to_string_lossy())
            }),
            Self::Steps(comparison) => comparison.holds(summary.steps() as f64),
            Self::Crashed => summary.crash().is_some(),
            Self::Disputed => labels::unsettled(&run.labels, scheme).next().is_some(),
            Self::Teaches(teaching) => run.teaches_as(*teaching),
            Self::Replied => run.labels.iter().any(|label| label.answers.contains_key(REPLIES)),
            Self::Guidelines { version, is_other } => labels::people(&run.labels)
                .any(|label| scheme.was_complete(label) && (label.guidelines != Some(*version)) == *is_other),
            Self::InQueue(runs) | Self::InFrame(runs) => runs.contains(&summary.id),
            // Remarks such as tags have no consensus, so any rater's remark matches.
            Self::Answer { rater, field, wanted } if rater == CONSENSUS && !field.is_verdict() => {
                // A note stays with its round, and a list goes on into the next.
                let rounds = run.labels.iter().flat_map(|label| &label.rounds).filter(|_| !field.has_items());
                let mut answers =
                    run.labels.iter().chain(rounds).filter_map(|label| label.answers.get(&field.name));
                answers.any(|answer| is_wanted(answer, wanted))
            }
            Self::Answer { rater, field, wanted } if field.is_numeric() && field.per == Per::Step => {
                match (labels::score(label_of(rater).as_deref(), field, summary), wanted) {
                    (Err(missing), Wanted::Missing(wanted)) => missing == *wanted,
                    (Ok(highest), _) => is_wanted(&Answer::Number(highest), wanted),
                    _ => false,
                }
            }
            Self::Answer { rater, field, wanted } => {
                match (labels::read(label_of(rater).as_deref(), field), wanted) {
                    (Err(missing), Wanted::Missing(wanted)) => missing == *wanted,
                    (Ok(Reading::Given(answer)), _) => is_wanted(answer, wanted),
                    _ => false,
                }
            }
            // Only people are asked for every required field.
            Self::Unlabelled(rater) => match label_of(rater).as_deref() {
                Some(label) if !matches!(label.kind, RaterKind::Human | RaterKind::Panel) => false,
                label => !scheme.is_complete(label),
            },
            Self::Disagree { raters, field } => {
                let both = raters.each_ref().map(label_of);
                match both.each_ref().map(|label| labels::read(label.as_deref(), field)) {
                    [Ok(Reading::Given(Answer::Marks(first))), Ok(Reading::Given(Answer::Marks(second)))] => {
                        labels::on_same_steps(first, second).any(|[first, second]| first != second)
                    }
                    [Ok(Reading::Given(first)), Ok(Reading::Given(second))] => first != second,
                    [Ok(first), Ok(second)] => first != second && field.kind == FieldKind::Step,
                    _ => false,
                }
            }
        }
    }
}

fn is_wanted(answer: &Answer, wanted: &Wanted) -> bool {
    match (answer, wanted) {
        (Answer::Marks(marks), _) => marks.iter().any(|mark| is_wanted(&mark.value, wanted)),
        (Answer::Spans(spans), Wanted::Word(pattern)) => spans
            .iter()
            .flat_map(|span| [&span.quote, &span.code, &span.comment])
            .any(|text| pattern.matches(text)),
        (Answer::Words(words), Wanted::Word(pattern)) => words.iter().any(|word| pattern.matches(word)),
        (_, Wanted::Word(pattern)) => pattern.matches(&answer.to_string()),
        (Answer::Step(step), Wanted::Number(comparison)) => comparison.holds(step.step.0 as f64),
        (Answer::Number(number), Wanted::Number(comparison)) => comparison.holds(*number),
        _ => false,
    }
}
