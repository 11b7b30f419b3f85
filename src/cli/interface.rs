//! Starts the terminal interface, for `stepsight [PATH…]`, `demo`, `adjudicate` and `queue open`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

use super::shared::{Outcome, Shared};
use super::{import, output};
use crate::config::{Theme, UserSettings};
use crate::error::Error;
use crate::import::{ImportOptions, import_paths};
use crate::ingest::exported::MANIFEST_FILE;
use crate::model::RaterKind;
use crate::s3::{Mirror, is_address};
use crate::text;
use crate::tui::{self, Start, Work};
use crate::workspace::{self, Workspace};

/// The default logins of systems, containers and cloud machines. They do not identify a person.
const SHARED_LOGINS: &str = "admin administrator app azureuser centos coder codespace debian default docker \
    ec2-user guest jovyan jupyter nobody node pi root runner sagemaker-user ubuntu user vagrant vscode";

pub fn open(paths: Vec<PathBuf>, command: &clap::Command, shared: &Shared) -> Result<Outcome> {
    let (addresses, paths): (Vec<PathBuf>, Vec<PathBuf>) =
        paths.into_iter().partition(|path| is_address(path));
    let mut paths: Vec<PathBuf> = paths.iter().map(|path| existing(path, command)).collect::<Result<_>>()?;
    for address in addresses {
        // The import follows the address, and the list shows the runs that come from its copy.
        paths.extend([Mirror::of(&address, &shared.folder()?.path)?.path(), address]);
    }
    if has_terminal(shared) {
        // A published folder may bring a scheme, which must be in place before the interface starts.
        let published: Vec<PathBuf> =
            paths.iter().filter(|path| path.join(MANIFEST_FILE).is_file()).cloned().collect();
        if !published.is_empty() {
            import::import(&mut shared.open()?, &published, &ImportOptions::default(), shared)?;
        }
        let workspace = Workspace::open_in_part(shared.folder()?)?;
        output::list("warning", workspace.damage());
        return start(workspace, paths, None, shared);
    }
    ensure!(
        !paths.is_empty(),
        Error::usage("the interface needs a terminal", "`stepsight --help` lists the commands for scripts")
    );
    import_only(shared.open()?, &paths, shared)
}

pub fn demo(shared: &Shared) -> Result<Outcome> {
    // Invented runs must not land in a real study just because the environment names one.
    let named = if shared.has_workspace_flag() { shared.named_workspace() } else { None };
    let (folder, samples) = workspace::open_demo(named)?;
    let mut workspace = Workspace::open(folder)?;
    if !has_terminal(shared) {
        return import_only(workspace, &samples, shared);
    }
    let summary = import_paths(&mut workspace, &samples, &ImportOptions::default(), &mut |_| {})?;
    output::list("error", &summary.problems);
    start(workspace, Vec::new(), None, shared)
}

pub fn adjudicate(queue: Option<&str>, shared: &Shared) -> Result<Outcome> {
    let workspace = shared.open()?;
    let queue =
        queue.map(|name| workspace.study().find_queue(name)).transpose()?.map(|queue| queue.name.clone());
    work(workspace, Work::Adjudication(queue), shared)
}

pub fn work(workspace: Workspace, work: Work, shared: &Shared) -> Result<Outcome> {
    let hint = "scripts can use `search` (queue:NAME, has:dispute) and `label` (--queue, --adjudicate)";
    ensure!(has_terminal(shared), Error::usage("this needs a terminal", hint));
    start(workspace, Vec::new(), Some(work), shared)
}

fn has_terminal(shared: &Shared) -> bool {
    !shared.json && std::io::stdout().is_terminal() && std::io::stdin().is_terminal()
}

/// Resolves a path. A bare word that names no file is usually a mistyped command, so the error suggests one.
fn existing(path: &Path, command: &clap::Command) -> Result<PathBuf> {
    path.canonicalize().map_err(|error| {
        let hint =
            text::suggestion(&path.to_string_lossy(), command.get_subcommands().map(clap::Command::get_name));
        let is_word = path.components().count() == 1 && path.extension().is_none();
        let hint = if is_word { format!("; if you meant a command, {hint}") } else { String::new() };
        anyhow!("{}: {error}{hint}", path.display())
    })
}

fn import_only(mut workspace: Workspace, paths: &[PathBuf], shared: &Shared) -> Result<Outcome> {
    let outcome = import::import(&mut workspace, paths, &ImportOptions::default(), shared)?;
    if !shared.json {
        output::tell("The interface needs a terminal, so the runs were only imported.");
    }
    Ok(outcome)
}

fn start(workspace: Workspace, paths: Vec<PathBuf>, work: Option<Work>, shared: &Shared) -> Result<Outcome> {
    let me = shared.me()?;
    workspace.check_author(&me, RaterKind::Human)?;
    let named_theme = shared.theme.as_deref().filter(|name| !name.is_empty()).map(Theme::load).transpose()?;
    let settings = UserSettings::read()?;
    tui::rebind(&settings)?;
    let default_theme = match &settings.theme {
        Some(name) => {
            Theme::load(name.get_ref()).map_err(|error| UserSettings::fault(name, &format!("{error:#}")))?
        }
        None => Theme::load("dark")?,
    };
    let is_shared_login = SHARED_LOGINS.split(' ').any(|login| login == me.to_lowercase());
    let is_named = shared.rater.is_some() || settings.name.is_some() || !is_shared_login;
    let problems = tui::run(Start { workspace, paths, work, me, is_named, named_theme, default_theme })?;
    output::list("error", &problems);
    Ok(Outcome::given(&problems))
}
