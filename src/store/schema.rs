//! The tables of `runs.db`, and the way to them from those of an earlier release.

use anyhow::{Result, ensure};
use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::model::Hash64;

const VERSION: u32 = 2;
/// Each record leaves about a sixth of a page empty.
const PAGE_BYTES: u32 = 2048;

/// As they have been since version 1.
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
    CREATE TABLE {}.runs (
        place INTEGER PRIMARY KEY, id INTEGER NOT NULL UNIQUE,
        family INTEGER, -- for a copy or a clash, the id that the source's values give
        revision INTEGER NOT NULL, importer_version INTEGER NOT NULL,
        summary TEXT NOT NULL, outline BLOB NOT NULL, labels TEXT NOT NULL);
    CREATE INDEX {}.runs_by_family ON runs (family) WHERE family IS NOT NULL;
    CREATE INDEX {}.runs_by_revision ON runs (revision, id);
    CREATE INDEX {}.runs_by_importer ON runs (importer_version);
    CREATE TABLE {}.files (file INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE);
    CREATE TABLE {}.sources (
        place INTEGER NOT NULL, file INTEGER NOT NULL, digest INTEGER NOT NULL, PRIMARY KEY (place, file)
    ) WITHOUT ROWID;
    CREATE TABLE {}.removals (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL);
    CREATE TABLE {}.receipts (path TEXT PRIMARY KEY, receipt TEXT NOT NULL);
    CREATE TABLE {}.dictionaries (id INTEGER PRIMARY KEY, dictionary BLOB NOT NULL);";
const TABLE_NAMES: [&str; 6] = ["runs", "files", "sources", "removals", "receipts", "dictionaries"];

/// Version 1 spells hashes in hexadecimal, and a path in full for each run.
const FROM_VERSION_1: &str = "
    INSERT INTO temp.runs
        SELECT place, number(id), nullif(number(family), number(id)), revision, importer_version, summary, outline, labels
        FROM main.runs;
    INSERT INTO temp.files (path) SELECT DISTINCT path FROM main.sources;
    INSERT INTO temp.sources
        SELECT place, file, number(digest) FROM main.sources JOIN main.runs ON run = id JOIN temp.files USING (path);";
/// Version 1 made these tables only when it first needed them.
const FROM_OPTIONAL_TABLES: [(&str, &str); 2] = [
    ("removals", "INSERT INTO temp.removals SELECT number(id), revision FROM main.removals"),
    ("receipts", "INSERT INTO temp.receipts SELECT * FROM main.receipts"),
];

/// Makes the tables, or upgrades them. The default rollback journal stays, because WAL is unsafe on
/// network file systems.
pub fn prepare(connection: &Connection) -> Result<()> {
    let found = version(connection)?;
    ensure!(found <= VERSION, "it comes from a newer Stepsight; upgrade to open it");
    if found == VERSION {
        return Ok(());
    }
    if found == 0 {
        connection.pragma_update(None, "page_size", PAGE_BYTES)?;
    }
    let upgraded = upgrade(connection);
    if upgraded.is_ok() || found == 0 {
        return upgraded;
    }
    // A store that cannot be written is read through temporary tables, which hide its own.
    let snapshot = connection.unchecked_transaction()?;
    convert(connection)?;
    snapshot.commit()?;
    Ok(connection.pragma_update(None, "query_only", true)?)
}

fn version(connection: &Connection) -> Result<u32> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

/// In one transaction, so that it happens whole or not at all.
fn upgrade(connection: &Connection) -> Result<()> {
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    // Another process may have come first.
    match version(connection)? {
        0 => connection.execute_batch(&[LASTING_TABLES, &TABLES.replace("{}", "main")].concat())?,
        1 => {
            convert(connection)?;
            let for_each_table = |sql: &str| {
                connection.execute_batch(&TABLE_NAMES.map(|name| sql.replace("{}", name)).concat())
            };
            for_each_table("DROP TABLE IF EXISTS main.{};")?;
            connection.execute_batch(&TABLES.replace("{}", "main"))?;
            for_each_table("INSERT INTO main.{} SELECT * FROM temp.{}; DROP TABLE temp.{};")?;
        }
        _ => return Ok(()),
    }
    connection.pragma_update(None, "user_version", VERSION)?;
    Ok(transaction.commit()?)
}

fn convert(connection: &Connection) -> Result<()> {
    connection.create_scalar_function("number", 1, FunctionFlags::SQLITE_DETERMINISTIC, |call| {
        call.get::<String>(0)?
            .parse::<Hash64>()
            .map_err(|cause| rusqlite::Error::UserFunctionError(cause.into()))
    })?;
    connection.execute_batch(&[&TABLES.replace("{}", "temp"), FROM_VERSION_1].concat())?;
    for (table, sql) in FROM_OPTIONAL_TABLES {
        if connection.table_exists(Some("main"), table)? {
            connection.execute_batch(sql)?;
        }
    }
    Ok(())
}

impl rusqlite::ToSql for Hash64 {
    fn to_sql(&self, into: rusqlite::types::Assign) -> rusqlite::Result<()> {
        self.0.cast_signed().to_sql(into)
    }
}

impl rusqlite::types::FromSql for Hash64 {
    fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
        Ok(Self(value.as_i64()?.cast_unsigned()))
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::OpenFlags;

    use super::super::RunStore;
    use super::*;

    #[test]
    fn a_store_of_version_1_reads_the_same_whether_or_not_it_can_be_upgraded() {
        let original = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/workspace-v1/runs.db");
        let read = |flags: OpenFlags| {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("runs.db");
            std::fs::copy(original, &path).unwrap();
            let extra = "CREATE TABLE removals (id TEXT PRIMARY KEY, revision INTEGER NOT NULL);
                         INSERT INTO removals VALUES ('ff00000000000001', 1)";
            Connection::open(&path).unwrap().execute_batch(extra).unwrap();
            let store = RunStore::on(Connection::open_with_flags(&path, flags).unwrap()).unwrap();
            assert_eq!(store.removals_since(0).unwrap(), [(Hash64(0xff00_0000_0000_0001), 1)]);
            let runs = store.first_runs(usize::MAX).unwrap();
            let described = runs.iter().map(|run| {
                assert_eq!(run.sources.len(), 1);
                (run.summary.id, run.sources.to_vec(), store.record(run.summary.id).unwrap().parts)
            });
            let described: Vec<_> = described.collect();
            let can_write = store.remove(&[runs[0].summary.id]).is_ok();
            assert_eq!(can_write, !store.is_read_only());
            (described, can_write, version(&store.connection).unwrap())
        };
        let (upgraded, untouched) = (read(OpenFlags::default()), read(OpenFlags::SQLITE_OPEN_READ_ONLY));
        assert!(upgraded.0.len() > 20 && upgraded.0 == untouched.0);
        assert_eq!([(upgraded.1, upgraded.2), (untouched.1, untouched.2)], [(true, VERSION), (false, 1)]);
    }
}
