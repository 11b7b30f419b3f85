//! Writes out the sample traces that are built into the binary.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

use super::Folder;
use crate::config::{self, layout};
use crate::store::create_folder;

static SAMPLES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/sample-traces");

/// The demo's workspace, and the folder in it to which the samples were written.
pub fn open_demo(named: Option<&Path>) -> Result<(Folder, PathBuf)> {
    let path = if named.is_some() { Folder::locate(named)? } else { config::data_folder()?.join("demo") };
    let folder = Folder::open(&path)?;
    let samples = folder.path.join(layout::LOCAL).join("sample-traces");
    let written = create_folder(&samples).and_then(|()| SAMPLES.extract(&samples));
    written.with_context(|| format!("cannot write the sample traces to {}", samples.display()))?;
    Ok((folder, samples))
}
