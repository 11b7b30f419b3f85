//! Arranges a trace's spans as a tree, and finds those that count. One call can be recorded by several spans: by
//! wrappers around it, and by a second instrumentor beside it.

use super::payload::{self, Reply};
use super::span::{Kind, Span};
use super::steps::{self, Said};
use crate::ingest::prelude::*;

/// Parent links can form a cycle.
const MAX_DEPTH: usize = 256;
/// Two records of one call begin at nearly the same time, so few other calls can lie between them.
const TWIN_DISTANCE: usize = 64;

pub struct Trace<'a> {
    /// The spans are in the order in which they began.
    pub spans: Vec<Span<'a>>,
    /// Only models, agents and roots are asked for their replies.
    pub replies: Vec<Reply>,
    parents: Vec<Option<usize>>,
}

impl<'a> Trace<'a> {
    pub fn of(spans: Vec<Span<'a>>) -> Self {
        // An exporter that retries sends a span twice.
        let mut spans =
            spans.into_iter().unique_by(|span| (span.id.clone(), span.start, span.name)).collect_vec();
        spans.sort_by_key(|span| span.start);
        let indexes: HashMap<&String, usize> = spans.iter().map(|span| &span.id).zip(0..).collect();
        let parents = spans.iter().map(|span| indexes.get(span.parent.as_ref()?).copied()).collect();
        let mut trace = Self { spans, replies: Vec::new(), parents };
        trace.mark_evaluators();
        let reply = |(at, span): (usize, &Span<'_>)| match span.kind {
            Kind::Model | Kind::Agent => payload::output(span),
            Kind::Plumbing if trace.parents[at].is_none() => payload::output(span),
            _ => Reply::default(),
        };
        trace.replies = trace.spans.iter().enumerate().map(reply).collect();
        trace.mark_plain_tools();
        trace
    }

    /// A trace that is nothing but an evaluation is a run of its own.
    fn mark_evaluators(&mut self) {
        let is_within = |at| self.above(at).any(|above| self.spans[above].kind == Kind::Evaluator);
        let (within, others): (Vec<usize>, Vec<usize>) = (0..self.spans.len()).partition(|at| is_within(*at));
        if others.iter().any(|at| self.spans[*at].kind != Kind::Evaluator) {
            within.into_iter().for_each(|at| self.spans[at].kind = Kind::Evaluator);
        }
    }

    /// A tool that is traced like any other function shows by its name, which a model has asked for, or by the
    /// shell command that it is given.
    fn mark_plain_tools(&mut self) {
        let typed: HashSet<String> =
            self.of_kind(Kind::Tool).map(|at| self.spans[at].tool().to_owned()).collect();
        let runs_shell = |span: &Span<'_>| {
            let arguments = payload::execution(span).arguments;
            let call = Call { tool: span.tool().into(), arguments, ..Call::default() };
            call.arguments.is_object() && changes::shell::script(&call).is_some()
        };
        let plain = self.leaves().filter(|at| self.spans[*at].kind == Kind::Plumbing);
        let shells: HashSet<usize> = plain.filter(|at| runs_shell(&self.spans[*at])).collect();
        let mut asked = HashSet::new();
        for (at, (span, reply)) in self.spans.iter_mut().zip(&self.replies).enumerate() {
            if span.kind == Kind::Model {
                asked.extend(steps::said(&reply.messages).calls.into_iter().map(|(tool, _)| tool));
            } else if span.kind == Kind::Plumbing
                && (asked.contains(span.tool()) || shells.contains(&at))
                && !typed.contains(span.tool())
            {
                span.kind = Kind::Tool;
            }
        }
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = usize> {
        (0..self.spans.len()).filter(move |at| self.spans[*at].kind == kind)
    }

