//! `facets`, `contrast`, `tag` and `saved`: commands on the runs that a query finds.

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::output::Output;
use super::{Outcome, Shared};
use crate::discover;
use crate::text;
use crate::workspace::Workspace;

#[derive(Args)]
pub struct Found {
    /// Put `--` before one that starts with a dash
    query: Vec<String>,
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

fn select(query: &str, shared: &Shared) -> Result<(Workspace, Vec<usize>)> {
    let mut workspace = shared.open()?;
    let places = shared.select(&mut workspace, query)?.iter().map(|hit| hit.run).collect();
    Ok((workspace, places))
}

fn print(shared: &Shared, header: &[&str], rows: Vec<(serde_json::Value, Vec<String>)>) -> Result<Outcome> {
    let (objects, cells): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    Output::with(|output| {
        if shared.json {
            objects.iter().try_for_each(|object| output.json(object))
        } else {
            output.table(header, &cells, super::output::terminal_width())
        }
    })?;
    Ok(Outcome::Done)
}

impl Found {
    pub fn facets(self, shared: &Shared) -> Result<Outcome> {
        let (workspace, places) = select(&self.query.join(" "), shared)?;
        let facets = discover::facets(workspace.study(), &places, &|| true).unwrap_or_default();
        let values = facets
            .iter()
            .flat_map(|facet| facet.values.iter().map(move |(value, runs)| (facet, value, runs)));
        let row = |(facet, value, runs): (&discover::Facet, &String, &usize)| {
            (
                json!({"key": facet.key, "value": value, "runs": runs, "query": facet.term(value)}),
                vec![runs.to_string(), facet.term(value)],
            )
        };
        print(shared, &["runs", "query"], values.map(row).collect())
    }

    pub fn contrast(self, shared: &Shared) -> Result<Outcome> {
        let (workspace, places) = select(&self.query.join(" "), shared)?;
        let share = |[count, of]: [usize; 2]| format!("{count}/{of}");
        let row = |found: discover::Trait| {
            (
                json!(found),
                vec![
                    found.kind.into(),
                    found.value,
                    share(found.chosen),
                    share(found.rest),
                    format!("{:.1}", found.z),
                ],
            )
        };
        let traits = discover::contrast(
            workspace.study(),
            workspace.runs(),
            &places,
            &workspace.study().runs_from(&[]),
        )?;
        print(
            shared,
            &["kind", "value", "in these", "in the rest", "z"],
            traits.into_iter().map(row).collect(),
        )
    }
}

impl Tag {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let (mut workspace, places) = select(&self.query, shared)?;
        let changed = workspace.tag(&places, &shared.me()?, &self.tag, !self.remove)?.len();
        Output::with(|output| {
            if shared.json {
                output.json(&json!({"runs": places.len(), "changed": changed}))
            } else {
                output.line(format_args!("Changed {changed} of {}.", text::count(places.len(), "run")))
            }
        })?;
        Ok(Outcome::Done)
    }
}

impl Saved {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let folder = shared.folder()?;
        let searches = folder.searches()?;
        match (self.name, self.query) {
            (Some(name), Some(query)) => {
                crate::search::parse(&query, shared.open()?.study(), &shared.me()?)?;
                folder.save_search(&name, &query)?;
            }
            (Some(name), None) => {
                let hint = || {
                    format!(
                        "no search is saved as `{name}`: {}",
                        text::suggestion(&name, searches.keys().map(String::as_str))
                    )
                };
                let query = searches.get(&name).with_context(hint)?;
                Output::with(|output| {
                    if shared.json {
                        output.json(&json!({"name": name, "query": query}))
                    } else {
                        output.line(query)
                    }
                })?;
            }
            _ => {
                return print(
                    shared,
                    &["name", "query"],
                    searches
                        .into_iter()
                        .map(|(name, query)| (json!({"name": name, "query": query}), vec![name, query]))
                        .collect(),
                );
            }
        }
        Ok(Outcome::Done)
    }
}
