//! Builds the sheets and menus that explain things over any screen.

use super::prelude::*;

pub fn all_actions(cx: &Context) -> Menu {
    let item = |own: &Shortcut| Item::new(&own.about, own.action.clone()).about(own.keys.join(" "));
    Menu::long("Do", cx.keys().all().map(item))
}

pub fn details(run: &RatedRun) -> Sheet {
    let mut blocks = vec![Block::new(Tone::Text, evidence::task(&run.summary)), Block::default()];
    blocks.extend(evidence::crash(&run.summary).into_iter().chain(evidence::details(run)));
    let hidden = Block::new(Tone::Muted, "Meta is hidden while you label blind.");
    blocks.extend(run.hides_verdicts().then_some(hidden));
    Sheet::new("Task", blocks)
}

pub fn import_report(Session { folder, import, opened_paths, snapshot, .. }: &Session) -> Sheet {
    let mut blocks = vec![Block::new(Tone::Muted, format!("Workspace: {}", folder.display()))];
    if let Some(summary) = &import.summary {
        blocks.push(Block::new(Tone::Text, report::import::headline(summary)));
        blocks.push(Block::new(Tone::Muted, report::import::formats(summary)));
        let advice = report::import::advice(summary);
        blocks.extend(advice.map(|advice| Block::new(Tone::Warning, advice.replace('\n', " "))));
    } else if opened_paths.is_empty() {
        blocks.push(Block::new(Tone::Text, "No path was named at the start, so nothing was imported."));
    }
    let mut list = |title: &str, tone: Tone, problems: &[Problem]| {
        if !problems.is_empty() {
            section(&mut blocks, Block::new(tone, format!("{title} ({})", problems.len())));
            let row = |problem: String| Block::after(span(Tone::Muted, "- "), span(Tone::Text, problem));
            blocks.extend(problems.iter().map(Problem::to_string).map(row));
        }
    };
    list("Could not be read", Tone::Bad, &import.problems);
    list("Damage in label files", Tone::Bad, &snapshot.damage);
    if let Some(summary) = &import.summary {
        list("Warnings", Tone::Warning, &summary.warnings);
        list("Skipped", Tone::Heading, &summary.skipped);
    }
    Sheet::new("Import", blocks)
}
