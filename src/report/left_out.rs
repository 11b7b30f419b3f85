//! Lists the runs that a figure leaves out, by reason.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::labels::Missing;
use crate::model::RunIndex;

pub fn reasons<'a, const N: usize>(
    left_out: &'a BTreeMap<Missing, Vec<RunIndex>>,
    more: [(&'static str, &'a [RunIndex]); N],
) -> Vec<(&'static str, &'a [RunIndex])> {
    let missing =
        Missing::ALL.iter().filter_map(|reason| Some((reason.name(), left_out.get(reason)?.as_slice())));
    missing.chain(more).filter(|(_, runs)| !runs.is_empty()).collect()
}

pub fn listed(reasons: &[(&str, &[RunIndex])]) -> String {
    let listed = reasons.iter().map(|(reason, runs)| format!("{} {reason}", runs.len())).join(", ");
    if listed.is_empty() { "none".to_owned() } else { listed }
}
