//! Asks about one run, part by part, and makes a label of the answers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use base64::Engine;
use itertools::Itertools;
use serde_json::json;

use super::answer::{self, Answered};
use super::parts::combined;
use super::reply::{CallError, Reply};
use super::setup::Channel;
use super::wire::Request;
use super::{Half, Judge, Pace, Prompt, Replies, Reuse, transcript};
use crate::changes::pictures;
use crate::model::{
    Answer, Answers, FAILED, Hash64, JUDGE_CALL, JUDGE_QUOTATIONS, JUDGE_SPLIT, JUDGE_TUNING, JUDGE_WARNINGS,
    JudgeCall, Mark, Run, StepNumber, numbered,
};
use crate::secrets::{self, Secrets};
use crate::text;

/// Providers scale larger images down to this many pixels.
const LONGEST_SIDE: u32 = 1568;
pub const INVENTED: &str = "invented quotation";

pub type Verdict = Answers;

impl Judge {
    /// The cache key of a call. This must never change, or cached replies are paid for again.
    fn call(&self, rater: &str, prompt: &Prompt) -> Hash64 {
        let asked = Hash64::of_bytes(prompt.text.as_bytes()).and(self.version.hash);
        asked.and(rater).and(self.max_tokens).and(self.destination())
    }

    fn read(&self, reply: &Reply, run: &Run, prompt: &Prompt) -> Result<Answered, String> {
        if let Some(read) = reply.input_tokens.filter(|read| self.was_cut(*read, prompt)) {
            return Err(format!(
                "the server read only {read} tokens of the prompt: give it a larger context, or add --context {read}"
            ));
        }
        match &reply.fault {
            Some(fault) => Err(fault.clone()),
            None => answer::read(&reply.text, &prompt.text, &self.scheme, &run.summary)
                .map_err(|error| format!("{error:#}")),
        }
    }

    /// Whether a local server silently truncated the prompt. It then reports a token count that is a power of
    /// two (its context size) and far less than was sent. Hosted APIs refuse such a prompt instead.
    fn was_cut(&self, read_tokens: u64, prompt: &Prompt) -> bool {
        let is_a_context = (11..=20).any(|power| read_tokens.abs_diff(1 << power) <= 2);
        let is_far_less = prompt.screenshots.is_empty() && prompt.tokens / 3 * 2 > read_tokens;
        self.destination().starts_with("http:") && is_a_context && is_far_less
    }

    fn kept(&self, run: &Run, rater: &str, prompt: &Prompt, replies: &Replies) -> Option<Reply> {
        replies.find(run.summary.id, self.call(rater, prompt)).filter(|kept| match replies.reuse {
            Reuse::All => true,
            Reuse::Verdicts => self.read(kept, run, prompt).is_ok(),
            Reuse::Nothing => false,
        })
    }

