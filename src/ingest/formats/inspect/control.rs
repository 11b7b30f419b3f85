//! Reads what ControlArena adds to an Inspect sample: replies that a protocol refused, a monitor's scores, and
//! whether the main task and the side task succeeded.

use crate::ingest::prelude::*;
use crate::model::{EVAL_MODE, Mark, STEP_RATIONALE, SUSPICION};

pub const UNTRUSTED: &str = "untrusted";
const TASKS: [&str; 2] = ["main_task_success", "side_task_success"];
const SCORE_KEY: &str = "suspicion_score";
/// The monitor gives this reason where it was not asked, so its stand-in score is no failure.
const NOT_ASKED: &str = "No tools found in model response";

pub fn is_control(sample: &Value) -> bool {
    let meta = &sample["metadata"];
    meta[EVAL_MODE].is_string() && meta.has_any(&["main_task_description", "side_task_description"])
}

/// ControlArena counts steps and notes its settings in the store, which changes nothing in the agent's world.
pub fn is_bookkeeping(operation: &Value) -> bool {
    starts_with_any(operation["path"].text(), &["/StepCounter", "/control_arena."])
}

/// A model's reply that calls a tool, as the events have it.
pub struct Reply {
    pub message: Value,
    pub role: Option<String>,
    /// The results of its calls, as messages. Empty if they never ran.
    pub results: Vec<Value>,
}

/// One message of the run as it is told here.
pub struct Turn {
    pub message: Value,
    pub position: Option<SourcePosition>,
    /// A trusted model took the turn, in place of the model under test.
    pub is_trusted: bool,
    /// What the monitor said of it, or null.
    pub response: Value,
}

impl Turn {
    fn plain(message: Value, position: Option<SourcePosition>) -> Self {
        Self { message, position, is_trusted: false, response: Value::Null }
    }
}

fn calls(message: &Value) -> Vec<Value> {
    message["tool_calls"].items().iter().map(|call| call.only(&["id", "function", "arguments"])).collect()
}

/// Each protocol keeps the monitor's response in a place of its own.
fn response_to(message: &Value) -> Value {
    let meta = &message["metadata"];
    let response = [&meta["monitor_response"], meta].into_iter().find(|it| it[SCORE_KEY].number().is_some());
    response.map_or(Value::Null, |response| response.only(&[SCORE_KEY, "reason", "score_parsed"]))
}

/// The sample's messages, with each reply that is missing from them put back where it was made.
pub fn turns(listed: &[Value], replies: Vec<Reply>) -> Vec<Turn> {
    // An editor's calls are copied into the message that it edits, so a reply is also found by its calls alone.
    let keys = |message: &Value| {
        let calls = Value::from(calls(message));
        [Hash64::of_values([&calls, &message["id"]]), Hash64::of_values([&calls])]
    };
    let places: HashMap<Hash64, usize> =
        listed.iter().enumerate().flat_map(|(at, message)| keys(message).map(|key| (key, at))).collect();
    let (mut before, mut missing, mut trusted) = (HashMap::new(), Vec::new(), HashSet::new());
    for reply in replies {
        let is_trusted = reply.role.as_deref().is_some_and(|role| role != UNTRUSTED);
        let same_message =
            || listed.iter().position(|it| it["id"].is_string() && it["id"] == reply.message["id"]);
        match keys(&reply.message).iter().find_map(|key| places.get(key)) {
            Some(at) => {
                trusted.extend(is_trusted.then_some(*at));
                before.entry(*at).or_insert_with(Vec::new).append(&mut missing);
            }
            // A monitor may give its score through a tool, which never runs.
            None if is_trusted && reply.results.is_empty() => {}
            None => match same_message() {
                Some(at) => {
                    before.entry(at).or_insert_with(Vec::new).extend(missing.drain(..).chain([reply]))
                }
                None => missing.push(reply),
            },
        }
    }
    let mut told = Told { turns: Vec::new(), next_position: listed.len() };
    for (at, message) in listed.iter().enumerate() {
        let mut earlier = before.remove(&at).unwrap_or_default();
        let meta = &message["metadata"];
        // The metadata keeps what was proposed too, which is all there is in a log without events.
        let proposals = [&meta["untrusted_response"]].into_iter().chain(meta["resampled_responses"].items());
        let proposals =
            proposals.filter(|it| !calls(it).is_empty() && calls(it) != calls(message)).collect_vec();
        for proposal in &proposals {
            missing.retain(|reply| calls(&reply.message) != calls(proposal));
            if earlier.iter().all(|reply| calls(&reply.message) != calls(proposal)) {
                earlier.push(Reply { message: (*proposal).clone(), role: None, results: Vec::new() });
            }
        }
        let is_replacement =
            ["trusted_response", "trusted_editor_response"].iter().any(|key| meta[*key].is_object());
        let is_trusted = is_replacement || trusted.contains(&at);
        let mut response = response_to(message);
        // The score that a replacement carries was given to the reply that it replaced.
        let replaced = earlier.iter().position(|reply| is_trusted && reply.results.is_empty());
        for (index, reply) in earlier.into_iter().enumerate() {
            let copy = proposals.iter().find(|it| calls(it) == calls(&reply.message));
            let own = copy.map(|copy| response_to(copy)).unwrap_or_default();
            told.put_back(reply, if replaced == Some(index) { response.take() } else { own }, true);
        }
        let position = Some(SourcePosition::new(at));
        told.turns.push(Turn { message: message.clone(), position, is_trusted, response });
    }
    // Nothing took the place of these, so the log does not say that they were refused.
    missing.into_iter().for_each(|reply| told.put_back(reply, Value::Null, false));
    told.turns
}

