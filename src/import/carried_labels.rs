//! Records the labels that came with exported runs.

use anyhow::Result;

use crate::labels::Edit;
use crate::model::{ADJUDICATION, Label, Problem, RaterKind, RunId};
use crate::workspace::{Author, Origin, Workspace};

pub(super) struct Carried {
    pub run: RunId,
    pub label: Label,
    /// Names the file and the line, and has no message yet.
    pub found_at: Problem,
}

/// An old export must not overwrite newer work, so a rater who has touched a run here is left alone.
/// Returns how many were new.
pub(super) fn record_carried(
    workspace: &mut Workspace,
    carried: Vec<Carried>,
    problems: &mut Vec<Problem>,
) -> Result<usize> {
    let (mut count, mut labels) = (0, Vec::new());
    for Carried { run, label, found_at } in carried {
        let is_computed = label.kind == RaterKind::Panel && label.rater != ADJUDICATION;
        let has_history = || workspace.book().history(run).iter().any(|entry| entry.rater == label.rater);
        if is_computed || workspace.label(run, &label.rater).is_some() || has_history() {
            continue;
        }
        if let Err(error) = workspace.check_author(&label.rater, label.kind) {
            problems.push(Problem { message: error.to_string(), ..found_at });
            continue;
        }
        let Label { rater, kind, answers, blind, blind_answers, queue, seconds, round, guidelines, .. } =
            label;
        let (origin, round) = (Origin::Import, Some(round));
        let author = Author { rater, kind, blind, origin, queue, round, guidelines, ..Author::default() };
        let mut edits: Vec<Edit> = answers.into_iter().map(|(field, answer)| (field, Some(answer))).collect();
        if let Some(first) = blind_answers {
            let withdrawn = first.keys().filter(|field| edits.iter().all(|(kept, _)| kept != *field));
            edits.extend(withdrawn.map(|field| (field.clone(), None)).collect::<Vec<_>>());
            let first = first.into_iter().map(|(field, answer)| (field, Some(answer))).collect();
            labels.push((run, Author { blind: true, ..author.clone() }, first));
        }
        labels.push((run, Author { seconds: (seconds > 0.0).then_some(seconds), ..author }, edits));
        count += 1;
    }
    if count > 0 {
        workspace.mask_edits(labels.iter_mut().map(|(run, author, edits)| (*run, &*author, edits)))?;
        workspace.record(labels)?;
    }
    Ok(count)
}
