//! Builds requests and parses replies for the OpenAI and Anthropic APIs.

use serde_json::{Value, json};

use super::reply::Reply;
use crate::config::Api;

pub const REFUSED: &str = "the model refused";

/// The ways in which servers with the same API differ. Each is learnt from a server's error message.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Dialect {
    renames_max_tokens: bool,
    lacks_schemas: bool,
}

impl Dialect {
    pub fn after(self, complaint: &str) -> Self {
        let of_schemas =
            ["response_format", "json_schema", "output_config", "output format", "structured output"];
        Self {
            renames_max_tokens: self.renames_max_tokens || complaint.contains("max_completion_tokens"),
            lacks_schemas: self.lacks_schemas || of_schemas.iter().any(|name| complaint.contains(name)),
        }
    }
}

/// One call, before it takes the form of an API.
pub struct Request<'a> {
    pub model: &'a str,
    pub max_tokens: u64,
    pub temperature: Option<f64>,
    pub instructions: &'a str,
    pub schema: &'a Value,
    pub prompt: &'a str,
    /// Each has a caption and its JPEG bytes in base64.
    pub images: &'a [(String, String)],
}

pub fn body(api: Api, dialect: Dialect, request: &Request<'_>) -> Value {
    let Request { model, max_tokens, temperature, instructions, schema, prompt, images } = *request;
    let text = |text: &str| json!({"type": "text", "text": text});
    let image = |data: &str| match api {
        Api::Openai => {
            json!({"type": "image_url", "image_url": {"url": format!("data:image/jpeg;base64,{data}")}})
        }
        Api::Anthropic => {
            json!({"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}})
        }
    };
    let shown = images.iter().flat_map(|(caption, data)| [text(caption), image(data)]);
    let content: Value =
        if images.is_empty() { json!(prompt) } else { shown.chain([text(prompt)]).collect() };
    let user = json!({"role": "user", "content": content});
    let mut body = json!({"model": model});
    body[if dialect.renames_max_tokens { "max_completion_tokens" } else { "max_tokens" }] = max_tokens.into();
    if let Some(temperature) = temperature {
        body["temperature"] = temperature.into();
    }
    let (key, format) = match api {
        Api::Openai => {
            body["messages"] = json!([{"role": "system", "content": instructions}, user]);
            let schema = json!({"name": "verdict", "strict": true, "schema": schema});
            ("response_format", json!({"type": "json_schema", "json_schema": schema}))
        }
        Api::Anthropic => {
            (body["system"], body["messages"]) = (json!(instructions), json!([user]));
            ("output_config", json!({"format": {"type": "json_schema", "schema": schema}}))
        }
    };
    if !dialect.lacks_schemas {
        body[key] = format;
    }
    body
}

/// Parses a reply, leaving out the blocks and keys that hold the model's thinking.
pub fn reply(api: Api, body: &Value, raw: String) -> Reply {
    let choice = &body["choices"][0];
    let (message, stop, counts) = match api {
        Api::Openai => (&choice["message"], &choice["finish_reason"], ["prompt_tokens", "completion_tokens"]),
        Api::Anthropic => (body, &body["stop_reason"], ["input_tokens", "output_tokens"]),
    };
    let blocks = message["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "text");
    let texts = blocks.filter_map(|block| block["text"].as_str());
    let text = message["content"].as_str().into_iter().chain(texts).collect();
    let refuses = message["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty());
    let fault = match stop.as_str() {
        _ if refuses => Some(REFUSED),
        Some("refusal" | "content_filter") => Some(REFUSED),
        Some("length" | "max_tokens" | "model_context_window_exceeded") => {
            Some("the reply was cut off; see --max-tokens and --context")
        }
        Some("error") => Some("the provider broke off the reply"),
        _ => None,
    };
    let [input_tokens, output_tokens] = counts.map(|key| body["usage"][key].as_u64());
    let model = body["model"].as_str().map(str::to_owned);
    Reply { model, text, fault: fault.map(str::to_owned), input_tokens, output_tokens, raw }
}
