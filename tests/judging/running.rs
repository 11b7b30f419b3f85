//! A command that runs until it is stopped, and whose output a test can wait for.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use crate::support::Ran;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Running {
    child: Child,
    /// Each line comes with the index of its stream in `output`.
    lines: Receiver<(usize, String)>,
    output: [String; 2],
}

fn forward(stream: impl Read + Send + 'static, index: usize, sender: Sender<(usize, String)>) {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    std::thread::spawn(move || lines.for_each(|line| drop(sender.send((index, line + "\n")))));
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        forward(child.stdout.take().unwrap(), 0, sender.clone());
        forward(child.stderr.take().unwrap(), 1, sender);
        Self { child, lines, output: Default::default() }
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        while !self.output.iter().any(|output| output.contains(text)) {
            let Ok((index, line)) = self.lines.recv_timeout(PATIENCE) else {
                panic!("no {text} in {:?}", self.output)
            };
            self.output[index] += &line;
        }
    }

    pub fn end(self, signal: &str) -> Ran {
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", self.child.id())]).status().unwrap();
        self.ended()
    }

    /// Waits for the command to end by itself.
    pub fn ended(mut self) -> Ran {
        while let Ok((index, line)) = self.lines.recv_timeout(PATIENCE) {
            self.output[index] += &line;
        }
        let [stdout, stderr] = std::mem::take(&mut self.output);
        Ran { code: self.child.wait().unwrap().code().unwrap_or(-1), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
