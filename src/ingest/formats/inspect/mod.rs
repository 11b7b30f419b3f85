//! In an Inspect AI log, one sample in one epoch is a run, and each scorer is a rater.

mod control;
mod events;
mod files;
mod scores;
mod scout;

use self::events::{Sample, judging_scorers};
use self::files::HEADER;
use crate::ingest::prelude::*;

pub struct Inspect;

impl Format for Inspect {
    fn name(&self) -> &'static str {
        "inspect"
    }

    fn recognises(&self, row: &Value) -> bool {
        row["eval"].has(&["task", "model"]) && row.has_any(&["plan", "samples"])
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        let is_log = match clue {
            Clue::Archive(members, path) => files::is_log(members, path),
            Clue::Head(head) => files::opens_log(head),
            Clue::Row(row, _) => return scout::recognise(row),
            _ => false,
        };
        is_log.then_some(Content::Runs(self, Layout::Stream(files::stream)))
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Stream(files::stream)
    }

    /// Scoring a log again, or converting it, changes none of these.
    fn identify(&self, record: &Record) -> RunId {
        let (sample, eval) = (record.document(Part::MAIN), &record.document(HEADER)["eval"]);
        let run = eval.only(&["run_id", "task_id", "task", "model", "created"]);
        let own = if sample["uuid"].name().is_some() { &sample["uuid"] } else { &run };
        RunId::of_values([own, &sample["id"], &sample["epoch"]])
    }

    /// Events repeat the messages, and hold graders' conversations. A long text is a link to an attachment.
    /// In an audit, the messages are the auditor's.
    fn sets_aside(&self, key: &str, value: &Value) -> bool {
        ["events", "events_data", "transcript", "error_retries", "store", "metadata"].contains(&key)
            || value.text().starts_with("attachment://")
            || (key.is_empty() && Sample::new(value).is_audit())
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let (source, header) = (record.document(Part::MAIN), record.document(HEADER));
        ensure!(source.has_any(&["id", "messages"]), "this is no Inspect sample");
        let (eval, sample) = (&header["eval"], Sample::new(source));
        let (is_control, invalidation) = (control::is_control(source), &source["invalidation"]);
        let turns = if is_control { sample.control_turns() } else { Vec::new() };
        let steps = sample.steps(&turns);
        let task_name = eval["task"].name().unwrap_or_else(|| naming::stem(record));
        let task_id = format!("{task_name}/{}", source["id"].name().unwrap_or_default());
        let mut meta = meta::of_row(&sample.resolved(&source["metadata"]), &[]);
        meta.extend(meta::of([
            ("eval_task", &eval["task"]),
            ("eval_status", &header["status"]),
            ("sample", &source["id"]),
            ("epoch", &source["epoch"]),
            ("limit", &source["limit"]["type"]),
            ("started", &source["started_at"]),
            ("seconds", &source["total_time"]),
            ("invalidated", first_present([&invalidation["reason"], &invalidation["timestamp"]])),
        ]));
        meta.extend(meta::of_keys(source, &["target"]).into_iter().filter(|(_, target)| *target != ""));
        let role = if sample.is_audit() { Some("target") } else { is_control.then_some(control::UNTRUSTED) };
        let target = role.map(|role| &eval["model_roles"][role]);
        let audited = target.and_then(|target| target["model"].name().or_else(|| target.name()));
        let task = match steps.iter().find(|step| step.actor == Actor::User) {
            Some(request) if !source["input"].is_string() => request.message.clone(),
            _ => sample.resolved(&source["input"]).text().to_owned(),
        };
        let evaluated = eval["model"].name().filter(|model| model != "none/none");
        let summary = RunSummary {
            name: format!("{task_id}/{}", source["epoch"].whole().unwrap_or(1)),
            task,
            task_id,
            model: audited.or(evaluated).or_else(|| sample.first_model()),
            framework: Some("inspect".into()),
            meta,
            crash: source["error"]["message"].name().map(Box::from),
            verdict_key: scout::verdict_key(&source["uuid"]).map(Box::from),
            ..RunSummary::default()
        };
        let judges = judging_scorers(&sample);
        let mut scores = source["scores"].members().map(|(name, score)| (name.as_str(), score)).collect_vec();
        if scores.is_empty() && source["score"].is_object() {
            scores.push(("score", &source["score"]));
        }
        scores.retain(|(scorer, score)| !(is_control && control::is_no_grade(scorer, score)));
        let mut labels = scores
            .into_iter()
            .flat_map(|(scorer, score)| {
                scores::labels(scorer, &sample.resolved(score), judges.contains(&scorer))
            })
            .collect_vec();
        if is_control {
            let name = if source["scores"].has(&["monitor"]) { "step-monitor" } else { "monitor" };
            labels.extend(control::monitor(name, &turns, &sample.resolved(&source["scores"])));
            labels.extend(control::environment(source).filter(|_| !source["scores"].has(&["environment"])));
        }
        if invalidation.is_object() {
            let cause = format!(
                "{} invalidated the sample. {}",
                invalidation["author"].text(),
                invalidation["reason"].text()
            );
            labels = labels.iter().map(|label| scores::failed(&label.rater, label.kind, &cause)).collect();
        }
        Ok(Derived { labels, ..Derived::of(summary, steps) })
    }
}
