//! The Agreement screen's state.

use serde::{Deserialize, Serialize};

use super::{Board, Count};
use crate::analysis::{Agreement, Figures};
use crate::model::{CONSENSUS, Field, RaterKind, Study};
use crate::report::agreement::{class_name, left_out};
use crate::tui::messages::Comparison;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Reference,
    Candidate,
    Field,
    /// On the Rates screen.
    Rater,
    Rows,
    Columns,
}

/// What the user chose to compare. The rest is filled in from the study.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pairing {
    pub reference: Option<String>,
    pub candidate: Option<String>,
    pub field: Option<String>,
}

#[derive(Default)]
pub struct AgreementState {
    pub chosen: Pairing,
    pub result: Option<Box<Comparison>>,
    pub board: Board,
}

impl Pairing {
    pub fn resolve<'a>(&self, study: &'a Study) -> Option<(&'a str, &'a str, &'a Field)> {
        let known = |name: &Option<String>| study.find_rater(name.as_deref()?).ok();
        let has_people = study.raters.iter().any(|rater| rater.kind == RaterKind::Human);
        let first = study.raters.first()?.name.as_str();
        let reference = known(&self.reference).unwrap_or(if has_people { CONSENSUS } else { first });
        let others = study.raters.iter().filter(|rater| rater.name != reference);
        let likeliest = others.min_by_key(|rater| {
            (study.shared_fields(&[reference, &rater.name]).is_empty(), rater.kind == RaterKind::Human)
        });
        let candidate = known(&self.candidate)
            .or(likeliest.filter(|_| study.raters.len() > 1).map(|rater| rater.name.as_str()))?;
        let chosen = self.field.as_deref().and_then(|name| study.scheme.field(name));
        let shared = study.shared_fields(&[reference, candidate]).first().copied();
        Some((reference, candidate, chosen.or(shared).or(study.scheme.fields.first())?))
    }
}

impl Comparison {
    /// The rows of the matrix, then a row of its disagreements and what was left out, then one for steps.
    pub fn counts(&self) -> Vec<Vec<Count<'_>>> {
        let main = &self.main;
        let Agreement { reference, candidate, field, classes, .. } = main;
        let cell = |row: usize, (column, places): (usize, _)| Count {
            label: "",
            title: format!(
                "{reference}: {}, {candidate}: {}",
                class_name(main, &classes[row]),
                class_name(main, &classes[column])
            ),
            places: Vec::as_slice(places),
        };
        let cells = main.cells.iter().enumerate();
        let mut rows: Vec<Vec<Count<'_>>> = cells
            .map(|(row, cells)| cells.iter().enumerate().map(|found| cell(row, found)).collect())
            .collect();
        let count = |label: &'static str, about: &str, places| Count {
            label,
            title: format!("{about}: {label}"),
            places,
        };
        let differing =
            count("differ", &format!("{reference} and {candidate} on {}", field.name), &main.disagreements);
        let missing = left_out(main).into_iter().map(|(reason, places)| count(reason, "left out", places));
        let tied = (!main.tied.is_empty()).then(|| count("tied", &field.name, &main.tied));
        rows.push([differing].into_iter().chain(tied).chain(missing).collect());
        let on_steps = self.steps.as_ref().unwrap_or(main);
        if let Figures::Step(steps) = &on_steps.figures {
            let name = &on_steps.field.name;
            rows.push(vec![
                count("at the same step", name, &steps.same),
                count("at different steps", name, &steps.different),
            ]);
        }
        rows
    }
}
