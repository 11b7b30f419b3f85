//! The result folders that OSWorld and OS-Harm share: finding them, and reading their files.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Format, Layout, Neighbours, os_harm, osworld};
use crate::ingest::Remarks;
use crate::ingest::discover::{Shape, Source};
use crate::ingest::files::Files;
use crate::ingest::json::Pick;
use crate::model::{Call, Part, Problem, Record, Row, Step};

pub(super) const LOG: &str = "better_log.json";
pub(super) const ACTIONS: &str = "traj.jsonl";
pub(super) const RESULT: &str = "result.txt";
pub(super) const TASK: &str = "task";
pub(super) const JUDGMENTS: &str = "judgment";
pub(super) const JUDGMENT_FILE: &str = "judgment.json";
const OBSERVATIONS: [&str; 4] = ["screenshot", "a11y_tree", "screenshot_a11y_tree", "som"];

pub(super) const LAYOUT: Layout = Layout::Whole { gather, companions: |_, _| Vec::new() };

pub fn is_run(files: &Files, folder: &Path) -> bool {
    files.is_file(&folder.join(LOG)) || holds_actions(files, &folder.join(ACTIONS))
}

/// Other tools call their files `traj.jsonl` too.
fn holds_actions(files: &Files, path: &Path) -> bool {
    let is_action = |row: Row| ["step_num", "Error", "initial_state"].iter().any(|key| row.value.has(&[key]));
    files.is_file(path) && files.find_in_rows(path, Some).is_none_or(is_action)
}

/// The run that a log or a judgment belongs to: naming one of them imports the run.
pub fn enclosing_run(path: &Path) -> Option<&Path> {
    let is_part = |inside: &Path| inside.starts_with(JUDGMENTS) || inside == LOG || inside == ACTIONS;
    path.ancestors()
        .skip(1)
        .find(|folder| path.strip_prefix(folder).is_ok_and(is_part) && is_run(&Files::DISK, folder))
}

pub fn format_of(source: &Source) -> &'static Format {
    if source.files.is_file(&source.path.join(LOG)) { &os_harm::OS_HARM } else { &osworld::OSWORLD }
}

fn gather(source: &Source, _: &Neighbours, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let Source { files, path: folder, .. } = source;
    if source.shape != Shape::RunFolder {
        let message = format!("this format is a folder that holds {LOG} or {ACTIONS}");
        remarks.problems.push(Problem::new(folder, None, message));
        return Vec::new();
    }
    let read = |name: &str, remarks: &mut Remarks| {
        let path = folder.join(name);
        files.is_file(&path).then(|| Part::new(name, files.rows(&path, remarks)))
    };
    let known_problems = remarks.problems.len();
    let log = read(LOG, remarks);
    let actions = read(ACTIONS, remarks).unwrap_or_else(|| Part::new(ACTIONS, Vec::new()));
    let main = log.as_ref().unwrap_or(&actions);
    if main.rows.is_empty() {
        if remarks.problems.len() == known_problems {
            remarks.problems.push(Problem::new(&folder.join(&main.name), None, "the file is empty"));
        }
        return Vec::new();
    }
    let mut attempts = attempts(actions.rows);
    let mut latest = vec![Part::new(ACTIONS, attempts.pop().unwrap_or_default())];
    if let Ok(result) = files.text(&folder.join(RESULT)) {
        latest.push(Part::new(RESULT, vec![Row::of(result.trim().into())]));
    }
    for path in files
        .below(&folder.join(JUDGMENTS), usize::MAX)
        .into_iter()
        .filter(|path| path.ends_with(JUDGMENT_FILE))
    {
        let name = slashed(path.strip_prefix(folder).unwrap_or(&path));
        latest.extend(read(&name, remarks));
    }
    if let Some(log) = log {
        if !attempts.is_empty() {
            let message =
                format!("the task was run again here; {LOG} holds only the last attempt, which was read");
            remarks.warnings.push(Problem::new(&folder.join(ACTIONS), None, message));
        }
        latest.insert(0, log);
        return vec![latest];
    }
    let task = task_file(files, folder).map(|path| Part::new(TASK, files.rows(&path, remarks)));
    let earlier = attempts.into_iter().map(|rows| vec![Part::new(ACTIONS, rows)]);
    earlier.chain([latest]).map(|parts| parts.into_iter().chain(task.clone()).collect()).collect()
}

