//! Prints a queue's progress and its runs.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::output::{self, Output};
use super::reveal::Reveal;
use super::shared::{Outcome, Shared};
use crate::discover::{Behaviours, Hunt};
use crate::model::{self, RaterKind, RunId, RunIndex, Sampling};
use crate::queue::QueueProgress;
use crate::workspace::{Viewer, Workspace};
use crate::{labels, report, text};

#[derive(Serialize)]
struct QueueJson<'a> {
    name: &'a str,
    query: &'a str,
    method: &'a Sampling,
    seed: u64,
    blind: bool,
    reveals: bool,
    round: model::Round,
    runs: usize,
    gold: usize,
    population: usize,
    absent: usize,
    disputes: usize,
    strata: Vec<Stratum<'a>>,
    people: BTreeMap<String, QueueProgress>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hunt: Option<&'a Hunt>,
}

#[derive(Serialize)]
struct Stratum<'a> {
    stratum: &'a str,
    population: usize,
    drawn: usize,
}

#[derive(Serialize)]
struct DrawnJson<'a> {
    run: RunId,
    name: Option<&'a str>,
    chance: Option<f64>,
    stratum: Option<&'a str>,
    people: &'a [String],
    labelled_by: Vec<&'a str>,
}

/// The progress of each person who is assigned to the queue, or has labelled in it.
fn standings(
    queue: &model::Queue,
    workspace: &Workspace,
    indexes: &[RunIndex],
) -> BTreeMap<String, QueueProgress> {
    let study = workspace.study();
    let labels = indexes.iter().flat_map(|index| &study.runs[*index].labels);
    let active =
        labels.filter(|label| label.kind == RaterKind::Human && label.queue.as_ref() == Some(&queue.name));
    let people = queue.people.iter().chain(active.map(|label| &label.rater));
    let standing =
        |person: &str| QueueProgress::of(study, &workspace.share_of(queue, person), person, queue.round);
    people.map(|name| study.spelling(name)).unique().map(|name| (name.to_owned(), standing(name))).collect()
}

pub fn summary<'a>(
    queue: &'a model::Queue,
    workspace: &Workspace,
    shared: &Shared,
    output: &mut Output,
) -> Result<()> {
    let study = workspace.study();
    let indexes: Vec<RunIndex> =
        queue.runs.iter().filter_map(|drawn| workspace.index_of(drawn.run)).collect();
    let standings = standings(queue, workspace, &indexes);
    let labels = indexes.iter().map(|index| &study.runs[*index].labels);
    let disputes = labels.filter(|labels| labels::unsettled(labels, &study.scheme).next().is_some()).count();
    let drawn = || queue.runs.iter().filter(|drawn| !drawn.is_gold);
    let (size, drawn_from) =
        (drawn().count(), |stratum: &String| drawn().filter(|drawn| drawn.stratum == *stratum).count());
    let gold = queue.runs.len() - size;
    let population: usize = queue.population.values().sum();
    let absent = queue.runs.len() - indexes.len();
    let hunt = Hunt::of(queue, workspace)?;
    if shared.json {
        let stratum = |(name, size): (&'a String, &usize)| Stratum {
            stratum: name,
            population: *size,
            drawn: drawn_from(name),
        };
        let model::Queue { name, query, method, seed, blind, reveals, .. } = queue;
        return output.json(&QueueJson {
            name,
            query,
            method,
            seed: *seed,
            blind: *blind,
            reveals: *reveals,
            round: queue.round,
            runs: size,
            gold,
            population,
            absent,
            disputes,
            strata: queue.population.iter().map(stratum).collect(),
            people: standings,
            hunt: hunt.as_ref(),
        });
    }
    let selection = if queue.query.is_empty() { String::new() } else { format!(" where {}", queue.query) };
    if let Some(hunt) = hunt {
        output.line(format_args!(
            "{}: {} among {}{selection}",
            queue.name,
            queue.method,
            text::count(population, "run")
        ))?;
        return report::hunt::lines(&hunt).iter().try_for_each(|line| output.line(format_args!("  {line}")));
    }
    let facts = [
        Some(queue.method.to_string()),
        (!queue.is_practice()).then(|| format!("seed {}", queue.seed)),
        Some(if queue.blind { "blind" } else { "not blind" }.to_owned()),
        (!queue.round.is_first()).then(|| format!("round {}", queue.round)),
        (gold > 0).then(|| format!("with {}", text::count(gold, "gold run"))),
    ];
    let (all, facts) = (text::count(population, "run"), facts.iter().flatten().join(", "));
    output.line(format_args!("{}: {size} of {all}{selection}, {facts}", queue.name))?;
    for (stratum, size) in queue.population.iter().filter(|(stratum, _)| !stratum.is_empty()) {
        let name = text::one_line(stratum, 60);
        output.line(format_args!("  stratum {name}: {} of {size}", drawn_from(stratum)))?;
    }
    for (person, standing) in &standings {
        let counts =
            [(standing.rushed, "rushed"), (standing.skipped, "skipped"), (standing.flagged, "flagged")]
                .into_iter();
        let counts = counts.filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}"));
        let more = counts.chain(standing.time_left()).map(|part| format!(", {part}")).join("");
        output.line(format_args!("  {person}: {}/{} labelled{more}", standing.labelled, standing.runs))?;
    }
    if absent > 0 {
        output.line(format_args!("  not in this workspace: {}", text::count(absent, "run")))?;
    }
    if disputes > 0 {
        let runs = text::count(disputes, "run");
        output
            .line(format_args!("  people differ on {runs}: stepsight adjudicate --queue {}", queue.name))?;
    }
    Ok(())
}

