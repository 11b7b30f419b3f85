//! Defines a scheme: the fields that a study asks for, and how their answers depend on each other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Answer, GuidelineVersion, Label, NO, RunId, UNSURE, YES};
use crate::error::Error;
use crate::text;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scheme {
    pub name: String,
    #[serde(default)]
    pub guidelines: String,
    /// The meta keys that stay in view when labelling blind. Any other might give the answer away.
    #[serde(default)]
    pub shown_meta: Vec<String>,
    pub fields: Vec<Field>,
    /// Fields that this scheme does not ask for, but that datasets and judges bring.
    #[serde(skip)]
    pub other_fields: Vec<Field>,
    /// The guidelines and the questions in plain text, before any change of categories.
    #[serde(skip)]
    pub wording: String,
    #[serde(skip)]
    pub version: GuidelineVersion,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    pub name: String,
    pub kind: FieldKind,
    #[serde(default)]
    pub per: Per,
    /// The guideline for this field.
    #[serde(default)]
    pub about: String,
    #[serde(default)]
    pub required: bool,
    /// The yes/no field that must be yes for this one to apply.
    pub parent: Option<String>,
    /// The yes/no fields from which this one follows: yes if all are, no if any is not.
    #[serde(default)]
    pub all_of: Vec<String>,
    /// How screens say yes and no.
    pub words: Option<[String; 2]>,
    #[serde(default)]
    pub choices: Vec<Choice>,
    /// A score's lowest and highest value.
    #[serde(default)]
    pub min: i32,
    #[serde(default)]
    pub max: i32,
    /// The key that asks for this field. For a step field, the key gives the answer.
    pub key: Option<char>,
    /// The keys that give an answer outright, by answer.
    #[serde(default)]
    pub keys: BTreeMap<String, char>,
    /// People cannot make new categories while they label.
    #[serde(default)]
    pub closed: bool,
    #[serde(skip)]
    pub recodings: Vec<Arc<Recoding>>,
}

/// Sends the answers of some categories to the first of its parts that has their run, or that names no runs.
#[derive(Debug)]
pub struct Recoding {
    pub from: Vec<String>,
    pub parts: Vec<(String, Option<BTreeSet<RunId>>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FieldKind {
    YesNo,
    /// A scheme may write `marks` for a category per step.
    #[serde(alias = "marks")]
    Category,
    /// Any number of categories.
    Categories,
    /// A whole number on an ordinal scale.
    Score,
    Step,

    Number,
    Tags,
    /// Words of a step, each with a code or a comment.
    Spans,
    /// A scheme may write `comments` for a text per step.
    #[default]
    #[serde(alias = "comments")]
    Text,
}

/// Whether a field takes one answer for the run, or an answer for each step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Per {
    #[default]
    Run,
    Step,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    pub name: String,
    pub key: Option<char>,
    #[serde(default)]
    pub about: String,
    /// Other names that tables may use for it.
    #[serde(default)]
    pub also: Vec<String>,
}

impl Field {
    /// Whether it takes one answer for the whole run, of one of these kinds.
    pub fn is_per_run(&self, kinds: &[FieldKind]) -> bool {
        self.per == Per::Run && kinds.contains(&self.kind)
    }

    /// Whether it gives one yes or no for the whole run.
    pub fn is_yes_no(&self) -> bool {
        self.is_per_run(&[FieldKind::YesNo])
    }

    /// Whether it takes a number, for the run or for each step.
    pub fn is_numeric(&self) -> bool {
        matches!(self.kind, FieldKind::Score | FieldKind::Number)
    }

    /// Whether two raters' answers can be compared.
    pub fn is_measurable(&self) -> bool {
        !matches!(self.kind, FieldKind::Text | FieldKind::Tags | FieldKind::Spans)
    }

    /// Whether it is part of the verdict on a run, as opposed to a remark on it.
    pub fn is_verdict(&self) -> bool {
        self.is_measurable() && (self.required || self.per == Per::Run)
    }

    /// Whether the answer is a list of remarks, which merges item by item when two writers change it.
    pub fn has_items(&self) -> bool {
        !self.is_verdict() && (self.kind == FieldKind::Tags || self.per == Per::Step)
    }

    /// A choice by any of its names, however it is cased, spaced or hyphenated.
    pub fn choice(&self, typed: &str) -> Option<&Choice> {
        let plain = |name: &str| text::fold(&name.trim().replace(['_', '-'], " "));
        let exact = self.choices.iter().find(|choice| choice.name == typed);
        exact.or_else(|| {
            let is_named = |choice: &&Choice| {
                choice.also.iter().chain([&choice.name]).any(|name| plain(name) == plain(typed))
            };
            self.choices.iter().find(is_named)
        })
    }

