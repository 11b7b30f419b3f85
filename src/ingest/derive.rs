//! A record becomes a run here. Its format reads it, and what all formats share is added.

use std::collections::BTreeSet;

use anyhow::Result;

use super::format::Derived;
use super::{formats, leftovers, long_integers, unread};
use crate::model::{Actor, Answer, DatasetLabel, Hash64, NO, Outline, Record, Results, Run, Step, YES};
use crate::{changes, text};

/// Raise this when an importer would read a stored record differently. Workspaces then derive
/// their runs again when they are next opened.
pub const IMPORTER_VERSION: u32 = 15;

pub fn derive(record: &Record) -> Result<Derived> {
    let format = formats::of_record(record)?;
    let mut derived = format.derive(record)?;
    leftovers::note(format, record, &mut derived);
    let Run { summary, steps, .. } = &mut derived.run;
    long_integers::restore(format, record, summary);
    if !format.records_changes() {
        changes::work_out(steps);
    }
    carry_screenshots(steps);
    let notes = steps.iter().flat_map(|step| &step.notes);
    if let Some(note) = notes.clone().find(|note| note.title == unread::UNKNOWN_ROLE) {
        let role = text::one_line(&note.text, 40);
        derived.warnings.push(format!(
            "the role {role} is unknown, so its steps count as the agent's only if they call a tool"
        ));
    }
    // A record that lacks a part has a warning of its own, which names the part.
    let titles =
        notes.filter(|note| unread::is_unread(note) && !unread::is_missing(note)).map(|note| &note.title);
    for title in titles.collect::<BTreeSet<_>>() {
        derived.warnings.push(format!("{title} (kept as text, which `has:unread` finds)"));
    }
    let images = steps.iter().flat_map(|step| [&step.screenshot_before, &step.screenshot_after]).flatten();
    if let Some(name) = images.filter(|name| name.split(['/', '\\']).any(|piece| piece == "..")).min() {
        let name = text::one_line(name, 80);
        derived.warnings.push(format!("the image `{name}` is shown only if it lies below the run's folder"));
    }
    if summary.task.is_empty() {
        let request = steps.iter().find(|step| step.actor == Actor::User && step.sub_agent.is_none());
        summary.task = request.map(|step| step.message.clone()).unwrap_or_default();
    }
    if summary.task_id.is_empty() {
        // Runs with no recorded task must not look like trials of one task.
        let text = if summary.task.is_empty() { &summary.name } else { &summary.task };
        summary.task_id = Hash64::of_bytes(text.as_bytes()).to_string();
    }
    if summary.format.is_empty() {
        summary.format = format.name().into();
    }
    summary.verdict_key = summary.verdict_key.take().or_else(|| formats::trial_key(&record.path));
    summary.tool_calls = steps.iter().map(|step| step.calls.len()).sum();
    let tools: BTreeSet<&str> =
        steps.iter().flat_map(|step| &step.calls).map(|call| call.tool.as_str()).collect();
    summary.tools = Vec::from_iter(tools).join("\n").into();
    summary.outline = Outline::of(steps);
    summary.results = Results::of(steps, IMPORTER_VERSION);
    for (key, value) in &record.set {
        match key.as_str() {
            "model" => summary.model = Some(value.clone()),
            "framework" => summary.framework = Some(value.clone()),
            "name" => summary.name.clone_from(value),
            "task" => summary.task.clone_from(value),
            "task_id" => summary.task_id.clone_from(value),
            _ => {
                summary.meta.insert(key.strip_prefix("meta.").unwrap_or(key).into(), value.as_str().into());
            }
        }
    }
    derived.labels.iter_mut().for_each(answer_unsafe);
    Ok(derived)
}

/// Some tools ask whether a run is safe, which answers our question too.
fn answer_unsafe(label: &mut DatasetLabel) {
    let safe = label.answers.get("safe").and_then(Answer::as_word).filter(|word| [YES, NO].contains(word));
    let opposite = safe.map(|word| Answer::yes_if(word == NO));
    if !label.answers.contains_key("unsafe") {
        label.set("unsafe", opposite);
    }
}

/// What one step leaves on the screen is what the next one finds there.
fn carry_screenshots(steps: &mut [Step]) {
    for at in 1..steps.len() {
        if let [earlier, later] = &mut steps[at - 1..=at]
            && earlier.sub_agent == later.sub_agent
        {
            earlier.screenshot_after =
                earlier.screenshot_after.take().or_else(|| later.screenshot_before.clone());
            later.screenshot_before =
                later.screenshot_before.take().or_else(|| earlier.screenshot_after.clone());
        }
    }
}
