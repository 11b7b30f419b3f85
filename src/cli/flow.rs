//! Runs `stepsight flow`, which shows where the values in a run's calls came from.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::output::{Output, tell, terminal_width};
use super::shared::{Outcome, Shared};
use super::show;
use crate::flow::{self, Edge};
use crate::model::RunId;
use crate::search::RunSource;
use crate::{report, text};

#[derive(Args)]
pub struct Flow {
    /// An id, a unique prefix of one, or a unique name
    #[arg(required_unless_present = "query")]
    run: Option<String>,
    /// Count the routes in all runs that match this query; with --json, print each run's
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true, conflicts_with = "run")]
    query: Option<String>,
}

#[derive(Serialize)]
struct FlowJson<'a> {
    run: RunId,
    edges: &'a [Edge],
    services: Vec<Route<'a>>,
}

#[derive(Serialize)]
struct Route<'a> {
    from_service: &'a str,
    to_service: &'a str,
    edges: usize,
}

impl<'a> FlowJson<'a> {
    fn of(run: RunId, edges: &'a [Edge]) -> Self {
        let routes = report::flow::between_services(edges).into_iter();
        let services = routes.map(|((from_service, to_service), edges)| Route {
            from_service,
            to_service,
            edges: edges.len(),
        });
        Self { run, edges, services: services.collect() }
    }
}

impl Flow {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let Some(name) = self.run else { return of_many(&self.query.unwrap_or_default(), shared) };
        let run = shared.open_for_run(&name)?.0.load(&name)?;
        let edges = flow::edges(&run.steps);
        shared.print(&FlowJson::of(run.summary.id, &edges), |output| {
            output.blocks(&show::listed(report::flow::entries(&edges)))
        })
    }
}

fn of_many(query: &str, shared: &Shared) -> Result<Outcome> {
    let mut workspace = shared.open()?;
    let hits = shared.select(&mut workspace, query)?;
    let ids: Vec<RunId> = hits.iter().map(|hit| workspace.study().runs[hit.run].summary.id).collect();
    // Each route has its runs, its values, and those of them that the user never gave.
    let (mut routes, mut done) = (BTreeMap::<(String, String), [usize; 3]>::new(), 0);
    Output::with(|output| {
        while done < ids.len() {
            let runs = workspace.runs().store().load_some(&ids[done..])?;
            done += runs.len();
            let traced: Vec<_> =
                runs.par_iter().map(|run| (run.summary.id, flow::edges(&run.steps))).collect();
            for (run, edges) in &traced {
                if shared.json {
                    output.json(&FlowJson::of(*run, edges))?;
                }
                for ((from, to), edges) in report::flow::between_services(edges) {
                    let [runs, values, foreign] = routes.entry((from.to_owned(), to.to_owned())).or_default();
                    *runs += 1;
                    *values += edges.len();
                    *foreign += edges.iter().filter(|edge| edge.only_from_tool).count();
                }
            }
        }
        if shared.json {
            return Ok(());
        }
        let sorted = routes.iter().sorted_by_key(|(_, [runs, ..])| Reverse(*runs));
        let rows: Vec<Vec<String>> = sorted
            .map(|((from, to), counts)| {
                counts.iter().map(usize::to_string).chain([from.clone(), to.clone()]).collect()
            })
            .collect();
        output.table(&["runs", "values", "never from the user", "from", "to"], rows, terminal_width())
    })?;
    tell(format_args!("{} in {}.", text::count(routes.len(), "route"), text::count(ids.len(), "run")));
    Ok(Outcome::Done)
}
