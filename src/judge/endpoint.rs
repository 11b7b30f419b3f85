//! Parses the base URL of an API.

use anyhow::{Context, Result, ensure};
use ureq::http::Uri;

use crate::config::Api;

pub const OPENAI_ORIGIN: &str = "https://api.openai.com";
pub const ANTHROPIC_ORIGIN: &str = "https://api.anthropic.com";

pub struct Endpoint {
    pub api: Api,
    /// Scheme, host and port.
    pub origin: String,
    pub is_local: bool,
    /// The path that the API's own paths follow, such as `/v1`.
    path: String,
    query: String,
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    pub fn new(api: Api, base: &str) -> Result<Self> {
        let advice = "the URL must look like http://127.0.0.1:11434/v1";
        let uri: Uri = base.trim().parse().context(advice)?;
        let (scheme, authority) = uri.scheme_str().zip(uri.authority()).context(advice)?;
        ensure!(["http", "https"].contains(&scheme), advice);
        let has_key = authority.as_str().contains('@');
        ensure!(!has_key, "a key belongs in an environment variable, not in the URL");
        let path = uri.path().trim_end_matches('/').trim_end_matches(Self::chat_path(api));
        let host = authority.host().trim_matches(['[', ']']).to_lowercase();
        let is_local = crate::config::proxy::is_local(&host);
        Ok(Self {
            origin: format!("{scheme}://{authority}").to_lowercase(),
            path: if path.is_empty() { "/v1" } else { path }.to_owned(),
            query: uri.query().map(|query| format!("?{query}")).unwrap_or_default(),
            port: authority.port_u16().unwrap_or(if scheme == "https" { 443 } else { 80 }),
            api,
            is_local,
            host,
        })
    }

    pub fn chat_path(api: Api) -> &'static str {
        if api == Api::Openai { "/chat/completions" } else { "/messages" }
    }

    pub fn url(&self, path: &str) -> String {
        let query = if path.contains('?') { self.query.replacen('?', "&", 1) } else { self.query.clone() };
        format!("{}{}{path}{query}", self.origin, self.path)
    }

    /// Whether the server may cut a long prompt in silence. The two providers refuse it instead.
    pub fn may_cut(&self) -> bool {
        ![OPENAI_ORIGIN, ANTHROPIC_ORIGIN].contains(&self.origin.as_str())
    }
}
