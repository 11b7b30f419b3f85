//! Shows one pane beside or under the transcript: a step's changes or screenshots, the verdicts, or the pins.

use super::areas::Areas;
use super::filmstrip::Filmstrip;
use super::outline::Scene;
use super::pins::Pins;
use super::screenshots::Screenshots;
use super::structure::has_screenshot;
use crate::report::Style;
use crate::tui::prelude::*;

type PaneText = Arc<dyn Fn(Style) -> Vec<Block> + Send + Sync>;

#[derive(Default)]
pub struct Panes {
    pub screenshots: Screenshots,
    pub pins: Pins,
    /// `Step` stands for the transcript, which needs no pane.
    pub focus: Pane,
    pub is_zoomed: bool,
    filmstrip: Filmstrip,
    page: Page,
    shown: Option<(Pane, Rect)>,
}

impl Panes {
    pub fn outdate(&mut self) {
        self.page.outdate();
    }

    pub fn set_focus(&mut self, pane: Pane) {
        if std::mem::replace(&mut self.focus, pane) != pane {
            self.page.restart();
        }
    }

    pub fn close(&mut self) {
        self.set_focus(Pane::Step);
        self.unzoom();
    }

    fn unzoom(&mut self) {
        self.is_zoomed = false;
        self.screenshots.zoom_by(i8::MIN);
    }

    /// The cursor has gone to another step.
    pub fn follow(&mut self) {
        self.screenshots.centre();
        if self.focus == Pane::Changes { self.page.restart() } else { self.page.outdate() }
    }

    /// Whether a pane hides the transcript.
    pub fn fills_screen(&self) -> bool {
        self.focus == Pane::Filmstrip || (self.is_zoomed && self.focus != Pane::Step)
    }

    /// The panes that hold something, or that have the focus.
    fn order(&self, Scene { outline, reader, cx }: Scene<'_>) -> Vec<Pane> {
        let (step, me) = (reader.current(cx), cx.session.me());
        let has_flow = reader.structure(cx).is_some_and(|structure| structure.has_flow(reader.step()));
        let panes = [
            (Pane::Step, true),
            (Pane::Changes, has_flow || step.is_some_and(|step| !step.changes.is_empty())),
            (Pane::Screen, step.is_some_and(has_screenshot)),
            (
                Pane::Verdicts,
                cx.rated_in_view().is_some_and(|run| run.labels.iter().any(|own| own.rater != me)),
            ),
            (Pane::Pins, !self.pins.is_empty()),
            (Pane::List, self.is_zoomed && outline.listing != Listing::Steps),
        ];
        panes
            .into_iter()
            .filter(|(pane, holds)| *holds || *pane == self.focus)
            .map(|(pane, _)| pane)
            .collect()
    }

    /// Returns whether the action was one for the panes.
    pub fn update(&mut self, action: &Action, scene: Scene<'_>, out: &mut Effects) -> bool {
        let (order, Scene { reader, cx, .. }) = (self.order(scene), scene);
        let at = order.iter().position(|pane| *pane == self.focus).unwrap_or(0);
        let is_picture = self.focus == Pane::Screen;
        let lacks_picture = !reader.current(cx).is_some_and(has_screenshot);
        match action {
            _ if self.focus == Pane::Filmstrip && self.filmstrip.update(action, reader.step(), out) => {}
            Action::Back | Action::Zoom | Action::Filmstrip if self.focus == Pane::Filmstrip => self.close(),
            Action::Back | Action::Zoom | Action::Open if self.focus == Pane::List => self.close(),
            Action::Back | Action::Zoom if self.is_zoomed => self.unzoom(),
            Action::Back if self.focus != Pane::Step => self.close(),
            Action::Zoom => self.is_zoomed = true,
            Action::Focus(pane) => self.set_focus(*pane),
            Action::NextPane | Action::PreviousPane if order.len() == 1 => {
                let hidden =
                    cx.open_run().filter(|run| cx.session.hides(*run)).map(|run| cx.session.why_hidden(run));
                out.hint(
                    hidden.unwrap_or(
                        "This step has no change or screenshot, and nobody else has rated the run.",
                    ),
                );
            }
            Action::NextPane => self.set_focus(order[(at + 1) % order.len()]),
            Action::PreviousPane => self.set_focus(order[(at + order.len() - 1) % order.len()]),
            Action::ScrollDown | Action::ScrollUp | Action::PageDown | Action::PageUp
                if matches!(self.focus, Pane::Changes | Pane::Verdicts | Pane::Pins) =>
            {
                self.page.scroll(action)
            }
            Action::Filmstrip if cx.steps().iter().any(has_screenshot) => self.set_focus(Pane::Filmstrip),
            Action::Filmstrip => out.hint("This run has no screenshot."),
            Action::Magnify | Action::NextSpot | Action::Hand(Outlet::Viewer) if lacks_picture => {
                out.hint("This step has no screenshot.")
            }
            Action::Hand(Outlet::Viewer) => self.screenshots.open_outside(reader.step(), cx, out),
            Action::Magnify if is_picture && self.is_zoomed => self.screenshots.zoom_by(1),
            Action::Magnify | Action::NextSpot => {
                (self.focus, self.is_zoomed) = (Pane::Screen, true);
                if *action == Action::NextSpot {
                    self.screenshots.aim_at_next_spot();
                }
            }
            Action::FoldGroup if is_picture => self.screenshots.zoom_by(-1),
            Action::Layout if is_picture => self.screenshots.switch_sides(),
            _ => return false,
        }
        true
    }

