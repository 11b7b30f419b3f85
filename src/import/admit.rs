//! Decides whether a run that was found is new, has grown, or is already here.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;

use super::redaction::is_redacted;
use crate::ingest::{self, Candidate, Derived};
use crate::model::{Hash64, NO_TRACE, Past, Record, RunId, Saw};
use crate::store::{PackedRun, RunStore};
use crate::workspace::{Workspace, pack, pack_with};

pub enum Admission {
    Added,
    /// It was added under another id, since a different run has its own.
    Clashed,
    Updated,
    Unchanged,
    /// The stored copy has more.
    Shorter,
    /// The same run was imported from another file, which is still there.
    Duplicate(PathBuf),
}

/// Tells whether the source of a run has changed, without reading the stored copy.
pub fn digest(record: &Record) -> Hash64 {
    let mut hasher = blake3::Hasher::new();
    // Digests are stored, so this spelling must not change.
    let set = record.set.iter().map(|(key, value)| format!("{}: {}", json!(key), json!(value))).join(", ");
    hasher.update(format!("{} {{{set}}}", record.format).as_bytes());
    for part in &record.parts {
        hasher.update(part.name.as_bytes());
        for row in &part.rows {
            hasher.update(b"\n").update(row.text.as_bytes());
        }
    }
    Hash64::of_bytes(hasher.finalize().as_bytes())
}

pub struct Arrival<'a> {
    pub candidate: &'a Candidate,
    pub digest: Hash64,
    /// A run that looked new was packed ahead.
    pub packed: Option<PackedRun>,
}

/// Pairs stored runs with the files whose runs matched them, so that no two runs of a file match one.
pub type Claims = HashSet<(RunId, PathBuf)>;

/// A member is a stored run whose source gave the same id as the arrival's.
struct Member {
    id: RunId,
    sources: Vec<(PathBuf, Hash64)>,
    /// The digest of what the arrival's own file held last time.
    known_here: Option<Hash64>,
}

impl Member {
    /// Gives the file that holds the original, unless that is `here`. A run whose earlier files are gone
    /// has moved, which makes no copy.
    fn original<'a>(&'a self, stored: &'a Record, here: &Path) -> Option<&'a PathBuf> {
        let mut paths = [&stored.path].into_iter().chain(self.sources.iter().map(|(path, _)| path));
        paths.find(|path| *path == here || ingest::source_exists(path)).filter(|path| *path != here)
    }
}

