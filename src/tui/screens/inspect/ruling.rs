//! Asks who was wrong in a disagreement, and why, and turns the ruling into changes of the adjudication.

use strum::IntoEnumIterator;

use crate::labels::Edit;
use crate::model::{
    Answer, Answers, EXAMPLE_FOR, RULED_ON, RULED_OVER, RULING, RULING_CAUSE, Ruling, same_judge,
};
use crate::tui::prelude::*;

/// Returns whether the action was one that rules.
pub fn update(action: &Action, at: (RunIndex, StepNumber), cx: &Context, out: &mut Effects) -> bool {
    let run = &cx.study().runs[at.0];
    let Some(review) = cx.session.review.as_ref().filter(|review| review.takes_rulings) else {
        if *action == Action::PickRuling {
            out.hint("Rulings are given on a judge's disagreements with the consensus: d walks them.");
        }
        return *action == Action::PickRuling;
    };
    let mut save = |edits: Result<Vec<Edit>>| match edits {
        Ok(edits) => out.push(Effect::Save(at.0, at.1, edits)),
        Err(error) => out.warn(error.to_string()),
    };
    match action {
        Action::Rule(ruling, cause) => save(edits(Some(*ruling), cause.as_deref(), review, run, cx.scheme())),
        Action::WithdrawRuling => save(edits(None, None, review, run, cx.scheme())),
        Action::ToggleExample => save(Ok(vec![example(!is_example(review, run), review, run)])),
        Action::PickRuling => match corrected_elsewhere(review, run) {
            Some(other) => out.hint(format!(
                "A ruling on {other} has set the truth here. It is changed in that rater's walk."
            )),
            None => out.show(menu(review, run)),
        },
        Action::PickCause(ruling) => out.show(causes(*ruling, review, run, cx.study())),
        &Action::AskCause(ruling) => {
            let cause = |typed: &str| text::fold(typed).split_whitespace().join("-");
            out.show(Editor::prompt("The cause, in a word or two", move |typed| {
                Action::Rule(ruling, Some(cause(&typed)))
            }))
        }
        _ => return false,
    }
    true
}

/// A run has one ruling, and one that changed the truth must not be lost to another rater's walk.
fn corrected_elsewhere(review: &Review, run: &RatedRun) -> Option<String> {
    let is_elsewhere =
        run.ruling() == Some(Ruling::PeopleWrong) && run.ruling_on(&review.raters[1]).is_none();
    is_elsewhere.then(|| run.ruled_raters().join(" and "))
}

fn is_example(review: &Review, run: &RatedRun) -> bool {
    review.own_judge.as_ref().is_some_and(|judge| run.is_example_for(judge))
}

fn example(is_wanted: bool, review: &Review, run: &RatedRun) -> Edit {
    let judges = run.label(ADJUDICATION).into_iter().flat_map(|label| label.words(EXAMPLE_FOR));
    let others = judges.filter(|judge| Some(*judge) != review.own_judge.as_ref());
    let own = review.own_judge.iter().filter(|_| is_wanted);
    (EXAMPLE_FOR.to_owned(), Answer::words(others.chain(own).cloned()))
}

fn menu(review: &Review, run: &RatedRun) -> Menu {
    let given = run.ruling_on(&review.raters[1]).map(|(ruling, _)| ruling);
    let effects = [
        ('j', "the truth stays"),
        ('p', "the judge's answer becomes the truth"),
        ('g', "the truth stays, for now"),
    ];
    let item = |(ruling, (key, effect)): (Ruling, (char, &str))| {
        Item::new(ruling.words(), Action::PickCause(ruling))
            .key(key)
            .about(effect)
            .current(given == Some(ruling))
    };
    let example = review.own_judge.as_ref().filter(|_| given.is_some()).map(|judge| {
        let name = if is_example(review, run) { "no longer an example" } else { "use as an example" };
        Item::new(name, Action::ToggleExample).key('e').about(format!("in the prompt of {judge}"))
    });
    let withdraw =
        given.map(|_| Item::new("none", Action::WithdrawRuling).key('-').about("take the ruling back"));
    Menu::new("Who was wrong?", Ruling::iter().zip(effects).map(item).chain(example).chain(withdraw))
}

