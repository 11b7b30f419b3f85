//! A parsed query.

use std::cmp::Ordering;

use regex::Regex;

use super::parts::Part;
use crate::model::Field;

#[derive(Clone, Debug, Default)]
pub struct Query {
    /// `None` matches every run.
    pub(super) root: Option<Node>,
    /// What the tree asks of steps. Each is looked up once, before the tree is evaluated.
    pub(super) probes: Vec<Probe>,
}

#[derive(Clone, Debug)]
pub enum Node {
    /// A place in [`Query::probes`].
    Probe(usize),
    Filter(Box<Filter>),
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
    InOneStep(Box<Node>),
    Then(Vec<Node>),
}

#[derive(Clone, Debug)]
pub enum Probe {
    /// Folded text, in one part or in any.
    Text(Option<Part>, String),
    Regex(Regex),
    /// A fact about a step, such as `tool:bash`.
    Tag(Pattern),
    /// A value passes from a tool or service to another.
    Flow([Pattern; 2]),
}

#[derive(Clone, Debug)]
pub enum Filter {
    Value {
        key: String,
        pattern: Pattern,
    },
    Source(Pattern),
    Steps(Comparison),
    Crashed,
    /// People differ, and nobody has settled it.
    Disputed,
    InQueue(std::collections::HashSet<crate::model::RunId>),
    Answer {
        rater: String,
        field: Field,
        wanted: Wanted,
    },
    Unlabelled(String),
    Disagree {
        raters: [String; 2],
        field: Field,
    },
}

#[derive(Clone, Debug)]
pub enum Wanted {
    Word(Pattern),
    Number(Comparison),
    Missing(crate::labels::Missing),
}

/// A whole value in any letter case, with `*` for any text.
#[derive(Clone, Debug)]
pub struct Pattern(String);

impl Pattern {
    pub fn new(pattern: &str) -> Self {
        Self(crate::text::fold(pattern))
    }

    pub fn matches(&self, value: &str) -> bool {
        let value = crate::text::fold(value);
        let mut pieces = self.0.split('*');
        let Some(mut rest) = value.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
        let Some(last) = pieces.next_back() else { return rest.is_empty() };
        for piece in pieces {
            let Some((_, after)) = rest.split_once(piece) else { return false };
            rest = after;
        }
        rest.ends_with(last)
    }
}

#[derive(Clone, Debug)]
pub struct Comparison {
    accepted: &'static [Ordering],
    bound: f64,
}

impl Comparison {
    pub fn parse(text: &str) -> Option<Self> {
        use Ordering::{Equal, Greater, Less};
        let signs: [(&str, &[Ordering]); 6] = [
            (">=", &[Greater, Equal]),
            ("<=", &[Less, Equal]),
            (">", &[Greater]),
            ("<", &[Less]),
            ("=", &[Equal]),
            ("", &[Equal]),
        ];
        signs.into_iter().find_map(|(sign, accepted)| {
            Some(Self { accepted, bound: text.strip_prefix(sign)?.parse().ok()? })
        })
    }

    pub fn holds(&self, number: f64) -> bool {
        number.partial_cmp(&self.bound).is_some_and(|order| self.accepted.contains(&order))
    }
}

impl Query {
    /// Whether it asks about steps, so that its hits name some.
    pub fn looks_at_steps(&self) -> bool {
        !self.probes.is_empty()
    }

    pub fn literal(text: &str) -> Self {
        Self { root: Some(Node::Probe(0)), probes: vec![Probe::Text(None, crate::text::fold(text))] }
    }

    /// The byte ranges of `text` to mark as matches.
    pub fn highlights(&self, text: &str) -> Vec<std::ops::Range<usize>> {
        let mut wanted = Vec::new();
        self.root.iter().for_each(|root| root.wanted_probes(&mut wanted));
        let mut ranges = Vec::new();
        for probe in wanted {
            match &self.probes[probe] {
                Probe::Text(_, literal) => ranges.extend(crate::text::find_folded(text, literal)),
                Probe::Regex(regex) => ranges.extend(regex.find_iter(text).map(|found| found.range())),
                Probe::Tag(_) | Probe::Flow(_) => {}
            }
        }
        ranges.sort_by_key(|range| range.start);
        ranges
    }
}

impl Node {
    fn wanted_probes(&self, probes: &mut Vec<usize>) {
        match self {
            Self::Probe(probe) => probes.push(*probe),
            Self::All(nodes) | Self::Any(nodes) | Self::Then(nodes) => {
                nodes.iter().for_each(|node| node.wanted_probes(probes))
            }
            Self::InOneStep(node) => node.wanted_probes(probes),
            Self::Filter(_) | Self::Not(_) => {}
        }
    }
}
