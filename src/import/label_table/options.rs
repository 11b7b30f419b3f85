//! Holds what the user says about how to read a table of labels.

use crate::model::{RaterKind, StepUnit};
use crate::text::Encoding;

#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// Names the rater of every row, whatever the table says.
    pub rater: Option<String>,
    /// The rater of a table with no such column.
    pub default_rater: String,
    pub kind: Option<RaterKind>,
    /// A field, `run`, `rater`, `kind` or `step`, and the column that holds it.
    pub map: Vec<(String, String)>,
    pub yes: Vec<String>,
    pub no: Vec<String>,
    /// The yes/no fields whose columns hold the opposite.
    pub invert: Vec<String>,
    pub sheet: Option<String>,
    pub encoding: Encoding,
    pub dry_run: bool,
    pub step_base: Option<usize>,
    pub step_unit: Option<StepUnit>,
    pub key: Vec<String>,
    pub without_traces: bool,
    /// Leaves alone every run that the row's rater has touched here.
    pub only_fill_gaps: bool,
}
