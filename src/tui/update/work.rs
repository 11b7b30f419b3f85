//! Working through runs: queues, adjudication, blindness, and which run comes next.

use crate::config::Tone;
use crate::model::{ADJUDICATION, CONSENSUS, FLAGGED, RaterKind, SKIPPED, TAGS, same_name};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::messages::{Input, Job, Keep, Work};
use crate::tui::state::{Item, ListState, Overlay, Screen, State};

impl State {
    pub(super) fn pick_work(&mut self) {
        let item = |name: String, about: String, work: Work| Item {
            about,
            ..Item::new(name, work == self.lens.work, Action::SetWork(work))
        };
        let queues = self.sight.study.queues.iter().map(|queue| (queue, queue.share_of(&self.user).len()));
        let queues = queues.filter(|(_, share)| *share > 0).map(|(queue, share)| {
            let about = format!(
                "queue: {} for you{}",
                text::count(share, "run"),
                if queue.blind { ", blind" } else { "" }
            );
            item(queue.name.clone(), about, Work::Queue(queue.name.clone()))
        });
        let rest = [
            item(
                "adjudication".into(),
                "settle the runs on which people differ".into(),
                Work::Adjudication(None),
            ),
            item("all runs".into(), "`stepsight queue draw` makes a queue".into(), Work::Browse),
        ];
        self.overlay = Some(Overlay::menu("Work on", queues.chain(rest).collect()));
    }

    pub(super) fn set_work(&mut self, work: Work) {
        if work != Work::Browse {
            self.waiting.push_front(Input::Act(Action::NextUnlabelled));
        }
        self.me = if work.is_adjudication() { ADJUDICATION.to_owned() } else { self.user.clone() };
        self.lens.turn_to(work, &self.sight.study);
        (self.screen, self.list, self.inspect.place) = (
            Screen::Runs,
            ListState { history: std::mem::take(&mut self.list.history), ..ListState::default() },
            None,
        );
        self.labelling.undo.clear();
        self.labelling.trail.clear();
        self.refocus();
    }

    pub(super) fn toggle_blindness(&mut self) {
        let pending = text::count(self.sight.pending.len(), "run");
        let (title, cost) = match &self.lens.work {
            Work::Adjudication(_) if self.lens.shows_judges => {
                self.lens.shows_judges = false;
                return self.refocus();
            }
            Work::Adjudication(_) => ("Show the judges?", "a ruling that follows one flatters it".to_owned()),
            _ if !self.is_blind() => return self.set_blindness(true),
            Work::Browse if self.lens.hides_verdicts => {
                if !self.sight.pending.is_empty() {
                    self.say(Tone::Text, format!("Blind queues still hide {pending}; b again shows them."));
                }
                return self.set_blindness(false);
            }
            _ if self.sight.pending.is_empty() => {
                ("Show the verdicts?", "later labels are not blind".to_owned())
            }
            _ => ("Show the verdicts?", format!("later labels of {pending} are not blind")),
        };
        // One stray key must not spoil a blind study.
        let stay = Item { key: Some('n'), ..Item::new("stay blind", true, Action::Nothing) };
        let show = Item { key: Some('y'), about: cost, ..Item::new("show them", false, Action::Unblind) };
        self.overlay = Some(Overlay::menu(title, vec![stay, show]));
    }

    pub(super) fn reveal(&mut self) {
        if self.lens.work.is_adjudication() {
            self.lens.shows_judges = true;
        } else if !self.lens.is_named && !self.sight.pending.is_empty() {
            // Whose blind labels it costs must be known.
            return self.ask_for_name(Action::Unblind);
        }
        self.work(Job::Keep(Keep::Reveal(self.sight.pending.clone())));
        self.set_blindness(false);
    }

    pub(super) fn ask_for_name(&mut self, then: Action) {
        // What was typed ahead was meant as keys, not as a name.
        self.waiting.clear();
        self.labelling.unnamed = Some(then);
        self.overlay = Some(Overlay::prompt(
            format!("Your name, since `{}` could be anyone", self.user),
            Action::SetName,
        ));
    }

    /// The name is not kept, since the next person under this login would label with it.
    pub(super) fn set_name(&mut self, name: String) {
        let raters = self.sight.study.raters.iter().filter(|rater| rater.kind != RaterKind::Human);
        if raters
            .map(|rater| &*rater.name)
            .chain([ADJUDICATION, CONSENSUS])
            .any(|taken| same_name(taken, &name))
        {
            return self
                .say(Tone::Warning, format!("`{name}` is not a person's name here. Nothing was saved."));
        }
        self.say(Tone::Text, format!("You are {name}. Starting with --as NAME spares the question."));
        (self.lens.user, self.lens.is_named) = (name, true);
        self.refocus();
        let seen = self.labelling.seen.iter().map(|place| self.sight.study.runs[*place].summary.id);
        self.work(Job::Keep(Keep::Saw(seen.collect())));
        self.labelling
            .unnamed
            .take()
            .into_iter()
            .for_each(|action| self.waiting.push_front(Input::Act(action)));
    }

