//! Runs `stepsight team`, which shows how each queue and each person is doing.

use anyhow::{Result, ensure};
use clap::Args;

use super::shared::{Outcome, Shared};
use crate::analysis;
use crate::config::Tone;
use crate::report::team::{self, TeamLine};
use crate::report::{Block, section};

#[derive(Args)]
#[command(after_help = "Example:\n  stepsight team --where queue:main")]
pub struct Team {
    /// Only the runs that match this query
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    /// The field on which people are compared [default: the scheme's main one]
    #[arg(long, value_name = "FIELD")]
    field: Option<String>,
}

impl Team {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        let among = shared.select_indexes(&mut workspace, self.query.as_deref())?;
        let study = workspace.study();
        let field = self.field.map(|name| study.scheme.find_field(&name)).transpose()?;
        ensure!(
            field.is_none_or(|field| field.is_verdict()),
            "people are compared on a part of the verdict, such as a yes/no field"
        );
        let found = analysis::Team::new(study, study, &among, field);
        let mut blocks = Vec::new();
        for line in team::lines(&found) {
            match line {
                TeamLine::Heading(words) => section(&mut blocks, Block::new(Tone::Heading, words)),
                TeamLine::Text(tone, words) => blocks.push(Block::new(tone, words)),
                TeamLine::Counts { lead, counts, .. } => {
                    blocks.push(Block { hang: 14, ..Block::new(Tone::Text, team::in_words(&lead, &counts)) });
                }
            }
        }
        if blocks.is_empty() {
            blocks.push(Block::new(
                Tone::Text,
                "There is no queue and no label yet. `stepsight queue draw` makes a queue.",
            ));
        }
        shared.print(&found, |output| output.blocks(&blocks))
    }
}
