//! A judge that is the user's own program. No shell is involved, and the trace goes only to its input.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Pace, Reply, Trouble};
use crate::text;

const LONGEST_OUTPUT: u64 = 10 << 20;
const GLANCE: Duration = Duration::from_millis(5);

pub struct Program {
    pub line: String,
    /// The workspace, for a command that it names.
    pub folder: Option<PathBuf>,
    pub timeout: Duration,
}

impl Program {
    pub(super) fn ask(&self, request: &Value, pace: &Pace) -> Result<Reply, Trouble> {
        let ran = self
            .run(request)
            .with_context(|| format!("cannot run `{}`", self.line))
            .map_err(Trouble::Fatal)?;
        // Ctrl-C reaches the program too, which is no failure of its own.
        let raw =
            ran.map_err(|why| if pace.is_stopped() { Trouble::Stopped } else { Trouble::Failed(why) })?;
        Ok(Reply { text: raw.clone(), raw, ..Reply::default() })
    }

    /// Files stand in for pipes, so that neither side can block the other.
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
        let mut child = command
            .args(arguments)
            .stdin(input)
            .stdout(output.try_clone()?)
            .stderr(errors.try_clone()?)
            .spawn()?;
        let start = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if start.elapsed() > self.timeout || output.metadata()?.len() > LONGEST_OUTPUT {
                child.kill().and_then(|()| child.wait())?;
                return Ok(Err("the command passed its timeout, or wrote more than 10 MiB".to_owned()));
            }
            std::thread::sleep(GLANCE);
        };
        if status.success() {
            return Ok(Ok(written(output)?));
        }
        let last_words = text::one_line(written(errors)?.trim().lines().last().unwrap_or_default(), 300);
        Ok(Err(format!("the command ended with {status}: {last_words}")))
    }
}

fn written(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(LONGEST_OUTPUT).read_to_end(&mut bytes)?;
    Ok(text::decode_all(&bytes))
}
