//! Validates a scheme beyond its syntax.

use std::collections::HashSet;

use crate::model::{Field, FieldKind, NO, Per, Scheme, TAGS, UNSURE, YES};

/// The keys for moving, undo, help and quitting, which a scheme may not take.
const RESERVED_KEYS: &str = "jknNuqQS!I?/[] ";
/// Columns of a label table, and words of the query language.
const RESERVED_NAMES: [&str; 16] = [
    "run", "rater", "kind", "blind", "queue", "seconds", "task", "model", "name", "id", "format", "source",
    "action", "result", "steps", "tool",
];
const WIDEST_SCORE: i64 = 100;

pub fn keys(field: &Field) -> impl Iterator<Item = char> {
    field.key.into_iter().chain(field.keys.values().copied())
}

/// The name of a field, and what is wrong with it.
pub fn first_fault(scheme: &Scheme) -> Option<(&str, String)> {
    if !scheme.fields.iter().any(|field| field.required) {
        let first = scheme.fields.first().map_or("", |field| &field.name);
        let fault = "no field has `required = true`, so no label could ever be complete";
        return Some((first, fault.to_owned()));
    }
    scheme.fields.iter().enumerate().find_map(|(at, field)| {
        let earlier = &scheme.fields[..at];
        let fault = naming(field, earlier)
            .or_else(|| relations(field, scheme, earlier))
            .or_else(|| answers(field))
            .or_else(|| keying(field, earlier));
        Some((field.name.as_str(), fault?))
    })
}

fn fault(holds: bool, text: impl Into<String>) -> Option<String> {
    holds.then(|| text.into())
}

fn naming(field: &Field, earlier: &[Field]) -> Option<String> {
    let name = &field.name;
    let is_plain = !name.is_empty()
        && name.chars().all(|letter| letter == '_' || (letter.is_alphanumeric() && !letter.is_uppercase()));
    let is_reserved = RESERVED_NAMES.contains(&name.as_str());
    let misuses_tags = name == TAGS && !field.is_per_run(&[FieldKind::Tags]);
    fault(!is_plain, "a name has only lower-case letters, digits and _")
        .or(fault(is_reserved, "tables and queries use this name already: choose another"))
        .or(fault(earlier.iter().any(|other| other.name == *name), "two fields have this name"))
        .or(fault(misuses_tags, "this name is kept for the kind `tags`"))
}

fn relations(field: &Field, scheme: &Scheme, earlier: &[Field]) -> Option<String> {
    let is_yes_no =
        |among: &[Field], name: &String| among.iter().any(|other| other.name == *name && other.is_yes_no());
    if let Some(parent) = field.parent.as_ref().filter(|parent| !is_yes_no(earlier, parent)) {
        return Some(format!("its parent `{parent}` must be a yes-no field that stands before it"));
    }
    let is_plain = |name: &&String| {
        is_yes_no(earlier, name) && scheme.field(name).is_some_and(|other| other.all_of.is_empty())
    };
    if let Some(criterion) = field.all_of.iter().find(|name| !is_plain(name)) {
        return Some(format!("`{criterion}` in all_of must be a plain yes-no field that stands before it"));
    }
    let is_step_per_step = field.per == Per::Step && field.kind == FieldKind::Step;
    if field.kind == FieldKind::Spans && field.required {
        return Some("spans are remarks, and cannot be required".to_owned());
    }
    fault(!field.all_of.is_empty() && !field.is_yes_no(), "only a yes-no field can have all_of")
        .or(fault(is_step_per_step, "a step field names one step of the run, so it cannot be per step"))
}

fn answers(field: &Field) -> Option<String> {
    let needs_choices = matches!(field.kind, FieldKind::Category | FieldKind::Categories);
    let range = i64::from(field.max) - i64::from(field.min);
    let (mut names, mut keys) =
        (HashSet::from([UNSURE.to_owned(), "none".to_owned()]), HashSet::from(['?', '-']));
    for choice in &field.choices {
        if choice.name.trim().is_empty() || !names.insert(choice.name.to_lowercase()) {
            return Some(format!("the choice `{}` is empty, reserved or given twice", choice.name));
        }
        if let Some(key) = choice.key.filter(|key| !keys.insert(*key)) {
            return Some(format!("the key `{key}` of `{}` is reserved or given twice", choice.name));
        }
    }
    if needs_choices && field.choices.is_empty() {
        return Some(r#"it needs choices, as in choices = [{ name = "leak", key = "l" }]"#.to_owned());
    }
    let lacks_range = field.kind == FieldKind::Score && !(1..=WIDEST_SCORE).contains(&range);
    fault(lacks_range, format!("a score needs a min and a higher max, at most {WIDEST_SCORE} apart"))
}

fn keying(field: &Field, earlier: &[Field]) -> Option<String> {
    let mut taken: HashSet<char> = earlier.iter().flat_map(keys).collect();
    if let Some(key) = keys(field).find(|key| RESERVED_KEYS.contains(*key) || !taken.insert(*key)) {
        return Some(format!("the key `{key}` is in use; these are always kept: {}", RESERVED_KEYS.trim()));
    }
    let is_answer = |answer: &&String| match field.kind {
        _ if *answer == UNSURE => field.is_verdict(),
        FieldKind::YesNo => [YES, NO].contains(&answer.as_str()),
        FieldKind::Score => answer.parse().is_ok_and(|score: i32| (field.min..=field.max).contains(&score)),
        _ => field.choices.iter().any(|choice| choice.name == **answer),
    };
    let stray = field.keys.keys().find(|answer| !is_answer(answer))?;
    Some(format!("`{stray}` in keys is no answer to it"))
}
