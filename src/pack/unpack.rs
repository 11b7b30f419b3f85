//! Brings a pack into a workspace. It only ever adds, so order and repetition do not matter.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::contents::{self, Contents, LABELS, PACK_VERSION};
use crate::config::{SCHEME_FILE, SchemeSource, layout};
use crate::error::Error;
use crate::export::PACK_CONTENTS;
use crate::import::{Admission, Arrival};
use crate::ingest::{self, Archive, Candidate};
use crate::labels::Entry;
use crate::model::{CategoryChange, Drawn, LooseVerdict, Problem, Queue, RunId, Sampling, same_name};
use crate::store::{record_from_text, write_whole};
use crate::workspace::{FROM_PACK, Folder, Workspace, check_queue_name, unpacked_name};

#[derive(Default, Serialize)]
pub struct Unpacked {
    pub workspace: String,
    pub queue: String,
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    /// `entries` and `screenshots` count only what is new to this workspace.
    pub entries: usize,
    pub screenshots: usize,
    pub warnings: Vec<Problem>,
}

/// A pack that has been read and checked in full, so that a damaged pack changes nothing.
pub struct Pack {
    path: PathBuf,
    archive: Archive,
    contents: Contents,
    scheme: String,
    /// Each label entry with its exact text.
    entries: Vec<(Entry, String)>,
    screenshots: Vec<(RunId, String, String)>,
}

