//! Decides which host a judge's runs go to, and which key may go with them.
//!
//! A provider's key goes to that provider, or to the host that the user has put in its place with a variable
//! such as `OPENAI_BASE_URL`. Any other host gets a key only where `key_env` says so.

use anyhow::{Context, Result};

use super::endpoint::{ANTHROPIC_ORIGIN, Endpoint, OPENAI_ORIGIN};
use crate::config::variable;
use crate::config::{Api, JudgeSettings};
use crate::error::Error;

struct Provider {
    api: Api,
    url: &'static str,
    key_variable: &'static str,
    url_variable: &'static str,
}

const OPENAI: Provider = Provider {
    api: Api::Openai,
    url: OPENAI_ORIGIN,
    key_variable: "OPENAI_API_KEY",
    url_variable: "OPENAI_BASE_URL",
};
const ANTHROPIC: Provider = Provider {
    api: Api::Anthropic,
    url: ANTHROPIC_ORIGIN,
    key_variable: "ANTHROPIC_API_KEY",
    url_variable: "ANTHROPIC_BASE_URL",
};
const OPENROUTER: Provider = Provider {
    api: Api::Openai,
    url: "https://openrouter.ai",
    key_variable: "OPENROUTER_API_KEY",
    url_variable: "OPENROUTER_BASE_URL",
};
const OPENAI_MODELS: [&str; 7] = ["gpt-", "chatgpt-", "codex-", "o1", "o3", "o4", "ft:"];

pub struct Destination {
    pub endpoint: Endpoint,
    /// The variable of the key that belongs to this host, if one does.
    pub own_key: Option<&'static str>,
}

impl Destination {
    pub fn of(settings: &JudgeSettings) -> Result<Self> {
        let Some(url) = &settings.url else {
            let provider = Provider::of_model(settings)?;
            return Ok(Self { endpoint: provider.endpoint()?, own_key: Some(provider.key_variable) });
        };
        let origin = Endpoint::new(Api::Openai, url)?.origin;
        // One gateway may stand in for several providers.
        let owners =
            [&OPENROUTER, &OPENAI, &ANTHROPIC].into_iter().filter(|provider| provider.is_at(&origin));
        let owner = owners.min_by_key(|provider| {
            (provider.api != settings.api.unwrap_or_default(), variable(provider.key_variable).is_none())
        });
        let api = settings.api.or(owner.map(|provider| provider.api)).unwrap_or_default();
        Ok(Self { endpoint: Endpoint::new(api, url)?, own_key: owner.map(|provider| provider.key_variable) })
    }
}

impl Provider {
    /// Infers the provider from the settings. There is no default, so runs never go to one by accident.
    fn of_model(settings: &JudgeSettings) -> Result<&'static Self> {
        let model = settings.model.as_deref().unwrap_or_default();
        let name = model.to_lowercase();
        // OpenAI does not host its open models.
        let is_of_openai =
            OPENAI_MODELS.iter().any(|start| name.starts_with(start)) && !name.starts_with("gpt-oss");
        match settings.api {
            Some(Api::Anthropic) => Ok(&ANTHROPIC),
            Some(Api::Openai) => Ok(&OPENAI),
            None if name.starts_with("claude") => Ok(&ANTHROPIC),
            None if is_of_openai || variable(OPENAI.url_variable).is_some() => Ok(&OPENAI),
            None => anyhow::bail!(Error::usage(
                format!("nothing says where the model `{model}` runs"),
                "give its server with --url, or its provider with --api"
            )),
        }
    }

    fn endpoint(&self) -> Result<Endpoint> {
        let Some(mut url) = variable(self.url_variable) else { return Endpoint::new(self.api, self.url) };
        // Anthropic's own clients add the version to this variable, and OpenAI's do not.
        if self.api == Api::Anthropic {
            url = format!("{}/v1", url.trim_end_matches('/').trim_end_matches("/v1"));
        }
        Endpoint::new(self.api, &url).with_context(|| format!("cannot use {}", self.url_variable))
    }

    fn is_at(&self, origin: &str) -> bool {
        self.url == origin || self.endpoint().is_ok_and(|endpoint| endpoint.origin == origin)
    }
}
