//! Shows the history of a run's labels.

use itertools::Itertools;

use super::{Block, span};
use crate::config::Tone;
use crate::labels::Entry;
use crate::model::{RatedRun, Scheme};
use crate::text;

/// One paragraph for each save, oldest first.
pub fn blocks(entries: &[Entry], run: &RatedRun, scheme: &Scheme) -> Vec<Block> {
    let saves = entries
        .chunk_by(|one, next| (&one.time, &one.rater, one.blind) == (&next.time, &next.rater, next.blind));
    let mut blocks: Vec<Block> = saves.map(|save| describe(save, run, scheme)).collect();
    if blocks.is_empty() {
        let note = if run.hides_verdicts() {
            "There is no history of yours yet, and the others' is hidden while you label blind."
        } else {
            "No answer was given here. Labels that came with the traces have no history."
        };
        blocks.push(Block::new(Tone::Muted, note));
    }
    blocks
}

fn describe(save: &[Entry], run: &RatedRun, scheme: &Scheme) -> Block {
    let first = &save[0];
    let time = first.time.parse::<jiff::Timestamp>();
    let local = time.map(|time| time.to_zoned_datetime(jiff::tz::TimeZone::system()));
    let time =
        local.map_or_else(|_| first.time.to_string(), |time| time.strftime("%Y-%m-%d %H:%M").to_string());
    let said = |entry: &Entry| match entry.answer(&run.summary) {
        Some(answer) => format!("{}={}", entry.field, text::one_line(&answer.to_string(), 120)),
        None => format!("{} cleared", entry.field),
    };
    // A first entry that clears a field has cleared nothing.
    let mut shown: Vec<&Entry> =
        save.iter().filter(|entry| entry.value.is_some() || entry.counter > 1).collect();
    shown.sort_by_key(|entry| scheme.all_fields().take_while(|field| field.name != entry.field).count());
    let holds = |entry: &Entry| {
        run.label(&entry.rater).is_some_and(|label| label.answers.contains_key(&*entry.field))
    };
    let is_outdated =
        save.iter().any(|entry| entry.basis.is_some() && entry.value.is_some() && !holds(entry));
    let partial = first.saw.filter(|saw| saw.steps < run.summary.steps());
    let circumstances = [
        first.by.as_ref().map(|person| format!("by {person}")),
        Some(first.origin.to_string()).filter(|origin| origin != "interface" && !origin.is_empty()),
        first.blind.then(|| "blind".to_owned()),
        first.queue.as_ref().map(|queue| format!("in {queue}")),
        Some(format!("round {}", first.round)).filter(|_| !first.round.is_first()),
        first
            .guidelines
            .filter(|version| *version != scheme.version)
            .map(|version| format!("guidelines {version}")),
        save.iter().find_map(|entry| entry.seconds).map(|seconds| format!("{seconds:.0} s")),
        save.iter().any(|entry| entry.reveals).then(|| "then revealed".to_owned()),
        partial.map(|saw| format!("on {}", text::count(saw.steps, "step"))),
        is_outdated.then(|| "no longer holds".to_owned()),
    ];
    let spans = vec![
        span(Tone::Muted, format!("{time} ")),
        span(Tone::Accent, format!("{} ", first.rater)),
        span(Tone::Text, shown.into_iter().map(said).join(", ")),
        span(Tone::Muted, circumstances.iter().flatten().map(|part| format!(" · {part}")).join("")),
    ];
    Block::hanging(2, spans)
}
