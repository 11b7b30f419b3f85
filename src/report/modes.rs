//! Words a failure mode's models, and how well its query fits.

use itertools::Itertools;

use crate::discover::{Fit, Mode};
use crate::text;

pub fn models(mode: &Mode) -> Option<String> {
    let mut models = mode.models.iter().map(|(model, runs)| format!("{} {runs}", text::one_line(model, 60)));
    (!mode.models.is_empty()).then(|| models.join(", "))
}

pub fn fit(mode: &Mode) -> String {
    let (size, Fit { own, others, workspace }) = (mode.runs.len(), mode.fit);
    format!("{own} of these {size}, {others} of the others, and {workspace} in the whole workspace")
}
