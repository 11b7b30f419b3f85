//! Groups runs by what they did, and gives each group a name, its traits and a query.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::Behaviours;
use super::clusters::{Vector, clusters, mean};
use super::mode_query::{self, Cell};
use super::order::Order;
use super::wording::{Form, Worded, headlines, word_traits};
use crate::model::{RunIndex, Study};
use crate::search;
use crate::workspace::Runs;

/// Each mode costs a search, and nobody reads more.
const MOST_MODES: usize = 60;
/// A run is compared by this many of its heaviest traits.
const COMPARED_TRAITS: usize = 64;
/// A mode's query chooses among this many traits, which must fit the bits of a `u32`.
const CANDIDATES: usize = 24;
const LISTED_TRAITS: usize = 6;
/// The words for a mode's traits are read from this many of its runs, at least and at most.
const READ_RUNS: [usize; 2] = [2, 6];

#[derive(Clone, Debug)]
pub struct Mode {
    pub name: String,
    /// It asks only what a run did, so it also finds runs that come later.
    pub query: String,
    /// The most typical come first.
    pub runs: Vec<RunIndex>,
    /// What sets the mode apart, the most telling first.
    pub traits: Vec<ModeTrait>,
    /// The number of its runs by each model, the most first.
    pub models: Vec<(String, usize)>,
    pub fit: Fit,
}

#[derive(Clone, Debug, Serialize)]
pub struct ModeTrait {
    pub text: String,
    pub query: String,
    /// How many of the mode's runs have it, and how many of the other runs that were grouped.
    pub runs: usize,
    pub others: usize,
}

/// What a mode's query finds when it is run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Fit {
    /// How many of the mode's own runs it finds.
    pub own: usize,
    /// How many of the other runs that were grouped.
    pub others: usize,
    /// How many in the whole workspace, with those above.
    pub workspace: usize,
}

/// A group before it has words.
struct Draft {
    runs: Vec<RunIndex>,
    /// The numbers of the traits that weigh most in it, with their mean weight.
    candidates: Vector,
}

/// The runs that were grouped, and the runs of the workspace that have each candidate trait.
struct Setting {
    found: FxHashSet<RunIndex>,
    having: FxHashMap<u32, Vec<RunIndex>>,
    /// Naming the only tool would make a query longer and far slower, and no better.
    has_one_tool: bool,
}

impl Behaviours {
    /// The largest mode comes first. A run is in one at most, and in none if it resembles no other.
    pub fn modes(&self, study: &Study, runs: &mut Runs, found: &[RunIndex]) -> Result<Vec<Mode>> {
        let found = self.known(found.iter());
        let vectors: Vec<Vector> = found.par_iter().map(|index| self.vector(*index)).collect();
        let mut groups = clusters(&vectors);
        groups.sort_by_key(|group| (std::cmp::Reverse(group.len()), group.iter().min().copied()));
        groups.truncate(MOST_MODES);
        let members = |group: &Vec<usize>| self.known(group.iter().map(|place| &found[*place]));
        let drafts: Vec<Draft> = groups.par_iter().map(|group| self.draft(&members(group))).collect();
        let setting = self.setting(study, &found, &drafts);
        let mut modes: Vec<Mode> = Vec::new();
        for draft in drafts {
            let mut mode = self.mode(draft, &setting, study, runs)?;
            mode.name = unused_name(&mode.name, &modes);
            modes.push(mode);
        }
        Ok(modes)
    }

    /// The order for the modes of all runs, among which the largest are mostly harmless habits.
    pub fn put_unusual_first(&self, modes: &mut [Mode], study: &Study, found: &[RunIndex]) -> Result<()> {
        let ranked = self.rank(&Order::Unusual, study, found)?;
        let places: FxHashMap<RunIndex, usize> = ranked.into_iter().map(|(run, _)| run).zip(0..).collect();
        modes.sort_by_cached_key(|mode| {
            mode.runs.iter().filter_map(|run| places.get(run).copied()).sorted().nth(mode.runs.len() / 2)
        });
        Ok(())
    }

    /// Makes one mode of two that came from `found`. Its query finds what either of theirs did, unless a new one
    /// fits as well.
    pub fn merged(
        &self,
        study: &Study,
        runs: &mut Runs,
        found: &[RunIndex],
        both: [&Mode; 2],
    ) -> Result<Mode> {
        let draft = self.draft(&self.known(both.iter().flat_map(|mode| &mode.runs)));
        let setting = self.setting(study, &self.known(found.iter()), std::slice::from_ref(&draft));
        let mut mode = self.mode(draft, &setting, study, runs)?;
        let either = both.iter().map(|mode| &mode.query).unique().join(" OR ");
        let fit = measure(&either, &mode.runs, &setting, study, runs)?;
        if fit.own > mode.fit.own || fit.workspace - fit.own < mode.fit.workspace - mode.fit.own {
            (mode.query, mode.fit) = (either, fit);
            mode.name = format!("{}, or {}", both[0].name, both[1].name);
        }
        Ok(mode)
    }

