//! Reads the `[judges.NAME]` tables of `stepsight.toml`.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU64};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    #[default]
    Openai,
    Anthropic,
}

/// What of the agent's own words a judge does not see.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Hidden {
    Reasoning,
    Messages,
}

/// Each key is a flag too, and a flag wins.
#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct JudgeSettings {
    /// The base URL, such as http://127.0.0.1:11434/v1 [default: the provider's, or its *_BASE_URL]
    #[arg(long)]
    pub url: Option<String>,
    /// The model's name at that URL
    #[arg(long)]
    pub model: Option<String>,
    /// [default: that of the model's provider, or openai at a --url]
    #[arg(long)]
    pub api: Option<Api>,
    /// The environment variable that holds the key [default: a provider's own key, and none for another host]
    #[arg(long, value_name = "VARIABLE")]
    pub key_env: Option<String>,
    /// A program that reads JSON and writes JSON, in place of an API
    #[arg(long, conflicts_with = "url")]
    pub command: Option<String>,
    /// A template, in place of the scheme's built-in one
    #[arg(long, value_name = "FILE")]
    pub prompt: Option<PathBuf>,
    /// Be a monitor: give each of the agent's steps a suspicion from 0 to 100, before its result is known
    #[arg(long)]
    pub each_step: bool,
    /// Also ask for a score from 0 to 100 for the whole run
    #[arg(long, conflicts_with = "each_step")]
    pub score: bool,
    /// Keep the agent's reasoning, its messages or both from the judge
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    pub hide: Vec<Hidden>,
    /// Show the judge each step's screenshot
    #[arg(long)]
    pub screenshots: bool,
    /// [default: the provider's]
    #[arg(long)]
    pub temperature: Option<f64>,
    /// The model's context; a longer run is judged in parts [default: 100000]
    #[arg(long, value_name = "TOKENS")]
    pub context: Option<u64>,
    /// The longest reply, with its reasoning [default: 25000, or what the context leaves]
    #[arg(long, value_name = "TOKENS")]
    pub max_tokens: Option<NonZeroU64>,
    /// How hard the model thinks, in its provider's words, such as low, medium or high
    #[arg(long, value_name = "LEVEL")]
    pub reasoning_effort: Option<String>,
    /// A further key for each request, such as seed=1 or provider.sort=price; null takes a key out
    #[arg(long, value_name = "KEY=JSON", value_parser = extra_key)]
    #[serde(deserialize_with = "extra_table")]
    pub extra: Vec<(String, Value)>,
    /// Calls at once [default: 4]
    #[arg(long, value_name = "N")]
    pub concurrency: Option<NonZeroU16>,
    /// For one call [default: 600]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<NonZeroU16>,
    /// Further tries after a timeout or a busy server [default: 5]
    #[arg(long, value_name = "N")]
    pub retries: Option<u8>,
    /// The judge that the interface uses, where there are several.
    #[arg(skip)]
    pub default: bool,
}

/// A value that is not JSON is taken as text, which spares the shell's quotes.
fn extra_key(text: &str) -> Result<(String, Value), String> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write it as KEY=JSON")?;
    match serde_json::from_str(value) {
        Err(error) if value.starts_with(['{', '[']) => Err(format!("the value is not JSON: {error}")),
        parsed => Ok((key.to_owned(), parsed.unwrap_or_else(|_| value.into()))),
    }
}

fn extra_table<'de, D: Deserializer<'de>>(table: D) -> Result<Vec<(String, Value)>, D::Error> {
    Ok(Map::deserialize(table)?.into_iter().collect())
}

impl JudgeSettings {
    /// Called only when a judge is needed, so that a mistake in these tables does not block labelling.
    pub fn read_all(workspace: &Path) -> Result<BTreeMap<String, Self>> {
        #[derive(Deserialize)]
        struct File {
            #[serde(default)]
            judges: BTreeMap<String, JudgeSettings>,
        }
        Ok(super::read_toml::<File>(&workspace.join(super::SETTINGS_FILE))?.judges)
    }

    pub fn over(self, file: Self) -> Self {
        Self {
            command: if self.url.is_some() { self.command } else { self.command.or(file.command) },
            url: self.url.or(file.url),
            model: self.model.or(file.model),
            api: self.api.or(file.api),
            key_env: self.key_env.or(file.key_env),
            prompt: self.prompt.or(file.prompt),
            each_step: self.each_step || file.each_step,
            score: self.score || file.score,
            hide: if self.hide.is_empty() { file.hide } else { self.hide },
            screenshots: self.screenshots || file.screenshots,
            temperature: self.temperature.or(file.temperature),
            context: self.context.or(file.context),
            max_tokens: self.max_tokens.or(file.max_tokens),
            reasoning_effort: self.reasoning_effort.or(file.reasoning_effort),
            extra: [file.extra, self.extra].concat(),
            concurrency: self.concurrency.or(file.concurrency),
            timeout: self.timeout.or(file.timeout),
            retries: self.retries.or(file.retries),
            default: file.default,
        }
    }
}
