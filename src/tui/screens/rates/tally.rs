//! Works out what to count, and the rates for each cell of the table.

use crate::analysis::{Analysis, Bin, Crossed, Onsets, Question, Rate, Rates};
use crate::report::rates::{left_out, title, value_name};
use crate::tui::board::{Cell, Count, Counted};
use crate::tui::prelude::*;

/// More values than this make no heat map; `stepsight rates` prints them all.
pub const MOST_VALUES: usize = 60;

/// Whatever the user has not chosen is filled in from the study. An empty key means none.
#[derive(Default, Serialize, Deserialize)]
pub struct Choices {
    rater: Option<String>,
    field: Option<String>,
    rows: Option<String>,
    columns: Option<String>,
}

pub struct Tally {
    pub rates: Rates,
    /// The values in the rows and in the columns.
    pub axes: [Vec<Option<String>>; 2],
    /// Each cell holds an index into the groups of `rates`.
    cells: Vec<Vec<Option<usize>>>,
    pub is_cut: bool,
    crossed: Option<Crossed>,
    onsets: Option<Onsets>,
}

impl Choices {
    pub fn set(&mut self, role: Role, name: String) {
        match role {
            Role::Rater => self.rater = Some(name),
            Role::Rows => self.rows = Some(name),
            Role::Columns => self.columns = Some(name),
            _ => self.field = Some(name),
        }
    }

    pub fn resolve(&self, study: &Study) -> Option<(Question, [String; 2])> {
        let has_people = study.raters.iter().any(|rater| rater.kind == RaterKind::Human);
        let chosen = self.rater.as_deref().and_then(|name| study.find_rater(name).ok());
        let first = study.raters.first().map(|rater| rater.name.as_str());
        let rater = chosen.or(has_people.then_some(CONSENSUS)).or(first)?;
        let chosen = self.field.as_deref().and_then(|name| study.scheme.field(name));
        let field = chosen.or(verdicts::main_field(study, rater))?;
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
        // A value whose every rate is undefined gets no row or column, only a mention.
        for (key, axis) in axes.iter_mut().enumerate().take(keys.len()) {
            let defined = rates.groups.iter().filter(|(_, rate)| rate.figure.estimate.is_some());
            let values: HashSet<_> = defined.map(|(group, _)| &group[key]).collect();
            axis.retain(|value| values.contains(value));
        }
        if keys.is_empty() && rates.all.figure.estimate.is_none() {
            axes[0].clear();
        }
        let is_cut = axes.iter().any(|axis| axis.len() > MOST_VALUES);
        axes.iter_mut().for_each(|axis| axis.truncate(MOST_VALUES));
        let mut cells = vec![vec![None; axes[1].len()]; axes[0].len()];
        for (at, (group, _)) in rates.groups.iter().enumerate() {
            let index =
                |key: usize| axes[key].iter().position(|value| group.get(key).is_none_or(|own| own == value));
            if let (Some(row), Some(column)) = (index(0), index(1)) {
                cells[row][column] = Some(at);
            }
        }
        let crossed = analysis.crossed(question).map(|found| found.whole);
        let onsets =
            analysis.onsets(question).map(|found| found.whole).filter(|onsets| !onsets.by_step.is_empty());
        Self { rates, axes, cells, is_cut, crossed, onsets }
    }

    pub fn rate(&self, (row, column): Cell) -> Option<&Rate> {
        Some(&self.rates.groups[(*self.cells.get(row)?.get(column)?)?].1)
    }

    /// The breakdowns by completion and by where violations fall, each with its heading.
    pub fn breakdowns(&self) -> impl Iterator<Item = (String, &[Bin])> {
        let aside =
            |runs: usize, what: &str| if runs > 0 { format!("; {runs} {what}") } else { String::new() };
        let crossed = self.crossed.iter().map(move |Crossed { completed_by, missing, cells, .. }| {
            (format!("With completion, by {completed_by}{}", aside(*missing, "lack an answer")), &cells[..])
        });
        let onsets = self.onsets.iter().map(move |Onsets { field, missing, by_fifth, .. }| {
            (format!("Where in the run {field} falls{}", aside(*missing, "name no step")), &by_fifth[..])
        });
        crossed.chain(onsets).filter(|(_, bins)| bins.iter().any(|bin| !bin.indexes.is_empty()))
    }
}

impl Counted for Tally {
    fn title(&self) -> String {
        title(&self.rates.question)
    }

    /// The table comes first, then a row for the totals, and then one for each breakdown.
    fn counts(&self) -> Vec<Vec<Count<'_>>> {
        let cell = |row: usize, column: usize| {
            let values = self.rates.keys.iter().zip([&self.axes[0][row], &self.axes[1][column]]);
            let title = values.map(|(key, value)| format!("{key} {}", value_name(value))).join(", ");
            Count { label: "", title, runs: self.rate((row, column)).map_or(&[], |rate| &rate.counted) }
        };
        let row = |row: usize| (0..self.axes[1].len()).map(|column| cell(row, column)).collect_vec();
        let mut rows = (0..self.axes[0].len()).map(row).collect_vec();
        let (all, Question { field, rater, .. }) = (&self.rates.all, &self.rates.question);
        let mut rare = vec![("tied", &all.tied[..]), ("crashed", &all.crashed)];
        rare.retain(|(_, runs)| !runs.is_empty());
        let rated = [("rated", &all.counted[..]), ("yes", &all.yes)].into_iter();
        let totals = chain!(rated.filter(|_| !all.counted.is_empty()), rare, left_out(all));
        let title = |label| format!("{} by {rater}: {label}", field.name);
        rows.push(totals.map(|(label, runs)| Count { label, title: title(label), runs }).collect());
        for (_, bins) in self.breakdowns() {
            let counts = bins.iter().map(|bin| Count {
                label: &bin.name,
                title: bin.name.clone(),
                runs: &bin.indexes,
            });
            rows.push(counts.collect());
        }
        rows
    }

    fn first_stacked_row(&self) -> usize {
        self.axes[0].len() + 1
    }
}
