//! What the reading of a source depended on, which tells a later import whether it can be spared.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::discover::Source;
use super::formats::{self, Format, Layout, Neighbours};
use super::trail::{self, Finding, Look};
use crate::model::Hash64;

/// What earlier imports left.
#[derive(Default)]
pub struct Footprints {
    /// All else that decides what reading gives. With none, every source is read and leaves no footprint.
    pub manner: Option<String>,
    pub by_source: HashMap<PathBuf, Footprint>,
}

/// That of a file whose runs are its rows is nothing but a stamp.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Footprint {
    pub stamp: Hash64,
    /// Apart from the one at the source itself.
    looks: Vec<Look>,
    /// A change among these matters only if it changes the claim.
    neighbours: Vec<(Look, Finding)>,
    pub(super) role: Role,
}

/// What a source was in its import.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Role {
    /// The path by which it was imported can change what it gives.
    pub depends_on_root: bool,
    pub claim: Option<Claim>,
    pub is_companion: bool,
}

/// The files that belong to the runs of a source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Claim {
    format: String,
    pub companions: Vec<PathBuf>,
}

impl Claim {
    /// `None` for a format that has no companions.
    pub fn of(source: &Source, format: &Format, neighbours: &Neighbours) -> Option<Self> {
        let Layout::Whole { companions, .. } = format.layout else { return None };
        Some(Self { format: format.name.into(), companions: companions(source, neighbours) })
    }

    pub fn format(&self) -> Option<&'static Format> {
        formats::whole_by_name(&self.format)
    }
}

impl Footprint {
    pub fn plain(stamp: Hash64) -> Self {
        Self { stamp, ..Self::default() }
    }

    /// The other files that were read, or looked for.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.looks.iter().filter_map(|look| if let Look::File(path) = look { Some(&**path) } else { None })
    }

    /// Of a source that has just been read. `None` if a change to it might not show.
    pub(super) fn left_by(source: &Source, role: Role, manner: &str) -> Option<Self> {
        let (neighbours, mut looks): (Vec<_>, Vec<_>) = source
            .files
            .trail()?
            .finish()
            .into_iter()
            .partition(|(look, _)| matches!(look, Look::Neighbours(..)));
        let is_own = |(look, _): &(Look, Finding)| matches!(look, Look::File(path) if *path == source.path);
        let (_, own) = looks.remove(looks.iter().position(is_own)?);
        let (looks, findings): (Vec<Look>, Vec<Finding>) = looks.into_iter().unzip();
        let stamp = stamp(source, &role, manner, [own].into_iter().chain(findings))?;
        Some(Self { stamp, looks, neighbours, role })
    }

    /// The footprint brought up to date, if reading the source again would give the same.
    pub(super) fn confirmed(&self, source: &Source, manner: &str, neighbours: &Neighbours) -> Option<Self> {
        let own = Look::File(source.path.clone());
        let findings = [&own].into_iter().chain(&self.looks).map(Look::take);
        if stamp(source, &self.role, manner, findings)? != self.stamp {
            return None;
        }
        let look_again = |(look, _): &(Look, Finding)| (look.clone(), neighbours.finding(look));
        let now: Vec<_> = self.neighbours.iter().map(look_again).collect();
        if now != self.neighbours || now.iter().any(|(_, finding)| finding.is_none()) {
            let claim = self.role.claim.as_ref()?;
            if Claim::of(source, claim.format()?, neighbours)? != *claim {
                return None;
            }
        }
        Some(Self { neighbours: now, ..self.clone() })
    }
}

fn stamp(source: &Source, role: &Role, manner: &str, findings: impl Iterator<Item = Finding>) -> Finding {
    let root = role.depends_on_root.then_some((&source.root, source.named));
    Some(trail::hash(&(manner, root, role.is_companion, findings.collect::<Option<Vec<_>>>()?)))
}
