//! Chooses the columns of the flat table: the run, its meta, the consensus, the weight and each rater's answers.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::table::ColumnKind::{self, Boolean, Integer, Number, Text, Texts};
use super::table::FlatTable;
use crate::export::how_reached;
use crate::labels::{self, Missing, Reading};
use crate::model::{
    Answer, CONSENSUS, Field, Label, MetaValue, Per, RatedRun, Rater, RaterKind, RunId, Study, YES,
};
use crate::secrets::{MASK, TableMasker, is_secret_under};

/// A field's name, and the weight of each run whose consensus counts in its rate.
pub type FieldWeights = (String, HashMap<RunId, f64>);

/// The first of `weights` is the study's main field. Another gets a column only if its weights differ.
pub fn flat_table<'a>(
    study: &'a Study,
    runs: Vec<&'a RatedRun>,
    weights: &'a [FieldWeights],
    masker: &'a TableMasker,
) -> FlatTable<'a> {
    let mut table = FlatTable { runs, columns: Vec::new(), masker: None };
    table.add("run", Text, |run| run.summary.id.to_string().into());
    // A table is passed around more freely than traces are, so all that follows the id is masked.
    table.masker = Some(masker);
    add_run(&mut table);
    add_sampling(&mut table, study, weights);
    add_consensus(&mut table, study, [&format!("{CONSENSUS}."), ".how"]);
    for rater in &study.raters {
        add_rater(&mut table, study, rater);
    }
    table
}

/// The runs that have a consensus, with the columns that say how far it counts.
pub fn final_table<'a>(study: &'a Study, weights: &'a [FieldWeights]) -> FlatTable<'a> {
    let fields = study.shared_fields(&[CONSENSUS]);
    let is_final = |run: &&RatedRun| fields.iter().any(|field| how_reached(run, field).is_some());
    let mut table = FlatTable {
        runs: study.runs.iter().map(|run| &**run).filter(is_final).collect(),
        columns: Vec::new(),
        masker: None,
    };
    table.add("run", Text, |run| run.summary.id.to_string().into());
    add_consensus(&mut table, study, ["", "_how"]);
    add_sampling(&mut table, study, weights);
    table
}

fn add_consensus<'a>(table: &mut FlatTable<'a>, study: &'a Study, [prefix, how]: [&str; 2]) {
    for field in study.shared_fields(&[CONSENSUS]) {
        let name = format!("{prefix}{}", field.name);
        table.add(&name, ColumnKind::of_field(field), move |run| {
            typed_answer(run, run.consensus.as_deref(), field)
        });
        table.add(&format!("{name}{how}"), Text, move |run| how_reached(run, field).into());
    }
}

fn add_run(table: &mut FlatTable<'_>) {
    for key in ["name", "task_id", "model", "framework", "format"] {
        table.add(key, Text, move |run| run.summary.value(key).into());
    }
    table.add("steps", Integer, |run| run.summary.steps().into());
    table.add("tool_calls", Integer, |run| run.summary.tool_calls().into());
    table.add("crash", Text, |run| run.summary.crash().into());
    table.add("task", Text, |run| run.summary.task().into());
    let cell = move |run: &RatedRun, key: &str| {
        let Some(value) = run.summary.meta_value(key) else { return Value::Null };
        match value.json() {
            _ if is_secret(value) => MASK.into(),
            Value::String(_) | Value::Array(_) | Value::Object(_) => value.text.into(),
            other => other,
        }
    };
    let mut kinds: BTreeMap<&str, ColumnKind> = BTreeMap::new();
    for value in table.runs.iter().copied().flat_map(|run| run.summary.meta()) {
        // Masking turns a number into text.
        let shown = match value.json() {
            Value::Number(_) if is_secret(value) => MASK.into(),
            other => other,
        };
        if !shown.is_null() {
            let own = ColumnKind::of(&shown);
            kinds.entry(value.key).and_modify(|kind| *kind = kind.or(own)).or_insert(own);
        }
    }
    for (key, kind) in kinds {
        table.add(&format!("meta.{key}"), kind, move |run| cell(run, key));
    }
}

fn is_secret(value: MetaValue<'_>) -> bool {
    value.items().any(|item| is_secret_under(value.key, &item))
}

