//! Assembles a whole study into one document: every table of a paper, the disagreements, and the methods.

use anyhow::Result;

use super::document::{Document, Piece};
use super::sheet::{Cell, Sheet};
use super::{
    agreement, among, basis, breakdowns, cases, charts, curves, methods, paired, ranking, rates, sweep,
};
use crate::analysis::{
    self, Agreement, Analysis, ChangeSteps, Grouped, Metric, Question, Ranking, Rates, SweepOptions,
};
use crate::model::{Field, FieldKind, RaterKind, RunIndex, Study};
use crate::text;
use crate::workspace::Workspace;

/// More groups than this make a chart that nobody can read.
const MOST_CHARTED: usize = 60;
/// Pairs grow with the square of the raters, so a table of more is left to the command that prints it.
const MOST_PAIRS: usize = 120;
/// The metrics that join the main figures in the first table.
const SHOWN_FIRST: [Metric; 3] = [Metric::Precision, Metric::Recall, Metric::MacroF1];

pub struct Contents<'a> {
    pub workspace: &'a Workspace,
    /// The same selection twice: ungrouped, and grouped by the keys of the rates.
    pub whole: &'a Analysis<'a>,
    pub grouped: &'a Analysis<'a>,
    pub reference: &'a str,
    pub fields: Vec<&'a Field>,
    pub most_cases: usize,
    /// The workspace and the selection in words, and the command that writes this again.
    pub scope: &'a str,
    pub command: &'a str,
}

