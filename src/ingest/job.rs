//! A job is one piece of an import, which a thread turns into runs on its own.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::derive::derive;
use super::format::{Derived, Format, Layout, main_part};
use super::formats;
use super::helpers::sessions;
use super::io::json::{self, RawRow};
use super::io::remarks::Remarks;
use super::source::Source;
use crate::model::{Label, NO_TRACE, Part, Record, Row, RunId};

/// A candidate is a run that was found, before the workspace has decided whether it is new.
pub struct Candidate {
    pub id: RunId,
    pub line: Option<usize>,
    pub record: Record,
    pub derived: Derived,
}

impl Candidate {
    /// Makes the run that stands in for a missing trace, from a key of column names and values.
    pub fn without_trace(table: &Path, key: &[(&str, &str)]) -> Result<Self> {
        let parts = main_part(vec![Row::of(key.iter().copied().collect())]);
        Self::of(Record { format: NO_TRACE.into(), path: table.into(), parts, ..Record::default() }, None)
    }

    pub fn carried_labels(&self) -> Vec<Result<Label>> {
        let labels = |format: &dyn Format| format.carried_labels(&self.record, &self.derived.run.summary);
        formats::by_name(&self.record.format).map(labels).unwrap_or_default()
    }

    fn of(record: Record, line: Option<usize>) -> Result<Self> {
        let derived = derive(&record)?;
        Ok(Self { id: formats::by_name(&record.format)?.identify(&record), line, record, derived })
    }
}

/// All jobs of an import share these settings.
pub struct Settings<'a> {
    pub set: &'a BTreeMap<String, String>,
    pub is_strict: bool,
    /// The user chose this format with `--format`.
    pub forced: Option<&'a dyn Format>,
}

pub struct Job<'a> {
    pub source: &'a Source,
    pub format: &'a dyn Format,
    pub work: Work,
}

pub enum Work {
    /// The number counts the rows from 1, if the file has several.
    Row(RawRow, Option<usize>),
    /// The job reads the whole source.
    Source(Layout),
    /// A stream has handed over the parts of this run.
    Parts(Vec<Part>),
}

impl Job<'_> {
    pub fn run(self, settings: &Settings<'_>) -> (Vec<Candidate>, Remarks) {
        let Self { source, format, work } = self;
        let (path, mut remarks) = (&source.path, Remarks::default());
        // Each bare list of messages can be in a dialect of its own.
        let may_switch_format = matches!(work, Work::Source(Layout::Messages)) && settings.forced.is_none();
        let (mut line, mut ordinal) = (None, None);
        let found: Vec<Vec<Part>> = match work {
            Work::Row(raw, number) => {
                (line, ordinal) = (Some(raw.line), number);
                json::parse(raw, path, &mut remarks).map(|row| format.runs_in_row(row)).unwrap_or_default()
            }
            Work::Source(Layout::Sessions(session_of)) => {
                let runs = sessions::split(source.rows(&mut remarks), session_of);
                sessions::with_logs(runs, &format.companions(source), source, &mut remarks)
            }
            Work::Source(Layout::Whole(gather)) => gather(source, &mut remarks),
            Work::Source(_) => {
                let lists = source.files.lists(path, &mut remarks);
                lists.iter().filter_map(|list| as_one_row(list, path, &mut remarks)).collect()
            }
            Work::Parts(parts) => vec![parts],
        };
        if found.is_empty() {
            report_no_runs(source, format, &mut remarks);
        }
        let (several, mut runs) = (found.len() > 1, Vec::new());
        for (number, parts) in (1..).zip(found) {
            let first_row = parts.first().and_then(|part| part.rows.first());
            let line = if several { line.or(first_row.map(|row| row.line)) } else { line };
            let ordinal = ordinal.or(several.then_some(number));
            let list = if may_switch_format { first_row } else { None };
            let dialect =
                list.and_then(|list| formats::recognising(&list.value).find(|own| own.reads_bare_messages()));
            let format = dialect.unwrap_or(format).name().into();
            let record = Record { format, path: path.clone(), ordinal, set: settings.set.clone(), parts };
            match Candidate::of(record, line) {
                Ok(run) => {
                    run.derived.warnings.iter().for_each(|warning| remarks.warn(path, line, warning));
                    runs.push(run);
                }
                Err(error) => remarks.problem(path, line, error),
            }
        }
        (runs, remarks)
    }
}

/// Nothing is added if a problem already says why the source gave no run.
pub fn report_no_runs(source: &Source, format: &dyn Format, remarks: &mut Remarks) {
    if remarks.problems.is_empty() {
        source.skip(&format!("it is a file of {} that holds no run", format.name()), remarks);
    }
}

/// The list is parsed again, since it adds a level and a stored record must stay within the limit on nesting.
fn as_one_row(items: &[Row], path: &Path, remarks: &mut Remarks) -> Option<Vec<Part>> {
    let texts: Vec<&str> = items.iter().map(|item| item.text.as_str()).collect();
    let raw = RawRow::whole(items.first()?.line, format!("[{}]", texts.join(",\n")).into());
    Some(main_part(vec![json::parse(raw, path, remarks)?]))
}
