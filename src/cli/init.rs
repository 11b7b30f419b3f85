//! Runs `stepsight init`, which makes a workspace in the current folder.

use std::path::Path;

use anyhow::{Result, bail};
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
        if self.scheme.is_some() && wanted != *scheme {
            let settings = folder.path.join(SETTINGS_FILE);
            let hint = format!("to change that, set `scheme` in {} (labels are kept)", settings.display());
            bail!(Error::refused(format!("this workspace exists, with the scheme `{scheme}`"), hint));
        }
        shared.print(&Made { workspace: &folder.path.to_string_lossy(), scheme, created: is_new }, |output| {
            let (verb, path) = (if is_new { "Made" } else { "Found" }, folder.path.display());
            output.line(format_args!("{verb} the workspace {path} with the scheme `{scheme}`."))?;
            if is_new {
                output.line(format_args!(
                    "Edit {SCHEME_FILE} there to change the fields, keys and guidelines."
                ))?;
            }
            output.line("Next: `stepsight PATH` imports traces and opens them.")
        })
    }
}
