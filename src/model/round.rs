//! Numbers the rounds in which a person labels the same run, and the versions of the guidelines that they follow.

use std::fmt;
use std::str::FromStr;

use compact_str::CompactString;
use derive_more::{Display, FromStr};
use serde::{Deserialize, Serialize};

use super::Hash64;

/// A person's first label of a run is of round 1. A queue that asks for the run again opens the next round.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, FromStr,
)]
pub struct Round(pub std::num::NonZeroU16);

impl Round {
    pub fn is_first(&self) -> bool {
        *self == Self::default()
    }

    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

impl Default for Round {
    fn default() -> Self {
        Self(std::num::NonZeroU16::MIN)
    }
}

/// Six digits of a hash of the guidelines' words, so that every machine gives the same words the same version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "CompactString")]
pub struct GuidelineVersion(u32);

impl GuidelineVersion {
    pub fn of(wording: &str) -> Self {
        Self((Hash64::of_bytes(wording.as_bytes()).0 >> 40) as u32)
    }
}

impl fmt::Display for GuidelineVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The letter keeps a spreadsheet from reading a version such as 12e345 as a number.
        write!(formatter, "g{:06x}", self.0)
    }
}

impl FromStr for GuidelineVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.strip_prefix(['g', 'G']).filter(|digits| digits.len() == 6);
        let number = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        number.map(Self).ok_or_else(|| format!("`{text}` is no version of the guidelines, such as g3fa20c"))
    }
}

impl From<GuidelineVersion> for String {
    fn from(version: GuidelineVersion) -> Self {
        version.to_string()
    }
}

impl TryFrom<CompactString> for GuidelineVersion {
    type Error = String;

    fn try_from(text: CompactString) -> Result<Self, String> {
        text.parse()
    }
}
