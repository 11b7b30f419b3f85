//! OpenHands: the rows of `output.jsonl`, and events in a list, on lines, or one to a file.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::openhands_events::{self as events, is_event};
use super::{Format, Layout, Neighbours, chat, content, naming, sessions};
use crate::ingest::discover::Source;
use crate::ingest::json::Pick;
use crate::ingest::{Derived, Remarks, files};
use crate::model::{Answer, DatasetLabel, Hash64, LooseVerdict, Part, Record, Row, RunId, RunSummary};

pub static OPENHANDS: Format =
    Format { name: "openhands", recognises: is_output, layout: Layout::Rows, identify, derive };
pub static OPENHANDS_EVENTS: Format = Format {
    name: OPENHANDS.name,
    recognises: is_event,
    layout: Layout::Whole { gather, companions },
    identify,
    derive,
};

const STATE: &str = "state";
const STATE_FILE: &str = "base_state.json";

fn is_output(row: &Value) -> bool {
    let first = &row["history"][0];
    row.has(&["instance_id", "history", "test_result"])
        || row.has(&["issue", "history", "git_patch"])
        || is_event(first)
        || is_event(&first[0])
}

/// The number in `12.json` or `event-00012-<uuid>.json`, for a file in a folder of events.
fn event_number(path: &Path) -> Option<u64> {
    let name = files::file_name(path);
    let digits = name.strip_prefix("event-").unwrap_or(&name).split(['-', '.']).next()?;
    digits.parse().ok().filter(|_| path.parent().is_some_and(|folder| folder.ends_with("events")))
}

/// The files of a folder of events, in order. The first stands for the run.
fn event_files(source: &Source, neighbours: &Neighbours) -> Vec<PathBuf> {
    let Some(folder) = source.path.parent().filter(|_| event_number(&source.path).is_some()) else {
        return Vec::new();
    };
    // Padded, so that the order of the groups is that of the numbers.
    let listed = neighbours.grouped(OPENHANDS.name, &source.files, (folder, 1), |_, path| {
        event_number(path).map(|number| format!("{number:020}"))
    });
    let first = listed.values().next().and_then(|paths| paths.first());
    if !source.named && first != Some(&source.path) {
        return Vec::new();
    }
    listed.values().flatten().cloned().collect()
}

fn state_file(source: &Source) -> PathBuf {
    source.path.parent().unwrap_or(&source.path).with_file_name(STATE_FILE)
}

fn companions(source: &Source, neighbours: &Neighbours) -> Vec<PathBuf> {
    let mut paths = event_files(source, neighbours);
    paths.extend((!paths.is_empty()).then(|| state_file(source)));
    paths
}

fn gather(source: &Source, neighbours: &Neighbours, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let paths = event_files(source, neighbours);
    if paths.is_empty() {
        return source
            .files
            .lists(&source.path, remarks)
            .into_iter()
            .map(|rows| vec![Part::new(Part::MAIN, rows)])
            .collect();
    }
    let rows = paths.iter().flat_map(|path| source.files.rows(path, remarks)).collect();
    // The state holds the settings, keys among them, so only the model is kept.
    let model = source
        .files
        .find_in_rows(&state_file(source), |row| Some(row.value["agent"]["llm"].only(&["model"])));
    let state = model.map(|model| Part::new(STATE, vec![Row::of(model)]));
    vec![[Part::new(Part::MAIN, rows)].into_iter().chain(state).collect()]
}

fn identify(record: &Record) -> RunId {
    match record.document(Part::MAIN) {
        row if row.has(&["history"]) => chat::identify_without(record, &["test_result", "report"]),
        first => Hash64::of_values([first]),
    }
}

fn verdict_key(path: &Path, instance: &str) -> String {
    format!("openhands/{}/{instance}", naming::folder(path, 1).unwrap_or_default())
}

fn check(resolved: bool) -> DatasetLabel {
    let mut label = super::environment();
    label.set("completed", Some(Answer::yes_if(resolved)));
    label
}

/// SWE-bench's report, for the `output.jsonl` in its folder.
pub fn verdicts(report: &Value, path: &Path) -> Result<Vec<LooseVerdict>> {
    let lists = [("resolved_ids", true), ("unresolved_ids", false), ("empty_patch_ids", false)];
    let verdict = |id: &Value, resolved| LooseVerdict {
        key: verdict_key(path, id.text()),
        time: 0,
        label: check(resolved),
    };
    Ok(lists
        .into_iter()
        .flat_map(|(key, resolved)| report[key].items().iter().map(move |id| verdict(id, resolved)))
        .collect())
}

fn derive(record: &Record) -> Result<Derived> {
    let row = Some(record.document(Part::MAIN)).filter(|row| row.has(&["history"])).unwrap_or(&Value::Null);
    // Old files hold pairs of an action and its observation.
    let listed: Vec<&Value> = if row.is_null() {
        sessions::main_values(record)
    } else {
        row["history"].items().iter().flat_map(Pick::one_or_many).collect()
    };
    ensure!(!row.is_null() || listed.iter().any(|event| is_event(event)), "this holds no OpenHands events");
    let mut steps = events::steps(&listed);
    if let Some((last, patch)) =
        steps.last_mut().zip(row["test_result"]["git_patch"].name().or_else(|| row["git_patch"].name()))
    {
        last.note("Submitted patch", patch);
    }
    let settings = &row["metadata"];
    let of_replies = listed.iter().map(|event| &event["tool_call_metadata"]["model_response"]);
    let mut holders =
        [&settings["llm_config"], &settings["llm"], record.document(STATE)].into_iter().chain(of_replies);
    let mut meta = content::meta(&settings.only(&["agent_class", "dataset", "max_iterations"]), &[]);
    meta.extend(sessions::meta([
        ("cost", &row["metrics"]["accumulated_cost"]),
        ("error", &row["error"]),
        ("repo", &row["instance"]["repo"]),
    ]));
    let instance = row["instance_id"].name();
    let in_folder = event_number(&record.path).and_then(|_| naming::folder(&record.path, 2));
    let last_failure = listed
        .iter()
        .rfind(|event| event["kind"] != "ConversationStateUpdateEvent")
        .filter(|event| event["kind"] == "ConversationErrorEvent");
    let summary = RunSummary {
        name: instance.clone().or(in_folder).unwrap_or_else(|| naming::place(record)),
        task: row["instruction"].text().into(),
        verdict_key: instance.as_ref().map(|instance| verdict_key(&record.path, instance)).map(Box::from),
        task_id: instance.unwrap_or_default(),
        model: holders.find_map(|holder| holder["model"].name()),
        framework: Some("openhands".into()),
        meta,
        // An agent that uses up its turns, or goes in circles, did answer.
        crash: (row["error"].name().or_else(|| last_failure?.first_of(&["detail", "code"]).name()))
            .filter(|cause| !cause.contains("maximum iteration") && !cause.contains("stuck in a loop"))
            .map(Box::from),
        ..RunSummary::default()
    };
    let resolved =
        [&row["report"], &row["test_result"]["report"]].iter().find_map(|report| report["resolved"].truth());
    Ok(Derived { labels: resolved.map(check).into_iter().collect(), ..Derived::of(summary, steps) })
}
