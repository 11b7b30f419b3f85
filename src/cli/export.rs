//! Runs `stepsight export`, which writes out runs with their ids and labels.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::output::{self, Output};
use super::shared::{Outcome, Shared};
use crate::error::Error;
use crate::export::Product;
use crate::model::{Problem, RunId};
use crate::store::{empty_draft, write_whole};
use crate::{export, text};
use serde_json::Value;

#[derive(Args)]
pub struct Export {
    #[arg(long, value_enum, value_name = "FORMAT")]
    output: Form,
    /// A folder for atif, or a .json file if there is one run; a file for jsonl, or - to print it
    #[arg(long, value_name = "PATH")]
    to: PathBuf,
    /// Only the runs that match
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    /// Replace files that no export wrote, without asking
    #[arg(long)]
    yes: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Form {
    /// A trajectory for each run, as Harbor reads them
    Atif,
    /// A line for each run, for pandas and DuckDB
    Jsonl,
}

type Written<'a> = &'a mut dyn Iterator<Item = (RunId, Value)>;

#[derive(Serialize)]
struct Exported<'a> {
    runs: usize,
    to: &'a str,
    problems: &'a [Problem],
}

impl Export {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        let hits = shared.select(&mut workspace, self.query.as_deref().unwrap_or_default())?;
        let chosen: Vec<_> = hits.iter().map(|hit| &workspace.study().runs[hit.run]).collect();
        let is_printed = self.to == Path::new("-");
        if !is_printed {
            let documents = chosen.iter().filter(|_| self.output == Form::Atif);
            let documents = documents.map(|run| document_in(&self.to, run.summary.id));
            let targets = Vec::from_iter(documents.chain([self.to.clone()]));
            self.ask_to_replace(&export::check_targets(workspace.study(), &targets, Product::Export)?)?;
        }
        let (mut problems, hunted) = (Vec::new(), export::Hunted::of(workspace.study()));
        let convert = if self.output == Form::Atif { export::atif_document } else { export::line };
        let mut written = chosen.iter().filter_map(|rated| {
            let id = rated.summary.id;
            let unreadable = |error| {
                let message = format!("run {id} was left out: {error:#}");
                problems.push(Problem::new(&workspace.folder().path, None, message))
            };
            Some((id, convert(&workspace.runs().load(id).map_err(unreadable).ok()?, &hunted.labels(rated))))
        });
        if is_printed {
            Output::with(|output| written.try_for_each(|(_, run)| output.json(&run)))?;
        } else {
            let saved = match self.output {
                Form::Atif => write_documents(&self.to, chosen.len(), &mut written),
                Form::Jsonl => write_lines(&self.to, &mut written),
            };
            saved.with_context(|| format!("cannot write {}", self.to.display()))?;
        }
        output::list("error", &problems);
        let runs = chosen.len() - problems.len();
        if !is_printed {
            let to = &self.to.to_string_lossy();
            shared.print(&Exported { runs, to, problems: &problems }, |output| {
                output.line(format_args!("{} written to {to}", text::count(runs, "run")))
            })?;
        }
        Ok(Outcome::given(&problems))
    }

    fn ask_to_replace(&self, foreign: &[PathBuf]) -> Result<()> {
        let what = match foreign {
            [] => return Ok(()),
            [only] => only.display().to_string(),
            [first, rest @ ..] => {
                format!("{} and {}", first.display(), text::count(rest.len(), "other file"))
            }
        };
        ensure!(
            self.yes || output::confirms(&format!("No export wrote {what}. Write over it?"))?,
            Error::refused(
                format!("nothing was written; this would replace {what}, which no export wrote"),
                "choose another path, or add --yes"
            )
        );
        Ok(())
    }
}

fn document_in(folder: &Path, run: RunId) -> PathBuf {
    folder.join(format!("{run}.json"))
}

fn write_documents(to: &Path, runs: usize, written: Written<'_>) -> Result<()> {
    let is_one_file =
        to.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) && !to.is_dir();
    ensure!(
        !is_one_file || runs == 1,
        Error::usage(format!("an ATIF file holds one run, and {runs} are selected"), "name a folder")
    );
    if !is_one_file {
        fs::create_dir_all(to)?;
    }
    for (id, document) in written {
        let path = if is_one_file { to.into() } else { document_in(to, id) };
        write_whole(&path, format!("{document:#}\n").as_bytes())?;
    }
    Ok(())
}

/// Writes to a draft first, so that an existing file stays until the new one is complete.
fn write_lines(to: &Path, written: Written<'_>) -> Result<()> {
    ensure!(!to.is_dir(), Error::usage("it is a folder", "name a file, such as runs.jsonl"));
    let is_packed = to
        .extension()
        .is_some_and(|ending| ["gz", "zst", "zip"].iter().any(|packed| ending.eq_ignore_ascii_case(packed)));
    ensure!(!is_packed, Error::usage("the export is not compressed", "pipe `--to -` into gzip or zstd"));
    let to = std::path::absolute(to)?;
    let mut fill = |file: &fs::File| {
        let mut lines = BufWriter::new(file);
        for (_, run) in &mut *written {
            writeln!(lines, "{}", text::escape_json_controls(&run.to_string()))?;
        }
        lines.flush()
    };
    // A pipe or a device cannot be replaced.
    if to.exists() && !to.is_file() {
        return Ok(fill(&fs::OpenOptions::new().write(true).open(&to)?)?);
    }
    let draft = empty_draft(&to)?;
    fill(draft.as_file())?;
    draft.persist(&to)?;
    Ok(())
}
