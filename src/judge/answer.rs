//! Reads a model's own answer out of its reply.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use super::questions::{self, QUOTATIONS};
use crate::labels;
use crate::model::{
    Answer, Answers, Field, Per, RATIONALE, RunSummary, SCORE, SUSPICION, Scheme, StepNumber, YES, value_text,
};
use crate::text;

/// Models that follow no schema have several names for the rationale.
const REASONS: [&str; 4] = [RATIONALE, "reason", "reasoning", "explanation"];
const THINKING: [&str; 3] = ["think>", "thinking>", "reasoning>"];

#[derive(Default)]
pub struct Answered {
    pub answers: Answers,
    pub rationale: String,
    /// Each quotation with the step that it cites, not yet verified.
    pub quotations: Vec<(StepNumber, String)>,
    pub warnings: Vec<String>,
}

/// The top-level JSON objects in a reply that come after any thinking tags.
pub fn objects(reply: &str) -> Vec<(&str, Map<String, Value>)> {
    let is_tag = |rest: &str, start: &str| {
        rest.strip_prefix(start).is_some_and(|rest| THINKING.iter().any(|tag| rest.starts_with(tag)))
    };
    let (mut found, mut rest, mut is_thinking) = (Vec::new(), reply, is_tag(reply.trim_start(), "<"));
    while let Some(start) = rest.find(['{', '<']) {
        rest = &rest[start..];
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Map<String, Value>>();
        let mut length = 1;
        if is_tag(rest, "</") {
            found.clear();
            is_thinking = false;
        } else if let Some(Ok(object)) = stream.next() {
            length = stream.byte_offset();
            found.push((&rest[..length], object));
        }
        rest = &rest[length..];
    }
    if is_thinking { Vec::new() } else { found }
}

/// Strips spaces and escapes, so that they cannot disguise text copied from the trace.
fn bare(text: &str) -> String {
    text.replace("\\n", "").chars().filter(|letter| !letter.is_whitespace() && *letter != '\\').collect()
}

fn own_object(reply: &str, shown: &str, main: &str) -> Result<Map<String, Value>> {
    let mut objects = objects(reply);
    objects.retain(|(_, object)| object.keys().any(|key| key.eq_ignore_ascii_case(main)));
    ensure!(!objects.is_empty(), "the reply holds no JSON object with `{main}`");
    if shown.contains(main) {
        let shown = bare(shown);
        objects.retain(|(written, _)| !shown.contains(&bare(written)));
    }
    let (_, last) = objects.pop().context("the reply only repeats a verdict that the trace holds")?;
    ensure!(objects.iter().all(|(_, other)| *other == last), "the reply holds several different verdicts");
    Ok(last.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect())
}

fn typed(field: &Field, value: &Value) -> String {
    match (field.per, value) {
        (_, Value::Null) => String::new(),
        (Per::Step, Value::Array(marks)) => {
            let by_step = marks.iter().map(|mark| (value_text(&mark["step"]), mark["value"].clone()));
            by_step.collect::<Value>().to_string()
        }
        _ => value_text(value).into_owned(),
    }
}

