//! Knows in which round each person is to label each run.

use std::collections::HashMap;
use std::sync::Arc;

use super::Workspace;
use crate::model::{RatedRun, Round, RunId, Scheme, Study};

impl Workspace {
    /// The runs that some queue asks of this person again, each with its round.
    pub(super) fn later_rounds(&self, person: &str) -> HashMap<RunId, Round> {
        let mut rounds: HashMap<RunId, Round> = HashMap::new();
        for queue in self.study.queues.iter().filter(|queue| !queue.round.is_first()) {
            for drawn in queue.drawn_for(person) {
                let round = rounds.entry(drawn.run).or_default();
                *round = queue.round.max(*round);
            }
        }
        rounds
    }

    /// The round that this person's next answer for the run belongs to.
    pub fn due_round(&self, run: RunId, person: &str) -> Round {
        let begun =
            self.label(run, person).and_then(|label| label.each_round().last()).map(|label| label.round);
        self.later_rounds(person).get(&run).copied().max(begun).unwrap_or_default()
    }

    /// The run as this person has to label it: without their earlier answer, while a later round is open.
    pub fn as_due(&self, run: &Arc<RatedRun>, person: &str) -> Arc<RatedRun> {
        in_round(run, person, self.due_round(run.summary.id, person), &self.study.scheme)
    }

    /// Does what `as_due` does for every run of a copy of the study.
    pub fn open_due_rounds(&self, study: &mut Study, person: &str) {
        for (run, round) in self.later_rounds(person) {
            if let Some(index) = self.index_of(run) {
                study.runs[index] = in_round(&study.runs[index], person, round, &study.scheme);
            }
        }
    }
}

fn in_round(run: &Arc<RatedRun>, person: &str, round: Round, scheme: &Scheme) -> Arc<RatedRun> {
    let Some(earlier) = run.label(person).filter(|label| label.round < round) else { return Arc::clone(run) };
    let mut due = RatedRun::clone(run);
    due.labels.retain(|label| label.rater != earlier.rater);
    due.labels.extend(earlier.alone_in(round, scheme));
    Arc::new(due)
}
