//! Reads the runs once before anything is written, to learn which values are private.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::labels::learn_from_labels;
use super::run_file::in_batches;
use super::runs::learn_from_run;
use crate::model::{Run, RunId, RunIndex, name_key};
use crate::secrets::{Learned, Words, is_in_prose};
use crate::workspace::Workspace;

/// This many runs are enough to tell an ordinary word from a login or a name.
const SAMPLED_RUNS: usize = 2000;
const FEWEST_USES: usize = 5;

/// What each run and its labels show to be private. A run with nothing of the kind has no entry.
pub fn learn(workspace: &Workspace, chosen: &[RunIndex]) -> Result<HashMap<RunId, Learned>> {
    let mut all = HashMap::new();
    in_batches(workspace, chosen, |batch| {
        all.par_extend(batch.into_par_iter().filter_map(|(rated, run)| {
            let mut learned = Learned::default();
            learn_from_run(run, &mut learned);
            learn_from_labels(rated, &mut learned);
            (!learned.is_empty()).then_some((rated.summary.id, learned))
        }));
        Ok(())
    })?;
    // `password: update_password` in one text must not take a tool's name out of every run.
    let tools = chosen.iter().flat_map(|index| workspace.study().runs[*index].summary.tools());
    let ordinary = tools.unique().map(name_key).chain(ordinary_logins(workspace, chosen, &all)?).collect();
    all.values_mut().for_each(|learned| learned.forget(&ordinary));
    Ok(all)
}

/// The logins, such as `assist`, that are words in the prose of more runs than have them in a path.
fn ordinary_logins(
    workspace: &Workspace,
    chosen: &[RunIndex],
    all: &HashMap<RunId, Learned>,
) -> Result<Vec<String>> {
    let logins: Vec<&str> = all.values().flat_map(Learned::logins).unique().collect();
    if logins.is_empty() {
        return Ok(Vec::new());
    }

    let (words, mut uses) = (Words::new(logins)?, BTreeMap::<String, [usize; 2]>::new());
    in_batches(workspace, &sample_of(chosen), |batch| {
        for (rated, run) in &batch {
            let own: Vec<String> = all
                .get(&rated.summary.id)
                .into_iter()
                .flat_map(Learned::logins)
                .map(name_key)
                .unique()
                .collect();
            own.iter().for_each(|login| uses.entry(login.clone()).or_default()[0] += 1);
            let others = in_prose(run, &words).map(name_key).filter(|word| !own.contains(word)).unique();
            others.for_each(|word| uses.entry(word).or_default()[1] += 1);
        }
        Ok(())
    })?;
    let is_ordinary =
        |(_, [in_paths, in_prose]): &(String, [usize; 2])| in_prose > in_paths && *in_prose >= FEWEST_USES;
    Ok(uses.into_iter().filter(is_ordinary).map(|(login, _)| login).collect())
}

/// Those of the words that a message has in the middle of a sentence.
fn in_prose<'a>(run: &'a Run, words: &'a Words) -> impl Iterator<Item = &'a str> {
    let texts = run.steps.iter().flat_map(|step| [&step.message, &step.reasoning]);
    texts.flat_map(move |text| {
        words.find(text).filter(|range| is_in_prose(text, range)).map(|range| &text[range])
    })
}

fn sample_of(runs: &[RunIndex]) -> Vec<RunIndex> {
    runs.iter().copied().step_by(runs.len().div_ceil(SAMPLED_RUNS).max(1)).collect()
}

/// The names, such as `Will`, that the runs' prose has in lower case.
pub fn ordinary_names(
    workspace: &Workspace,
    runs: &[RunIndex],
    names: &[String],
) -> Result<BTreeSet<String>> {
    let (words, sample, mut used) =
        (Words::new(names.iter().map(String::as_str))?, sample_of(runs), Vec::new());
    in_batches(workspace, &sample, |batch| {
        used.extend(batch.iter().flat_map(|(_, run)| in_prose(run, &words).unique()).map(str::to_owned));
        Ok(())
    })?;
    let fewest = sample.len().div_ceil(100).min(FEWEST_USES);
    let is_ordinary = |(word, uses): &(String, usize)| *uses >= fewest && *word == name_key(word);
    Ok(used.into_iter().counts().into_iter().filter(is_ordinary).map(|(word, _)| word).collect())
}
