//! The folder `labels/` holds append-only JSON Lines, one file to a writer, so that copies merge without conflict.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::permissions::{create_folder, follow_workspace};
use crate::labels::Entry;
use crate::model::{Hash64, Problem};

const CONFLICT_MARKERS: [&[u8]; 4] = [b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||"];
/// Every line that Stepsight writes starts like this. Inside a JSON string the quotes would be escaped.
const ENTRY_START: &[u8] = b"{\"id\":";
const LINES_PER_CHUNK: usize = 8192;
/// An entry's place is its offset in its file, with the file's number in the bits above these.
const OFFSET_BITS: u32 = 40;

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
/// Takes an entry, its exact text and its place.
type Take<'a> = &'a mut dyn FnMut(Entry, &[u8], u64);

pub struct LabelFiles {
    folder: PathBuf,
    /// What was written here has a second copy, since copying an older file over a newer one is easy.
    spares: PathBuf,
    has_read: bool,
    bookmarks: BTreeMap<PathBuf, Bookmark>,
    /// The files in the order in which they were first met, which gives each its number.
    numbered: Vec<PathBuf>,
}

/// Says how far the label files were read, so that another process can go on from there.
#[derive(Serialize, Deserialize)]
pub struct LabelsRead {
    bookmarks: Vec<(PathBuf, Bookmark)>,
    shortfalls: BTreeMap<PathBuf, u64>,
}

/// A bookmark says how far a file has been read.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Bookmark {
    /// The place of the file's first byte.
    start: u64,
    offset: u64,
    lines: usize,
    /// If this no longer ends at `offset`, git or an editor has rewritten the file.
    last_line: Vec<u8>,
    /// Covers all bytes before `offset`.
    checksum: u32,
}

impl Bookmark {
    /// Whether the file still starts with what was read. Its time and size would not show every edit.
    fn holds_for(&self, path: &Path) -> io::Result<bool> {
        let mut file = BufReader::with_capacity(1 << 17, File::open(path)?.take(self.offset));
        let mut checksum = crc32fast::Hasher::new();
        while let bytes @ [_, ..] = file.fill_buf()? {
            checksum.update(bytes);
            let length = bytes.len();
            file.consume(length);
        }
        Ok(file.get_ref().limit() == 0 && checksum.finalize() == self.checksum)
    }
}

impl LabelFiles {
    pub fn new(folder: PathBuf) -> Self {
        let spares = folder.with_file_name(crate::config::layout::LOCAL).join("saved");
        Self { folder, spares, has_read: false, bookmarks: BTreeMap::new(), numbered: Vec::new() }
    }

    /// Goes on where another process stopped. Gives `None` if anything but appending has happened since.
    pub fn resume(folder: PathBuf, read: &LabelsRead) -> Option<Self> {
        let files = Self {
            has_read: true,
            bookmarks: read.bookmarks.iter().cloned().collect(),
            numbered: read.bookmarks.iter().map(|(path, _)| path.clone()).collect(),
            ..Self::new(folder)
        };
        let holds = |(path, bookmark): &(PathBuf, Bookmark)| bookmark.holds_for(path).unwrap_or(false);
        (files.shortfalls() == read.shortfalls && read.bookmarks.par_iter().all(holds)).then_some(files)
    }

    /// By how many bytes each label file is shorter than its spare copy, if it is.
    fn shortfalls(&self) -> BTreeMap<PathBuf, u64> {
        let spares = fs::read_dir(&self.spares).into_iter().flatten().flatten();
        let shortfall = |spare: fs::DirEntry| {
            let bytes = size(&spare.path()).saturating_sub(size(&self.folder.join(spare.file_name())));
            (bytes > 0).then(|| (spare.path(), bytes))
        };
        spares.filter_map(shortfall).collect()
    }

    pub fn unread_bytes(&self) -> u64 {
        let read = |path: &Path| self.bookmarks.get(path).map_or(0, |bookmark| bookmark.offset);
        let unread = |path: &PathBuf| path.metadata().map_or(0, |file| file.len().saturating_sub(read(path)));
        self.paths().iter().flatten().map(unread).sum()
    }

    /// Reads the entries at these places again.
    pub fn entries_at(&self, mut places: Vec<u64>) -> Result<Vec<(Entry, u64)>> {
        places.sort_unstable();
        places.dedup();
        let (mut entries, mut line) = (Vec::new(), Vec::new());
        for places in places.chunk_by(|one, next| one >> OFFSET_BITS == next >> OFFSET_BITS) {
            let (path, _) = self.locate(places[0]);
            let mut file =
                BufReader::with_capacity(1 << 10, File::open(path.context("no file has the place")?)?);
            for place in places {
                line.clear();
                file.seek(SeekFrom::Start(self.locate(*place).1))?;
                file.read_until(b'\n', &mut line)?;
                // On a damaged line, other text may follow the entry.
                entries.push((Entry::deserialize(&mut serde_json::Deserializer::from_slice(&line))?, *place));
            }
        }
        Ok(entries)
    }

    /// The file and the offset of a place. Entries are read in the order of these.
    pub fn locate(&self, place: u64) -> (Option<&PathBuf>, u64) {
        (self.numbered.get((place >> OFFSET_BITS) as usize), place & ((1 << OFFSET_BITS) - 1))
    }

    /// Hands over the entries that have appeared since the last call. A damaged line costs that line only.
    pub fn read_new(&mut self, damage: &mut Vec<Problem>, take: &mut dyn FnMut(Entry)) -> Result<()> {
        self.read_with_places(damage, &mut |entry, _| take(entry)).map(drop)
    }

