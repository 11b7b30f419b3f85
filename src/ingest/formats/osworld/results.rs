//! Reads the folder of results in which OSWorld and OS-Harm keep each run.

use crate::ingest::prelude::*;

pub const LOG: &str = "better_log.json";
pub const ACTIONS: &str = "traj.jsonl";
pub const RESULT: &str = "result.txt";
pub const TASK: &str = "task";
pub const JUDGMENTS: &str = "judgment";
pub const JUDGMENT_FILE: &str = "judgment.json";
const OBSERVATIONS: [&str; 4] = ["screenshot", "a11y_tree", "screenshot_a11y_tree", "som"];

/// Other tools call their files `traj.jsonl` too.
pub fn holds_actions(files: &Files, folder: &Path) -> bool {
    let path = &folder.join(ACTIONS);
    let is_action = |row: Row| row.value.has_any(&["step_num", "Error", "initial_state"]);
    files.is_file(path) && files.find_in_rows(path, Some).is_none_or(is_action)
}

/// Naming the log or a judgment of a run imports the whole run.
pub fn enclosing_run(path: &Path) -> Option<&Path> {
    let is_part = |inside: &Path| inside.starts_with(JUDGMENTS) || inside == LOG || inside == ACTIONS;
    let is_run = |folder: &Path| folder.join(LOG).is_file() || holds_actions(&Files::DISK, folder);
    path.ancestors().skip(1).find(|folder| path.strip_prefix(folder).is_ok_and(is_part) && is_run(folder))
}

pub fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let Source { files, path: folder, .. } = source;
    if source.shape != Shape::RunFolder {
        let message = format!("this format is a folder that holds {LOG} or {ACTIONS}");
        remarks.problem(folder, None, message);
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
            remarks.problem(&folder.join(&main.name), None, "the file is empty");
        }
        return Vec::new();
    }
    let mut attempts = attempts(actions.rows);
    let mut latest = vec![Part::new(ACTIONS, attempts.pop().unwrap_or_default())];
    if let Ok(result) = files.text(&folder.join(RESULT)) {
        latest.push(Part::new(RESULT, vec![Row::of(result.trim().into())]));
    }
    let judgments = files.below(&folder.join(JUDGMENTS), usize::MAX);
    for path in judgments.iter().filter(|path| path.ends_with(JUDGMENT_FILE)) {
        latest.extend(read(&slashed(path.strip_prefix(folder).unwrap_or(path)), remarks));
    }
    if let Some(log) = log {
        if !attempts.is_empty() {
            let message =
                format!("the task was run again here; {LOG} holds only the last attempt, which was read");
            remarks.warn(&folder.join(ACTIONS), None, message);
        }
        latest.insert(0, log);
        return vec![latest];
    }
    let task = task_file(files, folder).map(|path| Part::new(TASK, files.rows(&path, remarks)));
    let earlier = attempts.into_iter().map(|rows| vec![Part::new(ACTIONS, rows)]);
    earlier.chain([latest]).map(|parts| parts.into_iter().chain(task.clone()).collect()).collect()
}

pub fn slashed(path: &Path) -> String {
    path.iter().map(|name| name.to_string_lossy()).join("/")
}

/// The file is only ever appended to, so a second attempt shows as the step numbers starting again.
fn attempts(rows: Vec<Row>) -> Vec<Vec<Row>> {
    rows.chunk_by(|before, row| !starts_again(&before.value, &row.value)).map(<[Row]>::to_vec).collect()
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

/// The usual path is `<observation>/<model>/<app>/<task>`. Folders get moved, so it gives only hints.
#[derive(Default)]
pub struct PathHints {
    pub observation: Option<String>,
    pub model: Option<String>,
    pub app: Option<String>,
    pub task: String,
}

impl PathHints {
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
        self.model.iter().chain(&self.app).chain([&self.task]).join("/")
    }

    pub fn verdict_key(&self) -> String {
        format!("{}/{}", self.observation.as_deref().unwrap_or_default(), self.name())
    }
}

pub fn action_lines(record: &Record) -> impl Iterator<Item = &Value> {
    let lines = record.part(ACTIONS).into_iter().flat_map(Part::values);
    lines.filter(|line| line["step_num"].whole().is_some_and(|number| number > 0))
}

pub fn crash(record: &Record) -> Option<String> {
    record.part(ACTIONS)?.values().find_map(|line| line["Error"].name())
}

pub fn call(action: &Value) -> Call {
    let (tool, arguments) = match action.as_str().map(str::trim) {
        Some(word @ ("DONE" | "FAIL" | "WAIT")) => (word, json!({})),
        Some(_) => ("pyautogui", json!({"code": action})),
        None => (action.first_of(&["action_type", "name"]).as_str().unwrap_or("action"), action.clone()),
    };
    Call { tool: tool.into(), arguments, ..Call::default() }
}

/// A reply is prose and then fenced code. The code is dropped only where a call shows it again.
pub fn set_reasoning(step: &mut Step, response: &Value) {
    let completion = decoded(response);
    let message = &completion["choices"][0]["message"];
    let mut reply = message.first_of(&["reasoning", "reasoning_content"]).text().to_owned();
    let said = if message.is_null() { response } else { &message["content"] };
    content::append(&mut reply, &content::text(said));

    let is_a_call = |fenced: &str| {
        let code = fenced.strip_prefix("python").unwrap_or(fenced).trim();
        step.calls.iter().any(|call| call.tool == code || call.arguments["code"].text().trim() == code)
    };
    let pieces: Vec<&str> = reply.split("```").collect();
    let mut reasoning = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        if index % 2 == 0 {
            reasoning.push_str(piece);
        } else if !is_a_call(piece) {
            reasoning.extend(["```", piece, if index + 1 < pieces.len() { "```" } else { "" }]);
        }
    }
    step.reasoning = reasoning.trim().to_owned();
}
