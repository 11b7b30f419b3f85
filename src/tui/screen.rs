//! Defines the trait of a screen. The app knows a screen in no other way.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::basics::*;
use crate::tui::context::Context;
use crate::tui::effects::{Change, Effects};
use crate::tui::events::Input;
use crate::tui::widgets::Canvas;

/// Runs remembers the user's columns under this key.
pub const COLUMNS: &str = "columns";

pub fn recall<T: DeserializeOwned + Default>(remembered: &Map<String, Value>, key: &str) -> T {
    remembered.get(key).and_then(|value| T::deserialize(value).ok()).unwrap_or_default()
}

/// A mark, its tone, and what it means.
pub type Sign = (&'static str, Tone, &'static str);

pub trait Screen {
    /// Carries out an action that came from a key, a click or a menu.
    fn update(&mut self, action: Action, cx: &Context, out: &mut Effects);

    /// Does whatever depends on the screen's size, such as wrapping. It runs before each `view`.
    fn layout(&mut self, area: Rect, cx: &Context, out: &mut Effects);

    /// Draws only what is in sight, so that a frame costs the same however much there is.
    fn view(&self, canvas: &mut Canvas<'_>, cx: &Context);

    fn footer(&self, canvas: &mut Canvas<'_>, area: Rect, cx: &Context);

    /// The marks that this screen draws, for the help.
    fn legend(&self) -> &'static [Sign] {
        &[]
    }

    /// Whether keys go to a text box of this screen.
    fn is_typing(&self) -> bool {
        false
    }

    /// Sees input before it becomes an action, as a text box must, and says whether it used it up.
    fn input(&mut self, _input: &Input, _cx: &Context, _out: &mut Effects) -> bool {
        false
    }

    /// Hears of a change to the context. It is called on hidden screens too, as are all methods below.
    fn on_change(&mut self, _change: &Change, _cx: &Context, _out: &mut Effects) {}

    /// Takes in the replies to its requests, and asks for what it lacks. It runs after every event.
    fn refresh(&mut self, _cx: &Context, _out: &mut Effects) {}

    /// Whether input must wait, because it would act on something that is about to change.
    fn must_wait(&self, _input: &Input, _cx: &Context) -> bool {
        false
    }

    /// Says how far paid calls have come, while some are under way. Quitting then asks first.
    fn judging(&self) -> Option<String> {
        None
    }

    /// How many of the open run's steps have been on this screen in full.
    fn steps_seen(&self) -> Option<usize> {
        None
    }

    /// Returns a key and a value, which `restore` finds at the next start.
    fn remember(&self, _cx: &Context) -> Option<(&'static str, Value)> {
        None
    }

    fn restore(&mut self, _remembered: &Map<String, Value>, _cx: &Context) {}
}
