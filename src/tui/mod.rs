//! The interface. Its thread only decides and draws: `update` turns events into a new state and
//! effects, `workers` carry the effects out, and `view` paints the state.

mod actions;
mod keys;
mod messages;
mod outlets;
mod palette;
mod position;
mod state;
mod terminal;
mod update;
mod view;
mod workers;

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::config::{Theme, Tone};
use crate::model::{Problem, RaterKind};
use crate::workspace::Workspace;
pub use keys::rebind;
pub use messages::Work;
use messages::{Effect, Event, Lens};
use position::Position;
use state::State;
use terminal::Terminal;
use workers::Workers;

/// How long a flood of events may hold back a frame.
const FRAME: Duration = Duration::from_millis(12);

pub struct Start {
    pub workspace: Workspace,
    /// To be imported, and then the only sources in view.
    pub paths: Vec<PathBuf>,
    /// With none, the work last done is resumed.
    pub work: Option<Work>,
    pub me: String,
    /// Whether `me` names a person, and is not just a login that many share.
    pub is_named: bool,
    /// A theme named for this start, which beats the one last chosen.
    pub named_theme: Option<Theme>,
    pub default_theme: Theme,
}

/// Runs until the user quits, and returns the input that could not be read.
pub fn run(
    Start { mut workspace, paths, work, me, is_named, named_theme, default_theme }: Start,
) -> Result<Vec<Problem>> {
    let position = Position::read(&workspace, &me, paths, work);
    if !workspace.is_read() && !position.lies_in_first_runs(&workspace) {
        workspace.refresh()?;
        workspace.check_author(&me, RaterKind::Human)?;
    }
    let chosen_theme = || Theme::load(position.theme.as_deref()?).ok();
    let theme = named_theme.or_else(chosen_theme).unwrap_or(default_theme);
    let lens = Lens { user: me.clone(), is_named, ..position.lens() };
    let sight = lens.look(&mut workspace, &mut crate::labels::Blinder::default());
    let mut state = State::new(workspace.folder(), theme, lens.clone(), sight);
    state.resume(position);
    keys::overruled(&workspace.study().scheme).into_iter().for_each(|clash| state.say(Tone::Warning, clash));

    let (sender, events) = mpsc::channel();
    let mut terminal = Terminal::enter()?;
    let workers = Workers::start(workspace, lens, &sender)?;
    let outcome = serve(&mut state, &mut terminal, &workers, &events);
    workers.finish();
    let problems = std::mem::take(&mut state.import.problems);
    // The process is about to end, and freeing a large study takes long.
    std::mem::forget(state);
    outcome.map(|()| problems)
}

fn serve(
    state: &mut State,
    terminal: &mut Terminal,
    workers: &Workers,
    events: &Receiver<Event>,
) -> Result<()> {
    loop {
        // Drawing finds out what text and pictures the panes need, so it asks for work too.
        for is_drawn in [false, true] {
            if is_drawn {
                terminal.draw(|frame| view::draw(frame, state))?;
            }
            for effect in state.take_effects() {
                match effect {
                    Effect::Work(job) => workers.send(job),
                    Effect::Suspend => terminal.suspend()?,
                    Effect::Redraw => terminal.take_again()?,
                    Effect::Hand(outlet, text) => outlets::hand(outlet, &text, terminal)
                        .unwrap_or_else(|error| state.update(Event::Trouble(error))),
                    Effect::Quit => return Ok(()),
                    Effect::Fail(error) => return Err(error),
                }
            }
        }
        state.update(events.recv()?);
        let start = Instant::now();
        while let Some(event) = (start.elapsed() < FRAME).then(|| events.try_recv().ok()).flatten() {
            state.update(event);
        }
    }
}
