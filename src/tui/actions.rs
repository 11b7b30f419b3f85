//! Everything that a user can ask for, and the one table of keys behind the help and the manual.

use super::messages::{Outlet, Work};
use super::state::{Listing, Only, Pane, Role, Screen, SortKey};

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
    Palette,
    PickFacet,
    PickSearch,
    SaveSearch,
    Similar,
    Contrast,
    TagAll,
    Judge,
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
    List(Listing),
    PickOnly,
    FoldGroup,
    Unfold,
    Layout,
    Magnify,
    ToSource,
    FromSource,
    NetDiff,
    Raw,
    Hand(Outlet),
    PickOther,
    Undo,
    Skip,
    Flag,
    RunBefore,
    Guidelines,
    History,
    PickWork,
    Pick(Role),
    WithinSearch,
    Positives,
    // The rest come from the scheme's keys, from menus and from the mouse.
    /// Closes a menu, or takes a click, and does no more.
    Nothing,
    Ask(String),
    /// A field, and one of its answers in words.
    Give(String, String),
    Clear(String),
    Take(String),
    SetWork(Work),
    Unblind,
    SetName(String),
    SetTheme(String),
    SortBy(SortKey),
    Choose(Role, String),
    Row(usize),
    Cell(usize, usize),
    Focus(Pane),
    SetOnly(Only),
    Narrow(String),
    Search(String),
    SaveSearchAs(String),
    TagAllWith(String),
    CompareWith(usize),
    NetDiffOf(String),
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
const RATES: &[Screen] = &[Screen::Rates];
const FIGURES: &[Screen] = &[Screen::Agreement, Screen::Rates];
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
    bind(RUNS, "f", Action::PickFacet, "narrow by model, tool, meta or label"),
    bind(RUNS, "r Ctrl-r", Action::PickSearch, "a saved or an earlier search"),
    bind(RUNS, "S", Action::SaveSearch, "save the search under a name"),
    bind(RUNS, "l", Action::Similar, "list the runs most like this one"),
    bind(RUNS, "w", Action::Contrast, "what sets these runs apart from the rest"),
    bind(RUNS, "#", Action::TagAll, "tag all runs in the list"),
    bind(RUNS, "o", Action::PickSort, "sort by a column"),
    bind(RUNS, "O", Action::Reverse, "reverse the order"),
    bind(INSPECT, "j Down", Action::Down, "next step"),
    bind(INSPECT, "k Up", Action::Up, "previous step"),
    bind(INSPECT, "f", Action::CitedStep, "go to the next step that a rater cites"),
    bind(INSPECT, ".", Action::NextHit, "next match"),
    bind(INSPECT, ",", Action::PreviousHit, "previous match"),
    bind(INSPECT, "]", Action::NextRun, "next run in the list"),
    bind(INSPECT, "[", Action::PreviousRun, "previous run in the list"),
    bind(INSPECT, "Tab Right", Action::NextPane, "next pane"),
    bind(INSPECT, "Shift-Tab Left", Action::PreviousPane, "previous pane"),
    bind(INSPECT, "z", Action::Zoom, "fill the screen with the pane, or go back"),
    bind(INSPECT, "/", Action::Find, "find within the run"),
    bind(INSPECT, "L", Action::List(Listing::Ledger), "list the run's side effects, or its steps again"),
    bind(INSPECT, "W", Action::List(Listing::Flow), "list where its values came from, or its steps again"),
    bind(INSPECT, "<", Action::ToSource, "go to the result that a value came from"),
    bind(INSPECT, ">", Action::FromSource, "come back from there"),
    bind(INSPECT, "D", Action::NetDiff, "the net diff of a file, from the start to this step"),
    bind(INSPECT, "C", Action::PickOther, "compare with another run of the task"),
    bind(INSPECT, "F", Action::PickOnly, "list only changes, errors, marked steps, matches or flows"),
    bind(INSPECT, "-", Action::FoldGroup, "fold or unfold a loop or sub-agent, or all of them; on a screenshot, zoom out"),
    bind(INSPECT, "=", Action::Unfold, "unfold long texts, or fold them"),
    bind(INSPECT, "+", Action::Magnify, "zoom into the screenshot; then the arrow keys pan"),
    bind(INSPECT, "|", Action::Layout, "diffs side by side or unified; on a screenshot: after, before, both"),
    bind(INSPECT, "&", Action::Judge, "have the workspace's judge rate this run, in the background"),
    bind(INSPECT, "R", Action::Raw, "the raw JSON"),
    bind(INSPECT, "y", Action::Hand(Outlet::Clipboard), "copy the pane's text"),
    bind(INSPECT, "P", Action::Hand(Outlet::Pager), "open the pane's text in the pager"),
    bind(INSPECT, "V", Action::Hand(Outlet::Editor), "open a copy of it in the editor"),
    bind(INSPECT, "O", Action::Hand(Outlet::Viewer), "open the screenshot outside"),
    bind(RUNS_AND_INSPECT, "n", Action::NextUnlabelled, "open the next run that you have not labelled"),
    bind(INSPECT, "N", Action::RunBefore, "go back to the run that was open before"),
    bind(INSPECT, "S", Action::Skip, "skip this run until the others are done"),
    bind(INSPECT, "!", Action::Flag, "flag this run, or take the flag away"),
    bind(RUNS_AND_INSPECT, "I", Action::Guidelines, "the scheme's guidelines"),
    bind(RUNS_AND_INSPECT, "H", Action::History, "the history of the run's labels"),
    bind(RUNS_AND_INSPECT, "u", Action::Undo, "undo your last answer, or your last tagging of a list"),
    bind(RUNS_AND_INSPECT, "t", Action::Details, "the whole task, and the run's meta"),
    bind(RUNS_AND_INSPECT, "g Home", Action::First, "go to the first"),
    bind(RUNS_AND_INSPECT, "G End", Action::Last, "go to the last"),
    bind(FIGURES, "Enter", Action::Open, "list the runs behind the count"),
    bind(FIGURES, "j Down", Action::Down, "count below"),
    bind(FIGURES, "k Up", Action::Up, "count above"),
    bind(FIGURES, "h Left", Action::Left, "count to the left"),
    bind(FIGURES, "l Right Tab", Action::Right, "count to the right"),
    bind(AGREEMENT, "r", Action::Pick(Role::Reference), "choose the reference"),
    bind(AGREEMENT, "c", Action::Pick(Role::Candidate), "choose the candidate"),
    bind(RATES, "p", Action::Positives, "list only the cell's positive runs"),
    bind(RATES, "r", Action::Pick(Role::Rater), "choose the rater"),
    bind(RATES, "y", Action::Pick(Role::Rows), "choose the key for the rows"),
    bind(RATES, "x", Action::Pick(Role::Columns), "choose the key for the columns"),
    bind(FIGURES, "f", Action::Pick(Role::Field), "choose the field"),
    bind(FIGURES, "w", Action::WithinSearch, "count only the runs that the search finds, or all"),
    bind(ALL, "d", Action::NextDisagreement, "open the next run on which the two raters differ"),
    bind(&[Screen::Runs, Screen::Agreement, Screen::Rates], "/", Action::Find, "search"),
    bind(ALL, "b", Action::HideVerdicts, "hide verdicts until your label is complete, or show them"),
    bind(ALL, "Space PgDn Ctrl-d", Action::PageDown, "a page down"),
    bind(ALL, "Backspace PgUp Ctrl-u", Action::PageUp, "a page up"),
    bind(ALL, "J", Action::ScrollDown, "scroll the text down"),
    bind(ALL, "K", Action::ScrollUp, "scroll the text up"),
    bind(ALL, "1", Action::Go(Screen::Runs), "Runs"),
    bind(ALL, "2", Action::Go(Screen::Inspect), "Inspect"),
    bind(ALL, "3", Action::Go(Screen::Agreement), "Agreement"),
    bind(ALL, "4", Action::Go(Screen::Rates), "Rates"),
    bind(ALL, "Esc", Action::Back, "go back, or clear the search"),
    bind(ALL, "Q", Action::PickWork, "choose a queue, adjudication or all runs"),
    bind(ALL, "a", Action::AllSources, "all runs of the workspace, or only those of the opened paths"),
    bind(ALL, "i", Action::Problems, "what the import did, and its problems"),
    bind(ALL, "T", Action::PickTheme, "choose a theme"),
    bind(ALL, ": Ctrl-k", Action::Palette, "find an action by its words"),
    bind(ALL, "? F1", Action::Help, "help"),
    bind(ALL, "Ctrl-l", Action::Redraw, "draw the screen again"),
    bind(ALL, "Ctrl-z", Action::Suspend, "suspend"),
    bind(ALL, "q Ctrl-c", Action::Quit, "quit"),
];

impl Action {
    /// Whether it writes under the user's name, or leads to that.
    pub fn needs_name(&self) -> bool {
        use Action::{Ask, Clear, Flag, Give, Skip, TagAll, Take};
        matches!(self, Ask(_) | Give(..) | Clear(_) | Take(_) | Skip | Flag | TagAll)
    }

    /// As `config.toml` spells it: `go-runs`. The page of keys pins these names.
    pub fn name(&self) -> String {
        let spaced = format!("{self:?}")
            .replace(['(', ')'], "")
            .chars()
            .flat_map(|letter| [letter.is_uppercase().then_some('-'), Some(letter)])
            .flatten()
            .collect::<String>();
        spaced.trim_start_matches('-').to_lowercase()
    }
}

impl Binding {
    pub fn is_global(&self) -> bool {
        self.screens == ALL
    }
}
