//! All that the interface knows.

mod agreement;
mod board;
mod findings;
mod inspect;
mod list;
mod outline;
mod overlay;
mod page;
mod picture;
mod rates;
mod sort;

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use ratatui::layout::Rect;
use serde::{Deserialize, Serialize};

pub use agreement::{AgreementState, Pairing, Role};
pub use board::{Board, Count};
pub use findings::Findings;
pub use inspect::{Finding, InspectState, Pane};
pub use list::{ListState, Subset};
pub use outline::{Listing, Only, Other, Row};
pub use overlay::{Editor, Item, Menu, Overlay, Source};
pub use page::{Page, Window};
pub use picture::{Motif, Painting, Picture, Pixels};
pub use rates::{Cut, MOST_VALUES, RatesState, Tally};
pub use sort::{Sort, SortKey};

use super::actions::Action;
use super::keys::{KeyMap, Shortcut};
use super::messages::{Effect, Input, Lens, Sight, Tagging, Ticket};
use super::palette::Palette;
use super::position::Position;
use crate::config::{Theme, Tone};
use crate::import::{ImportSummary, Progress};
use crate::labels;
use crate::model::{ADJUDICATION, Field, Label, Problem, Queue, RatedRun, Run, RunId, Step};
use crate::report::{Span, span, verdicts};
use crate::search::Query;
use crate::workspace::{Folder, Revision};

/// For the people in an adjudication whose own letters are taken.
const SPARE_KEYS: &str = "XYZUAB567890";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Screen {
    #[default]
    Runs,
    Inspect,
    Agreement,
    Rates,
}

impl Screen {
    pub const ALL: [Self; 4] = [Self::Runs, Self::Inspect, Self::Agreement, Self::Rates];
}

pub struct State {
    pub user: String,
    /// The rater whose label the keys write: the user, or the adjudication.
    pub me: String,
    pub workspace: PathBuf,
    pub opened_paths: Vec<PathBuf>,
    pub lens: Lens,
    pub is_refocusing: bool,
    pub sight: Sight,
    pub screen: Screen,
    pub list: ListState,
    pub inspect: InspectState,
    pub agreement: AgreementState,
    pub rates: RatesState,
    /// Figures count only the runs that the search finds.
    pub within_search: bool,
    pub overlay: Option<Overlay>,
    pub loading: Loading,
    pub labelling: Labelling,
    pub import: Import,
    /// How many runs the judge has been asked about, and has not answered for.
    pub judging: usize,
    /// Stands in the footer until the next key.
    pub notice: Option<Span>,
    pub palette: Palette,
    pub themes: Vec<Theme>,
    pub chosen_theme: Option<String>,
    /// What a click does where, as last drawn. Later ones lie on top.
    pub targets: Vec<(Rect, Action)>,
    /// Input typed ahead of the work that it depends on.
    pub waiting: VecDeque<Input>,
    pub effects: Vec<Effect>,
    pub remembered: Position,
    pub last_ticket: Ticket,
}

/// The steps of the run in view.
#[derive(Default)]
pub struct Loading {
    /// With its revision.
    pub asked: Option<(RunId, u64)>,
    pub loaded: Option<(RunId, Result<Arc<Run>, String>)>,
    pub is_examined: bool,
    pub findings: Option<Arc<Findings>>,
}

#[derive(Default)]
pub struct Labelling {
    pub saving: Option<Save>,
    /// The action that waits for the user's name.
    pub unnamed: Option<Action>,
    pub last_save: Option<Result<(), String>>,
    pub undo: Vec<Change>,
    /// Runs that were open with other raters' answers in view.
    pub seen: HashSet<usize>,
    /// Text that was typed and not saved, by run and the editor's title.
    pub drafts: HashMap<(usize, String), String>,
    /// The seconds spent on each run since its last save.
    pub active: HashMap<usize, f64>,
    pub last_input: Option<Instant>,
    /// The runs that were open before this one.
    pub trail: Vec<usize>,
}

/// What is being written, or was.
pub struct Save {
    pub change: Change,
    pub is_undo: bool,
}

#[derive(Clone)]
pub enum Change {
    Answers { place: usize, step: usize, revisions: Vec<Revision> },
    Tags(Tagging),
}

#[derive(Default)]
pub struct Import {
    pub progress: Option<Progress>,
    pub summary: Option<ImportSummary>,
    pub problems: Vec<Problem>,
}

impl State {
    pub fn new(folder: &Folder, theme: Theme, lens: Lens, sight: Sight) -> Self {
        let progress =
            (!lens.sources.is_empty()).then_some(Progress { stage: "Importing", share: 0.0, runs: 0 });
        Self {
            user: sight.user.clone(),
            me: if lens.work.is_adjudication() { ADJUDICATION } else { &sight.user }.to_owned(),
            workspace: folder.path.clone(),
            opened_paths: lens.sources.clone(),
            lens,
            is_refocusing: false,
            sight,
            screen: Screen::Runs,
            list: ListState::default(),
            inspect: InspectState::default(),
            agreement: AgreementState::default(),
            rates: RatesState::default(),
            within_search: false,
            overlay: None,
            loading: Loading::default(),
            labelling: Labelling { last_input: Some(Instant::now()), ..Labelling::default() },
            import: Import { progress, ..Import::default() },
            judging: 0,
            notice: None,
            palette: Palette::new(theme),
            themes: Vec::new(),
            chosen_theme: None,
            targets: Vec::new(),
            waiting: VecDeque::new(),
            effects: Vec::new(),
            remembered: Position::default(),
            last_ticket: 0,
        }
    }

