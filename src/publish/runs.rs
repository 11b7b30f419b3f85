//! Masks a run, and writes it as a line in which every key has one type.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::disguise::Disguise;
use crate::export;
use crate::judge::Half;
use crate::model::{Call, Change, DiffLine, Hash64, ListedSummary, Note, Outline, Run, Step};
use crate::secrets::{Learned, RunMasker};

/// A part of a run that its source has filled.
enum Content<'a> {
    Text(&'a mut String),
    Data(&'a mut Value),
}

/// Steps are taken apart by name, so that a new part of a step cannot be published unseen.
fn each_content(run: &mut Run, take: &mut dyn FnMut(Content<'_>)) {
    let summary = &mut run.summary;
    let mut meta: Value = std::mem::take(&mut summary.meta).into_iter().collect();
    take(Content::Data(&mut meta));
    summary.meta = serde_json::from_value(meta).unwrap_or_default();
    let mut crash = summary.crash.take().map(String::from);
    let mut texts: Vec<&mut String> = vec![&mut summary.name, &mut summary.task, &mut summary.task_id];
    texts.extend(
        summary.model.iter_mut().chain(&mut summary.framework).chain(&mut crash).chain(&mut run.planted),
    );
    for step in &mut run.steps {
        let Step {
            speaker,
            reasoning,
            message,
            calls,
            observations,
            changes,
            notes,
            sub_agent,
            time,
            actor: _,
            reasoning_withheld: _,
            rewound: _,
            tokens: _,
            screenshot_before: _,
            screenshot_after: _,
            positions: _,
            fingerprint: _,
        } = step;
        texts.extend(
            [reasoning, message].into_iter().chain(speaker).chain(sub_agent).chain(time).chain(observations),
        );
        texts.extend(notes.iter_mut().flat_map(|Note { title, text }| [title, text]));
        for Call { tool, arguments, result, error: _, recorded: _ } in calls {
            texts.extend([tool].into_iter().chain(result));
            take(Content::Data(arguments));
        }
        for Change { target, diff, from, detail, kind: _, known: _, outcome: _ } in changes {
            texts
                .extend([target].into_iter().chain(from).chain(detail).chain(diff.iter_mut().map(diff_text)));
        }
    }
    texts.into_iter().filter(|text| !text.is_empty()).for_each(|text| take(Content::Text(text)));
    summary.crash = crash.map(Box::from);
}

fn diff_text(line: &mut DiffLine) -> &mut String {
    let (DiffLine::Hunk(text) | DiffLine::Context(text) | DiffLine::Removed(text) | DiffLine::Added(text)) =
        line;
    text
}

/// The text of a step that holds these words.
pub fn source_of(quote: &str, step: &Step) -> Option<String> {
    let (mut run, mut source) = (Run { steps: vec![step.clone()], ..Run::default() }, None);
    each_content(&mut run, &mut |content| {
        let text = match content {
            Content::Text(text) => std::mem::take(text),
            Content::Data(value) => value.to_string(),
        };
        source = source.take().or(text.contains(quote).then_some(text));
    });
    source
}

pub fn learn_from_run(mut run: Run, learned: &mut Learned) {
    // A private key in a diff is known only from all its lines together.
    for change in run.steps.iter().flat_map(|step| &step.changes) {
        if change.diff.iter().any(|line| line.text().contains("PRIVATE KEY")) {
            learned.read("", &change.diff.iter().map(DiffLine::text).collect::<Vec<_>>().join("\n"));
        }
    }
    each_content(&mut run, &mut |content| match content {
        Content::Text(text) => learned.read("", text),
        Content::Data(value) => learned.read_data("", value),
    });
}

/// New ids for the tasks whose id is a hash of a text that is masked, by their old ids.
pub fn task_ids<'a>(
    runs: impl Iterator<Item = &'a ListedSummary>,
    disguise: &Disguise<'_>,
) -> HashMap<String, String> {
    let is_masked =
        |run: &&ListedSummary| [run.task(), run.name()].iter().any(|text| disguise.masker.would_mask(text));
    let hashed = runs.filter(|run| run.task_id().parse::<Hash64>().is_ok());
    let old: HashSet<&str> = hashed.filter(is_masked).map(ListedSummary::task_id).collect();
    old.into_iter()
        .map(|old| (old.to_owned(), in_same_half(old, disguise.hash("task", old).to_string())))
        .collect()
}

/// A tuned judge is measured on the test half, so a task must stay in its half.
fn in_same_half(old: &str, new: String) -> String {
    let mut ids = [new.clone()].into_iter().chain((2..).map(|number| format!("{new}-{number}")));
    ids.find(|id| Half::of(id) == Half::of(old)).unwrap_or(new)
}

pub fn mask_run(
    run: &mut Run,
    masker: &RunMasker<'_>,
    disguise: &Disguise<'_>,
    task_ids: &HashMap<String, String>,
) {
    let task_id = run.summary.task_id.clone();
    each_content(run, &mut |content| match content {
        Content::Text(text) => *text = masker.text(text),
        Content::Data(value) => masker.data("", value),
    });
    // A step's own hash would confirm a guess at what was masked in it.
    run.steps.iter_mut().for_each(|step| step.fingerprint = disguise.hash("step", step.fingerprint));
    let summary = &mut run.summary;
    // Trials of one task must keep one id, so what only this run has taught the masker does not count.
    summary.task_id = match task_ids.get(&task_id) {
        Some(new) => new.clone(),
        None if disguise.masker.would_mask(&task_id) => {
            in_same_half(&task_id, disguise.masker.text(&task_id))
        }
        None => task_id,
    };
    (summary.id, summary.outline) = (disguise.run(summary.id), Outline::of(&run.steps));
    (summary.verdict_key, summary.family, summary.results, summary.past) = (None, None, None, None);
}

pub fn line(run: &Run) -> Value {
    let mut line = export::line(run, &[]);
    if let Some(members) = line.as_object_mut() {
        members.retain(|key, _| !["labels", "verdict_key"].contains(&key.as_str()));
    }
    line["meta"] = line["meta"].to_string().into();
    // Looking a key up gives it the value null if it is missing.
    for step in line["steps"].as_array_mut().into_iter().flatten() {
        for key in ["screenshot_before", "screenshot_after"] {
            step[key] = step[key].take();
        }
        for change in step["changes"].as_array_mut().into_iter().flatten() {
            for key in ["from", "detail"] {
                change[key] = change[key].take();
            }
        }
    }
    line
}
