//! Lays out one step's text and changes, from a recipe that another thread can follow.

use super::super::signs::speaker_tone;
use super::super::structure::{Structure, has_screenshot};
use super::attention::Attention;
use super::folding::{Allowance, TextRow, Wrapped, count_letters};
use crate::flow::{Edge, Planted};
use crate::model::{ChangeKind, TextSpan};
use crate::report::passages::{self, Kind, Passage};
use crate::report::{Mark, Style};
use crate::tui::prelude::*;

/// A folded step leaves out the routine details that it shares with this many steps before it.
const NEARBY_STEPS: usize = 8;

/// All that a body depends on, beside its steps. A body is laid out again when this changes.
#[derive(Clone, Default, PartialEq)]
pub struct Look {
    /// The cells for the text, and for what stands beside it, which may be none.
    pub widths: [usize; 2],
    pub allowance: Option<Allowance>,
    pub style: Style,
    pub marks_planted: bool,
    /// A hidden verdict is not in the study, and so quotes nothing.
    pub quotations: Vec<String>,
    pub spans: Vec<TextSpan>,
    /// The version of the query, if the step matches it.
    pub query: Option<usize>,
    /// The version of the run and its structure.
    pub run: usize,
}

#[derive(Default)]
pub struct Body {
    pub text: Vec<TextRow>,
    pub side: Vec<TextRow>,
}

pub struct Recipe {
    pub look: Look,
    pub query: Query,
    pub structure: Option<Arc<Structure>>,
    pub own: StepOf,
    /// In a comparison, the other run's step stands at the side.
    pub other: Option<StepOf>,
}

pub struct StepOf(pub Arc<Run>, pub Option<StepNumber>);

impl StepOf {
    fn step(&self) -> Option<&Step> {
        self.1?.of(&self.0.steps)
    }
}

impl Recipe {
    fn steps(&self) -> impl Iterator<Item = &Step> {
        chain([&self.own], &self.other).filter_map(StepOf::step)
    }

    pub fn size(&self) -> usize {
        self.steps().map(Step::size).sum()
    }

    /// Colouring code is too slow for the drawing thread.
    pub fn has_code(&self) -> bool {
        let mut changes = self.steps().flat_map(|step| &step.changes);
        changes.any(|change| change.has_file_diff())
    }

    pub fn body(&self, style: Style) -> Body {
        let [text, side] = self.wrapped(style).map(|column| column.folded(self.look.allowance));
        Body { text, side }
    }

    pub fn wrapped(&self, style: Style) -> [Wrapped; 2] {
        let ([text, side], widths) = (self.columns(style), self.look.widths);
        [Wrapped::new(text, widths[0]), Wrapped::new(side, widths[1])]
    }

    /// The passages of the text, and of what stands beside it.
    pub fn columns(&self, style: Style) -> [Vec<Passage>; 2] {
        let (Look { widths, quotations, .. }, number) = (&self.look, self.own.1.unwrap_or_default());
        let mut attention =
            Attention::for_values(self.structure.iter().flat_map(|own| own.edges_from(number)));
        (attention.query, attention.quotations) = (self.query.clone(), quotations.clone());
        let [mut text, mut side] = self.passages(&self.own, attention, style);
        side.extend(self.structure.as_ref().and_then(|structure| sources(structure, number)));
        if widths[1] == 0 || style.is_beside || self.other.is_some() {
            text.append(&mut side);
        }
        if let Some(other) = &self.other {
            let number = other.1.map(|number| span(Tone::Muted, format!("{number} ")));
            side = self.passages(other, Attention::default(), style).concat();
            side.iter_mut().take(1).for_each(|first| lead(first, number.clone()));
        }
        [text, side]
    }

