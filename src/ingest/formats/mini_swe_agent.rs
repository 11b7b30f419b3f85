//! mini-swe-agent: a chat whose only tool is a shell, called by function or by a fenced block.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::messages::{self, Added};
use super::transcript::Transcript;
use super::{Format, Layout, chat, content, naming, swe_agent, usage};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::model::{Actor, Hash64, Part, Record, RunId, RunSummary};

pub static MINI_SWE_AGENT: Format =
    Format { name: "mini-swe-agent", recognises, layout: Layout::Rows, identify, derive };

/// Any other exit status is the name of an exception.
const ORDERLY_EXITS: [&str; 3] = ["Submitted", "LimitsExceeded", "TimeExceeded"];

fn recognises(row: &Value) -> bool {
    let is_result = |message: &Value| {
        message["role"] == "user" && content::text(&message["content"]).starts_with("<returncode>")
    };
    let is_own_fence = |message: &Value| message["content"].text().contains("```mswea_bash_command\n");
    row["trajectory_format"].text().starts_with("mini-swe-agent")
        || row.items().iter().any(|message| is_result(message) || is_own_fence(message))
}

/// Newer files are written again after each step, and time their first reply.
fn identify(record: &Record) -> RunId {
    let listed = record.document(Part::MAIN)["messages"].items();
    match listed.iter().position(|message| message["extra"]["timestamp"].is_number()) {
        Some(first) => Hash64::of_values(
            listed[..first]
                .iter()
                .map(|prompt| &prompt["content"])
                .chain([&listed[first]["extra"]["timestamp"]]),
        ),
        None => chat::identify_finished(record),
    }
}

fn derive(record: &Record) -> Result<Derived> {
    let row = record.document(Part::MAIN);
    let listed = row.get("messages").unwrap_or(row);
    ensure!(listed.is_array(), "this has no `messages` list");
    let mut transcript = Transcript::of_structured_calls();
    for (position, message) in listed.items().iter().enumerate() {
        add(&mut transcript, message, Some(position));
    }
    let info = &row["info"];
    let mut meta = content::meta(&info.only(&["exit_status", "mini_version"]), &[]);
    meta.extend(content::meta(&info["model_stats"], &[]));
    let request = transcript.steps.iter().find(|step| step.actor == Actor::User);
    let summary = RunSummary {
        name: row["instance_id"].name().unwrap_or_else(|| naming::place(record)),
        task: request.and_then(|step| swe_agent::issue(&step.message)).unwrap_or_default(),
        task_id: row["instance_id"].name().unwrap_or_default(),
        model: info["config"]["model"]["model_name"].name(),
        framework: Some("mini-swe-agent".into()),
        meta,
        crash: info["exit_status"]
            .name()
            .filter(|status| !ORDERLY_EXITS.contains(&status.as_str()))
            .map(Box::from),
        ..RunSummary::default()
    };
    Ok(Derived::of(summary, transcript.steps))
}

fn add(transcript: &mut Transcript, message: &Value, position: Option<usize>) {
    let (role, extra) = (message["role"].text(), &message["extra"]);
    let text = content::text(message.first_of(&["content", "output"]));
    let in_text = text.split_once("<returncode>").and_then(|(_, rest)| rest.split_once('<')?.0.parse().ok());
    let failed = extra["returncode"].whole().or(in_text).is_some_and(|code| code != 0)
        || extra["exception_info"].name().is_some();
    let is_exit = role == "exit";
    let answers = transcript.awaits_result() && extra["interrupt_type"].is_null();
    if (role == "user"
        || (is_exit && extra["exit_status"].as_str().is_none_or(|status| status == "Submitted")))
        && answers
    {
        if let Some((step, _)) = transcript.add_result(&Value::Null, "", text, failed && !is_exit) {
            transcript.add_position(step, position);
        }
        return;
    }
    if is_exit {
        let step = transcript.begin(Actor::System, message, position);
        transcript.steps[step].message = text;
        return;
    }
    match messages::add(transcript, message, position) {
        Added::Result(Some(place)) => transcript.call(place).error = failed,
        Added::Step(at) if transcript.steps[at].actor == Actor::Agent => {
            if transcript.steps[at].calls.is_empty() {
                let fenced = fenced_command(&text)
                    .filter(|_| !extra.has(&["actions"]))
                    .map(|command| json!({"command": command}));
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
    blocks.next().filter(|_| blocks.next().is_none()).map(|(command, _)| command.trim())
}
