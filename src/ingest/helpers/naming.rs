//! Names a run after its record's path. Ids never use the path, since files get moved.

use std::path::Path;

use crate::ingest::io::json;
use crate::ingest::io::paths::file_name;
use crate::model::{Record, RunSummary};

/// Starts the summary of a run that is named after its file.
pub fn summary(record: &Record, framework: &str) -> RunSummary {
    RunSummary { name: default_name(record), framework: Some(framework.into()), ..RunSummary::default() }
}

/// Gives the file's name without its endings: `a` for `a.traj.json.gz`.
pub fn stem(record: &Record) -> String {
    let mut stem = record.file_stem();
    while let Some((start, ending)) = stem.rsplit_once('.')
        && !start.is_empty()
        && json::ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
    {
        stem.truncate(start.len());
    }
    stem
}

/// Gives the stem, and the run's number if the file holds several.
pub fn default_name(record: &Record) -> String {
    record.ordinal.map_or_else(|| stem(record), |ordinal| format!("{}/{ordinal}", stem(record)))
}

/// Gives the name of the folder or archive this many levels above a file.
pub fn folder(path: &Path, levels: usize) -> Option<String> {
    let name = file_name(path.ancestors().nth(levels)?);
    let endings = [".zip", ".tar.gz", ".tgz", ".tar.zst", ".tar"];
    let plain = endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    (!plain.is_empty()).then(|| plain.to_owned())
}
