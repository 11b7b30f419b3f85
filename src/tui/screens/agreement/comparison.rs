//! Works out whom to compare, and the figures of their comparison.

use crate::analysis::{self, Abstention, Agreement, Analysis, Figures, Ranking, USUAL_MARGIN};
use crate::report::agreement::{class_name, left_out, size};
use crate::tui::board::{Count, Counted};
use crate::tui::prelude::*;

/// Whatever the user has not chosen is filled in from the study.
#[derive(Default, Serialize, Deserialize)]
pub struct Choices {
    reference: Option<String>,
    candidate: Option<String>,
    field: Option<String>,
}

impl Choices {
    pub fn set(&mut self, role: Role, name: String) {
        match role {
            Role::Reference => self.reference = Some(name),
            Role::Candidate => self.candidate = Some(name),
            _ => self.field = Some(name),
        }
    }

    /// The reference, the candidate and the field.
    pub fn resolve(&self, study: &Study) -> Option<([String; 2], Field)> {
        let known = |name: &Option<String>| study.find_rater(name.as_deref()?).ok();
        let has_people = study.raters.iter().any(|rater| rater.kind == RaterKind::Human);
        let first = study.raters.first()?.name.as_str();
        let reference = known(&self.reference).unwrap_or(if has_people { CONSENSUS } else { first });
        let others = study.raters.iter().filter(|rater| rater.name != reference && study.raters.len() > 1);
        let likeliest = others.min_by_key(|rater| {
            (study.shared_fields(&[reference, &rater.name]).is_empty(), rater.kind == RaterKind::Human)
        });
        let candidate = known(&self.candidate).or(likeliest.map(|rater| rater.name.as_str()))?;
        let chosen = self.field.as_deref().and_then(|name| study.scheme.field(name));
        let shared = study.shared_fields(&[reference, candidate]).first().copied();
        let field = chosen.or(shared).or(study.scheme.fields.first())?;
        Some(([reference, candidate].map(str::to_owned), field.clone()))
    }
}

pub struct Comparison {
    pub main: Agreement,
    /// Compares the step that the main field leads to, where both raters name such steps.
    pub steps: Option<Agreement>,
    pub judges: Ranking,
}

impl Comparison {
    pub fn new(analysis: &Analysis<'_>, raters: [&str; 2], field: &Field) -> Self {
        let study = analysis.study;
        let mut judges = analysis::contenders(study, raters[0]);
        judges.retain(|judge| study.shared_fields(&[judge]).iter().any(|own| own.name == field.name));
        let on =
            |field: &Field| analysis.agreement(raters, field, Abstention::LeftOut, Some(USUAL_MARGIN)).whole;
        let follows =
            |other: &&Field| other.kind == FieldKind::Step && other.parent.as_ref() == Some(&field.name);
        Self {
            judges: analysis.ranking(raters[0], &judges, field, true, None),
            main: on(field),
            steps: study.shared_fields(&raters).into_iter().find(follows).map(on),
        }
    }

    /// A matrix that counts nothing is not shown.
    pub fn matrix_rows(&self) -> usize {
        if self.main.n() > 0 { self.main.cells.len() } else { 0 }
    }
}

impl Counted for Comparison {
    fn title(&self) -> String {
        size(&self.main)
    }

    /// The matrix comes first, then a row of disagreements and what was left out, and then one for steps.
    fn counts(&self) -> Vec<Vec<Count<'_>>> {
        let main = &self.main;
        let Agreement { reference, candidate, field, classes, cells, .. } = main;
        let cell = |row: usize, column: usize| {
            let [theirs, own] = [row, column].map(|class| class_name(main, &classes[class]));
            let title = format!("{reference}: {theirs}, {candidate}: {own}");
            Count { label: "", title, runs: &cells[row][column] }
        };
        let row = |row: usize| (0..cells[row].len()).map(|column| cell(row, column)).collect_vec();
        let mut rows = (0..self.matrix_rows()).map(row).collect_vec();
        let count = |label, about: &str, runs| Count { label, title: format!("{about}: {label}"), runs };
        let differing =
            count("differ", &format!("{reference} and {candidate} on {}", field.name), &main.disagreements);
        let missing = left_out(main).into_iter().map(|(reason, runs)| count(reason, "left out", runs));
        let tied = (!main.tied.is_empty()).then(|| count("tied", &field.name, &main.tied));
        rows.push((main.n() > 0).then_some(differing).into_iter().chain(tied).chain(missing).collect());
        if let Agreement { figures: Figures::Step(steps), field, .. } = self.steps.as_ref().unwrap_or(main)
            && steps.same.len() + steps.different.len() > 0
        {
            let same = count("at the same step", &field.name, &steps.same);
            rows.push(vec![same, count("at different steps", &field.name, &steps.different)]);
        }
        rows
    }
}
