//! Searches as the user types, completes fields and values, and points at mistakes.

use crate::discover::Facet;
use crate::tui::prelude::*;

pub const HINTS: [(&str, &str); 5] = [
    ("Enter", "open"),
    ("↑/↓", "move"),
    ("Esc", "to the list"),
    ("Ctrl-r", "saved"),
    ("F1", "how to search"),
];

#[derive(Default)]
pub struct SearchBar {
    text: TextBox,
    /// A fresh search set this one aside. It comes back if the user leaves without another.
    set_aside: String,
}

impl SearchBar {
    pub fn is_typing(&self) -> bool {
        self.text.is_typing()
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn stop_typing(&mut self) {
        self.text.set_typing(false);
        self.set_aside.clear();
    }

    pub fn start_fresh(&mut self, cx: &Context, out: &mut Effects) {
        self.text.set_typing(true);
        self.text.replace("");
        self.set_aside.clone_from(&cx.list.typed);
        if !cx.list.typed.is_empty() {
            out.list(ListChange::RememberSearch);
            out.list(ListChange::Search(String::new(), cx.list.current_run()));
        }
    }

    /// Goes on with the search in the bar, or else with the one before it.
    pub fn edit(&mut self, cx: &Context, out: &mut Effects) {
        self.text.set_typing(true);
        if let Some(earlier) = self.earlier(cx) {
            out.list(ListChange::Search(earlier.to_owned(), cx.list.current_run()));
        }
    }

    /// The search that an empty bar offers to bring back.
    fn earlier<'a>(&'a self, cx: &'a Context) -> Option<&'a str> {
        let mut searches = chain([&self.set_aside], &cx.list.history).map(String::as_str);
        searches.find(|search| !search.trim().is_empty()).filter(|_| self.is_empty())
    }

    /// Shows a search that was not typed here.
    pub fn show(&mut self, typed: &str) {
        if self.text.joined(" ") != typed {
            self.text.replace(typed);
        }
    }

    pub fn search(&mut self, typed: &str, out: &mut Effects) {
        self.stop_typing();
        out.list(ListChange::Search(typed.to_owned(), None));
        out.list(ListChange::RememberSearch);
    }

    pub fn input(&mut self, input: &Input, facets: &[Facet], cx: &Context, out: &mut Effects) {
        let before = &cx.list.typed;
        if !self.is_typing() {
            self.start_fresh(cx, out);
        }
        match (input, input.key_name().as_str()) {
            (Input::Mouse(_), _) => self.stop_typing(),
            (_, "Enter") if cx.list.mistake.is_none() => {
                if cx.list.selected().is_some() {
                    self.stop_typing();
                }
                out.act(Action::Open);
            }
            (_, "Esc") if self.is_empty() && !self.set_aside.is_empty() => {
                out.list(ListChange::Search(std::mem::take(&mut self.set_aside), cx.list.current_run()));
                self.stop_typing();
            }
            (_, "Enter" | "Esc") => self.stop_typing(),
            (_, "Tab" | "Up" | "Ctrl-p") if self.earlier(cx).is_some() => return self.edit(cx, out),
            (_, "Tab") => match completions(before, facets, cx.study()).first() {
                Some(word) => self.text.replace(&format!("{}{word}", before.trim_end_matches(is_in_word))),
                None => self.stop_typing(),
            },
            (_, "Ctrl-r") => out.act(Action::PickSearch),
            (_, "Down" | "Ctrl-n" | "Ctrl-j") => out.act(Action::Down),
            (_, "Up" | "Ctrl-p") => out.act(Action::Up),
            (_, "PgDn") => out.act(Action::PageDown),
            (_, "PgUp") => out.act(Action::PageUp),
            (_, "F1") => out.act(Action::Help),
            _ => self.text.edit(input),
        }
        if !self.is_typing() {
            out.list(ListChange::RememberSearch);
        } else if self.text.joined(" ") != *before || matches!(input, Input::Paste(_)) {
            out.list(ListChange::Search(self.text.joined(" "), None));
        }
    }

    /// The second row holds a mistake, a hint or completions.
    pub fn rows(&self, cx: &Context) -> u16 {
        1 + u16::from(self.is_typing() || cx.list.mistake.is_some() || field_hint(cx).is_some())
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, area: Rect, facets: &[Facet], cx: &Context) {
        let (is_typing, below) = (self.is_typing(), after(row(area, 1), 2));
        canvas.on_click(area, if self.is_empty() { Action::Find } else { Action::EditSearch });
        let rest = canvas.text(area, if is_typing { Tone::Accent } else { Tone::Muted }, "/ ");
        if is_typing {
            self.text.view(canvas, rest);
        } else {
            canvas.text(rest, Tone::Code, &cx.list.typed);
        }
        if self.is_empty() {
            let examples = "search: text, \"a phrase\", action:curl, model:gpt*, unsafe:yes";
            canvas.text(after(rest, is_typing.into()), Tone::Muted, examples);
        }
        if let Some(mistake) = cx.list.mistake.as_ref().filter(|mistake| !is_typing || !mistake.is_at_end()) {
            let carets = mistake.carets() + " ";
            let carets =
                span(Tone::Bad, if carets.len() < usize::from(below.width) / 2 { &carets } else { "" });
            canvas.line(below, &[carets, span(Tone::Warning, text::one_line(&mistake.hint, 400))]);
        } else if let Some(hint) = field_hint(cx) {
            canvas.text(below, Tone::Warning, text::one_line(hint, 400));
        } else if let Some(earlier) = self.earlier(cx) {
            let offer = span(Tone::Muted, format!("edit {}", text::one_line(earlier, 400)));
            canvas.line(below, &[span(Tone::Accent, "Tab "), offer]);
        } else if is_typing && let words @ [_, ..] = &completions(&cx.list.typed, facets, cx.study())[..] {
            let words = span(Tone::Muted, text::one_line(&words.join(" · "), 400));
            canvas.line(below, &[span(Tone::Accent, "Tab "), words]);
        }
    }
}

/// An empty list shows the advice itself, unless it has to explain blindness.
fn field_hint(cx: &Context) -> Option<&str> {
    let is_in_list = cx.list.hits.is_empty() && !cx.session.is_blind();
    cx.list.advice.as_deref().filter(|_| !is_in_list)
}

fn is_in_word(letter: char) -> bool {
    letter != ' ' && letter != '('
}

fn completions(typed: &str, facets: &[Facet], study: &Study) -> Vec<String> {
    let word = text::fold(&typed[typed.trim_end_matches(is_in_word).len()..]);
    let choices: Vec<String> = match word.split_once(':') {
        _ if word.is_empty() => Vec::new(),
        None => {
            let keys = search::keys(study).into_iter().chain(facets.iter().map(|facet| facet.key.as_str()));
            keys.map(|key| format!("{key}:")).collect()
        }
        Some(("has", _)) => {
            ["error", "crash", "dispute", "loop", "give-up", "order", "reply", "gold", "practice", "example"]
                .map(|value| search::term("has", value))
                .into()
        }
        Some(("actor", _)) => ["system", "user", "agent"].map(|value| search::term("actor", value)).into(),
        Some(("saved", _)) => study.searches.keys().map(|name| search::term("saved", name)).collect(),
        Some(("queue", _)) => study.queues.iter().map(|queue| search::term("queue", &queue.name)).collect(),
        Some((key @ ("unlabelled" | "disagree"), value)) => {
            let first = value.rsplit_once(',').map_or(String::new(), |(first, _)| format!("{first},"));
            study.raters.iter().map(|rater| format!("{key}:{first}{}", rater.name)).collect()
        }
        Some((key, _)) => {
            let named = facets.iter().filter(|facet| text::fold(&facet.key) == key);
            named.flat_map(|facet| facet.values.iter().map(|(value, _)| facet.term(value))).collect()
        }
    };

    let goes_on = |choice: &String| {
        text::fold(&choice.replace('"', "")).starts_with(&word) && choice.len() > word.len()
    };
    choices.into_iter().filter(goes_on).unique().take(12).collect()
}
