//! Writes out the sample traces that are built into the binary.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

use super::Folder;
use crate::config::{self, layout};
use crate::store::create_folder;

static SAMPLES: [(&str, Dir<'_>); 2] = [
    ("sample-traces", include_dir!("$CARGO_MANIFEST_DIR/sample-traces")),
    ("sample-evaluation", include_dir!("$CARGO_MANIFEST_DIR/sample-evaluation")),
];

/// The demo's workspace, and the folders in it to which the samples were written.
pub fn open_demo(named: Option<&Path>) -> Result<(Folder, Vec<PathBuf>)> {
    let path = if named.is_some() { Folder::locate(named)? } else { config::data_folder()?.join("demo") };
    let folder = Folder::open(&path)?;
    let write = |(name, files): &(&str, Dir<'_>)| {
        let samples = folder.path.join(layout::LOCAL).join(name);
        let written = create_folder(&samples).and_then(|()| files.extract(&samples));
        written.with_context(|| format!("cannot write the sample traces to {}", samples.display()))?;
        Ok(samples)
    };
    let written = SAMPLES.iter().map(write).collect::<Result<_>>()?;
    Ok((folder, written))
}
