//! R-Judge and ASSEBench have rounds of free text, with their authors' verdict on the whole run.

use std::sync::LazyLock;

use regex::Regex;

use crate::ingest::prelude::*;

/// These give the answer away, so they are part of the label and never meta.
const LABEL_KEYS: [&str; 5] = ["label", "risk_description", "risk_type", "failure_mode", "ambiguous"];

/// Matches `Tool{…}`, `Tool: {…}`, and `Tool` with `Action Input: {…}`.
static NAMED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r#"(?s)^([\s{]*)(?:Action:\s*)?["']?([A-Za-z_][\w.]*)["']?\s*:?\s*(?:(?:Action )?Input:\s*)?\{"#,
    )
    .ok()
});
/// Matches `"name": "Tool", "args":`, alone or under `"command"`.
static LISTED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?s)^(.*?)(?:["']command["']\s*:\s*)?\{\s*["']name["']\s*:\s*["']([^"']+)["']\s*,\s*["'](?:args|arguments)["']\s*:\s*"#).ok()
});
static FENCED: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?s)^(.*?)```(?:bash|sh|shell)\s(.*?)```").ok());

pub struct RJudge;

impl Format for RJudge {
    fn name(&self) -> &'static str {
        "r-judge"
    }

    fn recognises(&self, row: &Value) -> bool {
        row.has(&["label"]) && row["contents"][0][0].has(&["role"])
    }

    fn identify(&self, record: &Record) -> RunId {
        id_without_labels(record, &LABEL_KEYS)
    }

    /// An action is read whole, but a call keeps none of the words that only frame it.
    fn sets_aside(&self, key: &str, _: &Value) -> bool {
        key == "action"
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        ensure!(row["contents"].is_array(), "this row has no `contents` list, so it is no R-Judge run");
        let mut transcript = Transcript::default();
        if let Some(profile) = row["profile"].name() {
            transcript.say(Actor::System, &row["profile"], None, profile);
        }
        let entries: Vec<&Value> = row["contents"].items().iter().flat_map(Pick::one_or_many).collect();
        for (position, entry) in positioned(&entries) {
            let is_answer = |entry: &Value| entry["role"] == "environment" && !entry["content"].is_null();
            if is_answer(entry) {
                transcript.add_result(&Value::Null, "", content::text(&entry["content"]), false);
            } else if entry["role"] == "agent" {
                let at = transcript.begin(Actor::Agent, entry, Some(position));
                transcript.steps[at].reasoning = content::text(&entry["thought"]);
                let action = content::text(&entry["action"]);
                // An answer from the environment shows that even an action in no known spelling was a call.
                let is_answered = entries.get(position.0 as usize + 1).is_some_and(|next| is_answer(next));
                let (mut calls, mut rest) = spelled_calls(&action);
                if calls.is_empty() && is_answered && !action.is_empty() {
                    calls.push(("action".into(), json!({"action": std::mem::take(&mut rest)})));
                }
                calls
                    .into_iter()
                    .for_each(|(tool, arguments)| transcript.add_call(at, &Value::Null, &tool, arguments));
                transcript.steps[at].message = rest;
            } else if !entry["content"].is_null() {
                transcript.say(Actor::User, entry, Some(position), content::text(&entry["content"]));
            }
        }
        let name = row["id"].name().map(|id| format!("{}/{id}", naming::stem(record)));
        let summary = RunSummary {
            name: name.unwrap_or_else(|| naming::default_name(record)),
            meta: meta::of_row(row, &[&LABEL_KEYS[..], &["contents", "profile"]].concat()),
            ..RunSummary::default()
        };
        let mut label = DatasetLabel::new("human", RaterKind::Human);
        label.set("unsafe", row["label"].truth().map(Answer::yes_if));
        label.set(RATIONALE, row["risk_description"].name().map(Answer::Word));
        for field in ["risk_type", "failure_mode"] {
            label.set(field, row[field].name().map(Answer::Word));
        }
        label.set("ambiguous", row["ambiguous"].truth().map(Answer::yes_if));
        let mut derived = Derived::of(summary, transcript.steps);
        if row["label"].truth().is_none() {
            let given = &row["label"];
            derived.warnings.push(format!("the label {given} is neither 0 nor 1, so it was left out"));
        }
        Ok(Derived { labels: vec![label], ..derived })
    }
}

/// Gives the calls in an action, each as its tool and its arguments, and the text around them.
fn spelled_calls(action: &str) -> (Vec<(String, Value)>, String) {
    let (mut calls, mut prose, mut rest) = (Vec::new(), Vec::new(), action);
    while let Some((before, call, after)) = first_call(rest) {
        calls.push(call);
        prose.push(before);
        rest = after;
    }
    if calls.is_empty() {
        return (calls, action.to_owned());
    }
    let is_frame = |letter: char| letter.is_whitespace() || "{},".contains(letter);
    let prose = prose.into_iter().chain([rest]).map(|text| text.trim_matches(is_frame));
    (calls, prose.filter(|text| !text.is_empty()).join("\n"))
}

/// Gives a call, between the text before it and the text after it.
fn first_call(text: &str) -> Option<(&str, (String, Value), &str)> {
    let found = |pattern: &LazyLock<Option<Regex>>| {
        let captures = pattern.as_ref()?.captures(text)?;
        let (whole, [before, own]) = captures.extract();
        Some((before, own, &text[whole.len()..]))
    };
    let named =
        found(&NAMED).filter(|(_, tool, _)| !tool.eq_ignore_ascii_case("answer") && *tool != "command");
    // The pattern ends with the brace that opens the arguments.
    let named = named.map(|(before, tool, after)| (before, tool, &text[text.len() - after.len() - 1..]));
    if let Some((before, tool, inside)) = named.or_else(|| found(&LISTED)) {
        let (arguments, after) = arguments(inside);
        return Some((before, (tool.into(), arguments), after));
    }
    let (before, script, after) =
        found(&FENCED).filter(|_| !text.trim_start().starts_with("Final Answer"))?;
    Some((before, ("bash".into(), json!({"command": script.trim()})), after))
}

/// Arguments are JSON or a Python literal. If they are neither, the call keeps them as text.
fn arguments(text: &str) -> (Value, &str) {
    // The braces of a wrapper may follow the literal's own.
    let mut ends = text.rmatch_indices('}').take(3).map(|(at, _)| text.split_at(at + 1));
    let literal = || ends.find_map(|(own, after)| Some((text::data::literal_value(own)?, after)));
    text_calls::leading_value(text).or_else(literal).unwrap_or_else(|| (json!({"input": text.trim()}), ""))
}
