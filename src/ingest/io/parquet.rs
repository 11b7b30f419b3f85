//! Reads the rows of a Parquet file as JSON.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use parquet::file::reader::SerializedFileReader;
use parquet::record::reader::RowIter;
use serde_json::Value;

pub const MAGIC: &[u8] = b"PAR1";
/// One row can be a long run, so few are decoded ahead.
const ROWS_AHEAD: usize = 64;

pub struct ParquetRows(RowIter<'static>);

impl ParquetRows {
    pub fn open(file: File) -> io::Result<Self> {
        let rows = guarded(|| Ok(RowIter::from_file_into(Box::new(SerializedFileReader::new(file)?))))?;
        Ok(Self(rows.with_batch_size(ROWS_AHEAD)))
    }

    pub fn next_row(&mut self) -> io::Result<Option<Value>> {
        let mut row = guarded(|| Ok(self.0.next().transpose()?.map(|row| row.to_json_value())))?;
        row.iter_mut().for_each(drop_padding);
        Ok(row)
    }
}

/// Parquet gives each object the keys of all the others, as nulls. A null `content` is real.
fn drop_padding(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|key, member| !member.is_null() || key == "content");
            members.values_mut().for_each(drop_padding);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_padding),
        _ => {}
    }
}

/// The parquet crate panics on some damage, and on column types that it lacks.
fn guarded<T>(read: impl FnOnce() -> parquet::errors::Result<T>) -> io::Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    let cause = match outcome {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it is damaged, or has a column of a type that is not supported".into(),
    };
    Err(io::Error::other(format!("this Parquet file cannot be read: {cause}")))
}
