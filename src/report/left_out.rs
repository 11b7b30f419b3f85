//! The runs that a figure leaves out, by reason.

use std::collections::BTreeMap;

use crate::labels::Missing;

pub fn reasons<'a, const N: usize>(
    left_out: &'a BTreeMap<Missing, Vec<usize>>,
    more: [(&'static str, &'a [usize]); N],
) -> Vec<(&'static str, &'a [usize])> {
    let missing =
        Missing::ALL.iter().filter_map(|reason| Some((reason.name(), left_out.get(reason)?.as_slice())));
    missing.chain(more).filter(|(_, runs)| !runs.is_empty()).collect()
}

pub fn listed(reasons: &[(&str, &[usize])]) -> String {
    let reasons: Vec<String> =
        reasons.iter().map(|(reason, runs)| format!("{} {reason}", runs.len())).collect();
    if reasons.is_empty() { "none".to_owned() } else { reasons.join(", ") }
}
