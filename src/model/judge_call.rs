//! Records which model and prompt gave a verdict. Label files hold it as one line that people can read.

use std::fmt;

use itertools::Itertools;

use super::Hash64;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct JudgeCall {
    pub model: String,
    /// The hash of the judge's version.
    pub prompt: Hash64,
    pub steps: usize,
    /// The tokens in, and the tokens out.
    pub tokens: [u64; 2],
}

impl JudgeCall {
    pub fn parse(line: &str) -> Option<Self> {
        let (model, rest) = line.rsplit_once(" · prompt ")?;
        let [prompt, _, steps, _, _, input, _, _, output, _] = rest.split(' ').collect_array()?;
        let (prompt, steps) = (prompt.parse().ok()?, steps.parse().ok()?);
        let tokens = [input.parse().ok()?, output.parse().ok()?];
        Some(Self { model: model.to_owned(), prompt, steps, tokens })
    }
}

impl fmt::Display for JudgeCall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { model, prompt, tokens: [input, output], .. } = self;
        let steps = text::count(self.steps, "step");
        write!(formatter, "{model} · prompt {prompt} · {steps} · {input} tokens in, {output} out")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_line_is_read_and_written_alike() {
        let line = "a · b · prompt 00000000000000ff · 1 step · 900 tokens in, 40 out";
        let call = JudgeCall { model: "a · b".into(), prompt: Hash64(255), steps: 1, tokens: [900, 40] };
        assert_eq!((call.to_string().as_str(), JudgeCall::parse(line)), (line, Some(call)));
        assert_eq!(JudgeCall::parse("written by hand"), None);
    }
}
