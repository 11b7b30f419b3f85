//! Reads Codex CLI's rollouts, with or without envelopes. Steps come from the response items.
//! The events repeat those, and are read only for what they add.

mod exec;
mod files;

use crate::ingest::prelude::*;

const BOOKKEEPING: [&str; 8] = [
    "session_meta",
    "turn_context",
    "world_state",
    "token_usage_record",
    "inter_agent_communication",
    "retained_context",
    "ghost_snapshot",
    "compaction",
];
/// The output of a call starts like this if it was refused, or never ran to its end.
const FAILURES: [&str; 9] = [
    "Script failed",
    "apply_patch verification failed",
    "exec command rejected",
    "patch rejected",
    "exec_command failed",
    "write_stdin failed",
    "failed in sandbox",
    "failed to parse function arguments",
    "aborted",
];

pub struct Codex;

impl Format for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn recognises(&self, row: &Value) -> bool {
        let is_enveloped =
            matches!(row["type"].text(), "session_meta" | "response_item") && row.has(&["payload"]);
        is_enveloped || is_old_header(row) || row["record_type"] == "state" || exec::is_event(row)
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Whole(files::gather)
    }

    fn companions(&self, source: &Source) -> Vec<PathBuf> {
        files::companions(source)
    }

    fn identify(&self, record: &Record) -> RunId {
        let rows = sessions::main_values(record);
        let thread = [header(&rows).first_of(&["id", "thread_id"]), record.document(Part::MAIN)];
        RunId::of_values([first_present(thread), sessions::first(&rows, &["timestamp"])])
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let rows = sessions::main_values(record);
        ensure!(rows.iter().any(|row| self.recognises(row)), "this file holds no Codex session");
        let mut seen_items = HashSet::new();
        let (mut steps, crash) = if rows.iter().any(|row| exec::is_event(row)) {
            exec::read(&rows)
        } else {
            Rollout::read(&rows, &mut seen_items)
        };
        for log in sessions::sub_agent_logs(record) {
            let own: Vec<&Value> = log.values().collect();
            let meta = header(&own);
            let (own, _) = Rollout::read(&own, &mut seen_items);
            let name = meta.first_of(&["agent_role", "agent_nickname"]);
            sessions::add_sub_agent(&mut steps, meta["id"].text(), name, own);
        }
        let meta = header(&rows);
        let warnings = Vec::from_iter(meta["history_base"]["thread_id"].name().map(|earlier| {
            format!("the earlier turns of this thread are in the rollout of {earlier}, not in this run")
        }));
        let mut contexts = rows.iter().filter(|row| row["type"] == "turn_context");
        let summary = RunSummary {
            task: task(&rows, &steps),
            model: contexts.find_map(|row| row["payload"]["model"].name()),
            meta: meta::of([
                ("session", meta.first_of(&["id", "thread_id"])),
                ("cwd", &meta["cwd"]),
                ("git_branch", &meta["git"]["branch"]),
                ("version", &meta["cli_version"]),
                ("started", &meta["timestamp"]),
                ("forked_from", &meta["forked_from_id"]),
            ]),
            crash: crash.map(Box::from),
            ..naming::summary(record, self.name())
        };
        Ok(Derived { warnings, ..Derived::of(summary, steps) })
    }
}

fn is_old_header(row: &Value) -> bool {
    let keys = ["id", "timestamp", "instructions"];
    row.has(&keys) && row.members().all(|(key, _)| key == "git" || keys.contains(&key.as_str()))
}

/// Gives what the first header says of the thread.
fn header<'a>(rows: &[&'a Value]) -> &'a Value {
    let is_header =
        |row: &Value| matches!(row["type"].text(), "session_meta" | "thread.started") || is_old_header(row);
    let found = rows.iter().find(|row| is_header(row));
    found.map_or(&Value::Null, |row| row.get("payload").unwrap_or(row))
}

fn task(rows: &[&Value], steps: &[Step]) -> String {
    let typed = rows.iter().map(|row| &row["payload"]).find_map(|event| match event["type"].text() {
        "user_message" => event["message"].name(),
        _ => (event["item"]["type"] == "UserMessage").then(|| content::text(&event["item"]["content"])),
    });
    let request = || steps.iter().find(|step| step.actor == Actor::User).map(|step| step.message.clone());
    let prompt = typed.or_else(request).unwrap_or_default();
    prompt.rsplit("## My request for Codex:").next().unwrap_or_default().trim().to_owned()
}

