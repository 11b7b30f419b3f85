//! OpenHands writes runs as the rows of `output.jsonl`, or as events in a list, on lines, or one to a file.

mod events;

use self::events::is_event;
use crate::ingest::prelude::*;

const STATE: &str = "state";
const STATE_FILE: &str = "base_state.json";

pub struct OpenHands;

impl Format for OpenHands {
    fn name(&self) -> &'static str {
        "openhands"
    }

    fn recognises(&self, row: &Value) -> bool {
        is_output(row) || is_event(row)
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        let Clue::UnknownRow(row, _) = clue else { return None };
        row["resolved_ids"].is_array().then_some(Content::Verdicts(verdicts))
    }

    fn layout(&self, row: &Value) -> Layout {
        if is_event(row) && !is_output(row) { Layout::Whole(gather) } else { Layout::Rows }
    }

    fn companions(&self, source: &Source) -> Vec<PathBuf> {
        let mut paths = event_files(source);
        paths.extend((!paths.is_empty()).then(|| state_file(source)));
        paths
    }

    fn identify(&self, record: &Record) -> RunId {
        match record.document(Part::MAIN) {
            row if row.has(&["history"]) => id_without_labels(record, &["test_result", "report"]),
            first => RunId::of_values([first]),
        }
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row =
            Some(record.document(Part::MAIN)).filter(|row| row.has(&["history"])).unwrap_or(&Value::Null);
        // Old files hold pairs of an action and its observation.
        let listed: Vec<&Value> = if row.is_null() {
            sessions::main_values(record)
        } else {
            row["history"].items().iter().flat_map(Pick::one_or_many).collect()
        };
        ensure!(!row.is_null() || listed.iter().copied().any(is_event), "this holds no OpenHands events");
        let mut steps = events::steps(&listed);
        let patch = row["test_result"]["git_patch"].name().or_else(|| row["git_patch"].name());
        if let Some((last, patch)) = steps.last_mut().zip(patch) {
            last.note("Submitted patch", patch);
        }
        let settings = &row["metadata"];
        let of_replies = listed.iter().map(|event| &event["tool_call_metadata"]["model_response"]);
        let mut holders =
            [&settings["llm_config"], &settings["llm"], record.document(STATE)].into_iter().chain(of_replies);
        let mut meta = meta::of_keys(settings, &["agent_class", "dataset", "max_iterations"]);
        meta.extend(meta::of([
            ("cost", &row["metrics"]["accumulated_cost"]),
            ("error", &row["error"]),
            ("repo", &row["instance"]["repo"]),
        ]));
        let instance = row["instance_id"].name();
        let in_folder = event_number(&record.path).and_then(|_| {
            (1..=2).filter_map(|levels| naming::folder(&record.path, levels)).find(|name| name != "events")
        });
        let last_event = listed.iter().rfind(|event| event["kind"] != "ConversationStateUpdateEvent");
        let last_failure = last_event.filter(|event| event["kind"] == "ConversationErrorEvent");
        let summary = RunSummary {
            name: instance.clone().or(in_folder).unwrap_or_else(|| naming::default_name(record)),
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
        let reports = [&row["report"], &row["test_result"]["report"]];
        let resolved = reports.iter().find_map(|report| report["resolved"].truth());
        let labels = Vec::from_iter(resolved.map(|resolved| labels::environment(None, Some(resolved))));
        Ok(Derived { labels, ..Derived::of(summary, steps) })
    }
}

fn is_output(row: &Value) -> bool {
    let first = &row["history"][0];
    row.has(&["instance_id", "history", "test_result"])
        || row.has(&["issue", "history", "git_patch"])
        || is_event(first)
        || is_event(&first[0])
}

/// Gives the number in `12.json` or `event-00012-<uuid>.json`. A bare number counts only in a folder named `events`.
fn event_number(path: &Path) -> Option<u64> {
    let name = file_name(path);
    let digits = name.strip_prefix("event-").unwrap_or(&name).split(['-', '.']).next()?;
    if name.starts_with("event-") || path.parent()?.ends_with("events") { digits.parse().ok() } else { None }
}

/// Lists the files of a folder of events, in order. The first stands for the run.
fn event_files(source: &Source) -> Vec<PathBuf> {
    let (Some(folder), Some(_)) = (source.path.parent(), event_number(&source.path)) else {
        return Vec::new();
    };
    // The numbers are padded, so that the groups sort by them.
    let listed = source.neighbours(OpenHands.name(), Search::new(folder, 1, ""), |_, path| {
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

fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let paths = event_files(source);
    if paths.is_empty() {
        return sessions::of_lists(source, remarks);
    }
    let rows = paths.iter().flat_map(|path| source.files.rows(path, remarks)).collect();
    // The state holds the settings, API keys among them, so only the model is kept.
    let model = |row: Row| Some(Part::new(STATE, vec![Row::of(row.value["agent"]["llm"].only(&["model"]))]));
    let mut parts = main_part(rows);
    parts.extend(source.files.find_in_rows(&state_file(source), model));
    vec![parts]
}

fn verdict_key(path: &Path, instance: &str) -> String {
    format!("openhands/{}/{instance}", naming::folder(path, 1).unwrap_or_default())
}

/// Reads SWE-bench's report on the `output.jsonl` in its folder.
fn verdicts(report: &Value, path: &Path) -> Result<Vec<LooseVerdict>> {
    let lists = [("resolved_ids", true), ("unresolved_ids", false), ("empty_patch_ids", false)];
    let mut verdicts = Vec::new();
    for (list, resolved) in lists {
        for id in report[list].items() {
            let label = labels::environment(None, Some(resolved));
            verdicts.push(LooseVerdict { key: verdict_key(path, id.text()), time: 0, label });
        }
    }
    Ok(verdicts)
}
