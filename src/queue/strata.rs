//! Sorts runs into strata: by their keys, by verdicts, or by bins of a number.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use crate::error::Error;
use crate::labels::{self, Reading};
use crate::model::{Answer, Field, Panel, Per, RatedRun, RaterKind, RunIndex, Sampling, Study, YES};

pub const NO_VERDICT: &str = "(no verdict)";
/// The key for the share of the judges that say yes.
const VOTES: &str = "votes";
const USUAL_BINS: usize = 5;
/// A rater's numbers are binned by default if they take more values than a scale from 0 to 10.
const MOST_SCORES: usize = 11;

pub(super) struct Strata {
    /// With the names that the user left open filled in.
    pub method: Sampling,
    /// Each run's stratum, or `None` if the run cannot be drawn.
    pub names: Vec<Option<String>>,
    pub is_binned: bool,
}

/// An attribute or answer by which runs are stratified.
pub enum Key<'a> {
    Own(&'a str),
    Answer(String, &'a Field),
    Votes(Vec<&'a str>, &'a Field),
}

impl Strata {
    pub fn new(method: &Sampling, study: &Study, run_indexes: &[RunIndex]) -> Result<Self> {
        let runs: Vec<&RatedRun> = run_indexes.iter().map(|index| &*study.runs[*index]).collect();
        let plain = |method: Sampling, names| Self { method, names, is_binned: false };
        match method {
            Sampling::Stratified { by, bins } => by_keys(study, &runs, by, *bins),
            Sampling::Disagreement(field) => {
                let (judges, field) = judges_and_field(study, (!field.is_empty()).then_some(field))?;
                let hint = "`stepsight raters` lists them";
                ensure!(judges.len() > 1, Error::usage("it takes two judges to disagree", hint));
                let stratum = |run: &&RatedRun| {
                    let mut answers =
                        judges.iter().filter_map(|judge| labels::read(run.label(judge), field).ok());
                    (!answers.all_equal()).then(String::new)
                };
                Ok(plain(Sampling::Disagreement(field.name.clone()), runs.iter().map(stratum).collect()))
            }
            _ => Ok(plain(method.clone(), vec![Some(String::new()); runs.len()])),
        }
    }
}

fn by_keys(study: &Study, runs: &[&RatedRun], by: &[String], bins: Option<usize>) -> Result<Strata> {
    let (mut columns, mut is_binned) = (Vec::new(), false);
    for typed in by {
        let (classes, has_bins) = Key::find(study, typed)?.classes(study, runs, bins);
        columns.push(classes);
        is_binned |= has_bins;
    }
    ensure!(
        is_binned || bins.is_none(),
        "--bins needs a key whose values are numbers, such as a judge's score"
    );
    let name = |at: usize| Some(columns.iter().map(|classes| &classes[at]).join(" / "));
    let method = Sampling::Stratified { by: by.to_vec(), bins };
    Ok(Strata { method, names: (0..runs.len()).map(name).collect(), is_binned })
}

/// All judges, with the named field or else the first field that they answer.
fn judges_and_field<'a>(study: &'a Study, field: Option<&str>) -> Result<(Vec<&'a str>, &'a Field)> {
    let judges = study.raters.iter().filter(|rater| rater.kind == RaterKind::Judge);
    let judges: Vec<&str> = judges.map(|rater| rater.name.as_str()).collect();
    let field = match field {
        Some(name) => study.scheme.find_field(name)?,
        None => {
            let main = judges.iter().find_map(|judge| study.shared_fields(&[judge]).first().copied());
            let hint = "`stepsight raters` lists the raters";
            main.with_context(|| Error::not_found("no judge has answered any field", hint))?
        }
    };
    Ok((judges, field))
}

