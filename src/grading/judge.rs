//! Has a judge rate many runs at once, saving each verdict as it comes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::versions::raters_of;
use crate::config::{JudgeSettings, SETTINGS_FILE};
use crate::judge::{BatchNotes, INVENTED, Judge, Pace, REFUSED, Replies, Reuse, Verdict};
use crate::model::{Answer, FAILED, JUDGE_CALL, JUDGE_WARNINGS, RaterKind, RunId, RunIndex, Study};
use crate::workspace::{Folder, Runs, Workspace};

/// If this many calls fail in the same way before any succeeds, the rest would fail too.
const HOPELESS: usize = 5;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// A verdict to ask for: one run, under one rater's name.
pub struct Case {
    pub run: RunId,
    pub rater: String,
    pub has_failed_before: bool,
}

#[derive(Default, Serialize)]
pub struct Judged {
    pub judged: usize,
    pub failed: usize,
    /// Verdicts with a warning.
    pub warned: usize,
    pub failures: Vec<Failure>,
    /// The runs and raters of the verdicts that were saved since the last word of progress.
    #[serde(skip)]
    pub latest: Vec<(RunId, String)>,
    #[serde(skip)]
    pub(super) has_invented_quotation: bool,
    /// The work was given up, since every call failed in the same way.
    #[serde(skip)]
    pub is_hopeless: bool,
    /// What ended the work early.
    #[serde(skip)]
    pub fatal: Option<anyhow::Error>,
}

#[derive(Serialize)]
pub struct Failure {
    pub run: RunId,
    pub name: String,
    pub message: String,
}

/// The name of the judge that the interface uses where none is chosen.
pub(super) fn default_name(folder: &Folder) -> Result<String> {
    let named = JudgeSettings::read_all(&folder.path)?;
    ensure!(!named.is_empty(), "There is no judge: add [judges.NAME] to {SETTINGS_FILE}.");
    let chosen = named.iter().find(|(_, judge)| judge.default || named.len() == 1);
    let (name, _) = chosen.with_context(|| format!("Give one judge `default = true` in {SETTINGS_FILE}."))?;
    Ok(name.clone())
}

/// The status line is too short to show what needs consent, so the user is sent to the command.
pub(super) fn allowed(judge: Judge) -> Result<Judge> {
    let is_allowed = judge.needs.as_ref().is_none_or(|consent| consent.is_given());
    ensure!(is_allowed, "This needs your consent: run `stepsight judge {} --limit 0`.", judge.name);
    Ok(judge)
}

/// The judge that the interface uses, if it may be called without a question.
pub fn default_judge(folder: &Folder) -> Result<Judge> {
    allowed(folder.judge(&default_name(folder)?, JudgeSettings::default())?)
}

/// Judges one run with the workspace's default judge. The returned message gives no verdict away.
pub fn judge_one(folder: Folder, run: RunId) -> Result<String> {
    let (name, replies) = (default_name(&folder)?, folder.replies(Reuse::Verdicts));
    let mut workspace = Workspace::open(folder)?;
    let judge = allowed(workspace.judge(&name, JudgeSettings::default())?)?;
    let raters = raters_of(&workspace, &judge, 1)?;
    let index = workspace.index_of(run).context("The run is gone.")?;
    let cases = open_cases(workspace.study(), &judge, &raters, index, replies.reuse);
    let Judged { judged, warned, has_invented_quotation, failures, fatal, .. } =
        judge_all(&mut workspace, &judge, &cases, &replies, &Pace::default(), &mut |_, _| Ok(()))?;
    let remark = match (has_invented_quotation, warned) {
        (true, _) => ", and invented a quotation",
        (false, 1..) => ", with a warning",
        (false, 0) => "",
    };
    match (fatal, failures.first()) {
        (Some(error), _) => Err(error),
        (None, Some(failure)) => bail!("{name} failed: {}", failure.message),
        (None, None) if judged == 0 => Ok(format!("{name} has nothing new to judge in this run.")),
        (None, None) => Ok(format!("{} has judged the run{remark}.", raters.concat())),
    }
}

/// The verdicts that a run lacks, or that date from before it grew. A run with no trace needs none.
pub fn open_cases(
    study: &Study,
    judge: &Judge,
    raters: &[String],
    index: RunIndex,
    reuse: Reuse,
) -> Vec<Case> {
    let run = &study.runs[index];
    let steps = run.summary.steps();
    let case = |rater: &String| {
        let label = run.label(rater).filter(|label| judge.version.gave(label, Some(steps)));
        let has_failed_before = label.is_some_and(|label| label.answers.contains_key(FAILED));
        let is_open = steps > 0 && (label.is_none() || has_failed_before || reuse == Reuse::Nothing);
        is_open.then(|| Case { run: run.summary.id, rater: rater.clone(), has_failed_before })
    };
    raters.iter().filter_map(case).collect()
}

