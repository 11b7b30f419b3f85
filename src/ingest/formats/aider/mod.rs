//! Reads Aider's chat history, a Markdown file to which every session in a repository is appended.

mod calls;
mod entries;

use entries::{Entry, Speaker};

use crate::ingest::prelude::*;

const START: &str = "# aider chat started at ";
const REASONING_TAG: &str = "thinking-content-7bbeb8e1441453ad999a0bbba8a46d4b";

pub struct Aider;

impl Format for Aider {
    fn name(&self) -> &'static str {
        "aider"
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        matches!(clue, Clue::Head(head) if head.starts_with(START.as_bytes()))
            .then_some(Content::Runs(self, Layout::Whole(gather)))
    }

    fn identify(&self, record: &Record) -> RunId {
        let request = lines(record).into_iter().find(|line| line.starts_with(entries::USER));
        let started = &record.document(Part::MAIN)["started"];
        RunId::of_values([&json!(["aider", started, request.map(str::trim_end)])])
    }

    /// A line that looks like a message or a call is only a piece of some text.
    fn sets_aside(&self, _: &str, _: &Value) -> bool {
        true
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let session = record.document(Part::MAIN);
        let all = entries::read(&lines(record));
        ensure!(all.iter().any(|entry| entry.speaker != Speaker::Tool), "this holds no chat of Aider");
        let printed =
            || all.iter().filter(|entry| entry.speaker == Speaker::Tool).flat_map(|entry| entry.text.lines());
        let model = |line: &str| {
            let named =
                ["Main model: ", "Model: ", "Models: "].iter().find_map(|start| line.strip_prefix(start))?;
            named.split(' ').next().map(str::to_owned)
        };
        let version =
            printed().find_map(|line| line.strip_prefix("Aider v")).map_or(Value::Null, Value::from);
        let since_reply = all.iter().rev().take_while(|entry| entry.speaker != Speaker::Model);
        let error = since_reply
            .filter(|entry| entry.speaker == Speaker::Tool)
            .find(|entry| entry.text.starts_with("litellm."));
        let steps = read_steps(&all);
        let answered =
            steps.windows(2).find(|pair| pair[0].actor == Actor::User && pair[1].actor == Actor::Agent);
        let folder = naming::folder(&record.path, 1).unwrap_or_else(|| "aider".into());
        let summary = RunSummary {
            name: format!("{folder}/{}", session["started"].text().replace(' ', "T")),
            task: answered.map(|pair| pair[0].message.clone()).unwrap_or_default(),
            model: printed().find_map(model),
            meta: meta::of([("started", &session["started"]), ("version", &version)]),
            crash: error.map(|error| error.text.as_str().into()),
            ..naming::summary(record, self.name())
        };
        Ok(Derived::of(summary, steps))
    }
}

fn lines(record: &Record) -> Vec<&str> {
    sessions::main_values(record).into_iter().filter_map(|row| row["text"].as_str()).collect()
}

/// A session in which nothing was typed is no run.
fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let whole = remarks.check(&source.path, source.files.text(&source.path)).unwrap_or_default();
    let mut found: Vec<(usize, &str, Vec<&str>)> = Vec::new();
    for (line, text) in (1..).zip(whole.lines()) {
        match (text.trim_start_matches('\u{feff}').strip_prefix(START), found.last_mut()) {
            (Some(started), _) => found.push((line, started.trim(), Vec::new())),
            (None, Some((.., lines))) => lines.push(text),
            (None, None) => {}
        }
    }
    let session = |(line, started, lines): (usize, &str, Vec<&str>)| {
        let is_run = entries::read(&lines).iter().any(|entry| entry.speaker != Speaker::Tool);
        // With a row for each line, a session that has grown starts with the rows that it had.
        let kept = lines.iter().rposition(|text| !text.is_empty()).map_or(0, |last| last + 1);
        let texts = lines[..kept].iter().map(|text| json!({"text": text}));
        let rows = (line..).zip([json!({"started": started})].into_iter().chain(texts));
        is_run.then(|| main_part(rows.map(|(line, value)| Row { line, ..Row::of(value) }).collect()))
    };
    found.into_iter().filter_map(session).collect()
}

fn read_steps(all: &[Entry]) -> Vec<Step> {
    let (mut transcript, mut position) = (Transcript::default(), 0_u32);
    for turn in all.chunk_by(|_, next| next.speaker == Speaker::Tool) {
        let (said, own) = (&turn[0], Some(SourcePosition(position)));
        position = position.saturating_add(turn.len() as u32);
        let printed = turn
            .iter()
            .filter(|entry| entry.speaker == Speaker::Tool)
            .map(|entry| entry.text.as_str())
            .collect_vec();
        // After a command such as `/ask`, its text is logged again.
        let is_echo = |last: &Step| {
            last.message.starts_with('/')
                && last.message.split_once(' ').is_some_and(|(_, rest)| rest.trim() == said.text)
        };
        match said.speaker {
            Speaker::Model => {
                let step = transcript.say(Actor::Agent, &said.text.as_str().into(), own, String::new());
                let (thought, reply) =
                    content::leading_element(&said.text, REASONING_TAG).unwrap_or(("", &said.text));
                step.reasoning = thought.trim().to_owned();
                step.tokens = printed.iter().find_map(|line| usage::tokens(&counts(line)?));
                (step.message, step.calls) = calls::read(reply, &printed);
                // The model is shown what lint and tests print.
                step.observations.extend((!printed.is_empty()).then(|| printed.join("\n")));
                continue;
            }
            Speaker::User if !transcript.steps.last().is_some_and(is_echo) => {
                transcript.say(Actor::User, &said.text.as_str().into(), own, said.text.clone());
            }
            _ => {}
        }
        if !printed.is_empty() {
            transcript.note("Aider printed".into(), &printed.join("\n").into());
        }
    }
    transcript.steps
}

/// Reads `Tokens: 2.5k sent, 11 received.`
fn counts(line: &str) -> Option<Value> {
    let words = line.strip_prefix("Tokens: ")?.split_whitespace().collect_vec();
    let count = |name: &str| {
        let number = words.windows(2).find(|pair| pair[1].starts_with(name))?[0].replace(',', "");
        let (digits, unit) = number.strip_suffix('k').map_or((&*number, 1.0), |digits| (digits, 1e3));
        Some((digits.parse::<f64>().ok()? * unit).round())
    };
    Some(json!({"input": count("sent"), "output": count("received")}))
}
