//! Writes the file of each rater's labels, and that of the final labels.

use anyhow::Result;
use serde_json::{Value, json};

use super::card::DataFile;
use super::features;
use super::folder::Draft;
use super::run_file::WrittenRun;
use crate::analysis::Analysis;
use crate::export::published::LabelRow;
use crate::export::{self, ColumnKind};
use crate::ingest::exported::{FINAL_LABELS_FILE, LABELS_FILE};
use crate::model::{Label, Per, Study};
use crate::text;

/// A row also has a typed column for each answer about the whole run, which spares readers the JSON in `answers`.
pub fn write_labels(draft: &Draft, study: &Study, written: &[WrittenRun]) -> Result<DataFile> {
    let (mut features, own) = (features::of_labels(), json!(LabelRow::default()));
    let mut fields = study.shared_fields(&[]);
    fields.retain(|field| {
        field.per == Per::Run
            && own.get(&field.name).is_none()
            && study.raters.iter().any(|it| it.fields.contains(&field.name))
    });
    features.extend(fields.iter().map(|field| features::of_column(&field.name, ColumnKind::of_field(field))));
    let rows = study
        .runs
        .iter()
        .zip(written)
        .flat_map(|(run, written)| written.labels.iter().map(move |row| (run, row)));
    let lines = rows.map(|(run, row)| {
        let (mut line, label) = (json!(row), Label { answers: row.answers.clone(), ..Label::default() });
        fields.iter().for_each(|field| line[&field.name] = export::typed_answer(run, Some(&label), field));
        line
    });
    let rows = write_lines(draft, LABELS_FILE, lines)?;
    let row = "one rater's answers for a run, with all of them as JSON under answers";
    Ok(DataFile { name: "labels", path: LABELS_FILE, row, rows, features })
}

pub fn write_final_labels(draft: &Draft, analysis: &Analysis<'_>) -> Result<DataFile> {
    let weights = analysis.consensus_weights();
    let table = export::final_table(analysis.study, &weights);
    Ok(DataFile {
        name: "final_labels",
        path: FINAL_LABELS_FILE,
        row: "a run's final answers, how each was reached, and its sampling weight",
        rows: write_lines(draft, FINAL_LABELS_FILE, table.objects())?,
        features: table.kinds().map(|(name, kind)| features::of_column(name, kind)).collect(),
    })
}

/// Returns the number of lines. With none there is no file, since `datasets` fails on an empty one.
fn write_lines(draft: &Draft, name: &str, lines: impl Iterator<Item = Value>) -> Result<usize> {
    let (mut lines, mut count) = (lines.peekable(), 0);
    if lines.peek().is_some() {
        draft.write(name, |out| {
            let mut counted = lines.inspect(|_| count += 1);
            Ok(counted
                .try_for_each(|line| writeln!(out, "{}", text::escape_json_controls(&line.to_string())))?)
        })?;
    }
    Ok(count)
}
