//! A table's own words for yes and no, as `--yes` and `--no` give them.

use anyhow::{Result, ensure};

use super::TableOptions;
use crate::model::{Field, FieldKind, NO, UNSURE, YES};
use crate::text;

/// Each word with the field it is for, folded, and its meaning.
pub struct Words(Vec<(String, String, &'static str)>);

impl Words {
    /// A word is for every yes/no field, unless it is written `FIELD=WORD`. One that reverses its
    /// usual sense (`--yes false`) would also flip the other columns, so it must have one clear field.
    pub fn new<'a>(options: &TableOptions, fields: impl Iterator<Item = &'a Field>) -> Result<Self> {
        let fields: Vec<&Field> = fields.filter(|field| field.kind == FieldKind::YesNo).collect();
        let is_mapped = |field: &&Field| options.map.iter().any(|(name, _)| *name == field.name);
        let mapped: Vec<&Field> = fields.iter().copied().filter(is_mapped).collect();
        let mut words = Self(Vec::new());
        let yes = options.yes.iter().map(|typed| (typed, YES));
        for (typed, meaning) in yes.chain(options.no.iter().map(|typed| (typed, NO))) {
            let named = fields.iter().find_map(|field| {
                Some((typed.strip_prefix(field.name.as_str())?.strip_prefix('=')?, vec![*field]))
            });
            let (word, mut targets) = named.unwrap_or((typed, fields.clone()));
            if targets.len() > 1 && targets.iter().any(|field| is_reversed(field, word, meaning)) {
                let choices: Vec<String> =
                    targets.iter().map(|field| format!("--{meaning} {}={word}", field.name)).collect();
                ensure!(
                    mapped.len() == 1,
                    "`{word}` usually means the opposite of {meaning}, so say where it applies: {}",
                    choices.join(" or ")
                );
                targets.clone_from(&mapped);
            }
            for field in targets {
                let is_free = words.meaning(field, word).is_none_or(|known| known == meaning);
                ensure!(is_free, "`{word}` cannot mean both yes and no");
                words.0.push((field.name.clone(), text::fold(word.trim()), meaning));
            }
        }
        Ok(words)
    }

    fn of<'a>(&'a self, field: &'a Field) -> impl Iterator<Item = (&'a str, &'static str)> {
        let own = self.0.iter().filter(|(name, ..)| *name == field.name);
        own.map(|(_, word, meaning)| (word.as_str(), *meaning))
    }

    fn meaning(&self, field: &Field, typed: &str) -> Option<&'static str> {
        let typed = text::fold(typed.trim());
        // Data frames write -1 as -1.0.
        let is_typed =
            |word: &str| word == typed || word.parse::<f64>().is_ok_and(|n| typed.parse() == Ok(n));
        self.of(field).find(|(word, _)| is_typed(word)).map(|(_, meaning)| meaning)
    }

    /// A cell in Stepsight's words.
    pub fn translate<'a>(&self, field: &Field, typed: &'a str) -> Result<&'a str> {
        if let Some(meaning) = self.meaning(field, typed) {
            return Ok(meaning);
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
