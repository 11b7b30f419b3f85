//! What reaches the interface thread, and what it asks of others.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use crossterm::event::{KeyEvent, MouseEvent};

use super::actions::Action;
use super::position::Position;
use super::state::{Findings, Motif, Other, Painting, Sort, Tally};
use crate::analysis::{Agreement, Question, Ranking};
use crate::config::Theme;
use crate::discover::{Facet, Trait};
use crate::import::{ImportSummary, Progress};
use crate::labels::Entry;
use crate::model::{Field, Problem, RatedRun, Run, RunId, Study};
use crate::queue::Standing;
use crate::report::Line;
use crate::search::{Hit, Query};
use crate::workspace::{Author, Revision, Runs};

pub enum Event {
    Input(Input),
    Resized,
    Changed(Sight),
    Saved(Result<Sight>),
    /// The places of the runs whose tags changed.
    Tagged(Result<Vec<usize>>),
    /// The answer to a new lens.
    Refocused(Sight),
    Found(Ticket, Result<Vec<Hit>>),
    Compared(Ticket, Result<Box<Comparison>>),
    /// The facets of a search's hits, and of all runs in view where those are asked for. `None` if given up.
    Faceted(Ticket, Option<Vec<Facet>>, Option<Vec<Facet>>),
    Snipped(Ticket, Vec<(usize, Line)>),
    Similar(Vec<usize>),
    Contrasted(Result<Vec<Trait>>),
    Searches(Result<std::collections::BTreeMap<String, String>>),
    Done(Result<String>),
    Judged(Result<String>),
    Tallied(Ticket, Result<Box<Tally>>),
    Loaded(RunId, Result<Arc<Run>>),
    Examined(Arc<Run>, Box<Findings>),
    Aligned(usize, Result<Other>),
    Wrapped(Ticket, Vec<Line>),
    Painted(Box<Painting>),
    /// Text that was too long to put together on the interface's thread, and what it is for.
    Gathered(Outlet, String),
    Importing(Progress),
    Imported(Result<ImportSummary>),
    History(RunId, Vec<Entry>),
    Themes(Vec<Theme>),
    Trouble(anyhow::Error),
    /// The interface cannot go on.
    Failure(anyhow::Error),
}

pub enum Input {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    Act(Action),
    /// From outside, so it waits for nothing.
    Signal(Action),
}

/// Tells the answer to the newest request from those to older ones.
pub type Ticket = u64;

pub enum Effect {
    Work(Job),
    Suspend,
    Redraw,
    Hand(Outlet, String),
    Quit,
    Fail(anyhow::Error),
}

/// A way for text, or the path of an image, to leave the interface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outlet {
    Clipboard,
    Pager,
    Editor,
    Viewer,
}

pub type Task = Box<dyn FnOnce(&Runs) -> Event + Send>;

#[derive(Clone, Copy)]
pub enum Lane {
    Loading,
    Examining,
    StepText,
    ChangesText,
    Asked,
    Facets,
    Snippets,
}

impl Lane {
    pub const COUNT: usize = 7;
}

pub enum Job {
    Keep(Keep),
    Find(Ticket, Box<Find>),
    Run(Lane, Task),
    Paint(Motif, Arc<Run>),
    /// Freeing a large run or page would cost a frame.
    Discard(Box<dyn Send>),
    ReadThemes,
    Judge(RunId),
}

/// Work for the thread that holds the workspace.
pub enum Keep {
    /// The author is blind only as far as the interface knows; the keeper knows of earlier sittings.
    Save {
        run: RunId,
        revisions: Vec<Revision>,
        author: Author,
    },
    History(Arc<RatedRun>),
    /// The user has had these runs' verdicts in view.
    Saw(Vec<RunId>),
    /// The user asks for the verdicts of these runs.
    Reveal(Vec<RunId>),
    Searches,
    SaveSearch(String, String),
    Tag(Tagging),
    Look(Lens),
    Remember(Box<Position>),
    /// Passed on only once the study holds the import's runs.
    Imported(Result<ImportSummary>),
    Finish,
}

/// A tag that is given to many runs, or taken from them.
#[derive(Clone)]
pub struct Tagging {
    pub places: Vec<usize>,
    pub tag: String,
    pub is_added: bool,
}

pub struct Find {
    pub study: Arc<Study>,
    pub places: Arc<Vec<usize>>,
    pub query: Query,
    pub purpose: Purpose,
}

pub enum Purpose {
    List(Sort),
    /// The matching steps of the open run.
    Within,
    Tally(Box<Question>, Vec<String>, Scope),
    Compare {
        reference: String,
        candidate: String,
        field: Box<Field>,
        scope: Scope,
    },
}

/// What figures need to know of the runs in view.
pub struct Scope {
    /// The query, in words.
    pub words: String,
    /// They are the user's part of a queue, and stand for the runs that it was drawn from.
    pub is_share: bool,
}

/// Which part of the workspace is in view.
#[derive(Clone, Debug, Default)]
pub struct Lens {
    pub user: String,
    /// Until the user is named, the interface asks before it saves.
    pub is_named: bool,
    /// None means all.
    pub sources: Vec<PathBuf>,
    /// On every run whose label is not complete. What blind queues hide comes on top.
    pub hides_verdicts: bool,
    /// An adjudicator has asked for them.
    pub shows_judges: bool,
    pub work: Work,
}

/// The workspace through a lens. What is hidden is not in it, so no screen can give it away.
#[derive(Clone, Default)]
pub struct Sight {
    pub study: Arc<Study>,
    pub places: Arc<Vec<usize>>,
    pub standing: Standing,
    /// As the workspace spells the name.
    pub user: String,
    /// The runs in view that a blind queue hides.
    pub pending: Vec<RunId>,
    /// It holds only the first runs of a large workspace, so its counts must not be shown.
    pub is_partial: bool,
    pub damage: Vec<Problem>,
}

pub struct Comparison {
    pub main: Agreement,
    /// On the step that the main field leads to, where both raters name such steps.
    pub steps: Option<Agreement>,
    pub judges: Ranking,
}

/// What the user is here to do.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Work {
    #[default]
    Browse,
    Queue(String),
    /// In one queue, or everywhere.
    Adjudication(Option<String>),
}

impl Work {
    pub fn is_adjudication(&self) -> bool {
        matches!(self, Self::Adjudication(_))
    }

    pub fn queue(&self) -> Option<&str> {
        match self {
            Self::Browse => None,
            Self::Queue(name) => Some(name),
            Self::Adjudication(name) => name.as_deref(),
        }
    }
}

impl Lens {
    /// Takes up other work. Leaving a queue does not by itself show what it hid.
    pub fn turn_to(&mut self, work: Work, study: &Study) {
        match &work {
            Work::Queue(name) => self.hides_verdicts = study.find_queue(name).is_ok_and(|queue| queue.blind),
            Work::Adjudication(_) => self.hides_verdicts = false,
            Work::Browse => {}
        }
        (self.work, self.shows_judges) = (work, false);
    }
}
