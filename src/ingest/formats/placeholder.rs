//! A placeholder is a run that is known only from a table of labels. It has a key and no steps.

use crate::ingest::prelude::*;

pub struct Placeholder;

impl Format for Placeholder {
    fn name(&self) -> &'static str {
        crate::model::NO_TRACE
    }

    fn identify(&self, record: &Record) -> RunId {
        let key = record.document(Part::MAIN);
        // Exported labels name their runs by id, and must find them again under that id.
        key["run"].text().parse().unwrap_or_else(|_| RunId::of_values([key]))
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let key = record.document(Part::MAIN);
        let summary = RunSummary {
            name: key.members().map(|(_, value)| value.text()).join("/"),
            task_id: key["task_id"].text().into(),
            model: key.first_of(&["model", "model_name"]).name(),
            meta: meta::of_row(key, &["run"]),
            ..RunSummary::default()
        };
        Ok(Derived::of(summary, Vec::new()))
    }
}
