//! Reads and writes `categories/`, which has a file for each change, so that copies of it merge without conflict.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::queue_files::queue_paths;
use crate::model::{CategoryChange, Hash64, Problem};
use crate::store::write_whole;

/// The changes by the names of their files, which puts them in the order in which they were made.
pub fn read(folder: &Path) -> Result<BTreeMap<String, CategoryChange>> {
    let change = |path: std::path::PathBuf| {
        let change = serde_json::from_str(&crate::config::read_text(&path)?).map_err(|error| {
            Problem::new(
                &path,
                Some(error.line()),
                format!("this change of categories cannot be read ({error}); restore it"),
            )
        })?;
        Ok((path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), change))
    };
    queue_paths(folder).into_iter().map(change).collect()
}

/// The name counts the changes that its writer knew, so a change follows those whatever the clocks say.
pub fn name_after(known: usize, change: &CategoryChange) -> Result<String> {
    Ok(format!("{:05}-{}", known + 1, Hash64::of_bytes(&serde_json::to_vec(change)?)))
}

pub fn write(folder: &Path, name: &str, change: &CategoryChange) -> Result<()> {
    let is_plain =
        !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
    anyhow::ensure!(is_plain, "`{name}` cannot name a change of categories");
    write_whole(&folder.join(format!("{name}.json")), &serde_json::to_vec_pretty(change)?)
}
