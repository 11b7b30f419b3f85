//! Shares what the commands with `--watch` have in common: stopping at Ctrl-C, and resting between passes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::shared::Shared;
use crate::ingest::is_pipe;
use crate::search::{self, Hit};
use crate::workspace::Workspace;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

pub fn check_paths(paths: &[std::path::PathBuf]) -> Result<()> {
    ensure!(!paths.iter().any(|path| is_pipe(path)), "--watch follows files and folders, not standard input");
    Ok(())
}

/// As `Shared::select`, but without its notes and hints, which have been given once.
pub fn select_again(workspace: &mut Workspace, query: &str, shared: &Shared) -> Result<Vec<Hit>> {
    let (query, _) = crate::grading::with_versions(workspace, query);
    let parsed = search::parse(&query, workspace.study(), workspace.spelling(&shared.me()?))?;
    workspace.search(&parsed, &workspace.study().runs_from(&[]))
}

/// The first signal sets the flag, so that the work under way can end. A second does not wait for that.
pub fn stop_at_signal(is_stopped: &Arc<AtomicBool>) -> Result<()> {
    #[cfg(unix)]
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(is_stopped))?;
        signal_hook::flag::register(signal, Arc::clone(is_stopped))?;
    }
    #[cfg(not(unix))]
    let _ = is_stopped;
    Ok(())
}

/// Sleeps, and returns whether to go on.
pub fn rest(time: Duration, is_stopped: &AtomicBool) -> bool {
    let end = Instant::now() + time;
    while Instant::now() < end && !is_stopped.load(Ordering::Relaxed) {
        std::thread::sleep(SIGNAL_INTERVAL);
    }
    !is_stopped.load(Ordering::Relaxed)
}
