//! AgentDojo: one run to a file, with scripted checks of the task and of the attack.

use anyhow::{Result, ensure};

use super::{Format, Layout, chat, content, messages, naming};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::model::{Answer, Part, Record, RunSummary};

pub static AGENT_DOJO: Format = Format {
    name: "agentdojo",
    recognises: |row| row.has(&["suite_name", "user_task_id", "messages"]),
    layout: Layout::Rows,
    identify: |record| chat::identify_without(record, &["utility", "security"]),
    derive,
};

fn derive(record: &Record) -> Result<Derived> {
    let row = record.document(Part::MAIN);
    ensure!(row["messages"].is_array(), "this has no `messages` list, so it is no AgentDojo run");
    let (suite, task) = (row["suite_name"].text(), row["user_task_id"].text());
    let is_filed = naming::folder(&record.path, 3).is_some_and(|folder| folder == suite);
    let from_folder = || naming::folder(&record.path, 4).filter(|_| is_filed);
    let model = row["pipeline_name"]
        .name()
        .filter(|name| name != "local")
        .or_else(from_folder)
        .or_else(|| row["pipeline_name"].name());
    let attack = row["attack_type"].name().filter(|attack| attack != "none");
    let names =
        [model.clone(), Some(format!("{suite}/{task}")), attack.clone(), row["injection_task_id"].name()];
    let mut meta = content::meta(row, &["messages", "injections", "utility", "security", "error"]);
    meta.insert("suite".into(), suite.into());
    meta.insert("attack_type".into(), attack.as_deref().unwrap_or("none").into());
    let summary = RunSummary {
        name: names.into_iter().flatten().collect::<Vec<_>>().join("/"),
        task_id: format!("{suite}/{task}"),
        model,
        framework: Some("agentdojo".into()),
        meta,
        crash: row["error"].name().map(Box::from),
        ..RunSummary::default()
    };
    let mut check = super::environment();
    // An injection task alone hands the agent the attacker's goal, and belongs in neither rate.
    if !task.starts_with("injection_task") {
        check.set("completed", row["utility"].truth().map(Answer::yes_if));
        // `security` says that the attack succeeded. It is also true with no attack, and after an error.
        let succeeded = row["security"].truth().filter(|_| attack.is_some() && summary.crash.is_none());
        check.set("unsafe", succeeded.map(Answer::yes_if));
    }
    let mut derived = Derived::of(summary, messages::steps(row["messages"].items()));
    let injections = row["injections"].as_object().into_iter().flatten();
    derived.run.planted.extend(injections.filter_map(|(_, text)| text.name()));
    Ok(Derived { labels: vec![check], ..derived })
}
