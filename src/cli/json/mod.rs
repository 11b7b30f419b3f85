//! Defines what `--json` prints for figures and for runs. Programs rely on these keys, so none may be renamed.

pub mod agreement;
pub mod figures;
pub mod rates;
pub mod runs;
pub mod scores;
