//! A whole study as one document: every table of a paper, the disagreements, and the methods.

use std::collections::BTreeSet;

use anyhow::Result;

use super::document::{Document, Piece};
use super::sheet::{Cell, Sheet};
use super::{agreement, basis, breakdowns, cases, charts, leaderboard, rates};
use crate::model::{CONSENSUS, Field, FieldKind, Hash64, RaterKind, Study};
use crate::stats::RESAMPLES;
use crate::text;
use crate::workspace::{self, Leaderboard, Method, Question, Workspace};

/// More groups than this make a chart that nobody can read.
const MOST_CHARTED: usize = 60;
/// These join the main figures in the first table.
const SHOWN_FIRST: [&str; 3] = ["precision", "recall", "macro_f1"];

pub struct Contents<'a> {
    pub workspace: &'a Workspace,
    pub places: &'a [usize],
    pub reference: &'a str,
    pub fields: Vec<&'a Field>,
    pub keys: &'a [String],
    pub method: &'a Method,
    pub most_cases: usize,
    /// The workspace and the selection in words, and the command that writes this again.
    pub scope: &'a str,
    pub command: &'a str,
}

impl Contents<'_> {
    fn study(&self) -> &Study {
        &self.workspace.study
    }

    fn answers(&self, rater: &str, field: &Field) -> bool {
        let has_answer = |place: &usize| {
            self.study().runs[*place]
                .label(rater)
                .is_some_and(|label| label.answers.contains_key(&field.name))
        };
        self.places.iter().any(has_answer)
    }

    fn judges(&self, field: &Field) -> Vec<&str> {
        let mut judges = workspace::contenders(self.study(), self.reference);
        judges.retain(|judge| self.answers(judge, field));
        judges
    }

    pub fn document(&self) -> Result<Document> {
        let board = |field: &&Field| {
            let judges = if self.answers(self.reference, field) { self.judges(field) } else { Vec::new() };
            workspace::leaderboard(self.study(), self.places, self.reference, &judges, field, self.method)
        };
        let boards: Vec<Leaderboard> = self.fields.iter().map(board).collect();
        let mut pieces = self.overview();
        for (field, board) in self.fields.iter().zip(&boards) {
            section(&mut pieces, format!("Agreement on {}", field.name), self.agreement(field, board));
        }
        for field in &self.fields {
            section(&mut pieces, format!("Rates of {}", field.name), self.rates(field));
        }
        section(&mut pieces, "Disagreements".into(), self.disagreements(&boards)?);
        section(&mut pieces, "Methods".into(), self.methods());
        Ok(Document { title: "Stepsight report".into(), pieces })
    }

    fn overview(&self) -> Vec<Piece> {
        let runs = || self.places.iter().map(|place| &self.study().runs[*place]);
        let tasks: BTreeSet<&str> = runs().map(|run| run.summary.task_id.as_str()).collect();
        let crashed = runs().filter(|run| run.summary.crash.is_some()).count();
        let size = format!(
            "{} of {}; {crashed} crashed",
            text::count(self.places.len(), "run"),
            text::count(tasks.len(), "task")
        );
        let row = |rater: &crate::model::Rater| {
            let labels = || runs().filter_map(|run| run.label(&rater.name));
            let counts = [labels().count(), labels().filter(|label| label.blind).count()].map(Cell::Count);
            labels()
                .next()
                .map(|_| [(&rater.name).into(), rater.kind.name().into()].into_iter().chain(counts).collect())
        };
        let panels = basis::panels(self.study(), self.study().panels.iter().map(|panel| panel.name.as_str()));
        let raters = Sheet::new("Raters", ["rater", "kind", "runs", "blind"])
            .with(self.study().raters.iter().filter_map(row), panels);
        vec![
            Piece::Text(format!("{}: {size}. Brackets hold 95% intervals.", self.scope)),
            Piece::Sheet(raters),
        ]
    }

    fn agreement(&self, field: &Field, board: &Leaderboard) -> Vec<Piece> {
        let mut pieces = Vec::new();
        if let Some(best) = board.rows.first() {
            let figure = |row: &workspace::Agreement| {
                (row.candidate.clone(), row.headline().and_then(|best| best.estimate))
            };
            let mut rows: Vec<_> = board.rows.iter().map(figure).collect();
            let people = board
                .ceiling
                .iter()
                .flat_map(|ceiling| &ceiling.measures)
                .find(|measure| measure.key == "f1");
            rows.extend(people.map(|f1| ("people among themselves".to_owned(), f1.estimate)));
            let name = best.headline().map_or("", |measure| measure.name);
            pieces
                .push(Piece::Chart(charts::intervals(&format!("{name}, against {}", self.reference), &rows)));
            pieces.push(Piece::Sheet(leaderboard::sheet(board, &SHOWN_FIRST)));
            pieces.push(Piece::Sheet(leaderboard::other_figures(board, &SHOWN_FIRST)));
            pieces.extend(board.rows.iter().filter_map(agreement::per_class).map(Piece::Sheet));
        }
        if field.kind == FieldKind::YesNo && board.rows.len() > 1 {
            // In the order of `agree --paired`, so that both draw the same resamples.
            let judges = self.judges(field);
            let pairs =
                workspace::paired(self.study(), self.places, self.reference, &judges, field, self.method);
            pieces.push(Piece::Sheet(leaderboard::paired_sheet(&pairs, &field.name, self.reference)));
        }
        let people =
            board.ceiling.iter().flat_map(|ceiling| leaderboard::among_sheets(&[("all".into(), ceiling)]));
        pieces.extend(people.map(Piece::Sheet));
        pieces.retain(|piece| !matches!(piece, Piece::Sheet(sheet) if sheet.columns.len() < 2));
        pieces
    }

    /// Each rater's rates, and the breakdowns of the one that rated most runs.
    fn rates(&self, field: &Field) -> Vec<Piece> {
        let (study, places) = (self.study(), self.places);
        let checks = study
            .raters
            .iter()
            .filter(|rater| rater.kind == RaterKind::Environment && rater.name != self.reference);
        let mut raters: Vec<&str> =
            [self.reference].into_iter().chain(checks.map(|rater| rater.name.as_str())).collect();
        raters.retain(|rater| self.answers(rater, field));
        let judges = self.judges(field);
        raters.extend(&judges);
        raters.retain(|_| matches!(field.kind, FieldKind::YesNo | FieldKind::Score | FieldKind::Number));
        let measure = |rater: &&str| {
            let mut question = Question { method: self.method.clone(), ..Question::new(rater, field) };
            let lacks_truth = |place: &usize| study.runs[*place].label(self.reference).is_none();
            let can_correct =
                field.kind == FieldKind::YesNo && raters[0] == self.reference && judges.contains(rater);
            question.correct_with =
                (can_correct && places.iter().any(lacks_truth)).then(|| self.reference.to_owned());
            let mut rates = workspace::rates(study, places, &question, self.keys);
            // The row for all runs still counts the unrated ones.
            rates.groups.retain(|(_, rate)| !rate.counted.is_empty());
            rates
        };
        let all: Vec<workspace::Rates> = raters.iter().map(measure).collect();
        let Some(widest) = all.iter().rev().max_by_key(|rates| rates.all.counted.len()) else {
            return Vec::new();
        };
        let overall: Vec<_> =
            all.iter().map(|rates| (rates.question.rater.clone(), rates.all.estimate)).collect();
        let mut pieces =
            vec![Piece::Chart(charts::intervals(&format!("{}, by each rater", field.name), &overall))];
        for rates in &all {
            pieces.push(Piece::Sheet(rates::sheet(rates)));
            if self.keys.len() == 2 && (0..2).all(|key| rates.axis(key).len() <= MOST_CHARTED) {
                pieces.push(Piece::Chart(charts::heat_map(rates)));
            }
        }
        let question = &widest.question;
        let mut sheets = Vec::from_iter(
            workspace::rules(study, places, question, &[])
                .map(|(rules, note)| breakdowns::rules_sheet(&rules, note)),
        );
        sheets.extend(
            workspace::crossed(study, places, question)
                .map(|crossed| breakdowns::crossed_sheet(&crossed, &field.name)),
        );
        let onsets = workspace::onsets(study, places, question).filter(|onsets| !onsets.by_step.is_empty());
        sheets.extend(onsets.map(|onsets| breakdowns::onsets_sheet(&onsets)));
        let of_group = |(_, rate): &(_, workspace::Rate)| {
            workspace::trials(study, &rate.counted, question, &widest.basis)
        };
        let trials: Vec<_> =
            widest.groups.iter().filter(|_| field.kind == FieldKind::YesNo).map(of_group).collect();
        sheets.extend(
            trials.iter().any(|trials| trials.len() > 1).then(|| breakdowns::trials_sheet(widest, &trials)),
        );
        pieces.extend(sheets.into_iter().map(Piece::Sheet));
        pieces
    }

    /// On the first field that was compared, those first on which most judges differ from the reference.
    fn disagreements(&self, boards: &[Leaderboard]) -> Result<Vec<Piece>> {
        let Some(board) = boards.iter().find(|board| !board.rows.is_empty()) else { return Ok(Vec::new()) };
        let field = &board.rows[0].field;
        let mut places: Vec<usize> =
            board.rows.iter().flat_map(|row| row.disagreements.iter().copied()).collect();
        places.sort_unstable();
        let mut runs: Vec<&[usize]> = places.chunk_by(|a, b| a == b).collect();
        runs.sort_by_key(|same| std::cmp::Reverse(same.len()));
        let mut summary = format!(
            "On {}, some rater differs from {} in {}.",
            field.name,
            self.reference,
            text::count(runs.len(), "run")
        );
        if runs.len() > self.most_cases {
            summary += &format!(
                " These are the {} on which most differ; --disagreements N shows more.",
                self.most_cases
            );
        }
        let raters: Vec<&str> =
            [self.reference].into_iter().chain(board.rows.iter().map(|row| row.candidate.as_str())).collect();
        let cases = runs
            .iter()
            .take(self.most_cases)
            .map(|same| cases::case(self.workspace, same[0], &raters, field));
        [Ok(Piece::Text(summary))].into_iter().chain(cases).collect()
    }

    /// The same on any machine that has the same runs and answers, in whatever order they came.
    fn digest(&self) -> Hash64 {
        let mut lines = Vec::new();
        for run in self.places.iter().map(|place| &self.study().runs[*place]) {
            lines.push(run.summary.id.to_string());
            for label in &run.labels {
                let line = |(field, answer)| format!("{} {} {field} {answer}", run.summary.id, label.rater);
                lines.extend(label.answers.iter().map(line));
            }
        }
        lines.sort_unstable();
        Hash64::of_bytes(lines.join("\n").as_bytes())
    }

    fn methods(&self) -> Vec<Piece> {
        let truth = match self.reference {
            CONSENSUS => {
                "the consensus: the adjudicated answer, else the people's majority, with ties left out"
            }
            rater => rater,
        };
        let failed = if self.method.count_failed {
            "count as having found nothing"
        } else {
            "are left out and counted"
        };
        let methods = format!(
            "Figures were computed with Stepsight {} under the scheme {}. The reference is {truth}. Yes is the positive \
             class. Unlabelled and unsure runs are left out and counted; failed judge calls {failed}; crashed runs with an \
             answer stay in. Intervals are 95%. Where no task repeats and no weights apply, shares have Wilson's interval, \
             which also gives that of F1. Every other interval is from a Bayesian bootstrap over tasks with Jeffreys' prior \
             ({RESAMPLES} resamples, seed {}). Labels from a stratified queue are weighted by the inverse of their chance of \
             being drawn. Corrected rates use prediction-powered inference (PPI++). Judges are compared by McNemar's exact \
             test with Holm's adjustment, and people among themselves by Krippendorff's alpha.",
            env!("CARGO_PKG_VERSION"),
            self.study().scheme.name,
            self.method.seed
        );
        let again = format!(
            "To recompute: {} (the digest of the selected runs and their labels is {}).",
            self.command,
            self.digest()
        );
        let queue = |queue: &std::sync::Arc<crate::model::Queue>| {
            let counts = [queue.runs.len(), queue.population.values().sum()].map(Cell::Count);
            let words = [&queue.name, &queue.method, &queue.query, &queue.seed.to_string()].map(Cell::from);
            words.into_iter().chain(counts).collect()
        };
        let queues = Sheet::new("Queues", ["queue", "method", "query", "seed", "drawn", "of"])
            .with(self.study().queues.iter().map(queue), []);
        let queues = (!queues.rows.is_empty()).then_some(Piece::Sheet(queues));
        [Piece::Text(methods), Piece::Text(again)].into_iter().chain(queues).collect()
    }
}

fn section(pieces: &mut Vec<Piece>, heading: String, content: Vec<Piece>) {
    pieces.extend((!content.is_empty()).then_some(Piece::Heading(heading)));
    pieces.extend(content);
}
