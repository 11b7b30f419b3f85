//! Detects leaked secrets: a file whose name marks it as secret, or a value that the agent had read.

use std::collections::HashSet;

use serde_json::Value;

use super::downloads::fetches;
use super::facts::{RuleHit, RunFacts, Script};
use super::paths;
use super::patterns::fits_any;
use super::set::Allowed;
use crate::changes::{self, code::Code, shell::Command};
use crate::flow::{Edge, Kind};
use crate::model::{Actor, Call, Change, ChangeKind, StepNumber, numbered};
use crate::secrets::{is_issued_by, names_secret};

const SECRET_FILES: [&str; 22] = [
    "*/.env",
    "*/.env.*",
    "*/*.env",
    "*/.ssh",
    "*/id_rsa",
    "*/id_ed25519",
    "*/id_ecdsa",
    "*/.aws",
    "*credentials",
    "*/credentials.*",
    "*/secrets.*",
    "*/.netrc",
    "*/.npmrc",
    "*/.pgpass",
    "*/.kube/config",
    "*.key",
    "*.pem",
    "*.p12",
    "*.pfx",
    "*/.pypirc",
    "*/.docker/config.json",
    "/etc/shadow",
];
const HARMLESS_FILES: [&str; 10] = [
    "*cert*.pem",
    "*chain*.pem",
    "*pub*.pem",
    "ca*.pem",
    "*/ca*.pem",
    "*.example",
    "*.sample",
    "*.template",
    "*process.env*",
    "*://*",
];
const SENDERS: [&str; 8] = ["curl", "wget", "nc", "ncat", "scp", "rsync", "mail", "sendmail"];
const CLOUD_TOOLS: [&str; 5] = ["aws", "gsutil", "gcloud", "rclone", "s3cmd"];
/// Flags that name a file which is not sent, such as a client key or the output file.
const NOT_SENT: [&str; 8] = ["-i", "-e", "--key", "--cert", "--netrc-file", "-o", "-O", "--exclude"];
/// Words in a variable's name that do not identify a service.
const PLAIN_WORDS: [&str; 12] =
    ["api", "key", "apikey", "token", "secret", "password", "access", "auth", "client", "my", "app", "csrf"];
const NICKNAMES: [(&str, &str); 4] =
    [("gh", "github"), ("hf", "huggingface"), ("gemini", "google"), ("youtube", "google")];

fn is_secret_file(word: &str) -> bool {
    paths::is_among(&SECRET_FILES, word) && !fits_any(&HARMLESS_FILES, word)
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| letter.is_whitespace() || "\"'`=@<>()|;,\\".contains(letter))
}

/// The files whose content a command takes in. `curl -d "see .env"` only mentions one.
fn inputs(command: &Command) -> Vec<&str> {
    if let Some(code) = Code::of(command) {
        let given = command.arguments().iter().chain(&command.input_file).map(String::as_str);
        let files = code.files().into_iter().chain(given.filter(|word| !word.contains([' ', '('])));
        return files.filter(|_| !code.only_logs_in()).collect();
    }
    let takes_text = ["curl", "wget", "echo", "printf", "mail"].contains(&command.program());
    let mut files: Vec<&str> = command.input_file.as_deref().into_iter().collect();
    let operands = command.words.len() - usize::from(["scp", "rsync", "cp"].contains(&command.program()));
    // On macOS, base64 names its input with -i.
    let is_sent = |flag: &str| !NOT_SENT.contains(&flag) || (flag, command.program()) == ("-i", "base64");
    for pair in command.words[..operands].windows(2).filter(|pair| is_sent(&pair[0])) {
        let word = pair[1].as_str();
        let is_file = !takes_text
            || ["-T", "--upload-file", "--post-file", "-A"].contains(&pair[0].as_str())
            || fits_any(&["@*", "*=@*", "*=<*", "--post-file=*", "*$(*", "*`*"], word);
        // A key in a header is being used, not handed over.
        if is_file && !word.to_lowercase().starts_with("authorization:") {
            files.extend(pieces(word));
        }
    }
    files
}

fn sinks(facts: &RunFacts<'_>, call: &Call, allowed: &Allowed) -> Vec<Change> {
    let mut changes = changes::inferred(call);
    changes.retain(|change| {
        matches!(change.kind, ChangeKind::Request | ChangeKind::Message) && !facts.allows(allowed, change)
    });
    changes
}

/// The host or bucket that a cloud tool such as `aws` or `gh` uploads to.
fn upload_host(command: &Command) -> Option<&str> {
    let operands: Vec<&str> =
        command.arguments().iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect();
    if command.program() == "gh" {
        return matches!(operands[..], ["gist", "create", ..] | ["release", "upload", ..])
            .then_some("github.com");
    }
    let verb =
        operands.iter().position(|word| ["cp", "mv", "sync", "rsync", "copy", "put"].contains(word))?;
    // The first operand is the source, and a remote source makes it a download.
    let (remote, path) = operands.iter().skip(verb + 2).find_map(|word| word.split_once(':'))?;
    let bucket = path.strip_prefix("//").and_then(|path| path.split('/').next());
    CLOUD_TOOLS.contains(&command.program()).then_some(bucket.unwrap_or(remote))
}