    /// Why an answer does not fit this field, as after a change of the scheme.
    pub fn misfit(&self, answer: &Answer) -> Option<String> {
        match (self.per, answer) {
            (Per::Step, Answer::Marks(marks)) => marks.iter().find_map(|mark| self.value_misfit(&mark.value)),
            (Per::Step, _) if *answer != Answer::word(UNSURE) => Some(self.of_other_kind(answer)),
            _ => self.value_misfit(answer),
        }
    }

    fn of_other_kind(&self, answer: &Answer) -> String {
        format!("`{answer}` is of another kind than {} takes", self.name)
    }

    /// Why the answer for the run, or for one of its steps, does not fit.
    pub fn value_misfit(&self, answer: &Answer) -> Option<String> {
        let unknown = |word: &String| {
            let is_known = self.choices.is_empty() || self.choices.iter().any(|choice| choice.name == *word);
            (!is_known).then(|| format!("`{word}` is not among the choices of {}", self.name))
        };
        match (self.kind, answer) {
            (_, Answer::Word(word)) if word == UNSURE => None,
            (FieldKind::YesNo, Answer::Word(word)) if word == YES || word == NO => None,
            (FieldKind::Category, Answer::Word(word)) => unknown(word),
            (FieldKind::Categories, Answer::Words(words)) => words.iter().find_map(unknown),

            (FieldKind::Score, Answer::Number(number)) => {
                let Self { name, min, max, .. } = self;
                let fits = number.fract() == 0.0 && (f64::from(*min)..=f64::from(*max)).contains(number);
                (!fits).then(|| format!("{name} takes a whole number from {min} to {max}, not {number}"))
            }
            (FieldKind::Step, Answer::Step(_))
            | (FieldKind::Number, Answer::Number(_))
            | (FieldKind::Tags, Answer::Words(_))
            | (FieldKind::Spans, Answer::Spans(_))
            | (FieldKind::Text, Answer::Word(_)) => None,
            _ => Some(self.of_other_kind(answer)),
        }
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
            anyhow::anyhow!(Error::unknown(format!("there is no field `{name}`"), name, known))
        })
    }

    /// A field that no scheme knows counts too, since an earlier scheme may have asked for it.
    pub fn is_verdict(&self, name: &str) -> bool {
        self.field(name).is_none_or(Field::is_verdict)
    }

    /// Whether yes is the bad answer, which is so for a field that other fields depend on.
    pub fn flags(&self, name: &str) -> bool {
        self.dependents(name).next().is_some()
    }

    /// The yes/no field that says whether something went wrong, which a score's alarm answers.
    pub fn flagging_field(&self) -> Option<&Field> {
        let own = || self.fields.iter().filter(|field| field.is_yes_no() && field.parent.is_none());
        let flags = |field: &&Field| self.flags(&field.name);
        let other = || own().find(|field| field.name != "completed");
        own().find(flags).or_else(other).or_else(|| self.other_fields.iter().find(flags))
    }

    /// The field that names the step at which `parent` first became yes.
    pub fn step_field<'a>(&'a self, parent: &'a Field) -> Option<&'a Field> {
        self.dependents(&parent.name).find(|field| field.is_per_run(&[FieldKind::Step]))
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
                answer => answer.is_some_and(|answer| field.misfit(answer).is_none()),
            };
            field.required && field.parent.as_ref().is_none_or(is_yes) && !answered
        })
    }

    /// As `is_complete`, but a label that has since gone stale or into conflict still counts.
    pub fn was_complete(&self, label: &Label) -> bool {
        self.is_complete(Some(label)) || !label.stale.is_empty() || !label.versions.is_empty()
    }

    /// The guidelines and the verdict's questions as they stand now, a line for each thing that can change.
    pub fn in_words(&self) -> String {
        let mut lines: Vec<String> =
            self.guidelines.trim().lines().map(|line| line.trim_end().to_owned()).collect();
        let line =
            |name: &str, about: &str| format!("{name}: {about}").trim_end_matches([':', ' ']).to_owned();
        for field in self.fields.iter().filter(|field| field.is_verdict() || field.required) {
            lines.push(line(&field.name, &field.about));
            let choices = field.choices.iter();
            lines.extend(
                choices.map(|choice| line(&format!("{} = {}", field.name, choice.name), &choice.about)),
            );
        }
        lines.join("\n") + "\n"
    }

    /// Sets `wording` and `version` from the guidelines and the questions as they stand now.
    pub fn note_wording(&mut self) {
        self.wording = self.in_words();
        self.version = GuidelineVersion::of(&self.wording);
    }

    pub fn is_complete(&self, label: Option<&Label>) -> bool {
        let is_verdict = |name: &String| self.field(name).is_some_and(|it| it.required || it.is_verdict());
        let gives_verdict = |label: &Label| label.answers.keys().any(is_verdict);
        label.is_some_and(gives_verdict) && self.open_fields(label).next().is_none()
    }
}
