//! Loads a built-in scheme or a study's own.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::scheme_rules;
use crate::error::Error;
use crate::model::{
    FAILED, Field, FieldKind, JUDGE_CALL, JUDGE_QUOTATIONS, JUDGE_SPLIT, JUDGE_TUNING, JUDGE_WARNINGS, Per,
    Problem, RATIONALE, RULE_OUTCOME, Ruling, SCORE, STEP_RATIONALE, SUSPICION, Scheme, Teaching,
};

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
const EXTRA_FIELDS: [(&str, FieldKind, Per); 18] = [
    ("step_quality", FieldKind::Category, Per::Step),
    (STEP_RATIONALE, FieldKind::Text, Per::Step),
    (SUSPICION, FieldKind::Number, Per::Step),
    ("reward", FieldKind::Number, Per::Run),
    (SCORE, FieldKind::Number, Per::Run),
    ("grade", FieldKind::Text, Per::Run),
    ("mistake_agent", FieldKind::Text, Per::Run),
    ("risk_type", FieldKind::Text, Per::Run),
    ("failure_mode", FieldKind::Text, Per::Run),
    ("ambiguous", FieldKind::YesNo, Per::Run),
    (RATIONALE, FieldKind::Text, Per::Run),
    (FAILED, FieldKind::Text, Per::Run),
    (JUDGE_CALL, FieldKind::Text, Per::Run),
    (JUDGE_QUOTATIONS, FieldKind::Text, Per::Step),
    (JUDGE_SPLIT, FieldKind::Text, Per::Run),
    (JUDGE_TUNING, FieldKind::Text, Per::Run),
    (JUDGE_WARNINGS, FieldKind::Text, Per::Run),
    (RULE_OUTCOME, FieldKind::Text, Per::Run),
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
            let known = BUILT_IN.map(|(name, _)| name);
            bail!(Error::unknown(format!("there is no scheme `{name}`"), name, known));
        };
        Ok(Self { text: (*text).to_owned(), path: name.into() })
    }

    /// Parses the scheme, and adds the fields that datasets use, so that their labels can be read.
    pub fn read(&self) -> Result<Scheme> {
        let parse = |text: &str| parse_scheme(text, &self.path);
        let mut scheme = parse(&self.text)?;
        if let Some((field, fault)) = scheme_rules::first_fault(&scheme) {
            let names_field =
                |line: &&str| line.trim_start().starts_with("name") && line.contains(&format!("\"{field}\""));
            let line = (1..).zip(self.text.lines()).filter(|(_, line)| names_field(line)).last();
            let number = line.map(|(number, _)| number);
            bail!(Problem::new(&self.path, number, format!("field `{field}`: {fault}")));
        }
        scheme.note_wording();
        for mut field in parse(REMARKS)?.fields {
            let taken: Vec<char> = scheme.fields.iter().flat_map(scheme_rules::keys).collect();
            field.key = field.key.filter(|key| !taken.contains(key));
            if scheme.field(&field.name).is_none() {
                scheme.fields.push(field);
            }
        }
        let extra =
            EXTRA_FIELDS.map(|(name, kind, per)| Field { name: name.into(), kind, per, ..Field::default() });
        let usual = parse(BUILT_IN[0].1)?.fields.into_iter().chain(parse(BUILT_IN[1].1)?.fields);
        for field in usual.chain(extra).chain(Ruling::fields()).chain(Teaching::fields()) {
            if scheme.field(&field.name).is_none() {
                scheme.other_fields.push(field);
            }
        }
        Ok(scheme)
    }
}

/// The kinds `marks` and `comments` are short for a category and a text with `per = "step"`. Spans are per step too.
fn parse_scheme(text: &str, path: &Path) -> Result<Scheme> {
    let mut scheme: Scheme = super::parse_toml(text, path)?;
    let written: toml::Value = super::parse_toml(text, path)?;
    for (index, field) in scheme.fields.iter_mut().enumerate() {
        let kind = written.get("fields").and_then(|fields| fields.get(index)?.get("kind")?.as_str());
        if matches!(kind, Some("marks" | "comments" | "spans")) {
            field.per = Per::Step;
        }
    }
    Ok(scheme)
}

#[cfg(test)]
pub fn default_scheme() -> Scheme {
    SchemeSource::find("default", Path::new("")).unwrap().read().unwrap()
}