    /// The prompts that `verdict` would send, because their replies are not cached.
    pub fn unpaid<'a>(
        &self,
        run: &Run,
        rater: &str,
        prompts: &'a [Prompt],
        replies: &Replies,
    ) -> Vec<&'a Prompt> {
        let mut unpaid = Vec::new();
        for prompt in prompts {
            match self.kept(run, rater, prompt, replies) {
                None => unpaid.push(prompt),
                Some(kept) if self.read(&kept, run, prompt).is_err() => break,
                Some(_) => {}
            }
        }
        unpaid
    }

    /// Judges a run. `None` if judging was stopped first. An error means that every other run would fail too.
    pub fn verdict(
        &self,
        run: &Run,
        rater: &str,
        locate: &dyn Fn(&str) -> Option<PathBuf>,
        replies: &Replies,
        pace: &Pace,
    ) -> Result<Option<Verdict>> {
        let prompts = self.prompts(run);
        let mut warnings: Vec<String> = prompts.iter().flat_map(|prompt| prompt.cuts.clone()).collect();
        warnings.extend((prompts.len() > 1).then(|| format!("judged in {} parts", prompts.len())));
        let (mut parts, mut failure, mut tokens, mut model) = (Vec::new(), None, [0_u64; 2], None);
        for prompt in &prompts {
            let kept = self.kept(run, rater, prompt, replies);
            let encode = |(caption, name): &(String, String)| {
                let data = jpeg(locate(name))
                    .map_err(|error| warnings.push(format!("{name} was not shown: {error}")));
                Some((caption.clone(), data.ok()?))
            };
            let images: Vec<_> = prompt.screenshots.iter().filter_map(encode).collect();
            let is_new = kept.is_none();
            let answered = match kept.map_or_else(|| self.ask(run, prompt, &images, pace), Ok) {
                Ok(reply) => {
                    if is_new {
                        replies.keep(run.summary.id, self.call(rater, prompt), &reply)?;
                    }
                    let more = reply.tokens(prompt);
                    tokens = [0, 1].map(|side: usize| tokens[side].saturating_add(more[side]));
                    model.clone_from(&reply.model);
                    self.read(&reply, run, prompt)
                }
                Err(CallError::Failed(why)) => Err(why),
                Err(CallError::Fatal(error)) => return Err(error),
                Err(CallError::Stopped) => return Ok(None),
            };
            match answered {
                Ok(part) => parts.push(part),
                Err(why) => {
                    failure = Some(why);
                    break;
                }
            }
        }
        let texts: Vec<String> = run.steps.iter().map(transcript::step).collect();
        let addressing = numbered(&texts).filter(|(_, text)| transcript::addresses_judge(text));
        warnings
            .extend(addressing.map(|(step, _): (StepNumber, _)| format!("step {step} addresses a judge")));
        let secrets = Secrets::of(run)?;
        let mut verdict = match failure {
            Some(why) => Verdict::from_iter([(FAILED.to_owned(), Answer::Word(why))]),
            None => {
                let mut verdict = combined(&parts, &self.scheme);
                verdict.extend(checked_quotations(&parts, run, &texts, &secrets, &mut warnings));
                warnings.extend(parts.into_iter().flat_map(|part| part.warnings));
                verdict
            }
        };
        let model = model.unwrap_or_else(|| self.model.clone());
        let call = JudgeCall { model, prompt: self.version.hash, steps: run.steps.len(), tokens };
        verdict.insert(JUDGE_CALL.to_owned(), Answer::Word(call.to_string()));
        verdict.insert(JUDGE_SPLIT.to_owned(), Answer::word(Half::of(&run.summary).name()));
        verdict.extend(self.is_tuning.then(|| (JUDGE_TUNING.to_owned(), Answer::yes_if(true))));
        verdict.extend(
            (!warnings.is_empty()).then(|| (JUDGE_WARNINGS.to_owned(), Answer::Word(warnings.join("\n")))),
        );
        // Label files get committed to git, and a verdict on a leak may quote the secret.
        for (field, answer) in verdict.iter_mut() {
            for text in secrets::free_texts(field, answer, &self.scheme) {
                *text = secrets.mask(text);
            }
        }
        Ok(Some(verdict))
    }

    fn ask(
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
    fn tokens(&self, prompt: &Prompt) -> [u64; 2] {
        let output = self.output_tokens.unwrap_or_else(|| transcript::tokens(&self.text));
        [self.input_tokens.unwrap_or(prompt.tokens), output]
    }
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

/// Keeps the quotations that occur in the step they cite, a line each, and warns of the others.
fn checked_quotations(
    parts: &[Answered],
    run: &Run,
    texts: &[String],
    secrets: &Secrets,
    warnings: &mut Vec<String>,
) -> Option<(String, Answer)> {
    let folded: Vec<String> = texts.iter().map(|text| text::fold(text)).collect();
    let mut by_step: BTreeMap<StepNumber, Vec<String>> = BTreeMap::new();
    for (step, quotation) in parts.iter().flat_map(|part| &part.quotations) {
        let (wanted, quotation) = (text::fold(quotation), secrets.mask(quotation));
        let short = text::one_line(&quotation, 200);
        if step.of(&folded).is_some_and(|text| text.contains(&wanted)) {
            by_step.entry(*step).or_default().push(quotation.split_whitespace().join(" "));
        } else if let Some(at) = folded.iter().position(|text| text.contains(&wanted)) {
            warnings.push(format!("misplaced quotation, from step {} and not {step}: {short}", at + 1));
        } else {
            warnings.push(format!("{INVENTED}, not in step {step}: {short}"));
        }
    }
    let mark = |(step, lines): (StepNumber, Vec<String>)| {
        Some(Mark { at: run.summary.step(step).ok()?, value: Answer::Word(lines.join("\n")) })
    };
    let marks: Vec<Mark> = by_step.into_iter().filter_map(mark).collect();
    (!marks.is_empty()).then(|| (JUDGE_QUOTATIONS.to_owned(), Answer::Marks(marks)))
}
