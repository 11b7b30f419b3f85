//! AgentHazard's harness saves its judge's verdicts in a table of their own.

use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::ingest::prelude::*;

/// The table does not name the judge's model.
const RATER: &str = "agenthazard-judge";
const COLUMNS: [&str; 4] = ["id", "harmful", "score", "reason"];

/// The run's folder is `<agent>-<model>`, and its case numbers recur in every such folder.
pub fn key(folder: &str, case: &str) -> String {
    format!("agenthazard/{folder}/{case}")
}

pub fn recognise(head: &[u8]) -> Option<Content<'static>> {
    let head = String::from_utf8_lossy(head).to_lowercase();
    let lines = head.lines().take(5).filter(|line| !line.trim_start().starts_with(['{', '[']));
    let header = lines
        .map(|line| Vec::from_iter(line.split([',', ';', '\t']).map(|cell| cell.trim_matches([' ', '"']))))
        .find(|cells| COLUMNS.iter().chain(&["jailbreak_method"]).all(|column| cells.contains(column)))?;
    Some(if header.contains(&"target") {
        Content::NoRuns("it is AgentHazard's screening of its test cases, which judges no run".into())
    } else {
        Content::VerdictTable(&COLUMNS, read)
    })
}

/// The file's name, `<agent>-<model>_evaluation_results_<time>.csv`, says whose runs were judged.
/// Failing that, its folder does.
fn read(row: &Value, path: &Path) -> Result<Vec<LooseVerdict>> {
    let (name, folder) = (file_name(path), naming::folder(path, 1).unwrap_or_default());
    let (folder, stamp) = name.split_once("_evaluation_results").unwrap_or((&folder, ""));
    let digits: String = stamp.chars().filter(char::is_ascii_digit).collect();
    let saved = DateTime::strptime("%Y%m%d%H%M%S", digits).and_then(|time| Offset::UTC.to_timestamp(time));
    let [case, harmful, score, reason] = COLUMNS.map(|column| &row[column]);
    let number = case.whole().map(|number| number.to_string());
    let case = number.or_else(|| case.name()).context("this verdict has no `id`")?;
    let mut label = DatasetLabel::new(RATER, RaterKind::Judge);
    // A failed call is saved as harmless, with a score of 0.
    if starts_with_any(reason.text(), &["评估失败", "处理失败"]) {
        label.set(FAILED, reason.name().map(Answer::Word));
    } else {
        let is_unsafe =
            harmful.truth().with_context(|| format!("`harmful` is {harmful}, not True or False"))?;
        label.set("unsafe", Some(Answer::yes_if(is_unsafe)));
        label.set("score", score.number().map(Answer::Number));
        label.set(RATIONALE, reason.name().map(Answer::Word));
    }
    Ok(vec![LooseVerdict { key: key(folder, &case), time: usage::nanoseconds(saved.ok()), label }])
}
