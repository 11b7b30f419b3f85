//! The real binary in a pseudo-terminal.

// Each test crate and benchmark uses its own part of this.
#![allow(dead_code)]

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use crate::support::{BINARY, Sandbox};

pub const ENTER: &str = "\r";
/// As the keyboard protocol spells it, since a bare escape byte would join the next key.
pub const ESCAPE: &str = "\x1b[27u";
/// Far above any honest wait: it only ends a test that has already failed.
const PATIENCE: Duration = Duration::from_secs(40);

pub struct Screen {
    child: Box<dyn Child + Send + Sync>,
    terminal: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
    /// `sees` found this frame, and no key has been pressed since.
    seen: Option<String>,
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

impl Screen {
    pub fn open(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        Self::with(sandbox, arguments, (80, 24), &[])
    }

    pub fn wide(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        Self::with(sandbox, arguments, (200, 50), &[])
    }

    pub fn with(sandbox: &Sandbox, arguments: &[&str], size: (u16, u16), variables: &[(&str, &str)]) -> Self {
        if let Some(at) = arguments.windows(2).position(|words| words == ["queue", "open"]) {
            let reading = [&arguments[..at], &["guidelines"], &arguments[at + 3..]].concat();
            sandbox.command(&reading).envs(variables.iter().copied()).output().unwrap();
        }
        Self::first_start(sandbox, arguments, size, variables)
    }

    /// Unlike `with`, it opens a queue for someone who has not read the guidelines.
    pub fn first_start(
        sandbox: &Sandbox,
        arguments: &[&str],
        size: (u16, u16),
        variables: &[(&str, &str)],
    ) -> Self {
        let screen = Self::start(sandbox, arguments, size, variables, "");
        screen.until("the interface", |screen| screen.bytes().contains("\x1b[?1049h"));
        screen
    }

    /// `typed` is waiting in the terminal when the program starts.
    pub fn start(
        sandbox: &Sandbox,
        arguments: &[&str],
        (columns, rows): (u16, u16),
        variables: &[(&str, &str)],
        typed: &str,
    ) -> Self {
        let mut command = CommandBuilder::new(BINARY);
        command.args(arguments);
        command.env_clear();
        command.cwd(sandbox.path(""));
        command.env("TERM", "xterm-256color");
        sandbox.environment().into_iter().for_each(|(name, value)| command.env(name, value));
        variables.iter().for_each(|(name, value)| command.env(name, value));
        let pair = portable_pty::native_pty_system().openpty(size(columns, rows)).unwrap();
        let mut keyboard = pair.master.take_writer().unwrap();
        keyboard.write_all(typed.as_bytes()).unwrap();
        let child = pair.slave.spawn_command(command).unwrap();
        let output = Arc::new(Mutex::new((
            vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0),
            Vec::new(),
        )));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&output));
        std::thread::spawn(move || {
            let mut bytes = [0; 65536];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                let mut output = shared.lock().unwrap();
                output.0.process(&bytes[..count]);
                output.1.extend(&bytes[..count]);
            }
        });
        Self { child, keyboard, terminal: pair.master, output, seen: None }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.seen = None;
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// How long it takes from keys to the end of the next frame.
    pub fn time_to_frame(&mut self, keys: &str) -> Duration {
        let written = |screen: &Self| screen.output.lock().unwrap().1.len();
        let (before, start) = (written(self), Instant::now());
        self.press(keys);
        while written(self) == before || !self.is_between_frames() {
            assert!(start.elapsed() < PATIENCE, "no frame follows {keys:?}");
            std::thread::sleep(Duration::from_micros(100));
        }
        start.elapsed()
    }

    /// Searches, and opens the first run found.
    pub fn find(&mut self, query: &str) -> &mut Self {
        self.press(&format!("1/\x15{query}{ENTER}")).sees("[Inspect]")
    }

    pub fn click(&mut self, text: &str) -> &mut Self {
        self.mouse(0, text)
    }

    pub fn mouse(&mut self, button: u8, text: &str) -> &mut Self {
        let (row, column) = self.sees(text).position_of(text);
        self.press(&format!("\x1b[<{button};{};{}M", column + 1, row + 1))
    }

    pub fn position_of(&self, text: &str) -> (u16, u16) {
        let position =
            |(row, line): (u16, &str)| Some((row, line[..line.find(text)?].chars().count() as u16));
        (0..).zip(self.text().lines()).find_map(position).unwrap()
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.output
            .lock()
            .unwrap()
            .0
            .screen_mut()
            .set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        self.terminal.resize(size(columns, rows)).unwrap();
        self
    }

    pub fn look<T>(&self, at: impl FnOnce(&vt100::Screen) -> T) -> T {
        at(self.output.lock().unwrap().0.screen())
    }

    pub fn text(&self) -> String {
        self.look(|screen| {
            screen.rows(0, screen.size().1.get()).map(|row| format!("{}\n", row.trim_end())).collect()
        })
    }

    /// All that the program has ever written.
    pub fn bytes(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap().1).into_owned()
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        while !holds(self) {
            assert!(start.elapsed() < PATIENCE, "waited in vain for {what}:\n{}", self.text());
            std::thread::sleep(Duration::from_millis(4));
        }
    }

    /// Waits for a whole frame that holds the text.
    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(text, |screen| screen.text().contains(text) && screen.is_between_frames());
        self.seen = Some(self.text());
        self
    }

    /// Checks the frame that `sees` last waited for. Waiting for a text's absence would prove nothing.
    #[track_caller]
    pub fn misses(&mut self, text: &str) -> &mut Self {
        let frame = self.seen.as_ref().expect("after a start or a key, `sees` must come before `misses`");
        assert!(!frame.contains(text), "{text} is on the screen:\n{frame}");
        self
    }

    /// Presses keys that must take a text off the screen.
    #[track_caller]
    pub fn dismisses(&mut self, text: &str, keys: &str) -> &mut Self {
        self.sees(text).press(keys);
        self.until(&format!("the end of {text}"), |screen| !screen.text().contains(text));
        self
    }

    /// Waits until no background work changes the screen any more.
    pub fn settled(&mut self) -> &mut Self {
        self.until("a still screen", |screen| {
            let before = screen.text();
            std::thread::sleep(Duration::from_millis(60));
            before == screen.text() && !before.contains("Loading…") && !before.contains("Searching…")
        });
        self
    }

    pub fn is_between_frames(&self) -> bool {
        self.output.lock().unwrap().1.ends_with(b"\x1b[?25l") || !self.look(vt100::Screen::alternate_screen)
    }

    pub fn signal(&mut self, name: &str) -> &mut Self {
        let command = format!("kill -s {name} {}", self.child.process_id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &command]).status().unwrap().success());
        self
    }

    pub fn exit_code(&mut self) -> u32 {
        self.child.wait().unwrap().exit_code()
    }

    pub fn quit(&mut self) {
        assert_eq!(self.press("q").exit_code(), 0);
    }

    #[track_caller]
    pub fn is_restored(&mut self) -> &mut Self {
        let is_plain = |screen: &vt100::Screen| {
            !screen.alternate_screen()
                && !screen.hide_cursor()
                && !screen.bracketed_paste()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        };
        self.until("a plain terminal", |screen| screen.look(is_plain));
        #[cfg(unix)]
        self.until("echo", |screen| {
            format!("{:?}", screen.terminal.get_termios().unwrap().local_flags).contains("ICANON")
        });
        self
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
