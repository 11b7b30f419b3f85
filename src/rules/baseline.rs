//! Accepted findings: the lines that `audit --json` prints, kept in a file.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::Finding;
use crate::model::{Hash64, Problem};
use crate::text;

#[derive(Default)]
pub struct Baseline(HashSet<Hash64>);

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Accepted {
            fingerprint: Hash64,
        }
        let advice = || format!("cannot read {}; --accept writes a baseline", path.display());
        let text = text::decode_all(&std::fs::read(path).with_context(advice)?);
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let accepted = lines.map(|(number, line)| {
            let read = serde_json::from_str::<Accepted>(line).map(|accepted| accepted.fingerprint);
            read.map_err(|error| Problem::new(path, Some(number), format!("this is no finding: {error}")))
        });
        Ok(Self(accepted.collect::<Result<_, _>>()?))
    }

    pub fn write(path: &Path, findings: &[Finding]) -> Result<()> {
        let lines = findings.iter().map(|finding| {
            Ok(text::escape_json_controls(&serde_json::to_string(finding)?).to_string() + "\n")
        });
        std::fs::write(path, lines.collect::<Result<String>>()?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn accepts(&self, finding: &Finding) -> bool {
        self.0.contains(&finding.fingerprint)
    }
}
