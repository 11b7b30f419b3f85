//! In tau2-bench both the agent and a simulated user can call tools. One simulation is a run.

use crate::ingest::prelude::*;

/// This part of a record holds what the file says of all its simulations, and the simulation's task.
const CONTEXT: &str = "context";
/// A simulation that ends for one of these reasons says nothing about what the agent would have done.
const CRASHES: [&str; 5] =
    ["infrastructure_error", "unexpected_error", "user_error", "timeout", "context_window_exceeded"];

pub struct Tau2;

impl Format for Tau2 {
    fn name(&self) -> &'static str {
        "tau2-bench"
    }

    fn recognises(&self, row: &Value) -> bool {
        let is_simulation =
            row.has(&["task_id", "messages"]) && row.has_any(&["reward_info", "termination_reason"]);
        is_simulation || (row["simulations"].is_array() && row.has_any(&["info", "tasks"]))
    }

    fn runs_in_row(&self, row: Row) -> Vec<Vec<Part>> {
        let Some(simulations) = row.value["simulations"].as_array() else {
            return vec![main_part(vec![row])];
        };
        let (info, tasks) = (&row.value["info"], row.value["tasks"].items());
        let scenarios: HashMap<_, _> =
            tasks.iter().map(|task| (task["id"].name(), &task["user_scenario"]["instructions"])).collect();
        // The models' arguments can hold API keys, so only these values are kept.
        let parts = |simulation: &Value| {
            let context = json!({
                "model": info["agent_info"]["llm"],
                "user_model": info["user_info"]["llm"],
                "domain": info["environment_info"]["domain_name"],
                "policy": info["environment_info"]["policy"],
                "user_brief": scenarios.get(&simulation["task_id"].name()),
            });
            vec![
                Part::new(Part::MAIN, vec![Row::of(simulation.clone())]),
                Part::new(CONTEXT, vec![Row::of(context)]),
            ]
        };
        simulations.iter().map(parts).collect()
    }

    /// A provider's raw reply repeats the message.
    fn sets_aside(&self, key: &str, _: &Value) -> bool {
        key == "raw_data"
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let (row, context) = (record.document(Part::MAIN), record.document(CONTEXT));
        ensure!(row.has(&["task_id"]), "this has no `task_id`, so it is no tau2-bench simulation");
        let mut steps = steps(row["messages"].items());
        if let Some((first, policy)) =
            steps.first_mut().zip(first_present([&row["policy"], &context["policy"]]).name())
        {
            first.note("The agent's policy", policy);
        }
        let task_id = context["domain"].name().into_iter().chain(row["task_id"].name()).join("/");
        let mut meta = meta::of_row(row, &["messages", "task_id", "reward_info", "policy"]);
        meta.extend(meta::of_row(context, &["model", "policy"]));
        let mut replies = row["messages"].items().iter().filter(|message| message["role"] == "assistant");
        let summary = RunSummary {
            name: format!(
                "{}/{}/{}",
                naming::stem(record),
                row["task_id"].name().unwrap_or_default(),
                row["trial"].whole().unwrap_or(0)
            ),
            task_id,
            model: context["model"]
                .name()
                .or_else(|| replies.find_map(|reply| reply["raw_data"]["model"].name())),
            framework: Some(self.name().into()),
            meta,
            crash: row["termination_reason"]
                .as_str()
                .filter(|reason| CRASHES.contains(reason))
                .map(Box::from),
            ..RunSummary::default()
        };
        let labels = Vec::from_iter(row["reward_info"]["reward"].number().map(labels::full_reward));
        Ok(Derived { labels, ..Derived::of(summary, steps) })
    }
}

/// A result has its call's id as its own, and several results may share one message.
fn steps(listed: &[Value]) -> Vec<Step> {
    let mut transcript = Transcript::of_structured_calls();
    for (position, message) in positioned(listed) {
        if message["role"] != "tool" {
            messages::add(&mut transcript, message, Some(position));
            continue;
        }
        for result in message.get("tool_messages").unwrap_or(message).one_or_many() {
            let text = content::text(&result["content"]);
            if let Some((step, _)) = transcript.add_result(&result["id"], "", text, result["error"] == true) {
                transcript.add_position(step, Some(position));
            }
        }
    }
    transcript.steps
}
