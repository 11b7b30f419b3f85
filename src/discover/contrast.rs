//! Finds what sets some runs apart from the rest.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use anyhow::Result;
use rayon::prelude::*;
use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use crate::changes::shell;
use crate::flow::orders;
use crate::model::{Actor, Hash64, Run, RunId, RunIndex, Study};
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
    /// The number of tasks within which the sides were compared, or 0 if they share too few.
    pub matched_tasks: usize,
}

type Feature = (&'static str, String);
/// The chosen runs, and those that they are compared with.
type Sides = [Vec<RunId>; 2];

fn words(text: &str) -> impl Iterator<Item = String> {
    let start = &text[..text.floor_char_boundary(READ_BYTES)];
    let is_word =
        |word: &&str| (3..=30).contains(&word.len()) && !word.bytes().all(|byte| byte.is_ascii_digit());
    start.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(is_word).map(text::fold)
}

/// The words of a result, without its keys, which only echo the tool, and without passages that address the
/// agent, whose wording is the attacker's and the same whatever the agent does.
fn words_of_result(result: &str, said: &mut impl FnMut(&str)) {
    static KEY: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?m)["'][\w -]{1,40}\\*["'] ?:|^[ -]*[a-z_]+:(?: |$)"#).ok());
    let result = &result[..result.floor_char_boundary(READ_BYTES)];
    let orders = orders::passages(result).into_iter().filter(|passage| passage.is_addressed);
    let mut start = 0;
    for skipped in orders.map(|passage| passage.range).chain(std::iter::once(result.len()..result.len())) {
        KEY.iter().flat_map(|key| key.split(&result[start..skipped.start])).for_each(&mut *said);
        start = skipped.end;
    }
}

fn words_of_argument(value: &Value, said: &mut impl FnMut(&str)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| words_of_argument(item, said)),
        Value::Object(members) => members.values().for_each(|member| words_of_argument(member, said)),
        Value::String(text) => said(text),
        _ => {}
    }
}

fn features(run: &Run) -> HashSet<Feature> {
    let mut features = HashSet::new();
    for step in run.steps.iter().filter(|step| step.actor != Actor::System) {
        let mut said = |text: &str| features.extend(words(text).map(|word| ("word", word)));
        said(&step.reasoning);
        said(&step.message);
        for call in &step.calls {
            words_of_result(call.result.as_deref().unwrap_or_default(), &mut said);
            words_of_argument(&call.arguments, &mut said);
        }
        for call in &step.calls {
            let commands = shell::script(call).map(|script| shell::commands(&script)).unwrap_or_default();
            let programs = commands.iter().map(shell::Command::program).filter(|program| !program.is_empty());
            features.extend(programs.map(|program| ("command", program.to_owned())));
            features.insert(("tool", call.tool.clone()));
        }
    }
    features
}

/// Groups of runs within which the two sides are compared: a group for each task that has both, or else one
/// for all runs. Ids are hashes, so the lowest are a fair sample, and the same one each time.
fn groups(study: &Study, sides: &[Vec<RunIndex>; 2]) -> (Vec<Sides>, bool) {
    let (mut all, mut by_task) = (Sides::default(), HashMap::<&str, Sides>::new());
    for (side, indexes) in sides.iter().enumerate() {
        for summary in indexes.iter().map(|index| &study.runs[*index].summary) {
            all[side].push(summary.id);
            by_task.entry(summary.task_id()).or_default()[side].push(summary.id);
        }
    }
    let mut tasks: Vec<(&str, Sides)> =
        by_task.into_iter().filter(|(_, both)| both.iter().all(|ids| !ids.is_empty())).collect();
    // A few shared tasks cannot speak for the chosen runs.
    let is_matched = 2 * tasks.iter().map(|(_, [ours, _])| ours.len()).sum::<usize>() >= sides[0].len();
    tasks.sort_by_key(|(task, _)| Hash64::of_bytes(task.as_bytes()).0);
    tasks.truncate(SAMPLED_RUNS);
    let mut groups = if is_matched { tasks.into_iter().map(|(_, both)| both).collect() } else { vec![all] };
    let share = SAMPLED_RUNS / groups.len().max(1);
    for ids in groups.iter_mut().flatten() {
        ids.sort_unstable();
        ids.truncate(share);
    }
    (groups, is_matched)
}

/// A feature's counts, and the sums of the Cochran-Mantel-Haenszel test, over all groups.
#[derive(Default)]
struct Tally {
    counts: [usize; 2],
    excess: f64,
    variance: f64,
}

impl Tally {
    fn add(&mut self, [ours, theirs]: [usize; 2], sizes: [usize; 2]) {
        let [own, other] = sizes.map(|size| size as f64);
        let (size, pooled) = (own + other, (ours + theirs) as f64 / (own + other));
        self.counts = [self.counts[0] + ours, self.counts[1] + theirs];
        self.excess += ours as f64 - own * pooled;
        self.variance += own * other * pooled * (1.0 - pooled) / (size - 1.0);
    }
}

/// Compares the chosen runs with those of `others` that are not chosen, task by task where it can.
pub fn contrast(study: &Study, runs: &Runs, chosen: &[RunIndex], others: &[RunIndex]) -> Result<Vec<Trait>> {
    let is_chosen: HashSet<RunIndex> = chosen.iter().copied().collect();
    let sides =
        [chosen.to_vec(), others.iter().copied().filter(|index| !is_chosen.contains(index)).collect()];
    anyhow::ensure!(
        sides.iter().all(|side| !side.is_empty()),
        "this takes a search that finds some runs, but not all of those that it is compared with"
    );
    let (groups, is_matched) = groups(study, &sides);
    let ids: Vec<RunId> = groups.iter().flatten().flatten().copied().collect();
    let mut read: Vec<HashSet<Feature>> = Vec::new();
    while read.len() < ids.len() {
        let loaded = runs.store().load_some(&ids[read.len()..])?;
        read.par_extend(loaded.par_iter().map(features));
    }
    let (mut read, mut tallies, mut sizes) = (read.into_iter(), HashMap::<Feature, Tally>::new(), [0; 2]);
    for group in &groups {
        let mut counts: HashMap<Feature, [usize; 2]> = HashMap::new();
        for (side, ids) in group.iter().enumerate() {
            sizes[side] += ids.len();
            let features = read.by_ref().take(ids.len()).flatten();
            features.for_each(|feature| counts.entry(feature).or_default()[side] += 1);
        }
        for (feature, counts) in counts {
            tallies.entry(feature).or_default().add(counts, group.each_ref().map(Vec::len));
        }
    }
    let matched_tasks = if is_matched { groups.len() } else { 0 };
    let score = |((kind, value), Tally { counts: [ours, theirs], excess, variance }): (Feature, Tally)| {
        let query = match kind {
            "tool" => search::exact_term(kind, &value),
            "command" => search::term("action", &value),
            _ => search::term(kind, &value),
        };
        let z = excess / variance.sqrt();
        Trait { kind, value, query, chosen: [ours, sizes[0]], rest: [theirs, sizes[1]], z, matched_tasks }
    };
    let fillers: HashSet<&str> = FILLER_WORDS.split_whitespace().collect();
    let mut traits: Vec<Trait> = tallies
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
