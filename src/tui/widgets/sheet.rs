//! Shows text to read over the screen.

use super::canvas::{Canvas, cells, text_area};
use super::page::{Page, TextSource};
use crate::tui::basics::*;
use crate::tui::workers::Background;

const WIDEST: u16 = 100;
const TIME_TO_NOTICE: Duration = Duration::from_millis(500);

type Arrangement = Box<dyn Fn(usize) -> Vec<Block> + Send>;

#[derive(Default)]
pub struct Sheet {
    title: String,
    blocks: Vec<Block>,
    slow_text: Option<TextSource>,
    arrangement: Option<Arrangement>,
    page: Box<Page>,
    /// From this moment on, the key for the next run closes the sheet and goes there.
    leads_on_from: Option<Instant>,
    area: Rect,
}

impl Sheet {
    pub fn new(title: impl Into<String>, blocks: Vec<Block>) -> Self {
        Self { title: title.into(), blocks, ..Self::default() }
    }

    /// A long sheet takes the whole width, and its text is put together in the background.
    pub fn long(title: impl Into<String>, source: TextSource) -> Self {
        let mut sheet = Self::new(title, vec![Block::new(Tone::Muted, "Loading…")]);
        sheet.slow_text = Some(source);
        sheet.page.restart();
        sheet
    }

    /// This sheet takes the whole width, and arranges its text for the number of cells that it gets.
    pub fn wide(title: impl Into<String>, arrange: impl Fn(usize) -> Vec<Block> + Send + 'static) -> Self {
        Self { arrangement: Some(Box::new(arrange)), ..Self::new(title, Vec::new()) }
    }

    /// The key for the next run works too, unless it was pressed before the sheet could be seen.
    pub fn leading_on(self) -> Self {
        Self { leads_on_from: Some(Instant::now() + TIME_TO_NOTICE), ..self }
    }

    pub(super) fn hints(&self) -> &'static [(&'static str, &'static str)] {
        match self.leads_on_from {
            Some(_) => &[("n", "next run"), ("Esc", "back to this one")],
            None => &[("j/k", "scroll"), ("Space", "page"), ("Esc", "close")],
        }
    }

    pub fn source(&self) -> TextSource {
        let blocks = self.blocks.clone();
        self.slow_text.clone().unwrap_or_else(|| Arc::new(move |_| (blocks.clone(), Query::default())))
    }

    /// Returns an action if the sheet closes. The keys that open a sheet close it too.
    pub(super) fn update(&mut self, action: &Action) -> Option<Action> {
        use Action::{Details, Guidelines, Help, History, Open, Problems};
        if *action == Action::NextUnlabelled && self.leads_on_from.is_some_and(|from| from <= Instant::now())
        {
            return Some(Action::NextUnlabelled);
        }
        self.page.scroll(action);
        matches!(action, Open | Help | Details | Problems | Guidelines | History).then_some(Action::Nothing)
    }

    pub(super) fn layout(&mut self, screen: Rect, background: &Background) {
        let is_wide = self.slow_text.is_some() || self.arrangement.is_some();
        let width = if is_wide { screen.width } else { screen.width.min(WIDEST) };
        if self.page.needs_text(Rect { width, ..screen }) {
            if let Some(arrange) = &self.arrangement {
                self.blocks = arrange(text_area(screen).width.into());
            }
            self.page.set_text(&self.blocks, &Query::default());
            if let Some(source) = self.slow_text.clone() {
                self.page.set_text_later(source, background);
            }
        }
        self.area = screen.centered(Length(width), Length(cells(self.page.len() + 2)));
        self.page.fit(self.area);
    }

    pub(super) fn view(&self, canvas: &mut Canvas<'_>) {
        canvas.dialog(self.area, &self.title);
        self.page.view(canvas, self.area);
    }
}
