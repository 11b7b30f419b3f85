//! Opens a workspace's folder, and joins its runs, labels, queues and index behind one type, `Workspace`.

mod author;
mod blindness;
mod catalog;
mod categories;
mod category_files;
mod demo;
mod examples;
mod folder;
mod guidelines;
mod keys;
mod labelling;
mod masking;
mod open;
mod part;
mod profiles;
mod queue_files;
mod queues;
mod removal;
mod restating;
mod rounds;
mod run_lookup;
mod runs;
mod screenshots;
mod searches;
mod teaching;

pub use author::{Author, Origin, Revision};
pub use blindness::Viewer;
pub use demo::open_demo;
pub use folder::Folder;
pub use guidelines::Unread;
pub use keys::is_or_was_empty;
pub use masking::is_masked;
pub use open::{Wanted, Workspace};

pub use queue_files::{check_queue_name, queue_paths, read_queue};
pub use queues::Staffing;
pub use runs::{Runs, pack, pack_with};
pub use screenshots::{FROM_PACK, Screenshots, unpacked_name};
pub use teaching::Lesson;
