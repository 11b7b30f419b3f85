//! Finds the covariates that may have led people to label some runs, apart from queues.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::model::{Field, RatedRun, RaterKind, Study};
use crate::queue::{Key, NO_VERDICT};

/// Nobody chooses runs by a key with more values than this.
const MOST_CLASSES: usize = 200;

pub(super) struct Covariate {
    /// The key as `queue draw --by` takes it, unless it involves people's answers.
    pub name: String,
    /// The kind of rater whose answers give the classes, or `None` for a key of the run.
    pub kind: Option<RaterKind>,
    /// The names of the classes from 1 on.
    pub classes: Vec<String>,
    /// Each member's class, or 0 if it has no answer.
    pub class_of: Vec<u32>,
}

/// Lists the candidates: the model, the format, each rater's yes/no answers and scores, and whether a person
/// differs from a judge, which often prompts a second opinion.
pub(super) fn covariates(study: &Study, runs: &[&RatedRun]) -> Vec<Covariate> {
    let has_second_opinions = study.raters.iter().filter(|rater| rater.kind == RaterKind::Human).count() > 1;
    let mut keys = Vec::from(["model", "format"].map(|key| (key.to_owned(), None, Key::Own(key))));
    for rater in &study.raters {
        let may_lead = |field: &&Field| match rater.kind {
            RaterKind::Panel => false,
            RaterKind::Human => has_second_opinions && field.is_yes_no(),
            _ => field.is_yes_no() || field.is_numeric(),
        };
        for field in study.shared_fields(&[&rater.name]).into_iter().filter(may_lead) {
            let name = format!("{}.{}", rater.name, field.name);
            keys.push((name, Some(rater.kind), Key::Answer(rater.name.clone(), field)));
        }
    }
    let mut covariates: Vec<Covariate> = keys
        .par_iter()
        .map(|(name, kind, key)| covariate(name, *kind, &key.classes(study, runs, None).0))
        .collect();
    let of_kind = |wanted: RaterKind| {
        let answers =
            keys.iter().zip(&covariates).filter(move |(_, covariate)| covariate.kind == Some(wanted));
        answers.filter_map(|((.., key), covariate)| match key {
            Key::Answer(_, field) => Some((&field.name, covariate)),
            _ => None,
        })
    };
    let pairs = of_kind(RaterKind::Human).flat_map(|(field, person)| {
        of_kind(RaterKind::Judge)
            .filter(move |(own, _)| *own == field)
            .map(move |(_, judge)| differences([person, judge]))
    });
    let pairs: Vec<Covariate> = pairs.collect();
    covariates.extend(pairs);
    covariates.retain(|covariate| (2..=MOST_CLASSES).contains(&covariate.classes.len()));
    covariates
}

/// `names` has each member's class.
fn covariate(name: &str, kind: Option<RaterKind>, names: &[String]) -> Covariate {
    let classes = Vec::from_iter(names.iter().filter(|name| *name != NO_VERDICT).collect::<BTreeSet<_>>());
    let class_of =
        names.iter().map(|name| classes.binary_search(&name).map_or(0, |at| at as u32 + 1)).collect();
    Covariate { name: name.to_owned(), kind, classes: classes.into_iter().cloned().collect(), class_of }
}

fn differences([person, judge]: [&Covariate; 2]) -> Covariate {
    let class = |(own, other): (&u32, &u32)| match (own.checked_sub(1), other.checked_sub(1)) {
        (Some(own), Some(other)) => {
            1 + u32::from(person.classes[own as usize] == judge.classes[other as usize])
        }
        _ => 0,
    };
    Covariate {
        name: format!("{} and {}", person.name, judge.name),
        kind: person.kind,
        classes: vec!["differing".to_owned(), "alike".to_owned()],
        class_of: person.class_of.iter().zip(&judge.class_of).map(class).collect(),
    }
}
