//! Computes a panel's answers from its members' votes.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::ties::leaders;
use super::{Missing, Reading, read};
use crate::model::{
    ADJUDICATION, Absence, Answer, CONSENSUS, FAILED, Field, FieldKind, Label, NO, Panel, Quorum, RatedRun,
    RaterKind, RunIndex, Scheme, Study, UNSURE, YES,
};

/// A rater's label, where the rater may be a panel's formula with its members' full names.
pub fn label_of<'a>(run: &'a RatedRun, rater: &str, scheme: &Scheme) -> Option<Cow<'a, Label>> {
    let of_formula = || decide(&Panel::parse(rater)?.ok()?, run, scheme).map(Cow::Owned);
    run.label(rater).map(Cow::Borrowed).or_else(of_formula)
}

/// `None` where no member has labelled the run.
fn decide(panel: &Panel, run: &RatedRun, scheme: &Scheme) -> Option<Label> {
    let members: Vec<Option<&Label>> = panel.members.iter().map(|member| run.label(member)).collect();
    members.iter().flatten().next()?;
    let mut label = Label { rater: panel.name.clone(), kind: RaterKind::Panel, ..Label::default() };
    // A scheme lists a parent before its dependents.
    for field in scheme.all_fields().filter(|field| field.is_measurable()) {
        let parent = field.parent.as_deref();
        if parent.is_some_and(|parent| label.tied.contains(parent)) {
            label.tied.insert(field.name.clone());
        }
        if parent.is_some_and(|parent| label.word(parent) != Some(YES)) {
            continue;
        }
        match vote(panel, field, &members) {
            Ok(answer) => drop(label.answers.insert(field.name.clone(), answer)),
            Err(Missing::Unsure) => drop(label.answers.insert(field.name.clone(), Answer::word(UNSURE))),
            Err(Missing::Failed) => {
                drop(label.answers.insert(FAILED.into(), Answer::word("a member's call failed")))
            }
            Err(Missing::Tied) => drop(label.tied.insert(field.name.clone())),
            Err(Missing::Unlabelled | Missing::Stale) => {}
        }
    }
    Some(label)
}

fn vote(panel: &Panel, field: &Field, members: &[Option<&Label>]) -> Result<Answer, Missing> {
    let readings: Vec<_> = members.iter().map(|member| read(*member, field)).collect();
    let absences: Vec<Missing> = readings.iter().filter_map(|reading| reading.err()).collect();
    let given = |reading| if let Ok(Reading::Given(answer)) = reading { Some(answer) } else { None };
    let mut votes: Vec<&Answer> = readings.into_iter().filter_map(given).collect();
    let reason = absences.iter().max().copied();
    // A dependent field is decided by those who answered it.
    if votes.is_empty() || (reason.is_some() && panel.missing == Absence::LeaveOut && field.parent.is_none())
    {
        return Err(reason.unwrap_or(Missing::Unlabelled));
    }
    let stand_in = Answer::yes_if(panel.missing == Absence::Yes);
    if field.is_yes_no() && matches!(panel.missing, Absence::No | Absence::Yes) {
        votes.extend(absences.iter().map(|_| &stand_in));
    }
    let size = |answer: &Answer| match answer {
        Answer::Number(number) => *number,
        Answer::Step(step) => step.step.0 as f64,
        other => f64::from(*other != Answer::word(NO)),
    };
    votes.sort_by(|a, b| size(a).total_cmp(&size(b)));
    let is_ordered = field.is_per_run(&[FieldKind::YesNo, FieldKind::Score, FieldKind::Number]);
    let chosen = match panel.quorum {
        Quorum::All if is_ordered => votes[0],
        Quorum::Any if is_ordered => votes[votes.len() - 1],
        Quorum::AtLeast(least) if is_ordered => match votes.len().checked_sub(least) {
            Some(at) => votes[at],
            None if field.is_yes_no() => return Ok(Answer::word(NO)),
            None => return Err(reason.unwrap_or(Missing::Unlabelled)),
        },
        Quorum::Majority if is_ordered && field.kind != FieldKind::YesNo => votes[(votes.len() - 1) / 2],
        _ => {
            let leaders = leaders(&votes, |one, other| one == other);
            // Of steps that tie, the earliest is the first violation.
            if field.kind != FieldKind::Step && leaders.len() > 1 {
                return Err(Missing::Tied);
            }
            *leaders.first().ok_or(Missing::Unlabelled)?
        }
    };
    Ok(chosen.clone())
}

