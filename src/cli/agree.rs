//! Runs `stepsight agree`, which measures raters against a reference, in pairs, or among themselves.

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::to_value;

use super::agree_scores::{self, Against, Scoring};
use super::figures::{Comparing, Form, Printing, Results, Selection, share};
use super::json::agreement::{self as json, Asked, Ranked};
use super::json::figures::WithRows;
use super::shared::{Outcome, Shared};
use crate::analysis::{self, Abstention, Agreement, Analysis, ChangeSteps, Grouped, Ranking, USUAL_MARGIN};
use crate::config::Tone;
use crate::error::Error;
use crate::labels::Missing;
use crate::model::{Field, FieldKind, Per, RaterKind, Study};
use crate::report::basis::panels;
use crate::report::rates::suffix;
use crate::report::{Block, agreement as words, among, numbers, paired, ranking};
use crate::workspace::Runs;

#[derive(Args)]
#[command(after_help = "Examples:
  stepsight agree                                  every judge against the people, best first
  stepsight agree human gpt-5.2 --field has_error --by model
  stepsight agree consensus 'any(judge-a,judge-b)' --field unsafe --gate 'f1.low>=0.7'
  stepsight agree consensus monitor --false-alarms 1%
  stepsight agree --among human --field unsafe
  stepsight agree --paired --field unsafe")]
pub struct Agree {
    /// The rater taken as the truth [default: consensus, the humans' majority]
    reference: Option<String>,
    /// The raters that are measured; a panel is written all(A,B), any(A,B), majority(A,B,C) or at-least(2,A,B,C), and a score with a threshold 'A>=70' [default: every judge]
    #[arg(value_name = "CANDIDATE")]
    candidates: Vec<String>,
    /// [default: every field that both have answered]
    #[arg(long, value_name = "FIELD")]
    field: Option<String>,
    /// Also for each value of these keys: model, format, framework, task_id or meta keys
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    by: Vec<String>,
    /// Agreement among all raters of a kind, such as human, on the runs that two or more rated
    #[arg(long, value_name = "KIND", conflicts_with_all = ["reference", "paired", "score", "count_failed"])]
    among: Option<RaterKind>,
    /// Compare the candidates in pairs: the difference in F1, or with --score in AUC, and a test of it
    #[arg(long)]
    paired: bool,
    /// Measure this score of the candidates against the reference's yes or no; a score for each step counts by its highest
    #[arg(long, value_name = "FIELD")]
    score: Option<String>,
    /// Measure each judge on the runs that it answered, in place of ranking them on the same runs
    #[arg(long, conflicts_with_all = ["among", "paired", "score"])]
    own_runs: bool,
    /// Plan the labels that would bring F1's interval to this much on either side
    #[arg(long, value_name = "WIDTH", default_value_t = USUAL_MARGIN, value_parser = margin)]
    margin: f64,
    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    comparing: Comparing,
    #[command(flatten)]
    printing: Printing,
}