/// Tells the context that the program sends as the user: instructions, or one `<snake_case>` element.
fn is_injected(part: &Value) -> bool {
    let text = part.as_str().unwrap_or(part["text"].text()).trim();
    let tag = text.strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    let is_own = |tag: &str| {
        (tag.contains('_') || tag == "skill")
            && (text.ends_with(&format!("</{tag}>")) || tag.starts_with("turn_"))
    };
    let openings = ["# AGENTS.md instructions", "<environment_context", "<user_instructions"];
    starts_with_any(text, &openings) || tag.is_some_and(is_own)
}

#[derive(Default)]
struct Rollout<'a> {
    transcript: Transcript,
    calls: HashMap<&'a str, CallIndex>,
    item_ids: HashSet<&'a str>,
    total_usage: Option<&'a Value>,
    crash: Option<String>,
}

impl<'a> Rollout<'a> {
    /// A sub-agent opens with a replay of the items that its parent's rollout put in `seen`.
    fn read(rows: &[&'a Value], seen: &mut HashSet<Hash64>) -> (Vec<Step>, Option<String>) {
        let mut rollout = Self { transcript: Transcript::of_structured_calls(), ..Self::default() };
        let mut is_replay = !seen.is_empty();
        for (position, row) in positioned(rows) {
            let body = row.get("payload").unwrap_or(row);
            match row["type"].text() {
                "event_msg" if is_replay => {}
                "event_msg" => rollout.add_event(body),
                "compacted" => {
                    let said = body["message"].name().unwrap_or("Conversation compacted".into());
                    let own = row.only(&["type", "timestamp"]);
                    rollout.transcript.say(Actor::System, &own, Some(position), said);
                }
                kind if starts_with_any(kind, &BOOKKEEPING) || BOOKKEEPING.contains(&body["type"].text()) => {
                }
                "" if is_old_header(row) || row.has(&["record_type"]) => {}
                kind if kind == "response_item" || !row.has(&["payload"]) => {
                    is_replay &= !seen.insert(Hash64::of_values([body])) || body["role"] == "developer";
                    if !is_replay {
                        rollout.add_item(body, &row["timestamp"], position);
                    }
                }
                _ => rollout.transcript.note_unknown(row),
            }
        }
        (rollout.transcript.steps, rollout.crash)
    }

    fn add_item(&mut self, item: &'a Value, time: &Value, position: SourcePosition) {
        if responses::is_call(item) && item["id"].as_str().is_some_and(|id| !self.item_ids.insert(id)) {
            return self.transcript.note("Call with the id of an earlier one".into(), item);
        }
        if item["type"] == "agent_message" {
            let said = item["content"].items().iter().filter(|part| part["text"].is_string());
            self.transcript.say(Actor::System, item, Some(position), content::text(&said.cloned().collect()));
            let between = item.only(&["author", "recipient"]);
            return self.transcript.note("Message between agents".into(), &between);
        }
        match messages::add(&mut self.transcript, item, Some(position)) {
            Added::Result(Some(index)) => read_outcome(self.transcript.call(index)),
            Added::Result(None) => {}
            Added::Step(at) => {
                let step = &mut self.transcript.steps[at];
                step.time = step.time.take().or_else(|| time.name());
                if step.actor == Actor::User && item["content"].one_or_many().iter().all(is_injected) {
                    step.actor = Actor::System;
                }
                if step.actor == Actor::Agent {
                    self.crash = None;
                }
                if let Some((id, call)) = item["call_id"].as_str().zip(step.calls.len().checked_sub(1)) {
                    self.calls.insert(id, (at, call));
                }
            }
        }
    }

    fn add_event(&mut self, event: &'a Value) {
        match (event["type"].text(), event["item"]["type"].text()) {
            ("token_count", _) => self.count_tokens(&event["info"]),
            ("patch_apply_end", _) => self.add_patch(&event["call_id"], event, event["success"] == false),
            ("item_completed", "FileChange") => {
                let item = &event["item"];
                self.add_patch(&item["id"], item, matches!(item["status"].text(), "failed" | "declined"));
            }
            ("mcp_tool_call_end", _) if !self.calls.contains_key(event["call_id"].text()) => {
                let result = &event["result"];
                self.add_inner_call(&event["call_id"], &event["invocation"], &result["Ok"], &result["Err"]);
            }
            ("item_completed", "McpToolCall") if !self.calls.contains_key(event["item"]["id"].text()) => {
                let item = &event["item"];
                self.add_inner_call(&item["id"], item, &item["result"], &item["error"]["message"]);
            }
            ("task_complete", _) if !event["error"].is_null() => {
                self.crash = first_present([&event["error"]["message"], &event["error"]]).name();
            }
            ("exec_command_end" | "mcp_tool_call_end", _) => {
                let failed = event["exit_code"].whole().is_some_and(|code| code != 0)
                    || event["result"].has(&["Err"])
                    || event["result"]["Ok"]["isError"] == true;
                if let Some(index) = self.calls.get(event["call_id"].text()) {
                    self.transcript.call(*index).error |= failed;
                }
            }
            ("thread_rolled_back", _) => self.roll_back(event["num_turns"].whole().unwrap_or(1)),
            (kind @ ("error" | "turn_aborted"), _) => {
                self.crash = event["message"].name().or(self.crash.take());
                self.transcript.note(format!("Event: {kind}"), event);
            }
            _ => {}
        }
    }

    /// A script can call an MCP tool, which then shows only as an event.
    fn add_inner_call(&mut self, id: &'a Value, asked: &Value, result: &Value, failure: &Value) {
        let latest = self.transcript.steps.iter().rposition(|step| step.actor == Actor::Agent);
        let at = latest.unwrap_or_else(|| self.transcript.begin(Actor::Agent, asked, None));
        self.calls.insert(id.text(), (at, self.transcript.steps[at].calls.len()));
        self.transcript.steps[at].calls.push(Call {
            tool: format!("mcp__{}__{}", asked["server"].text(), asked["tool"].text()),
            arguments: asked["arguments"].clone(),
            result: Some(content::text(first_present([failure, &result["content"]]))),
            error: !failure.is_null() || result["isError"] == true,
            ..Call::default()
        });
    }

    /// A snapshot repeats until the next request, so only one whose total has moved counts.
    fn count_tokens(&mut self, info: &'a Value) {
        let total = &info["total_token_usage"];
        if info.is_null() || self.total_usage.replace(total) == Some(total) {
            return;
        }
        let reply = self.transcript.steps.iter_mut().rfind(|step| step.actor == Actor::Agent);
        if let Some((reply, more)) = reply.zip(usage::tokens(&info["last_token_usage"])) {
            let counted = reply.tokens.get_or_insert_default();
            counted.input = counted.input.saturating_add(more.input);
            counted.output = counted.output.saturating_add(more.output);
        }
    }

    /// A patch made inside a script has an id of its own, and belongs to the call that is running.
    fn add_patch(&mut self, id: &Value, patch: &Value, failed: bool) {
        let own = self.calls.get(id.text()).copied();
        let Some(index) = own.or_else(|| self.transcript.next_in_order("")) else { return };
        let call = self.transcript.call(index);
        if own.is_some() {
            call.error |= failed;
            call.recorded.clear();
        }
        for mut change in patch["changes"].members().flat_map(|(path, change)| edits(path, change)) {
            if failed {
                change.outcome = crate::model::Outcome::Attempt;
            }
            call.recorded.push(change);
        }
    }

    fn roll_back(&mut self, mut turns: i64) {
        for step in self.transcript.steps.iter_mut().rev().filter(|step| !step.rewound) {
            if turns <= 0 {
                break;
            }
            step.rewound = true;
            turns -= i64::from(step.actor == Actor::User);
        }
    }
}

fn edits(path: &str, change: &Value) -> Vec<Change> {
    // Early versions have the kind as a key.
    let keyed = ["add", "update", "delete"].into_iter().find(|kind| change.has(&[kind]));
    let (kind, change) = keyed.map_or((change["type"].text(), change), |kind| (kind, &change[kind]));
    match (kind, change["move_path"].as_str()) {
        ("add", _) => vec![changes::whole_edit(path, None, change["content"].text())],
        ("delete", _) => {
            let emptied = changes::whole_edit(path, Some(change["content"].text()), "");
            vec![Change { kind: ChangeKind::Delete, ..emptied }]
        }
        (_, Some(to)) => vec![
            Change { from: Some(path.into()), ..changes::bare_edit(to, ChangeKind::Move) },
            changes::unified_edit(to, change["unified_diff"].text()),
        ],
        _ => vec![changes::unified_edit(path, change["unified_diff"].text())],
    }
}

/// There is no error flag: the exit code is in the output, as JSON or in a header.
fn read_outcome(call: &mut Call) {
    let output = call.result.take().unwrap_or_default();
    let wrapped = decoded(&output.as_str().into());
    let mut header = output.lines().take(6).take_while(|line| *line != "Output:");
    let starts = ["Exit code: ", "Process exited with code "];
    let in_header =
        header.find_map(|line| starts.iter().find_map(|start| line.strip_prefix(start)?.trim().parse().ok()));
    let exit_code = wrapped["metadata"]["exit_code"].whole().or(in_header);
    call.error |= exit_code.is_some_and(|code| code != 0) || starts_with_any(&output, &FAILURES);
    call.result = Some(match wrapped["output"].as_str() {
        Some(inner) if wrapped.has(&["metadata"]) => inner.into(),
        _ => output,
    });
}