pub fn show(name: &str, reveal: &Reveal, workspace: &mut Workspace, shared: &Shared) -> Result<Outcome> {
    let mut queue = model::Queue::clone(workspace.study().find_queue(name)?);
    // A hunt lists what it would offer next.
    if let Some(hunt) = Hunt::of(&queue, workspace)? {
        let ranked =
            Behaviours::of(workspace.study(), workspace.runs(), &|| true)?.hunt(&hunt.answers, &hunt.open);
        let id = |(index, _): &(RunIndex, f64)| workspace.study().runs[*index].summary.id;
        queue.runs = ranked.iter().map(|run| model::Drawn { run: id(run), ..Default::default() }).collect();
    }
    let indexes: Vec<RunIndex> =
        queue.runs.iter().filter_map(|drawn| workspace.index_of(drawn.run)).collect();
    // A gold run has no chance, and more people than the others.
    let has_gold = queue.runs.iter().any(|drawn| drawn.is_gold);
    let has_strata = queue.population.len() > 1 || has_gold;
    let shown = reveal.runs(workspace, shared, &indexes, |is_in_share| is_in_share && has_strata)?;
    let shown: std::collections::HashMap<_, _> = shown.iter().map(|run| (run.summary.id, run)).collect();
    let me = workspace.spelling(&shared.me()?).to_owned();
    let withheld = workspace.withheld_answers(&me, Viewer::Reader);
    // Someone who is not in the queue may yet be assigned to it.
    let hides_gold = has_gold && indexes.iter().any(|index| withheld.contains(index));
    let study = workspace.study();
    let is_done = |label: &&model::Label| {
        label.kind == RaterKind::Human && label.round >= queue.round && study.scheme.is_complete(Some(label))
    };
    let mut drawn: Vec<&model::Drawn> = queue.runs.iter().collect();
    // The queue is ordered by stratum, which could give hidden verdicts away.
    if hides_gold || !queue.is_hunt() && shown.values().any(|run| run.hides_verdicts()) {
        drawn.sort_by_key(|drawn| drawn.run);
    }
    let rows = drawn.into_iter().map(|drawn| {
        let labels = workspace.index_of(drawn.run).into_iter().flat_map(|index| &study.runs[index].labels);
        let done: Vec<&str> = labels.filter(is_done).map(|label| label.rater.as_str()).collect();
        let run = shown.get(&drawn.run);
        // A stratum may be a verdict, and a run's chance reveals its stratum.
        let is_hidden = hides_gold || has_strata && run.is_some_and(|run| run.hides_verdicts());
        let stratum = if drawn.is_gold { "(gold)" } else { &drawn.stratum };
        let (chance, stratum) = (!is_hidden && !queue.is_hunt()).then_some((drawn.chance, stratum)).unzip();
        let (people, done) =
            if is_hidden && has_gold { (&[][..], Vec::new()) } else { (&drawn.people[..], done) };
        let name = run.map(|run| run.summary.name.as_str());
        DrawnJson { run: drawn.run, name, chance, stratum, people, labelled_by: done }
    });
    let rows: Vec<DrawnJson<'_>> = rows.collect();
    let cells = rows.iter().map(|row| {
        vec![
            row.run.to_string(),
            row.chance.map(|chance| format!("{chance:.4}")).unwrap_or_default(),
            row.stratum.unwrap_or(if queue.is_hunt() { "" } else { "(hidden)" }).to_owned(),
            row.people.join(","),
            row.labelled_by.join(","),
            row.name.unwrap_or("(absent)").to_owned(),
        ]
    });
    let header = ["run", "chance", "stratum", "people", "labelled by", "name"];
    shared.print_each(&rows, |output| output.table(&header, cells, output::terminal_width()))
}
