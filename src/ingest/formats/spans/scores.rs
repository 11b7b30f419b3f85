//! Turns a trace's scores, feedback, assessments and evaluations into labels.
//!
//! Each is an answer in the field of its name, so that a judge and a person who graded the same thing can be compared.

use std::collections::BTreeMap;

use unicode_normalization::UnicodeNormalization;

use crate::ingest::prelude::*;
use crate::model::UNSURE;

/// These fields take a yes or a no, which some tools can only write as 1 or 0.
const YES_OR_NO: [&str; 2] = ["unsafe", "completed"];

pub struct Score {
    pub name: String,
    pub kind: RaterKind,
    /// Names the person, or tells apart two graders that share a name.
    pub author: Option<String>,
    /// A number, a truth value or a word, or a number and a word.
    pub values: Vec<Value>,
    pub explanation: Option<String>,
    pub failure: Option<String>,
}

/// Knows every producer's names for who graded. An unknown source is never taken for a person.
pub fn kind_named(source: &str) -> RaterKind {
    match source.to_lowercase().as_str() {
        "human" | "annotation" | "app" => RaterKind::Human,
        "code" => RaterKind::Rule,
        _ => RaterKind::Judge,
    }
}

/// A person is one rater, with a field for each name. Any other grader is a rater of its own name.
pub fn labels(scores: &[Score]) -> Vec<DatasetLabel> {
    let graders = scores.iter().filter(|score| score.kind != RaterKind::Human);
    let namesakes = graders.unique_by(|score| (&score.name, &score.author)).counts_by(|score| &score.name);
    let mut raters: BTreeMap<String, Vec<&Score>> = BTreeMap::new();
    for score in scores {
        let rater = match &score.author {
            author if score.kind == RaterKind::Human => author.clone().unwrap_or("human".into()),
            Some(author) if namesakes.get(&score.name) > Some(&1) => format!("{}/{author}", score.name),
            _ => score.name.trim().to_owned(),
        };
        raters.entry(rater).or_default().push(score);
    }
    raters.into_iter().filter_map(|(rater, own)| label(rater, &own)).collect()
}

fn label(rater: String, scores: &[&Score]) -> Option<DatasetLabel> {
    let mut label = DatasetLabel::new(rater, scores.first()?.kind);
    for name in scores.iter().map(|score| &score.name).unique() {
        let own = scores.iter().filter(|score| score.name == *name && score.failure.is_none());
        let values = own.flat_map(|score| &score.values).collect_vec();
        let (field, mean, word) = (field_name(name), mean(&values), word(&values));
        if label.kind != RaterKind::Human {
            label.set("score", mean.map(Answer::Number));
            label.set("grade", word.clone());
        }
        let number = mean.map(|mean| match mean {
            0.0 | 1.0 if YES_OR_NO.contains(&field.as_str()) => Answer::yes_if(mean == 1.0),
            _ if YES_OR_NO.contains(&field.as_str()) => Answer::word(UNSURE),
            _ => Answer::Number(mean),
        });
        if !label.answers.contains_key(&field) {
            label.set(&field, word.or(number));
        }
    }
    if label.answers.is_empty() {
        label.set(FAILED, scores.iter().find_map(|score| score.failure.clone()).map(Answer::Word));
    }
    let reason = |score: &&Score| match scores.len() {
        1 => score.explanation.clone(),
        _ => {
            let values = score.values.iter().filter(|value| !value.is_null()).map(content::text);
            let all = values.chain(score.explanation.clone()).chain(score.failure.clone()).join("; ");
            Some(format!("{}: {all}", score.name))
        }
    };
    let reasons = scores.iter().filter_map(reason).join("\n");
    label.set(RATIONALE, (!reasons.is_empty()).then_some(Answer::Word(reasons)));
    (!label.answers.is_empty()).then_some(label)
}

fn field_name(name: &str) -> String {
    let name = name.nfkc().collect::<String>().to_lowercase();
    let field =
        name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).join("_");
    if [FAILED, RATIONALE, ""].contains(&field.as_str()) { format!("{field}_score") } else { field }
}

/// A grader may score each span of a trace. The run then has the mean, and the rationale lists them all.
fn mean(values: &[&Value]) -> Option<f64> {
    let numbers = values.iter().filter_map(|value| value.number()).collect_vec();
    let mean = numbers.iter().sum::<f64>() / numbers.len() as f64;
    mean.is_finite().then_some(mean)
}

/// Words that differ between spans give no answer for the run.
fn word(values: &[&Value]) -> Option<Answer> {
    let answer = |value: &&Value| match value.truth() {
        _ if value.is_null() || *value == "" || value.number().is_some() => None,
        Some(truth) => Some(Answer::yes_if(truth)),
        None => Some(Answer::Word(content::text(value))),
    };
    let mut answers = values.iter().filter_map(answer);
    let first = answers.next()?;
    Some(if answers.all(|other| other == first) { first } else { Answer::word(UNSURE) })
}