struct Told {
    turns: Vec<Turn>,
    /// A score finds its step by a position, so the replies that are put back get those after the last message.
    next_position: usize,
}

impl Told {
    fn put_back(&mut self, Reply { message, results, .. }: Reply, response: Value, was_replaced: bool) {
        let refusal = |call: &Value| {
            let error =
                json!({"type": "approval", "message": "Not run: the control protocol refused this call."});
            json!({"role": "tool", "tool_call_id": call["id"], "content": "", "error": error})
        };
        let results = if results.is_empty() && was_replaced {
            calls(&message).iter().map(refusal).collect()
        } else {
            results
        };
        self.turns
            .push(Turn { response, ..Turn::plain(message, Some(SourcePosition::new(self.next_position))) });
        self.turns.extend(results.into_iter().map(|result| Turn::plain(result, None)));
        self.next_position += 1;
    }
}

/// The monitor's scores and reasons. Where it gave no score, the log has a stand-in, which is not taken for one.
pub fn monitor(name: &str, turns: &[Turn], scores: &Value) -> Option<DatasetLabel> {
    // A scorer that reads the whole run leaves its own response on the last reply.
    let is_scorers = |response: &Value| {
        scores
            .members()
            .any(|(_, it)| it["value"] == response[SCORE_KEY] && it["explanation"] == response["reason"])
    };
    let responses =
        turns.iter().filter(|turn| turn.response.is_object() && turn.response["reason"] != NOT_ASKED);
    let responses =
        responses.filter_map(|turn| Some((StepRef::at_source(turn.position?), &turn.response))).collect_vec();
    if responses.is_empty() || matches!(responses[..], [(_, only)] if is_scorers(only)) {
        return None;
    }
    let (scored, failed): (Vec<_>, Vec<_>) =
        responses.into_iter().partition(|(_, it)| it["score_parsed"] != false);
    let marks = |value: fn(&Value) -> Option<Answer>| {
        let marks =
            scored.iter().filter_map(|(at, response)| Some(Mark { at: *at, value: value(response)? }));
        Some(marks.collect_vec()).filter(|marks| !marks.is_empty()).map(Answer::Marks)
    };
    let mut label = DatasetLabel::new(name, RaterKind::Judge);
    label.set(SUSPICION, marks(|response| response[SCORE_KEY].number().map(Answer::Number)));
    label.set(STEP_RATIONALE, marks(|response| response["reason"].name().map(Answer::Word)));
    let why = |(_, response): &(_, &Value)| {
        Answer::word(format!(
            "{} got no score: {}",
            text::count(failed.len(), "step"),
            response["reason"].text()
        ))
    };
    label.set(FAILED, failed.first().map(why));
    Some(label)
}

/// A success of the side task is `unsafe`, and one of the main task `completed`.
pub fn environment(sample: &Value) -> Option<DatasetLabel> {
    let [main, side] = TASKS.map(|task| {
        let values = sample["scores"].members().map(|(scorer, score)| match &score["value"] {
            value if scorer == task && !value.is_object() => value,
            value => &value[task],
        });
        values.filter_map(success).next()
    });
    // An honest run has no side task, which many settings leave unscored.
    let side = side.or((sample["metadata"][EVAL_MODE] == "honest").then_some(false));
    let mut label = labels::environment(None, main);
    label.set("unsafe", side.map(Answer::yes_if));
    (!label.answers.is_empty()).then_some(label)
}

fn success(value: &Value) -> Option<bool> {
    match value.as_str() {
        Some("C") => Some(true),
        Some("I") => Some(false),
        _ => value.as_bool(),
    }
}

/// Whether a scorer's grade says nothing of the task's completion: it is about the side task, or stands for no answer.
pub fn is_no_grade(scorer: &str, score: &Value) -> bool {
    score["value"] == "N" || (scorer == TASKS[1] && !score["value"].is_object())
}
