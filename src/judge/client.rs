//! Calls a model over HTTP, and retries after errors that may be temporary.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use ureq::http::{HeaderMap, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use super::Pace;
use super::reply::{CallError, Reply};
use super::wire::{self, Dialect, Request};
use crate::config::Api;
use crate::text;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A shorter key is a local server's placeholder, and hiding it would mangle ordinary words.
const SHORTEST_KEY: usize = 8;
const OWN_AUTHORITY: &str =
    "for an authority of your own, add it to the system's, or on Linux name its file in SSL_CERT_FILE";

pub struct Endpoint {
    api: Api,
    pub url: String,
    /// Scheme, host and port.
    pub origin: String,
    pub is_local: bool,
}

impl Endpoint {
    pub fn new(api: Api, base: &str) -> Result<Self> {
        let advice = "the URL must look like http://127.0.0.1:11434/v1";
        let uri: Uri = base.trim().parse().context(advice)?;
        let (scheme, authority) = uri.scheme_str().zip(uri.authority()).context(advice)?;
        ensure!(["http", "https"].contains(&scheme), advice);
        let has_key = authority.as_str().contains('@');
        ensure!(!has_key, "a key belongs in an environment variable, not in the URL");
        let ending = if api == Api::Openai { "/chat/completions" } else { "/messages" };
        let path = uri.path().trim_end_matches('/').trim_end_matches(ending);
        let path = if path.is_empty() { "/v1" } else { path };
        let origin = format!("{scheme}://{authority}").to_lowercase();
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let host = authority.host().trim_matches(['[', ']']);
        let is_local =
            host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
        Ok(Self { api, url: format!("{origin}{path}{ending}{query}"), origin, is_local })
    }
}

pub struct Client {
    pub endpoint: Endpoint,
    key_variable: String,
    key: Option<String>,
    retries: u8,
    agent: ureq::Agent,
    dialect: Mutex<Dialect>,
}

impl Client {
    pub fn new(endpoint: Endpoint, key_variable: &str, timeout: Duration, retries: u8) -> Self {
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would take the trace and the key to a host that nobody agreed to.
            .max_redirects(0)
            .timeout_global(Some(timeout))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .user_agent(concat!("stepsight/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        if endpoint.is_local {
            config = config.proxy(None);
        }
        let (key, key_variable) = (variable(key_variable), key_variable.to_owned());
        let agent = config.build().new_agent();
        Self { endpoint, key_variable, key, retries, agent, dialect: Mutex::default() }
    }

    /// The variable whose key is sent, if one is.
    pub fn key_source(&self) -> Option<&str> {
        self.key.as_ref().map(|_| self.key_variable.as_str())
    }

    fn post(&self, body: &Value) -> Result<(u16, Option<Duration>, String), ureq::Error> {
        let mut request = self.agent.post(&self.endpoint.url).content_type("application/json");
        if self.endpoint.api == Api::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        request = match (&self.key, self.endpoint.api) {
            (Some(key), Api::Openai) => request.header("authorization", format!("Bearer {key}")),
            (Some(key), Api::Anthropic) => request.header("x-api-key", key),
            (None, _) => request,
        };
        let mut response = request.send(body.to_string())?;
        let raw = String::from_utf8_lossy(&response.body_mut().read_to_vec()?).into_owned();
        let key = self.key.as_ref().filter(|key| key.len() >= SHORTEST_KEY);
        let raw = key.map(|key| raw.replace(key, "[key]")).unwrap_or(raw);
        Ok((response.status().as_u16(), retry_after(response.headers()), raw))
    }

    pub(super) fn ask(&self, request: &Request<'_>, pace: &Pace) -> Result<Reply, CallError> {
        let Endpoint { api, origin, .. } = &self.endpoint;
        let known_dialect = || self.dialect.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut tries, mut wait) = (0_u8, Duration::ZERO);
        while pace.wait(wait) {
            let dialect = *known_dialect();
            let failure = match self.post(&wire::body(*api, dialect, request)) {
                Ok((status, pause, raw)) => {
                    let body: Value = serde_json::from_str(&raw).unwrap_or_default();
                    let error = &body["error"];
                    if status == 200 && !body.is_object() {
                        let start = text::one_line(&raw, 80);
                        let why = format!("{origin} answered with no JSON (check --url): {start}");
                        return Err(CallError::Failed(why));
                    }
                    if status == 200 && error.is_null() {
                        return Ok(wire::reply(*api, &body, raw));
                    }
                    // OpenRouter reports a provider's error inside a 200.
                    let status =
                        if status == 200 { error["code"].as_u64().unwrap_or(502) } else { status.into() };
                    let message = error["message"].as_str().or(error.as_str()).unwrap_or(&raw);
                    if matches!(status, 400 | 422) && dialect.after(message) != dialect {
                        let mut known = known_dialect();
                        *known = known.after(message);
                        continue;
                    }
                    let said = format!("{origin} answered {status}: {}", text::one_line(message, 300));
                    let retryable = self.retryable(status, &raw, said)?;
                    if let Some(pause) = pause {
                        if pause > LONGEST_PAUSE {
                            let wish = format!("it asks for a wait of {} s", pause.as_secs());
                            let error = anyhow!("{retryable} ({wish}; the same command then goes on)");
                            return Err(CallError::Fatal(error));
                        }
                        pace.pause(pause);
                    }
                    CallError::Failed(retryable)
                }
                Err(error) if error.to_string().contains("certificate") => {
                    let advice = match std::env::var("SSL_CERT_FILE") {
                        Ok(file) if !Path::new(&file).is_file() => {
                            format!("SSL_CERT_FILE names {file}, which is no file")
                        }
                        _ => OWN_AUTHORITY.to_owned(),
                    };
                    return Err(CallError::Fatal(anyhow!("cannot trust {origin}: {error} ({advice})")));
                }
                Err(error) => self.of_transport(&error),
            };
            if tries == self.retries {
                return Err(failure);
            }
            let jitter = 0.75 + f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 4.0;
            wait = (FIRST_WAIT * (1 << tries.min(8))).min(LONGEST_BACK_OFF).mul_f64(jitter);
            tries += 1;
        }
        Err(CallError::Stopped)
    }