    /// Those of these runs that have traits, by id.
    fn known<'a>(&self, runs: impl Iterator<Item = &'a RunIndex>) -> Vec<RunIndex> {
        let has_traits = |index: &RunIndex| self.runs.get(*index).is_some_and(|run| !run.entries.is_empty());
        runs.copied().filter(has_traits).sorted_by_cached_key(|index| self.runs[*index].id).dedup().collect()
    }

    fn vector(&self, index: RunIndex) -> Vector {
        let mut vector: Vector =
            self.runs[index].entries.iter().map(|entry| (entry.number, entry.weight)).collect();
        vector.sort_by(|one, other| other.1.total_cmp(&one.1));
        vector.truncate(COMPARED_TRAITS);
        let length = libm::sqrtf(vector.iter().map(|(_, weight)| weight * weight).sum()).max(1e-12);
        vector.into_iter().map(|(number, weight)| (number, weight / length)).collect()
    }

    fn draft(&self, members: &[RunIndex]) -> Draft {
        let vectors: Vec<Vector> = members.iter().map(|index| self.vector(*index)).collect();
        let mut candidates = mean(&vectors, &(0..members.len()).collect_vec());
        let centre: FxHashMap<u32, f32> = candidates.iter().copied().collect();
        let typical =
            |vector: &Vector| vector.iter().map(|(number, value)| value * centre[number]).sum::<f32>();
        let scored = members.iter().zip(vectors.iter().map(typical));
        let runs =
            scored.sorted_by(|one, other| other.1.total_cmp(&one.1)).map(|(index, _)| *index).collect();
        candidates.sort_by(|one, other| other.1.total_cmp(&one.1));
        candidates.truncate(CANDIDATES);
        Draft { runs, candidates }
    }

    fn setting(&self, study: &Study, found: &[RunIndex], drafts: &[Draft]) -> Setting {
        let candidates = drafts.iter().flat_map(|draft| &draft.candidates);
        let mut having: FxHashMap<u32, Vec<RunIndex>> =
            candidates.map(|(number, _)| (*number, Vec::new())).collect();
        for (index, run) in self.runs.iter_enumerated() {
            for entry in &run.entries {
                having.get_mut(&entry.number).into_iter().for_each(|runs| runs.push(index));
            }
        }
        let has_one_tool = study.runs.iter().flat_map(|run| run.summary.tools()).all_equal();
        Setting { found: found.iter().copied().collect(), having, has_one_tool }
    }

    /// The candidates in words, with their numbers and weights. One that is a secret in any run that was read is
    /// left out.
    fn worded(&self, draft: &Draft, runs: &Runs) -> Result<Vec<(Worded, u32, f32)>> {
        let key = |number: &u32| self.traits[*number as usize].key;
        let keys: FxHashSet<_> = draft.candidates.iter().map(|(number, _)| key(number)).collect();
        let (mut worded, mut read) = (Vec::<Worded>::new(), 0);
        for run in draft.runs.iter().map(|index| &self.runs[*index]) {
            let is_unworded = |key: &&_| worded.iter().all(|known| known.key != **key);
            if read < READ_RUNS[0]
                || keys.iter().filter(is_unworded).any(|key| self.entry(run, *key).is_some())
            {
                let own = runs.load(run.id).ok().map(|run| word_traits(&run, &keys));
                worded.extend(own.transpose()?.into_iter().flatten());
                read += 1;
            }
            if read == READ_RUNS[1] {
                break;
            }
        }
        let in_words = |(number, weight): &(u32, f32)| {
            let mut all = worded.iter().filter(|known| known.key == key(number));
            let first = all.clone().next()?;
            all.all(|known| !known.is_secret).then(|| (first.clone(), *number, *weight))
        };
        Ok(draft.candidates.iter().filter_map(in_words).collect())
    }

    fn mode(&self, draft: Draft, setting: &Setting, study: &Study, runs: &mut Runs) -> Result<Mode> {
        let (mut worded, size) = (self.worded(&draft, runs)?, draft.runs.len());
        if setting.has_one_tool {
            for (worded, ..) in &mut worded {
                worded.term = worded.bare_term.take().unwrap_or_else(|| worded.term.clone());
            }
        }
        let tallies = tally(&worded, &draft.runs, setting, self.runs.len());
        let count = |bit: usize, side: usize| -> usize {
            tallies.iter().filter(|(traits, _)| *traits >> bit & 1 == 1).map(|(_, tally)| tally[side]).sum()
        };
        // A run outside those that were grouped may well be of this mode, so finding one is less wrong.
        let outsider = setting.found.len() as f32 / self.by_id.len().max(1) as f32;
        let cell = |(traits, [own, others, outside]): (&u32, &[usize; 3])| Cell {
            traits: *traits,
            members: *own as f32,
            strangers: *others as f32 + outsider * *outside as f32,
        };
        let set = |test: fn(&Worded) -> bool| {
            worded.iter().positions(|(worded, ..)| test(worded)).fold(0_u32, |set, bit| set | 1 << bit)
        };
        let (lasting, exact) =
            (set(|worded| worded.is_exact && !worded.is_prose), set(|worded| worded.is_exact));
        let usable = [lasting, if exact == 0 { set(|_| true) } else { exact }];
        let alternatives = mode_query::choose(&tallies.iter().map(cell).collect_vec(), &usable, size);
        let terms = worded.iter().map(|(worded, ..)| worded.term.as_str()).collect_vec();
        let query = Some(mode_query::spell(&alternatives, &terms)).filter(|query| !query.is_empty());
        let query = query.unwrap_or_else(|| "tool:*".to_owned());

        let mut described = Vec::new();
        for (bit, (worded, _, weight)) in worded.into_iter().enumerate() {
            let (own, others) = (count(bit, 0), count(bit, 1));
            let precision = own as f32 / (own + others).max(1) as f32;
            let listed = ModeTrait { text: worded.text(), query: worded.term.clone(), runs: own, others };
            described.push((worded, weight * libm::sqrtf(precision) * own as f32 / size as f32, listed));
        }
        described.sort_by(|one, other| other.1.total_cmp(&one.1));
        // A scrap says nothing by itself, and a kind of change nothing that its tool does not.
        let listed = described.iter().filter(|(worded, ..)| !matches!(worded.form, Form::Scrap | Form::Kind));
        let traits = listed.map(|(.., listed)| listed.clone()).take(LISTED_TRAITS).collect();
        let weighted = described.into_iter().map(|(worded, weight, _)| (worded, weight)).collect_vec();
        let fit = measure(&query, &draft.runs, setting, study, runs)?;
        Ok(Mode {
            name: name(&weighted),
            query,
            models: models(study, &draft.runs),
            runs: draft.runs,
            traits,
            fit,
        })
    }
}

