//! Writes a judge's versions and the rulings on it as rows for the board.

use crate::analysis::{Cause, OnDev, Tuning};
use crate::tui::board::{Count, Counted, Rows};
use crate::tui::prelude::*;

impl Counted for Tuning {
    fn title(&self) -> String {
        "The dev half; the test half is kept for measuring".to_owned()
    }

    /// A row for each version, then one for each kind of ruling, and one for the examples.
    fn counts(&self) -> Vec<Vec<Count<'_>>> {
        let count = |about: &str, label, runs| Count { label, title: format!("{about}: {label}"), runs };
        let versions = self.versions.iter().enumerate().map(|(at, version)| {
            let OnDev { rater, right, wrong, unanswered, fixed, broke, .. } = version;
            let changes = [("fixed", fixed), ("broke", broke)].into_iter().filter(|_| at > 0);
            let silent = (!unanswered.is_empty()).then_some(("with no answer", unanswered));
            let lists = chain!([("right", right), ("wrong", wrong)], silent, changes);
            lists.map(|(label, runs)| count(rater, label, runs)).collect()
        });
        let rulings = self.causes.chunk_by(|one, next| one.ruling == next.ruling).map(|causes| {
            let counts = causes.iter().map(|Cause { ruling, cause, runs }| {
                count(ruling.words(), cause.as_deref().unwrap_or("with no cause"), runs)
            });
            counts.collect()
        });
        let examples = vec![count(&self.judge, "in the prompt", &self.examples)];
        chain!(versions, rulings, [examples]).collect()
    }
}

pub fn write(rows: &mut Rows, tuning: &Tuning) {
    let mut counts = tuning.counts().into_iter().enumerate();
    let mut add_counts =
        |rows: &mut Rows| counts.next().into_iter().for_each(|(row, counts)| rows.counts(&counts, row, None));
    for (at, OnDev { rater, f1, .. }) in tuning.versions.iter().enumerate() {
        let is_latest = at > 0 && at + 1 == tuning.versions.len();
        let figure = f1.as_ref().map(|f1| match f1.estimate {
            Some(_) => format!("  F1 {}", numbers::rounded(f1.estimate)),
            None => format!("  F1 is undefined: {}", f1.why_undefined),
        });
        rows.block(Block::hanging(
            2,
            vec![
                span(Tone::Heading, text::one_line(rater, 60)),
                span(Tone::Accent, if is_latest { " (latest)" } else { "" }),
                span(Tone::Text, figure.unwrap_or_default()),
            ],
        ));
        add_counts(rows);
    }
    rows.heading("Rulings");
    if tuning.causes.is_empty() {
        rows.text(Tone::Muted, "There is none yet. d walks the latest version's mistakes.");
    }
    for causes in tuning.causes.chunk_by(|one, next| one.ruling == next.ruling) {
        let runs: usize = causes.iter().map(|cause| cause.runs.len()).sum();
        rows.text(Tone::Text, format!("On {}, {}:", text::count(runs, "run"), causes[0].ruling.words()));
        add_counts(rows);
    }
    rows.heading("Examples");
    add_counts(rows);
    rows.gap();
    rows.text(
        Tone::Muted,
        "Tuning flatters these figures. `stepsight judge --split test` gives the one to report.",
    );
}
