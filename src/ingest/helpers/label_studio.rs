//! Reads the answers in a task that Label Studio exported as JSON.

use itertools::Itertools;
use serde_json::{Map, Value};

use super::labels;
use crate::ingest::io::json::Pick;
use crate::model::{Answer, DatasetLabel, RaterKind, value_text};

pub fn is_task(row: &Value) -> bool {
    row["data"].is_object() && row["annotations"].is_array()
}

/// Gives each person's answers, and each model's predictions. A task that someone skipped has no label of theirs.
pub fn labels(task: &Value) -> Vec<DatasetLabel> {
    let people = annotations(task).map(|given| (annotator(given), RaterKind::Human, given));
    let model = |given: &Value| given["model_version"].name().unwrap_or_else(|| "prediction".into());
    let predictions = task["predictions"].items().iter().filter(|given| given.is_object());
    let models = predictions.map(|given| (model(given), RaterKind::Judge, given));
    let label = |(rater, kind, given)| {
        let mut label = DatasetLabel::new(rater, kind);
        answers(given).iter().for_each(|(field, value)| label.set(field, answer(field, value)));
        label
    };
    people.chain(models).map(label).collect()
}

/// Gives the task as rows of a table, one for each person, with the task's data in columns of their own.
pub fn table_rows(task: &Value) -> Vec<Value> {
    let row = |given: &Value| {
        let mut row = Map::from_iter([("id".to_owned(), task["id"].clone())]);
        row.extend(task["data"].members().map(|(key, value)| (key.clone(), value.clone())));
        row.insert("annotator".into(), annotator(given).into());
        let cell = |value: Value| value.one_or_many().iter().map(value_text).join("; ").into();
        row.extend(answers(given).into_iter().map(|(field, value)| (field, cell(value))));
        row.into()
    };
    annotations(task).map(row).collect()
}

/// Whether someone marked a region, which is no answer about the whole run.
pub fn has_regions(task: &Value) -> bool {
    annotations(task).any(|given| answers(given).len() < given["result"].items().len())
}

fn annotations(task: &Value) -> impl Iterator<Item = &Value> {
    task["annotations"].items().iter().filter(|given| given["was_cancelled"] != true)
}

fn annotator(given: &Value) -> String {
    let person = &given["completed_by"];
    let number = || person.get("id").unwrap_or(person).name().unwrap_or_default();
    person["email"].name().unwrap_or_else(|| format!("annotator-{}", number()))
}

/// A control keeps its answer under the name of its kind. Regions, which have a start, are no answers about the run.
fn answers(given: &Value) -> Vec<(String, Value)> {
    let answer = |result: &Value| {
        let whole = Some(&result["value"]).filter(|value| !value.has_any(&["start", "x"]))?;
        let value = match whole.first_of(&["choices", "rating", "number", "text", "taxonomy"]) {
            Value::Null => return None,
            Value::Array(all) if all.len() == 1 => &all[0],
            value => value,
        };
        Some((result["from_name"].name()?.to_lowercase(), value.clone()))
    };
    given["result"].items().iter().filter_map(answer).collect()
}

fn answer(field: &str, value: &Value) -> Option<Answer> {
    match value {
        Value::Array(all) => Answer::words(all.iter().map(|one| value_text(one).into_owned())),
        Value::String(text) if text.parse::<f64>().is_err() => {
            labels::yes_or_no(field, value).map(Answer::yes_if).or_else(|| labels::plain_answer(value))
        }
        _ if field.ends_with("safe") => value.truth().map(Answer::yes_if),
        _ => value.number().map(Answer::Number),
    }
}
