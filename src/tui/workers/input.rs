//! Listens to the keyboard, the mouse and signals.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::thread;

use crossterm::event::{self, Event as Read, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind};

use crate::tui::basics::*;
use crate::tui::events::{Event, Input};

/// Whoever reads the keyboard holds this lock.
static KEYBOARD: Mutex<()> = Mutex::new(());
static IS_LENT: AtomicBool = AtomicBool::new(false);
/// A terminal holds no more keys than this.
const TYPED_AHEAD: usize = 4096;
const POLL: Duration = Duration::from_millis(100);

/// Leaves the keyboard, and Ctrl-C, to another program while it runs.
pub fn lend_keyboard<T>(to: impl FnOnce() -> T) -> T {
    IS_LENT.store(true, Ordering::SeqCst);
    let held = KEYBOARD.lock();
    let outcome = to();
    IS_LENT.store(false, Ordering::SeqCst);
    drop(held);
    outcome
}

fn next_event() -> std::io::Result<Read> {
    loop {
        if IS_LENT.load(Ordering::SeqCst) {
            thread::sleep(POLL / 10);
        } else if let Ok(_held) = KEYBOARD.lock()
            && event::poll(POLL)?
        {
            return event::read();
        }
    }
}

/// Returns what was typed before the start, when the terminal still turned Enter into a line feed.
fn typed_ahead() -> Vec<Read> {
    let line_feed = Read::Key(KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL));
    let waiting = std::iter::from_fn(|| event::poll(POLL / 20).ok()?.then(event::read)?.ok());
    let mend = |read| if read == line_feed { Read::Key(KeyCode::Enter.into()) } else { read };
    waiting.map(mend).take(TYPED_AHEAD).collect()
}

pub fn listen_for_input(events: &Sender<Event>) -> Result<()> {
    #[cfg(unix)]
    listen_for_signals(events.clone())?;
    let events = events.clone();
    thread::spawn(move || {
        for read in typed_ahead().into_iter().chain(std::iter::from_fn(|| next_event().ok())) {
            let event = match read {
                Read::Key(key) if key.kind != KeyEventKind::Release => Event::Input(Input::Key(key)),
                Read::Mouse(mouse) if mouse.kind == MouseEventKind::Moved => continue,
                Read::Mouse(mouse) => Event::Input(Input::Mouse(mouse)),
                Read::Paste(text) => Event::Input(Input::Paste(text)),
                Read::Resize(..) => Event::Resized,
                _ => continue,
            };
            drop(events.send(event));
        }
        drop(events.send(Event::Signal(Action::Quit)));
    });
    Ok(())
}

#[cfg(unix)]
fn listen_for_signals(events: Sender<Event>) -> Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP])?;
    thread::spawn(move || {
        let is_ours = |signal: &i32| *signal != SIGINT || !IS_LENT.load(Ordering::SeqCst);
        for signal in signals.forever().filter(is_ours) {
            let action = if signal == SIGTSTP { Action::Suspend } else { Action::Quit };
            drop(events.send(Event::Signal(action)));
        }
    });
    Ok(())
}
