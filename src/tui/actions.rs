//! Lists all that a user can ask for. One table gives the keys, the help and the manual.

use strum::Display;

use self::Action::*;
use super::context::{SortKey, Work};
use crate::model::{Ruling, RunIndex};

/// A screen is known by the name on its tab.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScreenId(pub &'static str);

pub const RUNS: ScreenId = ScreenId("Runs");
pub const INSPECT: ScreenId = ScreenId("Inspect");
pub const AGREEMENT: ScreenId = ScreenId("Agreement");
pub const RATES: ScreenId = ScreenId("Rates");
pub const MODES: ScreenId = ScreenId("Modes");
pub const TUNING: ScreenId = ScreenId("Tuning");
pub const TEAM: ScreenId = ScreenId("Team");

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Quit,
    Suspend,
    Redraw,
    Help,
    Go(ScreenId),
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
    Unusual,
    HuntCurve,
    Rename,
    PickMerge,
    DrawQueue,
    AssignQueue,
    Contrast,
    TagAll,
    Judge,
    PickSort,
    Reverse,
    PickGroup,
    PickColumns,
    EditSearch,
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
    NextDepth,
    AskStep,
    NextTurn,
    PreviousTurn,
    PickPin,
    RawText,
    Filmstrip,
    NextSpot,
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
    PickRuling,
    EditPrompt,
    // The rest come from the scheme's keys, from menus and from the mouse.
    /// Only closes an overlay, or takes a click.
    Nothing,
    Ask(String),
    /// Gives a field one answer, in words.
    Give(String, String),
    GiveAll(String, Vec<String>),
    /// The editor for a field has closed. It gives no text if the saved answer is unchanged.
    Write {
        field: String,
        text: Option<String>,
        is_confirmed: bool,
    },
    Clear(String),
    Take(String),
    /// Offers to name a category of this field, and then makes the one that was named.
    AskCategory(String),
    AddCategory(String, String),
    FlagFor(String),
    /// The selected words become a span, first with this code and then with this comment.
    AttachSpan,
    CodeSpan(String),
    SaveSpan(String),
    /// These count the user's spans and the run's comments as their menus list them.
    RemoveSpan(usize),
    AskReply(usize),
    SaveReply(String),
    /// The answer to the question that the screen asked last.
    Typed(String),
    /// Asks for the cause of this ruling.
    PickCause(Ruling),
    AskCause(Ruling),
    Rule(Ruling, Option<String>),
    WithdrawRuling,
    ToggleExample,
    /// The user has agreed to the cost.
    JudgeDev,
    StopJudging,
    SetWork(Work),
    MakeQueue(NewQueue),
    RenameTo(String),
    MergeWith(usize),
    DrawQueueOf(String),
    /// The user has agreed to the cost.
    NameModes,
    Unblind,
    /// The user has given the name that the second action was waiting for.
    SetName(String, Box<Action>),
    SetTheme(String),
    SortBy(SortKey),
    GroupBy(Option<String>),
    /// Shows or hides the column of this name.
    SetColumn(String, bool),
    ResetColumns,
    Choose(Role, String),
    Row(usize),
    Cell(usize, usize),
    Focus(Pane),
    SetOnly(Only),
    Narrow(String),
    Search(String),
    SaveSearchAs(String),
    TagAllWith(String),
    CompareWith(RunIndex),
    NetDiffOf(String),
    /// Goes to the step whose number the user typed.
    GoToStep(String),
    /// Pins one of the passages that the menu offered, or unpins it.
    Pin(usize),
    UnpinAll,
}

#[derive(Clone, Copy, Debug, Default, Display, PartialEq)]
pub enum Pane {
    #[default]
    Step,
    Changes,
    Screen,
    Verdicts,
    Pins,
    Filmstrip,
    /// The outline at the left takes the focus only to be zoomed.
    List,
}

#[derive(Clone, Copy, Debug, Default, Display, PartialEq)]
pub enum Listing {
    #[default]
    Steps,
    Ledger,
    Flow,
    Comparison,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NewQueue {
    Draw {
        name: String,
        query: String,
        size: usize,
    },
    Hunt {
        name: String,
        wanted: String,
        query: String,
    },
    /// A random draw from the rest of this hunt.
    Rest(String),
}

/// The outline may leave out all steps but those of one kind.
#[derive(Clone, Copy, Debug, Default, Display, PartialEq)]
pub enum Only {
    #[default]
    All,
    Changes,
    Errors,
    Marked,
    Matches,
    Flows,
}

/// On a screen of figures, the user chooses a rater, a field or a key for each role.
#[derive(Clone, Copy, Debug, Display, PartialEq)]
pub enum Role {
    Reference,
    Candidate,
    Field,
    Rater,
    Judge,
    Rows,
    Columns,
}

/// Text, or the path of an image, leaves the interface through an outlet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outlet {
    Clipboard,
    Pager,
    Editor,
    /// The text is the path of a file to edit in place.
    File,
    Viewer,
}