    /// The step's own passages, and those of its changes.
    fn passages(&self, of: &StepOf, mut attention: Attention, style: Style) -> [Vec<Passage>; 2] {
        let Some(step) = of.step() else {
            return [vec![Passage::remark(Tone::Muted, "This run has no step here.")], Vec::new()];
        };
        attention.has_screen =
            has_screenshot(step) || step.changes.iter().any(|change| change.kind == ChangeKind::Screen);
        if self.look.marks_planted {
            attention.planted = Planted::new(&of.0.planted);
        }
        let index = of.1.map_or(0, StepNumber::index);
        let nearby = if self.look.allowance.is_some() { NEARBY_STEPS } else { 0 };
        let before = &of.0.steps[index.saturating_sub(nearby)..index];
        let marked = |style| {
            let mut columns = [passages::of_step(step, before, style), passages::of_changes(step, style)];
            columns.iter_mut().flatten().for_each(|passage| attention.mark(passage));
            let spans = self.look.spans.iter().filter(|_| std::ptr::eq(of, &self.own));
            spans.for_each(|span| mark_span(span, columns.iter_mut().flatten()));
            columns
        };
        let mut columns = marked(style);
        // A search or a quotation may hold escapes, which only the raw text has.
        let is_sought =
            self.look.query.is_some() || !self.look.quotations.is_empty() || !self.look.spans.is_empty();
        if is_sought && !style.is_raw && !shows_what_is_sought(&columns) {
            columns =
                Some(marked(Style { is_raw: true, ..style })).filter(shows_what_is_sought).unwrap_or(columns);
        }
        for (index, passage) in columns.iter_mut().flatten().enumerate() {
            lead(passage, leading_words(step, passage, index == 0));
        }
        let crash = evidence::crash(&of.0.summary).filter(|_| of.1 == Some(StepNumber(of.0.steps.len())));
        columns[0].extend(crash.map(|crash| Passage::untitled(Kind::Error, vec![crash])));
        columns
    }
}

fn mark_span<'a>(span: &TextSpan, passages: impl Iterator<Item = &'a mut Passage>) {
    let mut earlier = span.earlier;
    for passage in passages {
        let places = report::quotations::places(&passage.text(), &span.quote);
        if let Some(place) = places.get(earlier) {
            return report::mark(&mut passage.blocks, |_| vec![(Mark::Selected, vec![place.clone()])]);
        }
        earlier -= places.len();
    }
}

fn shows_what_is_sought(columns: &[Vec<Passage>; 2]) -> bool {
    let mut spans =
        columns.iter().flatten().flat_map(|passage| &passage.blocks).flat_map(|block| &block.spans);
    spans.any(|span| matches!(span.mark, Some(Mark::Match | Mark::Selected | Mark::Quotation)))
}

fn lead(passage: &mut Passage, words: impl IntoIterator<Item = Span>) {
    if let Some(first) = passage.blocks.first_mut() {
        let words = Vec::from_iter(words);
        passage.lead += count_letters(&words);
        first.spans.splice(..0, words);
    }
}

/// Says who speaks, or what a passage is, on the passage's own first row.
fn leading_words(step: &Step, passage: &Passage, is_first: bool) -> Line {
    let (who, tone) = (text::one_line(step.who(), 40), speaker_tone(step));
    let is_named = who != Actor::Agent.name();
    let branches = [(step.rewound, "↶ "), (step.sub_agent.is_some(), "↳ ")];
    let branch = branches.into_iter().filter(|(holds, _)| *holds && is_first).map(|(_, sign)| sign).join("");
    let name = match passage.kind {
        Kind::Reasoning => span(Tone::Muted, format!("{who} thinks  ")),
        Kind::Prompt | Kind::Turn | Kind::Message => span(tone, format!("{who}  ")),
        Kind::Note => span(Tone::Heading, format!("{}  ", text::one_line(&passage.title, 80))),
        _ if is_first && is_named => span(tone, format!("{who}  ")),
        _ => span(tone, ""),
    };
    let failure = span(Tone::Bad, if passage.kind == Kind::Error { "✗ " } else { "" });
    vec![span(Tone::Muted, branch), name, failure]
}

/// Names the values that the step sends on, and that only a tool's result gave.
fn sources(structure: &Structure, step: StepNumber) -> Option<Passage> {
    let from = |edge: &Edge| {
        let origin = span(Tone::Muted, format!(" from step {}", edge.from_step));
        Block::hanging(2, chain(report::flow::value(edge), [origin]).collect())
    };
    let blocks = structure.edges_into(step).filter(|edge| structure.is_notable(edge)).map(from).collect_vec();
    (!blocks.is_empty()).then(|| Passage::untitled(Kind::Remark, blocks))
}
