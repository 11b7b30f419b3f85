//! `stepsight queue`: samples of runs, and who labels which.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::output::{self, Output};
use super::reveal::Reveal;
use super::{Outcome, Shared, interface};
use crate::labels;
use crate::model::{self, RaterKind};
use crate::queue::Standing;
use crate::queue::{self, Allocation, Method, Overlap, Plan};
use crate::text;
use crate::tui::Work;
use crate::workspace::{Runs, Workspace};

#[derive(Subcommand)]
#[command(after_help = "Examples:
  stepsight queue draw pilot --size 150 --seed 7 --by judge-a.unsafe --to ana,ben,cy --overlap 2
  stepsight queue open pilot")]
pub enum Queue {
    /// Draw a sample of runs
    #[command(
        after_help = "Example:\n  stepsight queue draw pilot --size 150 --seed 7 --to ana,ben --overlap 20%"
    )]
    Draw(Draw),
    /// Share a queue out among people, anew
    #[command(after_help = "Example:\n  stepsight queue assign pilot --to ana,ben,cy --overlap 2")]
    Assign {
        name: String,
        #[command(flatten)]
        team: Team,
    },
    /// Label your runs of a queue in the interface
    #[command(after_help = "Example:\n  stepsight queue open pilot --as ana")]
    Open { name: String },
    /// Delete a queue in which nobody has labelled yet
    #[command(after_help = "Example:\n  stepsight queue remove pilot")]
    Remove { name: String },
    /// List the queues, and how far each person is
    #[command(after_help = "Example:\n  stepsight queue list")]
    List,
    /// List a queue's runs, with their chances and people
    #[command(after_help = "Example:\n  stepsight queue show pilot")]
    Show {
        name: String,
        #[command(flatten)]
        reveal: Reveal,
    },
    /// Write a queue, with its runs, screenshots and labels, as one file
    Pack(super::hand_over::Pack),
    /// Bring such a file into this workspace
    Unpack(super::hand_over::Unpack),
}

#[derive(Args)]
pub struct Draw {
    name: String,
    /// Draw from the runs that match this query
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    /// How many runs to draw [default: all]
    #[arg(long, value_name = "N")]
    size: Option<std::num::NonZeroUsize>,
    /// The same seed draws the same runs on every machine [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Draw equally from each value of these keys: model, a meta key, a verdict or score (RATER.FIELD), or
    /// votes, the share of the judges that say yes
    #[arg(long, value_name = "KEY[,KEY]")]
    by: Vec<String>,
    /// With --by: cut numbers into this many bins, and draw by the root of their sizes [default: 5, for votes and
    /// for a score of more than 11 values]
    #[arg(long, value_name = "N", requires = "by", value_parser = clap::value_parser!(u16).range(2..=100))]
    bins: Option<u16>,
    /// With --by: draw in proportion to each stratum's size
    #[arg(long, requires = "by")]
    proportional: bool,
    /// Draw only where judges disagree, on this field or on their main one
    #[arg(long, value_name = "FIELD", conflicts_with = "by")]
    disagree: Option<Option<String>>,
    /// Show verdicts and meta while labelling
    #[arg(long)]
    not_blind: bool,
    #[command(flatten)]
    team: Team,
}

#[derive(Args)]
pub struct Team {
    /// The people who label it [default: the whole queue is everyone's]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    to: Vec<String>,
    /// People for each run, as in 2; or the share of runs that gets a second, as in 20%
    #[arg(long, value_name = "N", default_value = "1", requires = "to")]
    overlap: Overlap,
    /// Show a run's verdicts after each blind label [default: once a person's whole share is done]
    #[arg(long)]
    reveal: bool,
}

impl Queue {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        // Unpacking may make the workspace, with the pack's scheme.
        if let Self::Unpack(unpack) = self {
            return unpack.run(shared);
        }
        let mut workspace = shared.open()?;
        let changed = match self {
            Self::Pack(pack) => return pack.run(&mut workspace, shared),
            Self::Unpack(unpack) => return unpack.run(shared),
            Self::Draw(draw) => draw.run(&mut workspace, shared)?,
            Self::Assign { name, team } => {
                ensure!(!team.to.is_empty(), "name the people with --to");
                team.take(model::Queue::clone(workspace.study().find_queue(&name)?), &mut workspace)?
            }
            Self::Open { name } => {
                let (queue, me) = (workspace.study().find_queue(&name)?.clone(), shared.me()?);
                ensure!(
                    !queue.share_of(&me).is_empty(),
                    "no run of `{name}` is assigned to {me}: its people are {}; say who you are with --as",
                    queue.people.join(", ")
                );
                return interface::work(workspace, Work::Queue(queue.name.clone()), shared);
            }
            Self::Remove { name } => {
                workspace.remove_queue(&name)?;
                output::tell(format_args!("Deleted the queue `{name}`."));
                return Ok(Outcome::Done);
            }
            Self::List => {
                if workspace.study().queues.is_empty() && !shared.json {
                    output::tell("There is no queue yet: `stepsight queue draw` makes one.");
                }
                Output::with(|output| {
                    workspace
                        .study()
                        .queues
                        .iter()
                        .try_for_each(|queue| summary(queue, &workspace, shared, output))
                })?;
                return Ok(Outcome::Done);
            }
            Self::Show { name, reveal } => return show(&name, &reveal, &mut workspace, shared),
        };
        Output::with(|output| summary(&changed, &workspace, shared, output))?;
        Ok(Outcome::Done)
    }
}

