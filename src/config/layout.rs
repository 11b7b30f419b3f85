//! Names a workspace's files and folders, for all code that writes, protects or skips them.

use std::path::Path;

pub const SETTINGS_FILE: &str = "stepsight.toml";
pub const SCHEME_FILE: &str = "scheme.toml";
pub const SEARCHES_FILE: &str = "searches.toml";
pub const RUNS_FILE: &str = "runs.db";
/// It lies in `local/`, which stays out of git and of packs.
pub const PUBLISHING_KEY_FILE: &str = "publish.key";
pub const GIT_IGNORE_FILE: &str = ".gitignore";
pub const GIT_ATTRIBUTES_FILE: &str = ".gitattributes";

/// This lies in `INDEX`.
pub const CATALOG: &str = "catalog";
pub const CATEGORIES: &str = "categories";
pub const GUIDELINES: &str = "guidelines";
pub const INDEX: &str = "index";
pub const JUDGES: &str = "judges";
pub const LABELS: &str = "labels";
/// This lies in `INDEX`.
pub const LISTING: &str = "listing";
pub const LOCAL: &str = "local";
/// This lies in `INDEX`, which every workspace already keeps out of git.
pub const PROFILES: &str = "profiles";
pub const PROMPTS: &str = "prompts";
pub const QUEUES: &str = "queues";
pub const REPLIES: &str = "replies";
pub const SCREENSHOTS: &str = "screenshots";
pub const SEEN: &str = "seen";

const FILES: [&str; 5] = [SETTINGS_FILE, SCHEME_FILE, SEARCHES_FILE, GIT_IGNORE_FILE, GIT_ATTRIBUTES_FILE];
const FOLDERS: [&str; 10] =
    [CATEGORIES, GUIDELINES, INDEX, JUDGES, LABELS, LOCAL, QUEUES, REPLIES, SCREENSHOTS, SEEN];

pub fn is_workspace(folder: &Path) -> bool {
    folder.join(SETTINGS_FILE).exists()
}

/// Whether a path names one of the files or folders of the workspace above it, existing or not.
pub fn is_part(path: &Path) -> bool {
    // Some file systems ignore letter case.
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    // SQLite keeps its journal beside the database, under a longer name.
    let is_named_so = name.starts_with(RUNS_FILE) || FILES.iter().chain(&FOLDERS).any(|part| *part == name);
    is_named_so && path.parent().is_some_and(is_workspace)
}
