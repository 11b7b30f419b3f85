//! A run that is known only from a table of labels: its key, and no steps.

use anyhow::Result;
use serde_json::Value;

use super::{Format, Layout, content};
use crate::ingest::json::Pick;
use crate::ingest::{Candidate, Derived};
use crate::model::{Hash64, Part, Record, Row, RunId, RunSummary};

pub const NAME: &str = crate::model::NO_TRACE;

pub(super) static PLACEHOLDER: Format =
    Format { name: NAME, recognises: |_| false, layout: Layout::Rows, identify, derive };

/// The empty run for a key of column names and values.
pub fn candidate(path: &std::path::Path, key: &[(&str, &str)]) -> Result<Candidate> {
    let row = Row::of(key.iter().copied().collect());
    let parts = vec![Part::new(Part::MAIN, vec![row])];
    let record = Record { format: NAME.into(), path: path.into(), parts, ..Record::default() };
    Ok(Candidate { id: identify(&record), line: None, derived: crate::ingest::derive(&record)?, record })
}

fn identify(record: &Record) -> RunId {
    let key = record.document(Part::MAIN);
    // Exported labels name their runs by id, and must find them again under that id.
    key["run"].text().parse().unwrap_or_else(|_| Hash64::of_values([key]))
}

fn derive(record: &Record) -> Result<Derived> {
    let key = record.document(Part::MAIN);
    let values: Vec<&str> =
        key.as_object().into_iter().flat_map(|key| key.values()).map(Value::text).collect();
    let summary = RunSummary {
        name: values.join("/"),
        task_id: key["task_id"].text().into(),
        model: key.first_of(&["model", "model_name"]).name(),
        meta: content::meta(key, &["run"]),
        ..RunSummary::default()
    };
    Ok(Derived::of(summary, Vec::new()))
}
