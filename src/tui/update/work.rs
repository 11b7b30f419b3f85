//! Working through runs: queues, adjudication, blindness, and which run comes next.

use crate::config::Tone;
use crate::model::{ADJUDICATION, FLAGGED, SKIPPED, TAGS};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::messages::{Input, Work};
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
        match (&self.lens.work, self.lens.hides_verdicts) {
            (Work::Adjudication(_), _) => {
                self.say(Tone::Muted, "Adjudication needs everyone's answers in view.")
            }
            // One stray key must not spoil a blind study.
            (Work::Queue(_), true) => {
                let stay = Item { key: Some('n'), ..Item::new("stay blind", true, Action::Nothing) };
                let about = "the labels that follow are recorded as not blind".to_owned();
                let show = Item { key: Some('y'), about, ..Item::new("show them", false, Action::Unblind) };
                self.overlay = Some(Overlay::menu("Show the verdicts?", vec![stay, show]));
            }
            (_, hides) => self.set_blindness(!hides),
        }
    }

    pub(super) fn ask_before_quitting(&mut self) {
        let wait = Item { key: Some('n'), ..Item::new("wait", true, Action::Nothing) };
        let about = "the call may be paid for, and its verdict is lost".to_owned();
        let quit = Item { key: Some('y'), about, ..Item::new("quit", false, Action::Quit) };
        self.overlay = Some(Overlay::menu("The judge has not answered yet", vec![wait, quit]));
    }

    pub(super) fn set_blindness(&mut self, hides: bool) {
        self.lens.hides_verdicts = hides;
        let open = self.inspect.place.filter(|_| self.screen == Screen::Inspect);
        if open.is_some_and(|place| self.hides(place) && self.labelling.seen.contains(&place)) {
            self.say(
                Tone::Warning,
                "You have seen this run's verdicts: labels are blind from the next run on.",
            );
        }
        self.refocus();
    }

    pub(super) fn note_what_is_seen(&mut self) {
        let open = self.inspect.place.filter(|_| self.screen == Screen::Inspect);
        let has_others =
            |place: &usize| self.sight.study.runs[*place].labels.iter().any(|label| label.rater != self.user);
        self.labelling.seen.extend(open.filter(has_others));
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
