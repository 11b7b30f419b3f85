//! Reads the memory of a smolagents agent: the result of a run, or the bare list of its steps.

use crate::ingest::prelude::*;

pub struct Smolagents;

impl Format for Smolagents {
    fn name(&self) -> &'static str {
        "smolagents"
    }

    fn recognises(&self, row: &Value) -> bool {
        is_step(row) || is_step(&row["steps"][0])
    }

    fn layout(&self, row: &Value) -> Layout {
        if is_step(row) { Layout::Whole(sessions::of_lists) } else { Layout::Rows }
    }

    /// The memory grows with the run, so only the task and the start of the first action count.
    fn identify(&self, record: &Record) -> RunId {
        let listed = listed(record);
        let start = listed.iter().find(|step| !step.has(&["task"])).copied().unwrap_or(&Value::Null);
        RunId::of_values([
            sessions::first(&listed, &["task"]),
            first_present([&start["timing"]["start_time"], start]),
        ])
    }

    /// Each step repeats the history as text, and the provider's raw reply repeats the step.
    fn sets_aside(&self, key: &str, _: &Value) -> bool {
        ["model_input_messages", "raw"].contains(&key)
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let listed = listed(record);
        ensure!(listed.iter().copied().any(is_step), "this holds no steps of smolagents");
        let mut transcript = Transcript::default();
        let mut openings = listed.iter().map(|step| &step["model_input_messages"][0]);
        if let Some(prompt) = openings.find(|message| message["role"] == "system") {
            transcript.instruct(&content::text(&prompt["content"]));
        }
        for (position, source) in positioned(listed.iter().copied()) {
            match source["task"].name() {
                Some(task) => _ = transcript.say(Actor::User, source, Some(position), task),
                None if source.has_any(&["plan", "step_number"]) => {
                    add_action(&mut transcript, source, position)
                }
                None => transcript.note_unknown(source),
            }
        }
        let row = record.document(Part::MAIN);
        let summary = RunSummary {
            model: listed.iter().find_map(|step| step["model_output_message"]["raw"]["model"].name()),
            meta: meta::of_keys(row, &["state", "output"]),
            ..naming::summary(record, self.name())
        };
        Ok(Derived::of(summary, transcript.steps))
    }
}

fn is_step(value: &Value) -> bool {
    value.has(&["task", "task_images"]) || value.has(&["step_number", "model_output_message"])
}

fn listed(record: &Record) -> Vec<&Value> {
    match record.document(Part::MAIN)["steps"].as_array() {
        Some(steps) => steps.iter().collect(),
        None => sessions::main_values(record),
    }
}

fn add_action(transcript: &mut Transcript, source: &Value, position: SourcePosition) {
    let (at, reply) =
        (transcript.begin(Actor::Agent, source, Some(position)), &source["model_output_message"]);
    // A step that failed lists no calls, though the model asked for them.
    let lists = [&source["tool_calls"], &reply["tool_calls"]].map(Pick::items);
    for call in lists.into_iter().find(|calls| !calls.is_empty()).unwrap_or_default() {
        transcript.add_chat_call(at, call);
    }
    let step = &mut transcript.steps[at];
    step.message =
        content::text(first_present([&source["model_output"], &reply["content"], &source["plan"]]));
    (step.time, step.tokens) =
        (usage::time(&source["timing"]["start_time"]), usage::tokens(&source["token_usage"]));
    for call in step.calls.iter_mut().filter(|call| call.tool == "python_interpreter") {
        call.arguments = json!({"code": source["code_action"].as_str().or(call.arguments.as_str())});
    }
    let (mut seen, failure) = (content::text(&source["observations"]), &source["error"]);
    content::append(&mut seen, failure["message"].as_str().unwrap_or(failure.text()));
    // The library joins the results of a step's calls into one text, which goes to the last of them.
    for call in &mut step.calls {
        (call.result, call.error) = (Some(String::new()), !failure.is_null());
    }
    match step.calls.last_mut() {
        Some(last) => last.result = Some(seen),
        None => step.observations.extend((!seen.is_empty()).then_some(seen)),
    }
}
