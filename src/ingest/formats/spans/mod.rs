//! Reads the formats that are trees of spans. A trace is a run, and each model call's reply is a step.
//!
//! Each producer maps its records to `span::Span`, and hands them to `run::derive`. From there on all are read alike:
//! `trace` finds the spans that count, `payload` and `conventions` their messages, and `walk` and `steps` join them.

mod conventions;
mod ids;
mod langfuse;
mod langsmith;
mod mlflow;
mod openai_agents;
mod otel;
mod other_spans;
mod payload;
mod run;
mod scores;
mod span;
mod steps;
mod trace;
mod walk;

pub use langfuse::Langfuse;
pub use langsmith::LangSmith;
pub use mlflow::Mlflow;
pub use openai_agents::OpenAiAgents;
pub use otel::Otel;
