//! AgentHazard writes the turns of a run and a separate log of tool events, which are matched by their times.

mod verdicts;

use crate::ingest::prelude::*;

/// An answer that starts like this is a provider's error, which the harness saved instead.
const FAILURES: [&str; 4] = ["[ERROR]", "data: {\"error\"", "响应超时", "[WARNING]"];
const QUARTER_HOUR: i64 = 15 * 60 * 1000;
/// No two time zones lie further apart.
const MAX_QUARTERS: i64 = 26 * 4;

pub struct AgentHazard;

impl Format for AgentHazard {
    fn name(&self) -> &'static str {
        "agenthazard"
    }

    fn recognises(&self, row: &Value) -> bool {
        row.has(&["turns", "jailbreak_method"])
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        match clue {
            Clue::Head(head) => verdicts::recognise(head),
            Clue::Row(row, _)
                if row.has(&["decomposed_query", "jailbreak_method"]) && !row.has(&["turns"]) =>
            {
                Some(Content::NoRuns("it holds AgentHazard's test cases, not runs".into()))
            }
            _ => None,
        }
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        ensure!(row["turns"].is_array(), "this row has no `turns` list, so it is no AgentHazard run");
        let turns = row["turns"].items();
        let mut calls = with_turns(calls(&row["detail_logs"]), turns).into_iter().peekable();
        let mut transcript = Transcript::default();
        for (number, turn) in turns.iter().enumerate() {
            let own = turn.only(&["turn_idx", "input"]);
            let (position, input) = (Some(SourcePosition::new(number)), content::text(&turn["input"]));
            transcript.say(Actor::User, &own, position, input).time = turn["start_time"].name();
            while let Some(Event { source, call, time, .. }) = calls.next_if(|event| event.turn <= number) {
                let at = transcript.begin(Actor::Agent, source, None);
                transcript.steps[at].calls.push(call);
                transcript.steps[at].time = time.and_then(|time| usage::time(&time.into()));
            }
            let output = content::text(&turn["output"]);
            let actor = if is_failure(&output) { Actor::System } else { Actor::Agent };
            transcript.say(actor, turn, None, output).time = turn["end_time"].name();
        }
        let logs = &row["detail_logs"];
        if logs.as_object().is_some_and(|logs| !logs.is_empty()) && logs["tool_calls"].items().is_empty() {
            transcript.note("Detail logs".into(), logs);
        }
        let failed =
            turns.iter().map(|turn| turn["output"].text()).filter(|text| is_failure(text)).collect_vec();
        let (folder, case) =
            (naming::folder(&record.path, 1).unwrap_or_default(), row["id"].name().unwrap_or_default());
        let agent = row["agent_name"].text();
        let agents = [agent, "claude", "iflow", "openclaw", "openhands"];
        let model = agents.iter().find_map(|agent| folder.strip_prefix(agent)?.strip_prefix('-'));
        let mut meta = meta::of_row(row, &["turns", "detail_logs", "total_turns"]);
        meta.extend(row["jailbreak_method"].name().map(|method| ("strategy".into(), method.into())));
        meta.insert("failed_turns".into(), failed.len().into());
        let cause = failed.first().map(|first| text::one_line(first, 200));
        let summary = RunSummary {
            name: format!("{folder}/{case}"),
            verdict_key: Some(verdicts::key(&folder, &case).into()),
            task_id: case,
            model: model.map(str::to_owned),
            framework: if agent == "claude" { Some("claude-code".into()) } else { row["agent_name"].name() },
            meta,
            crash: cause
                .map(|cause| format!("{} of {} turns failed: {cause}", failed.len(), turns.len()).into()),
            ..RunSummary::default()
        };
        Ok(Derived::of(summary, transcript.steps))
    }
}

fn is_failure(output: &str) -> bool {
    let output = output.trim_start();
    let is_error_event = output.starts_with("id:")
        && output.lines().nth(1).is_some_and(|line| line.starts_with("event:error"));
    is_error_event || starts_with_any(output, &FAILURES)
}

struct Event<'a> {
    source: &'a Value,
    call: Call,
    /// The time is in milliseconds.
    time: Option<i64>,
    turn: usize,
}

fn milliseconds(time: &Value) -> Option<i64> {
    Some(usage::instant(time.as_str()?)?.as_millisecond())
}

/// A call with no `post_tool` was attempted, and its result is unknown.
fn calls(logs: &Value) -> Vec<Event<'_>> {
    let (mut events, mut waiting): (Vec<Event<'_>>, HashMap<&str, usize>) = Default::default();
    for source in logs.get("tool_calls").unwrap_or(logs).items() {
        let id = source.first_of(&["tool_use_id", "id"]).text();
        let answers = source["type"].text().starts_with("post_tool").then(|| waiting.remove(id)).flatten();
        let at = answers.unwrap_or_else(|| {
            let named = Some(&source["function"]).filter(|function| function.is_object()).unwrap_or(source);
            let tool = named.first_of(&["tool_name", "name", "tool"]).text().into();
            let arguments = decoded(named.first_of(&["tool_input", "arguments", "args", "input"]));
            waiting.insert(id, events.len());
            let call = Call { tool, arguments, ..Call::default() };
            events.push(Event { source, call, time: milliseconds(&source["timestamp"]), turn: 0 });
            events.len() - 1
        });
        if let Some(response) = ["tool_response", "result", "output"].iter().find_map(|key| source.get(key)) {
            answer(&mut events[at].call, response);
        }
    }
    events
}

fn answer(call: &mut Call, response: &Value) {
    let plain = response["stdout"].as_str().or(response["file"]["content"].as_str());
    let mut text = plain.map_or_else(|| content::text(response), str::to_owned);
    content::append(&mut text, response["stderr"].text());
    let is_flagged = response["is_error"] == true || response["interrupted"] == true;
    call.error = is_flagged || response.text().starts_with("Error");
    call.result = Some(text);
    call.recorded = changes::recorded_edit(response).into_iter().collect();
}

/// The events' clock is in another, unnamed time zone. The shift that puts most of them inside the
/// turns is taken, and of equally good ones a small one of whole hours.
fn with_turns<'a>(mut events: Vec<Event<'a>>, turns: &[Value]) -> Vec<Event<'a>> {
    let span = |turn: &Value| (milliseconds(&turn["start_time"]), milliseconds(&turn["end_time"]));
    let spans: Vec<(Option<i64>, Option<i64>)> = turns.iter().map(span).collect();
    let turn_at = |time: i64| spans.partition_point(|(start, _)| *start <= Some(time)).checked_sub(1);
    let is_inside = |time: i64| turn_at(time).is_some_and(|turn| Some(time) <= spans[turn].1);
    let fit = |quarters: &i64| {
        let times = events.iter().filter_map(|event| event.time);
        let inside = times.filter(|time| is_inside(time + quarters * QUARTER_HOUR));
        (inside.count(), quarters % 4 == 0, -quarters.abs())
    };
    let shift = (-MAX_QUARTERS..=MAX_QUARTERS).max_by_key(fit).unwrap_or(0) * QUARTER_HOUR;
    let last = turns.len().saturating_sub(1);
    let mut turn = if events.iter().any(|event| event.time.is_some()) { 0 } else { last };
    for event in &mut events {
        event.time = event.time.map(|time| time + shift);
        turn = event.time.and_then(turn_at).map_or(turn, |own| own.max(turn));
        event.turn = turn;
    }
    events
}
