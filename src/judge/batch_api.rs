//! Speaks to the Batch APIs of OpenAI and Anthropic: starts a batch, asks how it stands, and reads its results.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use ureq::http::{HeaderMap, Method};

use super::Pace;
use super::client::{Client, JSON, Setback};
use super::complaint::Complaint;
use super::reply::{CallError, Reply};
use super::wire;
use crate::config::Api;
use crate::model::Hash64;
use crate::text;

const CHAT_PATH: &str = "/v1/chat/completions";
/// How far this machine's clock may be ahead of the provider's.
const CLOCK_SECONDS: i64 = 600;

pub enum Standing {
    Running {
        done: usize,
    },
    /// The paths of its results.
    Ended(Vec<String>),
    /// None of it was run or billed.
    Rejected {
        why: String,
        is_too_large: bool,
    },
}

/// The result of one call in a batch.
type Outcome = Result<Reply, Box<Setback>>;

pub struct BatchApi<'a> {
    pub client: &'a Client,
    pub pace: &'a Pace,
}

impl BatchApi<'_> {
    fn api(&self) -> Api {
        self.client.endpoint.api
    }

    fn path(&self) -> &'static str {
        if self.api() == Api::Openai { "/batches" } else { "/messages/batches" }
    }

    /// Tries until `attempt` succeeds, or the retries are used up.
    pub fn retried<T>(&self, mut attempt: impl FnMut() -> Result<T, Box<Setback>>) -> Result<T, CallError> {
        let (mut tries, mut wait) = (0, Duration::ZERO);
        while self.pace.wait(wait) {
            match attempt() {
                Ok(done) => return Ok(done),
                Err(setback) => wait = self.client.back_off(*setback, &mut tries, self.pace)?,
            }
        }
        Err(CallError::Stopped)
    }

    pub fn line(&self, id: &str, body: &Value) -> String {
        match self.api() {
            Api::Openai => json!({"custom_id": id, "method": "POST", "url": CHAT_PATH, "body": body}),
            Api::Anthropic => json!({"custom_id": id, "params": body}),
        }
        .to_string()
    }

    /// OpenAI takes the requests as a file, which costs nothing until a batch names it.
    pub fn upload(&self, lines: &[String]) -> Result<Option<String>, CallError> {
        if self.api() == Api::Anthropic {
            return Ok(None);
        }
        let lines = lines.join("\n");
        let boundary = Hash64::of_bytes(lines.as_bytes());
        let field = format!("--{boundary}\r\nContent-Disposition: form-data; name=");
        let form = format!(
            "{field}\"purpose\"\r\n\r\nbatch\r\n{field}\"file\"; filename=\"stepsight.jsonl\"\r\n\
             Content-Type: application/jsonl\r\n\r\n{lines}\n\r\n--{boundary}--\r\n"
        );
        let kind = format!("multipart/form-data; boundary={boundary}");
        self.retried(|| id_in(&self.client.fetch(Method::POST, "/files", Some((&kind, form.as_bytes())))?.0))
            .map(Some)
    }

    /// The file holds traces, so it does not stay. If this fails, OpenAI deletes it after 30 days.
    pub fn delete(&self, file: &str) {
        drop(self.client.send(Method::DELETE, &format!("/files/{file}"), None));
    }

    pub fn start(&self, lines: &[String], file: Option<&str>) -> Result<String, Box<Setback>> {
        let body = match file {
            Some(file) => {
                json!({"input_file_id": file, "endpoint": CHAT_PATH, "completion_window": "24h"}).to_string()
            }
            None => format!("{{\"requests\":[{}]}}", lines.join(",")),
        };
        id_in(&self.client.fetch(Method::POST, self.path(), Some((JSON, body.as_bytes())))?.0)
    }

    /// Looks for a batch whose start was never confirmed. Anthropic's have no name, so the size and the time
    /// must do. Should that be another's batch, its results fit no call here, and are passed over.
    pub fn find(
        &self,
        file: Option<&str>,
        calls: usize,
        since: Timestamp,
        is_known: &dyn Fn(&str) -> bool,
    ) -> Result<Option<String>, Box<Setback>> {
        let after = if self.api() == Api::Openai { "after" } else { "after_id" };
        let mut path = format!("{}?limit=100", self.path());
        loop {
            let page = self.client.fetch(Method::GET, &path, None)?.0;
            let batches = page["data"].as_array().map_or(&[][..], Vec::as_slice);
            for batch in batches {
                let created = &batch["created_at"];
                let second = created
                    .as_i64()
                    .or_else(|| Some(created.as_str()?.parse::<Timestamp>().ok()?.as_second()));
                if second.is_none_or(|second| second < since.as_second() - CLOCK_SECONDS) {
                    return Ok(None);
                }
                let size = count(batch, &["processing", "succeeded", "errored", "canceled", "expired"]);
                let id = id_in(batch)?;
                if file.map_or(size == calls, |file| batch["input_file_id"] == file) && !is_known(&id) {
                    return Ok(Some(id));
                }
            }
            let Some(last) = batches.last().filter(|_| page["has_more"] == true) else { return Ok(None) };
            path = format!("{}?limit=100&{after}={}", self.path(), id_in(last)?);
        }
    }

    pub fn standing(&self, id: &str) -> Result<Standing, CallError> {
        let path = format!("{}/{id}", self.path());
        let batch = self.retried(|| self.client.fetch(Method::GET, &path, None))?.0;
        Ok(match batch["status"].as_str().or(batch["processing_status"].as_str()) {
            // The key goes to this host alone, so `results_url` is not followed.
            Some("ended") => Standing::Ended(vec![format!("{path}/results")]),
            Some("completed" | "expired" | "cancelled") => {
                let files =
                    ["output_file_id", "error_file_id"].into_iter().filter_map(|key| batch[key].as_str());
                Standing::Ended(files.map(|file| format!("/files/{file}/content")).collect())
            }
            Some("failed") => {
                let error = &batch["errors"]["data"][0];
                let why = text::one_line(error["message"].as_str().unwrap_or("it gives no reason"), 300);
                Standing::Rejected { why, is_too_large: error["code"] == "token_limit_exceeded" }
            }
            Some(_) => {
                Standing::Running { done: count(&batch, &["completed", "failed", "succeeded", "errored"]) }
            }
            None => return Err(CallError::Failed("the answer about a batch has no status".into())),
        })
    }

    /// Hands over each result with its call's id. After a broken download, some come a second time.
    pub fn results(
        &self,
        path: &str,
        take: &mut dyn FnMut(&str, Outcome) -> anyhow::Result<()>,
    ) -> Result<(), CallError> {
        self.retried(|| {
            let reader = BufReader::new(self.client.send(Method::GET, path, None)?.into_body().into_reader());
            for line in reader.split(b'\n') {
                let line = self.client.text(&line.map_err(|error| self.client.of_transport(&error.into()))?);
                if line.trim().is_empty() {
                    continue;
                }
                let unreadable =
                    |_| Setback::of(CallError::Failed("a batch's results are not JSON".into()), true);
                let line: Value = serde_json::from_str(&line).map_err(unreadable)?;
                take(line["custom_id"].as_str().unwrap_or_default(), self.outcome(&line))
                    .map_err(|error| Setback::of(CallError::Fatal(error), false))?;
            }
            Ok(())
        })
    }

    fn outcome(&self, line: &Value) -> Outcome {
        let unrun = |why: &str, may_pass| Err(Box::new(Setback::of(CallError::Failed(why.into()), may_pass)));
        let (result, response) = (&line["result"], &line["response"]);
        let (status, body) = match result["type"].as_str().or(line["error"]["code"].as_str()) {
            Some("expired" | "batch_expired") => {
                return unrun("the batch expired before this call was made", true);
            }
            Some("canceled" | "batch_cancelled") => return unrun("the batch was cancelled", false),
            Some("succeeded") => (200, &result["message"]),
            Some("errored") => (status_of(&result["error"]["error"]["type"]), &result["error"]),
            Some("request_timeout") => (408, line),
            _ if response.is_null() => (400, line),
            _ => (
                response["status_code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(500),
                &response["body"],
            ),
        };
        if status == 200 && Complaint::within(body).is_none() {
            return Ok(wire::reply(self.api(), body, body.to_string()));
        }
        Err(self.client.of_answer(status, &HeaderMap::new(), body.to_string()))
    }
}

/// The status that one of Anthropic's errors has outside a batch.
fn status_of(kind: &Value) -> u16 {
    match kind.as_str().unwrap_or_default() {
        "invalid_request_error" => 400,
        "authentication_error" => 401,
        "billing_error" => 402,
        "permission_error" => 403,
        "not_found_error" => 404,
        "rate_limit_error" => 429,
        _ => 500,
    }
}

fn count(batch: &Value, kinds: &[&str]) -> usize {
    let counts = kinds.iter().filter_map(|kind| batch["request_counts"][kind].as_u64()?.try_into().ok());
    counts.fold(0, usize::saturating_add)
}

fn id_in(answer: &Value) -> Result<String, Box<Setback>> {
    let missing = || Setback::of(CallError::Failed("the server's answer holds no id".into()), false);
    Ok(answer["id"].as_str().ok_or_else(missing)?.to_owned())
}
