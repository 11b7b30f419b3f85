//! Finds the fields on which people disagree, and whether an adjudication has settled them.

use crate::model::{ADJUDICATION, Answer, Field, Hash64, Label, RaterKind, Scheme, StepRef, Teaching, YES};

/// The humans' labels, apart from training. Each version of a label in conflict counts as a separate person.
pub fn people(labels: &[Label]) -> impl Iterator<Item = &Label> {
    labels.iter().filter(|label| label.kind == RaterKind::Human && !label.is_training).flat_map(Label::sides)
}

fn differ(labels: &[Label], field: &Field) -> bool {
    let mut answers = people(labels).filter_map(|label| label.answers.get(&field.name));
    answers.next().is_some_and(|first| answers.any(|other| other != first))
        || labels.iter().any(|label| label.kind == RaterKind::Human && label.tied.contains(&field.name))
}

/// Whether two people have answered a field differently, settled or not.
pub fn is_disputed(labels: &[Label], scheme: &Scheme) -> bool {
    scheme.all_fields().any(|field| field.is_verdict() && differ(labels, field))
}

/// The fields that still wait for an adjudication.
pub fn unsettled<'a>(labels: &'a [Label], scheme: &'a Scheme) -> impl Iterator<Item = &'a Field> {
    let settled = labels.iter().find(|label| label.rater == ADJUDICATION);
    scheme.all_fields().filter(move |field| {
        let parent = field.parent.as_ref().and_then(|parent| settled?.word(parent));
        let is_answered = |label: &Label| label.answers.contains_key(&field.name);
        // If the adjudicator chose a yes that nobody gave, its dependent fields still need answers.
        let is_asked =
            || scheme.fields.iter().any(|own| own.name == field.name) && Teaching::among(labels).is_none();
        let is_unnamed =
            field.required && parent == Some(YES) && !people(labels).any(is_answered) && is_asked();
        field.is_verdict()
            && parent.is_none_or(|parent| parent == YES)
            && !settled.is_some_and(is_answered)
            && (is_unnamed || differ(labels, field))
    })
}

/// Hashes the people's answers that an adjudication of a field rests on. It lapses when the hash changes.
pub fn basis(labels: &[Label], scheme: &Scheme, name: &str) -> Hash64 {
    let parent = scheme.field(name).and_then(|field| field.parent.as_deref());
    let mut basis = Hash64::default();
    for label in people(labels) {
        // Renaming a category must not reopen what was settled.
        let given =
            |name: &str| label.as_given.as_ref().and_then(|old| old.get(name)).or(label.answers.get(name));
        for answer in [Some(name), parent].into_iter().filter_map(|name| given(name?)) {
            basis = match answer {
                // Hash the step's anchor, not its number, which a better importer may change.
                Answer::Step(StepRef { anchor: Some(anchor), .. }) => {
                    basis.and(anchor.hash).and(anchor.position.map_or(0, |position| position.0))
                }
                other => basis.and(other.to_json()),
            }
            .and(&label.rater);
        }
    }
    basis
}
