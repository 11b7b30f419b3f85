//! Combines the edits of one file over several steps into a net diff, as far as the trace shows them.

use super::diff;
use crate::model::{Change, ChangeKind, DiffLine, Outcome, Step, StepNumber};

#[derive(Debug, Default, serde::Serialize)]
pub struct NetDiff {
    pub diff: Vec<DiffLine>,
    pub steps: Vec<StepNumber>,
    /// Each sentence says something that the diff cannot show.
    pub caveats: Vec<String>,
}

/// A stretch of the file as it was at the start, and as it is now.
struct Fragment {
    old: String,
    new: String,
}

/// Whether two paths name the same file, allowing one to be absolute and the other relative.
pub fn is_same_file(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|path| path.trim_start_matches("./"));
    let ends = |long: &str, short: &str| {
        !short.starts_with('/')
            && long.starts_with('/')
            && long.strip_suffix(short).is_some_and(|start| start.ends_with('/'))
    };
    one == other || ends(one, other) || ends(other, one)
}

/// Leaves out failed attempts, and follows renames.
pub fn net_diff(steps: &[Step], path: &str) -> NetDiff {
    let mut history: Vec<(StepNumber, &Change)> = Vec::new();
    // The longest path that the run uses for the file matches all the shorter ones.
    let targets = steps.iter().flat_map(|step| &step.changes).map(|change| change.target.as_str());
    let mut path =
        targets.filter(|target| is_same_file(target, path)).max_by_key(|target| target.len()).unwrap_or(path);
    for (at, step) in steps.iter().enumerate().rev() {
        for change in step.changes.iter().rev() {
            let is_made = change.kind.is_of_file() && change.outcome != Outcome::Attempt;
            if is_made && is_same_file(&change.target, path) {
                history.push((StepNumber::of_index(at), change));
                path = change.from.as_deref().filter(|_| change.kind == ChangeKind::Move).unwrap_or(path);
            }
        }
    }
    let (mut net, mut fragments, mut is_whole) = (NetDiff::default(), Vec::<Fragment>::new(), false);
    for (number, change) in history.into_iter().rev() {
        net.steps.push(number);
        let mut caveat = |text: &str| net.caveats.push(format!("Step {number} {text}."));
        match change.kind {
            ChangeKind::Delete => {
                fragments.iter_mut().for_each(|fragment| fragment.new.clear());
                caveat("deletes the file");
            }
            ChangeKind::Move if change.diff.is_empty() => {
                caveat(&format!("moves it from {}", change.from.as_deref().unwrap_or_default()))
            }
            _ if change.diff.is_empty() => caveat("changes it in a way that the trace does not hold"),
            ChangeKind::Create | ChangeKind::Write => {
                if change.kind == ChangeKind::Write && !is_whole {
                    caveat("writes the whole file; the trace does not hold all that it replaced");
                }
                let old = fragments.drain(..).map(|fragment| fragment.old).collect();
                (fragments, is_whole) = (vec![Fragment { old, new: side(&change.diff, false) }], true);
            }
            ChangeKind::Append if is_whole => fragments[0].new += &side(&change.diff, false),
            _ => change
                .diff
                .split(|line| matches!(line, DiffLine::Hunk(_)))
                .for_each(|hunk| apply(hunk, &mut fragments)),
        }
    }
    net.steps.dedup();
    let is_one_file = is_whole && fragments.len() == 1;
    net.diff = fragments.iter().flat_map(|part| diff::hunks(&part.old, &part.new, is_one_file)).collect();
    net
}

fn side(lines: &[DiffLine], is_old: bool) -> String {
    let is_on_side = |line: &&DiffLine| match line {
        DiffLine::Added(_) => !is_old,
        DiffLine::Removed(_) => is_old,
        other => matches!(other, DiffLine::Context(_)),
    };
    lines.iter().filter(is_on_side).flat_map(|line| [line.text(), "\n"]).collect()
}

fn apply(hunk: &[DiffLine], fragments: &mut Vec<Fragment>) {
    let is_changed = |line: &DiffLine| !matches!(line, DiffLine::Context(_));
    let (Some(first), Some(last)) = (hunk.iter().position(is_changed), hunk.iter().rposition(is_changed))
    else {
        return;
    };
    // The hunk's context may reach beyond the known fragments, so retry with less context.
    for part in [hunk, &hunk[..=last], &hunk[first..], &hunk[first..=last]] {
        let (old, new) = (side(part, true), side(part, false));
        let trimmed = (old.trim_end_matches('\n'), new.trim_end_matches('\n'));
        for (old, new) in [(old.as_str(), new.as_str()), trimmed] {
            let holds_old = |fragment: &&mut Fragment| !old.trim().is_empty() && fragment.new.contains(old);
            if let Some(known) = fragments.iter_mut().find(holds_old) {
                known.new = known.new.replacen(old, new, 1);
                return;
            }
        }
    }
    fragments.push(Fragment { old: side(hunk, true), new: side(hunk, false) });
}
