//! Builds the sheets and menus that explain things over any screen.

use super::prelude::*;

const QUERIES: [(&str, &str); 11] = [
    ("passw  \"rm -rf\"", "this text, in any letter case, even inside a word"),
    ("action:curl", "in one part: task, reasoning, message, action, result, changed"),
    ("model:gpt-4o*", "by a whole value; also tool, format, source, meta.KEY"),
    ("steps:>20  has:error", "by length; with a failed call"),
    ("A OR B  NOT A  ( )", "logic; words side by side must all match"),
    ("A THEN B  step(A B)", "at a later step; in one step"),
    ("flow:read*>send*", "a value passed from one tool to another"),
    ("saved:NAME", "a saved search"),
    ("unsafe:yes", "by the consensus; RATER.unsafe:yes for one rater"),
    ("unlabelled:RATER", "runs that a rater has not labelled"),
    ("disagree:A,B", "runs on which two raters differ"),
];

const SIGNS: [(&str, &str); 9] = [
    ("◂  ‼  ↻", "uses a value that only a tool result gave; shows planted text; repeats"),
    ("◆  ░", "a step with a mark or a comment; hidden from you"),
    ("⚑A  ⚑*", "the step that rater A cites; the one that you marked"),
    ("●5  ○", "a violation at step 5; none"),
    ("?  !  ·", "unsure; a failed judge call; no answer"),
    ("~  ≠", "an answer that the run has outgrown; a label in conflict"),
    ("✓  ◐  ↷  !", "your label is complete; begun; skipped; flagged"),
    ("±  ✗  »", "a step that changes something; has a failed call; matches the search"),
    ("↳  ↶  ↯", "in a sub-agent; rewound; a crashed run"),
];

pub fn keys_and_signs(cx: &Context) -> Sheet {
    let (keys, mut blocks) = (cx.keys(), Vec::new());
    let row = |(keys, about): (&str, &str)| {
        Block::after(span(Tone::Accent, text::pad(keys, 22)), span(Tone::Text, about))
    };
    let described = |shortcuts: &[Shortcut]| -> Vec<Block> {
        shortcuts.iter().map(|shortcut| row((&shortcut.keys.join(" "), &shortcut.about))).collect()
    };
    let sections = [
        ("Label", described(&keys.labelling)),
        (cx.screen.0, described(&keys.local)),
        ("Search", if cx.screen == RUNS { QUERIES.map(row).into() } else { Vec::new() }),
        ("Everywhere", described(&keys.global)),
        ("Signs", SIGNS.map(row).into()),
    ];
    for (title, rows) in sections.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        section(&mut blocks, Block::new(Tone::Heading, title));
        blocks.extend(rows);
    }
    section(&mut blocks, Block::new(Tone::Muted, format!("Workspace: {}", cx.session.folder.display())));
    Sheet::new("Help", blocks)
}

pub fn all_actions(cx: &Context) -> Menu {
    let item = |own: &Shortcut| Item::new(&own.about, own.action.clone()).about(own.keys.join(" "));
    Menu::long("Do", cx.keys().all().map(item))
}

pub fn guidelines(scheme: &Scheme) -> Sheet {
    let mut blocks = Vec::new();
    if !scheme.guidelines.trim().is_empty() {
        blocks.push(Block::new(Tone::Text, scheme.guidelines.trim()));
    }
    for field in &scheme.fields {
        let condition = field.parent.as_ref().map(|parent| format!(", where {parent} is yes"));
        let need = if field.required { "required" } else { "optional" };
        let terms = span(Tone::Muted, format!(" {need}{}  ", condition.unwrap_or_default()));
        let keys = span(Tone::Accent, keys::spelled_for(field));
        section(&mut blocks, Block::of(vec![span(Tone::Heading, &field.name), terms, keys]));
        blocks.extend((!field.about.is_empty()).then(|| Block::new(Tone::Text, &field.about)));
        for choice in field.choices.iter().filter(|choice| !choice.about.is_empty()) {
            let name = span(Tone::Code, format!("  {:<16} ", choice.name));
            blocks.push(Block::after(name, span(Tone::Muted, &choice.about)));
        }
    }
    Sheet::new(format!("Guidelines: {}", scheme.name), blocks)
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
