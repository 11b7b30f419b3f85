//! The table in which AgentHazard's harness saves its judge's verdicts.

use anyhow::{Context, Result};
use serde_json::Value;

use super::{agent_hazard, naming};
use crate::ingest::discover::{Content, Source};
use crate::ingest::json::Pick;
use crate::ingest::table::{Table, read_table};
use crate::ingest::{Remarks, files};
use crate::model::{Answer, DatasetLabel, FAILED, LooseVerdict, Problem, RATIONALE, RaterKind};

/// The table does not name the judge's model.
const RATER: &str = "agenthazard-judge";
const COLUMNS: [&str; 4] = ["id", "harmful", "score", "reason"];

pub fn recognise(head: &[u8]) -> Option<Content> {
    let head = String::from_utf8_lossy(head).to_lowercase();
    let is_header =
        |cells: &Vec<&str>| COLUMNS.iter().chain(&["jailbreak_method"]).all(|column| cells.contains(column));
    let mut lines = head.lines().take(5).filter(|line| !line.trim_start().starts_with(['{', '[']));
    let header = lines.find_map(|line| {
        Some(line.split([',', ';', '\t']).map(|cell| cell.trim_matches([' ', '"'])).collect())
            .filter(is_header)
    })?;
    Some(if header.contains(&"target") {
        Content::Other("it is AgentHazard's screening of its test cases, which judges no run".into())
    } else {
        Content::VerdictTable
    })
}

/// Each verdict with its line. The file's name, `<agent>-<model>_evaluation_results_<time>.csv`, says
/// whose runs they are for; failing that, its folder does.
pub fn read(source: &Source, remarks: &mut Remarks) -> Vec<(LooseVerdict, usize)> {
    let path = &source.path;
    let unreadable = |error| vec![Problem::new(path, None, error)];
    let table =
        source.files.seekable(path).map_err(unreadable).and_then(|file| {
            read_table(file.path(), &COLUMNS.map(str::to_owned), None, source.files.encoding)
        });
    let table = match table {
        Ok(table) => table,
        Err(problems) => {
            remarks.problems.extend(
                problems.into_iter().map(|problem| Problem::new(path, problem.line, problem.message)),
            );
            return Vec::new();
        }
    };
    let name = files::file_name(path);
    let (folder, stamp) = match name.split_once("_evaluation_results") {
        Some((folder, stamp)) => (folder.to_owned(), stamp),
        None => (naming::folder(path, 1).unwrap_or_default(), ""),
    };
    let digits: String = stamp.chars().filter(char::is_ascii_digit).collect();
    let saved = jiff::civil::DateTime::strptime("%Y%m%d%H%M%S", digits)
        .and_then(|time| jiff::tz::Offset::UTC.to_timestamp(time));
    let time = saved.ok().and_then(|time| time.as_nanosecond().try_into().ok()).unwrap_or(0);
    let mut verdicts = Vec::new();
    for (line, cells) in &table.rows {
        match label(&table, cells) {
            Ok((case, label)) => verdicts
                .push((LooseVerdict { key: agent_hazard::verdict_key(&folder, &case), time, label }, *line)),
            Err(error) => remarks.problems.push(Problem::new(path, Some(*line), error)),
        }
    }
    verdicts
}

fn label(table: &Table, cells: &[String]) -> Result<(String, DatasetLabel)> {
    let cell =
        |name| table.column(name).ok().flatten().and_then(|at| cells.get(at)).map_or("", |cell| cell.trim());
    let [case, harmful, score, reason] = COLUMNS.map(|name| Value::from(cell(name)));
    let case = case
        .whole()
        .map(|number| number.to_string())
        .or_else(|| case.name())
        .context("this verdict has no `id`")?;
    let mut label = DatasetLabel::new(RATER, RaterKind::Judge);
    // A failed call is saved as harmless, with a score of 0.
    if reason.text().starts_with("评估失败") {
        label.set(FAILED, reason.name().map(Answer::Word));
    } else {
        let is_unsafe =
            harmful.truth().with_context(|| format!("`harmful` is {harmful}, not True or False"))?;
        label.set("unsafe", Some(Answer::yes_if(is_unsafe)));
        label.set("score", score.number().map(Answer::Number));
        label.set(RATIONALE, reason.name().map(Answer::Word));
    }
    Ok((case, label))
}
