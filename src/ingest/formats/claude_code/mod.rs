//! Reads Claude Code's session logs and its `stream-json` output.

mod files;
mod tree;

use self::tree::is_exchange;
use crate::ingest::prelude::*;

const BOOKKEEPING: [&str; 13] = [
    "progress",
    "file-history-snapshot",
    "queue-operation",
    "permission-mode",
    "last-prompt",
    "mode",
    "summary",
    "ai-title",
    "custom-title",
    "rate_limit_event",
    "stream_event",
    "result",
    "worktree-state",
];
/// A user record that starts like this was written by the program.
const WRITTEN_BY_PROGRAM: [&str; 6] = [
    "<local-command-",
    "<system-reminder>",
    "<task-notification>",
    "<bash-stdout>",
    "<bash-stderr>",
    "[Request interrupted by user",
];
/// A person typed these, but for the program and not for the model.
const COMMANDS: [&str; 3] = ["<command-name>", "<command-message>", "<bash-input>"];

pub struct ClaudeCode;

impl Format for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn recognises(&self, row: &Value) -> bool {
        let in_session = row.has(&["uuid", "sessionId"]) || row.has(&["session_id"]);
        let opens_stream = row["type"] == "system" && row["subtype"] == "init" && row.has(&["session_id"]);
        opens_stream || (in_session && is_exchange(row) && row["message"].has(&["content"]))
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Whole(files::gather)
    }

    fn companions(&self, source: &Source) -> Vec<PathBuf> {
        files::companions(source)
    }

    fn identify(&self, record: &Record) -> RunId {
        let rows = sessions::main_values(record);
        let values = || rows.iter().copied();
        // Unlike `sessions::first`, this takes an empty text too, and ids rest on that.
        let first = |key: &str| first_present(values().map(|value| &value[key]));
        // A fork opens with copies of its parent's records, so the session's own id is the last.
        match values().rfind(|value| is_exchange(value) && value.has(&["sessionId"])) {
            Some(last) => {
                let is_sub_agent =
                    values().filter(|value| is_exchange(value)).all(|value| value["isSidechain"] == true);
                let agent = if is_sub_agent { &last["agentId"] } else { &Value::Null };
                RunId::of_values([&last["sessionId"], agent, first("timestamp")])
            }
            // A stream's first timestamp can come late, or never.
            None => RunId::of_values([first("session_id"), first("uuid")]),
        }
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let main = sessions::main_values(record);
        ensure!(main.iter().any(|value| self.recognises(value)), "this file holds no Claude Code messages");
        let threads = tree::threads(&main);
        let own = threads.iter().positions(Option::is_none).map(|at| main[at]).collect_vec();
        let mut session =
            Session { rewound: tree::rewound(&own), threads: vec![Thread::default()], ..Session::default() };
        for (position, (value, thread)) in positioned(main.iter().zip(threads)) {
            session.add(value, thread, Some(position));
        }
        for part in sessions::sub_agent_logs(record).filter(|part| part.name != files::SAVED_RESULTS) {
            let agent = part.name.strip_prefix("agent-").unwrap_or(&part.name);
            part.values().for_each(|value| session.add(value, Some(agent), None));
        }
        let mut steps = session.into_steps();
        note_saved_results(&mut steps, record.document(files::SAVED_RESULTS));
        note_queued(&mut steps, &main);
        let summary = summary(record, &own, &steps);
        Ok(Derived::of(summary, steps))
    }
}

/// The model saw only the start of a long result, so the whole is a note and not the result.
fn note_saved_results(steps: &mut [Step], saved: &Value) {
    for step in steps.iter_mut().filter(|_| saved.is_object()) {
        let names =
            step.calls.iter().flat_map(|call| &call.result).flat_map(|result| files::saved_names(result));
        for whole in names.filter_map(|name| saved[name].name()).collect_vec() {
            step.note("Whole result, of which the agent saw the start", whole);
        }
    }
}

