//! Turns the imported paths into sources: files and run folders, on disk and within archives.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use super::format::Clue;
use super::formats;
use super::io::archive::{self, Allowance, Members};
use super::io::dependencies::Dependency;
use super::io::files::Files;
use super::io::json;
use super::io::paths::{ZIP_ENDINGS, file_name, has_ending};
use super::io::remarks::Remarks;
use super::source::{SearchCache, Shape, Source};
use crate::config::layout;
use crate::text::Encoding;

const MAX_ARCHIVE_DEPTH: usize = 3;
const TAR_MAGIC_AT: usize = 257;
/// A run from standard input names this as its source.
const PIPE_NAME: &str = "stdin";

pub fn is_pipe(path: &Path) -> bool {
    path == "-" || path == "/dev/stdin" || path.starts_with("/dev/fd")
}

/// Lists the sources, but leaves archives closed: one that has not changed need not be opened.
pub fn walk(paths: &[PathBuf], encoding: Encoding, remarks: &mut Remarks) -> Vec<Source> {
    let (mut sources, searches) = (Vec::new(), Arc::default());
    for path in paths {
        if is_pipe(path) {
            let Some((path, members)) = remarks.check(path, read_pipe(path)) else { continue };
            let bytes = members.values().map(|member| member.bytes).sum();
            let (root, files, searches) =
                (path.clone(), Files::in_archive(members, encoding), Arc::clone(&searches));
            sources.push(Source { path, root, files, searches, named: true, shape: Shape::File, bytes });
        } else if let Some(path) = remarks.check(path, path.canonicalize()) {
            sources.append(&mut walk_disk(&path, encoding, &searches, remarks));
        }
    }
    let mut seen = HashSet::new();
    sources.retain(|source| seen.insert(source.path.clone()));
    sources
}

fn read_pipe(path: &Path) -> std::io::Result<(PathBuf, Members)> {
    if path == "-" {
        return Ok((PIPE_NAME.into(), archive::pipe(std::io::stdin().lock(), Path::new(PIPE_NAME))?));
    }
    let name = PathBuf::from(file_name(path));
    archive::pipe(File::open(path)?, &name).map(|members| (name, members))
}

fn is_run_folder(files: &Files, folder: &Path) -> bool {
    formats::probe(Clue::Folder(files, folder)).is_some()
}

fn walk_disk(
    path: &Path,
    encoding: Encoding,
    searches: &Arc<SearchCache>,
    remarks: &mut Remarks,
) -> Vec<Source> {
    let start = formats::enclosing_run(path).unwrap_or(path);
    let root = if start.is_dir() { start } else { start.parent().unwrap_or(start) };
    let mut entries = WalkDir::new(start).follow_links(true).sort_by_file_name().into_iter();
    let (mut sources, mut linked_folders) = (Vec::new(), HashSet::new());
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry.map_err(|error| report(&error, start, remarks)) else { continue };
        let path = entry.path();
        let is_folder = entry.file_type().is_dir();
        // Links that fan out to one folder would have it read once for each way there.
        let is_repeat =
            is_folder && entry.path_is_symlink() && !linked_folders.insert(path.canonicalize().ok());
        let is_run = is_folder && !is_repeat && is_run_folder(&Files::DISK, path);
        if is_run || is_repeat || (is_folder && holds_no_traces(path, entry.depth())) {
            entries.skip_current_dir();
        }
        if is_run || entry.file_type().is_file() {
            sources.push(Source {
                path: path.into(),
                root: root.into(),
                files: Files::on_disk(Some(Arc::default()), encoding),
                searches: Arc::clone(searches),
                named: entry.depth() == 0,
                shape: if is_run { Shape::RunFolder } else { Shape::File },
                bytes: entry.metadata().map_or(0, |metadata| metadata.len()),
            });
        } else if !is_folder && entry.depth() == 0 {
            remarks.problem(path, None, "neither a file nor a folder");
        }
    }
    sources
}

