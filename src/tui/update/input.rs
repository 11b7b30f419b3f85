//! Gives keys and clicks their meaning, in the order in which they came.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use crate::config::Tone;
use crate::tui::actions::Action;
use crate::tui::keys::{self, KeyMap};
use crate::tui::messages::Input;
use crate::tui::state::{Overlay, Screen, State};

impl State {
    pub(super) fn receive(&mut self, input: Input) {
        let is_writing = matches!(self.overlay, Some(Overlay::Editor(_)));
        match input {
            Input::Signal(action) => self.act(action),
            // Ctrl-C does not wait for a search.
            Input::Key(key)
                if keys::name(&key) == "Ctrl-c" && !is_writing && self.labelling.saving.is_none() =>
            {
                self.act(Action::Quit)
            }
            // Esc and a quick next key arrive as one, above all over SSH.
            Input::Key(key)
                if key.modifiers.contains(KeyModifiers::ALT)
                    && !key.modifiers.contains(KeyModifiers::CONTROL)
                    && !is_writing =>
            {
                let alone = KeyEvent::new(key.code, key.modifiers - KeyModifiers::ALT);
                self.waiting.extend([Input::Key(KeyCode::Esc.into()), Input::Key(alone)]);
            }
            other => self.waiting.push_back(other),
        }
    }

    pub(super) fn take_waiting_input(&mut self) {
        while let Some(input) = self.waiting.pop_front() {
            if self.must_wait(&input) {
                return self.waiting.push_front(input);
            }
            self.note_activity(std::time::Instant::now());
            match input {
                Input::Key(key) => self.press(key),
                Input::Mouse(mouse) => self.point(mouse),
                Input::Paste(text) => self.paste(&text),
                Input::Act(action) | Input::Signal(action) => self.act(action),
            }
            self.catch_up();
        }
    }

    /// Whether the input would act on something that is about to change.
    fn must_wait(&self, input: &Input) -> bool {
        let name = if let Input::Key(key) = input { keys::name(key) } else { String::new() };
        if self.sight.is_partial {
            let action = self.keys().action(&name).filter(|_| self.screen == Screen::Runs);
            return self.list.is_awaited || !matches!(action, Some(Action::Down | Action::Up | Action::Quit));
        }
        let edits_query = self.list.is_typing && !["Enter", "Up", "Down"].contains(&name.as_str());
        let leaves = ["Esc", "q", "/", "?"].contains(&name.as_str());
        let is_working = match self.screen {
            Screen::Runs => {
                let needs_facets = name == "Tab"
                    || (!self.list.is_typing && self.keys().action(&name) == Some(Action::PickFacet));
                (self.list.is_awaited && (!edits_query || needs_facets))
                    || (needs_facets && self.list.faceted != self.list.answered)
            }
            Screen::Inspect => {
                let is_seeking = self
                    .inspect
                    .finding
                    .as_ref()
                    .is_some_and(|finding| finding.pending.is_some() && !finding.is_typing);
                let needs_findings = matches!(
                    self.keys().action(&name),
                    Some(Action::List(_) | Action::ToSource | Action::FoldGroup)
                );
                let lacks = self.loaded().is_none_or(|run| {
                    run.is_ok() && needs_findings && !self.is_finding() && self.findings().is_none()
                });
                lacks || is_seeking || self.list.is_awaited || self.agreement.board.pending.is_some()
            }
            Screen::Agreement => false,
            Screen::Rates => self.rates.board.pending.is_some() && self.rates.result.is_none(),
        };
        let is_comparing = self.agreement.board.pending.is_some()
            && (self.agreement.result.is_none() || matches!(input, Input::Act(_)));
        self.labelling.saving.is_some() || self.is_refocusing || ((is_working || is_comparing) && !leaves)
    }

    fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        let name = keys::name(&key);
        let action = self.keys().action(&name);
        match action {
            Some(action @ (Action::Suspend | Action::Redraw)) => self.act(action),
            Some(action @ Action::Hand(_)) if matches!(self.overlay, Some(Overlay::Sheet(_))) => {
                self.act(action)
            }
            _ if self.overlay.is_some() => self.press_on_overlay(key),
            _ if self.list.is_typing => self.type_in_bar(key),
            _ if self.is_finding() => self.type_in_finder(key),
            _ if self.screen == Screen::Inspect && self.pan(&name) => {}
            Some(Action::Quit) if self.judging > 0 => self.ask_before_quitting(),
            Some(action) => self.act(action),
            None if KeyMap::new(Screen::Inspect, &self.sight.study.scheme)
                .labelling
                .iter()
                .any(|own| own.keys.contains(&name))
                && self.screen == Screen::Runs =>
            {
                self.say(Tone::Muted, "Open the run with Enter to label it.");
            }
            None => {}
        }
    }

    /// Pasted text is never taken for keys, which would label runs.
    fn paste(&mut self, text: &str) {
        if let Some(Overlay::Editor(editor)) = &mut self.overlay {
            editor.text.insert_str(text.replace("\r\n", "\n").replace('\r', "\n"));
        } else if let Some(finding) = self.inspect.finding.as_mut().filter(|finding| finding.is_typing) {
            finding.bar.insert_str(text.trim().replace(char::is_control, " "));
            self.find_within();
        } else if self.overlay.is_none() && self.screen == Screen::Runs {
            self.list.is_typing = true;
            self.list.bar.insert_str(text.trim_end_matches(['\r', '\n']).replace(char::is_control, " "));
            self.read_query();
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let under =
            self.targets.iter().rev().find(|(area, _)| area.contains((mouse.column, mouse.row).into()));
        let under = under.map(|(_, action)| action.clone());
        let wheel = |down: bool| match (&under, down) {
            (Some(Action::Row(_)), true) => Action::Down,
            (Some(Action::Row(_)), false) => Action::Up,
            (_, true) => Action::ScrollDown,
            (_, false) => Action::ScrollUp,
        };
        let action = match mouse.kind {
            MouseEventKind::ScrollDown => wheel(true),
            MouseEventKind::ScrollUp => wheel(false),
            MouseEventKind::Down(MouseButton::Left) => match under.clone() {
                Some(action) => action,
                None => return,
            },
            _ => return,
        };
        self.notice = None;
        if self.overlay.is_some() {
            return self.act_on_overlay(&action);
        }
        if let Some(focus @ Action::Focus(_)) = under {
            self.act(focus);
        }
        self.list.is_typing = false;
        self.act(action);
    }
}
