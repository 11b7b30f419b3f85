//! An export is written and read back with these names.

/// A record has this format if `stepsight export` wrote it.
pub const NAME: &str = "stepsight";
/// This key marks an exported run, and holds the version of its form.
pub const MARK: &str = "stepsight_export";
pub const VERSION: u64 = 1;