impl Draw {
    fn run(self, workspace: &mut Workspace, shared: &Shared) -> Result<model::Queue> {
        ensure!(
            workspace.study().find_queue(&self.name).is_err(),
            "the queue `{}` exists, and its labels rest on its draw: choose another name",
            self.name
        );
        let query = super::with_versions(workspace, &self.query.unwrap_or_default());
        let parsed = crate::search::parse(&query, workspace.study(), &shared.me()?)?;
        let by = super::with_versions(workspace, &self.by.join(","));
        let method = match (by.is_empty(), self.disagree) {
            (false, _) => Method::Stratified {
                by: model::split_raters(&by).into_iter().map(String::from).collect(),
                bins: self.bins.map(usize::from),
            },
            (_, Some(field)) => Method::Disagreement(field),
            _ => Method::Random,
        };
        let seed =
            self.seed.map_or_else(|| getrandom::u32().map(u64::from).map_err(anyhow::Error::msg), Ok)?;
        let size = self.size.map(usize::from);
        let allocation = self.proportional.then_some(Allocation::Proportional);
        let plan = Plan { name: self.name, query, size, seed, method, allocation, blind: !self.not_blind };
        let (study, mut runs) = (workspace.study(), Runs::open(workspace.folder())?);
        let mut find = |query: &_| {
            Ok(runs
                .search(query, study, &study.runs_from(&[]), &|| true)?
                .iter()
                .map(|hit| hit.run)
                .collect())
        };
        let queue = self.team.take(queue::draw(study, &parsed, &mut find, plan)?, workspace)?;
        if size.is_some_and(|size| size > queue.runs.len()) {
            output::tell(format_args!(
                "warning: only {} could be drawn",
                text::count(queue.runs.len(), "run")
            ));
        }
        Ok(queue)
    }
}

impl Team {
    /// Assigns the queue, and saves it.
    fn take(&self, mut queue: model::Queue, workspace: &mut Workspace) -> Result<model::Queue> {
        if !self.to.is_empty() {
            queue::assign(&mut queue, &self.to, self.overlap)?;
        }
        queue.reveals |= self.reveal;
        queue.people.iter().try_for_each(|person| workspace.check_author(person, RaterKind::Human))?;
        workspace.add_queue(&queue)?;
        Ok(queue)
    }
}

/// Those it is assigned to, or else those who have labelled in it.
fn standings(queue: &model::Queue, workspace: &Workspace, places: &[usize]) -> Vec<(String, Standing)> {
    let study = workspace.study();
    let labels = places.iter().flat_map(|place| &study.runs[*place].labels);
    let active =
        labels.filter(|label| label.kind == RaterKind::Human && label.queue.as_ref() == Some(&queue.name));
    let people: std::collections::BTreeSet<&str> = queue
        .people
        .iter()
        .chain(active.map(|label| &label.rater))
        .map(|name| study.spelling(name))
        .collect();
    people
        .into_iter()
        .map(|person| (person.to_owned(), Standing::of(study, &workspace.share_of(queue, person), person)))
        .collect()
}

