//! `stepsight init`: makes a workspace here.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::shared::{Outcome, Shared};
use crate::config::{SCHEME_FILE, SETTINGS_FILE, SchemeSource};
use crate::error::Error;
use crate::workspace::Folder;

#[derive(Args)]
pub struct Init {
    /// What people are asked: default, errors, os-harm, agenthazard, agents4d, x-agentred, or a .toml
    /// file. It is copied into the workspace for editing
    #[arg(long, value_name = "NAME")]
    scheme: Option<String>,
}

#[derive(Serialize)]
struct Made<'a> {
    workspace: &'a str,
    scheme: &'a str,
    created: bool,
}

impl Init {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let path = Folder::locate(shared.named_workspace().or(Some(Path::new(Folder::HIDDEN_NAME))))?;
        let is_new = !Folder::exists(&path);
        let source = SchemeSource::find(self.scheme.as_deref().unwrap_or("default"), Path::new(""))?;
        let wanted = source.read()?.name;
        let folder = if is_new { Folder::create(&path, &source.text)? } else { Folder::open(&path)? };
        let scheme = &folder.scheme.name;
        ensure!(
            self.scheme.is_none() || wanted == *scheme,
            Error::refused(
                format!("this workspace exists, with the scheme `{scheme}`"),
                format!(
                    "to change that, set `scheme` in {} (labels are kept)",
                    folder.path.join(SETTINGS_FILE).display()
                )
            )
        );
        shared.print(&Made { workspace: &folder.path.to_string_lossy(), scheme, created: is_new }, |output| {
            let verb = if is_new { "Made" } else { "Found" };
            output.line(format_args!(
                "{verb} the workspace {} with the scheme `{scheme}`.",
                folder.path.display()
            ))?;
            if is_new {
                output.line(format_args!(
                    "Edit {SCHEME_FILE} there to change the fields, keys and guidelines."
                ))?;
            }
            output.line("Next: `stepsight PATH` imports traces and opens them.")
        })
    }
}
