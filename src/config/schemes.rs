//! The built-in schemes.

use std::path::Path;

use anyhow::{Result, bail};

use crate::model::{FAILED, Field, FieldKind, RATIONALE, Scheme};
use crate::text;

pub const SCHEME_NAMES: [&str; 2] = ["default", "errors"];
const SOURCES: [&str; 2] = [include_str!("schemes/default.toml"), include_str!("schemes/errors.toml")];

/// Fields that no scheme asks people for.
const BROUGHT: [(&str, FieldKind); 5] = [
    ("step_quality", FieldKind::Marks),
    ("step_rationale", FieldKind::Comments),
    ("reward", FieldKind::Number),
    (RATIONALE, FieldKind::Text),
    (FAILED, FieldKind::Text),
];

/// The named scheme. It also knows the other schemes' fields, so that any label can be read.
pub fn scheme(name: &str) -> Result<Scheme> {
    let parse = |source: &&str| super::parse_toml(source, Path::new("built-in scheme"));
    let schemes: Vec<Scheme> = SOURCES.iter().map(parse).collect::<Result<_>>()?;
    let Some(mut chosen) = schemes.iter().find(|scheme| scheme.name == name).cloned() else {
        bail!("there is no scheme `{name}`: {}", text::suggestion(name, SCHEME_NAMES));
    };
    let brought = BROUGHT.map(|(name, kind)| Field { name: name.into(), kind, ..Field::default() });
    for field in schemes.into_iter().flat_map(|scheme| scheme.fields).chain(brought) {
        if chosen.field(&field.name).is_none() {
            chosen.other_fields.push(field);
        }
    }
    Ok(chosen)
}
