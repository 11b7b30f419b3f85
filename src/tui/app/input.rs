//! Queues input until it is safe to act on, and routes it to the overlay or a screen.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::App;
use crate::model::SPANS;
use crate::tui::prelude::*;

impl App {
    pub(super) fn enqueue(&mut self, input: Input) {
        let is_writing = matches!(self.overlay, Some(Overlay::Editor(_)));
        let has_alt = |held| held & (KeyModifiers::ALT | KeyModifiers::CONTROL) == KeyModifiers::ALT;
        let can_quit = !is_writing && !self.labelling.is_saving();
        match input {
            // Ctrl-C does not wait for a search.
            _ if input.key_name() == "Ctrl-c" && can_quit => self.act(Action::Quit),
            _ if self.is_too_small && self.cx.keys().action(&input.key_name()) != Some(Action::Quit) => {}
            // Esc and a quick next key arrive as one key with Alt, above all over SSH.
            Input::Key(key) if has_alt(key.modifiers) && !is_writing && !self.edits_words(&key) => {
                let alone = KeyEvent::new(key.code, key.modifiers - KeyModifiers::ALT);
                self.typed_ahead.extend([Input::Key(KeyCode::Esc.into()), Input::Key(alone)]);
            }
            other => self.typed_ahead.push_back(other),
        }
    }

    pub(super) fn must_wait(&self, input: &Input) -> bool {
        let (cx, key) = (&self.cx, input.key_name());
        if cx.session.snapshot.is_partial {
            let is_harmless =
                matches!(cx.keys().action(&key), Some(Action::Down | Action::Up | Action::Quit));
            return cx.list.is_awaited || cx.screen != RUNS || !is_harmless;
        }
        let leaves = ["Esc", "q", "/", "?"].contains(&key.as_str());
        // A key that is meant for an overlay must not label the run while that overlay is still on its way.
        let awaits_overlay =
            self.labelling.is_reading_history() || self.guidance.is_pending() || self.themes.is_reading();
        // These keys start from what is on the screen, and a page that was never drawn would be skipped.
        let starts_from_screen = || {
            use Action::{NextHit, PageDown, PageUp, PickPin, PreviousHit, ScrollDown, ScrollUp};
            let action = cx.keys().action(&key);
            matches!(
                action,
                Some(PageDown | PageUp | ScrollDown | ScrollUp | NextHit | PreviousHit | PickPin)
            ) || action == Some(Action::Ask(SPANS.into()))
        };
        awaits_overlay
            || (!self.is_drawn && starts_from_screen())
            || self.labelling.is_saving()
            || self.new_queues.is_pending()
            || cx.session.is_changing_view
            || (!leaves && self.screens.all.iter().any(|screen| screen.must_wait(input, cx)))
    }

    pub(super) fn route(&mut self, input: Input) {
        let action = match &input {
            Input::Mouse(mouse) => return self.point(*mouse),
            Input::Queued(action) => return self.act(action.clone()),
            Input::Paste(_) => None,
            Input::Key(key) => {
                self.notice = None;
                self.cx.keys().action(&keys::name(key))
            }
        };
        let is_judging = self.judging().is_some();
        match (action, &mut self.overlay) {
            (Some(action @ (Action::Suspend | Action::Redraw)), _) => self.act(action),
            (Some(Action::Hand(outlet)), Some(Overlay::Sheet(sheet))) if outlet != Outlet::Viewer => {
                self.out.push(Effect::Gather(outlet, sheet.source()))
            }
            (Some(action @ Action::Hand(_)), Some(Overlay::Sheet(_))) => self.act(action),
            (_, Some(overlay)) => {
                // Overlays take the keys of the list of runs, since they move like it.
                let outcome = overlay.input(&input, &KeyMap::new(RUNS, self.cx.scheme()));
                self.close_overlay(outcome);
            }
            _ if self.screens.get_mut(self.cx.screen).input(&input, &self.cx, &mut self.out) => {}
            (Some(Action::Quit), _) if is_judging => {
                let quit = Item::new("quit", Action::Quit)
                    .about("the call may be paid for, and its verdict is lost");
                self.out.show(Menu::confirm("The judge has not answered yet", "wait", quit));
            }
            (Some(action), _) => self.act(action),
            (None, _) => {}
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let under = self.click_areas.at(mouse.column, mouse.row);
        let action = match (mouse.kind, &under) {
            (MouseEventKind::ScrollDown, Some(Action::Row(_))) => Action::Down,
            (MouseEventKind::ScrollUp, Some(Action::Row(_))) => Action::Up,
            (MouseEventKind::ScrollDown, _) => Action::ScrollDown,
            (MouseEventKind::ScrollUp, _) => Action::ScrollUp,
            (MouseEventKind::Down(MouseButton::Left), Some(action)) => action.clone(),
            (MouseEventKind::Drag(MouseButton::Left) | MouseEventKind::Up(MouseButton::Left), _)
                if self.overlay.is_none() =>
            {
                self.screens.get_mut(self.cx.screen).input(&Input::Mouse(mouse), &self.cx, &mut self.out);
                return;
            }
            _ => return,
        };
        self.notice = None;
        if let Some(outcome) = self.overlay.as_mut().map(|overlay| overlay.update(&action)) {
            return self.close_overlay(outcome);
        }
        // The wheel scrolls the pane that it is over.
        if let Some(focus @ Action::Focus(_)) = under {
            self.act(focus);
        }
        self.screens.get_mut(self.cx.screen).input(&Input::Mouse(mouse), &self.cx, &mut self.out);
        self.act(action);
    }

    fn close_overlay(&mut self, outcome: Option<Action>) {
        if let Some(action) = outcome {
            discard(self.overlay.take());
            self.act(action);
        }
    }
}
