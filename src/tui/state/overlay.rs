//! What can lie over a screen.

use std::sync::Arc;

use ratatui_textarea::TextArea;

use super::{Page, Window};
use crate::config::Tone;
use crate::report::Block;
use crate::search::Query;
use crate::tui::actions::Action;
use crate::workspace::Runs;

pub enum Overlay {
    Sheet(Sheet),
    Menu(Menu),
    Editor(Box<Editor>),
}

/// Gives a text, and what to highlight in it.
pub type Source = Arc<dyn Fn(&Runs) -> (Vec<Block>, Query) + Send + Sync>;

/// Text to read.
pub struct Sheet {
    pub title: String,
    pub blocks: Vec<Block>,
    /// For a sheet that fills the screen and is put together in the background, in place of the blocks.
    pub source: Option<Source>,
    pub page: Page,
}

pub struct Menu {
    pub title: String,
    pub items: Vec<Item>,
    /// In a long menu, typing narrows: what was typed, and all the items.
    pub filter: Option<(String, Vec<Item>)>,
    /// The field of which several items may be ticked, until Enter.
    pub ticks_for: Option<String>,
    pub cursor: usize,
    pub window: Window,
}

#[derive(Clone)]
pub struct Item {
    pub key: Option<char>,
    pub name: String,
    pub about: String,
    pub is_current: bool,
    pub action: Action,
}

/// A text answer being written.
pub struct Editor {
    pub field: String,
    /// With the step, for a comment.
    pub title: String,
    pub saved: String,
    /// What the text is for, if not for a label.
    pub then: Option<fn(String) -> Action>,
    pub text: TextArea<'static>,
}

impl Overlay {
    pub fn sheet(title: impl Into<String>, blocks: Vec<Block>) -> Self {
        Self::Sheet(Sheet { title: title.into(), blocks, source: None, page: Page::default() })
    }

    pub fn long_sheet(title: impl Into<String>, source: Source) -> Self {
        let (blocks, mut page) = (vec![Block::new(Tone::Muted, "Loading…")], Page::default());
        page.restart();
        Self::Sheet(Sheet { title: title.into(), blocks, source: Some(source), page })
    }

    pub fn long_menu(title: impl Into<String>, items: Vec<Item>) -> Self {
        let filter = Some((String::new(), items.clone()));
        Self::Menu(Menu {
            title: title.into(),
            items,
            filter,
            ticks_for: None,
            cursor: 0,
            window: Window::default(),
        })
    }

    pub fn prompt(title: impl Into<String>, then: fn(String) -> Action) -> Self {
        Self::Editor(Box::new(Editor {
            field: String::new(),
            title: title.into(),
            saved: String::new(),
            then: Some(then),
            text: TextArea::default(),
        }))
    }

    pub fn menu(title: impl Into<String>, items: Vec<Item>) -> Self {
        let cursor = items.iter().position(|item| item.is_current).unwrap_or(0);
        Self::Menu(Menu {
            title: title.into(),
            items,
            filter: None,
            ticks_for: None,
            cursor,
            window: Window::default(),
        })
    }
}

impl Item {
    pub fn new(name: impl Into<String>, is_current: bool, action: Action) -> Self {
        Self { key: None, name: name.into(), about: String::new(), is_current, action }
    }
}

impl Menu {
    /// An item's own key, or else its number among the first nine.
    pub fn key_of(&self, row: usize) -> Option<char> {
        self.items.get(row).filter(|_| self.filter.is_none())?.key.or(self.number_of(row))
    }

    /// Adds a letter to the filter, or with none, takes the last away.
    pub fn type_in(&mut self, letter: Option<char>) {
        let Some((typed, all)) = &mut self.filter else { return };
        match letter {
            Some(letter) => typed.extend(letter.to_lowercase()),
            None => _ = typed.pop(),
        }
        let fits = |item: &&Item| {
            typed.split(' ').all(|word| format!("{} {}", item.name, item.about).to_lowercase().contains(word))
        };
        (self.items, self.cursor) = (all.iter().filter(fits).cloned().collect(), 0);
    }

    pub fn row_of(&self, key: char) -> Option<usize> {
        let own = self.items.iter().position(|item| item.key == Some(key));
        own.or((0..self.items.len()).find(|row| self.number_of(*row) == Some(key)))
    }

    fn number_of(&self, row: usize) -> Option<char> {
        ('1'..='9').nth(row).filter(|digit| self.items.iter().all(|item| item.key != Some(*digit)))
    }
}
