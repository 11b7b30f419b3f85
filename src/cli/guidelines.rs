//! Runs `stepsight guidelines`, which prints the guidelines, their versions, and what has changed.

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use serde::Serialize;

use super::shared::{Outcome, Shared};
use crate::config::Tone;
use crate::model::{GuidelineVersion, RunId};
use crate::report::{Block, guidelines, plain};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  stepsight guidelines\n  stepsight guidelines --versions\n  stepsight guidelines --since g3fa20c"
)]
pub struct Guidelines {
    /// List the versions, with the labels that were given under each
    #[arg(long)]
    versions: bool,
    /// Show what has changed since this version
    #[arg(long, value_name = "VERSION", conflicts_with = "versions")]
    since: Option<GuidelineVersion>,
}

#[derive(Serialize)]
struct Printed {
    version: GuidelineVersion,
    text: String,
    examples: Vec<RunId>,
}

impl Guidelines {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let workspace = shared.open()?;
        let scheme = &workspace.study().scheme;
        if self.versions {
            let versions = workspace.guideline_versions();
            let rows = versions.iter().map(|own| {
                let name = own.version.map_or("(not recorded)".to_owned(), |version| version.to_string());
                let day = own.first_label.as_deref().and_then(|time| time.get(..10)).unwrap_or_default();
                vec![
                    name,
                    own.labels.to_string(),
                    day.to_owned(),
                    if own.current { "current" } else { "" }.to_owned(),
                ]
            });
            return shared.print_each(&versions, |output| {
                output.table(&["version", "labels", "first label", ""], rows, None)
            });
        }
        let (mut blocks, mut examples) = (Vec::new(), Vec::new());
        if let Some(since) = self.since {
            blocks.extend(guidelines::changes(&workspace.wording_of(since)?, &scheme.wording));
            blocks.extend(blocks.is_empty().then(|| Block::new(Tone::Text, "Nothing has changed.")));
        } else {
            blocks.push(Block::new(
                Tone::Heading,
                format!("Guidelines: {}, version {}\n", scheme.name, scheme.version),
            ));
            blocks.extend(guidelines::blocks(scheme, |_| String::new()));
            for (run, key) in workspace.examples_for(&shared.me()?) {
                guidelines::example(&run, &key, scheme, &mut blocks);
                examples.push(run.summary.id);
            }
            // A failure is harmless: the interface then shows them once more.
            let _ = workspace.note_guidelines_read(&shared.me()?);
        }
        let text = blocks.iter().map(|block| plain(&block.spans)).join("\n");
        shared.print(&Printed { version: scheme.version, text, examples }, |output| output.blocks(&blocks))
    }
}
