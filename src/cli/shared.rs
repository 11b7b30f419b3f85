//! Holds the options that every command has, and opens the workspace that they name.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::output::{self, Output};
use crate::config::UserSettings;
use crate::error::Error;
use crate::model::RunIndex;
use crate::search::Hit;
use crate::workspace::{Folder, Workspace};

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Shared {
    /// The workspace; made by a command that brings runs in [default: the nearest .stepsight/, else your own]
    #[arg(long, global = true, value_name = "DIR", env = "STEPSIGHT_WORKSPACE", hide_env_values = true)]
    workspace: Option<std::ffi::OsString>,
    /// Print JSON for programs
    #[arg(long, global = true)]
    pub json: bool,
    /// The rater's name [default: the configured name, else your login name]
    #[arg(long = "as", global = true, value_name = "NAME")]
    pub rater: Option<String>,
    /// dark, light, high-contrast, colour-blind, one of your own, or a .toml file
    #[arg(long, global = true, value_name = "NAME", env = "STEPSIGHT_THEME", hide_env_values = true)]
    pub theme: Option<String>,
    #[arg(skip)]
    pub may_make_workspace: bool,
}

impl Shared {
    /// An empty `STEPSIGHT_WORKSPACE` counts as unset.
    pub fn named_workspace(&self) -> Option<&std::path::Path> {
        self.workspace.as_ref().filter(|path| !path.is_empty()).map(std::path::Path::new)
    }

    pub fn has_workspace_flag(&self) -> bool {
        std::env::var_os("STEPSIGHT_WORKSPACE") != self.workspace
            || std::env::args_os().any(|word| word.to_string_lossy().starts_with("--workspace"))
    }

    /// Fails if a named workspace does not exist, so that a mistyped name does not pass for an empty study.
    pub fn workspace_path(&self) -> Result<PathBuf> {
        let path = Folder::locate(self.named_workspace())?;
        anyhow::ensure!(
            self.may_make_workspace || self.named_workspace().is_none() || Folder::exists(&path),
            Error::not_found(
                format!("there is no workspace in {}", path.display()),
                "check the name, or make one with `stepsight import` or `stepsight init`"
            )
        );
        Ok(path)
    }

    pub fn folder(&self) -> Result<Folder> {
        Folder::open(&self.workspace_path()?)
    }

    pub fn open(&self) -> Result<Workspace> {
        let workspace = Workspace::open(self.folder()?)?;
        output::list("warning", workspace.damage());
        Ok(workspace)
    }

    /// Opens the workspace for a job on one run, and finds that run. The study may lack the others.
    pub fn open_for_run(&self, typed: &str) -> Result<(Workspace, RunIndex)> {
        let workspace = Workspace::open_for_run(self.folder()?, typed)?;
        output::list("warning", workspace.damage());
        workspace.study().find_run(typed).map(|index| (workspace, index))
    }

    /// Prints a result as JSON if that was asked for, and else as `text` does.
    pub fn print(
        &self,
        json: &impl Serialize,
        text: impl FnOnce(&mut Output) -> Result<()>,
    ) -> Result<Outcome> {
        self.print_each([json], text)
    }

    /// As `print`, for a list. JSON gets one line for each item.
    pub fn print_each(
        &self,
        json: impl IntoIterator<Item = impl Serialize>,
        text: impl FnOnce(&mut Output) -> Result<()>,
    ) -> Result<Outcome> {
        Output::with(|output| {
            if self.json { json.into_iter().try_for_each(|item| output.json(&item)) } else { text(output) }
        })?;
        Ok(Outcome::Done)
    }

    pub fn me(&self) -> Result<String> {
        self.rater
            .as_ref()
            .map_or_else(|| Ok(UserSettings::read()?.rater()), |name| Ok(name.trim().to_owned()))
    }

    /// The runs that a query finds, or else all runs, in the study's order.
    pub fn select_indexes(&self, workspace: &mut Workspace, query: Option<&str>) -> Result<Vec<RunIndex>> {
        let mut indexes: Vec<RunIndex> =
            self.select(workspace, query.unwrap_or_default())?.iter().map(|hit| hit.run).collect();
        indexes.sort_unstable();
        Ok(indexes)
    }

    pub fn select(&self, workspace: &mut Workspace, query: &str) -> Result<Vec<Hit>> {
        let query = &with_versions(workspace, query);
        let parsed = crate::search::parse(query, workspace.study(), workspace.spelling(&self.me()?))?;
        let hits = workspace.search(&parsed, &workspace.study().runs_from(&[]))?;
        if hits.is_empty()
            && let Some(advice) = crate::search::advice(query, workspace.study())
        {
            output::tell(format_args!("hint: {advice}"));
        }
        Ok(hits)
    }
}

/// How a command ended, short of a fatal error.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Done,
    SomeInputUnreadable,
    GateFailed,
}

impl Outcome {
    pub fn given<T>(problems: &[T]) -> Self {
        if problems.is_empty() { Self::Done } else { Self::SomeInputUnreadable }
    }
}

/// Spells out `NAME@latest`, and says where a bare name means an earlier version of a judge.
pub fn with_versions(workspace: &Workspace, typed: &str) -> String {
    let (spelled, notes) = crate::grading::with_versions(workspace, typed);
    notes.iter().for_each(|note| output::tell(format_args!("note: {note}")));
    spelled
}

/// Reads `NAME=VALUE` for clap.
pub fn pair(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    pair.map(|(name, value)| (name.trim().to_owned(), value.to_owned()))
        .ok_or_else(|| "write it as NAME=VALUE".to_owned())
}
