//! Works out whom to compare, and the figures of their comparison.

use super::monitor;
use crate::analysis::{
    self, Abstention, Agreement, Analysis, ChangeSteps, Figures, Measure, Ranking, Sweep, SweepOptions,
    USUAL_MARGIN,
};
use crate::report::agreement::{class_name, left_out, size};
use crate::tui::board::{Count, Counted};
use crate::tui::prelude::*;
use crate::workspace::Runs;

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
        let usual = Some(analysis::usual_reference(study)).filter(|usual| has_people || *usual != CONSENSUS);
        let reference = known(&self.reference).or(usual).unwrap_or(first);
        let is_monitor = |rater: &str| analysis::monitor_score(study, reference, rater).is_some();
        let others = study.raters.iter().filter(|rater| rater.name != reference && study.raters.len() > 1);
        let likeliest = others.min_by_key(|rater| {
            let shares_nothing = study.shared_fields(&[reference, &rater.name]).is_empty();
            (
                shares_nothing && !is_monitor(&rater.name),
                rater.kind == RaterKind::Human,
                shares_nothing,
                study.newer_version(&rater.name).is_some(),
            )
        });
        let candidate = known(&self.candidate).or(likeliest.map(|rater| rater.name.as_str()))?;
        let chosen = self.field.as_deref().and_then(|name| study.scheme.field(name));
        let shared = study.shared_fields(&[reference, candidate]).first().copied();
        let truth = study.shared_fields(&[reference]).into_iter().find(|field| field.is_yes_no());
        let field =
            chosen.or(shared).or(truth.filter(|_| is_monitor(candidate))).or(study.scheme.fields.first())?;
        Some(([reference, candidate].map(str::to_owned), field.clone()))
    }
}

pub struct Comparison {
    pub main: Agreement,
    /// Compares the step that the main field leads to, where both raters name such steps.
    pub steps: Option<Agreement>,
    pub judges: Ranking,
    /// Every monitor's score against the field, if that is a yes/no field.
    pub monitors: Vec<Sweep>,
    /// What was read from traces, which the next comparison need not read again.
    pub changes: ChangeSteps,
}

impl Comparison {
    pub fn new(
        analysis: &Analysis<'_>,
        raters: [&str; 2],
        field: &Field,
        (runs, known): (&Runs, &ChangeSteps),
    ) -> Self {
        let study = analysis.study;
        let mut judges = analysis::contenders(study, raters[0]);
        judges.retain(|judge| study.shared_fields(&[judge]).iter().any(|own| own.name == field.name));
        let on =
            |field: &Field| analysis.agreement(raters, field, Abstention::LeftOut, Some(USUAL_MARGIN)).whole;
        let follows =
            |other: &&Field| other.kind == FieldKind::Step && other.parent.as_ref() == Some(&field.name);
        let changes = analysis.read_changes(raters[0], runs, known).clone();
        let sweep = |(judge, score): (&str, &Field)| {
            let brief = SweepOptions { false_alarms: &[], budgets: &[], ..SweepOptions::default() };
            let options = if judge == raters[1] { SweepOptions::default() } else { brief };
            analysis.sweep([raters[0], judge], [field, score], options).whole
        };
        let own = analysis::monitor_score(study, raters[0], raters[1]).map(|score| (raters[1], score));
        let monitors = chain(own, analysis::monitors(study, raters[0])).unique_by(|(judge, _)| *judge);
        let mut comparison = Self {
            judges: analysis.ranking(raters[0], &judges, field, true, None),
            main: on(field),
            steps: study.shared_fields(&raters).into_iter().find(follows).map(on),
            monitors: if field.is_yes_no() { monitors.map(sweep).collect() } else { Vec::new() },
            changes,
        };
        // A monitor's disagreements are its misses and false alarms at the most lenient rate.
        if let Some(at) = comparison.monitor().and_then(|sweep| sweep.at_false_alarms.last()) {
            comparison.main.disagreements = at.cells[1..3].iter().flatten().copied().sorted().collect();
        }
        comparison
    }

    /// The candidate's figures as a monitor, if it has no verdicts to compare.
    pub fn monitor(&self) -> Option<&Sweep> {
        self.monitors.iter().find(|sweep| sweep.candidate == self.main.candidate && self.main.n() == 0)
    }

    /// The figure by which a judge or a monitor is listed.
    pub fn headline(&self, rater: &str) -> Option<&Measure> {
        let judge = self.judges.rows.iter().map(|(_, found)| &found.whole).find(|row| row.candidate == rater);
        let monitor = self.monitors.iter().find(|sweep| sweep.candidate == rater);
        judge.and_then(Agreement::headline).or(monitor.map(|sweep| &sweep.auc))
    }

    /// A matrix that counts nothing is not shown.
    pub fn matrix_rows(&self) -> usize {
        if self.main.n() > 0 { self.main.cells.len() } else { 0 }
    }
}

impl Counted for Comparison {
    fn title(&self) -> String {
        self.monitor()
            .map_or_else(|| size(&self.main), |sweep| format!("n = {}", text::count(sweep.n, "run")))
    }

    /// The matrix comes first, then a row of disagreements and what was left out, and then one for steps.
    fn counts(&self) -> Vec<Vec<Count<'_>>> {
        if let Some(sweep) = self.monitor() {
            return monitor::counts(sweep);
        }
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
            && steps.timing[..3].iter().any(|timed| !timed.runs.is_empty())
        {
            rows.push(monitor::timing_counts(&steps.timing, &field.name));
        }
        rows
    }
}