    pub fn above(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[at], |at| self.parents[*at]).take(MAX_DEPTH)
    }

    pub fn leaves(&self) -> impl Iterator<Item = usize> {
        let parents: HashSet<usize> = self.parents.iter().flatten().copied().collect();
        (0..self.spans.len()).filter(move |at| !parents.contains(at))
    }

    /// Gives the model spans around a span, up to the nearest tool or agent.
    fn wrappers(&self, at: usize) -> impl Iterator<Item = usize> {
        let within =
            self.above(at).take_while(|above| !matches!(self.spans[*above].kind, Kind::Tool | Kind::Agent));
        within.filter(|above| self.spans[*above].kind == Kind::Model)
    }

    pub fn has_reply(&self, at: usize) -> bool {
        !self.replies[at].messages.is_empty()
    }

    /// Gives the span that counts for each model call, with the other spans that record it. Of nested spans, the
    /// innermost that has the reply counts, or else the outermost.
    pub fn model_calls(&self) -> HashMap<usize, Vec<usize>> {
        let is_read = |at: usize| self.has_reply(at) && !self.replies[at].is_raw;
        let has_best_reply =
            |at: &usize| is_read(*at) || (self.has_reply(*at) && !self.wrappers(*at).any(is_read));
        let replies: HashSet<usize> = self.of_kind(Kind::Model).filter(has_best_reply).collect();
        let wrapping: HashSet<usize> = replies.iter().flat_map(|at| self.wrappers(*at)).collect();
        let stands = |at: &usize| {
            !wrapping.contains(at) && (replies.contains(at) || self.wrappers(*at).next().is_none())
        };
        let calls =
            self.of_kind(Kind::Model).filter(stands).map(|at| (at, steps::said(&self.replies[at].messages)));
        let is_same = |one: &Said, other: &Said| one.is_like(other) || one.is_empty() || other.is_empty();
        let mut calls = self.without_twins(calls, is_same, |said| (!said.is_empty(), said.has_ids));
        calls.iter_mut().for_each(|(at, others)| others.extend(self.wrappers(*at)));
        calls
    }

    /// Gives the span that counts for each call of a tool.
    pub fn tool_calls(&self) -> HashSet<usize> {
        let is_same_tool = |at: usize, outer: usize| {
            self.spans[outer].kind == Kind::Tool && self.spans[outer].tool() == self.spans[at].tool()
        };
        let own = self
            .of_kind(Kind::Tool)
            .filter(|at| !self.parents[*at].is_some_and(|outer| is_same_tool(*at, outer)));
        let calls = own.map(|at| (at, (self.spans[at].tool(), payload::execution(&self.spans[at]))));
        let kept = self.without_twins(
            calls,
            |(tool, one), (other_tool, other)| {
                let has_ids = !one.id.is_empty() && !other.id.is_empty();
                tool == other_tool
                    && if has_ids { one.id == other.id } else { one.arguments == other.arguments }
            },
            |(_, own)| (own.result.is_some(), !own.id.is_empty()),
        );
        kept.into_keys().collect()
    }

    /// Of two spans for one call, keeps the one that ranks higher, or else the first.
    fn without_twins<T>(
        &self,
        calls: impl Iterator<Item = (usize, T)>,
        is_same: impl Fn(&T, &T) -> bool,
        rank: impl Fn(&T) -> (bool, bool),
    ) -> HashMap<usize, Vec<usize>> {
        let mut kept: Vec<(usize, T, Vec<usize>)> = Vec::new();
        for (at, call) in calls {
            let twin = kept.iter_mut().rev().take(TWIN_DISTANCE).find(|(earlier, own, twins)| {
                twins.iter().chain([earlier]).all(|earlier| self.may_be_twins(*earlier, at))
                    && is_same(own, &call)
            });
            match twin {
                Some((earlier, own, twins)) if rank(&call) > rank(own) => {
                    twins.push(*earlier);
                    (*earlier, *own) = (at, call);
                }
                Some((_, _, twins)) => twins.push(at),
                None => kept.push((at, call, Vec::new())),
            }
        }
        kept.into_iter().map(|(at, _, twins)| (at, twins)).collect()
    }

    /// Two instrumentors record a call over nearly the same time, but each in its own way. Equal calls that run side by
    /// side are recorded in the same way.
    fn may_be_twins(&self, earlier: usize, later: usize) -> bool {
        let (one, other) = (&self.spans[earlier], &self.spans[later]);
        let shared = one.end.min(other.end) - other.start;
        let families = |span: &Span<'_>| -> HashSet<String> {
            span.attributes.members().filter_map(|(key, _)| Some(key.split_once('.')?.0.to_owned())).collect()
        };
        shared * 2 > other.end - other.start
            && shared > 0
            && one.failure.is_some() == other.failure.is_some()
            && self.scope(earlier) == self.scope(later)
            && (one.name != other.name || families(one) != families(other))
    }

    /// Gives the tool that a span runs in.
    pub fn scope(&self, at: usize) -> Option<usize> {
        self.above(at).find(|above| self.spans[*above].kind == Kind::Tool)
    }

    /// Names the nearest agent around a span. One beyond a tool only called that tool.
    pub fn speaker(&self, at: usize) -> Option<String> {
        let around = self.above(at).take_while(|above| self.spans[*above].kind != Kind::Tool);
        [at].into_iter().chain(around).map(|at| &self.spans[at]).find_map(|span| {
            let node = || span.get(&["graph.node.id"]).name().filter(|_| span.kind == Kind::Agent);
            span.get(&["gen_ai.agent.name", "agent.name"]).name().or_else(node)
        })
    }

    /// Names the agent that a span runs in, if a tool started that agent.
    pub fn sub_agent(&self, at: usize) -> Option<String> {
        let tool = self.scope(at)?;
        let mut within = self.above(at).take_while(|above| *above != tool).map(|above| &self.spans[above]);
        let span = within.find(|span| span.kind == Kind::Agent).unwrap_or(&self.spans[tool]);
        let name = if span.name.contains(span.tool()) { span.name } else { span.tool() };
        Some(span.get(&["gen_ai.agent.name"]).name().unwrap_or_else(|| name.into()))
    }

    pub fn first(&self, keys: &[&str]) -> &Value {
        first_present(
            self.spans.iter().filter(|span| span.kind != Kind::Evaluator).map(|span| span.get(keys)),
        )
    }
}
