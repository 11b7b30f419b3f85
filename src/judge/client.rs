//! Calls a model over HTTP, and retries after errors that may be temporary.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::Value;
use ureq::Body;
use ureq::http::{self, HeaderMap, Method, Response};
use ureq::tls::{RootCerts, TlsConfig};

use super::Pace;
use super::complaint::{Cause, Complaint};
use super::endpoint::{Endpoint, OPENAI_ORIGIN};
use super::pace::Bill;
use super::reply::{CallError, Reply};
use super::wire::{self, CUT_OFF, Dialect, Request};
use crate::config::{Api, proxy, variable};
use crate::text;

pub const JSON: &str = "application/json";
/// The later version rejects `temperature`, and adds nothing that a judge uses.
const ANTHROPIC_VERSION: &str = "2023-06-01";
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A shorter key is a local server's placeholder, and hiding it would mangle ordinary words.
const SHORTEST_KEY: usize = 8;
const OWN_AUTHORITY: &str =
    "for an authority of your own, add it to the system's, or on Linux name its file in SSL_CERT_FILE";

pub struct Client {
    pub endpoint: Endpoint,
    /// The variable that names the proxy, if one is used.
    pub proxy_variable: Option<String>,
    pub(super) retries: u8,
    key_variable: String,
    key: Option<String>,
    agent: ureq::Agent,
    dialect: Mutex<Dialect>,
}

/// Why one try gave no reply.
pub(super) struct Setback {
    pub error: CallError,
    pub may_pass: bool,
    /// Whether the server may have done the work all the same.
    pub may_be_billed: bool,
    pub complaint: Option<Complaint>,
    raw: String,
    pause: Option<Duration>,
}

/// What to do after a request to the model has met a setback.
pub(super) enum Next {
    Keep(Reply),
    /// Ask at once in the dialect that has just been learnt.
    Reword,
    Retry(Box<Setback>),
}

