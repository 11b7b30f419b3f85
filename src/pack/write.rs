//! Writes a queue as one file, with all that another machine needs to label it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::contents::{Contents, LABELS, PACK_VERSION, record_member, screenshot_member, screenshot_names};
use crate::config::SCHEME_FILE;
use crate::error::Error;
use crate::export::PACK_CONTENTS;
use crate::model::{
    ADJUDICATION, Drawn, Hidden, Part, Past, Queue, RatedRun, RaterKind, Record, Row, Run, RunId, RunIds,
    Sampling, Scheme, Step, Teaching, same_name,
};
use crate::store::{ArchiveWriter, record_to_text};
use crate::workspace::{Workspace, unpacked_name};
use crate::{export, ingest, labels};

#[derive(Default, Serialize)]
pub struct Packed {
    pub queue: String,
    pub runs: usize,
    pub entries: usize,
    pub screenshots: usize,
    pub absent_runs: usize,
    pub missing_screenshots: usize,
}

/// A person's runs, with nothing of how they were drawn: strata, chances and the query give verdicts away.
fn part_for(queue: &Queue, person: &str) -> Queue {
    let people: Vec<String> = queue.people.iter().filter(|name| same_name(name, person)).cloned().collect();
    let plain =
        |drawn: &Drawn| Drawn { run: drawn.run, chance: 1.0, people: people.clone(), ..Drawn::default() };
    let mut runs: Vec<Drawn> = queue.drawn_for(person).map(plain).collect();
    runs.sort_by_key(|drawn| drawn.run);
    Queue {
        name: queue.name.clone(),
        method: if queue.is_practice() { Sampling::Practice } else { Sampling::HandedOver },
        round: queue.round,
        seed: queue.seed,
        population: [(String::new(), runs.len())].into(),
        blind: queue.blind,
        reveals: queue.reveals,
        people,
        runs,
        ..Queue::default()
    }
}

/// Writes the pack. For a `person` it holds only their runs, and no other person's labels. If the queue is
/// also blind, it holds no more than the interface would show them.
pub fn pack(workspace: &mut Workspace, queue: &Queue, person: Option<&str>, to: &Path) -> Result<Packed> {
    export::check_target(workspace.study(), to, export::Product::Pack)?;
    if let Some(person) = person {
        let people = || queue.people.iter().map(String::as_str);
        ensure!(
            queue.people.is_empty() || people().any(|name| same_name(name, person)),
            Error::unknown(format!("`{person}` has no share in the queue"), person, people())
        );
    }
    let part = person.map(|person| part_for(queue, person));
    write_pack(workspace, part.as_ref().unwrap_or(queue), person, to)
        .with_context(|| format!("cannot write {}", to.display()))
}

/// A record of the steps alone, in export format. The source's own record has paths, scores and verdicts.
fn blind_record(scheme: &Scheme, rated: &RatedRun, steps: Vec<Step>) -> Record {
    let hidden = labels::hidden_run(rated, scheme, "", Hidden::VerdictsAndName);
    let run = Run { summary: hidden.summary.unpack(), steps, planted: Vec::new() };
    let parts = vec![Part::new(Part::MAIN, vec![Row::of(export::line(&run, &[]))])];
    let (format, path) = (ingest::exported::NAME.into(), run.summary.name.into());
    Record { format, path, parts, ..Record::default() }
}

