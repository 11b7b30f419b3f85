//! Reduces a run's steps to hashes, so that a label can be tied to the steps that its rater saw.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{Actor, Anchor, Hash64, SourcePosition, Step, StepNumber, StepRef, StepUnit, numbered};

/// The steps that a rater saw: how many, and a hash of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "CompactString")]
pub struct Saw {
    pub steps: usize,
    pub hash: Hash64,
}

impl std::fmt::Display for Saw {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.steps, self.hash)
    }
}

impl std::str::FromStr for Saw {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let read =
            |(steps, hash): (&str, &str)| Some(Self { steps: steps.parse().ok()?, hash: hash.parse().ok()? });
        let saw = text.split_once(':').and_then(read);
        saw.ok_or_else(|| anyhow::anyhow!("`{text}` is not a number of steps and their hash, as in `saw`"))
    }
}

impl From<Saw> for String {
    fn from(saw: Saw) -> Self {
        saw.to_string()
    }
}

impl TryFrom<CompactString> for Saw {
    type Error = anyhow::Error;

    fn try_from(text: CompactString) -> anyhow::Result<Self> {
        text.parse()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outline(Box<[StepKey]>);

#[derive(Clone, Copy, Debug, PartialEq)]
struct StepKey {
    is_agent: bool,
    /// `NO_POSITION` if the step has none. An `Option` would make each key 50% larger.
    position: u32,
    hash: Hash64,
}

impl StepKey {
    fn position(&self) -> Option<SourcePosition> {
        (self.position != NO_POSITION).then_some(SourcePosition(self.position))
    }
}

const NO_POSITION: u32 = u32::MAX;
const KEY_BYTES: usize = 13;

impl Outline {
    pub fn of(steps: &[Step]) -> Self {
        let key = |step: &Step| StepKey {
            is_agent: step.actor == Actor::Agent,
            position: step.positions.first().map_or(NO_POSITION, |position| position.0),
            hash: step.fingerprint,
        };
        Self(steps.iter().map(key).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The `Saw` of each prefix of the run. Labels store these, so the arithmetic must never change.
    pub fn starts(&self) -> impl Iterator<Item = Saw> {
        self.0.iter().scan(Saw::default(), |saw, key| {
            // The steps' own hashes are strong, so it is enough to make their order count.
            let hash = (saw.hash.0.rotate_left(29) ^ key.hash.0).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            *saw = Saw { steps: saw.steps + 1, hash: Hash64(hash) };
            Some(*saw)
        })
    }

    /// The `Saw` of the whole run, or `None` if it has no trace.
    pub fn whole(&self) -> Option<Saw> {
        self.starts().last()
    }

    pub fn starts_with(&self, saw: Saw) -> bool {
        saw.steps.checked_sub(1).and_then(|last| self.starts().nth(last)) == Some(saw)
    }

    /// An anchored reference to the step of this number, counted from 1.
    pub fn step(&self, number: StepNumber) -> Option<StepRef> {
        let key = number.of(&self.0)?;
        let repeats = self.0.iter().filter(|other| other.hash == key.hash).count() > 1;
        Some(StepRef {
            step: number,
            anchor: Some(Anchor { position: key.position(), hash: key.hash, repeats }),
            agent_steps: self.0[..number.0].iter().filter(|key| key.is_agent).count(),
            ..StepRef::default()
        })
    }

    /// The `ordinal`th agent step, counted from 1.
    pub fn agent_step(&self, ordinal: usize) -> Option<StepRef> {
        let mut agents = numbered(&self.0).filter(|(_, key)| key.is_agent);
        self.step(agents.nth(ordinal.checked_sub(1)?)?.0)
    }

    /// The step that starts at this position in the source.
    pub fn source_step(&self, position: SourcePosition) -> Option<StepRef> {
        self.step(numbered(&self.0).find(|(_, key)| key.position() == Some(position))?.0)
    }

    /// Finds a labelled step again, even if it has moved. The result is stale if the match is ambiguous.
    pub fn follow(&self, stored: &StepRef) -> StepRef {
        let Some(anchor) = stored.anchor else {
            return self.by_number(stored);
        };
        let same_hash: Vec<_> = numbered(&self.0).filter(|(_, key)| key.hash == anchor.hash).collect();
        let unmoved: Vec<_> = same_hash.iter().filter(|(_, key)| key.position() == anchor.position).collect();
        let found = match (unmoved.as_slice(), same_hash.as_slice()) {
            ([(only, _)], _) => Some(*only),
            ([], [(only, _)]) if !anchor.repeats => Some(*only),
            _ => unmoved.iter().map(|(number, _)| *number).find(|number| *number == stored.step),
        };
        found.and_then(|number| self.step(number)).unwrap_or(StepRef { stale: true, ..*stored })
    }

    /// Finds a step by its number alone, for a label that was given before the run had a trace.
    fn by_number(&self, stored: &StepRef) -> StepRef {
        let bare = StepRef { step: stored.step, agent_steps: stored.step.0, ..StepRef::default() };
        let found = match stored.unit {
            _ if self.0.is_empty() => Some(bare),
            StepUnit::Step => self.step(stored.step),
            StepUnit::Agent => self.agent_step(stored.step.0),
            StepUnit::Source => {
                stored.step.0.checked_sub(1).and_then(|index| self.source_step(SourcePosition::new(index)))
            }
        };
        found.unwrap_or(StepRef { stale: true, ..bare })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len() * KEY_BYTES);
        for key in &self.0 {
            bytes.push(key.is_agent.into());
            bytes.extend(key.position.to_le_bytes());
            bytes.extend(key.hash.0.to_le_bytes());
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let key = |&[is_agent, a, b, c, d, ref hash @ ..]: &[u8; KEY_BYTES]| StepKey {
            is_agent: is_agent == 1,
            position: u32::from_le_bytes([a, b, c, d]),
            hash: Hash64(u64::from_le_bytes(*hash)),
        };
        Self(bytes.as_chunks::<KEY_BYTES>().0.iter().map(key).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(hashes: &[u64]) -> Outline {
        let key = |(at, hash)| StepKey { is_agent: true, position: at, hash: Hash64(hash) };
        Outline((0..).zip(hashes.iter().copied()).map(key).collect())
    }

    #[test]
    fn what_a_rater_saw_is_pinned_and_fits_only_runs_that_start_with_it() {
        let saw = outline(&[1, 2, 3]).whole().unwrap();
        assert_eq!((saw.steps, saw.hash.to_string().as_str()), (3, "502d4d096ebd6347"));
        for (steps, fits) in [
            (&[1, 2, 3][..], true),
            (&[1, 2, 3, 4], true),
            (&[1, 2], false),
            (&[2, 1, 3], false),
            (&[], false),
        ] {
            assert_eq!(outline(steps).starts_with(saw), fits, "{steps:?}");
        }
    }

    #[test]
    fn a_label_follows_its_step_or_goes_stale() {
        for (before, labelled, after, expected) in [
            (&[1, 2, 3][..], 2, &[1, 2, 3, 2][..], Some(2)),
            (&[1, 2, 3], 2, &[9, 1, 2, 3], Some(3)),
            (&[1, 2, 3], 2, &[1, 7, 3], None),
            (&[1, 2, 3], 2, &[2, 1, 2], None),
            (&[1, 2, 3, 2], 4, &[1, 2, 3], None),
        ] {
            let followed = outline(after).follow(&outline(before).step(StepNumber(labelled)).unwrap());
            assert_eq!((!followed.stale).then_some(followed.step.0), expected, "{after:?}");
        }
    }
}
