//! Judges the runs that the user asks for, one after another.
//!
//! A call may be paid for, so a newer one never replaces an older one as it does in a `Request`.

use std::sync::mpsc::{self, Sender};
use std::thread;

use super::background::Background;
use crate::grading::judge_one;
use crate::tui::basics::*;
use crate::tui::events::Event;

pub struct Judge {
    runs: Sender<RunId>,
    unanswered: usize,
}

impl Judge {
    pub fn start(background: Background) -> Self {
        let (runs, asked) = mpsc::channel();
        let judge = move |run| background.report(Event::Judged(judge_one(background.folder.clone(), run)));
        thread::spawn(move || asked.into_iter().for_each(judge));
        Self { runs, unanswered: 0 }
    }

    pub fn ask(&mut self, run: RunId) {
        self.unanswered += usize::from(self.runs.send(run).is_ok());
    }

    pub fn note_answer(&mut self) {
        self.unanswered = self.unanswered.saturating_sub(1);
    }

    pub fn is_busy(&self) -> bool {
        self.unanswered > 0
    }
}
