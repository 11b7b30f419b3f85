//! Works out what a step changed, from its calls and its recorded states.

mod align;
pub mod blocks;
pub mod code;
mod commands;
mod diff;
mod files;
mod net;
mod patch;
pub mod pictures;
mod screens;
mod services;
pub mod shell;
mod spawned;
mod state;

pub use align::{Pair, Relation, align, first_divergence, loops};
pub use commands::{has_flag, operands, values};
pub use files::{OLD_KEYS, bare_edit, recorded_edit, unified_edit, whole_edit};
pub use net::{NetDiff, is_same_file, net_diff};
pub use screens::{Screen, screen_change};
pub use services::{name_words, only_reads};
pub use state::state_patch;

use crate::model::{Call, Change, Step};

/// Gives each step the changes of its calls: those that the trace records, or else those that it implies.
pub fn work_out(steps: &mut [Step]) {
    for step in steps.iter_mut() {
        let mut made = Vec::new();
        for call in &mut step.calls {
            let mut recorded = std::mem::take(&mut call.recorded);
            if call.error {
                recorded.iter_mut().for_each(|change| change.outcome = call.outcome());
            }
            made.extend(if recorded.is_empty() { inferred(call) } else { recorded });
        }
        step.changes.splice(..0, made);
    }
    state::compare_returned_records(steps);
}

/// The changes that a call asks for.
pub fn inferred(call: &Call) -> Vec<Change> {
    let readers: [fn(&Call) -> Vec<Change>; 4] =
        [patch::inferred, commands::inferred, files::inferred, services::inferred];
    let changes =
        readers.iter().map(|read| read(call)).find(|changes| !changes.is_empty()).unwrap_or_default();
    changes.into_iter().map(|change| Change { outcome: call.outcome(), ..change }).collect()
}
