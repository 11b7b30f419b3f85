//! Turns events into a new state and effects. Nothing here touches the disk or the terminal.

mod agreement;
mod asking;
mod content;
mod evidence;
mod exploring;
mod figures;
mod finding;
mod help;
mod input;
mod inspect;
mod labelling;
mod list;
mod outline;
mod overlay;
mod work;

use std::sync::Arc;

pub use content::LIGHT_STEP;

use super::actions::Action;
use super::messages::{Effect, Event, Find, Job, Keep, Lane, Sight, Ticket};
use super::palette::Palette;
use super::state::{Findings, Item, Overlay, Page, Pane, Screen, State};
use crate::config::Tone;
use crate::import::ImportSummary;
use crate::model::Problem;
use crate::report;

impl State {
    pub fn update(&mut self, event: Event) {
        match event {
            Event::Input(input) => self.receive(input),
            Event::Resized => {}
            Event::Changed(sight) => self.see(sight),
            Event::Refocused(sight) => {
                self.is_refocusing = false;
                self.drop_figures();
                self.see(sight);
                self.search_again(true);
            }
            Event::Saved(outcome) => self.saved(outcome),
            Event::Tagged(changed) => self.tagged(changed),
            Event::Found(ticket, hits)
                if self.inspect.finding.as_ref().is_some_and(|finding| finding.pending == Some(ticket)) =>
            {
                self.found_within(hits.unwrap_or_default())
            }
            Event::Faceted(ticket, Some(facets), all) if ticket == self.list.answered => {
                (self.list.facets, self.list.faceted) = (facets, ticket);
                all.into_iter().for_each(|all| self.list.known_facets = all);
            }
            Event::Snipped(ticket, lines) if ticket == self.list.answered => {
                self.list.snippets.extend(lines.into_iter().map(|(place, line)| (place, Some(line))))
            }
            Event::Faceted(..) | Event::Snipped(..) => {}
            Event::Similar(places) => self.list_similar(places),
            Event::Contrasted(traits) => {
                self.unless_trouble(traits).into_iter().for_each(|traits| self.show_contrast(traits))
            }
            Event::Searches(saved) => {
                self.unless_trouble(saved).into_iter().for_each(|saved| self.show_searches(saved))
            }
            Event::Done(said) => {
                self.unless_trouble(said).into_iter().for_each(|said| self.say(Tone::Good, said))
            }
            Event::Judged(said) => {
                self.judging = self.judging.saturating_sub(1);
                self.update(Event::Done(said));
            }
            Event::Examined(run, findings) => self.take_findings(&run, *findings),
            Event::Aligned(place, Ok(other)) if self.inspect.place == Some(place) => self.aligned(other),
            Event::Aligned(_, outcome) => {
                outcome.err().into_iter().for_each(|error| self.say(Tone::Bad, format!("{error:#}")))
            }
            Event::Wrapped(ticket, rows) => self.wrapped(ticket, rows),
            Event::Painted(painting) => {
                if self.inspect.picture.gaze == painting.motif.gaze
                    && self.inspect.step == painting.motif.step
                {
                    self.inspect.picture.gaze.pan = painting.pan;
                    self.inspect.picture.asked.iter_mut().for_each(|asked| asked.gaze.pan = painting.pan);
                }
                self.inspect.picture.painting = Some(painting);
            }
            Event::Gathered(outlet, text) => self.gathered(outlet, text),
            Event::Found(ticket, hits) => self.found(ticket, hits),
            Event::Compared(ticket, comparison) if self.agreement.board.pending == Some(ticket) => {
                (self.agreement.board.pending, self.agreement.result) =
                    (None, self.unless_trouble(comparison));
                let cursor = self.board().cursor;
                self.move_to_count(cursor);
            }
            Event::Tallied(ticket, tally) if self.rates.board.pending == Some(ticket) => {
                (self.rates.board.pending, self.rates.result) = (None, self.unless_trouble(tally));
                let cursor = self.board().cursor;
                self.move_to_count(cursor);
            }
            Event::Compared(..) | Event::Tallied(..) => {}
            Event::Loaded(id, run) => self.take_run(id, run),
            Event::Importing(progress) => self.import.progress = Some(progress),
            Event::Imported(summary) => self.imported(summary),
            Event::History(id, entries) => {
                if let Some(run) =
                    self.run_in_view().filter(|run| run.summary.id == id && self.overlay.is_none())
                {
                    self.overlay = Some(Overlay::sheet(
                        "History",
                        report::history::blocks(&entries, run, &self.sight.study.scheme),
                    ));
                }
            }
            Event::Themes(themes) => {
                let item = |name: &String| {
                    Item::new(name, *name == self.palette.name, Action::SetTheme(name.clone()))
                };
                self.overlay =
                    Some(Overlay::menu("Theme", themes.iter().map(|theme| item(&theme.name)).collect()));
                self.themes = themes;
            }
            Event::Trouble(error) => self.say(Tone::Bad, format!("{error:#}")),
            Event::Failure(error) => self.effects.push(Effect::Fail(error)),
        }
        self.catch_up();
        self.take_waiting_input();
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        self.catch_up();
        let position = self.position();
        if position != self.remembered {
            self.remembered = position.clone();
            self.effects.insert(0, Effect::Work(Job::Keep(Keep::Remember(Box::new(position)))));
        }
        std::mem::take(&mut self.effects)
    }

