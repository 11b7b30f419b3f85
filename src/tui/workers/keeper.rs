//! Holds the workspace: saves answers, and takes in what other processes write.

use std::sync::mpsc::{Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::labels::Blinder;
use crate::model::RaterKind;
use crate::tui::messages::{Event, Keep, Lens, Sight, Tagging};
use crate::workspace::Workspace;

const REFRESH: Duration = Duration::from_millis(400);

struct Keeper {
    workspace: Workspace,
    /// The name at the start, under which the next start looks for the user's place.
    starter: String,
    lens: Lens,
    blinder: Blinder,
    events: Sender<Event>,
}

pub fn start(
    workspace: Workspace,
    lens: Lens,
    jobs: Receiver<Keep>,
    events: Sender<Event>,
) -> JoinHandle<()> {
    let mut keeper =
        Keeper { workspace, starter: lens.user.clone(), lens, blinder: Blinder::default(), events };
    thread::spawn(move || {
        keeper.read_the_rest();
        let mut refreshed = Instant::now();
        loop {
            match jobs.recv_timeout(REFRESH.saturating_sub(refreshed.elapsed())) {
                // The process is about to end, and freeing a large study takes long.
                Ok(Keep::Finish) => return std::mem::forget(keeper.workspace),
                Ok(job) => keeper.work(job),
                Err(_) => {
                    keeper.refresh();
                    refreshed = Instant::now();
                }
            }
        }
    })
}

impl Keeper {
    fn read_the_rest(&mut self) {
        if !self.workspace.is_read() {
            let read = self
                .workspace
                .refresh()
                .and_then(|_| self.workspace.check_author(&self.lens.user, RaterKind::Human));
            let event = read.map_or_else(Event::Failure, |()| Event::Refocused(self.sight()));
            self.tell(event);
        }
    }

    fn work(&mut self, job: Keep) {
        match job {
            Keep::Save { run, revisions, mut author } => {
                author.blind &= !self.workspace.has_seen_others(run, &author.rater);
                let saved = self.workspace.revise(vec![(run, author, revisions)]).map(|()| self.sight());
                // It may have failed for what it has just read.
                if saved.is_err() {
                    let sight = self.sight();
                    self.tell(Event::Changed(sight));
                }
                self.tell(Event::Saved(saved));
            }
            Keep::Look(lens) => {
                self.lens = lens;
                let sight = self.sight();
                self.tell(Event::Refocused(sight));
            }
            Keep::Searches => self.tell(Event::Searches(self.workspace.folder().searches())),
            Keep::SaveSearch(name, query) => {
                let saved = self.workspace.folder().save_search(&name, &query);
                self.refresh();
                let term = crate::search::term("saved", name.trim());
                self.tell(Event::Done(
                    saved.map(|()| format!("Saved as {name}; r lists it, and {term} runs it.")),
                ));
            }
            Keep::Tag(Tagging { places, tag, is_added }) => {
                let changed = self.workspace.tag(&places, &self.lens.user, &tag, is_added);
                let sight = self.sight();
                self.tell(Event::Changed(sight));
                self.tell(Event::Tagged(changed));
            }
            Keep::History(run) => {
                self.tell(Event::History(run.summary.id, self.workspace.history(&run, &self.lens.user)));
            }
            // Nobody can label in a workspace that cannot be written.
            Keep::Saw(runs) => drop(self.workspace.note_seen(&self.lens.user, runs, false)),
            Keep::Reveal(runs) => {
                if let Err(error) = self.workspace.note_seen(&self.lens.user, runs, true) {
                    self.tell(Event::Trouble(error));
                }
            }
            // Losing one's place is too small a thing to interrupt for.
            Keep::Remember(position) => drop(position.write(self.workspace.folder(), &self.starter)),
            Keep::Imported(summary) => {
                self.refresh();
                self.tell(Event::Imported(summary));
            }
            Keep::Finish => {}
        }
    }

    fn refresh(&mut self) {
        match self.workspace.refresh() {
            Ok(true) => {
                let sight = self.sight();
                self.tell(Event::Changed(sight));
            }
            Ok(false) => {}
            Err(error) => self.tell(Event::Trouble(error)),
        }
    }

    fn sight(&mut self) -> Sight {
        self.lens.look(&mut self.workspace, &mut self.blinder)
    }

    fn tell(&self, event: Event) {
        drop(self.events.send(event));
    }
}
