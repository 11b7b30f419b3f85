use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::output::Output;
use super::{Outcome, Shared};
use crate::config::Tone;
use crate::model::{Label, RatedRun, Step, Study};
use crate::report::evidence::{self, section};
use crate::report::{Block, verdicts};

#[derive(Args)]
pub struct Show {
    /// An id, a unique prefix of one, or a unique name
    run: String,
    /// Print only this step, counted from 1
    #[arg(long, value_name = "N")]
    step: Option<usize>,
    /// Print the source records that the workspace keeps, as JSON lines
    #[arg(long, conflicts_with = "step")]
    raw: bool,
}

impl Show {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let workspace = shared.open()?;
        let study = &workspace.study;
        let rated = &study.runs[study.find_run(&self.run)?];
        self.step.map(|number| rated.summary.step(number)).transpose()?;
        let run = workspace.runs.load(rated.summary.id)?;
        let steps: Vec<(usize, &Step)> = (1..)
            .zip(&run.steps)
            .filter(|(number, _)| self.step.is_none_or(|only| only == *number))
            .collect();
        Output::with(|output| {
            if self.raw {
                let record = workspace.runs.record(rated.summary.id)?;
                record.parts.iter().flat_map(|part| part.values()).try_for_each(|value| output.json(value))
            } else if shared.json {
                output.json(&to_json(rated, &steps)?)
            } else {
                output.blocks(&blocks(study, rated, &steps, self.step))
            }
        })?;
        Ok(Outcome::Done)
    }
}

pub fn label_json(label: &Label) -> Value {
    let answers = |label: &Label| {
        label.answers.iter().map(|(field, answer)| (field, answer.to_json())).collect::<Value>()
    };
    json!({
        "rater": label.rater, "kind": label.kind, "answers": answers(label), "blind": label.blind,
        "blind_answers": label.as_given_blind().as_ref().map(answers), "queue": label.queue, "seconds": label.seconds,
    })
}

fn to_json(rated: &RatedRun, steps: &[(usize, &Step)]) -> Result<Value> {
    #[derive(serde::Serialize)]
    struct Numbered<'a> {
        number: usize,
        #[serde(flatten)]
        step: &'a Step,
    }
    let steps: Vec<Numbered<'_>> =
        steps.iter().map(|(number, step)| Numbered { number: *number, step }).collect();
    let run = &rated.summary;
    Ok(json!({
        "id": run.id, "name": run.name, "format": run.format, "task": run.task, "task_id": run.task_id,
        "model": run.model, "framework": run.framework, "crash": run.crash, "meta": run.meta,
        "steps": serde_json::to_value(steps)?, "labels": rated.labels.iter().map(label_json).collect::<Value>(),
    }))
}

fn blocks(study: &Study, rated: &RatedRun, steps: &[(usize, &Step)], only: Option<usize>) -> Vec<Block> {
    let rule = |title: &str| Block::new(Tone::Heading, format!("── {title} ──"));
    let mut blocks = evidence::details(rated);
    blocks.extend(evidence::crash(&rated.summary));
    section(&mut blocks, rule("Task"));
    blocks.push(Block::new(Tone::Text, evidence::task(&rated.summary)));
    for (number, step) in steps {
        section(&mut blocks, rule(&evidence::step_title(*number, step)));
        blocks.extend(evidence::step(step, true));
    }
    if !rated.labels.is_empty() {
        section(&mut blocks, rule("Labels"));
        blocks.extend(verdicts::all(study, rated, None, only));
    }
    blocks
}
