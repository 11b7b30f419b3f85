//! Hands text or an image to other programs. No shell is involved, and text arrives with its control
//! codes already made visible.

use std::io::Write;
use std::process::Command;

use anyhow::{Context, Result};
use crossterm::clipboard::CopyToClipboard;

use super::messages::Outlet;
use super::terminal::Terminal;
use super::workers;

pub fn hand(outlet: Outlet, text: &str, terminal: &mut Terminal) -> Result<()> {
    match outlet {
        Outlet::Clipboard => {
            Ok(crossterm::execute!(std::io::stdout(), CopyToClipboard::to_clipboard_from(text))?)
        }
        Outlet::Viewer => open::that_detached(text).with_context(|| format!("no image viewer opened {text}")),
        Outlet::Pager => show(&["PAGER"], "less", text, terminal),
        Outlet::Editor => show(&["VISUAL", "EDITOR"], "vi", text, terminal),
    }
}

fn show(variables: &[&str], usual: &str, text: &str, terminal: &mut Terminal) -> Result<()> {
    let named =
        variables.iter().filter_map(|name| std::env::var(name).ok()).find(|line| !line.trim().is_empty());
    let words = shell_words::split(named.as_deref().unwrap_or(usual))?;
    let (program, arguments) = words.split_first().context("the command is empty")?;
    let mut copy = tempfile::Builder::new().prefix("stepsight-").suffix(".txt").tempfile()?;
    // An editor would obey a mode line in the first or last lines.
    write!(copy, "A copy; changes are not kept.\n\n\n\n\n\n{text}\n\n\n\n\n\n")?;
    let ran = workers::lend_keyboard(|| {
        terminal.lend(|| Command::new(program).args(arguments).arg(copy.path()).status())
    })?;
    ran.map(drop).with_context(|| format!("cannot run {program}; set {}", variables.join(" or ")))
}
