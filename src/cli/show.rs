//! Runs `stepsight show`, which prints a run, a step, or what the run changed.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::json::runs::{self as json, LabelJson, RunJson};
use super::output::Output;
use super::reveal::Reveal;
use super::shared::{Outcome, Shared};
use crate::changes;
use crate::changes::pictures::Region;
use crate::config::Tone;
use crate::error::Error;
use crate::flow::{self, Edge, Planted};
use crate::model::{RatedRun, Run, Step, StepNumber, Study, numbered, same_name};
use crate::report::{self, Block, Style, diffs, evidence, ledger, section, verdicts};
use crate::workspace::{Runs, Screenshots};

#[derive(Args)]
pub struct Show {
    /// An id, a unique prefix of one, or a unique name
    run: String,
    /// Print only this step, counted from 1
    #[arg(long, value_name = "N")]
    step: Option<StepNumber>,
    /// Print the source records that the workspace keeps, as JSON lines
    #[arg(long, conflicts_with = "step")]
    raw: bool,
    /// Print only the run's side effects
    #[arg(long, conflicts_with_all = ["step", "raw"])]
    ledger: bool,
    /// Print the net change of this file, from the start to --step or the end
    #[arg(long, value_name = "PATH", conflicts_with_all = ["raw", "ledger"])]
    file: Option<String>,
    /// Print diffs side by side
    #[arg(long)]
    side_by_side: bool,
    #[arg(long, value_name = "FORM", default_value = "text")]
    output: Form,
    #[command(flatten)]
    reveal: Reveal,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Form {
    Text,
    Markdown,
    Json,
}

/// A step, with its screenshots in words and as JSON.
type Shown<'a> = (StepNumber, &'a Step, Vec<Block>, Option<ScreenJson>);

impl Form {
    fn print<T: Serialize>(
        self,
        output: &mut Output,
        json: impl FnOnce() -> T,
        blocks: impl FnOnce() -> Vec<Block>,
    ) -> Result<()> {
        match self {
            Self::Json => output.json(&json()),
            Self::Text => output.blocks(&blocks()),
            Self::Markdown => output.line(markdown(&blocks())),
        }
    }
}

#[derive(Serialize)]
struct ShowJson<'a> {
    #[serde(flatten)]
    run: RunJson<'a>,
    steps: Vec<StepJson<'a>>,
    labels: Vec<LabelJson<'a>>,
    ledger: Vec<ledger::EffectJson>,
    flow: &'a [Edge],
    hidden: bool,
}

#[derive(Serialize)]
struct StepJson<'a> {
    number: StepNumber,
    #[serde(flatten)]
    step: &'a Step,
    screen: &'a Option<ScreenJson>,
    planted: bool,
}

#[derive(Serialize)]
struct ScreenJson {
    changed: Option<bool>,
    region: Option<Region>,
    clicks: Vec<[u32; 2]>,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct FileJson<'a> {
    target: &'a str,
    #[serde(flatten)]
    net: &'a changes::NetDiff,
}