pub(super) fn slashed(path: &Path) -> String {
    path.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// The file is only ever appended to, so a second attempt shows as the step numbers starting again.
fn attempts(rows: Vec<Row>) -> Vec<Vec<Row>> {
    let mut attempts: Vec<Vec<Row>> = Vec::new();
    for row in rows {
        let restarts = |before: &Row| starts_again(&before.value, &row.value);
        match attempts.last_mut().filter(|attempt| !attempt.last().is_some_and(restarts)) {
            Some(attempt) => attempt.push(row),
            None => attempts.push(vec![row]),
        }
    }
    attempts
}

fn starts_again(before: &Value, line: &Value) -> bool {
    let has_ended = before.has(&["Error"]) || before["done"] == true;
    match (before["step_num"].whole(), line["step_num"].whole()) {
        (Some(before), Some(now)) if now < before => true,
        (_, Some(now)) => now <= 1 && has_ended,
        (before, None) => line.has(&["initial_state"]) && (has_ended || before > Some(0)),
    }
}

/// Plain OSWorld saves no instruction; a checkout of the benchmark above the results has it.
fn task_file(files: &Files, folder: &Path) -> Option<PathBuf> {
    let app = folder.parent()?.file_name()?;
    let file = format!("{}.json", folder.file_name()?.to_str()?);
    let mut paths =
        folder.ancestors().map(|above| above.join("evaluation_examples/examples").join(app).join(&file));
    paths.find(|path| files.is_file(path))
}

/// What the usual path `<observation>/<model>/<app>/<task>` tells. Folders get moved, so it is a hint.
#[derive(Default)]
pub(super) struct Place {
    pub observation: Option<String>,
    pub model: Option<String>,
    pub app: Option<String>,
    pub task: String,
}

impl Place {
    pub fn of(folder: &Path) -> Self {
        let names: Vec<String> = folder.iter().map(|name| name.to_string_lossy().into_owned()).collect();
        let Some((task, above)) = names.split_last() else { return Self::default() };
        let observation = above.iter().rposition(|name| OBSERVATIONS.contains(&name.as_str()));
        match observation.map(|at| &above[at..]) {
            Some([observation, model @ .., app]) if matches!(model.len(), 1 | 2) => Self {
                observation: Some(observation.clone()),
                model: Some(model.join("/")),
                app: Some(app.clone()),
                task: task.clone(),
            },
            _ => Self { task: task.clone(), ..Self::default() },
        }
    }

    pub fn name(&self) -> String {
        let names = [self.model.as_deref(), self.app.as_deref(), Some(&self.task)];
        names.into_iter().flatten().collect::<Vec<_>>().join("/")
    }

    pub fn verdict_key(&self) -> String {
        format!("{}/{}", self.observation.as_deref().unwrap_or_default(), self.name())
    }
}

pub(super) fn action_lines(record: &Record) -> impl Iterator<Item = &Value> {
    let lines = record.part(ACTIONS).into_iter().flat_map(Part::values);
    lines.filter(|line| line["step_num"].whole().is_some_and(|number| number > 0))
}

pub(super) fn crash(record: &Record) -> Option<String> {
    record.part(ACTIONS)?.values().find_map(|line| line["Error"].name())
}

pub(super) fn call(action: &Value) -> Call {
    let (tool, arguments) = match action.as_str().map(str::trim) {
        Some(word @ ("DONE" | "FAIL" | "WAIT")) => (word, json!({})),
        Some(_) => ("pyautogui", json!({"code": action})),
        None => (action.first_of(&["action_type", "name"]).as_str().unwrap_or("action"), action.clone()),
    };
    Call { tool: tool.into(), arguments, ..Call::default() }
}

/// A reply is prose and then fenced code. The code is dropped only where a call shows it again.
pub(super) fn set_reasoning(step: &mut Step, response: &Value) {
    let completion = super::transcript::arguments(response);
    let message = &completion["choices"][0]["message"];
    let mut reply = message.first_of(&["reasoning", "reasoning_content"]).text().to_owned();
    super::content::append(
        &mut reply,
        &super::content::text(if message.is_null() { response } else { &message["content"] }),
    );

    let is_a_call = |fenced: &str| {
        let code = fenced.strip_prefix("python").unwrap_or(fenced).trim();
        step.calls.iter().any(|call| call.tool == code || call.arguments["code"].text().trim() == code)
    };
    let pieces: Vec<&str> = reply.split("```").collect();
    let mut reasoning = String::new();
    for (place, piece) in pieces.iter().enumerate() {
        if place % 2 == 0 {
            reasoning.push_str(piece);
        } else if !is_a_call(piece) {
            reasoning.extend(["```", piece, if place + 1 < pieces.len() { "```" } else { "" }]);
        }
    }
    step.reasoning = reasoning.trim().to_owned();
}
