//! Splits tasks, always in the same way, into a half for tuning and a half for testing.

use crate::model::Hash64;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Half {
    Dev,
    Test,
}

impl Half {
    /// Splits by task, so that no trial of a test task is seen while tuning. This must never change.
    pub fn of(task_id: &str) -> Self {
        if Hash64::of_bytes(task_id.as_bytes()).0.is_multiple_of(2) { Self::Dev } else { Self::Test }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}