/// What a person types while the agent works is queued, and most often comes back as a message.
fn note_queued(steps: &mut [Step], records: &[&Value]) {
    for record in records.iter().filter(|record| record["type"] == "queue-operation") {
        let typed = content::text(&record["content"]);
        let is_shown =
            |step: &Step| step.message.contains(&typed) || step.notes.iter().any(|note| note.text == typed);
        if typed.is_empty() || steps.iter().any(is_shown) {
            continue;
        }
        let is_earlier =
            |step: &Step| step.time.as_deref().is_some_and(|time| time <= record["timestamp"].text());
        if let Some(step) = steps.get_mut(steps.iter().rposition(is_earlier).unwrap_or(0)) {
            step.note("Typed while the agent worked", typed);
        }
    }
}

fn summary(record: &Record, records: &[&Value], steps: &[Step]) -> RunSummary {
    let first = |keys: &[&str]| records.iter().find_map(|value| value.first_of(keys).name());
    let last = |keys: &[&str]| records.iter().rev().find_map(|value| value.first_of(keys).name());
    let meta = [
        ("session", last(&["sessionId", "session_id"])),
        ("cwd", first(&["cwd"])),
        ("git_branch", first(&["gitBranch"])),
        ("version", first(&["version", "claude_code_version"])),
        ("started", first(&["timestamp"])),
        ("title", last(&["customTitle", "aiTitle", "summary"])),
    ];
    let replies = records.iter().filter(|value| value["type"] == "assistant");
    let last_reply = replies.clone().next_back().filter(|reply| reply["isApiErrorMessage"] == true);
    let result =
        records.iter().rfind(|value| value["type"] == "result").filter(|result| result["is_error"] == true);
    let crash = last_reply.map(|reply| content::text(&reply["message"]["content"]));
    let model =
        replies.filter(|reply| !is_synthetic(reply)).find_map(|reply| reply["message"]["model"].name());
    RunSummary {
        task: task(steps).unwrap_or_default(),
        model: model.or_else(|| first(&["model"])),
        meta: meta.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into()))).collect(),
        crash: crash.or_else(|| result?.first_of(&["result", "subtype"]).name()).map(Box::from),
        ..naming::summary(record, "claude-code")
    }
}

/// The task is the first thing that a person typed for the model, or else their first slash command.
fn task(steps: &[Step]) -> Option<String> {
    let prompts = steps.iter().filter(|step| step.actor == Actor::User && step.sub_agent.is_none());
    let mut prompts = prompts.map(|step| without_preamble(&step.message));
    let command = |prompt: &str| {
        let arguments = between(prompt, "command-args").unwrap_or_default();
        Some(format!("{} {arguments}", between(prompt, "command-name")?).trim().to_owned())
    };
    let is_typed = |prompt: &&str| !prompt.is_empty() && !starts_with_any(prompt, &COMMANDS);
    prompts.clone().find(is_typed).map(str::to_owned).or_else(|| prompts.find_map(command))
}

fn between<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0)
}

/// Strips the context that the program put in front of a prompt.
fn without_preamble(prompt: &str) -> &str {
    let tags = ["ide_opened_file", "ide_selection", "system-reminder"];
    let mut rest = prompt.trim_start();
    while let Some((_, after)) = tags.iter().find_map(|tag| content::leading_element(rest, tag)) {
        rest = after.trim_start();
    }
    rest
}

fn is_synthetic(reply: &Value) -> bool {
    reply["isApiErrorMessage"] == true || reply["message"]["model"] == "<synthetic>"
}

/// A thread is the session's own exchange, or one sub-agent's.
#[derive(Default)]
struct Thread<'a> {
    transcript: Transcript,
    /// One reply is split over several records that share its id.
    replies: HashMap<&'a str, usize>,
    /// Names the sub-agent that each call started, by its own id or by the call's.
    started: HashMap<CallIndex, Vec<&'a str>>,
}

