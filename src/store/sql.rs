//! Shortens the queries that the rest of the store makes.

use anyhow::Result;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ValueRef};
use rusqlite::{Connection, Params, Row, ToSql, Transaction, TransactionBehavior};

use crate::model::{Hash64, RunId};

/// A batch that outgrows the cache shuts readers out for longer, and writes some pages twice.
const WRITE_CACHE_KIB: i64 = 24 << 10;

pub struct Sql(pub Connection);

impl Sql {
    pub fn rows<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl Fn(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.0.prepare_cached(sql)?.query_and_then(values, read)?.collect()
    }

    pub fn column<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        self.rows(sql, values, |row| Ok(row.get(0)?))
    }

    /// Gives the one value that a query finds, unless there is none or it is null.
    pub fn value<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Option<T>> {
        Ok(self.column(sql, values)?.pop().flatten())
    }

    pub fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        Ok(self.0.prepare_cached(sql)?.execute(values).map(drop)?)
    }

    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.0.pragma_update(None, "cache_size", -WRITE_CACHE_KIB)?;
        let transaction = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?;
        let result = work()?;
        transaction.commit()?;
        Ok(result)
    }
}

impl ToSql for Hash64 {
    fn to_sql(&self, into: Assign) -> rusqlite::Result<()> {
        self.0.cast_signed().to_sql(into)
    }
}

impl FromSql for Hash64 {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self(value.as_i64()?.cast_unsigned()))
    }
}

impl ToSql for RunId {
    fn to_sql(&self, into: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(into)
    }
}

impl FromSql for RunId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Hash64::column_result(value).map(Self)
    }
}
