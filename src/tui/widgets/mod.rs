//! Holds the parts from which screens are built. They know nothing of runs or labels.

mod canvas;
mod editor;
mod hints;
mod menu;
mod overlay;
mod page;
mod palette;
mod sheet;
mod text_box;
mod window;

pub use canvas::*;
pub use editor::Editor;
pub use hints::{action_hints, key_hints};
pub use menu::{Item, Menu};
pub use overlay::Overlay;
pub use page::{LIGHT_STEP, Page, TextSource, has_match};
pub use palette::Palette;
pub use sheet::Sheet;
pub use text_box::TextBox;
pub use window::Window;
