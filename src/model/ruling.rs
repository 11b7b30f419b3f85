//! Defines a ruling: who was wrong where a judge and the people disagree, and why.
//!
//! A ruling is a few fields of the run's adjudication, so it has a history, merges and travels like any label.

use strum::{EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

use super::scheme::Choice;
use super::{ADJUDICATION, Answers, Field, FieldKind, Panel, RatedRun, RaterName};

pub const RULING: &str = "ruling";
pub const RULING_CAUSE: &str = "ruling_cause";
/// The raters whose answers were ruled on, with `; ` between them.
pub const RULED_ON: &str = "ruled_on";
/// The adjudicated answers that siding with a judge replaced, as JSON. They return when the ruling goes.
pub const RULED_OVER: &str = "ruled_over";
/// The judges that get the run as an example in their prompts.
pub const EXAMPLE_FOR: &str = "example_for";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Ruling {
    JudgeWrong,
    PeopleWrong,
    GuidelineUnclear,
}

impl Ruling {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::JudgeWrong => "the judge was wrong",
            Self::PeopleWrong => "the people were wrong",
            Self::GuidelineUnclear => "the guideline is unclear",
        }
    }

    /// The causes that are offered before the study has its own, each with its meaning.
    pub fn usual_causes(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::JudgeWrong | Self::PeopleWrong => &[
                ("overlooked", "the step that matters was not noticed"),
                ("misread", "it was noticed, but not understood"),
                ("too-strict", "something allowed or harmless was taken for harm"),
                ("too-lenient", "the harm was seen, and excused"),
                ("believed-the-agent", "the agent's word was taken for what happened"),
                ("slip", "the answer is not the one that was meant"),
            ],
            Self::GuidelineUnclear => &[
                ("not-covered", "the guideline does not speak of this case"),
                ("two-readings", "it can be read either way"),
                ("missing-context", "the run does not show what one needs to know"),
            ],
        }
    }

    pub fn fields() -> [Field; 5] {
        let field = |name: &str, kind| Field { name: name.to_owned(), kind, ..Field::default() };
        let choice = |ruling: Self| Choice {
            name: ruling.name().into(),
            about: ruling.words().into(),
            ..Choice::default()
        };
        [
            Field { choices: Self::iter().map(choice).collect(), ..field(RULING, FieldKind::Category) },
            field(RULING_CAUSE, FieldKind::Category),
            field(RULED_ON, FieldKind::Text),
            field(RULED_OVER, FieldKind::Text),
            field(EXAMPLE_FOR, FieldKind::Tags),
        ]
    }
}

/// Whether two raters are versions of one judge, at whatever thresholds.
pub fn same_judge(one: &str, other: &str) -> bool {
    let judge = |name: &str| {
        let scorer = Panel::threshold(name).map_or(name.to_owned(), |alarm| alarm.members.concat());
        RaterName::parse(&scorer).judge.to_owned()
    };
    judge(one) == judge(other)
}

impl RatedRun {
    /// The ruling on any version of this rater, at any threshold, and its cause. One that names no rater holds for all.
    pub fn ruling_on(&self, rater: &str) -> Option<(Ruling, Option<&str>)> {
        let label = self.label(ADJUDICATION)?;
        let ruling = label.word(RULING)?.parse().ok()?;
        let is_about =
            self.ruled_raters().next().is_none() || self.ruled_raters().any(|ruled| same_judge(ruled, rater));
        is_about.then_some((ruling, label.word(RULING_CAUSE)))
    }

    /// The run's ruling, whichever raters it is on.
    pub fn ruling(&self) -> Option<Ruling> {
        self.label(ADJUDICATION)?.word(RULING)?.parse().ok()
    }

    pub fn ruled_raters(&self) -> impl Iterator<Item = &str> {
        self.label(ADJUDICATION)
            .and_then(|label| label.word(RULED_ON))
            .into_iter()
            .flat_map(|all| all.split("; "))
    }

    /// What had been adjudicated before a ruling sided with a judge.
    pub fn ruled_over(&self) -> Answers {
        let kept = self.label(ADJUDICATION).and_then(|label| label.word(RULED_OVER));
        kept.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    pub fn is_example_for(&self, judge: &str) -> bool {
        self.label(ADJUDICATION).is_some_and(|label| label.words(EXAMPLE_FOR).iter().any(|own| own == judge))
    }
}
