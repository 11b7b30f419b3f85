//! Signs a GET request with AWS's Signature Version 4.

use hmac_sha256::{HMAC, Hash};
use itertools::Itertools;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::credentials::Credentials;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Escapes one part of a path or a query in the one way that the server will also sign.
pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// The headers to send. `path` and `query` are escaped, and the query's names are in order.
pub fn signed_headers(
    keys: &Credentials,
    region: &str,
    [host, path, query]: [&str; 3],
    now: Timestamp,
) -> Vec<(&'static str, String)> {
    let (time, empty_body) = (now.strftime("%Y%m%dT%H%M%SZ").to_string(), hex(Hash::hash(b"")));
    let mut headers = vec![
        ("host", host.to_owned()),
        ("x-amz-content-sha256", empty_body.clone()),
        ("x-amz-date", time.clone()),
    ];
    headers.extend(keys.session_token.clone().map(|token| ("x-amz-security-token", token)));
    let names = headers.iter().map(|(name, _)| name).join(";");
    let lines = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).join("");
    let request = format!("GET\n{path}\n{query}\n{lines}\n{names}\n{empty_body}");
    let scope = format!("{}/{region}/s3/aws4_request", now.strftime("%Y%m%d"));
    let secret = format!("AWS4{}", keys.secret_access_key).into_bytes();
    let key = scope.split('/').fold(secret, |key, part| HMAC::mac(part, key).to_vec());
    let signature =
        hex(HMAC::mac(format!("{ALGORITHM}\n{time}\n{scope}\n{}", hex(Hash::hash(request.as_bytes()))), key));
    let id = &keys.access_key_id;
    headers.push((
        "authorization",
        format!("{ALGORITHM} Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}"),
    ));
    headers
}

fn hex(bytes: [u8; 32]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
