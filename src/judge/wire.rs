//! Builds requests and parses replies for the OpenAI and Anthropic APIs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::complaint::Complaint;
use super::extras::Extras;
use super::reply::Reply;
use crate::config::Api;
use crate::model::Hash64;

pub const REFUSED: &str = "the model refused";
pub const CUT_OFF: &str = "the reply was cut off; see --max-tokens, --reasoning-effort and --context";

/// The ways in which servers with the same API differ. Each is learnt from a server's error message.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dialect {
    pub renames_max_tokens: bool,
    pub lacks_long_replies: bool,
    pub lacks_schemas: bool,
    pub lacks_cache_marks: bool,
    pub lacks_cache_keys: bool,
}

impl Dialect {
    pub fn after(self, complaint: &Complaint) -> Self {
        let message = complaint.message.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
        let rejects = |words: &[&str]| matches!(complaint.status, 400 | 422) && says(words);
        let of_schemas =
            ["response_format", "json_schema", "output_config", "output format", "structured output"];
        let of_length =
            ["max_tokens", "max_completion_tokens", "max_new_tokens", "context length", "output tokens"];
        let asks_new_name = rejects(&["max_completion_tokens"]) && says(&["instead", "supported"]);
        let names_limit =
            !asks_new_name && says(&of_length) && message.contains(|letter: char| letter.is_ascii_digit());
        let is_too_long = match complaint.status {
            400 | 402 | 422 => names_limit,
            // A limit on tokens per minute counts the longest reply too.
            413 | 429 => says(&["request too large"]),
            _ => false,
        };
        Self {
            renames_max_tokens: self.renames_max_tokens || asks_new_name,
            lacks_long_replies: self.lacks_long_replies || is_too_long,
            // Anthropic's effort lies in `output_config` as well.
            lacks_schemas: self.lacks_schemas || (rejects(&of_schemas) && !says(&["effort"])),
            lacks_cache_marks: self.lacks_cache_marks
                || rejects(&["cache_control", "prompt_cache_breakpoint", "prompt_cache_options"]),
            lacks_cache_keys: self.lacks_cache_keys || rejects(&["prompt_cache_key"]),
        }
    }
}

/// One call, before it takes the form of an API.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub model: &'a str,
    /// The reply's tokens that the prompt was made to leave free.
    pub max_tokens: u64,
    pub temperature: Option<f64>,
    pub extras: &'a Extras,
    pub instructions: &'a str,
    pub schema: &'a Value,
    pub prompt: &'a str,
    /// The ends of the blocks with which other prompts start too.
    pub breaks: &'a [usize],
    /// Each has a caption and its JPEG bytes in base64.
    pub images: &'a [(String, String)],
    /// An estimate of the tokens that are sent.
    pub tokens: u64,
}

/// How a request says which of its starts the provider should cache.
#[derive(Clone, Copy, PartialEq)]
enum Marks {
    None,
    Claude,
    Gpt,
}

