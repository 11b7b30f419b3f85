//! Holds the state of the interface, and carries out actions and effects.

mod event_loop;
mod input;

use std::collections::VecDeque;

use crossterm::event::KeyEvent;

use super::guidance::Guidance;
use super::labelling::Labelling;
use super::new_queues::NewQueues;
use super::outlets::Outlets;
use super::prelude::*;
use super::screens::Screens;
use super::themes::Themes;
use super::workers::Judge;
use super::{help, key_sheet, walk, work};

pub struct App {
    pub cx: Context,
    out: Effects,
    screens: Screens,
    overlay: Option<Overlay>,
    notice: Option<Span>,
    click_areas: ClickAreas,
    /// Input waits here for the work that it depends on, so that typing ahead never labels the wrong run.
    typed_ahead: VecDeque<Input>,
    /// Nothing has happened since the last frame.
    is_drawn: bool,
    /// Nothing is shown, so no key but quitting may act.
    is_too_small: bool,
    commands: Vec<Command>,
    labelling: Labelling,
    guidance: Guidance,
    judge: Judge,
    outlets: Outlets,
    new_queues: NewQueues,
    themes: Themes,
}

/// Needs the terminal, or ends the loop, so only the loop can carry it out.
enum Command {
    Suspend,
    Redraw,
    Hand(Outlet, String),
    Quit(Result<()>),
}

impl App {
    /// Carries out the actions that mean the same everywhere, and passes the rest to a screen.
    fn act(&mut self, action: Action) {
        let (cx, out, is_named) = (&self.cx, &mut self.out, self.cx.session.settings.is_named);
        match action {
            _ if action.needs_name() && !is_named => work::ask_for_name(action, &cx.session, out),
            Action::Nothing => {}
            Action::Quit => self.commands.push(Command::Quit(Ok(()))),
            Action::Suspend => self.commands.push(Command::Suspend),
            Action::Redraw => self.commands.push(Command::Redraw),
            Action::Go(screen) => self.go(screen),
            Action::Palette => out.show(help::all_actions(cx)),
            Action::Help => out.show(key_sheet::new(cx, self.screens.get(cx.screen))),
            Action::Problems => out.show(help::import_report(&cx.session)),
            Action::Guidelines => self.guidance.show(true, cx, out),
            Action::Details => self.overlay = cx.rated_in_view().map(|run| help::details(run).into()),
            Action::PickTheme => self.themes.pick(out),
            Action::SetTheme(name) => self.themes.choose(name),
            Action::History => self.labelling.show_history(cx, out),
            Action::Undo => self.labelling.undo(cx, out),
            Action::NextDisagreement | Action::NextUnlabelled if let Some(review) = &cx.session.review => {
                walk::open_next(review, action == Action::NextUnlabelled, cx, out)
            }
            Action::NextUnlabelled => work::open_next_unlabelled(cx, out),
            Action::AllSources => work::toggle_sources(&cx.session, out),
            Action::HideVerdicts => work::toggle_blindness(cx, &self.labelling, out),
            Action::Unblind => work::reveal(&cx.session, out),
            Action::PickWork => out.show(work::menu(cx)),
            Action::MakeQueue(plan) => self.new_queues.make(plan, cx, out),
            Action::HuntCurve => work::show_hunt(&cx.session, out),
            Action::SetWork(work) => self.set_work(work),
            Action::SetName(name, then) => {
                let Some(settings) = work::named(name, &cx.session, out) else { return };
                self.change_view(settings);
                self.labelling.record_all_seen(&self.cx.session, &self.out);
                self.out.push(Effect::Queue(*then));
            }
            Action::Judge if cx.screen == INSPECT => {
                let Some(run) = cx.rated_in_view() else { return };
                out.hint("Judging in the background…");
                self.judge.ask(run.summary.id);
            }
            other => self.screens.get_mut(other.owner(cx.screen)).update(other, cx, out),
        }
    }

    /// What a judge is busy with, in the header's words.
    fn judging(&self) -> Option<String> {
        let of_screens = self.screens.all.iter().find_map(|screen| screen.judging());
        of_screens.or_else(|| self.judge.is_busy().then(|| "judging…".to_owned()))
    }

