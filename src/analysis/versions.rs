//! What a judge's other versions and repeats mean for its figures.

use crate::judge::Half;
use crate::model::{JUDGE_CALL, JUDGE_TUNING, Rater, Study};

/// So many verdicts do not all fall into one half by chance.
const BEYOND_CHANCE: usize = 10;

/// The judge's name without its version and repeat.
fn family(rater: &str) -> &str {
    rater.split(['@', '#']).next().unwrap_or(rater)
}

impl Study {
    pub(super) fn is_repeat(&self, rater: &str) -> bool {
        let first = rater.rsplit_once('#').filter(|(_, repeat)| repeat.parse::<u16>().is_ok());
        first.is_some_and(|(first, _)| {
            self.raters.iter().any(|known| known.name == first && known.fields.contains(JUDGE_CALL))
        })
    }

    /// Whether some version of a judge, or of a panel's member, was run on the `dev` half alone.
    pub(super) fn is_tuned(&self, rater: &str) -> bool {
        let members =
            self.panel(rater).map_or(vec![rater], |panel| panel.members.iter().map(String::as_str).collect());
        let is_version = |known: &&Rater| {
            known.fields.contains(JUDGE_CALL)
                && members.iter().any(|member| family(member) == family(&known.name))
        };
        let is_dev_only = |version: &Rater| {
            let mut runs = self.runs.iter().filter(|run| run.label(&version.name).is_some());
            version.runs >= BEYOND_CHANCE && runs.all(|run| Half::of(&run.summary) == Half::Dev)
        };
        self.raters
            .iter()
            .filter(is_version)
            .any(|version| version.fields.contains(JUDGE_TUNING) || is_dev_only(version))
    }
}
