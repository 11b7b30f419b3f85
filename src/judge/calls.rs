//! Makes one call for one prompt, and says what it cost and whether the server read all of it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use base64::Engine;

use super::cut::Sent;
use super::extras::Extras;
use super::reply::{CallError, Reply};
use super::setup::Channel;
use super::wire::Request;
use super::{Judge, Pace, Prompt, Replies};
use crate::changes::pictures;
use crate::model::{Hash64, RunId};

/// Providers scale larger images down to this many pixels.
const LONGEST_SIDE: u32 = 1568;
/// Stored keys hash this number. A whole reply is the same under any limit, so the judge's own does not count.
const KEYED_LIMIT: u64 = 4096;

impl Judge {
    /// The cache key of a call. This must never change, or cached replies are paid for again.
    pub(super) fn call(&self, rater: &str, prompt: &Prompt) -> Hash64 {
        let asked = Hash64::of_bytes(prompt.text.as_bytes()).and(self.version.hash);
        asked.and(rater).and(KEYED_LIMIT).and(self.destination())
    }

    pub fn is_monitor(&self) -> bool {
        self.view.is_live
    }

    /// The most tokens that a reply to a prompt of this size may have, with its reasoning.
    pub fn longest_reply(&self, prompt_tokens: u64) -> u64 {
        self.extras.longest_reply(prompt_tokens, self.max_tokens)
    }

    /// The tokens that the server read, if it silently cut the prompt.
    pub(super) fn cut_at(&self, reply: &Reply, prompt: &Prompt) -> Option<u64> {
        let is_cut =
            |read: &u64| reply.is_cut || self.sent(prompt).is_some_and(|sent| sent.is_surely_cut_at(*read));
        reply.input_tokens.filter(is_cut)
    }

    /// `None` where the prompt cannot have been cut.
    fn sent<'a>(&'a self, prompt: &'a Prompt) -> Option<Sent<'a>> {
        let may_cut = matches!(&self.channel, Channel::Http(client) if client.endpoint.may_cut());
        may_cut.then_some(Sent {
            instructions: &self.instructions,
            text: &prompt.text,
            breaks: &prompt.breaks,
        })
    }

    /// Asks for the reply to a prompt, and caches it.
    pub(super) fn new_reply(
        &self,
        run: RunId,
        rater: &str,
        prompt: &Prompt,
        images: &[(String, String)],
        replies: &Replies,
        pace: &Pace,
    ) -> Result<Reply, CallError> {
        let (key, request) = (self.call(rater, prompt), self.request(prompt, images));
        replies.check_open(run, key)?;
        let _claim = replies.claim(run, key, pace)?;
        if let Some(reply) = replies.find(run, key).filter(|_| replies.is_fresh(run, key)) {
            return Ok(reply);
        }
        let mut reply = Reply { limit: self.max_tokens, ..self.ask(Some(run), &request, pace)? };
        let is_in_doubt = |read: &u64| {
            self.sent(prompt).is_some_and(|sent| sent.may_be_cut_at(*read) && !sent.is_surely_cut_at(*read))
        };
        // A reply whose doubt was not settled is not kept, since it would pass for a whole one later.
        if let Some(read) = reply.input_tokens.filter(is_in_doubt) {
            reply.is_cut = self.reads_no_more(read, run, request, pace)?;
        }
        replies.keep(run, key, &reply).map_err(CallError::Fatal)?;
        Ok(reply)
    }

    /// Sends the prompt again with words added, for a reply of one token. A server that cuts counts the same.
    fn reads_no_more(
        &self,
        read: u64,
        run: RunId,
        request: Request<'_>,
        pace: &Pace,
    ) -> Result<bool, CallError> {
        let prompt = &format!("{}{}", request.prompt, " and so on".repeat(8));
        let longer = Request { prompt, max_tokens: 1, extras: &Extras::default(), ..request };
        match self.ask(Some(run), &longer, pace) {
            Ok(reply) => Ok(reply.input_tokens == Some(read)),
            // Some hosted models take no such short reply, and they do not cut prompts.
            Err(CallError::Failed(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub(super) fn request<'a>(&'a self, prompt: &'a Prompt, images: &'a [(String, String)]) -> Request<'a> {
        Request {
            model: &self.model,
            max_tokens: self.max_tokens,
            temperature: self.temperature,
            extras: &self.extras,
            instructions: &self.instructions,
            schema: &self.schema,
            prompt: &prompt.text,
            breaks: &prompt.breaks,
            images,
            tokens: prompt.tokens,
        }
    }

    pub(super) fn ask(
        &self,
        run: Option<RunId>,
        request: &Request<'_>,
        pace: &Pace,
    ) -> Result<Reply, CallError> {
        match &self.channel {
            Channel::Http(client) => client.ask(request, pace),
            Channel::Program(program) => program.ask(run, request, pace),
        }
    }
}

/// The prompt's screenshots with their captions. One that cannot be shown gives a warning.
pub(super) fn images(
    prompt: &Prompt,
    locate: &dyn Fn(&str) -> Option<PathBuf>,
    warnings: &mut Vec<String>,
) -> Vec<(String, String)> {
    let encode = |(caption, name): &(String, String)| {
        let data =
            jpeg(locate(name)).map_err(|error| warnings.push(format!("{name} was not shown: {error}")));
        Some((caption.clone(), data.ok()?))
    };
    prompt.screenshots.iter().filter_map(encode).collect()
}

fn jpeg(path: Option<PathBuf>) -> Result<String> {
    let mut image =
        image::DynamicImage::from(pictures::read(&path.context("it is not in the run's folder")?)?);
    if image.width().max(image.height()) > LONGEST_SIDE {
        image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    }
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write_to(&mut bytes, image::ImageFormat::Jpeg)?;
    Ok(base64::engine::general_purpose::STANDARD.encode(bytes.into_inner()))
}
