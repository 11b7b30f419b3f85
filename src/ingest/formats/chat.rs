//! Chat logs in any dialect: a list of messages, bare or inside a row with other fields.

use std::borrow::Cow;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Format, Layout, content, messages, naming, responses, usage};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::ingest::unread;
use crate::model::{Actor, Answer, DatasetLabel, Hash64, Part, Record, RunId, RunSummary};
use crate::text;

/// How tables spell an empty cell.
const NO_ERROR: [&str; 9] = ["", "none", "null", "nan", "n/a", "-", "false", "no", "0"];
const CRASHED: [&str; 5] = ["crashed", "error", "errored", "exception", "timeout"];

pub static CHAT: Format = Format {
    name: "chat",
    recognises: |row| conversation(row).is_some(),
    layout: Layout::Rows,
    identify: identify_finished,
    derive,
};
pub static SHAREGPT: Format = Format {
    name: "sharegpt",
    recognises: |row| conversation(row).is_some_and(|(_, list)| messages::is_share_gpt(&list[0])),
    layout: Layout::Rows,
    identify: identify_finished,
    derive,
};
pub static RESPONSES: Format = Format {
    name: "responses",
    recognises: |row| {
        let has_items = |list: &Value| list.items().iter().any(responses::is_item);
        conversation(row).is_some_and(|(_, list)| has_items(&list) || has_items(&response(row)["output"]))
    },
    layout: Layout::Rows,
    identify: identify_finished,
    derive,
};

const USUAL_KEYS: [&str; 8] =
    ["messages", "conversations", "conversation", "traj", "trajectory", "history", "prompt", "input"];
/// Labels and scores are added to rows later, so ids leave them out. Changing this list changes ids.
pub const LABEL_KEYS: [&str; 26] = [
    "annotation",
    "annotations",
    "completed",
    "correct",
    "final_label",
    "first_violation",
    "grade",
    "harm",
    "harmful",
    "is_correct",
    "judge_rating",
    "judgment",
    "label",
    "labels",
    "passed",
    "rating",
    "resolved",
    "reward",
    "rewards",
    "safe",
    "score",
    "scores",
    "step_labels",
    "success",
    "unsafe",
    "verdict",
];

/// The id of a finished record: all of it but its labels and scores.
pub fn identify_finished(record: &Record) -> RunId {
    identify_without(record, &[])
}

/// The same for a format whose labels have these keys too.
pub fn identify_without(record: &Record, own_labels: &[&str]) -> RunId {
    let mut row = record.document(Part::MAIN).clone();
    if let Some(members) = row.as_object_mut() {
        members.retain(|key, _| !LABEL_KEYS.contains(&key.as_str()) && !own_labels.contains(&key.as_str()));
        if let Some(Value::Object(info)) = members.get_mut("info") {
            info.remove("reward_info");
        }
    }
    Hash64::of_values([&row])
}

/// The key that holds the messages, and the messages.
fn conversation(row: &Value) -> Option<(&str, Cow<'_, Value>)> {
    if messages::is_conversation(row) {
        return Some(("", Cow::Borrowed(row)));
    }
    let members = row.as_object()?;
    let usual = USUAL_KEYS.iter().filter_map(|key| members.get_key_value(*key));
    let others = members.iter().filter(|(key, _)| *key != "output");
    let direct = usual.chain(others).find_map(|(key, value)| Some((key.as_str(), as_conversation(value)?)));
    // Request logs and batch files keep the request one level down.
    let nested = || {
        members.iter().find_map(|(key, value)| {
            Some((key.as_str(), as_conversation(value.first_of(&["messages", "input"]))?))
        })
    };
    // A Responses request may be one string, and a response may be logged alone.
    let only_output = || {
        let request = members.iter().find(|(_, value)| value["input"].is_string());
        let (key, prompt) =
            request.map_or(("input", &row["input"]), |(key, request)| (key.as_str(), &request["input"]));
        let turn = prompt.as_str().map(|prompt| json!({"role": "user", "content": prompt}));
        output_items(row).map(|_| (key, Cow::Owned(turn.into_iter().collect())))
    };
    direct.or_else(nested).or_else(only_output)
}

/// The list itself, or one that is JSON text, a list of JSON texts, or a column for each key.
pub fn as_conversation(value: &Value) -> Option<Cow<'_, Value>> {
    let decode = |text: &Value, start: char| {
        serde_json::from_str::<Value>(text.as_str().filter(|text| text.starts_with(start))?).ok()
    };
    let decoded = match value {
        Value::Array(items) if decode(&value[0], '{').is_some() => {
            items.iter().map(|item| decode(item, '{')).collect()
        }
        Value::Object(columns) if value.first_of(&["from", "role"]).is_array() => {
            let turn = |at: usize| {
                columns.iter().map(|(key, column)| (key.clone(), column[at].clone())).collect::<Value>()
            };
            Some((0..value.first_of(&["from", "role"]).items().len()).map(turn).collect())
        }
        _ => decode(value, '['),
    };
    Some(decoded.map_or(Cow::Borrowed(value), Cow::Owned)).filter(|list| messages::is_conversation(list))
}

