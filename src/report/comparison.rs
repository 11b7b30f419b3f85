//! Shows the aligned steps of two runs side by side.

use super::gist::Gists;
use super::{Line, span};
use crate::changes::{Pair, Relation};
use crate::config::Tone;
use crate::model::{Step, StepNumber};
use crate::text;

pub const LEGEND: &str = "= same  ≈ other words or result  ≠ other action  ▶ first divergence";

pub fn row(pair: &Pair, is_divergence: bool, [left, right]: [(&[Step], &Gists); 2], width: usize) -> Line {
    let half = width.saturating_sub(3) / 2;
    let tone = if pair.relation == Relation::Different { Tone::Text } else { Tone::Muted };
    let side = |number: Option<StepNumber>, (steps, gists): (&[Step], &Gists)| {
        let said = number.and_then(|number| Some((number, gists.step(number.of(steps)?))));
        let said = said.map(|(number, (who, what))| {
            let gist = if half < 30 && !what.is_empty() { what } else { format!("{who} {what}") };
            format!("{number:>2} {}", text::one_line(&gist, half))
        });
        span(tone, text::pad(&said.unwrap_or_default(), half))
    };
    let sign = match pair.relation {
        _ if is_divergence => span(Tone::Bad, " ▶ "),
        Relation::Same => span(Tone::Muted, " = "),
        Relation::OtherText => span(Tone::Code, " ≈ "),
        Relation::Different => span(Tone::Warning, " ≠ "),
    };
    vec![side(pair.left, left), sign, side(pair.right, right)]
}
