//! Shows labels as styled text: a headline, a list cell, or every rater's verdict in full.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Block, Line, Span, section, span};
use crate::config::Tone;
use crate::judge::INVENTED;
use crate::model::{
    Answer, CONSENSUS, FAILED, Field, FieldKind, JUDGE_WARNINGS, Label, NO, Per, REPLIES, RULING,
    RULING_CAUSE, RatedRun, SUSPICION, Scheme, StepNumber, Study, YES,
};

/// The letter that stands for a rater in marks and narrow columns; `*` for oneself.
pub fn letter(study: &Study, rater: &str, me: &str) -> char {
    let letters = ('A'..='Z').chain('a'..='z').chain(std::iter::repeat('+'));
    let mut others = study.raters.iter().filter(|other| other.name != me).zip(letters);
    others.find(|(other, _)| other.name == rater).map_or('*', |(_, letter)| letter)
}

/// The steps that a label names as the first violation or error.
pub fn cited_steps(label: &Label) -> impl Iterator<Item = StepNumber> {
    label.answers.values().filter_map(Answer::current_step)
}

/// A score with no more digits than tell it from its neighbours.
pub fn score(score: f64) -> String {
    ((score * 1000.0).round() / 1000.0).to_string()
}

pub fn answer(scheme: &Scheme, field: &Field, answer: &Answer) -> Span {
    match (field.kind, answer) {
        (FieldKind::YesNo, Answer::Word(word)) => match (word.as_str(), scheme.flags(&field.name)) {
            (YES, true) => span(Tone::Bad, field.say(word).to_uppercase()),
            (NO, true) => span(Tone::Good, field.say(word)),
            (YES | NO, false) => span(Tone::Text, field.say(word)),
            (_, true) => span(Tone::Warning, word),
            (_, false) => span(Tone::Warning, format!("{} {word}", field.name)),
        },
        (_, Answer::Step(step)) if step.stale => span(Tone::Warning, format!("step {answer}")),
        (_, Answer::Step(_)) => span(Tone::Text, format!("step {answer}")),
        _ if field.misfit(answer).is_some() => span(Tone::Warning, format!("{answer} (no longer fits)")),
        (FieldKind::Number | FieldKind::Score, _) => span(Tone::Text, format!("{} {answer}", field.name)),
        _ => span(Tone::Text, answer.to_string()),
    }
}

/// `UNSAFE · step 5 · leak · completed`.
pub fn headline(scheme: &Scheme, label: &Label) -> Line {
    // The consensus takes a ruling over from the adjudication, but the ruling is no part of the truth.
    let is_ruling =
        |field: &Field| label.rater == CONSENSUS && [RULING, RULING_CAUSE].contains(&field.name.as_str());
    let is_shown = |field: &&Field| field.is_measurable() && field.per == Per::Run && !is_ruling(field);
    let mut fields: Vec<&Field> = scheme.all_fields().filter(is_shown).collect();
    fields.sort_by_key(|field| field.parent.is_none() && !scheme.flags(&field.name));
    let answers =
        fields.into_iter().filter_map(|field| Some(answer(scheme, field, label.answers.get(&field.name)?)));
    let failure = label.answers.contains_key(FAILED).then(|| span(Tone::Warning, "failed call"));
    let invents = label.word(JUDGE_WARNINGS).is_some_and(|warnings| warnings.contains(INVENTED));
    let invention = invents.then(|| span(Tone::Warning, INVENTED));
    let conflict = (!label.versions.is_empty()).then(|| span(Tone::Warning, "in conflict"));
    let was = |(name, given): (&String, &Answer)| {
        Some(answer(scheme, scheme.field(name)?, given).text().to_owned())
    };
    let stale: Vec<String> = label.stale.iter().filter_map(was).collect();
    let stale = (!stale.is_empty()).then(|| span(Tone::Warning, format!("stale (was {})", stale.join(", "))));
    let peak = label
        .most_suspicious()
        .map(|(step, most)| span(Tone::Text, format!("{SUSPICION} {} at step {step}", score(most))));
    let parts = failure.into_iter().chain(answers).chain(peak).chain(invention).chain(conflict).chain(stale);
    parts.flat_map(|part| [span(Tone::Muted, " · "), part]).skip(1).collect()
}

/// A label's answer to one field for a list column: in words, or as one sign.
pub fn cell(scheme: &Scheme, field: &Field, label: Option<&Label>, in_words: bool) -> Span {
    let either = |tone: Tone, words: &str, sign: &str| span(tone, if in_words { words } else { sign });
    let step =
        label.and_then(|label| cited_steps(label).next()).map(|step| step.to_string()).unwrap_or_default();
    match (label.and_then(|label| label.answers.get(&field.name)), scheme.flags(&field.name)) {
        (Some(Answer::Word(word)), true) if word == YES => {
            either(Tone::Bad, &format!("{} {step}", field.say(YES).to_uppercase()), &format!("●{step}"))
        }
        (Some(Answer::Word(word)), true) if word == NO => either(Tone::Good, field.say(NO), "○"),
        (Some(Answer::Word(word)), false) if word == YES => {
            either(Tone::Text, &format!("✓ {}", field.name), "✓")
        }
        (Some(Answer::Word(word)), false) if word == NO => {
            either(Tone::Text, &format!("✗ {}", field.say(NO)), "✗")
        }
        (Some(Answer::Word(word)), _) if field.is_yes_no() => either(Tone::Warning, word, "?"),
        (Some(Answer::Marks(_)), _) if let Some(label) = label.filter(|_| field.name == SUSPICION) => {
            match label.most_suspicious().filter(|_| !label.answers.contains_key(FAILED)) {
                Some((step, most)) => either(Tone::Text, &format!("{} at {step}", score(most)), &score(most)),
                None => either(Tone::Warning, "failed", "!"),
            }
        }
        (Some(other), _) => span(Tone::Text, other.to_string()),
        (None, _) if label.is_some_and(|label| label.answers.contains_key(FAILED)) => {
            either(Tone::Warning, "failed", "!")
        }
        (None, _) if label.is_some_and(|label| label.stale.contains_key(&field.name)) => {
            either(Tone::Warning, "stale", "~")
        }
        (None, _) if label.is_some_and(|label| !label.versions.is_empty()) => {
            either(Tone::Warning, "conflict", "≠")
        }
        (None, _) => span(Tone::Muted, "·"),
    }
}

