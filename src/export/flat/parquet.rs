//! Writes the flat table as Parquet.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use anyhow::Result;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use serde_json::{Value, json};

use super::table::{Column, ColumnKind, FlatTable};
use crate::model::value_text;

/// This stands near the end of the file, where Parquet names its writer.
const WRITER: &str = "stepsight export";
const ROWS_PER_GROUP: usize = 65_536;

pub fn write_parquet(table: &FlatTable<'_>, out: &mut (dyn Write + Send)) -> Result<()> {
    let fields = table.columns.iter().map(|column| Ok(Arc::new(type_of(column)?))).collect::<Result<_>>()?;
    let schema = Type::group_type_builder("runs").with_fields(fields).build()?;
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_created_by(format!("{WRITER} version {}", env!("CARGO_PKG_VERSION")))
        .set_key_value_metadata(Some(vec![KeyValue::new("pandas".into(), pandas_types(table).to_string())]));
    let mut writer = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()))?;
    for runs in table.runs.chunks(ROWS_PER_GROUP) {
        let mut group = writer.next_row_group()?;
        for column in &table.columns {
            let Some(mut chunk) = group.next_column()? else { break };
            let cells: Vec<Value> = runs.iter().map(|run| (column.cell)(run)).collect();
            match column.kind {
                ColumnKind::Boolean => write_cells::<BoolType>(&mut chunk, &cells, Value::as_bool),
                ColumnKind::Integer => write_cells::<Int64Type>(&mut chunk, &cells, Value::as_i64),
                ColumnKind::Number => write_cells::<DoubleType>(&mut chunk, &cells, Value::as_f64),
                ColumnKind::Text => write_cells::<ByteArrayType>(&mut chunk, &cells, bytes),
                ColumnKind::Texts => write_lists(&mut chunk, &cells),
            }?;
            chunk.close()?;
        }
        group.close()?;
    }
    writer.close()?;
    Ok(())
}

/// Whether an export wrote this file. The writer's name is followed by a few bytes for each column.
pub fn is_own_parquet(mut file: File) -> Result<bool> {
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(1 << 16)))?;
    file.read_to_end(&mut tail)?;
    Ok(tail.ends_with(b"PAR1") && memchr::memmem::rfind(&tail, WRITER.as_bytes()).is_some())
}

fn type_of(column: &Column<'_>) -> Result<Type> {
    let single = |name, physical| {
        Type::primitive_type_builder(name, physical)
            .with_logical_type((physical == Physical::BYTE_ARRAY).then_some(LogicalType::String))
            .with_repetition(Repetition::OPTIONAL)
            .build()
    };
    let group = |name, repetition, member| {
        Type::group_type_builder(name).with_repetition(repetition).with_fields(vec![Arc::new(member)])
    };
    Ok(match column.kind {
        ColumnKind::Boolean => single(&column.name, Physical::BOOLEAN)?,
        ColumnKind::Integer => single(&column.name, Physical::INT64)?,
        ColumnKind::Number => single(&column.name, Physical::DOUBLE)?,
        ColumnKind::Text => single(&column.name, Physical::BYTE_ARRAY)?,
        ColumnKind::Texts => {
            let list =
                group("list", Repetition::REPEATED, single("element", Physical::BYTE_ARRAY)?).build()?;
            group(&column.name, Repetition::OPTIONAL, list)
                .with_logical_type(Some(LogicalType::List))
                .build()?
        }
    })
}

/// Without this note, pandas reads whole numbers with gaps as fractions, and booleans with gaps as objects.
fn pandas_types(table: &FlatTable<'_>) -> Value {
    let describe = |Column { name, kind, .. }: &Column<'_>| {
        let (pandas, numpy) = match kind {
            ColumnKind::Boolean => ("bool", "boolean"),
            ColumnKind::Integer => ("int64", "Int64"),
            ColumnKind::Number => ("float64", "float64"),
            ColumnKind::Text => ("unicode", "object"),
            ColumnKind::Texts => ("list[unicode]", "object"),
        };
        json!({"name": name, "field_name": name, "pandas_type": pandas, "numpy_type": numpy, "metadata": null})
    };
    json!({"index_columns": [], "column_indexes": [], "columns": table.columns.iter().map(describe).collect::<Value>()})
}

fn bytes(value: &Value) -> Option<ByteArray> {
    (!value.is_null()).then(|| value_text(value).as_ref().into())
}

fn write_cells<T: DataType>(
    chunk: &mut SerializedColumnWriter<'_>,
    cells: &[Value],
    convert: impl Fn(&Value) -> Option<T::T>,
) -> Result<()> {
    let values: Vec<Option<T::T>> = cells.iter().map(convert).collect();
    let is_present: Vec<i16> = values.iter().map(|value| value.is_some().into()).collect();
    chunk.typed::<T>().write_batch(&Vec::from_iter(values.into_iter().flatten()), Some(&is_present), None)?;
    Ok(())
}

/// The definition level is 0 for no list, and 3 for an item. The repetition level is 0 where a row starts.
fn write_lists(chunk: &mut SerializedColumnWriter<'_>, cells: &[Value]) -> Result<()> {
    let (mut values, mut definitions, mut repetitions) = (Vec::new(), Vec::new(), Vec::new());
    for cell in cells {
        let items = cell.as_array().map_or(std::slice::from_ref(cell), Vec::as_slice);
        let items: Vec<ByteArray> = items.iter().filter_map(bytes).collect();
        for at in 0..items.len().max(1) {
            definitions.push(if items.is_empty() { 0 } else { 3 });
            repetitions.push(i16::from(at > 0));
        }
        values.extend(items);
    }
    chunk.typed::<ByteArrayType>().write_batch(&values, Some(&definitions), Some(&repetitions))?;
    Ok(())
}
