//! The folder `labels/` holds append-only JSON Lines, one file to a writer, so that copies merge without conflict.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::permissions::{create_folder, follow_workspace};
use crate::labels::Entry;
use crate::model::{Hash64, Problem};

const CONFLICT_MARKERS: [&[u8]; 4] = [b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||"];
/// Every line that Stepsight writes starts like this. Inside a JSON string the quotes would be escaped.
const ENTRY_START: &[u8] = b"{\"id\":";
const LINES_PER_CHUNK: usize = 8192;

/// A flaw is something wrong in `labels/`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    Unreadable,
    TornLine,
    ConflictMarker,
    /// Entries that were saved here are in no label file.
    Lost,
}

type Flaws = Vec<(Flaw, Problem)>;
type Take<'a> = &'a mut dyn FnMut(Entry, &[u8]);

pub struct LabelFiles {
    folder: PathBuf,
    /// What was written here has a second copy, since copying an older file over a newer one is easy.
    spares: PathBuf,
    has_read: bool,
    bookmarks: HashMap<PathBuf, Bookmark>,
}

/// A bookmark says how far a file has been read.
#[derive(Clone, Default)]
struct Bookmark {
    offset: u64,
    lines: usize,
    /// If this no longer ends at `offset`, git or an editor has rewritten the file.
    last_line: Vec<u8>,
}

impl LabelFiles {
    pub fn new(folder: PathBuf) -> Self {
        let spares = folder.with_file_name(crate::config::layout::LOCAL).join("saved");
        Self { folder, spares, has_read: false, bookmarks: HashMap::new() }
    }

    /// Hands over the entries that have appeared since the last call. A damaged line costs that line only.
    pub fn read_new(&mut self, damage: &mut Vec<Problem>, take: &mut dyn FnMut(Entry)) -> Result<()> {
        let is_first = !std::mem::replace(&mut self.has_read, true);
        let spares =
            if is_first { self.spares_of(|file, spare| size(file) < size(spare)) } else { Vec::new() };
        let mut flaws = Vec::new();
        self.read(&spares, &mut |entry, _| take(entry), &mut flaws)?;
        for (flaw, mut problem) in flaws {
            match flaw {
                Flaw::Unreadable => problem.message.push_str("; mend or delete it"),
                Flaw::Lost => problem.message.push_str("; `stepsight check` says how to bring them back"),
                Flaw::TornLine | Flaw::ConflictMarker => continue,
            }
            damage.push(problem);
        }
        Ok(())
    }

    /// Hands over every entry with its exact text. Returns every flaw, also those that cost no label.
    pub fn examine(&self, take: Take<'_>) -> Result<Flaws> {
        let mut flaws = Vec::new();
        Self::new(self.folder.clone()).read(&self.spares_of(|_, _| true), take, &mut flaws)?;
        Ok(flaws)
    }

    /// Lists the ids in the spare copies that `is_wanted` picks, given the label file and its spare.
    fn spares_of(&self, is_wanted: impl Fn(&Path, &Path) -> bool) -> Vec<(PathBuf, Vec<String>)> {
        let files = fs::read_dir(&self.spares).into_iter().flatten().flatten();
        let wanted = files.filter(|spare| is_wanted(&self.folder.join(spare.file_name()), &spare.path()));
        wanted.filter_map(|spare| Some((spare.path(), ids_in(&spare.path()).ok()?))).collect()
    }

    /// Lists the ids in one writer's file, as far as it can be read.
    pub fn ids_by(&self, writer: Hash64) -> HashSet<String> {
        ids_in(&self.folder.join(file_name(writer))).into_iter().flatten().collect()
    }

