//! Writes the team's standing as rows for the board.

use crate::analysis::Team;
use crate::report::team::{self, TeamLine};
use crate::tui::board::{Count, Counted, Rows};
use crate::tui::prelude::*;

pub struct Standing {
    pub field: String,
    lines: Vec<TeamLine>,
}

impl Standing {
    pub fn of(team: &Team) -> Self {
        Self { field: team.field.clone(), lines: team::lines(team) }
    }

    /// The queue that a row of counts is about.
    pub fn queue_of_row(&self, row: usize) -> Option<String> {
        let mut rows = self
            .lines
            .iter()
            .filter_map(|line| if let TeamLine::Counts { queue, .. } = line { Some(queue) } else { None });
        rows.nth(row)?.clone()
    }

    pub fn write(&self, rows: &mut Rows) {
        if self.lines.is_empty() {
            rows.text(Tone::Text, "There is no queue and no label yet. D draws a queue, and shares it out.");
        }
        let mut counts = self.counts().into_iter().enumerate();
        for line in &self.lines {
            match line {
                TeamLine::Heading(words) => rows.heading(words),
                TeamLine::Text(tone, words) => rows.block(Block { hang: 2, ..Block::new(*tone, words) }),
                TeamLine::Counts { lead, .. } => counts
                    .next()
                    .into_iter()
                    .for_each(|(row, counts)| rows.counts(&counts, row, Some((0, lead)))),
            }
        }
    }
}

impl Counted for Standing {
    fn title(&self) -> String {
        "Queues and people".to_owned()
    }

    fn counts(&self) -> Vec<Vec<Count<'_>>> {
        fn row(line: &TeamLine) -> Option<Vec<Count<'_>>> {
            let TeamLine::Counts { about, counts, .. } = line else { return None };
            let counts =
                counts.iter().map(|(label, runs)| Count { label, title: format!("{about}: {label}"), runs });
            Some(counts.collect())
        }
        self.lines.iter().filter_map(row).collect()
    }
}