impl Client {
    pub fn new(endpoint: Endpoint, key_variable: &str, timeout: Duration, retries: u8) -> Result<Self> {
        let scheme = endpoint.origin.split(':').next().unwrap_or_default();
        let choose = || proxy::choose(scheme, &endpoint.host, endpoint.port, variable);
        let (proxy_variable, proxy) = if endpoint.is_local { None } else { choose()? }.unzip();
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would take the trace and the key to a host that nobody agreed to.
            .max_redirects(0)
            .proxy(proxy)
            .timeout_global(Some(timeout))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .user_agent(concat!("stepsight/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        let (key, key_variable) = (variable(key_variable), key_variable.to_owned());
        let dialect = Dialect { renames_max_tokens: endpoint.origin == OPENAI_ORIGIN, ..Dialect::default() };
        let (agent, dialect) = (config.build().new_agent(), Mutex::new(dialect));
        Ok(Self { endpoint, proxy_variable, retries, key_variable, key, agent, dialect })
    }

    /// The variable whose key is sent, if one is.
    pub fn key_source(&self) -> Option<&str> {
        self.key.as_ref().map(|_| self.key_variable.as_str())
    }

    pub(super) fn dialect(&self) -> MutexGuard<'_, Dialect> {
        self.dialect.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Each try reserves and settles its own cost, so that the budget holds through timeouts.
    pub(super) fn ask(&self, request: &Request<'_>, pace: &Pace) -> Result<Reply, CallError> {
        let api = self.endpoint.api;
        let (mut tries, mut wait) = (0, Duration::ZERO);
        while pace.wait(wait) {
            let dialect = *self.dialect();
            let most = request.tokens + request.longest_reply(dialect);
            let Some(reserved) = pace.reserve(request.tokens + request.max_tokens..=most) else { break };
            let body = request.body(api, dialect, reserved - request.tokens).to_string();
            let tried = self.fetch(Method::POST, Endpoint::chat_path(api), Some((JSON, body.as_bytes())));
            let next = match tried {
                Ok((body, raw)) => Next::Keep(wire::reply(api, &body, raw)),
                Err(setback) => self.after(setback, dialect),
            };
            pace.settle(reserved, next.bill(request.tokens));
            match next {
                // It is the budget that cut this reply off, so the run is left for a later start.
                Next::Keep(reply) if reserved < most && reply.fault.as_deref() == Some(CUT_OFF) => {
                    pace.exhaust(most);
                }
                Next::Keep(reply) => return Ok(reply),
                Next::Reword => wait = Duration::ZERO,
                Next::Retry(setback) => wait = self.back_off(*setback, &mut tries, pace)?,
            }
        }
        Err(CallError::Stopped)
    }

    /// `spoken` is the dialect that the request was sent in.
    pub(super) fn after(&self, setback: Box<Setback>, spoken: Dialect) -> Next {
        match &setback.complaint {
            Some(complaint) if complaint.cause() == Cause::Refusal => {
                Next::Keep(wire::refusal(complaint, setback.raw))
            }
            Some(complaint) if spoken.after(complaint) != spoken => {
                let mut known = self.dialect();
                *known = known.after(complaint);
                Next::Reword
            }
            _ => Next::Retry(setback),
        }
    }

    /// The time to wait before the next try, or the error if there is to be none.
    pub(super) fn back_off(
        &self,
        setback: Setback,
        tries: &mut u8,
        pace: &Pace,
    ) -> Result<Duration, CallError> {
        match (setback.error, setback.pause.filter(|_| setback.may_pass)) {
            (CallError::Failed(why), Some(pause)) if pause > LONGEST_PAUSE => {
                let wish = format!("it asks for a wait of {} s", pause.as_secs());
                Err(CallError::Fatal(anyhow!("{why} ({wish}; the same command then goes on)")))
            }
            (error, pause) => {
                pause.into_iter().for_each(|pause| pace.pause(pause));
                if !setback.may_pass || *tries >= self.retries {
                    return Err(error);
                }
                let jitter = 0.75 + f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 4.0;
                let wait = (FIRST_WAIT * (1 << (*tries).min(8))).min(LONGEST_BACK_OFF).mul_f64(jitter);
                *tries += 1;
                Ok(wait)
            }
        }
    }

    /// Makes one try, and gives the response if it has a good status. `content` is a media type and a body.
    pub(super) fn send(
        &self,
        method: Method,
        path: &str,
        content: Option<(&str, &[u8])>,
    ) -> Result<Response<Body>, Box<Setback>> {
        let mut request = http::Request::builder().method(method).uri(self.endpoint.url(path));
        if self.endpoint.api == Api::Anthropic {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        request = match (&self.key, self.endpoint.api) {
            (Some(key), Api::Openai) => request.header("authorization", format!("Bearer {key}")),
            (Some(key), Api::Anthropic) => request.header("x-api-key", key),
            (None, _) => request,
        };
        let run = || match content {
            Some((kind, bytes)) => self.agent.run(request.header("content-type", kind).body(bytes)?),
            None => self.agent.run(request.body(())?),
        };
        let mut response = run().map_err(|error| self.of_transport(&error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let raw = self.text(&response.body_mut().read_to_vec().unwrap_or_default());
        Err(self.of_answer(response.status().as_u16(), response.headers(), raw))
    }

    /// As `send`, for an answer that is one JSON object. It comes with its text.
    pub(super) fn fetch(
        &self,
        method: Method,
        path: &str,
        content: Option<(&str, &[u8])>,
    ) -> Result<(Value, String), Box<Setback>> {
        let mut response = self.send(method, path, content)?;
        let raw = self.text(&response.body_mut().read_to_vec().map_err(|error| self.of_transport(&error))?);
        let body: Value = serde_json::from_str(&raw).unwrap_or_default();
        if !body.is_object() {
            let (origin, start) = (&self.endpoint.origin, text::one_line(&raw, 80));
            let why = format!("{origin} answered with no JSON (check --url): {start}");
            return Err(Box::new(Setback {
                may_be_billed: true,
                ..Setback::of(CallError::Failed(why), false)
            }));
        }
        if Complaint::within(&body).is_some() {
            return Err(self.of_answer(200, response.headers(), raw));
        }
        Ok((body, raw))
    }

    /// Decodes an answer, and hides the key if the server has repeated it.
    pub(super) fn text(&self, bytes: &[u8]) -> String {
        let raw = String::from_utf8_lossy(bytes).into_owned();
        let key = self.key.as_ref().filter(|key| key.len() >= SHORTEST_KEY);
        key.map(|key| raw.replace(key, "[key]")).unwrap_or(raw)
    }

    pub(super) fn of_answer(&self, status: u16, headers: &HeaderMap, raw: String) -> Box<Setback> {
        let body: Value = serde_json::from_str(&raw).unwrap_or_default();
        let complaint = Complaint::new(status, &body, &raw);
        let said = format!("{} answered {}: {}", self.endpoint.origin, complaint.status, complaint.message);
        let stop = |advice: &str| Setback::of(CallError::Fatal(anyhow!("{said} ({advice})")), false);
        let should_retry = headers.get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok());
        let setback = match (complaint.cause(), should_retry) {
            // A rate limit that will not pass holds for the whole account.
            (cause, _)
                if cause == Cause::Account || (complaint.status, should_retry) == (429, Some(false)) =>
            {
                stop("see to the account's credit or limits; the same command then goes on")
            }
            (_, Some(true)) | (Cause::Passing, None) => Setback::of(CallError::Failed(said), true),
            (Cause::Key, _) => stop(&match (&self.key, self.key_variable.as_str()) {
                (Some(_), variable) => format!("check the key in {variable}"),
                (None, "") => "no key was sent: name the variable of this host's key with --key-env".into(),
                (None, variable) => format!("no key was sent: set {variable}"),
            }),
            (Cause::Address, _) => stop("check --url and --model"),
            _ => Setback::of(CallError::Failed(said), false),
        };
        // An error that comes with a 200 arose once the model was under way, unless it turns the request down.
        let may_be_billed = complaint.may_be_billed() || (status == 200 && complaint.status >= 500);
        Box::new(Setback {
            may_be_billed,
            complaint: Some(complaint),
            raw,
            pause: retry_after(headers),
            ..setback
        })
    }

    pub(super) fn of_transport(&self, error: &ureq::Error) -> Box<Setback> {
        use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        let origin = &self.endpoint.origin;
        if error.to_string().contains("certificate") {
            let advice = match std::env::var("SSL_CERT_FILE") {
                Ok(file) if !Path::new(&file).is_file() => {
                    format!("SSL_CERT_FILE names {file}, which is no file")
                }
                _ => OWN_AUTHORITY.to_owned(),
            };
            let error = anyhow!("cannot trust {origin}: {error} ({advice})");
            return Box::new(Setback::of(CallError::Fatal(error), false));
        }
        let is_of_this_call = match error {
            ureq::Error::Timeout(stage) => !matches!(stage, ureq::Timeout::Connect | ureq::Timeout::Resolve),
            ureq::Error::Io(error) => {
                [BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof].contains(&error.kind())
            }
            other => matches!(other, ureq::Error::Protocol(_) | ureq::Error::BodyExceedsLimit(_)),
        };
        let error = if is_of_this_call && matches!(error, ureq::Error::Timeout(_)) {
            CallError::Failed(format!("no reply from {origin} in time; see --timeout"))
        } else if is_of_this_call {
            CallError::Failed(format!("no reply from {origin}: {error}"))
        } else {
            let advice = match &self.proxy_variable {
                Some(variable) => format!("check --url, and the proxy in {variable}"),
                None => "check --url, and that the server runs".to_owned(),
            };
            CallError::Fatal(anyhow!("cannot reach {origin}: {error} ({advice})"))
        };
        Box::new(Setback { may_be_billed: is_of_this_call, ..Setback::of(error, true) })
    }
}

impl Setback {
    pub(super) fn of(error: CallError, may_pass: bool) -> Self {
        Self { error, may_pass, may_be_billed: false, complaint: None, raw: String::new(), pause: None }
    }
}

impl Next {
    /// `sent` is the estimate of the prompt's tokens.
    pub(super) fn bill(&self, sent: u64) -> Bill<'_> {
        match self {
            Self::Keep(reply) => Bill::For { reply, sent },
            Self::Retry(setback) if setback.may_be_billed => Bill::Unknown,
            _ => Bill::Nothing,
        }
    }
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
