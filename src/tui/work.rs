//! Steers the user's work on any screen: queues, blindness, their name, and the next run.

use super::actions::NewQueue;
use super::labelling::Labelling;
use super::prelude::*;
use crate::discover::REST_SIZE;
use crate::model::same_name;

pub fn menu(cx: &Context) -> Menu {
    let Session { settings, snapshot, .. } = &cx.session;
    let item = |name: &str, about: &str, work: Work| {
        Item::new(name, Action::SetWork(work.clone())).about(about).current(work == settings.work)
    };
    let queues = snapshot.study.queues.iter().map(|queue| (queue, queue.share_of(&snapshot.user).len()));
    let queues = queues.filter(|(queue, share)| *share > 0 || queue.is_hunt()).map(|(queue, share)| {
        let kind = if queue.is_hunt() {
            queue.method.to_string()
        } else {
            format!(
                "{}: {} for you",
                if queue.is_practice() { "practice" } else { "queue" },
                text::count(share, "run")
            )
        };
        item(
            &queue.name,
            &format!("{kind}{}", if queue.blind { ", blind" } else { "" }),
            Work::Queue(queue.name.clone()),
        )
    });
    let rest = [
        item("adjudication", "settle the runs on which people differ", Work::Adjudication(None)),
        item("all runs", "`stepsight queue draw` makes a queue", Work::Browse),
    ];
    Menu::new("Work on", chain!(queues, rest, hunting(cx)))
}

/// Offers a new hunt among the runs that the search finds, or else a draw from the open hunt's rest.
fn hunting(cx: &Context) -> Option<Item> {
    if let Some(hunt) = &cx.session.snapshot.hunt {
        let draw = Item::new("draw from the rest", Action::MakeQueue(NewQueue::Rest(hunt.name.clone())));
        return Some(draw.key('r').about(format!("{REST_SIZE} runs at random, to bound how many are left")));
    }
    let field = &cx.scheme().fields.iter().find(|field| field.is_yes_no())?.name;
    let name = cx.study().free_queue_name("hunt");
    let query = if cx.list.has_valid_search() { cx.list.typed.trim().to_owned() } else { String::new() };
    let about = format!("for {field}={YES}, among {}", if query.is_empty() { "all runs" } else { &query });
    let hunt = NewQueue::Hunt { name, wanted: format!("{field}={YES}"), query };
    Some(Item::new("start a hunt", Action::MakeQueue(hunt)).key('h').about(about))
}

pub fn show_hunt(session: &Session, out: &mut Effects) {
    let Some(hunt) = &session.snapshot.hunt else { return out.hint("No hunt is open; Q starts one.") };
    let blocks = report::hunt::lines(hunt).iter().map(|line| Block::new(Tone::Text, line)).collect();
    out.show(Sheet::new(format!("Hunt for {}={}", hunt.field, hunt.answer), blocks));
}

pub fn toggle_sources(Session { settings, opened_paths, .. }: &Session, out: &mut Effects) {
    if opened_paths.is_empty() {
        return out.hint("All runs of the workspace are in view.");
    }
    let sources = if settings.sources.is_empty() { opened_paths.clone() } else { Vec::new() };
    out.push(Effect::ChangeView(ViewSettings { sources, ..settings.clone() }));
}

pub fn toggle_blindness(cx: &Context, labelling: &Labelling, out: &mut Effects) {
    let Session { settings, snapshot, .. } = &cx.session;
    let hidden = text::count(snapshot.hidden_by_queues.len(), "run");
    let queues_hide = !snapshot.hidden_by_queues.is_empty();
    let hide = |hides_verdicts| Effect::ChangeView(ViewSettings { hides_verdicts, ..settings.clone() });
    let (title, cost) = match &settings.work {
        Work::Adjudication(_) if settings.shows_judges => {
            return out.push(Effect::ChangeView(ViewSettings { shows_judges: false, ..settings.clone() }));
        }
        Work::Adjudication(_) => ("Show the judges?", "a ruling that follows one flatters it".to_owned()),
        _ if !cx.session.is_blind() => {
            if cx.open_run().is_some_and(|run| !cx.session.is_labelled(run) && labelling.has_seen(run)) {
                out.warn("You have seen this run's verdicts: labels are blind from the next run on.");
            }
            return out.push(hide(true));
        }
        Work::Browse if settings.hides_verdicts => {
            if queues_hide {
                out.say(Tone::Text, format!("Blind queues still hide {hidden}; b again shows them."));
            }
            return out.push(hide(false));
        }
        _ if queues_hide => ("Show the verdicts?", format!("later labels of {hidden} are not blind")),
        _ => ("Show the verdicts?", "later labels are not blind".to_owned()),
    };
    // One stray key must not spoil a blind study.
    out.show(Menu::confirm(title, "stay blind", Item::new("show them", Action::Unblind).about(cost)));
}

