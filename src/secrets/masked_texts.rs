//! Keeps what it takes to mask a table that is written without the runs.

use std::collections::{BTreeSet, HashMap};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use serde_json::Value;

use super::Secrets;
use super::masking::{mask_with, texts_in, values_in};
use super::words::is_repeated_secret;
use crate::model::{Hash64, RunId};

/// The secrets of some runs, and the masked form of the few texts about them that hold one.
#[derive(Default)]
pub struct MaskedTexts {
    texts: HashMap<(RunId, Hash64), String>,
    known: BTreeSet<String>,
}

impl MaskedTexts {
    pub fn of(run: RunId, secrets: &Secrets, values: impl Iterator<Item = Value>) -> Self {
        let mut own = Self { known: secrets.known.clone(), ..Self::default() };
        let mut take = |text: &str| {
            let masked = secrets.mask(text);
            if masked != text {
                own.known.extend(values_in(text));
                own.texts.insert((run, Hash64::of_bytes(text.as_bytes())), masked);
            }
        };
        values.for_each(|value| texts_in("", &value, &mut take));
        own
    }

    pub fn append(&mut self, other: Self) {
        self.texts.extend(other.texts);
        self.known.extend(other.known);
    }

    pub fn into_masker(self) -> Result<TableMasker> {
        Ok(TableMasker { texts: self.texts, known: AhoCorasick::new(self.known)? })
    }
}

/// Masks a secret of any run in every row. Its pieces are too common to look for outside its own row.
pub struct TableMasker {
    texts: HashMap<(RunId, Hash64), String>,
    known: AhoCorasick,
}

impl TableMasker {
    pub fn text(&self, text: &str) -> String {
        mask_with(text, |text| {
            let known = self.known.find_overlapping_iter(text).map(|found| found.range());
            known.filter(|range| is_repeated_secret(text, range)).collect()
        })
    }

    /// Masks every text in a cell of this run's row.
    pub fn cell(&self, run: RunId, value: &mut Value) {
        match value {
            Value::String(text) => {
                *text = self.text(self.texts.get(&(run, Hash64::of_bytes(text.as_bytes()))).unwrap_or(text));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.cell(run, item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.cell(run, member)),
            _ => {}
        }
    }
}