    /// Asks for whatever the screen needs and lacks.
    fn catch_up(&mut self) {
        self.note_what_is_seen();
        let wanted = self.run_in_view().map(|run| (run.summary.id, run.revision));
        if let Some((id, _)) = wanted.filter(|_| wanted != self.loading.asked) {
            self.loading.asked = wanted;
            self.work(Job::Run(
                Lane::Loading,
                Box::new(move |runs| Event::Loaded(id, runs.load(id).map(Arc::new))),
            ));
        }
        if let Some(Ok(run)) =
            self.loaded().filter(|_| self.screen == Screen::Inspect && !self.loading.is_examined)
        {
            let run = Arc::clone(run);
            self.loading.is_examined = true;
            self.work(Job::Run(
                Lane::Examining,
                Box::new(move |_| Event::Examined(Arc::clone(&run), Box::new(Findings::of(&run)))),
            ));
        }
        let spent: Vec<_> =
            self.inspect.pages.iter_mut().flat_map(|page| std::mem::take(&mut page.spent)).collect();
        if !spent.is_empty() {
            self.work(Job::Discard(Box::new(spent)));
        }
        // While a run is open the list stands still, so that labelling does not pull it away.
        if self.screen == Screen::Runs && self.list.is_outdated && self.list.pending.is_none() {
            self.search_again(false);
        }
        let is_due = !self.is_refocusing && !self.board().is_current && self.board().pending.is_none();
        match self.screen {
            Screen::Agreement if is_due => self.compare(),
            Screen::Rates if is_due => self.tally(),
            _ => {}
        }
    }

    fn act(&mut self, action: Action) {
        match action {
            _ if action.needs_name() && !self.lens.is_named => self.ask_for_name(action),
            Action::SetName(name) => self.set_name(name),
            Action::Nothing => {}
            Action::Quit => self.effects.push(Effect::Quit),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Redraw => self.effects.push(Effect::Redraw),
            Action::Palette => {
                let item = |shortcut: &super::keys::Shortcut| Item {
                    about: shortcut.keys.join(" "),
                    ..Item::new(&shortcut.about, false, shortcut.action.clone())
                };
                self.overlay = Some(Overlay::long_menu("Do", self.keys().all().map(item).collect()));
            }
            Action::Help => self.overlay = Some(self.help()),
            Action::Problems => self.overlay = Some(self.import_report()),
            Action::Details => {
                self.overlay = self
                    .place_in_view()
                    .map(|place| help::details(&self.sight.study.runs[place], self.hides(place)))
            }
            Action::Go(screen) => self.go(screen),
            Action::Find if self.screen == Screen::Inspect => self.start_finding(),
            Action::Find => {
                self.go(Screen::Runs);
                self.list.is_typing = true;
            }
            Action::HideVerdicts => self.toggle_blindness(),
            Action::Unblind => self.reveal(),
            Action::PickWork => self.pick_work(),
            Action::SetWork(work) => self.set_work(work),
            Action::Skip => self.skip(),
            Action::Flag => self.flag(),
            Action::RunBefore => self.open_run_before(),
            Action::Guidelines => self.overlay = Some(help::guidelines(&self.sight.study.scheme)),
            Action::History => {
                if let Some(place) = self.place_in_view() {
                    self.work(Job::Keep(Keep::History(Arc::clone(&self.sight.study.runs[place]))));
                }
            }
            Action::Judge => {
                if let Some(run) = self.run_in_view().map(|run| run.summary.id) {
                    self.say(Tone::Muted, "Judging in the background…");
                    self.judging += 1;
                    self.work(Job::Judge(run));
                }
            }
            Action::AllSources if self.opened_paths.is_empty() => {
                self.say(Tone::Muted, "All runs of the workspace are in view.")
            }
            Action::AllSources => {
                self.lens.sources =
                    if self.lens.sources.is_empty() { self.opened_paths.clone() } else { Vec::new() };
                self.refocus();
            }
            Action::PickTheme => self.work(Job::ReadThemes),
            Action::SetTheme(name) => {
                if let Some(theme) = self.themes.iter().find(|theme| theme.name == name) {
                    self.palette = Palette::new(theme.clone());
                    self.chosen_theme = Some(name);
                }
            }
            Action::NextUnlabelled => self.open_next_unlabelled(),
            Action::NextDisagreement => self.open_next_disagreement(),
            Action::Undo => self.undo(),
            Action::Ask(field) => self.ask(&field),
            Action::Give(field, word) => self.give(&field, &word),
            Action::Clear(field) => self.write_answer(&field, ""),
            Action::Take(rater) => self.take(&rater),
            other => match self.screen {
                Screen::Runs => self.act_on_list(other),
                Screen::Inspect => self.act_on_inspect(other),
                Screen::Agreement | Screen::Rates => self.act_on_figures(other),
            },
        }
    }