    /// The spares are read first and written last, so a save in progress never looks lost.
    fn read(&mut self, spares: &[(PathBuf, Vec<String>)], take: Take<'_>, flaws: &mut Flaws) -> Result<()> {
        let mut unseen: HashSet<&str> = spares.iter().flat_map(|(_, ids)| ids).map(String::as_str).collect();
        let mut take = |entry: Entry, text: &[u8]| {
            if !unseen.is_empty() {
                unseen.remove(entry.id.as_str());
            }
            take(entry, text);
        };
        // Bookmarks move only if all files are read, so that an error loses no other file's entries.
        let mut bookmarks = HashMap::new();
        for file in walkdir::WalkDir::new(&self.folder).follow_links(true).sort_by_file_name() {
            let path = match file {
                Err(error) if error.path().is_some_and(|path| is_hidden(path) || is_gone(path)) => continue,
                file => file?.into_path(),
            };
            let is_jsonl = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl"));
            if is_jsonl && path.is_file() && !is_hidden(&path) {
                let mut bookmark = self.bookmarks.get(&path).cloned().unwrap_or_default();
                match read_from(&path, &mut bookmark, &mut take, flaws) {
                    // git replaces a file by deleting it first.
                    Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                    read => read.with_context(|| format!("cannot read {}", path.display()))?,
                }
                bookmarks.insert(path, bookmark);
            }
        }
        self.bookmarks = bookmarks;
        for (spare, ids) in spares {
            let lost = ids.iter().filter(|id| unseen.contains(id.as_str())).count();
            if lost > 0 {
                let message = format!(
                    "labels/ lacks {lost} of the {} entries that were saved here, as when an older copy \
                     replaces a file",
                    ids.len()
                );
                flaws.push((Flaw::Lost, Problem::new(spare, None, message)));
            }
        }
        Ok(())
    }

    /// Holds this writer's other processes back until the file is dropped.
    pub fn lock(&self, writer: Hash64) -> io::Result<File> {
        let path = self.spares.with_file_name(format!("{writer}.lock"));

        let file = self.open_local(&path)?;
        file.lock().map(|()| file)
    }

    /// Returns only once the entries are on disk. After an error, none of them is.
    pub fn append(&self, writer: Hash64, entries: &[Entry]) -> Result<()> {
        let mut lines = Vec::new();
        for entry in entries {
            serde_json::to_writer(&mut lines, entry)?;
            lines.push(b'\n');
        }
        self.append_text(writer, lines)
    }

    /// Appends whole lines exactly as they are.
    pub fn append_text(&self, writer: Hash64, lines: Vec<u8>) -> Result<()> {
        append_lines(&self.folder, writer, lines.clone())?;
        // The entries are safe by now, so the spare is neither waited for nor missed.
        let spare = self.open_local(&self.spares.join(file_name(writer)));
        let _ = spare.and_then(|mut spare| spare.write_all(&lines));
        Ok(())
    }

    fn open_local(&self, path: &Path) -> io::Result<File> {
        create_folder(&self.spares)?;
        OpenOptions::new().append(true).create(true).open(path).inspect(|_| follow_workspace(path))
    }
}

fn file_name(writer: Hash64) -> String {
    format!("{writer}.jsonl")
}

fn ids_in(path: &Path) -> io::Result<Vec<String>> {
    let mut ids = Vec::new();
    read_from(path, &mut Bookmark::default(), &mut |entry, _| ids.push(entry.id.into()), &mut Vec::new())?;
    Ok(ids)
}

/// Returns once the lines are on disk, in the writer's file in this folder.
pub(super) fn append_lines(folder: &Path, writer: Hash64, lines: Vec<u8>) -> Result<()> {
    let path = folder.join(file_name(writer));
    append_and_sync(folder, &path, lines).with_context(|| format!("cannot write {}", path.display()))
}

fn append_and_sync(folder: &Path, path: &Path, mut lines: Vec<u8>) -> io::Result<()> {
    create_folder(folder)?;
    let mut file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
    // Appending is safe enough on a file system without locks.
    let is_locked = file.lock().is_ok();
    let length = file.metadata()?.len();
    if length == 0 {
        follow_workspace(path);
    } else {
        let mut last = [0];
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
        if last != *b"\n" {
            lines.insert(0, b'\n');
        }
    }
    if let Err(error) = file.write_all(&lines).and_then(|()| file.sync_data()) {
        if is_locked {
            let _ = file.set_len(length);
        }
        return Err(error);
    }
    if length == 0 && cfg!(unix) {
        // A new file is on disk only once the folders that name it are.
        folder.ancestors().take(2).try_for_each(|folder| File::open(folder)?.sync_all())?;
    }
    Ok(())
}

