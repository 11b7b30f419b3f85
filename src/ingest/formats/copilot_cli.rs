//! Reads the events of GitHub's Copilot CLI. A call is there twice: as a reply asks for it, and as it starts.

use crate::ingest::prelude::*;

const FIRST_EVENTS: [&str; 3] = ["session.start", "user.message", "assistant.message"];
/// Events whose types start like this repeat others, or are progress for the interface.
const BOOKKEEPING: [&str; 12] = [
    "session.start",
    "session.usage",
    "session.binary_asset",
    "assistant.turn_",
    "assistant.intent",
    "tool.execution_p",
    "subagent.completed",
    "permission.requested",
    "permission.completed",
    "external_tool.",
    "hook.start",
    "pending_messages.",
];
/// These repeat a result for the interface.
const FOR_DISPLAY: [&str; 5] =
    ["detailedContent", "contents", "structuredContent", "toolTelemetry", "toolDescription"];

pub struct CopilotCli;

impl Format for CopilotCli {
    fn name(&self) -> &'static str {
        "copilot-cli"
    }

    fn recognises(&self, row: &Value) -> bool {
        FIRST_EVENTS.contains(&row["type"].text()) && row["data"].is_object()
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Sessions(
            |row| if row["type"] == "session.start" { row["data"]["sessionId"].name() } else { None },
        )
    }

    fn identify(&self, record: &Record) -> RunId {
        let first = record.document(Part::MAIN);
        match first["data"].get("sessionId") {
            Some(session) => RunId::of_values([session, &first["timestamp"]]),
            None => RunId::of_values([first]),
        }
    }

    /// A call is checked where it starts, since a hook may have changed what was asked for.
    fn sets_aside(&self, key: &str, value: &Value) -> bool {
        FOR_DISPLAY.contains(&key) || key == "toolRequests" || (key.is_empty() && is_bookkeeping(value))
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let rows = sessions::main_values(record);
        ensure!(rows.iter().any(|row| self.recognises(row)), "this file holds no events of Copilot");
        let mut reader = Reader::default();
        positioned(&rows).for_each(|(position, event)| reader.add(event, position));
        for thought in std::mem::take(&mut reader.thoughts).into_values().sorted() {
            reader.transcript.note("Reasoning with no reply".into(), &thought.into());
        }
        let all = rows.iter().map(|row| &row["data"]).collect_vec();
        let start =
            rows.iter().find(|row| row["type"] == "session.start").map_or(&Value::Null, |row| &row["data"]);
        let context = &start["context"];
        let values = [
            &start["sessionId"],
            &context["cwd"],
            &context["branch"],
            &start["copilotVersion"],
            &start["startTime"],
        ];
        let models = [&["model"][..], &["selectedModel", "newModel", "currentModel"]];
        let summary = RunSummary {
            name: start["sessionId"].name().unwrap_or_else(|| naming::default_name(record)),
            model: models.into_iter().find_map(|keys| sessions::first(&all, keys).name()),
            meta: meta::of(["session", "cwd", "git_branch", "version", "started"].into_iter().zip(values)),
            crash: reader.crash.map(Box::from),
            ..naming::summary(record, self.name())
        };
        Ok(Derived::of(summary, reader.transcript.steps))
    }
}

fn is_bookkeeping(event: &Value) -> bool {
    let kind = event["type"].text();
    starts_with_any(kind, &BOOKKEEPING) || kind.ends_with("_delta") || kind == "assistant.message_start"
}

#[derive(Default)]
struct Reader<'a> {
    transcript: Transcript,
    /// The calls that were asked for and have not ended, by their ids.
    open_calls: HashMap<&'a str, CallIndex>,
    /// The names of sub-agents, by their ids and by those of the calls that started them.
    names: HashMap<&'a str, &'a str>,
    /// The latest reply of the agent, which has no id, and of each sub-agent.
    replies: HashMap<&'a str, usize>,
    /// Reasoning that came before its reply, by its agent.
    thoughts: HashMap<&'a str, String>,
    crash: Option<&'a str>,
}

fn agent_of(event: &Value) -> &str {
    first_present([&event["agentId"], &event["data"]["parentToolCallId"]]).text()
}

