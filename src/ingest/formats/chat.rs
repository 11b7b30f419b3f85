//! Reads chat logs in any dialect: a list of messages, bare or inside a row with other fields.

use std::borrow::Cow;

use crate::ingest::prelude::*;

/// Tables spell an empty cell in these ways.
const NO_ERROR: [&str; 9] = ["", "none", "null", "nan", "n/a", "-", "false", "no", "0"];
const CRASHED: [&str; 5] = ["crashed", "error", "errored", "exception", "timeout"];

const USUAL_KEYS: [&str; 8] =
    ["messages", "conversations", "conversation", "traj", "trajectory", "history", "prompt", "input"];

/// A row may hold what a model or an agent answered apart from what it was given.
const OUTPUT_KEYS: [&str; 5] = ["completion", "output", "outputs", "response", "result"];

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
        let Some(Conversation { key, listed, .. }) = conversation(row) else { return false };
        let has_items = |list: &[Value]| list.iter().any(responses::is_item);
        match self {
            Self::ShareGpt => messages::is_share_gpt(&listed[0]),
            Self::Responses => {
                has_items(listed.items()) || outputs(row, key).iter().any(|(_, more, _)| has_items(more))
            }
            Self::Plain => true,
        }
    }

    fn reads_bare_messages(&self) -> bool {
        true
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        let Conversation { key, listed, request } =
            conversation(row).context("this row holds no list of chat messages")?;
        let outputs = outputs(row, key);
        let mut all = listed.items().iter().collect_vec();
        outputs.iter().for_each(|(_, more, _)| exchange::join(&mut all, more));
        let response = outputs.last().map_or(row, |(.., holder)| holder);
        let answer = final_text(row, key, all.last().copied());
        all.extend(&answer);
        let mut steps = messages::steps(all.iter().copied());
        if let Some(last) = steps.last_mut().filter(|last| last.actor == Actor::Agent) {
            last.tokens = last.tokens.or_else(|| usage::tokens(&response["usage"]));
        }
        // Beside a Responses request, `system` is just another column.
        let has_items = outputs.iter().any(|(_, more, _)| more.iter().any(responses::is_item));
        let prompt_key =
            if has_items || (key == "input" && row[key].is_array()) { "instructions" } else { "system" };
        let prompt = first_present([row, request].map(|holder| holder.first_of(&[prompt_key])));
        if !prompt.is_null() {
            let mut system = messages::steps([&json!({"role": "system", "content": prompt})]);
            system.iter_mut().for_each(|step| step.positions.clear());
            steps.splice(0..0, system);
        }

        let mut used = vec![key, prompt_key, "tools", "functions", "kwargs", "model", "task_id"];
        used.extend(outputs.iter().map(|(key, ..)| *key));
        let mut models = [
            row.first_of(&["model", "model_name", "modelId"]),
            &request["model"],
            &response["model"],
            &row["metadata"]["model"],
        ]
        .into_iter();
        let name = row.first_of(&["id", "run_id", "custom_id", "name"]).name();
        let summary = RunSummary {
            name: name.unwrap_or_else(|| naming::default_name(record)),
            task_id: row.first_of(&["task_id", "instance_id"]).name().unwrap_or_default(),
            model: models.find_map(Pick::name).or_else(|| usual::model(all.last()?)),
            meta: meta::of_row(row, &used),
            crash: crash(row).map(Box::from),
            ..RunSummary::default()
        };
        let mut derived = Derived::of(summary, steps);
        if label_studio::is_task(row) {
            derived.labels.extend(label_studio::labels(row));
            let warning = || "marked regions are not read as labels; `show RUN --raw` has them".to_owned();
            derived.warnings.extend(label_studio::has_regions(row).then(warning));
        }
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

struct Conversation<'a> {
    /// The row's key under which the messages lie.
    key: &'a str,
    listed: Cow<'a, Value>,
    /// What holds the messages, and perhaps the model and the system prompt too.
    request: &'a Value,
}

/// Finds the messages that a run starts with.
fn conversation(row: &Value) -> Option<Conversation<'_>> {
    if messages::is_conversation(row) {
        return Some(Conversation { key: "", listed: Cow::Borrowed(row), request: row });
    }
    let members = row.as_object()?;
    let usual = USUAL_KEYS.iter().filter_map(|key| members.get_key_value(*key));
    let inputs = || members.iter().filter(|(key, _)| !OUTPUT_KEYS.contains(&key.as_str()));
    let direct = usual
        .chain(inputs())
        .find_map(|(key, value)| Some((key.as_str(), (messages::as_conversation(value)?, row))));
    let nested = || inputs().find_map(|(key, value)| Some((key.as_str(), exchange::input(value)?)));
    // A request may be one string, and a response may be logged alone.
    let only_output = || {
        let (_, answered, _) = outputs(row, "").into_iter().next()?;
        let inner = inputs()
            .find(|(_, value)| value["input"].is_string())
            .map(|(key, request)| (key.as_str(), request));
        let (key, request) = inner.unwrap_or(("input", row));
        let is_repeated = answered.iter().any(|message| usual::gist(message)[0][0] == Actor::User.name());
        let turn = request["input"]
            .as_str()
            .filter(|_| !is_repeated)
            .map(|text| json!({"role": "user", "content": text}));
        // A lone reply in some column is no sign of a run.
        let is_run = turn.is_some()
            || answered.len() > 1
            || row["output"].is_array()
            || row["response"]["output"].is_array();
        is_run.then(|| (key, (Cow::Owned(turn.into_iter().collect()), request)))
    };
    let (key, (listed, request)) = direct.or_else(nested).or_else(only_output)?;
    Some(Conversation { key, listed, request })
}

/// The answers that lie outside the list: each with its key, and what holds it.
fn outputs<'a>(row: &'a Value, input_key: &str) -> Vec<(&'static str, Cow<'a, [Value]>, &'a Value)> {
    let keys = OUTPUT_KEYS.into_iter().filter(|key| *key != input_key);
    let holders = keys
        .filter_map(|key| Some((key, row.get(key)?)))
        .chain(row.has(&["choices"]).then_some(("choices", row)));
    let found = |(key, value): (&'static str, &'a Value)| {
        let (more, holder) =
            exchange::output(value).filter(|(more, _)| key != "choices" || more.len() == 1)?;
        Some((key, more, if holder.is_object() { holder } else { row }))
    };
    holders.filter_map(found).collect()
}

/// A reply that the row gives as plain text, where the messages end without one.
fn final_text(row: &Value, input_key: &str, last: Option<&Value>) -> Option<Value> {
    let key = ["output", "completion", "response"]
        .into_iter()
        .find(|key| *key != input_key && row[key].is_string())?;
    let is_open =
        usual::gist(last?)[0][0] != Actor::Agent.name() && messages::as_conversation(&row[key]).is_none();
    (is_open && row[key] != "").then(|| json!({"role": "assistant", "content": row[key]}))
}

/// A status of `failed` is no crash: it is as often said of the task.
fn crash(row: &Value) -> Option<&str> {
    let is_among =
        |words: &[&str], text: &str| words.iter().any(|word| text.trim().eq_ignore_ascii_case(word));
    let causes = ["error", "exception"].into_iter().flat_map(|key| [&row[key], &row[key]["message"]]);
    let cause = causes.filter_map(Value::as_str).find(|cause| !is_among(&NO_ERROR, cause));
    cause.or(row["status"].as_str().filter(|status| is_among(&CRASHED, status)))
}
