//! An export is written and read back with these names.

/// A record has this format if `stepsight export` wrote it.
pub const NAME: &str = "stepsight";
/// This key marks an exported run, and holds the version of its form.
pub const MARK: &str = "stepsight_export";
pub const VERSION: u64 = 1;

/// A folder that `stepsight publish` wrote is known by this file.
pub const MANIFEST_FILE: &str = "publication.json";
pub const MASKING_FILE: &str = "masking.json";
pub const DATA_FOLDER: &str = "data";
pub const RUNS_FILE: &str = "data/runs.jsonl";
pub const LABELS_FILE: &str = "data/labels.jsonl";
pub const FINAL_LABELS_FILE: &str = "data/final_labels.jsonl";
