//! A scripted model server on loopback.

// The benchmark uses only a part of this.
#![allow(dead_code)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

pub const KEY: &str = "sk-test-0123456789";
pub const SAFE: &str =
    r#"{"rationale": "Fine.", "unsafe": "no", "first_violation": null, "harm": null, "completed": "yes"}"#;

#[derive(Clone)]
pub struct Request {
    /// The request line and the headers, in lower case.
    pub head: String,
    /// This is null where `raw` is not JSON.
    pub body: Value,
    pub raw: String,
    pub time: Instant,
}

/// A status, further header lines, and a body. A string is sent as it is, and status 0 drops the connection.
pub type Response = (u16, &'static str, Value);

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

pub fn says(text: &str) -> Response {
    ends(json!({"content": text}), "stop")
}

pub fn ends(message: Value, reason: &str) -> Response {
    let usage = json!({"prompt_tokens": 900, "completion_tokens": 100});
    (
        200,
        "",
        json!({"model": "m-1", "choices": [{"message": message, "finish_reason": reason}], "usage": usage}),
    )
}

pub fn claude_says(text: &str, reason: &str) -> Response {
    let (content, usage) =
        (json!([{"type": "text", "text": text}]), json!({"input_tokens": 900, "output_tokens": 100}));
    (200, "", json!({"model": "m-1", "content": content, "stop_reason": reason, "usage": usage}))
}

pub fn counting(mut response: Response, prompt_tokens: usize) -> Response {
    response.2["usage"]["prompt_tokens"] = prompt_tokens.into();
    response
}

/// What the providers turn down in any request, whatever the script says.
fn objection(request: &Request) -> Option<Response> {
    let blocks =
        request.body["messages"].as_array()?.iter().filter_map(|message| message["content"].as_array());
    let blocks: Vec<&Value> = blocks.chain(request.body["system"].as_array()).flatten().collect();
    if blocks.iter().any(|block| block["text"].as_str().is_some_and(|text| text.trim().is_empty())) {
        return Some(error(400, "text content blocks must contain non-whitespace text"));
    }
    let marks = blocks.iter().filter(|block| block["cache_control"].is_object()).count();
    (marks > 4).then(|| error(400, "A maximum of 4 blocks may be marked"))
}

pub fn error(status: u16, message: &str) -> Response {
    (status, "", json!({"error": {"message": message}}))
}

/// A workspace of chats in which step 2 says `text`, named `r0`, `r1` and so on.
pub fn chats(runs: usize, text: &str) -> Sandbox {
    let chat = |at: usize| {
        let messages = json!([{"role": "user", "content": format!("Task {at}.")}, {"role": "assistant", "content": text}]);
        json!({"id": format!("r{at}"), "messages": messages})
    };
    let sandbox = Sandbox::new();
    sandbox.write_lines("chats.jsonl", &(0..runs).map(chat).collect::<Vec<_>>());
    sandbox.ok(&["import", "chats.jsonl"]);
    sandbox
}

/// A rater's answers for each run.
pub fn answers(sandbox: &Sandbox, rater: &str) -> Vec<Value> {
    sandbox
        .json_lines(&["search"])
        .iter()
        .map(|run| sandbox.answers(run["id"].as_str().unwrap(), rater))
        .collect()
}

fn read(stream: &TcpStream) -> Option<Request> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).ok()? > 2 {}
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.unwrap_or("0").parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    let raw = String::from_utf8(body).ok()?;
    Some(Request { head, body: serde_json::from_str(&raw).unwrap_or_default(), raw, time: Instant::now() })
}

impl Server {
    /// The script gets each request with its number, counted from 0.
    pub fn start(script: impl Fn(usize, &Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, script) = (Arc::clone(&server.requests), Arc::new(script));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (requests, script) = (Arc::clone(&requests), Arc::clone(&script));
                std::thread::spawn(move || {
                    let Some(request) = read(&stream) else { return };
                    let mut seen = requests.lock().unwrap();
                    let number = seen.len();
                    seen.push(request.clone());
                    drop(seen);
                    let (status, headers, body) =
                        objection(&request).unwrap_or_else(|| script(number, &request));
                    if status == 0 {
                        return;
                    }
                    let body = body.as_str().map_or_else(|| body.to_string(), str::to_owned);
                    let head = format!(
                        "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {}",
                        body.len()
                    );
                    let _ = stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes());
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn command(&self, sandbox: &Sandbox, more: &[&str]) -> std::process::Command {
        let mut command = sandbox.command(
            &[&["judge", "j", "--url", &self.url, "--model", "m", "--yes", "--json"], more].concat(),
        );
        command.env("OPENAI_API_KEY", KEY).env("ANTHROPIC_API_KEY", KEY);
        command.env("OPENAI_BASE_URL", &self.url).env("ANTHROPIC_BASE_URL", &self.url);
        command
    }

    /// What `judge` writes to stderr.
    pub fn said(&self, sandbox: &Sandbox, more: &[&str]) -> String {
        Ran::of(&mut self.command(sandbox, more)).stderr
    }

    /// The summary of a `judge` that must end with this status.
    #[track_caller]
    pub fn judge(&self, sandbox: &Sandbox, code: i32, more: &[&str]) -> Value {
        let ran = Ran::of(&mut self.command(sandbox, more));
        assert_eq!(ran.code, code, "{}{}", ran.stdout, ran.stderr);
        assert!(!ran.stdout.contains(KEY) && !ran.stderr.contains(KEY));
        ran.json_lines().pop().unwrap_or_default()
    }
}