    /// As `read_new`, with each entry's place. It says how far it has read, unless entries are lost.
    pub fn read_with_places(
        &mut self,
        damage: &mut Vec<Problem>,
        take: &mut dyn FnMut(Entry, u64),
    ) -> Result<Option<LabelsRead>> {
        let is_first = !std::mem::replace(&mut self.has_read, true);
        let shortfalls = if is_first { self.shortfalls() } else { BTreeMap::new() };
        let spares =
            if is_first { self.spares_of(|spare| shortfalls.contains_key(spare)) } else { Vec::new() };
        let mut flaws = Vec::new();
        self.read(&spares, &mut |entry, _, place| take(entry, place), &mut flaws)?;
        let can_resume = is_first && flaws.iter().all(|(flaw, _)| *flaw != Flaw::Lost);
        for (flaw, mut problem) in flaws {
            match flaw {
                Flaw::Unreadable => problem.message.push_str("; mend or delete it"),
                Flaw::Lost => problem.message.push_str("; `stepsight check` says how to bring them back"),
                Flaw::TornLine | Flaw::ConflictMarker => continue,
            }
            damage.push(problem);
        }
        let bookmark = |path: &PathBuf| (path.clone(), self.bookmarks.get(path).cloned().unwrap_or_default());
        Ok(can_resume
            .then(|| LabelsRead { bookmarks: self.numbered.iter().map(bookmark).collect(), shortfalls }))
    }

    /// Hands over every entry with its exact text. Returns every flaw, also those that cost no label.
    pub fn examine(&self, take: &mut dyn FnMut(Entry, &[u8])) -> Result<Flaws> {
        let (mut flaws, take) = (Vec::new(), &mut |entry, text: &[u8], _| take(entry, text));
        Self::new(self.folder.clone()).read(&self.spares_of(|_| true), take, &mut flaws)?;
        Ok(flaws)
    }

    /// Lists the ids in the spare copies that `is_wanted` picks.
    fn spares_of(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<(PathBuf, Vec<String>)> {
        let files = fs::read_dir(&self.spares).into_iter().flatten().flatten();
        let wanted = files.filter(|spare| is_wanted(&spare.path()));
        wanted.filter_map(|spare| Some((spare.path(), ids_in(&spare.path()).ok()?))).collect()
    }

    /// Lists the ids in one writer's file, as far as it can be read.
    pub fn ids_by(&self, writer: Hash64) -> HashSet<String> {
        ids_in(&self.folder.join(file_name(writer))).into_iter().flatten().collect()
    }

    fn paths(&self) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for file in walkdir::WalkDir::new(&self.folder).follow_links(true).sort_by_file_name() {
            let path = match file {
                Err(error) if error.path().is_some_and(|path| is_hidden(path) || is_gone(path)) => continue,
                file => file?.into_path(),
            };
            let is_jsonl = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl"));
            if is_jsonl && path.is_file() && !is_hidden(&path) {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    /// The spares are read first and written last, so a save in progress never looks lost.
    fn read(&mut self, spares: &[(PathBuf, Vec<String>)], take: Take<'_>, flaws: &mut Flaws) -> Result<()> {
        let mut unseen: HashSet<&str> = spares.iter().flat_map(|(_, ids)| ids).map(String::as_str).collect();
        let mut take = |entry: Entry, text: &[u8], place: u64| {
            if !unseen.is_empty() {
                unseen.remove(entry.id.as_str());
            }
            take(entry, text, place);
        };
        // Bookmarks move only if all files are read, so that an error loses no other file's entries.
        let mut bookmarks = BTreeMap::new();
        for path in self.paths()? {
            let mut bookmark = self.bookmarks.get(&path).cloned().unwrap_or_else(|| {
                self.numbered.push(path.clone());
                Bookmark { start: (self.numbered.len() as u64 - 1) << OFFSET_BITS, ..Bookmark::default() }
            });
            match read_from(&path, &mut bookmark, &mut take, flaws) {
                // git replaces a file by deleting it first.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                read => read.with_context(|| format!("cannot read {}", path.display()))?,
            }
            bookmarks.insert(path, bookmark);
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
        // Windows locks only a file that is open for reading or for full writing.
        OpenOptions::new().read(true).append(true).create(true).open(path).inspect(|_| follow_workspace(path))
    }
}

fn file_name(writer: Hash64) -> String {
    format!("{writer}.jsonl")
}

fn ids_in(path: &Path) -> io::Result<Vec<String>> {
    let mut ids = Vec::new();
    read_from(path, &mut Bookmark::default(), &mut |entry, _, _| ids.push(entry.id.into()), &mut Vec::new())?;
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
            // Windows does not shorten a file through a handle that only appends.
            let _ =
                file.set_len(length).or_else(|_| OpenOptions::new().write(true).open(path)?.set_len(length));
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
        *bookmark = Bookmark { start: bookmark.start, ..Bookmark::default() };
        return read_from(path, bookmark, take, flaws);
    };
    let ends = memchr::memchr_iter(b'\n', new).map(|at| at + 1).chain([new.len()]);
    let lines = ends.scan(0, |start, end| Some(&new[std::mem::replace(start, end)..end]));
    let lines: Vec<&[u8]> = lines.filter(|line| !line.is_empty()).collect();
    let parsed = lines
        .chunks(LINES_PER_CHUNK)
        .flat_map(|lines| lines.par_iter().map(|line| parse(content_of(line))).collect::<Vec<_>>());
    let (first_place, first_offset) = (bookmark.start + bookmark.offset, bookmark.offset);
    let mut take = |entry: Entry, text: &[u8]| {
        take(entry, text, first_place + (text.as_ptr().addr() - new.as_ptr().addr()) as u64);
    };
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
    let mut checksum = crc32fast::Hasher::new_with_initial(bookmark.checksum);
    checksum.update(&new[..(bookmark.offset - first_offset) as usize]);
    bookmark.checksum = checksum.finalize();
    Ok(())
}
