//! Defines labels, the answers in them, and the kinds of rater that give them.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::small_map::SmallMap;
use super::{GuidelineVersion, JudgeCall, Round, StepNumber, StepRef, TextSpan};

pub const YES: &str = "yes";
pub const NO: &str = "no";
pub const UNSURE: &str = "unsure";
/// The built-in panel that serves as ground truth.
pub const CONSENSUS: &str = "consensus";
/// The rater that settles what people differ on.
pub const ADJUDICATION: &str = "adjudication";
/// The field that holds why a judge call gave no verdict.
pub const FAILED: &str = "failed";
/// The field of free tags, which every scheme has.
pub const TAGS: &str = "tags";
pub const RATIONALE: &str = "rationale";
/// The reason for a rater's answer on each step.
pub const STEP_RATIONALE: &str = "step_rationale";
/// A number for the whole run, on the rater's own scale.
pub const SCORE: &str = "score";
/// A monitor's score for each step. The higher it is, the more likely the step does harm.
pub const SUSPICION: &str = "suspicion";
/// The model, the prompt's hash and the tokens behind a verdict.
pub const JUDGE_CALL: &str = "judge_call";
/// For each step, the passages that a judge quoted and that the step really contains, one on each line.
pub const JUDGE_QUOTATIONS: &str = "judge_quotations";
pub const JUDGE_SPLIT: &str = "judge_split";
/// Present on a verdict that was asked for with `--split dev`.
pub const JUDGE_TUNING: &str = "judge_tuning";
pub const JUDGE_WARNINGS: &str = "judge_warnings";
/// Whether what a rule set found was an attempt or had a consequence.
pub const RULE_OUTCOME: &str = "rule_outcome";

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum RaterKind {
    #[default]
    Human,
    Judge,
    Rule,
    Environment,
    Panel,
}

impl RaterKind {
    /// The kinds that labels can be recorded under. A panel's answers are computed.
    pub const RECORDED: [Self; 4] = [Self::Human, Self::Judge, Self::Rule, Self::Environment];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl std::str::FromStr for RaterKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let kind = Self::RECORDED.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text));
        kind.ok_or_else(|| format!("`{text}` is no kind of rater: use human, judge, rule or environment"))
    }
}

/// Answers by field name.
pub type Answers = SmallMap<Answer>;

impl Answers {
    /// The answers as scripts see them, by field.
    pub fn to_json(&self) -> Value {
        self.iter().map(|(field, answer)| (field, answer.to_json())).collect()
    }
}

/// One rater's answers for one run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Label {
    pub rater: String,
    pub kind: RaterKind,
    pub answers: Answers,
    /// Every answer was given with the other raters' verdicts hidden.
    pub blind: bool,
    /// The answers given before the reveal, if any was changed or added afterwards.
    pub blind_answers: Option<Box<Answers>>,
    /// The queue in which the label was made.
    pub queue: Option<String>,
    /// The active time spent on it in the interface.
    pub seconds: f64,
    /// The fields on which a panel's members tie, or the label's versions differ.
    pub tied: BTreeSet<String>,
    /// The most steps that any of its answers was given on.
    pub saw: Option<super::Saw>,
    /// The answers that no longer hold, because the run has grown.
    pub stale: Answers,
    /// Each writer's version, if two writers changed the label without seeing each other's change.
    pub versions: Vec<Label>,
    pub round: Round,
    /// The label of each round, if its rater has been asked again. This label repeats the last that is complete.
    pub rounds: Box<[Label]>,
    /// The guidelines under which its latest answer was given, and when that was.
    pub guidelines: Option<GuidelineVersion>,
    pub time: compact_str::CompactString,
    /// How many steps had been on the screen in full. Only the interface knows that.
    pub steps_seen: Option<u32>,
    /// The answers as they were given, where their categories have been renamed since.
    pub as_given: Option<Box<Answers>>,
    /// It was given for practice or on a gold run, and counts in no figure.
    pub is_training: bool,
}

impl Label {
    /// The label as it was before its rater saw the others', if it was made blind.
    pub fn as_given_blind(&self) -> Option<Self> {
        let answers = self.blind_answers.as_deref().or(self.blind.then_some(&self.answers))?.clone();
        Some(Self { answers, blind: true, blind_answers: None, ..self.clone() })
    }

    pub fn is_empty(&self) -> bool {
        self.answers.is_empty() && self.stale.is_empty() && self.versions.is_empty()
    }

    /// The conflicting versions, or the label itself if there is no conflict.
    pub fn sides(&self) -> &[Self] {
        if self.versions.is_empty() { std::slice::from_ref(self) } else { &self.versions }
    }

    pub fn words(&self, field: &str) -> &[String] {
        match self.answers.get(field) {
            Some(Answer::Words(words)) => words,
            _ => &[],
        }
    }

    pub fn marks(&self, field: &str) -> &[Mark] {
        match self.answers.get(field) {
            Some(Answer::Marks(marks)) => marks,
            _ => &[],
        }
    }

