//! Has a judge rate many runs at once, saving each verdict as it comes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::{Folder, Runs, Workspace};
use crate::config::{JudgeSettings, SETTINGS_FILE};
use crate::judge::{self, Judge, Pace, Replies, Verdict};
use crate::model::{Answer, FAILED, JUDGE_CALL, JUDGE_WARNINGS, RaterKind, RunId};

/// One verdict to get.
pub struct Case {
    pub run: RunId,
    pub rater: String,
}

#[derive(Default, Serialize)]
pub struct Judged {
    pub judged: usize,
    pub failed: usize,
    /// Verdicts with a warning.
    pub warned: usize,
    pub failures: Vec<Failure>,
    /// What ended the work early.
    #[serde(skip)]
    pub fatal: Option<anyhow::Error>,
}

#[derive(Serialize)]
pub struct Failure {
    pub run: RunId,
    pub message: String,
}

impl Folder {
    pub fn judge(&self, name: &str, flags: JudgeSettings) -> Result<Judge> {
        Judge::new(name, flags, &self.path, self.scheme.clone())
    }

    /// Judges one run with the workspace's default judge. What it says gives no verdict away.
    pub fn judge_one(self, run: RunId) -> Result<String> {
        let named = JudgeSettings::read_all(&self.path)?;
        ensure!(!named.is_empty(), "There is no judge: add [judges.NAME] to {SETTINGS_FILE}.");
        let chosen = named.iter().find(|(_, judge)| judge.default || named.len() == 1);
        let (name, _) =
            chosen.with_context(|| format!("Give one judge `default = true` in {SETTINGS_FILE}."))?;
        let judge = self.judge(name, JudgeSettings::default())?;
        if let Some(consent) = judge.needs.as_ref().filter(|consent| !consent.is_given()) {
            bail!("`stepsight judge {name} --trust --limit 0` lets it {}.", consent.to);
        }
        let mut workspace = Workspace::open(self)?;
        let raters = workspace.raters_of(&judge, 1)?;
        let cases = workspace.open_cases(&judge, &raters, workspace.place(run).context("The run is gone.")?);
        let Judged { judged, failures, fatal, .. } =
            workspace.judge(&judge, &cases, true, &Pace::default(), &mut |_| {})?;
        match (fatal, failures.first()) {
            (Some(error), _) => Err(error),
            (None, Some(failure)) => bail!("{name} failed: {}", failure.message),
            (None, None) if judged == 0 => Ok(format!("{name} has nothing new to judge in this run.")),
            (None, None) => Ok(format!("{} has judged the run.", raters.concat())),
        }
    }
}

impl Workspace {
    /// A judge's first version has its bare name, and a later one `NAME@HASH`. Repeats add `#2`, `#3` and so on.
    pub fn raters_of(&self, judge: &Judge, repeats: u16) -> Result<Vec<String>> {
        let versioned = format!("{}@{:.6}", judge.name, judge.version.to_string());
        // A version that never gave a verdict, such as a mistyped model, does not keep the name.
        let mut verdicts = self
            .study
            .runs
            .iter()
            .filter_map(|run| run.label(&judge.name))
            .filter(|label| !label.answers.contains_key(FAILED));
        let is_first = self.kind_of(&versioned).is_none()
            && verdicts.all(|label| judge::describes(label, judge.version, None));
        let first = if is_first { judge.name.clone() } else { versioned };
        let raters: Vec<String> = [first.clone()]
            .into_iter()
            .chain((2..=repeats).map(|repeat| format!("{first}#{repeat}")))
            .collect();
        raters
            .iter()
            .chain([&judge.name])
            .try_for_each(|rater| self.check_author(rater, RaterKind::Judge))?;
        Ok(raters)
    }

    /// The verdicts that a run lacks, or that it has outgrown. A run with no trace needs none.
    pub fn open_cases(&self, judge: &Judge, raters: &[String], place: usize) -> Vec<Case> {
        let run = &self.study.runs[place];
        let steps = run.summary.steps();
        let is_open = |rater: &&String| {
            let label = run.label(rater).filter(|label| !label.answers.contains_key(FAILED));
            steps > 0 && !label.is_some_and(|label| judge::describes(label, judge.version, Some(steps)))
        };
        raters
            .iter()
            .filter(is_open)
            .map(|rater| Case { run: run.summary.id, rater: rater.clone() })
            .collect()
    }

    pub fn judge(
        &mut self,
        judge: &Judge,
        cases: &[Case],
        retries_failed: bool,
        pace: &Pace,
        progress: &mut dyn FnMut(&Judged),
    ) -> Result<Judged> {
        let replies = Replies { folder: self.folder.path.join("replies"), retries_failed };
        let connections = (0..judge.concurrency.min(cases.len()))
            .map(|_| Runs::open(&self.folder))
            .collect::<Result<Vec<_>>>()?;
        let (next, mut total) = (AtomicUsize::new(0), Judged::default());
        let (sender, arrivals) = mpsc::channel();
        std::thread::scope(|scope| {
            for runs in connections {
                let (sender, next, replies) = (sender.clone(), &next, &replies);
                scope.spawn(move || {
                    while let Some(case) =
                        cases.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !pace.is_stopped())
                    {
                        let locate = |name: &str| runs.screenshot(case.run, name);
                        let verdict = runs
                            .load(case.run)
                            .and_then(|run| judge.verdict(&run, &case.rater, &locate, replies, pace));
                        drop(sender.send((case, verdict.inspect_err(|_| pace.halt()))));
                    }
                });
            }
            drop(sender);
            while let Ok(first) = arrivals.recv() {
                let mut verdicts = Vec::new();
                for (case, verdict) in [first].into_iter().chain(arrivals.try_iter()) {
                    match verdict {
                        Ok(verdict) => {
                            verdicts.extend(verdict.map(|verdict| (case.run, case.rater.clone(), verdict)))
                        }
                        Err(error) => total.fatal = total.fatal.take().or(Some(error)),
                    }
                }
                verdicts.iter().for_each(|(run, _, verdict)| total.count(*run, verdict));
                self.replace_labels(RaterKind::Judge, verdicts).inspect_err(|_| pace.halt())?;
                progress(&total);
            }
            Ok(total)
        })
    }

    /// For each measurable field: the runs on which all of these raters agree, and those that all answered.
    pub fn unanimity(&self, raters: &[String], places: &[usize]) -> Vec<(&str, [usize; 2])> {
        let counts = |field: &str| {
            let answers = places.iter().filter_map(|place| {
                let labels = raters.iter().map(|rater| {
                    self.study.runs[*place].label(rater).filter(|label| label.word(JUDGE_CALL).is_some())
                });
                labels.map(|label| label?.answers.get(field)).collect::<Option<Vec<&Answer>>>()
            });
            answers.fold([0, 0], |[same, all], answers| {
                [same + usize::from(answers.windows(2).all(|pair| pair[0] == pair[1])), all + 1]
            })
        };
        let fields = self.study.scheme.fields.iter().filter(|field| field.is_verdict());
        fields
            .map(|field| (field.name.as_str(), counts(&field.name)))
            .filter(|(_, [_, all])| *all > 0)
            .collect()
    }
}

impl Judged {
    fn count(&mut self, run: RunId, verdict: &Verdict) {
        self.warned += usize::from(verdict.contains_key(JUDGE_WARNINGS));
        self.failures.extend(verdict.get(FAILED).map(|why| Failure { run, message: why.to_string() }));
        self.failed = self.failures.len();
        self.judged += usize::from(!verdict.contains_key(FAILED));
    }
}