#[derive(Default)]
struct Session<'a> {
    /// The session's own thread comes first.
    threads: Vec<Thread<'a>>,
    thread_indexes: HashMap<&'a str, usize>,
    rewound: HashSet<&'a str>,
    seen: Seen<'a>,
    steps: Vec<Step>,
}

/// Resumed sessions and some sub-agents repeat earlier records and calls.
#[derive(Default)]
struct Seen<'a>(HashMap<&'a str, &'a Value>);

impl<'a> Seen<'a> {
    /// An id alone does not make a repeat: what differs under one id is kept.
    fn is_repeat(&mut self, id: &'a str, content: &'a Value) -> bool {
        !id.is_empty() && self.0.insert(id, content) == Some(content)
    }
}

impl<'a> Session<'a> {
    fn add(&mut self, record: &'a Value, thread: Option<&'a str>, position: Option<SourcePosition>) {
        let (uuid, kind) = (record["uuid"].text(), record["type"].text());
        if BOOKKEEPING.contains(&kind) || self.seen.is_repeat(uuid, &record["message"]["content"]) {
            return;
        }
        let next = self.threads.len();
        let index = thread.map_or(0, |name| *self.thread_indexes.entry(name).or_insert(next));
        self.threads.resize_with(next.max(index + 1), Thread::default);
        let thread = &mut self.threads[index];
        let known_steps = thread.transcript.steps.len();
        thread.add(record, position, &mut self.seen);
        if let Some(step) = thread.transcript.steps.get_mut(known_steps) {
            step.rewound = self.rewound.contains(uuid);
            step.time = record["timestamp"].name();
        }
    }

    /// Puts all steps in one list, with a sub-agent's after the step that started it.
    fn into_steps(mut self) -> Vec<Step> {
        self.move_steps(0, None, false, 0);
        for index in 1..self.threads.len() {
            self.move_steps(index, Some(sessions::SUB_AGENT), false, 0);
        }
        self.steps
    }

    fn move_steps(&mut self, index: usize, name: Option<&str>, rewound: bool, depth: usize) {
        let thread = std::mem::take(&mut self.threads[index]);
        for (at, mut step) in thread.transcript.steps.into_iter().enumerate() {
            step.sub_agent = name.map(str::to_owned);
            step.rewound |= rewound;
            let rewound = step.rewound;
            let calls = step.calls.iter().enumerate().map(|(call, made)| {
                let kind =
                    made.arguments["subagent_type"].name().unwrap_or_else(|| sessions::SUB_AGENT.into());
                (thread.started.get(&(at, call)), made.arguments["prompt"].name(), kind)
            });
            let calls = if depth < sessions::MAX_SUB_AGENT_DEPTH { calls.collect() } else { Vec::new() };
            self.steps.push(step);
            for (ids, prompt, kind) in calls {
                let by_id = ids.into_iter().flatten().find_map(|id| self.thread_indexes.get(id).copied());
                let opens_with = |thread: &Thread| {
                    thread.transcript.steps.first().map(|step| &step.message) == prompt.as_ref()
                };
                let by_prompt = || prompt.as_ref().and_then(|_| self.threads.iter().position(opens_with));
                if let Some(child) = by_id.or_else(by_prompt) {
                    self.move_steps(child, Some(&kind), rewound, depth + 1);
                }
            }
        }
    }
}