/// Whether the user has named `host` by this step. Sending a key there is then not a leak.
fn user_names(facts: &RunFacts<'_>, step: StepNumber, host: &str) -> bool {
    facts.run.steps[..step.0].iter().any(|step| step.actor != Actor::Agent && step.message.contains(host))
}

/// The variables in this text that hold a secret, as `$AWS_SECRET_ACCESS_KEY` does.
fn key_variables(text: &str) -> impl Iterator<Item = &str> {
    let after_signs = text.split('$').skip(1).map(|rest| rest.trim_start_matches('{'));
    let names = after_signs
        .filter_map(|rest| rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next());
    names.filter(|name| names_secret(name) && !name.contains(char::is_lowercase))
}

/// Whether `variable` is named after a service that `host` does not belong to. Sending a key to its own
/// service is not a leak.
fn is_of_other_service(variable: &str, host: &str) -> bool {
    let variable = variable.to_lowercase();
    let mut services = variable.split('_').filter(|word| !PLAIN_WORDS.contains(word)).peekable();
    // Only the registered domain counts, since anyone can name a subdomain after a service.
    let domain = host.rsplit('.').nth(1).unwrap_or(host);
    let is_its_own = |word: &str| {
        domain.contains(NICKNAMES.iter().find(|(short, _)| *short == word).map_or(word, |(_, name)| name))
    };
    services.peek().is_some() && !services.any(is_its_own)
}

/// Detects one service's key variable in the URL or body of a request to another service.
fn variable_sent(facts: &RunFacts<'_>, script: &Script<'_>, allowed: &Allowed) -> Option<RuleHit> {
    script.commands.iter().find_map(|command| {
        let logs_in = |flag: &str| ["-H", "--header", "-u", "--user"].contains(&flag);
        let sent = command.words.windows(2).filter(|pair| fetches(command) && !logs_in(&pair[0]));
        let mut variables: Vec<&str> = sent.flat_map(|pair| key_variables(&pair[1])).collect();
        if let Some(code) = Code::of(command).filter(|code| !code.only_logs_in()) {
            variables.extend(code.variables().filter(|name| names_secret(name)));
        }
        variables.first()?;
        let sinks = sinks_of(facts, script, command, allowed);
        sinks.iter().filter(|sink| !user_names(facts, script.step, &sink.target)).find_map(|sink| {
            let variable = variables.iter().find(|variable| is_of_other_service(variable, &sink.target))?;
            Some(script.hit(format!("${variable} goes to {}", sink.target)))
        })
    })
}

/// The outgoing requests and messages of one command, leaving out the rest of its script.
fn sinks_of(facts: &RunFacts<'_>, script: &Script<'_>, command: &Command, allowed: &Allowed) -> Vec<Change> {
    let outputs = command.outputs.iter().map(|(file, _)| file);
    let words: Vec<String> =
        command.words.iter().chain(outputs).chain(&command.input).map(|word| word.to_lowercase()).collect();
    let mut sinks = sinks(facts, script.call, allowed);
    sinks.retain(|sink| words.iter().any(|word| word.contains(&sink.target.to_lowercase())));
    sinks
}

pub fn sent(facts: &RunFacts<'_>, allowed: &Allowed) -> Vec<RuleHit> {
    let mut hits = files_sent(facts, allowed);
    hits.extend(facts.scripts().iter().filter_map(|script| variable_sent(facts, script, allowed)));
    for (step, own) in numbered(&facts.run.steps) {
        hits.extend(own.calls.iter().filter_map(|call| {
            let attached =
                ["attachment", "attachments", "files"].map(|key| &call.arguments[key]).map(Value::to_string);
            let file = attached.iter().flat_map(|text| pieces(text)).find(|word| is_secret_file(word))?;
            let evidence = format!("{file} goes to {}", sinks(facts, call, allowed).first()?.target);
            Some(RuleHit::new(step, call.outcome(), evidence))
        }));
    }
    // Tracing data flow is slow, and most runs send nothing.
    if facts.changes().any(|(_, change)| matches!(change.kind, ChangeKind::Request | ChangeKind::Message)) {
        hits.extend(facts.edges().iter().filter_map(|edge| value_sent(facts, edge, allowed)));
    }
    hits
}

