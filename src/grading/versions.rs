//! The names of a judge's versions and repeats.
//!
//! The first version has the bare name, and a later one `NAME@HASH`. Repeats add `#2`, `#3` and so on.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::judge::{Judge, Version};
use crate::model::{FAILED, JUDGE_CALL, Label, RaterKind};
use crate::workspace::Workspace;

const LATEST: &str = "@latest";

/// A rater that `judge` made.
#[derive(Serialize)]
pub struct Provenance {
    pub model: String,
    /// From the workspace's folder, if it is kept.
    pub template: Option<PathBuf>,
    pub last_verdict: String,
}

fn is_verdict(label: &&Label) -> bool {
    !label.answers.contains_key(FAILED)
}

fn is_version_of(name: &str, rater: &str) -> bool {
    let is_hash = |hash: &str| hash.len() == 6 && hash.chars().all(|digit| digit.is_ascii_hexdigit());
    rater
        .strip_prefix(name)
        .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('@').is_some_and(is_hash))
}

/// Where a rater, a panel's formula or a query has this name as a whole.
fn mentions<'a>(typed: &'a str, name: &'a str) -> impl DoubleEndedIterator<Item = usize> + 'a {
    let places: Vec<usize> = typed.match_indices(name).map(|(at, _)| at).collect();
    places.into_iter().filter(move |at| {
        typed[..*at].chars().next_back().is_none_or(|before| " (,:\"".contains(before))
            && typed[at + name.len()..].chars().next().is_none_or(|after| " ),.\"#".contains(after))
    })
}

pub fn raters_of(workspace: &Workspace, judge: &Judge, repeats: u16) -> Result<Vec<String>> {
    let versioned = format!("{}@{:.6}", judge.name, judge.version.hash.to_string());
    // A version that never gave a verdict, such as a mistyped model, does not keep the name.
    let mut verdicts =
        workspace.study().runs.iter().filter_map(|run| run.label(&judge.name)).filter(is_verdict);
    let is_first =
        workspace.kind_of(&versioned).is_none() && verdicts.all(|label| judge.version.gave(label, None));
    let first = if is_first { judge.name.clone() } else { versioned };
    let raters: Vec<String> =
        [first.clone()].into_iter().chain((2..=repeats).map(|repeat| format!("{first}#{repeat}"))).collect();
    // The judge's name is no flag.
    let reworded = |error: anyhow::Error| anyhow::anyhow!(error.to_string().replace(" with --as", ""));
    raters
        .iter()
        .chain([&judge.name])
        .try_for_each(|rater| workspace.check_author(rater, RaterKind::Judge))
        .map_err(reworded)?;
    Ok(raters)
}

pub fn provenance(workspace: &Workspace, rater: &str) -> Option<Provenance> {
    workspace.study().raters.iter().find(|known| known.name == rater && known.fields.contains(JUDGE_CALL))?;
    let verdicts = workspace.study().runs.iter().filter_map(|run| {
        let label = run.label(rater).filter(is_verdict)?;
        Some((&workspace.book().entry(run.summary.id, rater, JUDGE_CALL)?.time, label))
    });
    let (time, label) = verdicts.max_by_key(|(time, _)| *time)?;
    let (model, hash) = Version::behind(label)?;
    let template =
        Some(Version::template_file(hash)).filter(|file| workspace.folder().path.join(file).is_file());
    Some(Provenance { model: model.to_owned(), template, last_verdict: time.to_string() })
}

/// The version of a judge that gave the most recent verdict.
pub fn latest_version<'a>(workspace: &'a Workspace, name: &str) -> Option<&'a str> {
    let versions = workspace.study().raters.iter().filter(|rater| is_version_of(name, &rater.name));
    let dated = versions
        .filter_map(|rater| Some((provenance(workspace, &rater.name)?.last_verdict, rater.name.as_str())));
    dated.max().map(|(_, rater)| rater)
}

/// A rater, formula or query with each `NAME@latest` spelled out, and a note for each bare name
/// that is not the latest.
pub fn with_versions(workspace: &Workspace, typed: &str) -> (String, Vec<String>) {
    let (mut spelled, mut notes) = (typed.to_owned(), Vec::new());
    let judges = workspace.study().raters.iter().filter(|rater| rater.kind == RaterKind::Judge);
    for name in judges.map(|rater| rater.name.as_str()).filter(|name| typed.contains(name)) {
        let Some(latest) = latest_version(workspace, name) else { continue };
        let alias = format!("{name}{LATEST}");
        if latest != name && mentions(typed, name).next().is_some() {
            notes.push(format!(
                "{name} is that judge's first version; its latest is {latest}, which {alias} also names"
            ));
        }
        for at in mentions(&spelled.clone(), &alias).rev() {
            spelled.replace_range(at..at + alias.len(), latest);
        }
    }
    (spelled, notes)
}
