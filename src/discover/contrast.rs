//! Finds what sets some runs apart from the rest.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use crate::changes::shell;
use crate::model::{Actor, Run, RunIndex, Study, value_text};
use crate::search::{self, RunSource};
use crate::text;
use crate::workspace::Runs;

/// Of each side, at most this many runs are read.
const SAMPLED_RUNS: usize = 400;
const READ_BYTES: usize = 20_000;
const LISTED_OF_A_KIND: usize = 12;
/// Stop words, which would only tell a talkative run from a terse one.
const FILLER_WORDS: &str = "about after all also and any are been before both but can could did does each for from get got had \
    has have her here him his how into its just let like made make many may more most much need now off one only other our \
    out over own said say says see she some such than that the their them then there these they this those too two use \
    used very want was way well were what when where which while who why will with would yet you your";

/// A feature that the chosen runs have more often than the rest. The counts are of the sampled runs.
#[derive(Clone, Debug, Serialize)]
pub struct Trait {
    /// `tool`, `command` or `word`.
    pub kind: &'static str,
    pub value: String,
    /// A query that finds the runs with this feature.
    pub query: String,
    pub chosen: [usize; 2],
    pub rest: [usize; 2],
    /// The difference of the two shares, in standard errors.
    pub z: f64,
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let start = &text[..text.floor_char_boundary(READ_BYTES)];
    let is_word =
        |word: &&str| (3..=30).contains(&word.len()) && !word.bytes().all(|byte| byte.is_ascii_digit());
    start.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(is_word).map(text::fold)
}

fn features(run: &Run) -> HashSet<(&'static str, String)> {
    let mut features = HashSet::new();
    for step in run.steps.iter().filter(|step| step.actor != Actor::System) {
        let mut said = |text: &str| features.extend(words(text).map(|word| ("word", word)));
        said(&step.reasoning);
        said(&step.message);
        step.calls.iter().for_each(|call| said(call.result.as_deref().unwrap_or_default()));
        let arguments = step.calls.iter().filter_map(|call| call.arguments.as_object());
        arguments.flat_map(|members| members.values()).for_each(|value| said(&value_text(value)));
        for call in &step.calls {
            let commands = shell::script(call).map(|script| shell::commands(&script)).unwrap_or_default();
            let programs = commands.iter().map(shell::Command::program).filter(|program| !program.is_empty());
            features.extend(programs.map(|program| ("command", program.to_owned())));
            features.insert(("tool", call.tool.clone()));
        }
    }
    features
}

pub fn contrast(study: &Study, runs: &Runs, chosen: &[RunIndex], all: &[RunIndex]) -> Result<Vec<Trait>> {
    let is_chosen: HashSet<RunIndex> = chosen.iter().copied().collect();
    let sides = [chosen.to_vec(), all.iter().copied().filter(|index| !is_chosen.contains(index)).collect()];
    anyhow::ensure!(
        sides.iter().all(|side| !side.is_empty()),
        "this takes a search that finds some runs, but not all"
    );
    let mut counts: HashMap<(&'static str, String), [usize; 2]> = HashMap::new();
    let mut sizes = [0; 2];
    for (side, indexes) in sides.into_iter().enumerate() {
        // Ids are hashes, so the lowest are a fair sample, and the same one each time.
        let mut ids: Vec<_> = indexes.into_iter().map(|index| study.runs[index].summary.id).collect();
        ids.sort_unstable();
        ids.truncate(SAMPLED_RUNS);
        while sizes[side] < ids.len() {
            let read: Vec<_> =
                runs.store().load_some(&ids[sizes[side]..])?.par_iter().map(features).collect();
            sizes[side] += read.len();
            read.into_iter().flatten().for_each(|feature| counts.entry(feature).or_default()[side] += 1);
        }
    }
    let score = |((kind, value), [ours, theirs]): ((&'static str, String), [usize; 2])| {
        let [own, other] = sizes.map(|size| size as f64);
        let pooled = (ours + theirs) as f64 / (own + other);
        let z = (ours as f64 / own - theirs as f64 / other)
            / (pooled * (1.0 - pooled) * (1.0 / own + 1.0 / other)).sqrt();
        let query = search::term(if kind == "command" { "action" } else { kind }, &value);
        Trait { kind, value, query, chosen: [ours, sizes[0]], rest: [theirs, sizes[1]], z }
    };
    let fillers: HashSet<&str> = FILLER_WORDS.split_whitespace().collect();
    let mut traits: Vec<Trait> = counts
        .into_iter()
        .filter(|((kind, value), _)| *kind != "word" || !fillers.contains(value.as_str()))
        .map(score)
        .filter(|found| found.z > 1.0 && found.chosen[0] >= sizes[0].min(2))
        .collect();
    traits.sort_by(|one, other| other.z.total_cmp(&one.z).then(one.value.cmp(&other.value)));
    let best = |kind: &'static str| {
        traits.iter().filter(move |found| found.kind == kind).take(LISTED_OF_A_KIND).cloned()
    };
    Ok(["tool", "command", "word"].into_iter().flat_map(best).collect())
}
