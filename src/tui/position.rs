//! Where the user was, kept so that a restart resumes there.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::messages::Lens;
use super::state::{Pairing, Screen, Sort, State};
use crate::model::RunId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    sources: Vec<PathBuf>,
    screen: Screen,
    run: Option<RunId>,
    step: usize,
    query: String,
    sort: Sort,
    pairing: Pairing,
    hides_verdicts: bool,
    pub theme: Option<String>,
}

impl Position {
    /// Opening other paths starts afresh, but for the user's tastes.
    pub fn for_sources(self, paths: &[PathBuf]) -> Self {
        let sources = paths.to_vec();
        if paths.is_empty() || self.sources == paths {
            return Self { sources, ..self };
        }
        Self { sources, hides_verdicts: self.hides_verdicts, theme: self.theme, ..Self::default() }
    }

    pub fn lens(&self) -> Lens {
        Lens { sources: self.sources.clone(), hides_verdicts: self.hides_verdicts }
    }
}

impl State {
    pub fn position(&self) -> Position {
        let place = self.place_in_view();
        Position {
            sources: self.opened_paths.clone(),
            screen: self.screen,
            run: place.map(|place| self.sight.study.runs[place].summary.id),
            step: if place == self.inspect.place { self.inspect.step } else { 0 },
            query: self.list.typed(),
            sort: self.list.sort.clone(),
            pairing: self.agreement.chosen.clone(),
            hides_verdicts: self.lens.hides_verdicts,
            theme: self.chosen_theme.clone(),
        }
    }

    pub fn resume(&mut self, position: Position) {
        self.chosen_theme = position.theme;
        self.agreement.chosen = position.pairing;
        self.list.sort = position.sort;
        self.list.bar.insert_str(position.query);
        let is_last = |place: &usize| Some(self.sight.study.runs[*place].summary.id) == position.run;
        let place = self.sight.places.iter().copied().find(is_last);
        self.list.follow = place;
        self.read_query();
        match (position.screen, place) {
            (Screen::Inspect, Some(place)) => self.open_run(place, Some(position.step)),
            (Screen::Inspect, None) => {}
            (screen, _) => self.go(screen),
        }
    }
}
