//! Names a judge's versions and repeats, and finds the version that a user means.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use crate::error::Error;
use crate::judge::{Judge, Version};
use crate::model::{FAILED, JUDGE_CALL, JudgeCall, Label, RaterKind, RaterName, Study};
use crate::text;
use crate::workspace::Workspace;

/// The model and template behind a rater that `stepsight judge` made.
#[derive(Serialize)]
pub struct Provenance {
    pub model: String,
    /// The template's path from the workspace's folder, if the file is still there.
    pub template: Option<PathBuf>,
    pub last_verdict: String,
}

fn is_verdict(label: &&Label) -> bool {
    !label.answers.contains_key(FAILED)
}

/// The byte offsets at which `name` appears as a whole name in a rater, a panel's formula or a query.
fn mentions<'a>(typed: &'a str, name: &'a str) -> impl DoubleEndedIterator<Item = usize> + 'a {
    let offsets: Vec<usize> = typed.match_indices(name).map(|(at, _)| at).collect();
    offsets.into_iter().filter(move |at| {
        typed[..*at].chars().next_back().is_none_or(|before| " (,:\"".contains(before))
            && typed[at + name.len()..].chars().next().is_none_or(|after| " ),.\"#>".contains(after))
    })
}

pub fn raters_of(workspace: &Workspace, judge: &Judge, repeats: u16) -> Result<Vec<String>> {
    let digits = format!("{:.6}", judge.version.hash.to_string());
    let versioned = RaterName { judge: &judge.name, version: Some(&digits), repeat: None };
    // A version that never gave a verdict, such as a mistyped model, does not keep the name.
    let mut verdicts =
        workspace.study().runs.iter().filter_map(|run| run.label(&judge.name)).filter(is_verdict);
    let is_first = workspace.kind_of(&versioned.to_string()).is_none()
        && verdicts.all(|label| judge.version.gave(label, None));
    let first = if is_first { RaterName { version: None, ..versioned } } else { versioned };
    let name = |repeat: u16| RaterName { repeat: (repeat > 1).then_some(repeat), ..first }.to_string();
    let raters: Vec<String> = (1..=repeats).map(name).collect();
    // A judge is named by an argument, so a hint must not point to --as.
    let reworded = |mut error: anyhow::Error| {
        if let Some(error) = error.downcast_mut::<Error>() {
            error.hints.iter_mut().for_each(|hint| *hint = hint.replace(" with --as", ""));
        }
        error
    };
    for rater in raters.iter().chain([&judge.name]) {
        workspace.check_author(rater, RaterKind::Judge).map_err(reworded)?;
    }
    Ok(raters)
}

pub fn provenance(workspace: &Workspace, rater: &str) -> Option<Provenance> {
    workspace.study().raters.iter().find(|known| known.name == rater && known.fields.contains(JUDGE_CALL))?;
    let verdicts = workspace.study().runs.iter().filter_map(|run| {
        let label = run.label(rater).filter(is_verdict)?;
        Some((&workspace.book().entry(run.summary.id, rater, JUDGE_CALL)?.time, label))
    });
    let (time, label) = verdicts.max_by_key(|(time, _)| *time)?;
    let JudgeCall { model, prompt, .. } = label.judge_call()?;
    let template =
        Some(Version::template_file(prompt)).filter(|file| workspace.folder().path.join(file).is_file());
    Some(Provenance { model, template, last_verdict: time.to_string() })
}

/// The versions of a judge in the order of their last verdicts.
fn versions<'a>(workspace: &'a Workspace, name: &str) -> Vec<&'a str> {
    let is_version = |own: RaterName<'_>| own.judge == name && own.repeat.is_none();
    let raters = workspace.study().raters.iter();
    let versions = raters.filter(|rater| rater.name == name || is_version(RaterName::parse(&rater.name)));
    let dated = versions
        .filter_map(|rater| Some((provenance(workspace, &rater.name)?.last_verdict, rater.name.as_str())));
    dated.sorted().map(|(_, rater)| rater).collect()
}

/// The version of a judge that gave the most recent verdict.
pub fn latest_version<'a>(workspace: &'a Workspace, name: &str) -> Option<&'a str> {
    versions(workspace, name).pop()
}

/// The study with the order of each judge's versions, which only the workspace's history tells.
pub fn study_with_versions(workspace: &Workspace) -> Study {
    let of =
        |judge: &str| (judge.to_owned(), versions(workspace, judge).into_iter().map(str::to_owned).collect());
    Study { versions: workspace.study().versioned_judges().map(of).collect(), ..workspace.study().clone() }
}

/// A rater, formula or query with each `NAME@latest` spelled out, and the notes on its bare names.
pub fn with_versions(workspace: &Workspace, typed: &str) -> (String, Vec<String>) {
    let (study, mut spelled) = (workspace.study(), typed.to_owned());
    for name in study.raters.iter().map(|rater| rater.name.as_str()) {
        let alias = format!("{name}{}", RaterName::LATEST);
        let Some(latest) = typed.contains(&alias).then(|| latest_version(workspace, name)).flatten() else {
            continue;
        };
        for at in mentions(&spelled.clone(), &alias).rev() {
            spelled.replace_range(at..at + alias.len(), latest);
        }
    }
    (spelled, version_notes(study, typed, |judge| latest_version(workspace, judge)))
}

/// A note for each bare name that is not its judge's latest version.
pub fn version_notes<'a>(
    study: &Study,
    typed: &str,
    latest: impl Fn(&str) -> Option<&'a str>,
) -> Vec<String> {
    // Names are found in any letter case, and a panel from the settings names its members out of sight.
    let is_named =
        |within: &str, name: &str| mentions(&text::fold(within), &text::fold(name)).next().is_some();
    let panels = study.panels.iter().filter(|panel| is_named(typed, &panel.name));
    let typed = panels.flat_map(|panel| panel.sources()).chain([typed.to_owned()]).join(" ");
    let note = |name: &str| {
        let (latest, alias) = (latest(name).filter(|latest| *latest != name)?, RaterName::LATEST);
        Some(format!(
            "{name} is that judge's first version; its latest is {latest}, which {name}{alias} also names"
        ))
    };
    study.versioned_judges().filter(|name| is_named(&typed, name)).filter_map(note).collect()
}