    pub fn keys(&self) -> KeyMap {
        let mut keys = KeyMap::new(self.screen, &self.sight.study.scheme);
        // A letter that already does something must never save a ruling instead.
        let mut spare = SPARE_KEYS.chars().map(String::from);
        let letter = |label: &Label| verdicts::letter(&self.sight.study, &label.rater, &self.me).to_string();
        let people = self.disputants();
        let letters: Vec<String> = people.iter().map(|label| letter(label)).collect();
        let is_free = |key: &String| keys.action(key).is_none() && !["*", "+"].contains(&key.as_str());
        let take = |(label, own): (&&Label, &String)| {
            let key = if is_free(own) {
                Some(own.clone())
            } else {
                spare.find(|key| is_free(key) && !letters.contains(key))
            };
            Shortcut {
                keys: key.into_iter().collect(),
                action: Action::Take(label.rater.clone()),
                about: format!("take {}'s", label.rater),
            }
        };
        let taking: Vec<Shortcut> = people.iter().zip(&letters).map(take).collect();
        keys.labelling.splice(..0, taking);
        keys
    }

    /// The people between whom the user is adjudicating.
    pub fn disputants(&self) -> Vec<&Label> {
        let run =
            self.run_in_view().filter(|_| self.screen == Screen::Inspect && self.lens.work.is_adjudication());
        run.iter().flat_map(|run| labels::people(&run.labels)).collect()
    }

    /// The open run, or on other screens the one under the list's cursor.
    pub fn place_in_view(&self) -> Option<usize> {
        match self.screen {
            Screen::Inspect => self.inspect.place,
            _ => self.list.follow.or(self.list.selected().map(|hit| hit.run)),
        }
    }

    pub fn run_in_view(&self) -> Option<&RatedRun> {
        Some(self.sight.study.runs.get(self.place_in_view()?)?)
    }

    /// The steps of the run in view, or why it has none. None while they load.
    pub fn loaded(&self) -> Option<Result<&Arc<Run>, &str>> {
        let (id, run) = self.loading.loaded.as_ref()?;
        (*id == self.run_in_view()?.summary.id).then(|| run.as_ref().map_err(String::as_str))
    }

    pub fn steps(&self) -> &[Step] {
        self.loaded().and_then(Result::ok).map_or(&[], |run| &run.steps)
    }

    pub fn step_in_view(&self) -> Option<&Step> {
        self.steps().get(self.inspect.step.checked_sub(1)?)
    }

    pub fn findings(&self) -> Option<&Arc<Findings>> {
        self.loaded().and(self.loading.findings.as_ref())
    }

    /// What is highlighted: a search within the open run, or else the list's.
    pub fn query(&self) -> &Query {
        self.inspect
            .finding
            .as_ref()
            .filter(|_| self.screen == Screen::Inspect)
            .map_or(&self.list.query, |finding| &finding.query)
    }

    /// The board of the Rates screen there, and the Agreement screen's anywhere else.
    pub fn board(&mut self) -> &mut Board {
        if self.screen == Screen::Rates { &mut self.rates.board } else { &mut self.agreement.board }
    }

    pub fn counts(&self) -> Vec<Vec<Count<'_>>> {
        match self.screen {
            Screen::Rates => self.rates.result.as_ref().map(|tally| tally.counts()),
            _ => self.agreement.result.as_ref().map(|comparison| comparison.counts()),
        }
        .unwrap_or_default()
    }

    pub fn selected_count(&self) -> Option<Count<'_>> {
        let (row, column) =
            if self.screen == Screen::Rates { self.rates.board.cursor } else { self.agreement.board.cursor };
        self.counts().into_iter().nth(row)?.into_iter().nth(column)
    }

    pub fn own_label(&self, place: usize) -> Option<&Label> {
        self.sight.study.runs.get(place)?.label(&self.me)
    }

    /// What the user has still to answer for a run.
    pub fn open_fields(&self, place: usize) -> Vec<&Field> {
        let study = &self.sight.study;
        if self.lens.work.is_adjudication() {
            labels::unsettled(&study.runs[place].labels, &study.scheme).collect()
        } else {
            study.scheme.open_fields(self.own_label(place)).collect()
        }
    }

    pub fn has_tag(&self, place: usize, tag: &str) -> bool {
        self.own_label(place)
            .is_some_and(|label| label.words(crate::model::TAGS).iter().any(|own| own == tag))
    }

    pub fn is_labelled(&self, place: usize) -> bool {
        if self.lens.work.is_adjudication() {
            return self.open_fields(place).is_empty();
        }
        self.sight.study.scheme.is_complete(self.own_label(place))
    }

    pub fn hides(&self, place: usize) -> bool {
        self.sight.study.runs.get(place).is_some_and(|run| run.hides_verdicts())
    }

    pub fn is_blind(&self) -> bool {
        self.lens.hides_verdicts || !self.sight.pending.is_empty()
    }

    /// Why a run shows no verdicts.
    pub fn why_hidden(&self, place: usize) -> &'static str {
        let run = &self.sight.study.runs[place];
        let waits = |queue: &&Arc<Queue>| queue.blind && !queue.reveals;
        let mut queues = self.sight.study.queues.iter().filter(waits);
        if self.sight.pending.contains(&run.summary.id)
            && queues.any(|queue| queue.runs.iter().any(|drawn| drawn.run == run.summary.id))
        {
            "Verdicts are hidden until you have finished and left this run's queue."
        } else {
            "Verdicts are hidden until your label is complete."
        }
    }

    pub fn say(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.notice = Some(span(tone, crate::text::one_line(text.as_ref(), 400)));
    }
}
