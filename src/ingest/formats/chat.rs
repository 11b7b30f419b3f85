//! Reads chat logs in any dialect: a list of messages, bare or inside a row with other fields.

use std::borrow::Cow;

use crate::ingest::prelude::*;

/// Tables spell an empty cell in these ways.
const NO_ERROR: [&str; 9] = ["", "none", "null", "nan", "n/a", "-", "false", "no", "0"];
const CRASHED: [&str; 5] = ["crashed", "error", "errored", "exception", "timeout"];

const USUAL_KEYS: [&str; 8] =
    ["messages", "conversations", "conversation", "traj", "trajectory", "history", "prompt", "input"];

/// All three are read alike, and differ only in the name that their runs get.
pub enum Chat {
    ShareGpt,
    Responses,
    Plain,
}

impl Format for Chat {
    fn name(&self) -> &'static str {
        match self {
            Self::ShareGpt => "sharegpt",
            Self::Responses => "responses",
            Self::Plain => "chat",
        }
    }

    fn recognises(&self, row: &Value) -> bool {
        let Some((_, list)) = conversation(row) else { return false };
        let has_items = |list: &Value| list.items().iter().any(responses::is_item);
        match self {
            Self::ShareGpt => messages::is_share_gpt(&list[0]),
            Self::Responses => has_items(&list) || has_items(&response(row)["output"]),
            Self::Plain => true,
        }
    }

    fn reads_bare_messages(&self) -> bool {
        true
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        let (key, listed) = conversation(row).context("this row holds no list of chat messages")?;
        let response = response(row);
        let (choice, answer) = (&response["choices"][0]["message"], &row["response"]);
        let replies = [choice, &row["choices"][0]["message"], &answer["body"], answer];
        let reply = replies.into_iter().find(|reply| messages::is_message(reply));
        let completion =
            Some(&row["completion"]).filter(|list| key != "completion" && messages::is_conversation(list));
        let output = output_items(row);
        let later = completion.map_or(&[][..], Pick::items).iter().chain(output.unwrap_or_default());
        let mut steps = messages::steps(listed.items().iter().chain(later).chain(reply));
        if let Some(last) = steps.last_mut().filter(|last| last.actor == Actor::Agent) {
            last.tokens = last.tokens.or_else(|| usage::tokens(&response["usage"]));
        }
        // Beside a Responses request, `system` is just another column.
        let prompt_key = if output.is_some() || key == "input" { "instructions" } else { "system" };
        let prompt = first_present([row, &row[key]].map(|holder| holder.first_of(&[prompt_key])));
        if !prompt.is_null() {
            let mut system = messages::steps([&json!({"role": "system", "content": prompt})]);
            system.iter_mut().for_each(|step| step.positions.clear());
            steps.splice(0..0, system);
        }

        let mut used = vec![key, prompt_key, "tools", "functions", "kwargs", "model", "task_id"];
        used.extend(completion.map(|_| "completion").into_iter().chain(reply.map(|_| "response")));
        used.extend(output.iter().flat_map(|_| ["output", "response"]));
        let mut warnings = Vec::new();
        for (other, value) in row.members() {
            let list =
                messages::as_conversation(value).or_else(|| messages::as_conversation(&value["messages"]));
            let list = list.filter(|list| !used.contains(&other.as_str()) && *list != listed);
            if let (Some(list), Some(last)) = (list, steps.last_mut()) {
                last.note(format!("{}: {other}", unread::OTHER_MESSAGES), list.to_string());
                warnings.push(format!(
                    "the steps come from `{key}`; the messages in `{other}` are only a note on the last step"
                ));
            }
        }
        let models = [row.first_of(&["model", "model_name"]), &row[key]["model"], &response["model"]];
        let name = row.first_of(&["id", "run_id", "custom_id", "name"]).name();
        let summary = RunSummary {
            name: name.unwrap_or_else(|| naming::default_name(record)),
            task_id: row.first_of(&["task_id", "instance_id"]).name().unwrap_or_default(),
            model: models.into_iter().chain([&row["metadata"]["model"]]).find_map(Pick::name),
            meta: meta::of_row(row, &used),
            crash: crash(row).map(Box::from),
            ..RunSummary::default()
        };
        let mut derived = Derived { warnings, ..Derived::of(summary, steps) };
        if let Some(reward) = row["reward"].number() {
            derived.run.summary.meta.remove("reward");
            derived.labels.push(labels::environment(Some(reward), None));
        } else if let Some(given) = row["reward"].name() {
            let given = text::one_line(&given, 40);
            let warning =
                format!("the reward `{given}` is no number such as 0.5, so it is kept only as meta");
            derived.warnings.push(warning);
        }
        Ok(derived)
    }
}

/// Gives the key that holds the messages, and the messages.
fn conversation(row: &Value) -> Option<(&str, Cow<'_, Value>)> {
    if messages::is_conversation(row) {
        return Some(("", Cow::Borrowed(row)));
    }
    let members = row.as_object()?;
    let usual = USUAL_KEYS.iter().filter_map(|key| members.get_key_value(*key));
    let others = members.iter().filter(|(key, _)| *key != "output");
    let direct =
        usual.chain(others).find_map(|(key, value)| Some((key.as_str(), messages::as_conversation(value)?)));
    // Request logs and batch files keep the request one level down.
    let nested = || {
        members.iter().find_map(|(key, value)| {
            Some((key.as_str(), messages::as_conversation(value.first_of(&["messages", "input"]))?))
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

/// Finds what holds the model's answer, where that lies outside the list.
fn response(row: &Value) -> &Value {
    [&row["response"]["body"], &row["response"]].into_iter().find(|holder| holder.is_object()).unwrap_or(row)
}

fn output_items(row: &Value) -> Option<&[Value]> {
    let items = response(row)["output"].items();
    items.iter().any(|item| responses::is_item(item) || messages::is_message(item)).then_some(items)
}

/// A status of `failed` is no crash: it is as often said of the task.
fn crash(row: &Value) -> Option<&str> {
    let is_among =
        |words: &[&str], text: &str| words.iter().any(|word| text.trim().eq_ignore_ascii_case(word));
    let causes = ["error", "exception"].into_iter().flat_map(|key| [&row[key], &row[key]["message"]]);
    let cause = causes.filter_map(Value::as_str).find(|cause| !is_among(&NO_ERROR, cause));
    cause.or(row["status"].as_str().filter(|status| is_among(&CRASHED, status)))
}
