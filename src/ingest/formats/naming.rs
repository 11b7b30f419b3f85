//! What a record's path says of its run. It gives names, and never ids.

use std::path::Path;

use crate::ingest::{files, json};
use crate::model::Record;

/// The file's name without its endings: `a` for `a.traj.json.gz`.
pub fn stem(record: &Record) -> String {
    let mut stem = record.file_stem();
    while let Some((start, _)) = stem.rsplit_once('.').filter(|(start, ending)| {
        !start.is_empty() && json::ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
    }) {
        stem.truncate(start.len());
    }
    stem
}

/// The stem, and the run's place in a file of several.
pub fn place(record: &Record) -> String {
    record.ordinal.map_or_else(|| stem(record), |ordinal| format!("{}/{ordinal}", stem(record)))
}

/// The name of the folder or archive this many levels above a file.
pub fn folder(path: &Path, levels: usize) -> Option<String> {
    let name = files::file_name(path.ancestors().nth(levels)?);
    let endings = [".zip", ".tar.gz", ".tgz", ".tar.zst", ".tar"];
    let plain = endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    (!plain.is_empty()).then(|| plain.to_owned())
}
