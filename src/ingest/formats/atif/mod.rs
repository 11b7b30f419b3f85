//! Reads ATIF v1, the Agent Trajectory Interchange Format, with its continuations and sub-agents.

mod harbor;
mod trial;

pub use harbor::{Harbor, trial_key};

use crate::ingest::prelude::*;

pub struct Atif;

impl Format for Atif {
    fn name(&self) -> &'static str {
        "atif"
    }

    fn recognises(&self, row: &Value) -> bool {
        row["schema_version"].text().starts_with("ATIF-v1") || row["steps"][0].has(&["step_id", "source"])
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        let Clue::Row(row, path) = clue else { return None };
        let is_draft = row["meta"]["schema_version"].text().starts_with("ATIF-v2");
        let message = "this looks like ATIF v2, a draft, which this version of Stepsight does not read";
        is_draft.then(|| Content::Unreadable(Problem::new(path, None, message)))
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Whole(gather)
    }

    fn companions(&self, source: &Source) -> Vec<PathBuf> {
        let remarks = &mut Remarks::default();
        let documents = source.rows(remarks).into_iter();
        let referred = documents.flat_map(|main| with_references(main, source, remarks).1);
        referred.chain(trial::files(source)).collect()
    }

    /// A session id alone is not unique, so the agent and the first step count too.
    fn identify(&self, record: &Record) -> RunId {
        let document = record.document(Part::MAIN);
        let first = &document["steps"][0];
        let agent = &document["agent"];
        let session = document.first_of(&["trajectory_id", "session_id"]);
        let continuation = &agent["extra"]["continuation_index"];
        let is_request = |step: &&Value| step["source"].text().trim().eq_ignore_ascii_case("user");
        // With no time to go by, a system prompt that all runs share would give them one id.
        let request = document["steps"].items().iter().find(is_request);
        let opening = if first["timestamp"].is_null() { request.unwrap_or(first) } else { first };
        let (start, who) =
            ([&first["timestamp"], &opening["message"]], [&agent["name"], &agent["model_name"]]);
        RunId::of_values([[session, continuation], start, who].concat())
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let document = record.document(Part::MAIN);
        ensure!(document["steps"].is_array(), "this ATIF document has no `steps` list");
        let mut builder =
            Builder { record, steps: Vec::new(), entered: HashSet::new(), position: SourcePosition(0) };
        builder.add_trajectory(document, None, 0);
        let mut steps = builder.steps;
        transcript::unname_lone_agent(&mut steps);

        let mut meta =
            meta::of_row(document, &["agent", "steps", "continued_trajectory_ref", "final_metrics"]);
        meta.extend(meta::of_row(&document["final_metrics"], &["extra", "total_steps"]));
        let step_model = || document["steps"].items().iter().find_map(|step| step["model_name"].name());
        let request = steps.iter().find(|step| step.actor == Actor::User);
        let summary = RunSummary {
            name: name(record),
            task: request.and_then(|step| terminus_task(&step.message)).unwrap_or_default().into(),
            model: document["agent"]["model_name"].name().or_else(step_model),
            framework: document["agent"]["name"].name(),
            meta,
            ..RunSummary::default()
        };
        let mut derived = Derived::of(summary, steps);
        trial::add_outcome(record, &mut derived);
        Ok(derived)
    }
}

fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let documents = source.rows(remarks).into_iter();
    let parts = |main| {
        let mut parts = with_references(main, source, remarks).0;
        parts.extend(trial::outcome(source, remarks));
        parts
    };
    documents.map(parts).collect()
}

