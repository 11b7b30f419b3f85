//! Says right or wrong, and why, as soon as a practice run has been answered.

use crate::report::guidelines;
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Practice {
    told: HashSet<RunIndex>,
}

impl Practice {
    pub fn on_saved(&mut self, run: RunIndex, cx: &Context, out: &mut Effects) {
        let is_practice = |name| cx.study().find_queue(name).is_ok_and(|queue| queue.is_practice());
        if matches!(&cx.session.settings.work, Work::Queue(name) if is_practice(name))
            && cx.session.is_labelled(run)
            && let (Some(own), Some((_, key))) = (cx.session.own_label(run), cx.study().runs[run].teaching())
            && self.told.insert(run)
        {
            let (title, blocks) = guidelines::feedback(own, key, cx.scheme());
            out.show(Sheet::new(title, blocks).leading_on());
        }
    }
}
