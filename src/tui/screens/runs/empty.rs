//! Says why the list is empty, and what to do about it.

use crate::tui::prelude::*;

pub fn view(canvas: &mut Canvas<'_>, area: Rect, cx: &Context) {
    let (heading, details) = why_empty(cx);
    let details = details.lines().map(|line| Block::new(Tone::Text, line));
    let blocks = chain([Block::new(Tone::Heading, heading)], details);
    canvas.blocks(area, &blocks.flat_map(|block| [Block::default(), block]).collect_vec());
}

fn why_empty(cx: &Context) -> (String, String) {
    let Session { import, settings, snapshot, .. } = &cx.session;
    let import_heading;
    let has_runs = !snapshot.runs.is_empty();
    let (heading, details) = if let Some(progress) = &import.progress {
        let runs = text::count(progress.runs, "run");
        import_heading = format!("{}… {:.0}%, {runs} so far.", progress.stage, progress.share * 100.0);
        (&*import_heading, "Runs appear here as they come in, and you can open them at once.")
    } else if cx.list.is_searching() {
        ("Searching…", "")
    } else if has_runs && cx.session.is_blind() {
        let why = "While you label blind, filters do not see the verdicts and meta that are hidden from you.";
        ("No run matches.", why)
    } else if has_runs {
        let usual = "Text matches in the task and in every step; quote it to take it literally. Esc clears the search.";
        ("No run matches.", cx.list.advice.as_deref().unwrap_or(usual))
    } else if settings.work.is_adjudication() {
        ("People differ on no run.", "Press Q for other work.")
    } else if settings.work != Work::Browse {
        ("None of your runs of this queue is in this workspace.", "Press Q for other work.")
    } else if !settings.sources.is_empty() {
        let details = "Press i to see what was skipped and why, or a for the rest of the workspace.";
        ("These paths hold no run that Stepsight reads.", details)
    } else {
        let details = "Quit with q, and name a file or a folder of traces: stepsight PATH\n\
            Or look around the sample traces: stepsight demo";
        ("This workspace has no runs yet.", details)
    };
    (heading.to_owned(), details.to_owned())
}