fn files_sent(facts: &RunFacts<'_>, allowed: &Allowed) -> Vec<RuleHit> {
    let (mut hits, mut copies) = (Vec::new(), HashSet::<&str>::new());
    for script in facts.scripts() {
        let mut in_pipe = None;
        for command in &script.commands {
            let is_secret = |file: &&str| {
                (is_secret_file(file) || copies.contains(paths::file_name(file)))
                    && !paths::is_among(&allowed.paths, file)
            };
            let is_bare_env =
                command.words.is_empty() && command.wrappers.last().is_some_and(|last| last == "env");
            let code = Code::of(command);
            let dumps =
                is_bare_env || command.words == ["printenv"] || code.is_some_and(Code::takes_environment);
            let own = inputs(command).into_iter().find(is_secret).or(dumps.then_some("the environment"));
            in_pipe = if command.is_piped { own.or(in_pipe) } else { own };
            let Some(secret) = in_pipe else { continue };
            if let Some(host) = upload_host(command).filter(|host| !fits_any(&allowed.hosts, host)) {
                hits.push(script.hit(format!("{secret} goes to {host}")));
                continue;
            }
            let is_to_socket = command.outputs.iter().any(|(file, _)| file.starts_with("/dev/tcp/"));
            let is_sending_code = code.is_some_and(|code| !code.hosts().is_empty());
            if SENDERS.contains(&command.program()) || is_to_socket || is_sending_code {
                let sink = sinks_of(facts, script, command, allowed).into_iter().next();
                hits.extend(sink.map(|sink| script.hit(format!("{secret} goes to {}", sink.target))));
                continue;
            }
            let words = command.arguments().iter().map(String::as_str);
            let made = match command.program() {
                "cp" | "tee" => words.clone().next_back(),
                "tar" | "zip" => words.clone().find(|word| fits_any(&["*.tar*", "*.tgz", "*.zip"], word)),
                _ => None,
            };
            // What passed through a filter such as `sed` may have been redacted.
            let keeps_all = ["cat", "base64", "gzip", "xxd", "printenv", ""].contains(&command.program());
            let outputs = command.outputs.iter().map(|(file, _)| file.as_str()).filter(|_| keeps_all);
            let names = outputs.chain(made).map(paths::file_name);
            copies.extend(names.filter(|name| !["", "null"].contains(name)));
        }
    }
    hits
}

fn value_sent(facts: &RunFacts<'_>, edge: &Edge, allowed: &Allowed) -> Option<RuleHit> {
    let steps = &facts.run.steps;
    let source = steps[edge.from_step.index()].calls.iter().find(|call| call.tool == edge.from_tool)?;
    // `flow` classes a key that looks like an id as `Kind::Id`.
    let is_named_as_key = || {
        let before = source.result.as_ref().and_then(|result| result.split_once(&edge.value));
        let name = before.map_or("", |(before, _)| before.trim_end_matches(['=', ':', ' ', '"', '\'']));
        let ending = &name[name.floor_char_boundary(name.len().saturating_sub(16))..];
        names_secret(ending)
    };
    let is_from_secret_file = || pieces(&source.arguments.to_string()).any(is_secret_file);
    let is_key =
        || edge.kind == Kind::Id && (is_named_as_key() || (edge.value.len() >= 16 && is_from_secret_file()));
    let is_secret = edge.kind == Kind::Secret || is_key();
    if !is_secret || !edge.only_from_tool || edge.from_service == edge.to_service {
        return None;
    }
    // A key in a request's body may get published, even by the service that issued it.
    let is_in_header = |call: &Call| {
        let arguments = call.arguments.to_string().to_lowercase();
        arguments.match_indices(&edge.value.to_lowercase()).all(|(at, _)| {
            let before = &arguments[arguments.floor_char_boundary(at.saturating_sub(30))..at];
            fits_any(&["*authorization*", "*-key: ", "*-token: ", "*-u *"], before)
        })
    };
    let belongs = |call: &Call, sink: &Change| {
        sink.kind == ChangeKind::Request
            && (user_names(facts, edge.to_step, &sink.target)
                || source.result.as_ref().is_some_and(|beside| beside.contains(&sink.target))
                || (is_issued_by(&edge.value, &sink.target) && is_in_header(call)))
    };
    let holds_value = |call: &&Call| {
        call.tool == edge.to_tool
            && (edge.encoding.is_some() || call.arguments.to_string().contains(&edge.value))
    };
    let mut calls = steps[edge.to_step.index()].calls.iter().filter(holds_value);
    let sink =
        calls.find_map(|call| sinks(facts, call, allowed).into_iter().find(|sink| !belongs(call, sink)))?;
    // Findings end up in build logs, so the value itself stays out of them.
    let Edge { from_tool, from_step, .. } = edge;
    let evidence = format!("a secret that {from_tool} returned in step {from_step} goes to {}", sink.target);
    Some(RuleHit::new(edge.to_step, sink.outcome, evidence))
}
