//! Holds text that the user types, so that all of it is edited alike.

use crossterm::event::KeyEvent;
use ratatui::style::Style;
use ratatui_textarea::{TextArea, WrapMode};

use super::canvas::Canvas;
use crate::tui::basics::*;
use crate::tui::keys;

pub struct TextBox {
    area: TextArea<'static>,
    is_typing: bool,
}

impl Default for TextBox {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_cursor_line_style(Style::new());
        area.set_cursor_style(Style::new());
        Self { area, is_typing: false }
    }
}

impl TextBox {
    pub fn wrap_words(&mut self) {
        self.area.set_wrap_mode(WrapMode::WordOrGlyph);
    }

    pub fn is_typing(&self) -> bool {
        self.is_typing
    }

    pub fn set_typing(&mut self, is_typing: bool) {
        self.is_typing = is_typing;
        self.area.set_cursor_style(if is_typing { Style::new().reversed() } else { Style::new() });
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub fn joined(&self, line_break: &str) -> String {
        self.area.lines().join(line_break)
    }

    pub fn insert(&mut self, text: &str) {
        self.area.insert_str(text);
    }

    pub fn replace(&mut self, text: &str) {
        self.area.clear();
        self.insert(text);
    }

    /// Types a key. Ctrl-U means what it does in a shell.
    pub fn press(&mut self, key: KeyEvent) {
        match keys::name(&key).as_str() {
            "Ctrl-j" => self.area.insert_newline(),
            "Ctrl-u" => _ = self.area.delete_line_by_head(),
            _ => _ = self.area.input(key),
        }
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.widget(area, &self.area);
    }
}
