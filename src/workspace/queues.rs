//! `queues/`: one JSON file for each queue, and how far each person is in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::Workspace;
use crate::config::layout;
use crate::model::{FLAGGED, Problem, Queue, SKIPPED, Study, TAGS};
use crate::store::draft_of;

/// Tells whether a queue's file has changed.
pub(super) type Stamp = (PathBuf, u64, Option<SystemTime>);

/// How far one person is with some runs.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Standing {
    pub runs: usize,
    pub labelled: usize,
    pub skipped: usize,
    pub flagged: usize,
    /// The runs left, at the person's median time for one.
    pub seconds_left: Option<f64>,
}

impl Standing {
    pub fn of(study: &Study, places: &[usize], person: &str) -> Self {
        let person = study.spelling(person);
        let mut standing = Self { runs: places.len(), ..Self::default() };
        let mut times = Vec::new();
        for label in places.iter().filter_map(|place| study.runs[*place].label(person)) {
            let is_tagged = |tag: &str| label.words(TAGS).iter().any(|own| own == tag);
            standing.flagged += usize::from(is_tagged(FLAGGED));
            if study.scheme.is_complete(Some(label)) {
                standing.labelled += 1;
                times.extend((label.seconds > 0.0).then_some(label.seconds));
            } else {
                standing.skipped += usize::from(is_tagged(SKIPPED));
            }
        }
        times.sort_by(f64::total_cmp);
        standing.seconds_left =
            times.get(times.len() / 2).map(|median| median * (standing.runs - standing.labelled) as f64);
        standing
    }

    /// `25 min left`, once there is a pace and something left.
    pub fn time_left(&self) -> Option<String> {
        let minutes = (self.seconds_left.filter(|seconds| *seconds > 0.0)? / 60.0).ceil();
        Some(if minutes < 100.0 {
            format!("{minutes} min left")
        } else {
            format!("{:.1} h left", minutes / 60.0)
        })
    }
}

impl Workspace {
    /// The places of a person's runs in a queue, in their order. Runs that are not here are left out.
    pub fn share_of(&self, queue: &Queue, person: &str) -> Vec<usize> {
        queue.share_of(person).into_iter().filter_map(|run| self.place(run)).collect()
    }

    /// Writes a queue, in place of any with its name.
    pub fn add_queue(&mut self, queue: &Queue) -> Result<()> {
        let name = &queue.name;
        check_name(name)?;
        let mut queue = queue.clone();
        for drawn in &mut queue.runs {
            let run = self.place(drawn.run).map(|place| &*self.study.runs[place]);
            drawn.signs = run.map(crate::labels::signs_of).or(drawn.signs);
        }
        let folder = self.folder.path.join(layout::QUEUES);
        let write = || {
            let path = folder.join(format!("{name}.json"));
            let file = draft_of(&path, &serde_json::to_vec_pretty(&queue)?)?;
            file.as_file().sync_all()?;
            anyhow::Ok(file.persist(path)?)
        };
        write().with_context(|| format!("cannot write the queue in {}", folder.display()))?;
        self.queue_stamps.clear();
        self.refresh_queues();
        Ok(())
    }

    pub fn remove_queue(&self, name: &str) -> Result<()> {
        let queue = self.study.find_queue(name)?;
        let name = &queue.name;
        // A label from a table may not name its queue. It rests on this draw if it came after it, and on no other.
        let others =
            self.study.queues.iter().filter(|other| other.name != *name).flat_map(|other| &other.runs);
        let mut own: std::collections::HashSet<_> =
            queue.runs.iter().map(|drawn| drawn.run).filter(|_| queue.frame.is_some()).collect();
        let before = queue.frame.iter().flat_map(|frame| frame.picked.iter());
        before.chain(others.map(|drawn| drawn.run)).for_each(|run| _ = own.remove(&run));
        let rests_on_it = |run: &&Arc<crate::model::RatedRun>| {
            run.labels.iter().any(|label| label.queue.as_ref() == Some(name))
                || (own.contains(&run.summary.id) && self.study.has_verdict_by_people(run))
        };
        let labels = self.study.runs.iter().filter(rests_on_it).count();
        ensure!(
            labels == 0,
            "{} made in `{name}` would lose their chances of being drawn, so it stays",
            crate::text::count(labels, "label")
        );
        let file = self
            .queue_stamps
            .iter()
            .map(|(path, ..)| path)
            .find(|path| path.file_stem().is_some_and(|stem| stem == name.as_str()));
        Ok(fs::remove_file(file.context("its file in queues/ has another name: delete that")?)?)
    }

    /// Says whether anything has changed.
    pub(super) fn refresh_queues(&mut self) -> bool {
        let files = self.folder.path.join(layout::QUEUES).read_dir().into_iter().flatten().flatten();
        let stamp = |file: fs::DirEntry| {
            file.metadata().ok().map(|facts| (file.path(), facts.len(), facts.modified().ok()))
        };
        let mut stamps: Vec<Stamp> = files.filter(is_queue_file).filter_map(stamp).collect();
        stamps.sort();
        if stamps == self.queue_stamps {
            return false;
        }
        self.queues_as_written.clear();
        for (path, ..) in &stamps {
            self.damage.retain(|problem| problem.path != path.display().to_string());
            match read_queue(path) {
                Ok(queue) => self.queues_as_written.push(Arc::new(queue)),
                Err(error) => {
                    let message = format!(
                        "this queue cannot be read and is ignored ({error}); restore the file, or draw again with its seed"
                    );
                    self.damage.push(Problem::new(
                        path,
                        Some(error.line()).filter(|line| *line > 0),
                        message,
                    ));
                }
            }
        }
        self.queue_stamps = stamps;
        self.resolve_queues();
        true
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    ensure!(
        is_plain && (1..=60).contains(&name.chars().count()),
        "`{name}` cannot name a queue: use up to 60 letters, digits, - and _, as the name is a path too"
    );
    Ok(())
}

pub(super) fn is_queue_file(file: &fs::DirEntry) -> bool {
    file.file_name().to_str().is_some_and(|name| name.ends_with(".json") && !name.starts_with('.'))
}

pub(super) fn read_queue(path: &Path) -> serde_json::Result<Queue> {
    let text = crate::config::read_text(path)
        .map_err(|error| serde_json::Error::io(std::io::Error::other(error)))?;
    serde_json::from_str(&text)
}
