//! Makes the tables of `runs.db`, or migrates those of an earlier release.
//!
//! The column `place` numbers the runs in the order of their first import. The code calls it a row id.

use anyhow::{Result, ensure};
use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use crate::error::Error;
use crate::model::Hash64;

const VERSION: u32 = 2;
/// Each record leaves about a sixth of a page empty.
const PAGE_BYTES: u32 = 2048;

/// These tables have not changed since version 1.
const LASTING_TABLES: &str = "
    CREATE TABLE store (id TEXT NOT NULL, revision INTEGER NOT NULL);
    INSERT INTO store VALUES (lower(hex(randomblob(8))), 0);
    CREATE TABLE records (place INTEGER PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE verdicts (
        key TEXT NOT NULL, rater TEXT NOT NULL, time INTEGER NOT NULL, revision INTEGER NOT NULL,
        label TEXT NOT NULL, PRIMARY KEY (key, rater));
    CREATE INDEX verdicts_by_revision ON verdicts (revision);";

/// Only `runs.id` is keyed by a hash. Each such key makes a batch rewrite pages all over a large file.
const TABLES: &str = "
    CREATE TABLE runs (
        place INTEGER PRIMARY KEY, id INTEGER NOT NULL UNIQUE,
        family INTEGER, -- for a copy or a clash, the id that the source's values give
        revision INTEGER NOT NULL, importer_version INTEGER NOT NULL,
        summary TEXT NOT NULL, outline BLOB NOT NULL, labels TEXT NOT NULL);
    CREATE INDEX runs_by_family ON runs (family) WHERE family IS NOT NULL;
    CREATE INDEX runs_by_revision ON runs (revision, id);
    CREATE INDEX runs_by_importer ON runs (importer_version);
    CREATE TABLE files (file INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE);
    CREATE TABLE sources (
        place INTEGER NOT NULL, file INTEGER NOT NULL, digest INTEGER NOT NULL, PRIMARY KEY (place, file)
    ) WITHOUT ROWID;
    CREATE TABLE removals (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL);
    CREATE TABLE receipts (path TEXT PRIMARY KEY, receipt TEXT NOT NULL);
    CREATE TABLE dictionaries (id INTEGER PRIMARY KEY, dictionary BLOB NOT NULL);";
/// Version 1 made its last two tables only when it first needed them.
const SET_VERSION_1_ASIDE: &str = "
    CREATE TABLE IF NOT EXISTS removals (id, revision);
    CREATE TABLE IF NOT EXISTS receipts (path, receipt);
    CREATE TEMP TABLE old_runs AS SELECT * FROM runs; DROP TABLE runs;
    CREATE TEMP TABLE old_sources AS SELECT * FROM sources; DROP TABLE sources;
    CREATE TEMP TABLE old_removals AS SELECT * FROM removals; DROP TABLE removals;
    CREATE TEMP TABLE old_receipts AS SELECT * FROM receipts; DROP TABLE receipts;";
/// Version 1 spells hashes in hexadecimal, and a path in full for each run.
const FILL_FROM_VERSION_1: &str = "
    INSERT INTO runs
        SELECT place, number(id), nullif(number(family), number(id)), revision, importer_version, summary, outline, labels
        FROM old_runs;
    INSERT INTO files (path) SELECT DISTINCT path FROM old_sources;
    INSERT INTO sources
        SELECT place, file, number(digest) FROM old_sources JOIN runs ON id = number(run) JOIN files USING (path);
    INSERT INTO removals SELECT number(id), revision FROM old_removals;
    INSERT INTO receipts SELECT * FROM old_receipts;
    DROP TABLE old_runs; DROP TABLE old_sources; DROP TABLE old_removals; DROP TABLE old_receipts;";

/// The default rollback journal stays, because WAL is unsafe on network file systems.
pub fn prepare(connection: &Connection) -> Result<()> {
    let version = || connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
    let found = version()?;
    ensure!(found <= VERSION, Error::refused("it comes from a newer Stepsight", "upgrade to open it"));
    match found {
        VERSION => return Ok(()),
        0 => connection.pragma_update(None, "page_size", PAGE_BYTES)?,
        _ => connection.create_scalar_function("number", 1, FunctionFlags::SQLITE_DETERMINISTIC, |call| {
            let hash = call.get::<String>(0)?.parse::<Hash64>();
            hash.map_err(|cause| rusqlite::Error::UserFunctionError(cause.into()))
        })?,
    }
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    // The version is read again, since another process may have come first.
    match version()? {
        0 => connection.execute_batch(&[LASTING_TABLES, TABLES].concat())?,
        1 => connection.execute_batch(&[SET_VERSION_1_ASIDE, TABLES, FILL_FROM_VERSION_1].concat())?,
        _ => return Ok(()),
    }
    connection.pragma_update(None, "user_version", VERSION)?;
    Ok(transaction.commit()?)
}

/// These tables only vouch for caches and for unfinished imports, so a store of this version is whole without them.
pub fn add_note_tables(connection: &Connection) -> Result<()> {
    for table in [
        "marks (first_revision INTEGER PRIMARY KEY, mark INTEGER NOT NULL)",
        "unsettled (path TEXT PRIMARY KEY, first_place INTEGER NOT NULL) WITHOUT ROWID",
    ] {
        match connection.execute_batch(&format!("CREATE TABLE IF NOT EXISTS {table}")) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::ReadOnly) => {
                connection.execute_batch(&format!("CREATE TEMP TABLE {table}"))?
            }
            made => made?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removals_survive_the_migration_from_version_1() {
        let original = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/workspace-v1/runs.db");
        let copy = tempfile::NamedTempFile::new().unwrap();
        std::fs::copy(original, &copy).unwrap();
        let connection = Connection::open(&copy).unwrap();
        let removal =
            "CREATE TABLE removals (id, revision); INSERT INTO removals VALUES ('ff00000000000001', 1)";
        connection.execute_batch(removal).unwrap();
        prepare(&connection).unwrap();
        let removed = connection.query_row("SELECT id FROM removals", [], |row| row.get(0));
        assert_eq!(removed, Ok(Hash64(0xff00_0000_0000_0001)));
    }
}
