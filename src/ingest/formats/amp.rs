//! Reads Amp's threads. Their ids are those of plain chat.

use crate::ingest::prelude::*;

pub struct Amp;

impl Format for Amp {
    fn name(&self) -> &'static str {
        "amp"
    }

    fn recognises(&self, row: &Value) -> bool {
        row["v"].is_number() && row["id"].text().starts_with("T-") && row["messages"].is_array()
    }

    /// A thread that was only opened is no run.
    fn runs_in_row(&self, row: Row) -> Vec<Vec<Part>> {
        if row.value["messages"] == json!([]) { Vec::new() } else { vec![main_part(vec![row])] }
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let thread = record.document(Part::MAIN);
        let listed = thread["messages"].items();
        let last = listed.last().context("this holds no messages of Amp")?;
        let summary = RunSummary {
            name: thread["id"].name().unwrap_or_else(|| naming::default_name(record)),
            model: listed.iter().find_map(|message| message["usage"]["model"].name()),
            meta: meta::of_row(thread, &["messages"]),
            crash: last["state"]["error"]["message"].as_str().map(Box::from),
            ..naming::summary(record, self.name())
        };
        Ok(Derived::of(summary, messages::steps(listed)))
    }
}
