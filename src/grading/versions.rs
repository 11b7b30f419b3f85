//! Names a judge's versions and repeats, and finds the version that a user means.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::error::Error;
use crate::judge::{Judge, Version};
use crate::model::{FAILED, JUDGE_CALL, JudgeCall, Label, RaterKind, RaterName};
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

/// The version of a judge that gave the most recent verdict.
pub fn latest_version<'a>(workspace: &'a Workspace, name: &str) -> Option<&'a str> {
    let is_version = |own: RaterName<'_>| own.judge == name && own.repeat.is_none();
    let raters = workspace.study().raters.iter();
    let versions = raters.filter(|rater| rater.name == name || is_version(RaterName::parse(&rater.name)));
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
        let alias = format!("{name}{}", RaterName::LATEST);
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
