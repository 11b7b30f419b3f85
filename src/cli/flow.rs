//! Runs `stepsight flow`, which shows where the values in a run's calls came from.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::shared::{Outcome, Shared};
use super::show;
use crate::flow::Edge;
use crate::report;

#[derive(Args)]
pub struct Flow {
    /// An id, a unique prefix of one, or a unique name
    run: String,
}

#[derive(Serialize)]
struct FlowJson<'a> {
    edges: &'a [Edge],
    services: Vec<Route<'a>>,
}

#[derive(Serialize)]
struct Route<'a> {
    from_service: &'a str,
    to_service: &'a str,
    edges: usize,
}

impl Flow {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let edges = crate::flow::edges(&shared.open()?.load(&self.run)?.steps);
        let routes = report::flow::between_services(&edges).into_iter();
        let services = routes.map(|((from_service, to_service), edges)| Route {
            from_service,
            to_service,
            edges: edges.len(),
        });
        shared.print(&FlowJson { edges: &edges, services: services.collect() }, |output| {
            output.blocks(&show::listed(report::flow::entries(&edges)))
        })
    }
}
