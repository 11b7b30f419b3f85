//! Keys on a sheet, a menu or the editor.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui_textarea::TextArea;

use super::{moved, scroll};
use crate::config::Tone;
use crate::model::{Answer, UNSURE};
use crate::tui::actions::Action;
use crate::tui::keys::{self, KeyMap};
use crate::tui::state::{Item, Menu, Overlay, Screen, State};

impl State {
    pub(super) fn press_on_overlay(&mut self, key: KeyEvent) {
        let name = keys::name(&key);
        let action = match (&mut self.overlay, key.code) {
            (Some(Overlay::Editor(_)), _) => return self.write(key),
            (Some(Overlay::Menu(menu)), KeyCode::Char(letter))
                if menu.filter.is_some() && !name.starts_with("Ctrl") =>
            {
                return menu.type_in(Some(letter));
            }
            (Some(Overlay::Menu(menu)), KeyCode::Backspace) if menu.filter.is_some() => {
                return menu.type_in(None);
            }
            (Some(Overlay::Menu(menu)), KeyCode::Char(' ')) => Some(Action::Row(menu.cursor)),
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
            (_, Action::Back | Action::Quit) => {
                let closed = self.overlay.take();
                self.work(crate::tui::messages::Job::Discard(Box::new(closed)));
            }
            (
                Some(Overlay::Sheet(_)),
                Action::Open
                | Action::Help
                | Action::Details
                | Action::Problems
                | Action::Guidelines
                | Action::History,
            ) => self.overlay = None,
            (Some(Overlay::Sheet(sheet)), _) => scroll(&mut sheet.page, action),
            (Some(Overlay::Menu(menu)), Action::Open)
                if menu.ticks_for.is_some() && ticked(menu).next().is_some() =>
            {
                let (field, words) = (menu.ticks_for.take().unwrap_or_default(), Answer::words(ticked(menu)));
                self.overlay = None;
                self.answer(&field, words);
            }
            (Some(Overlay::Menu(menu)), Action::Row(row))
                if menu.ticks_for.is_some() && menu.items.get(*row).is_some_and(is_choice) =>
            {
                menu.cursor = *row;
                menu.items[*row].is_current ^= true;
            }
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
        let Some(Overlay::Editor(editor)) = &mut self.overlay else { return };
        let place = self.inspect.place.unwrap_or_default();
        let name = keys::name(&key);
        let is_done =
            ["Esc", "Ctrl-c"].contains(&name.as_str()) || (name == "Enter" && key.modifiers.is_empty());
        if !is_done {
            return edit(&mut editor.text, key);
        }
        let text = editor.text.lines().join("\n").trim().to_owned();
        if let Some(then) = editor.then {
            self.overlay = None;
            return (name == "Enter" && !text.is_empty())
                .then(|| then(text))
                .into_iter()
                .for_each(|action| self.act(action));
        }
        let (field, draft, is_changed) =
            (editor.field.clone(), (place, editor.title.clone()), text != editor.saved);
        self.overlay = None;
        if !is_changed {
            self.labelling.drafts.remove(&draft);
            return;
        }
        // The draft goes only once the text is on disk.
        self.labelling.drafts.insert(draft, text.clone());
        if name == "Enter" {
            self.write_answer(&field, &text);
        } else {
            let key = self.keys().key(&Action::Ask(field)).unwrap_or_default().to_owned();
            self.say(Tone::Warning, format!("Nothing was saved; {key} brings your draft back."));
        }
    }
}

fn is_choice(item: &Item) -> bool {
    matches!(&item.action, Action::Give(_, word) if word != UNSURE)
}

fn ticked(menu: &Menu) -> impl Iterator<Item = String> {
    menu.items.iter().filter(|item| item.is_current && is_choice(item)).map(|item| item.name.clone())
}

/// Types a key, with the shell's meaning for Ctrl-U.
pub fn edit(text: &mut TextArea<'_>, key: KeyEvent) {
    match keys::name(&key).as_str() {
        "Ctrl-j" => text.insert_newline(),
        "Ctrl-u" => _ = text.delete_line_by_head(),
        _ => _ = text.input(key),
    }
}
