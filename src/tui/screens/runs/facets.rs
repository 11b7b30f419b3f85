//! Says how the listed runs divide by model, tool, meta and label.

use crate::discover::{self, Facet};
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Facets {
    of_hits: Vec<Facet>,
    /// Completion offers the values of all runs in view, and not only of those that are listed.
    pub of_all_runs: Vec<Facet>,
    is_due: bool,
    counting: Request<[Option<Vec<Facet>>; 2]>,
}

impl Facets {
    pub fn is_counting(&self) -> bool {
        self.counting.is_pending()
    }

    pub fn on_change(&mut self, change: &Change) {
        match change {
            Change::Snapshot => self.of_all_runs.clear(),
            Change::View => {
                self.of_hits.clear();
                self.counting.cancel();
            }
            Change::Listed { .. } => self.is_due = true,
            _ => {}
        }
    }

    pub fn refresh(&mut self, cx: &Context, out: &Effects) {
        if std::mem::take(&mut self.is_due) && !cx.list.is_partial {
            let (study, hits) = (Arc::clone(cx.study()), cx.list.runs());
            let all = self.of_all_runs.is_empty().then(|| cx.session.snapshot.runs.clone());
            self.counting.start(&out.background, move |_, is_wanted| {
                let count = |runs: &[RunIndex]| discover::facets(&study, runs, is_wanted);
                let of_hits = count(&hits);
                let of_all =
                    all.and_then(|all| if all.len() == hits.len() { of_hits.clone() } else { count(&all) });
                [of_hits, of_all]
            });
        }
        // Counting gives way, to leave the cores to a search that the user waits for.
        if cx.list.is_awaited {
            self.counting.cancel();
        }
        if let Some([Some(of_hits), of_all]) = self.counting.take() {
            self.of_hits = of_hits;
            self.of_all_runs = of_all.unwrap_or(std::mem::take(&mut self.of_all_runs));
        }
    }

    pub fn menu(&self) -> Menu {
        let mut items = Vec::new();
        for facet in &self.of_hits {
            for (value, runs) in &facet.values {
                let term = facet.term(value);
                items.push(Item::new(term.clone(), Action::Narrow(term)).about(text::count(*runs, "run")));
            }
        }
        Menu::long("Narrow to", items)
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.pane(area, "Facets", false);
        canvas.foot(area, "f narrows");
        for (line, facet) in self.of_hits.iter().take(text_area(area).height.into()).enumerate() {
            let mut rest =
                canvas.text(row(text_area(area), line), Tone::Muted, text::one_line(&facet.key, 28));
            for (value, runs) in facet.values.iter().take(12) {
                let name = span(Tone::Text, format!("  {} ", text::one_line(value, 24)));
                let line = [name, span(Tone::Code, runs.to_string())];
                rest = canvas.button(rest, &line, Action::Narrow(facet.term(value)));
            }
        }
    }
}