    /// Whether a key with Alt is meant for a text box, and is not a quick Esc before another key.
    fn edits_words(&self, key: &KeyEvent) -> bool {
        let on_screen = || self.screens.get(self.cx.screen).is_typing();
        TextBox::is_word_key(key) && self.overlay.as_ref().map_or_else(on_screen, Overlay::is_typing)
    }

    /// Applies each effect, and all that it leads to, before the next.
    fn apply_effects(&mut self) {
        for effect in self.out.take() {
            self.apply(effect);
            self.apply_effects();
        }
    }

    fn apply(&mut self, effect: Effect) {
        let (cx, out) = (&mut self.cx, &mut self.out);
        match effect {
            Effect::Notice(notice) => self.notice = notice,
            Effect::Show(overlay) => self.overlay = Some(overlay),
            Effect::Offer(overlay) => _ = self.overlay.get_or_insert(overlay),
            Effect::Act(action) => self.act(action),
            Effect::Queue(action) => self.typed_ahead.push_front(Input::Queued(action)),
            Effect::DropTypedAhead => self.typed_ahead.clear(),
            Effect::Open(run, step) => self.open(run, step),
            Effect::Review(review) => cx.session.review = walk::begin(&review, cx, out).then_some(review),
            Effect::List(change) => {
                match change {
                    ListChange::Search(..) | ListChange::Like(..) | ListChange::LeaveLikeness => {
                        out.push(Effect::Announce(Change::Query))
                    }
                    ListChange::ToggleFigures => out.push(Effect::Announce(Change::FigureScope)),
                    _ => {}
                }
                cx.list.apply(change, &cx.session, &out.background);
            }
            Effect::ChangeView(settings) => self.change_view(settings),
            Effect::Save(run, step, edits) => {
                self.labelling.save((run, step), edits, self.screens.get(cx.screen).steps_seen(), cx, out)
            }
            Effect::Tag(tagging) => self.labelling.tag(tagging, false, &cx.session, out),
            Effect::Seen(runs) => self.labelling.note_seen(runs, &cx.session, out),
            Effect::Gather(outlet, source) => self.outlets.gather(outlet, source, out),
            Effect::Hand(outlet, text) => self.commands.push(Command::Hand(outlet, text)),
            Effect::Announce(change) => self.announce(change),
        }
    }

    fn announce(&mut self, change: Change) {
        self.screens.all.iter_mut().for_each(|screen| screen.on_change(&change, &self.cx, &mut self.out));
    }

    fn go(&mut self, screen: ScreenId) {
        match self.cx.run_in_view() {
            None if screen == INSPECT => self.out.hint("There is no run to inspect."),
            Some(run) if screen == INSPECT && self.cx.last_opened != Some(run) => self.open(run, None),
            _ => {
                self.cx.screen = screen;
                self.cx.session.review.take_if(|_| screen != INSPECT);
                self.announce(Change::Navigated);
            }
        }
    }

    fn open(&mut self, run: RunIndex, step: Option<StepNumber>) {
        let from = std::mem::replace(&mut self.cx.screen, INSPECT);
        self.cx.last_opened = Some(run);
        self.cx.session.review.take_if(|review| review.position(run).is_none());
        self.cx.list.select(run);
        self.announce(Change::Opened { run, step, from });
    }

    fn set_work(&mut self, work: Work) {
        if work != Work::Browse {
            self.out.push(Effect::Queue(Action::NextUnlabelled));
        }
        (self.cx.screen, self.cx.last_opened) = (RUNS, None);
        self.cx.list.clear();
        self.labelling.forget_undo();
        self.announce(Change::Work);
        self.change_view(self.cx.session.settings.with_work(work, self.cx.study()));
        self.guidance.show(false, &self.cx, &self.out);
    }

    fn change_view(&mut self, settings: ViewSettings) {
        // Giving one's name is the only change that leaves the same verdicts in view.
        self.cx.session.review.take_if(|_| settings.is_named == self.cx.session.settings.is_named);
        (self.cx.session.settings, self.cx.session.is_changing_view) = (settings.clone(), true);
        self.out.background.on_workspace(|worker| worker.change_view(settings));
        self.announce(Change::View);
    }
}
