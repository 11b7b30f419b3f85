//! Both providers' Batch APIs, on the scripted server.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::server::{Request, Response, Server, error};

#[derive(Default)]
pub struct State {
    /// The requests of each batch.
    pub batches: Vec<Vec<Value>>,
    /// While this is set, no batch ends.
    pub is_held: bool,
    /// The answer to this many starts is lost, though the batch is made.
    pub lost_answers: usize,
    /// OpenAI turns down a batch with more calls than this.
    pub queue_limit: Option<usize>,
    pub deleted_files: usize,
    files: Vec<Vec<Value>>,
    file_of_batch: Vec<Value>,
}

pub struct BatchServer {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

/// It gets the numbers of the batch and of the call in it, and the request. `None` lets the call expire.
type Script = dyn Fn(usize, usize, &Value) -> Option<Response> + Send + Sync;

impl BatchServer {
    pub fn start(script: impl Fn(usize, usize, &Value) -> Option<Response> + Send + Sync + 'static) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        Self {
            server: Server::start(move |_, request| shared.lock().unwrap().answer(request, &script)),
            state,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.state().batches.iter().map(Vec::len).collect()
    }
}

impl State {
    fn answer(&mut self, request: &Request, script: &Script) -> Response {
        let mut words = request.head.split([' ', '?']);
        let (method, path) = (words.next().unwrap(), words.next().unwrap());
        let is_claude = path.starts_with("/v1/messages");
        let parts: Vec<&str> =
            path.trim_start_matches("/v1/").trim_start_matches("messages/").split('/').collect();
        let number = |id: &str| id.rsplit('_').next().unwrap().parse::<usize>().unwrap();
        let body = match (method, &parts[..]) {
            ("post", ["files"]) => {
                assert!(request.head.contains("multipart/form-data; boundary="));
                assert!(
                    request.raw.contains("name=\"purpose\"\r\n\r\nbatch\r\n")
                        && request.raw.contains(".jsonl\"")
                );
                let lines = request.raw.lines().filter(|line| line.starts_with('{'));
                self.files.push(lines.map(|line| serde_json::from_str(line).unwrap()).collect());
                json!({"id": format!("file_{}", self.files.len() - 1)})
            }
            ("delete", ["files", _]) => {
                self.deleted_files += 1;
                json!({"deleted": true})
            }
            ("post", ["batches"]) => {
                let file = &request.body["input_file_id"];
                let calls = file.as_str().map(|file| self.files[number(file)].clone());
                let calls = calls.unwrap_or_else(|| request.body["requests"].as_array().unwrap().clone());
                assert!(is_claude || request.body["completion_window"] == "24h");
                for call in &calls {
                    let id = call["custom_id"].as_str().unwrap();
                    assert!(
                        id.len() <= 64
                            && id.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
                    );
                    assert!(is_claude || call["url"] == request.body["endpoint"]);
                }
                self.batches.push(calls);
                self.file_of_batch.push(file.clone());
                if self.lost_answers > 0 {
                    self.lost_answers -= 1;
                    return error(0, "");
                }
                self.batch(self.batches.len() - 1, is_claude)
            }
            ("get", ["batches"]) => {
                let newest_first = (0..self.batches.len()).rev().map(|at| self.batch(at, is_claude));
                json!({"data": newest_first.collect::<Vec<_>>(), "has_more": false})
            }
            ("get", ["batches", id]) => self.batch(number(id), is_claude),
            ("get", ["batches", id, "results"] | ["files", id, "content"]) => {
                let calls = self.batches[number(id)].iter().enumerate().rev();
                let lines = calls.filter_map(|(at, call)| {
                    let response = script(number(id), at, call.get("params").unwrap_or(&call["body"]));
                    let is_good = matches!(response, Some((200, ..)));
                    let line = result(&call["custom_id"], response, is_claude);
                    (is_claude || is_good == id.starts_with("output")).then(|| format!("{line}\n"))
                });
                lines.collect::<String>().into()
            }
            _ => return error(404, "only batches are served here"),
        };
        (200, "", body)
    }

    fn batch(&self, at: usize, is_claude: bool) -> Value {
        let (id, size, now) = (format!("batch_{at}"), self.batches[at].len(), jiff::Timestamp::now());
        if is_claude {
            let status = if self.is_held { "in_progress" } else { "ended" };
            let counts = json!({if self.is_held { "processing" } else { "succeeded" }: size});
            return json!({"id": id, "processing_status": status, "created_at": now.to_string(), "request_counts": counts});
        }
        let mut batch = json!({
            "id": id, "status": "in_progress", "created_at": now.as_second(), "input_file_id": self.file_of_batch[at],
            "request_counts": {"total": size, "completed": 0, "failed": 0},
        });
        if self.queue_limit.is_some_and(|limit| size > limit) {
            batch["status"] = "failed".into();
            batch["errors"] = json!({"data": [{"code": "token_limit_exceeded", "message": "Enqueued token limit reached"}]});
        } else if !self.is_held {
            batch["status"] = "completed".into();
            (batch["output_file_id"], batch["error_file_id"]) =
                (format!("output_{at}").into(), format!("errors_{at}").into());
        }
        batch
    }
}

fn result(id: &Value, response: Option<Response>, is_claude: bool) -> Value {
    match (is_claude, response) {
        (true, None) => json!({"custom_id": id, "result": {"type": "expired"}}),
        (true, Some((200, _, body))) => {
            json!({"custom_id": id, "result": {"type": "succeeded", "message": body}})
        }
        (true, Some((status, _, mut body))) => {
            body["error"]["type"] = if status == 400 { "invalid_request_error" } else { "api_error" }.into();
            json!({"custom_id": id, "result": {"type": "errored", "error": body}})
        }
        (false, None) => json!({"custom_id": id, "response": null, "error": {"code": "batch_expired"}}),
        (false, Some((status, _, body))) => {
            json!({"custom_id": id, "response": {"status_code": status, "body": body}, "error": null})
        }
    }
}