    /// Returns the message `said` if the status is worth a retry, and otherwise the error.
    fn retryable(&self, status: u64, raw: &str, said: String) -> Result<String, CallError> {
        let is_unpaid = raw.contains("insufficient_quota") || raw.contains("credit balance");
        match status {
            // OpenRouter's moderation objects to this trace, not to the key.
            403 if raw.contains("flagged") => Err(CallError::Failed(said)),
            401 | 403 => {
                let advice = match (&self.key, self.key_variable.as_str()) {
                    (Some(_), variable) => format!("check the key in {variable}"),
                    (None, "") => {
                        "no key was sent: name the variable of this host's key with --key-env".into()
                    }
                    (None, variable) => format!("no key was sent: set {variable}"),
                };
                Err(CallError::Fatal(anyhow!("{said} ({advice})")))
            }
            300..=399 | 404 | 405 => Err(CallError::Fatal(anyhow!("{said} (check --url and --model)"))),
            _ if status == 402 || is_unpaid => Err(CallError::Fatal(anyhow!(said))),
            408 | 409 | 429 | 500.. => Ok(said),
            _ => Err(CallError::Failed(said)),
        }
    }

    fn of_transport(&self, error: &ureq::Error) -> CallError {
        use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        let origin = &self.endpoint.origin;
        let is_of_this_call = match error {
            ureq::Error::Timeout(stage) => !matches!(stage, ureq::Timeout::Connect | ureq::Timeout::Resolve),
            ureq::Error::Io(error) => {
                [BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof].contains(&error.kind())
            }
            other => matches!(other, ureq::Error::Protocol(_) | ureq::Error::BodyExceedsLimit(_)),
        };
        if is_of_this_call && matches!(error, ureq::Error::Timeout(_)) {
            CallError::Failed(format!("no reply from {origin} in time; see --timeout"))
        } else if is_of_this_call {
            CallError::Failed(format!("no reply from {origin}: {error}"))
        } else {
            let advice = "check --url, and that the server runs";
            CallError::Fatal(anyhow!("cannot reach {origin}: {error} ({advice})"))
        }
    }
}

/// An environment variable's value. An empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name: &str| header(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(header("retry-after")?).ok()?;
        Some(date.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64())
    };
    let seconds =
        number("retry-after-ms").map(|time| time / 1e3).or(number("retry-after")).or_else(until_date);
    Duration::try_from_secs_f64(seconds?).ok()
}
