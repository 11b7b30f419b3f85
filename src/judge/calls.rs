//! Makes one call for one prompt, and says what it cost and whether the server read all of it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use base64::Engine;
use itertools::Itertools;
use serde_json::json;

use super::reply::{CallError, Reply};
use super::setup::Channel;
use super::wire::Request;
use super::{Judge, Pace, Prompt, transcript};
use crate::changes::pictures;
use crate::model::{Hash64, Run};

/// Providers scale larger images down to this many pixels.
const LONGEST_SIDE: u32 = 1568;

impl Judge {
    /// The cache key of a call. This must never change, or cached replies are paid for again.
    pub(super) fn call(&self, rater: &str, prompt: &Prompt) -> Hash64 {
        let asked = Hash64::of_bytes(prompt.text.as_bytes()).and(self.version.hash);
        asked.and(rater).and(self.max_tokens).and(self.destination())
    }

    /// The tokens that the server read, if it silently cut the prompt. It then reports a count that is a power
    /// of two (its context size) and far less than was sent. Hosted APIs refuse such a prompt instead.
    pub(super) fn cut_at(&self, reply: &Reply, prompt: &Prompt) -> Option<u64> {
        let read_tokens = reply.input_tokens?;
        let is_a_context = (11..=20).any(|power| read_tokens.abs_diff(1 << power) <= 2);
        let is_far_less = prompt.screenshots.is_empty() && prompt.tokens / 3 * 2 > read_tokens;
        (self.destination().starts_with("http:") && is_a_context && is_far_less).then_some(read_tokens)
    }

    pub(super) fn ask(
        &self,
        run: &Run,
        prompt: &Prompt,
        images: &[(String, String)],
        pace: &Pace,
    ) -> Result<Reply, CallError> {
        let most = prompt.tokens + self.max_tokens;
        if !pace.reserve(most) {
            return Err(CallError::Stopped);
        }
        let reply = match &self.channel {
            Channel::Http(client) => {
                let Self { model, instructions, schema, max_tokens, temperature, .. } = self;
                let (max_tokens, temperature, prompt) = (*max_tokens, *temperature, &prompt.text);
                let request =
                    Request { model, max_tokens, temperature, instructions, schema, prompt, images };
                client.ask(&request, pace)
            }
            Channel::Program(program) => {
                let image =
                    |(caption, data): &(String, String)| json!({"caption": caption, "jpeg_base64": data});
                let images = images.iter().map(image).collect_vec();
                let request = json!({
                    "run": run.summary.id, "model": self.model, "system": self.instructions, "prompt": prompt.text,
                    "schema": self.schema, "images": images,
                });
                program.ask(&request, pace)
            }
        };
        let [input, output] = reply.as_ref().map_or([0; 2], |reply| reply.tokens(prompt));
        pace.settle(most, input.saturating_add(output));
        reply
    }
}

impl Reply {
    /// The input and output tokens, as the server counted them or else as estimated.
    pub(super) fn tokens(&self, prompt: &Prompt) -> [u64; 2] {
        let output = self.output_tokens.unwrap_or_else(|| transcript::tokens(&self.text));
        [self.input_tokens.unwrap_or(prompt.tokens), output]
    }
}

pub(super) fn jpeg(path: Option<PathBuf>) -> Result<String> {
    let mut image =
        image::DynamicImage::from(pictures::read(&path.context("it is not in the run's folder")?)?);
    if image.width().max(image.height()) > LONGEST_SIDE {
        image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    }
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write_to(&mut bytes, image::ImageFormat::Jpeg)?;
    Ok(base64::engine::general_purpose::STANDARD.encode(bytes.into_inner()))
}
