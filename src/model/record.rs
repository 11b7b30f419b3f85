//! Holds a run as its source wrote it. A workspace stores these records, and derives steps from them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub format: String,
    /// The file or folder that it was first read from: a hint for names, never part of an id.
    pub path: PathBuf,
    /// The run's number from 1, in a file of several runs.
    pub ordinal: Option<usize>,
    /// What `import --set` added.
    pub set: BTreeMap<String, String>,
    /// The main file first.
    pub parts: Vec<Part>,
}

/// One file of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub name: String,
    pub rows: Vec<Row>,
}

/// One JSON value, with its exact text and the line on which it starts.
#[derive(Clone, Debug)]
pub struct Row {
    pub line: usize,
    pub text: String,
    pub value: Value,
}

impl Row {
    pub fn of(value: Value) -> Self {
        Self { line: 1, text: value.to_string(), value }
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Part {
    pub const MAIN: &str = "main";

    pub fn new(name: impl Into<String>, rows: Vec<Row>) -> Self {
        Self { name: name.into(), rows }
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Value> + Clone {
        self.rows.iter().map(|row| &row.value)
    }

    /// The value of a file that holds one.
    pub fn document(&self) -> &Value {
        self.values().next().unwrap_or(&Value::Null)
    }
}

impl Record {
    pub fn part(&self, name: &str) -> Option<&Part> {
        self.parts.iter().find(|part| part.name == name)
    }

    /// The one value of the named part; null if there is no such part.
    pub fn document(&self, name: &str) -> &Value {
        self.part(name).map_or(&Value::Null, Part::document)
    }

    pub fn file_stem(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// This record updated by `newer`. Files and lines that the source has pruned since are kept.
    pub fn updated_by(&self, newer: &Self) -> Self {
        let mut merged = self.clone();
        merged.set.extend(newer.set.clone());
        for part in &newer.parts {
            match merged.parts.iter_mut().find(|kept| kept.name == part.name) {
                Some(kept) if kept.rows.starts_with(&part.rows) => {}
                Some(kept) => *kept = part.clone(),
                None => merged.parts.push(part.clone()),
            }
        }
        merged
    }
}