impl Agree {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut selected = self.selection.open(shared)?;
        let reference = selected.reference(self.reference.as_deref())?;
        let named: Vec<String> =
            self.candidates.iter().map(|typed| selected.rater(typed)).collect::<Result<_>>()?;
        self.comparing.apply(&mut selected.method);
        let analysis = selected.analysis(&self.by)?;
        let study = analysis.study;
        if named.is_empty()
            && study.raters.iter().any(|rater| rater.name == reference && rater.kind == RaterKind::Judge)
        {
            super::output::tell(format_args!(
                "note: {reference} is taken as the truth here; `agree consensus {reference}` scores it"
            ));
        }
        if let (Some(field), None) = (&self.field, self.among) {
            let is_scored = |rater: &&String| {
                self.score.is_some() || analysis::monitor_score(study, &reference, rater).is_some()
            };
            for rater in named.iter().filter(|rater| !is_scored(rater)).chain([&reference]) {
                super::figures::warn_if_unanswered(study, rater, field);
            }
        }
        let mut results = Results::default();
        match self.among {
            Some(kind) => self.among(kind, &analysis, &mut results)?,
            None => {
                let (form, runs) = (self.printing.form(shared), selected.workspace.runs());
                self.against(&reference, &named, form, (&analysis, runs), &mut results)?
            }
        }
        self.printing.finish(shared, &selected, results)
    }

    fn fields<'a>(&self, study: &'a Study, answered: Vec<&'a Field>) -> Result<Vec<&'a Field>> {
        let Some(name) = &self.field else { return Ok(answered) };
        let field = study.scheme.find_field(name)?;
        let message = format!("`{}` is free text, so there is no agreement to measure", field.name);
        ensure!(field.is_measurable(), Error::usage(message, "give another --field"));
        Ok(vec![field])
    }

    fn among(&self, kind: RaterKind, analysis: &Analysis<'_>, results: &mut Results) -> Result<()> {
        let study = analysis.study;
        let raters = || study.raters.iter().filter(|rater| rater.kind == kind);
        let answering = |field: &Field| raters().filter(|rater| rater.fields.contains(&field.name)).count();
        let shared = study.scheme.all_fields().filter(|field| field.is_measurable() && answering(field) > 1);
        let fields = self.fields(study, shared.collect())?;
        let message = format!("no two {} raters have answered the same field", kind.name());
        ensure!(!fields.is_empty(), Error::usage(message, "`stepsight raters` lists their fields"));
        for field in fields {
            let found = analysis.among(kind, field);

            results.sheets.extend(among::sheets(&found, &self.by));
            let pairs = json::rater_pairs(&found.whole);
            results.objects.push(to_value(WithRows::new(pairs, &found, &self.by, json::among))?);
        }
        Ok(())
    }

    fn against(
        &self,
        reference: &str,
        named: &[String],
        form: Form,
        (analysis, runs): (&Analysis<'_>, &Runs),
        results: &mut Results,
    ) -> Result<()> {
        let study = analysis.study;
        let candidates = match named {
            [] => analysis::contenders(study, reference),
            named => named.iter().map(String::as_str).collect(),
        };
        let hint = "import verdicts, or name two raters (`stepsight raters` lists them)";
        ensure!(!candidates.is_empty(), Error::not_found("there is no judge here", hint));
        let score = self.score.as_ref().map(|name| study.scheme.find_field(name)).transpose()?;
        let needs_yes_no = self.paired || score.is_some();
        let mut fields = self.fields(study, study.shared_fields(&[reference]))?;
        fields.retain(|field| !needs_yes_no || field.is_yes_no());
        ensure!(
            !needs_yes_no || !fields.is_empty(),
            "--paired and --score need a yes/no field that `{reference}` has answered"
        );
        let monitors = self.scored(study, reference, &candidates, score)?;
        let truth = fields.iter().copied().find(|field| field.is_yes_no());
        for field in fields.into_iter().filter(|_| score.is_none()) {
            let is_measured = |candidate: &&str| {
                let is_monitor = truth.is_some() && monitors.iter().any(|(name, _)| name == candidate);
                has_answered(study, candidate, field) || (self.field.is_some() && !is_monitor)
            };
            let judges: Vec<&str> = candidates.iter().copied().filter(is_measured).collect();
            if judges.is_empty() {
                continue;
            } else if self.paired {
                self.pair(reference, &judges, field, analysis, results)?;
                continue;
            } else if field.kind == FieldKind::Step {
                analysis.read_changes(reference, runs, &ChangeSteps::default());
            }
            let ranking = analysis.ranking(reference, &judges, field, !self.own_runs, Some(self.margin));
            self.keep(&ranking, analysis, results)?;
            self.show(&ranking, form, results);
        }
        if let Some(field) = truth {
            self.scores(Against { analysis, reference, field }, &monitors, runs, results)?;
        }
        if results.objects.is_empty() {
            let message = "--paired needs two candidates that have answered the field";
            ensure!(!self.paired, Error::usage(message, "`stepsight raters` lists them"));
            let message = format!("`{reference}` has answered no field that {} has", candidates.join(" or "));
            bail!(Error::usage(message, "label some runs first"));
        }
        let notes = panels(study, candidates.into_iter().chain([reference]));
        match results.sheets.first_mut() {
            Some(sheet) => sheet.notes.extend(notes),
            None => results
                .blocks
                .extend(notes.iter().map(|note| Block::new(Tone::Text, format!("Note: {note}")))),
        }
        Ok(())
    }

    /// The candidates that are measured by a score, each with it: the one that was asked for, or a monitor's.
    fn scored<'a>(
        &self,
        study: &'a Study,
        reference: &str,
        candidates: &[&'a str],
        asked: Option<&'a Field>,
    ) -> Result<Vec<(&'a str, &'a Field)>> {
        if let Some(score) = asked.filter(|score| !score.is_numeric()) {
            bail!(Error::usage(
                format!("`{}` is no score or number", score.name),
                "give --score another field"
            ));
        }
        let is_named = self.field.is_some() && !self.candidates.is_empty();
        let with_score = |rater: &&'a str| match asked {
            Some(score) => (is_named || has_answered(study, rater, score)).then_some((*rater, score)),
            None => Some((*rater, analysis::monitor_score(study, reference, rater)?)),
        };
        let scored: Vec<_> = candidates.iter().filter_map(with_score).collect();
        if let Some(score) = asked.filter(|_| scored.is_empty()) {
            let message = format!("no candidate has given a score in `{}`", score.name);
            bail!(Error::not_found(message, "`stepsight raters` lists their fields"));
        }
        Ok(scored)
    }

    fn scores(
        &self,
        against: Against<'_>,
        monitors: &[(&str, &Field)],
        runs: &Runs,
        results: &mut Results,
    ) -> Result<()> {
        let Some((_, score)) = monitors.first() else { return Ok(()) };
        if self.paired {
            let alike = monitors.iter().filter(|(_, own)| own.name == score.name).map(|(judge, _)| *judge);
            return agree_scores::pair(against, &alike.collect::<Vec<_>>(), score, results);
        }
        if monitors.iter().any(|(_, score)| score.per == Per::Step) {
            against.analysis.read_changes(against.reference, runs, &ChangeSteps::default());
        }
        self.scoring.measure(against, monitors, (self.score.is_some(), self.printing.has_gates()), results)
    }

    /// Keeps a ranking's results for JSON and for the gates.
    fn keep(&self, ranking: &Ranking, analysis: &Analysis<'_>, results: &mut Results) -> Result<()> {
        for (rank, found) in &ranking.rows {
            let top = Ranked {
                rank: *rank,
                plan: found.whole.plan.as_ref(),
                ceiling: ranking.ceiling.as_ref().map(json::among),
            };
            results.objects.push(to_value(WithRows::new(top, found, &self.by, json::agreement))?);
            let Agreement { reference, candidate, field, left_out, .. } = &found.whole;
            if self.printing.has_gates() && left_out.keys().any(|reason| *reason != Missing::Unlabelled) {
                let worst = analysis.agreement([reference, candidate], field, Abstention::FoundNothing, None);
                let worst = to_value(WithRows::new((), &worst, &self.by, json::agreement))?;
                results.worst_cases.push(("its failed calls finding nothing", worst));
            }
        }
        Ok(())
    }

    fn show(&self, ranking: &Ranking, form: Form, results: &mut Results) {
        let is_alone = self.candidates.len() == 1;
        let rows = || ranking.rows.iter().map(|(_, found)| found);
        if is_alone && form == Form::Table {
            for (group, found) in rows().flat_map(Grouped::iter) {
                results.blocks.push(Block::default());
                results.blocks.extend(words::blocks(found, &suffix(&self.by, group)));
            }
            let ceiling = ranking.ceiling.iter().map(|ceiling| among::ceiling(ceiling, numbers::estimate));
            return results.blocks.extend(ceiling.map(|ceiling| Block::new(Tone::Text, ceiling)));
        }
        let all = rows().take(1).flat_map(|found| &found.whole.measures).map(|measure| measure.metric);
        let keys: Vec<_> = if form == Form::Table { Vec::new() } else { all.collect() };
        results.sheets.push(ranking::sheet(ranking, &self.by, &keys));
        results.sheets.extend(ranking::timing(ranking, &self.by));
        if is_alone {
            results.sheets.extend(rows().filter_map(|found| words::per_class(&found.whole)));
        }
    }

    fn pair(
        &self,
        reference: &str,
        judges: &[&str],
        field: &Field,
        analysis: &Analysis<'_>,
        results: &mut Results,
    ) -> Result<()> {
        let pairs = analysis.paired(reference, judges, field);
        let asked = Asked { reference, field: &field.name, candidate: None, score: None };
        for pair in &pairs {
            results.objects.push(to_value(WithRows::new(asked, pair, &self.by, json::paired))?);
        }
        for (group, rows) in Grouped::families(&pairs) {
            let against = format!("{reference}{}", suffix(&self.by, group));
            results.sheets.push(paired::sheet(&rows, &field.name, &against));
        }
        Ok(())
    }
}

fn has_answered(study: &Study, rater: &str, field: &Field) -> bool {
    study.shared_fields(&[rater]).iter().any(|own| own.name == field.name)
}

fn margin(typed: &str) -> Result<f64, &'static str> {
    share(typed).ok().filter(|margin| *margin > 0.0).ok_or("give a number between 0 and 1, as in 0.05")
}
