//! `stepsight flow`: where the values in a run's calls came from.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::output::Output;
use super::{Outcome, Shared, show};
use crate::report;

#[derive(Args)]
pub struct Flow {
    /// An id, a unique prefix of one, or a unique name
    run: String,
}

impl Flow {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let edges = crate::flow::edges(&shared.open()?.load(&self.run)?.steps);
        Output::with(|output| {
            if !shared.json {
                return output.blocks(&show::listed(report::flow::entries(&edges)));
            }
            let routes = report::flow::between_services(&edges).into_iter();
            let routes = routes.map(
                |((from, to), edges)| json!({"from_service": from, "to_service": to, "edges": edges.len()}),
            );
            output.json(&json!({"edges": edges, "services": routes.collect::<Value>()}))
        })?;
        Ok(Outcome::Done)
    }
}
