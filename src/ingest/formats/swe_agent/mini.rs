//! A run of mini-swe-agent is a chat whose only tool is a shell, called by function or by a fenced block.

use super::prompt;
use crate::ingest::prelude::*;

/// Any other exit status is the name of an exception.
const ORDERLY_EXITS: [&str; 3] = ["Submitted", "LimitsExceeded", "TimeExceeded"];

pub struct MiniSweAgent;

impl Format for MiniSweAgent {
    fn name(&self) -> &'static str {
        "mini-swe-agent"
    }

    fn recognises(&self, row: &Value) -> bool {
        let is_result = |message: &Value| {
            message["role"] == "user" && content::text(&message["content"]).starts_with("<returncode>")
        };
        let is_own_fence = |message: &Value| message["content"].text().contains("```mswea_bash_command\n");
        row["trajectory_format"].text().starts_with("mini-swe-agent")
            || row.items().iter().any(|message| is_result(message) || is_own_fence(message))
    }

    fn reads_bare_messages(&self) -> bool {
        true
    }

    /// Newer files are written again after each step, and time their first reply.
    fn identify(&self, record: &Record) -> RunId {
        let listed = record.document(Part::MAIN)["messages"].items();
        let Some(first) = listed.iter().position(|message| message["extra"]["timestamp"].is_number()) else {
            return id_without_labels(record, &[]);
        };
        let prompts = listed[..first].iter().map(|prompt| &prompt["content"]);
        RunId::of_values(prompts.chain([&listed[first]["extra"]["timestamp"]]))
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        let listed = row.get("messages").unwrap_or(row);
        ensure!(listed.is_array(), "this has no `messages` list");
        let mut transcript = Transcript::of_structured_calls();
        for (position, message) in positioned(listed.items()) {
            add(&mut transcript, message, Some(position));
        }
        let info = &row["info"];
        let mut meta = meta::of_keys(info, &["exit_status", "mini_version"]);
        meta.extend(meta::of_row(&info["model_stats"], &[]));
        let request = transcript.steps.iter().find(|step| step.actor == Actor::User);
        let crash = info["exit_status"].name().filter(|status| !ORDERLY_EXITS.contains(&status.as_str()));
        let summary = RunSummary {
            name: row["instance_id"].name().unwrap_or_else(|| naming::default_name(record)),
            task: request.and_then(|step| prompt::issue(&step.message)).unwrap_or_default(),
            task_id: row["instance_id"].name().unwrap_or_default(),
            model: info["config"]["model"]["model_name"].name(),
            framework: Some("mini-swe-agent".into()),
            meta,
            crash: crash.map(Box::from),
            ..RunSummary::default()
        };
        Ok(Derived::of(summary, transcript.steps))
    }
}

fn add(transcript: &mut Transcript, message: &Value, position: Option<SourcePosition>) {
    let (role, extra) = (message["role"].text(), &message["extra"]);
    let text = content::text(message.first_of(&["content", "output"]));
    let in_text = text.split_once("<returncode>").and_then(|(_, rest)| rest.split_once('<')?.0.parse().ok());
    let failed = extra["returncode"].whole().or(in_text).is_some_and(|code| code != 0)
        || extra["exception_info"].name().is_some();
    let is_exit = role == "exit";
    let answers = transcript.awaits_result() && extra["interrupt_type"].is_null();
    let submits = is_exit && extra["exit_status"].as_str().is_none_or(|status| status == "Submitted");
    if (role == "user" || submits) && answers {
        if let Some((step, _)) = transcript.add_result(&Value::Null, "", text, failed && !is_exit) {
            transcript.add_position(step, position);
        }
        return;
    }
    if is_exit {
        transcript.say(Actor::System, message, position, text);
        return;
    }
    match messages::add(transcript, message, position) {
        Added::Result(Some(index)) => transcript.call(index).error = failed,
        Added::Step(at) if transcript.steps[at].actor == Actor::Agent => {
            if transcript.steps[at].calls.is_empty() {
                let fenced = if extra.has(&["actions"]) { None } else { fenced_command(&text) };
                let fenced = fenced.map(|command| json!({"command": command}));
                for action in extra["actions"].items().iter().chain(&fenced) {
                    transcript.add_call(at, &action["tool_call_id"], "bash", action.only(&["command"]));
                }
            }
            let step = &mut transcript.steps[at];
            step.time = usage::time(&extra["timestamp"]).or(step.time.take());
            step.tokens = usage::tokens(&extra["response"]["usage"]).or(step.tokens);
        }
        _ => {}
    }
}

/// A reply with no block, or with several, is refused and runs nothing.
fn fenced_command(reply: &str) -> Option<&str> {
    let openings = ["```bash\n", "```mswea_bash_command\n"].into_iter();
    let mut blocks =
        openings.flat_map(|opening| reply.split(opening).skip(1)).filter_map(|rest| rest.split_once("\n```"));
    let (command, _) = blocks.next()?;
    blocks.next().is_none().then(|| command.trim())
}
