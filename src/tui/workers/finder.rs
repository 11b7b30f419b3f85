//! Searches, sorts and compares. A newer request cancels an older one with the same purpose.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;

use anyhow::Result;

use crate::analysis::{self, Abstention, Analysis, Method, Request, USUAL_MARGIN};
use crate::model::{Field, FieldKind};
use crate::tui::messages::{Comparison, Event, Find, Purpose, Scope, Ticket};
use crate::tui::state::Tally;
use crate::workspace::Runs;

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
                let mut search = || runs.search(&find.query, &find.study, &find.places, &is_wanted);
                drop(events.send(match &find.purpose {
                    Purpose::List(sort) => {
                        Event::Found(ticket, search().map(|hits| sort.apply(hits, &find.study)))
                    }
                    Purpose::Within => Event::Found(ticket, search()),
                    Purpose::Tally(question, keys, scope) => {
                        let analysis = analysis(&find, scope, keys, &mut runs);
                        Event::Tallied(
                            ticket,
                            analysis.map(|analysis| Box::new(Tally::new(&analysis, question))),
                        )
                    }
                    Purpose::Compare { reference, candidate, field, scope } => {
                        let analysis = analysis(&find, scope, &[], &mut runs);
                        Event::Compared(
                            ticket,
                            analysis.map(|analysis| compare(&analysis, [reference, candidate], field)),
                        )
                    }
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

fn analysis<'a>(find: &'a Find, scope: &Scope, by: &[String], runs: &mut Runs) -> Result<Analysis<'a>> {
    let Find { study, query, .. } = find;
    let (places, share) =
        if scope.is_share { (&study.runs_from(&[]), Some(&find.places[..])) } else { (&*find.places, None) };
    Analysis::new(
        Request { study, places, query, words: &scope.words, by, share, method: Method::default() },
        runs,
    )
}

fn compare(analysis: &Analysis<'_>, raters: [&str; 2], field: &Field) -> Box<Comparison> {
    let study = analysis.study;
    let mut judges = analysis::contenders(study, raters[0]);
    judges.retain(|judge| study.shared_fields(&[judge]).iter().any(|own| own.name == field.name));
    let on = |field: &Field| analysis.agreement(raters, field, Abstention::LeftOut, Some(USUAL_MARGIN)).whole;
    let follows =
        |other: &&Field| other.kind == FieldKind::Step && other.parent.as_ref() == Some(&field.name);
    Box::new(Comparison {
        judges: analysis.ranking(raters[0], &judges, field, true, None),
        main: on(field),
        steps: study.shared_fields(&raters).into_iter().find(follows).map(on),
    })
}