fn summary(queue: &model::Queue, workspace: &Workspace, shared: &Shared, output: &mut Output) -> Result<()> {
    let study = workspace.study();
    let places: Vec<usize> = queue.runs.iter().filter_map(|drawn| workspace.index_of(drawn.run)).collect();
    let standings = standings(queue, workspace, &places);
    let disputes = places
        .iter()
        .filter(|place| labels::unsettled(&study.runs[**place].labels, &study.scheme).next().is_some())
        .count();
    let drawn_from = |stratum: &String| queue.runs.iter().filter(|drawn| drawn.stratum == *stratum).count();
    let population: usize = queue.population.values().sum();
    let absent = queue.runs.len() - places.len();
    if shared.json {
        let strata = queue
            .population
            .iter()
            .map(|(name, size)| json!({"stratum": name, "population": size, "drawn": drawn_from(name)}));
        return output.json(&json!({
            "name": queue.name, "query": queue.query, "method": queue.method, "seed": queue.seed, "blind": queue.blind, "reveals": queue.reveals,
            "runs": queue.runs.len(), "population": population, "absent": absent, "disputes": disputes,
            "strata": strata.collect::<Value>(), "people": standings.iter().map(|(name, standing)| (name, json!(standing))).collect::<Value>(),
        }));
    }
    let selection = if queue.query.is_empty() { String::new() } else { format!(" where {}", queue.query) };
    let blind = if queue.blind { "blind" } else { "not blind" };
    output.line(format_args!(
        "{}: {} of {}{selection}, {}, seed {}, {blind}",
        queue.name,
        queue.runs.len(),
        text::count(population, "run"),
        queue.method,
        queue.seed
    ))?;
    for (stratum, size) in queue.population.iter().filter(|(stratum, _)| !stratum.is_empty()) {
        output.line(format_args!(
            "  stratum {}: {} of {size}",
            text::one_line(stratum, 60),
            drawn_from(stratum)
        ))?;
    }
    for (person, standing) in &standings {
        let counts = [(standing.skipped, "skipped"), (standing.flagged, "flagged")]
            .into_iter()
            .filter(|(count, _)| *count > 0);
        let more: String = counts
            .map(|(count, word)| format!("{count} {word}"))
            .chain(standing.time_left())
            .flat_map(|part| [", ".to_owned(), part])
            .collect();
        output.line(format_args!("  {person}: {}/{} labelled{more}", standing.labelled, standing.runs))?;
    }
    if absent > 0 {
        output.line(format_args!("  not in this workspace: {}", text::count(absent, "run")))?;
    }
    if disputes > 0 {
        output.line(format_args!(
            "  people differ on {}: stepsight adjudicate --queue {}",
            text::count(disputes, "run"),
            queue.name
        ))?;
    }
    Ok(())
}

fn show(name: &str, reveal: &Reveal, workspace: &mut Workspace, shared: &Shared) -> Result<Outcome> {
    let queue = workspace.study().find_queue(name)?.clone();
    let places: Vec<usize> = queue.runs.iter().filter_map(|drawn| workspace.index_of(drawn.run)).collect();
    let has_strata = queue.population.len() > 1;
    let shown = reveal.runs(workspace, shared, &places, |is_in_share| is_in_share && has_strata)?;
    let shown: std::collections::HashMap<_, _> = shown.iter().map(|run| (run.summary.id, run)).collect();
    let study = workspace.study();
    let is_done =
        |label: &&model::Label| label.kind == RaterKind::Human && study.scheme.is_complete(Some(label));
    let mut drawn: Vec<&model::Drawn> = queue.runs.iter().collect();
    // The queue's own order is that of its strata.
    if shown.values().any(|run| run.hides_verdicts()) {
        drawn.sort_by_key(|drawn| drawn.run);
    }
    let rows = drawn.into_iter().map(|drawn| {
        let labels = workspace.index_of(drawn.run).into_iter().flat_map(|place| &study.runs[place].labels);
        let done: Vec<&str> = labels.filter(is_done).map(|label| label.rater.as_str()).collect();
        let run = shown.get(&drawn.run);
        // A stratum may be a verdict, and a chance tells the stratum.
        let is_hidden = has_strata && run.is_some_and(|run| run.hides_verdicts());
        let draw = if is_hidden { None } else { Some((drawn.chance, drawn.stratum.as_str())) };
        (drawn, draw.unzip(), run.map(|run| run.summary.name.as_str()), done)
    });
    Output::with(|output| {
        if shared.json {
            return rows.into_iter().try_for_each(|(drawn, (chance, stratum), name, done)| {
                output.json(&json!({"run": drawn.run, "name": name, "chance": chance, "stratum": stratum, "people": drawn.people, "labelled_by": done}))
            });
        }
        let cells = rows.map(|(drawn, (chance, stratum), name, done)| {
            vec![
                drawn.run.to_string(),
                chance.map(|chance| format!("{chance:.4}")).unwrap_or_default(),
                stratum.unwrap_or("(hidden)").to_owned(),
                drawn.people.join(","),
                done.join(","),
                name.unwrap_or("(absent)").to_owned(),
            ]
        });
        output.table(
            &["run", "chance", "stratum", "people", "labelled by", "name"],
            &cells.collect::<Vec<_>>(),
            output::terminal_width(),
        )
    })?;
    Ok(Outcome::Done)
}
