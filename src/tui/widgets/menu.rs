//! Offers actions, which the user chooses by key, by typing to narrow them, or by ticking.

use super::canvas::{Canvas, after, bordered, cells, padded, row, widest};
use super::text_box::TextBox;
use super::window::Window;
use crate::tui::basics::*;
use crate::tui::events::Input;

/// A long menu has this much room in its title for what the user types.
const FILTER_CELLS: usize = 20;

type NewItem = dyn Fn(&str) -> Item + Send;

#[derive(Default)]
pub struct Menu {
    title: String,
    items: Vec<Item>,
    /// A long menu keeps what was typed, and all of its items.
    filter: Option<(Box<TextBox>, Vec<Item>)>,
    /// Makes an item of a typed name that no item has.
    create: Option<Box<NewItem>>,
    /// Several answers to this field may be ticked, and Enter gives them together.
    ticks_for: Option<String>,
    cursor: usize,
    window: Window,
    area: Rect,
}

#[derive(Clone)]
pub struct Item {
    key: Option<char>,
    name: String,
    about: String,
    is_current: bool,
    action: Action,
}

impl Item {
    pub fn new(name: impl Into<String>, action: Action) -> Self {
        Self { key: None, name: name.into(), about: String::new(), is_current: false, action }
    }

    pub fn about(self, about: impl Into<String>) -> Self {
        Self { about: about.into(), ..self }
    }

    pub fn key(self, key: impl Into<Option<char>>) -> Self {
        Self { key: key.into(), ..self }
    }

    pub fn current(self, is_current: bool) -> Self {
        Self { is_current, ..self }
    }

    fn can_be_ticked(&self) -> bool {
        matches!(&self.action, Action::Give(_, word) if word != UNSURE)
    }
}

impl Menu {
    pub fn new(title: impl Into<String>, items: impl IntoIterator<Item = Item>) -> Self {
        let items = Vec::from_iter(items);
        let cursor = items.iter().position(|item| item.is_current).unwrap_or(0);
        Self { title: title.into(), items, cursor, ..Self::default() }
    }

    /// Typing narrows a long menu.
    pub fn long(title: &str, items: impl IntoIterator<Item = Item>) -> Self {
        let menu = Self::new(title, items);
        let mut typed = Box::<TextBox>::default();
        typed.set_typing(true);
        Self { filter: Some((typed, menu.items.clone())), ..menu }
    }

    /// A long menu in which the user may also type a new name.
    pub fn open_ended(
        title: &str,
        items: impl IntoIterator<Item = Item>,
        create: impl Fn(&str) -> Item + Send + 'static,
    ) -> Self {
        Self { create: Some(Box::new(create)), ..Self::long(title, items) }
    }

    pub fn confirm(title: &str, no: &str, yes: Item) -> Self {
        Self::new(title, [Item::new(no, Action::Nothing).key('n').current(true), yes.key('y')])
    }

    pub fn ticking(self, field: &str) -> Self {
        Self { ticks_for: Some(field.to_owned()), ..self }
    }

    /// Puts the cursor on a row, as when a menu opens again after a choice.
    pub fn at(self, row: usize) -> Self {
        Self { cursor: row.min(self.items.len().saturating_sub(1)), ..self }
    }

    pub(super) fn has_filter(&self) -> bool {
        self.filter.is_some()
    }

    /// Returns what input means to the menu itself, which may be to narrow it and nothing more.
    pub(super) fn input(&mut self, input: &Input) -> Option<Action> {
        let key = input.key_name();
        let Some((text, all)) = &mut self.filter else {
            let row = if key == "Space" { Some(self.cursor) } else { self.row_of(key.parse().ok()?) };
            return row.map(Action::Row);
        };
        let before = text.joined(" ");
        match key.as_str() {
            "Enter" | "Esc" | "Up" | "Down" | "PgUp" | "PgDn" | "Ctrl-c" => return None,
            "Ctrl-n" => return Some(Action::Down),
            "Ctrl-p" => return Some(Action::Up),
            _ => text.edit(input),
        }
        if text.joined(" ") == before {
            return Some(Action::Nothing);
        }
        let typed = text.joined(" ").to_lowercase();
        let fits = |item: &&Item| {
            typed.split(' ').all(|word| format!("{} {}", item.name, item.about).to_lowercase().contains(word))
        };
        (self.items, self.cursor) = (all.iter().filter(fits).cloned().collect(), 0);
        if let Some(create) = self.create.as_ref().filter(|_| !typed.trim().is_empty()) {
            // Enter completes a name that has been begun, and otherwise makes the new one.
            let rank = |item: &Item| match item.name.to_lowercase() {
                name if name == typed.trim() => 0,
                name if name.starts_with(typed.trim()) => 1,
                _ => 2,
            };
            self.items.sort_by_key(rank);
            if self.items.first().is_none_or(|item| rank(item) > 0) {
                self.items.insert(
                    self.items.partition_point(|item| rank(item) == 1),
                    create(text.joined(" ").trim()),
                );
            }
        }
        Some(Action::Nothing)
    }

