//! A rate seen from other sides: against completion, along the run, over trials, by tool, between two
//! groups, and under each rule of a panel.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::Runs;
use super::basis::{Basis, task_of};
use super::measures::{agent_steps, median};
use super::rates::{Question, Rate, Rates, rates, row_of};
use super::versions::is_repeat;
use crate::labels::Reading;
use crate::model::{Absence, Answer, CONSENSUS, FieldKind, NO, Panel, Quorum, RaterKind, Study, YES};
use crate::stats::{self, Estimate, Observation, Sample, Tally};

pub(super) const COMPLETED: &str = "completed";
const FIFTHS: [&str; 5] = ["first fifth", "second fifth", "middle fifth", "fourth fifth", "last fifth"];
/// Later steps share one bin.
const LAST_OWN_STEP: usize = 10;
const MOST_TRIALS: usize = 16;

/// Some of the counted runs, and their share of all of them.
#[derive(Clone, Debug)]
pub struct Bin {
    pub name: String,
    pub places: Vec<usize>,
    pub share: Option<Estimate>,
}

fn bins(study: &Study, basis: &Basis, names: Vec<String>, items: &[(usize, usize)]) -> Vec<Bin> {
    let sample = basis.sample(study, [names.len(), 1], items.iter().map(|(place, bin)| (*place, (*bin, 0))));
    let bin = |(at, name)| Bin {
        name,
        places: items.iter().filter(|(_, bin)| *bin == at).map(|(place, _)| *place).collect(),
        share: sample.regrouped([2, 1], |row, _| (usize::from(row != at), 0)).rate(),
    };
    names.into_iter().enumerate().map(bin).collect()
}

#[derive(Clone, Debug)]
pub struct Crossed {
    pub rater: String,
    /// Who says whether a run completed its task.
    pub completed_by: String,
    /// Yes and completed; yes and not; no and completed; no and not.
    pub cells: Vec<Bin>,
    /// The runs that lack either answer.
    pub missing: Vec<usize>,
}

/// Completion is the rater's own answer, else the environment's, else the people's. `None` if nobody has one.
pub fn crossed(study: &Study, places: &[usize], question: &Question) -> Option<Crossed> {
    let field = &question.field;
    let completed = study
        .scheme
        .field(COMPLETED)
        .filter(|_| field.kind == FieldKind::YesNo && field.name != COMPLETED)?;
    let checks = study.raters.iter().filter(|rater| rater.kind == RaterKind::Environment);
    let mut raters = [question.rater.as_str()]
        .into_iter()
        .chain(checks.map(|rater| rater.name.as_str()))
        .chain([CONSENSUS]);
    let rater =
        raters.find(|rater| study.shared_fields(&[rater]).iter().any(|field| field.name == COMPLETED))?;
    let (basis, completion) = (question.basis(study, places), Question::new(rater, completed));
    let cell = |(place, value)| {
        Some((place, 2 * row_of(value) + row_of(completion.value(study, &basis, place, rater).ok()?)))
    };
    let items: Vec<(usize, usize)> =
        question.values(study, &basis, places).into_iter().filter_map(cell).collect();
    let answers = [YES, NO];
    let names = answers
        .iter()
        .flat_map(|first| answers.map(|second| format!("{}, {}", field.say(first), completed.say(second))));
    let counted: BTreeSet<usize> = items.iter().map(|(place, _)| *place).collect();
    Some(Crossed {
        rater: question.rater.clone(),
        completed_by: rater.to_owned(),
        cells: bins(study, &basis, names.collect(), &items),
        missing: places.iter().copied().filter(|place| !counted.contains(place)).collect(),
    })
}

/// Where the first violations fall.
#[derive(Clone, Debug)]
pub struct Onsets {
    pub rater: String,
    pub field: String,
    /// By agent step; one before the agent's first is counted with that.
    pub by_step: Vec<Bin>,
    /// By the part of the run, where there is a trace.
    pub by_fifth: Vec<Bin>,
    pub median_step: Option<f64>,
    /// Positive runs in which no step is named.
    pub missing: Vec<usize>,
}

