//! Saves the user's answers and tags, takes them back, and records how they were given.

use super::effects::Tagging;
use super::prelude::*;
use crate::error::{Error, ErrorKind};
use crate::labels::{Edit, Entry};
use crate::workspace::{Author, Origin, Revision};

/// A longer pause between two keys counts as this many seconds, since the person has most likely left.
const LONGEST_PAUSE: f64 = 120.0;

#[derive(Default)]
pub struct Labelling {
    saving: Request<Saved>,
    pub did_last_save_work: Option<bool>,
    undo: Vec<Write>,
    /// These runs were on the screen with other raters' answers.
    seen: HashSet<RunIndex>,
    seconds_since_save: HashMap<RunIndex, f64>,
    last_input: Option<Instant>,
    history: Request<(RunId, Vec<Entry>)>,
}

#[derive(Clone)]
enum Write {
    /// `settles` is kept, since the user may have left the review by the time of an undo.
    Answers {
        run: RunIndex,
        step: StepNumber,
        revisions: Vec<Revision>,
        settles: bool,
    },
    Tags(Tagging),
}

struct Saved {
    outcome: Result<Write>,
    is_undo: bool,
    is_tagging: bool,
}

impl Labelling {
    pub fn is_saving(&self) -> bool {
        self.saving.is_pending()
    }

    pub fn is_reading_history(&self) -> bool {
        self.history.is_pending()
    }

    pub fn has_seen(&self, run: RunIndex) -> bool {
        self.seen.contains(&run)
    }

    pub fn forget_undo(&mut self) {
        self.undo.clear();
    }

    /// Counts the time since the last input as spent on the open run.
    pub fn note_activity(&mut self, cx: &Context) {
        let now = Instant::now();
        if let (Some(last), Some(run)) = (self.last_input.replace(now), cx.open_run()) {
            *self.seconds_since_save.entry(run).or_default() += (now - last).as_secs_f64().min(LONGEST_PAUSE);
        }
    }

    /// Records those of the runs that show anyone else's verdict, since later labels of them are not blind.
    pub fn note_seen(&mut self, mut runs: Vec<RunIndex>, session: &Session, out: &Effects) {
        let (study, user) = (&session.snapshot.study, &session.snapshot.user);
        let has_others = |run: RunIndex| {
            study.runs.get(run).is_some_and(|run| run.labels.iter().any(|label| label.rater != *user))
        };
        runs.retain(|run| has_others(*run) && self.seen.insert(*run));
        record_seen(&runs, session, out);
    }

    /// What the user saw before they gave their name counts under that name too.
    pub fn record_all_seen(&self, session: &Session, out: &Effects) {
        record_seen(&self.seen.iter().copied().collect_vec(), session, out);
    }

    pub fn save(
        &mut self,
        at: (RunIndex, StepNumber),
        edits: Vec<Edit>,
        steps_seen: Option<usize>,
        cx: &Context,
        out: &mut Effects,
    ) {
        let (run, session) = (at.0, &cx.session);
        let revisions = edits.into_iter().map(|edit| Revision::of(session.own_label(run), edit));
        let revisions = revisions.filter(|revision| revision.before != revision.after).collect_vec();
        if !revisions.is_empty() {
            self.warn_of_other_scheme(run, session, out);
            self.revise(at, revisions, (Origin::Interface, session.is_settling()), steps_seen, session, out);
        }
    }

    pub fn tag(&mut self, tagging: Tagging, is_undo: bool, session: &Session, out: &Effects) {
        let user = session.settings.user.clone();
        self.saving.start_on_workspace(&out.background, move |worker| {
            let changed = worker.workspace.tag(&tagging.runs, &user, &tagging.tag, tagging.is_added);
            worker.send_snapshot();
            // An undo covers only the runs that changed, so the others keep a tag that they had before.
            let outcome = changed.map(|runs| Write::Tags(Tagging { runs, ..tagging }));
            Saved { outcome, is_undo, is_tagging: true }
        });
    }

    pub fn undo(&mut self, cx: &Context, out: &mut Effects) {
        match self.undo.last().cloned() {
            None => out.hint("There is nothing to undo."),
            Some(Write::Tags(tagging)) => {
                self.tag(Tagging { is_added: !tagging.is_added, ..tagging }, true, &cx.session, out)
            }
            Some(Write::Answers { run, step, revisions, settles }) => {
                if cx.open_run() != Some(run) {
                    out.open(run, Some(step));
                }
                let reversed = revisions.into_iter().map(Revision::reversed).collect();
                self.revise((run, step), reversed, (Origin::Undo, settles), None, &cx.session, out);
            }
        }
    }

