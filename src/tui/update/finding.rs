//! Finding text within the open run, and going from match to match.

use std::sync::Arc;

use crossterm::event::KeyEvent;

use crate::config::Tone;
use crate::search::{self, Hit, Query};
use crate::tui::keys;
use crate::tui::messages::{Find, Purpose};
use crate::tui::state::{Finding, Only, Pane, Screen, State};

impl State {
    pub fn is_finding(&self) -> bool {
        self.screen == Screen::Inspect
            && self.inspect.finding.as_ref().is_some_and(|finding| finding.is_typing)
    }

    pub(super) fn start_finding(&mut self) {
        self.inspect.finding = Some(Finding { is_typing: true, ..Finding::default() });
    }

    pub(super) fn stop_finding(&mut self) {
        self.inspect.finding = None;
        self.inspect.outdate();
    }

    pub(super) fn type_in_finder(&mut self, key: KeyEvent) {
        let Some(finding) = &mut self.inspect.finding else { return };
        match keys::name(&key).as_str() {
            "Enter" if !finding.bar.is_empty() => finding.is_typing = false,
            "Enter" | "Esc" => self.stop_finding(),
            name @ ("Down" | "Up") => self.go_to_hit(name == "Down"),
            _ => {
                super::overlay::edit(&mut finding.bar, key);
                self.find_within();
            }
        }
    }

    /// Words are a phrase here, unless they use the query language's filters or operators.
    pub(super) fn find_within(&mut self) {
        let (Some(place), Some(finding)) = (self.inspect.place, &self.inspect.finding) else { return };
        let typed = finding.bar.lines().join(" ");
        let is_query = typed.contains([':', '"']) || typed.contains(" OR ") || typed.trim().is_empty();
        let parsed = is_query.then(|| search::parse(&typed, &self.sight.study, &self.me).ok()).flatten();
        let query = parsed.unwrap_or_else(|| Query::literal(&typed));
        let find = Find {
            study: Arc::clone(&self.sight.study),
            places: Arc::new(vec![place]),
            query: query.clone(),
            purpose: Purpose::Within,
        };
        let pending = Some(self.find(find));
        self.inspect
            .finding
            .iter_mut()
            .for_each(|finding| (finding.query, finding.pending) = (query.clone(), pending));
    }

    pub(super) fn found_within(&mut self, hits: Vec<Hit>) {
        let Some(finding) = &mut self.inspect.finding else { return };
        (finding.steps, finding.pending) = (hits.into_iter().flat_map(|hit| hit.steps).collect(), None);
        let here = self.inspect.step;
        let next = finding.steps.iter().find(|step| **step >= here).or(finding.steps.first()).copied();
        self.move_to(next.unwrap_or(here));
        if self.inspect.outline.only == Only::Matches {
            self.list_again();
        }
    }

    /// The steps of the run in view that match the search.
    pub fn hit_steps(&self) -> &[usize] {
        if let Some(finding) = self.inspect.finding.as_ref().filter(|_| self.screen == Screen::Inspect) {
            return &finding.steps;
        }
        let row = self.place_in_view().and_then(|place| self.list.row_of(place));
        row.map_or(&[], |row| &self.list.hits[row].steps)
    }

    pub(super) fn go_to_hit(&mut self, forwards: bool) {
        if self.inspect.page(Pane::Step).seek(forwards) {
            return;
        }
        let (hits, here) = (self.hit_steps(), self.inspect.step);
        let next = if forwards {
            hits.iter().find(|step| **step > here).or(hits.first())
        } else {
            hits.iter().rfind(|step| **step < here).or(hits.last())
        };
        match next.copied() {
            Some(step) => self.move_to(step),
            None => self.say(Tone::Muted, "No step of this run matches. Press / to find text in it."),
        }
    }
}
