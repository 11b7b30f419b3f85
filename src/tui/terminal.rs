//! Takes the terminal over, and gives it back however the program ends.

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor::Show, execute};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;
use regex::bytes::{Captures, Regex};

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Terminal(ratatui::Terminal<CrosstermBackend<FrameWriter>>);

impl Terminal {
    pub fn enter() -> Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            // With a worker gone, the screen would wait for it for ever.
            let apology = "This is a fault in Stepsight. Every answer shown as saved is on disk.";
            let _ = writeln!(io::stderr(), "{apology}");
            std::process::exit(2);
        }));
        let basic_colour = Regex::new(r"\x1b\[38;5;(1[0-5]|[0-9])([;m])")?;
        let writer = FrameWriter { frame: Vec::new(), basic_colour };
        let terminal = Self(ratatui::Terminal::new(CrosstermBackend::new(writer))?);
        take()?;
        Ok(terminal)
    }

    pub fn draw(&mut self, view: impl FnOnce(&mut Frame<'_>)) -> Result<()> {
        Ok(self.0.draw(view).map(drop)?)
    }

    /// Returns to the shell until it continues this process.
    pub fn suspend(&mut self) -> Result<()> {
        #[cfg(unix)]
        self.lend(|| signal_hook::low_level::raise(signal_hook::consts::SIGSTOP))??;
        Ok(())
    }

    pub fn lend<T>(&mut self, to: impl FnOnce() -> T) -> Result<T> {
        give_back();
        let outcome = to();
        self.take_again().map(|()| outcome)
    }

    /// Draws everything anew, since something else may have used the terminal.
    pub fn take_again(&mut self) -> Result<()> {
        take()?;
        let area = self.0.size()?.into();
        Ok(self.0.resize(area)?)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}

fn take() -> io::Result<()> {
    IS_TAKEN.store(true, Ordering::SeqCst);
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture, EnableBracketedPaste)
}

fn give_back() {
    // Of two threads that panic, the second must not end the process while the first restores the terminal.
    static GIVING_BACK: Mutex<()> = Mutex::new(());
    let _alone = GIVING_BACK.lock();
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        // After a hang-up there is no terminal left to fail on.
        let mut output = io::stdout();
        let _ = execute!(output, DisableBracketedPaste, DisableMouseCapture, LeaveAlternateScreen, Show);
        let _ = terminal::disable_raw_mode();
    }
}

/// Sends each frame in one piece, so that it never tears over SSH.
struct FrameWriter {
    frame: Vec<u8>,
    /// crossterm spells the first 16 colours in the 256-colour form, which some terminals lack.
    basic_colour: Regex,
}

impl Write for FrameWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.frame.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let frame = std::mem::take(&mut self.frame);
        let frame = self.basic_colour.replace_all(&frame, |found: &Captures<'_>| {
            let index = found[1].iter().fold(0, |number, digit| number * 10 + (digit - b'0'));
            format!("\x1b[{}{}", if index < 8 { 30 + index } else { 82 + index }, char::from(found[2][0]))
        });
        // An error here would make ratatui print to a terminal that has hung up, and panic.
        let (mut output, is_taken) = (io::stdout().lock(), IS_TAKEN.load(Ordering::SeqCst));
        if is_taken { output.write_all(&frame).and_then(|()| output.flush()) } else { Ok(()) }
    }
}
