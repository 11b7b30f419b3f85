//! Opens another tool's SQLite database so that nothing is written and its writer is not held up.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row};
use serde_json::Value;

use super::files::{Files, Seekable};

pub const MAGIC: &[u8] = b"SQLite format 3\0";
/// This byte of the header tells a write-ahead log from a rollback journal.
const JOURNAL_MODE_AT: usize = 18;

pub struct Database {
    connection: Connection,
    _file: Option<Seekable>,
    _copy: Option<tempfile::TempDir>,
}

/// A database keeps its latest rows in a write-ahead log beside it.
fn log_of(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

impl Database {
    pub fn open(files: &Files, path: &Path) -> Result<Self> {
        let open = || {
            if !files.is_file(&log_of(path)) {
                // A reader would leave an empty log behind, or fail where it may not write one.
                let is_at_rest = files.head(path, 32)?.get(JOURNAL_MODE_AT) == Some(&2);
                let file = files.seekable(path)?;
                let connection = connect(&file.path, is_at_rest)?;
                return Ok(Self { connection, _file: Some(file), _copy: None });
            }
            match files.is_disk().then(|| connect(path, false)) {
                Some(Ok(connection)) => Ok(Self { connection, _file: None, _copy: None }),
                _ => Self::open_copy(files, path),
            }
        };
        open().context("this SQLite database cannot be read")
    }

    /// SQLite reads a log only where it can keep an index beside it.
    fn open_copy(files: &Files, path: &Path) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        // Other accounts must not read the copy.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.tempdir()?;
        let copy = folder.path().join("copy.db");
        for (from, to) in [(path.into(), copy.clone()), (log_of(path), log_of(&copy))] {
            std::io::copy(&mut files.open(&from)?, &mut std::fs::File::create(to)?)?;
        }
        Ok(Self { connection: connect(&copy, false)?, _file: None, _copy: Some(folder) })
    }

    pub fn has_column(&self, table: &str, column: &str) -> bool {
        self.connection.column_exists(None, table, column).unwrap_or(false)
    }

    /// Gives each row as a JSON object of whatever columns the table has.
    pub fn objects(&self, sql: &str, values: &[&str]) -> Result<Vec<Value>> {
        self.query(sql, values, object)
    }

    /// Gives the first column of each row.
    pub fn texts(&self, sql: &str) -> Result<Vec<String>> {
        self.query(sql, &[], |row| Ok(row.get(0)?))
    }

    /// Each query ends before its rows are used, so no lock is held for long.
    pub fn query<T>(&self, sql: &str, values: &[&str], read: fn(&Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        self.connection.prepare(sql)?.query_and_then(rusqlite::params_from_iter(values), read)?.collect()
    }
}

fn connect(path: &Path, is_at_rest: bool) -> Result<Connection> {
    let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let address = format!("file:{name}?mode=ro&immutable={}", u8::from(is_at_rest));
    let connection =
        Connection::open_with_flags(address, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    connection.query_row("SELECT count(*) FROM sqlite_master", [], |_| Ok(()))?;
    Ok(connection)
}

fn object(row: &Row<'_>) -> Result<Value> {
    let cell = |(at, name): (usize, &str)| {
        let value = match row.get_ref(at)? {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => number.into(),
            ValueRef::Real(number) => number.into(),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
        };
        Ok((name.to_owned(), value))
    };
    row.as_ref().column_names().enumerate().map(cell).collect()
}

/// Gives the bytes of a text or a blob, unless the column is null or absent.
pub fn bytes(row: &Row<'_>, column: &str) -> Option<Vec<u8>> {
    Some(row.get_ref(column).ok()?.as_bytes_or_null().ok()??.to_vec())
}
