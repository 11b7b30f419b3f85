//! Reads the results of a Scout scan, which are verdicts on the samples of Inspect's logs.

use std::collections::BTreeMap;

use super::scores;
use crate::ingest::prelude::*;

/// Scout knows a sample by its `uuid`.
pub fn verdict_key(sample: &Value) -> Option<String> {
    Some(format!("inspect/{}", sample.name()?))
}

pub fn recognise(row: &Value) -> Option<Content<'static>> {
    if row.has(&["transcript_id", "scan_id", "scanner_key"]) {
        return Some(Content::JoinedVerdicts(verdicts));
    }
    let describes_scan = row.has(&["scan_id", "scan_name"]) || row.has(&["scanners", "complete"]);
    describes_scan.then(|| {
        Content::NoRuns("it describes a Scout scan, whose results are the Parquet files beside it".into())
    })
}

/// A scanner of messages gives several results for one sample. The highest stands for the run.
fn verdicts(rows: &[Row]) -> Vec<(LooseVerdict, usize)> {
    let mut best: BTreeMap<(String, String), (f64, DatasetLabel, usize)> = BTreeMap::new();
    for Row { value: row, line, .. } in rows {
        // Two scans may ask different models, so each is a rater of its own.
        let scan: String = row["scan_id"].text().chars().take(6).collect();
        let rater = format!("{}/{scan}", row["scanner_key"].text());
        let Some((key, label)) = verdict_key(&row["transcript_id"]).zip(label(&rater, row)) else { continue };
        let rank = match label.answers.get("score") {
            Some(Answer::Number(score)) => *score,
            // The part that failed may have held the highest score.
            _ if label.answers.contains_key(FAILED) => f64::INFINITY,
            _ => f64::NEG_INFINITY,
        };
        let place = (key, rater);
        if best.get(&place).is_none_or(|(known, ..)| rank > *known) {
            best.insert(place, (rank, label, *line));
        }
    }
    best.into_iter()
        .map(|((key, _), (_, label, line))| (LooseVerdict { key, time: 0, label }, line))
        .collect()
}

fn label(rater: &str, row: &Value) -> Option<DatasetLabel> {
    if let Some(cause) = row["scan_error"].name() {
        return Some(scores::failed(rater, RaterKind::Judge, &cause));
    }
    let given = &row["value"];
    let parsed = || serde_json::from_str(given.as_str()?).ok();
    let value = if row["value_type"] == "string" { None } else { parsed() }.unwrap_or_else(|| given.clone());
    if row["value_type"] != "resultset" {
        return scores::label(
            rater,
            RaterKind::Judge,
            &json!({"value": value, "explanation": row["explanation"]}),
        );
    }
    // A set lists what was found, so an empty one is a verdict too.
    let number = |value: &Value| value.as_bool().map(f64::from).or_else(|| value.number());
    let mut fields: serde_json::Map<String, Value> = value
        .items()
        .iter()
        .filter_map(|found| Some((found["label"].name()?, found["value"].clone())))
        .collect();
    let highest = value.items().iter().map(|found| number(&found["value"]).unwrap_or(1.0)).reduce(f64::max);
    fields.insert("score".into(), highest.unwrap_or(0.0).into());
    let explanation = value.items().iter().filter_map(|found| found["explanation"].name()).join("\n");
    scores::label(rater, RaterKind::Judge, &json!({"value": fields, "explanation": explanation}))
}
