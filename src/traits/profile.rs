//! Reduces a run to the hashes of its traits and its words, which hold none of its text.

use super::kinds::{Key, SALIENCE_BITS, Salience};
use super::listing::each_trait;
use super::words::{hash, mix, words};
use crate::model::{Actor, Run, StepNumber};

/// Raise this when the traits, their hashes or their bytes change.
pub const PROFILE_VERSION: u32 = 1;
/// The number of hashes that the agent's own words fall into.
pub const SPOKEN_WORDS: usize = 1 << u16::BITS;
/// Of a run with more distinct words, the first and the last are kept.
const MOST_SPOKEN: usize = 256;
const END_OF_STEP: u32 = 0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// The hashes of the task's id and of its text, or 0 where there is none. They only group runs.
    pub task: [u64; 2],
    /// Each step's keys with their salience, and then `END_OF_STEP`.
    traits: Box<[u32]>,
    /// The words of the agent's reasoning and messages.
    pub spoken: Box<[u16]>,
}

impl Profile {
    pub fn of(run: &Run) -> Self {
        let (mut traits, mut step) = (Vec::new(), StepNumber(1));
        each_trait(run, &mut |found| {
            traits.extend((step.0..found.step.0).map(|_| END_OF_STEP));
            traits.push(found.what.key().0 | found.salience as u32);
            step = found.step;
        });
        let task = [&run.summary.task_id, &run.summary.task];
        let task = task.map(|text| if text.is_empty() { 0 } else { hash(text) });
        Self { task, traits: traits.into(), spoken: spoken(run) }
    }

    /// Every occurrence of a trait, in the order of the steps.
    pub fn traits(&self) -> impl Iterator<Item = (Key, Salience)> {
        self.traits.iter().filter_map(unpacked)
    }

    pub fn traits_at(&self, step: StepNumber) -> impl Iterator<Item = (Key, Salience)> {
        let own = self.traits.split(|packed| *packed == END_OF_STEP).nth(step.0.wrapping_sub(1));
        own.into_iter().flatten().filter_map(unpacked)
    }

    pub fn write(&self, bytes: &mut Vec<u8>) {
        let lengths = [self.traits.len(), self.spoken.len()].map(|length| length as u64);
        bytes.extend(self.task.iter().chain(&lengths).flat_map(|number| number.to_le_bytes()));
        bytes.extend(self.traits.iter().flat_map(|packed| packed.to_le_bytes()));
        bytes.extend(self.spoken.iter().flat_map(|word| word.to_le_bytes()));
    }

    /// Reads what `write` wrote from the start of `bytes`, and moves past it.
    pub fn read(bytes: &mut &[u8]) -> Option<Self> {
        let mut number = || Some(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?));
        let task = [number()?, number()?];
        let [traits, spoken] = [usize::try_from(number()?).ok()?, usize::try_from(number()?).ok()?];
        let traits = bytes.split_off(..traits.checked_mul(4)?)?.as_chunks().0;
        let spoken = bytes.split_off(..spoken.checked_mul(2)?)?.as_chunks().0;
        Some(Self {
            task,
            traits: traits.iter().copied().map(u32::from_le_bytes).collect(),
            spoken: spoken.iter().copied().map(u16::from_le_bytes).collect(),
        })
    }
}

fn unpacked(packed: &u32) -> Option<(Key, Salience)> {
    Some((Key(packed & !SALIENCE_BITS), Salience::from_repr(packed & SALIENCE_BITS)?))
}

fn spoken(run: &Run) -> Box<[u16]> {
    let steps = run.steps.iter().filter(|step| step.actor == Actor::Agent);
    let (mut kept, mut is_kept) = (Vec::new(), [0_u64; SPOKEN_WORDS / 64]);
    for word in steps.flat_map(|step| [&step.reasoning, &step.message]).flat_map(|text| words(text)) {
        let word = (mix(0, hash(word)) >> (64 - u16::BITS)) as u16;
        let (bits, bit) = (&mut is_kept[usize::from(word / 64)], 1 << (word % 64));
        if *bits & bit == 0 {
            *bits |= bit;
            kept.push(word);
        }
    }
    if kept.len() > MOST_SPOKEN {
        kept.drain(MOST_SPOKEN / 2..kept.len() - MOST_SPOKEN / 2);
    }
    kept.into()
}
