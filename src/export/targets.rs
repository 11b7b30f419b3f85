//! Decides where an export, a report or a pack may be written.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::flat::{CSV_START, is_own_parquet};
use crate::config::layout;
use crate::error::Error;
use crate::ingest::{Archive, exported};
use crate::model::Study;

/// The member by which a zip file is known as a pack.
pub const PACK_CONTENTS: &str = "pack.json";

/// What a command writes. It replaces its own earlier output without a question.
#[derive(Clone, Copy)]
pub enum Product {
    Export,
    Pack,
    Report,
}

/// As `check_targets`, but refuses to replace any other file, for a command that cannot ask.
pub fn check_target(study: &Study, target: &Path, product: Product) -> Result<()> {
    let foreign = check_targets(study, &[target.into()], product)?;
    let message = format!("{}: this command did not write the file that is there", target.display());
    ensure!(foreign.is_empty(), Error::refused(message, "delete it, or choose another path"));
    Ok(())
}

/// Refuses to write over a source, into a source's folder, or over any workspace's data. Returns the files
/// that would be replaced although they are not earlier output of this kind.
pub fn check_targets(study: &Study, targets: &[PathBuf], product: Product) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for target in targets {
        let message = format!("{}: Stepsight writes only to this machine's disks", target.display());
        ensure!(
            !target.to_string_lossy().contains("://"),
            Error::usage(message, "write to a local path, and upload that")
        );
        let real_path = resolved(target)?;
        if real_path.ancestors().any(layout::is_part) {
            let message = format!("{}: the workspace keeps its data here", target.display());
            bail!(Error::refused(message, "choose another path"));
        }
        if real_path.is_file() {
            files.push((target, real_path));
        }
    }
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let sources: HashSet<&PathBuf> = study.runs.iter().flat_map(|run| run.sources.iter()).collect();
    let sources = sources.into_iter().filter_map(|source| source.canonicalize().ok());
    let with_sub_agents = |source: PathBuf| [source.with_extension("").join("subagents"), source];
    let sources: HashSet<PathBuf> = sources.flat_map(with_sub_agents).collect();
    let mut foreign = Vec::new();
    for (target, real_path) in files {
        let message =
            format!("{}: runs were imported from here, and a source is never written", target.display());
        let is_source = real_path.ancestors().any(|path| sources.contains(path));
        ensure!(!is_source, Error::refused(message, "choose another path"));
        if !product.may_replace(&real_path).unwrap_or(false) {
            foreign.push(target.clone());
        }
    }
    Ok(foreign)
}

/// Resolves links and `..` in a path whose last parts may not exist yet.
fn resolved(target: &Path) -> Result<PathBuf> {
    let mut real_path = PathBuf::new();
    for part in std::path::absolute(target)?.components() {
        if part == std::path::Component::ParentDir {
            real_path.pop();
        } else {
            real_path.push(part);
        }
        real_path = real_path.canonicalize().unwrap_or(real_path);
    }
    Ok(real_path)
}

impl Product {
    fn may_replace(self, path: &Path) -> Result<bool> {
        let mut head = Vec::new();
        File::open(path)?.take(1024).read_to_end(&mut head)?;
        let head = String::from_utf8_lossy(&head);
        Ok(match self {
            _ if head.is_empty() => true,
            Self::Export if head.starts_with("PAR1") => is_own_parquet(File::open(path)?)?,
            Self::Export if head.trim_start_matches('\u{feff}').starts_with(CSV_START) => true,
            Self::Export => head.starts_with(&format!("{{\"{}\":", exported::MARK)) || is_own_atif(path)?,
            Self::Pack => Archive::open(path)?.has(PACK_CONTENTS),
            Self::Report => {
                head.starts_with("# Stepsight report") || head.contains("<title>Stepsight report")
            }
        })
    }
}

fn is_own_atif(path: &Path) -> Result<bool> {
    #[derive(Deserialize)]
    struct Document {
        extra: std::collections::HashMap<String, IgnoredAny>,
    }
    let document: Document = serde_json::from_reader(BufReader::new(File::open(path)?))?;
    Ok(document.extra.contains_key("stepsight"))
}