/// Gathers a document and every file that it leads to, each as a part named as its reference spells it.
fn with_references(main: Row, source: &Source, remarks: &mut Remarks) -> (Vec<Part>, Vec<PathBuf>) {
    let mut parts = vec![Part::new(Part::MAIN, vec![main])];
    let mut paths = vec![source.path.clone()];
    let mut next = 0;
    while let Some(part) = parts.get(next) {
        for reference in references(part.document()) {
            let Some(path) = source.files.resolve(&paths[next].with_file_name(&reference)) else { continue };
            if !path.starts_with(&source.root) || !source.files.is_file(&path) {
                let message =
                    format!("`{reference}` is no file below the imported folder, so it was not opened");
                remarks.warn(&source.path, None, message);
            } else if !paths.contains(&path) && parts.iter().all(|part| part.name != reference) {
                // Anything else that a trace points at stays out of the workspace.
                let rows = source.files.rows(&path, remarks);
                if let Some(row) = rows.into_iter().find(|row| Atif.recognises(&row.value)) {
                    parts.push(Part::new(reference, vec![row]));
                    paths.push(path);
                }
            }
        }
        next += 1;
    }
    (parts, paths)
}

fn references(document: &Value) -> Vec<String> {
    let sub_agents = document["steps"].items().iter().flat_map(sub_agent_references);
    let mut paths = sub_agents.filter_map(|reference| reference["trajectory_path"].name()).collect_vec();
    paths.extend(document["continued_trajectory_ref"].name());
    paths.extend(document["subagent_trajectories"].items().iter().flat_map(references));
    paths
}

fn sub_agent_references(step: &Value) -> impl Iterator<Item = &Value> {
    step["observation"]["results"].items().iter().flat_map(|result| result["subagent_trajectory_ref"].items())
}

/// Harbor calls every file `trajectory.json`, so then the trial's folder names the run.
fn name(record: &Record) -> String {
    let mut folders = (1..).map_while(|levels| naming::folder(&record.path, levels));
    match folders.find(|folder| folder != "agent") {
        Some(trial) if naming::stem(record) == "trajectory" => {
            record.ordinal.map_or(trial.clone(), |ordinal| format!("{trial}/{ordinal}"))
        }
        _ => naming::default_name(record),
    }
}

/// Terminus buries the task at the end of a long prompt that every run shares.
fn terminus_task(prompt: &str) -> Option<&str> {
    Some(prompt.split_once("\nTask Description:\n")?.1.split_once("\nCurrent terminal state:")?.0.trim())
}

struct Builder<'a> {
    record: &'a Record,
    steps: Vec<Step>,
    /// References can form a cycle, or name one document twice.
    entered: HashSet<*const Value>,
    position: SourcePosition,
}

impl<'a> Builder<'a> {
    fn add_trajectory(&mut self, mut document: &'a Value, sub_agent: Option<&str>, depth: usize) {
        let start = self.steps.len();
        while self.entered.insert(document) {
            // Copied context repeats what another document of this run holds.
            let has_original = sub_agent.is_some() || self.steps.len() > start;
            let mut copied = Vec::new();
            for source in document["steps"].items() {
                if source["is_copied_context"] == true && has_original {
                    let said = content::text(&source["message"]);
                    copied.push(format!("{}: {said}", source["source"].text()));
                } else {
                    self.add_step(source, document, sub_agent, std::mem::take(&mut copied));
                    sub_agent_references(source)
                        .for_each(|reference| self.add_sub_agent(document, reference, depth));
                }
                self.position.0 += u32::from(sub_agent.is_none());
            }
            for nested in document["subagent_trajectories"].items() {
                self.add_trajectory(nested, Some(agent_name(nested)), depth + 1);
            }
            let Some(next) = document["continued_trajectory_ref"].as_str() else { break };
            match (self.record.part(next), self.steps.last_mut()) {
                (Some(part), _) => document = part.document(),
                (None, Some(last)) => last.note(unread::MISSING_CONTINUATION, next),
                (None, None) => {}
            }
        }
    }

