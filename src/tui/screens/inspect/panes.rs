//! Shows the step, its changes, its screenshots and the verdicts, side by side or in tabs.

use super::pane_text::{self, Highlights, Scene};
use super::reader::Reader;
use super::screenshots::Screenshots;
use crate::report::Style;
use crate::tui::prelude::*;

/// From this width on, a step and its changes stand side by side.
const TWO_TEXTS: u16 = 94;

#[derive(Default)]
pub struct Panes {
    pub screenshots: Screenshots,
    pub focus: Pane,
    pub is_zoomed: bool,
    is_unfolded: bool,
    pub is_side_by_side: bool,
    /// There is a page for each `Pane`, in its order.
    pages: [Page; 5],
    highlights: Highlights,
    is_tabbed: bool,
    areas: Vec<(Pane, Rect)>,
}

impl Panes {
    pub fn outdate(&mut self) {
        self.pages.iter_mut().for_each(Page::outdate);
    }

    /// The outline lists something else now, which a zoomed pane must not hide.
    pub fn show_listing(&mut self) {
        self.focus = if self.is_zoomed { Pane::List } else { self.focus };
        self.outdate();
    }

    pub fn page(&mut self, pane: Pane) -> &mut Page {
        &mut self.pages[pane as usize]
    }

    fn order(&self, reader: &Reader, cx: &Context) -> Vec<Pane> {
        let screen = reader.has_screenshots(cx).then_some(Pane::Screen);
        let list = self.is_zoomed.then_some(Pane::List);
        chain!([Pane::Step, Pane::Changes], screen, [Pane::Verdicts], list).collect()
    }

    /// Returns whether the action was one for the panes.
    pub fn update(&mut self, action: &Action, reader: &Reader, cx: &Context, out: &mut Effects) -> bool {
        let order = self.order(reader, cx);
        let at = order.iter().position(|pane| *pane == self.focus).unwrap_or(0);
        match action {
            Action::Back | Action::Zoom if self.focus == Pane::List && self.is_zoomed => {
                self.unzoom(Pane::Step)
            }
            Action::Back | Action::Zoom if self.is_zoomed => self.unzoom(self.focus),
            Action::Zoom => self.is_zoomed = true,
            Action::Focus(pane) => self.focus = *pane,
            Action::NextPane => self.focus = order[(at + 1) % order.len()],
            Action::PreviousPane => self.focus = order[(at + order.len() - 1) % order.len()],
            Action::ScrollDown | Action::ScrollUp | Action::PageDown | Action::PageUp
                if self.focus != Pane::List =>
            {
                self.page(order[at]).scroll(action)
            }
            Action::Magnify if !reader.has_screenshots(cx) => out.hint("This step has no screenshot."),
            Action::Magnify if self.focus == Pane::Screen && self.is_zoomed => self.screenshots.zoom_by(1),
            Action::Magnify => (self.focus, self.is_zoomed) = (Pane::Screen, true),
            Action::FoldGroup if order[at] == Pane::Screen => self.screenshots.zoom_by(-1),
            Action::Layout if order[at] == Pane::Screen => self.screenshots.switch_sides(),
            Action::Layout | Action::Unfold => {
                self.is_side_by_side ^= *action == Action::Layout;
                self.is_unfolded ^= *action == Action::Unfold;
                self.outdate();
            }
            _ => return false,
        }
        true
    }

    fn unzoom(&mut self, focus: Pane) {
        (self.focus, self.is_zoomed) = (focus, false);
        self.screenshots.zoom_by(i8::MIN);
    }

    pub fn on_change(&mut self, change: &Change) {
        match change {
            Change::Query | Change::RunLoaded { .. } => self.outdate(),
            Change::Snapshot => self.page(Pane::Verdicts).outdate(),
            Change::Opened { .. } => {
                self.unzoom(Pane::Step);
                *self.page(Pane::Verdicts) = Page::default();
            }
            _ => {}
        }
    }

    pub fn refresh(&mut self, reader: &mut Reader) {
        if reader.take_move() {
            self.page(Pane::Step).restart();
            self.page(Pane::Changes).restart();
            self.page(Pane::Verdicts).outdate();
            self.screenshots.centre();
        }
        self.screenshots.receive(reader.step());
    }

    pub fn layout_tabs(&mut self, area: Rect, scene: Scene<'_>, out: &Effects) {
        let shown =
            if self.order(scene.reader, scene.cx).contains(&self.focus) { self.focus } else { Pane::Step };
        (self.is_tabbed, self.areas) = (true, vec![(shown, area)]);
        self.fill(scene, out);
    }

    /// Screenshots and side-by-side diffs take the full width of the middle column.
    pub fn layout_columns(&mut self, [middle, verdicts]: [Rect; 2], scene: Scene<'_>, out: &Effects) {
        let Scene { outline, reader, cx } = scene;
        self.is_tabbed = false;
        let picture_rows = if reader.has_screenshots(cx) { self.screenshots.height(middle, cx) } else { 0 };
        let [texts, screen] = split_below(middle, picture_rows);
        let [step, changes] = if outline.other().is_some() {
            Layout::horizontal([Fill(1), Fill(1)]).areas(texts)
        } else if middle.width >= TWO_TEXTS && !self.is_side_by_side {
            Layout::horizontal([Fill(5), Fill(4)]).areas(texts)
        } else {
            self.wrap(Pane::Changes, texts, scene, out);
            let needed = cells(self.page(Pane::Changes).len() + 2);
            split_below(texts, needed.min(texts.height / 2))
        };
        let panes = [Pane::Step, Pane::Changes, Pane::Screen, Pane::Verdicts];
        self.areas = panes.into_iter().zip([step, changes, screen, verdicts]).collect();
        self.fill(scene, out);
    }

