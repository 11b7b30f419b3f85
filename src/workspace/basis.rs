//! What a figure rests on: which runs count, with what weight, and how their labels were made.

use std::collections::HashMap;
use std::sync::Arc;

use crate::labels::{self, Missing, Reading};
use crate::model::{Field, Hash64, Label, Queue, RatedRun, RaterKind, RunSummary, Study, value_text};
use crate::queue::DISAGREEMENT;
use crate::stats::{self, Estimate, Observation, Sample, Share};

/// The choices behind a figure. The default suits a screen.
#[derive(Clone, Debug, Default)]
pub struct Method {
    pub seed: u64,
    /// Only this queue's runs count. Otherwise the labels decide which queue's weights apply.
    pub queue: Option<String>,
    pub unweighted: bool,
    /// A failed call counts as one that found nothing, and a step left unmarked as marked wrongly.
    pub count_failed: bool,
}

/// Chosen once for a selection, so that all its groups are weighted alike.
#[derive(Clone, Debug, Default)]
pub struct Basis {
    pub method: Method,
    /// The queue whose runs alone count.
    pub queue: Option<String>,
    weights: Arc<HashMap<usize, f64>>,
    pub is_weighted: bool,
    /// A queue with unequal chances whose runs count unweighted.
    pub ignored_queue: Option<String>,
    /// A queue of disagreements that supplied some of the runs.
    pub hard_cases: Option<String>,
    /// People's labels on the counted runs, by whether verdicts were hidden.
    pub blind: usize,
    pub assisted: usize,
    /// The runs that people labelled, by whether some queue drew them.
    pub drawn: usize,
    pub hand_picked: usize,
}

/// A named figure.
#[derive(Clone, Debug)]
pub struct Measure {
    pub key: &'static str,
    pub name: &'static str,
    pub estimate: Option<Estimate>,
    /// The raw counts, where it is a share.
    pub counts: Option<Share>,
    pub why_undefined: &'static str,
}

impl Measure {
    pub fn new([key, name, why_undefined]: [&'static str; 3], estimate: Option<Estimate>) -> Self {
        Self { key, name, estimate, counts: None, why_undefined }
    }

    pub fn share(
        words: [&'static str; 3],
        sample: &Sample,
        is_hit: impl Fn(usize, usize) -> Option<bool>,
    ) -> Self {
        Self { counts: Some(sample.count(&is_hit)), ..Self::new(words, sample.share(is_hit)) }
    }
}

/// The people's labels on a run that a rater's answer rests on.
fn people<'a>(run: &'a RatedRun, raters: &'a [&str], has_panel: bool) -> impl Iterator<Item = &'a Label> {
    let speaks = move |label: &&Label| has_panel || raters.contains(&label.rater.as_str());
    run.labels.iter().filter(|label| label.kind == RaterKind::Human).filter(speaks)
}

impl Basis {
    /// For a figure over the runs on which all these raters answer the field.
    pub fn new(study: &Study, places: &[usize], raters: &[&str], field: &Field, method: &Method) -> Self {
        let is_rated = |place: &usize| {
            raters.iter().all(|rater| labels::read(study.runs[*place].label(rater), field).is_ok())
        };
        let rated: Vec<usize> = places.iter().copied().filter(is_rated).collect();
        Self::over(study, &rated, rated.len() == places.len(), raters, method)
    }

    /// A queue's weights apply if it drew all the rated runs, or most of those that people rated.
    pub fn over(study: &Study, rated: &[usize], is_census: bool, raters: &[&str], method: &Method) -> Self {
        let has_panel = raters.iter().any(|rater| study.rests_on_people(rater));
        let by_people = |place: &usize| people(&study.runs[*place], raters, has_panel).next().is_some();
        let may_leave_out = !is_census && rated.iter().any(by_people);
        let draws: Vec<Draw<'_>> = study.queues.iter().map(|queue| Draw::new(queue, study, rated)).collect();
        let fits = |draw: &&Draw<'_>| match &method.queue {
            Some(name) => draw.queue.name == *name,
            None if draw.weights.len() == rated.len() => !rated.is_empty(),
            None => draw.is_unequal && may_leave_out && 2 * draw.weights.len() > rated.len(),
        };
        let chosen = draws.iter().filter(fits).max_by_key(|draw| (draw.weights.len(), draw.is_unequal));
        let chosen = chosen.filter(|_| !method.unweighted || method.queue.is_some());
        let mut basis = Self { method: method.clone(), ..Self::default() };
        if let Some(draw) = chosen {
            basis.queue = Some(draw.queue.name.clone());
            basis.is_weighted = draw.is_unequal && !method.unweighted;
            basis.weights = weights(draw.queue, study, 0..study.runs.len()).into();
        }
        let matters = |draw: &&Draw<'_>| {
            chosen.map_or(may_leave_out && !draw.weights.is_empty(), |own| own.queue.name == draw.queue.name)
        };
        let name = |draw: &Draw<'_>| draw.queue.name.clone();
        basis.ignored_queue =
            draws.iter().filter(matters).find(|draw| draw.is_unequal && !basis.is_weighted).map(name);
        basis.hard_cases =
            draws.iter().filter(matters).find(|draw| is_of_disagreements(draw.queue)).map(name);
        for place in rated.iter().filter(|place| by_people(place)) {
            if basis.weight(*place).is_some() {
                let is_drawn = draws.iter().any(|draw| draw.weights.contains_key(place));
                *if is_drawn { &mut basis.drawn } else { &mut basis.hand_picked } += 1;
                for label in people(&study.runs[*place], raters, has_panel) {
                    *if label.blind { &mut basis.blind } else { &mut basis.assisted } += 1;
                }
            }
        }
        basis
    }

