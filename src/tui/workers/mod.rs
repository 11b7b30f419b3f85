//! The threads that do all slow work. Each reports on the interface's one channel.

mod finder;
mod importer;
mod input;
mod judge;
mod keeper;
mod lanes;
mod painter;
mod sight;

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use anyhow::Result;

use super::messages::{Event, Job, Keep, Lane, Lens, Task};
use super::state::Motif;
use crate::config::Theme;
use crate::model::{Run, RunId};
use crate::workspace::{Runs, Workspace};
use finder::Finder;
pub use input::lend_keyboard;

pub struct Workers {
    events: Sender<Event>,
    keeper: Sender<Keep>,
    keeper_thread: JoinHandle<()>,
    finder: Finder,
    lanes: Vec<Sender<Task>>,
    painter: Sender<(Motif, Arc<Run>)>,
    judge: Sender<RunId>,
    bin: Sender<Box<dyn Send>>,
}

impl Workers {
    pub fn start(workspace: Workspace, lens: Lens, events: &Sender<Event>) -> Result<Self> {
        input::start(events)?;
        let finder = Finder::start(Runs::open(workspace.folder())?, events.clone());
        let lanes = (0..Lane::COUNT)
            .map(|_| Ok(lanes::start(Runs::open(workspace.folder())?, events.clone())))
            .collect::<Result<_>>()?;
        let painter = painter::start(Runs::open(workspace.folder())?, events.clone());
        let judge = judge::start(workspace.folder().clone(), events.clone());
        let (bin, discarded) = mpsc::channel();
        thread::spawn(move || discarded.into_iter().for_each(drop));
        let (keeper, jobs) = mpsc::channel();
        if !lens.sources.is_empty() {
            importer::start(workspace.folder().clone(), lens.sources.clone(), events.clone(), keeper.clone());
        }
        let keeper_thread = keeper::start(workspace, lens, jobs, events.clone());
        Ok(Self { events: events.clone(), keeper, keeper_thread, finder, lanes, painter, judge, bin })
    }

    /// A worker ends only with the process, so sending cannot fail.
    pub fn send(&self, job: Job) {
        match job {
            Job::Keep(job) => drop(self.keeper.send(job)),
            Job::Find(ticket, find) => self.finder.send(ticket, *find),
            Job::Run(lane, task) => drop(self.lanes[lane as usize].send(task)),
            Job::Paint(motif, run) => drop(self.painter.send((motif, run))),
            Job::Judge(run) => drop(self.judge.send(run)),
            Job::Discard(large) => drop(self.bin.send(large)),
            Job::ReadThemes => {
                let themes = Theme::names().into_iter().filter_map(|name| Theme::load(&name).ok());
                drop(self.events.send(Event::Themes(themes.collect())));
            }
        }
    }

    /// Waits for what is still to be saved. An import is left where it is: the next one goes on.
    pub fn finish(self) {
        self.send(Job::Keep(Keep::Finish));
        let _ = self.keeper_thread.join();
    }
}