pub fn reveal(session: &Session, out: &mut Effects) {
    let (runs, settings) = (session.snapshot.hidden_by_queues.clone(), session.settings.clone());
    if !session.is_adjudicating() && !settings.is_named && !runs.is_empty() {
        // The workspace must know whose blind labels this costs.
        return ask_for_name(Action::Unblind, session, out);
    }
    let user = settings.user.clone();
    out.background.on_workspace(move |worker| {
        if let Err(error) = worker.workspace.note_seen(&user, runs, true) {
            worker.report(Event::Trouble(error));
        }
    });
    let shows_judges = session.is_adjudicating();
    out.push(Effect::ChangeView(ViewSettings { shows_judges, hides_verdicts: false, ..settings }));
}

pub fn ask_for_name(then: Action, session: &Session, out: &mut Effects) {
    // What was typed ahead was meant as keys, not as a name.
    out.push(Effect::DropTypedAhead);
    let title = format!("Your name, since `{}` could be anyone", session.snapshot.user);
    out.show(Editor::prompt(title, move |name| Action::SetName(name, Box::new(then.clone()))));
}

/// The settings for a user who has given their name, unless no person may have that name.
///
/// The name is not kept on disk, since the next person under this login would label with it.
pub fn named(name: String, session: &Session, out: &mut Effects) -> Option<ViewSettings> {
    let raters = session.snapshot.study.raters.iter().filter(|rater| rater.kind != RaterKind::Human);
    let mut taken = raters.map(|rater| &*rater.name).chain([ADJUDICATION, CONSENSUS]);
    if taken.any(|taken| same_name(taken, &name)) {
        out.warn(format!("`{name}` is not a person's name here. Nothing was saved."));
        return None;
    }
    out.say(Tone::Text, format!("You are {name}. Starting with --as NAME spares the question."));
    Some(ViewSettings { user: name, is_named: true, ..session.settings.clone() })
}

pub fn open_next_unlabelled(cx: &Context, out: &mut Effects) {
    let (list, session, open) = (&cx.list, &cx.session, cx.open_run());
    let start = open.and_then(|run| list.row_of(run)).map_or(list.cursor, |row| row + 1);
    // A hunt's list is ordered anew, so its next run is always at the top.
    let start = if session.snapshot.hunt.is_some() && open.is_some() { 0 } else { start };
    let onwards = (start..list.hits.len()).chain(0..start.min(list.hits.len()));
    let mut left = onwards.map(|row| list.hits[row].run).filter(|run| !session.is_labelled(*run));
    let is_fresh = |run: &RunIndex| !session.has_tag(*run, SKIPPED) && Some(*run) != open;
    let Some(next) = left.clone().find(is_fresh).or_else(|| left.next()) else {
        return out.say(Tone::Good, why_none_is_left(session));
    };
    if Some(next) == open {
        return out.hint("This is the last run left to do in the list.");
    }
    let begun = open.filter(|run| session.own_label(*run).is_some() && !session.has_tag(*run, SKIPPED));
    let lacking = begun.into_iter().flat_map(|run| session.open_fields(run));
    let lacking = lacking.map(|field| field.name.as_str()).join(", ");
    out.open(next, None);
    if !lacking.is_empty() {
        out.warn(format!("The run before still lacks {lacking}; N goes back to it."));
    } else if let Some(spell) = session.snapshot.hunt.as_ref().and_then(|hunt| hunt.dry_spell()) {
        out.warn(format!("No find in the last {spell}. Q r draws at random, to bound how many are left."));
    } else if session.has_tag(next, SKIPPED) {
        out.say(Tone::Text, "Only skipped runs are left.");
    }
}

fn why_none_is_left(session: &Session) -> &'static str {
    let standing = &session.snapshot.standing;
    let has_rest = standing.labelled < standing.runs;
    match &session.settings.work {
        _ if has_rest => "Every run in this list is done. Clear the search for the rest.",
        Work::Adjudication(_) => "Nothing is left to settle.",
        _ if standing.runs == 0 => "There is no run to label.",
        Work::Queue(_) => "Your part of the queue is done. Thank you.",
        Work::Browse => "Every run is labelled. Press 3 for the agreement.",
    }
}