impl Arrival<'_> {
    pub fn admit(
        self,
        store: &RunStore,
        claims: &mut Claims,
        keep_duplicates: bool,
    ) -> Result<(RunId, Admission)> {
        // The store keeps a path as text, so it is compared as such.
        let path = PathBuf::from(self.candidate.record.path.to_string_lossy().as_ref());
        let (id, admission) = self.store_or_match(store, &path, claims, keep_duplicates)?;
        claims.insert((id, path));
        Ok((id, admission))
    }

    /// Stores a run that another workspace knows as `id`, and gives its id here. A stored copy can only grow,
    /// and what was removed or masked here stays out: a removed run gives `None`.
    /// `taken` are the runs here that the other workspace knows to be different ones.
    pub fn admit_as(
        mut self,
        store: &RunStore,
        id: RunId,
        path: &Path,
        taken: &HashSet<RunId>,
        removed: &HashSet<RunId>,
    ) -> Result<Option<(RunId, Admission)>> {
        let is_known = store.family_of(id)?.is_some();
        if is_known && !store.is_intact(id)? {
            self.write(store, id, path)?;
            return Ok(Some((id, Admission::Updated)));
        }
        // Of runs that clash, each workspace gave the plain id to the one that it met first.
        let members = self.members(store, path)?;
        // A copy has the steps of its original, and must not be taken for it.
        let clash = self.first_clash_id();
        let may_be_same = |other: &RunId| *other != id && (is_known || [id, *other].contains(&clash));
        let others = members.iter().map(|member| member.id).filter(may_be_same);
        for here in is_known.then_some(id).into_iter().chain(others) {
            if taken.contains(&here) || !store.is_intact(here)? {
                continue;
            }
            let stored = store.record(here)?;
            if self.was_replaced_by(&stored, &store.past(here)?)? {
                return Ok(Some((here, Admission::Unchanged)));
            }
            match self.compare(&stored, true)? {
                Some((Admission::Updated, Some(merged))) if here == id => {
                    store.put(here, self.candidate.id, &merged)?;
                    return Ok(Some((here, Admission::Updated)));
                }
                Some((Admission::Shorter, _)) if here == id => return Ok(Some((here, Admission::Unchanged))),
                Some((Admission::Unchanged, _)) => return Ok(Some((here, Admission::Unchanged))),
                _ => {}
            }
        }
        if removed.contains(&if is_known { clash } else { id }) {
            return Ok(None);
        }
        let (id, admission) =
            if is_known { (self.clash_id(store)?, Admission::Clashed) } else { (id, Admission::Added) };
        self.write(store, id, path)?;
        Ok(Some((id, admission)))
    }

    /// Tells whether this is the stored run as it was before it was rewritten, as to mask a secret.
    fn was_replaced_by(&self, stored: &Record, past: &Past) -> Result<bool> {
        let (own, record) = (&self.candidate.derived.run.summary, &self.candidate.record);
        if *past != Past::default() {
            let now = ingest::derive(stored)?.run.summary;
            let is_rewritten =
                |steps: &Saw| !now.outline.starts_with(*steps) && !past.unfinished.contains(steps);
            let has_old_steps =
                past.steps.iter().any(|old| is_rewritten(old) && own.outline.starts_with(*old));
            let has_old_results =
                own.results.is_some_and(|own| past.results.iter().any(|old| old.is_same(own)));
            let is_start = own.outline.whole().is_some_and(|steps| past.steps.contains(&steps));
            if has_old_steps || has_old_results || is_start {
                return Ok(true);
            }
        }
        Ok(record.parts != stored.parts && is_redacted(record, stored))
    }

    fn store_or_match(
        mut self,
        store: &RunStore,
        path: &Path,
        claims: &Claims,
        keep_duplicates: bool,
    ) -> Result<(RunId, Admission)> {
        let family = self.candidate.id;
        let members = self.members(store, path)?;
        let mut is_copy = false;
        for member in members.iter().filter(|member| !claims.contains(&(member.id, path.into()))) {
            let id = member.id;
            if !store.is_intact(id)? {
                let has_digest = member.sources.iter().any(|(_, known)| *known == self.digest);
                if member.known_here.is_some() || has_digest {
                    self.write(store, id, path)?;
                    return Ok((id, Admission::Updated));
                }
                continue;
            }
            let is_new_here = member.known_here != Some(self.digest);
            let has_same_name = store.name_of(id)?.as_ref() == Some(&self.candidate.derived.run.summary.name);
            if !is_new_here && has_same_name && member.sources.len() == 1 {
                return Ok((id, Admission::Unchanged));
            }
            let mut stored = store.record(id)?;
            // A row without an id is named by its number in its file, which rows above it can change.
            let has_shifted =
                !has_same_name && stored.path == path && stored.ordinal != self.candidate.record.ordinal;
            if has_shifted {
                stored.ordinal = self.candidate.record.ordinal;
            }
            let original = member.original(&stored, path);
            let Some((admission, merged)) = self.compare(&stored, original.is_some())? else { continue };
            let has_twin =
                || member.sources.iter().any(|(other, _)| other != path && ingest::source_exists(other));
            if keep_duplicates && stored.path != path && has_twin() {
                if member.known_here.is_some() {
                    store.drop_source(id, path)?;
                }
                is_copy = true;
                continue;
            }
            if is_new_here {
                store.set_source(id, path, self.digest)?;
            }
            // Two copies that differ in a score must not overwrite each other at every import.
            let may_replace = is_new_here && (original.is_none() || matches!(admission, Admission::Updated));
            if may_replace && let Some(packed) = merged {
                store.put(id, family, &packed)?;
                return Ok((id, Admission::Updated));
            }
            if has_shifted {
                store.put(id, family, &pack(&stored, &ingest::derive(&stored)?)?)?;
            } else if member.known_here.is_none() {
                store.touch(id)?;
            }
            let admission = match (admission, original) {
                (Admission::Shorter, _) => Admission::Shorter,
                (_, Some(original)) => Admission::Duplicate(original.clone()),
                (_, None) => Admission::Unchanged,
            };
            return Ok((id, admission));
        }
        let (id, admission) = if members.is_empty() {
            (family, Admission::Added)
        } else if is_copy {
            // A removed copy leaves a gap in the numbers.
            let mut ids = (1..).map(|number| family.and(format!("copy {number}"))).skip(members.len() - 1);
            (ids.find(|id| members.iter().all(|member| member.id != *id)).unwrap_or(family), Admission::Added)
        } else {
            (self.clash_id(store)?, Admission::Clashed)
        };
        self.write(store, id, path)?;
        Ok((id, admission))
    }

    /// The member that came from this very file is the likeliest match, so it comes first.
    fn members(&self, store: &RunStore, path: &Path) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        let mut ids = store.family(self.candidate.id)?;
        // An export names its run by the stored id, which may be that of a copy or a clash.
        if ids.is_empty() && store.family_of(self.candidate.id)?.is_some() {
            ids.push(self.candidate.id);
        }
        for id in ids {
            let sources = store.sources(id)?;
            let known_here = sources.iter().find(|(known, _)| known == path).map(|(_, digest)| *digest);
            members.push(Member { id, sources, known_here });
        }
        members.sort_by_key(|member| (member.known_here != Some(self.digest), member.known_here.is_none()));
        Ok(members)
    }

    fn write(&mut self, store: &RunStore, id: RunId, path: &Path) -> Result<()> {
        let Candidate { id: family, record, derived, .. } = self.candidate;
        store.put(id, *family, &self.packed.take().map_or_else(|| pack(record, derived), Ok)?)?;
        store.set_source(id, path, self.digest)
    }

    /// The id is made from the run's own steps, so that it is the same on every machine where it clashes.
    fn first_clash_id(&self) -> RunId {
        let steps = self.candidate.derived.run.steps.iter();
        steps.fold(self.candidate.id.and("clash"), |id, step| id.and(step.fingerprint))
    }

    fn clash_id(&self, store: &RunStore) -> Result<RunId> {
        let mut id = self.first_clash_id();
        while store.family_of(id)?.is_some() {
            id = id.and("again");
        }
        Ok(id)
    }

    /// Gives `None` if the stored run is another run. Else it says whether this one adds to it, with the two
    /// merged if they differ at all.
    fn compare(&self, stored: &Record, is_elsewhere: bool) -> Result<Option<(Admission, Option<PackedRun>)>> {
        let (new, old) = (&self.candidate.derived, ingest::derive(stored)?);
        if new.distinction.as_ref().zip(old.distinction.as_ref()).is_some_and(|(new, old)| new != old) {
            return Ok(None);
        }
        let record = &self.candidate.record;
        let is_empty = |record: &Record| record.format == NO_TRACE;
        match (is_empty(stored), is_empty(record)) {
            (true, false) => return Ok(Some((Admission::Updated, Some(pack(record, new)?)))),
            (false, true) => return Ok(Some((Admission::Unchanged, None))),
            _ => {}
        }
        let is_export = |record: &Record| record.format == ingest::exported::NAME;
        if is_export(record) != is_export(stored) {
            // The two cannot be merged, and the run's own source is worth more than an export of it.
            return Ok(match (covers(new, &old), covers(&old, new)) {
                (true, true) if is_export(record) => {
                    let kept = stored.updated_by(&Record { set: record.set.clone(), ..Record::default() });
                    if is_elsewhere || kept.set == stored.set {
                        Some((Admission::Unchanged, None))
                    } else {
                        Some((Admission::Updated, Some(pack(&kept, &ingest::derive(&kept)?)?)))
                    }
                }
                (true, _) => Some((Admission::Updated, Some(pack(record, new)?))),
                (false, true) => Some((Admission::Shorter, None)),
                (false, false) => None,
            });
        }
        let mut merged_record = stored.updated_by(record);
        // Without its labels, a dataset's row passes for plain chat.
        let gains_labels = old.labels.is_empty() && !new.labels.is_empty();
        let gains_format = ingest::is_plain_chat(&stored.format) && record.format != stored.format;
        if gains_labels || gains_format {
            merged_record.format.clone_from(&record.format);
        }
        // Each of the two can be read alone, so if they cannot be read together they are different runs.
        let Ok(merged) = ingest::derive(&merged_record) else { return Ok(None) };
        // Lines that come late can change earlier steps, as a span does that encloses them.
        let mut parts = stored.parts.iter().zip(&merged_record.parts);
        let is_appended = !stored.parts.is_empty() && parts.all(|(old, new)| new.rows.starts_with(&old.rows));
        if !covers(&merged, &old) && !is_appended {
            return Ok(covers(&old, new).then_some((Admission::Shorter, None)));
        }
        // What is set for a duplicate, such as another model, says nothing of the original.
        let adds = gains_labels
            || gains_format
            || !covers(&old, &merged)
            || merged_record.parts.len() > stored.parts.len()
            || (!is_elsewhere && merged_record.set != stored.set);
        let differs = adds || merged_record.parts != stored.parts;
        let admission = match (adds, covers(new, &old)) {
            (true, _) => Admission::Updated,
            (false, true) => Admission::Unchanged,
            (false, false) => Admission::Shorter,
        };
        Ok(Some((admission, differs.then(|| pack(&merged_record, &merged)).transpose()?)))
    }
}

