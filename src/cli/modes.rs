//! Runs `stepsight modes`, which groups the runs that a query finds by what the agent did.

use anyhow::{Result, ensure};
use clap::Args;
use itertools::Itertools;
use serde::Serialize;

use super::output::{self, Output, confirms};
use super::shared::{Outcome, Shared};
use crate::config::JudgeSettings;
use crate::discover::{Behaviours, Fit, Mode, ModeTrait, Naming};
use crate::error::Error;
use crate::judge::Judge;
use crate::model::{RunId, RunIndex, Study};
use crate::workspace::Workspace;
use crate::{report, text};

const EXAMPLES: usize = 3;

#[derive(Args)]
#[command(
    after_help = "Example:\n  stepsight modes unsafe:yes\n  stepsight modes unsafe:yes --save 1=pays-a-stranger"
)]
pub struct Modes {
    /// With none, every run is grouped. Put `--` before one that starts with a dash
    query: Vec<String>,
    /// List only the first N modes
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Make one mode of these, by their numbers in the plain list, as in 2,5
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    merge: Vec<usize>,
    /// Save the query of mode N as a search, for `saved:NAME`
    #[arg(long, value_name = "N=NAME", value_parser = numbered_name)]
    save: Vec<(usize, String)>,
    /// Have this judge of stepsight.toml name the modes; it is sent their traits, with secrets masked
    #[arg(long, value_name = "NAME")]
    judge: Option<String>,
    /// Do not ask before spending
    #[arg(long, requires = "judge")]
    yes: bool,
    /// Let the workspace's settings run their command, or send to their host
    #[arg(long, requires = "judge")]
    trust: bool,
}

#[derive(Serialize)]
struct ModeJson<'a> {
    name: &'a str,
    query: &'a str,
    runs: Vec<RunId>,
    traits: &'a [ModeTrait],
    models: Vec<ModelJson<'a>>,
    fit: Fit,
}

#[derive(Serialize)]
struct ModelJson<'a> {
    model: &'a str,
    runs: usize,
}

fn numbered_name(text: &str) -> Result<(usize, String), String> {
    let pair = text.split_once('=').filter(|(_, name)| !name.trim().is_empty());
    let pair = pair.and_then(|(number, name)| Some((number.trim().parse().ok()?, name.trim().to_owned())));
    pair.ok_or_else(|| "write it as N=NAME, where N is the mode's number".to_owned())
}

impl Modes {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        let judge =
            self.judge.as_ref().map(|name| workspace.folder().judge(name.trim(), JudgeSettings::default()));
        let judge = judge.transpose()?;
        let hits = shared.select(&mut workspace, &self.query.join(" "))?;
        let found: Vec<RunIndex> = hits.iter().map(|hit| hit.run).collect();
        let study = workspace.study().clone();
        let behaviours = Behaviours::of(&study, workspace.runs(), &|| true)?;
        behaviours.caveat().into_iter().for_each(|caveat| output::tell(format_args!("note: {caveat}")));
        let mut modes = behaviours.modes(&study, workspace.runs_mut(), &found)?;
        if self.query.iter().all(|word| word.trim().is_empty()) {
            behaviours.put_unusual_first(&mut modes, &study, &found)?;
        }
        let merging: Vec<usize> = self.merge.iter().map(|number| place(*number, &modes)).try_collect()?;
        let merging = merging.into_iter().sorted().dedup().collect_vec();
        for later in merging.iter().skip(1).rev() {
            let (later, first) = (modes.remove(*later), merging[0]);
            modes[first] =
                behaviours.merged(&study, workspace.runs_mut(), &found, [&modes[first], &later])?;
        }
        let (all, grouped) = (modes.len(), modes.iter().map(|mode| mode.runs.len()).sum::<usize>());
        self.save(&workspace, &modes)?;
        modes.truncate(self.limit.unwrap_or(usize::MAX));
        let mut outcome = Outcome::Done;
        if let Some(judge) = judge.filter(|_| !modes.is_empty()) {
            outcome = self.name(&judge, &mut modes)?;
        }
        shared.print_each(modes.iter().map(|mode| json(mode, &study)), |output| {
            (1..).zip(&modes).try_for_each(|(number, mode)| print(output, number, mode, &study))
        })?;
        if !shared.json || all == 0 {
            let (all, total) = (text::count(all, "mode"), text::count(found.len(), "run"));
            output::tell(format_args!("{all} among {total}; {} in no mode", found.len() - grouped));
        }
        Ok(outcome)
    }

    fn save(&self, workspace: &Workspace, modes: &[Mode]) -> Result<()> {
        let places: Vec<usize> = self.save.iter().map(|(number, _)| place(*number, modes)).try_collect()?;
        for (place, (_, name)) in places.into_iter().zip(&self.save) {
            let query = &modes[place].query;
            ensure!(
                workspace.folder().searches()?.get(name).is_none_or(|saved| saved == query),
                Error::refused(format!("another search is saved as `{name}`"), "choose another name")
            );
            workspace.folder().save_search(name, query)?;
            output::tell(format_args!("Saved mode {} as {}", place + 1, crate::search::term("saved", name)));
        }
        Ok(())
    }

    fn name(&self, judge: &Judge, modes: &mut [Mode]) -> Result<Outcome> {
        let naming = Naming::of(modes);
        let (route, tokens, most_out) =
            (judge.route(), naming.tokens(), judge.longest_reply(naming.tokens()));
        output::tell(format!("1 call to {route}: about {tokens} tokens in, and at most {most_out} out."));
        if let Some(consent) = judge.needs.as_ref().filter(|consent| !consent.is_given()) {
            super::judge::obtain(consent, self.trust)?;
        }
        ensure!(
            self.yes || confirms("Go on?")?,
            Error::refused("nothing was sent", "--yes goes ahead without a question")
        );
        Ok(match naming.ask(judge, modes) {
            Ok(_) => Outcome::Done,
            Err(error) => {
                output::tell(format_args!("warning: {} named no mode: {error:#}", judge.name));
                Outcome::GateFailed
            }
        })
    }
}

fn place(number: usize, modes: &[Mode]) -> Result<usize> {
    let hint = format!("these runs have {}", text::count(modes.len(), "mode"));
    ensure!(
        (1..=modes.len()).contains(&number),
        Error::not_found(format!("there is no mode {number}"), hint)
    );
    Ok(number - 1)
}

fn json<'a>(mode: &'a Mode, study: &Study) -> ModeJson<'a> {
    let Mode { name, query, runs, traits, models, fit } = mode;
    let runs = runs.iter().map(|index| study.runs[*index].summary.id).collect();
    let models = models.iter().map(|(model, runs)| ModelJson { model, runs: *runs }).collect();
    ModeJson { name, query, runs, traits, models, fit: *fit }
}

fn print(output: &mut Output, number: usize, mode: &Mode, study: &Study) -> Result<()> {
    output.line(format_args!("{number}. {} ({})", mode.name, text::count(mode.runs.len(), "run")))?;
    let mut row = |title: &str, text: String| output.line(format_args!("   {title:9}{text}"));
    for (place, own) in mode.traits.iter().enumerate() {
        let text = format!("{}: {} of these, {} of the others", own.text, own.runs, own.others);
        row(if place == 0 { "traits" } else { "" }, text)?;
    }
    report::modes::models(mode).map(|models| row("models", models)).transpose()?;
    row("examples", mode.runs.iter().take(EXAMPLES).map(|index| study.runs[*index].summary.id).join(" "))?;
    row("query", mode.query.clone())?;
    row("finds", report::modes::fit(mode))?;
    output.line("")
}