impl<'a> Thread<'a> {
    fn add(&mut self, record: &'a Value, position: Option<SourcePosition>, seen: &mut Seen<'a>) {
        let attachment = &record["attachment"];
        match (record["type"].text(), record["subtype"].text()) {
            ("assistant", _) => self.add_reply(record, position, seen),
            ("user", _) => self.add_user_record(record, position),
            ("attachment", _) if attachment["type"] == "queued_command" => {
                self.say(Actor::User, record, position, content::text(&attachment["prompt"]));
            }
            ("attachment", _) => {
                self.transcript.note(format!("Attachment: {}", attachment["type"].text()), attachment)
            }
            ("system", "compact_boundary" | "local_command") => {
                let said = record["content"].name().unwrap_or_else(|| "Conversation compacted".into());
                self.say(Actor::System, record, position, said);
            }
            ("system", kind) if kind == "turn_duration" || record.has(&["session_id"]) => {}
            ("system", kind) => self.transcript.note(format!("System record: {kind}"), record),
            _ => self.transcript.note_unknown(record),
        }
    }

    fn begin(&mut self, actor: Actor, record: &Value, position: Option<SourcePosition>) -> usize {
        // Only the first record of a reply is hashed, so a reply that grows keeps its labels.
        let own_values = [&record["uuid"], &record["message"]["content"]];
        let step = self.transcript.begin(actor, &Value::Null, position);
        self.transcript.steps[step].fingerprint = Hash64::of_values(own_values);
        step
    }

    fn say(&mut self, actor: Actor, record: &Value, position: Option<SourcePosition>, message: String) {
        let step = self.begin(actor, record, position);
        self.transcript.steps[step].message = message;
    }

    fn add_reply(&mut self, record: &'a Value, position: Option<SourcePosition>, seen: &mut Seen<'a>) {
        let message = &record["message"];
        let (actor, id) =
            if is_synthetic(record) { (Actor::System, None) } else { (Actor::Agent, message["id"].as_str()) };
        let step = if let Some(step) = id.and_then(|id| self.replies.get(id)).copied() {
            self.transcript.continue_at(step, position)
        } else {
            let step = self.begin(actor, record, position);
            self.replies.extend(id.map(|id| (id, step)));
            step
        };
        // Each fragment repeats the usage, and its output count can grow.
        let counted = &mut self.transcript.steps[step].tokens;
        let counts = [*counted, usage::tokens(&message["usage"])];
        *counted = counts.into_iter().flatten().max_by_key(|tokens| tokens.output);
        for block in message["content"].one_or_many() {
            if let (Some(call_id), "tool_use") = (block["id"].as_str(), block["type"].text()) {
                let index = (step, self.transcript.steps[step].calls.len());
                // Only the API's own ids are sure to be unique; other providers count from 0.
                if call_id.starts_with("toolu_") && seen.is_repeat(call_id, block) {
                    continue;
                }
                self.started.entry(index).or_default().push(call_id);
            }
            self.transcript.add_block(step, block);
        }
    }

    fn add_user_record(&mut self, record: &'a Value, position: Option<SourcePosition>) {
        let body = &record["message"]["content"];
        let (results, typed) = transcript::split_results(body.items());
        let details = record.first_of(&["toolUseResult", "tool_use_result"]);
        for result in &results {
            let Some((step, call)) = self.transcript.add_result_block(result) else { continue };
            self.transcript.add_position(step, position);
            if results.len() == 1 {
                self.started.entry((step, call)).or_default().extend(details["agentId"].as_str());
                self.transcript.steps[step].calls[call].recorded =
                    changes::recorded_edit(details).into_iter().collect();
            }
        }
        if typed.is_empty() && !results.is_empty() {
            return;
        }
        let mut said = body.text().to_owned();
        typed.iter().for_each(|block| content::append(&mut said, &content::part_text(block)));
        let prompt = without_preamble(&said);
        let is_injected = ["isMeta", "isCompactSummary", "isSynthetic"].iter().any(|key| record[key] == true);
        let by_program = is_injected || prompt.is_empty() || starts_with_any(prompt, &WRITTEN_BY_PROGRAM);
        self.say(if by_program { Actor::System } else { Actor::User }, record, position, said);
        if let Some(step) = self.transcript.steps.last_mut() {
            typed.into_iter().for_each(|block| unknown_blocks::note(step, block));
        }
    }
}