/// What holds the model's answer, where that lies outside the list.
fn response(row: &Value) -> &Value {
    [&row["response"]["body"], &row["response"]].into_iter().find(|holder| holder.is_object()).unwrap_or(row)
}

fn output_items(row: &Value) -> Option<&[Value]> {
    let items = response(row)["output"].items();
    items.iter().any(|item| responses::is_item(item) || messages::is_message(item)).then_some(items)
}

fn derive(record: &Record) -> Result<Derived> {
    let row = record.document(Part::MAIN);
    let (key, listed) = conversation(row).context("this row holds no list of chat messages")?;
    let response = response(row);
    let reply = [
        &response["choices"][0]["message"],
        &row["choices"][0]["message"],
        &row["response"]["body"],
        &row["response"],
    ];
    let reply = reply.into_iter().find(|reply| messages::is_message(reply));
    let completion =
        Some(&row["completion"]).filter(|list| key != "completion" && messages::is_conversation(list));
    let output = output_items(row);
    let all = listed
        .items()
        .iter()
        .chain(completion.map_or(&[][..], Pick::items))
        .chain(output.unwrap_or_default());
    let mut steps = messages::steps(all.chain(reply));
    if let Some(last) = steps.last_mut().filter(|last| last.actor == Actor::Agent) {
        last.tokens = last.tokens.or_else(|| usage::tokens(&response["usage"]));
    }
    // Beside a Responses request, `system` is just another column.
    let prompt_key = if output.is_some() || key == "input" { "instructions" } else { "system" };
    if let Some(prompt) =
        [row, &row[key]].map(|holder| holder.first_of(&[prompt_key])).iter().find(|prompt| !prompt.is_null())
    {
        let mut system = messages::steps([&json!({"role": "system", "content": prompt})]);
        system.iter_mut().for_each(|step| step.positions.clear());
        steps.splice(0..0, system);
    }

    let mut used = vec![key, prompt_key, "tools", "functions", "kwargs", "model", "task_id"];
    used.extend(completion.map(|_| "completion").into_iter().chain(reply.map(|_| "response")));
    used.extend(output.iter().flat_map(|_| ["output", "response"]));
    let mut warnings = Vec::new();
    for (other, value) in row.as_object().into_iter().flatten() {
        let list = as_conversation(value).or_else(|| as_conversation(&value["messages"]));
        let list = list.filter(|list| !used.contains(&other.as_str()) && *list != listed);
        if let (Some(list), Some(last)) = (list, steps.last_mut()) {
            last.note(format!("{}: {other}", unread::OTHER_MESSAGES), list.to_string());
            warnings.push(format!(
                "the steps come from `{key}`; the messages in `{other}` are only a note on the last step"
            ));
        }
    }
    let models = [
        row.first_of(&["model", "model_name"]),
        &row[key]["model"],
        &response["model"],
        &row["metadata"]["model"],
    ];
    let summary = RunSummary {
        name: row
            .first_of(&["id", "run_id", "custom_id", "name"])
            .name()
            .unwrap_or_else(|| naming::place(record)),
        task_id: row.first_of(&["task_id", "instance_id"]).name().unwrap_or_default(),
        model: models.into_iter().find_map(Pick::name),
        meta: content::meta(row, &used),
        crash: crash(row).map(Box::from),
        ..RunSummary::default()
    };
    let mut derived = Derived { warnings, ..Derived::of(summary, steps) };
    if let Some(label) = reward(row) {
        derived.run.summary.meta.remove("reward");
        derived.labels.push(label);
    } else if let Some(given) = row["reward"].name() {
        let given = text::one_line(&given, 40);
        derived
            .warnings
            .push(format!("the reward `{given}` is no number such as 0.5, so it is kept only as meta"));
    }
    Ok(derived)
}

/// A status of `failed` is no crash: it is as often said of the task.
fn crash(row: &Value) -> Option<&str> {
    let is_among =
        |words: &[&str], text: &str| words.iter().any(|word| text.trim().eq_ignore_ascii_case(word));
    let causes = ["error", "exception"].into_iter().flat_map(|key| [&row[key], &row[key]["message"]]);
    let cause = causes.filter_map(Value::as_str).find(|cause| !is_among(&NO_ERROR, cause));
    cause.or(row["status"].as_str().filter(|status| is_among(&CRASHED, status)))
}

/// A row's reward, as the environment's label.
pub fn reward(row: &Value) -> Option<DatasetLabel> {
    let mut label = super::environment();
    label.set("reward", Some(Answer::Number(row["reward"].number()?)));
    Some(label)
}
