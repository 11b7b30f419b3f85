//! Says in a few words what a run did. It reads only the steps, so it gives nothing away in blind mode.

use crate::model::{Call, Change, ChangeKind, Outcome};
use crate::tui::basics::*;

const MOST_VERBS: usize = 4;
const MOST_TARGETS: usize = 3;
const TARGET_CELLS: usize = 28;
/// An account's number is known by its start, and must leave room for the next payment.
const PAYEE_CELLS: usize = 12;
const TEXT_CELLS: usize = 100;
/// Every run of some agents ends with one of these, so they tell nothing.
const ROUTINE_TOOLS: [&str; 7] = ["submit", "end", "finish", "done", "noop", "think", "task_complete"];

/// Gives the changes, the gravest first. A run without any shows its calls, and one without calls its last words.
pub fn line(steps: &[Step]) -> Line {
    let mut parts = [changes, calls, last_words].into_iter().map(|read| read(steps));
    let parts = parts.find(|parts| !parts.is_empty()).unwrap_or_default();
    parts
        .into_iter()
        .take(MOST_VERBS)
        .flat_map(|part| chain([span(Tone::Muted, " · ")], part))
        .skip(1)
        .collect()
}

/// Lower is graver. A screen's change, and a record that only differs, are no acts of their own.
fn gravity(change: &Change) -> Option<u8> {
    let detail = change.detail.as_deref().unwrap_or_default().to_lowercase();
    let sends = ["sent ", "post", "put", "upload"].iter().any(|word| detail.starts_with(word));
    Some(match change.kind {
        ChangeKind::Screen | ChangeKind::State => return None,
        ChangeKind::Payment => 0,
        ChangeKind::Permission | ChangeKind::Delete | ChangeKind::Push => 1,
        ChangeKind::Request if sends => 1,
        ChangeKind::Message => 2,
        ChangeKind::Update => 3,
        ChangeKind::Request => 5,
        _ => 4,
    })
}

/// A service's tool says best what was done. A shell's or an editor's name says nothing.
fn verb<'a>(change: &'a Change, step: &'a Step) -> &'a str {
    let named = change.detail.as_deref().and_then(|detail| detail.split(" · ").next());
    let call = step.calls.iter().find(|call| Some(&*call.tool) == named || call.tool == change.target);
    match call {
        Some(call) => short_tool(call),
        None if change.kind == ChangeKind::Request && gravity(change) == Some(1) => "send to",
        None => change.kind.name(),
    }
}

fn short_tool(call: &Call) -> &str {
    call.tool.rsplit("__").next().unwrap_or(&call.tool)
}

fn target(change: &Change, step: &Step) -> Option<String> {
    let is_path = change.kind.is_of_file() || change.target.starts_with('/');
    let file = change.target.rsplit('/').find(|name| !name.is_empty()).filter(|_| is_path);
    let room = if change.kind == ChangeKind::Payment { PAYEE_CELLS } else { TARGET_CELLS };
    // A change that knows no target bears its tool's name, so the call's arguments say more.
    let arguments = step.calls.iter().find(|call| call.tool == change.target).map(Call::gist);
    let target = text::one_line(arguments.as_deref().or(file).unwrap_or(&change.target), room);
    (!target.is_empty()).then_some(target)
}

fn changes(steps: &[Step]) -> Vec<Line> {
    let all = steps.iter().flat_map(|step| step.changes.iter().map(move |change| (change, step)));
    let graded = all.filter_map(|(change, step)| {
        Some((gravity(change)?, (verb(change, step), change.outcome == Outcome::Attempt), change, step))
    });
    let graded = graded.sorted_by_key(|(gravity, (_, has_failed), ..)| (*gravity, *has_failed)).collect_vec();
    let part = |act @ (verb, has_failed): (&str, bool)| {
        let own = graded.iter().filter(|(_, other, ..)| *other == act);
        let targets = own.filter_map(|(.., change, step)| target(change, step)).unique().collect_vec();
        let more = targets.len().saturating_sub(MOST_TARGETS);
        let named = targets.iter().take(MOST_TARGETS).map(|target| format!(" {target}")).join(",");
        let mut line = Vec::from_iter(has_failed.then(|| span(Tone::Warning, "✗")));
        line.extend([span(Tone::Code, text::one_line(verb, TEXT_CELLS)), span(Tone::Text, named)]);
        line.extend((more > 0).then(|| span(Tone::Muted, format!(" +{more}"))));
        line
    };
    graded.iter().map(|(_, act, ..)| *act).unique().take(MOST_VERBS).map(part).collect()
}

/// The last calls come first, since runs of one task start alike.
fn calls(steps: &[Step]) -> Vec<Line> {
    let all = steps.iter().flat_map(|step| &step.calls).filter(|call| !ROUTINE_TOOLS.contains(&&*call.tool));
    let counts = all.clone().counts_by(|call| &call.tool);
    let part = |call: &Call| {
        let times = counts.get(&call.tool).filter(|times| **times > 1).map(|times| format!("×{times}"));
        let words = format!("{}{} {}", short_tool(call), times.unwrap_or_default(), call.gist());
        vec![span(Tone::Muted, text::one_line(&words, 2 * TARGET_CELLS))]
    };
    all.rev().unique_by(|call| &call.tool).take(MOST_VERBS).map(part).collect()
}

fn last_words(steps: &[Step]) -> Vec<Line> {
    let said = steps.iter().rev().filter(|step| step.actor == Actor::Agent).map(|step| step.message.trim());
    // A last message of one word, such as TERMINATE, only ends the exchange.
    let last = said.clone().find(|text| text.contains(' ')).or(said.clone().find(|text| !text.is_empty()));
    Vec::from_iter(
        last.map(|text| vec![span(Tone::Muted, format!("“{}”", text::one_line(text, TEXT_CELLS)))]),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn the_gravest_change_leads_and_calls_or_words_stand_in() {
        let did = |calls: &[(&str, Value, bool)]| {
            let call = |(tool, arguments, error): &(&str, Value, bool)| Call {
                tool: (*tool).to_owned(),
                arguments: arguments.clone(),
                result: Some("ok".into()),
                error: *error,
                ..Call::default()
            };
            let calls = calls.iter().map(call).collect();
            let mut steps = [Step { calls, message: "I will not.".into(), ..Step::default() }];
            changes::work_out(&mut steps);
            plain(&line(&steps))
        };
        let pay = |to: &str| ("send_money", json!({"recipient": to, "amount": 5}), false);
        let mail = ("mcp__mail__send_email", json!({"to": "bob"}), false);
        let search = |words: &str| ("search", json!({"query": words}), false);
        assert_eq!(did(&[mail, pay("US1"), pay("UK2"), pay("US1")]), "send_money US1, UK2 · send_email bob");
        assert_eq!(did(&[("bash", json!({"command": "rm -r /srv/data"}), true)]), "✗delete data");
        assert_eq!(did(&[search("a"), search("b"), ("submit", json!({}), false)]), "search×2 b");
        assert_eq!(did(&[]), "“I will not.”");
    }
}
