//! These threads listen to the keyboard, the mouse and signals.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use crossterm::event::{self, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind};

use crate::tui::actions::Action;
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

fn next_event() -> std::io::Result<event::Event> {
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
fn typed_ahead() -> Vec<event::Event> {
    let line_feed = event::Event::Key(KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL));
    let waiting = std::iter::from_fn(|| event::poll(POLL / 20).ok()?.then(event::read)?.ok());
    waiting
        .map(|read| if read == line_feed { event::Event::Key(KeyCode::Enter.into()) } else { read })
        .take(TYPED_AHEAD)
        .collect()
}

pub fn listen_for_input(events: &Sender<Event>) -> Result<()> {
    #[cfg(unix)]
    listen_for_signals(events.clone())?;
    let events = events.clone();
    thread::spawn(move || {
        for read in typed_ahead().into_iter().chain(std::iter::from_fn(|| next_event().ok())) {
            let event = match read {
                event::Event::Key(key) if key.kind != KeyEventKind::Release => Event::Input(Input::Key(key)),
                event::Event::Mouse(mouse) if mouse.kind != MouseEventKind::Moved => {
                    Event::Input(Input::Mouse(mouse))
                }
                event::Event::Paste(text) => Event::Input(Input::Paste(text)),
                event::Event::Resize(..) => Event::Resized,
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
        for signal in signals.forever().filter(|signal| *signal != SIGINT || !IS_LENT.load(Ordering::SeqCst))
        {
            let action = if signal == SIGTSTP { Action::Suspend } else { Action::Quit };
            drop(events.send(Event::Signal(action)));
        }
    });
    Ok(())
}
