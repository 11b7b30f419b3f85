//! Reads the endpoint, the region and the profile from the variables and files that AWS's own tools read.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ureq::http::Uri;

use crate::config::{self, variable};
use crate::error::Error;

const DEFAULT_REGION: &str = "us-east-1";

/// One section of a file. A nested setting has its parent's name in front, as in `s3.endpoint_url`.
type Section = HashMap<String, String>;

pub struct Settings {
    pub profile_name: String,
    pub profile: Section,
    /// `None` for AWS itself.
    pub endpoint: Option<Uri>,
    pub region: String,
    pub ca_bundle: Option<PathBuf>,
}

impl Settings {
    pub fn read() -> Result<Self> {
        let named = variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
        let name = named.clone().unwrap_or("default".into());
        let (config, keys) = (
            read_file("AWS_CONFIG_FILE", "config")?,
            read_file("AWS_SHARED_CREDENTIALS_FILE", "credentials")?,
        );
        let sections = [
            config.get("default").filter(|_| name == "default"),
            config.get(&format!("profile {name}")),
            keys.get(&name),
        ];
        ensure!(
            named.is_none() || name == "default" || sections.iter().any(Option::is_some),
            Error::not_found(
                format!("there is no AWS profile `{name}`"),
                "check AWS_PROFILE and ~/.aws/config"
            )
        );
        let profile: Section = sections.into_iter().flatten().flat_map(Section::clone).collect();
        let setting = |variables: &[&str], key: &str| {
            variables.iter().find_map(|name| variable(name)).or_else(|| profile.get(key).cloned())
        };
        let services = profile.get("services").and_then(|name| config.get(&format!("services {name}")));
        let endpoint = setting(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"], "s3.endpoint_url")
            .or_else(|| services?.get("s3.endpoint_url").cloned())
            .or_else(|| setting(&[], "endpoint_url"));
        let is_ignored = setting(&["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"], "ignore_configured_endpoint_urls");
        let endpoint = endpoint.filter(|_| !is_ignored.is_some_and(|word| word.eq_ignore_ascii_case("true")));
        let region =
            setting(&["AWS_REGION", "AWS_DEFAULT_REGION"], "region").unwrap_or(DEFAULT_REGION.into());
        ensure!(
            is_region(&region),
            Error::usage(format!("`{region}` is no AWS region"), "write it as in eu-west-1")
        );
        Ok(Self {
            endpoint: endpoint.as_deref().map(parse_endpoint).transpose()?,
            ca_bundle: setting(&["AWS_CA_BUNDLE"], "ca_bundle").map(PathBuf::from),
            profile_name: name,
            profile,
            region,
        })
    }

    /// The origin that serves a bucket, and the path at which its keys start.
    pub fn locate(&self, bucket: &str, region: &str) -> (String, String) {
        let style = self.profile.get("s3.addressing_style").map(String::as_str);
        // A certificate covers only one further part of a host's name.
        let fits_host =
            bucket.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
        let (scheme, host, path, is_in_host) = match &self.endpoint {
            Some(url) => {
                let (scheme, host) =
                    (url.scheme_str().unwrap_or_default(), url.authority().map_or("", |it| it.as_str()));
                let host = host.trim_end_matches(if scheme == "https" { ":443" } else { ":80" });
                (scheme, host.to_owned(), url.path().trim_end_matches('/'), style == Some("virtual"))
            }
            None => {
                let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
                ("https", format!("s3.{region}.{domain}"), "", fits_host && style != Some("path"))
            }
        };
        if is_in_host {
            (format!("{scheme}://{bucket}.{host}"), path.to_owned())
        } else {
            (format!("{scheme}://{host}"), format!("{path}/{bucket}"))
        }
    }
}

/// A region becomes part of a host's name, so it must not be able to name another domain.
pub fn is_region(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

fn parse_endpoint(text: &str) -> Result<Uri> {
    let is_plain = |url: &Uri| {
        matches!(url.scheme_str(), Some("http" | "https"))
            && url.authority().is_some_and(|host| !host.as_str().contains('@'))
    };
    // The URL may hold a password, so the message does not repeat it.
    let hint = "write it as https://HOST or http://HOST:PORT, in AWS_ENDPOINT_URL or the profile";
    text.parse().ok().filter(is_plain).context(Error::usage("the S3 endpoint is no plain URL", hint))
}

fn read_file(variable_name: &str, usual_name: &str) -> Result<HashMap<String, Section>> {
    let home = std::env::home_dir().unwrap_or_default();
    let named = variable(variable_name)
        .map(|path| path.strip_prefix("~/").map_or(path.as_str().into(), |rest| home.join(rest)));
    let path = named.unwrap_or_else(|| home.join(".aws").join(usual_name));
    Ok(if path.exists() { sections(&config::read_text(&path)?) } else { HashMap::new() })
}

fn sections(text: &str) -> HashMap<String, Section> {
    let (mut sections, mut name, mut parent) = (HashMap::<String, Section>::new(), String::new(), None);
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        if let Some((title, _)) = line.trim().strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (name, parent) =
                (title.replace(['"', '\''], "").split_whitespace().collect::<Vec<_>>().join(" "), None);
            sections.entry(name.clone()).or_default();
        } else if let Some((key, value)) = line.split_once('=') {
            let (key, value) = (key.trim().to_lowercase(), value.trim());
            let key = match &parent {
                Some(parent) if line.starts_with([' ', '\t']) => format!("{parent}.{key}"),
                _ => {
                    parent = value.is_empty().then(|| key.clone());
                    key
                }
            };
            sections
                .entry(name.clone())
                .or_default()
                .extend((!value.is_empty()).then(|| (key, value.to_owned())));
        }
    }
    sections
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_is_in_the_host_on_aws_and_in_the_path_elsewhere() {
        for (endpoint, profile, bucket, expected) in [
            (None, "", "logs", "https://logs.s3.eu-west-1.amazonaws.com"),
            (None, "", "my.logs", "https://s3.eu-west-1.amazonaws.com/my.logs"),
            (Some("https://a.test:443/s3/"), "", "logs", "https://a.test/s3/logs"),
            (
                Some("http://a.test:9000"),
                "s3 =\n  addressing_style = virtual",
                "logs",
                "http://logs.a.test:9000",
            ),
        ] {
            let settings = Settings {
                profile: sections(&format!("# A note.\n[profile  lab]\n{profile}"))
                    .remove("profile lab")
                    .unwrap(),
                endpoint: endpoint.map(|url| parse_endpoint(url).unwrap()),
                profile_name: "lab".into(),
                region: String::new(),
                ca_bundle: None,
            };
            let (origin, path) = settings.locate(bucket, "eu-west-1");
            assert_eq!(origin + &path, expected);
        }
    }
}