/// `progress` is called after each verdict, and now and then between them.
pub fn judge_all(
    workspace: &mut Workspace,
    judge: &Judge,
    cases: &[Case],
    replies: &Replies,
    pace: &Pace,
    progress: &mut dyn FnMut(&mut Workspace, &Judged) -> Result<()>,
) -> Result<Judged> {
    judge.version.keep(&workspace.folder().path)?;
    let in_batches = BatchNotes::of(judge, replies).runs()?;
    ensure!(
        replies.is_closed() || cases.iter().all(|case| !in_batches.contains(&case.run)),
        "A batch is paid for and not yet collected: run `stepsight judge {} --batch`.",
        judge.name
    );
    let connections = (0..judge.concurrency.min(cases.len()))
        .map(|_| Runs::open(workspace.folder()))
        .collect::<Result<Vec<_>>>()?;
    let (next, mut total) = (AtomicUsize::new(0), Judged::default());
    let (sender, arrivals) = mpsc::channel();
    let streak = Mutex::new(FailureStreak::default());
    let streak = || streak.lock().unwrap_or_else(PoisonError::into_inner);
    std::thread::scope(|scope| {
        for runs in connections {
            let (sender, next) = (sender.clone(), &next);
            scope.spawn(move || {
                while let Some(case) =
                    cases.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !pace.is_stopped())
                {
                    let locate = |name: &str| runs.screenshot(case.run, name);
                    let verdict = runs
                        .load(case.run)
                        .and_then(|run| judge.verdict(&run, &case.rater, &locate, replies, pace));
                    // Where no calls are made, there is nothing to save by giving up.
                    if let (Ok(Some(verdict)), false) = (&verdict, replies.is_closed()) {
                        streak().add(case, verdict);
                    }
                    if verdict.is_err() || streak().is_hopeless() {
                        pace.halt();
                    }
                    drop(sender.send((case, verdict)));
                }
            });
        }
        drop(sender);
        loop {
            match arrivals.recv_timeout(PROGRESS_INTERVAL) {
                Ok(first) => save(workspace, [first].into_iter().chain(arrivals.try_iter()), &mut total)
                    .inspect_err(|_| pace.halt())?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Ok(Judged { is_hopeless: streak().is_hopeless(), ..total });
                }
            }
            progress(workspace, &total).inspect_err(|_| pace.halt())?;
            total.latest.clear();
        }
    })
}

fn save<'a>(
    workspace: &mut Workspace,
    arrivals: impl Iterator<Item = (&'a Case, Result<Option<Verdict>>)>,
    total: &mut Judged,
) -> Result<()> {
    let mut verdicts = Vec::new();
    for (case, verdict) in arrivals {
        match verdict {
            Ok(Some(verdict)) => {
                let name = workspace.run(case.run).map_or("", |run| &run.summary.name);
                total.count(case, name, &verdict);
                verdicts.push((case.run, case.rater.clone(), verdict));
            }
            Ok(None) => {}
            Err(error) => total.fatal = total.fatal.take().or(Some(error)),
        }
    }
    workspace.replace_labels(RaterKind::Judge, verdicts).map(drop)
}

/// For each verdict field, the number of runs on which all these raters agree, and the number all answered.
pub fn unanimity<'a>(
    study: &'a Study,
    raters: &[String],
    indexes: &[RunIndex],
) -> Vec<(&'a str, [usize; 2])> {
    let counts = |field: &str| {
        let answers = indexes.iter().filter_map(|index| {
            let labels = raters.iter().map(|rater| {
                study.runs[*index].label(rater).filter(|label| label.word(JUDGE_CALL).is_some())
            });
            labels.map(|label| label?.answers.get(field)).collect::<Option<Vec<&Answer>>>()
        });
        answers.fold([0, 0], |[same, all], answers| {
            [same + usize::from(answers.windows(2).all(|pair| pair[0] == pair[1])), all + 1]
        })
    };
    let fields = study.scheme.fields.iter().filter(|field| field.is_verdict());
    fields.map(|field| (field.name.as_str(), counts(&field.name))).filter(|(_, [_, all])| *all > 0).collect()
}

impl Judged {
    /// Adds the outcome of later work.
    pub fn add(&mut self, later: Self) {
        self.judged += later.judged;
        self.failed += later.failed;
        self.warned += later.warned;
        self.failures.extend(later.failures);
        (self.is_hopeless, self.fatal) = (later.is_hopeless, later.fatal);
    }

    fn count(&mut self, case: &Case, name: &str, verdict: &Verdict) {
        self.latest.push((case.run, case.rater.clone()));
        if let Some(why) = verdict.get(FAILED) {
            self.failures.push(Failure { run: case.run, name: name.to_owned(), message: why.to_string() });
            self.failed += 1;
        } else {
            let warnings = verdict.get(JUDGE_WARNINGS).map(Answer::to_string);
            self.judged += 1;
            self.warned += usize::from(warnings.is_some());
            self.has_invented_quotation |= warnings.is_some_and(|warnings| warnings.contains(INVENTED));
        }
    }
}

/// Watches the first verdicts for a failure that every run would meet, such as a wrong model name.
#[derive(Default)]
struct FailureStreak {
    failure: Option<Answer>,
    length: usize,
    is_broken: bool,
}

impl FailureStreak {
    /// Ignores refusals and runs that failed before, since those failures are specific to one run.
    fn add(&mut self, case: &Case, verdict: &Verdict) {
        match verdict.get(FAILED) {
            Some(why) if case.has_failed_before || why.as_word().is_some_and(|why| why.contains(REFUSED)) => {
            }
            Some(why) if why == self.failure.get_or_insert_with(|| why.clone()) => self.length += 1,
            _ => self.is_broken = true,
        }
    }

    fn is_hopeless(&self) -> bool {
        !self.is_broken && self.length >= HOPELESS
    }
}
