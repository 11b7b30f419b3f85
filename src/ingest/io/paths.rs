//! Answers small questions about paths on disk.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// Other zips, such as workbooks, wheels and model weights, are opened only if the user names them.
pub const ZIP_ENDINGS: [&str; 2] = ["zip", "eval"];
pub const COMPRESSED_ENDINGS: [&str; 2] = ["gz", "zst"];

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Checks every ending of the name, since `a.jsonl.gz` has two.
pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    file_name(path).to_lowercase().split('.').skip(1).any(|ending| endings.contains(&ending))
}

/// Tells whether a file, or the archive that held it, is still there.
pub fn source_exists(path: &Path) -> bool {
    path.is_absolute() && (path.exists() || path.ancestors().any(Path::is_file))
}

/// Lists the files up to `depth` levels below a folder, sorted by name. Links are not followed.
pub fn files_below(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).min_depth(1).max_depth(depth).sort_by_file_name().into_iter();
    entries.flatten().filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path).collect()
}
