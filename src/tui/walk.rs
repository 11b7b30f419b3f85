//! Moves from one disagreement to the next.

use super::prelude::*;

/// Opens the disagreement after the open run. With `only_open`, those that have a ruling are passed over.
pub fn open_next(review: &Review, only_open: bool, cx: &Context, out: &mut Effects) {
    let (study, runs) = (cx.study(), &review.runs);
    let start = runs.partition_point(|run| Some(*run) <= cx.open_run());
    let mut onwards = runs[start..].iter().chain(&runs[..start]);
    let Some(next) = onwards.find(|run| !only_open || !review.is_ruled(&study.runs[**run])) else {
        let tuning =
            cx.keys().key(&Action::Go(TUNING)).filter(|_| review.own_judge.is_some()).map(str::to_owned);
        let tuning =
            tuning.map(|key| format!(" {key} counts them, and edits the prompt.")).unwrap_or_default();
        return out.say(Tone::Good, format!("Every disagreement has a ruling.{tuning}"));
    };
    let (run, said) = (&study.runs[*next], review.said(&study.runs[*next], cx.scheme()));
    out.open(
        *next,
        chain(run.label(&review.raters[0]), said.as_deref()).flat_map(verdicts::cited_steps).min(),
    );
}

/// Opens the first disagreement that has no ruling, and says whether there is any to walk through.
pub fn begin(review: &Review, cx: &Context, out: &mut Effects) -> bool {
    let [reference, candidate] = review.raters.each_ref().map(|rater| cx.study().short_name(rater));
    match review.held_back {
        _ if !review.runs.is_empty() => {
            let is_open = |run: &RunIndex| !review.is_ruled(&cx.study().runs[*run]);
            open_next(review, review.runs.iter().any(is_open), cx, out);
        }
        0 if cx.session.is_blind() => {
            out.hint("Verdicts are hidden, and the other runs show no disagreement.")
        }
        0 => out.hint(format!(
            "There is no disagreement between {reference} and {candidate} on {}.",
            review.field.name
        )),
        held => out.hint(format!(
            "The dev half has no disagreement. The test half's {held} are not offered for tuning."
        )),
    }
    !review.runs.is_empty()
}