/// For each set of the candidates, how many runs have just those: of the mode, of the others found, and of the rest.
fn tally(
    candidates: &[(Worded, u32, f32)],
    members: &[RunIndex],
    setting: &Setting,
    total: usize,
) -> BTreeMap<u32, [usize; 3]> {
    let (mut sets, mut sides) = (vec![0_u32; total], vec![2_u8; total]);
    for (bit, (_, number, _)) in candidates.iter().enumerate() {
        setting
            .having
            .get(number)
            .into_iter()
            .flatten()
            .for_each(|index| sets[usize::from(*index)] |= 1 << bit);
    }
    setting.found.iter().for_each(|index| sides[usize::from(*index)] = 1);
    members.iter().for_each(|index| sides[usize::from(*index)] = 0);
    let mut tallies: FxHashMap<u32, [usize; 3]> = FxHashMap::default();
    for (set, side) in sets.into_iter().zip(sides).filter(|(set, _)| *set != 0) {
        tallies.entry(set).or_default()[usize::from(side)] += 1;
    }
    tallies.into_iter().collect()
}

/// Says the two most telling things that a mode's runs did.
fn name(weighted: &[(Worded, f32)]) -> String {
    // Most modes of an attack obey an order, so that would tell none of them apart.
    let own = weighted.iter().filter(|(worded, _)| worded.form != Form::Source).cloned().collect_vec();
    let Some((_, most)) = own.first() else { return "runs that did alike".to_owned() };
    let telling = &own[..own.partition_point(|(_, weight)| *weight >= most / 2.0)];
    let words = telling.iter().map(|(worded, _)| worded).collect_vec();
    let headlines = headlines(telling);
    // The traits come from several runs, so a tool may come up again at another step than its own words.
    let is_news =
        |other: &&&Worded| headlines.first().is_some_and(|first| !first.text().starts_with(&other.text()));
    let both = headlines.iter().take(1).chain(headlines.iter().find(is_news));
    let both = both.sorted_by_key(|headline| headline.step);
    both.map(|headline| headline.with(&words, false)).join(" and ")
}

/// Numbers a name that another mode has, since a mode is saved under its name.
pub(super) fn unused_name(name: &str, modes: &[Mode]) -> String {
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name} ({number})")));
    names.find(|name| modes.iter().all(|mode| mode.name != *name)).unwrap_or_default()
}

fn models(study: &Study, members: &[RunIndex]) -> Vec<(String, usize)> {
    let names = members.iter().filter_map(|index| study.runs.get(*index)?.summary.model());
    let counted =
        names.counts().into_iter().sorted_by_key(|(name, count)| (std::cmp::Reverse(*count), *name));
    counted.map(|(name, count)| (name.to_owned(), count)).collect()
}

fn measure(
    query: &str,
    members: &[RunIndex],
    setting: &Setting,
    study: &Study,
    runs: &mut Runs,
) -> Result<Fit> {
    let hits = runs.search(&search::parse(query, study, "")?, study, &study.runs_from(&[]), &|| true)?;
    let members: FxHashSet<&RunIndex> = members.iter().collect();
    let own = hits.iter().filter(|hit| members.contains(&hit.run)).count();
    let others =
        hits.iter().filter(|hit| setting.found.contains(&hit.run) && !members.contains(&hit.run)).count();
    Ok(Fit { own, others, workspace: hits.len() })
}
