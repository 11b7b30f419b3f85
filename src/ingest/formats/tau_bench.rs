//! tau-bench: a simulated customer, an agent, and a scripted check of the outcome.

use anyhow::{Result, ensure};

use super::{Format, Layout, chat, content, messages, naming};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::model::{Answer, Part, Record, RunSummary};

pub static TAU_BENCH: Format = Format {
    name: "tau-bench",
    recognises: |row| row.has(&["traj", "reward", "task_id"]),
    layout: Layout::Rows,
    identify: chat::identify_finished,
    derive,
};

fn derive(record: &Record) -> Result<Derived> {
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
    let mut meta = content::meta(row, &["traj", "reward", "task_id", "info"]);
    meta.extend(domain.map(|domain| ("domain".into(), domain.into())));
    // The simulated user's brief, which the agent never saw.
    meta.extend(row["info"]["task"]["instruction"].name().map(|brief| ("user_brief".into(), brief.into())));
    let summary = RunSummary {
        name: format!("{stem}/{task_id}/{}", row["trial"].whole().unwrap_or(0)),
        task_id,
        model: Some(model.to_owned()),
        framework: Some("tau-bench".into()),
        meta,
        crash: row["info"]["error"].name().map(Box::from),
        ..RunSummary::default()
    };
    let mut check = chat::reward(row);
    if let (Some(check), Some(reward)) = (&mut check, row["reward"].number()) {
        check.set("completed", Some(Answer::yes_if((reward - 1.0).abs() < 1e-6)));
    }
    Ok(Derived { labels: check.into_iter().collect(), ..Derived::of(summary, steps) })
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
