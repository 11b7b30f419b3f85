//! Writes a scheme as TOML, with its categories as they stand now and without the comments of its file.

use anyhow::Result;
use toml::{Table, Value};

use crate::model::Scheme;

pub fn scheme_table(scheme: &Scheme) -> Result<Table> {
    let mut table = Table::try_from(scheme)?;
    drop_defaults(&mut table);
    Ok(table)
}

pub fn scheme_text(scheme: &Scheme) -> Result<String> {
    Ok(toml::to_string(&scheme_table(scheme)?)?)
}

fn drop_defaults(table: &mut Table) {
    table.retain(|key, value| match value {
        Value::String(text) => key == "name" || !(text.is_empty() || (key == "per" && text == "run")),
        Value::Integer(number) => *number != 0,
        Value::Boolean(truth) => *truth,
        Value::Array(items) => {
            items.iter_mut().filter_map(Value::as_table_mut).for_each(drop_defaults);
            !items.is_empty()
        }
        Value::Table(members) => !members.is_empty(),
        _ => true,
    });
}
