//! Compares a person's label with the known answer of a practice or gold run.

use crate::model::{Answer, Field, Label, Scheme};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grade {
    Right,
    /// The main answer is right, and a detail such as the step is not.
    Partly,
    Wrong,
}

/// A field that the known answer has, with the person's answer.
pub struct Graded<'a> {
    pub field: &'a Field,
    pub given: Option<&'a Answer>,
    pub known: &'a Answer,
}

impl Graded<'_> {
    pub fn is_right(&self) -> bool {
        self.given == Some(self.known)
    }
}

/// The main field comes first. An answer that was changed after the known one was shown does not count.
pub fn graded<'a>(label: &'a Label, key: &'a Label, scheme: &'a Scheme) -> Vec<Graded<'a>> {
    let given = label.blind_answers.as_deref().unwrap_or(&label.answers);
    let grade = |field: &'a Field| {
        Some(Graded { field, given: given.get(&field.name), known: key.answers.get(&field.name)? })
    };
    let mut fields: Vec<Graded<'a>> =
        scheme.fields.iter().filter(|field| field.is_verdict()).filter_map(grade).collect();
    fields.sort_by_key(|own| scheme.flagging_field().is_none_or(|main| main.name != own.field.name));
    fields
}

impl Grade {
    pub fn of(fields: &[Graded<'_>]) -> Self {
        match fields.iter().position(|field| !field.is_right()) {
            None => Self::Right,
            Some(0) => Self::Wrong,
            Some(_) => Self::Partly,
        }
    }
}
