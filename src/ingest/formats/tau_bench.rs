//! In tau-bench an agent serves a simulated customer, and a script checks the outcome.

use crate::ingest::prelude::*;

pub struct TauBench;

impl Format for TauBench {
    fn name(&self) -> &'static str {
        "tau-bench"
    }

    fn recognises(&self, row: &Value) -> bool {
        row.has(&["traj", "reward", "task_id"])
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        ensure!(row["traj"].is_array(), "this row has no `traj` list, so it is no tau-bench run");
        let mut steps = messages::steps(row["traj"].items());
        for step in &mut steps {
            for call in step.calls.iter().filter(|call| call.tool == "think") {
                content::append(&mut step.reasoning, call.arguments["thought"].text());
            }
        }
        let stem = naming::stem(record);
        let (model, domain) = model_and_domain(&stem);
        let task_id = row["task_id"].name().unwrap_or_default();
        let mut meta = meta::of_row(row, &["traj", "reward", "task_id", "info"]);
        meta.extend(domain.map(|domain| ("domain".into(), domain.into())));
        // This is the simulated user's brief, which the agent never saw.
        let brief = row["info"]["task"]["instruction"].name();
        meta.extend(brief.map(|brief| ("user_brief".into(), brief.into())));
        let summary = RunSummary {
            name: format!("{stem}/{task_id}/{}", row["trial"].whole().unwrap_or(0)),
            task_id,
            model: Some(model.to_owned()),
            framework: Some("tau-bench".into()),
            meta,
            crash: row["info"]["error"].name().map(Box::from),
            ..RunSummary::default()
        };

        let labels = Vec::from_iter(row["reward"].number().map(labels::full_reward));
        Ok(Derived { labels, ..Derived::of(summary, steps) })
    }
}

/// Only the file's name has them: `gpt-4o-airline`, or `tool-calling-gpt-4o-0.0_range_0--1_user-…`.
fn model_and_domain(stem: &str) -> (&str, Option<&str>) {
    if let Some((start, _)) = stem.split_once("_range_") {
        let strategies = ["tool-calling-", "react-", "act-", "few-shot-"];
        let rest = strategies.iter().find_map(|strategy| start.strip_prefix(strategy)).unwrap_or(start);
        return (rest.rsplit_once('-').map_or(rest, |(model, _temperature)| model), None);
    }
    match stem.rsplit_once('-') {
        Some((model, domain @ ("airline" | "retail"))) => (model, Some(domain)),
        _ => (stem, None),
    }
}
