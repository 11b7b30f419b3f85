//! The app runs the loop: it routes each event to a screen, carries out the effects, and draws.

use std::collections::VecDeque;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use super::actions::{Action, INSPECT, Outlet, RUNS, ScreenId};
use super::context::{Context, ListChange, Session, Snapshot, ViewSettings, Work};
use super::effects::{Change, Effect, Effects};
use super::events::{Event, Input};
use super::keys::{self, KeyMap};
use super::labelling::Labelling;
use super::outlets::{self, Outlets};
use super::position::Position;
use super::screens::Screens;
use super::terminal::Terminal;
use super::themes::Themes;
use super::widgets::{Canvas, ClickAreas, Item, Menu, Overlay, padded};
use super::workers::{Background, Judge, discard};
use super::{header, help, work};
use crate::config::Tone;
use crate::import::ImportSummary;
use crate::model::{Problem, RunIndex, StepNumber};
use crate::report::{self, Block, Span};

/// A flood of events may hold back a frame for this long.
const FRAME: Duration = Duration::from_millis(12);
const SMALLEST: (u16, u16) = (40, 10);

pub struct App {
    cx: Context,
    out: Effects,
    screens: Screens,
    overlay: Option<Overlay>,
    notice: Option<Span>,
    click_areas: ClickAreas,
    /// Input waits here for the work that it depends on, so that typing ahead never labels the wrong run.
    typed_ahead: VecDeque<Input>,
    commands: Vec<Command>,
    labelling: Labelling,
    judge: Judge,
    outlets: Outlets,
    themes: Themes,
}

/// A command needs the terminal, or ends the loop, so only the loop can carry it out.
enum Command {
    Suspend,
    Redraw,
    Hand(Outlet, String),
    Quit(Result<()>),
}

impl App {
    pub fn new(session: Session, themes: Themes, position: Position, background: Background) -> Self {
        let mut app = Self {
            cx: Context::new(session),
            judge: Judge::start(background.clone()),
            out: Effects::new(background),
            screens: Screens::new(),
            overlay: None,
            notice: None,
            click_areas: ClickAreas::default(),
            typed_ahead: VecDeque::new(),
            commands: Vec::new(),
            labelling: Labelling::default(),
            outlets: Outlets::default(),
            themes,
        };
        app.labelling.note_activity(&app.cx);
        app.resume(position);
        if let Some(clash) = keys::overruled(&app.cx.study().scheme) {
            app.out.say(Tone::Warning, clash);
        }
        app.refresh();
        app
    }

    fn resume(&mut self, position: Position) {
        let Session { settings, snapshot, .. } = &self.cx.session;
        let is_working = settings.work != Work::Browse;
        let is_last = |run: &RunIndex| Some(snapshot.study.runs[*run].summary.id) == position.run;
        let run = snapshot.runs.iter().copied().find(is_last);
        (self.cx.list.sort, self.cx.list.history) = (position.sort, position.history);
        // A queue opens on a run, where a search from an earlier sitting would hide the rest unnoticed.
        let typed = if is_working { String::new() } else { position.query };
        self.apply(Effect::List(ListChange::Search { typed, keep: run }));
        let screen = Screens::ids().find(|id| id.0 == position.screen).unwrap_or(RUNS);
        // The first keys must not overwrite a finished label.
        let is_finished = |run| [RUNS, INSPECT].contains(&screen) && self.cx.session.is_labelled(run);
        if is_working && run.is_none_or(is_finished) {
            self.out.push(Effect::Queue(Action::NextUnlabelled));
        } else if screen != INSPECT || run.is_some() {
            self.go(screen);
        }
        self.screens.all_mut().for_each(|screen| screen.restore(&position.screens, &self.cx));
    }

    pub fn run(&mut self, terminal: &mut Terminal, events: &Receiver<Event>) -> Result<()> {
        // The next start looks under the name that this one began with, even if the user gives another.
        let (user, mut remembered) = (self.cx.session.settings.user.clone(), Position::default());
        loop {
            let position =
                Position::new(&self.cx, self.themes.chosen.clone(), self.screens.remember(&self.cx));
            if position != remembered {
                remembered = position.clone();
                let user = user.clone();
                // Losing the position is too small a thing to interrupt the user for.
                self.out
                    .background
                    .on_workspace(move |worker| drop(position.write(worker.workspace.folder(), &user)));
            }
            for command in std::mem::take(&mut self.commands) {
                match command {
                    Command::Suspend => terminal.suspend()?,
                    Command::Redraw => terminal.take_again()?,
                    Command::Hand(outlet, text) => {
                        _ = self.out.or_report(outlets::hand(outlet, &text, terminal))
                    }
                    Command::Quit(outcome) => return outcome,
                }
            }
            terminal.draw(|frame| {
                self.layout(frame.area());
                self.click_areas = self.view(frame.buffer_mut());
            })?;
            self.handle(events.recv()?);
            let start = Instant::now();
            while start.elapsed() < FRAME
                && let Ok(event) = events.try_recv()
            {
                self.handle(event);
            }
        }
    }