impl Request<'_> {
    pub fn longest_reply(&self, dialect: Dialect) -> u64 {
        let longest = self.extras.longest_reply(self.tokens, self.max_tokens);
        if dialect.lacks_long_replies { self.max_tokens } else { longest }
    }

    pub fn body(&self, api: Api, dialect: Dialect, longest_reply: u64) -> Value {
        let marks = if dialect.lacks_cache_marks { Marks::None } else { Marks::of(api, self.model) };
        let mut body = json!({"model": self.model});
        body[if dialect.renames_max_tokens { "max_completion_tokens" } else { "max_tokens" }] =
            longest_reply.into();
        if let Some(temperature) = self.temperature {
            body["temperature"] = temperature.into();
        }
        let system = match marks {
            Marks::None => json!(self.instructions),
            _ => json!([marks.put_on(text_block(self.instructions))]),
        };
        let user = json!({"role": "user", "content": self.content(api, marks)});
        let (effort, schema) =
            (self.extras.effort.as_deref(), Some(self.schema).filter(|_| !dialect.lacks_schemas));
        let optional = match api {
            Api::Openai => {
                body["messages"] = json!([{"role": "system", "content": system}, user]);
                let format = |schema| json!({"type": "json_schema", "json_schema": {"name": "verdict", "strict": true, "schema": schema}});
                vec![
                    ("response_format", schema.map(format)),
                    ("reasoning_effort", effort.map(Value::from)),
                    ("prompt_cache_key", (!dialect.lacks_cache_keys).then(|| self.cache_key().into())),
                    // Otherwise the whole prompt is written to the cache, at a higher price and for no later use.
                    ("prompt_cache_options", (marks == Marks::Gpt).then(|| json!({"mode": "explicit"}))),
                ]
            }
            Api::Anthropic => {
                (body["system"], body["messages"]) = (system, json!([user]));
                let format =
                    schema.map(|schema| ("format", json!({"type": "json_schema", "schema": schema})));
                let config: Vec<_> =
                    format.into_iter().chain(effort.map(|effort| ("effort", effort.into()))).collect();
                vec![("output_config", (!config.is_empty()).then(|| Value::from_iter(config)))]
            }
        };
        for (key, value) in optional.into_iter().filter_map(|(key, value)| Some((key, value?))) {
            body[key] = value;
        }
        self.extras.add_keys(&mut body);
        body
    }

    /// OpenAI sends requests with the same key to the same cache.
    fn cache_key(&self) -> String {
        let start = self.breaks.first().and_then(|end| self.prompt.get(..*end)).unwrap_or_default();
        format!("stepsight-{}", Hash64::of_bytes(self.instructions.as_bytes()).and(start))
    }

    /// The shared blocks come first, then the images, and then the rest of the prompt.
    fn content(&self, api: Api, marks: Marks) -> Value {
        let (mut blocks, mut start) = (Vec::new(), 0);
        // A server that takes no marks finds a shared start by itself, so it needs a break only before images.
        let needed = if marks == Marks::None { self.images.len().min(1) } else { usize::MAX };
        let breaks = &self.breaks[self.breaks.len().saturating_sub(needed)..];
        for end in breaks.iter().filter(|end| **end < self.prompt.len()) {
            if let Some(text) = self.prompt.get(start..*end).filter(|text| !text.trim().is_empty()) {
                blocks.push(text_block(text));
                start = *end;
            }
        }
        if blocks.is_empty() && self.images.is_empty() {
            return self.prompt.into();
        }
        for block in blocks.iter_mut().rev().take(marks.count()) {
            *block = marks.put_on(block.take());
        }
        for (caption, data) in self.images {
            let image = match api {
                Api::Openai => {
                    json!({"type": "image_url", "image_url": {"url": format!("data:image/jpeg;base64,{data}")}})
                }
                Api::Anthropic => {
                    json!({"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}})
                }
            };
            blocks.extend([text_block(caption), image]);
        }
        blocks.push(text_block(&self.prompt[start..]));
        blocks.into()
    }
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

impl Marks {
    /// GPT models take marks from 5.6 on. A gateway may put the maker's name before the model's.
    fn of(api: Api, model: &str) -> Self {
        let name = model.rsplit('/').next().unwrap_or_default().to_lowercase();
        let version = name.strip_prefix("gpt-").and_then(|rest| rest.split('-').next()).unwrap_or_default();
        let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
        if api == Api::Anthropic || name.starts_with("claude") {
            Self::Claude
        } else if (&[5, 6][..]..&[30][..]).contains(&&numbers[..]) {
            // Azure calls GPT-3.5 `gpt-35`.
            Self::Gpt
        } else {
            Self::None
        }
    }

    /// How many of the last shared blocks are marked. Anthropic looks back from a mark for a cached start, but
    /// OpenAI looks only at marks, so the one that the prompt before wrote must be there again.
    fn count(self) -> usize {
        match self {
            Self::None => 0,
            Self::Claude => 1,
            Self::Gpt => 3,
        }
    }

    fn put_on(self, mut block: Value) -> Value {
        match self {
            Self::None => {}
            Self::Claude => block["cache_control"] = json!({"type": "ephemeral"}),
            Self::Gpt => block["prompt_cache_breakpoint"] = json!({"mode": "explicit"}),
        }
        block
    }
}

/// A provider's refusal is kept like the model's own, so that the run is not sent again.
pub fn refusal(complaint: &Complaint, raw: String) -> Reply {
    Reply { fault: Some(format!("{REFUSED}: {}", complaint.message)), raw, ..Reply::default() }
}

/// Parses a reply, leaving out the blocks and keys that hold the model's thinking.
pub fn reply(api: Api, body: &Value, raw: String) -> Reply {
    let choice = &body["choices"][0];
    let (message, stops) = match api {
        Api::Openai => (&choice["message"], [&choice["finish_reason"], &choice["native_finish_reason"]]),
        Api::Anthropic => (body, [&body["stop_reason"], &Value::Null]),
    };
    let blocks = message["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "text");
    let texts = blocks.filter_map(|block| block["text"].as_str());
    let text = message["content"].as_str().into_iter().chain(texts).collect();
    let refuses = message["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty());
    let fault = stops.into_iter().filter_map(Value::as_str).find_map(|stop| fault(api, stop));
    let fault = if refuses { Some(REFUSED.to_owned()) } else { fault };

    let count = |place: &str| body["usage"].pointer(place).and_then(Value::as_u64);
    let (input_tokens, cached_tokens, output_tokens) = match api {
        Api::Openai => {
            let cached = count("/prompt_tokens_details/cached_tokens").unwrap_or(0);
            // The count includes the cached tokens, except at a gateway that passes Anthropic's on.
            let whole = |input: u64| if input < cached { input.saturating_add(cached) } else { input };
            (count("/prompt_tokens").map(whole), cached, count("/completion_tokens"))
        }
        Api::Anthropic => {
            let [cached, written] = ["/cache_read_input_tokens", "/cache_creation_input_tokens"]
                .map(|place| count(place).unwrap_or(0));
            let whole = |input: u64| input.saturating_add(cached).saturating_add(written);
            (count("/input_tokens").map(whole), cached, count("/output_tokens"))
        }
    };
    let model = body["model"].as_str().map(str::to_owned);
    Reply { model, text, fault, input_tokens, cached_tokens, output_tokens, raw, ..Reply::default() }
}

fn fault(api: Api, stop: &str) -> Option<String> {
    Some(match stop {
        "refusal" | "content_filter" => REFUSED.into(),
        "length" | "max_tokens" | "model_context_window_exceeded" => CUT_OFF.into(),
        "schema_enforcement_failed" => "the reply did not fit the schema (schema_enforcement_failed)".into(),
        "error" => "the provider broke off the reply".into(),
        "end_turn" | "stop_sequence" | "" => return None,
        // Anthropic adds reasons over time. Servers with OpenAI's API have many words for a good end.
        other if api == Api::Anthropic => {
            format!("the reply ended with `{}`", crate::text::one_line(other, 60))
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_models_that_take_cache_marks_get_them() {
        let marks = |model| Marks::of(Api::Openai, model);
        assert!(["gpt-5.6-luna", "openai/gpt-6-sol", "gpt-5.10"].map(marks) == [Marks::Gpt; 3]);
        assert!(["gpt-5.5", "gpt-5", "gpt-4o", "gpt-35-turbo", "gpt-oss:20b"].map(marks) == [Marks::None; 5]);
        assert!(marks("anthropic/claude-sonnet-5-6") == Marks::Claude);
    }
}