/// Tells whether `longer` has every step of `shorter`, with every result that has arrived.
pub(super) fn covers(longer: &Derived, shorter: &Derived) -> bool {
    let mut by_fingerprint = longer.run.steps.iter().rev().into_group_map_by(|step| step.fingerprint);
    shorter.run.steps.iter().all(|step| {
        by_fingerprint.get_mut(&step.fingerprint).and_then(Vec::pop).is_some_and(|twin| {
            let mut results = step.calls.iter().zip(&twin.calls);
            twin.calls.len() >= step.calls.len()
                && twin.observations.starts_with(&step.observations)
                && results.all(|(call, twin)| call.result.is_none() || call.result == twin.result)
        })
    })
}

/// Stores the runs in one transaction, and gives the id that each has here.
pub(super) fn admit<'a>(
    workspace: &mut Workspace,
    candidates: &'a [Candidate],
    keep_duplicates: bool,
) -> Result<Vec<(RunId, Admission)>> {
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let (index, store) = workspace.runs_mut().index_and_store();
    let looks_new = |candidate: &Candidate| Ok(store.family_of(candidate.id)?.is_none());
    let look_new: Vec<bool> = store.read(|| candidates.iter().map(looks_new).collect())?;
    let new = candidates.iter().zip(&look_new).filter(|(_, looks_new)| **looks_new);
    let dictionaries = store.dictionaries_for(&new.map(|(new, _)| &new.record).collect::<Vec<_>>())?;
    let arrival = |(candidate, looks_new): (&'a Candidate, bool)| {
        let Candidate { record, derived, .. } = candidate;
        let dictionary = dictionaries.get(&record.format).map(AsRef::as_ref);
        let packed = looks_new.then(|| pack_with(dictionary, record, derived)).transpose()?;
        Ok(Arrival { candidate, digest: digest(record), packed })
    };
    let arrivals: Vec<Arrival<'_>> =
        candidates.par_iter().zip(look_new).map(arrival).collect::<Result<_>>()?;
    index.use_idle_cores();
    let claims = &mut Claims::new();
    let mut noted = None;
    let admit_one = |arrival: Arrival<'a>| {
        let path = &arrival.candidate.record.path;
        let (id, admission) = arrival.admit(store, claims, keep_duplicates)?;
        if matches!(admission, Admission::Added | Admission::Clashed) && noted.replace(path) != noted {
            store.note_unsettled(id, path)?;
        }
        Ok((id, admission))
    };
    store.write(|| arrivals.into_iter().map(admit_one).collect())
}
