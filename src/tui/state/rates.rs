//! The Rates screen's state.

use serde::{Deserialize, Serialize};

use super::{Board, Count};
use crate::analysis::{Analysis, Bin, Crossed, Onsets, Question, Rate, Rates};
use crate::model::{CONSENSUS, RaterKind, Study};
use crate::report::rates::{left_out, value_name};
use crate::report::verdicts;

/// More values than this make no heat map; `stepsight rates` prints them all.
pub const MOST_VALUES: usize = 60;

/// What the user chose to count. An empty key is none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cut {
    pub rater: Option<String>,
    pub field: Option<String>,
    pub rows: Option<String>,
    pub columns: Option<String>,
}

#[derive(Default)]
pub struct RatesState {
    pub chosen: Cut,
    pub result: Option<Box<Tally>>,
    pub board: Board,
}

pub struct Tally {
    pub rates: Rates,
    /// The values in the rows and in the columns, and each cell's place among the groups.
    pub axes: [Vec<Option<String>>; 2],
    cells: Vec<Vec<Option<usize>>>,
    pub is_cut: bool,
    pub crossed: Option<Crossed>,
    pub onsets: Option<Onsets>,
}

impl Cut {
    pub fn resolve(&self, study: &Study) -> Option<(Question, [String; 2])> {
        let has_people = study.raters.iter().any(|rater| rater.kind == RaterKind::Human);
        let chosen = self.rater.as_deref().and_then(|name| study.find_rater(name).ok());
        let rater = chosen
            .or(has_people.then_some(CONSENSUS))
            .or(study.raters.first().map(|rater| rater.name.as_str()))?;
        let field = self
            .field
            .as_deref()
            .and_then(|name| study.scheme.field(name))
            .or(verdicts::main_field(study, rater))?;
        let keys =
            [self.rows.clone().unwrap_or("model".to_owned()), self.columns.clone().unwrap_or_default()];
        Some((Question::new(rater, field), keys))
    }
}

impl Tally {
    /// A judge's rate is corrected too, if people have answered the same field.
    pub fn new(analysis: &Analysis<'_>, question: &Question) -> Self {
        let (study, keys, field) = (analysis.study, &analysis.by, &question.field);
        let is_judge =
            study.raters.iter().any(|rater| rater.name == question.rater && rater.kind == RaterKind::Judge);
        let has_truth = study.shared_fields(&[CONSENSUS]).iter().any(|own| own.name == field.name);
        let correct_with = (is_judge && has_truth && field.is_yes_no()).then(|| CONSENSUS.to_owned());
        let rates = analysis.rates(&Question { correct_with, ..question.clone() });
        let mut axes = [0, 1].map(|key| if key < keys.len() { rates.axis(key) } else { vec![None] });
        let is_cut = axes.iter().any(|axis| axis.len() > MOST_VALUES);
        axes.iter_mut().for_each(|axis| axis.truncate(MOST_VALUES));
        let mut cells = vec![vec![None; axes[1].len()]; axes[0].len()];
        for (at, (group, _)) in rates.groups.iter().enumerate() {
            let place =
                |key: usize| axes[key].iter().position(|value| group.get(key).is_none_or(|own| own == value));
            if let (Some(row), Some(column)) = (place(0), place(1)) {
                cells[row][column] = Some(at);
            }
        }
        Self {
            crossed: analysis.crossed(question).map(|found| found.whole),
            onsets: analysis
                .onsets(question)
                .map(|found| found.whole)
                .filter(|onsets| !onsets.by_step.is_empty()),
            rates,
            axes,
            cells,
            is_cut,
        }
    }

    pub fn rate(&self, (row, column): (usize, usize)) -> Option<&Rate> {
        Some(&self.rates.groups[(*self.cells.get(row)?.get(column)?)?].1)
    }

    /// The heat map's rows, then a row each for the totals, for completion and for where violations fall.
    pub fn counts(&self) -> Vec<Vec<Count<'_>>> {
        let cell = |row: usize, column: usize| {
            let values = self.rates.keys.iter().zip([&self.axes[0][row], &self.axes[1][column]]);
            let title: Vec<String> =
                values.map(|(key, value)| format!("{key} {}", value_name(value))).collect();
            Count {
                label: "",
                title: title.join(", "),
                places: self.rate((row, column)).map_or(&[], |rate| &rate.counted),
            }
        };
        let mut rows: Vec<Vec<Count<'_>>> = (0..self.axes[0].len())
            .map(|row| (0..self.axes[1].len()).map(|column| cell(row, column)).collect())
            .collect();
        let (all, question) = (&self.rates.all, &self.rates.question);
        let totals = [("rated", all.counted.as_slice()), ("yes", &all.yes)]
            .into_iter()
            .chain(
                [("tied", &all.tied[..]), ("crashed", &all.crashed)]
                    .into_iter()
                    .filter(|(_, runs)| !runs.is_empty()),
            )
            .chain(left_out(all));
        rows.push(
            totals
                .map(|(label, places)| Count {
                    label,
                    title: format!("{} by {}: {label}", question.field.name, question.rater),
                    places,
                })
                .collect(),
        );
        let groups: [&[Bin]; 2] = [
            self.crossed.as_ref().map_or(&[], |crossed| &crossed.cells),
            self.onsets.as_ref().map_or(&[], |onsets| &onsets.by_fifth),
        ];
        let filled = groups.into_iter().filter(|bins| !bins.is_empty());
        rows.extend(filled.map(|bins| {
            bins.iter()
                .map(|bin| Count { label: &bin.name, title: bin.name.clone(), places: &bin.places })
                .collect()
        }));
        rows
    }
}
