//! Counts how a team's work stands: each queue's progress, each person's habits, and what waits for the lead.
//!
//! These counts describe the labels themselves. They speak for no population, and so are not weighted.

mod concerns;
mod person;
mod queues;
mod run_set;

use itertools::Itertools;
use serde::Serialize;

use crate::labels;
use crate::model::{Field, RaterKind, RunIndex, Study};
pub use person::{Grades, Person};
pub use queues::QueueStanding;
pub use run_set::RunSet;

#[derive(Serialize)]
pub struct Team {
    /// The field on which people are compared.
    pub field: String,
    pub queues: Vec<QueueStanding>,
    pub people: Vec<Person>,
    pub disputes: RunSet,
    /// The runs with a flag that nobody has answered, and with one that somebody has.
    pub open_flags: RunSet,
    pub answered_flags: RunSet,
    pub flags: Vec<Flag>,
}

#[derive(Serialize)]
pub struct Flag {
    pub run: crate::model::RunId,
    pub by: String,
    pub reason: String,
    pub answered: bool,
    #[serde(skip)]
    pub index: RunIndex,
}

impl Team {
    /// Progress gives no answer away, so it is counted in the `whole` study. All else is counted in the `visible` one.
    pub fn new(whole: &Study, visible: &Study, among: &[RunIndex], field: Option<&Field>) -> Self {
        let scheme = &visible.scheme;
        let field = field.or(scheme.flagging_field()).or(scheme.fields.iter().find(|field| field.required));
        let labelled =
            among.iter().copied().filter(|index| !visible.runs[*index].labels.is_empty()).collect_vec();
        let names = whole.raters.iter().filter(|rater| rater.kind == RaterKind::Human);
        let people = field
            .iter()
            .flat_map(|field| names.clone().map(|rater| Person::new(&rater.name, field, visible, &labelled)));
        let mut people = people.filter(|person| person.labelled.count > 0).collect_vec();
        concerns::add(&mut people);
        let flags_of = |index: &RunIndex| {
            let (run, index) = (&visible.runs[*index], *index);
            labels::comments(run, scheme).into_iter().filter(|comment| comment.is_flag).map(move |flag| {
                Flag {
                    run: run.summary.id,
                    by: flag.author.to_owned(),
                    reason: flag.text.to_owned(),
                    answered: flag.is_answered(),
                    index,
                }
            })
        };
        let flags = labelled.iter().flat_map(flags_of).collect_vec();
        let flagged = |answered: bool| {
            RunSet::new(
                visible,
                flags.iter().filter(|flag| flag.answered == answered).map(|flag| flag.index).dedup(),
            )
        };
        let is_disputed =
            |index: &RunIndex| labels::unsettled(&visible.runs[*index].labels, scheme).next().is_some();
        Self {
            field: field.map(|field| field.name.clone()).unwrap_or_default(),
            queues: queues::standings(whole, visible, among),
            people,
            disputes: RunSet::new(visible, labelled.iter().copied().filter(is_disputed)),
            open_flags: flagged(false),
            answered_flags: flagged(true),
            flags,
        }
    }
}
