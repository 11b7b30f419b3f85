//! Where the user was, kept so that a restart resumes there.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::actions::Action;
use super::messages::{Input, Lens, Work};
use super::state::{Cut, Pairing, Screen, Sort, State};
use crate::model::RunId;
use crate::workspace::{Folder, Workspace};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    sources: Vec<PathBuf>,
    work: Work,
    screen: Screen,
    run: Option<RunId>,
    step: usize,
    query: String,
    history: Vec<String>,
    sort: Sort,
    pairing: Pairing,
    cut: Cut,
    hides_verdicts: bool,
    pub theme: Option<String>,
}

impl Position {
    /// Each set of paths and each piece of work has a place of its own. With neither, the last is resumed.
    pub fn read(workspace: &Workspace, user: &str, sources: Vec<PathBuf>, work: Option<Work>) -> Self {
        let mut last: Self = workspace.folder().read_position(user).unwrap_or_default();
        if sources.is_empty() && work.is_none() {
            if last.work.queue().is_some_and(|name| workspace.study().find_queue(name).is_err()) {
                last.work = Work::Browse;
            }
            return Self { sources, ..last };
        }
        let mut lens = Lens { sources, ..last.lens() };
        lens.turn_to(work.unwrap_or_default(), workspace.study());
        let fresh = Self { sources: lens.sources, work: lens.work, ..Self::default() };
        let before = workspace.folder().read_position(&fresh.own_key(user)).unwrap_or(fresh);
        Self { hides_verdicts: lens.hides_verdicts, theme: last.theme, history: last.history, ..before }
    }

    /// Whether it can be shown before the rest of a large workspace is read.
    pub fn lies_in_first_runs(&self, workspace: &Workspace) -> bool {
        let in_view = workspace.study().runs_from(&self.sources);
        self.work == Work::Browse
            && matches!(self.screen, Screen::Runs | Screen::Inspect)
            && self.query.is_empty()
            && self.sort == Sort::default()
            && in_view.iter().any(|place| self.run.is_none_or(|run| workspace.index_of(run) == Some(*place)))
    }

    pub fn write(&self, folder: &Folder, user: &str) -> anyhow::Result<()> {
        folder.write_position(user, self)?;
        folder.write_position(&self.own_key(user), self)
    }

    fn own_key(&self, user: &str) -> String {
        format!("{user} {:?} {:?}", self.sources, self.work)
    }

    pub fn lens(&self) -> Lens {
        Lens {
            sources: self.sources.clone(),
            hides_verdicts: self.hides_verdicts,
            work: self.work.clone(),
            ..Lens::default()
        }
    }
}

impl State {
    pub fn position(&self) -> Position {
        let place = self.place_in_view();
        Position {
            sources: self.opened_paths.clone(),
            work: self.lens.work.clone(),
            screen: self.screen,
            run: place.map(|place| self.sight.study.runs[place].summary.id),
            step: if place == self.inspect.place { self.inspect.step } else { 0 },
            query: self.list.typed(),
            history: self.list.history.clone(),
            sort: self.list.sort.clone(),
            pairing: self.agreement.chosen.clone(),
            cut: self.rates.chosen.clone(),
            hides_verdicts: self.lens.hides_verdicts,
            theme: self.chosen_theme.clone(),
        }
    }

    pub fn resume(&mut self, position: Position) {
        self.chosen_theme = position.theme;
        self.agreement.chosen = position.pairing;
        self.rates.chosen = position.cut;
        (self.list.sort, self.list.history) = (position.sort, position.history);
        // A queue opens on a run, where a search from an earlier sitting would hide the rest unnoticed.
        let is_working = self.lens.work != Work::Browse;
        if !is_working {
            self.list.bar.insert_str(position.query);
        }
        let is_last = |place: &usize| Some(self.sight.study.runs[*place].summary.id) == position.run;
        let place = self.sight.places.iter().copied().find(is_last);
        self.list.follow = place;
        self.read_query();
        match (position.screen, place) {
            // The first keys must not overwrite a finished label.
            (Screen::Inspect | Screen::Runs, Some(place)) if is_working && self.is_labelled(place) => {
                self.waiting.push_back(Input::Act(Action::NextUnlabelled))
            }
            (Screen::Inspect, Some(place)) => self.open_run(place, Some(position.step)),
            (_, None) if is_working => self.waiting.push_back(Input::Act(Action::NextUnlabelled)),
            (Screen::Inspect, None) => {}
            (screen, _) => self.go(screen),
        }
    }
}
