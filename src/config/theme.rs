//! Loads themes, which give a style to each tone of text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use include_dir::{Dir, include_dir};
use itertools::Itertools;
use serde::Deserialize;

use crate::error::Error;
use crate::text;

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/themes");

/// The role of a piece of text, which decides its style. Colour never carries meaning by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tone {
    #[default]
    Text,
    Muted,
    Border,
    Accent,
    Heading,
    Reasoning,
    Code,
    Bad,
    Good,
    Warning,
    Added,
    Removed,
    /// The words that differ within a changed line.
    AddedWord,
    RemovedWord,
    Planted,
    /// The quarters of a heat map's range.
    Heat1,
    Heat2,
    Heat3,
    Heat4,
    Selection,
    Match,
}

#[derive(Clone, Debug)]
pub struct Theme {
    pub name: String,
    pub looks: BTreeMap<Tone, Look>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Look {
    pub fg: Option<Colour>,
    pub bg: Option<Colour>,
    /// The text colour on a terminal with 16 colours, which gets no backgrounds.
    pub basic: Option<Colour>,
    pub bold: bool,
    pub italic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Colour {
    Rgb(u8, u8, u8),
    /// One of the terminal's own 16.
    Basic(u8),
}

impl TryFrom<String> for Colour {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const NAMES: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
        let text = text.to_lowercase();
        let hex = text.strip_prefix('#').filter(|digits| digits.len() == 6);
        if let Some(number) = hex.and_then(|digits| u32::from_str_radix(digits, 16).ok()) {
            let [_, red, green, blue] = number.to_be_bytes();
            return Ok(Self::Rgb(red, green, blue));
        }
        let (name, first) = text.strip_prefix("bright-").map_or((text.as_str(), 0), |name| (name, 8));
        let found = (first..).zip(NAMES).find(|(_, known)| *known == name);
        found.map(|(index, _)| Self::Basic(index)).ok_or_else(|| {
            format!("`{text}` is no colour: write #rrggbb, or a name such as red or bright-blue")
        })
    }
}

impl Theme {
    /// The built-in themes and the user's own.
    pub fn names() -> Vec<String> {
        let built_in = BUILT_IN.files().map(|file| file.path().to_owned());
        let own = own_folder().and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
        let paths = built_in.chain(own.flatten().map(|entry| entry.path()));
        let themes = paths.filter(|path| path.extension().is_some_and(|ending| ending == "toml"));
        themes.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())).sorted().dedup().collect()
    }

    /// A theme by name or by path. Tones that it leaves out keep the dark theme's look.
    pub fn load(name: &str) -> Result<Self> {
        let file_name = format!("{name}.toml");
        let as_path = name.ends_with(".toml").then(|| PathBuf::from(name));
        let own = own_folder().map(|folder| folder.join(&file_name)).filter(|path| path.exists());
        let mut looks = built_in("dark.toml")?.unwrap_or_default();
        looks.extend(match (as_path.or(own), built_in(&file_name)?) {
            (Some(path), _) => super::read_toml(&path)?,
            (None, Some(looks)) => looks,
            (None, None) => {
                let hint = text::suggestion(name, Self::names().iter().map(String::as_str));
                bail!(Error::not_found(format!("there is no theme `{name}`"), hint))
            }
        });
        Ok(Self { name: name.to_owned(), looks })
    }
}

fn own_folder() -> Option<PathBuf> {
    Some(super::user::config_folder()?.join("themes"))
}

fn built_in(file_name: &str) -> Result<Option<BTreeMap<Tone, Look>>> {
    let source = BUILT_IN.get_file(file_name).and_then(|file| file.contents_utf8());
    source.map(|source| super::parse_toml(source, Path::new(file_name))).transpose()
}