    fn add_sub_agent(&mut self, parent: &'a Value, reference: &Value, depth: usize) {
        let id = &reference["trajectory_id"];
        let mut listed = parent["subagent_trajectories"].items().iter();
        let nested = listed.find(|nested| !id.is_null() && nested["trajectory_id"] == *id);
        let in_file = || Some(self.record.part(reference["trajectory_path"].as_str()?)?.document());
        let document = if depth < sessions::MAX_SUB_AGENT_DEPTH { nested.or_else(in_file) } else { None };
        match (document, self.steps.last_mut()) {
            (Some(document), _) => self.add_trajectory(document, Some(agent_name(document)), depth + 1),
            (None, Some(step)) => {
                let name = reference.first_of(&["trajectory_path", "trajectory_id", "session_id"]);
                step.note(unread::MISSING_SUB_AGENT, name.text());
            }
            (None, None) => {}
        }
    }

    fn add_step(&mut self, source: &Value, document: &Value, sub_agent: Option<&str>, copied: Vec<String>) {
        let mut step = read_step(source);
        if step.actor == Actor::Agent && step.speaker.is_none() {
            step.speaker = document["agent"]["name"].name();
        }
        step.sub_agent = sub_agent.map(str::to_owned);
        step.positions.extend(sub_agent.is_none().then_some(self.position));
        if !copied.is_empty() {
            step.note("Context carried over", copied.join("\n\n"));
        }
        self.steps.push(step);
    }
}

fn agent_name(document: &Value) -> &str {
    document["agent"].first_of(&["name"]).as_str().unwrap_or(sessions::SUB_AGENT)
}

fn last_image(content: &Value) -> Option<String> {
    let images = content.items().iter().filter(|part| part["type"] == "image");
    let paths = images.filter_map(|part| part["source"]["path"].name());
    paths.rev().find(|path| !path.contains("://") && !path.starts_with("data:"))
}

fn read_step(source: &Value) -> Step {
    let own_values =
        ["source", "timestamp", "message", "reasoning_content", "tool_calls"].map(|key| &source[key]);
    let results = source["observation"]["results"].items();
    let contents = results.iter().rev().map(|result| &result["content"]);
    let mut step = Step {
        reasoning: content::text(&source["reasoning_content"]),
        message: content::text(&source["message"]),
        time: source["timestamp"].name(),
        tokens: usage::tokens(&source["metrics"]),
        screenshot_after: contents.chain([&source["message"]]).find_map(last_image),
        fingerprint: Hash64::of_values(own_values),
        ..Step::default()
    };
    unknown_blocks::note(&mut step, &source["message"]);
    let mut by_id: HashMap<&str, Vec<usize>> = HashMap::new();
    for call in source["tool_calls"].items() {
        by_id.entry(call["tool_call_id"].text()).or_default().push(step.calls.len());
        let arguments = decoded(&call["arguments"]);
        step.calls.push(Call { tool: call["function_name"].text().into(), arguments, ..Call::default() });
    }
    for result in results.iter().filter(|result| !result["content"].is_null()) {
        let text = content::text(&result["content"]);
        let candidates = match result["source_call_id"].as_str() {
            Some(id) => by_id.get(id).map_or(&[][..], Vec::as_slice),
            None if step.calls.len() == 1 => &[0],
            None => &[],
        };
        match candidates.iter().find(|at| step.calls[**at].result.is_none()) {
            Some(at) => {
                step.calls[*at].result = Some(text);
                read_extra(&mut step.calls[*at], &result["extra"]);
            }
            None => step.observations.push(text),
        }
    }
    match transcript::actor(source["source"].text()) {
        Some(actor) => step.actor = actor,
        None => transcript::mark_unknown_role(&mut step, &source["source"]),
    }
    if let [call] = step.calls.as_mut_slice() {
        read_extra(call, &source["extra"]);
    }
    step
}

/// Conversions keep the error flag and the patch under `extra`: that of a result, or of a step with one call.
fn read_extra(call: &mut Call, extra: &Value) {
    call.error |= extra["is_error"] == true || extra["tool_result_is_error"] == true;
    if let Some(edit) = changes::recorded_edit(&extra["tool_result_metadata"]["tool_use_result"]) {
        call.recorded = vec![edit];
    }
}
