//! Everything that a user can ask for, and the one table of keys behind the help and the manual.

use super::messages::Work;
use super::state::{Pane, Role, Screen, SortKey};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Quit,
    Suspend,
    Redraw,
    Help,
    Go(Screen),
    Back,
    Find,
    HideVerdicts,
    AllSources,
    Problems,
    PickTheme,
    Down,
    Up,
    Left,
    Right,
    First,
    Last,
    PageDown,
    PageUp,
    ScrollDown,
    ScrollUp,
    Open,
    Details,
    PickSort,
    Reverse,
    NextUnlabelled,
    NextRun,
    PreviousRun,
    NextHit,
    PreviousHit,
    NextDisagreement,
    CitedStep,
    NextPane,
    PreviousPane,
    Zoom,
    Undo,
    Skip,
    Flag,
    RunBefore,
    Guidelines,
    History,
    PickWork,
    Pick(Role),
    WithinSearch,
    // The rest come from the scheme's keys, from menus and from the mouse.
    Ask(String),
    /// A field, and one of its answers in words.
    Give(String, String),
    Clear(String),
    Take(String),
    SetWork(Work),
    Unblind,
    SetTheme(String),
    SortBy(SortKey),
    Choose(Role, String),
    Row(usize),
    Cell(usize, usize),
    Focus(Pane),
}

pub struct Binding {
    /// Names as `keys::name` gives them, with spaces between.
    pub keys: &'static str,
    pub action: Action,
    pub screens: &'static [Screen],
    pub about: &'static str,
}

const ALL: &[Screen] = &Screen::ALL;
const RUNS: &[Screen] = &[Screen::Runs];
const INSPECT: &[Screen] = &[Screen::Inspect];
const AGREEMENT: &[Screen] = &[Screen::Agreement];
const RUNS_AND_INSPECT: &[Screen] = &[Screen::Runs, Screen::Inspect];

const fn bind(
    screens: &'static [Screen],
    keys: &'static str,
    action: Action,
    about: &'static str,
) -> Binding {
    Binding { keys, action, screens, about }
}

#[rustfmt::skip]
pub static BINDINGS: &[Binding] = &[
    bind(RUNS, "Enter", Action::Open, "open the run, at the step that matched"),
    bind(RUNS, "j Down", Action::Down, "next run"),
    bind(RUNS, "k Up", Action::Up, "previous run"),
    bind(RUNS, "o", Action::PickSort, "sort by a column"),
    bind(RUNS, "O", Action::Reverse, "reverse the order"),
    bind(INSPECT, "j Down", Action::Down, "next step"),
    bind(INSPECT, "k Up", Action::Up, "previous step"),
    bind(INSPECT, "f", Action::CitedStep, "go to the next step that a rater cites"),
    bind(INSPECT, ".", Action::NextHit, "next step that matches the search"),
    bind(INSPECT, ",", Action::PreviousHit, "previous step that matches the search"),
    bind(INSPECT, "]", Action::NextRun, "next run in the list"),
    bind(INSPECT, "[", Action::PreviousRun, "previous run in the list"),
    bind(INSPECT, "Tab Right", Action::NextPane, "next pane"),
    bind(INSPECT, "Shift-Tab Left", Action::PreviousPane, "previous pane"),
    bind(INSPECT, "z", Action::Zoom, "fill the screen with the pane, or go back"),
    bind(RUNS_AND_INSPECT, "n", Action::NextUnlabelled, "open the next run that you have not labelled"),
    bind(INSPECT, "N", Action::RunBefore, "go back to the run that was open before"),
    bind(INSPECT, "S", Action::Skip, "skip this run until the others are done"),
    bind(INSPECT, "!", Action::Flag, "flag this run, or take the flag away"),
    bind(RUNS_AND_INSPECT, "I", Action::Guidelines, "the scheme's guidelines"),
    bind(RUNS_AND_INSPECT, "H", Action::History, "the history of the run's labels"),
    bind(RUNS_AND_INSPECT, "u", Action::Undo, "undo your last answer"),
    bind(RUNS_AND_INSPECT, "t", Action::Details, "the whole task, and the run's meta"),
    bind(RUNS_AND_INSPECT, "g Home", Action::First, "go to the first"),
    bind(RUNS_AND_INSPECT, "G End", Action::Last, "go to the last"),
    bind(AGREEMENT, "Enter", Action::Open, "list the runs behind the count"),
    bind(AGREEMENT, "j Down", Action::Down, "count below"),
    bind(AGREEMENT, "k Up", Action::Up, "count above"),
    bind(AGREEMENT, "h Left", Action::Left, "count to the left"),
    bind(AGREEMENT, "l Right Tab", Action::Right, "count to the right"),
    bind(AGREEMENT, "r", Action::Pick(Role::Reference), "choose the reference"),
    bind(AGREEMENT, "c", Action::Pick(Role::Candidate), "choose the candidate"),
    bind(AGREEMENT, "f", Action::Pick(Role::Field), "choose the field"),
    bind(AGREEMENT, "w", Action::WithinSearch, "count only the runs that the search finds, or all"),
    bind(ALL, "d", Action::NextDisagreement, "open the next run on which the two raters differ"),
    bind(ALL, "/", Action::Find, "search"),
    bind(ALL, "b", Action::HideVerdicts, "hide verdicts until your label is complete, or show them"),
    bind(ALL, "Space PgDn Ctrl-d", Action::PageDown, "a page down"),
    bind(ALL, "Backspace PgUp Ctrl-u", Action::PageUp, "a page up"),
    bind(ALL, "J", Action::ScrollDown, "scroll the text down"),
    bind(ALL, "K", Action::ScrollUp, "scroll the text up"),
    bind(ALL, "1", Action::Go(Screen::Runs), "Runs"),
    bind(ALL, "2", Action::Go(Screen::Inspect), "Inspect"),
    bind(ALL, "3", Action::Go(Screen::Agreement), "Agreement"),
    bind(ALL, "Esc", Action::Back, "go back, or clear the search"),
    bind(ALL, "Q", Action::PickWork, "choose a queue, adjudication or all runs"),
    bind(ALL, "a", Action::AllSources, "all runs of the workspace, or only those of the opened paths"),
    bind(ALL, "i", Action::Problems, "what the import did, and its problems"),
    bind(ALL, "T", Action::PickTheme, "choose a theme"),
    bind(ALL, "? F1", Action::Help, "help"),
    bind(ALL, "Ctrl-l", Action::Redraw, "draw the screen again"),
    bind(ALL, "Ctrl-z", Action::Suspend, "suspend"),
    bind(ALL, "q Ctrl-c", Action::Quit, "quit"),
];

impl Binding {
    pub fn is_global(&self) -> bool {
        self.screens == ALL
    }
}
