//! Defines the tree of a parsed query.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::parts::{self, Forms, Part};
use crate::model::{Field, Run, StepNumber};

#[derive(Clone, Debug, Default)]
pub struct Query {
    /// `None` matches every run.
    pub(super) root: Option<Node>,
    /// The query's conditions on steps. Each is looked up once, before the tree is evaluated.
    pub(super) probes: Vec<Probe>,
    pub(super) forms: Forms,
}

#[derive(Clone, Debug)]
pub enum Node {
    /// An index into [`Query::probes`].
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
    /// For `word:`, the text is given too if the index can tell where it stands as a whole word.
    Regex(Regex, Option<String>),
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
    /// A meta value is a number in this range.
    Number {
        key: String,
        comparison: Comparison,
    },
    Source(Pattern),
    Steps(Comparison),
    Calls(Comparison),
    Crashed,
    /// People disagree on the run, and nobody has adjudicated it.
    Disputed,
    Teaches(crate::model::Teaching),
    /// Somebody has replied to a comment or a flag.
    Replied,
    /// A person's label was given under this version of the guidelines, or under any other.
    Guidelines {
        version: crate::model::GuidelineVersion,
        is_other: bool,
    },
    InQueue(std::collections::HashSet<crate::model::RunId>),
    /// The runs that a queue was drawn from.
    InFrame(std::collections::HashSet<crate::model::RunId>),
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

/// A whole value in any letter case, with `*` for any text and `[*]` for a star.
#[derive(Clone, Debug)]
pub struct Pattern(String);

/// Stands for a star that is no wildcard, since folded text has no capitals.
const STAR: &str = "S";

impl Pattern {
    pub fn new(pattern: &str) -> Self {
        Self(folded(pattern).replace("[*]", STAR))
    }

    pub fn matches(&self, value: &str) -> bool {
        let value = folded(value);
        crate::text::fits_wildcards(
            &self.0,
            &if value.contains('*') { value.replace('*', STAR) } else { value },
        )
    }
}

/// An accent is one character in most texts, but two in macOS's file names.
fn folded(value: &str) -> String {
    let folded = crate::text::fold(value);
    if folded.is_ascii() { folded } else { folded.nfc().collect() }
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
    /// Whether the query has a condition on steps, so that its hits can list steps.
    pub fn looks_at_steps(&self) -> bool {
        !self.probes.is_empty()
    }

    pub fn literal(text: &str) -> Self {
        Self {
            root: Some(Node::Probe(0)),
            probes: vec![Probe::Text(None, crate::text::fold(text))],
            ..Self::default()
        }
    }

    /// Makes the query read texts only as they are written, so that its answer never depends on a layout.
    pub fn on_written_text(self) -> Self {
        Self { forms: Forms::Written, ..self }
    }

    /// The byte ranges of `text` to mark as matches.
    pub fn highlights(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges: Vec<_> = self.wanted_probes().flat_map(|probe| probe.matches_in(text)).collect();
        ranges.sort_by_key(|range| range.start);
        ranges
    }

    /// For each wanted probe, the first text in the step that matches, and the offset of the match.
    pub fn passages<'a>(&self, run: &'a Run, number: StepNumber) -> Vec<Option<(Cow<'a, str>, usize)>> {
        let passage = |probe: &Probe| {
            let is_searched = |part: &Part| !matches!(probe, Probe::Text(Some(only), _) if only != part);
            let mut texts = Part::ALL
                .into_iter()
                .filter(is_searched)
                .flat_map(|part| parts::texts(run, number, part, self.forms));
            texts.find_map(|text| {
                let start = probe.matches_in(&text).first()?.start;
                Some((text, start))
            })
        };
        self.wanted_probes().map(passage).collect()
    }

    /// The probes that are not under a `NOT`.
    fn wanted_probes(&self) -> impl Iterator<Item = &Probe> {
        let mut wanted = Vec::new();
        self.root.iter().for_each(|root| root.wanted_probes(&mut wanted));
        wanted.into_iter().map(|probe| &self.probes[probe])
    }
}

impl Probe {
    fn matches_in(&self, text: &str) -> Vec<Range<usize>> {
        match self {
            Self::Text(_, literal) => crate::text::find_folded(text, literal),
            Self::Regex(regex, _) => regex.find_iter(text).map(|found| found.range()).collect(),
            Self::Tag(_) | Self::Flow(_) => Vec::new(),
        }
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