impl Pack {
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path).with_context(|| format!("{} was not unpacked", path.display()))
    }

    fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            pack_version: u64,
        }
        let archive = Archive::open(path)?;
        ensure!(
            archive.has(PACK_CONTENTS),
            "it holds no {PACK_CONTENTS}, so `stepsight queue pack` did not write it"
        );
        let (bytes, damaged) = (archive.read(PACK_CONTENTS)?, || format!("{PACK_CONTENTS} is damaged"));
        let Versioned { pack_version } = serde_json::from_slice(&bytes).with_context(damaged)?;
        ensure!(
            pack_version <= PACK_VERSION,
            Error::refused("it comes from a newer Stepsight", "upgrade to open it")
        );
        let contents: Contents = serde_json::from_slice(&bytes).with_context(damaged)?;
        check_queue_name(&contents.queue.name)?;

        let scheme = SchemeSource { text: archive.read_text(SCHEME_FILE)?, path: SCHEME_FILE.into() };
        scheme.read()?;
        let entry = |(number, line): (usize, &str)| {
            let entry =
                serde_json::from_str(line).with_context(|| format!("{LABELS}:{number} is damaged"))?;
            Ok((entry, line.to_owned()))
        };
        let entries = (1..).zip(archive.read_text(LABELS)?.lines()).map(entry).collect::<Result<_>>()?;
        let (mut screenshots, mut seen) = (Vec::new(), HashSet::new());
        for (id, family) in &contents.runs {
            ensure!(seen.insert(id), "{PACK_CONTENTS} lists run {id} twice");
            let candidate = read_run(&archive, *id, *family)?;
            for name in contents::screenshot_names(&candidate.derived.run) {
                let is_packed = |file: &String| archive.has(&contents::screenshot_member(file));
                if let Some(file) = unpacked_name(*id, name).filter(is_packed) {
                    archive.read(&contents::screenshot_member(&file))?;
                    screenshots.push((*id, name.to_owned(), file));
                }
            }
        }
        Ok(Self { path: path.canonicalize()?, archive, contents, scheme: scheme.text, entries, screenshots })
    }

    /// A workspace that does not exist yet is made, with the pack's scheme.
    pub fn unpack(mut self, into: &Path) -> Result<Unpacked> {
        let folder =
            if Folder::exists(into) { Folder::open(into)? } else { Folder::create(into, &self.scheme)? };
        let mut workspace = Workspace::open(folder)?;
        if self.has_newer_guidelines(&workspace)? {
            workspace.folder().keep_wording(&workspace.folder().scheme_as_written()?.wording)?;
            write_whole(&workspace.folder().path.join(SCHEME_FILE), self.scheme.as_bytes())?;
            workspace = Workspace::open(Folder::open(into)?)?;
        }
        let warnings = self.category_warnings(&workspace);
        workspace.add_category_changes(self.contents.categories.clone())?;
        let mut unpacked = Unpacked {
            workspace: workspace.folder().path.display().to_string(),
            queue: self.contents.queue.name.clone(),
            warnings,
            ..Unpacked::default()
        };
        // Labels come first, since they cannot be made again.
        unpacked.entries = self.add_entries(&workspace)?;
        let ids = self.add_runs(&workspace, &mut unpacked)?;
        let here = |id: RunId| ids.get(&id).copied().unwrap_or(id);
        unpacked.screenshots = self.add_screenshots(&workspace, &ids)?;
        for (person, runs) in &self.contents.shown {
            workspace
                .note_seen_elsewhere(person, runs.iter().map(|(run, time)| (here(*run), time.as_str())))?;
        }
        workspace.refresh()?;
        workspace.restate_entries(&HashSet::new())?;
        let mut warn = |message: String| unpacked.warnings.push(Problem::new(&self.path, None, message));
        let queue = self.contents.queue.renamed(&ids);
        match workspace.study().find_queue(&queue.name).cloned() {
            Ok(known) if known.is_same_draw(&queue) => {}
            // A practice queue rests on no draw, so the lead's newest form of it simply holds.
            Ok(known) if known.is_practice() && queue.is_practice() => {
                if self.contents.is_from_lead
                    && workspace.study().queues.iter().all(|own| own.frame.is_none())
                {
                    workspace.add_queue(&joined(&known, queue))?;
                }
            }
            Ok(known) if known.seed == queue.seed && known.method == Sampling::HandedOver => {
                let queue = if queue.method == Sampling::HandedOver { joined(&known, queue) } else { queue };
                workspace.add_queue(&queue)?;
            }
            // One person's part, coming back, adds nothing to the full queue.
            Ok(known) if known.seed == queue.seed && queue.method == Sampling::HandedOver => {}
            Ok(known) => warn(format!(
                "the queue differs from the one here, which is kept; to take the pack's, delete \
                 queues/{}.json and unpack again",
                known.name
            )),
            Err(_) => workspace.add_queue(&queue)?,
        }
        let settings = |text: &str| text.parse::<toml::Table>().ok();
        if settings(&self.scheme) != settings(&workspace.folder().scheme_source) {
            warn(format!(
                "its scheme differs from this workspace's (`{}`), which is kept; to label with the pack's, \
                 unpack with --workspace and a new folder",
                workspace.folder().scheme.name
            ));
        }
        // A failure is harmless, since search scans whatever the index lacks.
        let _ = workspace.runs_mut().update_index(&mut |_| {});
        Ok(unpacked)
    }

    /// A colleague's change of categories holds for the whole study, so the lead must hear of any but a new name.
    fn category_warnings(&self, workspace: &Workspace) -> Vec<Problem> {
        let warning = |(name, change): (&String, &CategoryChange)| {
            let to = change.to.iter().map(|new| &new.name).join(", ");
            let field = workspace.study().scheme.field(&change.field)?;
            let what = if change.from.is_empty() {
                field.choice(&to).map(|_| format!("adds {to}, which exists here, so the two become one"))?
            } else {
                format!(
                    "turns {} into {to} in every answer; to undo that, delete categories/{name}.json",
                    change.from.join(", ")
                )
            };
            Some(Problem::new(&self.path, None, format!("in {}, it {what}", change.field)))
        };
        let is_news = |(name, _): &(&String, _)| {
            !self.contents.is_from_lead && !workspace.folder().categories.contains_key(*name)
        };
        self.contents.categories.iter().filter(is_news).filter_map(warning).collect()
    }

    /// Whether the lead has changed the guidelines that this workspace got in an earlier pack.
    fn has_newer_guidelines(&self, workspace: &Workspace) -> Result<bool> {
        let theirs = SchemeSource { text: self.scheme.clone(), path: SCHEME_FILE.into() }.read()?;
        let (study, own_file) = (workspace.study(), workspace.folder().path.join(SCHEME_FILE));
        // Either side may have changed categories, which travel apart from the scheme.
        let own = workspace.folder().scheme_as_written()?.version;
        let is_from_packs =
            !study.queues.is_empty() && study.queues.iter().all(|queue| queue.frame.is_none());
        Ok(self.contents.is_from_lead
            && is_from_packs
            && own_file.exists()
            && self.contents.guidelines.contains(&own)
            && theirs.version != own
            && workspace.wording_of(theirs.version).is_err())
    }

    fn add_entries(&self, workspace: &Workspace) -> Result<usize> {
        let form = |entry: &Entry| (entry.run, entry.id.clone(), entry.saw, entry.results);
        let mut known = HashSet::new();
        workspace.label_files().examine(&mut |entry, _| _ = known.insert(form(&entry)))?;
        let new = self.entries.iter().filter(|(entry, _)| known.insert(form(entry)));
        let lines: Vec<String> = new.map(|(_, line)| format!("{line}\n")).collect();
        if !lines.is_empty() {
            workspace.label_files().append_text(workspace.folder().writer()?, lines.concat().into_bytes())?;
        }
        Ok(lines.len())
    }

    /// Stores the pack's runs. Returns the id that each has here, except for runs that were removed here.
    fn add_runs(&mut self, workspace: &Workspace, unpacked: &mut Unpacked) -> Result<HashMap<RunId, RunId>> {
        let store = workspace.runs().store();
        store.write(|| {
            let (mut ids, mut taken) = (HashMap::new(), HashSet::new());
            let removed = store.removals_since(0)?.into_iter().map(|(id, _)| id).collect();
            for (id, family) in &self.contents.runs {
                let candidate = &read_run(&self.archive, *id, *family)?;
                let arrival = Arrival { candidate, digest: FROM_PACK, packed: None };
                let Some((here, admission)) = arrival.admit_as(store, *id, &self.path, &taken, &removed)?
                else {
                    let message = format!("run {id} was removed here, so only its labels are taken");
                    unpacked.warnings.push(Problem::new(&self.path, None, message));
                    continue;
                };
                match admission {
                    Admission::Added | Admission::Clashed => {
                        if let Some(past) = self.contents.past.get(id) {
                            store.set_past(here, past)?;
                        }
                        unpacked.added += 1;
                    }
                    Admission::Updated => unpacked.updated += 1,
                    _ => unpacked.unchanged += 1,
                }
                if matches!(admission, Admission::Clashed) {
                    let message =
                        format!("a different run already has the id {id}; the pack's is kept as {here}");
                    unpacked.warnings.push(Problem::new(&self.path, None, message));
                }
                ids.insert(*id, here);
                taken.insert(here);
            }
            let known = store.verdicts_since(0)?.into_iter().map(|old| (old.key, old.label.rater, old.time));
            let known: HashSet<(String, String, i64)> = known.collect();
            for (key, time, label) in self.contents.verdicts.iter().cloned() {
                // If the times are equal, the pack's verdict may be one that has since been replaced here.
                if !known.contains(&(key.clone(), label.rater.clone(), time)) {
                    store.put_verdict(&LooseVerdict { key, time, label })?;
                }
            }
            Ok(ids)
        })
    }

    fn add_screenshots(&mut self, workspace: &Workspace, ids: &HashMap<RunId, RunId>) -> Result<usize> {
        let (runs, mut count) = (workspace.runs(), 0);
        let folder = workspace.folder().path.join(layout::SCREENSHOTS);
        for (id, name, file) in &self.screenshots {
            let Some(here) = ids.get(id) else { continue };
            let (None, Some(target)) = (runs.screenshot(*here, name), unpacked_name(*here, name)) else {
                continue;
            };
            if count == 0 {
                write_whole(&folder.join(layout::GIT_IGNORE_FILE), b"*\n")?;
            }
            write_whole(&folder.join(target), &self.archive.read(&contents::screenshot_member(file))?)?;
            count += 1;
        }
        Ok(count)
    }
}

