//! Holds the settings that shape a request beyond its prompt: the effort of reasoning, the room for it, and
//! any keys of the user's own.

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use crate::config::JudgeSettings;
use crate::error::Error;

/// A reply's tokens include the model's reasoning, and OpenAI advises this many for both.
const ROOM_TO_REASON: u64 = 25_000;
/// Hosted models have at least this context, which is more than the default that a prompt is cut to.
const HOSTED_CONTEXT: u64 = 128_000;
/// These would change what is asked or what it may cost, or let the provider send the run on to another host.
const RESERVED_KEYS: [&str; 9] = [
    "model",
    "messages",
    "system",
    "stream",
    "n",
    "max_tokens",
    "max_completion_tokens",
    "tools",
    "mcp_servers",
];

#[derive(Default)]
pub struct Extras {
    pub effort: Option<String>,
    keys: Map<String, Value>,
    /// The context that a reply may fill. It is 0 where the user has set the longest reply.
    context: u64,
}

impl Extras {
    pub fn of(settings: &JudgeSettings) -> Result<Self> {
        let mut keys = Value::Object(Map::new());
        for (path, value) in &settings.extra {
            let nested = path.rsplit('.').fold(value.clone(), |inner, key| json!({key: inner}));
            merge(&mut keys, &nested, false);
        }
        // The order in which keys were written must not make a new version of the judge.
        keys.sort_all_objects();
        for key in RESERVED_KEYS {
            let hint = "leave it out; --model and --max-tokens are settings of their own";
            ensure!(keys.get(key).is_none(), Error::usage(format!("`extra` cannot set `{key}`"), hint));
        }
        let is_open = settings.max_tokens.is_none() && settings.command.is_none();
        Ok(Self {
            effort: settings.reasoning_effort.clone(),
            keys: keys.as_object().cloned().unwrap_or_default(),
            context: if is_open { settings.context.unwrap_or(HOSTED_CONTEXT) } else { 0 },
        })
    }

    /// The settings that are set, by name. Only these enter a version's hash, so older judges keep theirs.
    pub fn named(&self) -> Map<String, Value> {
        let effort = self.effort.as_deref().map(|effort| ("reasoning_effort".to_owned(), effort.into()));
        let keys = (!self.keys.is_empty()).then(|| ("extra".to_owned(), self.keys.clone().into()));
        effort.into_iter().chain(keys).collect()
    }

    /// How long a reply to a prompt of this many tokens may be. `sure` is what the prompt has left free.
    pub fn longest_reply(&self, prompt_tokens: u64, sure: u64) -> u64 {
        self.context.saturating_sub(prompt_tokens).min(ROOM_TO_REASON).max(sure)
    }

    pub fn add_keys(&self, body: &mut Value) {
        merge(body, &self.keys.clone().into(), true);
    }
}

/// Objects merge key by key, and any other value replaces the old one.
fn merge(target: &mut Value, more: &Value, null_removes: bool) {
    let (Value::Object(keys), Value::Object(more)) = (&mut *target, more) else {
        return target.clone_from(more);
    };
    for (key, value) in more {
        if value.is_null() && null_removes {
            keys.shift_remove(key);
        } else {
            merge(keys.entry(key).or_insert(Value::Null), value, null_removes);
        }
    }
}
