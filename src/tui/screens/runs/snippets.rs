//! Shows where a listed run matches the search. That takes the whole run, so it is made on demand.

use crate::report::snippet;
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Snippets {
    /// A run has `None` while its snippet is on its way.
    by_run: HashMap<RunIndex, Option<Line>>,
    request: Request<Vec<(RunIndex, Option<Line>)>>,
}

impl Snippets {
    pub fn get(&self, run: RunIndex) -> Option<&Line> {
        self.by_run.get(&run)?.as_ref()
    }

    pub fn on_change(&mut self, change: &Change) {
        if let Change::Listed { was_awaited, .. } = change {
            self.by_run.retain(|_, snippet| snippet.is_some() && !was_awaited);
        }
        if matches!(change, Change::Listed { .. } | Change::View) {
            self.request.cancel();
        }
    }

    pub fn refresh(&mut self) {
        self.by_run.extend(self.request.take().unwrap_or_default());
    }

    pub fn fetch(&mut self, shown: &[Hit], cx: &Context, out: &Effects) {
        let has_all = shown.iter().all(|hit| self.by_run.contains_key(&hit.run));
        if has_all || cx.list.is_awaited || !cx.list.query.looks_at_steps() {
            return;
        }
        // A newer request replaces an older one, so it takes over what is still on its way.
        self.by_run.retain(|_, snippet| snippet.is_some());
        let lacking = shown.iter().filter(|hit| !self.by_run.contains_key(&hit.run));
        let lacking = lacking.map(|hit| (cx.summary(hit.run).id, hit.clone())).collect_vec();
        self.by_run.extend(lacking.iter().map(|(_, hit)| (hit.run, None)));
        let query = cx.list.query.clone();
        self.request.start(&out.background, move |runs, _| {
            let line = |id, hit: &Hit| Some(snippet::line(&runs.load(id).ok()?, &hit.steps, &query));
            lacking.iter().map(|(id, hit)| (hit.run, line(*id, hit))).collect()
        });
    }
}
