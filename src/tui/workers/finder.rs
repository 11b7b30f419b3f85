//! Searches, sorts and compares. A newer request cancels an older one with the same purpose.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;

use crate::model::{Field, FieldKind, Study};
use crate::search::Hit;
use crate::tui::messages::{Comparison, Event, Find, Purpose, Ticket};
use crate::tui::state::Tally;
use crate::workspace::{self, Runs};

pub struct Finder {
    requests: Sender<(Ticket, Find)>,
    /// For each purpose.
    newest: Arc<[AtomicU64; 4]>,
}

fn lane(find: &Find) -> usize {
    match find.purpose {
        Purpose::List(_) => 0,
        Purpose::Within => 1,
        Purpose::Compare { .. } => 2,
        Purpose::Tally(..) => 3,
    }
}

impl Finder {
    pub fn start(mut runs: Runs, events: Sender<Event>) -> Self {
        let (requests, waiting) = mpsc::channel::<(Ticket, Find)>();
        let finder = Self { requests, newest: Arc::default() };
        let newest = Arc::clone(&finder.newest);
        thread::spawn(move || {
            for (ticket, find) in waiting {
                let is_wanted = || newest[lane(&find)].load(Ordering::Relaxed) == ticket;
                if !is_wanted() {
                    continue;
                }
                let hits = runs.search(&find.query, &find.study, &find.places, &is_wanted);
                drop(events.send(match &find.purpose {
                    Purpose::List(sort) => {
                        Event::Found(ticket, hits.map(|hits| sort.apply(hits, &find.study)))
                    }
                    Purpose::Within => Event::Found(ticket, hits),
                    Purpose::Tally(question, keys) => Event::Tallied(
                        ticket,
                        hits.map(|hits| Box::new(Tally::new(&find.study, &places(&hits), question, keys))),
                    ),
                    Purpose::Compare { reference, candidate, field } => Event::Compared(
                        ticket,
                        hits.map(|hits| compare(&find.study, &hits, [reference, candidate], field)),
                    ),
                }));
            }
        });
        finder
    }

    pub fn send(&self, ticket: Ticket, find: Find) {
        self.newest[lane(&find)].store(ticket, Ordering::Relaxed);
        drop(self.requests.send((ticket, find)));
    }
}

fn places(hits: &[Hit]) -> Vec<usize> {
    hits.iter().map(|hit| hit.run).collect()
}

fn compare(study: &Study, hits: &[Hit], raters: [&str; 2], field: &Field) -> Box<Comparison> {
    let places = places(hits);
    let judges = workspace::leaderboard(
        study,
        &places,
        raters[0],
        &workspace::contenders(study, raters[0]),
        field,
        &workspace::Method::default(),
    );
    let on = |field: &Field| workspace::agreement(study, &places, raters[0], raters[1], field);
    let follows =
        |other: &&Field| other.kind == FieldKind::Step && other.parent.as_ref() == Some(&field.name);
    Box::new(Comparison {
        judges,
        main: on(field),
        steps: study.shared_fields(&raters).into_iter().find(follows).map(on),
    })
}
