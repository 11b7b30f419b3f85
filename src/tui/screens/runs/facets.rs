//! Facets say how the listed runs divide by model, tool, meta and label.

use std::sync::Arc;

use ratatui::layout::Rect;

use crate::config::Tone;
use crate::discover::{self, Facet};
use crate::model::RunIndex;
use crate::report::span;
use crate::text;
use crate::tui::actions::Action;
use crate::tui::context::Context;
use crate::tui::effects::{Change, Effects};
use crate::tui::widgets::{Canvas, Item, Menu, row, text_area};
use crate::tui::workers::Request;

#[derive(Default)]
pub struct Facets {
    of_hits: Vec<Facet>,
    of_all_runs: Vec<Facet>,
    is_due: bool,
    counting: Request<[Option<Vec<Facet>>; 2]>,
}

impl Facets {
    /// Completion offers the values of all runs in view, and not only of those that are listed.
    pub fn of_all_runs(&self) -> &[Facet] {
        &self.of_all_runs
    }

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
            let all = self.of_all_runs.is_empty().then(|| Arc::clone(&cx.session.snapshot.runs));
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
        let terms = self
            .of_hits
            .iter()
            .flat_map(|facet| facet.values.iter().map(|(value, runs)| (facet.term(value), *runs)));
        let item = |(term, runs): (String, usize)| {
            Item::new(term.clone(), Action::Narrow(term)).about(text::count(runs, "run"))
        };
        Menu::long("Narrow to", terms.map(item))
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.pane(area, "Facets", false);
        canvas.foot(area, "f narrows");
        for (line, facet) in self.of_hits.iter().take(text_area(area).height.into()).enumerate() {
            let mut rest =
                canvas.text(row(text_area(area), line), Tone::Muted, text::one_line(&facet.key, 28));
            for (value, runs) in facet.values.iter().take(12) {
                let name = span(Tone::Text, format!("  {} ", text::one_line(value, 24)));
                rest = canvas.button(
                    rest,
                    &[name, span(Tone::Code, runs.to_string())],
                    Action::Narrow(facet.term(value)),
                );
            }
        }
    }
}
