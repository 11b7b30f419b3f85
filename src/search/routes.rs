//! Spells the route of each value that flows in a run as one term, for both the index and the scan.

use itertools::Itertools;

use super::query::Pattern;
use crate::model::{Step, StepNumber};
use crate::{flow, text};

/// Each route with the step that it leads to, in order of the steps.
pub fn of(steps: &[Step]) -> Vec<(StepNumber, String)> {
    let route = |edge: flow::Edge| {
        // Folding removes line breaks, so they can part the names.
        let names = [&edge.from_tool, &edge.from_service, &edge.to_tool, &edge.to_service];
        (edge.to_step, names.map(|name| text::fold(name)).join("\n"))
    };
    flow::edges(steps).into_iter().map(route).dedup().collect()
}

/// Each end of a route is named by its tool or by its service.
pub fn fits([source, sink]: &[Pattern; 2], route: &str) -> bool {
    route.split('\n').collect_array().is_some_and(|[from_tool, from_service, to_tool, to_service]| {
        (source.matches(from_tool) || source.matches(from_service))
            && (sink.matches(to_tool) || sink.matches(to_service))
    })
}