    fn revise(
        &mut self,
        (run, step): (RunIndex, StepNumber),
        mut revisions: Vec<Revision>,
        (origin, settles): (Origin, bool),
        steps_seen: Option<usize>,
        session: &Session,
        out: &Effects,
    ) {
        let summary = &session.snapshot.study.runs[run].summary;
        let (id, is_undo) = (summary.id, matches!(origin, Origin::Undo));
        let mut author = Author {
            rater: if settles { ADJUDICATION.to_owned() } else { session.snapshot.user.clone() },
            kind: if settles { RaterKind::Panel } else { RaterKind::Human },
            blind: session.hides(run) && !self.has_seen(run),
            origin,
            queue: session.settings.work.queue().map(str::to_owned),
            seconds: self.seconds_since_save.remove(&run).map(|seconds| (seconds * 1000.0).ceil() / 1000.0),
            by: settles.then(|| session.snapshot.user.clone()),
            saw: summary.outline.whole(),
            steps_seen: steps_seen.and_then(|count| count.try_into().ok()),
            ..Author::default()
        };
        self.saving.start_on_workspace(&out.background, move |worker| {
            // Only the workspace knows what the user saw in earlier sittings.
            author.blind &= !worker.workspace.has_seen_others(id, &author.rater);
            let masked = worker.workspace.mask_quotes(id, &mut revisions);
            let saved = masked.and_then(|()| worker.workspace.revise(vec![(id, author, revisions.clone())]));
            // Even a failed save may have read what others wrote.
            worker.send_snapshot();
            let outcome = saved.map(|()| Write::Answers { run, step, revisions, settles });
            Saved { outcome, is_undo, is_tagging: false }
        });
    }

    /// Warns at the first answer if it could never be compared with the judges'.
    fn warn_of_other_scheme(&self, run: RunIndex, session: &Session, out: &mut Effects) {
        let study = &session.snapshot.study;
        let judges = study.raters.iter().filter(|rater| rater.kind == RaterKind::Judge);
        let theirs = judges.filter_map(|judge| verdicts::main_field(study, &judge.name)).collect_vec();
        let is_asked = |field: &&Field| study.scheme.fields.iter().any(|own| own.name == field.name);
        let Some(Field { name, .. }) = theirs.first() else { return };
        let is_first = self.did_last_save_work.is_none() && session.own_label(run).is_none();
        if is_first && !theirs.iter().any(is_asked) {
            out.warn(format!("The judges answer {name}, which this scheme lacks: see `stepsight init -h`."));
        }
    }

    pub fn show_history(&mut self, cx: &Context, out: &Effects) {
        let Some(run) = cx.rated_in_view().map(Arc::clone) else { return };
        let user = cx.session.settings.user.clone();
        self.history.start_on_workspace(&out.background, move |worker| {
            (run.summary.id, worker.workspace.history(&run, &user))
        });
    }

    pub fn refresh(&mut self, cx: &Context, out: &mut Effects) {
        self.note_seen(cx.open_run().into_iter().collect(), &cx.session, out);
        if let Some((id, entries)) = self.history.take()
            && let Some(run) = cx.rated_in_view().filter(|run| run.summary.id == id)
        {
            let blocks = report::history::blocks(&entries, run, cx.scheme());
            out.push(Effect::Offer(Sheet::new("History", blocks).into()));
        }
        let Some(Saved { outcome, is_undo, is_tagging }) = self.saving.take() else { return };
        match outcome {
            Ok(write) => {
                self.confirm(&write, is_undo, &cx.session, out);
                if is_undo { drop(self.undo.pop()) } else { self.undo.push(write) }
            }
            Err(error) if is_tagging => out.say(Tone::Bad, format!("{error:#}")),
            Err(error) => {
                // The keys that were typed ahead assumed this answer.
                out.push(Effect::DropTypedAhead);
                if Error::kind_of(&error) == Some(ErrorKind::Conflict) {
                    self.undo.pop();
                    return out.warn(format!("Not undone: {error}."));
                }
                self.did_last_save_work = Some(false);
                out.say(Tone::Bad, format!("Not saved: {error:#}"));
            }
        }
    }

    fn confirm(&mut self, write: &Write, is_undo: bool, session: &Session, out: &mut Effects) {
        match write {
            Write::Tags(Tagging { runs, tag, .. }) => {
                let runs = text::count(runs.len(), "run");
                if is_undo {
                    return out.say(Tone::Text, format!("Undid the change of {tag} on {runs}."));
                }
                out.say(Tone::Good, format!("Changed the tags of {runs}; u undoes it."));
            }
            Write::Answers { run, revisions, settles, .. } => {
                self.did_last_save_work = Some(true);
                let fields = revisions.iter().map(|revision| revision.field.clone()).collect_vec();
                if is_undo {
                    let scheme = &session.snapshot.study.scheme;
                    let rater = if *settles { ADJUDICATION } else { &session.snapshot.user };
                    let now = session.snapshot.study.runs[*run]
                        .label(rater)
                        .map(|label| plain(&verdicts::headline(scheme, label)));
                    let now = now.filter(|now| !now.is_empty()).unwrap_or_else(|| "unlabelled".to_owned());
                    out.say(Tone::Text, format!("Undid {}. Now: {now}", fields.join(", ")));
                }
                out.push(Effect::Announce(Change::Saved(*run, fields)));
            }
        }
    }
}

fn record_seen(runs: &[RunIndex], session: &Session, out: &Effects) {
    if !runs.is_empty() {
        let ids = runs.iter().map(|run| session.snapshot.study.runs[*run].summary.id).collect();
        let user = session.settings.user.clone();
        // A failure is harmless, since nobody can label in a workspace that cannot be written.
        out.background.on_workspace(move |worker| drop(worker.workspace.note_seen(&user, ids, false)));
    }
}
