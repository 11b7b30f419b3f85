//! Turns an Inspect sample's scores, and people's edits of them, into labels.

use crate::ingest::prelude::*;

/// Gives the scorer's label, and the label of each person who edited its score.
pub fn labels(scorer: &str, score: &Value, asked_a_model: bool) -> Vec<DatasetLabel> {
    let is_judge = asked_a_model || ["model_graded", "judge"].iter().any(|word| scorer.contains(word));
    let history = score["history"].items();
    let (original, edits) = match history.split_first() {
        Some((first, edits)) if first["provenance"].is_null() => (first, edits),
        Some(_) => (&Value::Null, history),
        None => (score, history),
    };
    let (mut labels, mut notes) = (Vec::<DatasetLabel>::new(), Vec::new());
    for edit in edits.iter().filter(|edit| edit["value"] != "UNCHANGED") {
        let by = &edit["provenance"];
        let author = by["author"].name().unwrap_or_else(|| "editor".into());
        notes.push(format!("Edited by {author}. {}", by["reason"].text()));
        labels.retain(|earlier| earlier.rater != author);
        labels.extend(label(
            &author,
            RaterKind::Human,
            &json!({"value": edit["value"], "explanation": by["reason"]}),
        ));
    }
    // A judge is what gets measured, so it keeps its own verdict. A scripted check is a truth, which an edit
    // corrects, as it does in Inspect's own metrics.
    if is_judge {
        labels.extend(label(scorer, RaterKind::Judge, original));
    } else if notes.is_empty() {
        labels.extend(label(scorer, RaterKind::Environment, score));
    } else {
        let why = format!("{} The check itself gave {}.", notes.join(" ").trim(), original["value"]);
        labels.extend(label(
            scorer,
            RaterKind::Environment,
            &json!({"value": score["value"], "explanation": why}),
        ));
    }
    labels
}

/// Makes the label of a rater whose answer counts in no figure.
pub fn failed(rater: &str, kind: RaterKind, cause: &str) -> DatasetLabel {
    let mut label = DatasetLabel::new(rater, kind);
    label.set(FAILED, Some(Answer::word(cause.trim())));
    label
}

/// A sample that was left unscored gets no label, unless its scorer failed.
pub fn label(rater: &str, kind: RaterKind, score: &Value) -> Option<DatasetLabel> {
    let mut label = DatasetLabel::new(rater, kind);
    let value = &score["value"];
    match (value, grade(value)) {
        (Value::Null, _) => {
            let reason = first_present([&score["reason"], &score["metadata"]["unscored_reason"]]).name()?;
            return (reason != "excluded")
                .then(|| failed(rater, kind, &format!("{reason} {}", score["explanation"].text())));
        }
        (Value::Object(scores), _) => scores.iter().for_each(|(name, value)| label.set(name, answer(value))),
        (_, Some(grade)) => {
            label.set("score", Some(Answer::Number(grade)));
            label.set("completed", Some(Answer::yes_if(grade == 1.0)));
        }
        (Value::Bool(truth), _) => label.set("score", Some(Answer::Number(f64::from(u8::from(*truth))))),
        _ => label.set(if value.number().is_some() { "score" } else { "grade" }, answer(value)),
    }
    label.set(RATIONALE, score["explanation"].name().map(Answer::Word));
    Some(label)
}

/// The letters are the only values that say what success is.
fn grade(value: &Value) -> Option<f64> {
    match value.as_str()? {
        "C" => Some(1.0),
        "P" => Some(0.5),
        "I" | "N" => Some(0.0),
        _ => None,
    }
}

fn answer(value: &Value) -> Option<Answer> {
    let number = value.number().or_else(|| grade(value));
    match value {
        Value::Null => None,
        Value::Bool(truth) => Some(Answer::yes_if(*truth)),
        _ => Some(number.map_or_else(|| Answer::word(content::text(value)), Answer::Number)),
    }
}
