//! Defines a table whose cells are computed as they are written, so that a large study is not held twice.

use serde_json::Value;

use crate::model::{Field, FieldKind, Per, RatedRun};
use crate::secrets::TableMasker;

pub struct FlatTable<'a> {
    pub runs: Vec<&'a RatedRun>,
    pub(super) columns: Vec<Column<'a>>,
    /// Masks the cells and the name of each column that is added.
    pub(super) masker: Option<&'a TableMasker>,
}

pub(super) struct Column<'a> {
    pub name: String,
    pub kind: ColumnKind,
    /// Gives null or a value of the column's kind. A text column takes any value, and writes it as JSON.
    pub cell: Box<dyn Fn(&RatedRun) -> Value + 'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ColumnKind {
    Boolean,
    Integer,
    Number,
    Text,
    /// A list of texts.
    Texts,
}

impl ColumnKind {
    pub fn of_field(field: &Field) -> Self {
        match field.kind {
            _ if field.per == Per::Step => Self::Text,
            FieldKind::YesNo => Self::Boolean,
            FieldKind::Score | FieldKind::Step => Self::Integer,
            FieldKind::Number => Self::Number,
            FieldKind::Categories | FieldKind::Tags => Self::Texts,
            _ => Self::Text,
        }
    }

    /// The narrowest kind that holds this value exactly.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.is_i64() => Self::Integer,
            Value::Number(number) if number.is_f64() => Self::Number,
            _ => Self::Text,
        }
    }

    /// The narrowest kind that holds both.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Integer, Self::Number) | (Self::Number, Self::Integer) => Self::Number,
            _ => Self::Text,
        }
    }
}

impl<'a> FlatTable<'a> {
    pub fn kinds(&self) -> impl Iterator<Item = (&str, ColumnKind)> {
        self.columns.iter().map(|column| (column.name.as_str(), column.kind))
    }

    /// Each row as JSON.
    pub fn objects(&self) -> impl Iterator<Item = Value> {
        let cell = |column: &Column<'_>, run| match ((column.cell)(run), column.kind) {
            (nested @ (Value::Array(_) | Value::Object(_)), ColumnKind::Text) => nested.to_string().into(),
            (value, _) => value,
        };
        self.runs
            .iter()
            .map(move |run| self.columns.iter().map(|column| (&column.name, cell(column, run))).collect())
    }

    /// A name that is taken, in any letter case, gets a number, since SQL cannot tell the two apart.
    pub(super) fn add(&mut self, name: &str, kind: ColumnKind, cell: impl Fn(&RatedRun) -> Value + 'a) {
        let masker = self.masker;
        // Only a name with a dot holds words of the study, such as a meta key.
        let name =
            masker.filter(|_| name.contains('.')).map_or_else(|| name.to_owned(), |masker| masker.text(name));
        let cell = move |run: &RatedRun| {
            let mut value = cell(run);
            masker.into_iter().for_each(|masker| masker.cell(run.summary.id, &mut value));
            value
        };
        let is_free = |name: &String| self.columns.iter().all(|other| !other.name.eq_ignore_ascii_case(name));
        let mut names = [name.clone()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
        let name = names.find(is_free).unwrap_or_default();
        self.columns.push(Column { name, kind, cell: Box::new(cell) });
    }

    /// As `add`, unless the column would be empty.
    pub(super) fn add_if_used(
        &mut self,
        name: &str,
        kind: ColumnKind,
        cell: impl Fn(&RatedRun) -> Value + 'a,
    ) {
        if self.runs.iter().any(|run| !cell(run).is_null()) {
            self.add(name, kind, cell);
        }
    }
}