    pub fn refresh(&mut self, step: StepNumber, out: &mut Effects) {
        self.screenshots.receive(step, out);
        self.filmstrip.receive();
    }

    /// Takes the room that the pane needs. Screenshots stay at the side of a wide screen without the focus too.
    pub fn layout(&mut self, areas: &mut Areas, whole: Rect, style: Style, scene: Scene<'_>, out: &Effects) {
        let (step, cx) = (scene.reader.step(), scene.cx);
        let has_pictures = !areas.spare.is_empty() && self.screenshots.are_in(scene);
        if has_pictures {
            areas.side.width = 0;
        }
        let pane = if self.focus == Pane::Step && has_pictures && !self.is_zoomed {
            Pane::Screen
        } else {
            self.focus
        };
        let is_below = !self.fills_screen() && areas.spare.is_empty();
        let room = match () {
            () if is_below => areas.text.union(areas.scrollbar),
            () if self.fills_screen() => whole,
            () => areas.spare,
        };
        let rows = match pane {
            Pane::Step | Pane::List => return self.shown = None,
            Pane::Screen | Pane::Filmstrip => room.height,
            _ => cells(self.wrap(room, style, scene, out) + 2),
        };
        let area = if is_below { areas.take_below(rows.min(room.height * 2 / 3)) } else { room };
        match pane {
            Pane::Screen => self.screenshots.layout(area, step, cx, out),
            Pane::Filmstrip => self.filmstrip.layout(area, step, cx, out),
            _ => self.page.fit(area),
        }
        self.shown = Some((pane, area));
    }

    /// A quick version of the text is wrapped at once, and the whole in the background. Returns its rows.
    fn wrap(&mut self, area: Rect, style: Style, scene: Scene<'_>, out: &Effects) -> usize {
        if self.page.needs_text(area) {
            let (text, query) = (self.text(scene), scene.reader.query(scene.cx).clone());
            let is_heavy = scene.reader.current(scene.cx).is_some_and(|step| step.size() > LIGHT_STEP);
            self.page.set_text(&text(Style { is_folded: is_heavy, ..style }), &query);
            if self.focus == Pane::Changes {
                let whole = move |_: &Runs| (text(Style { has_colour: true, ..style }), query.clone());
                self.page.set_text_later(Arc::new(whole), &out.background);
            }
        }
        self.page.len()
    }

    /// The text of the pane with the focus, in a form that another thread can finish.
    pub fn text(&self, Scene { reader, cx, .. }: Scene<'_>) -> PaneText {
        let fixed = |blocks: Vec<Block>| -> PaneText { Arc::new(move |_| blocks.clone()) };
        let muted = |text: &str| fixed(vec![Block::new(Tone::Muted, text)]);
        let (Some(index), Some(run)) = (cx.open_run(), cx.loaded_run().cloned()) else { return muted("") };
        let (pane, number, structure) = (self.focus, reader.step(), reader.structure(cx).cloned());
        match pane {
            Pane::Pins => fixed(self.pins.blocks()),
            Pane::Verdicts if cx.session.hides(index) => muted(cx.session.why_hidden(index)),
            Pane::Verdicts => {
                match verdicts::all(cx.study(), &cx.study().runs[index], Some(cx.session.me()), Some(number))
                {
                    all if all.is_empty() => muted("Nobody else has rated this run."),
                    all => fixed(all),
                }
            }
            _ => Arc::new(move |style| {
                let Some(step) = number.of(&run.steps) else { return Vec::new() };
                let mut blocks = if pane == Pane::Changes { Vec::new() } else { evidence::step(step, style) };
                evidence::changes(step, style, &mut blocks);
                structure
                    .iter()
                    .for_each(|structure| report::flow::into_step(&structure.edges, number, &mut blocks));
                if blocks.is_empty() {
                    let caveat = if step.calls.is_empty() {
                        ""
                    } else {
                        " A call can change things that the trace does not show."
                    };
                    blocks.push(Block::new(
                        Tone::Muted,
                        format!("No change is recorded or plain to see.{caveat}"),
                    ));
                }
                blocks
            }),
        }
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, scene: Scene<'_>) {
        let (Some((pane, area)), step) = (self.shown, scene.reader.step()) else { return };
        let title = match pane {
            Pane::Changes | Pane::Screen => format!("{pane} of step {step}"),
            _ => pane.to_string(),
        };
        canvas.clear(area);
        canvas.on_click(area, Action::Focus(pane));
        canvas.pane(area, &title, self.focus == pane);
        match pane {
            Pane::Screen => self.screenshots.view(canvas, area, step, scene.cx),
            Pane::Filmstrip => self.filmstrip.view(canvas, scene),
            _ => self.page.view(canvas, area),
        }
    }
}