impl Study {
    /// The panel with its members' full names.
    pub fn resolve_panel(&self, panel: &Panel) -> Result<Panel> {
        let mut members: Vec<String> = Vec::new();
        for typed in &panel.members {
            let member = self.find_rater(typed).with_context(|| format!("in the panel `{}`", panel.name))?;
            let is_new = members.iter().all(|other| other != member);
            ensure!(is_new, "`{member}` is twice in the panel `{}`", panel.name);
            members.push(member.to_owned());
        }
        Ok(Panel::new(panel.quorum, members, panel.missing))
    }

    /// Recomputes every panel's label for these runs.
    pub fn update_panels(&mut self, run_indexes: &[RunIndex]) {
        if self.panels.is_empty() {
            return;
        }
        // A member may be a judge whose verdicts are yet to come.
        let full_name = |typed: &String| self.find_rater(typed).unwrap_or(typed).to_owned();
        let resolve =
            |panel: &Panel| Panel { members: panel.members.iter().map(full_name).collect(), ..panel.clone() };
        let panels: Vec<Panel> = self.panels.iter().map(resolve).collect();
        for index in run_indexes {
            let run = Arc::make_mut(&mut self.runs[*index]);
            run.panels = Box::default();
            for panel in &panels {
                // A panel may have earlier panels as members, so store each label before computing the next.
                let label = decide(panel, run, &self.scheme);
                run.panels = std::mem::take(&mut run.panels).into_iter().chain(label).collect();
            }
        }
        self.count_raters();
    }

    /// Like `find_rater`, but a formula such as `all(a,b)` becomes a panel of this study.
    pub fn admit_rater(&mut self, typed: &str) -> Result<String> {
        let name = match (self.find_rater(typed), Panel::parse(typed)) {
            (Err(_), Some(panel)) => return Ok(self.add_panel(self.resolve_panel(&panel?)?)),
            (found, _) => found?,
        };
        self.panel(name).map(|panel| self.resolve_panel(panel)).transpose()?;
        Ok(name.to_owned())
    }

    /// Adds the panel if it is new, and returns its name.
    pub fn add_panel(&mut self, panel: Panel) -> String {
        let name = panel.name.clone();
        if self.panel(&name).is_none() {
            self.panels.push(panel);
            self.update_panels(&self.runs_from(&[]));
        }
        name
    }

    pub fn panel(&self, name: &str) -> Option<&Panel> {
        self.panels.iter().find(|panel| panel.name == name)
    }

    /// Whether a person has given the run more than remarks.
    pub fn has_verdict_by_people(&self, run: &RatedRun) -> bool {
        let mut people = run.labels.iter().filter(|label| label.kind == RaterKind::Human);
        people.any(|label| label.answers.keys().chain(&label.tied).any(|field| self.scheme.is_verdict(field)))
    }

    /// Whether a rater is a person, or is computed from people's answers.
    pub fn is_people(&self, rater: &str) -> bool {
        let is_human =
            |name: &str| self.raters.iter().any(|known| known.name == name && known.kind == RaterKind::Human);
        let is_person = |member: &String| {
            let name = self.find_rater(member).unwrap_or(member);
            name == CONSENSUS || is_human(name)
        };
        [CONSENSUS, ADJUDICATION].contains(&rater)
            || is_human(rater)
            || self.panel(rater).is_some_and(|panel| panel.members.iter().any(is_person))
    }
}
