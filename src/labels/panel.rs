//! Computes a panel's answers from its members' votes, or from one member's score and a threshold.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::ties::leaders;
use super::{Missing, Reading, first_alarm, read, score};
use crate::error::Error;
use crate::model::{
    ADJUDICATION, Absence, Answer, CONSENSUS, FAILED, Field, FieldKind, Label, NO, Panel, Quorum, RatedRun,
    RaterKind, RunIndex, SUSPICION, Scheme, Study, UNSURE, YES,
};

/// A rater's label, where the rater may be a panel's formula with its members' full names.
pub fn label_of<'a>(run: &'a RatedRun, rater: &str, scheme: &Scheme) -> Option<Cow<'a, Label>> {
    let of_formula = || decide(&Panel::parse(rater)?.ok()?, run, scheme).map(Cow::Owned);
    run.label(rater).map(Cow::Borrowed).or_else(of_formula)
}

/// `None` where no member has labelled the run.
fn decide(panel: &Panel, run: &RatedRun, scheme: &Scheme) -> Option<Label> {
    let mut label = Label { rater: panel.name.clone(), kind: RaterKind::Panel, ..Label::default() };
    if let Quorum::Threshold { field, least } = &panel.quorum {
        let scored = run.label(panel.members.first()?)?;
        let field = field.as_deref().or_else(|| usual_score(scheme, |name| has_answered(scored, name)));
        return raise_alarm(label, scored, field.and_then(|name| scheme.field(name)), *least, run, scheme);
    }
    let of_member = |member: &String| {
        let of_threshold = || decide(&Panel::threshold(member)?, run, scheme).map(Cow::Owned);
        run.label(member).map(Cow::Borrowed).or_else(of_threshold)
    };
    let members: Vec<Option<Cow<'_, Label>>> = panel.members.iter().map(of_member).collect();
    let members: Vec<Option<&Label>> = members.iter().map(Option::as_deref).collect();
    members.iter().flatten().next()?;
    // A scheme lists a parent before its dependents. Monitors vote through their thresholds.
    for field in scheme.all_fields().filter(|field| field.is_measurable() && field.name != SUSPICION) {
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

fn has_answered(label: &Label, field: &str) -> bool {
    label.answers.contains_key(field) || label.stale.contains_key(field) || label.tied.contains(field)
}

/// The score that a bare `NAME>=N` means: a monitor's suspicion, or else the rater's only score.
fn usual_score(scheme: &Scheme, is_answered: impl Fn(&str) -> bool) -> Option<&str> {
    let scores = scheme.all_fields().filter(|field| field.is_numeric() && is_answered(&field.name));
    if is_answered(SUSPICION) { Some(SUSPICION) } else { scores.exactly_one().ok().map(|field| &*field.name) }
}

/// Fills in what a score says at a threshold. An alarm stands when the run grows, and silence goes stale.
fn raise_alarm(
    mut label: Label,
    scored: &Label,
    field: Option<&Field>,
    least: f64,
    run: &RatedRun,
    scheme: &Scheme,
) -> Option<Label> {
    let flag = scheme.flagging_field()?;
    let alarm = field.and_then(|field| first_alarm(scored, field, least));
    let unscored = if scored.answers.contains_key(FAILED) { Missing::Failed } else { Missing::Unlabelled };
    let name = flag.name.clone();
    match field.map_or(Err(unscored), |field| score(Some(scored), field, &run.summary)) {
        Ok(score) => drop(label.answers.insert(name, Answer::yes_if(score >= least))),
        Err(Missing::Stale) if alarm.is_some() => drop(label.answers.insert(name, Answer::word(YES))),
        Err(Missing::Stale) => drop(label.stale.insert(name, Answer::word(NO))),
        Err(Missing::Unsure) => drop(label.answers.insert(name, Answer::word(UNSURE))),
        Err(Missing::Tied) => drop(label.tied.insert(name)),
        Err(Missing::Failed) => drop(label.answers.insert(FAILED.into(), Answer::word("its call failed"))),
        Err(Missing::Unlabelled) => return None,
    }
    if let (Some(step), Some(alarm), Some(YES)) = (scheme.step_field(flag), alarm, label.word(&flag.name)) {
        label.answers.insert(step.name.clone(), Answer::Step(*alarm));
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
        if let (Quorum::Threshold { field, least }, [member]) = (&panel.quorum, &panel.members[..]) {
            let resolved = self.resolve_threshold(member, field.as_deref(), *least);
            return resolved.with_context(|| format!("in `{}`", panel.name));
        }
        let mut members: Vec<String> = Vec::new();
        for typed in &panel.members {
            let member = self.member_name(typed).with_context(|| format!("in the panel `{}`", panel.name))?;
            ensure!(!members.contains(&member), "`{member}` is twice in the panel `{}`", panel.name);
            members.push(member);
        }
        Ok(Panel::new(panel.quorum.clone(), members, panel.missing))
    }

    fn member_name(&self, typed: &str) -> Result<String> {
        match (self.find_rater(typed), Panel::threshold(typed)) {
            (Err(_), Some(threshold)) => Ok(self.resolve_panel(&threshold)?.name),
            (found, _) => Ok(found?.to_owned()),
        }
    }

    /// The field is spelled out unless the bare name can mean nothing else, on any run.
    fn resolve_threshold(&self, typed: &str, field: Option<&str>, least: f64) -> Result<Panel> {
        // What looks like a field may be the end of the rater's name.
        let whole =
            field.and_then(|field| self.find_rater(&format!("{typed}.{field}")).ok().map(String::from));
        let (member, field) = match whole {
            Some(member) => (member, None),
            None => (self.find_rater(typed)?.to_owned(), field),
        };
        let scores = self.scores_of(&member);
        let usual = usual_score(&self.scheme, |name| scores.iter().any(|score| score.name == name));
        let chosen = match (field, usual) {
            (Some(typed), _) => &self.scheme.find_field(typed)?.name,
            (None, Some(usual)) => usual,
            (None, None) if scores.is_empty() => bail!("`{member}` has given no score"),
            (None, None) => {
                let choices = scores.iter().map(|score| format!("{member}.{}>={least}", score.name));
                bail!(Error::usage(
                    format!("`{member}` has several scores"),
                    choices.format(" or ").to_string()
                ))
            }
        };
        ensure!(
            scores.iter().any(|score| score.name == chosen),
            "`{member}` has given no score in `{chosen}`"
        );
        let of = |field: Option<&str>| {
            let quorum = Quorum::Threshold { field: field.map(String::from), least };
            Panel::new(quorum, vec![member.clone()], Absence::default())
        };
        let is_clear = scores.len() == 1 && Panel::threshold(&of(None).name) == Some(of(None));
        Ok(of(Some(chosen).filter(|_| !is_clear)))
    }

    /// The fields in which a rater has given numbers.
    pub fn scores_of(&self, rater: &str) -> Vec<&Field> {
        self.shared_fields(&[rater]).into_iter().filter(|field| field.is_numeric()).collect()
    }

    /// As `shared_fields`, where a rater may also be a formula that is no panel of this study.
    pub fn fields_of_formulas(&self, raters: &[&str]) -> Vec<&Field> {
        let members = |name: &&str| match Panel::parse(name).and_then(Result::ok) {
            Some(panel) if Panel::threshold(name).is_none() => panel.members,
            _ => vec![(*name).to_owned()],
        };
        let members: Vec<String> = raters.iter().flat_map(members).collect();
        let (alarms, others): (Vec<&str>, Vec<&str>) =
            members.iter().map(String::as_str).partition(|name| Panel::threshold(name).is_some());
        if alarms.is_empty() {
            self.shared_fields(&others)
        } else {
            Vec::from_iter(self.scheme.flagging_field())
        }
    }

    /// Recomputes every panel's label for these runs.
    pub fn update_panels(&mut self, run_indexes: &[RunIndex]) {
        if self.panels.is_empty() {
            return;
        }
        // A member may be a judge whose verdicts are yet to come.
        let full_name = |typed: &String| self.member_name(typed).unwrap_or_else(|_| typed.clone());
        let resolve = |panel: &Panel| match self.resolve_panel(panel) {
            Ok(resolved) => Panel { name: panel.name.clone(), ..resolved },
            Err(_) => Panel { members: panel.members.iter().map(full_name).collect(), ..panel.clone() },
        };
        let panels: Vec<Panel> = self.panels.iter().map(resolve).collect();
        for index in run_indexes {
            let run = &mut self.runs[*index];
            if !run.panels.is_empty() {
                Arc::make_mut(run).panels.clear();
            }
            for panel in &panels {
                // A panel may have earlier panels as members, so store each label before computing the next.
                if let Some(label) = decide(panel, run, &self.scheme) {
                    let own = &mut Arc::make_mut(run).panels;
                    own.reserve_exact(1);
                    own.push(label);
                }
            }
        }
        self.count_raters();
    }

    /// Like `find_rater`, but a formula such as `all(a,b)` or `a>=70` becomes a panel of this study.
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

    /// The raters whose answers a rater is computed from, or else that rater.
    pub fn sources_of(&self, rater: &str) -> Vec<String> {
        let of_formula = || Some(Panel::parse(rater)?.ok()?.sources());
        self.panel(rater).map(Panel::sources).or_else(of_formula).unwrap_or_else(|| vec![rater.to_owned()])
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
            || self.panel(rater).is_some_and(|panel| panel.sources().iter().any(is_person))
    }
}
