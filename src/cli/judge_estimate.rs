//! Says what `judge` is about to send, before anything is paid for.

use anyhow::Result;
use serde::Serialize;

use super::output;
use super::shared::Shared;
use crate::grading::Case;
pub use crate::grading::Estimate;
use crate::judge::Judge;
use crate::model::{RunId, StepNumber};
use crate::text;
use crate::workspace::Workspace;

#[derive(Serialize)]
struct DryRun<'a> {
    run: RunId,
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<StepNumber>,
    system: &'a str,
    prompt: &'a str,
    images: Vec<&'a String>,
    tokens: u64,
}

impl Estimate {
    pub fn tell(&self, judge: &Judge, is_batch: bool) {
        let Self { tokens, repeated, most_out, .. } = self;
        if self.paid > 0 {
            output::tell(format!(
                "Stored replies answer {}; --ask-again asks anew.",
                text::count(self.paid, "run")
            ));
        }
        if self.calls == 0 {
            return;
        }
        let (calls, route) = (text::count(self.calls, "call"), judge.route());
        let terms = if is_batch { ", at half price" } else { "" };
        output::tell(format!(
            "{calls} to {route}: about {tokens} tokens in, and at most {most_out} out{terms}."
        ));
        if *repeated > 0 {
            output::tell(format!(
                "About {repeated} of the tokens in repeat the start of the call before, and cost less where the provider caches them."
            ));
        }
    }
}

pub fn print_prompts(workspace: &Workspace, judge: &Judge, cases: &[Case], shared: &Shared) -> Result<()> {
    for repeats in cases.chunk_by(|one, next| one.run == next.run) {
        let run = workspace.runs().load(repeats[0].run)?;
        for prompt in judge.prompts(&run) {
            let (run, step, system) = (run.summary.id, prompt.step, &judge.instructions);
            let images = prompt.screenshots.iter().map(|(_, name)| name).collect();
            let json = DryRun { run, step, system, prompt: &prompt.text, images, tokens: prompt.tokens };
            let step = step.map(|step| format!(", step {step}")).unwrap_or_default();
            shared.print(&json, |output| {
                output.line(format_args!("── {run}{step} ──\n{system}\n\n{}", prompt.text))
            })?;
        }
    }
    Ok(())
}
