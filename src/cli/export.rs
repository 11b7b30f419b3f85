//! Runs `stepsight export`, which writes out runs with their ids and labels, whole or as one table.

use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::output::{self, Output};
use super::shared::{Outcome, Shared};
use crate::analysis::{Analysis, Method, Request};
use crate::error::Error;
use crate::export::{FieldWeights, Product};
use crate::model::{Problem, RunId, RunIndex};
use crate::store::{empty_draft, write_whole};
use crate::workspace::{Runs, Workspace};
use crate::{export, text};
use serde_json::Value;

#[derive(Args)]
pub struct Export {
    #[arg(long, value_enum, value_name = "FORMAT")]
    output: Form,
    /// A folder for atif, or a .json file if there is one run; otherwise a file, or - to print it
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
    /// A line for each run, with all its steps
    Jsonl,
    /// A row for each run, with every answer, the consensus and its weight
    Csv,
    /// The same table, with a type for each column
    Parquet,
}

type Written<'a> = &'a mut dyn Iterator<Item = (RunId, Value)>;
type Fill<'a> = &'a mut dyn FnMut(&mut (dyn Write + Send)) -> Result<()>;

#[derive(Serialize)]
struct Exported<'a> {
    runs: usize,
    to: &'a str,
    problems: &'a [Problem],
}

impl Export {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        ensure!(
            !(self.is_printed() && self.output == Form::Parquet && io::stdout().is_terminal()),
            Error::usage("Parquet is not text, so it cannot be printed", "name a file, such as runs.parquet")
        );
        let mut workspace = shared.open()?;
        let hits = shared.select(&mut workspace, self.query.as_deref().unwrap_or_default())?;
        let chosen: Vec<RunIndex> = hits.iter().map(|hit| hit.run).collect();
        if !self.is_printed() {
            let study = workspace.study();
            let documents = chosen.iter().filter(|_| self.output == Form::Atif);
            let documents = documents.map(|run| document_in(&self.to, study.runs[*run].summary.id));
            let targets = Vec::from_iter(documents.chain([self.to.clone()]));
            self.ask_to_replace(&export::check_targets(study, &targets, Product::Export)?)?;
        }
        let problems = match self.output {
            Form::Atif | Form::Jsonl => self.write_runs(&workspace, &chosen)?,
            Form::Csv | Form::Parquet => {
                self.write_table(&workspace, &chosen, shared).map(|()| Vec::new())?
            }
        };
        output::list("error", &problems);
        let runs = chosen.len() - problems.len();
        if !self.is_printed() {
            let to = &self.to.to_string_lossy();
            shared.print(&Exported { runs, to, problems: &problems }, |output| {
                output.line(format_args!("{} written to {to}", text::count(runs, "run")))
            })?;
        }
        Ok(Outcome::given(&problems))
    }

    fn is_printed(&self) -> bool {
        self.to == Path::new("-")
    }

    /// Returns a problem for each run that could not be read.
    fn write_runs(&self, workspace: &Workspace, chosen: &[RunIndex]) -> Result<Vec<Problem>> {
        let (mut problems, hunted) = (Vec::new(), export::Hunted::of(workspace.study()));
        let convert = if self.output == Form::Atif { export::atif_document } else { export::line };
        let mut written = chosen.iter().filter_map(|index| {
            let rated = &workspace.study().runs[*index];
            let id = rated.summary.id;
            let unreadable = |error| {
                let message = format!("run {id} was left out: {error:#}");
                problems.push(Problem::new(&workspace.folder().path, None, message))
            };
            Some((id, convert(&workspace.runs().load(id).map_err(unreadable).ok()?, &hunted.labels(rated))))
        });
        if self.is_printed() {
            Output::with(|output| written.try_for_each(|(_, run)| output.json(&run)))?;
        } else if self.output == Form::Atif {
            let saved = write_documents(&self.to, chosen.len(), &mut written);
            saved.with_context(|| format!("cannot write {}", self.to.display()))?;
        } else {
            write_file(&self.to, &mut |out| {
                let line = |(_, run): (_, Value)| text::escape_json_controls(&run.to_string()).to_string();
                Ok(written.by_ref().map(line).try_for_each(|line| writeln!(out, "{line}"))?)
            })?;
        }
        Ok(problems)
    }

    fn write_table(&self, workspace: &Workspace, chosen: &[RunIndex], shared: &Shared) -> Result<()> {
        let weights = label_weights(workspace, self.query.as_deref().unwrap_or_default(), shared)?;
        let (study, masker) = (workspace.study(), workspace.table_masker(chosen)?);
        let runs = chosen.iter().map(|run| &*study.runs[*run]).collect();
        let table = export::flat_table(study, runs, &weights, &masker);
        match (self.output, self.is_printed()) {
            (Form::Parquet, false) => write_file(&self.to, &mut |out| export::write_parquet(&table, out)),
            (Form::Parquet, true) => export::write_parquet(&table, &mut io::stdout()),
            (_, false) => write_file(&self.to, &mut |out| export::write_csv(&table, true, out)),
            (_, true) => {
                let mut bytes = Vec::new();
                export::write_csv(&table, false, &mut bytes)?;
                Output::with(|output| output.exact(&String::from_utf8(bytes)?))
            }
        }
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

/// The weights that `rates` gives the consensus with this query.
fn label_weights(workspace: &Workspace, words: &str, shared: &Shared) -> Result<Vec<FieldWeights>> {
    let study = workspace.study();
    let (words, _) = crate::grading::with_versions(workspace, words);
    let query = crate::search::parse(&words, study, workspace.spelling(&shared.me()?))?;
    let (indexes, method) = (&study.runs_from(&[]), Method::default());
    let request = Request { study, indexes, query: &query, words: &words, by: &[], share: None, method };
    Ok(Analysis::new(request, &mut Runs::open(workspace.folder())?)?.consensus_weights())
}

fn write_file(to: &Path, fill: Fill<'_>) -> Result<()> {
    replace_file(to, fill).with_context(|| format!("cannot write {}", to.display()))
}

/// Writes to a draft first, so that an existing file stays until the new one is complete.
fn replace_file(to: &Path, fill: Fill<'_>) -> Result<()> {
    ensure!(!to.is_dir(), Error::usage("it is a folder", "name a file in it"));
    let is_packed = to
        .extension()
        .is_some_and(|ending| ["gz", "zst", "zip"].iter().any(|packed| ending.eq_ignore_ascii_case(packed)));
    ensure!(!is_packed, Error::usage("the export is not compressed", "pipe `--to -` into gzip or zstd"));
    let to = std::path::absolute(to)?;
    let mut write = |file: &fs::File| {
        let mut out = BufWriter::new(file);
        fill(&mut out)?;
        Ok(out.flush()?)
    };
    // A pipe or a device cannot be replaced.
    if to.exists() && !to.is_file() {
        return write(&fs::OpenOptions::new().write(true).open(&to)?);
    }
    let draft = empty_draft(&to)?;
    write(draft.as_file())?;
    draft.persist(&to)?;
    Ok(())
}
