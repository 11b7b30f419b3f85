//! Samples runs without replacement, and notes the chance that each had.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::labels::{self, Reading};
use crate::model::{Drawn, Field, Hash64, Queue, RatedRun, RaterKind, RunId, Study};
use crate::text;

/// How the method of a queue of disagreements starts, as stored.
pub const DISAGREEMENT: &str = "judges disagree";

pub struct Plan {
    pub name: String,
    pub query: String,
    /// None takes every run.
    pub size: Option<usize>,
    pub seed: u64,
    pub method: Method,
    pub blind: bool,
}

pub enum Method {
    Random,
    /// By a run's key or `RATER.FIELD`, in equal numbers or in proportion.
    Stratified {
        by: String,
        proportional: bool,
    },
    /// Among the runs on which judges differ about a field.
    Disagreement(Option<String>),
}

/// A run's stratum, or none if it cannot be drawn.
type Stratify<'a> = Box<dyn Fn(&RatedRun) -> Option<String> + 'a>;

pub fn draw(study: &Study, places: &[usize], plan: Plan) -> Result<Queue> {
    ensure!(!places.is_empty(), "there is no run to draw from: `stepsight search` tries a query");
    let (method, stratify) = stratifier(study, &plan.method)?;
    let mut strata: BTreeMap<String, Vec<RunId>> = BTreeMap::new();
    for run in places.iter().map(|place| &study.runs[*place]) {
        if let Some(stratum) = stratify(run) {
            strata.entry(stratum).or_default().push(run.summary.id);
        }
    }
    ensure!(
        !strata.is_empty(),
        "there is no run on which {method}: name another field after --disagree, or widen --where"
    );
    let sizes: Vec<usize> = strata.values().map(Vec::len).collect();
    let size = plan.size.unwrap_or(usize::MAX).min(sizes.iter().sum());
    ensure!(
        size >= sizes.len(),
        "{} cannot cover {} strata, and a run with no chance could not be weighted: raise --size",
        text::count(size, "run"),
        sizes.len()
    );
    let shares = allocate(&sizes, size, matches!(plan.method, Method::Stratified { proportional: true, .. }));
    let mut runs = Vec::new();
    for ((stratum, ids), share) in strata.iter_mut().zip(shares) {
        ids.sort_by_cached_key(|id| Hash64(plan.seed).and(id));
        let chance = share as f64 / ids.len() as f64;
        runs.extend(ids[..share].iter().map(|run| Drawn {
            run: *run,
            chance,
            stratum: stratum.clone(),
            people: Vec::new(),
        }));
    }
    Ok(Queue {
        name: plan.name,
        query: plan.query,
        method,
        seed: plan.seed,
        population: strata.into_keys().zip(sizes).collect(),
        blind: plan.blind,
        reveals: false,
        people: Vec::new(),
        runs,
    })
}

/// Gives each stratum one run, and each further run to the stratum that is furthest behind.
fn allocate(sizes: &[usize], total: usize, proportional: bool) -> Vec<usize> {
    let mut turns: Vec<(f64, usize)> = Vec::new();
    for (stratum, size) in sizes.iter().copied().enumerate() {
        let scale = if proportional { size as f64 } else { 1.0 };
        turns.extend((1..size.min(total)).map(|had| ((had as f64 + 0.5) / scale, stratum)));
    }
    turns.sort_by(|one, other| one.0.total_cmp(&other.0));
    let mut shares = vec![1; sizes.len()];
    turns.iter().take(total - sizes.len()).for_each(|(_, stratum)| shares[*stratum] += 1);
    shares
}

fn said(run: &RatedRun, rater: &str, field: &Field) -> Result<String, labels::Missing> {
    Ok(match labels::read(run.label(rater), field)? {
        Reading::Given(answer) => answer.to_string(),
        Reading::NoViolation => "none".to_owned(),
    })
}

fn stratifier<'a>(study: &'a Study, method: &'a Method) -> Result<(String, Stratify<'a>)> {
    Ok(match method {
        Method::Random => ("random".to_owned(), Box::new(|_| Some(String::new()))),
        Method::Stratified { by, .. } => (format!("stratified by {by}"), by_key(study, by)?),
        Method::Disagreement(field) => {
            let judges = study.raters.iter().filter(|rater| rater.kind == RaterKind::Judge);
            let judges: Vec<&str> = judges.map(|rater| rater.name.as_str()).collect();
            ensure!(judges.len() > 1, "it takes two judges to disagree: `stepsight raters` lists them");
            let field = match field {
                Some(name) => study.scheme.find_field(name)?,
                None => *study
                    .shared_fields(&judges[..1])
                    .first()
                    .context("the judges answer no field: name one after --disagree")?,
            };
            let stratify = move |run: &RatedRun| {
                let mut answers = judges.iter().filter_map(|judge| said(run, judge, field).ok());
                let first = answers.next()?;
                answers.any(|other| other != first).then(String::new)
            };
            (format!("{DISAGREEMENT} on {}", field.name), Box::new(stratify))
        }
    })
}

fn by_key<'a>(study: &'a Study, key: &'a str) -> Result<Stratify<'a>> {
    if study.runs.iter().any(|run| run.summary.value(key).is_some()) {
        return Ok(Box::new(move |run| {
            Some(run.summary.value(key).map_or("(none)".to_owned(), String::from))
        }));
    }
    let named = key.rsplit_once('.').and_then(|(rater, field)| Some((rater, study.scheme.field(field)?)));
    let (rater, field) = match named {
        Some((rater, field)) => (study.find_rater(rater)?, field),
        None => {
            let rater = study.find_rater(key).ok().with_context(|| {
                let meta = study.runs.iter().flat_map(|run| run.summary.meta.keys().map(String::as_str));
                let keys: std::collections::BTreeSet<&str> = meta.chain(["model", "format"]).collect();
                format!("`{key}` is neither a key of a run nor RATER.FIELD: {}", text::suggestion(key, keys))
            })?;
            (
                rater,
                *study.shared_fields(&[rater]).first().with_context(|| {
                    format!("{rater} answers no field: `stepsight raters` lists those who do")
                })?,
            )
        }
    };
    Ok(Box::new(move |run| Some(said(run, rater, field).unwrap_or_else(|_| "(no verdict)".to_owned()))))
}

#[cfg(test)]
mod tests {
    use super::allocate;

    #[test]
    fn every_stratum_gets_a_run_and_none_more_than_it_has() {
        assert_eq!(allocate(&[100, 3, 100], 21, false), [9, 3, 9]);
        assert_eq!(allocate(&[900, 1, 100], 21, true), [18, 1, 2]);
        assert_eq!(allocate(&[2, 2], 4, true), [2, 2]);
    }
}
