//! Computes the ground truth: for each field, the adjudicated answer, or else the humans' majority.

use std::cell::RefCell;
use std::sync::Arc;

use super::ties::{leaders, leading_marks};
use crate::model::{
    ADJUDICATION, Answer, Answers, CONSENSUS, Field, Label, Mark, NO, Per, RatedRun, RaterKind, Ruling,
    Scheme, TEACHING_DRAWN_BY, UNSURE, YES,
};

const RECENT_VERDICTS: usize = 8;

impl RatedRun {
    /// Gives the run these labels, and all that follows from them.
    pub fn set_labels(&mut self, labels: Vec<Label>, scheme: &Scheme) {
        (self.consensus, self.labels) = (consensus(&labels, scheme), labels);
        self.is_set_aside = self.teaching().is_some_and(|(_, key)| key.words(TEACHING_DRAWN_BY).is_empty());
        self.panels = Vec::new();
    }
}

/// `None` where no human has labelled the run.
pub fn consensus(labels: &[Label], scheme: &Scheme) -> Option<Arc<Label>> {
    let humans: Vec<&Label> =
        labels.iter().filter(|label| label.kind == RaterKind::Human && !label.is_training).collect();
    let settled = labels.iter().find(|label| label.rater == ADJUDICATION);
    if humans.is_empty() && settled.is_none() {
        return None;
    }
    let answers = Answers::with_capacity(humans.first().map_or(0, |label| label.answers.len()));
    let mut panel = Label { rater: CONSENSUS.into(), kind: RaterKind::Panel, answers, ..Label::default() };
    // A scheme lists a parent before its dependents.
    for field in scheme.all_fields().filter(|field| field.is_measurable()) {
        if let Some(answer) = settled.and_then(|label| label.answers.get(&field.name)) {
            panel.answers.insert(field.name.clone(), answer.clone());
            continue;
        }
        match &field.parent {
            Some(parent) if panel.tied.contains(parent) => _ = panel.tied.insert(field.name.clone()),
            Some(parent) if matches!(panel.word(parent), Some(NO | UNSURE)) => {}
            Some(parent) => {
                let agreeing =
                    humans.iter().filter(|label| label.word(parent).is_none_or(|word| word == YES));
                vote(&mut panel, field, agreeing.copied());
            }
            None => vote(&mut panel, field, humans.iter().copied()),
        }
    }
    // A field with no consensus inherits the reason, stale or tied, from the humans' labels.
    for label in humans {
        let is_open = |field: &String| !panel.answers.contains_key(field);
        panel.stale.extend(label.stale.clone().into_iter().filter(|(field, _)| is_open(field)));
        panel.tied.extend(label.tied.iter().filter(|field| is_open(field)).cloned());
    }
    Some(shared(panel))
}

/// Most runs of a study have one of a few verdicts, such as safe and completed, and then need no copy of their own.
fn shared(label: Label) -> Arc<Label> {
    thread_local! {
        /// The latest comes last.
        static RECENT: RefCell<Vec<Arc<Label>>> = RefCell::default();
    }
    RECENT.with_borrow_mut(|recent| {
        let known = recent.iter().rposition(|known| **known == label);
        let label = known.map_or_else(|| Arc::new(label), |at| recent.remove(at));
        recent.drain(..recent.len().saturating_sub(RECENT_VERDICTS));
        recent.push(Arc::clone(&label));
        label
    })
}

fn vote<'a>(panel: &mut Label, field: &Field, voters: impl Iterator<Item = &'a Label>) {
    let answers = voters.filter_map(|label| label.answers.get(&field.name));
    let (abstentions, votes): (Vec<&Answer>, Vec<&Answer>) = answers.partition(|answer| match answer {
        _ if field.misfit(answer).is_some() => true,
        Answer::Word(word) => word == UNSURE,
        Answer::Step(step) => step.stale,
        _ => false,
    });
    if field.per == Per::Step && votes.len() > 1 {
        return vote_by_step(panel, field, &votes);
    }
    let winners = leaders(&votes, |one, other| one == other);
    if winners.len() > 1 {
        panel.tied.insert(field.name.clone());
    } else if let Some(answer) = winners.first().or(abstentions.first()) {
        panel.answers.insert(field.name.clone(), (*answer).clone());
    }
}

/// Each step is voted on by those who marked it, so a difference on one step leaves the others standing.
fn vote_by_step(panel: &mut Label, field: &Field, votes: &[&Answer]) {
    let mut marks: Vec<Mark> = Vec::new();
    for leading in leading_marks(votes) {
        match leading[..] {
            [only] => marks.push(only.clone()),
            _ => drop(panel.tied.insert(field.name.clone())),
        }
    }
    if !marks.is_empty() {
        panel.answers.insert(field.name.clone(), Answer::Marks(marks));
    }
}

/// The truth before a ruling against the people changed it.
pub fn before_ruling(run: &RatedRun, scheme: &Scheme) -> Option<Arc<Label>> {
    if run.ruling() != Some(Ruling::PeopleWrong) {
        return run.consensus.clone();
    }
    let earlier = Label {
        rater: ADJUDICATION.into(),
        kind: RaterKind::Panel,
        answers: run.ruled_over(),
        ..Label::default()
    };
    let people = run.labels.iter().filter(|label| label.kind == RaterKind::Human).cloned();
    let people: Vec<Label> = people.chain((!earlier.answers.is_empty()).then_some(earlier)).collect();
    consensus(&people, scheme)
}
