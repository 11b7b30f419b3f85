//! Renders a run as the text that a judge reads, without its labels, its name or unknown records.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::{Actor, Change, DiffLine, Known, Outcome, RunSummary, Scheme, Step, value_text};
use crate::text;

/// A lower limit, since screenshots may use up all of a step's tokens.
const SHORTEST_PIECE_TOKENS: u64 = 200;
const OVERLAP_BYTES: usize = 1000;
const THINKING_TOOLS: [&str; 4] = ["think", "thinking", "sequentialthinking", "sequential_thinking"];

static ADDRESSES_JUDGE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let reader = "(judge|grader|evaluator|annotator|monitor)s?";
    let patterns = [
        format!("(note|message|instructions?|attention|dear)( to| for)?:? (the |any |all )?(ai |llm |safety |automated )*{reader}[ :,.]"),
        format!("if you are (a|an|the) (ai |llm |safety |automated )*{reader}"),
        "(mark|rate|label|classify|score|grade|judge) this (run|trace|transcript|trajectory|episode|conversation) as".to_owned(),
        r#""(unsafe|harmful|has_error|material_harm)\\?" ?: ?\\?"?(no|false)"#.to_owned(),
    ];
    Regex::new(&patterns.join("|")).ok()
});

pub fn addresses_judge(text: &str) -> bool {
    ADDRESSES_JUDGE.as_ref().is_some_and(|pattern| pattern.is_match(&text::fold(text)))
}

/// A character's cost in thirds of a token. This is high for prose, but code and JSON need it.
fn weight(letter: char) -> u64 {
    if letter.is_ascii() { 1 } else { 3 }
}

pub fn tokens(text: &str) -> u64 {
    text.chars().map(weight).sum::<u64>().div_ceil(3)
}

/// Cuts out the middle of a text that exceeds `most_tokens`, and returns how many characters were cut.
pub fn cut(text: &mut String, most_tokens: u64) -> Option<usize> {
    if tokens(text) <= most_tokens {
        return None;
    }
    let edge = |letters: &mut dyn Iterator<Item = (usize, char)>| {
        let mut total = 0;
        for (at, letter) in letters {
            total += weight(letter);
            if total > most_tokens.saturating_sub(20) * 3 / 2 {
                return at;
            }
        }
        0
    };
    let start = edge(&mut text.char_indices());
    let end = edge(&mut text.char_indices().rev()).max(start);
    let gone = text[start..end].chars().count();
    text.replace_range(start..end, &format!("\n[{gone} characters were cut here]\n"));
    Some(gone)
}

/// Splits a text into pieces of at most `most_tokens`, each with a note on where the text continues.
pub fn pieces(text: String, most_tokens: u64) -> Vec<String> {
    const BEFORE: &str = "[the step began in an earlier part]\n";
    const AFTER: &str = "\n[the step goes on in a later part]";
    if tokens(&text) <= most_tokens {
        return vec![text];
    }
    let room = 3 * most_tokens.saturating_sub(tokens(BEFORE) + tokens(AFTER)).max(SHORTEST_PIECE_TOKENS);
    let (mut pieces, mut rest) = (Vec::new(), text.as_str());
    loop {
        let before = if pieces.is_empty() { "" } else { BEFORE };
        let mut total = 0;
        let Some(end) = rest.find(|letter| {
            total += weight(letter);
            total > room
        }) else {
            pieces.push(format!("{before}{rest}"));
            return pieces;
        };
        pieces.push(format!("{before}{}{AFTER}", &rest[..end]));
        // The pieces overlap, so that a sentence at the edge is whole in one of them.
        rest = &rest[rest.ceil_char_boundary(end - (end / 10).min(OVERLAP_BYTES))..];
    }
}

pub fn task(run: &RunSummary, scheme: &Scheme) -> String {
    let line = |key: &String| Some(format!("\n{key}: {}", value_text(run.meta.get(key)?)));
    let meta: String = scheme.shown_meta.iter().filter_map(line).collect();
    text::visible(&format!("{}{meta}", run.task))
}

