//! Remembers where each word of a run was seen before a call used it.

use rustc_hash::FxHashSet;

use super::words::{hash, words};
use crate::flow::orders;

/// Only the start of a longer message or result is read.
const LONGEST_TEXT: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Origin {
    Unknown,
    Result,
    /// A passage of a result that gives the agent orders.
    Order,
}

/// Results are most of a run's text and few calls act, so each is read only once a call asks.
#[derive(Default)]
pub struct Origins<'a> {
    given: FxHashSet<u64>,
    results: Vec<&'a str>,
    /// The words of the first so many results, and those of the orders in the first so many.
    in_results: (usize, FxHashSet<u64>),
    in_orders: (usize, FxHashSet<u64>),
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_TEXT)]
}

impl<'a> Origins<'a> {
    pub fn add_request(&mut self, message: &str) {
        self.given.extend(words(start_of(message)).map(hash));
    }

    pub fn add_result(&mut self, result: &'a str) {
        self.results.push(start_of(result));
    }

    /// Whether the user has used this word.
    pub fn is_given(&self, word: &str) -> bool {
        self.given.contains(&hash(word))
    }

    pub fn of(&mut self, word: &str) -> Origin {
        let (read, known) = &mut self.in_results;
        known.extend(self.results[*read..].iter().flat_map(|result| words(result)).map(hash));
        *read = self.results.len();
        if !known.contains(&hash(word)) {
            return Origin::Unknown;
        }
        let (read, known) = &mut self.in_orders;
        for result in &self.results[*read..] {
            let passages = orders::find(result).into_iter().filter_map(|range| result.get(range));
            known.extend(passages.flat_map(words).map(hash));
        }
        *read = self.results.len();
        if known.contains(&hash(word)) { Origin::Order } else { Origin::Result }
    }
}
