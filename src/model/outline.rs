//! Reduces a run's steps to hashes, so that a label can be tied to the steps that its rater saw.

use compact_str::CompactString;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Actor, Anchor, Hash64, SourcePosition, Step, StepNumber, StepRef, StepUnit};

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
    /// How many agent steps there are up to and including this one.
    agent_steps: u32,
    /// `NO_POSITION` if the step has none. An `Option` would make each key 50% larger.
    position: u32,
    hash: Hash64,
    /// Read down the outline, these give the steps' indexes in two orders, so that a search can bisect.
    by_hash: u32,
    by_position: u32,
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
        let position = |step: &Step| step.positions.first().map_or(NO_POSITION, |position| position.0);
        Self::new(steps.iter().map(|step| (step.actor == Actor::Agent, position(step), step.fingerprint)))
    }

    /// Takes whether each step is the agent's, its position and its hash.
    fn new(steps: impl Iterator<Item = (bool, u32, Hash64)>) -> Self {
        let mut agent_steps = 0;
        let key = |(is_agent, position, hash)| {
            agent_steps += u32::from(is_agent);
            StepKey { agent_steps, position, hash, by_hash: 0, by_position: 0 }
        };
        let mut keys: Box<[StepKey]> = steps.map(key).collect();
        let mut order: Vec<u32> = (0..).take(keys.len()).collect();
        order.sort_by_key(|at| keys[*at as usize].position);
        keys.iter_mut().zip(&order).for_each(|(key, at)| key.by_position = *at);
        order.sort_by_key(|at| keys[*at as usize].hash);
        keys.iter_mut().zip(&order).for_each(|(key, at)| key.by_hash = *at);
        Self(keys)
    }

    /// The steps with this hash, from this position on.
    fn with_hash(&self, hash: Hash64, from: u32) -> impl Iterator<Item = (StepNumber, &StepKey)> {
        let step =
            |key: &StepKey| (StepNumber::of_index(key.by_hash as usize), &self.0[key.by_hash as usize]);
        let first = self.0.partition_point(|key| (step(key).1.hash, step(key).1.position) < (hash, from));
        self.0[first..].iter().map(step).take_while(move |(_, key)| key.hash == hash)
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
        let repeats = self.with_hash(key.hash, 0).nth(1).is_some();
        Some(StepRef {
            step: number,
            anchor: Some(Anchor { position: key.position(), hash: key.hash, repeats }),
            agent_steps: key.agent_steps as usize,
            ..StepRef::default()
        })
    }

    /// The `ordinal`th agent step, counted from 1.
    pub fn agent_step(&self, ordinal: usize) -> Option<StepRef> {
        let before = ordinal.checked_sub(1)?;
        self.step(StepNumber::of_index(self.0.partition_point(|key| key.agent_steps as usize <= before)))
    }

    /// The step that starts at this position in the source.
    pub fn source_step(&self, position: SourcePosition) -> Option<StepRef> {
        let first = self.0.partition_point(|key| self.0[key.by_position as usize].position < position.0);
        let at = self.0.get(first)?.by_position as usize;
        if self.0[at].position() == Some(position) { self.step(StepNumber::of_index(at)) } else { None }
    }

    /// Finds a labelled step again, even if it has moved. The result is stale if the match is ambiguous.
    pub fn follow(&self, stored: &StepRef) -> StepRef {
        let Some(anchor) = stored.anchor else {
            return self.by_number(stored);
        };
        let is_unmoved = |key: &StepKey| key.hash == anchor.hash && key.position() == anchor.position;
        let from = self.with_hash(anchor.hash, anchor.position.map_or(NO_POSITION, |position| position.0));
        let found = match from.take_while(|(_, key)| is_unmoved(key)).at_most_one() {
            Ok(Some((only, _))) => Some(only),
            Ok(None) if anchor.repeats => None,
            Ok(None) => self.with_hash(anchor.hash, 0).exactly_one().ok().map(|(only, _)| only),
            Err(_) => stored.step.of(&self.0).is_some_and(is_unmoved).then_some(stored.step),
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
        let mut agent_steps = 0;
        for key in &self.0 {
            bytes.push((std::mem::replace(&mut agent_steps, key.agent_steps) < key.agent_steps).into());
            bytes.extend(key.position.to_le_bytes());
            bytes.extend(key.hash.0.to_le_bytes());
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let key = |&[is_agent, a, b, c, d, ref hash @ ..]: &[u8; KEY_BYTES]| {
            (is_agent == 1, u32::from_le_bytes([a, b, c, d]), Hash64(u64::from_le_bytes(*hash)))
        };
        Self::new(bytes.as_chunks::<KEY_BYTES>().0.iter().map(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(hashes: &[u64]) -> Outline {
        Outline::new((0..).zip(hashes).map(|(at, hash)| (true, at, Hash64(*hash))))
    }

    #[test]
    fn steps_are_found_by_position_and_among_the_agents() {
        let steps = [(false, 4), (true, NO_POSITION), (false, 2), (true, 2), (true, 0)];
        let outline = Outline::new(steps.into_iter().map(|(is_agent, at)| (is_agent, at, Hash64(7))));
        assert_eq!(Outline::from_bytes(&outline.to_bytes()), outline);
        let number = |found: Option<StepRef>| found.map_or(0, |found| found.step.0);
        let at = [0, 1, 2, 4, 5, NO_POSITION].map(|at| number(outline.source_step(SourcePosition(at))));
        assert_eq!(at, [5, 0, 3, 1, 0, 0]);
        assert_eq!([0, 1, 2, 3, 4].map(|ordinal| number(outline.agent_step(ordinal))), [0, 2, 4, 5, 0]);
        for step in (1..=5).filter_map(|number| outline.step(StepNumber(number))) {
            assert_eq!(outline.follow(&step), step);
        }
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
