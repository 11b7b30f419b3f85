//! Widens a query by dropping its conditions on what was drawn or labelled, which select within a sample
//! rather than among all runs. Each function returns `None` if the query has no such condition.

use super::query::{Filter, Node, Query, Wanted};
use crate::labels::Missing;
use crate::model::Study;

/// Says whether to drop a filter, given whether it stands under a `NOT`.
type IsDropped<'a> = &'a dyn Fn(&Filter, bool) -> bool;

impl Query {
    pub fn without_people(&self, study: &Study) -> Option<Self> {
        self.without(&|filter, _| match filter {
            Filter::Disputed | Filter::Guidelines { .. } => true,
            Filter::Answer { rater, field, .. } => field.is_verdict() && study.is_people(rater),
            Filter::Unlabelled(rater) => study.is_people(rater),
            Filter::Disagree { raters, .. } => raters.iter().any(|rater| study.is_people(rater)),
            _ => false,
        })
    }

    /// Without the conditions that a run is in a queue.
    pub fn without_queues(&self) -> Option<Self> {
        self.without(&|filter, is_negated| matches!(filter, Filter::InQueue(_)) && !is_negated)
    }

    /// Without the conditions that a run is not yet drawn or labelled.
    pub fn without_exclusions(&self, study: &Study) -> Option<Self> {
        self.without(&|filter, is_negated| {
            (matches!(filter, Filter::InQueue(_)) && is_negated)
                || asks_for_unlabelled(filter, is_negated, study)
        })
    }

    pub fn excludes_labelled(&self, study: &Study) -> bool {
        self.without(&|filter, is_negated| asks_for_unlabelled(filter, is_negated, study)).is_some()
    }

    fn without(&self, is_dropped: IsDropped<'_>) -> Option<Self> {
        let mut wider = self.clone();
        wider.root.as_mut()?.widen(false, is_dropped).then_some(wider)
    }
}

fn asks_for_unlabelled(filter: &Filter, is_negated: bool, study: &Study) -> bool {
    match filter {
        Filter::Answer { rater, wanted: Wanted::Word(pattern), field } => {
            is_negated && pattern.matches("") && field.is_verdict() && study.is_people(rater)
        }
        Filter::Answer { rater, wanted: Wanted::Missing(Missing::Unlabelled), .. }
        | Filter::Unlabelled(rater) => !is_negated && study.is_people(rater),
        _ => false,
    }
}

impl Node {
    /// Replaces each dropped filter by the constant that matches most runs. Returns whether there was one.
    fn widen(&mut self, is_negated: bool, is_dropped: IsDropped<'_>) -> bool {
        match self {
            Self::Filter(filter) if is_dropped(filter, is_negated) => {
                let never = Self::Any(Vec::new());
                *self = if is_negated { never } else { Self::Not(Box::new(never)) };
                true
            }
            Self::All(nodes) | Self::Any(nodes) | Self::Then(nodes) => {
                let mut is_wider = false;
                for node in nodes {
                    is_wider |= node.widen(is_negated, is_dropped);
                }
                is_wider
            }
            Self::Not(node) => node.widen(!is_negated, is_dropped),
            Self::InOneStep(node) => node.widen(is_negated, is_dropped),
            Self::Filter(_) | Self::Probe(_) => false,
        }
    }
}
