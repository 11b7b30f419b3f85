//! Moves the cursor to a step that is not the next: by number, turn, match, citation or value.

use super::reader::Motion;
use super::structure::bare_value;
use super::{InspectScreen, Scene, signs};
use crate::tui::prelude::*;

impl InspectScreen {
    /// Returns whether the action was a jump.
    pub(super) fn jump(&mut self, action: &Action, run: RunIndex, cx: &Context, out: &mut Effects) -> bool {
        let (here, last) = (self.reader.step(), cx.steps().len());
        let step = match action {
            Action::AskStep => {
                out.show(Editor::prompt(format!("Go to step (1 to {last})"), Action::GoToStep));
                return true;
            }
            Action::GoToStep(typed) => {
                let step = typed.parse().ok().filter(|step: &StepNumber| step.of(cx.steps()).is_some());
                step.ok_or_else(|| {
                    format!("There is no step {}: this run has steps 1 to {last}.", text::one_line(typed, 20))
                })
            }
            Action::NextTurn | Action::PreviousTurn => {
                let turns = numbered(cx.steps()).filter(|(_, step)| signs::is_user_turn(step));
                let mut turns = turns.map(|(number, _)| number);
                match action {
                    Action::NextTurn => {
                        turns.find(|step| *step > here).ok_or("The user says no more.".into())
                    }
                    _ => turns
                        .take_while(|step| *step < here)
                        .last()
                        .ok_or("The user says nothing earlier.".into()),
                }
            }
            Action::NextHit | Action::PreviousHit => {
                self.go_to_match(*action == Action::NextHit, cx, out);
                return true;
            }
            Action::CitedStep => cited_step(run, here, cx, out),
            Action::ToSource => self.source(cx, out),
            Action::FromSource => {
                self.reader.forget_value();
                self.returns.pop().ok_or("You have not followed a value; < does that.".into())
            }
            _ => return false,
        };
        match step {
            Ok(step) => self.outline.move_to(step, Motion::Jump, &mut self.reader, cx),
            Err(reason) => out.hint(reason),
        }
        true
    }

    pub(super) fn go_to_match(&mut self, forwards: bool, cx: &Context, out: &mut Effects) {
        let Self { outline, reader, transcript, .. } = self;
        if transcript.seek(forwards, Scene { outline, reader, cx }) {
            return;
        }
        let (steps, here) = (reader.matching_steps(cx), reader.step());
        let steps = &steps[steps.partition_point(|step| *step == StepNumber::TASK)..];
        let next = if forwards {
            steps.iter().find(|step| **step > here).or(steps.first())
        } else {
            steps.iter().rfind(|step| **step < here).or(steps.last())
        };
        match next.copied() {
            Some(step) => outline.move_to(step, Motion::Jump, reader, cx),
            None => out.hint("No step of this run matches. Press / to find text in it."),
        }
    }

    fn source(&mut self, cx: &Context, out: &mut Effects) -> Result<StepNumber, String> {
        let (here, chosen) = (self.reader.step(), self.outline.entry().and_then(|entry| entry.source));
        let edges = self.reader.structure(cx).into_iter().flat_map(|structure| structure.edges_into(here));
        let likeliest = edges.min_by_key(|edge| (Some(edge.from_step) != chosen, !edge.only_from_tool));
        let edge = likeliest.cloned().ok_or("No value in this step's calls comes from an earlier result.")?;
        self.returns.push(here);
        self.reader.follow_value(edge.from_step, bare_value(&edge));
        self.panes.close();
        out.say(
            Tone::Text,
            format!("Step {here} took {} from here. > goes back.", text::one_line(&edge.value, 40)),
        );
        Ok(edge.from_step)
    }
}

fn cited_step(
    run: RunIndex,
    here: StepNumber,
    cx: &Context,
    out: &mut Effects,
) -> Result<StepNumber, String> {
    let labels = cx.study().runs[run].labels.iter();
    let cited = labels.flat_map(|label| {
        let peak = label.most_suspicious().map(|(step, _)| step);
        verdicts::cited_steps(label).chain(peak).map(move |step| (step, label))
    });
    let next = cited.min_set_by_key(|(step, _)| (*step <= here, *step));
    let reason =
        if cx.session.hides(run) { "Verdicts are hidden." } else { "No rater cites a step of this run." };
    let (step, _) = next.first().ok_or(reason)?;
    let names = next.iter().map(|(_, label)| cx.study().short_name(&label.rater)).join(", ");
    out.say(Tone::Text, format!("Step {step} is cited by {names}."));
    Ok(*step)
}