fn write_pack(workspace: &mut Workspace, queue: &Queue, person: Option<&str>, to: &Path) -> Result<Packed> {
    let is_blind = person.is_some() && queue.blind;
    let may_see = |rater: &str, kind: RaterKind| {
        person.is_none_or(|person| same_name(person, rater))
            || !(is_blind || matches!(kind, RaterKind::Human | RaterKind::Panel))
    };
    let (mut past, mut entries) = (BTreeMap::new(), HashSet::new());
    let examples = workspace.study().runs.iter().filter(|run| run.teaches_as(Teaching::Example));
    let examples: Vec<RunId> = examples.map(|run| run.summary.id).collect();
    let ids = || queue.runs.iter().map(|drawn| drawn.run).chain(examples.iter().copied());
    // The known answers of examples and practice runs are meant to be seen. Those of gold runs are not.
    let lessons: HashSet<RunId> = ids().filter(|run| queue.is_practice() || examples.contains(run)).collect();
    let is_lesson = |entry: &labels::Entry| entry.rater == ADJUDICATION && lessons.contains(&entry.run);
    let exported = ids().collect();
    // A workspace that cannot be written can still be packed.
    let unsaved =
        workspace.restate_entries(&exported).map_or_else(|_| workspace.restated(&exported), |()| Vec::new());
    let mut archive = ArchiveWriter::create(to)?;
    let mut packed = Packed { queue: queue.name.clone(), ..Packed::default() };
    let (mut runs, mut keys, mut drawn) = (Vec::new(), HashSet::new(), HashSet::new());
    for id in ids().filter(|id| drawn.insert(*id)) {
        let Some(rated) = workspace.run(id) else {
            packed.absent_runs += 1;
            entries.extend(workspace.book().history(id).iter().map(|entry| (entry.run, entry.id.clone())));
            continue;
        };
        let own: HashSet<_> =
            workspace.book().entries_of(&rated.summary).into_iter().map(|entry| &entry.id).collect();
        let forms = workspace.book().history(id).iter().filter(|entry| own.contains(&entry.id));
        entries.extend(forms.map(|entry| (entry.run, entry.id.clone())));
        if let Some(own) = &rated.summary.past {
            // A table's keys would give the run's name away.
            past.insert(id, Past { empty_runs: Vec::new(), ..Past::clone(own) });
        }
        let mut record = workspace.runs().record(id)?;
        let run = ingest::derive(&record)?.run;
        if is_blind {
            record = blind_record(&workspace.study().scheme, rated, run.steps.clone());
        }
        archive.add_text(&record_member(id), record_to_text(&record)?.as_bytes())?;
        for name in screenshot_names(&run) {
            let Some((path, name)) = workspace.runs().screenshot(id, name).zip(unpacked_name(id, name))
            else {
                packed.missing_screenshots += 1;
                continue;
            };
            let image = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            archive.add_image(&screenshot_member(&name), &image)?;
            packed.screenshots += 1;
        }
        // A key that is ambiguous here might match just one run there, and attach its verdict wrongly.
        keys.extend(run.summary.verdict_key.filter(|key| workspace.runs_with_key(key) == 1));
        runs.push((id, rated.summary.family.unwrap_or(id)));
    }
    let mut lines = BTreeMap::new();
    let mut add = |entry: labels::Entry, line: &[u8]| {
        if entries.contains(&(entry.run, entry.id.clone()))
            && (may_see(&entry.rater, entry.kind) || is_lesson(&entry))
        {
            let form = (entry.saw, entry.results);
            let key = (entry.run, entry.rater, entry.field, entry.counter, entry.id, form);
            lines.insert(key, [line, b"\n"].concat());
        }
    };
    workspace.label_files().examine(&mut add)?;
    for entry in unsaved {
        let line = serde_json::to_vec(&entry)?;
        add(entry, &line);
    }
    (packed.runs, packed.entries) = (runs.len(), lines.len());
    let verdicts = workspace.runs().store().verdicts_since(0)?.into_iter();
    let verdicts = verdicts
        .filter(|verdict| {
            !is_blind && keys.contains(&*verdict.key) && may_see(&verdict.label.rater, verdict.label.kind)
        })
        .map(|verdict| (verdict.key, verdict.time, verdict.label));
    let mut shown = BTreeMap::new();
    for (name, time) in workspace.shown_since().filter(|(name, _)| may_see(name, RaterKind::Human)) {
        let since = |drawn: &Drawn| Some((drawn.run, time(drawn.run)?));
        shown.insert(name.clone(), queue.runs.iter().filter_map(since).collect());
    }
    let (queue, verdicts) = (queue.clone(), verdicts.collect());
    let mut categories = workspace.folder().categories.clone();
    // Which runs a split has put where would give their verdicts away.
    let parts = categories.values_mut().filter(|_| is_blind).flat_map(|change| &mut change.to);
    parts.flat_map(|part| &mut part.runs).for_each(|runs| {
        *runs = RunIds::new(runs.iter().filter(|run| lessons.contains(run)).collect());
    });
    // A workspace that cannot be written can still be packed.
    let _ = workspace.folder().keep_wording(&workspace.folder().scheme_as_written()?.wording);
    let (guidelines, is_from_lead) = (workspace.kept_guidelines(), person.is_some());
    let contents = Contents {
        pack_version: PACK_VERSION,
        queue,
        runs,
        verdicts,
        past,
        shown,
        categories,
        guidelines,
        is_from_lead,
    };
    archive.add_text(LABELS, &lines.into_values().collect::<Vec<_>>().concat())?;
    archive.add_text(SCHEME_FILE, workspace.folder().scheme_source.as_bytes())?;
    archive.add_text(PACK_CONTENTS, &serde_json::to_vec_pretty(&contents)?)?;
    archive.finish()?;
    Ok(packed)
}