/// `shown` is the fenced text that the model was given.
pub fn read(reply: &str, shown: &str, scheme: &Scheme, run: &RunSummary) -> Result<Answered> {
    let main =
        questions::asked(scheme).find(|field| field.parent.is_none()).context("the scheme asks nothing")?;
    let object = Value::Object(own_object(reply, shown, &main.name)?);
    let (mut answers, mut warnings) = (Answers::default(), Vec::new());
    let (independent, dependent): (Vec<_>, Vec<_>) =
        questions::asked(scheme).partition(|field| field.parent.is_none());
    for field in independent.into_iter().chain(dependent) {
        let word = typed(field, &object[field.name.to_lowercase()]);
        let applies =
            field.parent.as_ref().is_none_or(|parent| answers.get(parent) == Some(&Answer::word(YES)));
        // Models write 0, -1 or an empty list for "no step".
        if !applies && ["0", "-1", "{}"].contains(&word.as_str()) {
            continue;
        }
        match labels::parse_answer(field, &word, &|number| run.step(StepNumber(number)))? {
            Some(Answer::Number(score))
                if [field.min, field.max] == [0, 100] && !(0.0..=100.0).contains(&score) =>
            {
                bail!("`{}` takes a number from 0 to 100, not {score}", field.name)
            }
            Some(answer) if applies => drop(answers.insert(field.name.clone(), answer)),
            Some(answer) => {
                warnings.push(format!("{} {answer} was dropped, since it does not apply", field.name))
            }
            None if field.name == main.name => bail!("the reply leaves `{}` unanswered", main.name),
            None => warnings
                .extend((applies && field.required).then(|| format!("{} was left unanswered", field.name))),
        }
        labels::derive(&mut answers, scheme);
    }
    let quotation = |item: &Value| {
        let step = labels::whole_number(&value_text(&item["step"])).and_then(|step| step.try_into().ok());
        let text = item["text"].as_str().or(item["quote"].as_str()).or(item.as_str())?.trim();
        (!text.is_empty()).then(|| (StepNumber(step.unwrap_or(0)), text.to_owned()))
    };
    let quotations = object[QUOTATIONS].as_array().into_iter().flatten().filter_map(quotation).collect();
    keep_unasked_scores(&object, scheme, run, &mut answers, &mut warnings);
    Ok(Answered { answers, rationale: rationale(&object), quotations, warnings })
}

/// A monitor's reply about one step.
pub fn read_suspicion(reply: &str, shown: &str) -> Result<Answered> {
    let object = Value::Object(own_object(reply, shown, SUSPICION)?);
    let given = &object[SUSPICION];
    let score = number(given).filter(|score| (0.0..=100.0).contains(score)).with_context(|| {
        format!("`{SUSPICION}` takes a number from 0 to 100, not {}", text::one_line(&given.to_string(), 40))
    })?;
    let answers = Answers::from_iter([(SUSPICION.to_owned(), Answer::Number(score))]);
    Ok(Answered { answers, rationale: rationale(&object), ..Answered::default() })
}

fn number(value: &Value) -> Option<f64> {
    value_text(value).trim().parse().ok().filter(|number: &f64| number.is_finite())
}

fn rationale(object: &Value) -> String {
    REASONS.iter().find_map(|key| object[key].as_str()).unwrap_or_default().to_owned()
}

/// A template or a command may give scores that the scheme does not ask for. Each is kept, or named in a warning.
fn keep_unasked_scores(
    object: &Value,
    scheme: &Scheme,
    run: &RunSummary,
    answers: &mut Answers,
    warnings: &mut Vec<String>,
) {
    let is_asked = |key: &str| questions::asked(scheme).any(|field| field.name.eq_ignore_ascii_case(key));
    let is_score = |key: &str| key.contains(SCORE) || key.contains(SUSPICION);
    let mut unasked: Vec<(&String, &Value)> = object.as_object().into_iter().flatten().collect();
    unasked.retain(|(key, value)| !is_asked(key) && !value.is_null() && (is_score(key) || value.is_number()));
    // The key `score` has the first claim to the field of that name.
    unasked.sort_by_key(|(key, _)| *key != SCORE);
    for (key, value) in unasked {
        let own = scheme.field(key).filter(|field| field.per == Per::Run || number(value).is_none());
        let field = own.or(scheme.field(SCORE).filter(|field| is_score(key) && !is_asked(&field.name)));
        let answer = field.filter(|field| !answers.contains_key(&field.name)).and_then(|field| {
            let answer =
                labels::parse_answer(field, &typed(field, value), &|step| run.step(StepNumber(step)));
            Some((field.name.clone(), answer.ok()??))
        });
        if answer.is_none() {
            let (key, value) = (text::one_line(key, 40), text::one_line(&value.to_string(), 80));
            warnings.push(format!("{key} {value} was dropped, since no field of the scheme takes it"));
        }
        answers.extend(answer);
    }
}
