//! Every producer of traces is read through the [`Format`] trait.
//!
//! Reading has two stages. First a format's [`Layout`] cuts a source into records, which a workspace
//! stores as they are. Then `derive` makes a run of a record, and can do so again in a later release.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::dialects::messages::LABEL_KEYS;
use super::io::files::Files;
use super::io::remarks::Remarks;
use super::io::sqlite::Database;
use super::source::Source;
use super::unread;
use crate::model::{
    DatasetLabel, Label, LooseVerdict, Part, Problem, Record, Row, Run, RunId, RunSummary, Step,
};

/// A format whose runs are rows of JSON needs only the first three methods.
pub trait Format: Sync {
    /// Users give this name to `--format`, and stored records carry it.
    fn name(&self) -> &'static str;

    /// Tells whether a row near the start of a file shows that the file is in this format.
    fn recognises(&self, _row: &Value) -> bool {
        false
    }

    /// Makes a run of a record. It must not read the disk, since the source may be gone by then.
    fn derive(&self, record: &Record) -> Result<Derived>;

    /// Users store ids, so what this hashes must never change. A log that grows should hash only its start.
    fn identify(&self, record: &Record) -> RunId {
        id_without_labels(record, &[])
    }

    /// Says how runs lie in the file that holds this row. The row is null if `--format` overruled recognition.
    fn layout(&self, _row: &Value) -> Layout {
        Layout::Rows
    }

    /// Lists the other files that belong to a source's runs, so that they are not imported on their own.
    /// It is asked only for the layouts `Sessions` and `Whole`.
    fn companions(&self, _: &Source) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Recognises what `recognises` cannot: folders, archives, databases, and files that hold no runs.
    fn probe(&self, _: Clue<'_>) -> Option<Content<'_>> {
        None
    }

    /// Gives the run folder that is imported instead when the user names this file within it.
    fn enclosing_run<'a>(&self, _: &'a Path) -> Option<&'a Path> {
        None
    }

    /// Cuts one row into the parts of its runs, for the layout `Rows`.
    fn runs_in_row(&self, row: Row) -> Vec<Vec<Part>> {
        vec![main_part(vec![row])]
    }

    /// Tells whether a file of this format can be a bare list of messages. `recognises` is then shown that list.
    fn reads_bare_messages(&self) -> bool {
        false
    }

    /// Gives the labels that go into the workspace's label files, where they can be changed.
    /// Those in `Derived::labels` stay with the record instead.
    fn carried_labels(&self, _: &Record, _: &RunSummary) -> Vec<Result<Label>> {
        Vec::new()
    }

    /// Tells whether a value of the record is knowingly left out of the run, such as a grader's conversation.
    /// Any other message or call that `derive` passes over marks the run as unread. Items have their list's key.
    fn sets_aside(&self, _key: &str, _value: &Value) -> bool {
        false
    }

    /// Tells whether `derive` gives steps all their changes, so that none are worked out from their calls.
    fn records_changes(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy)]
pub enum Layout {
    /// Each row is one run.
    Rows,
    /// Each row is a message, and each list of them is a run.
    Messages,
    /// Rows are events of the session that the function names. The companions are logs of sub-agents.
    Sessions(fn(&Value) -> Option<String>),
    /// The function gives the parts of every run in the source. Many sources are read at once.
    Whole(fn(&Source, &mut Remarks) -> Vec<Vec<Part>>),
    /// The function hands over the parts of one run at a time, since the source may not fit in memory.
    Stream(Stream),
}

pub type Stream = fn(&Source, &mut Remarks, HandOver<'_>) -> Result<()>;
pub type HandOver<'a> = &'a mut dyn FnMut(Vec<Part>) -> Result<()>;
/// Reads the verdicts in one row of the file at the path.
pub type ReadVerdicts = fn(&Value, &Path) -> Result<Vec<LooseVerdict>>;

/// Formats are shown these clues to a source, in this order.
#[derive(Clone, Copy)]
pub enum Clue<'a> {
    Folder(&'a Files, &'a Path),
    Archive(&'a Files, &'a Path),
    /// The source has not been opened yet.
    Source(&'a Source),
    Database(&'a Database),
    /// The first few kilobytes of a file.
    Head(&'a [u8]),
    /// No format's `recognises` has been asked about this row yet.
    Row(&'a Value, &'a Path),
    /// No format's `recognises` has taken this row.
    UnknownRow(&'a Value, &'a Path),
}

pub enum Content<'a> {
    Runs(&'a dyn Format, Layout),
    /// The rows of JSON are verdicts on runs in other files.
    Verdicts(ReadVerdicts),
    /// Several rows make one verdict. The function gives each verdict with its line.
    JoinedVerdicts(fn(&[Row]) -> Vec<(LooseVerdict, usize)>),
    /// The verdicts lie in a table with these columns, and each of its rows is read as an object.
    VerdictTable(&'static [&'static str], ReadVerdicts),
    LabelTable,
    Unreadable(Problem),
    /// The source is not a trace. The text says why, and after a semicolon what to do about it.
    NoRuns(String),
    /// The source is skipped likewise, but it may be a trace that cannot be read.
    Unknown(String),
}

/// A format derives this from a record.
#[derive(Debug, Default)]
pub struct Derived {
    /// The workspace gives the run its id.
    pub run: Run,
    pub labels: Vec<DatasetLabel>,
    pub warnings: Vec<String>,
    /// Only the path says this of the run. Two runs with one id are different runs if they differ in it.
    pub distinction: Option<String>,
    /// These values of the record are not checked, for a reason that only their place shows. Each is a `leftovers::address`.
    pub set_aside: Vec<usize>,
}

impl Derived {
    pub fn has_unread(&self) -> bool {
        self.run.steps.iter().flat_map(|step| &step.notes).any(unread::is_unread)
    }

    pub(super) fn of(summary: RunSummary, steps: Vec<Step>) -> Self {
        Self { run: Run { summary, steps, planted: Vec::new() }, ..Self::default() }
    }
}

/// Gives the parts of a run that lies in one file.
pub fn main_part(rows: Vec<Row>) -> Vec<Part> {
    vec![Part::new(Part::MAIN, rows)]
}

/// Hashes a finished row without its labels and scores, which are often added later.
pub fn id_without_labels(record: &Record, own_labels: &[&str]) -> RunId {
    let mut row = record.document(Part::MAIN).clone();
    if let Some(members) = row.as_object_mut() {
        members.retain(|key, _| !LABEL_KEYS.contains(&key.as_str()) && !own_labels.contains(&key.as_str()));
        // tau-bench keeps its score here. Stored ids of every format were made without it, so this must stay.
        if let Some(Value::Object(info)) = members.get_mut("info") {
            info.remove("reward_info");
        }
    }
    RunId::of_values([&row])
}