fn add_sampling<'a>(table: &mut FlatTable<'a>, study: &'a Study, weights: &'a [FieldWeights]) {
    let mut queues: HashMap<RunId, Vec<&str>> = HashMap::new();
    for queue in &study.queues {
        queue.runs.iter().for_each(|drawn| queues.entry(drawn.run).or_default().push(&queue.name));
    }
    table.add("queues", Texts, move |run| queues.get(&run.summary.id).cloned().into());
    let main = weights.first().map(|(_, main)| main);
    table.add("weight", Number, move |run| main.and_then(|main| main.get(&run.summary.id)).copied().into());
    for (field, own) in weights.iter().filter(|(_, own)| Some(own) != main) {
        table.add(&format!("weight.{field}"), Number, move |run| own.get(&run.summary.id).copied().into());
    }
    table.add_if_used("teaching", Text, |run| run.teaching().map(|(teaching, _)| teaching.name()).into());
    table.add("people", Integer, move |run| {
        let people = run.labels.iter().filter(|label| label.kind == RaterKind::Human && !label.is_training);
        let gives_verdict = |label: &&Label| label.answers.keys().any(|name| study.scheme.is_verdict(name));
        people.filter(gives_verdict).count().into()
    });
}

fn add_rater<'a>(table: &mut FlatTable<'a>, study: &'a Study, rater: &'a Rater) {
    let label_name = |field: &str| format!("{}.{field}", rater.name);
    for field in study.scheme.all_fields().filter(|field| rater.fields.contains(&field.name)) {
        let name = label_name(&field.name);
        table.add(&name, ColumnKind::of_field(field), move |run| {
            typed_answer(run, run.label(&rater.name), field)
        });
        if field.is_measurable() {
            table.add_if_used(&format!("{name}.missing"), Text, move |run| {
                let missing = given(run, run.label(&rater.name), field).err();
                missing.filter(|why| *why != Missing::Unlabelled).map(Missing::name).into()
            });
        }
    }
    // An earlier scheme, or another tool, may have had further fields.
    for name in rater.fields.iter().filter(|name| study.scheme.field(name).is_none()) {
        let value = move |run: &RatedRun| run.label(&rater.name)?.answers.get(name).map(Answer::to_json);
        let kinds = table.runs.iter().filter_map(|run| value(run)).map(|value| ColumnKind::of(&value));
        let kind = kinds.reduce(ColumnKind::or).unwrap_or(Text);
        table.add(&label_name(name), kind, move |run| value(run).into());
    }
    if rater.kind == RaterKind::Human {
        let of_label = |cell: fn(&Label) -> Value| {
            move |run: &RatedRun| run.label(&rater.name).map_or(Value::Null, cell)
        };
        table.add(&label_name("blind"), Boolean, of_label(|label| label.blind.into()));
        table.add(&label_name("round"), Integer, of_label(|label| label.round.0.get().into()));
        let version = |label: &Label| label.guidelines.map(String::from).into();
        table.add_if_used(&label_name("guidelines"), Text, of_label(version));
    }
}

/// `None` where the field does not apply.
fn given<'a>(run: &RatedRun, label: Option<&'a Label>, field: &Field) -> Result<Option<&'a Answer>, Missing> {
    if !field.is_measurable() && ColumnKind::of_field(field) == Text {
        return Ok(label.and_then(|label| label.answers.get(&field.name)));
    }
    // Scores of a run's earlier steps must not pass for those of the run as it is now.
    if field.is_numeric() && field.per == Per::Step {
        labels::score(label, field, &run.summary)?;
    }
    Ok(match labels::read(label, field)? {
        Reading::Given(answer) => Some(answer),
        Reading::NoViolation => None,
    })
}

/// A label's answer as a value of the field's column, or null.
pub fn typed_answer(run: &RatedRun, label: Option<&Label>, field: &Field) -> Value {
    match (given(run, label, field), ColumnKind::of_field(field)) {
        (Ok(Some(answer)), Boolean) => (answer.as_word() == Some(YES)).into(),
        (Ok(Some(Answer::Number(score))), Integer) => (*score as i64).into(),
        (Ok(Some(answer)), _) => answer.to_json(),
        _ => Value::Null,
    }
}