    /// `None` for a run outside the queue.
    pub fn weight(&self, place: usize) -> Option<f64> {
        let weight = if self.queue.is_some() { *self.weights.get(&place)? } else { 1.0 };
        Some(if self.is_weighted { weight } else { 1.0 })
    }

    /// How many runs the queue's runs stand for.
    pub fn population(&self) -> usize {
        self.weights.values().sum::<f64>().round() as usize
    }

    pub fn read<'a>(&self, label: Option<&'a Label>, field: &Field) -> Result<Reading<'a>, Missing> {
        match labels::read(label, field) {
            Err(Missing::Failed) if self.method.count_failed => {
                labels::nothing_found(field).ok_or(Missing::Failed)
            }
            reading => reading,
        }
    }

    pub fn observe(&self, study: &Study, place: usize, (row, column): (usize, usize)) -> Observation {
        let weight = self.weight(place).unwrap_or(1.0);
        Observation { task: task_of(&study.runs[place].summary), row, column, weight }
    }

    /// Each item is a run and its cell.
    pub fn sample(
        &self,
        study: &Study,
        shape: [usize; 2],
        items: impl Iterator<Item = (usize, (usize, usize))>,
    ) -> Sample {
        Sample::new(
            shape,
            items.map(|(place, cell)| self.observe(study, place, cell)).collect(),
            self.method.seed,
        )
    }

    pub fn share(
        &self,
        words: [&'static str; 3],
        study: &Study,
        hits: impl Iterator<Item = (usize, bool)>,
    ) -> Measure {
        let sample = self.sample(study, [2, 1], hits.map(|(place, hit)| (place, (usize::from(!hit), 0))));
        Measure::share(words, &sample, |row, _| Some(row == 0))
    }

    pub fn mean(
        &self,
        study: &Study,
        values: impl Iterator<Item = (usize, f64)>,
        bounds: &[f64],
    ) -> Option<Estimate> {
        let item = |(place, value)| {
            let seen = self.observe(study, place, (0, 0));
            (seen.task, seen.weight, value)
        };
        stats::mean(&values.map(item).collect::<Vec<_>>(), bounds, self.method.seed)
    }
}

/// A run known only from a table has no task text, but may have a key column that names its task.
pub(super) fn task_of(run: &RunSummary) -> u64 {
    let named = run.meta.get("task").filter(|_| run.steps() == 0 && !run.meta.contains_key("task_id"));
    Hash64::of_bytes(named.map_or(run.task_id.as_str().into(), value_text).as_bytes()).0
}

/// A queue, seen from the rated runs.
struct Draw<'a> {
    queue: &'a Queue,
    weights: HashMap<usize, f64>,
    is_unequal: bool,
}

impl<'a> Draw<'a> {
    fn new(queue: &'a Queue, study: &Study, rated: &[usize]) -> Self {
        let is_unequal = queue.runs.windows(2).any(|pair| pair[0].chance != pair[1].chance);
        Self { queue, weights: weights(queue, study, rated.iter().copied()), is_unequal }
    }
}

/// A run with no chance of being drawn was put there by hand, and has no weight.
fn weights(queue: &Queue, study: &Study, places: impl Iterator<Item = usize>) -> HashMap<usize, f64> {
    let drawn = queue.runs.iter().filter(|drawn| drawn.chance > 0.0);
    let chances: HashMap<_, f64> = drawn.map(|drawn| (drawn.run, drawn.chance)).collect();
    places.filter_map(|place| Some((place, 1.0 / chances.get(&study.runs[place].summary.id)?))).collect()
}

fn is_of_disagreements(queue: &Queue) -> bool {
    queue.method.starts_with(DISAGREEMENT)
}
