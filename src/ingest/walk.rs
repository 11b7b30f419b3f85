//! Turns the imported paths into sources: files and run folders, on disk and within archives.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use super::archive::{self, Allowance, Members};
use super::discover::{Shape, Source};
use super::files::{self, Files};
use super::formats::{inspect_files, os_folder};
use super::trail::{Look, Trail};
use super::{Remarks, json};
use crate::config::layout;
use crate::model::Problem;
use crate::text::Encoding;

const MAX_ARCHIVE_DEPTH: usize = 3;
const TAR_MAGIC_AT: usize = 257;
/// What a run from standard input names as its source.
const PIPE_NAME: &str = "stdin";

pub fn is_pipe(path: &Path) -> bool {
    path == "-" || path == "/dev/stdin" || path.starts_with("/dev/fd")
}

/// Archives are not opened yet.
pub fn walk(paths: &[PathBuf], encoding: Encoding, remarks: &mut Remarks) -> Vec<Source> {
    let mut sources = Vec::new();
    for path in paths {
        let found = if is_pipe(path) {
            read_pipe(path, encoding).map(|source| sources.push(source))
        } else {
            path.canonicalize().map(|path| walk_one(&path, encoding, &mut sources, remarks))
        };
        remarks.problems.extend(found.err().map(|error| Problem::new(path, None, error)));
    }
    let mut seen = HashSet::new();
    sources.retain(|source| seen.insert(source.path.clone()));
    sources
}

fn read_pipe(path: &Path, encoding: Encoding) -> std::io::Result<Source> {
    let (path, members) = if path == "-" {
        (PIPE_NAME.into(), archive::pipe(std::io::stdin().lock(), Path::new(PIPE_NAME))?)
    } else {
        let name = PathBuf::from(files::file_name(path));
        (name.clone(), archive::pipe(File::open(path)?, &name)?)
    };
    let bytes = members.values().map(|member| member.bytes).sum();
    let files = Files::in_archive(members, encoding);
    Ok(Source { root: PathBuf::clone(&path), path, files, named: true, shape: Shape::File, bytes })
}

fn walk_one(path: &Path, encoding: Encoding, sources: &mut Vec<Source>, remarks: &mut Remarks) {
    let start = os_folder::enclosing_run(path).unwrap_or(path);
    let root = if start.is_dir() { start } else { start.parent().unwrap_or(start) };
    let mut entries = WalkDir::new(start).follow_links(true).sort_by_file_name().into_iter();
    let mut linked_folders = HashSet::new();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                report(&error, start, remarks);
                continue;
            }
        };
        let path = entry.path();
        let is_folder = entry.file_type().is_dir();
        // Links that fan out to one folder would have it read once for each way there.
        let is_repeat =
            is_folder && entry.path_is_symlink() && !linked_folders.insert(path.canonicalize().ok());
        let is_run_folder = is_folder && !is_repeat && os_folder::is_run(&Files::DISK, path);
        if is_run_folder || is_repeat || (is_folder && holds_no_traces(path, entry.depth())) {
            entries.skip_current_dir();
        }
        if is_run_folder || entry.file_type().is_file() {
            sources.push(Source {
                path: path.into(),
                root: root.into(),
                files: Files::on_disk(Some(Trail::default()), encoding),
                named: entry.depth() == 0,
                shape: if is_run_folder { Shape::RunFolder } else { Shape::File },
                bytes: entry.metadata().map_or(0, |metadata| metadata.len()),
            });
        } else if !is_folder && entry.depth() == 0 {
            remarks.problems.push(Problem::new(path, None, "neither a file nor a folder"));
        }
    }
}

fn report(error: &walkdir::Error, start: &Path, remarks: &mut Remarks) {
    let path = error.path().unwrap_or(start);
    if error.loop_ancestor().is_some() {
        // Whatever it leads to is being read anyway.
        let message = "this link leads back to a folder above it, so it was not followed";
        return remarks.warnings.push(Problem::new(path, None, message));
    }
    let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
    let may_hold_runs = files::has_ending(path, &json::ENDINGS) || path.exists();
    let list = if may_hold_runs { &mut remarks.problems } else { &mut remarks.warnings };
    list.push(Problem::new(path, None, cause));
}

/// Workspaces are passed over, but one that was named may have traces beside its own folders.
fn holds_no_traces(folder: &Path, depth: usize) -> bool {
    layout::is_part(folder) || folder.ends_with(".git") || (depth > 0 && layout::is_workspace(folder))
}

/// The source itself or, for an archive, the sources within it and then the archive.
pub fn unfold(source: Source, remarks: &mut Remarks) -> Vec<Source> {
    source.files.record(|| Look::File(source.path.clone()));
    let mut sources = Vec::new();
    let allowance = &mut Allowance::for_size(source.bytes);
    unfold_into(source.clone(), allowance, 0, &mut sources, remarks);
    if source.files.is_disk() && !sources.iter().any(|within| within.files.is_disk()) {
        sources.push(Source { shape: Shape::Archive, ..source });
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
        Err(error) => return remarks.problems.push(Problem::new(&source.path, None, error)),
    };
    let listed: Vec<(PathBuf, u64)> =
        members.iter().map(|(path, member)| (path.clone(), member.bytes)).collect();
    let files = Files::in_archive(members, source.files.encoding);
    if inspect_files::is_log(&files, &source.path) {
        let bytes = listed.iter().map(|(_, bytes)| bytes).sum();
        return sources.push(Source { files, shape: Shape::InspectLog, bytes, ..source });
    }
    if files.is_file(&source.path.join("pack.json")) {
        return sources.push(Source { shape: Shape::Pack, ..source });
    }
    let parents: HashSet<&Path> = listed.iter().filter_map(|(path, _)| path.parent()).collect();
    let run_folders: HashSet<&Path> =
        parents.into_iter().filter(|folder| os_folder::is_run(&files, folder)).collect();
    let mut entered = HashSet::new();
    for (path, bytes) in &listed {
        let within = |path: &Path, shape| Source {
            path: path.into(),
            root: source.path.clone(),
            files: files.clone(),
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

/// None if the source is no archive. One that cannot be opened is reported when it is recognised.
fn members(
    source: &Source,
    allowance: &mut Allowance,
    depth: usize,
    remarks: &mut Remarks,
) -> Result<Option<Members>> {
    let Source { files, path, .. } = source;
    let Some(Ok(head)) = (source.shape == Shape::File).then(|| files.head(path, 512)) else {
        return Ok(None);
    };
    // Workbooks, wheels and model weights are zips too.
    let is_zip =
        head.starts_with(b"PK\x03\x04") && (source.named || files::has_ending(path, &["zip", "eval"]));
    let is_tar = head.get(TAR_MAGIC_AT..).is_some_and(|rest| rest.starts_with(b"ustar")) && head.contains(&0);
    if !is_zip && !is_tar {
        return Ok(None);
    }
    ensure!(
        depth < MAX_ARCHIVE_DEPTH,
        "archives are nested more than {MAX_ARCHIVE_DEPTH} deep, which is the limit"
    );
    Ok(Some(if is_zip {
        archive::zip(File::open(files.seekable(path)?.path())?, path, allowance, remarks)?
    } else {
        archive::tar(files.open(path)?, path, allowance, remarks)?
    }))
}
