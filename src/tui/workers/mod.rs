//! Holds the threads that do all slow work. Each reports on the interface's one channel.

mod background;
mod importer;
mod input;
mod judge;
mod memory;
mod request;
mod workspace;

pub use background::{Background, discard};
pub use importer::follow_paths;
pub use input::{lend_keyboard, listen_for_input};
pub use judge::Judge;
pub use request::Request;
pub use workspace::WorkspaceWorker;
