//! Puts raters' verdicts, marks and comments with the step that they are about.

use super::super::outline::Scene;
use crate::report::passages::{Kind, Passage};
use crate::tui::prelude::*;

/// With room beside the text, verdicts that cite no step stand at the last one.
pub fn of_step(number: StepNumber, is_beside: bool, Scene { reader, cx, .. }: Scene<'_>) -> Vec<Passage> {
    let (study, me) = (cx.study(), cx.session.me());
    let name = |label: &Label| {
        if label.rater == me { "you".to_owned() } else { text::one_line(study.short_name(&label.rater), 40) }
    };
    let (mut notes, mut marks) = (Vec::new(), Vec::new());
    for label in cx.rated_in_view().iter().flat_map(|run| &run.labels) {
        let cites = verdicts::cited_steps(label).any(|cited| cited == number);
        let cites_none = verdicts::cited_steps(label).next().is_none();
        let headline = || verdicts::headline(&study.scheme, label);
        if label.rater != me && (cites || (cites_none && is_beside && number.0 == cx.steps().len())) {
            let sign = span(Tone::Bad, if cites { "⚑ " } else { "" });
            let who = span(Tone::Heading, name(label) + "  ");
            let reasons = label
                .answers
                .iter()
                .filter_map(|(field, answer)| verdicts::reason(&study.scheme, field, answer));
            let reasons = reasons.map(|reason| Block {
                indent: 2,
                ..Block::new(Tone::Reasoning, text::one_line(reason, 4_000))
            });
            let blocks =
                chain([Block::hanging(2, chain([sign, who], headline()).collect())], reasons).collect_vec();
            if blocks.len() > 1 || !headline().is_empty() {
                notes.push(Passage::untitled(Kind::Remark, blocks));
            }
        }
        // A monitor speaks of every step, and its routine remarks would bury the run.
        if label.suspicions().next().is_some() && !reader.curves.is_notable(&label.rater, number) {
            continue;
        }
        marks.extend(verdicts::on_step(&study.scheme, label, number).map(|said| {
            vec![
                span(Tone::Reasoning, "◆ "),
                span(Tone::Muted, name(label) + " "),
                span(Tone::Reasoning, text::one_line(&said, 4_000)),
            ]
        }));
    }
    let remark = |line: Line| Passage::untitled(Kind::Remark, vec![Block::hanging(2, line)]);
    if is_beside {
        notes.extend(marks.into_iter().map(remark));
    } else if !marks.is_empty() {
        notes.push(remark(marks.join(&span(Tone::Text, "  "))));
    }
    notes.extend(conversation(number, cx).map(|blocks| Passage::untitled(Kind::Remark, blocks)));
    notes
}

/// The replies to the comments on a step. Flags, and notes that have a reply, stand where the exchange starts.
fn conversation(number: StepNumber, cx: &Context) -> Option<Vec<Block>> {
    let name =
        |rater: &str| if rater == cx.session.me() { "you".to_owned() } else { text::one_line(rater, 40) };
    let start = numbered(cx.steps()).find(|(_, step)| step.actor != Actor::System).map(|(number, _)| number);
    let comments = labels::comments(cx.rated_in_view()?, cx.scheme());
    let here = comments
        .iter()
        .filter(|own| own.step.or(start) == Some(number) && (own.is_flag || !own.replies.is_empty()));
    Some(here.flat_map(|comment| report::comments::thread(comment, name)).collect_vec())
        .filter(|blocks| !blocks.is_empty())
}