fn report(error: &walkdir::Error, start: &Path, remarks: &mut Remarks) {
    let path = error.path().unwrap_or(start);
    if error.loop_ancestor().is_some() {
        // Whatever it leads to is being read anyway.
        let message = "this link leads back to a folder above it, so it was not followed";
        return remarks.warn(path, None, message);
    }
    let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
    if has_ending(path, &json::ENDINGS) || path.exists() {
        remarks.problem(path, None, cause);
    } else {
        remarks.warn(path, None, cause);
    }
}

/// Workspaces are passed over, but one that was named may have traces beside its own folders.
fn holds_no_traces(folder: &Path, depth: usize) -> bool {
    layout::is_part(folder) || folder.ends_with(".git") || (depth > 0 && layout::is_workspace(folder))
}

/// Gives the source itself or, for an archive, the sources within it and then the archive.
pub fn unfold(source: Source, remarks: &mut Remarks) -> Vec<Source> {
    source.files.depend_on(Dependency::File(source.path.clone()));
    let mut sources = Vec::new();
    let allowance = &mut Allowance::for_size(source.bytes);
    unfold_into(source.clone(), allowance, 0, &mut sources, remarks);
    if source.files.is_disk() && !sources.iter().any(|within| within.files.is_disk()) {
        sources.push(Source { shape: Shape::OpenedArchive, ..source });
    }
    sources
}

fn unfold_into(
    source: Source,
    allowance: &mut Allowance,
    depth: usize,
    sources: &mut Vec<Source>,
    remarks: &mut Remarks,
) {
    let members = match members(&source, allowance, depth, remarks) {
        Ok(Some(members)) => members,
        Ok(None) => return sources.push(source),
        Err(error) => return remarks.problem(&source.path, None, error),
    };
    let listed: Vec<(PathBuf, u64)> =
        members.iter().map(|(path, member)| (path.clone(), member.bytes)).collect();
    let files = Files::in_archive(members, source.files.encoding);
    if formats::probe(Clue::Archive(&files, &source.path)).is_some() {
        let bytes = listed.iter().map(|(_, bytes)| bytes).sum();
        return sources.push(Source { files, shape: Shape::ClaimedArchive, bytes, ..source });
    }

    let parents: HashSet<&Path> = listed.iter().filter_map(|(path, _)| path.parent()).collect();
    let run_folders: HashSet<&Path> =
        parents.into_iter().filter(|folder| is_run_folder(&files, folder)).collect();
    let mut entered = HashSet::new();
    for (path, bytes) in &listed {
        let within = |path: &Path, shape| Source {
            path: path.into(),
            root: source.path.clone(),
            files: files.clone(),
            searches: Arc::clone(&source.searches),
            named: false,
            shape,
            bytes: *bytes,
        };
        match path.ancestors().find(|folder| run_folders.contains(folder)) {
            Some(folder) => sources.extend(entered.insert(folder).then(|| within(folder, Shape::RunFolder))),
            None => unfold_into(within(path, Shape::File), allowance, depth + 1, sources, remarks),
        }
    }
}

/// Gives nothing if the source is no archive. A file that cannot be opened is reported later.
fn members(
    source: &Source,
    allowance: &mut Allowance,
    depth: usize,
    remarks: &mut Remarks,
) -> Result<Option<Members>> {
    let Source { files, path, shape, .. } = source;
    let Some(Ok(head)) = (*shape == Shape::File).then(|| files.head(path, 512)) else {
        return Ok(None);
    };
    let is_zip = head.starts_with(b"PK\x03\x04") && (source.named || has_ending(path, &ZIP_ENDINGS));
    let is_tar = head.get(TAR_MAGIC_AT..).is_some_and(|rest| rest.starts_with(b"ustar")) && head.contains(&0);
    if !is_zip && !is_tar {
        return Ok(None);
    }
    let is_within_limit = depth < MAX_ARCHIVE_DEPTH;
    ensure!(is_within_limit, "archives are nested more than {MAX_ARCHIVE_DEPTH} deep, which is the limit");
    Ok(Some(if is_zip {
        archive::zip(File::open(&files.seekable(path)?.path)?, path, allowance, remarks)?
    } else {
        archive::tar(files.open(path)?, path, allowance, remarks)?
    }))
}
