//! Stores each version of a judge in the workspace, so that editing a judge loses nothing.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::config::layout;
use crate::model::{Hash64, Label};
use crate::store::write_whole;

pub struct Version {
    /// A hash of the prompt and of every other setting that affects a verdict.
    pub hash: Hash64,
    /// The files to store: each path within the workspace, and its content.
    files: Vec<(PathBuf, String)>,
}

impl Version {
    /// `script` hashes a command's own code. The first script seen does not change the version's hash, since
    /// stored verdicts may have a hash that never covered a script.
    pub(super) fn new(
        shaping: Hash64,
        script: Option<Hash64>,
        settings: &Value,
        template: &str,
        workspace: &Path,
    ) -> Self {
        let script_file = Self::template_file(shaping).with_extension("script");
        let first_script =
            fs::read_to_string(workspace.join(&script_file)).ok().and_then(|kept| kept.trim().parse().ok());
        let edited = script.filter(|script| first_script.is_some_and(|first: Hash64| first != *script));
        let hash = edited.map_or(shaping, |script| shaping.and(script));
        let settings = settings.to_string().replace("#}", "# }");
        let mut files = vec![(Self::template_file(hash), format!("{{# {settings} #}}\n{template}"))];
        files.extend(script.map(|script| (script_file, format!("{script}\n"))));
        Self { hash, files }
    }

    /// The path of a version's template, relative to the workspace.
    pub fn template_file(hash: Hash64) -> PathBuf {
        Path::new(layout::JUDGES).join(format!("{hash}.jinja"))
    }

    pub fn keep(&self, workspace: &Path) -> Result<()> {
        for (name, content) in &self.files {
            let path = workspace.join(name);
            if !path.exists() {
                write_whole(&path, content.as_bytes())?;
            }
        }
        Ok(())
    }

    /// Whether a label came from this version and, if `steps` is given, saw that many steps.
    pub fn gave(&self, label: &Label, steps: Option<usize>) -> bool {
        let Some(call) = label.judge_call() else { return false };
        call.prompt == self.hash && steps.is_none_or(|steps| steps == call.steps)
    }
}
