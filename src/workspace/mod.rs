//! The one door to runs, labels and search, for the command line and the interface alike.

mod admit;
mod agreement;
mod catalog;
mod check;
mod demo;
mod folder;
mod import;
mod label_export;
mod label_import;
mod label_words;
mod labelling;
mod pack;
mod queues;
mod runs;
mod screenshots;
mod unpack;

pub use agreement::{Agreement, Figures, StepFigures, agreement};
pub use catalog::Workspace;
pub use check::check;
pub use demo::open_demo;
pub use folder::Folder;
pub use import::{ImportOptions, ImportSummary, Progress};
pub use label_export::LabelTable;
pub use label_import::{StepUnit, TableOptions};
pub use labelling::{Author, Origin};
pub use queues::Standing;
pub use runs::Runs;
pub use unpack::Pack;
