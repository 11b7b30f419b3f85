//! Holds a walk through the runs on which two raters disagree.

use std::borrow::Cow;

use crate::analysis::is_right;
use crate::judge::Half;
use crate::tui::basics::*;

/// The list stays as it was when the walk began, so that a ruling does not pull its run away.
pub struct Review {
    /// The reference, and the candidate.
    pub raters: [String; 2],
    pub field: Field,
    pub runs: Vec<RunIndex>,
    /// The candidate is no person and the reference is the people, so the user's answers are rulings.
    pub takes_rulings: bool,
    /// The judge, if the user can tune it. The walk then keeps to the dev half.
    pub own_judge: Option<String>,
    /// The disagreements that the test half keeps back.
    pub held_back: usize,
}

impl Review {
    /// `counted` are the disagreements behind the figures. A judge that can be tuned is reviewed on all of
    /// the dev half instead, since its figures may be of the test half.
    pub fn new(
        study: &Study,
        raters: [&str; 2],
        field: &Field,
        [counted, in_view]: [&[RunIndex]; 2],
        may_rule: bool,
    ) -> Self {
        let [reference, candidate] = raters;
        let is_against_people =
            reference == CONSENSUS && !study.is_people(candidate) && field.per == Per::Run;
        let own_judge = study.own_judge(candidate).filter(|_| is_against_people).map(str::to_owned);
        let is_listed = |index: &RunIndex| {
            let run = &study.runs[*index];
            let was_ruled = || run.ruled_raters().any(|ruled| ruled == candidate);
            let differs = match own_judge {
                Some(_) => is_right(run, candidate, field, &study.scheme) == Some(false),
                None => counted.binary_search(index).is_ok(),
            };
            differs || (is_against_people && was_ruled())
        };
        let is_offered =
            |run: &RunIndex| own_judge.is_none() || Half::of(study.runs[*run].summary.task_id()) == Half::Dev;
        let (runs, held_back): (Vec<_>, Vec<_>) =
            in_view.iter().copied().filter(is_listed).sorted().partition(is_offered);
        Self {
            raters: raters.map(str::to_owned),
            field: field.clone(),
            runs,
            takes_rulings: is_against_people && may_rule,
            own_judge,
            held_back: held_back.len(),
        }
    }

    /// The candidate's answers, which are computed here if it is a monitor at a threshold.
    pub fn said<'a>(&self, run: &'a RatedRun, scheme: &Scheme) -> Option<Cow<'a, Label>> {
        labels::label_of(run, &self.raters[1], scheme)
    }

    pub fn is_ruled(&self, run: &RatedRun) -> bool {
        self.takes_rulings && run.ruling_on(&self.raters[1]).is_some()
    }

    pub fn position(&self, run: RunIndex) -> Option<usize> {
        self.runs.binary_search(&run).ok()
    }
}
