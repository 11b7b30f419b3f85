//! Decides which spans tell a run, and adds them to its steps in their order.

use super::payload::{self, IS_TEXT_PROMPT};
use super::span::Kind;
use super::steps::{self, Builder};
use super::trace::Trace;
use crate::ingest::prelude::*;

pub struct Walk<'a> {
    trace: &'a Trace<'a>,
    pub builder: Builder,
    /// How many steps there were once each span had been passed.
    pub steps_after: HashMap<usize, usize>,
}

impl<'a> Walk<'a> {
    pub fn new(trace: &'a Trace<'a>) -> Self {
        Self { trace, builder: Builder::new(), steps_after: HashMap::new() }
    }

    /// Tells whether the trace records what its model was given or said. `lone` is a span to read as the whole conversation.
    pub fn add_all(
        &mut self,
        model_calls: &HashMap<usize, Vec<usize>>,
        tool_calls: &HashSet<usize>,
        lone: Option<usize>,
    ) -> bool {
        let trace = self.trace;
        let has_content = |at: &usize| trace.has_reply(*at) || !payload::input(&trace.spans[*at]).is_empty();
        if let Some(at) = lone.filter(has_content) {
            self.adopt(payload::input(&trace.spans[at]), &[at]);
            return true;
        }
        if model_calls.keys().any(has_content) {
            self.add_calls(model_calls, tool_calls);
            return true;
        }
        // The outermost spans that hold messages must then tell the run.
        let may_tell = |at: &usize| match trace.spans[*at].kind {
            Kind::Agent | Kind::Model => trace.scope(*at).is_none() && has_content(at),
            Kind::Plumbing => trace.above(*at).next().is_none() && has_content(at),
            _ => false,
        };
        let with_reply =
            (0..trace.spans.len()).filter(|at| trace.has_reply(*at) && may_tell(at)).collect_vec();
        let tellers =
            with_reply.iter().filter(|at| !trace.above(**at).any(|above| with_reply.contains(&above)));
        let tellers = tellers.copied().collect_vec();
        let asked = (0..trace.spans.len()).filter(may_tell).map(|at| payload::input(&trace.spans[at]));
        let request = asked.into_iter().find(|input| !input.is_empty()).unwrap_or_default();
        let has_calls = |at: &usize| !steps::said(&trace.replies[*at].messages).calls.is_empty();
        let is_whole = |at: &usize| has_calls(at) || trace.replies[*at].messages.len() > 1;
        if tellers.iter().any(is_whole) {
            self.adopt(request, &tellers);
            self.add_calls(&HashMap::new(), tool_calls);
            return !self.builder.transcript.steps.is_empty();
        }
        self.builder.add_request(request);
        self.add_calls(model_calls, tool_calls);
        for at in &tellers {
            self.add(*at, |builder| _ = builder.add_reply(&trace.spans[*at], &trace.replies[*at].messages));
        }
        model_calls.is_empty() && !self.builder.transcript.steps.iter().all(|step| step.message.is_empty())
    }

    /// Reads the messages of the spans as one conversation.
    fn adopt(&mut self, mut request: Vec<Value>, tellers: &[usize]) {
        let trace = self.trace;
        request
            .iter_mut()
            .filter_map(Value::as_object_mut)
            .for_each(|own| _ = own.shift_remove(IS_TEXT_PROMPT));
        let later = tellers.iter().skip(1).map(|at| payload::input(&trace.spans[*at]));
        let inputs = [request].into_iter().chain(later).collect_vec();
        let mut all = Vec::new();
        for (number, input) in inputs.iter().enumerate() {
            exchange::join(&mut all, input);
            tellers
                .get(number)
                .into_iter()
                .for_each(|at| exchange::join(&mut all, &trace.replies[*at].messages));
        }
        let mut steps = messages::steps(all);
        if let (Some(last), Some(at)) = (steps.last_mut(), tellers.last())
            && trace.spans[*at].kind == Kind::Model
        {
            (last.tokens, last.time) = (last.tokens.or(trace.spans[*at].tokens), trace.spans[*at].time());
        }
        self.builder.adopt(steps);
    }

    /// Clocks are coarse. Where a tool and a model begin together, the tool comes first only if it was already asked for.
    fn add_calls(&mut self, model_calls: &HashMap<usize, Vec<usize>>, tool_calls: &HashSet<usize>) {
        let trace = self.trace;
        let moments = (0..trace.spans.len())
            .chunk_by(|at| (trace.spans[*at].start > 0).then_some(trace.spans[*at].start).ok_or(*at));
        for (_, moment) in &moments {
            let moment = moment.collect_vec();
            let tools = moment.iter().filter(|at| tool_calls.contains(at));
            let mut tools = tools.map(|at| (*at, payload::execution(&trace.spans[*at]))).collect_vec();
            for (at, others) in moment.iter().filter_map(|at| model_calls.get_key_value(at)) {
                for (tool, execution) in std::mem::take(&mut tools) {
                    let span = &trace.spans[tool];
                    let is_asked =
                        self.builder.caller(span.tool(), &execution).is_some_and(|(_, is_sure)| is_sure);
                    if is_asked || trace.above(*at).contains(&tool) {
                        self.add(tool, |builder| builder.add_tool(span, execution));
                    } else {
                        tools.push((tool, execution));
                    }
                }
                self.add(*at, |builder| {
                    let span = &trace.spans[*at];
                    let step =
                        builder.add_model_call(span, payload::input(span), &trace.replies[*at].messages);
                    let counted = [at].into_iter().chain(others).find_map(|at| trace.spans[*at].tokens);
                    let step = &mut builder.transcript.steps[step];
                    step.tokens = counted.or(step.tokens);
                });
            }
            for (tool, execution) in tools {
                self.add(tool, |builder| builder.add_tool(&trace.spans[tool], execution));
            }
            self.steps_after.extend(moment.into_iter().map(|at| (at, self.builder.transcript.steps.len())));
        }
    }

    /// Gives the steps that a span adds its time and its agent.
    fn add(&mut self, at: usize, add: impl FnOnce(&mut Builder)) {
        let known = self.builder.transcript.steps.len();
        self.builder.scope = self.trace.scope(at);
        add(&mut self.builder);
        for step in &mut self.builder.transcript.steps[known..] {
            (step.time, step.sub_agent) = (self.trace.spans[at].time(), self.trace.sub_agent(at));
            if step.actor == Actor::Agent && step.speaker.is_none() {
                step.speaker = self.trace.speaker(at);
            }
        }
    }
}
