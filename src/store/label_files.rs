//! `labels/`: append-only JSON Lines, one file to a writer, so that copies merge without conflict.

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::labels::Entry;
use crate::model::{Hash64, Problem};

const CONFLICT_MARKERS: [&[u8]; 4] = [b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||"];

pub struct LabelFiles {
    folder: PathBuf,
    bookmarks: HashMap<PathBuf, Bookmark>,
}

/// How far a file has been read.
#[derive(Default)]
struct Bookmark {
    offset: u64,
    lines: usize,
    /// If this no longer ends at `offset`, git or an editor has rewritten the file.
    last_line: Vec<u8>,
}

impl LabelFiles {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, bookmarks: HashMap::new() }
    }

    /// The entries that have appeared since the last call. A damaged line costs that line only.
    pub fn read_new(&mut self, damage: &mut Vec<Problem>) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        if !self.folder.exists() {
            return Ok(entries);
        }
        for file in walkdir::WalkDir::new(&self.folder).follow_links(true).sort_by_file_name() {
            let path = match file {
                Err(error) if error.path().is_some_and(is_hidden) => continue,
                file => file?.into_path(),
            };
            let is_jsonl = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl"));
            if is_jsonl && path.is_file() && !is_hidden(&path) {
                let bookmark = self.bookmarks.entry(path.clone()).or_default();
                read_from(&path, bookmark, &mut entries, damage)
                    .with_context(|| format!("cannot read {}", path.display()))?;
            }
        }
        Ok(entries)
    }

    /// Returns only once the entries are on disk. After an error, none of them is.
    pub fn append(&self, writer: Hash64, entries: &[Entry]) -> Result<()> {
        let mut lines = Vec::new();
        for entry in entries {
            serde_json::to_writer(&mut lines, entry)?;
            lines.push(b'\n');
        }
        let path = self.folder.join(format!("{writer}.jsonl"));
        self.append_lines(&path, lines).with_context(|| format!("cannot write {}", path.display()))
    }

    fn append_lines(&self, path: &Path, mut lines: Vec<u8>) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
        // Appending is safe enough on a file system without locks.
        let is_locked = file.lock().is_ok();
        let length = file.metadata()?.len();
        if length > 0 {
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
            self.folder.ancestors().take(2).try_for_each(|folder| File::open(folder)?.sync_all())?;
        }
        Ok(())
    }
}

/// An editor's lock (`.#a.jsonl`, a broken link) or a Mac's `._a.jsonl`.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn read_from(
    path: &Path,
    bookmark: &mut Bookmark,
    entries: &mut Vec<Entry>,
    damage: &mut Vec<Problem>,
) -> io::Result<()> {
    let mut file = File::open(path)?;
    // Waits out a write in progress, which may yet be taken back.
    let _ = file.lock_shared();
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(bookmark.offset - bookmark.last_line.len() as u64))?;
    file.read_to_end(&mut bytes)?;
    drop(file);
    let Some(new) = bytes.strip_prefix(bookmark.last_line.as_slice()) else {
        *bookmark = Bookmark::default();
        return read_from(path, bookmark, entries, damage);
    };
    for line in new.split_inclusive(|byte| *byte == b'\n') {
        let content = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii();
        match serde_json::from_slice(content) {
            Ok(entry) => entries.push(entry),
            // A torn last line was never reported as saved.
            Err(_) if !line.ends_with(b"\n") => break,
            Err(_)
                if content.is_empty()
                    || CONFLICT_MARKERS.iter().any(|marker| content.starts_with(marker)) => {}
            Err(error) => {
                let message =
                    format!("this line is no label entry and is ignored ({error}); mend or delete it");
                damage.push(Problem::new(path, Some(bookmark.lines + 1), message));
            }
        }
        bookmark.offset += line.len() as u64;
        bookmark.lines += usize::from(line.ends_with(b"\n"));
        line.clone_into(&mut bookmark.last_line);
    }
    Ok(())
}
