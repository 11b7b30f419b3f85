//! Tells from its content what a source is, and asks the formats wherever one could know.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::dialects::messages;
use super::format::{Clue, Content, Format, Layout};
use super::io::json::{self, Pick};
use super::io::paths::{COMPRESSED_ENDINGS, ZIP_ENDINGS, file_name, has_ending};
use super::io::remarks::Remarks;
use super::io::rows::Rows;
use super::io::sqlite::{self, Database};
use super::io::{delimited, parquet, table};
use super::job::Settings;
use super::source::{Shape, Source};
use super::{formats, resemblance, unread};
use crate::model::Problem;

/// A log can open with many lines of bookkeeping before one that tells its format.
const ROWS_TO_RECOGNISE: usize = 200;
const HEAD_BYTES: u64 = 4096;
const LOG_ENDINGS: [&str; 3] = ["log", "out", "txt"];
const NOT_JSON: &str = "it is not JSON; a table of runs needs a column of JSON messages, and one of labels needs `stepsight labels import`";
const OTHER_PACKERS: [(&[u8], &str); 4] =
    [(b"BZh9", "bzip2"), (b"\xfd7zXZ", "xz"), (b"7z\xbc\xaf", "7-Zip"), (b"Rar!", "RAR")];

/// An archive that has been opened has no content of its own.
pub fn recognise<'a>(source: &Source, settings: &Settings<'a>) -> Option<Content<'a>> {
    let Source { files, path, shape, .. } = source;
    if *shape == Shape::OpenedArchive {
        return None;
    }
    let unreadable = |error| Content::Unreadable(Problem::new(path, None, error));
    settings.forced.and_then(|format| format.probe(Clue::Source(source))).or_else(|| match shape {
        Shape::RunFolder => formats::probe(Clue::Folder(files, path)),
        Shape::ClaimedArchive => formats::probe(Clue::Archive(files, path)),
        _ => Some(recognise_file(source, settings).unwrap_or_else(unreadable)),
    })
}

fn recognise_file<'a>(source: &Source, settings: &Settings<'a>) -> Result<Content<'a>> {
    let Settings { forced, is_strict, .. } = *settings;
    let Source { files, path, .. } = source;
    if file_name(path).starts_with("._") {
        return Ok(Content::NoRuns("it holds only what macOS keeps about another file".into()));
    }
    if let Some(content) = formats::probe(Clue::Source(source)) {
        return Ok(content);
    }
    let mut head = Vec::new();
    files.encoding.reader(files.open(path)?).take(HEAD_BYTES).read_to_end(&mut head)?;
    let head = head.trim_ascii_start();
    if head.starts_with(sqlite::MAGIC) {
        let content = formats::probe(Clue::Database(&Database::open(files, path)?));
        return Ok(content.unwrap_or_else(|| Content::Unknown(formats::UNKNOWN_DATABASE.into())));
    }
    if let Some((_, packer)) = OTHER_PACKERS.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Ok(Content::Unknown(format!("it is packed with {packer}; unpack it first")));
    }
    let binary_endings = [&ZIP_ENDINGS[..], &["parquet"]].concat();
    let is_json_by_name = has_ending(path, &json::ENDINGS);
    let may_hold_runs =
        is_json_by_name || has_ending(path, &binary_endings) || has_ending(path, &COMPRESSED_ENDINGS);
    let is_pointer = may_hold_runs && head.starts_with(b"version https://git-lfs");
    ensure!(!is_pointer, "this is a Git LFS pointer, not the data: run `git lfs pull`");
    if table::has_own_header(head) {
        return Ok(Content::LabelTable);
    }
    match formats::probe(Clue::Head(head)) {
        Some(Content::Runs(..)) if forced.is_some() => {}
        Some(content) => return Ok(content),
        None if head.is_empty() => return Ok(Content::NoRuns("it is empty".into())),
        None => {}
    }
    let may_be_table = source.named || has_ending(path, &delimited::ENDINGS);
    // UTF-16 without its BOM passes for UTF-8, but nothing in it would be recognised.
    let is_half_zeros = matches!(head, [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..]);
    ensure!(!(is_half_zeros && (is_json_by_name || may_be_table)), files.encoding.misfit());
    if is_json_by_name || json::opens(head) || head.starts_with(parquet::MAGIC) {
        return Ok(recognise_rows(files.open_rows(path)?, source, forced));
    }
    let own_ending = path.extension().unwrap_or_default();
    if let Some(ending) = binary_endings.iter().find(|ending| own_ending.eq_ignore_ascii_case(ending)) {
        bail!("this is no .{ending} file, or its start is damaged");
    }
    // Images and the like hold zeros, and are not worth reading further.
    if head.contains(&0) && !may_be_table && !has_ending(path, &LOG_ENDINGS) {
        return Ok(Content::NoRuns(NOT_JSON.into()));
    }
    let mut rows = files.open_rows(path)?;
    if (rows.is_delimited() && may_be_table) || rows.has_json_line {
        return Ok(recognise_rows(rows, source, forced));
    }
    // Only a strict import treats a log with records in it differently, so only it pays for reading on.
    let is_log = is_strict && (has_ending(path, &LOG_ENDINGS) || path.extension().is_none());
    let mut rest = std::iter::from_fn(|| rows.next_raw(&mut Remarks::default()));
    let has_records = is_log && rest.any(|raw| unread::may_hold_runs(&String::from_utf8_lossy(&raw.bytes)));
    Ok(if has_records { Content::Unknown(NOT_JSON.into()) } else { Content::NoRuns(NOT_JSON.into()) })
}

