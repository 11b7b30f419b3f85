//! Works out a line for each run in sight. That takes the whole run, so it is done on demand, in the background.

use crate::tui::prelude::*;

/// A job reports after this long, so that a large run does not keep the other rows empty.
const PATIENCE: Duration = Duration::from_millis(30);
const MOST_KEPT: usize = 2000;

#[derive(Default)]
pub struct InSight {
    /// Each line is kept with the revision of its run, since a run may grow.
    by_run: HashMap<RunIndex, (u64, Line)>,
    request: Request<Vec<(RunIndex, (u64, Line))>>,
}

impl InSight {
    pub fn get(&self, run: RunIndex) -> &[Span] {
        self.by_run.get(&run).map_or(&[], |(_, line)| line)
    }

    pub fn has(&self, run: RunIndex) -> bool {
        self.by_run.contains_key(&run)
    }

    pub fn clear(&mut self) {
        self.by_run.clear();
        self.request.cancel();
    }

    pub fn fetch(
        &mut self,
        shown: &[&Hit],
        cx: &Context,
        out: &Effects,
        line: impl Fn(&Run, &Hit) -> Line + Send + 'static,
    ) {
        self.by_run.extend(self.request.take().unwrap_or_default());
        // A newer job would cancel the older, and then no row would ever fill while the user scrolls.
        if self.request.is_pending() || cx.list.is_awaited {
            return;
        }
        if self.by_run.len() > MOST_KEPT {
            self.by_run.retain(|run, _| shown.iter().any(|hit| hit.run == *run));
        }
        let runs = shown.iter().map(|hit| (*hit, &cx.study().runs[hit.run]));
        let lacking =
            runs.filter(|(hit, run)| self.by_run.get(&hit.run).is_none_or(|kept| kept.0 != run.revision));
        let lacking = lacking.map(|(hit, run)| (hit.clone(), run.summary.id, run.revision)).collect_vec();
        if lacking.is_empty() {
            return;
        }
        self.request.start(&out.background, move |runs, _| {
            let start = Instant::now();
            let lines = lacking.iter().map(|(hit, id, revision)| {
                (hit.run, (*revision, runs.load(*id).map(|run| line(&run, hit)).unwrap_or_default()))
            });
            lines.take_while_inclusive(|_| start.elapsed() < PATIENCE).collect()
        });
    }
}
