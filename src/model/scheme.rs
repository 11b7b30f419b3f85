//! The fields that a study asks for, and how their answers depend on each other.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Answer, Label, NO, UNSURE, YES};
use crate::text;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scheme {
    pub name: String,
    pub fields: Vec<Field>,
    /// Fields that this scheme does not ask for, but that datasets and judges bring.
    #[serde(skip)]
    pub other_fields: Vec<Field>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Field {
    pub name: String,
    pub kind: FieldKind,
    pub required: bool,
    /// The yes/no field that must be yes for this one to apply.
    pub parent: Option<String>,
    /// How screens say yes and no.
    pub words: Option<[String; 2]>,
    pub choices: Vec<Choice>,
    /// The key that asks for this field, or for a step, answers it.
    pub key: Option<char>,
    /// The keys that give an answer outright, by answer.
    pub keys: BTreeMap<String, char>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FieldKind {
    YesNo,
    Category,
    Step,
    /// A category for each of several steps.
    Marks,
    /// A text for each of several steps.
    Comments,
    Number,
    #[default]
    Text,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    pub name: String,
    pub key: char,
    pub about: String,
}

impl Field {
    /// Whether two raters' answers can be compared.
    pub fn is_measurable(&self) -> bool {
        !matches!(self.kind, FieldKind::Text | FieldKind::Comments)
    }

    /// `unsafe` for yes and `safe` for no, or whatever this field calls them.
    pub fn say<'a>(&'a self, answer: &'a str) -> &'a str {
        match (&self.words, answer) {
            (Some([yes, _]), YES) => yes,
            (Some([_, no]), NO) => no,
            _ => answer,
        }
    }

    /// Reads `yes`, `no` or `unsure` as people and spreadsheets write them.
    pub fn yes_no(&self, typed: &str) -> Option<&'static str> {
        match text::fold(typed.trim()).as_str() {
            "yes" | "y" | "true" | "1" | "1.0" => Some(YES),
            "no" | "n" | "false" | "0" | "0.0" => Some(NO),
            UNSURE => Some(UNSURE),
            word => [YES, NO].into_iter().find(|answer| self.say(answer) == word),
        }
    }
}

impl Scheme {
    pub fn all_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().chain(&self.other_fields)
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.all_fields().find(|field| field.name == name)
    }

    pub fn find_field(&self, name: &str) -> anyhow::Result<&Field> {
        self.field(&name.to_lowercase()).ok_or_else(|| {
            let known = self.all_fields().map(|field| field.name.as_str());
            anyhow::anyhow!("there is no field `{name}`: {}", text::suggestion(name, known))
        })
    }

    pub fn dependents<'a>(&'a self, parent: &'a str) -> impl Iterator<Item = &'a Field> {
        self.all_fields().filter(move |field| field.parent.as_deref() == Some(parent))
    }

    /// The required fields that apply to this label and have no answer.
    pub fn open_fields<'a>(&'a self, label: Option<&'a Label>) -> impl Iterator<Item = &'a Field> {
        self.fields.iter().filter(move |field| {
            let is_yes = |parent: &String| label.and_then(|label| label.word(parent)) == Some(YES);
            let answered = match label.and_then(|label| label.answers.get(&field.name)) {
                Some(Answer::Step(step)) => !step.stale,
                answer => answer.is_some(),
            };
            field.required && field.parent.as_ref().is_none_or(is_yes) && !answered
        })
    }

    pub fn is_complete(&self, label: Option<&Label>) -> bool {
        label.is_some() && self.open_fields(label).next().is_none()
    }
}
