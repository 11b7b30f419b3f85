//! The Runs screen: searching, sorting and choosing a run.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Result;
use crossterm::event::KeyEvent;

use super::{moved, scroll};
use crate::search::{self, Hit};
use crate::tui::actions::Action;
use crate::tui::keys;
use crate::tui::messages::{Find, Job, Purpose, Ticket};
use crate::tui::state::{Item, Overlay, Page, Sort, SortKey, State};

impl State {
    pub(super) fn act_on_list(&mut self, action: Action) {
        let list = &mut self.list;
        match action {
            Action::Row(row) if row == list.cursor => self.act_on_list(Action::Open),
            Action::Open => {
                if let Some(place) = list.selected().map(|hit| hit.run) {
                    self.open_run(place, None);
                }
            }
            Action::Back if !list.typed().is_empty() => {
                list.bar.clear();
                list.follow = list.selected().map(|hit| hit.run);
                self.read_query();
            }
            Action::Back => {
                if let Some(subset) = list.subset.take() {
                    self.search_again(true);
                    self.go(subset.from);
                }
            }
            Action::PickSort => self.pick_sort(),
            Action::Reverse => self.act_on_list(Action::SortBy(self.list.sort.key.clone())),
            Action::SortBy(key) => {
                list.sort = Sort { reversed: list.sort.key == key && !list.sort.reversed, key };
                self.search(true);
            }
            Action::ScrollDown | Action::ScrollUp => scroll(&mut list.preview, &action),
            other => {
                if let Some(cursor) = moved(&other, list.cursor, list.hits.len(), list.window.height) {
                    (list.cursor, list.preview) = (cursor, Page::default());
                    list.follow = list.follow.and(list.selected().map(|hit| hit.run));
                } else {
                    self.explore(other);
                }
            }
        }
    }

    pub(super) fn type_in_bar(&mut self, key: KeyEvent) {
        let before = self.list.typed();
        match keys::name(&key).as_str() {
            "Enter" if self.list.mistake.is_none() => self.act_on_list(Action::Open),
            "Enter" | "Esc" => self.list.is_typing = false,
            "Tab" => self.complete(),
            "Ctrl-r" => self.explore(Action::PickSearch),
            "Down" | "Ctrl-n" | "Ctrl-j" => self.act_on_list(Action::Down),
            "Up" | "Ctrl-p" => self.act_on_list(Action::Up),
            "PgDn" => self.act_on_list(Action::PageDown),
            "PgUp" => self.act_on_list(Action::PageUp),
            "F1" => self.act(Action::Help),
            _ => super::overlay::edit(&mut self.list.bar, key),
        }
        if !self.list.is_typing {
            self.remember_search();
        }
        if self.list.typed() != before {
            self.list.follow = None;
            self.read_query();
        }
    }

    /// A query that cannot be read is most often half typed, so the last good one stays.
    pub fn read_query(&mut self) {
        self.parse_query();
        self.inspect.outdate();
        self.outdate_figures();
        self.search(true);
    }

    fn parse_query(&mut self) {
        match search::parse(&self.list.typed(), &self.sight.study, &self.me) {
            Ok(query) => (self.list.query, self.list.mistake) = (query, None),
            Err(error) => self.list.mistake = error.downcast().ok(),
        }
    }

    /// Repeats the search on a changed study, keeping the cursor on its run.
    pub(super) fn search_again(&mut self, is_awaited: bool) {
        self.list.follow = self.list.follow.or(self.list.selected().map(|hit| hit.run));
        // The query may name a rater who has only now arrived.
        self.parse_query();
        self.search(is_awaited);
    }

    pub(super) fn search(&mut self, is_awaited: bool) {
        let places = self.list.subset.as_ref().map_or(&self.sight.places, |subset| &subset.places);
        let find = Find {
            study: Arc::clone(&self.sight.study),
            places: Arc::clone(places),
            query: self.list.query.clone(),
            purpose: Purpose::List(self.list.sort.clone()),
        };
        self.list.pending = Some(self.find(find));
        if is_awaited {
            self.list.is_awaited = true;
            self.list.asked.store(self.last_ticket, Ordering::Relaxed);
        }
        self.list.is_outdated = false;
    }

    pub(super) fn found(&mut self, ticket: Ticket, hits: Result<Vec<Hit>>) {
        if self.list.pending != Some(ticket) {
            return;
        }
        let hits = self.unless_trouble(hits).unwrap_or_default();
        let outdated = std::mem::replace(&mut self.list.hits, hits);
        self.work(Job::Discard(Box::new(outdated)));
        let list = &mut self.list;
        (list.pending, list.answered) = (None, ticket);
        list.is_partial = self.sight.is_partial;
        list.snippets.retain(|_, snippet| snippet.is_some() && !list.is_awaited);
        let stayed = if list.is_awaited { 0 } else { list.cursor.min(list.hits.len().saturating_sub(1)) };
        let followed = list.follow.take().and_then(|place| list.row_of(place));
        list.cursor = followed.unwrap_or(stayed);
        if std::mem::take(&mut list.is_awaited) || followed.is_none() {
            list.preview = Page::default();
        }
        self.count_facets();
    }

    fn pick_sort(&mut self) {
        let own = [SortKey::Import, SortKey::Task, SortKey::Name, SortKey::Model, SortKey::Steps];
        let raters = self.sight.study.raters.iter().map(|rater| SortKey::Rater(rater.name.clone()));
        let item =
            |key: SortKey| Item::new(key.name().to_owned(), key == self.list.sort.key, Action::SortBy(key));
        self.overlay = Some(Overlay::menu("Sort by", own.into_iter().chain(raters).map(item).collect()));
    }
}
