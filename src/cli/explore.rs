//! Runs `facets`, `contrast`, `tag` and `saved`, the commands that work on a query's results.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::output::{tell, terminal_width};
use super::shared::{Outcome, Shared};
use crate::error::Error;
use crate::model::RunIndex;
use crate::workspace::Workspace;
use crate::{discover, text};

#[derive(Args)]
pub struct Found {
    /// Put `--` before one that starts with a dash
    query: Vec<String>,
}

#[derive(Args)]
pub struct Contrast {
    #[command(flatten)]
    found: Found,
    /// Compare with the runs that match this query [default: all other runs]
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true)]
    against: Option<String>,
}

#[derive(Args)]
pub struct Tag {
    tag: String,
    /// The runs that match this query
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: String,
    /// Take the tag away
    #[arg(long)]
    remove: bool,
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  stepsight saved uploads 'action:curl OR action:scp'\n  stepsight search saved:uploads"
)]
pub struct Saved {
    /// With none, all are listed
    name: Option<String>,
    /// Save this query under the name; an empty one deletes it
    #[arg(allow_hyphen_values = true)]
    query: Option<String>,
}

fn select(query: &str, shared: &Shared) -> Result<(Workspace, Vec<RunIndex>)> {
    let mut workspace = shared.open()?;
    let indexes = shared.select(&mut workspace, query)?.iter().map(|hit| hit.run).collect();
    Ok((workspace, indexes))
}

#[derive(Serialize)]
struct FacetJson<'a> {
    key: &'a str,
    value: &'a str,
    runs: usize,
    query: String,
}

#[derive(Serialize)]
struct Tagged {
    runs: usize,
    changed: usize,
}

#[derive(Serialize)]
struct SavedJson<'a> {
    name: &'a str,
    query: &'a str,
}

impl Found {
    pub fn facets(self, shared: &Shared) -> Result<Outcome> {
        let (workspace, indexes) = select(&self.query.join(" "), shared)?;
        let facets = discover::facets(workspace.study(), &indexes, &|| true).unwrap_or_default();
        let rows = facets.iter().flat_map(|facet| {
            facet.values.iter().map(|(value, runs)| FacetJson {
                key: &facet.key,
                value,
                runs: *runs,
                query: facet.term(value),
            })
        });
        let cells = rows.clone().map(|row| vec![row.runs.to_string(), row.query]);
        shared.print_each(rows, |output| output.table(&["runs", "query"], cells, terminal_width()))
    }
}

impl Contrast {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let (mut workspace, indexes) = select(&self.found.query.join(" "), shared)?;
        let others = shared.select(&mut workspace, self.against.as_deref().unwrap_or_default())?;
        let others: Vec<RunIndex> = others.iter().map(|hit| hit.run).collect();
        let traits = discover::contrast(workspace.study(), workspace.runs(), &indexes, &others)?;
        match traits.first().map(|found| found.matched_tasks) {
            Some(0) => {
                tell("note: the two sides share too few tasks, so this may only tell their tasks apart")
            }
            Some(tasks) => {
                tell(format_args!("Compared within {} with runs on both sides.", text::count(tasks, "task")))
            }
            None => tell("No tool, command or word is clearly commoner in these runs."),
        }
        let cells = traits.iter().map(|found| {
            let [chosen, rest] = [found.chosen, found.rest].map(|[count, of]| format!("{count}/{of}"));
            vec![found.kind.into(), found.value.clone(), chosen, rest, format!("{:.1}", found.z)]
        });
        let header = ["kind", "value", "in these", "in the rest", "z"];
        shared.print_each(&traits, |output| output.table(&header, cells, terminal_width()))
    }
}

impl Tag {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let (mut workspace, indexes) = select(&self.query, shared)?;
        let changed = workspace.tag(&indexes, &shared.me()?, &self.tag, !self.remove)?.len();
        shared.print(&Tagged { runs: indexes.len(), changed }, |output| {
            output.line(format_args!("Changed {changed} of {}.", text::count(indexes.len(), "run")))
        })
    }
}

impl Saved {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let folder = shared.folder()?;
        let searches = folder.searches()?;
        match (self.name, self.query) {
            (Some(name), Some(query)) => {
                crate::search::parse(&query, shared.open()?.study(), &shared.me()?)?;
                folder.save_search(&name, &query).map(|()| Outcome::Done)
            }
            (Some(name), None) => {
                let known = searches.keys().map(String::as_str);
                let unknown = || Error::unknown(format!("no search is saved as `{name}`"), &name, known);
                let query = searches.get(&name).ok_or_else(unknown)?;
                shared.print(&SavedJson { name: &name, query }, |output| output.line(query))
            }
            _ => {
                let cells = searches.iter().map(|(name, query)| vec![name.clone(), query.clone()]);
                let json = searches.iter().map(|(name, query)| SavedJson { name, query });
                shared.print_each(json, |output| output.table(&["name", "query"], cells, terminal_width()))
            }
        }
    }
}
