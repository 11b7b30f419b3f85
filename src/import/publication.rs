//! Takes in what a published folder holds besides its runs: the scheme, panels, queues and labels.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::summary::ImportSummary;
use crate::config::{self, SchemeSource, Settings, layout};
use crate::export::published::{LabelRow, Manifest, SCHEME_FILE, entries_of, scheme_text};
use crate::ingest::exported::LABELS_FILE;
use crate::labels::Entry;
use crate::model::{Panel, Problem, name_key};
use crate::store::write_whole;
use crate::text;
use crate::workspace::{Folder, Workspace};

/// `manifest` is the path of that file. `had_runs` says whether the workspace had runs before this import.
pub(super) fn import_publication(
    workspace: &mut Workspace,
    manifest: &Path,
    had_runs: bool,
    summary: &mut ImportSummary,
) {
    let folder = manifest.parent().unwrap_or(manifest);
    let mut import = || {
        let contents = Manifest::read(folder)?;
        let mut warnings = Vec::from_iter(take_settings(workspace, folder, &contents, had_runs)?);
        contents.guidelines.iter().try_for_each(|wording| workspace.folder().keep_wording(wording))?;
        if contents.files.contains_key(LABELS_FILE) {
            warnings.extend(take_labels(workspace, &folder.join(LABELS_FILE), summary)?);
        }
        for queue in &contents.queues {
            match workspace.study().find_queue(&queue.name) {
                Ok(known) if known.is_same_draw(queue) => {}
                Ok(known) => warnings.push(format!(
                    "the queue `{}` differs from the one here, which is kept; for the published weights, import \
                     into a new workspace",
                    known.name
                )),
                Err(_) => workspace.add_queue(queue)?,
            }
        }
        anyhow::Ok(warnings)
    };
    match import() {
        Ok(warnings) => {
            summary.warnings.extend(warnings.iter().map(|text| Problem::new(manifest, None, text)))
        }
        Err(error) => summary.problems.push(Problem::new(manifest, None, format!("{error:#}"))),
    }
}

/// A workspace that is still empty, and whose settings nobody has changed, takes the folder's. Returns a warning.
fn take_settings(
    workspace: &mut Workspace,
    from: &Path,
    manifest: &Manifest,
    had_runs: bool,
) -> Result<Option<String>> {
    let source = SchemeSource::find(SCHEME_FILE, from)?;
    let (scheme, own) = (source.read()?, workspace.folder());
    let has_panel = |(name, _): &(String, String)| own.panels.iter().any(|panel| panel.name == *name);
    let has_scheme = scheme_text(&scheme)? == scheme_text(&own.scheme)?;
    if has_scheme && manifest.panels.iter().all(has_panel) {
        return Ok(None);
    }
    let is_untouched = own.panels.is_empty()
        && (has_scheme || *own.scheme_source == SchemeSource::find("default", from)?.text)
        && (!had_runs || has_scheme)
        && workspace.book().runs().next().is_none();
    if !is_untouched {
        let what = if has_scheme { "panels are" } else { "scheme is" };
        return Ok(Some(format!(
            "the published {what} not this workspace's, which keeps its own; for the published figures, import into \
             a new workspace"
        )));
    }
    let mut settings = Settings::new_file(layout::SCHEME_FILE);
    if !manifest.panels.is_empty() {
        let panels = manifest.panels.iter().map(|(name, formula)| (name.clone(), formula.as_str().into()));
        let panels: toml::Table = panels.collect();
        settings += &format!("\n[panels]\n{panels}");
    }
    // Settings that cannot be read would leave a workspace that does not open.
    let _: Vec<Panel> = config::parse_toml::<Settings>(&settings, from)?.panels()?;
    let path = own.path.clone();
    write_whole(&path.join(layout::SCHEME_FILE), &fs::read(&source.path)?)?;
    write_whole(&path.join(layout::SETTINGS_FILE), settings.as_bytes())?;
    *workspace = Workspace::open(Folder::open(&path)?)?;
    Ok(None)
}

/// A publication must not overwrite newer work, so a rater who has touched a run here is left alone.
fn take_labels(workspace: &mut Workspace, path: &Path, summary: &mut ImportSummary) -> Result<Vec<String>> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut rows: Vec<LabelRow> = Vec::new();
    for (number, line) in (1..).zip(BufReader::new(text::Encoding::UTF_8.reader(file)).split(b'\n')) {
        let line = line?;
        match serde_json::from_slice::<LabelRow>(&line) {
            Ok(row) => rows.push(row),
            Err(_) if line.trim_ascii().is_empty() => {}
            Err(error) => summary.problems.push(Problem::new(path, Some(number), error)),
        }
    }
    for row in rows.iter().unique_by(|row| (&row.rater, row.kind.name())) {
        workspace.check_author(&row.rater, row.kind)?;
    }
    rows.sort_by_cached_key(|row| (row.run, name_key(&row.rater), row.round));
    let (mut new, mut absent, mut differing) = (Vec::<Entry>::new(), 0, 0);
    for rows in rows.chunk_by(|one, next| one.run == next.run && one.rater == next.rater) {
        let Some(run) = workspace.run(rows[0].run) else {
            absent += 1;
            continue;
        };
        let entries = entries_of(rows, &run.summary);
        let known =
            || workspace.book().history(rows[0].run).iter().filter(|entry| entry.rater == rows[0].rater);
        if known().next().is_none() {
            summary.verdicts += 1;
            new.extend(entries);
        } else if entries.first().is_some_and(|first| known().all(|entry| entry.id != first.id)) {
            differing += 1;
        }
    }
    if !new.is_empty() {
        workspace.label_files().append(workspace.folder().writer()?, &new)?;
        workspace.refresh()?;
    }
    let counts = [(absent, "their runs are not here"), (differing, "their raters have other answers here")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    Ok(counts.map(|(count, why)| format!("{} left out, since {why}", text::count(count, "label"))).collect())
}
