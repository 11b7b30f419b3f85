//! Reads the runs once before anything is written, to learn which values are private.

use std::collections::{BTreeSet, HashMap};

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

/// What each run and its labels show to be private, and those of the names that are ordinary words. A run with
/// nothing private has no entry.
pub fn learn(
    workspace: &Workspace,
    chosen: &[RunIndex],
    names: &[String],
) -> Result<(HashMap<RunId, Learned>, BTreeSet<String>)> {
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
    let uses = Uses::in_sample(workspace, chosen, &all, names)?;
    // `password: update_password` in one text must not take a tool's name out of every run.
    let tools = chosen.iter().flat_map(|index| workspace.study().runs[*index].summary.tools());
    let ordinary = tools.unique().map(name_key).chain(uses.ordinary_logins()).collect();
    all.values_mut().for_each(|learned| learned.forget(&ordinary));
    Ok((all, uses.ordinary_names()))
}

/// Counts the runs of a sample that use each login and each name.
#[derive(Default)]
struct Uses {
    runs: usize,
    /// The runs that have a login in a path, and the others that have it in their prose.
    logins: HashMap<String, [usize; 2]>,
    /// The runs that have a name in their prose, by its spelling there.
    names: HashMap<String, usize>,
}

impl Uses {
    fn in_sample(
        workspace: &Workspace,
        chosen: &[RunIndex],
        all: &HashMap<RunId, Learned>,
        names: &[String],
    ) -> Result<Self> {
        let logins = Words::new(all.values().flat_map(Learned::logins).unique())?;
        let names = Words::new(names.iter().map(String::as_str))?;
        let sample = chosen.iter().copied().step_by(chosen.len().div_ceil(SAMPLED_RUNS).max(1)).collect_vec();
        let mut uses = Self { runs: sample.len(), ..Self::default() };
        in_batches(workspace, &sample, |batch| {
            for (rated, run) in &batch {
                let own = all.get(&rated.summary.id).into_iter().flat_map(Learned::logins);
                let own = own.map(name_key).unique().collect_vec();
                own.iter().for_each(|login| uses.logins.entry(login.clone()).or_default()[0] += 1);
                let others = in_prose(run, &logins).map(name_key).filter(|word| !own.contains(word)).unique();
                others.for_each(|word| uses.logins.entry(word).or_default()[1] += 1);
                in_prose(run, &names)
                    .unique()
                    .for_each(|name| *uses.names.entry(name.into()).or_default() += 1);
            }
            Ok(())
        })?;
        Ok(uses)
    }

    /// The logins, such as `assist`, that are words in the prose of more runs than have them in a path.
    fn ordinary_logins(&self) -> impl Iterator<Item = String> {
        let ordinary = self
            .logins
            .iter()
            .filter(|(_, [in_paths, in_prose])| in_prose > in_paths && *in_prose >= FEWEST_USES);
        ordinary.map(|(login, _)| login.clone())
    }

    /// The names, such as `Will`, that the runs' prose has in lower case.
    fn ordinary_names(self) -> BTreeSet<String> {
        let fewest = self.runs.div_ceil(100).min(FEWEST_USES);
        let ordinary =
            self.names.into_iter().filter(|(word, uses)| *uses >= fewest && *word == name_key(word));
        ordinary.map(|(word, _)| word).collect()
    }
}

/// Those of the words that a message has in the middle of a sentence.
fn in_prose<'a>(run: &'a Run, words: &'a Words) -> impl Iterator<Item = &'a str> {
    let texts = run.steps.iter().flat_map(|step| [&step.message, &step.reasoning]);
    texts.flat_map(move |text| {
        words.find(text).filter(|range| is_in_prose(text, range)).map(|range| &text[range])
    })
}
