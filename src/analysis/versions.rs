//! Tells whether a rater is a repeat of a judge, and whether a judge was tuned on the dev half.

use crate::judge::Half;
use crate::model::{JUDGE_CALL, JUDGE_TUNING, Panel, Rater, RaterName, Study};

/// This many verdicts do not all fall into one half by chance.
const BEYOND_CHANCE: usize = 10;

impl Study {
    pub(super) fn is_repeat(&self, rater: &str) -> bool {
        let name = RaterName::parse(rater);
        let first = RaterName { repeat: None, ..name }.to_string();
        name.repeat.is_some()
            && self.raters.iter().any(|known| known.name == first && known.fields.contains(JUDGE_CALL))
    }

    /// Whether some version of a judge, or of a panel's member, was run on the `dev` half alone.
    pub(super) fn is_tuned(&self, rater: &str) -> bool {
        let members = self.panel(rater).map_or(vec![rater.to_owned()], Panel::sources);
        let is_version = |known: &&Rater| {
            let is_its =
                |member: &String| RaterName::parse(member).judge == RaterName::parse(&known.name).judge;
            known.fields.contains(JUDGE_CALL) && members.iter().any(is_its)
        };
        let is_dev_only = |version: &Rater| {
            let mut runs = self.runs.iter().filter(|run| run.label(&version.name).is_some());
            version.runs >= BEYOND_CHANCE && runs.all(|run| Half::of(run.summary.task_id()) == Half::Dev)
        };
        let mut versions = self.raters.iter().filter(is_version);
        versions.any(|version| version.fields.contains(JUDGE_TUNING) || is_dev_only(version))
    }
}