    pub(super) fn ask_before_quitting(&mut self) {
        let wait = Item { key: Some('n'), ..Item::new("wait", true, Action::Nothing) };
        let about = "the call may be paid for, and its verdict is lost".to_owned();
        let quit = Item { key: Some('y'), about, ..Item::new("quit", false, Action::Quit) };
        self.overlay = Some(Overlay::menu("The judge has not answered yet", vec![wait, quit]));
    }

    fn set_blindness(&mut self, hides: bool) {
        self.lens.hides_verdicts = hides;
        let open = self.inspect.place.filter(|_| self.screen == Screen::Inspect);
        if open.is_some_and(|place| hides && !self.is_labelled(place) && self.labelling.seen.contains(&place))
        {
            self.say(
                Tone::Warning,
                "You have seen this run's verdicts: labels are blind from the next run on.",
            );
        }
        self.refocus();
    }

    pub(super) fn note_what_is_seen(&mut self) {
        let open = self.inspect.place.filter(|_| self.screen == Screen::Inspect);
        self.note_seen(open.into_iter().collect());
    }

    /// Records that these runs are on the screen, where they show anyone else's verdict.
    pub fn note_seen(&mut self, mut places: Vec<usize>) {
        let runs = &self.sight.study.runs;
        let has_others = |place: usize| {
            runs.get(place).is_some_and(|run| run.labels.iter().any(|label| label.rater != self.user))
        };
        places.retain(|place| has_others(*place) && self.labelling.seen.insert(*place));
        let ids: Vec<_> = places.into_iter().map(|place| runs[place].summary.id).collect();
        if !ids.is_empty() {
            self.work(Job::Keep(Keep::Saw(ids)));
        }
    }

    pub(super) fn flag(&mut self) {
        self.give(TAGS, FLAGGED);
    }

    pub(super) fn skip(&mut self) {
        if self.inspect.place.is_some_and(|place| !self.has_tag(place, SKIPPED) && !self.is_labelled(place)) {
            self.give(TAGS, SKIPPED);
        }
        self.waiting.push_front(Input::Act(Action::NextUnlabelled));
    }

    pub(super) fn open_run_before(&mut self) {
        let Some(place) = self.labelling.trail.pop() else {
            return self.say(Tone::Muted, "No run was open before this one.");
        };
        self.inspect.place = None;
        self.open_run(
            place,
            self.own_label(place).and_then(|label| crate::report::verdicts::cited_steps(label).next()),
        );
    }

    pub(super) fn open_next_unlabelled(&mut self) {
        let list = &self.list;
        let open = self.inspect.place.filter(|_| self.screen == Screen::Inspect);
        let start = open.and_then(|place| list.row_of(place)).map_or(list.cursor, |row| row + 1);
        let onwards = (start..list.hits.len()).chain(0..start.min(list.hits.len()));
        let mut left = onwards.map(|row| list.hits[row].run).filter(|place| !self.is_labelled(*place));
        let is_fresh = |place: &usize| !self.has_tag(*place, SKIPPED) && Some(*place) != open;
        let Some(place) = left.clone().find(is_fresh).or_else(|| left.next()) else {
            return self.say_all_is_done();
        };
        if Some(place) == open {
            return self.say(Tone::Muted, "This is the last run left to do in the list.");
        }
        let begun = open.filter(|open| self.own_label(*open).is_some() && !self.has_tag(*open, SKIPPED));
        let lacking = begun.map(|open| {
            self.open_fields(open).iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", ")
        });
        self.open_run(place, None);
        if let Some(field) = lacking.filter(|fields| !fields.is_empty()) {
            self.say(Tone::Warning, format!("The run before still lacks {field}; N goes back to it."));
        } else if self.has_tag(place, SKIPPED) {
            self.say(Tone::Text, "Only skipped runs are left.");
        }
    }

    fn say_all_is_done(&mut self) {
        let standing = &self.sight.standing;
        self.say(
            Tone::Good,
            match &self.lens.work {
                _ if standing.labelled < standing.runs => {
                    "Every run in this list is done. Clear the search for the rest."
                }
                Work::Adjudication(_) => "Nothing is left to settle.",
                _ if standing.runs == 0 => "There is no run to label.",
                Work::Queue(_) => "Your part of the queue is done. Thank you.",
                Work::Browse => "Every run is labelled. Press 3 for the agreement.",
            },
        );
    }
}
