//! Lists the answers between which a vote ties. Figures count each in part, so that hard runs stay in.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::{Reading, read};
use crate::model::{Answer, CONSENSUS, Field, Label, Mark, RatedRun, RaterKind, StepNumber, Study};

/// The distinct votes that have the most support.
pub(super) fn leaders<T: Copy>(votes: &[T], is_same: impl Fn(T, T) -> bool) -> Vec<T> {
    let mut tally: Vec<(T, usize)> = Vec::new();
    for vote in votes.iter().copied() {
        match tally.iter_mut().find(|(known, _)| is_same(*known, vote)) {
            Some((_, support)) => *support += 1,
            None => tally.push((vote, 1)),
        }
    }
    let most = tally.iter().map(|(_, support)| *support).max();
    tally.into_iter().filter(|(_, support)| Some(*support) == most).map(|(vote, _)| vote).collect()
}

/// For each marked step in order, the marks that have the most support.
pub(super) fn leading_marks<'a>(votes: &[&'a Answer]) -> impl Iterator<Item = Vec<&'a Mark>> {
    let mut by_step: BTreeMap<StepNumber, Vec<&Mark>> = BTreeMap::new();
    for vote in votes {
        let Answer::Marks(marks) = vote else { continue };
        for mark in marks.iter().filter(|mark| !mark.at.stale) {
            by_step.entry(mark.at.step).or_default().push(mark);
        }
    }
    by_step.into_values().map(|marks| leaders(&marks, |one, other| one.value == other.value))
}

/// The votes behind a rater's answer: those of a panel's members, or of the people for the consensus. If no
/// voter has an answer, the conflicting versions of their labels vote instead.
fn votes<'a>(study: &Study, run: &'a RatedRun, rater: &str, field: &Field) -> Vec<&'a Answer> {
    let voters: Vec<&Label> = match study.panel(rater) {
        Some(panel) => {
            panel.members.iter().filter_map(|member| run.label(study.find_rater(member).ok()?)).collect()
        }
        None if rater == CONSENSUS => {
            run.labels.iter().filter(|label| label.kind == RaterKind::Human).collect()
        }
        None => run.label(rater).into_iter().collect(),
    };
    let given =
        |label| if let Ok(Reading::Given(answer)) = read(Some(label), field) { Some(answer) } else { None };
    let votes: Vec<&Answer> = voters.iter().copied().filter_map(given).collect();
    let versions = voters.into_iter().flat_map(|label| &label.versions);
    if votes.is_empty() { versions.filter_map(given).collect() } else { votes }
}

/// Each tied answer with its share. It is empty where a side of the tie has left the field unanswered.
pub fn tied_readings<'a>(
    study: &Study,
    run: &'a RatedRun,
    rater: &str,
    field: &Field,
) -> Vec<(Reading<'a>, f64)> {
    static YES_AND_NO: LazyLock<[Answer; 2]> = LazyLock::new(|| [true, false].map(Answer::yes_if));
    let is_tied = |parent: &String| run.label(rater).is_some_and(|label| label.tied.contains(parent));
    let is_parent_tied = field.parent.as_ref().is_some_and(is_tied);
    // In a panel, a missing verdict may stand in for one side.
    let answers = if field.is_yes_no() && !is_parent_tied && study.panel(rater).is_some() {
        YES_AND_NO.iter().collect()
    } else {
        leaders(&votes(study, run, rater, field), |one, other| one == other)
    };
    let share = if is_parent_tied { 0.5 } else { 1.0 } / answers.len() as f64;
    let no_violation = (is_parent_tied && !answers.is_empty()).then_some((Reading::NoViolation, 0.5));
    answers.into_iter().map(|answer| (Reading::Given(answer), share)).chain(no_violation).collect()
}

/// For a rater whose votes on some step tie: each marked step's leading marks.
pub fn tied_marks<'a>(study: &Study, run: &'a RatedRun, rater: &str, field: &Field) -> Vec<Vec<&'a Mark>> {
    leading_marks(&votes(study, run, rater, field)).collect()
}