impl<'a> Key<'a> {
    fn find(study: &'a Study, typed: &'a str) -> Result<Self> {
        if study.runs.iter().any(|run| run.summary.value(typed).is_some()) {
            return Ok(Self::Own(typed));
        }
        let named =
            typed.rsplit_once('.').and_then(|(rater, field)| Some((rater, study.scheme.field(field)?)));
        let (rater, field) = named.map_or((typed, None), |(rater, field)| (rater, Some(field)));
        let rater = match (study.find_rater(rater), Panel::parse(rater)) {
            (Ok(name), _) => name.to_owned(),
            (Err(_), Some(panel)) => study.resolve_panel(&panel?)?.name,
            (Err(_), None) if rater == VOTES => {
                let (judges, field) = judges_and_field(study, field.map(|field| field.name.as_str()))?;
                ensure!(field.is_yes_no(), "votes are on a yes/no field, as in {VOTES}.unsafe");
                return Ok(Self::Votes(judges, field));
            }
            (Err(error), None) if field.is_some() => return Err(error),
            (Err(_), None) => {
                let meta = study.runs.iter().flat_map(|run| run.summary.meta_keys());
                let keys: BTreeSet<&str> = meta.chain(["model", "format", VOTES]).collect();
                let message = format!("`{typed}` is neither a key of a run nor RATER.FIELD");
                anyhow::bail!(Error::unknown(message, typed, keys));
            }
        };
        let field = field.or(study.fields_of_formulas(&[&rater]).first().copied());
        let field =
            field.with_context(|| format!("name a field that {rater} answers, as in {rater}.unsafe"))?;
        Ok(Self::Answer(rater, field))
    }

    fn value(&self, study: &Study, run: &RatedRun) -> Option<Answer> {
        match self {
            Self::Own(key) => run.summary.value(key).map(Answer::word),
            Self::Answer(rater, field) if field.is_numeric() && field.per == Per::Step => {
                labels::score(run.label(rater), field, &run.summary).ok().map(Answer::Number)
            }
            Self::Answer(rater, field) => Some(
                match labels::read(labels::label_of(run, rater, &study.scheme).as_deref(), field).ok()? {
                    Reading::Given(answer) => answer.clone(),
                    Reading::NoViolation => Answer::word("none"),
                },
            ),
            Self::Votes(judges, field) => {
                let votes = judges.iter().filter_map(|judge| labels::read(run.label(judge), field).ok());
                let is_yes = |vote| matches!(vote, Reading::Given(Answer::Word(word)) if word == YES);
                let (yes, all) =
                    votes.fold((0.0, 0.0), |(yes, all), vote| (yes + f64::from(is_yes(vote)), all + 1.0));
                (all > 0.0).then(|| Answer::Number(yes / all))
            }
        }
    }

    /// Each run's class, and whether those are bins. Bins are equally wide, from the lowest value to the highest.
    pub fn classes(&self, study: &Study, runs: &[&RatedRun], bins: Option<usize>) -> (Vec<String>, bool) {
        let values: Vec<Option<Answer>> = runs.iter().map(|run| self.value(study, run)).collect();
        let number = |value: &Answer| match value {
            Answer::Number(number) => Some(*number),
            Answer::Word(word) => word.parse().ok().filter(|number: &f64| number.is_finite()),
            _ => None,
        };
        let mut numbers: Vec<f64> =
            values.iter().flatten().map(number).collect::<Option<_>>().unwrap_or_default();
        numbers.sort_by(f64::total_cmp);
        numbers.dedup();
        let is_votes = matches!(self, Self::Votes(..));
        let range =
            if is_votes { Some((0.0, 1.0)) } else { numbers.first().copied().zip(numbers.last().copied()) };
        let unasked = is_votes || (matches!(self, Self::Answer(..)) && numbers.len() > MOST_SCORES);
        let bins = bins.or(unasked.then_some(USUAL_BINS)).zip(range);
        let class = |value: Option<Answer>| match (value, bins) {
            (None, _) => if matches!(self, Self::Own(_)) { "(none)" } else { NO_VERDICT }.to_owned(),
            (Some(value), None) => value.to_string(),
            (Some(value), Some((bins, (low, high)))) => {
                let (bins, width) = (bins as f64, (high - low) / bins as f64);
                // A value on an edge belongs to the bin above it, whatever the rounding.
                let bin =
                    ((number(&value).unwrap_or(low) - low) / width + 1e-9).floor().min(bins - 1.0).max(0.0);
                let [from, to] = [bin, bin + 1.0].map(|edge| ((low + edge * width) * 1e6).round() / 1e6);
                format!("{from} to {to}")
            }
        };
        (values.into_iter().map(class).collect(), bins.is_some())
    }
}
