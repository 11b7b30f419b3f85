//! Reads and writes a baseline: a file of accepted findings, in the lines that `audit --json` prints.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::RuleFinding;
use crate::error::Error;
use crate::model::{Hash64, Problem};
use crate::{config, text};

#[derive(Default)]
pub struct Baseline(HashSet<Accepted>);

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Accepted {
    fingerprint: Hash64,
    /// A line without this hash accepts the finding whatever its content.
    content_hash: Option<Hash64>,
}

impl Accepted {
    fn forms_of(finding: &RuleFinding) -> [Self; 2] {
        [Some(finding.content_hash), None]
            .map(|content_hash| Self { fingerprint: finding.fingerprint, content_hash })
    }
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        ensure!(
            path.exists(),
            Error::not_found(format!("there is no {}", path.display()), "--accept writes a baseline")
        );
        let text = config::read_text(path)?;
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let accepted = lines.map(|(number, line)| {
            let hint = "give --baseline a file that --accept wrote, or a new name";
            let problem =
                |error| Problem::new(path, Some(number), format!("this is no finding ({error}): {hint}"));
            serde_json::from_str(line).map_err(problem)
        });
        Ok(Self(accepted.collect::<Result<_, _>>()?))
    }

    pub fn write(path: &Path, findings: &[RuleFinding]) -> Result<()> {
        let line =
            |finding: &RuleFinding| Ok(text::escape_json_controls(&serde_json::to_string(finding)?) + "\n");
        std::fs::write(path, findings.iter().map(line).collect::<Result<String>>()?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn accepts(&self, finding: &RuleFinding) -> bool {
        Accepted::forms_of(finding).iter().any(|form| self.0.contains(form))
    }

    /// Counts the entries that accept none of `findings`.
    pub fn unused(&self, findings: &[RuleFinding]) -> usize {
        self.0.difference(&findings.iter().flat_map(Accepted::forms_of).collect()).count()
    }
}
