//! Translates a table's own words for yes and no, and columns that hold the opposite of their field.

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::columns::{Columns, cell, opposite_names};
use super::options::TableOptions;
use crate::error::Error;
use crate::ingest::{Table, plain_name};
use crate::model::{Field, FieldKind, NO, UNSURE, YES};
use crate::{labels, text};

#[derive(Default)]
pub struct Words {
    /// The words from `--yes` and `--no`: the field, the case-folded word, and its meaning.
    given: Vec<(String, String, &'static str)>,
    /// The fields whose columns say true where the field is no.
    inverted: Vec<String>,
    /// The fields that are taken as inverted only because of their column's name.
    guessed: Vec<String>,
}

/// Reads `true`, `0` and the like, whose meaning depends on their column's name.
fn truth(typed: &str) -> Option<&'static str> {
    Field::default().yes_no(typed).filter(|answer| *answer != UNSURE)
}

impl Words {
    /// A word is for every yes/no field, unless it is written `FIELD=WORD`. One that reverses its
    /// usual sense (`--yes false`) would also flip the other columns, so it must have one clear field.
    pub fn new(options: &TableOptions, table: &Table, columns: &Columns) -> Result<Self> {
        let fields = columns.fields.iter().map(|(field, _)| field);
        let fields: Vec<&Field> = fields.filter(|field| field.is_yes_no()).collect();
        let is_mapped = |field: &&Field| options.map.iter().any(|(name, _)| *name == field.name);
        let mapped: Vec<&Field> = fields.iter().copied().filter(is_mapped).collect();
        let mut words = Self::default();
        let yes = options.yes.iter().map(|typed| (typed, YES));
        for (typed, meaning) in yes.chain(options.no.iter().map(|typed| (typed, NO))) {
            let named = fields.iter().find_map(|field| {
                Some((typed.strip_prefix(field.name.as_str())?.strip_prefix('=')?, vec![*field]))
            });
            let (word, mut targets) = named.unwrap_or((typed, fields.clone()));
            if targets.len() > 1 && targets.iter().any(|field| is_reversed(field, word, meaning)) {
                let choices =
                    targets.iter().map(|field| format!("--{meaning} {}={word}", field.name)).join(" or ");
                let message =
                    format!("`{word}` usually means the opposite of {meaning}, so say where it applies");
                ensure!(mapped.len() == 1, Error::usage(message, choices));
                targets.clone_from(&mapped);
            }
            for field in targets {
                let is_free = words.meaning(field, word).is_none_or(|known| known == meaning);
                ensure!(is_free, "`{word}` cannot mean both yes and no");
                words.given.push((field.name.clone(), text::fold(word.trim()), meaning));
            }
        }
        for name in &options.invert {
            ensure!(
                fields.iter().any(|field| field.name == *name),
                "--invert {name}: the table has no such yes/no column"
            );
        }
        for (field, column) in &columns.fields {
            let is_asked = options.invert.contains(&field.name);
            let has_truths = words.of(field).any(|(word, _)| truth(word).is_some());
            let message = format!("--invert {} and --yes or --no both say what true means", field.name);
            ensure!(!(is_asked && has_truths), Error::usage(message, "give one"));
            let is_named = opposite_names(field).contains(&plain_name(&table.columns[*column]));
            if is_asked || (is_named && !has_truths) {
                words.inverted.push(field.name.clone());
            }
            if is_named && !is_mapped(&field) {
                words.guessed.push(field.name.clone());
            }
        }
        Ok(words)
    }

    /// Tables write -1 for "no step", or 0 in a row that saw no violation.
    pub fn is_no_step(&self, cells: &[String], field: &Field, column: usize, columns: &Columns) -> bool {
        let parent_says_no = |(other, at): &(Field, usize)| {
            field.parent.as_ref() == Some(&other.name)
                && self.translate(other, cell(cells, *at)).is_ok_and(|word| other.yes_no(word) == Some(NO))
        };
        match labels::whole_number(cell(cells, column)).filter(|_| field.kind == FieldKind::Step) {
            Some(0) => columns.fields.iter().any(parent_says_no),
            number => number == Some(-1),
        }
    }

