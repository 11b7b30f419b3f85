//! Masks the scheme and the guidelines.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use toml::{Table, Value};

use super::disguise::Disguise;
use crate::config::SchemeSource;
use crate::export::published::{SCHEME_FILE, scheme_table};
use crate::model::{GuidelineVersion, Scheme};
use crate::report::sheet::markdown_text;

pub struct MaskedScheme {
    pub text: String,
    pub scheme: Scheme,
    /// The wording of the earlier versions of the guidelines.
    pub earlier: Vec<String>,
    /// A version is a hash of the wording, so masking can change it.
    pub versions: HashMap<GuidelineVersion, GuidelineVersion>,
}

pub fn mask_scheme(
    own: &Scheme,
    wordings: &BTreeMap<GuidelineVersion, String>,
    disguise: &Disguise<'_>,
) -> Result<MaskedScheme> {
    let mut table = scheme_table(own)?;
    mask_table(&mut table, false, disguise);
    let text = toml::to_string(&table)?;
    let scheme = SchemeSource { text: text.clone(), path: SCHEME_FILE.into() }.read();
    let scheme = scheme.context("the scheme does not survive masking; --keep WORD leaves a word as it is")?;
    let (mut earlier, mut versions) = (Vec::new(), HashMap::from([(own.version, scheme.version)]));
    for (version, wording) in wordings.iter().filter(|(version, _)| **version != own.version) {
        let wording = disguise.masker.text(wording);
        versions.insert(*version, GuidelineVersion::of(&wording));
        earlier.push(wording);
    }
    Ok(MaskedScheme { text, scheme, earlier, versions })
}

fn mask_table(table: &mut Table, is_field: bool, disguise: &Disguise<'_>) {
    for (key, value) in table.iter_mut() {
        if let Value::Table(keys) = value {
            *keys = std::mem::take(keys)
                .into_iter()
                .map(|(answer, key)| (disguise.masker.text(&answer), key))
                .collect();
        }
        let items = match value {
            Value::Array(items) => items.as_mut_slice(),
            single => std::slice::from_mut(single),
        };
        for item in items {
            match (key.as_str(), item) {
                ("kind" | "per" | "key", _) => {}
                ("name" | "parent" | "all_of", Value::String(name)) if is_field => {
                    *name = disguise.field(name)
                }
                (_, Value::String(text)) => *text = disguise.masker.text(text),
                ("fields" | "choices", Value::Table(inner)) => mask_table(inner, key == "fields", disguise),
                _ => {}
            }
        }
    }
}

/// The guidelines as a page. Their author's own words stay as they are, since they may be Markdown.
pub fn guidelines_page(masked: &MaskedScheme) -> String {
    let scheme = &masked.scheme;
    let mut page =
        format!("# Guidelines\n\nThis is version {}.\n\n{}\n", scheme.version, scheme.guidelines.trim());
    for field in scheme.fields.iter().filter(|field| field.is_measurable()) {
        page += &format!("\n## {}\n\n{}\n", markdown_text(&field.name), markdown_text(&field.about));
        let choice = |name: &str, about: &str| {
            format!("- {}", markdown_text(format!("{name}: {about}").trim_end_matches([':', ' '])))
        };
        let choices: Vec<String> = field.choices.iter().map(|own| choice(&own.name, &own.about)).collect();
        if !choices.is_empty() {
            page += &format!("\n{}\n", choices.join("\n"));
        }
    }
    for wording in &masked.earlier {
        let indented: String = wording.lines().map(|line| format!("    {line}\n")).collect();
        page += &format!("\n## The earlier version {}\n\n{indented}", GuidelineVersion::of(wording));
    }
    page
}
