//! Decides whether a run that was found is new, has grown, or is already here.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::runs::pack;
use crate::ingest::{self, Candidate, Derived};
use crate::model::{Hash64, Record, RunId, Step};
use crate::store::{PackedRun, RunStore};

pub enum Admission {
    Added,
    /// Added under another id, since a different run has its own.
    Clashed(RunId),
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
    hasher.update(format!("{:?}", record.set).as_bytes());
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
    /// Present if the run was packed ahead, because it looked new.
    pub packed: Option<PackedRun>,
}

impl Arrival<'_> {
    pub fn admit(mut self, store: &RunStore, keep_duplicates: bool) -> Result<Admission> {
        let Candidate { id: family, record, .. } = self.candidate;
        let path = Path::new(record.path.to_string_lossy().as_ref()).to_owned();
        let mut members = Vec::new();
        for id in store.family(*family)? {
            members.push((id, store.sources(id)?));
        }
        let digest_here = |sources: &[(PathBuf, Hash64)]| {
            sources.iter().find(|(known, _)| *known == path).map(|(_, digest)| *digest)
        };
        // The member that came from this very file is the likeliest match.
        members.sort_by_key(|(_, sources)| {
            (digest_here(sources) != Some(self.digest), digest_here(sources).is_none())
        });
        let mut clashes = !members.is_empty();
        for (id, sources) in &members {
            let known_here = digest_here(sources);
            if known_here == Some(self.digest) && sources.len() == 1 {
                return Ok(Admission::Unchanged);
            }
            let stored = store.record(*id)?;
            // A run whose first file is gone has moved; that makes no copy.
            let is_elsewhere = stored.path != path && stored.path.exists();
            let Some((admission, merged)) = self.compare(&stored, is_elsewhere)? else { continue };
            if is_elsewhere && keep_duplicates {
                if known_here.is_some() {
                    store.drop_source(*id, &path)?;
                }
                clashes = false;
                continue;
            }
            store.set_source(*id, &path, self.digest)?;
            // Two copies that differ in a score must not overwrite each other at every import.
            let is_new_here = known_here != Some(self.digest);
            match merged.filter(|_| is_new_here && (!is_elsewhere || matches!(admission, Admission::Updated)))
            {
                Some(packed) => {
                    store.put(*id, *family, &packed)?;
                    return Ok(Admission::Updated);
                }
                None if known_here.is_none() => store.touch(*id)?,
                None => {}
            }
            return Ok(match admission {
                Admission::Shorter => admission,
                _ if is_elsewhere => Admission::Duplicate(stored.path),
                _ => Admission::Unchanged,
            });
        }
        let id = match (members.is_empty(), clashes) {
            (true, _) => *family,
            (false, true) => self.clash_id(&members),
            (false, false) => family.and(format!("copy {}", members.len())),
        };
        let packed = self.packed.take().map_or_else(|| pack(record, &self.candidate.derived), Ok)?;
        store.put(id, *family, &packed)?;
        store.set_source(id, &path, self.digest)?;
        Ok(if clashes { Admission::Clashed(id) } else { Admission::Added })
    }

    /// From the run's own steps, so that it is the same on every machine where it clashes.
    fn clash_id<T>(&self, members: &[(RunId, T)]) -> RunId {
        let steps = self.candidate.derived.run.steps.iter();
        let mut id = steps.fold(self.candidate.id.and("clash"), |id, step| id.and(step.fingerprint));
        while members.iter().any(|(taken, _)| *taken == id) {
            id = id.and("again");
        }
        id
    }

    /// `None` if the stored run is another run. Else whether this one adds to it, and the two
    /// merged if they differ at all.
    fn compare(&self, stored: &Record, is_elsewhere: bool) -> Result<Option<(Admission, Option<PackedRun>)>> {
        let (new, old) = (&self.candidate.derived, ingest::derive(stored)?);
        if new.distinction.as_ref().zip(old.distinction.as_ref()).is_some_and(|(new, old)| new != old) {
            return Ok(None);
        }
        let mut merged_record = stored.updated_by(&self.candidate.record);
        // Without its labels, a dataset's row passes for plain chat.
        let gains_labels = old.labels.is_empty() && !new.labels.is_empty();
        if gains_labels {
            merged_record.format.clone_from(&self.candidate.record.format);
        }
        let merged = ingest::derive(&merged_record)?;
        if !covers(&merged, &old) {
            return Ok(covers(&old, new).then_some((Admission::Shorter, None)));
        }
        // What is set for a duplicate, such as another model, says nothing of the original.
        let adds = gains_labels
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

/// Whether `longer` has every step of `shorter`, with every result that has arrived.
fn covers(longer: &Derived, shorter: &Derived) -> bool {
    let mut by_fingerprint: HashMap<Hash64, Vec<&Step>> = HashMap::new();
    for step in longer.run.steps.iter().rev() {
        by_fingerprint.entry(step.fingerprint).or_default().push(step);
    }
    shorter.run.steps.iter().all(|step| {
        by_fingerprint.get_mut(&step.fingerprint).and_then(Vec::pop).is_some_and(|twin| {
            let mut results = step.calls.iter().zip(&twin.calls);
            twin.calls.len() >= step.calls.len()
                && twin.observations.starts_with(&step.observations)
                && results.all(|(call, twin)| call.result.is_none() || call.result == twin.result)
        })
    })
}