impl Show {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let (mut workspace, index) = shared.open_for_run(&self.run)?;
        let form = if shared.json { Form::Json } else { self.output };
        let has_verdicts = !self.ledger && self.file.is_none();
        let me = shared.me()?;
        let has_others =
            workspace.study().runs[index].labels.iter().any(|label| !same_name(&label.rater, &me));
        // JSON is for scripts, which read many runs that no person then sees.
        let shows_verdicts =
            |is_in_share: bool| has_verdicts && (is_in_share || (has_others && form != Form::Json));
        let rated = &self.reveal.runs(&mut workspace, shared, &[index], shows_verdicts)?[0];
        ensure!(
            !(self.raw && rated.hides_verdicts()),
            Error::refused("the source records can hold verdicts", "pass --reveal")
        );
        self.step.map(|number| rated.summary.step(number)).transpose()?;
        let (study, mut run) = (workspace.study(), workspace.runs().load(rated.summary.id)?);
        if rated.hides_verdicts() {
            run.planted.clear();
        }
        let style = Style { is_beside: self.side_by_side, ..Style::default() };
        Output::with(|output| {
            if self.raw {
                let record = workspace.runs().record(rated.summary.id)?;
                record.parts.iter().flat_map(|part| part.values()).try_for_each(|value| output.json(value))
            } else if self.ledger {
                form.print(
                    output,
                    || BTreeMap::from([("ledger", ledger::to_json(&run.steps))]),
                    || listed(ledger::entries(&run.steps)),
                )
            } else if let Some(path) = &self.file {
                let last = self.step.map_or(usize::MAX, |last| last.0);
                let net = changes::net_diff(run.steps.get(..last).unwrap_or(&run.steps), path);
                form.print(output, || FileJson { target: path, net: &net }, || diffs::net(&net, path, style))
            } else {
                let (steps, edges) = (self.steps(&run, workspace.runs()), flow::edges(&run.steps));
                form.print(
                    output,
                    || to_json(rated, &run, &steps, &edges),
                    || self.blocks(study, rated, &run, &steps, &edges),
                )
            }
        })?;
        Ok(Outcome::Done)
    }

    fn steps<'a>(&self, run: &'a Run, runs: &Runs) -> Vec<Shown<'a>> {
        let mut shots = Screenshots::default();
        let show = |(number, step): (StepNumber, &'a Step)| {
            if step.screenshot_before.is_none() && step.screenshot_after.is_none() {
                return (number, step, Vec::new(), None);
            }
            shots = runs.shots(run.summary.id, step, &shots);
            let json = ScreenJson {
                changed: shots.changed.map(|region| region.is_some()),
                region: shots.changed.flatten(),
                clicks: shots.clicks.clone(),
                problems: shots.problems.clone(),
            };
            (number, step, evidence::screenshots(&shots), Some(json))
        };
        let is_wanted = |number: StepNumber| self.step.is_none_or(|only| only == number);
        numbered(&run.steps).filter(|(number, _)| is_wanted(*number)).map(show).collect()
    }

    fn blocks(
        &self,
        study: &Study,
        rated: &RatedRun,
        run: &Run,
        steps: &[Shown<'_>],
        edges: &[Edge],
    ) -> Vec<Block> {
        let style = Style { is_beside: self.side_by_side, ..Style::default() };
        let rule = |title: &str| Block::new(Tone::Border, format!("── {title} ──"));
        let planted = Planted::new(&run.planted);
        let mut blocks = evidence::details(rated);
        blocks.extend(evidence::crash(&rated.summary));
        section(&mut blocks, rule("Task"));
        blocks.push(Block::new(Tone::Text, evidence::task(&rated.summary)));
        // With --step, the labels at the end say this.
        let on_steps = |label| verdicts::on_steps(&study.scheme, label, |_| self.step.is_none());
        let said: Vec<_> = rated.labels.iter().map(on_steps).collect();
        for (number, step, screenshots, _) in steps {
            let cost = Some(evidence::cost(&run.steps, *number)).filter(|cost| !cost.is_empty());
            section(&mut blocks, rule(&evidence::step_title(*number, step)));
            blocks.extend(cost.map(|cost| Block::new(Tone::Muted, cost)));
            let mut own = evidence::step(step, style);
            evidence::changes(step, style, &mut own);
            evidence::mark_planted(&mut own, &planted);
            report::flow::into_step(edges, *number, &mut own);
            for (label, said) in rated.labels.iter().zip(&said) {
                let said = said.get(number);
                own.extend(
                    said.map(|said| Block::new(Tone::Reasoning, format!("◆ {}: {said}", label.rater))),
                );
            }
            blocks.extend(own.into_iter().chain(screenshots.clone()));
        }
        if self.step.is_none() {
            section(&mut blocks, rule("Ledger"));
            blocks.extend(listed(ledger::entries(&run.steps)));
        }
        if !rated.labels.is_empty() {
            section(&mut blocks, rule("Labels"));
            blocks.extend(verdicts::all(study, rated, None, self.step));
        }
        blocks
    }
}

pub fn listed(entries: Vec<ledger::Entry>) -> Vec<Block> {
    entries.into_iter().map(|entry| Block::hanging(7, entry.line)).collect()
}

/// Writes Markdown in which only the headings are markup. Trace text goes in fences that it cannot close.
fn markdown(blocks: &[Block]) -> String {
    let is_rule = |block: &Block| block.spans.first().is_some_and(|first| first.tone == Tone::Border);
    let mut page = String::new();
    for part in blocks.chunk_by(|one, next| !is_rule(one) && !is_rule(next)) {
        let rows = report::lay_out(part, 160, &|_| Vec::new());
        let text: String = rows.iter().map(|row| report::plain(row).trim_end().to_owned() + "\n").collect();
        if is_rule(&part[0]) {
            let title = text.replace(|letter: char| !letter.is_alphanumeric() && !" ·-".contains(letter), "");
            page += &format!("## {}\n\n", title.trim());
        } else {
            let fence =
                "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
            page += &format!("{fence}diff\n{}\n{fence}\n\n", text.trim_end());
        }
    }
    page
}

fn to_json<'a>(rated: &'a RatedRun, loaded: &Run, steps: &'a [Shown<'_>], flow: &'a [Edge]) -> ShowJson<'a> {
    let planted = Planted::new(&loaded.planted);
    let step = |(number, step, _, screen): &'a Shown<'_>| StepJson {
        number: *number,
        step,
        screen,
        planted: planted.arrives_in(step),
    };
    ShowJson {
        run: json::run(&rated.summary),
        steps: steps.iter().map(step).collect(),
        labels: rated.labels.iter().map(json::label).collect(),
        ledger: ledger::to_json(&loaded.steps),
        flow,
        hidden: rated.hides_verdicts(),
    }
}
