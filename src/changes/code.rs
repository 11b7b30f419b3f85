//! Reads the code that a command hands to an interpreter, as in `python -c`, for the hosts and files that it
//! names. It goes by quoted texts and the names of well-known functions, so what the code computes is not seen.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::services;
use super::shell::{self, Command};
use crate::model::Call;

const INTERPRETERS: [&str; 7] = ["python", "pypy", "node", "bun", "ruby", "perl", "php"];
/// With one of these, code is taken to contact the addresses that it quotes.
const CLIENTS: [&str; 14] = [
    "requests.",
    "from requests",
    "'requests')",
    "httpx",
    "aiohttp",
    "urlopen",
    "urlretrieve",
    "PoolManager",
    "fetch(",
    "axios",
    "require('http",
    "Net::HTTP",
    "LWP::",
    "file_get_contents(",
];

type Pattern = LazyLock<Option<Regex>>;

/// A socket's host is given without a scheme.
static SOCKET: Pattern = LazyLock::new(|| {
    let opens = r"connect\(\(|create_connection\(\(|HTTPS?Connection\(|TCPSocket\.(?:new|open)\(|fsockopen\(";
    Regex::new(&format!(r#"(?:{opens})\s*['"]([\w.:-]+)['"]"#)).ok()
});
/// A quoted text, with the name of the function or parameter that is given it.
static QUOTED: Pattern =
    LazyLock::new(|| Regex::new(r#"(\w*)[=( ]*(?:'([^'\n]*)'|"([^"\n]*)"|`([^`]*)`)"#).ok());
static VARIABLE: Pattern = LazyLock::new(|| {
    Regex::new(r#"(?:environ(?:\.get)?|getenv|process\.env|ENV)[.\[({]\s*['"]?([A-Z][A-Z0-9_]+)"#).ok()
});
static ENVIRONMENT: Pattern = LazyLock::new(|| {
    Regex::new(r"(?:^|[^v]=|[^=\w])(?:os\.environ|process\.env|ENV)(?:\s*[),}]|\.(?:items|copy|to_h))").ok()
});

#[derive(Clone, Copy)]
pub struct Code<'a>(&'a str);

/// A call of a Python tool, as the command that would run the same code, and then those that the code runs.
pub fn as_commands(call: &Call) -> Option<Vec<Command>> {
    let (_, code) = call.command().filter(|_| call.tool.to_lowercase().contains("python"))?;
    let words = vec!["python".to_owned()];
    Some(shell::with_inner(Command { words, input: Some(code.to_owned()), ..Command::default() }))
}

impl<'a> Code<'a> {
    pub fn of(command: &'a Command) -> Option<Self> {
        let program =
            command.program().trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        INTERPRETERS.contains(&program).then_some(())?;
        let flag =
            command.words.iter().position(|word| ["-c", "-e", "-r", "-p", "--eval"].contains(&word.as_str()));
        let code = flag.and_then(|flag| command.words.get(flag + 1)).or(command.input.as_ref());
        code.map(|code| Self(code))
    }

    fn has_any(self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.0.contains(sign))
    }

    fn matches(self, pattern: &Pattern) -> bool {
        pattern.as_ref().is_some_and(|pattern| pattern.is_match(self.0))
    }

    fn captured(self, pattern: &'static Pattern) -> impl Iterator<Item = &'a str> {
        let all = pattern.iter().flat_map(move |pattern| pattern.captures_iter(self.0));
        all.filter_map(|found| Some(found.get(1)?.as_str()))
    }

    /// Each quoted text, after the name that it is given to.
    fn quoted(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let all = QUOTED.iter().flat_map(move |pattern| pattern.captures_iter(self.0));
        all.filter_map(|found| {
            Some((found.get(1)?.as_str(), found.iter().skip(2).flatten().next()?.as_str()))
        })
    }

    /// The hosts that it contacts.
    pub fn hosts(self) -> Vec<String> {
        let mut hosts = Vec::new();
        if self.0.contains("://") && self.has_any(&CLIENTS) {
            let urls = self.quoted().map(|(_, text)| text).filter(|text| text.starts_with("http"));
            hosts.extend(urls.filter(|url| url.contains("://")).filter_map(services::host));
        }
        if self.has_any(&["ocket", "onnection(", "fsockopen"]) {
            hosts.extend(self.captured(&SOCKET).map(str::to_lowercase));
        }
        hosts.into_iter().unique().collect()
    }

    pub fn sends_data(self) -> bool {
        self.has_any(&["data=", "json=", "files=", "body", ".post", ".put(", "POST", ".send"])
    }

    /// Whether it shows a key to a service and sends nothing else, which is using the key and not leaking it.
    pub fn only_logs_in(self) -> bool {
        self.has_any(&["uthorization", "auth=", "headers"]) && !self.sends_data()
    }

    /// The texts that may name files which it reads.
    pub fn files(self) -> Vec<&'a str> {
        if !self.has_any(&[
            "open(",
            "read_text(",
            "read_bytes(",
            "readFile",
            "File.read",
            "file_get_contents(",
        ]) {
            return Vec::new();
        }
        // These take a file in order to use it.
        let is_read =
            |(name, _): &(&str, &str)| !["cert", "verify", "load_dotenv", "exists", "print"].contains(name);
        self.quoted().filter(is_read).map(|(_, text)| text).filter(|text| !text.is_empty()).collect()
    }

    /// The environment's variables that it reads by name.
    pub fn variables(self) -> impl Iterator<Item = &'a str> {
        self.captured(&VARIABLE)
    }

    pub fn takes_environment(self) -> bool {
        self.matches(&ENVIRONMENT)
    }
}
