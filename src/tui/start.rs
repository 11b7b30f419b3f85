//! Finds where the user left off, starts the workers, and takes over the terminal.

use std::sync::mpsc;

use super::app::App;
use super::position::Position;
use super::prelude::*;
use super::terminal::Terminal;
use super::themes::Themes;
use super::workers::{self, WorkspaceWorker};
use crate::config::Theme;

pub struct Start {
    pub workspace: Workspace,
    /// These are imported, and are then the only sources in view.
    pub paths: Vec<PathBuf>,
    /// With none, the work last done is resumed.
    pub work: Option<Work>,
    pub me: String,
    /// This is false if `me` is only a login that many people share.
    pub is_named: bool,
    /// A theme named for this start beats the one last chosen.
    pub named_theme: Option<Theme>,
    pub default_theme: Theme,
}

/// Runs until the user quits, and returns the input that could not be read.
pub fn run(start: Start) -> Result<Vec<Problem>> {
    let Start { mut workspace, paths, work, me, is_named, named_theme, default_theme } = start;
    let position = Position::read(&workspace, &me, paths, work);
    if !workspace.is_read() && !position.lies_in_first_runs(&workspace) {
        workspace.refresh()?;
        workspace.check_author(&me, RaterKind::Human)?;
    }
    let themes = Themes::new(named_theme, position.theme.clone(), default_theme);
    let settings = ViewSettings { user: me, is_named, ..position.settings() };
    let (sender, events) = mpsc::channel();
    let mut worker = WorkspaceWorker::new(workspace, settings.clone(), sender.clone());
    let session = Session::new(&worker.workspace.folder().clone(), settings, worker.snapshot());

    let mut terminal = Terminal::enter()?;
    workers::listen_for_input(&sender)?;
    let (background, workspace_thread) = Background::start(worker, sender);
    workers::follow_paths(session.opened_paths.clone(), background.clone());
    let mut app = App::new(session, themes, position, background.clone());
    let outcome = app.run(&mut terminal, &events);
    // Answers that are still being saved must reach the disk. An import resumes at the next start.
    background.finish();
    let _ = workspace_thread.join();
    let problems = std::mem::take(&mut app.cx.session.import.problems);
    // The process is about to end, and freeing a large study takes long.
    std::mem::forget(app);
    outcome.map(|()| problems)
}
