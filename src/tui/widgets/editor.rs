//! Asks for a text at the foot of the screen, so that the step stays in view.

use super::canvas::{Canvas, text_area};
use super::text_box::TextBox;
use crate::tui::basics::*;
use crate::tui::events::Input;

pub struct Editor {
    title: String,
    text: Box<TextBox>,
    then: Box<dyn Fn(String, bool) -> Action + Send>,
}

impl Editor {
    /// `then` makes an action of the text, and of whether the user confirmed it with Enter.
    pub fn new(title: String, start: &str, then: impl Fn(String, bool) -> Action + Send + 'static) -> Self {
        let mut text = Box::<TextBox>::default();
        text.set_typing(true);
        text.insert(start);
        Self { title, text, then: Box::new(then) }
    }

    /// A prompt does nothing unless the user confirms some text.
    pub fn prompt(title: impl Into<String>, then: impl Fn(String) -> Action + Send + 'static) -> Self {
        Self::new(title.into(), "", move |text, is_confirmed| {
            if is_confirmed && !text.is_empty() { then(text) } else { Action::Nothing }
        })
    }

    /// A question takes any text that the user confirms, even an empty one.
    pub fn question(
        title: impl Into<String>,
        start: &str,
        then: impl Fn(String) -> Action + Send + 'static,
    ) -> Self {
        Self::new(
            title.into(),
            start,
            move |text, is_confirmed| if is_confirmed { then(text) } else { Action::Nothing },
        )
    }

    pub fn wrapping(mut self) -> Self {
        self.text.wrap_words();
        self
    }

    /// Returns an action once the user is done.
    pub(super) fn input(&mut self, input: &Input) -> Option<Action> {
        let finish = |is_confirmed| Some((self.then)(self.text.joined("\n").trim().to_owned(), is_confirmed));
        match (input, input.key_name().as_str()) {
            (_, "Esc" | "Ctrl-c") => return finish(false),
            (Input::Key(key), "Enter") if key.modifiers.is_empty() => return finish(true),
            _ => self.text.edit(input),
        }
        None
    }

    pub(super) fn hints(&self) -> &'static [(&'static str, &'static str)] {
        if self.text.has_many_lines() {
            &[("Enter", "save"), ("Ctrl-j", "new line"), ("Esc", "cancel")]
        } else {
            &[("Enter", "confirm"), ("Esc", "cancel")]
        }
    }

    pub(super) fn view(&self, canvas: &mut Canvas<'_>, screen: Rect) {
        let height = screen.height.min(if self.text.has_many_lines() { 6 } else { 3 });
        let area = Rect { y: screen.bottom() - height, height, ..screen };
        canvas.dialog(area, &self.title);
        self.text.view(canvas, text_area(area));
    }
}
