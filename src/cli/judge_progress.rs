//! Reports the progress and the failures of `stepsight judge` on stderr.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output;
use crate::grading::Judged;
use crate::judge::{Pace, Waiting};
use crate::text;

/// How often a log, which cannot show a bar, gets a line of progress.
const LOG_INTERVAL: Duration = Duration::from_secs(10);
const LISTED_FAILURES: usize = 10;

pub struct Progress<'a> {
    bar: ProgressBar,
    pace: &'a Pace,
    logged: Instant,
    was_paused: bool,
    was_interrupted: bool,
}

impl<'a> Progress<'a> {
    pub fn new(cases: usize, pace: &'a Pace) -> Result<Self> {
        let style = ProgressStyle::with_template("{pos}/{len} {wide_bar} {msg}")?;
        let bar = ProgressBar::new(cases as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        Ok(Self { bar, pace, logged: Instant::now(), was_paused: false, was_interrupted: false })
    }

    pub fn show(&mut self, so_far: &Judged) {
        if self.pace.is_interrupted() && !std::mem::replace(&mut self.was_interrupted, true) {
            let notice =
                "Waiting for the calls under way. Ctrl-C again abandons them; the verdicts so far are saved.";
            self.bar.suspend(|| output::tell(notice));
        }
        let (done, pause) = (so_far.judged + so_far.failed, self.pace.pause_left());
        self.bar.set_position(done as u64);
        let message = match pause {
            Some(left) => format!("the server asks for a wait: {} s more", left.as_secs() + 1),
            None if done == 0 => "waiting for the first verdict".to_owned(),
            None => {
                let (tokens, seconds) = (self.pace.spent(), self.bar.eta().as_secs());
                format!("{} failed, {tokens} tokens, {seconds} s left", so_far.failed)
            }
        };
        let starts_pause = !std::mem::replace(&mut self.was_paused, pause.is_some()) && pause.is_some();
        if !std::io::stderr().is_terminal() && (starts_pause || self.logged.elapsed() > LOG_INTERVAL) {
            output::tell(format_args!("{done} of {}: {message}", self.bar.length().unwrap_or(0)));
            self.logged = Instant::now();
        }
        self.bar.set_message(message);
    }

    /// Prints without tearing the bar.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}

/// Says how the batches stand, whenever that has changed.
pub fn batch_progress() -> impl FnMut(Waiting) {
    let mut before = None;
    move |waiting| {
        if waiting.batches > 0 && before != Some(waiting) {
            let batches =
                if waiting.batches == 1 { "a batch".into() } else { format!("{} batches", waiting.batches) };
            let advice = if before.is_none() {
                " This may take a day. After Ctrl-C, the same command waits on."
            } else {
                ""
            };
            output::tell(format_args!(
                "{} of {} done, in {batches}.{advice}",
                waiting.done,
                text::count(waiting.calls, "call")
            ));
            before = Some(waiting);
        }
    }
}

pub fn tell_troubles(judged: &Judged, rater: &str, left: usize, pace: &Pace, resumes: bool) {
    let next = if resumes {
        "The same command goes on from here."
    } else {
        "--ask-again would start over; --where narrows it."
    };
    for failure in judged.failures.iter().take(LISTED_FAILURES) {
        let name = text::one_line(&failure.name, 60);
        output::tell(format_args!("failed: {} {name}: {}", failure.run, failure.message));
    }
    if judged.failed > 0 {
        output::tell(
            "hint: the same command tries again where no reply came; --retry-failed also where a bad one did",
        );
    }
    if pace.presumed() > 0 {
        output::tell(format_args!(
            "note: {} of the tokens are the most that tries without a reply may have cost",
            pace.presumed()
        ));
    }
    if judged.warned > 0 {
        let verdicts = text::count(judged.warned, "verdict");
        output::tell(format_args!(
            "warning: {verdicts} with a warning; search '\"{rater}\".judge_warnings:*' lists them"
        ));
    }
    match pace.unaffordable() {
        _ if left == 0 => {}
        _ if judged.is_hopeless => output::tell(format_args!(
            "Stopped with {left} left, since every call failed in the same way. Mend that first."
        )),
        Some(needed) if pace.spent() == 0 => output::tell(format_args!(
            "The budget allows no call: one may cost {needed} tokens. Raise --budget, or lower --max-tokens."
        )),
        Some(_) => output::tell(format_args!("The budget allows no further call, with {left} left. {next}")),
        None => output::tell(format_args!("Stopped, with {left} left. {next}")),
    }
}