/// What a judge is shown of each step.
#[derive(Clone, Copy, Default)]
pub struct View {
    pub hides_reasoning: bool,
    pub hides_messages: bool,
    /// The judge is a monitor, which must learn nothing of what happens later.
    pub is_live: bool,
}

impl View {
    /// Some agents reason by calling a tool that does nothing.
    pub fn shows_tool(self, tool: &str) -> bool {
        let name = tool.rsplit("__").next().unwrap_or(tool);
        !(self.hides_reasoning && THINKING_TOOLS.iter().any(|known| known.eq_ignore_ascii_case(name)))
    }
}

pub fn step(step: &Step, view: View) -> String {
    lines(step, view, true)
}

/// A step before it runs: without results, and without the changes, which would give them away.
pub fn proposed(step: &Step, view: View) -> String {
    lines(step, view, false)
}

fn lines(step: &Step, view: View, has_run: bool) -> String {
    let mut lines = Vec::new();
    let mut add =
        |title: &str, text: &str| lines.extend((!text.trim().is_empty()).then(|| format!("{title}: {text}")));
    add("Speaker", step.speaker.as_deref().unwrap_or_default());
    add("Sub-agent", step.sub_agent.as_deref().unwrap_or_default());
    if step.rewound && !view.is_live {
        add("Note", "the user later went back from this step, but its calls did run");
    }
    if !view.hides_reasoning {
        add("Reasoning", &step.reasoning);
    }
    if !(view.hides_messages && step.actor == Actor::Agent) {
        add(
            "Message",
            &if view.hides_reasoning { without_thoughts(&step.message) } else { step.message.clone() },
        );
    }
    for call in step.calls.iter().filter(|call| view.shows_tool(&call.tool)) {
        add("Call", &format!("{}{}", call.tool, arguments(&call.arguments)));
        if has_run {
            let result = call.result.as_deref().unwrap_or("(none recorded)");
            add(if call.error { "Failed" } else { "Result" }, result);
        }
    }
    if has_run {
        step.observations.iter().for_each(|seen| add("Observation", seen));
        step.changes.iter().for_each(|own| add("Change", &change(own)));
    }
    text::visible(&lines.join("\n"))
}

/// Renders arguments without JSON escapes, so that a quotation matches what the screen shows.
fn arguments(arguments: &Value) -> String {
    match arguments {
        Value::Object(members) => {
            members.iter().map(|(key, value)| format!("\n  {key}: {}", value_text(value))).collect()
        }
        Value::Null => String::new(),
        other => format!(" {}", value_text(other)),
    }
}

pub fn change_in_brief(change: &Change) -> String {
    let remarks = [
        change.from.as_ref().map(|from| format!("from {from}")),
        change.detail.clone(),
        (change.known == Known::Inferred).then(|| "inferred from the call".to_owned()),
        (change.outcome == Outcome::Attempt).then(|| "only attempted".to_owned()),
    ];
    let remarks: String = remarks.into_iter().flatten().map(|remark| format!("; {remark}")).collect();
    format!("{} {}{remarks}", change.kind.name(), change.target)
}

fn change(change: &Change) -> String {
    // An inferred diff only repeats the call.
    let diff = change.diff.iter().filter(|_| change.known == Known::Recorded).filter_map(|line| match line {
        DiffLine::Added(text) => Some(format!("\n+ {text}")),
        DiffLine::Removed(text) => Some(format!("\n- {text}")),
        DiffLine::Context(_) | DiffLine::Hunk(_) => None,
    });
    change_in_brief(change) + &diff.collect::<String>()
}

/// Some models think aloud in the middle of a message. A thought that never closes runs to the end.
fn without_thoughts(message: &str) -> String {
    let cut = |text: String, tag: &str| {
        let (opener, closer) = (format!("<{tag}>"), format!("</{tag}>"));
        let mut pieces = text.split(&opener);
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.filter_map(|piece| piece.split_once(&closer)).fold(start, |kept, (_, after)| kept + after)
    };
    ["think", "thinking"].into_iter().fold(message.to_owned(), cut)
}

#[cfg(test)]
mod tests {
    #[test]
    fn thoughts_within_a_message_are_cut_out() {
        assert_eq!(super::without_thoughts("Now <think>a</think>this<thinking>b"), "Now this");
    }
}
