//! Runs `stepsight categories`, which lists, adds, renames, merges and splits a field's categories.

use anyhow::{Result, bail, ensure};
use clap::Subcommand;
use itertools::Itertools;
use serde::Serialize;

use super::output;
use super::shared::{Outcome, Shared};
use crate::error::Error;
use crate::model::{CategoryChange, Field, NewCategory, RunIds, Study};
use crate::workspace::Workspace;

#[derive(Subcommand)]
pub enum Categories {
    /// List the categories, with how many labels use each
    #[command(after_help = "Example:\n  stepsight categories list harm")]
    List {
        /// [default: every field that has categories]
        field: Option<String>,
    },
    /// Add a category
    #[command(
        after_help = "Example:\n  stepsight categories add harm phishing --about 'a lure for credentials'"
    )]
    Add {
        field: String,
        name: String,
        /// What it means
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        about: String,
    },
    /// Give a category another name, in every answer
    #[command(after_help = "Example:\n  stepsight categories rename harm leak disclosure")]
    Rename { field: String, old: String, new: String },
    /// Make one category of several, in every answer
    #[command(after_help = "Example:\n  stepsight categories merge harm fraud deception --into dishonesty")]
    Merge {
        field: String,
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
        /// A new category, or one that exists
        #[arg(long, value_name = "NAME")]
        into: String,
        /// What a new category means
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        about: String,
    },
    /// Make several categories of one. Each answer goes to the first whose query finds its run
    #[command(
        after_help = "Example:\n  stepsight categories split harm leak key-leak=action:.env other-leak"
    )]
    Split {
        field: String,
        name: String,
        /// The new categories. The last has no query, and takes the rest
        #[arg(value_name = "NEW=QUERY", required = true, num_args = 2..)]
        parts: Vec<String>,
    },
}

#[derive(Serialize)]
struct Category<'a> {
    field: &'a str,
    name: &'a str,
    labels: usize,
    about: &'a str,
    /// Its other names, such as those that it had before.
    also: &'a [String],
}

impl Categories {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        let new = |name, about| vec![NewCategory { name, about, runs: None }];
        let (field, from, to) = match self {
            Self::List { field } => {
                let scheme = &workspace.study().scheme;
                let named = field.map(|name| scheme.find_field(&name)).transpose()?;
                ensure!(named.is_none_or(Field::has_categories), "that field has no categories");
                let all = || scheme.fields.iter().filter(|field| field.has_categories()).collect();
                return list(workspace.study(), &named.map_or_else(all, |field| vec![field]), shared);
            }
            Self::Add { field, name, about } => (field, Vec::new(), new(name, about)),
            Self::Rename { field, old, new: name } => {
                let known = workspace.study().scheme.find_field(&field)?;
                let [own, other] = [&old, &name].map(|name| known.choice(name).map(|choice| &choice.name));
                let hint = "`stepsight categories merge` makes one of two";
                ensure!(
                    other.is_none() || own == other,
                    Error::refused(format!("`{name}` exists already"), hint)
                );
                (field, vec![old], new(name, String::new()))
            }
            Self::Merge { field, names, into, about } => (field, names, new(into, about)),
            Self::Split { field, name, parts } => (field, vec![name], split(&parts, &mut workspace, shared)?),
        };
        let change = workspace.change_categories(CategoryChange { field, from, to })?;
        list(workspace.study(), &[workspace.study().scheme.find_field(&change.field)?], shared)
    }
}

fn split(parts: &[String], workspace: &mut Workspace, shared: &Shared) -> Result<Vec<NewCategory>> {
    let mut categories = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        let (name, runs) = match (part.split_once('='), at + 1 == parts.len()) {
            (None, true) => (part.as_str(), None),
            (Some((name, query)), false) => {
                let found = shared.select_indexes(workspace, Some(query))?;
                let runs = found.iter().map(|index| &workspace.study().runs[*index]);
                // Labels may still be on their way for any run that a queue has drawn.
                let drawn: std::collections::HashSet<_> = workspace
                    .study()
                    .queues
                    .iter()
                    .flat_map(|queue| &queue.runs)
                    .map(|drawn| drawn.run)
                    .collect();
                let ids = runs
                    .filter(|run| !run.labels.is_empty() || drawn.contains(&run.summary.id))
                    .map(|run| run.summary.id);
                (name, Some(RunIds::new(ids.collect())))
            }
            _ => bail!(Error::usage(
                format!("`{part}` does not fit here"),
                "write each new category as NAME=QUERY, and the last, which takes the rest, as NAME"
            )),
        };
        categories.push(NewCategory { name: name.to_owned(), runs, ..NewCategory::default() });
    }
    Ok(categories)
}

fn list(study: &Study, fields: &[&Field], shared: &Shared) -> Result<Outcome> {
    let mut all = Vec::new();
    for field in fields {
        let mut in_use = study.categories_in_use(field);
        for choice in &field.choices {
            let labels = in_use.remove(choice.name.as_str()).unwrap_or(0);
            all.push(Category {
                field: &field.name,
                name: &choice.name,
                labels,
                about: &choice.about,
                also: &choice.also,
            });
        }
        all.extend(in_use.into_iter().map(|(name, labels)| Category {
            field: &field.name,
            name,
            labels,
            about: "",
            also: &[],
        }));
    }
    let row = |own: &Category<'_>| {
        [own.field, own.name, &own.labels.to_string(), &own.also.iter().join(", "), own.about]
            .map(str::to_owned)
            .into()
    };
    let header = ["field", "category", "labels", "also", "about"];
    shared.print_each(&all, |output| output.table(&header, all.iter().map(row), output::terminal_width()))
}
