//! Finds the secrets in label files: those from before masking, and those that a trace showed only later.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::labels::Entry;
use crate::model::{Problem, Run, RunId, Scheme};
use crate::secrets::{self, Secrets};
use crate::text;
use crate::workspace::is_masked;

/// A problem for each line with a secret. Files and lines that cannot be read are reported elsewhere.
pub fn lines_with_secrets(
    folder: &Path,
    scheme: &Scheme,
    owner: impl Fn(&Entry) -> RunId,
    load: impl Fn(RunId) -> Option<Run>,
) -> Vec<Problem> {
    let files = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().flatten();
    let files: Vec<_> = files.filter(|file| file.file_type().is_file()).collect();
    let mut by_run: BTreeMap<RunId, Vec<_>> = BTreeMap::new();
    for file in &files {
        let bytes = fs::read(file.path()).unwrap_or_default();
        for (number, line) in (1..).zip(String::from_utf8_lossy(&bytes).lines()) {
            let entry = serde_json::from_str::<Entry>(line.trim_start_matches('\u{feff}'));
            let Some(mut entry) = entry.ok().filter(|entry| is_masked(entry.kind)) else { continue };
            let run = owner(&entry);
            let Some(answer) = &mut entry.value else { continue };
            let texts = secrets::free_texts(&entry.field, answer, scheme);
            let texts: Vec<String> = texts.into_iter().map(std::mem::take).collect();
            if !texts.is_empty() {
                by_run.entry(run).or_default().push((file.path(), number, entry.field, entry.rater, texts));
            }
        }
    }
    let mut problems = Vec::new();
    for (run, lines) in by_run {
        let Ok(secrets) = Secrets::of(&load(run).unwrap_or_default()) else { continue };
        for (path, number, field, rater, texts) in lines {
            let masked = |text: &String| Some(secrets.mask(text)).filter(|masked| masked != text);
            if let Some(masked) = texts.iter().find_map(masked) {
                let message = format!(
                    "{field} by {rater} for run {run} holds a secret; masked, it reads: {}",
                    text::one_line(&masked, 300)
                );
                problems.push(Problem::new(path, Some(number), message));
            }
        }
    }
    problems.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
    problems
}
