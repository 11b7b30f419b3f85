use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::output::Output;
use super::{Outcome, Shared};
use crate::config::{SCHEME_NAMES, SETTINGS_FILE};
use crate::workspace::Folder;

#[derive(Args)]
pub struct Init {
    /// What the labelling keys ask: harm (default) or task errors (errors)
    #[arg(long, value_name = "NAME", value_parser = SCHEME_NAMES)]
    scheme: Option<String>,
}

impl Init {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let path = Folder::locate(shared.named_workspace().or(Some(Path::new(Folder::HIDDEN_NAME))))?;
        let is_new = !Folder::exists(&path);
        let folder = Folder::open(&path, self.scheme.as_deref().unwrap_or("default"))?;
        let scheme = &folder.scheme.name;
        ensure!(
            self.scheme.is_none_or(|wanted| wanted == *scheme),
            "this workspace exists, with the scheme `{scheme}`; to change that, edit {} (labels are kept)",
            folder.path.join(SETTINGS_FILE).display()
        );
        Output::with(|output| {
            if shared.json {
                return output.json(
                    &json!({"workspace": folder.path.to_string_lossy(), "scheme": scheme, "created": is_new}),
                );
            }
            let verb = if is_new { "Made" } else { "Found" };
            output.line(format_args!(
                "{verb} the workspace {} with the scheme `{scheme}`.",
                folder.path.display()
            ))?;
            output.line("Next: `stepsight PATH` imports traces and opens them.")
        })?;
        Ok(Outcome::Done)
    }
}
