//! Searches within the open run, from the footer.

use crate::tui::prelude::*;

#[derive(Default)]
pub struct FindBar {
    pub is_open: bool,
    text: TextBox,
    pub query: Query,
    pub steps: Vec<StepNumber>,
    /// How often the query has changed.
    pub changes: usize,
    search: Request<Vec<StepNumber>>,
}

impl FindBar {
    pub fn open(&mut self) {
        self.close();
        self.is_open = true;
        self.text.set_typing(true);
    }

    pub fn close(&mut self) {
        self.search.cancel();
        *self =
            Self { search: std::mem::take(&mut self.search), changes: self.changes + 1, ..Self::default() };
    }

    /// Ends the typing, and says whether there is any text to keep.
    pub fn keep(&mut self) -> bool {
        self.text.set_typing(false);
        !self.text.is_empty()
    }

    pub fn is_typing(&self) -> bool {
        self.text.is_typing()
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_pending()
    }

    pub fn edit(&mut self, input: &Input, cx: &Context, out: &Effects) {
        self.text.edit(input);
        // Words are a phrase here, unless they use the query language's filters or operators.
        let (typed, study) = (self.text.joined(" "), Arc::clone(cx.study()));
        let is_query = typed.contains([':', '"']) || typed.contains(" OR ") || typed.trim().is_empty();
        let parsed = if is_query { search::parse(&typed, &study, cx.session.me()).ok() } else { None };
        self.query = parsed.unwrap_or_else(|| Query::literal(&typed));
        self.changes += 1;
        let (query, run) = (self.query.clone(), cx.open_run());
        self.search.start(&out.background, move |runs, is_wanted| {
            let hits = runs.search(&query, &study, run.as_slice(), is_wanted).unwrap_or_default();
            hits.iter().flat_map(|hit| hit.steps().into_owned()).collect()
        });
    }

    /// Takes in the matches if they have arrived, and returns the step to go to from here.
    pub fn receive(&mut self, here: StepNumber) -> Option<StepNumber> {
        self.steps = self.search.take()?;
        Some(*self.steps.iter().find(|step| **step >= here).or(self.steps.first()).unwrap_or(&here))
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let count = format!("in {}  ", text::count(self.steps.len(), "step"));
        let mut line = vec![span(Tone::Text, if self.is_searching() { "…  " } else { &count })];
        let typing = [("↑/↓", "move"), ("Enter", "keep")];
        let kept = [(". ,", "next, previous"), ("Esc", "clear")];
        line.extend(key_hints(if self.is_typing() { &typing } else { &kept }));
        let rest = canvas.line_right(area, &line);
        let rest = canvas.text(rest, Tone::Accent, "find ");
        self.text.view(canvas, rest);
    }
}
