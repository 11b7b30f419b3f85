//! Holds text that the user types, so that all of it is edited alike.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Style;
use ratatui_textarea::{TextArea, WrapMode};

use super::canvas::Canvas;
use crate::tui::basics::*;
use crate::tui::events::Input;
use crate::tui::keys;

pub struct TextBox {
    area: TextArea<'static>,
    is_typing: bool,
    has_many_lines: bool,
}

impl Default for TextBox {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_cursor_line_style(Style::new());
        area.set_cursor_style(Style::new());
        Self { area, is_typing: false, has_many_lines: false }
    }
}

impl TextBox {
    /// The keys that every text box knows, for the help.
    pub const KEYS: [(&str, &str); 6] = [
        ("Ctrl-a Ctrl-e", "to the start; to the end"),
        ("Ctrl-Left Ctrl-Right", "a word back; a word on"),
        ("Ctrl-w", "cut the word before the cursor"),
        ("Ctrl-u Ctrl-k", "cut to the start; to the end"),
        ("Ctrl-y", "put back what was cut"),
        ("Ctrl-_", "undo"),
    ];

    /// Whether Alt and this key move or cut by words. Any other key with Alt is a quick Esc before that key.
    pub fn is_word_key(key: &KeyEvent) -> bool {
        key.modifiers.contains(KeyModifiers::ALT)
            && matches!(key.code, KeyCode::Char('b' | 'f' | 'd') | KeyCode::Backspace)
    }

    /// Lets the text have several lines, and wraps them.
    pub fn wrap_words(&mut self) {
        self.area.set_wrap_mode(WrapMode::WordOrGlyph);
        self.has_many_lines = true;
    }

    pub fn has_many_lines(&self) -> bool {
        self.has_many_lines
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

    /// Takes a key or pasted text.
    pub fn edit(&mut self, input: &Input) {
        match input {
            Input::Key(key) => self.press(*key),
            Input::Paste(text) => self.paste(text),
            _ => {}
        }
    }

    /// Types a key, which means what it does in a shell.
    pub fn press(&mut self, key: KeyEvent) {
        match keys::name(&key).as_str() {
            "Ctrl-j" | "Ctrl-m" | "Enter" | "Ctrl-Enter" | "Tab" if !self.has_many_lines => {}
            "Ctrl-j" => self.area.insert_newline(),
            "Ctrl-u" => _ = self.area.delete_line_by_head(),
            // Most terminals send Ctrl-_ as Ctrl-7.
            "Ctrl-_" | "Ctrl-7" => _ = self.area.undo(),
            _ => _ = self.area.input(key),
        }
    }

    fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let text = if self.has_many_lines { &text } else { text.trim_end_matches('\n') };
        let is_kept = |letter| self.has_many_lines && matches!(letter, '\n' | '\t');
        let text = text.replace(|letter: char| letter.is_control() && !is_kept(letter), " ");
        self.insert(&text);
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.widget(area, &self.area);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_box_of_many_lines_takes_line_breaks() {
        for (has_many_lines, expected) in [(false, "a b c"), (true, "a|b c||")] {
            let mut text = TextBox { has_many_lines, ..TextBox::default() };
            text.edit(&Input::Paste("a\r\nb\x1bc\n".into()));
            text.press(KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL));
            assert_eq!(text.joined("|"), expected);
        }
    }
}
