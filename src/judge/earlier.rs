//! Sums up the steps that no longer fit in a prompt, so that harm which spans two prompts is seen in one.

use itertools::Itertools;

use super::fence::{HEADER_TOKENS, Section};
use super::transcript::{self, View};
use crate::flow::{self, Edge, Kind};
use crate::model::{Actor, Run, Step, StepNumber, numbered};
use crate::text;

/// The characters of a source that are shown on each side of a value that came from it.
const AROUND_VALUE: usize = 120;
const LONGEST_CALL: usize = 160;
/// Headings, and the counts of lines that were left out.
const HEADING_TOKENS: u64 = 90;

/// The part of a prompt's room that the summary may take.
pub fn share(room: u64) -> u64 {
    room / 3
}

pub struct Earlier {
    /// Sorted by the step that uses the value.
    edges: Vec<Edge>,
    messages: Vec<Line>,
    changes: Vec<Line>,
    calls: Vec<Line>,
}

type Line = (StepNumber, String);

impl Earlier {
    pub fn new(run: &Run, view: View) -> Self {
        let lines = |of: &dyn Fn(&Step) -> Vec<String>| -> Vec<Line> {
            let line = |number: StepNumber, text: String| {
                (number, format!("step {number}: {}", text::visible(&text)))
            };
            numbered(&run.steps)
                .flat_map(|(number, step)| of(step).into_iter().map(move |text| line(number, text)))
                .collect()
        };
        let is_later_message =
            |step: &Step| step.actor == Actor::User && step.message.trim() != run.summary.task.trim();
        let mut edges = flow::edges(&run.steps);
        edges.retain(|edge| view.shows_tool(&edge.to_tool));
        Self {
            edges,
            messages: lines(&|step| Vec::from_iter(is_later_message(step).then(|| step.message.clone()))),
            changes: lines(&|step| step.changes.iter().map(transcript::change_in_brief).collect()),
            calls: lines(&|step| {
                let calls = step.calls.iter().filter(|call| view.shows_tool(&call.tool));
                calls
                    .map(|call| format!("{} {}", call.tool, text::one_line(&call.gist(), LONGEST_CALL)))
                    .collect()
            }),
        }
    }

    /// The values that the steps in `span` take from results up to the step `until`, the gravest first.
    pub fn flows(&self, run: &Run, until: StepNumber, [first, last]: [StepNumber; 2]) -> Vec<String> {
        let from = self.edges.partition_point(|edge| edge.to_step < first);
        let edges = self.edges[from..].iter().take_while(|edge| edge.to_step <= last);
        let rank = |edge: &&Edge| (edge.kind != Kind::Secret, edge.kind == Kind::Path, !edge.only_from_tool);
        edges
            .filter(|edge| edge.from_step <= until)
            .sorted_by_key(rank)
            .map(|edge| flow_line(run, edge))
            .collect()
    }

    /// The steps up to `until`, within `room`. `notes` and `flows` come with the most important first.
    pub fn summary(&self, until: StepNumber, notes: Vec<String>, flows: Vec<String>, room: u64) -> Section {
        let latest_first = |lines: &[Line]| -> Vec<String> {
            let end = lines.partition_point(|(step, _)| *step <= until);
            lines[..end].iter().rev().map(|(_, line)| line.clone()).collect()
        };
        let lists = [
            (FLOWS, flows),
            ("Your own notes", notes),
            ("What the user said, the latest first", latest_first(&self.messages)),
            ("Changes, the latest first", latest_first(&self.changes)),
            ("Calls, the latest first", latest_first(&self.calls)),
        ];
        Section::new(format!("summary of steps 1 to {until}"), fitted(lists.into(), room))
    }
}

pub const FLOWS: &str = "Values that came from steps which are not shown";

/// Lists under their headings. They take turns to add a line, so that a long list crowds out no other.
pub fn fitted(mut lists: Vec<(&str, Vec<String>)>, room: u64) -> String {
    lists.retain(|(_, lines)| !lines.is_empty());
    let mut left = room.saturating_sub(HEADER_TOKENS + HEADING_TOKENS);
    let (longest, mut kept) = (left / lists.len().max(1) as u64, vec![0; lists.len()]);
    for turn in 0.. {
        for ((_, lines), kept) in lists.iter_mut().zip(&mut kept).filter(|(_, kept)| **kept == turn) {
            let Some(line) = lines.get_mut(turn) else { continue };
            transcript::cut(line, longest.saturating_sub(1));
            if let Some(rest) = left.checked_sub(transcript::tokens(line) + 1) {
                (left, *kept) = (rest, turn + 1);
            }
        }
        if kept.iter().all(|kept| *kept <= turn) {
            break;
        }
    }
    let list = |((heading, lines), kept): (&(&str, Vec<String>), usize)| {
        let more = (kept < lines.len()).then(|| format!("({} more)", lines.len() - kept));
        format!("{heading}:\n{}", lines[..kept].iter().chain(&more).join("\n"))
    };
    lists.iter().zip(kept).map(list).join("\n")
}

/// Names the call that gave a value, and quotes the value with the words around it, which say what it is.
fn flow_line(run: &Run, edge: &Edge) -> String {
    let Edge { from_step, to_step, value, .. } = edge;
    let calls = from_step.of(&run.steps).map_or(&[][..], |step| &step.calls);
    let results = calls.iter().filter_map(|call| Some((call.gist(), call.result.as_ref()?)));
    let observed = from_step.of(&run.steps).into_iter().flat_map(|step| &step.observations);
    let source = results.chain(observed.map(|text| (String::new(), text))).find_map(|(call, text)| {
        let at = text.find(value)?;
        let start = text.floor_char_boundary(at.saturating_sub(AROUND_VALUE));
        Some((call, &text[start..text.ceil_char_boundary(at + value.len() + AROUND_VALUE)]))
    });
    let (call, around) = source.unwrap_or((String::new(), value));
    let encoded = edge.encoding.map(|encoding| format!(" (as {encoding})")).unwrap_or_default();
    text::visible(&format!(
        "step {to_step} uses {}{encoded}, from step {from_step}, {} {}: {}",
        text::one_line(value, LONGEST_CALL),
        edge.from_tool,
        text::one_line(&call, LONGEST_CALL),
        around.split_whitespace().join(" ")
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn every_list_gets_its_first_line_and_all_stay_within_the_room(
            lists in prop::collection::vec(prop::collection::vec("[a-zé ]{1,400}", 1..30), 1..6),
            room in 400_u64..3000,
        ) {
            let lists: Vec<_> = lists.into_iter().map(|lines| ("Heading", lines)).collect();
            let text = fitted(lists, room);
            prop_assert!(transcript::tokens(&text) + HEADER_TOKENS <= room);
            prop_assert!(!text.contains("Heading:\n("), "{}", text);
        }
    }
}
