//! Reads the agent runs of Docent. The first transcript is the agent's, and the others are its sub-agents'.

use crate::ingest::prelude::*;

pub struct Docent;

impl Format for Docent {
    fn name(&self) -> &'static str {
        "docent"
    }

    fn recognises(&self, row: &Value) -> bool {
        transcripts(row).first().is_some_and(|first| first["messages"].is_array())
    }

    /// Scores are added to the metadata later, so it does not count.
    fn identify(&self, record: &Record) -> RunId {
        let row = record.document(Part::MAIN);
        RunId::of_values(transcripts(row).into_iter().map(|own| &own["messages"]).chain([&row["id"]]))
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        let listed = transcripts(row);
        let (main, others) =
            listed.split_first().context("this has no `transcripts`, so it is no Docent run")?;
        let mut steps = messages::steps(main["messages"].items());
        for other in others {
            let own = messages::steps(other["messages"].items());
            sessions::add_sub_agent(&mut steps, "", &other["name"], own);
        }
        let about = &row["metadata"];
        let summary = RunSummary {
            name: row.first_of(&["name", "id"]).name().unwrap_or_else(|| naming::default_name(record)),
            task_id: [&about["task_id"], &about["sample_id"]].into_iter().filter_map(Pick::name).join("/"),
            model: first_present([&about["model"], &main["metadata"]["model"]]).name(),
            meta: meta::of_row(about, &["scores", "model", "task_id"]),
            ..RunSummary::default()
        };
        let mut check = labels::environment(None, None);
        about["scores"].members().for_each(|(name, score)| check.set(name, labels::plain_answer(score)));
        let labels = Vec::from_iter((!check.answers.is_empty()).then_some(check));
        Ok(Derived { labels, ..Derived::of(summary, steps) })
    }
}

/// Early versions keep the transcripts in a map by their names.
fn transcripts(row: &Value) -> Vec<&Value> {
    let all = &row["transcripts"];
    all.items().iter().chain(all.members().map(|(_, own)| own)).collect()
}
