//! Remembers the masked form of the few texts that hold a secret, for a table that is written without the runs.

use std::collections::HashMap;

use super::Secrets;
use crate::model::{Hash64, RunId};

#[derive(Default)]
pub struct MaskedTexts(HashMap<(RunId, Hash64), String>);

impl MaskedTexts {
    pub fn of<'a>(run: RunId, secrets: &Secrets, texts: impl Iterator<Item = &'a str>) -> Self {
        let changed = texts.map(|text| (text, secrets.mask(text))).filter(|(text, masked)| masked != text);
        Self(changed.map(|(text, masked)| ((run, Hash64::of_bytes(text.as_bytes())), masked)).collect())
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The text must be among those that were given for this run.
    pub fn get<'a>(&'a self, run: RunId, text: &'a str) -> &'a str {
        self.0.get(&(run, Hash64::of_bytes(text.as_bytes()))).map_or(text, String::as_str)
    }
}
