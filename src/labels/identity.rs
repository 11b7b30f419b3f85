//! Works out the hashes by which a label or a queue recognises its run in another workspace.

use std::path::Path;

use crate::model::{Hash64, RatedRun, RunIdentity};

pub fn identity_of(run: &RatedRun) -> RunIdentity {
    RunIdentity {
        saw: run.summary.outline().whole(),
        results: run.summary.results(),
        family: run.summary.family(),
        source: run.sources.first().map(|path| source_of(run, path)),
    }
}

/// A hash of the run's name, model and file name in one half, and of its folder's name in the other.
fn source_of(run: &RatedRun, path: &Path) -> Hash64 {
    let name = |path: Option<&Path>| path.and_then(Path::file_name).unwrap_or_default().display().to_string();
    let (summary, model) = (&run.summary, run.summary.model().unwrap_or_default());
    let file = Hash64::of_bytes(format!("{}\n{model}\n{}", summary.name(), name(Some(path))).as_bytes());
    Hash64(file.0 << 32 | Hash64::of_bytes(name(path.parent()).as_bytes()).0 >> 32)
}

/// 2 for the same file in a folder of the same name, 1 for the same file, and else 0.
pub(super) fn likeness(run: &RatedRun, source: Option<Hash64>) -> u32 {
    let halves = |path: &Path| Some((source?.0 ^ source_of(run, path).0).leading_zeros() / 32);
    run.sources.iter().filter_map(|path| halves(path)).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_identity_leaves_the_summary_packed() {
        let run = super::RatedRun::new(Default::default(), vec!["a/b.json".into()].into(), 0);
        super::identity_of(&run);
        assert!(run.summary.is_packed());
    }
}
