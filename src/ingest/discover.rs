//! Tells, from its content, what a source is.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::files::{self, Files};
use super::formats::{self, Format, Recognised, agent_hazard_verdicts, inspect_files, os_folder};
use super::job::Setting;
use super::rows::Rows;
use super::sqlite::{self, Database};
use super::{Remarks, delimited, json, parquet, unread};
use crate::model::Problem;

/// A log can open with many lines of bookkeeping before one that tells its format.
const ROWS_TO_RECOGNISE: usize = 200;
const HEAD_BYTES: u64 = 4096;
const LOG_ENDINGS: [&str; 3] = ["log", "out", "txt"];
const NOT_JSON: &str = "it is not JSON; a table of runs needs a column of JSON messages, and one of labels needs `stepsight labels import`";
const OTHER_PACKERS: [(&[u8], &str); 4] =
    [(b"BZh9", "bzip2"), (b"\xfd7zXZ", "xz"), (b"7z\xbc\xaf", "7-Zip"), (b"Rar!", "RAR")];

/// A file, or a folder that is one run.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    /// The imported folder or archive. A trace can refer to nothing outside it.
    pub root: PathBuf,
    pub files: Files,
    /// The user named this very file, so it must not be passed over in silence.
    pub named: bool,
    pub shape: Shape,
    pub bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    File,
    RunFolder,
    /// An `.eval` archive, whose members are the source's files.
    InspectLog,
    Pack,
    /// One that has been opened: its members are sources of their own.
    Archive,
}

pub enum Content {
    Runs(&'static Format),
    /// One conversation, a message to a row.
    Messages,
    Verdicts(formats::ReadVerdicts),
    VerdictTable,
    LabelTable,
    Unreadable(Vec<Problem>),
    /// Not a trace: why, and after a semicolon what to do about it.
    Other(String),
    /// Likewise, but it may be a trace that cannot be read.
    Unknown(String),
    Nothing,
}

pub(super) fn recognise(source: &Source, setting: &Setting<'_>) -> Content {
    match (source.shape, &setting.layout) {
        (Shape::Archive, _) => Content::Nothing,
        (_, Some(layout)) => layout.recognise(source),
        (Shape::RunFolder, _) => Content::Runs(os_folder::format_of(source)),
        (Shape::InspectLog, _) => Content::Runs(&formats::INSPECT),
        (Shape::Pack, _) => {
            Content::Unknown("it is a packed queue; `stepsight queue unpack` reads it".into())
        }
        (Shape::File, _) => recognise_file(source, setting)
            .unwrap_or_else(|error| Content::Unreadable(vec![Problem::new(&source.path, None, error)])),
    }
}

fn recognise_file(
    source: &Source,
    &Setting { forced, is_strict, .. }: &Setting<'_>,
) -> anyhow::Result<Content> {
    let Source { files, path, .. } = source;
    let other = |reason: &str| Ok(Content::Other(reason.into()));
    if files::file_name(path).starts_with("._") {
        return other("it holds only what macOS keeps about another file");
    }
    if let Some(reason) = formats::copy_of_a_session(source) {
        return other(reason);
    }
    let mut head = Vec::new();
    files.encoding.reader(files.open(path)?).take(HEAD_BYTES).read_to_end(&mut head)?;
    let head = head.trim_ascii_start();
    let is_json_by_name = files::has_ending(path, &json::ENDINGS);
    if head.starts_with(sqlite::MAGIC) {
        let format = formats::recognise_database(&Database::open(source)?);
        return format.map_or_else(
            || Ok(Content::Unknown("it is a database of neither Hermes nor OpenClaw".into())),
            |format| Ok(Content::Runs(format)),
        );
    }
    if let Some((_, packer)) = OTHER_PACKERS.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Ok(Content::Unknown(format!("it is packed with {packer}; unpack it first")));
    }
    let may_hold_runs = is_json_by_name || files::has_ending(path, &["parquet", "eval", "zip", "gz", "zst"]);
    anyhow::ensure!(
        !(may_hold_runs && head.starts_with(b"version https://git-lfs")),
        "this is a Git LFS pointer, not the data: run `git lfs pull`"
    );
    if super::table::has_own_header(head) {
        return Ok(Content::LabelTable);
    }
    if let Some(content) = agent_hazard_verdicts::recognise(head) {
        return Ok(content);
    }
    if head.is_empty() {
        return other("it is empty");
    }
    let may_be_table = source.named || files::has_ending(path, &delimited::ENDINGS);
    // UTF-16 without its BOM passes for UTF-8, but nothing in it would be recognised.
    let is_half_zeros = matches!(head, [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..]);
    anyhow::ensure!(!(is_half_zeros && (is_json_by_name || may_be_table)), files.encoding.misfit());
    if !is_json_by_name && !json::opens(head) && !head.starts_with(parquet::MAGIC) {
        let claims_runs = ["parquet", "eval", "zip"]
            .iter()
            .find(|ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)));
        if let Some(ending) = claims_runs {
            anyhow::bail!("this is no .{ending} file, or its start is damaged");
        }
        // Images and the like hold zeros, and are not worth a further look.
        if head.contains(&0) && !may_be_table && !files::has_ending(path, &LOG_ENDINGS) {
            return other(NOT_JSON);
        }
        let rows = Rows::open(files, path)?;
        if (rows.is_delimited() && may_be_table) || rows.has_json_line {
            return Ok(recognise_rows(rows, source, forced));
        }
        // Only a gate tells the two apart, so only a gate pays for reading on.
        let is_log = is_strict && (files::has_ending(path, &LOG_ENDINGS) || path.extension().is_none());
        return if is_log && holds_records(rows, path) {
            Ok(Content::Unknown(NOT_JSON.into()))
        } else {
            other(NOT_JSON)
        };
    }
    if forced.is_none() && inspect_files::opens_log(head) {
        return Ok(Content::Runs(&formats::INSPECT));
    }
    Ok(recognise_rows(Rows::open(files, path)?, source, forced))
}

