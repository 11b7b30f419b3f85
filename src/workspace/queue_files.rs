//! Reads and writes the folder `queues/`, which holds one JSON file for each queue.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use crate::error::Error;
use crate::model::{Problem, Queue};
use crate::store::draft_of;

pub struct QueueFiles {
    folder: PathBuf,
    /// The path, size and time of each file when it was last read.
    stamps: Vec<(PathBuf, u64, Option<SystemTime>)>,
    /// The queues as stored. Their run ids may be those of another workspace.
    pub queues: Vec<Arc<Queue>>,
}

impl QueueFiles {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, stamps: Vec::new(), queues: Vec::new() }
    }

    /// Reads the files again if any has changed, and says whether one had.
    pub fn refresh(&mut self, damage: &mut Vec<Problem>) -> bool {
        let stamp = |path: PathBuf| {
            path.symlink_metadata().ok().map(|facts| (path, facts.len(), facts.modified().ok()))
        };
        let stamps: Vec<_> = queue_paths(&self.folder).into_iter().filter_map(stamp).collect();
        if stamps == self.stamps {
            return false;
        }
        self.queues.clear();
        for (path, ..) in &stamps {
            damage.retain(|problem| problem.path != path.display().to_string());
            match read_queue(path) {
                Ok(queue) => self.queues.push(Arc::new(queue)),
                Err(problem) => {
                    let message = format!(
                        "this queue cannot be read and is ignored ({}); restore the file, or draw again with its seed",
                        problem.message
                    );
                    damage.push(Problem { message, ..problem });
                }
            }
        }
        self.stamps = stamps;
        true
    }

    pub fn write(&mut self, queue: &Queue) -> Result<()> {
        let path = self.folder.join(format!("{}.json", queue.name));
        let write = || {
            let file = draft_of(&path, &serde_json::to_vec_pretty(queue)?)?;
            file.as_file().sync_all()?;
            anyhow::Ok(file.persist(&path)?)
        };
        write().with_context(|| format!("cannot write the queue in {}", self.folder.display()))?;
        self.stamps.clear();
        Ok(())
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let file = self.stamps.iter().find(|(path, ..)| path.file_stem().is_some_and(|stem| stem == name));
        let missing = || Error::usage("its file in queues/ has another name", "delete that");
        Ok(fs::remove_file(&file.with_context(missing)?.0)?)
    }
}

pub fn check_queue_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    ensure!(
        is_plain && (1..=60).contains(&name.chars().count()),
        Error::usage(
            format!("`{name}` cannot name a queue"),
            "use up to 60 letters, digits, - and _, as the name is a path too"
        )
    );
    Ok(())
}

pub fn queue_paths(folder: &Path) -> Vec<PathBuf> {
    let is_queue = |file: &fs::DirEntry| {
        file.file_name().to_str().is_some_and(|name| name.ends_with(".json") && !name.starts_with('.'))
    };
    let files = folder.read_dir().into_iter().flatten().flatten().filter(is_queue);
    files.map(|file| file.path()).sorted().collect()
}

pub fn read_queue(path: &Path) -> Result<Queue, Problem> {
    let text = crate::config::read_text(path).map_err(|error| Problem::new(path, None, error.to_string()))?;
    serde_json::from_str(&text)
        .map_err(|error| Problem::new(path, Some(error.line()).filter(|line| *line > 0), error))
}
