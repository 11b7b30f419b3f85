//! One piece of an import, which a thread turns into runs on its own.

use std::collections::BTreeMap;

use super::discover::Source;
use super::formats::{self, Format, Gather, Neighbours, own_layout::OwnLayout};
use super::rows::RawRow;
use super::{Derived, Remarks, derive, json};
use crate::model::{Part, Problem, Record, Row, RunId};

/// A run that was found, before the workspace has decided whether it is new.
pub struct Candidate {
    pub id: RunId,
    pub line: Option<usize>,
    pub record: Record,
    pub derived: Derived,
}

pub(super) struct Job<'a> {
    pub source: &'a Source,
    pub format: &'static Format,
    pub work: Work,
}

pub(super) enum Work {
    /// With its place from 1, in a file of several.
    Row(RawRow, Option<usize>),
    Messages,
    Whole(Gather),
    Gathered(Vec<Part>),
}

/// What all jobs of an import share.
pub(super) struct Setting<'a> {
    pub set: &'a BTreeMap<String, String>,
    pub is_strict: bool,
    pub forced: Option<&'static Format>,
    pub layout: Option<OwnLayout>,
    pub neighbours: Neighbours,
}

impl Job<'_> {
    pub fn run(self, setting: &Setting<'_>) -> (Vec<Candidate>, Remarks) {
        let Self { source, format, work } = self;
        let (path, mut remarks) = (&source.path, Remarks::default());
        let is_messages = matches!(work, Work::Messages);
        let (mut line, mut ordinal) = (None, None);
        let found: Vec<Vec<Part>> = match work {
            Work::Row(raw, place) => {
                (line, ordinal) = (Some(raw.line), place);
                let row = json::parse(raw, path, &mut remarks);
                match (row, &setting.layout) {
                    (Some(row), Some(layout)) => layout.records(row),
                    (row, _) => row.into_iter().map(formats::alone).collect(),
                }
            }
            Work::Messages => {
                let lists = source.files.lists(path, &mut remarks);
                lists
                    .iter()
                    .filter_map(|list| json::parse(as_one_row(list), path, &mut remarks))
                    .map(formats::alone)
                    .collect()
            }
            Work::Whole(gather) => gather(source, &setting.neighbours, &mut remarks),
            Work::Gathered(parts) => vec![parts],
        };
        if found.is_empty() && remarks.problems.is_empty() {
            remarks.pass_over(source, &format!("it is a file of {} that holds no run", format.name));
        }
        let several = found.len() > 1;
        let mut runs = Vec::new();
        for (place, parts) in (1..).zip(found) {
            let first_row = parts.first().and_then(|part| part.rows.first());
            let line = line.or(first_row.filter(|_| several).map(|row| row.line));
            let dialect = first_row.filter(|_| is_messages && setting.forced.is_none());
            let format = dialect.and_then(|row| formats::of_bare_messages(&row.value)).unwrap_or(format);
            let record = Record {
                format: format.name.into(),
                path: path.clone(),
                ordinal: ordinal.or(several.then_some(place)),
                set: setting.set.clone(),
                parts,
            };
            let remark = |message: &dyn std::fmt::Display| Problem::new(path, line, message);
            match derive(&record) {
                Ok(derived) => {
                    remarks.warnings.extend(derived.warnings.iter().map(|warning| remark(warning)));
                    runs.push(Candidate { id: (format.identify)(&record), line, record, derived });
                }
                Err(error) => remarks.problems.push(remark(&error)),
            }
        }
        (runs, remarks)
    }
}

/// It is parsed again, since the list adds a level and a stored record must stay within the limit.
fn as_one_row(items: &[Row]) -> RawRow {
    let texts: Vec<&str> = items.iter().map(|item| item.text.as_str()).collect();
    RawRow::whole(items.first().map_or(1, |item| item.line), format!("[{}]", texts.join(",\n")).into())
}