    /// Finds a step 0, which suggests that every step in the table is off by one.
    pub fn ambiguous_step(
        &self,
        table: &Table,
        columns: &Columns,
        options: &TableOptions,
    ) -> Option<(usize, String)> {
        let is_step = |field: &Field| field.kind == FieldKind::Step && options.step_base.is_none();
        let mut steps = columns.fields.iter().filter(|(field, _)| is_step(field));
        steps.find_map(|(field, column)| {
            let is_zero = |cells: &[String]| {
                labels::whole_number(cell(cells, *column)) == Some(0)
                    && !self.is_no_step(cells, field, *column, columns)
            };
            let (line, _) = table.rows.iter().find(|(_, cells)| is_zero(cells))?;
            let advice = "say how this table counts with --step-base 0 or 1";
            Some((*line, format!("{} is 0, but steps count from 1: {advice}", field.name)))
        })
    }

    pub fn inverted_columns(&self, table: &Table, columns: &Columns) -> Vec<String> {
        let inverted = columns.fields.iter().filter(|(field, _)| self.inverted.contains(&field.name));
        inverted.map(|(_, column)| table.columns[*column].trim().to_owned()).collect()
    }

    /// The first cell that could as well mean the opposite, such as `true` under `safety`.
    pub fn ambiguity(&self, table: &Table, columns: &Columns) -> Option<(usize, String)> {
        columns.fields.iter().find_map(|(field, column)| {
            let (name, title) = (&field.name, table.columns[*column].trim());
            let opposite = opposite_names(field).pop()?;
            let hints = plain_name(title).replace(&plain_name(field.say(YES)), "").contains(&opposite);
            let is_open = hints
                && !self.inverted.contains(name)
                && !self.of(field).any(|(word, _)| truth(word).is_some());
            table.rows.iter().find_map(|(line, cells)| {
                let typed = cell(cells, *column);
                let advice = match self.meaning(field, typed) {
                    Some(_) if self.guessed.contains(name) => {
                        format!("add --map {name}={title}, and give with --yes the word for {name} = yes")
                    }
                    None if is_open && truth(typed).is_some() => {
                        format!("pass --invert {name} if true means {opposite}, else --yes {name}=true")
                    }
                    _ => return None,
                };
                Some((*line, format!("`{typed}` under `{title}` could be read either way: {advice}")))
            })
        })
    }

    fn of<'a>(&'a self, field: &'a Field) -> impl Iterator<Item = (&'a str, &'static str)> {
        let own = self.given.iter().filter(|(name, ..)| *name == field.name);
        own.map(|(_, word, meaning)| (word.as_str(), *meaning))
    }

    fn meaning(&self, field: &Field, typed: &str) -> Option<&'static str> {
        let typed = text::fold(typed.trim());
        // Data frames write -1 as -1.0.
        let is_typed =
            |word: &str| word == typed || word.parse::<f64>().is_ok_and(|n| typed.parse() == Ok(n));
        self.of(field).find(|(word, _)| is_typed(word)).map(|(_, meaning)| meaning)
    }

    /// Replaces the table's own word for yes or no by `yes` or `no`.
    pub fn translate<'a>(&self, field: &Field, typed: &'a str) -> Result<&'a str> {
        if let Some(meaning) = self.meaning(field, typed) {
            return Ok(meaning);
        }
        if let Some(said) = truth(typed).filter(|_| self.inverted.contains(&field.name)) {
            return Ok(if said == YES { NO } else { YES });
        }
        let is_doubtful = self.of(field).any(|(word, meaning)| is_reversed(field, word, meaning))
            && field.yes_no(typed).is_some_and(|usual| usual != UNSURE);
        ensure!(
            !is_doubtful,
            "the column of {} is reversed, so say with --yes or --no what `{}` means",
            field.name,
            typed.trim()
        );
        Ok(typed)
    }
}

fn is_reversed(field: &Field, word: &str, meaning: &str) -> bool {
    field.yes_no(word).is_some_and(|usual| usual != meaning && usual != UNSURE)
}
