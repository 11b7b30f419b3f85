//! Holds the workspace: saves answers, and takes in what other processes write.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::model::RaterKind;
use crate::tui::messages::{Event, Keep, Lens, Sight};
use crate::workspace::{Author, Workspace};

const REFRESH: Duration = Duration::from_millis(400);

impl Lens {
    pub fn look(&self, workspace: &Workspace, me: &str) -> Sight {
        let study = if self.hides_verdicts {
            crate::labels::Blinder::default().hide(&workspace.study, me, false)
        } else {
            workspace.study.clone()
        };
        let places = study.runs_from(&self.sources);
        let labelled =
            places.iter().filter(|at| study.scheme.is_complete(study.runs[**at].label(me))).count();
        Sight { study: Arc::new(study), places: Arc::new(places), labelled, damage: workspace.damage.clone() }
    }
}

struct Keeper {
    workspace: Workspace,
    me: String,
    lens: Lens,
    events: Sender<Event>,
}

pub fn start(
    workspace: Workspace,
    me: String,
    lens: Lens,
    jobs: Receiver<Keep>,
    events: Sender<Event>,
) -> JoinHandle<()> {
    let mut keeper = Keeper { workspace, me, lens, events };
    thread::spawn(move || {
        let mut refreshed = Instant::now();
        loop {
            match jobs.recv_timeout(REFRESH.saturating_sub(refreshed.elapsed())) {
                Ok(Keep::Finish) => return,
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
    fn work(&mut self, job: Keep) {
        match job {
            Keep::Save { run, edits, blind, origin } => {
                let author = Author {
                    rater: self.me.clone(),
                    kind: RaterKind::Human,
                    blind,
                    origin,
                    ..Author::default()
                };
                let saved = self.workspace.record(vec![(run, author, edits)]);
                self.tell(Event::Saved(saved.map(|()| self.sight())));
            }
            Keep::Look(lens) => {
                self.lens = lens;
                self.tell(Event::Refocused(self.sight()));
            }
            // Losing one's place is too small a thing to interrupt for.
            Keep::Remember(position) => drop(self.workspace.folder.write_position(&self.me, &position)),
            Keep::Imported(summary) => {
                self.refresh();
                self.tell(Event::Imported(summary));
            }
            Keep::Finish => {}
        }
    }

    fn refresh(&mut self) {
        match self.workspace.refresh() {
            Ok(true) => self.tell(Event::Changed(self.sight())),
            Ok(false) => {}
            Err(error) => self.tell(Event::Trouble(error)),
        }
    }

    fn sight(&self) -> Sight {
        self.lens.look(&self.workspace, &self.me)
    }

    fn tell(&self, event: Event) {
        drop(self.events.send(event));
    }
}
