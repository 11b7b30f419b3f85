//! Lays a sheet, a menu or an editor over the screen. It takes all input until it closes.

use super::canvas::{Canvas, ClickAreas};
use super::editor::Editor;
use super::hints::key_hints;
use super::menu::Menu;
use super::sheet::Sheet;
use crate::tui::basics::*;
use crate::tui::events::Input;
use crate::tui::keys::KeyMap;
use crate::tui::workers::Background;

#[derive(derive_more::From)]
pub enum Overlay {
    Sheet(Sheet),
    Menu(Menu),
    Editor(Editor),
}

impl Overlay {
    /// Returns an action if the overlay closes. Pasted text is never taken for keys, which could label runs.
    pub fn input(&mut self, input: &Input, keys: &KeyMap) -> Option<Action> {
        let own = match (&mut *self, input) {
            (Self::Editor(editor), _) => return editor.input(input),
            (Self::Menu(menu), _) => menu.input(input),
            _ => None,
        };
        self.update(&own.or_else(|| keys.action(&input.key_name()))?)
    }

    pub fn is_typing(&self) -> bool {
        match self {
            Self::Sheet(_) => false,
            Self::Menu(menu) => menu.has_filter(),
            Self::Editor(_) => true,
        }
    }

    pub fn update(&mut self, action: &Action) -> Option<Action> {
        match (self, action) {
            (Self::Editor(_), _) => None,
            (_, Action::Back | Action::Quit) => Some(Action::Nothing),
            (Self::Sheet(sheet), _) => sheet.update(action),
            (Self::Menu(menu), _) => menu.update(action),
        }
    }

    pub fn layout(&mut self, screen: Rect, background: &Background) {
        match self {
            Self::Sheet(sheet) => sheet.layout(screen, background),
            Self::Menu(menu) => menu.layout(screen),
            Self::Editor(_) => {}
        }
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, screen: Rect) {
        canvas.click_areas = ClickAreas::default();
        canvas.on_click(screen, Action::Back);
        match self {
            Self::Sheet(sheet) => sheet.view(canvas),
            Self::Menu(menu) => menu.view(canvas),
            Self::Editor(editor) => editor.view(canvas, screen),
        }
    }

    pub fn footer(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let hints = match self {
            Self::Sheet(sheet) => sheet.hints(),
            Self::Menu(menu) => menu.hints(),
            Self::Editor(editor) => editor.hints(),
        };
        canvas.line(area, &key_hints(hints));
    }
}