pub struct Binding {
    pub screens: &'static [ScreenId],
    /// The keys are spelled as `keys::name` spells them, with spaces between.
    pub keys: &'static str,
    /// `config.toml` knows the action by this name.
    pub name: &'static str,
    pub action: Action,
    pub about: &'static str,
}

const EVERYWHERE: &[ScreenId] = &[];

type Text = &'static str;

const fn bind(screens: &'static [ScreenId], keys: Text, name: Text, action: Action, about: Text) -> Binding {
    Binding { screens, keys, name, action, about }
}

#[rustfmt::skip]
pub static BINDINGS: &[Binding] = &[
    bind(&[RUNS], "Enter", "open", Open, "open the run, or the group"),
    bind(&[RUNS], "j Down", "down", Down, "next run"),
    bind(&[RUNS], "k Up", "up", Up, "previous run"),
    bind(&[RUNS, AGREEMENT, RATES, MODES, TEAM], "/", "find", Find, "start a fresh search"),
    bind(&[RUNS], "\\", "edit-search", EditSearch, "edit the search, or the last one"),
    bind(&[RUNS], "f", "pick-facet", PickFacet, "narrow by model, tool, meta or label"),
    bind(&[RUNS], "r Ctrl-r", "pick-search", PickSearch, "a saved or an earlier search"),
    bind(&[RUNS], "B", "pick-group", PickGroup, "group by task or any key"),
    bind(&[RUNS], "Left", "fold", Left, "fold the group"),
    bind(&[RUNS], "Right", "unfold-group", Right, "unfold the group"),
    bind(&[RUNS], "-", "fold-group", FoldGroup, "fold or unfold all groups"),
    bind(&[RUNS], "C", "choose-columns", PickColumns, "choose the columns"),
    bind(&[RUNS], "o", "pick-sort", PickSort, "sort by a column"),
    bind(&[RUNS], "O", "reverse", Reverse, "reverse the order"),
    bind(&[RUNS], "U", "unusual", Unusual, "unusual runs first, or the usual order"),
    bind(&[RUNS], "l", "similar", Similar, "list the runs most like this one"),
    bind(&[RUNS], "w", "contrast", Contrast, "what sets these runs apart from the rest"),
    bind(&[RUNS], "S", "save-search", SaveSearch, "save the search under a name"),
    bind(&[RUNS], "#", "tag-all", TagAll, "tag all runs in the list"),
    bind(&[INSPECT], "Space PgDn Ctrl-d", "page-down", PageDown, "read on"),
    bind(&[INSPECT], "j Down", "down", Down, "next step"),
    bind(&[INSPECT], "k Up", "up", Up, "previous step"),
    bind(&[INSPECT], "Enter", "open", Open, "unfold this step, or fold it"),
    bind(&[INSPECT], "o", "next-depth", NextDepth, "depth: outline, everything, normal"),
    bind(&[INSPECT], "/", "find", Find, "find within the run"),
    bind(&[INSPECT], "*", "pick-pin", PickPin, "pin a step or a passage, or unpin"),
    bind(&[INSPECT], "Tab Right", "next-pane", NextPane, "next pane: changes, screen, verdicts, pins"),
    bind(&[INSPECT], "@ Ctrl-g", "ask-step", AskStep, "go to a step by its number"),
    bind(&[INSPECT], "}", "next-turn", NextTurn, "next user turn"),
    bind(&[INSPECT], "{", "previous-turn", PreviousTurn, "previous user turn"),
    bind(&[INSPECT], "f", "cited-step", CitedStep, "go to the next step that a rater cites"),
    bind(&[INSPECT], ".", "next-hit", NextHit, "next match"),
    bind(&[INSPECT], ",", "previous-hit", PreviousHit, "previous match"),
    bind(&[INSPECT], "]", "next-run", NextRun, "next run in the list"),
    bind(&[INSPECT], "[", "previous-run", PreviousRun, "previous run in the list"),
    bind(&[INSPECT], "Shift-Tab Left", "previous-pane", PreviousPane, "previous pane"),
    bind(&[INSPECT], "z", "zoom", Zoom, "fill the screen with the pane or the text, or go back"),
    bind(&[INSPECT], "L", "list-ledger", List(Listing::Ledger), "list the run's side effects, or its steps again"),
    bind(&[INSPECT], "W", "list-flow", List(Listing::Flow), "list where its values came from, or its steps again"),
    bind(&[INSPECT], "<", "to-source", ToSource, "go to the result that a value came from"),
    bind(&[INSPECT], ">", "from-source", FromSource, "come back from there"),
    bind(&[INSPECT], "D", "net-diff", NetDiff, "the net diff of a file, from the start to this step"),
    bind(&[INSPECT], "l", "similar", Similar, "list the runs that did what this step does"),
    bind(&[INSPECT], "C", "pick-other", PickOther, "compare with another run of the task"),
    bind(&[INSPECT], "F", "pick-only", PickOnly, "show only changes, errors, marked steps, matches or flows"),
    bind(&[INSPECT], "-", "fold-group", FoldGroup, "fold or unfold a loop or sub-agent, or all of them; on a screenshot, zoom out"),
    bind(&[INSPECT], "=", "unfold", Unfold, "unfold long texts, or fold them"),
    bind(&[INSPECT], "+", "magnify", Magnify, "zoom into the screenshot; then the arrow keys pan"),
    bind(&[INSPECT], "^", "next-spot", NextSpot, "zoom to the click, to the changed area, or out"),
    bind(&[INSPECT], "%", "filmstrip", Filmstrip, "all of the run's screenshots"),
    bind(&[INSPECT], "|", "layout", Layout, "diffs side by side or unified; on a screenshot: after, before, both"),
    bind(&[INSPECT], "&", "judge", Judge, "have the workspace's judge rate this run, in the background"),
    bind(&[INSPECT], "w", "pick-ruling", PickRuling, "on a disagreement with a judge: rule who was wrong"),
    bind(&[INSPECT], "r", "raw-text", RawText, "the text exactly as the trace has it, or laid out again"),
    bind(&[INSPECT], "R", "raw", Raw, "the raw JSON"),
    bind(&[INSPECT], "y", "hand-clipboard", Hand(Outlet::Clipboard), "copy the step, or the open pane"),
    bind(&[INSPECT], "P", "hand-pager", Hand(Outlet::Pager), "open it in the pager"),
    bind(&[INSPECT], "V", "hand-editor", Hand(Outlet::Editor), "open a copy of it in the editor"),
    bind(&[INSPECT], "O", "hand-viewer", Hand(Outlet::Viewer), "open the screenshot outside"),
    bind(&[RUNS, INSPECT], "n", "next-unlabelled", NextUnlabelled, "open the next run that you have not labelled"),
    bind(&[INSPECT], "N", "run-before", RunBefore, "go back to the run that was open before"),
    bind(&[INSPECT], "S", "skip", Skip, "skip this run until the others are done"),
    bind(&[INSPECT], "!", "flag", Flag, "flag this run with a reason, or take the flag away"),
    bind(&[RUNS, INSPECT], "$", "hunt-curve", HuntCurve, "the hunt's finds against its labels"),
    bind(&[RUNS, INSPECT], "I", "guidelines", Guidelines, "the guidelines, with their examples"),
    bind(&[RUNS, INSPECT], "H", "history", History, "the history of the run's labels"),
    bind(&[RUNS, INSPECT, MODES], "u", "undo", Undo, "undo your last answer, or your last tagging of a list"),
    bind(&[RUNS, INSPECT], "t", "details", Details, "the whole task, and the run's meta"),
    bind(&[RUNS, INSPECT, MODES], "g Home", "first", First, "go to the first"),
    bind(&[RUNS, INSPECT, MODES], "G End", "last", Last, "go to the last"),
    bind(&[AGREEMENT, RATES, TUNING, TEAM], "Enter", "open", Open, "list the runs behind the count"),
    bind(&[AGREEMENT, RATES, TUNING, TEAM], "j Down", "down", Down, "count below"),
    bind(&[AGREEMENT, RATES, TUNING, TEAM], "k Up", "up", Up, "count above"),
    bind(&[AGREEMENT, RATES, TUNING, TEAM], "h Left", "left", Left, "count to the left"),
    bind(&[AGREEMENT, RATES, TUNING, TEAM], "l Right Tab", "right", Right, "count to the right"),
    bind(&[AGREEMENT], "r", "pick-reference", Pick(Role::Reference), "choose the reference"),
    bind(&[AGREEMENT], "c", "pick-candidate", Pick(Role::Candidate), "choose the candidate"),
    bind(&[RATES], "p", "positives", Positives, "list only the cell's positive runs"),
    bind(&[RATES], "r", "pick-rater", Pick(Role::Rater), "choose the rater"),
    bind(&[RATES], "y", "pick-rows", Pick(Role::Rows), "choose the key for the rows"),
    bind(&[RATES], "x", "pick-columns", Pick(Role::Columns), "choose the key for the columns"),
    bind(&[AGREEMENT, RATES, TUNING, TEAM], "f", "pick-field", Pick(Role::Field), "choose the field"),
    bind(&[AGREEMENT, RATES, TUNING, TEAM], "w", "within-search", WithinSearch, "count only the runs that the search finds, or all"),
    bind(&[TUNING], "c", "pick-judge", Pick(Role::Judge), "choose the judge"),
    bind(&[TUNING], "e", "edit-prompt", EditPrompt, "edit its prompt"),
    bind(&[TUNING], "&", "judge", Judge, "judge the labelled runs of the dev half, or stop"),
    bind(&[TEAM], "D", "draw-queue", DrawQueue, "draw a queue from what the search finds, and share it out"),
    bind(&[TEAM], "A", "assign-queue", AssignQueue, "share a queue out anew"),
    bind(&[MODES], "Enter", "open", Open, "list the mode's runs"),
    bind(&[MODES], "j Down", "down", Down, "next mode"),
    bind(&[MODES], "k Up", "up", Up, "previous mode"),
    bind(&[MODES], "r", "rename", Rename, "rename it"),
    bind(&[MODES], "m", "pick-merge", PickMerge, "merge it with another"),
    bind(&[MODES], "S", "save-search", SaveSearch, "save its query, which covers later runs too"),
    bind(&[MODES], "#", "tag-all", TagAll, "tag its runs"),
    bind(&[MODES], "D", "draw-queue", DrawQueue, "draw a queue from what its query finds"),
    bind(&[MODES], "&", "judge", Judge, "have the workspace's judge name the modes"),
    bind(EVERYWHERE, "d", "next-disagreement", NextDisagreement, "open the next run on which the two raters differ"),
    bind(EVERYWHERE, "b", "hide-verdicts", HideVerdicts, "hide verdicts until your label is complete, or show them"),
    bind(EVERYWHERE, "Space PgDn Ctrl-d", "page-down", PageDown, "a page down"),
    bind(EVERYWHERE, "Backspace PgUp Ctrl-u", "page-up", PageUp, "a page up"),
    bind(EVERYWHERE, "J", "scroll-down", ScrollDown, "scroll the text down"),
    bind(EVERYWHERE, "K", "scroll-up", ScrollUp, "scroll the text up"),
    bind(EVERYWHERE, "1", "go-runs", Go(RUNS), "Runs"),
    bind(EVERYWHERE, "2", "go-inspect", Go(INSPECT), "Inspect"),
    bind(EVERYWHERE, "3", "go-agreement", Go(AGREEMENT), "Agreement"),
    bind(EVERYWHERE, "4", "go-rates", Go(RATES), "Rates"),
    bind(EVERYWHERE, "5", "go-modes", Go(MODES), "Modes"),
    bind(EVERYWHERE, "6", "go-tuning", Go(TUNING), "Tuning"),
    bind(EVERYWHERE, "7", "go-team", Go(TEAM), "Team"),
    bind(EVERYWHERE, "Esc", "back", Back, "go back, or clear the search"),
    bind(EVERYWHERE, "Q", "pick-work", PickWork, "choose a queue, a hunt, adjudication or all runs"),
    bind(EVERYWHERE, "a", "all-sources", AllSources, "all runs of the workspace, or only those of the opened paths"),
    bind(EVERYWHERE, "i", "problems", Problems, "what the import did, and its problems"),
    bind(EVERYWHERE, "T", "pick-theme", PickTheme, "choose a theme"),
    bind(EVERYWHERE, ": Ctrl-k", "palette", Palette, "find an action by its words"),
    bind(EVERYWHERE, "? F1", "help", Help, "help"),
    bind(EVERYWHERE, "Ctrl-l", "redraw", Redraw, "draw the screen again"),
    bind(EVERYWHERE, "Ctrl-z", "suspend", Suspend, "suspend"),
    bind(EVERYWHERE, "q Ctrl-c", "quit", Quit, "quit"),
];

impl Action {
    /// Whether it writes under the user's name, or leads to that.
    pub fn needs_name(&self) -> bool {
        matches!(
            self,
            Ask(_) | Give(..) | Clear(_) | Take(_) | PickRuling | Skip | Flag | TagAll | AttachSpan
        )
    }

    /// The screen that carries the action out, which need not be the one that is shown.
    pub fn owner(&self, shown: ScreenId) -> ScreenId {
        if *self == NextDisagreement && shown != TUNING { AGREEMENT } else { shown }
    }
}

impl Binding {
    pub fn is_global(&self) -> bool {
        self.screens == EVERYWHERE
    }

    pub fn works_on(&self, screen: ScreenId) -> bool {
        self.is_global() || self.screens.contains(&screen)
    }
}
