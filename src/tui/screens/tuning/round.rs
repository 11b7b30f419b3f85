//! Judges the dev half in the background, once the user has seen what it costs.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::grading::DevRound;
use crate::judge::Pace;
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Round {
    planning: Request<Result<DevRound>>,
    offered: Option<DevRound>,
    judging: Request<Result<String>>,
    pace: Arc<Pace>,
    done: Arc<AtomicUsize>,
    all: usize,
}

impl Round {
    pub fn is_planning(&self) -> bool {
        self.planning.is_pending()
    }

    pub fn progress(&self) -> Option<String> {
        self.judging
            .is_pending()
            .then(|| format!("judging {}/{}", self.done.load(Ordering::Relaxed), self.all))
    }

    pub fn plan(&mut self, judge: Option<String>, cx: &Context, out: &mut Effects) {
        if self.judging.is_pending() {
            let stop = Item::new("stop", Action::StopJudging)
                .about("the verdicts so far stay, and & goes on from there");
            return out.show(Menu::confirm("Stop judging?", "go on", stop));
        }
        let runs = cx.counted_runs();
        self.planning.start_on_workspace(&out.background, move |worker| {
            DevRound::plan(&worker.workspace, judge.as_deref(), &runs)
        });
    }

    pub fn start(&mut self, out: &Effects) {
        let Some(round) = self.offered.take() else { return };
        (self.pace, self.done, self.all) = (Arc::default(), Arc::default(), round.cases.len());
        let (pace, done, folder) =
            (Arc::clone(&self.pace), Arc::clone(&self.done), out.background.folder.clone());
        self.judging.start(&out.background, move |_, _| {
            round.run(folder, &pace, &mut |so_far| done.store(so_far, Ordering::Relaxed))
        });
    }

    pub fn stop(&self) {
        self.pace.halt();
    }

    pub fn refresh(&mut self, out: &mut Effects) {
        match out.reply(&mut self.planning) {
            None => {}
            Some(DevRound { rater, cases, .. }) if cases.is_empty() => {
                out.hint(format!("{rater} has judged every labelled dev run. e edits the prompt."))
            }
            Some(round) => {
                let (runs, calls) =
                    (text::count(round.cases.len(), "dev run"), text::count(round.estimate.calls, "call"));
                let title = format!(
                    "Judge {runs} as {}? {calls}, about {} tokens in",
                    round.rater, round.estimate.tokens
                );
                out.show(Menu::confirm(
                    &title,
                    "no",
                    Item::new("send", Action::JudgeDev).about(format!(
                        "at most {} tokens out; {}",
                        round.estimate.most_out,
                        round.judge.route()
                    )),
                ));
                self.offered = Some(round);
            }
        }
        if let Some(message) = out.reply(&mut self.judging) {
            out.say(Tone::Good, message);
        }
    }
}
