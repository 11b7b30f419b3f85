//! Prints all output, so that trace text never reaches a terminal as control codes.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use anyhow::Result;
use serde::Serialize;

use crate::model::Problem;
use crate::report::sheet::{Cell, Sheet};
use crate::report::{Block, lay_out, plain};
use crate::text;

/// How many problems of one kind are listed. More would bury the summary, and `--json` has them all.
pub const LISTED: usize = 25;

pub struct Output(BufWriter<StdoutLock<'static>>);

impl Output {
    /// Runs `print`, and reports a failure to write even if it only shows at the end.
    pub fn with(print: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut output = Self(BufWriter::new(io::stdout().lock()));
        print(&mut output)?;
        Ok(output.0.flush()?)
    }

    pub fn line(&mut self, line: impl Display) -> Result<()> {
        Ok(writeln!(self.0, "{}", text::visible(&line.to_string()).trim_end())?)
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        Ok(writeln!(self.0, "{}", text::escape_json_controls(&serde_json::to_string(value)?))?)
    }

    /// Writes data unchanged to a file or a pipe. On a terminal, control codes are still made visible.
    pub fn exact(&mut self, data: &str) -> Result<()> {
        if io::stdout().is_terminal() { self.line(data) } else { Ok(self.0.write_all(data.as_bytes())?) }
    }

    pub fn blocks(&mut self, blocks: &[Block]) -> Result<()> {
        let rows = lay_out(blocks, terminal_width().unwrap_or(usize::MAX), &|_| Vec::new());
        rows.iter().try_for_each(|row| self.line(plain(row)))
    }

    /// Lines up columns, and cuts each row to `width` if there is one.
    pub fn table(
        &mut self,
        header: &[&str],
        rows: impl IntoIterator<Item = Vec<String>>,
        width: Option<usize>,
    ) -> Result<()> {
        let rows = rows.into_iter().map(|row| row.into_iter().map(Cell::Text).collect());
        let lines = Sheet::new("", header.iter().copied()).with(rows, []).lines();
        lines.iter().try_for_each(|line| {
            self.line(text::truncate(plain(line).trim_end(), width.unwrap_or(usize::MAX)))
        })
    }
}

pub fn terminal_width() -> Option<usize> {
    let columns = io::stdout().is_terminal().then(crossterm::terminal::size)?.ok()?.0;
    Some(usize::from(columns)).filter(|columns| *columns >= 20)
}

/// A message on stderr. If that is closed, there is nobody left to tell.
pub fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", text::visible(&message.to_string()));
}

pub fn list(kind: &str, problems: &[Problem]) {
    problems.iter().take(LISTED).for_each(|problem| tell(format_args!("{kind}: {problem}")));
    if problems.len() > LISTED {
        tell(format_args!("{kind}: and {} more, which --json lists", problems.len() - LISTED));
    }
}

/// Asks a yes/no question. Without a terminal, the answer is no.
pub fn confirms(question: &str) -> Result<bool> {
    let mut answer = String::new();
    if io::stdin().is_terminal() {
        tell(format_args!("{question} [y/N]"));
        io::stdin().read_line(&mut answer)?;
    }
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}