    pub fn go(&mut self, screen: Screen) {
        self.list.is_typing = false;
        match (screen, self.place_in_view()) {
            (Screen::Inspect, None) => self.say(Tone::Muted, "There is no run to inspect."),
            (Screen::Inspect, Some(place)) if self.inspect.place != Some(place) => self.open_run(place, None),
            _ => {
                self.screen = screen;
                self.list.preview = Page::default();
                self.settle_step();
            }
        }
    }

    fn see(&mut self, sight: Sight) {
        self.user.clone_from(&sight.user);
        if !self.lens.work.is_adjudication() {
            self.me.clone_from(&sight.user);
        }
        let quoted = self.quotations();
        let outdated = std::mem::replace(&mut self.sight, sight);
        self.work(Job::Discard(Box::new(outdated)));
        if quoted != self.quotations() {
            self.inspect.outdate();
        }
        self.list.is_outdated = true;
        self.list.known_facets.clear();
        self.list.preview.outdate();
        self.outdate_figures();
        self.inspect.page(Pane::Verdicts).outdate();
        if self.findings().is_some_and(|findings| !findings.planted_steps.is_empty()) {
            self.inspect.outdate();
        }
    }

    fn refocus(&mut self) {
        self.is_refocusing = true;
        // Facets and snippets still on their way were made through the old lens.
        (self.list.facets, self.list.answered, self.list.faceted) = (Vec::new(), 0, 0);
        self.drop_figures();
        self.work(Job::Keep(Keep::Look(self.lens.clone())));
    }

    fn imported(&mut self, summary: anyhow::Result<ImportSummary>) {
        self.import.progress = None;
        match summary {
            Ok(summary) => {
                let is_clean = summary.problems.is_empty()
                    && summary.warnings.is_empty()
                    && report::import::advice(&summary).is_none();
                let headline = report::import::headline(&summary);
                if !is_clean {
                    self.say(Tone::Warning, format!("i for details: {headline}"));
                } else if summary.added + summary.updated + summary.verdicts > 0 {
                    self.say(Tone::Good, headline);
                }
                self.import.problems.clone_from(&summary.problems);
                self.import.summary = Some(summary);
            }
            Err(error) => {
                self.say(Tone::Bad, format!("The import stopped: {error:#}"));
                self.import.problems.push(Problem::new(&self.workspace, None, format!("{error:#}")));
            }
        }
    }

    fn unless_trouble<T>(&mut self, outcome: anyhow::Result<T>) -> Option<T> {
        outcome.map_err(|error| self.say(Tone::Bad, format!("{error:#}"))).ok()
    }

    fn work(&mut self, job: Job) {
        self.effects.push(Effect::Work(job));
    }

    fn find(&mut self, find: Find) -> Ticket {
        self.last_ticket += 1;
        self.work(Job::Find(self.last_ticket, Box::new(find)));
        self.last_ticket
    }
}

/// Where a movement takes a cursor in a list of this length.
fn moved(action: &Action, cursor: usize, length: usize, page: usize) -> Option<usize> {
    let wanted = match action {
        Action::Down => cursor + 1,
        Action::Up => cursor.saturating_sub(1),
        Action::PageDown => cursor + page.max(1),
        Action::PageUp => cursor.saturating_sub(page.max(1)),
        Action::First => 0,
        Action::Last => length,
        Action::Row(row) => *row,
        _ => return None,
    };
    Some(wanted.min(length.saturating_sub(1)))
}

fn scroll(page: &mut Page, action: &Action) {
    match action {
        Action::Down | Action::ScrollDown => page.scroll(3),
        Action::Up | Action::ScrollUp => page.scroll(-3),
        Action::PageDown => page.turn(1),
        Action::PageUp => page.turn(-1),
        Action::First => page.scroll(isize::MIN),
        Action::Last => page.scroll(isize::MAX / 2),
        _ => {}
    }
}
