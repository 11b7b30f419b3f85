//! Shows the run under the cursor in brief: its task, match, verdicts and steps.

use super::shorten;
use crate::report::Style;
use crate::tui::prelude::*;

const LISTED_STEPS: usize = 200;

pub fn layout(page: &mut Page, area: Rect, cx: &Context) {
    let Some(run) = cx.run_in_view().filter(|_| !area.is_empty()) else { return };
    if page.needs_text(area) {
        page.set_text(&blocks(cx, run, text_area(area)), &cx.list.query);
    }
    page.fit(area);
}

pub fn view(canvas: &mut Canvas<'_>, page: &Page, area: Rect, cx: &Context) {
    if let Some(run) = cx.rated_in_view() {
        canvas.pane(area, &text::one_line(&run.summary.name, text_area(area).width.into()), false);
        page.view(canvas, area);
    }
}

fn blocks(cx: &Context, index: RunIndex, area: Rect) -> Vec<Block> {
    let (width, is_tall) = (usize::from(area.width), area.height > 10);
    let (study, run, steps) = (cx.study(), &cx.study().runs[index], cx.steps());
    let task_cells = if is_tall { 6 * width } else { 2 * width - width / 4 };
    let mut blocks = vec![Block::new(Tone::Text, text::one_line(evidence::task(&run.summary), task_cells))];
    let matched = matched_rows(cx, &cx.list.matching_steps(index), width, is_tall);
    if !is_tall && !matched.is_empty() {
        blocks.clear();
    }
    blocks.extend(is_tall.then(|| Block::new(Tone::Muted, evidence::facts(&run.summary))));
    blocks.extend(evidence::crash(&run.summary));
    if !matched.is_empty() {
        blocks.extend(is_tall.then(Block::default).into_iter().chain(matched));
    }
    blocks.extend((is_tall && !run.labels.is_empty()).then(Block::default));
    let names = run.labels.iter().map(|label| study.short_name(&label.rater)).collect_vec();
    let name_cells = widest(names.iter()).min(width / 3);
    for label in &run.labels {
        let name = shorten::distinctly(study.short_name(&label.rater), &names, name_cells);
        let name = span(Tone::Muted, text::pad(&name, name_cells.max(text::width(&name))) + "  ");
        let spans = [name].into_iter().chain(verdicts::headline(&study.scheme, label)).collect();
        blocks.push(Block::hanging(name_cells + 2, spans));
    }
    if cx.session.hides(index) {
        blocks.push(Block::new(Tone::Muted, cx.session.why_hidden(index)));
    }
    if !steps.is_empty() {
        section(&mut blocks, Block::new(Tone::Heading, "Steps"));
        for (number, step) in numbered(steps).take(LISTED_STEPS) {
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
fn matched_rows(cx: &Context, hits: &[StepNumber], width: usize, is_tall: bool) -> Vec<Block> {
    let number = cx.opening_step(hits);
    let (Some(step), [_, ..]) = (number.of(cx.steps()), hits) else { return Vec::new() };
    let style = Style { is_folded: step.size() > LIGHT_STEP, ..Style::default() };
    let mut blocks = evidence::step(step, style);
    evidence::changes(step, style, &mut blocks);
    let rows = lay_out(&blocks, width, &|text| cx.list.query.highlights(text));
    let first = rows.iter().position(has_match).unwrap_or(0);
    let more = if hits.len() > 1 { format!(", and {} more", hits.len() - 1) } else { String::new() };
    let heading = Block::new(Tone::Heading, format!("» {}{more}", evidence::step_title(number, step)));
    let (above, count) = if is_tall { (1, 5) } else { (0, 2) };
    let shown = rows.into_iter().skip(first.saturating_sub(above)).take(count);
    chain([heading], shown.map(Block::of)).collect()
}