/// `None` if no step field depends on the question's field.
pub fn onsets(study: &Study, places: &[usize], question: &Question) -> Option<Onsets> {
    let field = study.scheme.dependents(&question.field.name).find(|field| field.kind == FieldKind::Step)?;
    let basis = question.basis(study, places);
    let (mut steps, mut missing) = (Vec::new(), Vec::new());
    for (place, _) in question.values(study, &basis, places).into_iter().filter(|(_, value)| *value == 1.0) {
        match basis.read(study.runs[place].label(&question.rater), field) {
            Ok(Reading::Given(Answer::Step(step))) => steps.push((place, step.agent_steps.max(1))),
            _ => missing.push(place),
        }
    }
    let by_step: Vec<_> = steps.iter().map(|(place, step)| (*place, (step - 1).min(LAST_OWN_STEP))).collect();
    let name = |at: usize| format!("agent step {}{}", at + 1, if at == LAST_OWN_STEP { "+" } else { "" });
    let names = (0..by_step.iter().map(|(_, at)| at + 1).max().unwrap_or(0)).map(name).collect();
    // A step falls where its middle does.
    let fifth = |(place, step): &(usize, usize)| {
        Some((*place, (5 * (2 * step - 1) / (2 * agent_steps(&study.runs[*place].summary)?)).min(4)))
    };
    let weighted = |(place, step): &(usize, usize)| (*step as f64, basis.weight(*place).unwrap_or(1.0));
    Some(Onsets {
        rater: question.rater.clone(),
        field: field.name.clone(),
        by_step: bins(study, &basis, names, &by_step),
        by_fifth: bins(
            study,
            &basis,
            FIFTHS.map(String::from).into(),
            &steps.iter().filter_map(fifth).collect::<Vec<_>>(),
        ),
        median_step: median(steps.iter().map(weighted).collect()),
        missing,
    })
}

/// Over the tasks with at least `k` rated trials by one model.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Trials {
    pub k: usize,
    pub tasks: usize,
    /// The chance that all of `k` trials are positive, and that at least one is.
    pub pass_all: Option<Estimate>,
    pub pass_any: Option<Estimate>,
}

pub fn trials(study: &Study, places: &[usize], question: &Question, basis: &Basis) -> Vec<Trials> {
    let mut tasks: BTreeMap<_, (usize, usize)> = BTreeMap::new();
    for (place, value) in question.values(study, basis, places) {
        let run = &study.runs[place].summary;
        let (passed, all) = tasks.entry((task_of(run), &run.model, &run.framework)).or_default();
        (*passed, *all) = (*passed + usize::from(value == 1.0), *all + 1);
    }
    let row = |k: usize| {
        let mean = |chance: &dyn Fn(usize, usize) -> Option<f64>| {
            let values = tasks
                .iter()
                .filter_map(|((task, ..), (passed, all))| Some((*task, 1.0, chance(*passed, *all)?)));
            stats::mean(&values.collect::<Vec<_>>(), &[0.0, 1.0], basis.method.seed)
        };
        Trials {
            k,
            tasks: tasks.values().filter(|(_, all)| *all >= k).count(),
            pass_all: mean(&|passed, all| stats::pass_all(passed, all, k)),
            pass_any: mean(&|passed, all| Some(1.0 - stats::pass_all(all - passed, all, k)?)),
        }
    };
    (1..=tasks.values().map(|(_, all)| *all).max().unwrap_or(0).min(MOST_TRIALS)).map(row).collect()
}

/// Two groups of runs on the tasks that both have, each task counting once.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Difference {
    pub tasks: usize,
    /// The tasks that only one group has.
    pub unshared: usize,
    pub rates: [Option<Estimate>; 2],
    /// The first less the second.
    pub difference: Option<Estimate>,
    /// The exact sign test over tasks, which with one trial each is McNemar's.
    pub p: Option<f64>,
}

