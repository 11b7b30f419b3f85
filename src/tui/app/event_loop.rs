//! Resumes where the user left off, and then draws and takes in events until they quit.

use std::collections::VecDeque;
use std::sync::mpsc::Receiver;

use ratatui::buffer::Buffer;

use super::{App, Command};
use crate::import::ImportSummary;
use crate::tui::context::Snapshot;
use crate::tui::header;
use crate::tui::labelling::Labelling;
use crate::tui::outlets::{self, Outlets};
use crate::tui::position::Position;
use crate::tui::prelude::*;
use crate::tui::screens::Screens;
use crate::tui::terminal::Terminal;
use crate::tui::themes::Themes;
use crate::tui::workers::{Judge, WorkspaceWorker};

/// A flood of events may hold back a frame for this long.
const FRAME: Duration = Duration::from_millis(12);
const SMALLEST: (u16, u16) = (40, 10);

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
            is_drawn: false,
            is_too_small: false,
            commands: Vec::new(),
            labelling: Labelling::default(),
            guidance: Default::default(),
            outlets: Outlets::default(),
            new_queues: Default::default(),
            themes,
        };
        app.labelling.note_activity(&app.cx);
        app.resume(position);
        app.guidance.show(false, &app.cx, &app.out);
        if let Some(clash) = keys::overruled(&app.cx.study().scheme) {
            app.out.warn(clash);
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
        self.apply(Effect::List(ListChange::Search(typed, run)));
        let screen = Screens::ids().find(|id| id.0 == position.screen).unwrap_or(RUNS);
        // The first keys must not overwrite a finished label.
        let is_finished = |run| [RUNS, INSPECT].contains(&screen) && self.cx.session.is_labelled(run);
        if is_working && run.is_none_or(is_finished) {
            self.out.push(Effect::Queue(Action::NextUnlabelled));
        } else if screen != INSPECT || run.is_some() {
            self.go(screen);
        }
        self.screens.all.iter_mut().for_each(|screen| screen.restore(&position.screens, &self.cx));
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
                let write = move |worker: &mut WorkspaceWorker| {
                    drop(position.write(worker.workspace.folder(), &user))
                };
                self.out.background.on_workspace(write);
            }
            for command in std::mem::take(&mut self.commands) {
                match command {
                    Command::Suspend => terminal.suspend()?,
                    Command::Redraw => terminal.take_again()?,
                    Command::Hand(to, text) => _ = self.out.or_report(outlets::hand(to, &text, terminal)),
                    Command::Quit(outcome) => return outcome,
                }
            }
            terminal.draw(|frame| {
                self.layout(frame.area());
                self.click_areas = self.view(frame.buffer_mut());
            })?;
            self.is_drawn = true;
            if !self.take_typed_ahead() {
                self.handle(events.recv()?);
            }
            let start = Instant::now();
            while start.elapsed() < FRAME
                && let Ok(event) = events.try_recv()
            {
                self.handle(event);
            }
        }
    }

    fn layout(&mut self, area: Rect) {
        (self.cx.is_covered, self.is_too_small) = (self.overlay.is_some(), split(area).is_none());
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
            let need = format!("Stepsight needs at least {columns}x{rows}.");
            canvas.blocks(area, &[Block::new(Tone::Text, need)]);
            return canvas.click_areas;
        };
        header::view(&mut canvas, top, &self.cx, &self.labelling, self.judging());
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
        self.is_drawn &= matches!(event, Event::Input(_));
        match event {
            Event::Input(input) => self.enqueue(input),
            Event::Signal(action) => self.act(action),
            Event::Resized => {}
            Event::Reply(deliver) => deliver(),
            Event::Snapshot(snapshot) => {
                let before = Arc::clone(&self.cx.session.snapshot.runs);
                self.set_snapshot(snapshot);
                self.follow_share(&before);
            }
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
        self.take_typed_ahead();
    }

    /// Acts on the input that need not wait, and says whether there was any.
    fn take_typed_ahead(&mut self) -> bool {
        let mut has_acted = false;
        while self.typed_ahead.front().is_some_and(|input| !self.must_wait(input))
            && let Some(input) = self.typed_ahead.pop_front()
        {
            self.labelling.note_activity(&self.cx);
            self.route(input);
            self.refresh();
            (self.is_drawn, has_acted) = (false, true);
        }
        has_acted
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
        self.guidance.refresh(&self.cx, &mut self.out);
        self.new_queues.refresh(&mut self.out);
        self.outlets.refresh(&mut self.out);
        self.themes.refresh(&mut self.out);
        self.screens.all.iter_mut().for_each(|screen| screen.refresh(&self.cx, &mut self.out));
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

    fn set_snapshot(&mut self, snapshot: Snapshot) {
        let (old, Context { list, session, .. }) =
            (std::mem::replace(&mut self.cx.session.snapshot, snapshot), &mut self.cx);
        list.is_outdated = true;
        // A hunt is ordered anew after each answer, even while a run is open.
        if old
            .hunt
            .as_ref()
            .zip(session.snapshot.hunt.as_ref())
            .is_some_and(|(old, new)| old.answers != new.answers)
        {
            list.search_again(true, session, &self.out.background);
        }
        discard(old);
        self.announce(Change::Snapshot);
    }

    /// An open run holds the list still, but not once the user's queue has been shared out anew.
    fn follow_share(&mut self, before: &[RunIndex]) {
        let Session { settings, snapshot, is_changing_view, .. } = &self.cx.session;
        let Work::Queue(name) = &settings.work else { return };
        if *is_changing_view || snapshot.hunt.is_some() || before == *snapshot.runs {
            return;
        }
        let share = text::count(snapshot.runs.len(), "run");
        self.out.warn(format!("The queue {name} has changed, and now has {share} for you."));
        if self.cx.last_opened.take_if(|run| !snapshot.runs.contains(run)).is_some()
            && self.cx.screen == INSPECT
        {
            // The keys that were typed ahead were meant for that run.
            self.typed_ahead.clear();
            self.go(RUNS);
        }
        self.cx.list.subset = None;
        self.cx.list.search_again(true, &self.cx.session, &self.out.background);
    }

    fn finish_import(&mut self, summary: Result<ImportSummary>) {
        let Session { import, folder, .. } = &mut self.cx.session;
        import.progress = None;
        match summary {
            Ok(summary) => {
                let headline = report::import::headline(&summary);
                let has_faults = !summary.problems.is_empty() || !summary.warnings.is_empty();
                if has_faults || report::import::advice(&summary).is_some() {
                    self.out.warn(format!("i for details: {headline}"));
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

fn split(area: Rect) -> Option<[Rect; 3]> {
    let fits = area.width >= SMALLEST.0 && area.height >= SMALLEST.1;
    fits.then(|| Layout::vertical([Length(1), Fill(1), Length(1)]).areas(area))
}