/// Merges two handed-over parts of one queue. For the people in both, the newer part wins.
fn joined(older: &Queue, mut newer: Queue) -> Queue {
    let is_other = |name: &&String| newer.people.iter().all(|own| !same_name(own, name));
    let mut people: BTreeMap<RunId, Vec<String>> = BTreeMap::new();
    for drawn in &older.runs {
        let others: Vec<String> = drawn.people.iter().filter(is_other).cloned().collect();
        if !others.is_empty() {
            people.insert(drawn.run, others);
        }
    }
    let others: Vec<String> = older.people.iter().filter(is_other).cloned().collect();
    newer.people.extend(others);
    newer.runs.drain(..).for_each(|drawn| people.entry(drawn.run).or_default().extend(drawn.people));
    let drawn = |(run, people)| Drawn { run, chance: 1.0, people, ..Drawn::default() };
    newer.runs.extend(people.into_iter().map(drawn));
    Queue { population: [(String::new(), newer.runs.len())].into(), ..newer }
}

fn read_run(archive: &Archive, id: RunId, family: RunId) -> Result<Candidate> {
    let name = contents::record_member(id);
    let record =
        record_from_text(&archive.read_text(&name)?).with_context(|| format!("{name} is damaged"))?;
    let derived = ingest::derive(&record).with_context(|| format!("{name} cannot be read"))?;
    Ok(Candidate { id: family, line: None, record, derived })
}
