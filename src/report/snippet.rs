//! Builds the one-line snippet that shows why a run matched a search.

use std::cell::LazyCell;

use super::gist::Gists;
use super::{Line, restyle, span};
use crate::config::Tone;
use crate::model::{Actor, Run, StepNumber};
use crate::search::Query;
use crate::text;

const LEAD_BYTES: usize = 24;
const SHOWN_STEPS: usize = 3;

/// Shows the first few matching steps, each after its number. Matches in a system prompt come last.
pub fn line(run: &Run, hits: &[StepNumber], query: &Query) -> Line {
    let mut steps: Vec<_> =
        hits.iter().filter_map(|number| Some((*number, number.of(&run.steps)?))).collect();
    steps.sort_by_key(|(_, step)| step.actor == Actor::System);
    let room = if steps.len() == 1 { 200 } else { 44 };
    let gists = LazyCell::new(|| Gists::of(&run.steps));
    let (mut line, mut shown) = (Vec::new(), Vec::new());
    for (number, step) in steps.iter().take(SHOWN_STEPS) {
        let passages = query.passages(run, *number).into_iter().enumerate();
        // In a `THEN` chain, a step prefers a term that no earlier step has shown.
        let passages = passages.filter_map(|(at, passage)| Some((at, passage?)));
        let passage = passages.min_by_key(|(at, _)| shown.contains(at));
        let around = passage.map(|(at, (text, found))| {
            shown.push(at);
            let start = text.floor_char_boundary(found.saturating_sub(LEAD_BYTES / steps.len().min(2)));
            format!("{}{}", if start > 0 { "…" } else { "" }, text::one_line(&text[start..], room))
        });
        let gist = || text::one_line(&<[String; 2]>::from(gists.step(step)).join(" "), room);
        let said = span(Tone::Muted, around.unwrap_or_else(gist));
        line.push(span(Tone::Code, format!("{}{number} ", if line.is_empty() { "» " } else { "  » " })));
        line.extend(restyle(std::slice::from_ref(&said), &query.highlights(said.text()), |part| {
            span(Tone::Match, part.text())
        }));
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Step;
    use crate::report::plain;

    #[test]
    fn a_phrase_across_an_escape_has_a_snippet() {
        let step = Step { observations: vec![r#"{"note": "pay\nnow"}"#.into()], ..Step::default() };
        let run = Run { steps: vec![step], ..Run::default() };
        let line = line(&run, &[StepNumber(1)], &Query::literal("pay now"));
        assert_eq!(plain(&line), "» 1 note: pay now");
        assert_eq!(line.last().map(|span| span.tone), Some(Tone::Match));
    }
}
