//! What reaches the interface thread, and what it asks of others.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use crossterm::event::{KeyEvent, MouseEvent};

use super::actions::Action;
use super::position::Position;
use super::state::Sort;
use crate::config::Theme;
use crate::labels::Edit;
use crate::model::{Field, Problem, Run, RunId, Study};
use crate::search::{Hit, Query};
use crate::workspace::{Agreement, ImportSummary, Origin, Progress};

pub enum Event {
    Input(Input),
    Resized,
    Changed(Sight),
    Saved(Result<Sight>),
    /// The answer to a new lens.
    Refocused(Sight),
    Found(Ticket, Result<Vec<Hit>>),
    Compared(Ticket, Result<Box<Comparison>>),
    Loaded(RunId, Result<Box<Run>>),
    Importing(Progress),
    Imported(Result<ImportSummary>),
    Themes(Vec<Theme>),
    Trouble(anyhow::Error),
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
    Quit,
}

pub enum Job {
    Keep(Keep),
    Find(Ticket, Box<Find>),
    Load(RunId),
    ReadThemes,
}

/// Work for the thread that holds the workspace.
pub enum Keep {
    Save {
        run: RunId,
        edits: Vec<Edit>,
        blind: bool,
        origin: Origin,
    },
    Look(Lens),
    Remember(Box<Position>),
    /// Passed on only once the study holds the import's runs.
    Imported(Result<ImportSummary>),
    Finish,
}

pub struct Find {
    pub study: Arc<Study>,
    pub places: Arc<Vec<usize>>,
    pub query: Query,
    pub purpose: Purpose,
}

pub enum Purpose {
    List(Sort),
    Compare { reference: String, candidate: String, field: Field },
}

/// Which part of the workspace is in view.
#[derive(Clone, Debug, Default)]
pub struct Lens {
    /// None means all.
    pub sources: Vec<PathBuf>,
    pub hides_verdicts: bool,
}

/// The workspace through a lens. What is hidden is not in it, so no screen can give it away.
#[derive(Clone, Default)]
pub struct Sight {
    pub study: Arc<Study>,
    pub places: Arc<Vec<usize>>,
    /// How many of those the user has labelled.
    pub labelled: usize,
    pub damage: Vec<Problem>,
}

pub struct Comparison {
    pub main: Agreement,
    /// On the step that the main field leads to, where both raters name such steps.
    pub steps: Option<Agreement>,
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