/// The usual causes, and then those that the study has given for this kind of ruling.
fn causes(ruling: Ruling, review: &Review, run: &RatedRun, study: &Study) -> Menu {
    let rulings = study.runs.iter().filter_map(|run| run.label(ADJUDICATION));
    let used = rulings
        .filter(|label| label.word(RULING) == Some(ruling.name()))
        .filter_map(|label| label.word(RULING_CAUSE));
    let causes = ruling.usual_causes().iter().copied().chain(used.sorted().map(|cause| (cause, "")));
    let item = |(cause, about): (&str, &str)| {
        let is_given = run.ruling_on(&review.raters[1]) == Some((ruling, Some(cause)));
        Item::new(cause, Action::Rule(ruling, Some(cause.to_owned()))).about(about).current(is_given)
    };
    let rest = [
        Item::new("another…", Action::AskCause(ruling)).key('a').about("name a cause of your own"),
        Item::new("none", Action::Rule(ruling, None)).key('-').about("rule without a cause"),
    ];
    Menu::new(
        format!("Why? ({})", ruling.words()),
        causes.unique_by(|(cause, _)| *cause).map(item).chain(rest),
    )
}

/// The same ruling on several raters names them all, and stays for the others when one's is taken back.
fn ruled(
    ruling: Option<Ruling>,
    cause: Option<&str>,
    review: &Review,
    run: &RatedRun,
    scheme: &Scheme,
) -> Vec<Edit> {
    let keeps_others = ruling.is_none() || ruling == run.ruling();
    let others = run.ruled_raters().filter(|rater| keeps_others && !same_judge(rater, &review.raters[1]));
    let raters = others.chain(ruling.map(|_| &*review.raters[1])).join("; ");
    let mut words = vec![(RULED_ON, Some(raters.clone()).filter(|raters| !raters.is_empty()))];
    if ruling.is_some() || raters.is_empty() {
        words.extend([
            (RULING, ruling.map(|ruling| ruling.name().into())),
            (RULING_CAUSE, cause.map(String::from)),
        ]);
    }
    let [sided, sides] = [run.ruling(), ruling].map(|ruling| ruling == Some(Ruling::PeopleWrong));
    if sided != sides {
        let given = run.label(ADJUDICATION).into_iter().flat_map(|label| label.answers.iter());
        let verdicts = given.filter(|(field, _)| sides && scheme.is_verdict(field));
        let replaced: Answers = verdicts.map(|(field, answer)| (field.clone(), answer.clone())).collect();
        words.push((RULED_OVER, serde_json::to_string(&replaced).ok().filter(|_| !replaced.is_empty())));
    }
    words.into_iter().map(|(field, word)| (field.to_owned(), word.map(Answer::Word))).collect()
}

/// Siding with the judge takes its answer, and what follows from it. Leaving that side gives back what was there.
fn edits(
    ruling: Option<Ruling>,
    cause: Option<&str>,
    review: &Review,
    run: &RatedRun,
    scheme: &Scheme,
) -> Result<Vec<Edit>> {
    let field = &review.field;
    let [sided, sides] = [run.ruling(), ruling].map(|ruling| ruling == Some(Ruling::PeopleWrong));
    let mut edits = ruled(ruling, cause, review, run, scheme);
    if sided != sides {
        let said = || review.said(run, scheme).map(|label| label.answers.clone()).unwrap_or_default();
        let taken = if sides { said() } else { run.ruled_over() };
        let answer = |field: &Field| (field.name.clone(), taken.get(&field.name).cloned());
        edits.extend(
            chain([field], scheme.dependents(&field.name)).filter(|field| field.is_verdict()).map(answer),
        );
    }
    edits.extend(ruling.is_none().then(|| example(false, review, run)));
    labels::with_implied(scheme, edits)
}

/// The ruling that goes with answers which the user gives by the scheme's keys, if they overrule the people.
pub fn implied(edits: &[Edit], run: RunIndex, cx: &Context) -> Vec<Edit> {
    let (run, review) =
        (&cx.study().runs[run], cx.session.review.as_ref().filter(|review| review.takes_rulings));
    let implied = review.and_then(|review| {
        let (_, answer) = edits.iter().find(|(field, _)| *field == review.field.name)?;
        let people = labels::before_ruling(run, cx.scheme());
        let overrules =
            answer.is_some() && answer.as_ref() != people.as_ref()?.answers.get(&review.field.name);
        let ruling = if overrules { Ruling::PeopleWrong } else { Ruling::JudgeWrong };
        let is_new = corrected_elsewhere(review, run).is_none()
            && run.ruling_on(&review.raters[1]).is_none_or(|(given, _)| given != ruling);
        is_new.then(|| ruled(Some(ruling), None, review, run, cx.scheme()))
    });
    implied.into_iter().flatten().collect()
}
