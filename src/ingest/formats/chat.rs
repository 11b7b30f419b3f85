//! OpenAI-style chat logs: a list of messages, bare or inside a row with other fields.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Format, Layout, content, messages};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::model::{Answer, DatasetLabel, Hash64, Part, RaterKind, Record, Run, RunId, RunSummary};

pub static CHAT: Format = Format {
    name: "chat",
    recognises: |row| conversation(row).is_some(),
    layout: Layout::Rows,
    identify: identify_finished,
    derive,
};

const USUAL_KEYS: [&str; 7] =
    ["messages", "conversations", "conversation", "traj", "trajectory", "history", "prompt"];
/// Labels and scores are added to rows later, so ids leave them out. Changing this list changes ids.
const LABEL_KEYS: [&str; 26] = [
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
    let mut row = record.document(Part::MAIN).clone();
    if let Some(members) = row.as_object_mut() {
        members.retain(|key, _| !LABEL_KEYS.contains(&key.as_str()));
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
    let direct = usual.chain(members).find_map(|(key, value)| Some((key.as_str(), as_conversation(value)?)));
    // Request logs and batch files keep the request one level down.
    direct.or_else(|| {
        members.iter().find_map(|(key, value)| Some((key.as_str(), as_conversation(&value["messages"])?)))
    })
}

fn as_conversation(value: &Value) -> Option<Cow<'_, Value>> {
    let decoded = || serde_json::from_str(value.as_str().filter(|text| text.starts_with('['))?).ok();
    Some(decoded().map_or(Cow::Borrowed(value), Cow::Owned)).filter(|list| messages::is_conversation(list))
}

fn derive(record: &Record) -> Result<Derived> {
    let row = record.document(Part::MAIN);
    let (key, listed) = conversation(row).context("this row holds no list of chat messages")?;
    let response =
        if row["response"]["body"].is_object() { &row["response"]["body"] } else { &row["response"] };
    let has_items = |holder: &Value| holder["output"].items().iter().any(|item| item.has(&["type"]));
    ensure!(!has_items(row) && !has_items(response), messages::RESPONSES_ITEMS);
    let reply = [&response["choices"][0]["message"], &row["choices"][0]["message"], response];
    let reply = reply.into_iter().find(|reply| messages::is_message(reply));
    let completion =
        Some(&row["completion"]).filter(|list| key != "completion" && messages::is_conversation(list));
    let all = listed.items().iter().chain(completion.map_or(&[][..], Pick::items)).chain(reply);
    let mut steps = messages::steps(all)?;
    if let Some(prompt) =
        [row, &row[key]].map(|holder| holder.first_of(&["system"])).iter().find(|prompt| !prompt.is_null())
    {
        let mut system = messages::steps([&json!({"role": "system", "content": prompt})])?;
        system.iter_mut().for_each(|step| step.positions.clear());
        steps.splice(0..0, system);
    }

    let mut used = vec![key, "system", "tools", "functions", "kwargs", "model", "task_id"];
    used.extend(completion.map(|_| "completion").into_iter().chain(reply.map(|_| "response")));
    let mut warnings = Vec::new();
    for (other, value) in row.as_object().into_iter().flatten() {
        let list = as_conversation(value).or_else(|| as_conversation(&value["messages"]));
        let list = list.filter(|list| !used.contains(&other.as_str()) && *list != listed);
        if let (Some(list), Some(last)) = (list, steps.last_mut()) {
            last.note(format!("Also in this row: {other}"), list.to_string());
            warnings.push(format!(
                "the steps come from `{key}`; the messages in `{other}` are only a note on the last step"
            ));
        }
    }
    let place =
        || record.ordinal.map_or(record.file_stem(), |ordinal| format!("{}/{ordinal}", record.file_stem()));
    let models = [
        row.first_of(&["model", "model_name"]),
        &row[key]["model"],
        &response["model"],
        &row["metadata"]["model"],
    ];
    let summary = RunSummary {
        name: row.first_of(&["id", "run_id", "custom_id", "name"]).name().unwrap_or_else(place),
        task_id: row.first_of(&["task_id", "instance_id"]).name().unwrap_or_default(),
        model: models.into_iter().find_map(Pick::name),
        meta: content::meta(row, &used),
        ..RunSummary::default()
    };
    let mut derived = Derived { run: Run { summary, steps }, warnings, ..Derived::default() };
    if let Some(label) = reward(row) {
        derived.run.summary.meta.remove("reward");
        derived.labels.push(label);
    }
    Ok(derived)
}

/// A row's reward, as the environment's label.
pub fn reward(row: &Value) -> Option<DatasetLabel> {
    let mut label = DatasetLabel::new("environment", RaterKind::Environment);
    label.set("reward", Some(Answer::Number(row["reward"].number()?)));
    Some(label)
}
