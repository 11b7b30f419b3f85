//! Shows the net diff of a file, and a run's raw records.

use crate::model::Hidden;
use crate::report::{Style, diffs, ledger};
use crate::tui::prelude::*;

/// Asks which of the files that were changed up to a step is meant, unless that is plain.
pub fn pick_file(chosen: Option<&ledger::Entry>, step: StepNumber, cx: &Context, out: &mut Effects) {
    let so_far = cx.steps().iter().take(step.0).rev().flat_map(|step| &step.changes);
    let paths = so_far.filter(|change| change.kind.is_of_file()).map(|change| &change.target);
    let files = paths.unique().collect_vec();
    let is_short_form = |path: &String| {
        !path.starts_with('/')
            && files.iter().any(|full| full.len() > path.len() && changes::is_same_file(full, path))
    };
    let files = files.iter().copied().filter(|path| !is_short_form(path)).collect_vec();
    let item = |path: &&String| Item::new(text::end_of(path, 40), Action::NetDiffOf((*path).clone()));
    match (chosen.and_then(|entry| entry.file.as_ref()), files.as_slice()) {
        (Some(path), _) | (_, &[path]) => out.act(Action::NetDiffOf(path.clone())),
        (_, []) => out.hint("No file has been changed up to this step."),
        _ => out.show(Menu::new("Net diff of", files.iter().map(item))),
    }
}

pub fn show_net_diff(path: String, until: StepNumber, is_beside: bool, cx: &Context, out: &mut Effects) {
    let Some(run) = cx.loaded_run().cloned() else { return };
    let title = format!("From the start to step {until}: {}", text::one_line(&path, 200));
    let source = move |_: &Runs| {
        let diff = changes::net_diff(&run.steps[..until.0.min(run.steps.len())], &path);
        (
            diffs::net(&diff, &path, Style { is_beside, has_colour: true, ..Style::default() }),
            Query::default(),
        )
    };
    out.show(Sheet::long(title, Arc::new(source)));
}

pub fn show_raw(index: RunIndex, number: StepNumber, cx: &Context, out: &mut Effects) {
    let Some(run) = cx.loaded_run().cloned() else { return };
    // Source records can hold verdicts, so someone who labels blind gets only the step as it was read.
    if cx.study().runs[index].hidden != Hidden::Nothing {
        let source = move |_: &Runs| {
            let json = serde_json::to_string_pretty(&number.of(&run.steps));
            (vec![Block::new(Tone::Text, json.unwrap_or_default())], Query::default())
        };
        let title = "This step as JSON; the source is hidden while you label blind";
        return out.show(Sheet::long(title, Arc::new(source)));
    }
    let source = move |runs: &Runs| {
        let mut blocks = Vec::new();
        for part in runs.record(run.summary.id).iter().flat_map(|record| &record.parts) {
            for row in &part.rows {
                blocks.push(Block::new(Tone::Heading, format!("{}, line {}", part.name, row.line)));
                blocks.push(Block::new(Tone::Text, format!("{:#}", row.value)));
            }
        }
        (blocks, number.of(&run.steps).and_then(query_for).unwrap_or_default())
    };
    out.show(Sheet::long("Source records", Arc::new(source)));
}

/// A step's longest stretch of plain words reads the same in JSON, and so shows where the step is.
fn query_for(step: &Step) -> Option<Query> {
    let texts = [&step.reasoning, &step.message, &step.gist().1];
    let is_escaped = |letter: char| letter.is_control() || "\"\\".contains(letter);
    let stretches = texts.iter().flat_map(|text| text[..text.floor_char_boundary(400)].split(is_escaped));
    let longest = stretches.map(str::trim).max_by_key(|words| words.len());
    longest.filter(|words| words.len() > 3).map(Query::literal)
}