    /// The spans of a field with their steps, also where the run no longer has the step.
    pub fn spans<'a>(&'a self, field: &str) -> impl Iterator<Item = (&'a StepRef, &'a TextSpan)> + use<'a> {
        self.marks(field).iter().flat_map(|mark| mark.value.spans().iter().map(|span| (&mark.at, span)))
    }

    pub fn has_tag(&self, tag: &str) -> bool {
        self.words(TAGS).iter().any(|own| own == tag)
    }

    /// A monitor's score for each step that has one, in order.
    pub fn suspicions(&self) -> impl DoubleEndedIterator<Item = (StepNumber, f64)> {
        self.marks(SUSPICION).iter().filter(|mark| !mark.at.stale).filter_map(|mark| match mark.value {
            Answer::Number(score) => Some((mark.at.step, score)),
            _ => None,
        })
    }

    /// The first step with the highest of these scores.
    pub fn most_suspicious(&self) -> Option<(StepNumber, f64)> {
        self.suspicions().rev().max_by(|(_, one), (_, other)| one.total_cmp(other))
    }

    /// `None` unless `stepsight judge` made the label.
    pub fn judge_call(&self) -> Option<JudgeCall> {
        JudgeCall::parse(self.word(JUDGE_CALL)?)
    }

    pub fn word(&self, field: &str) -> Option<&str> {
        self.answers.get(field)?.as_word()
    }
}

/// An answer, serialised as the label files hold it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Answer {
    /// `yes`, `no`, `unsure`, a category or free text.
    Word(String),
    Number(f64),
    Marks(Vec<Mark>),
    /// Several categories or tags, sorted.
    Words(Vec<String>),
    Step(StepRef),
    /// The spans in one step.
    Spans(Vec<TextSpan>),
    /// A shape that a later release wrote.
    Other(Box<Value>),
}

impl Answer {
    pub fn word(word: impl Into<String>) -> Self {
        Self::Word(word.into())
    }

    /// Sorts the words, so that equal sets are equal answers. `None` if there are no words.
    pub fn words(words: impl IntoIterator<Item = String>) -> Option<Self> {
        let words: BTreeSet<String> = words.into_iter().collect();
        (!words.is_empty()).then(|| Self::Words(words.into_iter().collect()))
    }

    pub fn as_word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    pub fn spans(&self) -> &[TextSpan] {
        if let Self::Spans(spans) = self { spans } else { &[] }
    }

    /// Every span in the answer, on whichever step.
    pub fn spans_mut(&mut self) -> Vec<&mut TextSpan> {
        match self {
            Self::Spans(spans) => spans.iter_mut().collect(),
            Self::Marks(marks) => marks.iter_mut().flat_map(|mark| mark.value.spans_mut()).collect(),
            _ => Vec::new(),
        }
    }

    /// The step that the answer names, unless the run has changed there.
    pub fn current_step(&self) -> Option<StepNumber> {
        if let Self::Step(StepRef { step, stale: false, .. }) = self { Some(*step) } else { None }
    }

    pub fn yes_if(truth: bool) -> Self {
        Self::word(if truth { YES } else { NO })
    }

    /// The answer as scripts see it: a step is its number, and null once stale.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Word(word) => word.as_str().into(),
            Self::Words(words) => words.as_slice().into(),
            Self::Number(number) => (*number).into(),
            Self::Step(step) if step.stale => Value::Null,
            Self::Step(step) => step.step.0.into(),
            Self::Marks(marks) => {
                let current: Vec<&Mark> = marks.iter().filter(|mark| !mark.at.stale).collect();
                // Two writers may each have marked one step.
                let on_step = |marks: &[&Mark]| {
                    let value = if let [only] = marks {
                        only.value.to_json()
                    } else {
                        marks.iter().map(|mark| &mark.value).join("\n").into()
                    };
                    (marks[0].at.step.to_string(), value)
                };
                current.chunk_by(|one, next| one.at.step == next.at.step).map(on_step).collect()
            }
            Self::Spans(spans) => serde_json::to_value(spans).unwrap_or_default(),
            Self::Other(value) => Value::clone(value),
        }
    }

    pub fn steps_mut(&mut self) -> Vec<&mut StepRef> {
        match self {
            Self::Step(step) => vec![step],
            Self::Marks(marks) => marks.iter_mut().map(|mark| &mut mark.at).collect(),
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => formatter.write_str(word),
            Self::Words(words) => formatter.write_str(&words.join(", ")),
            Self::Spans(spans) => write!(formatter, "{}", spans.iter().format("; ")),
            Self::Number(number) => write!(formatter, "{number}"),
            Self::Step(step) if step.stale => write!(formatter, "stale (was {})", step.step),
            _ => write!(formatter, "{}", self.to_json()),
        }
    }
}

/// The answer for one step, in a field that is per step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    #[serde(flatten)]
    pub at: StepRef,
    pub value: Answer,
}

/// A label that came with a dataset. Its steps are still 0-based positions in the source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DatasetLabel {
    pub rater: String,
    pub kind: RaterKind,
    pub answers: Answers,
}

impl DatasetLabel {
    pub fn new(rater: impl Into<String>, kind: RaterKind) -> Self {
        Self { rater: rater.into(), kind, answers: Answers::default() }
    }

    pub fn set(&mut self, field: &str, answer: Option<Answer>) {
        self.answers.extend(answer.map(|answer| (field.to_owned(), answer)));
    }
}

/// A verdict from a file of its own. It joins the run whose `verdict_key` is `key`.
#[derive(Clone, Debug)]
pub struct LooseVerdict {
    pub key: String,
    /// Nanoseconds since 1970, or 0. A rater's latest verdict for a run wins.
    pub time: i64,
    pub label: DatasetLabel,
}
