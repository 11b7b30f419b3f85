//! Hands text or an image to other programs.
//!
//! No shell is involved, and text arrives with its control codes already made visible.

use std::io::{Write, stdout};
use std::path::Path;
use std::process::Command;

use anyhow::Context as _;
use crossterm::clipboard::CopyToClipboard;

use super::prelude::*;
use super::terminal::Terminal;
use super::workers;

/// Terminals drop a longer OSC 52 sequence without a word.
const CLIPBOARD_BYTES: usize = 500_000;

/// The variables that may name a program, and the program to use without them.
type Program = (&'static [&'static str], &'static str);
const PAGER: Program = (&["PAGER"], "less");
const EDITOR: Program = (&["VISUAL", "EDITOR"], "vi");

#[derive(Default)]
pub struct Outlets {
    gathering: Request<(Outlet, String)>,
}

impl Outlets {
    pub fn gather(&mut self, outlet: Outlet, source: TextSource, out: &Effects) {
        self.gathering.start(&out.background, move |runs, _| {
            let rows = wrap(&source(runs).0, usize::MAX);
            (outlet, rows.iter().map(|row| plain(row) + "\n").collect())
        });
    }

    pub fn refresh(&mut self, out: &mut Effects) {
        let Some((outlet, text)) = self.gathering.take() else { return };
        if outlet == Outlet::Clipboard {
            if text.len() > CLIPBOARD_BYTES {
                return out.warn("This is too long for the clipboard; P opens it in the pager.");
            }
            let lines = text::count(text.lines().count(), "line");
            out.say(Tone::Text, format!("Sent {lines} to the terminal's clipboard."));
        }
        out.push(Effect::Hand(outlet, text));
    }
}

pub fn hand(outlet: Outlet, text: &str, terminal: &mut Terminal) -> Result<()> {
    match outlet {
        Outlet::Clipboard => Ok(crossterm::execute!(stdout(), CopyToClipboard::to_clipboard_from(text))?),
        Outlet::Viewer => open::that_detached(text).with_context(|| format!("no image viewer opened {text}")),
        Outlet::Pager => show(PAGER, text, terminal),
        Outlet::Editor => show(EDITOR, text, terminal),
        Outlet::File => run(EDITOR, Path::new(text), terminal),
    }
}

fn show(program: Program, text: &str, terminal: &mut Terminal) -> Result<()> {
    let mut copy = tempfile::Builder::new().prefix("stepsight-").suffix(".txt").tempfile()?;
    // An editor would obey a mode line in the first or last lines.
    write!(copy, "A copy; changes are not kept.\n\n\n\n\n\n{text}\n\n\n\n\n\n")?;
    run(program, copy.path(), terminal)
}

fn run((variables, usual): Program, file: &Path, terminal: &mut Terminal) -> Result<()> {
    let named = variables.iter().flat_map(std::env::var).find(|line| !line.trim().is_empty());
    let words = shell_words::split(named.as_deref().unwrap_or(usual))?;
    let (program, arguments) = words.split_first().context("the command is empty")?;
    let ran = workers::lend_keyboard(|| {
        terminal.lend(|| Command::new(program).args(arguments).arg(file).status())
    })?;
    ran.map(drop).with_context(|| format!("cannot run {program}; set {}", variables.join(" or ")))
}
