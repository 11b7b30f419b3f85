//! Listens to the keyboard, the mouse and signals.

use std::sync::mpsc::Sender;
use std::thread;

use anyhow::Result;
use crossterm::event::{self, KeyEventKind, MouseEventKind};

use crate::tui::actions::Action;
use crate::tui::messages::{Event, Input};

pub fn start(events: &Sender<Event>) -> Result<()> {
    #[cfg(unix)]
    listen_for_signals(events.clone())?;
    let events = events.clone();
    thread::spawn(move || {
        while let Ok(read) = event::read() {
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
        drop(events.send(Event::Input(Input::Signal(Action::Quit))));
    });
    Ok(())
}

#[cfg(unix)]
fn listen_for_signals(events: Sender<Event>) -> Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP])?;
    thread::spawn(move || {
        for signal in &mut signals {
            let action = if signal == SIGTSTP { Action::Suspend } else { Action::Quit };
            drop(events.send(Event::Input(Input::Signal(action))));
        }
    });
    Ok(())
}
