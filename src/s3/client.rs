//! Lists and reads a bucket's objects, and tries again after errors that may pass.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use ureq::Body;
use ureq::http::{Response, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use super::credentials::{EXPORT_HINT, credentials};
use super::listing::{self, Object, Page};
use super::settings::{Settings, is_region};
use super::signature::{escape, signed_headers};
use crate::config::{proxy, variable};
use crate::text;

pub const DOWNLOADS_AT_ONCE: usize = 8;
const USUAL_TRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// A download that takes longer goes on with a new request, so only a stalled one fails.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Client<'a> {
    settings: &'a Settings,
    bucket: &'a str,
    agent: ureq::Agent,
    /// The bucket's own region, once the server has named one that differs from the settings'.
    region: OnceLock<String>,
    tries: u32,
}

/// Every try met an error that might have passed.
#[derive(Debug, derive_more::Display)]
pub struct GaveUp(String);

/// Why one try failed.
enum Failure {
    Final(anyhow::Error),
    MayPass(anyhow::Error),
    /// The try brought the job nearer its end, so it does not count.
    Unfinished,
}

impl<Cause: Into<anyhow::Error>> From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        Self::Final(cause.into())
    }
}

impl<'a> Client<'a> {
    pub fn new(settings: &'a Settings, bucket: &'a str) -> Result<Self> {
        let origin: Uri = settings.locate(bucket, &settings.region).0.parse()?;
        let (scheme, host) = (
            origin.scheme_str().unwrap_or_default(),
            origin.host().unwrap_or_default().trim_matches(['[', ']']),
        );
        let port = origin.port_u16().unwrap_or(if scheme == "https" { 443 } else { 80 });
        let proxy = if proxy::is_local(host) { None } else { proxy::choose(scheme, host, port, variable)? };
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would take a session's token to a host that the user did not name.
            .max_redirects(0)
            .proxy(proxy.map(|(_, proxy)| proxy))
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_recv_response(Some(ANSWER_TIMEOUT))
            .timeout_recv_body(Some(BODY_TIMEOUT))
            .max_idle_connections_per_host(DOWNLOADS_AT_ONCE)
            .accept_encoding("identity")
            .user_agent(concat!("stepsight/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(authorities(settings)?).build());
        let tries = variable("AWS_MAX_ATTEMPTS").or_else(|| settings.profile.get("max_attempts").cloned());
        let tries = tries.and_then(|tries| tries.parse().ok()).unwrap_or(USUAL_TRIES);
        Ok(Self { settings, bucket, agent: config.build().new_agent(), region: OnceLock::new(), tries })
    }

    /// Every object whose key starts so. `progress` is called before each page.
    pub fn list(&self, prefix: &str, progress: &mut dyn FnMut()) -> Result<Vec<Object>> {
        let (mut objects, mut token, mut tokens) = (Vec::new(), None, HashSet::new());
        loop {
            progress();
            let page = self.page(prefix, token.as_deref(), 1000)?;
            objects.extend(page.objects);
            let Some(next) = page.next else { return Ok(objects) };
            ensure!(tokens.insert(next.clone()), "the server's listing goes in a circle");
            token = Some(next);
        }
    }

    /// Of all keys that start so, the key itself sorts first.
    pub fn find(&self, key: &str) -> Result<Option<Object>> {
        Ok(self.page(key, None, 1)?.objects.into_iter().find(|object| object.key == key))
    }

    fn page(&self, prefix: &str, token: Option<&str>, most: usize) -> Result<Page> {
        let token = token.map(|token| format!("continuation-token={}&", escape(token))).unwrap_or_default();
        let query = format!("{token}encoding-type=url&list-type=2&max-keys={most}&prefix={}", escape(prefix));
        self.with_retries(|| {
            let xml = self.get("", &query, &[])?.body_mut().read_to_string();
            Ok(listing::page(
                &xml.map_err(|error| Failure::MayPass(anyhow!("the listing broke off: {error}")))?,
            )?)
        })
    }

    /// After a cut, it asks only for the rest. `progress` gets the number of bytes of each piece.
    pub fn download(&self, key: &str, mut file: &File, progress: &dyn Fn(u64)) -> Result<()> {
        let (mut etag, mut furthest) = (None::<String>, 0);
        self.with_retries(|| {
            let range = format!("bytes={}-", file.stream_position()?);
            let rest =
                etag.iter().flat_map(|etag| [("range", range.as_str()), ("if-match", etag)]).collect_vec();
            let mut response = self.get(key, "", &rest)?;
            if response.status() != 206 {
                file.set_len(0)?;
                file.rewind()?;
            }
            // A body that is unpacked on the way has no length, and its offsets are not the object's.
            let is_resumable = response.body().content_length().is_some();
            etag = header(&response, "etag").filter(|_| is_resumable);
            if response.status() == 412 {
                etag = None;
                return Err(Failure::MayPass(anyhow!("the object kept changing while it was read")));
            }
            let (mut body, mut piece) = (response.body_mut().as_reader(), vec![0; 1 << 16]);
            let error = loop {
                match body.read(&mut piece) {
                    Ok(0) => return Ok(()),
                    Ok(size) => file.write_all(&piece[..size]).map(|()| progress(size as u64))?,
                    Err(error) => break error,
                }
            };
            let reached = file.stream_position()?;
            if etag.is_some() && reached > furthest {
                furthest = reached;
                return Err(Failure::Unfinished);
            }
            Err(Failure::MayPass(anyhow!("the connection was cut: {error}")))
        })
    }

    fn with_retries<T>(&self, mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T> {
        let mut failed = 0;
        loop {
            match attempt() {
                Ok(result) => return Ok(result),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Unfinished) => {}
                Err(Failure::MayPass(error)) => {
                    failed += 1;
                    ensure!(
                        failed < self.tries,
                        GaveUp(format!("{error:#}; tried {}", text::count(failed as usize, "time")))
                    );
                    std::thread::sleep(FIRST_WAIT * (1 << (failed - 1).min(6)));
                }
            }
        }
    }

    /// Makes one try. It gives a response with a good status, or with 412 if the object is no longer that of `if-match`.
    fn get(&self, key: &str, query: &str, extra: &[(&str, &str)]) -> Result<Response<Body>, Failure> {
        let region = self.region.get().unwrap_or(&self.settings.region);
        let (origin, bucket_path) = self.settings.locate(self.bucket, region);
        let path = match (key, bucket_path.as_str()) {
            ("", path) if !path.is_empty() => bucket_path,
            _ => format!("{bucket_path}/{}", key.split('/').map(escape).join("/")),
        };
        let mut request = self.agent.get(format!("{origin}{path}?{query}").trim_end_matches('?'));
        let (keys, host) = (credentials(self.settings)?, origin.rsplit('/').next().unwrap_or_default());
        let signed = keys
            .iter()
            .flat_map(|keys| signed_headers(keys, region, [host, &path, query], jiff::Timestamp::now()));
        for (name, value) in signed.chain(extra.iter().map(|(name, value)| (*name, (*value).to_owned()))) {
            request = request.header(name, value);
        }
        let mut response =
            request.call().map_err(|error| Failure::MayPass(anyhow!("{origin} gave no answer: {error}")))?;
        let status = response.status();
        if status.is_success() || (status == 412 && !extra.is_empty()) {
            return Ok(response);
        }
        let [code, message, named] =
            listing::complaint(&response.body_mut().read_to_string().unwrap_or_default());
        let own_region = header(&response, "x-amz-bucket-region").unwrap_or(named);
        if own_region != *region && is_region(&own_region) && self.region.set(own_region).is_ok() {
            return Err(Failure::Unfinished);
        }
        let said = text::one_line(format!("{origin} answered {} {code}", status.as_u16()).trim_end(), 200);
        let why = match (code.as_str(), keys.map(|keys| keys.source)) {
            ("NoSuchBucket", _) => {
                format!("there is no bucket `{}`; check its name and the endpoint", self.bucket)
            }
            ("InvalidAccessKeyId", Some(source)) => {
                format!("the server does not know the access key in {source}")
            }
            ("SignatureDoesNotMatch", Some(source)) => format!("the secret key in {source} is wrong"),
            ("ExpiredToken" | "InvalidToken", Some(source)) => {
                format!("the session in {source} has ended; sign in again")
            }
            ("RequestTimeTooSkewed", _) => "this machine's clock is wrong".into(),
            (_, None) if status == 403 => {
                format!("no keys were found; set AWS_PROFILE, or else {EXPORT_HINT}")
            }
            ("AccessDenied", Some(source)) => {
                format!("the keys in {source} need s3:ListBucket and s3:GetObject here")
            }
            _ if message.is_empty() => {
                status.canonical_reason().unwrap_or("it gave no reason").to_lowercase()
            }
            _ => text::one_line(&message, 200),
        };
        let may_pass =
            status.is_server_error() || [408, 429].contains(&status.as_u16()) || code == "RequestTimeout";
        Err(if may_pass { Failure::MayPass } else { Failure::Final }(anyhow!("{why} ({said})")))
    }
}

fn header(response: &Response<Body>, name: &str) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

fn authorities(settings: &Settings) -> Result<RootCerts> {
    let Some(path) = &settings.ca_bundle else { return Ok(RootCerts::PlatformVerifier) };
    let pem = std::fs::read(path).with_context(|| format!("cannot read the CA bundle {}", path.display()))?;
    let certificate = |item| if let Ok(PemItem::Certificate(found)) = item { Some(found) } else { None };
    let certificates = parse_pem(&pem).filter_map(certificate).collect_vec();
    ensure!(!certificates.is_empty(), "the CA bundle {} holds no certificate", path.display());
    Ok(RootCerts::new_with_certs(&certificates))
}
