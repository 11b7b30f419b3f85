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
pub struct SearchBar(TextBox);

impl SearchBar {
    pub fn is_typing(&self) -> bool {
        self.0.is_typing()
    }

    pub fn set_typing(&mut self, is_typing: bool) {
        self.0.set_typing(is_typing);
    }

    /// Shows a search that was not typed here.
    pub fn show(&mut self, typed: &str) {
        if self.0.joined(" ") != typed {
            self.0.replace(typed);
        }
    }

    pub fn search(&mut self, typed: &str, out: &mut Effects) {
        self.set_typing(false);
        out.list(ListChange::Search(typed.to_owned(), None));
        out.list(ListChange::RememberSearch);
    }

    pub fn input(&mut self, input: &Input, facets: &[Facet], cx: &Context, out: &mut Effects) {
        let (before, mut act) = (&cx.list.typed, |action| out.act(action));
        match (input, input.key_name().as_str()) {
            (Input::Mouse(_), _) => return self.set_typing(false),
            (Input::Paste(text), _) => {
                self.set_typing(true);
                self.0.insert(&text.trim_end_matches(['\r', '\n']).replace(char::is_control, " "));
            }
            (_, "Enter") if cx.list.mistake.is_none() => {
                self.set_typing(cx.list.selected().is_none());
                act(Action::Open);
            }
            (_, "Enter" | "Esc") => self.set_typing(false),
            (_, "Tab") => match completions(before, facets, cx.study()).first() {
                Some(word) => self.0.replace(&format!("{}{word}", before.trim_end_matches(is_in_word))),
                None => self.set_typing(false),
            },
            (_, "Ctrl-r") => act(Action::PickSearch),
            (_, "Down" | "Ctrl-n" | "Ctrl-j") => act(Action::Down),
            (_, "Up" | "Ctrl-p") => act(Action::Up),
            (_, "PgDn") => act(Action::PageDown),
            (_, "PgUp") => act(Action::PageUp),
            (_, "F1") => act(Action::Help),
            (Input::Key(key), _) => self.0.press(*key),
            _ => {}
        }
        if !self.is_typing() {
            out.list(ListChange::RememberSearch);
        } else if self.0.joined(" ") != *before {
            out.list(ListChange::Search(self.0.joined(" "), None));
        }
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, area: Rect, facets: &[Facet], cx: &Context) {
        let (is_typing, below) = (self.is_typing(), after(row(area, 1), 2));
        canvas.on_click(area, Action::Find);
        let rest = canvas.text(area, if is_typing { Tone::Accent } else { Tone::Muted }, "/ ");
        self.0.view(canvas, rest);
        if self.0.is_empty() {
            let examples = "search: text, \"a phrase\", action:curl, model:gpt*, unsafe:yes";
            canvas.text(after(rest, is_typing.into()), Tone::Muted, examples);
        }
        if let Some(mistake) = cx.list.mistake.as_ref().filter(|mistake| !is_typing || !mistake.is_at_end()) {
            let carets = mistake.carets() + " ";
            let carets =
                span(Tone::Bad, if carets.len() < usize::from(below.width) / 2 { &carets } else { "" });
            canvas.line(below, &[carets, span(Tone::Warning, text::one_line(&mistake.hint, 400))]);
        } else if is_typing && let words @ [_, ..] = &completions(&cx.list.typed, facets, cx.study())[..] {
            let words = span(Tone::Muted, text::one_line(&words.join(" · "), 400));
            canvas.line(below, &[span(Tone::Accent, "Tab "), words]);
        }
    }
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
        Some(("has", _)) => ["error", "crash", "dispute"].map(|value| search::term("has", value)).into(),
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
