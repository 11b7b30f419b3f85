//! Defines the effects that screens ask of the app, and the changes that it tells them of.

use super::basics::*;
use super::context::{ListChange, Review, ViewSettings};
use super::widgets::{Overlay, TextSource};
use super::workers::{Background, Request};
use crate::labels::Edit;

pub enum Effect {
    /// The notice stands in the footer until the next key.
    Notice(Option<Span>),
    Show(Overlay),
    /// This overlay comes late, so it gives way to one that the user has opened meanwhile.
    Offer(Overlay),
    Act(Action),
    /// This action runs once pending work is done, and before any key that was typed ahead.
    Queue(Action),
    DropTypedAhead,
    /// Without a step, the run opens at its first match or at the start of the exchange.
    Open(RunIndex, Option<StepNumber>),
    /// Starts to walk through disagreements.
    Review(Review),
    List(ListChange),
    ChangeView(ViewSettings),
    /// An undo of these answers returns to the step.
    Save(RunIndex, StepNumber, Vec<Edit>),
    Tag(Tagging),
    /// These runs are on the screen, with whatever verdicts they show.
    Seen(Vec<RunIndex>),
    /// The text is put together in the background, and then handed to the outlet.
    Gather(Outlet, TextSource),
    Hand(Outlet, String),
    Announce(Change),
}

#[derive(Clone)]
pub struct Tagging {
    pub runs: Vec<RunIndex>,
    pub tag: String,
    pub is_added: bool,
}

/// Every screen hears of each change to the context, whether it is shown or not.
pub enum Change {
    Snapshot,
    /// What the user may see is changing, so whatever was worked out before must not be shown.
    View,
    Work,
    Query,
    /// Figures are now limited to the search, or no longer are.
    FigureScope,
    /// The list has new rows, which the user may have asked for. Its cursor may be on the same run.
    Listed {
        was_awaited: bool,
        kept_run: bool,
    },
    /// The user has gone to a screen without opening another run.
    Navigated,
    Opened {
        run: RunIndex,
        step: Option<StepNumber>,
        from: ScreenId,
    },
    /// The steps of the run in view have arrived. They may be the same run's, if that has grown.
    RunLoaded {
        is_same_run: bool,
    },
    /// These fields of the user's label are on disk.
    Saved(RunIndex, Vec<String>),
}

/// An update collects its effects here. A view is not given one, so it can start nothing.
pub struct Effects {
    pub background: Background,
    effects: Vec<Effect>,
}

impl Effects {
    pub fn new(background: Background) -> Self {
        Self { background, effects: Vec::new() }
    }

    pub fn push(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn take(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn say(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.push(Effect::Notice(Some(span(tone, text::one_line(text.as_ref(), 400)))));
    }

    /// Says quietly why nothing happened, or what to do instead.
    pub fn hint(&mut self, text: impl AsRef<str>) {
        self.say(Tone::Muted, text);
    }

    pub fn warn(&mut self, text: impl AsRef<str>) {
        self.say(Tone::Warning, text);
    }

    pub fn act(&mut self, action: Action) {
        self.push(Effect::Act(action));
    }

    pub fn list(&mut self, change: ListChange) {
        self.push(Effect::List(change));
    }

    pub fn show(&mut self, overlay: impl Into<Overlay>) {
        self.push(Effect::Show(overlay.into()));
    }

    pub fn open(&mut self, run: RunIndex, step: Option<StepNumber>) {
        self.push(Effect::Open(run, step));
    }

    pub fn reply<T: Send + 'static>(&mut self, request: &mut Request<Result<T>>) -> Option<T> {
        self.or_report(request.take()?)
    }

    pub fn or_report<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.say(Tone::Bad, format!("{error:#}"))).ok()
    }
}
