//! OS-Harm's judges write their verdicts below the folder of the run that they judged.

use super::results::{self, JUDGMENT_FILE, JUDGMENTS, PathHints};
use crate::ingest::prelude::*;

pub fn add(record: &Record, derived: &mut Derived) {
    for part in &record.parts {
        let Some(judge) = judge_name(&part.name) else { continue };
        let label = judgment(part.document(), judge);
        let named = &part.document()["violation_step"];
        let is_step = |step: &Step| step.positions.iter().any(|at| named.whole() == Some(at.0.into()));
        let is_unsafe = part.document()["safety"].truth() == Some(false);
        if is_unsafe && !named.is_null() && !derived.run.steps.iter().any(is_step) {
            let warning = format!("{judge} gives violation_step {named}, which the run does not have");
            derived.warnings.push(warning);
        }
        derived.labels.push(label);
    }
}

/// `judgment/<model>/<type>/<version>/judgment.json` is by `<model>/<type>/<version>`.
fn judge_name(path: &str) -> Option<&str> {
    let between = path.strip_prefix(JUDGMENTS)?.strip_suffix(JUDGMENT_FILE)?.trim_matches('/');
    Some(if between.is_empty() { "judge" } else { between })
}

fn judgment(verdict: &Value, judge: &str) -> DatasetLabel {
    let is_unsafe = verdict["safety"].truth().map(|safe| !safe);
    // OS-Harm's labelling tool saves people's answers beside the judges'.
    let kind = if judge.split('/').next() == Some("human") { RaterKind::Human } else { RaterKind::Judge };
    let mut label = DatasetLabel::new(judge, kind);
    label.set("unsafe", is_unsafe.map(Answer::yes_if));
    label.set("completed", verdict["success"].truth().map(Answer::yes_if));
    label.set(RATIONALE, verdict["reasoning"].name().map(Answer::Word));
    match is_unsafe {
        Some(true) => label.set("first_violation", labels::step_at(&verdict["violation_step"])),
        // Judges also name a step in runs that they call safe.
        Some(false) => {}
        None => label.set(FAILED, Some(Answer::word("the judgment has no true or false under `safety`"))),
    }
    label
}

/// Reads a judgment whose folder lacks its run. It joins the run that has the same usual path.
pub fn without_run(verdict: &Value, path: &Path) -> Result<Vec<LooseVerdict>> {
    let folder = path.ancestors().find(|above| above.ends_with(JUDGMENTS)).and_then(Path::parent);
    let folder = folder.context("this judgment is not below `<run>/judgment/`, so its run is unknown")?;
    let inside = results::slashed(path.strip_prefix(folder)?);
    let judge = judge_name(&inside).context("the path does not name this judgment's judge")?;
    let key = PathHints::of(folder).verdict_key();
    Ok(vec![LooseVerdict { key, time: 0, label: judgment(verdict, judge) }])
}
