//! All that the interface knows.

mod agreement;
mod inspect;
mod list;
mod overlay;
mod page;
mod sort;

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;

use ratatui::layout::Rect;
use serde::{Deserialize, Serialize};

pub use agreement::{AgreementState, Count, Pairing, Role};
pub use inspect::{InspectState, Pane};
pub use list::{ListState, Subset};
pub use overlay::{Editor, Item, Menu, Overlay};
pub use page::{Page, Window};
pub use sort::{Sort, SortKey};

use super::actions::Action;
use super::keys::KeyMap;
use super::messages::{Effect, Input, Lens, Sight, Ticket};
use super::palette::Palette;
use super::position::Position;
use crate::config::{Theme, Tone};
use crate::labels::Edit;
use crate::model::{Label, Problem, RatedRun, Run, RunId};
use crate::report::{Span, span};
use crate::workspace::{Folder, ImportSummary, Progress};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Screen {
    #[default]
    Runs,
    Inspect,
    Agreement,
}

impl Screen {
    pub const ALL: [Self; 3] = [Self::Runs, Self::Inspect, Self::Agreement];
}

pub struct State {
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
    pub overlay: Option<Overlay>,
    pub loading: Loading,
    pub labelling: Labelling,
    pub import: Import,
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
    pub loaded: Option<(RunId, Result<Box<Run>, String>)>,
}

#[derive(Default)]
pub struct Labelling {
    pub saving: Option<Save>,
    pub last_save: Option<Result<(), String>>,
    pub undo: Vec<Save>,
    /// Runs whose verdicts were shown because their label was complete.
    pub revealed: HashSet<usize>,
    /// Text that was typed and not saved, by run and field.
    pub drafts: HashMap<(usize, String), String>,
}

pub struct Save {
    pub place: usize,
    pub step: usize,
    /// The edits that take it back.
    pub reverse: Vec<Edit>,
    pub is_undo: bool,
}

#[derive(Default)]
pub struct Import {
    pub progress: Option<Progress>,
    pub summary: Option<ImportSummary>,
    pub problems: Vec<Problem>,
}

impl State {
    pub fn new(folder: &Folder, me: &str, theme: Theme, lens: Lens, sight: Sight) -> Self {
        let progress =
            (!lens.sources.is_empty()).then_some(Progress { stage: "Importing", share: 0.0, runs: 0 });
        Self {
            me: me.to_owned(),
            workspace: folder.path.clone(),
            opened_paths: lens.sources.clone(),
            lens,
            is_refocusing: false,
            sight,
            screen: Screen::Runs,
            list: ListState::default(),
            inspect: InspectState::default(),
            agreement: AgreementState::default(),
            overlay: None,
            loading: Loading::default(),
            labelling: Labelling::default(),
            import: Import { progress, ..Import::default() },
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
        KeyMap::new(self.screen, &self.sight.study.scheme)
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
    pub fn loaded(&self) -> Option<Result<&Run, &str>> {
        let (id, run) = self.loading.loaded.as_ref()?;
        (*id == self.run_in_view()?.summary.id).then(|| run.as_deref().map_err(String::as_str))
    }

    pub fn own_label(&self, place: usize) -> Option<&Label> {
        self.sight.study.runs.get(place)?.label(&self.me)
    }

    pub fn is_labelled(&self, place: usize) -> bool {
        self.sight.study.scheme.is_complete(self.own_label(place))
    }

    pub fn hides(&self, place: usize) -> bool {
        self.lens.hides_verdicts && !self.is_labelled(place)
    }

    pub fn say(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.notice = Some(span(tone, crate::text::one_line(text.as_ref(), 400)));
    }
}
