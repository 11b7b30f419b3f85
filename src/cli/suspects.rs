//! Runs `stepsight suspects`, which finds the labels that may be wrong and has them read again.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;
use serde::Serialize;

use super::output;
use super::shared::{Outcome, Shared};
use crate::analysis::{self, Suspect};
use crate::error::Error;
use crate::model::{Drawn, FieldKind, Hash64, Queue, RunId, RunIndex, Sampling, Study};
use crate::workspace::Staffing;
use crate::{labels, queue, text};

#[derive(Args)]
#[command(after_help = "Examples:\n  stepsight suspects --top 20\n  stepsight suspects --queue second-look")]
pub struct Suspects {
    /// [default: the scheme's main field, else the first that people and others have answered]
    #[arg(long, value_name = "FIELD")]
    field: Option<String>,
    /// Only the runs that match this query
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    /// How many labels to take, or what share of all
    #[arg(long, value_name = "N|N%", default_value = "10%", value_parser = top)]
    top: Top,
    /// Make a queue of this name, in which they are read again blind. Half as many other labels are mixed in, so
    /// that nobody can tell which were contradicted
    #[arg(long, value_name = "NAME")]
    queue: Option<String>,
    /// The people who read them [default: those who gave the labels]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',', requires = "queue")]
    to: Vec<String>,
}

#[derive(Clone, Copy)]
enum Top {
    Count(usize),
    Share(f64),
}

fn top(typed: &str) -> Result<Top, &'static str> {
    let top = match typed.trim().strip_suffix('%') {
        Some(percent) => percent
            .trim()
            .parse()
            .ok()
            .filter(|percent| (0.0..=100.0).contains(percent))
            .map(|percent: f64| Top::Share(percent / 100.0)),
        None => typed.trim().parse().ok().map(Top::Count),
    };
    top.ok_or("give a number of labels, as in 20, or a share, as in 10%")
}

#[derive(Serialize)]
struct Listed<'a> {
    run: RunId,
    name: &'a str,
    rater: &'a str,
    field: &'a str,
    answer: &'a str,
    doubt: f64,
    against: &'a [&'a str],
    with: &'a [&'a str],
}

impl Suspects {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        self.queue.iter().try_for_each(|name| workspace.check_new_queue(name))?;
        let among = shared.select_indexes(&mut workspace, self.query.as_deref())?;
        let study = workspace.study().clone();
        let kinds = [FieldKind::YesNo, FieldKind::Category];
        let usual = || {
            study.shared_fields(&[crate::model::CONSENSUS]).into_iter().find(|field| field.is_per_run(&kinds))
        };
        let field = self.field.as_ref().map(|name| study.scheme.find_field(name)).transpose()?.or_else(usual);
        let field = field.context(Error::not_found(
            "no person has labelled a run yet",
            "`stepsight queue draw` starts that",
        ))?;
        ensure!(
            field.is_per_run(&kinds),
            Error::usage(format!("`{}` is no yes/no field or category", field.name), "give another --field")
        );
        let (mut suspects, labels) = analysis::suspects(&study, &among, field);
        suspects.truncate(match self.top {
            Top::Count(count) => count,
            Top::Share(share) => (share * labels as f64).ceil() as usize,
        });
        if let Some(name) = &self.queue {
            ensure!(!suspects.is_empty(), "no label is contradicted, so there is nothing to read again");
            let queue = second_reading(name, &suspects, &among, &study)?;
            let queue = workspace.hand_out(queue, &Staffing { people: self.to, ..Staffing::default() })?;
            // The ranking is not printed, since whoever reads the runs again must not know it.
            output::Output::with(|output| super::queue_listing::summary(&queue, &workspace, shared, output))?;
            return Ok(Outcome::Done);
        }
        let listed = suspects.iter().map(|own| {
            let (run, Suspect { person, answer, doubt, against, with, .. }) =
                (&study.runs[own.run].summary, own);
            Listed {
                run: run.id,
                name: &run.name,
                rater: person,
                field: &field.name,
                answer,
                doubt: *doubt,
                against,
                with,
            }
        });
        let listed = listed.collect_vec();
        let row = |own: &Listed<'_>| {
            let votes = format!("{} of {}", own.against.len(), own.against.len() + own.with.len());
            [
                &own.run.to_string(),
                own.rater,
                field.say(own.answer),
                &format!("{:.2}", own.doubt),
                &votes,
                own.name,
            ]
            .map(str::to_owned)
            .into()
        };
        shared.print_each(&listed, |output| {
            let all = text::count(labels, "unsettled label");
            if listed.is_empty() {
                return output.line(format_args!(
                    "Of {all} that another rater has answered too, none is contradicted."
                ));
            }
            output.table(
                &["run", "rater", &field.name, "doubt", "against", "name"],
                listed.iter().map(row),
                output::terminal_width(),
            )?;
            output.line(format_args!(
                "The {} most doubtful of {all}. --queue NAME has them read again, blind.",
                listed.len()
            ))
        })
    }
}

fn second_reading(name: &str, suspects: &[Suspect<'_>], among: &[RunIndex], study: &Study) -> Result<Queue> {
    let seed = queue::Plan::new(name, "")?.seed;
    let mut people: BTreeMap<RunIndex, Vec<String>> = BTreeMap::new();
    suspects.iter().for_each(|own| people.entry(own.run).or_default().push(own.person.to_owned()));
    for (person, count) in suspects.iter().map(|own| own.person).counts().into_iter().sorted() {
        let is_decoy = |index: &&RunIndex| {
            let run = &study.runs[**index];
            let is_own =
                |label: &crate::model::Label| label.rater == person && study.scheme.is_complete(Some(label));
            !people.contains_key(index) && run.teaching().is_none() && labels::people(&run.labels).any(is_own)
        };
        let decoys = among
            .iter()
            .filter(is_decoy)
            .sorted_by_key(|index| Hash64(seed).and(study.runs[**index].summary.id));
        decoys.take(count.div_ceil(2)).for_each(|index| _ = people.insert(*index, vec![person.to_owned()]));
    }
    let drawn = |(index, people): (RunIndex, _)| Drawn {
        run: study.runs[index].summary.id,
        people,
        ..Drawn::default()
    };
    let runs = people.into_iter().map(drawn).sorted_by_key(|drawn| drawn.run).collect_vec();
    let (method, population) =
        (Sampling::Other("second reading".to_owned()), [(String::new(), runs.len())].into());
    Ok(queue::asked_again(
        Queue { name: name.to_owned(), method, seed, population, runs, ..Queue::default() },
        study,
    ))
}