fn recognise_rows<'a>(mut rows: Rows, source: &Source, forced: Option<&'a dyn Format>) -> Content<'a> {
    let path = &source.path;
    let mut remarks = Remarks::default();
    let mut first_row = None;
    let mut may_hold_runs = has_ending(path, &json::RUN_ENDINGS);
    for _ in 0..ROWS_TO_RECOGNISE {
        let Some(raw) = rows.next_raw(&mut remarks) else { break };
        may_hold_runs = may_hold_runs || unread::may_hold_runs(&String::from_utf8_lossy(&raw.bytes));
        let Some(row) = json::parse(raw, path, &mut remarks) else { continue };
        if let Some(content) = recognise_row(&row.value, path) {
            return if let Some(format) = forced { overruled(content, format) } else { content };
        }
        first_row.get_or_insert(row.value);
    }
    let is_data_by_name = has_ending(path, &json::ENDINGS) || has_ending(path, &["parquet"]);
    let claims_runs = source.named || rows.is_delimited() || is_data_by_name;
    let misfit = remarks.problems.iter().find(|problem| problem.message == source.files.encoding.misfit());
    match (misfit, forced, remarks.problems.first()) {
        // A log in another encoding must not pass for a file of another kind.
        (Some(misfit), ..) if may_hold_runs => Content::Unreadable(misfit.clone()),
        (_, Some(format), _) if first_row.is_some() && source.named => {
            Content::Runs(format, format.layout(&Value::Null))
        }
        // With no row recognised, the later errors only repeat the first.
        (.., Some(first)) if claims_runs => Content::Unreadable(first.clone()),
        _ => {
            let reason = resemblance::describe(&first_row.unwrap_or_default());
            if may_hold_runs { Content::Unknown(reason) } else { Content::NoRuns(reason) }
        }
    }
}

fn recognise_row(row: &Value, path: &Path) -> Option<Content<'static>> {
    let is_label = || row.has(&["run", "rater", "kind"]) && !row.has(&["counter"]);
    formats::probe(Clue::Row(row, path))
        .or_else(|| messages::is_message(row).then_some(Content::Runs(formats::FALLBACK, Layout::Messages)))
        .or_else(|| formats::recognising(row).next().map(|format| Content::Runs(format, format.layout(row))))
        .or_else(|| formats::probe(Clue::UnknownRow(row, path)))
        .or_else(|| is_label().then_some(Content::LabelTable))
}

/// `--format` decides how runs are read, but verdicts and labels stay what they are.
fn overruled<'a>(found: Content<'a>, forced: &'a dyn Format) -> Content<'a> {
    match found {
        Content::Verdicts(_) | Content::JoinedVerdicts(_) | Content::LabelTable => found,
        Content::Runs(_, Layout::Messages) if forced.reads_bare_messages() => {
            Content::Runs(forced, Layout::Messages)
        }
        Content::Runs(format, _) if format.name() == forced.name() => found,
        _ => Content::Runs(forced, forced.layout(&Value::Null)),
    }
}
