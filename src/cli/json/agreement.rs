//! Defines what `agree --json` prints.

use std::collections::BTreeMap;

use serde::Serialize;

use super::figures::{BasisJson, Cells, Figures, left_out};
use super::scores::{TimingJson, timing};
use crate::analysis::{self, Agreement, Among, Discordance, LabelPlan, Metric, Paired, Rank};
use crate::model::RaterKind;
use crate::report::{agreement, basis};
use crate::stats::{Estimate, Tally};

#[derive(Serialize)]
pub struct AgreementJson<'a> {
    reference: &'a str,
    candidate: &'a str,
    field: &'a str,
    n: usize,
    missing: usize,
    left_out: BTreeMap<&'static str, usize>,
    runs: usize,
    differ: usize,
    tied: usize,
    unanswered: usize,
    crashed: usize,
    tasks: usize,
    effective_n: f64,
    #[serde(flatten)]
    basis: BasisJson<'a>,
    #[serde(flatten)]
    figures: Figures,
    #[serde(flatten)]
    by_kind: ByKind<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ByKind<'a> {
    YesNo {
        #[serde(flatten)]
        cells: Cells,
        kappa_normal: Option<Estimate>,
        ac1_se: Option<f64>,
    },
    Classes {
        classes: &'a [String],
        matrix: &'a [Vec<usize>],
        per_class: BTreeMap<&'a str, Figures>,
    },
    Step {
        mean_distance: Option<f64>,
        median_error: Option<f64>,
        exact_by_guessing: Option<f64>,
        timing: Box<TimingJson>,
    },
}

pub fn agreement(found: &Agreement) -> AgreementJson<'_> {
    let Agreement { sample, basis, per_class, .. } = found;
    let outside = [("outside_queue", &found.outside_queue), ("outside_population", &found.other_runs)];
    let mut left_out = left_out(&found.left_out, outside);
    left_out.extend(found.field.parent.as_ref().map(|_| ("no_violation", found.no_violation.len())));
    // The textbook intervals hold only for a plain random sample.
    let plain =
        (sample.is_plain() && !basis.is_weighted() && basis.population.gap.is_none()).then(|| sample.tally());
    let by_kind = match &found.figures {
        analysis::Figures::YesNo => ByKind::YesNo {
            cells: agreement::cells(found).into(),
            kappa_normal: plain.as_ref().and_then(Tally::normal_kappa),
            ac1_se: plain.as_ref().and_then(Tally::ac1_error),
        },
        analysis::Figures::Category | analysis::Figures::Score(_) => ByKind::Classes {
            classes: &found.classes,
            matrix: &found.confusion.counts,
            per_class: per_class
                .iter()
                .map(|class| (&*class.name, Figures::with_counts(&class.measures)))
                .collect(),
        },
        analysis::Figures::Step(steps) => ByKind::Step {
            mean_distance: steps.mean_distance,
            median_error: steps.median_error,
            exact_by_guessing: steps.guessing,
            timing: Box::new(timing(&steps.timing)),
        },
    };
    AgreementJson {
        reference: &found.reference,
        candidate: &found.candidate,
        field: &found.field.name,
        n: found.n(),
        missing: found.missing(),
        left_out,
        runs: found.runs,
        differ: found.disagreements.len(),
        tied: found.tied.len(),
        unanswered: found.unanswered,
        crashed: found.crashed,
        tasks: sample.tasks(),
        effective_n: sample.effective_size(),
        basis: BasisJson::new(basis, agreement::caveats(found)),
        figures: Figures::with_counts(&found.measures),
        by_kind,
    }
}

/// The keys that a judge's overall agreement has, and its groups do not.
#[derive(Serialize)]
pub struct Ranked<'a> {
    pub rank: Rank,
    pub plan: Option<&'a LabelPlan>,
    pub ceiling: Option<AmongJson<'a>>,
}

#[derive(Serialize)]
pub struct AmongJson<'a> {
    kind: RaterKind,
    field: &'a str,
    raters: &'a [String],
    n: usize,
    unanimous: usize,
    missing: usize,
    #[serde(flatten)]
    figures: Figures,
    #[serde(flatten)]
    basis: BasisJson<'a>,
}

pub fn among(found: &Among) -> AmongJson<'_> {
    AmongJson {
        kind: found.kind,
        field: &found.field.name,
        raters: &found.raters,
        n: found.unanimous.of,
        unanimous: found.unanimous.count,
        missing: found.missing,
        figures: Figures::with_counts(&found.measures),
        basis: BasisJson::new(&found.basis, basis::caveats(&found.basis)),
    }
}

pub fn rater_pairs(among: &Among) -> impl Serialize {
    #[derive(Serialize)]
    struct Pair<'a> {
        raters: [&'a str; 2],
        n: usize,
        #[serde(flatten)]
        figures: Figures,
    }
    let pairs =
        among.pairs().map(|(raters, n, measures)| Pair { raters, n, figures: Figures::new(&measures) });
    BTreeMap::from([("pairs", pairs.collect::<Vec<_>>())])
}

/// The raters and fields that `--paired` and `--score` were asked about.
#[derive(Clone, Copy, Serialize)]
pub struct Asked<'a> {
    pub reference: &'a str,
    pub field: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<&'a str>,
}

#[derive(Serialize)]
pub struct PairedJson<'a> {
    first: &'a str,
    second: &'a str,
    n: usize,
    tasks: usize,
    f1_first: Option<Estimate>,
    f1_second: Option<Estimate>,
    difference: Option<Estimate>,
    plain: BTreeMap<Metric, f64>,
    test: &'static str,
    mcnemar: Discordance,
    by_task: Discordance,
    #[serde(flatten)]
    basis: BasisJson<'a>,
}

pub fn paired(pair: &Paired) -> PairedJson<'_> {
    let mut basis = BasisJson::new(&pair.basis, basis::caveats(&pair.basis));
    basis.weighted = pair.is_weighted && pair.basis.population.gap.is_none();
    PairedJson {
        first: &pair.judges[0],
        second: &pair.judges[1],
        n: pair.n,
        tasks: pair.tasks,
        f1_first: pair.f1[0],
        f1_second: pair.f1[1],
        difference: pair.difference,
        plain: pair.plain.iter().map(|plain| (Metric::Difference, *plain)).collect(),
        test: if pair.is_weighted { "bootstrap" } else { "exact" },
        mcnemar: pair.by_run,
        by_task: pair.by_task,
        basis,
    }
}