    pub(super) fn update(&mut self, action: &Action) -> Option<Action> {
        self.cursor = self.window.moved(action, self.cursor, self.items.len()).unwrap_or(self.cursor);
        let ticked = self.items.iter().filter(|item| item.is_current && item.can_be_ticked());
        let ticked = ticked.map(|item| item.name.clone()).collect_vec();
        let item = self.items.get_mut(self.cursor)?;
        match (action, &self.ticks_for) {
            (Action::Open, Some(field)) if !ticked.is_empty() => {
                return Some(Action::GiveAll(field.clone(), ticked));
            }
            (Action::Row(_), Some(_)) if item.can_be_ticked() => item.is_current ^= true,
            (Action::Open | Action::Row(_), _) => return Some(item.action.clone()),
            _ => {}
        }
        None
    }

    fn row_of(&self, key: char) -> Option<usize> {
        let own = self.items.iter().position(|item| item.key == Some(key));
        own.or((0..self.items.len()).find(|row| self.digit_of(*row) == Some(key)))
    }

    /// The first nine items answer to their number, unless another item has that key.
    fn digit_of(&self, row: usize) -> Option<char> {
        ('1'..='9').nth(row).filter(|digit| self.items.iter().all(|item| item.key != Some(*digit)))
    }

    pub(super) fn hints(&self) -> &'static [(&'static str, &'static str)] {
        if self.create.is_some() {
            &[("type", "a name, old or new"), ("↑/↓", "move"), ("Enter", "choose"), ("Esc", "cancel")]
        } else if self.filter.is_some() {
            &[("type", "to narrow"), ("↑/↓", "move"), ("Enter", "choose"), ("Esc", "cancel")]
        } else if self.ticks_for.is_some() {
            &[("Space", "or a row's key: tick"), ("Enter", "save"), ("Esc", "cancel")]
        } else {
            &[("Enter", "or a row's key: choose"), ("j/k", "move"), ("Esc", "cancel")]
        }
    }

    /// The title, the widths of the two columns, and the rows. Narrowing does not shrink the menu.
    fn measure(&self) -> (String, [usize; 2], usize) {
        let (title, all, widest_name) = match &self.filter {
            Some((_, all)) => (format!("{}:", self.title), all, 56),
            None => (self.title.clone(), &self.items, 40),
        };
        let name_cells = widest(all.iter().chain(&self.items).map(|item| &item.name)).min(widest_name);
        let about_cells = widest(all.iter().chain(&self.items).map(|item| &item.about)).min(70);
        (title, [name_cells, about_cells], all.len() + usize::from(self.create.is_some()))
    }

    pub(super) fn layout(&mut self, screen: Rect) {
        let (title, [name_cells, about_cells], rows) = self.measure();
        let filter_cells = if self.has_filter() { FILTER_CELLS } else { 0 };
        let width = (name_cells + about_cells + 11).max(text::width(&title) + filter_cells + 6);
        self.area = screen.centered(Length(cells(width)), Length(cells(rows.max(1) + 2)));
        self.window.fit(self.cursor, self.items.len(), bordered(self.area).height.into());
    }

    pub(super) fn view(&self, canvas: &mut Canvas<'_>) {
        let (title, [name_cells, about_cells], _) = self.measure();
        let inside = canvas.dialog(self.area, &title);
        if let Some((typed, _)) = &self.filter {
            let room = after(padded(row(self.area, 0)), cells(text::width(&title) + 2));
            // The border goes on after the text and its cursor.
            let needed = cells(text::width(&typed.joined(" ")) + 2);
            let area = Rect { width: needed.min(room.width), ..room };
            canvas.text(area, Tone::Text, " ".repeat(area.width.into()));
            typed.view(canvas, area);
        }
        canvas.out_of_sight(self.area, self.window.out_of_sight());
        if self.items.is_empty() {
            canvas.text(inside, Tone::Muted, " Nothing fits. `stepsight --help` lists the commands.");
        }
        for (line, index) in self.window.rows().enumerate() {
            let (area, item, is_selected) = (row(inside, line), &self.items[index], index == self.cursor);
            let key = if self.filter.is_some() { None } else { item.key.or(self.digit_of(index)) };
            let spans = [
                span(Tone::Accent, format!("{}{} ", if is_selected { "▸" } else { " " }, key.unwrap_or(' '))),
                span(Tone::Good, if item.is_current { "✓ " } else { "  " }),
                span(Tone::Text, text::pad(&text::one_line(&item.name, name_cells), name_cells + 2)),
                span(Tone::Muted, text::one_line(&item.about, about_cells)),
            ];
            canvas.line(area, &spans);
            canvas.list_row(area, index, is_selected);
        }
    }
}
