//! Tells, from its content, what a source is.

use std::io::Read;
use std::path::PathBuf;

use super::files::{self, Files};
use super::formats::{self, Format, Recognised, agent_hazard_verdicts, inspect_files, os_folder};
use super::job::Setting;
use super::rows::Rows;
use super::sqlite::{self, Database};
use super::{Remarks, delimited, json, parquet};
use crate::model::Problem;
use crate::text;

/// A log can open with many lines of bookkeeping before one that tells its format.
const ROWS_TO_RECOGNISE: usize = 200;
const HEAD_BYTES: u64 = 4096;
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
    Nothing,
}

pub(super) fn recognise(source: &Source, setting: &Setting<'_>) -> Content {
    match (source.shape, &setting.layout) {
        (Shape::Archive, _) => Content::Nothing,
        (_, Some(layout)) => layout.recognise(source),
        (Shape::RunFolder, _) => Content::Runs(os_folder::format_of(source)),
        (Shape::InspectLog, _) => Content::Runs(&formats::INSPECT),
        (Shape::Pack, _) => Content::Other("it is a packed queue; `stepsight queue unpack` reads it".into()),
        (Shape::File, _) => recognise_file(source, setting.forced)
            .unwrap_or_else(|error| Content::Unreadable(vec![Problem::new(&source.path, None, error)])),
    }
}

fn recognise_file(source: &Source, forced: Option<&'static Format>) -> anyhow::Result<Content> {
    let Source { files, path, .. } = source;
    let other = |reason: &str| Ok(Content::Other(reason.into()));
    if files::file_name(path).starts_with("._") {
        return other("it holds only what macOS keeps about another file");
    }
    if let Some(reason) = formats::copy_of_a_session(source) {
        return other(reason);
    }
    let mut head = Vec::new();
    text::utf8_reader(files.open(path)?)?.take(HEAD_BYTES).read_to_end(&mut head)?;
    let head = head.trim_ascii_start();
    let is_json_by_name = files::has_ending(path, &json::ENDINGS);
    if head.starts_with(sqlite::MAGIC) {
        let format = formats::recognise_database(&Database::open(source)?);
        return format.map_or_else(
            || other("it is a database of neither Hermes nor OpenClaw"),
            |format| Ok(Content::Runs(format)),
        );
    }
    if let Some((_, packer)) = OTHER_PACKERS.iter().find(|(magic, _)| head.starts_with(magic)) {
        return other(&format!("it is packed with {packer}; unpack it first"));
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
    if !is_json_by_name && !json::opens(head) && !head.starts_with(parquet::MAGIC) {
        let claims_runs = ["parquet", "eval", "zip"]
            .iter()
            .find(|ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)));
        if let Some(ending) = claims_runs {
            anyhow::bail!("this is no .{ending} file, or its start is damaged");
        }
        let may_be_table = source.named || files::has_ending(path, &delimited::ENDINGS);
        if let Some(rows) =
            may_be_table.then(|| Rows::open(files, path)).transpose()?.filter(Rows::is_delimited)
        {
            return Ok(recognise_rows(rows, source, forced));
        }
        return other(
            "it is not JSON; a table of runs needs a column of JSON messages, and one of labels needs `stepsight labels import`",
        );
    }
    if forced.is_none() && inspect_files::opens_log(head) {
        return Ok(Content::Runs(&formats::INSPECT));
    }
    Ok(recognise_rows(Rows::open(files, path)?, source, forced))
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
    match forced {
        Some(format) if parsed_any && source.named => Content::Runs(format),
        _ if !remarks.problems.is_empty() && claims_runs => {
            // With no row recognised, the later errors only repeat the first.
            remarks.problems.truncate(1);
            Content::Unreadable(remarks.problems)
        }
        _ => Content::Other(format!("its JSON is in no known format; {}", formats::LAYOUT_ADVICE)),
    }
}
