//! Gives a screen the trait, the context, the effects, the widgets and the model in one import.

pub use serde_json::{Map, Value};

pub use super::basics::*;
pub use super::context::{Context, ListChange, Review, Session, ViewSettings, Work};
pub use super::effects::{Change, Effect, Effects};
pub use super::events::{Event, Input};
pub(super) use super::keys;
pub use super::keys::{KeyMap, Shortcut, spoken};
pub use super::screen::{Screen, Sign, recall};
pub use super::widgets::*;
pub use super::workers::{Background, Request, discard};