    fn fill(&mut self, scene: Scene<'_>, out: &Effects) {
        self.areas.retain(|(_, area)| !area.is_empty());
        for (pane, area) in self.areas.clone() {
            if pane == Pane::Screen {
                self.screenshots.layout(area, scene.reader.step(), scene.cx, out);
            } else {
                self.wrap(pane, area, scene, out);
                self.page(pane).fit(area);
            }
        }
    }

    /// A quick version of the text is wrapped at once, and a long or coloured one in the background.
    fn wrap(&mut self, pane: Pane, area: Rect, scene: Scene<'_>, out: &Effects) {
        let highlights = Highlights::new(scene);
        if std::mem::replace(&mut self.highlights, highlights) != self.highlights {
            self.outdate();
        }
        if !self.page(pane).needs_text(area) {
            return;
        }
        let Scene { outline, reader, cx } = scene;
        let step = reader.current(cx);
        // Folding must not hide what the reader is looking for.
        let is_sought = reader.shows_planted_text(reader.step(), cx)
            || !self.highlights.quotations.is_empty()
            || reader.followed_value.is_some()
            || reader.matching_steps(cx).binary_search(&reader.step()).is_ok();
        let is_folded = !self.is_unfolded && !is_sought;
        let wanted = Style { is_folded, is_beside: self.is_side_by_side, has_colour: true };
        let is_light = outline.other().is_none() && step.is_none_or(|step| step.size() <= LIGHT_STEP);
        let quick = Style { is_folded: is_folded || !is_light, has_colour: false, ..wanted };
        let mut changes = step.iter().flat_map(|step| &step.changes);
        let has_code = changes.any(|change| change.kind.is_of_file() && !change.diff.is_empty());
        let gains_later =
            quick.is_folded != is_folded || (has_code && (pane == Pane::Changes || self.is_tabbed));
        let query = reader.followed_value.as_ref().unwrap_or(reader.query(cx)).clone();
        let text = pane_text::of(pane, self.is_tabbed, scene);
        self.page(pane).set_text(&text(quick), &query);
        if gains_later && pane != Pane::Verdicts {
            self.page(pane).set_text_later(Arc::new(move |_| (text(wanted), query.clone())), &out.background);
        }
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, Scene { outline, reader, cx }: Scene<'_>) {
        let changes = reader.current(cx).map_or(0, |step| step.changes.len());
        let title = |pane: Pane| match (pane, reader.current(cx), outline.other()) {
            (Pane::Step, _, Some(_)) => "This run".to_owned(),
            (Pane::Changes, _, Some(other)) => text::end_of(&cx.summary(other.index).name, 30),
            (Pane::Step, Some(step), _) => evidence::step_title(reader.step(), step),
            (Pane::Changes, ..) if changes > 0 => format!("Changes ±{changes}"),
            _ => pane.to_string(),
        };
        for (pane, area) in self.areas.iter().copied() {
            canvas.on_click(area, Action::Focus(pane));
            if self.is_tabbed {
                canvas.pane(area, "", true);
                let tabs = self.order(reader, cx).into_iter().map(|pane| (pane, title(pane))).collect_vec();
                view_tabs(canvas, padded(area), &tabs, pane);
            } else {
                canvas.pane(area, &title(pane), self.focus == pane);
            }
            match pane {
                Pane::Screen => self.screenshots.view(canvas, area, reader.step(), cx),
                _ => self.pages[pane as usize].view(canvas, area),
            }
            if pane == Pane::Step {
                view_cost_and_remark(canvas, area, reader.step(), cx);
            }
        }
    }
}

/// The first tab is the step's, and takes whatever room the others leave.
fn view_tabs(canvas: &mut Canvas<'_>, mut rest: Rect, tabs: &[(Pane, String)], shown: Pane) {
    let others: usize = tabs[1..].iter().map(|(_, title)| text::width(title).min(12) + 2).sum();
    let all = usize::from(rest.width);
    for (pane, title) in tabs {
        let room = match pane {
            Pane::Step => all.saturating_sub(others + 2).max(8),
            _ if all < others + 10 => 7,
            _ => 12,
        };
        let short = if text::width(title) > room { title.split(" · ").next() } else { None };
        let title = text::truncate(short.unwrap_or(title), room);
        rest = canvas.tab(rest, &title, *pane == shown, Action::Focus(*pane));
    }
}

fn view_cost_and_remark(canvas: &mut Canvas<'_>, pane: Rect, step: StepNumber, cx: &Context) {
    let (cost, border) = (evidence::cost(cx.steps(), step), lower_border(pane));
    if !cost.is_empty() && cells(cost.len()) + 24 < pane.width {
        canvas.text(border, Tone::Muted, format!(" {cost} "));
    }
    let own = cx.open_run().and_then(|run| cx.session.own_label(run));
    if let Some(remark) = own.and_then(|label| verdicts::on_step(cx.scheme(), label, step)) {
        let said = remark.spans.last().map_or("", |said| said.text());
        let said = text::one_line(said, usize::from(border.width).saturating_sub(24));
        canvas.text(border, Tone::Reasoning, format!(" ◆ {said} "));
    }
}
