//! Chooses a proxy from the environment, by the rules that curl and the providers' own clients follow.
//!
//! ureq's own choice takes any proxy variable for any scheme, and passes over one that it cannot read.

use std::net::IpAddr;

use anyhow::{Context, Result};
use ureq::{Proxy, ProxyProtocol};

/// Whether a host is this machine, which is never reached through a proxy.
pub fn is_local(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The proxy for a host, with the name of the variable that gave it. `variable` reads the environment.
pub fn choose(
    scheme: &str,
    host: &str,
    port: u16,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<(String, Proxy)>> {
    let either_case = |name: &str| {
        [name.to_lowercase(), name.to_uppercase()].into_iter().find_map(|name| Some((variable(&name)?, name)))
    };
    let exceptions = either_case("no_proxy").unwrap_or_default().0.to_lowercase();
    if exceptions.split([',', ' ']).any(|entry| covers(entry, host, port)) {
        return Ok(None);
    }
    let Some((url, name)) = either_case(&format!("{scheme}_proxy")).or_else(|| either_case("all_proxy"))
    else {
        return Ok(None);
    };
    let is_http = |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    // The URL may hold a password, so the message does not repeat it.
    let proxy = Proxy::new(&url).ok().filter(is_http).with_context(|| {
        format!("{name} must look like http://HOST:PORT; to do without it, add {host} to NO_PROXY")
    })?;
    Ok(Some((name, proxy)))
}

/// Whether an entry of `NO_PROXY` names the host, a domain above it, or a range of addresses that holds it.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    if let Some((network, bits)) = entry.split_once('/') {
        let (difference, width) = match (network.parse(), host.parse()) {
            (Ok(IpAddr::V4(one)), Ok(IpAddr::V4(other))) => ((one.to_bits() ^ other.to_bits()).into(), 32),
            (Ok(IpAddr::V6(one)), Ok(IpAddr::V6(other))) => (one.to_bits() ^ other.to_bits(), 128),
            _ => return false,
        };
        return bits.parse().is_ok_and(|bits: u32| u128::leading_zeros(difference) - (128 - width) >= bits);
    }
    let name = entry.strip_suffix(&format!(":{port}")).unwrap_or(entry);
    let name = name.trim_start_matches(['*', '.']).trim_matches(['[', ']']);
    entry == "*" || host == name || (!name.is_empty() && host.ends_with(&format!(".{name}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_covers_domains_ports_and_ranges() {
        for (entry, host, expected) in [
            ("*", "a.test", true),
            ("", "a.test", false),
            ("a.test", "gpu.a.test", true),
            (".a.test", "a.test", true),
            ("a.test", "data.test", false),
            ("a.test:443", "a.test", true),
            ("a.test:80", "a.test", false),
            ("192.0.2.0/25", "192.0.2.127", true),
            ("192.0.2.0/25", "192.0.2.128", false),
            ("2001:db8::/32", "2001:db8::1", true),
            ("[2001:db8::1]", "2001:db8::1", true),
        ] {
            assert_eq!(covers(entry, host, 443), expected, "{entry} {host}");
        }
    }
}
