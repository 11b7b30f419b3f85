//! Inspect's two kinds of log file both reach gigabytes, so they are read one sample at a time.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::ingest::io::json;
use crate::ingest::prelude::*;

/// This part of a record holds what is kept of the log's header.
pub const HEADER: &str = "header";
/// The header is written last, so a running or killed eval has only its start.
const HEADER_MEMBERS: [&str; 2] = ["header.json", "_journal/start.json"];
const KEPT: [&str; 8] =
    ["task", "model", "model_roles", "created", "eval_id", "run_id", "task_id", "task_args"];

static OPENING: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"^\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":"#).ok());

/// Tells a JSON log from its first bytes, which spares parsing all of it.
pub fn opens_log(head: &[u8]) -> bool {
    OPENING.as_ref().is_some_and(|opening| opening.is_match(head))
}

pub fn is_log(files: &Files, archive: &Path) -> bool {
    HEADER_MEMBERS.iter().any(|name| {
        files.find_in_rows(&archive.join(name), |row| Some(row.value.has(&["eval"]))) == Some(true)
    })
}

fn parts(sample: Row, header: &Value) -> Vec<Part> {
    let header = json!({"status": header["status"], "eval": header["eval"].only(&KEPT)});
    vec![Part::new(Part::MAIN, vec![sample]), Part::new(HEADER, vec![Row::of(header)])]
}

pub fn stream(source: &Source, remarks: &mut Remarks, hand_over: HandOver<'_>) -> Result<()> {
    let Source { files, path, .. } = source;
    if source.shape != Shape::ClaimedArchive {
        return stream_json(source, remarks, hand_over);
    }
    let header = HEADER_MEMBERS.iter().find_map(|name| files.find_in_rows(&path.join(name), Some));
    let header = header.context("the log's header is damaged")?.value;
    for member in files.below(&path.join("samples"), usize::MAX) {
        if member.ends_with("sample.json") {
            let message = "this sample is stored in chunks, which this version of Stepsight does not read";
            remarks.problem(&member, None, message);
        } else if file_name(&member).contains("_epoch_") {
            let mut samples = files.rows(&member, remarks).into_iter();
            samples.try_for_each(|sample| hand_over(parts(sample, &header)))?;
        }
    }
    Ok(())
}

fn stream_json(source: &Source, remarks: &mut Remarks, hand_over: HandOver<'_>) -> Result<()> {
    // Inspect writes its header first. Only in a file that was rearranged do samples wait for it.
    let (mut header, mut waiting) = (json!({}), Vec::new());
    source.files.open_rows(&source.path)?.visit_members("samples", &mut |key, raw| {
        let is_wanted = ["samples", "eval", "status"].contains(&key);
        match is_wanted.then(|| json::parse(raw, &source.path, remarks)).flatten() {
            Some(sample) if key == "samples" => waiting.extend((!sample.value.is_null()).then_some(sample)),
            Some(member) => header[key] = member.value,
            None => {}
        }
        if header.has(&["eval"]) {
            waiting.drain(..).try_for_each(|sample| hand_over(parts(sample, &header)))?;
        }
        Ok(())
    })?;
    ensure!(waiting.is_empty(), "this log has no `eval`, so it is no Inspect log");
    Ok(())
}
