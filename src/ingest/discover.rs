//! Walks the imported paths and tells, from content, what each file is.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::formats::{self, Format, Recognised, os_folder};
use super::rows::Rows;
use super::{Remarks, json};
use crate::config::SETTINGS_FILE;
use crate::model::Problem;
use crate::text;

/// A log can open with many lines of bookkeeping before one that tells its format.
const ROWS_TO_RECOGNISE: usize = 200;
const JSON_ENDINGS: [&str; 3] = ["json", "jsonl", "ndjson"];
const CONTAINERS: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "a zip archive"),
    (b"\x1f\x8b", "compressed with gzip"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (b"PAR1", "a Parquet file"),
    (b"SQLite format 3", "an SQLite database"),
];

/// A file, or a folder that is one run.
pub struct Source {
    pub path: PathBuf,
    /// The imported folder. A trace can refer to nothing outside it.
    pub root: PathBuf,
    /// The user named this very file, so it must not be passed over in silence.
    pub named: bool,
    pub is_run_folder: bool,
    pub bytes: u64,
}

pub enum Content {
    Runs(&'static Format),
    /// One conversation, a message to a row.
    Messages,
    Verdicts(formats::ReadVerdict),
    LabelTable,
    Unreadable(Vec<Problem>),
    /// Not a trace, and why.
    Other(String),
}

pub fn walk(paths: &[PathBuf], remarks: &mut Remarks) -> Vec<Source> {
    let mut sources = Vec::new();
    for path in paths {
        match path.canonicalize() {
            Ok(path) => walk_one(&path, &mut sources, remarks),
            Err(error) => remarks.problems.push(Problem::new(path, None, error)),
        }
    }
    let mut seen = HashSet::new();
    sources.retain(|source| seen.insert(source.path.clone()));
    sources
}

fn walk_one(path: &Path, sources: &mut Vec<Source>, remarks: &mut Remarks) {
    let start = os_folder::enclosing_run(path).unwrap_or(path);
    let root = if start.is_dir() { start } else { start.parent().unwrap_or(start) };
    let mut entries = WalkDir::new(start).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            // Whatever a link back up the tree leads to is being read anyway.
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                let list = if has_json_ending(error.path().unwrap_or(start))
                    || error.path().is_none_or(Path::exists)
                {
                    &mut remarks.problems
                } else {
                    &mut remarks.warnings
                };
                list.push(Problem::new(error.path().unwrap_or(start), None, cause));
                continue;
            }
        };
        let path = entry.path();
        let is_folder = entry.file_type().is_dir();
        let is_run_folder = is_folder && os_folder::is_run(path);
        if is_run_folder || (is_folder && holds_no_traces(path, entry.depth())) {
            entries.skip_current_dir();
        }
        if is_run_folder || entry.file_type().is_file() {
            let bytes = entry.metadata().map_or(0, |metadata| metadata.len());
            sources.push(Source {
                path: path.into(),
                root: root.into(),
                named: entry.depth() == 0,
                is_run_folder,
                bytes,
            });
        } else if !is_folder && entry.depth() == 0 {
            remarks.problems.push(Problem::new(path, None, "neither a file nor a folder"));
        }
    }
}

/// Workspaces are passed over, but one that was named may have traces beside its own folders.
fn holds_no_traces(folder: &Path, depth: usize) -> bool {
    let in_workspace = folder.with_file_name(SETTINGS_FILE).exists();
    let is_own = in_workspace && ["labels", "index", "local"].iter().any(|name| folder.ends_with(name));
    is_own || folder.ends_with(".git") || (depth > 0 && folder.join(SETTINGS_FILE).exists())
}

fn has_json_ending(path: &Path) -> bool {
    path.extension().is_some_and(|ending| JSON_ENDINGS.iter().any(|json| ending.eq_ignore_ascii_case(json)))
}

pub fn recognise(source: &Source, forced: Option<&'static Format>) -> Content {
    let path = &source.path;
    let unreadable = |message: String| Content::Unreadable(vec![Problem::new(path, None, message)]);
    if source.is_run_folder {
        return Content::Runs(os_folder::format_of(path));
    }
    let mut head = Vec::new();
    let read =
        File::open(path).and_then(text::utf8_reader).and_then(|file| file.take(4096).read_to_end(&mut head));
    if let Err(error) = read {
        return unreadable(error.to_string());
    }
    let head = head.trim_ascii_start();
    if let Some((_, container)) = CONTAINERS.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Content::Other(format!("it is {container}; only plain JSON and JSON Lines are read"));
    }
    if head.starts_with(b"version https://git-lfs") && has_json_ending(path) {
        return unreadable("this is a Git LFS pointer, not the data: run `git lfs pull`".into());
    }
    if super::table::has_own_header(head) {
        return Content::LabelTable;
    }
    if head.is_empty() {
        return Content::Other("it is empty".into());
    }
    if !has_json_ending(path) && !head.starts_with(b"{") && !head.starts_with(b"[") {
        return Content::Other("it is not JSON; for a table of labels, use `stepsight labels import`".into());
    }
    match Rows::open(path) {
        Ok(rows) => recognise_rows(rows, source, forced),
        Err(error) => unreadable(error.to_string()),
    }
}

fn recognise_rows(mut rows: Rows, source: &Source, forced: Option<&'static Format>) -> Content {
    let path = &source.path;
    let mut remarks = Remarks::default();
    let mut parsed_any = false;
    for _ in 0..ROWS_TO_RECOGNISE {
        let Some(raw) = rows.next_raw(path, &mut remarks) else { break };
        let Some(row) = json::parse(raw, path, &mut remarks) else { continue };
        parsed_any = true;
        return match (formats::recognise(&row.value, path), forced) {
            (Some(Recognised::Verdicts(read)), _) => Content::Verdicts(read),
            (Some(Recognised::LabelTable), _) => Content::LabelTable,
            (Some(Recognised::Message), None) => Content::Messages,
            (Some(Recognised::Message), Some(format)) if format.name == formats::CHAT.name => {
                Content::Messages
            }
            (Some(_), Some(format)) | (Some(Recognised::Runs(format)), None) => Content::Runs(format),
            (Some(Recognised::Unsupported(name)), None) => Content::Unreadable(vec![Problem::new(
                path,
                None,
                format!("this looks like {name}, which this version of Stepsight does not read"),
            )]),
            (None, _) => continue,
        };
    }
    match forced {
        Some(format) if parsed_any && source.named => Content::Runs(format),
        _ if !remarks.problems.is_empty() && (source.named || has_json_ending(path)) => {
            // With no row recognised, the later errors only repeat the first.
            remarks.problems.truncate(1);
            Content::Unreadable(remarks.problems)
        }
        _ => Content::Other(format!(
            "its JSON is in none of the formats {}",
            formats::format_names().join(", ")
        )),
    }
}
