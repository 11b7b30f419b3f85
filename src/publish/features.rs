//! Declares the type of every column for Hugging Face's `datasets`, which would else guess from the first rows.

use serde_json::{Value, json};

use crate::export::ColumnKind;
use crate::ingest::exported::MARK;

/// Takes `name` for a text, and `name:type` for another type.
fn columns(names: &str) -> Vec<Value> {
    let column = |named: &str| {
        let (name, dtype) = named.split_once(':').unwrap_or((named, "string"));
        json!({"name": name, "dtype": dtype})
    };
    names.split(' ').map(column).collect()
}

fn list(name: &str, item: impl Into<Value>) -> Value {
    json!({"name": name, "list": item.into()})
}

pub fn of_runs() -> Vec<Value> {
    let mut change = columns("kind target known outcome from detail");
    change.push(list("diff", columns("line text")));
    let mut step = columns(
        "number:int64 actor speaker reasoning reasoning_withheld:bool message sub_agent rewound:bool time \
         screenshot_before screenshot_after fingerprint",
    );
    step.extend([
        list("calls", columns("tool arguments result error:bool")),
        list("observations", "string"),
        list("changes", change),
        list("notes", columns("title text")),
        json!({"name": "tokens", "struct": columns("input:int64 output:int64")}),
        list("positions", "int64"),
    ]);
    let mut run = columns(&format!(
        "{MARK}:int64 id name format task task_id model framework crash tool_calls:int64 meta"
    ));
    run.extend([list("planted", "string"), list("steps", step)]);
    run
}

/// The columns of a `LabelRow`.
pub fn of_labels() -> Vec<Value> {
    columns(
        "run rater kind round:int64 conflict:int64 blind:bool queue guidelines seconds:float64 steps_seen:int64 \
         steps_rated:int64 time answers blind_answers stale_answers",
    )
}

pub fn of_column(name: &str, kind: ColumnKind) -> Value {
    let dtype = match kind {
        ColumnKind::Boolean => "bool",
        ColumnKind::Integer => "int64",
        ColumnKind::Number => "float64",
        ColumnKind::Text => "string",
        ColumnKind::Texts => return list(name, "string"),
    };
    json!({"name": name, "dtype": dtype})
}
