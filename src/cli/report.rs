//! Runs `stepsight report`, which writes the study as one file.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use serde::Serialize;

use super::figures::{Comparing, Selection};
use super::shared::{Outcome, Shared};
use crate::error::Error;
use crate::export::{Product, check_target};
use crate::report::{html, study::Contents};

#[derive(Args)]
#[command(after_help = "Example:\n  stepsight report --to study.html --by model,category --blind")]
pub struct Report {
    /// The file to write: .html, or .md for Markdown without charts
    #[arg(long, value_name = "FILE")]
    to: PathBuf,
    /// The rater taken as the truth [default: consensus]
    #[arg(long, value_name = "RATER")]
    reference: Option<String>,
    /// Only these fields [default: every field that has answers]
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    field: Vec<String>,
    /// The keys of the rates; two make a heat map
    #[arg(long, value_name = "KEY", value_delimiter = ',', default_value = "model")]
    by: Vec<String>,
    /// How many disagreements to show. Each quotes its run; with 0 the report holds no trace text
    #[arg(long, value_name = "N", default_value_t = 50)]
    disagreements: usize,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    comparing: Comparing,
}

#[derive(Serialize)]
struct Written<'a> {
    path: &'a str,
    runs: usize,
}

impl Report {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let is_html = match self.to.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("html" | "htm") => true,
            Some("md" | "markdown") => false,
            _ => bail!("{}: a report's name ends in .html or .md", self.to.display()),
        };
        let mut selected = self.selection.open(shared)?;
        let reference = selected.reference(self.reference.as_deref())?;
        self.comparing.apply(&mut selected.method);
        let (whole, grouped) = (selected.analysis(&[])?, selected.analysis(&self.by)?);
        let study = whole.study;
        let mut fields =
            self.field.iter().map(|name| study.scheme.find_field(name)).collect::<Result<Vec<_>>>()?;
        if let Some(field) = fields.iter().find(|field| !field.is_measurable()) {
            let message = format!("`{}` is free text, so there is nothing to measure", field.name);
            bail!(Error::usage(message, "leave it out of --field"));
        }
        if fields.is_empty() {
            fields = study.shared_fields(&[]);
        }
        let contents = Contents {
            workspace: &selected.workspace,
            whole: &whole,
            grouped: &grouped,
            reference: &reference,
            fields,
            most_cases: self.disagreements,
            scope: &selected.scope,
            command: &command_line(),
        };
        check_target(selected.workspace.study(), &self.to, Product::Report)?;
        let document = contents.document()?;
        let written =
            std::fs::write(&self.to, if is_html { html::page(&document) } else { document.markdown() });
        written.with_context(|| format!("cannot write {}", self.to.display()))?;
        let path = &self.to.to_string_lossy();
        shared.print(&Written { path, runs: whole.indexes.len() }, |output| {
            output.line(format_args!("Wrote {path}. {}.", selected.scope))
        })
    }
}

/// This process's arguments, quoted for a shell.
fn command_line() -> String {
    let arguments = std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    format!("stepsight {}", shell_words::join(arguments))
}