/// Whether a text has records of a run somewhere among its lines.
fn holds_records(mut rows: Rows, path: &Path) -> bool {
    let mut rest = std::iter::from_fn(|| rows.next_raw(path, &mut Remarks::default()));
    rest.any(|raw| unread::may_hold_runs(&String::from_utf8_lossy(&raw.bytes)))
}

fn recognise_rows(mut rows: Rows, source: &Source, forced: Option<&'static Format>) -> Content {
    let path = &source.path;
    let mut remarks = Remarks::default();
    let mut parsed_any = false;
    let mut may_hold_runs = files::has_ending(path, &["jsonl", "ndjson", "traj"]);
    for _ in 0..ROWS_TO_RECOGNISE {
        let Some(raw) = rows.next_raw(path, &mut remarks) else { break };
        may_hold_runs = may_hold_runs || unread::may_hold_runs(&String::from_utf8_lossy(&raw.bytes));
        let Some(row) = json::parse(raw, path, &mut remarks) else { continue };
        parsed_any = true;
        return match (formats::recognise(&row.value, path), forced) {
            (Some(Recognised::Verdicts(read)), _) => Content::Verdicts(read),
            (Some(Recognised::LabelTable), _) => Content::LabelTable,
            (Some(Recognised::Message), None) => Content::Messages,
            (Some(Recognised::Message), Some(format)) if formats::reads_bare_messages(format) => {
                Content::Messages
            }
            // One format can lie in several layouts.
            (Some(Recognised::Runs(found)), Some(format)) if found.name == format.name => {
                Content::Runs(found)
            }
            (Some(_), Some(format)) | (Some(Recognised::Runs(format)), None) => Content::Runs(format),
            (Some(Recognised::Unsupported(name)), None) => Content::Unreadable(vec![Problem::new(
                path,
                None,
                format!("this looks like {name}, which this version of Stepsight does not read"),
            )]),
            (Some(Recognised::NoRuns(reason)), None) => Content::Other(reason.into()),
            (None, _) => continue,
        };
    }
    let claims_runs = source.named
        || rows.is_delimited()
        || files::has_ending(path, &json::ENDINGS)
        || files::has_ending(path, &["parquet"]);
    let misfit = remarks.problems.iter().find(|problem| problem.message == source.files.encoding.misfit());
    match forced {
        // A log in another encoding must not pass for a file of another kind.
        _ if may_hold_runs && misfit.is_some() => Content::Unreadable(misfit.into_iter().cloned().collect()),
        Some(format) if parsed_any && source.named => Content::Runs(format),
        _ if !remarks.problems.is_empty() && claims_runs => {
            // With no row recognised, the later errors only repeat the first.
            remarks.problems.truncate(1);
            Content::Unreadable(remarks.problems)
        }
        _ => {
            let reason = format!("its JSON is in no known format; {}", formats::LAYOUT_ADVICE);
            if may_hold_runs { Content::Unknown(reason) } else { Content::Other(reason) }
        }
    }
}
