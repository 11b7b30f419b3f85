//! Keys on a sheet, a menu or the editor.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui_textarea::TextArea;

use super::{moved, scroll};
use crate::config::Tone;
use crate::model::Answer;
use crate::tui::actions::Action;
use crate::tui::keys::{self, KeyMap};
use crate::tui::state::{Overlay, Screen, State};

impl State {
    pub(super) fn press_on_overlay(&mut self, key: KeyEvent) {
        let name = keys::name(&key);
        let action = match (&mut self.overlay, key.code) {
            (Some(Overlay::Editor(_)), _) => return self.write(key),
            (Some(Overlay::Menu(menu)), KeyCode::Char(letter)) if !name.starts_with("Ctrl") => {
                menu.row_of(letter).map(Action::Row)
            }
            _ => None,
        };
        // Overlays move like the list of runs.
        if let Some(action) = action.or(KeyMap::new(Screen::Runs, &self.sight.study.scheme).action(&name)) {
            self.act_on_overlay(&action);
        }
    }

    pub(super) fn act_on_overlay(&mut self, action: &Action) {
        match (&mut self.overlay, action) {
            (Some(Overlay::Editor(_)) | None, _) => {}
            (_, Action::Back | Action::Quit) => self.overlay = None,
            (Some(Overlay::Sheet(_)), Action::Open | Action::Help | Action::Details | Action::Problems) => {
                self.overlay = None
            }
            (Some(Overlay::Sheet(sheet)), _) => scroll(&mut sheet.page, action),
            (Some(Overlay::Menu(menu)), _) => {
                menu.cursor =
                    moved(action, menu.cursor, menu.items.len(), menu.window.height).unwrap_or(menu.cursor);
                if let (Action::Open | Action::Row(_), Some(item)) = (action, menu.items.get(menu.cursor)) {
                    let chosen = item.action.clone();
                    self.overlay = None;
                    self.act(chosen);
                }
            }
        }
    }

    fn write(&mut self, key: KeyEvent) {
        let (Some(Overlay::Editor(editor)), Some(place)) = (&mut self.overlay, self.inspect.place) else {
            return;
        };
        let name = keys::name(&key);
        let is_done =
            ["Esc", "Ctrl-c"].contains(&name.as_str()) || (name == "Enter" && key.modifiers.is_empty());
        if !is_done {
            return edit(&mut editor.text, key);
        }
        let (field, text) = (editor.field.clone(), editor.text.lines().join("\n").trim().to_owned());
        self.overlay = None;
        if self.own_label(place).and_then(|label| label.word(&field)).unwrap_or_default() == text {
            self.labelling.drafts.remove(&(place, field));
            return;
        }
        // The draft goes only once the text is on disk.
        self.labelling.drafts.insert((place, field.clone()), text.clone());
        if name == "Enter" {
            self.answer(field, (!text.is_empty()).then_some(Answer::Word(text)));
        } else {
            let key = self.keys().key(&Action::Ask(field.clone())).unwrap_or_default().to_owned();
            self.say(Tone::Warning, format!("The {field} was left as it was; {key} brings your draft back."));
        }
    }
}

/// Types a key, with the shell's meaning for Ctrl-U.
pub fn edit(text: &mut TextArea<'_>, key: KeyEvent) {
    match keys::name(&key).as_str() {
        "Ctrl-j" => text.insert_newline(),
        "Ctrl-u" => _ = text.delete_line_by_head(),
        _ => _ = text.input(key),
    }
}