/// A hidden file is an editor's lock (`.#a.jsonl`, a broken link) or a Mac's `._a.jsonl`.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_gone(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// A missing file counts as long: it was deleted, not overwritten.
fn size(path: &Path) -> u64 {
    path.metadata().map_or(u64::MAX, |file| file.len())
}

/// Finds the whole entries in a damaged line, such as one that `cat` has joined to a torn one.
fn salvage(line: &[u8]) -> impl Iterator<Item = (Entry, &[u8])> {
    let mut starts = memchr::memmem::find_iter(line, ENTRY_START).peekable();
    let pieces =
        std::iter::from_fn(move || Some(&line[starts.next()?..*starts.peek().unwrap_or(&line.len())]));
    pieces.filter_map(|piece| {
        let mut values = serde_json::Deserializer::from_slice(piece).into_iter();
        Some((values.next()?.ok()?, &piece[..values.byte_offset()]))
    })
}

/// Checking a line's encoding at once is faster than string by string.
fn parse(line: &[u8]) -> serde_json::Result<Entry> {
    str::from_utf8(line).map_or_else(|_| serde_json::from_slice(line), serde_json::from_str)
}

fn content_of(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii()
}

fn read_from(path: &Path, bookmark: &mut Bookmark, take: Take<'_>, flaws: &mut Flaws) -> io::Result<()> {
    let mut file = File::open(path)?;
    // Waits out a write in progress, which may yet be taken back.
    let _ = file.lock_shared();
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(bookmark.offset - bookmark.last_line.len() as u64))?;
    file.read_to_end(&mut bytes)?;
    drop(file);
    let Some(new) = bytes.strip_prefix(bookmark.last_line.as_slice()) else {
        *bookmark = Bookmark::default();
        return read_from(path, bookmark, take, flaws);
    };
    let ends = memchr::memchr_iter(b'\n', new).map(|at| at + 1).chain([new.len()]);
    let lines = ends.scan(0, |start, end| Some(&new[std::mem::replace(start, end)..end]));
    let lines: Vec<&[u8]> = lines.filter(|line| !line.is_empty()).collect();
    let parsed = lines
        .chunks(LINES_PER_CHUNK)
        .flat_map(|lines| lines.par_iter().map(|line| parse(content_of(line))).collect::<Vec<_>>());
    for (line, parsed) in lines.iter().copied().zip(parsed) {
        let content = content_of(line);
        let number = bookmark.lines + 1;
        let mut note =
            |flaw: Flaw, message: &str| flaws.push((flaw, Problem::new(path, Some(number), message)));
        match parsed {
            Ok(entry) => take(entry, content),
            Err(_) if content.is_empty() => {}
            Err(_) if CONFLICT_MARKERS.iter().any(|marker| content.starts_with(marker)) => {
                note(Flaw::ConflictMarker, "a git conflict marker; the entries on both sides are read");
            }
            Err(error) => {
                if salvage(content).map(|(entry, text)| take(entry, text)).count() > 0 {
                    note(Flaw::Unreadable, "this line is damaged, and only the whole entries in it are read");
                } else if line.ends_with(b"\n") {
                    note(Flaw::Unreadable, &format!("this line is no label entry and is ignored ({error})"));
                } else {
                    // The rest may yet come, from a copy in progress.
                    note(Flaw::TornLine, "the last line is cut short, as by a crash while saving or copying");
                    break;
                }
            }
        }
        bookmark.offset += line.len() as u64;
        bookmark.lines += usize::from(line.ends_with(b"\n"));
        line.clone_into(&mut bookmark.last_line);
    }
    Ok(())
}
