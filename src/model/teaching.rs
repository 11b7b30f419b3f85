//! Defines the runs that teach or test people: examples, practice runs and gold runs.
//!
//! Such a run's known answer is its adjudication, so it has a history, is hidden and travels like any label.

use strum::{EnumString, IntoStaticStr};

use super::{ADJUDICATION, Field, FieldKind, Label, RatedRun};

pub const TEACHING_USE: &str = "teaching_use";
pub const TEACHING_WHY: &str = "teaching_why";
/// The random samples that had drawn the run before it was chosen. Taking it out of them would bias them.
pub const TEACHING_DRAWN_BY: &str = "teaching_drawn_by";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Teaching {
    /// Shown with the guidelines
    Example,
    /// Labelled in a practice queue, which says right or wrong
    Practice,
    /// Mixed unseen into a queue, to score each person
    Gold,
}

impl Teaching {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn fields() -> [Field; 3] {
        let kinds = [
            (TEACHING_USE, FieldKind::Text),
            (TEACHING_WHY, FieldKind::Text),
            (TEACHING_DRAWN_BY, FieldKind::Tags),
        ];
        kinds.map(|(name, kind)| Field { name: name.to_owned(), kind, ..Field::default() })
    }

    /// What a run with these labels is used for, and its known answer.
    pub fn among(labels: &[Label]) -> Option<(Self, &Label)> {
        let key = labels.iter().find(|label| label.rater == ADJUDICATION)?;
        Some((key.word(TEACHING_USE)?.parse().ok()?, key))
    }
}

impl RatedRun {
    pub fn teaching(&self) -> Option<(Teaching, &Label)> {
        Teaching::among(&self.labels)
    }

    pub fn teaches_as(&self, wanted: Teaching) -> bool {
        self.teaching().is_some_and(|(teaching, _)| teaching == wanted)
    }
}