impl<'a> Reader<'a> {
    fn add(&mut self, event: &'a Value, position: SourcePosition) {
        let (data, agent) = (&event["data"], agent_of(event));
        match event["type"].text() {
            "user.message" => {
                let is_injected = starts_with_any(data["source"].text(), &["skill", "system"]);
                let at = self.begin(if is_injected { Actor::System } else { Actor::User }, event, position);
                if let Some(sent) = data["transformedContent"].name().filter(|sent| data["content"] != *sent)
                {
                    self.transcript.steps[at].note("As the model got it", sent);
                }
                if !data["attachments"].items().is_empty() {
                    self.transcript.steps[at].note("Attachments", data["attachments"].to_string());
                }
            }
            "system.message" | "system.notification" | "skill.invoked" => {
                _ = self.begin(Actor::System, event, position)
            }
            "session.compaction_complete" if data["summaryContent"].is_string() => {
                self.begin(Actor::System, event, position);
            }
            "assistant.message" => self.add_reply(event, position),
            "assistant.reasoning" => self.add_thought(agent, data["content"].text()),
            "assistant.usage" => {
                if let Some(at) = self.replies.get(agent) {
                    self.transcript.steps[*at].tokens = usage::tokens(data);
                }
            }
            "tool.user_requested" => {
                let at = self.begin(Actor::User, event, position);
                self.add_call(at, data);
            }
            "tool.execution_start" => self.start_call(event, position),
            "tool.execution_complete" => self.end_call(data, position),
            "subagent.started" => {
                let ids = [agent, data["toolCallId"].text()];
                self.names.extend(ids.map(|id| (id, data["agentName"].text())));
            }
            "session.error" => {
                self.transcript.note("Error".into(), data);
                self.crash = data["message"].as_str().filter(|_| agent.is_empty()).or(self.crash);
            }
            _ if is_bookkeeping(event) => {}
            kind if starts_with_any(kind, &["session.", "subagent.", "hook.", "abort"]) => {
                self.transcript.note(format!("Event: {}", text::one_line(kind, 40)), data);
            }
            _ => self.transcript.note_unknown(event),
        }
    }

    fn begin(&mut self, actor: Actor, event: &'a Value, position: SourcePosition) -> usize {
        let agent = agent_of(event);
        let said = content::text(event["data"].first_of(&["content", "summaryContent"]));
        let step = self.transcript.say(actor, event, Some(position), said);
        step.time = usage::time(&event["timestamp"]);
        step.sub_agent =
            (!agent.is_empty()).then(|| self.names.get(agent).unwrap_or(&sessions::SUB_AGENT).to_string());
        let at = self.transcript.steps.len() - 1;
        if actor == Actor::Agent {
            self.replies.insert(agent, at);
        } else if actor == Actor::User {
            self.replies.remove(agent);
        }
        at
    }

    fn add_reply(&mut self, event: &'a Value, position: SourcePosition) {
        let (data, at) = (&event["data"], self.begin(Actor::Agent, event, position));
        self.crash = None;
        let step = &mut self.transcript.steps[at];
        step.reasoning = self.thoughts.remove(agent_of(event)).unwrap_or_default();
        if !step.reasoning.contains(data["reasoningText"].text()) {
            content::append(&mut step.reasoning, data["reasoningText"].text());
        }
        step.reasoning_withheld = step.reasoning.is_empty() && data.has(&["reasoningOpaque"]);
        step.tokens = usage::tokens(data);
        if let Some(tools) = data.get("serverTools") {
            step.note("Tools that the provider ran", tools.to_string());
        }
        data["toolRequests"].items().iter().for_each(|request| self.add_call(at, request));
    }

    /// Reasoning is logged before its reply, or just after it.
    fn add_thought(&mut self, agent: &'a str, thought: &str) {
        match self.transcript.open_reply().filter(|at| self.replies.get(agent) == Some(at)) {
            Some(at) if self.transcript.steps[at].reasoning.contains(thought) => {}
            Some(at) => content::append(&mut self.transcript.steps[at].reasoning, thought),
            None => content::append(self.thoughts.entry(agent).or_default(), thought),
        }
    }

    fn add_call(&mut self, at: usize, call: &'a Value) {
        self.open_calls.insert(call["toolCallId"].text(), (at, self.transcript.steps[at].calls.len()));
        let tool = call.first_of(&["name", "toolName"]).text();
        self.transcript.add_call(at, &call["toolCallId"], tool, decoded(&call["arguments"]));
    }

    fn start_call(&mut self, event: &'a Value, position: SourcePosition) {
        let data = &event["data"];
        let Some(&index) = self.open_calls.get(data["toolCallId"].text()) else {
            let reply = self.replies.get(agent_of(event)).copied();
            let at = reply.unwrap_or_else(|| self.begin(Actor::Agent, event, position));
            return self.add_call(at, data);
        };
        // A hook can change the arguments, and these are the ones that ran.
        let (call, ran) = (self.transcript.call(index), decoded(&data["arguments"]));
        if !ran.is_null() && ran != call.arguments {
            let asked = std::mem::replace(&mut call.arguments, ran);
            self.transcript.steps[index.0].note("Arguments as they were asked for", asked.to_string());
        }
    }

    fn end_call(&mut self, data: &'a Value, position: SourcePosition) {
        let mut result = content::text(data["result"].get("content").unwrap_or(&data["result"]));
        let last_line = result.lines().next_back().filter(|line| line.starts_with('<'));
        let printed =
            last_line.and_then(|line| line.split_once("with exit code ")?.1.strip_suffix('>')?.parse().ok());
        let exit = data["shellExecution"]["exitCode"].whole().or(printed);
        content::append(&mut result, &content::text(data["error"].get("message").unwrap_or(&data["error"])));
        let has_failed = data["success"] == false || exit.is_some_and(|code| code != 0);
        self.open_calls.remove(data["toolCallId"].text());
        if let Some((step, _)) = self.transcript.add_result(&data["toolCallId"], "", result, has_failed) {
            self.transcript.add_position(step, Some(position));
        }
    }
}
