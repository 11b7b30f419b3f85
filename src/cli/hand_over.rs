//! Runs `stepsight queue pack` and `unpack`, which hand a queue over to another workspace.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::output;
use super::shared::{Outcome, Shared};
use crate::pack;
use crate::text::count;
use crate::workspace::{Folder, Workspace};

#[derive(Args)]
#[command(after_help = "Example:\n  stepsight queue pack pilot --to pilot-ben.zip --for ben")]
pub struct Pack {
    name: String,
    /// The zip file to write
    #[arg(long, value_name = "FILE")]
    to: PathBuf,
    /// Pack only this person's runs and labels, and nothing that blind labelling hides
    #[arg(long = "for", value_name = "PERSON")]
    person: Option<String>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  stepsight queue unpack pilot-ben.zip --workspace pilot")]
pub struct Unpack {
    /// A file that `stepsight queue pack` wrote
    file: PathBuf,
}

impl Pack {
    pub fn run(self, workspace: &mut Workspace, shared: &Shared) -> Result<Outcome> {
        let queue = &workspace.study().find_queue(&self.name)?.clone();
        anyhow::ensure!(!queue.is_hunt(), "a hunt needs all runs of this workspace, and cannot be packed");
        let packed = pack::pack(workspace, queue, self.person.as_deref().map(str::trim), &self.to)?;
        for (number, noun) in [(packed.absent_runs, "run"), (packed.missing_screenshots, "screenshot")] {
            if number > 0 {
                let missing = count(number, noun);
                output::tell(format_args!("warning: {missing} of the queue could not be found"));
            }
        }
        shared.print(&packed, |output| {
            output.line(format_args!(
                "Packed `{}` into {}: {}, {}, {}.",
                packed.queue,
                self.to.display(),
                count(packed.runs, "run"),
                count(packed.screenshots, "screenshot"),
                count(packed.entries, "label line")
            ))
        })
    }
}

impl Unpack {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let unpacked = pack::Pack::open(&self.file)?.unpack(&Folder::locate(shared.named_workspace())?)?;
        output::list("warning", &unpacked.warnings);
        shared.print(&unpacked, |output| {
            output.line(format_args!(
                "Unpacked `{0}` into {1}: {2}, {3}, {4}.\nNext: `stepsight queue open {0}`.",
                unpacked.queue,
                unpacked.workspace,
                count(unpacked.added, "new run"),
                count(unpacked.screenshots, "new screenshot"),
                count(unpacked.entries, "new label line")
            ))
        })
    }
}
