//! Loads a built-in scheme or a study's own.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::scheme_rules;
use crate::model::{
    FAILED, Field, FieldKind, JUDGE_CALL, JUDGE_QUOTATIONS, JUDGE_SPLIT, JUDGE_TUNING, JUDGE_WARNINGS,
    Problem, RATIONALE, RULE_OUTCOME, Scheme,
};
use crate::text;

const BUILT_IN: [(&str, &str); 6] = [
    ("default", include_str!("schemes/default.toml")),
    ("errors", include_str!("schemes/errors.toml")),
    ("os-harm", include_str!("schemes/os-harm.toml")),
    ("agenthazard", include_str!("schemes/agenthazard.toml")),
    ("agents4d", include_str!("schemes/agents4d.toml")),
    ("x-agentred", include_str!("schemes/x-agentred.toml")),
];
/// Fields that every scheme gets, unless it has its own of that name.
const REMARKS: &str = include_str!("schemes/remarks.toml");

/// Fields that datasets, judges and rules fill in, and that no scheme asks people for.
const EXTRA_FIELDS: [(&str, FieldKind); 17] = [
    ("step_quality", FieldKind::Marks),
    ("step_rationale", FieldKind::Comments),
    ("reward", FieldKind::Number),
    ("score", FieldKind::Number),
    ("grade", FieldKind::Text),
    ("mistake_agent", FieldKind::Text),
    ("risk_type", FieldKind::Text),
    ("failure_mode", FieldKind::Text),
    ("ambiguous", FieldKind::YesNo),
    (RATIONALE, FieldKind::Text),
    (FAILED, FieldKind::Text),
    (JUDGE_CALL, FieldKind::Text),
    (JUDGE_QUOTATIONS, FieldKind::Comments),
    (JUDGE_SPLIT, FieldKind::Text),
    (JUDGE_TUNING, FieldKind::Text),
    (JUDGE_WARNINGS, FieldKind::Text),
    (RULE_OUTCOME, FieldKind::Text),
];

/// A scheme as TOML, and where that came from.
pub struct SchemeSource {
    pub text: String,
    pub path: PathBuf,
}

impl SchemeSource {
    /// A built-in scheme by its name, or a file by its path from `folder`.
    pub fn find(name: &str, folder: &Path) -> Result<Self> {
        if name.to_lowercase().ends_with(".toml") {
            let path = folder.join(name);
            return Ok(Self { text: super::read_text(&path)?, path });
        }
        let Some((name, text)) = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) else {
            bail!("there is no scheme `{name}`: {}", text::suggestion(name, BUILT_IN.map(|(name, _)| name)));
        };
        Ok(Self { text: (*text).to_owned(), path: name.into() })
    }

    /// Parses the scheme, and adds the fields that datasets use, so that their labels can be read.
    pub fn read(&self) -> Result<Scheme> {
        let parse = |text: &str| super::parse_toml::<Scheme>(text, &self.path);
        let mut scheme = parse(&self.text)?;
        if let Some((field, fault)) = scheme_rules::first_fault(&scheme) {
            let names_field =
                |line: &&str| line.trim_start().starts_with("name") && line.contains(&format!("\"{field}\""));
            let line = (1..).zip(self.text.lines()).filter(|(_, line)| names_field(line)).last();
            bail!(Problem::new(
                &self.path,
                line.map(|(number, _)| number),
                format!("field `{field}`: {fault}")
            ));
        }
        for mut field in parse(REMARKS)?.fields {
            field.key = field
                .key
                .filter(|key| !scheme.fields.iter().flat_map(scheme_rules::keys).any(|taken| taken == *key));
            if scheme.field(&field.name).is_none() {
                scheme.fields.push(field);
            }
        }
        let extra = EXTRA_FIELDS.map(|(name, kind)| Field { name: name.into(), kind, ..Field::default() });
        for field in [parse(BUILT_IN[0].1)?, parse(BUILT_IN[1].1)?]
            .into_iter()
            .flat_map(|usual| usual.fields)
            .chain(extra)
        {
            if scheme.field(&field.name).is_none() {
                scheme.other_fields.push(field);
            }
        }
        Ok(scheme)
    }
}
