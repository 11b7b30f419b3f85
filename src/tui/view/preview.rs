//! The run under the list's cursor, in brief.

use ratatui::layout::Rect;

use super::canvas::{Canvas, row, text_area};
use crate::config::Tone;
use crate::model::{RatedRun, Run};
use crate::report::evidence;
use crate::report::section;
use crate::report::{Block, lay_out, span, verdicts};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::state::State;
use crate::tui::update::LIGHT_STEP;

const LISTED_STEPS: usize = 200;

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, state: &mut State) {
    let mut page = std::mem::take(&mut state.list.preview);
    if let (Some(place), Some(run)) = (state.place_in_view(), state.run_in_view()) {
        let inside = text_area(area);
        canvas.pane(area, &text::one_line(&run.summary.name, inside.width.into()), false);
        page.fill(inside.width.into(), &state.list.query, || blocks(state, place, run, inside));
        canvas.page(area, &mut page);
    }
    state.list.preview = page;
}

/// How the hits divide, a key to a row.
pub fn facets(canvas: &mut Canvas<'_>, area: Rect, state: &State) {
    if area.is_empty() {
        return;
    }
    canvas.pane(area, "Facets", false);
    canvas.foot(area, "f narrows");
    for (line, facet) in state.list.facets.iter().take(text_area(area).height.into()).enumerate() {
        let mut rest =
            canvas.line(row(text_area(area), line), &[span(Tone::Muted, text::one_line(&facet.key, 28))]);
        for (value, runs) in facet.values.iter().take(12) {
            let shown = [
                span(Tone::Text, format!("  {} ", text::one_line(value, 24))),
                span(Tone::Code, runs.to_string()),
            ];
            rest = canvas.button(rest, &shown, Action::Narrow(facet.term(value)));
        }
    }
}

fn blocks(state: &State, place: usize, run: &RatedRun, area: Rect) -> Vec<Block> {
    let (width, is_tall) = (usize::from(area.width), area.height > 10);
    let study = &state.sight.study;
    let steps = state.loaded().and_then(Result::ok);
    let task_cells = if is_tall { 6 * width } else { 2 * width - width / 4 };
    let mut blocks = vec![Block::new(Tone::Text, text::one_line(evidence::task(&run.summary), task_cells))];
    let gap = is_tall.then(Block::default);
    let matched = steps.map(|steps| snippet(state, steps, width, is_tall)).unwrap_or_default();
    if !is_tall && !matched.is_empty() {
        blocks.clear();
    }
    blocks.extend(is_tall.then(|| Block::new(Tone::Muted, evidence::facts(&run.summary))));
    blocks.extend(evidence::crash(&run.summary));
    if !matched.is_empty() {
        blocks.extend(gap.clone().into_iter().chain(matched));
    }
    blocks.extend(gap.filter(|_| !run.labels.is_empty()));
    let name_cells = run
        .labels
        .iter()
        .map(|label| text::width(study.short_name(&label.rater)))
        .max()
        .unwrap_or(0)
        .min(width / 3);
    for label in &run.labels {
        let letter = span(Tone::Accent, format!("{} ", verdicts::letter(study, &label.rater, &state.me)));
        let name = span(Tone::Muted, text::pad(study.short_name(&label.rater), name_cells) + "  ");
        let spans = [letter, name].into_iter().chain(verdicts::headline(&study.scheme, label)).collect();
        blocks.push(Block::hanging(name_cells + 4, spans));
    }
    if state.hides(place) {
        blocks.push(Block::new(Tone::Muted, state.why_hidden(place)));
    }
    if let Some(steps) = steps.map(|run| &run.steps).filter(|steps| !steps.is_empty()) {
        section(&mut blocks, Block::new(Tone::Heading, "Steps"));
        for (number, step) in (1..).zip(steps).take(LISTED_STEPS) {
            let (who, what) = step.gist();
            let start = format!("{number:>3} {} ", text::one_line(&who, 20));
            let what = text::one_line(&what, width.saturating_sub(text::width(&start)));
            blocks.push(Block::of(vec![span(Tone::Muted, start), span(Tone::Text, what)]));
        }
        let more = steps.len().saturating_sub(LISTED_STEPS);
        blocks.extend((more > 0).then(|| Block::new(Tone::Muted, format!("    and {more} more"))));
    }
    blocks
}

/// The rows of the step that Enter would open, from its first match.
fn snippet(state: &State, run: &Run, width: usize, is_tall: bool) -> Vec<Block> {
    let (hits, number) = (state.hit_steps(), state.opening_step(run));
    let Some(step) = run.steps.get(number - 1).filter(|_| !hits.is_empty()) else { return Vec::new() };
    let style =
        crate::report::Style { is_folded: step.size() > LIGHT_STEP, ..crate::report::Style::default() };
    let mut blocks = evidence::step(step, style);
    evidence::changes(step, style, &mut blocks);
    let rows = lay_out(&blocks, width, &|text| state.list.query.highlights(text));
    let first = rows.iter().position(|row| row.iter().any(|span| span.tone == Tone::Match)).unwrap_or(0);
    let more = if hits.len() > 1 { format!(", and {} more", hits.len() - 1) } else { String::new() };
    let heading = Block::new(Tone::Heading, format!("» {}{more}", evidence::step_title(number, step)));
    let shown = if is_tall {
        rows.into_iter().skip(first.saturating_sub(1)).take(5)
    } else {
        rows.into_iter().skip(first).take(2)
    };
    [heading].into_iter().chain(shown.map(Block::of)).collect()
}