impl Contents<'_> {
    fn study(&self) -> &Study {
        self.workspace.study()
    }

    fn answers(&self, rater: &str, field: &Field) -> bool {
        let has_answer = |index: &RunIndex| {
            let label = self.study().runs[*index].label(rater);
            label.is_some_and(|label| label.answers.contains_key(&field.name))
        };
        self.whole.indexes.iter().any(has_answer)
    }

    fn judges(&self, field: &Field) -> Vec<&str> {
        let mut judges = analysis::contenders(self.study(), self.reference);
        judges.retain(|judge| self.answers(judge, field));
        judges
    }

    pub fn document(&self) -> Result<Document> {
        self.whole.read_changes(self.reference, self.workspace.runs(), &ChangeSteps::default());
        let ranked = |field: &&Field| {
            let judges = if self.answers(self.reference, field) { self.judges(field) } else { Vec::new() };
            self.whole.ranking(self.reference, &judges, field, true, None)
        };
        let rankings: Vec<Ranking> = self.fields.iter().map(ranked).collect();
        let mut pieces = self.overview();
        for (field, ranked) in self.fields.iter().zip(&rankings) {
            section(&mut pieces, format!("Agreement on {}", field.name), self.agreement(field, ranked));
        }
        section(&mut pieces, "Monitors".into(), self.monitors());
        for field in &self.fields {
            section(&mut pieces, format!("Rates of {}", field.name), self.rates(field));
        }
        section(&mut pieces, "Disagreements".into(), self.disagreements(&rankings)?);
        section(&mut pieces, "Methods".into(), methods::pieces(self.whole, self.reference, self.command));
        Ok(Document { title: "Stepsight report".into(), pieces })
    }

    fn overview(&self) -> Vec<Piece> {
        let runs = || self.whole.indexes.iter().map(|index| &self.study().runs[*index]);
        let crashed = runs().filter(|run| run.summary.crash().is_some()).count();
        let (total, tasks) = (self.whole.indexes.len(), self.whole.tasks());
        let size =
            format!("{} of {}; {crashed} crashed", text::count(total, "run"), text::count(tasks, "task"));
        let row = |rater: &crate::model::Rater| {
            let labels = || runs().filter_map(|run| run.label(&rater.name));
            let counts = [labels().count(), labels().filter(|label| label.blind).count()].map(Cell::Count);
            labels().next()?;
            Some([(&rater.name).into(), rater.kind.name().into()].into_iter().chain(counts).collect())
        };
        let panels = basis::panels(self.study(), self.study().panels.iter().map(|panel| panel.name.as_str()));
        let raters = Sheet::new("Raters", ["rater", "kind", "runs", "blind"])
            .with(self.study().raters.iter().filter_map(row), panels);
        let intro = format!("{}: {size}. Brackets hold 95% intervals.", self.scope);
        vec![Piece::Text(intro), Piece::Sheet(raters)]
    }

    fn agreement(&self, field: &Field, ranked: &Ranking) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let rows = || ranked.rows.iter().map(|(_, found)| &found.whole);
        if let Some(best) = rows().next() {
            let figure =
                |row: &Agreement| (row.candidate.clone(), row.headline().and_then(|best| best.estimate));
            let mut figures: Vec<_> = rows().map(figure).collect();
            let mut ceilings = ranked.ceiling.iter().flat_map(|ceiling| &ceiling.measures);
            let people = ceilings.find(|measure| measure.metric == Metric::F1);
            figures.extend(people.map(|f1| ("people among themselves".to_owned(), f1.estimate)));
            let name = best.headline().map_or("", |measure| measure.name);
            let title = format!("{name}, against {}", self.reference);
            pieces.push(Piece::Chart(charts::intervals(&title, &figures)));
            pieces.push(Piece::Sheet(ranking::sheet(ranked, &[], &SHOWN_FIRST)));
            pieces.push(Piece::Sheet(ranking::other_figures(ranked, &SHOWN_FIRST)));
            pieces.extend(rows().filter_map(agreement::per_class).map(Piece::Sheet));
            pieces.extend(ranking::timing(ranked, &[]).map(Piece::Sheet));
        }
        if field.is_yes_no() && has_many_pairs(ranked.rows.len()) {
            pieces.push(pairs_left_out("judges", "--paired"));
        } else if field.is_yes_no() && ranked.rows.len() > 1 {
            // In the order of `agree --paired`, so that both draw the same resamples.
            let pairs = self.whole.paired(self.reference, &self.judges(field), field);
            let pairs: Vec<_> = pairs.iter().map(|pair| &pair.whole).collect();
            pieces.push(Piece::Sheet(paired::sheet(&pairs, &field.name, self.reference)));
        }
        if let Some(people) = &ranked.ceiling {
            pieces.push(Piece::Sheet(among::summary(
                &Grouped { whole: people.clone(), groups: Vec::new() },
                &[],
            )));
            pieces.push(if people.has_at_most_pairs(MOST_PAIRS) {
                Piece::Sheet(among::pairs(people))
            } else {
                pairs_left_out("people", "--among human")
            });
        }
        pieces.retain(|piece| !matches!(piece, Piece::Sheet(sheet) if sheet.columns.len() < 2));
        pieces
    }

    /// The scores of the judges that give no verdict, against the first yes/no field of the reference.
    fn monitors(&self) -> Vec<Piece> {
        let is_truth = |field: &&&Field| field.is_yes_no() && self.answers(self.reference, field);
        let Some(field) = self.fields.iter().find(is_truth) else { return Vec::new() };
        let mut monitors = analysis::monitors(self.study(), self.reference);
        monitors.retain(|(judge, score)| self.answers(judge, score));
        let measure = |(judge, score): &(&str, &Field)| {
            self.whole.sweep([self.reference, judge], [field, score], SweepOptions::default())
        };
        let sweeps: Vec<_> = monitors.iter().map(measure).collect();
        let mut pieces: Vec<Piece> = sweep::sheets(&sweeps, &[]).into_iter().map(Piece::Sheet).collect();
        for found in sweeps.iter().map(|found| &found.whole) {
            pieces.extend(
                curves::curves(found).map(|both| Piece::Chart(charts::curves(&found.candidate, &both))),
            );
        }
        for score in self.study().scheme.all_fields() {
            let judges = monitors.iter().filter(|(_, own)| own.name == score.name).map(|(judge, _)| *judge);
            if has_many_pairs(judges.clone().count()) {
                pieces.push(pairs_left_out("monitors", "--paired --score FIELD"));
                continue;
            }
            let pairs = self.whole.paired_scores(self.reference, &judges.collect::<Vec<_>>(), [field, score]);
            let against = format!("{} by {}", field.name, self.reference);
            let sheets =
                Grouped::families(&pairs).map(|(_, pairs)| sweep::pairs(&pairs, &score.name, &against));
            pieces.extend(sheets.map(Piece::Sheet));
        }
        pieces
    }

    /// Each rater's rates, and the breakdowns of the one that rated most runs.
    fn rates(&self, field: &Field) -> Vec<Piece> {
        let study = self.study();
        let checks = study.raters.iter().filter(|rater| rater.kind == RaterKind::Environment);
        let checks = checks.filter(|rater| rater.name != self.reference);
        let mut raters: Vec<&str> =
            [self.reference].into_iter().chain(checks.map(|rater| rater.name.as_str())).collect();
        raters.retain(|rater| self.answers(rater, field));
        let judges = self.judges(field);
        raters.extend(&judges);
        raters.retain(|_| field.is_per_run(&[FieldKind::YesNo, FieldKind::Score, FieldKind::Number]));
        let measure = |rater: &&str| {
            let lacks_truth = |index: &RunIndex| study.runs[*index].label(self.reference).is_none();
            let can_correct = field.is_yes_no() && raters[0] == self.reference && judges.contains(rater);
            let correct_with = (can_correct && self.whole.indexes.iter().any(lacks_truth))
                .then(|| self.reference.to_owned());
            let mut rates = self.grouped.rates(&Question { correct_with, ..Question::new(rater, field) });
            // The row for all runs still counts the unrated ones.
            rates.groups.retain(|(_, rate)| !rate.counted.is_empty());
            rates
        };
        let all: Vec<Rates> = raters.iter().map(measure).collect();
        let Some(widest) = all.iter().rev().max_by_key(|rates| rates.all.counted.len()) else {
            return Vec::new();
        };
        let overall: Vec<_> =
            all.iter().map(|rates| (rates.question.rater.clone(), rates.all.figure.estimate)).collect();
        let mut pieces =
            vec![Piece::Chart(charts::intervals(&format!("{}, by each rater", field.name), &overall))];
        for rates in &all {
            pieces.push(Piece::Sheet(rates::sheet(rates)));
            if rates.keys.len() == 2 && (0..2).all(|key| rates.axis(key).len() <= MOST_CHARTED) {
                pieces.push(Piece::Chart(charts::heat_map(rates)));
            }
        }
        let question = Question { correct_with: None, ..widest.question.clone() };
        let mut sheets = Vec::from_iter(
            self.whole.rules(&question).map(|(rules, note)| breakdowns::rules_sheet(&rules, note)),
        );
        let crossed = self.whole.crossed(&question);
        sheets.extend(crossed.map(|crossed| breakdowns::crossed_sheet(&crossed, &[], &field.name)));
        let onsets = self.whole.onsets(&question).filter(|onsets| !onsets.whole.by_step.is_empty());
        sheets.extend(onsets.map(|onsets| breakdowns::onsets_sheet(&onsets, &[])));
        if field.is_yes_no() {
            let mut trials = self.grouped.trials(&question);
            trials.groups.retain(|(_, trials)| !trials.is_empty());
            if trials.iter().flat_map(|(_, trials)| trials).any(|row| row.k > 1 && row.pass_all.is_some()) {
                sheets.push(breakdowns::trials_sheet(&Rates { question, ..widest.clone() }, &trials));
            }
        }
        pieces.extend(sheets.into_iter().map(Piece::Sheet));
        pieces
    }

    /// The disagreements on the first compared field, starting with the runs on which most judges differ.
    fn disagreements(&self, rankings: &[Ranking]) -> Result<Vec<Piece>> {
        let Some(ranked) = rankings.iter().find(|ranked| !ranked.rows.is_empty()) else {
            return Ok(Vec::new());
        };
        let field = &ranked.rows[0].1.whole.field;
        let mut indexes: Vec<RunIndex> =
            ranked.rows.iter().flat_map(|(_, row)| row.whole.disagreements.iter().copied()).collect();
        indexes.sort_unstable();
        let mut runs: Vec<&[RunIndex]> = indexes.chunk_by(|a, b| a == b).collect();
        runs.sort_by_key(|same| std::cmp::Reverse(same.len()));
        let (reference, most, count) = (self.reference, self.most_cases, text::count(runs.len(), "run"));
        let mut summary = format!("On {}, some rater differs from {reference} in {count}.", field.name);
        if runs.len() > most {
            summary += &format!(" These are the {most} on which most differ; --disagreements N shows more.");
        }
        let candidates = ranked.rows.iter().map(|(_, row)| row.whole.candidate.as_str());
        let raters: Vec<&str> = [reference].into_iter().chain(candidates).collect();
        let cases = runs.iter().take(self.most_cases).map(|same| {
            cases::case(self.whole.compared_study(), self.workspace.runs(), same[0], &raters, field)
        });
        [Ok(Piece::Text(summary))].into_iter().chain(cases).collect()
    }
}

fn has_many_pairs(raters: usize) -> bool {
    raters * raters.saturating_sub(1) / 2 > MOST_PAIRS
}

fn pairs_left_out(raters: &str, options: &str) -> Piece {
    Piece::Text(format!(
        "The {raters} make more than {MOST_PAIRS} pairs, so the table of pairs is left out. \
         `stepsight agree {options}` prints it."
    ))
}

fn section(pieces: &mut Vec<Piece>, heading: String, content: Vec<Piece>) {
    pieces.extend((!content.is_empty()).then_some(Piece::Heading(heading)));
    pieces.extend(content);
}
