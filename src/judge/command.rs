//! Runs the user's own program as a judge. No shell is involved, and the trace goes only to its input.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Pace;
use super::pace::Bill;
use super::reply::{CallError, Reply};
use super::wire::Request;
use crate::model::{Hash64, RunId};
use crate::text::{self, Encoding};

const LONGEST_OUTPUT: u64 = 10 << 20;
const SCRIPT_ENDINGS: [&str; 8] = [".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".pl", ".R"];
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub struct Program {
    pub line: String,
    /// The folder to run in: the workspace, if the command comes from its settings.
    pub folder: Option<PathBuf>,
    pub timeout: Duration,
}

impl Program {
    /// Hashes the scripts in the command line. Other files may be logs, which change at every call.
    pub(super) fn script_hash(&self) -> Option<Hash64> {
        let script = |(at, word): (usize, &String)| {
            let path = self.folder.clone().unwrap_or_default().join(word);
            let is_named_so = SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending));
            let file = ((is_named_so || at == 0) && path.is_file()).then(|| File::open(path))?.ok()?;
            let bytes = written(file).ok()?;
            let code = String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').replace("\r\n", "\n");
            (is_named_so || code.starts_with("#!")).then(|| Hash64::of_bytes(code.as_bytes()))
        };
        shell_words::split(&self.line).ok()?.iter().enumerate().filter_map(script).reduce(Hash64::and)
    }

    pub(super) fn ask(
        &self,
        run: Option<RunId>,
        request: &Request<'_>,
        pace: &Pace,
    ) -> Result<Reply, CallError> {
        let image = |(caption, data): &(String, String)| json!({"caption": caption, "jpeg_base64": data});
        let mut input = json!({
            "run": run, "model": request.model, "system": request.instructions, "prompt": request.prompt,
            "schema": request.schema, "images": Value::from_iter(request.images.iter().map(image)),
        });
        for (name, value) in request.extras.named() {
            input[name] = value;
        }
        let most = request.tokens + request.max_tokens;
        let reserved = pace.reserve(most..=most).ok_or(CallError::Stopped)?;
        let reply =
            match self.run(&input).with_context(|| format!("cannot run `{}` (check --command)", self.line)) {
                Ok(Ok(raw)) => Ok(Reply { text: raw.clone(), raw, ..Reply::default() }),
                // Ctrl-C also kills the program, and that must not count as a failed call.
                Ok(Err(_)) if pace.is_stopped() => Err(CallError::Stopped),
                Ok(Err(why)) => Err(CallError::Failed(why)),
                Err(error) => Err(CallError::Fatal(error)),
            };
        let bill = match &reply {
            Ok(reply) => Bill::For { reply, sent: request.tokens },
            Err(CallError::Fatal(_)) => Bill::Nothing,
            // The program may have called a model before it failed.
            Err(_) => Bill::Unknown,
        };
        pace.settle(reserved, bill);
        reply
    }

    /// Uses temporary files instead of pipes, so that neither process can block the other.
    fn run(&self, request: &Value) -> Result<Result<String, String>> {
        let words = shell_words::split(&self.line)?;
        let (program, arguments) = words.split_first().context("the command is empty")?;
        let (mut input, output, errors) =
            (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        input.write_all(format!("{request}\n").as_bytes())?;
        input.rewind()?;
        let mut command = Command::new(program);
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        command.args(arguments).stdin(input).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let mut child = command.spawn()?;
        let start = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            let is_late = start.elapsed() > self.timeout;
            if is_late || output.metadata()?.len() > LONGEST_OUTPUT {
                child.kill().and_then(|()| child.wait())?;
                return Ok(Err(if is_late {
                    format!("the command took over {} s; see --timeout", self.timeout.as_secs())
                } else {
                    let mebibytes = LONGEST_OUTPUT >> 20;
                    format!("the command wrote over {mebibytes} MiB; it should write one JSON object")
                }));
            }
            std::thread::sleep(POLL_INTERVAL);
        };
        if status.success() {
            let reply = Encoding::UTF_8.decode(&written(output)?);
            return Ok(reply.map_err(|_| "the command wrote bytes that are not UTF-8".to_owned()));
        }
        let errors = written(errors)?;
        let last_line =
            text::one_line(String::from_utf8_lossy(&errors).trim().lines().last().unwrap_or_default(), 300);
        Ok(Err(format!("the command ended with {status}: {last_line}")))
    }
}

fn written(mut file: File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(LONGEST_OUTPUT).read_to_end(&mut bytes)?;
    Ok(bytes)
}
