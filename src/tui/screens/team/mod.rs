//! Shows how each queue and each person is doing, and lets the lead draw a queue and share it out.

mod figures;
mod handing;

use crate::analysis::Team;
use crate::tui::board::{self, Board};
use crate::tui::prelude::*;
use figures::Standing;
use handing::Handing;

const LEGEND: [Sign; 2] =
    [("!", Tone::Warning, "this person needs a word"), ("[ , ]", Tone::Text, "a 95% interval")];

#[derive(Default)]
pub struct TeamScreen {
    field: Option<String>,
    board: Board<Standing>,
    handing: Handing,
}

impl TeamScreen {
    fn roles(&self) -> Vec<(Role, String)> {
        Vec::from_iter(self.board.figures.as_ref().map(|standing| (Role::Field, standing.field.clone())))
    }

    /// The user's own queue or paths do not limit it, since a lead looks after them all.
    fn count(&mut self, cx: &Context, out: &Effects) {
        let (visible, field) = (Arc::clone(cx.study()), self.field.clone());
        let found = cx.list.limits_figures.then(|| cx.list.runs());
        let count = move |workspace: &Workspace| {
            let among = found.unwrap_or_else(|| visible.runs_from(&[]));
            let field = field.and_then(|name| visible.scheme.field(&name));
            Standing::of(&Team::new(workspace.study(), &visible, &among, field))
        };
        self.board.count_on_workspace(count, out);
    }
}

impl Screen for TeamScreen {
    fn update(&mut self, action: Action, cx: &Context, out: &mut Effects) {
        match action {
            Action::DrawQueue => self.handing.draw(cx, out),
            Action::AssignQueue => {
                let chosen = self
                    .board
                    .figures
                    .as_ref()
                    .and_then(|standing| standing.queue_of_row(self.board.cursor.0));
                self.handing.assign(chosen, cx, out)
            }
            Action::Typed(text) => self.handing.answer(text, cx, out),
            Action::Pick(role) => {
                let fields = board::field_choices(cx.study(), &[CONSENSUS], Field::is_verdict);
                board::pick(role, &self.roles(), fields, out)
            }
            Action::Choose(_, name) => {
                self.field = Some(name);
                self.board.clear();
            }
            other => self.board.update(other, cx, out),
        }
    }

    fn layout(&mut self, area: Rect, cx: &Context, _: &mut Effects) {
        self.board.layout(area, cx, |rows, standing, _| standing.write(rows));
    }

    fn view(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        self.board.view(canvas, cx, &self.roles(), "");
    }

    fn footer(&self, canvas: &mut Canvas<'_>, area: Rect, cx: &Context) {
        let hints = [
            (Action::Open, "list runs"),
            (Action::Down, "move"),
            (Action::DrawQueue, "draw a queue"),
            (Action::AssignQueue, "assign"),
            (Action::Quit, "quit"),
        ];
        action_hints(canvas, area, &cx.keys(), &hints);
    }

    fn legend(&self) -> &'static [Sign] {
        &LEGEND
    }

    fn on_change(&mut self, change: &Change, _: &Context, _: &mut Effects) {
        self.board.on_change(change);
    }

    fn refresh(&mut self, cx: &Context, out: &mut Effects) {
        if self.board.refresh(cx, out)
            && cx.screen == TEAM
            && !cx.session.snapshot.is_partial
            && !cx.list.is_awaited
        {
            self.count(cx, out);
        }
        self.handing.refresh(out);
    }

    fn must_wait(&self, _: &Input, cx: &Context) -> bool {
        self.handing.is_pending()
            || (cx.screen == TEAM && self.board.is_counting() && self.board.figures.is_none())
    }
}
