//! Assigns a queue's runs to people, so that loads are even and every pair shares about as many runs.

use std::str::FromStr;

use anyhow::{Result, ensure};

use crate::model::{Hash64, Queue};

/// How many people label a run, on average.
#[derive(Clone, Copy, Debug)]
pub struct Overlap(f64);

impl Overlap {
    /// As many people for each run as the queue has now, as far as there are so many.
    pub fn kept(queue: &Queue, people: usize) -> Self {
        let drawn = || queue.runs.iter().filter(|drawn| !drawn.is_gold);
        let places: usize = drawn().map(|drawn| drawn.people.len()).sum();
        Self((places as f64 / drawn().count().max(1) as f64).min(people as f64).max(1.0))
    }
}

impl FromStr for Overlap {
    type Err = &'static str;

    /// `2` gives each run two people; `20%` gives a fifth of the runs a second one.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let people = match text.strip_suffix('%') {
            Some(percent) => percent
                .trim()
                .parse::<f64>()
                .ok()
                .filter(|percent| *percent <= 100.0)
                .map(|percent| 1.0 + percent / 100.0),
            None => text.parse().ok(),
        };
        let hint = "give the people for each run, as in 2, or the share that gets a second, as in 20%";
        people.filter(|people| people.is_finite() && *people >= 1.0).map(Self).ok_or(hint)
    }
}

pub fn assign(queue: &mut Queue, people: &[String], Overlap(overlap): Overlap) -> Result<()> {
    let mut people: Vec<String> =
        people.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect();
    people.sort_by_key(|name| name.to_lowercase());
    people.dedup_by_key(|name| name.to_lowercase());
    let named = people.len();
    ensure!(
        overlap <= named as f64,
        "an overlap of {overlap} takes more people than the {named} named with --to"
    );
    let mut loads = vec![0_usize; people.len()];
    let mut meetings = vec![loads.clone(); people.len()];
    let order = Hash64(queue.seed).and("assign");
    queue.runs.sort_by_cached_key(|drawn| (drawn.stratum.clone(), order.and(drawn.run)));
    for (index, drawn) in queue.runs.iter_mut().enumerate() {
        let labels_before = |runs: usize| (runs as f64 * overlap).round() as usize;
        let mut team: Vec<usize> = Vec::new();
        for _ in labels_before(index)..labels_before(index + 1) {
            let met = |person: &usize| team.iter().map(|member| meetings[*person][*member]).sum::<usize>();
            let free = (0..people.len()).filter(|person| !team.contains(person));
            let turn = |person: &usize| (loads[*person], met(person), order.and(drawn.run).and(person));
            let Some(person) = free.min_by_key(turn) else { break };
            for member in &team {
                meetings[person][*member] += 1;
                meetings[*member][person] += 1;
            }
            loads[person] += 1;
            team.push(person);
        }
        team.sort_unstable();
        drawn.people = team.into_iter().map(|person| people[person].clone()).collect();
    }
    queue.people = people;
    Ok(())
}