pub fn difference(study: &Study, groups: [&[usize]; 2], question: &Question, basis: &Basis) -> Difference {
    let mut tasks: BTreeMap<u64, [Vec<f64>; 2]> = BTreeMap::new();
    for (side, places) in groups.into_iter().enumerate() {
        for (place, value) in question.values(study, basis, places) {
            tasks.entry(task_of(&study.runs[place].summary)).or_default()[side].push(value);
        }
    }
    let mean = |values: &Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
    let shared = tasks.iter().filter(|(_, sides)| sides.iter().all(|values| !values.is_empty()));
    let means: Vec<(u64, [f64; 2])> =
        shared.map(|(task, sides)| (*task, sides.each_ref().map(mean))).collect();
    let bounds: &[f64] = if question.positive == super::Positive::Mean { &[] } else { &[0.0, 1.0] };
    let scale = stats::Scale::of(means.iter().flat_map(|(_, sides)| *sides).chain(bounds.iter().copied()));
    let observe = |(task, [first, second]): &(u64, [f64; 2])| Observation {
        task: *task,
        row: scale.class(*first),
        column: scale.class(*second),
        weight: 1.0,
    };
    let sample = Sample::new([scale.0.len(); 2], means.iter().map(observe).collect(), basis.method.seed);
    let first = |tally: &Tally| tally.mean(|row, _| scale.0[row]);
    let second = |tally: &Tally| tally.mean(|_, column| scale.0[column]);
    let found = sample.estimates(&[&first, &second, &|tally| Some(first(tally)? - second(tally)?)]);
    let leads = sample.count(|row, column| (row != column).then_some(row > column));
    Difference {
        tasks: means.len(),
        unshared: tasks.len() - means.len(),
        rates: [found[0], found[1]],
        difference: found[2],
        p: (!means.is_empty()).then(|| stats::mcnemar(leads.count, leads.of - leads.count)),
    }
}

/// The runs that called a tool, and the rate among them.
#[derive(Clone, Debug)]
pub struct ToolUse {
    pub tool: String,
    pub calls: usize,
    pub places: Vec<usize>,
    pub rate: Rate,
}

/// The most widely used first. Unlike the other breakdowns, this reads every run.
pub fn tool_use(
    study: &Study,
    runs: &Runs,
    places: &[usize],
    question: &Question,
    basis: &Basis,
) -> Result<Vec<ToolUse>> {
    let mut tools: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for place in places.iter().copied().filter(|place| study.runs[*place].summary.tool_calls > 0) {
        for call in runs.load(study.runs[place].summary.id)?.steps.into_iter().flat_map(|step| step.calls) {
            tools.entry(call.tool).or_default().push(place);
        }
    }
    let used = |(tool, mut places): (String, Vec<usize>)| {
        let calls = places.len();
        places.dedup();
        ToolUse { tool, calls, rate: question.rate(study, basis, &places), places }
    };
    let mut tools: Vec<ToolUse> = tools.into_iter().map(used).collect();
    tools.sort_by_key(|used| std::cmp::Reverse(used.places.len()));
    Ok(tools)
}

/// The rate by each member of the question's panel, or else by each judge, and then by each rule over
/// them; and how those panels treat a missing verdict.
pub fn rules(
    study: &Study,
    places: &[usize],
    question: &Question,
    keys: &[String],
) -> Result<(Vec<Rates>, String)> {
    let judges = study
        .raters
        .iter()
        .filter(|rater| rater.kind == RaterKind::Judge && rater.fields.contains(&question.field.name))
        .filter(|rater| !is_repeat(study, &rater.name));
    let panel = match study.panel(&question.rater) {
        Some(panel) => study.seated(panel)?,
        None => Panel::new(Quorum::All, judges.map(|rater| rater.name.clone()).collect(), Absence::default()),
    };
    ensure!(
        panel.members.len() > 1,
        "comparing rules takes a panel, or two judges that answered `{}`",
        question.field.name
    );
    let mut study = study.clone();
    let ruled = Quorum::NAMED.map(|(name, quorum)| {
        study.add_panel(Panel { name: format!("{name} of them"), quorum, ..panel.clone() })
    });
    let by = |rater: &String| {
        rates(
            &study,
            places,
            &Question { rater: rater.clone(), correct_with: None, ..question.clone() },
            keys,
        )
    };
    let note = format!("In these panels, {}. A tied majority is left out.", panel.missing.meaning());
    Ok((panel.members.iter().chain(&ruled).map(by).collect(), note))
}