    pub fn import_problems(&self) -> Vec<Problem> {
        self.cx.session.import.problems.clone()
    }

    fn layout(&mut self, area: Rect) {
        if let Some([_, body, _]) = split(area) {
            self.screens.get_mut(self.cx.screen).layout(body, &self.cx, &mut self.out);
            if let Some(overlay) = &mut self.overlay {
                overlay.layout(body, &self.out.background);
            }
        }
        self.apply_effects();
    }

    fn view(&self, buffer: &mut Buffer) -> ClickAreas {
        let area = buffer.area;
        let mut canvas = Canvas::new(buffer, &self.themes.palette, self.overlay.is_some());
        let Some([top, body, footer]) = split(area) else {
            let (columns, rows) = SMALLEST;
            canvas.blocks(
                area,
                &[Block::new(Tone::Text, format!("Stepsight needs at least {columns}x{rows}."))],
            );
            return canvas.click_areas;
        };
        let rest = header::tabs(&mut canvas, top, Screens::ids(), self.cx.screen);
        header::status(&mut canvas, rest, &self.cx.session, &self.labelling, self.judge.is_busy());
        let screen = self.screens.get(self.cx.screen);
        screen.view(&mut canvas, &self.cx);
        match (&self.notice, &self.overlay) {
            (Some(notice), _) => _ = canvas.line(padded(footer), std::slice::from_ref(notice)),
            (_, Some(overlay)) => overlay.footer(&mut canvas, padded(footer)),
            _ => screen.footer(&mut canvas, padded(footer), &self.cx),
        }
        if let Some(overlay) = &self.overlay {
            overlay.view(&mut canvas, body);
        }
        canvas.click_areas
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Input(input) => self.enqueue(input),
            Event::Signal(action) => self.act(action),
            Event::Resized => {}
            Event::Reply(deliver) => deliver(),
            Event::Snapshot(snapshot) => self.set_snapshot(snapshot),
            Event::ViewChanged(snapshot) => {
                self.cx.session.is_changing_view = false;
                self.set_snapshot(snapshot);
                self.announce(Change::View);
                self.cx.list.search_again(true, &self.cx.session, &self.out.background);
            }
            Event::Importing(progress) => self.cx.session.import.progress = Some(progress),
            Event::Imported(summary) => self.finish_import(summary),
            Event::Judged(outcome) => {
                self.judge.note_answer();
                if let Some(message) = self.out.or_report(outcome) {
                    self.out.say(Tone::Good, message);
                }
            }
            Event::Trouble(error) => self.out.say(Tone::Bad, format!("{error:#}")),
            Event::Failure(error) => self.commands.push(Command::Quit(Err(error))),
        }
        self.refresh();
        while self.typed_ahead.front().is_some_and(|input| !self.must_wait(input))
            && let Some(input) = self.typed_ahead.pop_front()
        {
            self.labelling.note_activity(&self.cx);
            self.route(input);
            self.refresh();
        }
    }

    /// Lets every part take in its replies, and ask for what it lacks.
    fn refresh(&mut self) {
        self.apply_effects();
        if let Some(hits) = self.cx.list.take_reply() {
            let (hits, was_awaited) = (self.out.or_report(hits).unwrap_or_default(), self.cx.list.is_awaited);
            let kept_run = self.cx.list.set_hits(hits, self.cx.session.snapshot.is_partial);
            self.announce(Change::Listed { was_awaited, kept_run });
        }
        if let Some(is_same_run) = self.cx.loaded.receive() {
            self.announce(Change::RunLoaded { is_same_run });
        }
        self.labelling.refresh(&self.cx, &mut self.out);
        self.outlets.refresh(&mut self.out);
        self.themes.refresh(&mut self.out);
        self.screens.all_mut().for_each(|screen| screen.refresh(&self.cx, &mut self.out));
        self.apply_effects();
        let cx = &mut self.cx;
        if let Some(run) = cx.rated_in_view().cloned() {
            cx.loaded.load(&run, &self.out.background);
        }
        // While a run is open the list stands still, so that labelling does not pull it away.
        if cx.screen == RUNS && cx.list.is_outdated && !cx.list.is_searching() {
            cx.list.search_again(false, &cx.session, &self.out.background);
        }
    }

    fn enqueue(&mut self, input: Input) {
        let is_writing = matches!(self.overlay, Some(Overlay::Editor(_)));
        let has_alt =
            |key: &KeyEvent| key.modifiers & (KeyModifiers::ALT | KeyModifiers::CONTROL) == KeyModifiers::ALT;
        match input {
            // Ctrl-C does not wait for a search.
            _ if input.key_name() == "Ctrl-c" && !is_writing && !self.labelling.is_saving() => {
                self.act(Action::Quit)
            }
            // Esc and a quick next key arrive as one key with Alt, above all over SSH.
            Input::Key(key) if has_alt(&key) && !is_writing => {
                let alone = KeyEvent::new(key.code, key.modifiers - KeyModifiers::ALT);
                self.typed_ahead.extend([Input::Key(KeyCode::Esc.into()), Input::Key(alone)]);
            }
            other => self.typed_ahead.push_back(other),
        }
    }

    /// Says whether the input would act on something that is about to change.
    fn must_wait(&self, input: &Input) -> bool {
        let (cx, key) = (&self.cx, input.key_name());
        if cx.session.snapshot.is_partial {
            let is_harmless =
                matches!(cx.keys().action(&key), Some(Action::Down | Action::Up | Action::Quit));
            return cx.list.is_awaited || cx.screen != RUNS || !is_harmless;
        }
        let leaves = ["Esc", "q", "/", "?"].contains(&key.as_str());
        self.labelling.is_saving()
            || cx.session.is_changing_view
            || (!leaves && self.screens.all().any(|screen| screen.must_wait(input, cx)))
    }

    fn route(&mut self, input: Input) {
        let action = match &input {
            Input::Mouse(mouse) => return self.point(*mouse),
            Input::Queued(action) => return self.act(action.clone()),
            Input::Paste(_) => None,
            Input::Key(key) => {
                self.notice = None;
                self.cx.keys().action(&keys::name(key))
            }
        };
        match (action, &mut self.overlay) {
            (Some(action @ (Action::Suspend | Action::Redraw)), _) => self.act(action),
            (Some(Action::Hand(outlet)), Some(Overlay::Sheet(sheet))) if outlet != Outlet::Viewer => {
                self.out.push(Effect::Gather(outlet, sheet.source()))
            }
            (Some(action @ Action::Hand(_)), Some(Overlay::Sheet(_))) => self.act(action),
            (_, Some(overlay)) => {
                // Overlays take the keys of the list of runs, since they move like it.
                let outcome = overlay.input(&input, &KeyMap::new(RUNS, &self.cx.study().scheme));
                self.close_overlay(outcome);
            }
            _ if self.screens.get_mut(self.cx.screen).input(&input, &self.cx, &mut self.out) => {}
            (Some(Action::Quit), _) if self.judge.is_busy() => {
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

    /// Closes the overlay if it has returned an action.
    fn close_overlay(&mut self, outcome: Option<Action>) {
        if let Some(action) = outcome {
            discard(self.overlay.take());
            self.act(action);
        }
    }

    /// Carries out the actions that mean the same everywhere, and passes the rest to a screen.
    fn act(&mut self, action: Action) {
        let (cx, out) = (&self.cx, &mut self.out);
        match action {
            _ if action.needs_name() && !cx.session.settings.is_named => {
                work::ask_for_name(action, &cx.session, out)
            }
            Action::Nothing => {}
            Action::Quit => self.commands.push(Command::Quit(Ok(()))),
            Action::Suspend => self.commands.push(Command::Suspend),
            Action::Redraw => self.commands.push(Command::Redraw),
            Action::Go(screen) => self.go(screen),
            Action::Palette => out.show(help::all_actions(cx)),
            Action::Help => out.show(help::keys_and_signs(cx)),
            Action::Problems => out.show(help::import_report(&cx.session)),
            Action::Guidelines => out.show(help::guidelines(&cx.study().scheme)),
            Action::Details => self.overlay = cx.rated_in_view().map(|run| help::details(run).into()),
            Action::PickTheme => self.themes.pick(out),
            Action::SetTheme(name) => self.themes.choose(name),
            Action::History => self.labelling.show_history(cx, out),
            Action::Undo => self.labelling.undo(cx, out),
            Action::NextUnlabelled => work::open_next_unlabelled(cx, out),
            Action::AllSources => work::toggle_sources(&cx.session, out),
            Action::HideVerdicts => work::toggle_blindness(cx, &self.labelling, out),
            Action::Unblind => work::reveal(&cx.session, out),
            Action::PickWork => out.show(work::menu(&cx.session)),
            Action::SetWork(work) => self.set_work(work),
            Action::SetName(name, then) => {
                let Some(settings) = work::named(name, &cx.session, out) else { return };
                self.change_view(settings);
                self.labelling.record_all_seen(&self.cx.session, &self.out);
                self.out.push(Effect::Queue(*then));
            }
            Action::Judge => {
                let Some(run) = cx.rated_in_view() else { return };
                out.say(Tone::Muted, "Judging in the background…");
                self.judge.ask(run.summary.id);
            }
            other => self.screens.get_mut(other.owner().unwrap_or(cx.screen)).update(other, cx, out),
        }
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
            Effect::Open { run, step } => self.open(run, step),
            Effect::List(change) => {
                match change {
                    ListChange::Search { .. } => out.push(Effect::Announce(Change::Query)),
                    ListChange::ToggleFigures => out.push(Effect::Announce(Change::FigureScope)),
                    _ => {}
                }
                cx.list.apply(change, &cx.session, &out.background);
            }
            Effect::ChangeView(settings) => self.change_view(settings),
            Effect::Save { run, step, edits } => self.labelling.save(run, step, edits, &cx.session, out),
            Effect::Tag(tagging) => self.labelling.tag(tagging, false, &cx.session, out),
            Effect::Seen(runs) => self.labelling.note_seen(runs, &cx.session, out),
            Effect::Gather(outlet, source) => self.outlets.gather(outlet, source, out),
            Effect::Hand(outlet, text) => self.commands.push(Command::Hand(outlet, text)),
            Effect::Announce(change) => self.announce(change),
        }
    }

    fn announce(&mut self, change: Change) {
        self.screens.all_mut().for_each(|screen| screen.on_change(&change, &self.cx, &mut self.out));
    }

    fn go(&mut self, screen: ScreenId) {
        match self.cx.run_in_view() {
            None if screen == INSPECT => self.out.say(Tone::Muted, "There is no run to inspect."),
            Some(run) if screen == INSPECT && self.cx.last_opened != Some(run) => self.open(run, None),
            _ => {
                self.cx.screen = screen;
                self.announce(Change::Navigated);
            }
        }
    }

    fn open(&mut self, run: RunIndex, step: Option<StepNumber>) {
        let from = std::mem::replace(&mut self.cx.screen, INSPECT);
        self.cx.last_opened = Some(run);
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
    }

    fn change_view(&mut self, settings: ViewSettings) {
        (self.cx.session.settings, self.cx.session.is_changing_view) = (settings.clone(), true);
        self.out.background.on_workspace(|worker| worker.change_view(settings));
        self.announce(Change::View);
    }

    fn set_snapshot(&mut self, snapshot: Snapshot) {
        discard(std::mem::replace(&mut self.cx.session.snapshot, snapshot));
        self.cx.list.is_outdated = true;
        self.announce(Change::Snapshot);
    }

    fn finish_import(&mut self, summary: Result<ImportSummary>) {
        let Session { import, folder, .. } = &mut self.cx.session;
        import.progress = None;
        match summary {
            Ok(summary) => {
                let headline = report::import::headline(&summary);
                let has_faults = !summary.problems.is_empty() || !summary.warnings.is_empty();
                if has_faults || report::import::advice(&summary).is_some() {
                    self.out.say(Tone::Warning, format!("i for details: {headline}"));
                } else if summary.added + summary.updated + summary.verdicts > 0 {
                    self.out.say(Tone::Good, headline);
                }
                (import.problems, import.summary) = (summary.problems.clone(), Some(summary));
            }
            Err(error) => {
                self.out.say(Tone::Bad, format!("The import stopped: {error:#}"));
                import.problems.push(Problem::new(folder, None, format!("{error:#}")));
            }
        }
    }
}

/// Returns the header, the body and the footer, unless the terminal is too small for them.
fn split(area: Rect) -> Option<[Rect; 3]> {
    let fits = area.width >= SMALLEST.0 && area.height >= SMALLEST.1;
    fits.then(|| Layout::vertical([Length(1), Fill(1), Length(1)]).areas(area))
}
