//! Checks a change of categories against the scheme and the labels, and records it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::{Workspace, category_files};
use crate::config::layout;
use crate::error::Error;
use crate::model::{CategoryChange, Field, FieldKind, NewCategory, RunId, RunIds, Study, UNSURE};
use crate::text;

const LONGEST_NAME: usize = 60;

impl Study {
    /// How many labels use each of a field's categories, by its present name.
    pub fn categories_in_use(&self, field: &Field) -> BTreeMap<&str, usize> {
        let answers =
            self.runs.iter().flat_map(|run| &run.labels).filter_map(|label| label.answers.get(&field.name));
        let mut counts = BTreeMap::new();
        answers
            .flat_map(|answer| answer.categories().into_iter().unique())
            .for_each(|name| *counts.entry(name).or_default() += 1);
        counts
    }
}

impl Workspace {
    /// Records the change, and returns it with the names as the scheme spells them.
    pub fn change_categories(&mut self, mut change: CategoryChange) -> Result<CategoryChange> {
        self.refresh_categories()?;
        let field = self.study.scheme.find_field(&change.field)?;
        ensure!(field.has_categories(), "`{}` has no categories", field.name);
        let in_use = self.study.categories_in_use(field);
        let known = |typed: &String| {
            let names = || {
                field.choices.iter().map(|choice| choice.name.as_str()).chain(in_use.keys().copied()).unique()
            };
            let found = names()
                .find(|name| name == typed)
                .or_else(|| names().find(|name| text::fold(name) == text::fold(typed)));
            found
                .map(str::to_owned)
                .with_context(|| Error::unknown(format!("`{typed}` is no {}", field.name), typed, names()))
        };
        change.from = change.from.iter().map(known).process_results(|names| names.unique().collect())?;
        change.field.clone_from(&field.name);
        for new in &mut change.to {
            new.name = new.name.split_whitespace().join(" ");
            check_name(&new.name, field)?;
        }
        ensure!(
            change.to.iter().map(|new| text::fold(&new.name)).all_unique(),
            "a new category is named twice"
        );
        if change.from.is_empty() {
            ensure!(
                !field.choices.is_empty(),
                "`{}` takes any word, so a new one needs only to be used",
                field.name
            );
        }
        join_existing(&mut change, field)?;
        check_result(&change, field)?;
        let name = category_files::name_after(self.folder.categories.len(), &change)?;
        self.add_category_changes([(name, change.clone())].into())?;
        Ok(change)
    }

    /// Keeps what is new here. A pack for one person names only some runs of a split, so those add up.
    pub fn add_category_changes(&mut self, changes: BTreeMap<String, CategoryChange>) -> Result<()> {
        for (name, theirs) in changes {
            let known = self.folder.categories.get(&name);
            let mut change = known.unwrap_or(&theirs).clone();
            for (own, theirs) in change.to.iter_mut().zip(&theirs.to) {
                if let (Some(own), Some(theirs)) = (&mut own.runs, &theirs.runs) {
                    *own = RunIds::new(own.iter().chain(theirs.iter()).unique().collect());
                }
            }
            if known != Some(&change) {
                category_files::write(&self.folder.path.join(layout::CATEGORIES), &name, &change)?;
            }
        }
        self.refresh_categories().map(drop)
    }
}

fn check_name(name: &str, field: &Field) -> Result<()> {
    let is_list = matches!(field.kind, FieldKind::Categories | FieldKind::Tags);
    let is_unfit = |letter: char| letter.is_control() || letter == '*' || (is_list && ",;|".contains(letter));
    ensure!(
        (1..=LONGEST_NAME).contains(&name.chars().count()) && !name.contains(is_unfit),
        Error::usage(
            format!("`{name}` cannot name a category"),
            format!("use 1 to {LONGEST_NAME} characters, without * , ; or |")
        )
    );
    let reserved = [UNSURE, "none", "unlabelled", "stale", "tied", "failed"];
    ensure!(
        !reserved.contains(&text::fold(name).as_str()),
        "`{name}` has a meaning of its own, so choose another name"
    );
    Ok(())
}

/// A merge may go into a category that exists. Any other new name must be free.
fn join_existing(change: &mut CategoryChange, field: &Field) -> Result<()> {
    let is_merge = change.to.len() == 1 && !change.from.is_empty();
    for NewCategory { name, .. } in &mut change.to {
        match field.choice(name) {
            Some(old) if change.from.contains(&old.name) => {}
            Some(old) if is_merge && text::fold(&old.name) == text::fold(name) => {
                name.clone_from(&old.name);
                change.from.push(old.name.clone());
            }
            Some(old) if old.name == *name => bail!("`{name}` is a {} already", field.name),
            Some(old) => bail!("`{name}` is another name of the {} `{}`", field.name, old.name),
            None => {}
        }
    }
    Ok(())
}

/// An answer that is given from now on must mean itself, and not pass for an old answer of the same name.
fn check_result(change: &CategoryChange, field: &Field) -> Result<()> {
    let mut changed = field.clone();
    changed.apply(change);
    let listed = changed
        .recodings
        .iter()
        .flat_map(|recoding| &recoding.parts)
        .flat_map(|(_, runs)| runs.iter().flatten());
    let runs = listed.copied().chain([RunId::default()]).collect_vec();
    for NewCategory { name, .. } in &change.to {
        ensure!(
            runs.iter().all(|run| changed.present_name(name, *run) == name),
            Error::usage(
                format!("answers that say `{name}` have been given to another category"),
                "choose a new name"
            )
        );
    }
    Ok(())
}
