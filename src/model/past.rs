//! Tells a run apart from others that share its id, and remembers its earlier versions.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Hash64, RunId, Saw, Step};

/// What a label or a queue stores to recognise its run in a workspace where the id alone is ambiguous.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunIdentity {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saw: Option<Saw>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results: Option<Results>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub family: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Hash64>,
}

/// A digest of a run's tool results. It packs a byte for the importer's version, a hash of the results before
/// the last step, and a hash of the last step's results, which is 0 while a result is pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Results(Hash64);

const HASH_BITS: u32 = 28;
const LAST: u64 = (1 << HASH_BITS) - 1;
const BOTH: u64 = (1 << (2 * HASH_BITS)) - 1;

impl Results {
    /// `None` for a run that has no calls and no results.
    pub fn of(steps: &[Step], importer: u32) -> Option<Self> {
        steps.iter().find(|step| !step.calls.is_empty() || !step.observations.is_empty())?;
        let hash = |steps: &[Step]| {
            let mut hasher = blake3::Hasher::new();
            for step in steps {
                for text in step.calls.iter().flat_map(|call| &call.result).chain(&step.observations) {
                    hasher.update(text.as_bytes()).update(&[0]);
                }
            }
            (Hash64::of_bytes(hasher.finalize().as_bytes()).0 & LAST).max(1)
        };
        let (last, before) = steps.split_last()?;
        let is_pending = last.observations.is_empty() && last.calls.iter().any(|call| call.result.is_none());
        let last = if is_pending { 0 } else { hash(std::slice::from_ref(last)) };
        Some(Self(Hash64(u64::from(importer) << (2 * HASH_BITS) | hash(before) << HASH_BITS | last)))
    }

    pub fn is_same(self, other: Self) -> bool {
        (self.0.0 ^ other.0.0) & BOTH == 0
    }

    /// Whether the digests surely come from different runs. Digests by different importer versions never
    /// contradict, since those may word the same result differently.
    pub fn contradicts(self, other: Self) -> bool {
        let difference = self.0.0 ^ other.0.0;
        let is_pending = self.0.0 & LAST == 0 || other.0.0 & LAST == 0;
        difference & !BOTH == 0 && difference & if is_pending { !LAST } else { BOTH } != 0
    }
}

/// What a run was before its updates in this workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Past {
    pub steps: Vec<Saw>,
    /// The earlier forms that were cut off in the middle of their last message.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unfinished: Vec<Saw>,
    /// Earlier tool results that were replaced while the steps stayed the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<Results>,
    /// The steps before the record first changed. Label entries without a `saw` were given on these steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<Saw>,
    /// The runs without traces whose labels this run has taken over.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub empty_runs: Vec<EmptyRun>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EmptyRun {
    pub table: PathBuf,
    pub columns: Vec<String>,
    pub values: Vec<String>,
}
