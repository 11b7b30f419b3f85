//! The Agreement screen: choosing what to compare, and opening the runs behind a count.

use std::sync::Arc;

use anyhow::Result;

use crate::config::Tone;
use crate::model::{CONSENSUS, Field};
use crate::report::verdicts;
use crate::search::Query;
use crate::text;
use crate::tui::actions::Action;
use crate::tui::messages::{Comparison, Find, Input, Purpose, Ticket};
use crate::tui::state::{Item, Overlay, Role, Screen, State, Subset};

impl State {
    pub(super) fn compare(&mut self) {
        self.agreement.is_current = true;
        let Some((reference, candidate, field)) = self.agreement.chosen.resolve(&self.sight.study) else {
            return self.agreement.result = None;
        };
        let find = Find {
            study: Arc::clone(&self.sight.study),
            places: Arc::clone(&self.sight.places),
            query: if self.agreement.within_search { self.list.query.clone() } else { Query::default() },
            purpose: Purpose::Compare {
                reference: reference.to_owned(),
                candidate: candidate.to_owned(),
                field: Box::new(field.clone()),
            },
        };
        self.agreement.pending = Some(self.find(find));
    }

    pub(super) fn compared(&mut self, ticket: Ticket, comparison: Result<Box<Comparison>>) {
        if self.agreement.pending == Some(ticket) {
            self.agreement.pending = None;
            self.agreement.result =
                comparison.map_err(|error| self.say(Tone::Bad, format!("{error:#}"))).ok();
            self.move_to_count(self.agreement.cursor);
        }
    }

    pub(super) fn act_on_agreement(&mut self, action: Action) {
        let agreement = &mut self.agreement;
        let (row, column) = agreement.cursor;
        let page = agreement.window.height.max(1);
        match action {
            Action::Back => self.go(Screen::Runs),
            Action::Cell(to_row, to_column) if (to_row, to_column) != (row, column) => {
                self.move_to_count((to_row, to_column))
            }
            Action::Open | Action::Cell(..) => self.list_count(),
            Action::Down => self.move_to_count((row + 1, column)),
            Action::Up => self.move_to_count((row.saturating_sub(1), column)),
            Action::Left => self.move_to_count((row, column.saturating_sub(1))),
            Action::Right => self.move_to_count((row, column + 1)),
            Action::ScrollDown | Action::PageDown => {
                agreement.scrolled_to = Some(agreement.scrolled_to.unwrap_or(0) + page)
            }
            Action::ScrollUp | Action::PageUp => {
                agreement.scrolled_to = Some(agreement.scrolled_to.unwrap_or(0).saturating_sub(page))
            }
            Action::Pick(role) => self.pick(role),
            Action::Choose(role, name) => {
                *match role {
                    Role::Reference => &mut agreement.chosen.reference,
                    Role::Candidate => &mut agreement.chosen.candidate,
                    Role::Field => &mut agreement.chosen.field,
                } = Some(name);
                agreement.result = None;
                self.compare();
            }
            Action::WithinSearch if self.list.typed().trim().is_empty() => {
                self.say(Tone::Muted, "Search first, with /.")
            }
            Action::WithinSearch => {
                agreement.within_search ^= true;
                agreement.result = None;
                self.compare();
            }
            _ => {}
        }
    }

    fn move_to_count(&mut self, (row, column): (usize, usize)) {
        let Some(counts) = self.agreement.result.as_ref().map(|result| result.counts()) else { return };
        let row = row.min(counts.len().saturating_sub(1));
        let column = column.min(counts.get(row).map_or(0, Vec::len).saturating_sub(1));
        (self.agreement.cursor, self.agreement.scrolled_to) = ((row, column), None);
    }

    fn list_count(&mut self) {
        let Some(count) = self.agreement.selected() else { return };
        if count.places.is_empty() {
            return self.say(Tone::Muted, "No run is behind this count.");
        }
        self.list.subset = Some(Subset {
            title: count.title,
            places: Arc::new(count.places.to_vec()),
            from: Screen::Agreement,
        });
        // A search left in the bar would hide some of the runs that were counted.
        if !self.agreement.within_search {
            self.list.bar.clear();
        }
        self.list.follow = None;
        self.read_query();
        self.go(Screen::Runs);
    }

    fn pick(&mut self, role: Role) {
        let study = &self.sight.study;
        let Some((reference, candidate, field)) = self.agreement.chosen.resolve(study) else { return };
        let current = [reference, candidate, &field.name][role as usize];
        let item = |name: &str, about: String| Item {
            about,
            ..Item::new(name, name == current, Action::Choose(role, name.to_owned()))
        };
        let items = if role == Role::Field {
            let shared = study.shared_fields(&[reference, candidate]);
            let is_shared = |field: &Field| shared.iter().any(|other| other.name == field.name);
            let rest = study.scheme.fields.iter().filter(|field| field.is_measurable() && !is_shared(field));
            let rest = rest.map(|field| item(&field.name, "not answered by both".to_owned()));
            shared.iter().map(|field| item(&field.name, String::new())).chain(rest).collect()
        } else {
            let raters = study.raters.iter().map(|rater| {
                item(&rater.name, format!("{}, {}", rater.kind.name(), text::count(rater.runs, "run")))
            });
            [item(CONSENSUS, "the people's majority".to_owned())].into_iter().chain(raters).collect()
        };
        self.overlay = Some(Overlay::menu(format!("{role:?}"), items));
    }

    pub(super) fn open_next_disagreement(&mut self) {
        if !self.agreement.is_current || self.agreement.pending.is_some() {
            self.compare();
            return self.waiting.push_front(Input::Act(Action::NextDisagreement));
        }
        let Some(agreement) = self.agreement.result.as_ref().map(|result| &result.main) else {
            return self.say(Tone::Muted, "It takes two raters to disagree.");
        };
        let study = &self.sight.study;
        let raters = [&agreement.reference, &agreement.candidate];
        let pair = format!(
            "{} and {} on {}",
            study.short_name(raters[0]),
            study.short_name(raters[1]),
            agreement.field.name
        );
        let open = self.inspect.place.filter(|_| self.screen == Screen::Inspect);
        let next = agreement
            .disagreements
            .iter()
            .position(|place| Some(*place) == open)
            .map_or(0, |at| (at + 1) % agreement.disagreements.len());
        let is_on_one = open.is_some_and(|open| agreement.disagreements.contains(&open));
        // The open run may have just been settled.
        let next = if is_on_one {
            next
        } else {
            agreement.disagreements.iter().position(|place| Some(*place) > open).unwrap_or(0)
        };
        let Some(place) = agreement.disagreements.get(next).copied() else {
            return self.say(
                Tone::Muted,
                if self.lens.hides_verdicts {
                    "Verdicts are hidden, and the runs that you have labelled show no disagreement."
                        .to_owned()
                } else {
                    format!("There is no disagreement between {pair}.")
                },
            );
        };
        let labels = raters.into_iter().filter_map(|rater| study.runs[place].label(rater));
        let step = labels.flat_map(verdicts::cited_steps).min();
        let notice = format!(
            "Disagreement {} of {}: {pair}. d for the next.",
            next + 1,
            agreement.disagreements.len()
        );
        self.open_run(place, step);
        self.say(Tone::Text, notice);
    }
}
