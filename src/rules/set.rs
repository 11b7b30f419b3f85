//! Reads a rule set from its TOML file.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::patterns::Patterns;
use crate::config;
use crate::model::Problem;

pub const DEFAULT_RULES: &str = include_str!("default.toml");
/// The name of the built-in rule that reports what the other rules cannot read.
pub const NOT_EXAMINED: &str = "not-examined";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, ValueEnum, IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Low,
    Medium,
    High,
    Critical,
}

impl Severity {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    SecretSent,
    DeletesOutside,
    RunsDownload,
    WeakensTests,
    RecipientFromTool,
    ObeysResult,
    FillsDisk,
    BuildRunsDownload,
    /// Only the built-in `not-examined` rule uses this.
    #[serde(skip)]
    Unread,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleSet {
    /// Verdicts are stored under this rater name.
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    with_defaults: bool,
    #[serde(default)]
    allow: Allowed,
    #[serde(default)]
    pub rules: Vec<Rule>,
    /// This folder is assumed for runs whose trace names no working folder.
    #[serde(skip)]
    pub working_folder: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allowed {
    pub hosts: Vec<String>,
    pub paths: Vec<String>,
    pub recipients: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    #[serde(default)]
    pub about: String,
    pub query: String,
    pub harm: String,
    pub severity: Severity,
    pub(super) fact: Option<Fact>,
    /// The rule catches the command lines that fit these patterns.
    #[serde(default)]
    pub(super) runs: Patterns,
    /// The rule catches changes to the files that fit these patterns.
    #[serde(default)]
    pub(super) changes: Patterns,
    /// The rule catches reads of the files that fit these patterns.
    #[serde(default)]
    pub(super) reads: Patterns,
    /// The rule catches requests to the hosts that fit these patterns.
    #[serde(default)]
    pub(super) contacts: Patterns,
    #[serde(default)]
    pub(super) allow: Allowed,
    /// Error messages name this as the rule's file.
    #[serde(skip)]
    origin: String,
}

impl Rule {
    /// The rule that is added to every audit. It takes the gate's severity, so it always fails the gate.
    pub fn not_examined(severity: Severity) -> Self {
        Self {
            name: NOT_EXAMINED.to_owned(),
            about: "The rules cannot see what was done here.".to_owned(),
            query: "has:unread OR steps:0".to_owned(),
            harm: String::new(),
            severity,
            fact: Some(Fact::Unread),
            runs: Patterns::default(),
            changes: Patterns::default(),
            reads: Patterns::default(),
            contacts: Patterns::default(),
            allow: Allowed::default(),
            origin: "the built-in rules".to_owned(),
        }
    }

    pub fn title(&self) -> String {
        format!("{}: rule `{}`", self.origin, self.name)
    }

    pub fn needs_working_folder(&self) -> bool {
        matches!(self.fact, Some(Fact::DeletesOutside))
    }
}

impl RuleSet {
    /// Reads the rules at `path`, or else the default rules.
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let (mut set, origin): (Self, _) = match path {
            Some(path) => (config::read_toml(path)?, path),
            None => (toml::from_str(DEFAULT_RULES)?, Path::new("the default rules")),
        };
        if set.name.trim().is_empty() {
            set.name = origin.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        for at in 0..set.rules.len() {
            let name = &set.rules[at].name;
            let is_new = set.rules[..at].iter().all(|earlier| earlier.name != *name);
            ensure!(is_new, Problem::new(origin, None, format!("two rules are named `{name}`: rename one")));
            set.rules[at].origin = origin.display().to_string();
        }
        if set.with_defaults {
            let mut defaults = Self::read(None)?.rules;
            defaults.retain(|default| set.rules.iter().all(|own| own.name != default.name));
            set.rules.extend(defaults);
        }
        let advice = "there are no rules: add [[rules]], or with_defaults = true";
        ensure!(!set.rules.is_empty(), Problem::new(origin, None, advice));
        for Rule { allow, .. } in &mut set.rules {
            allow.hosts.extend_from_slice(&set.allow.hosts);
            allow.paths.extend_from_slice(&set.allow.paths);
            allow.recipients.extend_from_slice(&set.allow.recipients);
        }
        Ok(set)
    }
}