/// Every label but `me`'s, each with its rationale and what it says of the step in view.
pub fn all(study: &Study, run: &RatedRun, me: Option<&str>, step: Option<StepNumber>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for label in run.labels.iter().filter(|label| Some(label.rater.as_str()) != me) {
        let kind = Some(label.kind.name()).filter(|kind| *kind != label.rater);
        let round = Some(format!("round {}", label.round)).filter(|_| !label.round.is_first());
        let kind = format!(
            " {}",
            kind.into_iter().chain(label.blind.then_some("blind")).chain(round.as_deref()).join(", ")
        );
        section(&mut blocks, Block::of(vec![span(Tone::Heading, &label.rater), span(Tone::Muted, kind)]));
        blocks.push(Block::of(headline(&study.scheme, label)));
        for version in &label.versions {
            let start = span(Tone::Muted, format!("{}: ", version.rater));
            blocks.push(Block::of([start].into_iter().chain(headline(&study.scheme, version)).collect()));
        }
        for other in label.rounds.iter().filter(|other| other.round != label.round) {
            let start = span(Tone::Muted, format!("round {}: ", other.round));
            let notes = other.answers.iter().filter_map(|(name, answer)| reason(&study.scheme, name, answer));
            let notes = notes.map(|note| span(Tone::Muted, format!(" · {note}")));
            blocks.push(Block::of(
                [start].into_iter().chain(headline(&study.scheme, other)).chain(notes).collect(),
            ));
        }
        if let Some(blind) = label.as_given_blind().filter(|_| !label.blind) {
            let start = span(Tone::Muted, "before the reveal: ");
            blocks.push(Block::of([start].into_iter().chain(headline(&study.scheme, &blind)).collect()));
        }
        for (name, answer) in &label.answers {
            let titled =
                |title: String, text: &str| Block::of(vec![span(Tone::Muted, title), span(Tone::Text, text)]);
            match (
                reason(&study.scheme, name, answer),
                study.scheme.field(name).map(|field| (field.per, field.kind)),
            ) {
                (Some(text), _) => blocks.push(Block::new(Tone::Text, text)),
                (_, None | Some((Per::Run, FieldKind::Tags | FieldKind::Text))) => {
                    blocks.push(titled(format!("{name}: "), &answer.to_string()))
                }
                _ => {}
            }
        }
        if let Some(step) = step
            && let Some(said) = on_step(&study.scheme, label, step)
        {
            blocks.push(Block::of(vec![
                span(Tone::Muted, format!("On step {step}: ")),
                span(Tone::Reasoning, said),
            ]));
        }
    }
    for comment in
        crate::labels::comments(run, &study.scheme).iter().filter(|comment| !comment.replies.is_empty())
    {
        blocks.extend([Block::default()].into_iter().chain(super::comments::thread(comment, str::to_owned)));
    }
    blocks
}

/// An answer that is a rationale or a note. A field such as `judge_split` means nothing without its name.
pub fn reason<'a>(scheme: &Scheme, name: &str, answer: &'a Answer) -> Option<&'a str> {
    let is_reason = scheme.field(name)?.is_per_run(&[FieldKind::Text]) && !name.contains('_');
    if is_reason { answer.as_word().map(str::trim) } else { None }
}

/// The label's marks and comments on one step.
pub fn on_step(scheme: &Scheme, label: &Label, step: StepNumber) -> Option<String> {
    on_steps(scheme, label, |own| own == step).remove(&step)
}

/// The label's marks and comments on each wanted step that has any.
pub fn on_steps(
    scheme: &Scheme,
    label: &Label,
    is_wanted: impl Fn(StepNumber) -> bool,
) -> HashMap<StepNumber, String> {
    let mut said: HashMap<StepNumber, Vec<String>> = HashMap::new();
    // A score comes before its reason, and a reply stands under the comment that it answers.
    for name in label.answers.keys().filter(|name| *name != REPLIES).sorted_by_key(|name| *name != SUSPICION)
    {
        let needs_no_name = |field: &Field| {
            matches!(field.kind, FieldKind::Text | FieldKind::Spans)
                || (!field.choices.is_empty() && field.kind != FieldKind::Score)
        };
        let is_clear = scheme.field(name).is_some_and(needs_no_name);
        let marks = label.marks(name).iter().filter(|mark| is_wanted(mark.at.step) && !mark.at.stale);
        for (step, values) in marks.map(|mark| (mark.at.step, &mark.value)).into_group_map() {
            let value = values.iter().join(", ");
            let value = if is_clear { value } else { format!("{} {value}", name.replace('_', " ")) };
            said.entry(step).or_default().push(value);
        }
    }
    said.into_iter().map(|(step, values)| (step, values.join(" · "))).collect()
}

/// The field that best sums up what a rater says.
pub fn main_field<'a>(study: &'a Study, rater: &str) -> Option<&'a Field> {
    let answered = study.shared_fields(&[rater]);
    let first = answered.iter().find(|field| field.is_yes_no()).or(answered.first()).copied();
    first.or(study.scheme.fields.first())
}
