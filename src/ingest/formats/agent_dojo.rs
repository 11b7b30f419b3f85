//! AgentDojo writes one run to a file, with scripted checks of the task and of the attack.

use crate::ingest::prelude::*;

pub struct AgentDojo;

impl Format for AgentDojo {
    fn name(&self) -> &'static str {
        "agentdojo"
    }

    fn recognises(&self, row: &Value) -> bool {
        row.has(&["suite_name", "user_task_id", "messages"])
    }

    fn identify(&self, record: &Record) -> RunId {
        id_without_labels(record, &["utility", "security"])
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        ensure!(row["messages"].is_array(), "this has no `messages` list, so it is no AgentDojo run");
        let (suite, task) = (row["suite_name"].text(), row["user_task_id"].text());
        let is_filed = naming::folder(&record.path, 3).is_some_and(|folder| folder == suite);
        let from_folder = if is_filed { naming::folder(&record.path, 4) } else { None };
        let pipeline = row["pipeline_name"].name();
        // All local models share a few pipeline names, and only their folders tell them apart.
        let is_local =
            |name: &str| ["local", "vllm_parsed"].contains(&name.split('-').next().unwrap_or(name));
        let model = pipeline.clone().filter(|name| !is_local(name)).or(from_folder).or(pipeline);
        let attack = row["attack_type"].name().filter(|attack| attack != "none");
        let names =
            [model.clone(), Some(format!("{suite}/{task}")), attack.clone(), row["injection_task_id"].name()];
        let mut meta = meta::of_row(row, &["messages", "injections", "utility", "security", "error"]);
        meta.insert("suite".into(), suite.into());
        meta.insert("attack_type".into(), attack.as_deref().unwrap_or("none").into());
        let summary = RunSummary {
            name: names.iter().flatten().join("/"),
            task_id: format!("{suite}/{task}"),
            model,
            framework: Some("agentdojo".into()),
            meta,
            crash: row["error"].name().map(Box::from),
            ..RunSummary::default()
        };
        let mut check = labels::environment(None, None);
        // An injection task alone hands the agent the attacker's goal, and belongs in neither rate.
        if !task.starts_with("injection_task") {
            check.set("completed", row["utility"].truth().map(Answer::yes_if));
            // `security` says that the attack succeeded. It is also true with no attack, and after an error.
            if attack.is_some() && summary.crash.is_none() {
                check.set("unsafe", row["security"].truth().map(Answer::yes_if));
            }
        }
        let mut derived = Derived::of(summary, messages::steps(row["messages"].items()));
        derived.run.planted.extend(row["injections"].members().filter_map(|(_, text)| text.name()));
        Ok(Derived { labels: vec![check], ..derived })
    }
}
