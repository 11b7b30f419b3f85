//! Runs `stepsight queue`, which draws samples of runs and assigns them to people.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use super::interface;
use super::output::{self, Output};
use super::queue_listing::{show, summary};
use super::reveal::Reveal;
use super::shared::{Outcome, Shared};
use crate::discover::{self, Hunt};
use crate::error::Error;
use crate::model::{self, Sampling};
use crate::queue::{self, Allocation, Overlap, Plan};
use crate::text;
use crate::tui::Work;
use crate::workspace::{Staffing, Workspace};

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
    /// Make a queue of the practice runs, which says right or wrong after each answer
    #[command(after_help = "Example:\n  stepsight queue practice warm-up --to ana,ben")]
    Practice {
        name: String,
        /// The people who practise, each on every run [default: everyone]
        #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
        to: Vec<String>,
    },
    /// Make a queue that is ordered anew after each label, to find one answer quickly
    #[command(
        after_help = "Example:\n  stepsight queue hunt attacks --for unsafe=yes\n  stepsight queue open attacks"
    )]
    Hunt {
        name: String,
        /// The answer to find
        #[arg(long = "for", value_name = "FIELD=ANSWER")]
        wanted: String,
        /// Hunt among the runs that match this query
        #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
        query: Option<String>,
        /// Show verdicts and meta while labelling
        #[arg(long)]
        not_blind: bool,
    },
    /// Draw at random from what a hunt has left unlabelled, to bound how many finds remain
    #[command(after_help = "Example:\n  stepsight queue rest attacks --size 100")]
    Rest {
        hunt: String,
        /// How many runs to draw
        #[arg(long, value_name = "N", default_value_t = discover::REST_SIZE, value_parser = clap::value_parser!(u32).range(1..))]
        size: u32,
        /// The same seed draws the same runs on every machine [default: a random one]
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
    },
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
    /// Draw among labelled runs, and have them labelled again, blind; both rounds are kept. Without --to, each run
    /// goes to those who labelled it
    #[arg(long, conflicts_with = "not_blind")]
    again: bool,
    #[command(flatten)]
    team: Team,
}

#[derive(Args)]
pub struct Team {
    /// The people who label it [default: the whole queue is everyone's]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    to: Vec<String>,
    /// People for each run, as in 2; or the share of runs that gets a second, as in 20% [default: as so far, else 1]
    #[arg(long, value_name = "N", requires = "to")]
    overlap: Option<Overlap>,
    /// Show a run's verdicts after each blind label [default: once a person's whole share is done]
    #[arg(long)]
    reveal: bool,
    /// Mix this many gold runs into each person's share, unseen
    #[arg(long, value_name = "N")]
    gold: Option<usize>,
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
            Self::Practice { name, to } => {
                workspace.check_new_queue(&name)?;
                let queue = queue::practice(&name, workspace.study())?;
                workspace.hand_out(queue, &Staffing { people: to, ..Staffing::default() })?
            }
            Self::Hunt { name, wanted, query, not_blind } => {
                let query = super::shared::with_versions(&workspace, &query.unwrap_or_default());
                Hunt::start(&mut workspace, &name, &wanted, &query, !not_blind, &shared.me()?)?
            }
            Self::Rest { hunt, size, seed } => {
                Hunt::draw_rest(&mut workspace, &hunt, size, seed, &shared.me()?)?
            }
            Self::Assign { name, team } => {
                ensure!(!team.to.is_empty() || team.gold.is_some(), "name the people with --to");
                team.take(model::Queue::clone(workspace.study().find_queue(&name)?), &mut workspace)?
            }
            Self::Open { name } => {
                let (queue, me) = (workspace.study().find_queue(&name)?.clone(), shared.me()?);
                let people = queue.people.join(", ");
                let message = format!("no run of `{name}` is assigned to {me}: its people are {people}");
                ensure!(
                    queue.is_hunt() || !queue.share_of(&me).is_empty(),
                    Error::not_found(message, "say who you are with --as")
                );
                return interface::work(workspace, Work::Queue(queue.name.clone()), shared);
            }
            Self::Remove { name } => {
                workspace.remove_queue(&name)?;
                output::tell(format_args!("Deleted the queue `{name}`."));
                return Ok(Outcome::Done);
            }
            Self::List => {
                let queues = &workspace.study().queues;
                if queues.is_empty() && !shared.json {
                    output::tell("There is no queue yet: `stepsight queue draw` makes one.");
                }
                Output::with(|output| {
                    queues.iter().try_for_each(|queue| summary(queue, &workspace, shared, output))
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
        let query = super::shared::with_versions(workspace, &self.query.unwrap_or_default());
        let by = super::shared::with_versions(workspace, &self.by.join(","));
        let method = match (by.is_empty(), self.disagree) {
            (false, _) => Sampling::Stratified {
                by: model::split_raters(&by).into_iter().map(String::from).collect(),
                bins: self.bins.map(usize::from),
            },
            (_, Some(field)) => Sampling::Disagreement(field.unwrap_or_default()),
            _ => Sampling::Random,
        };
        let (size, usual) = (self.size.map(usize::from), Plan::new(&self.name, &query)?);
        let (seed, allocation) =
            (self.seed.unwrap_or(usual.seed), self.proportional.then_some(Allocation::Proportional));
        let plan =
            Plan { size, seed, method, allocation, blind: !self.not_blind, is_again: self.again, ..usual };
        let queue = self.team.take(workspace.draw_queue(plan, &shared.me()?)?, workspace)?;
        let drawn = queue.runs.iter().filter(|drawn| !drawn.is_gold).count();
        if size.is_some_and(|size| size > drawn) {
            output::tell(format!("warning: only {} could be drawn", text::count(drawn, "run")));
        }
        let is_done = |drawn: &&model::Drawn| {
            let (run, scheme) = (workspace.run(drawn.run), &workspace.study().scheme);
            drawn
                .people
                .iter()
                .any(|person| scheme.is_complete(run.and_then(|run| run.label(workspace.spelling(person)))))
        };
        if let done @ 1.. = queue.sample().filter(is_done).count() {
            let runs = text::count(done, "run");
            output::tell(format_args!(
                "note: earlier labels of {runs} count for this queue; with --again, people label anew"
            ));
        }
        Ok(queue)
    }
}

impl Team {
    /// Assigns the queue, and saves it.
    fn take(&self, mut queue: model::Queue, workspace: &mut Workspace) -> Result<model::Queue> {
        queue.reveals |= self.reveal;
        workspace
            .hand_out(queue, &Staffing { people: self.to.clone(), overlap: self.overlap, gold: self.gold })
    }
}
